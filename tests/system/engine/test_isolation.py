"""Failures stay local, and do the source no harm."""

import pytest

from harness.load import create_busy_table
from harness.servers import outage
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("small_table")


@pytest.mark.parametrize(("dead", "live"), [("mongodb", "postgres"), ("postgres", "mongodb")])
def test_a_dead_target_holds_up_nothing_and_heals(new_pipeline, source, request, dead, live):
    targets = {name: request.getfixturevalue(name) for name in (dead, live)}
    pipeline = new_pipeline(targets, "t")
    with pipeline.running(active=2) as process:
        with outage(targets[dead].server):
            source.execute("INSERT INTO t SELECT i, i FROM generate_series(10, 500) i")
            source.execute("DELETE FROM t WHERE id = 1")
            pipeline.wait_until_equal(targets=[live])
            source.wait_until_slot_passes_now()
        pipeline.wait_until_equal()
        assert process.stop().entity(target=dead)["rows_copied"] == 3


def test_a_later_run_starts_although_a_target_is_dead(new_pipeline, source, postgres, mongodb):
    pipeline = new_pipeline({"dead": postgres, "live": mongodb}, "t")
    pipeline.sync()
    source.execute("UPDATE t SET n = 0")
    with outage(postgres.server), pipeline.running():
        pipeline.wait_until_equal(targets=["live"])
        source.wait_until_slot_passes_now()
    assert pipeline.sync().entity(target="dead")["rows_copied"] == 0


def test_an_entity_that_needs_a_person_lets_the_others_catch_up(new_pipeline, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    pipeline = new_pipeline(postgres, "t", "u")
    pipeline.sync()
    postgres.forbid_negative("t", "n")
    source.execute("UPDATE t SET n = -1; INSERT INTO u TABLE t")
    result = pipeline.catch_up(expect=1)
    assert [result.entity(table)["state"] for table in "tu"] == ["error", "active"]
    pipeline.assert_equal("u")


def test_a_dropped_source_table_stops_only_its_entity(new_pipeline, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    pipeline = new_pipeline(postgres, "t", "u")
    with pipeline.running(active=2):
        source.execute("DROP TABLE t", "INSERT INTO u VALUES (1)")
        pipeline.wait_until_equal("u")
    source.execute("INSERT INTO u VALUES (2)")
    assert "public.t" in pipeline.catch_up(expect=1).complaint
    pipeline.assert_equal("u")
    assert postgres.count("t") == 3


def test_idle_tables_do_not_make_the_source_keep_its_log(new_pipeline, source, postgres):
    with new_pipeline(postgres, "t").running():
        source.execute("CREATE TABLE unrelated AS SELECT generate_series(1, 1000)")
        source.wait_until_slot_passes_now()


def test_a_blocked_table_holds_up_no_other(new_pipeline, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    pipeline = new_pipeline(postgres, "t", "u")
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with pipeline.running(active=2):
        with postgres.database.connect(autocommit=False) as locker:
            locker.execute("LOCK TABLE t")
            source.execute("UPDATE t SET n = 0")
            wait_until(lambda: postgres.database.value(waiting), "the write to t is blocked")
            source.execute("INSERT INTO u VALUES (1)")
            pipeline.wait_until_equal("u")
        pipeline.wait_until_equal()


@pytest.mark.parametrize("follows", [True, False])
def test_a_hung_target_leaves_the_source_to_the_others(
    new_pipeline, source, postgres, mongodb, follows
):
    tables = ["a", "b", "c"]
    for table in tables:
        create_busy_table(source, table, 100_000)
        postgres.database.execute(
            f"""CREATE TABLE {table} (id int PRIMARY KEY, n int NOT NULL, note text);
                INSERT INTO {table} VALUES (1, 0)"""
        )
    pipeline = new_pipeline({"hung": postgres, "live": mongodb}, follow=follows)
    small = {"readers": 4, "batch_rows": 100}
    pipeline.config["entities"] = [
        *({"table": table, "target": "hung", "copy": small} for table in tables),
        {"table": "t", "target": "live", "copy": {"delay": "3s"}},
    ]
    with postgres.database.connect(autocommit=False) as locker:
        locker.execute("LOCK TABLE a, b, c IN SHARE MODE")
        with pipeline.spawn() as process:
            process.wait_for_log("is active" if follows else "Copied 3 rows")
            pipeline.assert_equal("t", targets=["live"])
