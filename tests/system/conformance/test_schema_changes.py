"""Schema changes beyond those of cases/schema."""

import pytest


@pytest.mark.core
def test_a_run_of_changes_is_followed_live(new_pipeline, source, target):
    source.execute(
        """CREATE TYPE mood AS ENUM ('calm');
           CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL, price numeric(4,1), mood mood);
           INSERT INTO t VALUES (1, 1, 1.5, 'calm'), (2, 2, 2.5, NULL)"""
    )
    steps = [
        ("ALTER TABLE t ALTER n DROP NOT NULL", "INSERT INTO t VALUES (3, NULL)"),
        ("ALTER TYPE mood ADD VALUE 'keen' BEFORE 'calm'", "UPDATE t SET mood = 'keen'"),
        ("ALTER TABLE t ALTER price TYPE numeric(12,3)", "INSERT INTO t VALUES (4, 4, 12345.678)"),
        ("ALTER TABLE t RENAME id TO code", "DELETE FROM t WHERE code = 2"),
        ("ALTER TABLE t ADD note text; UPDATE t SET note = 'same transaction' WHERE code = 1",),
        ("ALTER TABLE t ADD quiet int NOT NULL DEFAULT 7",),
    ]
    pipeline = new_pipeline(target, "t")
    with pipeline.running():
        for statements in steps:
            print(statements)
            source.execute(*statements)
            pipeline.wait_until_equal()
        pipeline.command("verify")


def test_two_columns_can_swap_names(pipeline, source, target):
    pipeline.sync()
    source.execute(
        "UPDATE t SET n = 11 WHERE id = 1",
        "ALTER TABLE t RENAME n TO x; ALTER TABLE t RENAME v TO n; ALTER TABLE t RENAME x TO v",
        "INSERT INTO t VALUES (4, 40, 'd')",
    )
    if not target.alters_in_place:
        pipeline.approve_drop()
    pipeline.sync()


def test_a_dropped_column_stays_on_the_target_unless_the_user_asks(new_pipeline, source, target):
    for table in ("kept", "dropped"):
        source.execute(
            f"""CREATE TABLE {table} (id int PRIMARY KEY, v text NOT NULL);
                INSERT INTO {table} VALUES (1, 'old')"""
        )
    pipeline = new_pipeline(target, "kept", {"table": "dropped", "on_dropped_column": "drop"})
    pipeline.sync()
    for table in ("kept", "dropped"):
        source.execute(f"ALTER TABLE {table} DROP v", f"INSERT INTO {table} VALUES (2)")
    pipeline.sync()
    assert {int(row["id"]): row.get("v") for row in target.read("kept")} == {1: "old", 2: None}
    assert all("v" not in row for row in target.read("dropped"))
    pipeline.command("verify")


def test_a_detached_partition_takes_its_rows_along(new_pipeline, source, target):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
           CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
           CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20);
           INSERT INTO t VALUES (1), (11)"""
    )
    pipeline = new_pipeline(target, "t")
    pipeline.sync()
    source.execute(
        "ALTER TABLE t DETACH PARTITION low",
        "INSERT INTO low VALUES (2)",
        "CREATE TABLE later PARTITION OF t FOR VALUES FROM (20) TO (30)",
        "INSERT INTO t VALUES (21)",
    )
    pipeline.catch_up()
    assert target.rows("t", "id") == [(11,), (21,)]


def test_hold_waits_until_the_user_lets_it_follow(pipeline, source, target):
    pipeline.set(on_schema_change="hold")
    pipeline.sync()
    source.execute("ALTER TABLE t ADD c int DEFAULT 7", "INSERT INTO t VALUES (4, 40, 'd', 8)")
    held = pipeline.catch_up(expect=1).entity()
    assert held["state"] == "hold"
    assert "schema" in held["reason"]
    assert target.count("t") == 3
    assert all("c" not in row for row in target.read("t"))

    pipeline.set(on_schema_change="follow")
    pipeline.sync()


def test_ignore_goes_on_with_the_old_columns(pipeline, source, target):
    pipeline.set(on_schema_change="ignore")
    pipeline.sync()
    source.execute("ALTER TABLE t ADD c int DEFAULT 7", "INSERT INTO t VALUES (4, 40, 'd', 8)")
    pipeline.sync(without=["c"])
    assert all("c" not in row for row in target.read("t"))
    pipeline.command("verify")


def test_a_masked_column_stays_masked_when_it_is_renamed(pipeline, source, target):
    pipeline.config["entities"] = [{"table": "t", "columns": {"v": {"mask": {"fixed": "***"}}}}]
    pipeline.catch_up()
    source.execute("ALTER TABLE t RENAME v TO w", "INSERT INTO t VALUES (4, 40, 'hunter2')")
    result = pipeline.catch_up(expect=None)
    assert result.status == 0 or result.problems
    assert "hunter2" not in repr(target.read("t")) + result.output
