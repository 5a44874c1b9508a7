"""MariaDB and SingleStore: the tables that Rowtide makes or finds, and the values in them."""

import datetime
import json
import re
from decimal import Decimal

import pytest

from devtools.servers import start
from harness.load import create_busy_table
from harness.program import text_of
from harness.targets import TARGETS

METHODS = ("standard", "bulk")
PACKET_BYTES = 2**20
LAX_SETTINGS = {
    "mariadb": {"sql_mode": "", "default_time_zone": "+05:30"},
    "singlestore": {"data_conversion_compatibility_level": "6.0"},
}


@pytest.fixture
def pipeline(small_table, new_pipeline, mysql):
    return new_pipeline(mysql, "t")


@pytest.fixture(scope="module", params=LAX_SETTINGS)
def lax_server(request):
    settings = LAX_SETTINGS[request.param] | {"max_allowed_packet": PACKET_BYTES}
    with start(request.param, settings=settings) as server:
        yield TARGETS[request.param], server


@pytest.fixture
def lax(lax_server):
    """On a server that takes small packets only, and by default cuts a value to fit."""
    adapter, server = lax_server
    with adapter(server) as fresh:
        yield fresh


def by_each_method(table, **settings):
    """For each method, an entity of the source's table `table`_`method`."""
    return [
        {"table": f"{table}_{m}", "copy": {"method": m}, "changes": {"method": m}, **settings}
        for m in METHODS
    ]


def on_each(run, *statements):
    """Each statement names its table with `{}` for the method."""
    run(*(statement.replace("{}", method) for statement in statements for method in METHODS))


def parked(pipeline, table):
    return sorted(row["key"] for row in pipeline.quarantined() if row["table"].endswith(table))


def test_types_need_no_help_on_either_path(new_pipeline, source, lax):
    row = """'2024-02-03 04:05:06.789123', '2024-02-03 04:05:06.000001+05:30', true, 12.5,
             1e70 + 1e-40, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1]}', '{1,NULL}',
             repeat('😀', 70000), decode(repeat('00ff', 40000), 'hex')"""
    on_each(
        source.execute,
        """CREATE TABLE t_{} (id int PRIMARY KEY, at timestamp, z timestamptz, b bool,
                              price numeric(12,2), n numeric, u uuid, j jsonb, a int[], v text,
                              y bytea)""",
        f"INSERT INTO t_{{}} VALUES (1, {row})",
    )
    pipeline = new_pipeline(lax, *by_each_method("t"))
    pipeline.sync()
    on_each(source.execute, f"INSERT INTO t_{{}} VALUES (2, {row})", "UPDATE t_{} SET b = true")
    pipeline.sync()
    pipeline.command("verify")
    for method in METHODS:
        types = lax.column_types(f"t_{method}")
        named = [types[name] for name in ("at", "z", "b", "price", "v", "y")]
        assert named == [
            *["datetime(6)"] * 2,
            "tinyint(1)",
            "decimal(12,2)",
            "longtext",
            "longblob",
        ]
        for stored in lax.read(f"t_{method}"):
            assert stored["z"] == datetime.datetime(2024, 2, 2, 22, 35, 6, 1)
            assert (json.loads(stored["j"]), json.loads(stored["a"])) == ({"a": [1]}, [1, None])


@pytest.mark.parametrize("length", [50, 1000])
def test_a_wide_table_stays_within_the_limits_of_a_row(new_pipeline, source, mysql, length):
    columns = ", ".join(f"v{number} varchar({length})" for number in range(100))
    values = ", ".join([f"repeat('😀', {length})"] * 100)
    source.execute(
        f"CREATE TABLE t (id int PRIMARY KEY, {columns})", f"INSERT INTO t VALUES (1, {values})"
    )
    new_pipeline(mysql, "t").sync()


def test_an_existing_table_keeps_its_own_shape(pipeline, source, mysql):
    mysql.execute(
        """CREATE TABLE t (V varchar(9), loaded varchar(9) NOT NULL DEFAULT 'theirs',
                           n decimal(8,2), id bigint AUTO_INCREMENT PRIMARY KEY)"""
    )
    before = mysql.column_types("t")
    pipeline.catch_up()
    source.execute("UPDATE t SET n = 11 WHERE id = 1", "DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    assert mysql.rows("t", "id", "n", "V", "loaded") == [
        (1, Decimal(11), "a", "theirs"),
        (3, Decimal(30), "c", "theirs"),
    ]
    assert mysql.column_types("t") == before
    pipeline.command("verify")


def test_a_zero_is_never_renumbered(small_table, new_pipeline, source, mariadb, singlestore):
    source.execute("INSERT INTO t VALUES (0, 0, 'zero')")
    for target in (mariadb, singlestore):
        target.execute("CREATE TABLE t (id bigint AUTO_INCREMENT PRIMARY KEY, n int, v text)")
    pipeline = new_pipeline(
        {"m": mariadb, "s": singlestore}, {"table": "t", "on_bad_row": "quarantine"}
    )
    pipeline.catch_up(expect=3)
    assert mariadb.rows("t", "id") == [(0,), (1,), (2,), (3,)]
    assert singlestore.rows("t", "id") == [(1,), (2,), (3,)]
    assert parked(pipeline, "t") == ["id=0"]


def test_an_existing_table_that_cannot_take_the_rows_fails_check(pipeline, mysql):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, n int, required text NOT NULL)")
    complaint = pipeline.command("check", expect=1).complaint
    assert "required" in complaint
    assert re.search(r"\bv\b", complaint)


def test_an_existing_key_that_ignores_case_fails_check(new_pipeline, source, mysql):
    source.execute("CREATE TABLE t (k varchar(9) PRIMARY KEY); INSERT INTO t VALUES ('a'), ('A')")
    mysql.execute("CREATE TABLE t (k varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY)")
    checked = new_pipeline(mysql, "t").command("check", expect=1)
    assert checked.codes == ["mysql.key_not_distinct"]


def test_a_table_with_no_unique_key_gains_no_duplicates(new_pipeline, source, mysql):
    for method in METHODS:
        create_busy_table(source, f"t_{method}", 50)
    on_each(mysql.execute, "CREATE TABLE t_{} (id int, n int, note longtext)")
    on_each(mysql.execute, "INSERT INTO t_{} VALUES (1, -1, 'theirs'), (1, -2, 'twice')")
    pipeline = new_pipeline(mysql, *by_each_method("t"))
    assert "t_" in text_of(pipeline.command("plan").warning("mysql.no_key_index"))
    pipeline.sync()
    on_each(
        source.execute,
        "UPDATE t_{} SET n = 1 WHERE id % 2 = 0",
        "DELETE FROM t_{} WHERE id % 3 = 0",
        "INSERT INTO t_{} VALUES (3, 3), (60, 6)",
    )
    pipeline.sync()
    pipeline.command("resync")
    pipeline.assert_equal()
    pipeline.command("verify")


def test_no_value_is_cut_or_coerced_unnoticed(new_pipeline, source, lax):
    """Each of these a lax server stores wrongly, with a warning or without."""
    fitting = {"short": "abc", "tiny": "é" * 100, "narrow": "é", "mood": "calm", "n": 1}
    unfit = [
        ("short", "abcd"),
        ("short", "abc  "),
        ("tiny", "é" * 200),
        ("narrow", "😀"),
        ("mood", "keen"),
        ("n", -1),
        ("n", 256),
        ("n", None),
    ]
    on_each(
        source.execute,
        """CREATE TABLE t_{} (id int PRIMARY KEY, short text, tiny text, narrow text, mood text,
                              n int)""",
    )
    on_each(
        lax.execute,
        """CREATE TABLE t_{} (id int PRIMARY KEY, short varchar(3), tiny tinytext,
                              narrow varchar(9) CHARACTER SET utf8, mood enum('calm'),
                              n tinyint unsigned NOT NULL) CHARACTER SET utf8mb4""",
    )
    pipeline = new_pipeline(lax, *by_each_method("t", on_bad_row="quarantine"))
    refused = []
    for first in (10, 20):  # The copy, then changes.
        rows = [fitting, *(fitting | {name: value} for name, value in unfit)]
        with source.connect() as connection:
            for method in METHODS:
                connection.cursor().executemany(
                    f"INSERT INTO t_{method} VALUES (%s, %s, %s, %s, %s, %s)",
                    [(first + number, *row.values()) for number, row in enumerate(rows)],
                )
        refused += [f"id={first + number}" for number in range(1, len(rows))]
        pipeline.catch_up(expect=3)
        for method in METHODS:
            assert parked(pipeline, method) == refused, method
        pipeline.assert_equal(where="id % 10 = 0")


def test_writes_stay_within_max_allowed_packet(new_pipeline, source, lax):
    """Quotes double in a statement, and so do bytes."""
    on_each(
        source.execute,
        "CREATE TABLE t_{} (id int PRIMARY KEY, v text, y bytea)",
        """INSERT INTO t_{} SELECT i, repeat('''', 20000), repeat('y', 20000)::bytea
           FROM generate_series(1, 60) i""",
    )
    pipeline = new_pipeline(lax, *by_each_method("t", on_bad_row="quarantine"))
    pipeline.sync()
    on_each(source.execute, "UPDATE t_{} SET v = v || 'changed'")
    pipeline.sync()
    pipeline.command("verify")

    source.execute(
        f"""INSERT INTO t_standard VALUES (61, repeat('x', {2 * PACKET_BYTES}), NULL),
                                          (62, NULL, repeat('y', {2 * PACKET_BYTES})::bytea)"""
    )
    pipeline.sync()


def test_a_row_past_max_allowed_packet_is_loaded_after_other_writes(new_pipeline, source, lax):
    on_each(
        source.execute,
        "CREATE TABLE t_{} (id int PRIMARY KEY, v text); INSERT INTO t_{} VALUES (1, 'a')",
    )
    pipeline = new_pipeline(lax, *by_each_method("t"))
    pipeline.sync()
    source.execute(
        "; ".join(f"UPDATE t_{m} SET v = repeat('x', {2 * PACKET_BYTES})" for m in METHODS)
    )
    pipeline.sync()


def test_a_row_past_max_allowed_packet_is_refused_without_loads(new_pipeline, source):
    source.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, v text);
            INSERT INTO t VALUES (1, repeat('x', {PACKET_BYTES})), (2, 'fits')"""
    )
    settings = {"max_allowed_packet": PACKET_BYTES, "local_infile": 0}
    with start("mariadb", settings=settings) as server, TARGETS["mariadb"](server) as target:
        pipeline = new_pipeline(target, {"table": "t", "on_bad_row": "quarantine"})
        pipeline.catch_up(expect=3)
        (row,) = pipeline.quarantined()
        assert row["key"] == "id=1"
        assert "max_allowed_packet" in text_of(row["problem"])
        pipeline.assert_equal(where="id = 2")


def test_a_key_that_is_too_long_for_its_index_is_refused_by_name(new_pipeline, source, mysql):
    source.execute(
        """CREATE TABLE t (k text PRIMARY KEY, n int);
           INSERT INTO t VALUES (repeat('x', 700), 1), (repeat('x', 4000), 2)"""
    )
    pipeline = new_pipeline(mysql, {"table": "t", "on_bad_row": "quarantine"})
    pipeline.command("plan").warning("mysql.key_length")
    pipeline.catch_up(expect=3)
    assert [row["column"] for row in pipeline.quarantined()] == ["k"]
    pipeline.assert_equal(where="n = 1")


def test_to_can_name_another_database(pipeline, mysql):
    other = mysql.staging_schema
    pipeline.config["entities"] = [{"table": "t", "to": f"{other}.copy"}]
    pipeline.catch_up()
    assert mysql.query(f"SELECT COUNT(*) FROM {other}.copy") == [(3,)]
    assert mysql.tables() == []
