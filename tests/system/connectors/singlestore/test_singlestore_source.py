"""SingleStore as a source, on the stand-in, with PostgreSQL as the target."""

import random
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from harness.database import change_url
from harness.observed import ObservedDatabase
from harness.observed_load import BUSY_TABLES, ObservedLoad, create_busy_tables
from harness.pipeline import Pipeline
from harness.servers import outage
from harness.waiting import wait_until

# The other reading of each unconfirmed point, but for those that have tests of their own.
OPPOSITE = {
    "clause_order": "begin-first",
    "offset_bytes": "24",
    "row_offsets": "shared",
    "quiet_offsets": "kept",
    "other_transactions": "empty",
    "tx_partitions": "counted",
    "unfilled": "zero",
    "internal_id": "integer",
    "id_on_update": "renewed",
    "replace": "update",
    "truncate": "silent",
    "ending": "error",
}
both_readings = pytest.mark.parametrize("readings", [{}, OPPOSITE], ids=["usual", "opposite"])


class Mirror(Pipeline):
    """From the database `observed` to a schema of the same name."""

    def __init__(self, folder, observed, postgres, entities, **source_settings):
        super().__init__(folder, observed, postgres, entities)
        self.config["source"] = {"url": observed.url, **source_settings}

    def copied(self, table, columns="*"):
        return self.targets["main"].rows(f"{self.source.name}.{table}", columns)

    def assert_equal(self, *tables, columns="id, n, note"):
        for table in tables:
            expected = Counter(self.source.rows(f"SELECT {columns} FROM {table}"))
            assert Counter(self.copied(table, columns)) == expected


@pytest.fixture
def mirror(tmp_path, observed, postgres):
    return lambda *entities, **settings: Mirror(tmp_path, observed, postgres, entities, **settings)


def resynced(result):
    return {
        e["table"].split(".")[1]: e["resync_reason"]
        for e in result["entities"]
        if e["resync_reason"]
    }


def running_queries(observed, user):
    return observed.rows(f"SELECT ID FROM information_schema.PROCESSLIST WHERE USER = '{user}'")


# A column's type, a value as SQL, and PostgreSQL's type and text for it.
VALUES = [
    ("bool", "2", "smallint", "2"),
    ("tinyint unsigned", "255", "smallint", "255"),
    ("smallint unsigned", "65535", "integer", "65535"),
    ("mediumint", "-8388608", "integer", "-8388608"),
    ("int unsigned", "4294967295", "bigint", "4294967295"),
    ("bigint", "-9223372036854775808", "bigint", "-9223372036854775808"),
    ("bigint unsigned", "18446744073709551615", "numeric(20,0)", "18446744073709551615"),
    ("decimal(65,30)", "-1.5", "numeric(65,30)", "-1.5" + "0" * 29),
    ("float", "1.1", "real", "1.1"),
    ("double", "1e300", "double precision", "1e+300"),
    ("bit(1)", "1", "boolean", "t"),
    ("bit(9)", "257", "smallint", "257"),
    ("bit(64)", "18446744073709551615", "numeric(20,0)", "18446744073709551615"),
    ("year", "2155", "smallint", "2155"),
    ("year", "0", "smallint", "0"),
    ("date", "'1000-01-01'", "date", "1000-01-01"),
    ("date", "'0000-00-00'", "date", "-infinity"),
    ("time", "'-838:59:59'", "text", "-838:59:59"),
    ("time(6)", "'01:02:00.5'", "text", "01:02:00.5"),
    ("datetime", "'0000-00-00 00:00:00'", "timestamp(0) without time zone", "-infinity"),
    ("datetime(6)", "'9999-12-31 23:59:50'", "timestamp without time zone", "9999-12-31 23:59:50"),
    (
        "timestamp(6)",
        "'2038-01-19 03:14:07.25'",
        "timestamp without time zone",
        "2038-01-19 03:14:07.25",
    ),
    ("char(5)", "'ab  '", "character varying(5)", "ab"),
    ("varchar(9)", r"'é😀\t''\\ '", "character varying(9)", "é😀\t'\\ "),
    ("longtext", "''", "text", ""),
    ("enum('Up','Down')", "'Down'", "text", "Down"),
    ("set('a','b','c')", "'c,a'", "text", "a,c"),
    ("binary(3)", "X'00ff'", "bytea", r"\x00ff00"),
    ("blob", "X'5c00'", "bytea", r"\x5c00"),
    ("json", """'{"b": 1, "a": [null]}'""", "json", '{"a":[null],"b":1}'),
    ("bson", "X'0500000000'", "bytea", r"\x0500000000"),
    ("vector(3, I8)", "'[1, 10, 100]'", "json", "[1,10,100]"),
    ("vector(2)", "'[0.5, 0.1]'", "json", "[0.5,0.100000001]"),
    ("geographypoint", "'POINT(1.5 2)'", "text", "POINT(1.50000000 2.00000000)"),
    (
        "geography",
        "'LINESTRING(0 0,1 1)'",
        "text",
        "LINESTRING(0.00000000 0.00000000, 1.00000000 1.00000000)",
    ),
]


def test_every_type_by_copy_replay_and_log(observed, postgres, mirror):
    columns = ", ".join(f"c{number} {case[0]}" for number, case in enumerate(VALUES))
    values, nulls = ", ".join(case[1] for case in VALUES), ", ".join(["NULL"] * len(VALUES))
    observed.execute(
        f"CREATE TABLE keyed (id int PRIMARY KEY, {columns})",
        f"CREATE TABLE keyless (id int, {columns})",
    )
    pipeline = mirror("keyed", "keyless")
    for first in (1, 3):
        rows = f"({first}, {values}), ({first + 1}, {nulls})"
        observed.execute(*(f"INSERT INTO {table} VALUES {rows}" for table in BUSY_TABLES))
        assert resynced(pipeline.catch_up()) == {}

    for table in BUSY_TABLES:
        contents = postgres.database.read(f"{observed.name}.{table}")
        rows = {row["id"]: list(row.values())[1 : 1 + len(VALUES)] for row in contents.rows}
        assert [c.declared for c in contents.columns][1 : 1 + len(VALUES)] == [c[2] for c in VALUES]
        assert rows["1"] == rows["3"] == [case[3] for case in VALUES]
        assert rows["2"] == rows["4"] == [None] * len(VALUES)
    pipeline.command("verify")


def test_repair_finds_rows_by_keys_of_any_type(observed, postgres, mirror):
    usable = [
        case for case in VALUES if case[2] != "json" and not case[0].startswith(("geo", "bson"))
    ]
    exact = [case for case in usable if case[0] not in ("float", "double")]
    tables = {"first": exact[:14], "second": exact[14:], "inexact": usable[8:10]}
    for table, cases in tables.items():
        names = [f"c{number}" for number in range(len(cases))]
        columns = ", ".join(f"{name} {case[0]}" for name, case in zip(names, cases, strict=True))
        observed.execute(
            f"CREATE TABLE {table} (n int, {columns}, PRIMARY KEY ({', '.join(names)}))",
            f"INSERT INTO {table} VALUES (1, {', '.join(case[1] for case in cases)})",
        )
    observed.execute("CREATE TABLE keyless (n int)", "INSERT INTO keyless VALUES (1), (1)")
    pipeline = mirror("*")
    pipeline.catch_up()
    postgres.database.execute(
        *(f"UPDATE {observed.name}.{t} SET n = 2" for t in [*tables, "keyless"])
    )

    repaired = pipeline.command("verify", "--repair")

    assert sorted(entity["different"] for entity in repaired["entities"]) == [1, 1, 1, 2]
    pipeline.assert_equal(*tables, "keyless", columns="n")


@both_readings
def test_it_follows_interleaved_partitions(observed, mirror, readings):
    observed.read_as(**readings)
    create_busy_tables(observed, 300)
    observed.snapshot()
    pipeline = mirror(*BUSY_TABLES)

    with ObservedLoad(observed, BUSY_TABLES, range(100)) as load, pipeline.running(2) as process:
        load.wait_for_commits(30)
        # Too large to hold whole, and in all partitions at once.
        observed.execute("UPDATE keyed SET note = RPAD('', 9000, 'x') WHERE id >= 120")
        pipeline.command("verify")
        load.wait_for_commits(30)
        assert "resync" not in process.log
    with pipeline.running(2):
        observed.execute("INSERT INTO keyless VALUES (7, 7, 'twice'), (7, 7, 'twice')")
        pipeline.wait_until_equal(*BUSY_TABLES)
    assert resynced(pipeline.catch_up()) == {}


@pytest.mark.parametrize("kills", [5, pytest.param(60, marks=pytest.mark.long)])
@both_readings
def test_sigkill_at_random_moments(observed, mirror, readings, seed, kills):
    chance = random.Random(seed)
    observed.read_as(**readings)
    create_busy_tables(observed, 600)
    pipeline = mirror(*BUSY_TABLES)
    pipeline.set(copy={"batch_rows": 20}, changes={"batch_rows": 40})

    with ObservedLoad(observed, BUSY_TABLES, range(200), seed):
        for kill in range(kills):
            with pipeline.spawn() as process:
                if kill >= 2:
                    process.wait_for_log("is active", times=2)
                    note = f"RPAD('', 3000, '{kill}')"
                    observed.execute(f"UPDATE keyed SET n = n + 1, note = {note} WHERE id >= 400")
                time.sleep(chance.uniform(0, 0.3))
                process.kill()

    assert resynced(pipeline.sync(*BUSY_TABLES)) == {}


@both_readings
def test_schema_changes(observed, postgres, mirror, readings):
    observed.read_as(**readings)
    create_busy_tables(observed, 20)
    pipeline = mirror(*BUSY_TABLES)

    def alter(change, then="n = n + 1"):
        for table in BUSY_TABLES:
            observed.execute(
                f"UPDATE {table} SET n = n + 1 WHERE id = 1",
                f"ALTER TABLE {table} {change}",
                f"UPDATE {table} SET {then} WHERE id = 2",
            )

    with pipeline.running(2) as process:
        alter("ADD a int AFTER id", then="a = 5")
        pipeline.wait_until_equal(*BUSY_TABLES, columns="id, a, n, note")
        alter("DROP note")
        pipeline.wait_until_equal(*BUSY_TABLES, columns="id, a, n")
        assert "resync" not in process.log
        alter("ADD b int DEFAULT 7")
        pipeline.wait_until_equal(*BUSY_TABLES, columns="id, a, n, b")
    alter("CHANGE a c")
    assert "renamed" in resynced(pipeline.sync(*BUSY_TABLES, columns="id, c, n, b"))["keyed"]


def test_a_mask_stays_on_through_a_rename(observed, mirror):
    create_busy_tables(observed, 2)
    pipeline = mirror(
        {"table": "keyed", "columns": {"note": {"mask": {"hash": "sha-256", "salt": "s"}}}}
    )
    pipeline.catch_up()
    masked = pipeline.copied("keyed", "note")

    observed.execute("ALTER TABLE keyed CHANGE note remark")
    pipeline.catch_up()

    assert sorted(pipeline.copied("keyed", "remark")) == sorted(masked)
    assert ("note 1",) not in masked


@both_readings
def test_truncate_is_found_by_counting(observed, mirror, readings):
    observed.read_as(**readings)
    create_busy_tables(observed, 5)
    pipeline = mirror(*BUSY_TABLES)
    pipeline.catch_up()
    more_than_before = ", ".join(f"({number}, 1, 'new')" for number in range(3, 12))
    for table in BUSY_TABLES:
        observed.execute(f"TRUNCATE {table}", f"INSERT INTO {table} VALUES {more_than_before}")

    reasons = resynced(pipeline.sync(*BUSY_TABLES))
    assert ["TRUNCATE" in reasons[table] for table in BUSY_TABLES] == [True, True]

    with pipeline.running(2):
        observed.execute("TRUNCATE keyed")
        if readings:
            pipeline.command("verify", expect=None)  # In place of waiting a minute.
        pipeline.wait_until_equal("keyed")


def test_a_large_truncate_needs_no_approval(observed, mirror):
    create_busy_tables(observed, 300)
    pipeline = mirror("keyed")
    pipeline.catch_up()
    assert len(pipeline.copied("keyed")) == 300
    observed.execute("TRUNCATE keyed")
    pipeline.catch_up()
    assert pipeline.copied("keyed") == []


def test_a_replace_that_shows_as_an_insert(observed, mirror):
    observed.read_as(replace="insert")
    create_busy_tables(observed, 5)
    pipeline = mirror("keyed", detect_truncate=False)
    pipeline.catch_up()
    observed.execute("REPLACE INTO keyed VALUES (1, 1, 'replaced')")
    assert resynced(pipeline.sync("keyed")) == {}

    pipeline.config["source"]["detect_truncate"] = True
    pipeline.catch_up()
    observed.execute("REPLACE INTO keyed VALUES (2, 2, 'replaced')")
    assert "TRUNCATE" in resynced(pipeline.sync("keyed"))["keyed"]


@pytest.mark.parametrize("reading", ["delete-insert", "update"])
def test_a_key_that_can_change(observed, mirror, reading):
    observed.read_as(key_change=reading)
    observed.execute(
        "CREATE TABLE t (id int, n int, note text, PRIMARY KEY (id, n), SHARD KEY (id))",
        "INSERT INTO t VALUES (1, 1, 'a'), (1, 2, 'b')",
    )
    warning = mirror("t").command("check").warning("singlestore.changeable_key")
    assert "UPDATE of n" in warning["summary"]

    pipeline = mirror({"table": "t", "key": ["internalId"]}, internal_id=True)
    assert pipeline.command("check").warnings == []
    pipeline.catch_up()
    observed.execute("UPDATE t SET n = 3 WHERE n = 1")
    assert resynced(pipeline.sync("t")) == {}
    pipeline.command("verify")


def test_a_resync_mends_ids_that_a_snapshot_renewed(observed, mirror):
    observed.read_as(id_on_snapshot="renewed")
    create_busy_tables(observed, 5)
    pipeline = mirror("keyless")
    pipeline.catch_up()
    observed.snapshot()
    observed.execute("DELETE FROM keyless WHERE id = 1")

    assert pipeline.command("verify", expect=1)["entities"][0]["extra"] == 5
    pipeline.command("resync")
    pipeline.assert_equal("keyless")


def test_stale_offsets(observed, mirror):
    create_busy_tables(observed, 5)
    pipeline = mirror(*BUSY_TABLES, on_stale_offset="stop")
    pipeline.catch_up()
    # Quiet tables keep up with the log for as long as they are read.
    for _ in range(2):
        observed.snapshot()
        pipeline.catch_up()
    observed.execute(*(f"DELETE FROM {table} WHERE id = 1" for table in BUSY_TABLES))
    observed.make_offsets_stale()

    assert set(pipeline.catch_up(expect=1).codes) == {"singlestore.stale_offset"}
    assert len(pipeline.copied("keyed")) == 5

    pipeline.config["source"]["on_stale_offset"] = "resync"
    reasons = resynced(pipeline.sync(*BUSY_TABLES))
    assert reasons == dict.fromkeys(BUSY_TABLES, "the log no longer reaches back to its offsets")


@pytest.mark.parametrize("begin", ["omitted", "repeated"])
def test_it_takes_over_from_another_readers_offsets(observed, mirror, begin):
    observed.read_as(resumed_begin=begin)
    create_busy_tables(observed, 20)
    observed.snapshot()
    observed.execute("UPDATE keyed SET n = 1")
    updates = [r for r in observed.rows("OBSERVE * FROM keyed END AT TAIL") if r[2] == "Update"]
    # It had got to the first row of that transaction in three partitions, and nowhere in the last.
    firsts = [next(r for r in updates if r[1] == partition) for partition in range(3)]
    offsets = ", ".join([*(r[0].hex().upper() for r in firsts), "NULL"])
    pipeline = mirror({"table": "keyed", "start": "now"}, offsets=offsets)

    assert pipeline.catch_up()["entities"][0]["rows_copied"] == 0

    left = sorted(set(range(20)) - {r[7] for r in firsts})
    assert sorted(pipeline.copied("keyed", "id, n")) == [(number, 1) for number in left]
    assert pipeline.catch_up()["entities"][0]["changes_applied"] == 0


@pytest.mark.parametrize("count", [6, pytest.param(200, marks=pytest.mark.long)])
def test_many_tables_share_few_connections(observed, mirror, count):
    tables = [f"t{number}" for number in range(count)]
    create = "CREATE TABLE {} (id int PRIMARY KEY, n int, note text)"
    observed.execute(*map(create.format, tables))
    pipeline = mirror("*", max_streams=2, poll_interval="20ms")

    with pipeline.running(len(tables)) as process:
        observed.execute("DROP TABLE t0", create.format("late"))
        tables = [*tables[1:], "late"]
        observed.execute(*(f"INSERT INTO {table} VALUES (1, 2, '{table}')" for table in tables))
        pipeline.wait_until_equal(*tables)
        assert "late: It is being copied again" not in process.log


@pytest.mark.long
def test_a_large_table_is_copied_in_ranges(observed, mirror):
    observed.execute(
        "CREATE TABLE digits (d int)",
        "INSERT INTO digits VALUES " + ", ".join(f"({number})" for number in range(520)),
        "CREATE TABLE t (id bigint PRIMARY KEY)",
        "INSERT INTO t SELECT a.d * 1000 - b.d - 9000 FROM digits a, digits b",
    )
    pipeline = mirror("t")

    assert "with 2 of 2 chunks" in pipeline.sync("t", columns="id").stderr


def test_polling_lets_ddl_through_where_observe_blocks_it(observed, mirror):
    observed.read_as(ddl="refused")
    create_busy_tables(observed, 5)
    pipeline = mirror("keyed", streaming=False, poll_interval="50ms")

    with pipeline.running():
        observed.execute("ALTER TABLE keyed ADD a int", "UPDATE keyed SET a = id")
        pipeline.wait_until_equal("keyed", columns="id, a")


@pytest.mark.parametrize("ending", ["clean", "error"])
def test_queries_that_end_are_begun_again_and_none_is_left(observed, mirror, ending):
    observed.read_as(ending=ending)
    observed.set_global("observe_agg_timeout_secs", 0)
    create_busy_tables(observed, 5)
    user, url = observed.create_user("SELECT ON keyed")
    pipeline = mirror("keyed", url=url, poll_interval="20ms")

    with pipeline.running() as process:
        observed.execute("UPDATE keyed SET n = 1")
        pipeline.wait_until_equal("keyed")
        observed.set_global("observe_agg_timeout_secs", 3600)
        observed.execute("UPDATE keyed SET n = 2")
        pipeline.wait_until_equal("keyed")
        pipeline.command("verify")
        assert "error" not in process.log.lower()
    wait_until(lambda: running_queries(observed, user) == [], "its queries have ended")


def test_a_lost_grant_holds_up_only_its_table(observed, mirror):
    create_busy_tables(observed, 5)
    user, url = observed.create_user("SELECT ON keyed", "SELECT, INSERT ON keyless")
    pipeline = mirror(*BUSY_TABLES, url=url)
    pipeline.catch_up()
    observed.execute(f"REVOKE SELECT ON keyless FROM {user}")
    observed.execute(*(f"DELETE FROM {table} WHERE id = 1" for table in BUSY_TABLES))

    failed = pipeline.catch_up(expect=1)

    pipeline.assert_equal("keyed")
    observed.execute(*(statement.rstrip(";") for statement in failed.suggested_sql))
    assert list(resynced(pipeline.sync(*BUSY_TABLES))) == ["keyless"]


def test_a_restart_of_the_server(observed, mirror):
    create_busy_tables(observed, 5)
    pipeline = mirror(*BUSY_TABLES)

    with pipeline.running(2) as process:
        observed.execute("UPDATE keyed SET n = 1")
        with outage(observed.server):
            process.wait_for_log("cannot be reached")
        observed.execute(
            "SET GLOBAL enable_observe_queries = 1", "DELETE FROM keyless WHERE id = 1"
        )
        pipeline.wait_until_equal(*BUSY_TABLES)
        assert "resync" not in process.log


def test_into_other_targets(tmp_path, observed, mongodb, mariadb):
    create_busy_tables(observed, 5)
    pipeline = Pipeline(tmp_path, observed, {"documents": mongodb, "rows": mariadb}, BUSY_TABLES)
    pipeline.catch_up()
    for table in BUSY_TABLES:
        observed.execute(f"DELETE FROM {table} WHERE id < 3", f"UPDATE {table} SET n = id * 2")
    pipeline.catch_up()

    for table in BUSY_TABLES:
        assert mongodb.rows(table, "id", "n") == mariadb.rows(table, "id", "n") == [(3, 6), (4, 8)]


def test_check_names_each_fix(tmp_path, observed, postgres, mirror):
    create_busy_tables(observed, 5)
    tail = ",".join(observed.tail())
    itself = SimpleNamespace(url=observed.url, method=None)
    refusals = [
        (mirror({"table": "keyless", "key": ["id"]}), "singlestore.key_not_logged"),
        (mirror("keyed", offsets="0x12,null"), "singlestore.bad_offsets"),
        (mirror("keyed", offsets="null,null"), "singlestore.bad_offsets"),
        (mirror("keyed", offsets="ff,ff,ff,ff"), "singlestore.bad_offsets"),
        (mirror(*BUSY_TABLES, offsets=tail), "singlestore.bad_offsets"),
        (mirror("keyed", url=change_url(observed.url, database="none")), "mysql.no_database"),
        (Pipeline(tmp_path, observed, itself, ["keyed"]), "entity.copies_onto_itself"),
    ]
    for pipeline, code in refusals:
        assert pipeline.command("check", expect=1).codes == [code]

    with ObservedDatabase(observed.server, observable=False) as unready:
        create_busy_tables(unready, 5)
        pipeline = Mirror(tmp_path, unready, postgres, ["keyed"])
        pipeline.copy()
        pipeline.assert_equal("keyed")
        (problem,) = pipeline.command("check", expect=1).problems
        assert problem["code"] == "singlestore.not_observable"
        unready.execute(*(line for line in problem["fix"].splitlines() if line.endswith(";")))
        assert pipeline.command("plan")["source"]["statements"] == []
        pipeline.sync("keyed")
