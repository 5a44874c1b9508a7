"""Redshift: the tables that Rowtide makes, their types and names, and narrow columns."""

import pytest

from harness.program import text_of

BY_EACH_METHOD = pytest.mark.parametrize("method", ["standard", "bulk"])


def parked(pipeline):
    return {row["key"]: text_of(row["problem"]) for row in pipeline.quarantined()}


def test_types_need_no_help(new_pipeline, source, redshift):
    types = {
        "text": "character varying(65535)",
        "varchar(3)": "character varying(12)",
        "bytea": "binary varying(16777216)",
        "json": "super",
        "int[]": "super",
        "uuid": "character varying(36)",
        "inet": "character varying(65535)",
        "numeric(38,2)": "numeric(38,2)",
        "numeric(39,2)": "character varying(65535)",
    }
    columns = ", ".join(f"c{number} {name}" for number, name in enumerate(types))
    source.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, {columns});
            INSERT INTO t VALUES (1, 'é', '😀😀😀', '\\x00ff', '{{"a": [1]}}', '{{1,NULL}}',
                                  gen_random_uuid(), '::1', 1e36 - 0.01, 1e37 - 0.01)"""
    )
    warnings = new_pipeline(redshift, "t").sync().warnings
    found = redshift.column_types("t")
    assert [found[f"c{number}"] for number in range(len(types))] == list(types.values())
    assert {(warning["code"], warning["summary"].split("`")[1]) for warning in warnings} == {
        ("redshift.json_text", "c3"),
        ("redshift.decimal_as_text", "c8"),
    }


def test_distribution_and_sort_keys(small_table, new_pipeline, redshift):
    pipeline = new_pipeline(
        redshift,
        {"table": "t", "dist_key": "N", "sort_key": ["v", "id"]},
    )
    pipeline.sync()
    layout = """SELECT "column", distkey, sortkey FROM pg_table_def WHERE tablename = 't'"""
    assert sorted(redshift.query(layout)) == [("id", False, 2), ("n", True, 0), ("v", False, 1)]

    for settings in ({"sort_key": ["absent"]}, {"dist_style": "all", "dist_key": "n"}):
        faulty = new_pipeline(redshift, {"table": "t", "to": "u", **settings})
        assert faulty.command("check", expect=1).codes == ["redshift.bad_table_setting"]


def test_names_that_redshift_would_merge_or_refuse(new_pipeline, source, redshift):
    source.execute(
        """CREATE TABLE "Twin" (id int PRIMARY KEY); CREATE TABLE twin (id int PRIMARY KEY);
           CREATE TABLE columns (id int PRIMARY KEY, "Id" int);
           CREATE TABLE system (id int PRIMARY KEY, oid int);
           CREATE TABLE lists (id int[] PRIMARY KEY)"""
    )
    assert "twin" in new_pipeline(redshift, '"Twin"', "twin").command("check", expect=1).complaint
    checked = new_pipeline(redshift, "columns", "system", "lists").command("check", expect=1)
    assert set(checked.codes) == {
        "mapping.duplicate_column",
        "redshift.bad_name",
        "redshift.bad_key",
    }


@BY_EACH_METHOD
def test_a_narrow_column_is_widened(small_table, new_pipeline, source, redshift, method):
    redshift.method = method
    redshift.execute("CREATE TABLE t (id int, n int, v varchar(4))")
    pipeline = new_pipeline(redshift, "t")
    assert pipeline.sync().warnings == []
    source.execute("UPDATE t SET v = 'ééé' WHERE id = 1", "UPDATE t SET v = 'a      ' WHERE id = 2")
    pipeline.sync().warning("redshift.column_widened")
    assert redshift.column_types("t")["v"] == "character varying(8)"

    source.execute("UPDATE t SET v = repeat('x', 65535) WHERE id = 1")
    pipeline.sync()
    pipeline.command("verify")


@pytest.mark.parametrize(
    ("column", "settings", "words"),
    [
        ("varchar(4) DEFAULT 'x'", {}, "could not be widened"),
        ("varchar(4)", {"widen_columns": False}, "has 6 bytes"),
    ],
)
def test_a_value_that_no_widening_helps_refuses_its_row(
    small_table, new_pipeline, source, redshift, column, settings, words
):
    redshift.method = "bulk"
    redshift.execute(f"CREATE TABLE t (id int, n int, v {column})")
    source.execute("UPDATE t SET v = 'ééé' WHERE id = 2")
    pipeline = new_pipeline(redshift, "t")
    pipeline.set_target(**settings)
    complaint = pipeline.catch_up(expect=1).complaint
    assert "id=2, column v" in complaint
    assert words in complaint

    redshift.execute("DROP TABLE t", "CREATE TABLE t (id int, n int, v varchar(6))")
    pipeline.sync()


@BY_EACH_METHOD
def test_the_limits_of_text_and_of_a_row(new_pipeline, source, redshift, method):
    redshift.method = method
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text, b bytea);
           INSERT INTO t VALUES (1, repeat('é', 32767) || 'x', ''), (2, repeat('é', 32768), NULL),
                                (3, '@N', convert_to(repeat('x', 2100000), 'UTF8')),
                                (4, '', convert_to(repeat('x', 8000000), 'UTF8'))"""
    )
    pipeline = new_pipeline(redshift, {"table": "t", "on_bad_row": "quarantine"})
    pipeline.catch_up(expect=3)
    refused = parked(pipeline)
    assert refused.keys() == {"id=2", "id=4"}
    assert "65,535 bytes" in refused["id=2"]
    assert "16 MB" in refused["id=4"]
    pipeline.assert_equal(where="id IN (1, 3)")


def test_refused_rows_cost_no_further_commits(new_pipeline, source, redshift_standin):
    def rows_from(first):
        return f"""INSERT INTO t
            SELECT i, CASE i % 10 WHEN 1 THEN 1e6 ELSE 0 END, CASE i % 10 WHEN 2 THEN 'éé' END,
                   CASE i % 10 WHEN 3 THEN date 'infinity' END
            FROM generate_series({first}, {first + 49}) i"""

    redshift = redshift_standin
    redshift.execute("CREATE TABLE t (id int, n smallint, v varchar(2) DEFAULT '', day date)")
    source.execute("CREATE TABLE t (id int PRIMARY KEY, n int, v text, day date)", rows_from(0))
    entity = {"table": "t", "on_bad_row": "quarantine", "where": "id <> 0"}
    pipeline = new_pipeline(redshift, entity)
    pipeline.catch_up(expect=3)
    source.execute(f"UPDATE t SET n = n + 1; {rows_from(50)}")
    pipeline.catch_up(expect=3)

    assert len(redshift.events("sql", "COMMIT")) == 2
    columns = {row["key"]: row["column"] for row in pipeline.quarantined()}
    faults = {1: "n", 2: "v", 3: "day"}
    assert columns == {f"id={i}": faults[i % 10] for i in range(100) if i % 10 in faults}
    pipeline.assert_equal(where="id <> 0 AND id % 10 NOT IN (1, 2, 3)")


def test_verify_finds_and_mends_a_key_that_is_stored_twice(small_table, new_pipeline, redshift):
    pipeline = new_pipeline(redshift, "t")
    pipeline.sync()
    redshift.insert("t", id=2, n=20, v="b")
    assert "id=2" in pipeline.text("verify", expect=1).stdout
    pipeline.command("verify", "--repair")
    pipeline.assert_equal()


def test_a_key_column_follows_its_source(new_pipeline, source, redshift):
    source.execute(
        """CREATE TABLE t (id int, code varchar(1), PRIMARY KEY (id, code));
           INSERT INTO t VALUES (1, 'a')"""
    )
    pipeline = new_pipeline(redshift, "t")
    pipeline.sync()
    for change, row in (
        ("code TYPE varchar(9)", "2, 'ninechars'"),
        ("id TYPE bigint", "1e10, 'b'"),
    ):
        source.execute(f"ALTER TABLE t ALTER {change}", f"INSERT INTO t VALUES ({row})")
        pipeline.sync()


def test_a_new_type_keeps_the_values_of_another_entity(new_pipeline, source, redshift):
    for table in "tu":
        source.execute(
            f"""CREATE TABLE {table} (id int PRIMARY KEY, flag boolean, scan bytea);
                INSERT INTO {table} VALUES (1, true, '\\x00ff'), (2, NULL, NULL)"""
        )
    entities = [
        {"table": table, "to": "joint", "columns": {"origin": {"constant": table}}}
        for table in "tu"
    ]
    pipeline = new_pipeline(redshift, *entities)
    pipeline.catch_up()
    source.execute("ALTER TABLE t ALTER flag TYPE text, ALTER scan TYPE text")
    pipeline.catch_up()
    rows = redshift.rows("joint", "id", "flag", "scan")
    assert rows == 2 * [(1, "true", "\\x00ff")] + 2 * [(2, None, None)]
