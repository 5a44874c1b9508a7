"""Reaching Cassandra: what `check` says, roles, TLS, contact hosts and protocol versions."""

import pytest

from devtools.servers import start
from devtools.servers.cassandra import DATACENTER
from devtools.servers.certificates import issue_certificates
from harness.cql_wire import Wiretap, refuse_protocol_4
from harness.database import change_url
from harness.servers import loopback_port
from harness.targets import CassandraTarget
from harness.targets.cassandra import ROLE_PASSWORD
from harness.waiting import eventually

TABLE = "CREATE TABLE {ks}.t (id int PRIMARY KEY, n int, v text)"


@pytest.fixture
def pipeline(small_table, new_pipeline, cassandra):
    return new_pipeline(cassandra, "t")


def refusal(pipeline):
    """The one problem that `check` finds, which must name a fix."""
    (problem,) = pipeline.command("check", expect=1).problems
    assert problem["fix"]
    return problem


def test_password_keyspace_and_host_faults_are_told_apart(pipeline, cassandra):
    role, _ = cassandra.create_role()
    with loopback_port() as closed, loopback_port(silent=True) as silent:
        faults = [
            ("login_failed", role, change_url(cassandra.url, user=role, password="wrong-secret")),
            ("login_failed", "user", f"cassandra://{cassandra.url.partition('@')[2]}"),
            ("unknown_keyspace", "misspelt", change_url(cassandra.url, database="misspelt")),
            ("no_keyspace", "keyspace", change_url(cassandra.url, database="")),
            ("connect_failed", str(closed), change_url(cassandra.url, port=closed)),
            ("connect_failed", str(silent), change_url(cassandra.url, port=silent)),
        ]
        for code, named, url in faults:
            pipeline.set_target(url=url, connect_timeout="1s" if str(silent) in url else "30s")
            checked = pipeline.command("check", "--verbose", expect=1)
            assert checked.codes == [f"cassandra.{code}"]
            assert checked.problems[0]["fix"]
            assert named in checked.complaint
            assert "wrong-secret" not in checked.output
            assert cassandra.server.password not in checked.output


def test_a_wrong_datacenter_is_answered_with_the_right_ones(pipeline, source):
    pipeline.set_target(datacenter="elsewhere")
    problem = refusal(pipeline)
    assert problem["code"] == "cassandra.wrong_datacenter"
    assert DATACENTER in problem["fix"] + problem["cause"]
    assert pipeline.catch_up(expect=1).codes == [problem["code"]]
    assert source.leftovers() == []

    pipeline.set_target(datacenter=DATACENTER)
    pipeline.command("check")


def test_too_few_replicas_for_the_consistency_level_fail_check(small_table, new_pipeline, servers):
    with CassandraTarget(servers.target("cassandra"), replicas=3) as target:
        pipeline = new_pipeline(target, "t")
        assert refusal(pipeline)["code"] == "cassandra.too_few_replicas"
        pipeline.set_target(consistency="LOCAL_ONE")
        assert pipeline.catch_up().entity()["rows_copied"] == 3


def test_consistency_is_local_quorum_unless_set(pipeline, source, cassandra):
    for level, settings in (("LOCAL_QUORUM", {}), ("ALL", {"consistency": "ALL"})):
        source.execute(f"UPDATE t SET v = 'written at {level}'")
        with Wiretap(cassandra.url) as wire:
            pipeline.set_target(url=wire.url, **settings)
            pipeline.sync()
            assert {write.consistency for write in wire.writes_of("written at")} == {level}


def test_a_dead_contact_host_is_passed_over(pipeline, cassandra):
    with loopback_port() as closed:
        pipeline.set_target(url=cassandra.url.replace("@", f"@127.0.0.1:{closed},"))
        pipeline.sync()


@pytest.mark.parametrize("missing", ["SELECT", "MODIFY", "CREATE"])
def test_a_missing_permission_is_named_with_the_grant_that_gives_it(pipeline, cassandra, missing):
    if missing != "CREATE":
        cassandra.execute(TABLE)
    held = {"SELECT", "MODIFY"} - {missing}
    role, url = cassandra.create_role(*(f"{each} ON KEYSPACE {{ks}}" for each in held))
    pipeline.set_target(url=url)
    checked = pipeline.command("check", expect=1)
    assert checked.codes == ["cassandra.permission_denied"]
    assert missing in checked.problems[0]["summary"]
    assert ROLE_PASSWORD not in checked.output
    (grant,) = [each for each in checked.suggested_sql if each.startswith("GRANT")]
    assert grant.startswith(f"GRANT {missing} ON")
    assert role in grant

    cassandra.execute(grant)
    eventually(lambda: passes_check(pipeline))  # The node remembers permissions for a moment.
    pipeline.sync()


def passes_check(pipeline):
    assert pipeline.command("check", expect=None).problems == []


def test_check_leaves_nothing_behind(pipeline, cassandra):
    pipeline.command("check")
    assert cassandra.tables() == []
    cassandra.execute(TABLE)
    cassandra.insert("t", id=0, v="theirs")
    pipeline.command("check")
    assert cassandra.rows("t", "id", "v") == [(0, "theirs")]
    assert cassandra.tombstones("t") == 0


def test_select_and_modify_suffice_for_an_existing_table(pipeline, source, cassandra):
    cassandra.execute(TABLE)
    cassandra.insert("t", id=7)
    _, url = cassandra.create_role("SELECT ON {ks}.t", "MODIFY ON {ks}.t")
    pipeline.set_target(url=url)
    pipeline.set(existing="empty")
    assert pipeline.sync().warnings == []
    source.execute("TRUNCATE t", "INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b')")
    source.execute("UPDATE t SET id = 3 WHERE id = 2")
    pipeline.sync()
    cassandra.insert("t", id=8)
    pipeline.command("verify", "--repair")
    pipeline.assert_equal()


def test_create_suffices_for_a_new_table(pipeline, source, cassandra):
    """Cassandra gives a table's maker every permission on it."""
    _, url = cassandra.create_role("CREATE ON KEYSPACE {ks}")
    pipeline.set_target(url=url)
    pipeline.sync()
    source.execute("ALTER TABLE t ADD c int DEFAULT 7")
    pipeline.sync()


def test_an_entity_that_lost_its_grant_resumes_once_it_is_back(new_pipeline, source, cassandra):
    for table in "tu":
        source.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, n int)")
        cassandra.execute(f"CREATE TABLE {{ks}}.{table} (id int PRIMARY KEY, n int)")
    role, url = cassandra.create_role(
        "SELECT ON KEYSPACE {ks}", "MODIFY ON {ks}.t", "MODIFY ON {ks}.u"
    )
    pipeline = new_pipeline(cassandra, "t", "u")
    pipeline.set_target(url=url)

    with pipeline.running(active=2) as process:
        cassandra.execute(f"REVOKE MODIFY ON {{ks}}.t FROM {role}")

        def a_write_is_refused():
            source.execute("INSERT INTO t SELECT count(*), 0 FROM t")
            assert "MODIFY" in process.log

        eventually(a_write_is_refused)
        source.execute("INSERT INTO u VALUES (1, 1)")
        pipeline.wait_until_equal("u")
        assert pipeline.differences("t")

        cassandra.execute(f"GRANT MODIFY ON {{ks}}.t TO {role}")
        pipeline.wait_until_equal()
        assert not process.stop().entity("t")["resync_reason"]


@pytest.mark.parametrize("how", ["by-setting", "by-refusal"])
def test_protocol_3_works(new_pipeline, source, cassandra, how):
    source.execute(
        """CREATE TABLE t (id int, part text, s smallint, d date, c time, a int[], v text,
                           PRIMARY KEY (id, part));
           INSERT INTO t SELECT i / 3, i, i, '2024-02-03', '04:05', ARRAY[i], nullif(i % 2, 0)
           FROM generate_series(1, 30) i"""
    )
    pipeline = new_pipeline(cassandra, "t")
    old_server = {"answer": refuse_protocol_4} if how == "by-refusal" else {}
    with Wiretap(cassandra.url, **old_server) as wire:
        pipeline.set_target(url=wire.url, protocol_version="auto" if old_server else "3")
        pipeline.sync()
        source.execute("UPDATE t SET id = -id, v = NULL WHERE s < 9", "DELETE FROM t WHERE s > 25")
        pipeline.sync()
        pipeline.command("verify")
        versions = {frame.version for frame in wire.frames()}
    assert versions == ({3, 4} if old_server else {3})


def test_tls_checks_the_server_and_shows_a_certificate(small_table, new_pipeline, tmp_path):
    issue_certificates(tmp_path, client_name="stranger")
    with start("cassandra", tls=True) as server, CassandraTarget(server) as target:
        pipeline = new_pipeline(target, "t")
        ours = {"tls_ca_file": server.ca_file, "tls_certificate_file": server.client_cert}
        # Another spelling of 127.0.0.1, which the certificate does not name.
        unnamed = target.url.replace("127.0.0.1", "127.1")

        def codes(**settings):
            given = {name: str(value) for name, value in settings.items()}
            pipeline.config["targets"]["main"] = {"url": target.url, **given}
            return pipeline.command("check", expect=None).codes

        failed = ["cassandra.tls_failed"]
        assert codes() != []
        assert codes(tls_ca_file=server.ca_file) == failed
        assert codes(**ours | {"tls_certificate_file": tmp_path / "client.pem"}) == failed
        assert codes(**ours | {"tls_ca_file": tmp_path / "ca.pem"}) == failed
        assert codes(**ours, url=unnamed) == failed
        assert codes(**ours, tls_key_file=tmp_path / "client.key") == ["cassandra.bad_tls_file"]
        assert codes(**ours, url=unnamed, tls_allow_invalid_hostnames="true") == []
        assert codes(**ours, tls_key_file=server.client_key) == []
        pipeline.sync()
        pipeline.command("verify")


def test_tls_never_falls_back_to_the_clear(pipeline, cassandra):
    with Wiretap(cassandra.url) as wire:
        pipeline.set_target(url=wire.url, tls=True)
        assert refusal(pipeline)["code"] == "cassandra.tls_failed"
        assert wire.sent
        assert cassandra.server.password.encode() not in wire.sent
