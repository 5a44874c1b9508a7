"""Servers with no superuser to be had, and targets that were there before Rowtide.

No managed service can be reached from a test. Each is a plain server with that service's roles.
"""

import pytest

from devtools.servers import start, start_standby
from harness.database import Database, change_url
from harness.pipeline import Pipeline
from harness.program import statements_in, text_of
from harness.released import assert_went_on

SERVICES = {
    "Amazon RDS": ("rds_superuser", "rds.logical_replication", "GRANT rds_replication TO"),
    "Amazon Aurora": ("rds_superuser", "DB cluster parameter group", "GRANT rds_replication TO"),
    "Cloud SQL": ("cloudsqlsuperuser", "cloudsql.logical_decoding", "WITH REPLICATION"),
    "Azure": ("azure_pg_admin", "Server parameters", "WITH REPLICATION"),
    "Supabase": ("supabase_admin", "Supabase's support", "direct connection"),
    "Neon": ("neon_superuser", "enable Logical Replication", "made in the Console"),
}
REVOKE = "REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC"


def owner_of(database, attributes=""):
    role, url = database.create_role(attributes)
    database.execute(f"ALTER DATABASE {database.name} OWNER TO {role}")
    return role, url


def test_each_service_gets_its_own_fixes(tmp_path, postgres):
    with start("postgres", settings={"wal_level": "replica"}) as server:
        for service, (role, decoding, replication) in SERVICES.items():
            with Database(server) as source:
                owner, url = owner_of(source)
                source.execute(
                    f"CREATE ROLE {role}; {REVOKE}",
                    f"CREATE TABLE t (id int PRIMARY KEY); ALTER TABLE t OWNER TO {owner}",
                )
                if service == "Amazon Aurora":
                    source.execute("CREATE FUNCTION aurora_version() RETURNS text RETURN '15.4'")
                pipeline = Pipeline(tmp_path, source, postgres, ["t"])
                pipeline.config["source"] = url
                result = pipeline.command("check", expect=1)
                source.execute(f"DROP ROLE {role}")
            assert result.codes == ["postgres.wal_level", "postgres.no_replication_right"]
            first, second = (problem["fix"] for problem in result.problems)
            assert service in first
            assert decoding in first
            assert replication in second
            assert "ALTER SYSTEM" not in result.complaint
            assert "a superuser" not in result.complaint


def test_a_pipeline_runs_with_pg_control_system_revoked(
    source, small_table, postgres, new_pipeline
):
    reader, source_url = owner_of(source, "REPLICATION")
    source.execute(f"ALTER TABLE t OWNER TO {reader}")
    _, target_url = owner_of(postgres.database)
    postgres.database.execute(REVOKE)
    pipeline = new_pipeline(postgres, "t")
    pipeline.config["source"] = source_url
    pipeline.set_target(url=target_url)
    pipeline.sync()

    source.execute(REVOKE, "INSERT INTO t VALUES (4)")
    pipeline.command("check")
    assert_went_on(*pipeline.sync()["entities"])
    pipeline.command("verify")
    pipeline.command("drop")
    assert source.leftovers() == []
    pipeline.sync()


def test_a_trigger_finds_its_tables_by_the_usual_search_path(
    source, small_table, postgres, new_pipeline
):
    postgres.database.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int, v text); CREATE TABLE audit (what text);
           CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN INSERT INTO audit VALUES (TG_OP); RETURN NULL; END';
           CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON t
             FOR EACH ROW EXECUTE FUNCTION audit()"""
    )
    pipeline = new_pipeline(postgres, "t")
    assert pipeline.command("check").warnings == []
    pipeline.sync("t")
    source.execute("UPDATE t SET n = 0 WHERE id = 1", "DELETE FROM t WHERE id = 2")
    pipeline.sync("t")
    assert set(postgres.database.values("TABLE audit")) == {"INSERT", "UPDATE", "DELETE"}


def test_a_trigger_that_changes_rows_is_named(source, postgres, new_pipeline):
    table = "CREATE TABLE t (id int PRIMARY KEY, last_updated timestamptz)"
    source.execute(table, "INSERT INTO t VALUES (1, '2020-01-01')")
    postgres.database.execute(
        table,
        """CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN NEW.last_updated = now(); RETURN NEW; END';
           CREATE TRIGGER last_updated BEFORE INSERT OR UPDATE ON t
             FOR EACH ROW EXECUTE FUNCTION touch()""",
    )
    pipeline = new_pipeline(postgres, "t")
    warning = pipeline.command("check").warning("postgres.triggers")
    assert "last_updated" in text_of(warning)
    postgres.database.execute(*statements_in(warning))
    assert pipeline.sync().warnings == []


@pytest.fixture
def twins():
    """A database, and the URL of a branch that was made of its server."""
    with start("postgres") as server, Database(server) as source:
        source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
        with start_standby(server) as branch:
            yield source, branch, change_url(source.url, port=branch.port)


def test_a_branch_of_the_source_can_be_its_target(tmp_path, postgres, twins):
    source, branch, url = twins
    postgres.database.url, own_url = url, postgres.database.url
    pipeline = Pipeline(tmp_path, source, postgres, ["t"])
    try:
        # A standby is no copy yet, so that would write onto what it reads.
        pipeline.config |= {"source": url, "targets": {"main": source.url}}
        assert pipeline.copy(expect=1).codes == ["entity.copies_onto_itself"]

        branch.promote()
        pipeline.config |= {"source": source.url, "targets": {"main": url}}
        source.execute("INSERT INTO t VALUES (3)")
        pipeline.sync()

        source.execute("INSERT INTO t VALUES (4)")
        pipeline.config |= {"source": url, "targets": {"main": source.url}}
        assert pipeline.catch_up(expect=1).codes == ["entity.copies_onto_itself"]
        assert source.values("TABLE t") == [1, 2, 3, 4]
    finally:
        postgres.database.url = own_url


def test_a_new_key_spares_foreign_rows(source, small_table, postgres, new_pipeline):
    postgres.database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, v text); INSERT INTO t VALUES (7, 7, 'theirs')"
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute(
        """ALTER TABLE t ADD u uuid NOT NULL DEFAULT gen_random_uuid(),
             DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (u), DROP id"""
    )
    held = pipeline.catch_up(expect=1)
    assert "rowtide resync" in held.complaint
    assert postgres.count("t") == 4
    pipeline.command("resync")
    pipeline.sync()
