"""What is particular to SingleStore: table types, shard keys and sort keys."""

import pytest

from harness.cases import Rehearsal, load_cases


@pytest.fixture
def lines(new_pipeline, source, singlestore):
    source.execute(
        """CREATE TABLE t (order_id int, line_no int, day date, n int,
                           PRIMARY KEY (order_id, line_no));
           INSERT INTO t SELECT i / 3, i % 3, '2024-02-03', i FROM generate_series(1, 20) i"""
    )
    return new_pipeline(singlestore, "t")


def storage(singlestore):
    ((kind,),) = singlestore.catalog("TABLES", "STORAGE_TYPE", "t")
    return kind


def change_keys_by_each_method(pipeline):
    for method in ("standard", "bulk"):
        pipeline.set(changes={"method": method})
        pipeline.source.execute(
            "UPDATE t SET order_id = order_id + 100 WHERE line_no = 0",
            "UPDATE t SET day = day + 1, n = -n",
        )
        assert pipeline.sync().warnings == []


def test_a_table_is_a_columnstore_sharded_by_its_key(lines, singlestore):
    lines.sync()
    assert storage(singlestore) == "COLUMNSTORE"
    assert singlestore.key_columns("t", "SHARD") == ["order_id", "line_no"]


def test_shard_and_sort_keys_can_be_chosen(lines, singlestore):
    lines.set(shard_key=["order_id"], sort_key=["day", "order_id"])
    lines.sync()
    assert singlestore.key_columns("t", "SHARD") == ["order_id"]
    assert singlestore.key_columns("t", "CLUSTERED COLUMN") == ["day", "order_id"]
    change_keys_by_each_method(lines)


def test_a_table_can_be_a_rowstore(lines, singlestore):
    lines.set(table_type="rowstore", shard_key=["order_id"])
    lines.sync()
    assert storage(singlestore) == "INMEMORY_ROWSTORE"
    assert singlestore.key_columns("t", "SHARD") == ["order_id"]
    change_keys_by_each_method(lines)


def test_a_rowstore_follows_the_schema_cases(tmp_path, source, singlestore):
    cases = load_cases("schema")
    faults = Rehearsal(tmp_path, source, singlestore, cases, table_type="rowstore").play("stopped")
    assert not any(faults.values()), faults


def test_plan_catches_a_shard_key_outside_the_unique_key(lines, source, singlestore):
    lines.set(shard_key=["order_id", "day"])
    planned = lines.command("plan", expect=1)
    assert planned.codes == ["singlestore.shard_key"]
    assert all(word in planned.complaint for word in ("day", "1744"))
    assert lines.catch_up(expect=1).codes == ["singlestore.shard_key"]
    assert singlestore.tables() == []
    assert source.leftovers() == []


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"shard_key": ["misspelt"]}, "misspelt"),
        ({"sort_key": ["misspelt"]}, "misspelt"),
        ({"table_type": "rowstore", "sort_key": ["day"]}, "sort_key"),
    ],
)
def test_plan_catches_keys_that_cannot_be(lines, settings, named):
    lines.set(**settings)
    planned = lines.command("plan", expect=1)
    assert planned.codes == ["singlestore.bad_setting"]
    assert named in planned.complaint


def test_an_existing_table_can_be_sharded_by_a_column_that_changes(lines, singlestore):
    """SingleStore cannot update such a column, and the table can have no unique key."""
    singlestore.execute(
        "CREATE TABLE t (order_id int, line_no int, day date, n int, SHARD KEY (n), SORT KEY (day))"
    )
    lines.sync().warning("mysql.no_key_index")
    for method in ("standard", "bulk"):
        lines.set(changes={"method": method})
        lines.source.execute("UPDATE t SET n = n + 1")
        lines.sync()


def test_a_key_that_a_columnstore_cannot_widen_holds_the_entity(lines, source, singlestore):
    lines.sync()
    source.execute("ALTER TABLE t ALTER order_id TYPE bigint", "INSERT INTO t VALUES (1e10, 0)")
    held = lines.catch_up(expect=1)
    assert held.entity()["state"] == "hold"
    assert "order_id" in held.complaint
    assert singlestore.count("t") == 20

    singlestore.drop_table("t")
    lines.sync()
