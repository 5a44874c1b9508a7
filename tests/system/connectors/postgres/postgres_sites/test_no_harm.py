"""The application neither fails nor waits because Rowtide is there."""

import threading
import time

import pytest

from devtools.servers import start, start_standby
from harness.database import Database
from harness.pipeline import Pipeline
from harness.released import assert_went_on, the_release
from harness.sites import assert_read
from harness.waiting import eventually, wait_until

KEYLESS_PARENT = """
    CREATE TABLE t (id int NOT NULL, v text) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (100);
    ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE low REPLICA IDENTITY FULL;
    INSERT INTO t SELECT n, 'v' FROM generate_series(1, 50) n"""


def waits_for_a_lock(database):
    return database.value(
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )


def test_a_reader_lets_go_while_its_target_is_locked(source, postgres, new_pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO t SELECT n, repeat('x', 500) FROM generate_series(1, 60000) n"""
    )
    postgres.database.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
    pipeline = new_pipeline(postgres, "t", defaults={"copy": {"batch_rows": 500}})
    with postgres.database.connect(autocommit=False) as holder:
        holder.execute("LOCK t IN SHARE MODE")
        with pipeline.spawn("--until", "caught-up") as process:
            wait_until(lambda: waits_for_a_lock(postgres.database), "the copy is held up")
            source.execute(
                "SET lock_timeout = '5s'; ALTER TABLE t ALTER v SET STATISTICS 5; LOCK t"
            )
            holder.rollback()
            assert_read(process.wait(), 60000)
    pipeline.assert_equal()


def test_rows_of_every_width_are_read_once(source, postgres, new_pipeline):
    """The wide ones overfill a batch, so that its statement is cut short."""
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text,
             size int GENERATED ALWAYS AS (length(v)) STORED);
           INSERT INTO t SELECT n, repeat('x', CASE WHEN n % 20000 < 40 THEN 200000 ELSE 3 END)
           FROM generate_series(1, 50000) n"""
    )
    batches = {"batch_bytes": "1MB"}
    pipeline = new_pipeline(postgres, "t", defaults={"copy": batches, "changes": batches})
    assert_read(pipeline.sync(), 50000)
    source.execute(
        "UPDATE t SET id = -id WHERE id % 20000 < 500"
    )  # Each is looked up, for its generated column.
    pipeline.sync()


def test_publishing_makes_no_deadlock_with_a_migration(source, postgres, new_pipeline):
    source.execute(
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY, n int)"
    )
    pipeline = new_pipeline(postgres, "a", "b")
    with source.connect(autocommit=False) as migration:
        migration.execute("CREATE INDEX ON b (n)")
        with pipeline.spawn("--until", "caught-up") as process:
            wait_until(lambda: source.published_tables() == ["a"], "the free table is published")
            migration.execute("SET lock_timeout = '5s'; ALTER TABLE a ADD v text")
            migration.execute("INSERT INTO a VALUES (1, 'x'); INSERT INTO b VALUES (1, 1)")
            migration.commit()
            process.wait()
    source.execute("INSERT INTO b VALUES (2, 2)")
    pipeline.sync()


def test_a_locked_table_holds_up_no_other(source, small_table, postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)")
    pipeline.config["entities"].append("u")
    with source.connect(autocommit=False) as migration:
        migration.execute("LOCK u IN SHARE MODE")
        with pipeline.running() as process:
            process.wait_for_log("public.u is not in the source's log yet")
            source.execute("INSERT INTO t VALUES (4, 40, 'd')")
            pipeline.wait_until_equal("t")
            migration.rollback()
            pipeline.wait_until_equal("u")


@pytest.mark.long
def test_fifteen_thousand_tables_are_published(source, postgres, new_pipeline):
    source.psql(
        "SELECT format('CREATE TABLE t%s (id int PRIMARY KEY)', n) "
        "FROM generate_series(1, 15000) n \\gexec"
    )
    pipeline = new_pipeline(postgres, "public.*")
    with pipeline.spawn() as process:
        for _ in range(10):
            if process.alive and "is active" not in process.log:
                time.sleep(30)
        process.wait_for_log("is active")
    assert source.value("SELECT count(*) FROM pg_publication_rel") == 15000


@pytest.mark.parametrize("begun_by_release", [False, True])
def test_a_new_partition_with_no_identity_can_be_updated(
    source, postgres, new_pipeline, begun_by_release
):
    source.execute(KEYLESS_PARENT)
    pipeline = new_pipeline(postgres, {"table": "t", "key": ["id"]})
    if begun_by_release:
        with the_release():
            pipeline.catch_up()
        source.execute("UPDATE t SET v = 'before the upgrade' WHERE id = 1")
        assert_went_on(*pipeline.sync(key=["id"])["entities"])
    else:
        pipeline.catch_up()

    source.execute(
        "CREATE TABLE high PARTITION OF t FOR VALUES FROM (100) TO (200)",
        "INSERT INTO t VALUES (101, 'a'), (102, 'b')",
        "UPDATE t SET v = 'updated' WHERE id IN (2, 101)",
    )
    refusal = pipeline.catch_up(expect=1)
    assert refusal.codes == ["postgres.replica_identity"]
    source.execute("DELETE FROM t WHERE id IN (3, 102)", *refusal.suggested_sql)
    assert_read(pipeline.sync(key=["id"]), 1)


def test_a_dbas_publication_of_such_a_parent_is_warned_of(source, postgres, new_pipeline):
    source.execute(KEYLESS_PARENT, "CREATE PUBLICATION theirs FOR TABLE t")
    pipeline = new_pipeline(postgres, {"table": "t", "key": ["id"]})
    pipeline.config["source"] = {"url": source.url, "publication": "theirs"}
    assert "public.t" in pipeline.command("check").warning("postgres.new_partitions")["summary"]


def test_rowtide_is_never_the_synchronous_standby(tmp_path, postgres):
    with start("postgres") as server, Database(server) as source:
        source.execute("CREATE TABLE t (id int PRIMARY KEY)")
        pipeline = Pipeline(tmp_path, source, postgres, ["t"])

        def set_standbys(names):
            source.execute(
                f"ALTER SYSTEM SET synchronous_standby_names = '{names}'", "SELECT pg_reload_conf()"
            )
            wait_until(lambda: source.value("SHOW synchronous_standby_names") == names, "it is set")

        def is_waiting():
            waits = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
            return source.value(waits) == 1

        with pipeline.running():
            source.execute("INSERT INTO t VALUES (1)")
            source.wait_until_slot_passes_now()
            set_standbys("*")
            time.sleep(0.5)  # The checkpointer tells the other processes.
            commit = threading.Thread(target=source.execute, args=["INSERT INTO t VALUES (2)"])
            commit.start()
            wait_until(lambda: postgres.count("t") == 2, "Rowtide has read the commit")
            for _ in range(30):
                assert is_waiting()
                assert source.values("SELECT sync_state FROM pg_stat_replication") == ["async"]
                time.sleep(0.1)

            with start_standby(server):
                commit.join()
                source.execute("SET statement_timeout = '30s'; INSERT INTO t VALUES (3)")
                source.wait_until_slot_passes_now()
                set_standbys("")
        pipeline.assert_equal()


@pytest.mark.long
def test_idle_connections_close(source, postgres, new_pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO t SELECT n, repeat('x', 500) FROM generate_series(1, 200000) n"""
    )
    sessions = """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
                    AND application_name = 'rowtide' AND backend_type = 'client backend'"""

    def few_are_left():
        assert postgres.database.value(sessions) <= 1
        assert source.value(sessions + " AND query LIKE '%COPY%'") == 0

    with new_pipeline(postgres, "t").running():
        assert postgres.database.value(sessions) > 1
        eventually(few_are_left)
