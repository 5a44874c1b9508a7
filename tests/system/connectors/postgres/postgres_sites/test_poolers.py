"""Through a real PgBouncer, Rowtide leaves nothing in a session that the application gets next."""

import psycopg
import pytest

from devtools.servers import start_pgbouncer
from harness.database import change_url
from harness.hub_pipeline import HubPipeline
from harness.program import rowtide

SESSION = """SELECT name, setting FROM pg_settings WHERE source = 'session'
               AND name NOT IN ('application_name', 'client_encoding') AND name !~ '^transaction_'
             UNION ALL SELECT name, statement FROM pg_prepared_statements"""


def through(pooler, database):
    return change_url(database.url, port=pooler.port)


def left_behind(pooler, database):
    """In each of the pool's sessions, which it holds all at once."""
    clients = [psycopg.connect(through(pooler, database)) for _ in range(12)]
    try:
        return [row for client in clients for row in client.execute(SESSION)]
    finally:
        for client in clients:
            client.close()


def test_a_target_works_in_transaction_mode(source, postgres, new_pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, at timestamptz, i interval, f float8, b bytea);
           INSERT INTO t SELECT n, '2026-02-03 04:05', '-1 day 2 s', 0.1 + 0.2, '\\x00ff'
           FROM generate_series(1, 100) n"""
    )
    postgres.database.execute(
        f"""ALTER DATABASE {postgres.database.name} SET DateStyle = 'SQL, DMY';
            ALTER DATABASE {postgres.database.name} SET IntervalStyle = sql_standard;
            ALTER DATABASE {postgres.database.name} SET bytea_output = escape"""
    )
    with start_pgbouncer(postgres.server, "transaction") as pooler:
        pipeline = new_pipeline(postgres, "t")
        pipeline.set_target(url=through(pooler, postgres.database))
        pipeline.command("check")
        pipeline.sync()
        source.execute("UPDATE t SET f = id WHERE id < 4", "DELETE FROM t WHERE id = 9")
        pipeline.sync()
        pipeline.command("verify")
        assert left_behind(pooler, postgres.database) == []


@pytest.mark.parametrize("ignored", ["", "replication"])
def test_a_source_is_copied_but_not_followed(source, small_table, postgres, new_pipeline, ignored):
    with start_pgbouncer(source.server, "transaction", ignore_startup_parameters=ignored) as pooler:
        pipeline = new_pipeline(postgres, "t")
        pipeline.config["source"] = through(pooler, source)
        refusal = pipeline.command("check", expect=1)
        assert refusal.codes == ["postgres.pooler"]
        assert "PgBouncer" in refusal.complaint
        pipeline.copy()
        pipeline.assert_equal()
        assert left_behind(pooler, source) == []
        with psycopg.connect(through(pooler, source)) as application:
            assert application.execute("SELECT count(*) FROM t").fetchone() == (3,)


def test_statement_mode_is_refused_by_name(small_table, postgres, new_pipeline):
    with start_pgbouncer(postgres.server, "statement") as pooler:
        pipeline = new_pipeline(postgres, "t")
        pipeline.set_target(url=through(pooler, postgres.database))
        assert pipeline.command("check", expect=1).codes == ["postgres.pooler"]


def test_no_replication_origin_is_left_in_a_pool(small_table, postgres, new_pipeline):
    with start_pgbouncer(postgres.server, "session") as pooler:
        pipeline = new_pipeline(postgres, "t", recursion_protection=True)
        pipeline.set_target(url=through(pooler, postgres.database))
        assert pipeline.command("check", expect=1).codes == ["postgres.pooler"]


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_a_hub_writes_through_it(small_table, postgres, new_pipeline, hub, mode):
    with start_pgbouncer(postgres.server, mode) as pooler:
        local = new_pipeline(postgres, "t")
        local.set_target(url=through(pooler, postgres.database))
        HubPipeline(hub, local).run().wait_until_equal()


def test_a_clusters_store_is_refused_in_transaction_mode(postgres):
    with start_pgbouncer(postgres.server, "transaction") as pooler:
        result = rowtide("setup-link", "--store", through(pooler, postgres.database), expect=None)
        assert result.status != 0
        assert "pooler in transaction mode" in result.output
        assert left_behind(pooler, postgres.database) == []
