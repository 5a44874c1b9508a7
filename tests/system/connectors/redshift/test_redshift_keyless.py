"""Redshift: tables with no key, whose deletes match whole rows."""

import pytest

from harness.waiting import wait_until

# Each pair differs as little as its type allows, or in a way that a cast or `=` would hide.
NEAR_TWINS = {
    "text": ("'a'", "'a '"),
    "varchar(5)": ("''", "'-'"),
    "boolean": ("true", "false"),
    "real": ("1", "1.0000001"),
    "float8": ("0.3", "0.30000000000000004"),
    "double precision": ("1.7976931348623157e308", "'NaN'"),
    "numeric(9,2)": ("1.10", "1.11"),
    "timestamptz": ("'2020-01-01'", "'2020-01-01 00:00:00.000001'"),
    "bytea": tuple(f"convert_to(repeat('x', 70000) || '{end}', 'UTF8')" for end in "ab"),
    "json": tuple(f"json_build_array(repeat('x', 40000), repeat('y', 40000), {n})" for n in "12"),
}


@pytest.fixture
def redshift(redshift_standin):
    return redshift_standin


@pytest.fixture
def pipeline(new_pipeline, source, redshift):
    source.execute(
        """CREATE TABLE t (n int, v text); ALTER TABLE t REPLICA IDENTITY FULL;
           INSERT INTO t SELECT n, v FROM (VALUES (1, 'a'), (2, NULL), (NULL, NULL)) kinds (n, v),
                                          generate_series(1, 3)"""
    )
    return new_pipeline(redshift, "t")


def some(count, condition):
    return f"ctid IN (SELECT ctid FROM t WHERE {condition} LIMIT {count})"


def assert_same_rows(source, redshift, columns="n, v"):
    query = f"SELECT {columns} FROM t"
    assert sorted(redshift.query(query), key=str) == sorted(source.rows(query), key=str)


@pytest.mark.parametrize("method", ["standard", "bulk"])
def test_each_delete_takes_one_of_the_equal_rows(pipeline, source, redshift, method):
    redshift.method = method
    pipeline.catch_up()
    assert redshift.query("SELECT conname FROM pg_constraint WHERE conname = 't_pkey'") == []
    redshift.reset()
    source.execute(
        f"""DELETE FROM t WHERE {some(2, "n IS NULL")}; DELETE FROM t WHERE n = 1;
            UPDATE t SET v = '' WHERE {some(1, "n = 2")}; INSERT INTO t VALUES (3, 'c'), (3, 'c')"""
    )
    pipeline.catch_up()
    assert_same_rows(source, redshift)
    assert len(redshift.events("sql", 'DELETE FROM "public"."t" WHERE MD5')) == 1
    assert len(redshift.events("sql", "COMMIT")) == 1
    pipeline.command("verify")
    redshift.insert("t", n=3, v="c")
    pipeline.command("verify", expect=1)


@pytest.mark.parametrize("method", ["standard", "bulk"])
def test_rows_that_nearly_match_are_told_apart(new_pipeline, source, redshift, method):
    redshift.method = method
    columns = ", ".join(f"c{number} {name}" for number, name in enumerate(NEAR_TWINS))
    source.execute(f"CREATE TABLE t ({columns}); ALTER TABLE t REPLICA IDENTITY FULL")
    source.execute("INSERT INTO t DEFAULT VALUES")
    for number, (first, second) in enumerate(NEAR_TWINS.values()):
        source.execute(f"INSERT INTO t (c{number}) VALUES ({first}), ({second}), ({second})")
    pipeline = new_pipeline(redshift, "t")
    pipeline.catch_up()
    redshift.reset()
    # Every third row is the last of its twins, and NULLs alone come first.
    source.execute(
        """DELETE FROM t WHERE ctid IN (SELECT ctid FROM (
               SELECT ctid, row_number() OVER (ORDER BY ctid) AS place FROM t) placed
           WHERE place % 3 = 1)"""
    )
    pipeline.catch_up()
    assert len(redshift.events("sql", 'DELETE FROM "public"."t" WHERE MD5')) == 1
    assert redshift.count("t") == 2 * len(NEAR_TWINS)
    pipeline.command("verify")


def test_the_rows_that_stay_keep_their_other_columns(pipeline, source, redshift):
    pipeline.catch_up()
    redshift.execute("ALTER TABLE t ADD COLUMN mine int", "UPDATE t SET mine = 7")
    source.execute(f"DELETE FROM t WHERE {some(1, 'n = 1')}")
    pipeline.catch_up()
    assert redshift.query("SELECT mine FROM t WHERE n = 1") == [(7,), (7,)]


def test_a_commit_whose_answer_is_lost_is_not_repeated(pipeline, source, redshift):
    pipeline.catch_up()
    redshift.switch_on("lost_commit TIMES 1")
    source.execute(f"DELETE FROM t WHERE {some(1, 'n = 1')}; INSERT INTO t VALUES (2, NULL)")
    pipeline.catch_up()
    assert redshift.events("fault") == ["lost_commit"]
    assert_same_rows(source, redshift)


def test_a_table_that_gains_a_key_is_kept_by_it(pipeline, source, redshift):
    pipeline.catch_up()
    source.execute(
        f"DELETE FROM t WHERE n IS NULL OR {some(2, 'n = 1')} OR {some(2, 'n = 2')}",
        "ALTER TABLE t ADD PRIMARY KEY (n)",
        "UPDATE t SET v = 'b' WHERE n = 2",
    )
    pipeline.sync()


def test_entities_that_share_a_table_delete_only_their_own_rows(new_pipeline, source, redshift):
    for table in "tu":
        source.execute(
            f"""CREATE TABLE {table} (n int); ALTER TABLE {table} REPLICA IDENTITY FULL;
                INSERT INTO {table} VALUES (1), (1), (2)"""
        )
    entities = [
        {"table": table, "to": "joint", "columns": {"origin": {"constant": table}}}
        for table in "tu"
    ]
    pipeline = new_pipeline(redshift, *entities)
    pipeline.catch_up()
    source.execute(f"DELETE FROM t WHERE {some(1, 'n = 1')}; INSERT INTO u VALUES (3)")
    pipeline.catch_up()
    expected = [("t", 1), ("t", 2), ("u", 1), ("u", 1), ("u", 2), ("u", 3)]
    assert sorted(redshift.rows("joint", "origin", "n")) == expected


def test_a_transaction_whose_snapshot_misses_another_s_write_begins_again(
    pipeline, source, redshift
):
    """Side by side, both tables write to the table of checkpoints."""
    source.execute("CREATE TABLE u AS TABLE t; ALTER TABLE u REPLICA IDENTITY FULL")
    pipeline.config["entities"] = ["t", "u"]
    pipeline.set_target(atomicity="table")
    pipeline.catch_up()
    with pipeline.running(active=2):
        redshift.reset()
        redshift.switch_on("slow_commit TIMES 1 MILLISECONDS 2000")
        source.execute("INSERT INTO t VALUES (9); INSERT INTO u VALUES (9)")
        wait_until(lambda: redshift.count("t") == redshift.count("u") == 10, "both have landed")
        assert len(redshift.events("sql", 'INSERT INTO "public"."_rowtide_checkpoints"')) == 2
        assert len(redshift.events("sql", "BEGIN")) == 3
        pipeline.command("verify")
