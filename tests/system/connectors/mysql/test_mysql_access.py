"""MariaDB and SingleStore: logins, grants, TLS, several hosts, and connection settings."""

import pytest

from devtools.servers import start
from devtools.servers.certificates import issue_certificates
from harness.cases import Rehearsal, load_cases
from harness.database import change_url
from harness.load import Load, create_busy_table
from harness.program import statements_in, text_of
from harness.relay import Relay
from harness.servers import loopback_port
from harness.targets import TARGETS
from harness.targets.mysql import ROW_GRANTS
from harness.waiting import wait_until


@pytest.fixture
def pipeline(small_table, new_pipeline, mysql):
    return new_pipeline(mysql, "t")


def leave_only_row_grants(pipeline, mysql):
    """A DBA has made the tables, and Rowtide may change their rows and nothing else."""
    for entity in pipeline.command("plan")["entities"]:
        mysql.execute(*entity["ddl"])
    _, url = mysql.create_user(f"{ROW_GRANTS} ON {mysql.name}.*")
    pipeline.set_target(url=url)


def with_hosts(url, *ports):
    head, _, tail = url.rpartition("@")
    return f"{head}@{','.join(f'127.0.0.1:{port}' for port in ports)}/{tail.partition('/')[2]}"


def test_password_database_and_host_faults_are_told_apart(pipeline, mysql):
    user, _ = mysql.create_user()
    with loopback_port() as closed, loopback_port(silent=True) as silent:
        faults = [
            ("mysql.login_failed", change_url(mysql.url, user=user, password="wrong-secret")),
            ("mysql.no_database", change_url(mysql.url, database="misspelt")),
            ("mysql.unreachable", with_hosts(mysql.url, closed)),
            ("mysql.unreachable", with_hosts(mysql.url, silent)),
        ]
        for code, url in faults:
            pipeline.set_target(url=url, connect_timeout="1s")
            checked = pipeline.command("check", expect=1)
            assert checked.codes == [code]
            assert checked.problems[0]["fix"]
            assert "wrong-secret" not in checked.output


def test_the_scheme_must_match_the_server(small_table, new_pipeline, mariadb, singlestore):
    pipeline = new_pipeline(mariadb, "t")
    for url in (
        mariadb.url.replace("mysql:", "singlestore:"),
        singlestore.url.replace("singlestore:", "mysql:"),
    ):
        pipeline.set_target(url=url)
        assert pipeline.command("check", expect=1).codes == ["mysql.wrong_server"]


def test_each_missing_grant_is_named_with_the_statement_that_gives_it(pipeline, mysql):
    needed = ["CREATE", *ROW_GRANTS.split(", ")]
    for missing in needed:
        others = ", ".join(grant for grant in needed if grant != missing)
        user, url = mysql.create_user(f"{others} ON {mysql.name}.*")
        pipeline.set_target(url=url)
        checked = pipeline.command("check", expect=1)
        assert checked.codes == ["mysql.permission_denied"]
        (grant,) = [each for each in checked.suggested_sql if each.startswith("GRANT")]
        assert grant.startswith((f"GRANT {missing} ON", f"GRANT {missing}, CREATE ON"))
        assert user in grant
        mysql.execute(grant)
        pipeline.command("check")
    pipeline.sync()


def test_the_grants_for_staging_are_named_and_suffice(pipeline, source, mysql):
    leave_only_row_grants(pipeline, mysql)
    warning = pipeline.command("check").warning("mysql.optional_grants")
    assert all(word in text_of(warning) for word in (mysql.staging_schema, "CREATE", "DROP"))
    mysql.execute(*statements_in(warning))
    assert pipeline.command("check").warnings == []

    pipeline.set(changes={"method": "bulk"})
    pipeline.sync()
    source.execute("UPDATE t SET n = 0")
    assert pipeline.sync().warnings == []
    assert len(mysql.staging_tables()) == 1


def test_the_grants_of_plan_suffice(pipeline, source, mysql):
    mysql.execute("CREATE TABLE other (id int)")
    _, url = mysql.create_user(f"SELECT ON {mysql.name}.other")
    pipeline.set_target(url=url)
    mysql.execute(*pipeline.command("plan", expect=1).entity()["grants"])
    pipeline.sync()
    source.execute("UPDATE t SET n = 0 WHERE id = 1", "DELETE FROM t WHERE id = 2")
    pipeline.sync()


def test_row_grants_are_enough_for_every_row_case(tmp_path, source, mysql):
    class OnExistingTables(Rehearsal):
        def _choose_tables(self):
            super()._choose_tables()
            leave_only_row_grants(self.pipeline, mysql)

    faults = OnExistingTables(tmp_path, source, mysql, load_cases("rows")).play("stopped")
    assert not any(faults.values()), faults


def test_row_grants_are_enough_to_empty_repair_and_resync(pipeline, source, mysql):
    leave_only_row_grants(pipeline, mysql)
    mysql.insert("t", id=7)
    pipeline.set(existing="empty")
    pipeline.sync()
    for command in (("verify", "--repair"), ("resync",)):
        mysql.insert("t", id=8)
        mysql.update("t", 1, v="spoilt")
        pipeline.command(*command)
        pipeline.assert_equal()
    source.execute("TRUNCATE t", "INSERT INTO t VALUES (4)")
    pipeline.sync()
    pipeline.command("drop")


def test_without_the_right_to_alter_the_entity_holds_and_prints_the_ddl(pipeline, source, mysql):
    leave_only_row_grants(pipeline, mysql)
    pipeline.sync()
    source.execute("ALTER TABLE t ADD c int DEFAULT 7", "INSERT INTO t VALUES (4, 40, 'd', 8)")
    held = pipeline.catch_up(expect=1)
    assert held.entity()["state"] == "hold"
    assert mysql.count("t") == 3
    mysql.execute(*(each for each in held.suggested_sql if each.startswith("ALTER")))
    pipeline.sync()


def test_failover_moves_on_to_the_next_host(new_pipeline, source, mysql):
    create_busy_table(source, "t", 300)
    pipeline = new_pipeline(mysql, "t")
    with loopback_port() as dead, Relay(mysql.url) as first, Relay(mysql.url) as second:
        pipeline.set_target(url=with_hosts(mysql.url, dead, first.port, second.port))
        with pipeline.running():
            with Load(source, ["t"], range(400)) as load:
                load.wait_for_commits(20)
                assert b"INSERT" not in second.sent
                first.fail()
                load.wait_for_commits(20)
            pipeline.wait_until_equal()
        assert b"INSERT" in second.sent


def test_round_robin_spreads_the_connections(new_pipeline, source, mysql):
    create_busy_table(source, "t", 3000)
    pipeline = new_pipeline(mysql, {"table": "t", "copy": {"writers": 4, "batch_rows": 100}})
    with Relay(mysql.url) as first, Relay(mysql.url) as second:
        url = with_hosts(mysql.url, first.port, second.port)
        pipeline.set_target(url=url, host_selection="round-robin")
        # They are counted before the stop, which may cut short a question to each host in turn.
        with pipeline.running():
            wait_until(lambda: abs(first.connections - second.connections) <= 1, "they are even")
            pipeline.wait_until_equal()
        assert all(b"INSERT" in host.sent for host in (first, second))

        first.fail()
        source.execute("UPDATE t SET n = 1 WHERE id < 10")
        pipeline.sync()


def test_extra_parameters_reach_the_driver_and_the_session(pipeline, relay):
    pipeline.set_target(url=relay.url, session_variables=["wait_timeout=12345"])
    pipeline.sync()
    sessions = relay.sent.count(b"@@max_allowed_packet")  # Each asks that once it is set up.
    assert relay.sent.count(b"wait_timeout = 12345") >= sessions > 0

    pipeline.set_target(session_variables=["no_such_variable=1"])
    assert "no_such_variable" in pipeline.command("check", expect=1).complaint
    pipeline.set_target(session_variables=[], driver_options=["no_such_option=1"])
    refused = pipeline.command("check", expect=None)
    assert refused.codes == ["mysql.bad_setting"]
    assert "no_such_option" in refused.complaint


def test_the_driver_can_compress(small_table, new_pipeline, source, mariadb):
    source.execute("UPDATE t SET v = repeat('squeeze', 1000)")
    pipeline = new_pipeline(mariadb, "t")
    with Relay(mariadb.url) as relay:
        pipeline.set_target(url=relay.url, driver_options=["compress=true"])
        pipeline.sync()
        assert b"squeeze" * 10 not in relay.sent


def test_a_locked_row_times_out_and_the_entity_goes_on(pipeline, source, mysql):
    pipeline.set_target(lock_timeout="1s")
    with pipeline.running() as process:
        mysql.execute("BEGIN", "UPDATE t SET n = -1 WHERE id = 1")
        source.execute("UPDATE t SET n = 11 WHERE id = 1")
        process.wait_for_log("Lock wait timeout")
        mysql.execute("ROLLBACK")
        pipeline.wait_until_equal()


@pytest.fixture(scope="module", params=["mariadb", "singlestore"])
def secure(request):
    """Its server accepts only TLS, and only with a client certificate."""
    with start(request.param, tls=True) as server, TARGETS[request.param](server) as target:
        yield target


def test_each_tls_mode_checks_what_it_says(small_table, new_pipeline, secure, tmp_path):
    server = secure.server
    issue_certificates(tmp_path, client_name="stranger")
    ours, theirs = str(server.ca_file), str(tmp_path / "ca.pem")
    client = {
        "tls_certificate_file": str(server.client_cert),
        "tls_key_file": str(server.client_key),
    }
    # Another spelling of 127.0.0.1, which the certificate does not name.
    unnamed = secure.url.replace("127.0.0.1", "127.1")
    pipeline = new_pipeline(secure, "t")

    def codes(**settings):
        pipeline.config["targets"]["main"] = {"url": secure.url, **client, **settings}
        return pipeline.command("check", expect=None).codes

    assert codes(tls="off") != []
    assert codes() == []
    assert codes(tls="trust", url=unnamed) == []
    assert codes(tls="verify-ca", tls_ca_file=ours, url=unnamed) == []
    assert codes(tls="verify-ca", tls_ca_file=theirs) == ["mysql.tls"]
    assert codes(tls="verify-host", tls_ca_file=theirs) == ["mysql.tls"]
    assert codes(tls="verify-host", tls_ca_file=ours, url=unnamed) == ["mysql.tls"]
    assert codes(tls="verify-host", tls_ca_file=ours) == []
    pipeline.set(copy={"method": "bulk"})
    pipeline.sync()
    pipeline.command("verify")

    client.clear()
    assert codes(tls="verify-host", tls_ca_file=ours) != []


def test_a_mode_that_demands_tls_refuses_a_server_without_it(
    small_table, new_pipeline, mariadb, tmp_path
):
    issue_certificates(tmp_path, client_name="unused")
    pipeline = new_pipeline(mariadb, "t")
    for grants in ([], [f"{ROW_GRANTS} ON {mariadb.name}.*"]):
        _, url = mariadb.create_user(*grants)
        for mode in ("trust", "verify-ca", "verify-host"):
            with Relay(url) as relay:
                pipeline.set_target(url=relay.url, tls=mode, tls_ca_file=str(tmp_path / "ca.pem"))
                assert pipeline.command("check", expect=1).codes == ["mysql.tls"]
                assert relay.connections > 0
                assert relay.sent == b""
