"""MariaDB and SingleStore: tables with no key, whose deletes must find exactly the same row."""

from collections import Counter

import pytest

# Each differs from the one before it in a way that some comparison on the server overlooks.
NEAR_TWINS = {
    "text": ["'a'", "'A'", "'a '", "'á'", "''", "NULL", "'-'", "'NULL'", r"'it''s \ 😀'"],
    "varchar(9)": ["'a'", "'A'", "'a '", "''", "' '", "NULL"],
    "float8": ["0.3", "0.30000000000000004", "1e308", "5e-324", "0", "NULL"],
    "float4": ["0.1", "0.10000001", "16777216", "16777218", "NULL"],
    "numeric(30,10)": ["1.5", "1.5000000001", "10000000000000000001", "1e19", "0", "NULL"],
    "json": ["""'{"b": 1, "a": [2]}'""", """'{"b": 1, "a": [3]}'""", "'null'", "'\"\"'", "NULL"],
    "bytea": [r"'\x00'", r"'\x0000'", r"'\x'", r"'\xff27'", r"'\x20'", "NULL"],
    "timestamptz": ["'2024-01-01 00:00Z'", "'2024-01-01 00:00:00.000001Z'", "NULL"],
    "int[]": ["'{1,NULL}'", "'{1}'", "'{}'", "NULL"],
}


def create_keyless(source, table, columns):
    source.execute(
        f"CREATE TABLE {table} ({columns})", f"ALTER TABLE {table} REPLICA IDENTITY FULL"
    )


def delete_one(table, where):
    return f"DELETE FROM {table} WHERE ctid = (SELECT min(ctid) FROM {table} WHERE {where})"


def assert_same_rows(pipeline, mysql, table, *columns):
    expected = pipeline.source.rows(f"SELECT {', '.join(columns)} FROM {table}")
    assert Counter(mysql.rows(table, *columns)) == Counter(expected)


def statements(relay, words):
    return [command for command in relay.commands() if words in command]


def test_a_delete_takes_one_row_with_exactly_its_value(new_pipeline, source, mysql):
    tables = {f"t{number}": kind for number, kind in enumerate(NEAR_TWINS)}
    for table, kind in tables.items():
        create_keyless(source, table, f"v {kind}")
        rows = ", ".join(f"({value})" for value in NEAR_TWINS[kind])
        source.execute(f"INSERT INTO {table} VALUES {rows}, {rows}")
    pipeline = new_pipeline(mysql, *tables)
    pipeline.catch_up()

    for chosen in (slice(1, None, 2), slice(None)):
        source.execute(
            *(
                delete_one(table, f"v::text IS NOT DISTINCT FROM ({value})::{kind}::text")
                for table, kind in tables.items()
                for value in NEAR_TWINS[kind][chosen]
            )
        )
        pipeline.catch_up()
        for table in tables:
            assert mysql.count(table) == source.value(f"SELECT count(*) FROM {table}"), table
        pipeline.command("verify")
    assert_same_rows(pipeline, mysql, "t0", "v")
    assert_same_rows(pipeline, mysql, "t2", "v")


def test_a_table_of_the_users_keeps_twins_apart_and_its_own_columns(new_pipeline, source, mysql):
    create_keyless(source, "t", "v varchar(9)")
    source.execute(
        "INSERT INTO t SELECT unnest('{a,A,\"a \",b,c,d,e,f}'::text[]) FROM generate_series(1, 2)"
    )
    mysql.execute("CREATE TABLE t (v varchar(9) COLLATE utf8mb4_general_ci, own int)")
    pipeline = new_pipeline(mysql, "t")
    assert "mysql.no_key_index" not in [each["code"] for each in pipeline.catch_up().warnings]
    mysql.execute("UPDATE t SET own = 7")

    source.execute("; ".join(delete_one("t", f"v = '{value}'") for value in "AAbcdef"))
    pipeline.catch_up()
    assert_same_rows(pipeline, mysql, "t", "v")
    assert set(mysql.rows("t", "own")) == {(7,)}


@pytest.mark.parametrize("copies", [1, 3])
def test_a_batch_of_deletes_is_one_statement(new_pipeline, source, mysql, relay, copies):
    create_keyless(source, "t", "n int, v text")
    source.execute(
        f"INSERT INTO t SELECT i, i FROM generate_series(1, 600) i, generate_series(1, {copies})"
    )
    pipeline = new_pipeline(mysql, "t")
    pipeline.set_target(url=relay.url)
    pipeline.catch_up()

    source.execute("DELETE FROM t WHERE ctid IN (SELECT min(ctid) FROM t WHERE n > 100 GROUP BY n)")
    pipeline.catch_up()
    assert_same_rows(pipeline, mysql, "t", "n", "v")
    assert len(statements(relay, b"AND SHA2")) == 1


def test_a_table_that_gains_a_key_gets_it_too(new_pipeline, source, mysql):
    def primary_key():
        return set(mysql.catalog("STATISTICS", "COLUMN_NAME", "t", "AND INDEX_NAME = 'PRIMARY'"))

    create_keyless(source, "t", "id int, v text")
    source.execute("INSERT INTO t VALUES (1, 'a'), (1, 'a'), (2, 'b')")
    pipeline = new_pipeline(mysql, "t")
    pipeline.catch_up()
    assert primary_key() == set()

    source.execute(delete_one("t", "id = 1"), "ALTER TABLE t ADD PRIMARY KEY (id)")
    pipeline.sync()
    assert primary_key() == {("id",)}


def test_singlestore_shards_it_by_nothing_or_by_any_column(new_pipeline, source, singlestore):
    for table in ("t", "u"):
        create_keyless(source, table, "n int, v text")
    pipeline = new_pipeline(singlestore, "t", {"table": "u", "shard_key": ["n"]})
    assert "SHARD KEY ()" in pipeline.text("plan").stdout
    pipeline.catch_up()
    assert singlestore.key_columns("t", "SHARD") == []
    assert singlestore.key_columns("u", "SHARD") == ["n"]
