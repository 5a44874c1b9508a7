"""Cassandra's tables: their names, primary keys and column types."""

from decimal import Decimal
from uuid import UUID

import pytest
from cassandra.util import Duration

from harness.targets.cql_values import Timestamp

KEY = ["shop", "order_id", "line_no"]
SMALL_TABLE = "CREATE TABLE {ks}.t (id int PRIMARY KEY, n int, v text)"
TIME_UUID = "d2177dd0-eaa2-11de-a572-001b779c76e3"
RANDOM_UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.fixture
def lines(new_pipeline, source, cassandra):
    source.execute(
        """CREATE TABLE t (n int, line_no int, order_id int, shop text,
                           PRIMARY KEY (shop, order_id, line_no));
           INSERT INTO t SELECT i, i % 3, i / 3, 'shöp ' || i % 2 FROM generate_series(1, 20) i"""
    )
    return new_pipeline(cassandra, "t")


def create_lines(cassandra, key):
    columns = "shop text, order_id int, line_no int, n int"
    cassandra.execute(f"CREATE TABLE {{ks}}.t ({columns}, PRIMARY KEY ({key}))")


def copy_and_change_keys(lines):
    assert lines.sync().warnings == []
    lines.source.execute(
        "UPDATE t SET order_id = order_id + 100 WHERE line_no = 0",
        "UPDATE t SET line_no = 7 WHERE n = 1",
        "DELETE FROM t WHERE n = 5",
    )
    assert lines.sync().warnings == []
    lines.command("verify")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, (["shop"], ["order_id", "line_no"])),
        ({"partition_key": ["order_id", "shop"]}, (["order_id", "shop"], ["line_no"])),
        ({"clustering": ["line_no", "shop"]}, (["order_id"], ["line_no", "shop"])),
    ],
    ids=["default", "partition_key", "clustering"],
)
def test_the_key_is_split_into_partition_and_clustering(lines, cassandra, settings, expected):
    lines.set(**settings)
    copy_and_change_keys(lines)
    assert cassandra.primary_key("t") == expected


def test_key_settings_must_name_just_the_key(lines, cassandra):
    for settings in (
        {"partition_key": ["n"]},
        {"partition_key": ["shop"], "clustering": ["line_no"]},
        {"partition_key": ["shop"], "clustering": KEY},
    ):
        lines.config["defaults"] = settings
        checked = lines.command("check", expect=1)
        assert checked.codes == ["cassandra.bad_key_setting"]
        assert checked.problems[0]["fix"]
    assert cassandra.tables() == []


def test_an_existing_table_may_arrange_the_key_as_it_likes(lines, cassandra):
    create_lines(cassandra, "(line_no, shop), order_id")
    assert lines.command("check").warnings == []
    copy_and_change_keys(lines)


@pytest.mark.parametrize("key", ["shop, order_id", "shop, order_id, line_no, n"])
def test_an_existing_table_with_another_key_fails_check(lines, cassandra, key):
    create_lines(cassandra, key)
    before = cassandra.primary_key("t")
    checked = lines.command("check", expect=1)
    assert checked.codes == ["cassandra.key_mismatch"]
    assert all(name in checked.complaint for name in KEY)
    assert checked.problems[0]["fix"]
    lines.catch_up(expect=1)
    assert (cassandra.primary_key("t"), cassandra.count("t")) == (before, 0)


def test_proposed_types_ask_for_no_length(new_pipeline, source, cassandra):
    types = {
        "smallint": "smallint",
        "int": "int",
        "bigint": "bigint",
        "real": "float",
        "float8": "double",
        "numeric": "decimal",
        "numeric(12,2)": "decimal",
        "bool": "boolean",
        "varchar(20)": "text",
        "bytea": "blob",
        "uuid": "uuid",
        "date": "date",
        "time": "time",
        "timestamp(3)": "timestamp",
        "timestamptz(3)": "timestamp",
        "jsonb": "text",
        "int[]": "frozen<list<int>>",
    }
    columns = ", ".join(f'"{name}" {name}' for name in types)
    source.execute(f"CREATE TABLE t (id int PRIMARY KEY, {columns})")
    new_pipeline(cassandra, "t").copy()
    assert cassandra.column_types("t") == {"id": "int", **types}


def test_chosen_types_hold_a_value_exactly_or_refuse_it_by_name(new_pipeline, source, cassandra):
    # The source's type, a value that fits, the same from the driver, and one that does not.
    types = {
        "tinyint": ("int", "-128", -128, "128"),
        "varint": ("numeric(50)", str(-(10**40)), -(10**40), "NaN"),
        "timeuuid": ("uuid", TIME_UUID, UUID(TIME_UUID), RANDOM_UUID),
        "inet": ("inet", "2001:db8::1", "2001:db8::1", "192.0.2.0/24"),
        "duration": ("interval", "1 year 2 days 3 us", Duration(12, 2, 3000), "1 mon -1 day"),
        "ascii": ("text", "plain", "plain", "é"),
        "decimal": ("numeric", "-1.500", Decimal("-1.500"), "Infinity"),
        "list<int>": ("int[]", "{3,1,3}", [3, 1, 3], "{1,NULL}"),
    }
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (0)")
    for number, (name, (declared, fit, _, unfit)) in enumerate(types.items(), start=1):
        source.execute(
            f"""ALTER TABLE t ADD "{name}" {declared};
                UPDATE t SET "{name}" = '{fit}' WHERE id = 0;
                INSERT INTO t (id, "{name}") VALUES ({number}, '{unfit}')"""
        )
    columns = {name: {"type": name} for name in types}
    pipeline = new_pipeline(cassandra, {"table": "t", "columns": columns})
    pipeline.set(on_bad_row="quarantine")
    pipeline.catch_up(expect=3)

    assert cassandra.column_types("t") == {"id": "int"} | {name: name for name in types}
    assert cassandra.read("t") == [{"id": 0} | {name: each[2] for name, each in types.items()}]
    refused = {row["key"]: row["column"] for row in pipeline.quarantined()}
    assert refused == {f"id={number}": name for number, name in enumerate(types, start=1)}
    assert pipeline.command("verify", expect=None).entity()["different"] == 0


def test_milliseconds_are_a_declared_loss_and_never_for_a_key(new_pipeline, source, cassandra):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, at timestamp NOT NULL);
           ALTER TABLE t REPLICA IDENTITY FULL;
           INSERT INTO t VALUES (1, '1970-01-01 00:00:01.0019'), (2, '1969-12-31 23:59:59.9999')"""
    )
    pipeline = new_pipeline(cassandra, "t")
    assert "at" in pipeline.catch_up().warning("mapping.time_precision")["summary"]
    assert cassandra.rows("t", "id", "at") == [(1, Timestamp(1001)), (2, Timestamp(-1))]
    pipeline.command("verify")

    keyed = new_pipeline(cassandra, {"table": "t", "to": "by_time", "key": ["at"]})
    assert keyed.command("check", expect=1).codes == ["mapping.lossy_key"]


def test_keys_that_cassandra_cannot_hold_are_refused_by_name(new_pipeline, source, cassandra):
    source.execute(
        """CREATE TABLE t (a text, b text, n int, PRIMARY KEY (a, b));
           INSERT INTO t VALUES ('', 'b', 1), ('a', '', 2), (repeat('x', 65536), 'b', 3),
                                ('a', repeat('x', 65536), 4)"""
    )
    pipeline = new_pipeline(cassandra, {"table": "t", "on_bad_row": "quarantine"})
    assert pipeline.catch_up(expect=3).entity()["quarantined"] == 3
    assert sorted(row["column"] for row in pipeline.quarantined()) == ["a", "a", "b"]
    assert cassandra.rows("t", "n") == [(2,)]

    source.execute("DELETE FROM t WHERE n <> 2")
    pipeline.sync()


def test_a_name_that_no_table_can_have_fails_check(small_table, new_pipeline, cassandra):
    for name in ("x" * 49, "bücher"):
        checked = new_pipeline(cassandra, {"table": "t", "to": name}).command("check", expect=1)
        assert checked.codes == ["cassandra.bad_table_name"]
        assert checked.problems[0]["fix"]


def test_a_counter_table_fails_check(new_pipeline, source, cassandra):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, hits bigint)")
    cassandra.execute("CREATE TABLE {ks}.t (id int PRIMARY KEY, hits counter)")
    checked = new_pipeline(cassandra, "t").command("check", expect=1)
    assert checked.codes == ["cassandra.unsupported_column"]
    assert "hits" in checked.complaint


def test_a_table_whose_rows_expire_draws_a_warning(small_table, new_pipeline, cassandra):
    cassandra.execute(f"{SMALL_TABLE} WITH default_time_to_live = 600")
    assert "600" in new_pipeline(cassandra, "t").sync().warning("cassandra.rows_expire")["summary"]


def test_its_own_table_is_made_again_for_a_new_type(small_table, new_pipeline, source, cassandra):
    pipeline = new_pipeline(cassandra, "t")
    pipeline.sync()
    source.execute("ALTER TABLE t RENAME v TO w", "ALTER TABLE t ALTER n TYPE bigint")
    assert "DROP TABLE" in pipeline.text("plan").output
    pipeline.set(on_schema_change="hold")
    assert "DROP TABLE" in pipeline.catch_up(expect=1).entity()["problem"]["fix"]
    assert cassandra.count("t") == 3

    pipeline.set(on_schema_change="follow")
    waiting = pipeline.catch_up(expect=1)
    assert (waiting.codes, waiting.entity()["reason"]) == (["entity.needs_approval"], "approval")
    assert "dropped, with 3 rows and its grants" in waiting.complaint
    assert cassandra.column_types("t") == {"id": "int", "n": "int", "v": "text"}

    pipeline.command("approve")
    pipeline.sync()
    assert cassandra.column_types("t") == {"id": "int", "n": "bigint", "w": "text"}


def test_a_dropped_name_can_come_back_with_another_type(
    small_table, new_pipeline, source, cassandra
):
    pipeline = new_pipeline(cassandra, {"table": "t", "on_dropped_column": "drop"})
    pipeline.sync()
    source.execute("ALTER TABLE t DROP v")
    pipeline.sync()
    source.execute("ALTER TABLE t ADD v int", "UPDATE t SET v = 5 WHERE id = 1")
    assert pipeline.catch_up(expect=1).codes == ["entity.needs_approval"]
    pipeline.command("approve")
    pipeline.assert_equal()


@pytest.mark.parametrize(
    "claim",
    [
        "ALTER TABLE {ks}.t WITH comment = ''",
        "ALTER TABLE {ks}.t ADD theirs int",
        "CREATE INDEX ON {ks}.t (v)",
    ],
    ids=["comment", "column", "index"],
)
def test_a_table_that_others_have_a_part_in_is_never_dropped(
    small_table, new_pipeline, source, cassandra, claim
):
    pipeline = new_pipeline(cassandra, "t")
    pipeline.catch_up()
    cassandra.execute(claim)
    source.execute("ALTER TABLE t ALTER n TYPE bigint", "UPDATE t SET n = 9000000000 WHERE id = 1")
    stopped = pipeline.catch_up(expect=1)
    assert stopped.codes == ["cassandra.type_mismatch"]
    assert cassandra.rows("t", "id", "n") == [(1, 10), (2, 20), (3, 30)]


def test_a_rename_that_the_user_carries_out_is_filled(small_table, new_pipeline, source, cassandra):
    pipeline = new_pipeline(cassandra, {"table": "t", "on_schema_change": "hold"})
    pipeline.sync()
    source.execute("ALTER TABLE t RENAME v TO w")
    fix = pipeline.catch_up(expect=1).entity()["problem"]["fix"]
    cassandra.execute(*(line for line in fix.splitlines() if line.startswith("ALTER TABLE")))
    pipeline.sync()
