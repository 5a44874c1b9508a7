"""Columns that are not mapped, in rows that must be taken out and put back."""

import pytest

SWAP = "UPDATE t SET v = CASE v WHEN 'a' THEN 'b' ELSE 'a' END WHERE id <= 2"


@pytest.mark.parametrize(
    "columns",
    [
        "id int PRIMARY KEY, n int, v text NOT NULL UNIQUE",
        "id int PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY, v text",
        "id int UNIQUE DEFERRABLE, n int, v text",
    ],
)
def test_postgres_keeps_those_that_came_while_it_ran(
    small_table, new_pipeline, source, postgres, columns
):
    database = postgres.database
    database.execute(f"CREATE TABLE t ({columns})")
    own = "SELECT id, serial, ratio, tags, twice FROM t ORDER BY id"
    pipeline = new_pipeline(postgres, "t")
    with pipeline.running():
        database.execute(
            """ALTER TABLE t ADD serial int GENERATED ALWAYS AS IDENTITY, ADD ratio float8,
                 ADD tags text[] DEFAULT '{default}',
                 ADD twice int GENERATED ALWAYS AS (2 * id) STORED""",
            r"UPDATE t SET ratio = id / 3::float8, tags = CASE id WHEN 1 THEN ARRAY[E'\t\\'] END",
        )
        before = database.rows(own)
        source.execute(SWAP)
        pipeline.wait_until_equal()
    assert database.rows(own) == before


def test_postgres_cascades_no_delete(small_table, new_pipeline, source, postgres):
    postgres.database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, v text UNIQUE)",
        "CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE)",
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync()
    postgres.database.execute("INSERT INTO child VALUES (1), (2)")
    source.execute(SWAP)
    pipeline.sync()
    assert postgres.count("child") == 2


def test_mariadb_keeps_values_of_every_kind_and_cascades_no_delete(
    small_table, new_pipeline, source, mariadb
):
    mariadb.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, v varchar(20) UNIQUE)",
        "CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)",
    )
    own = """SELECT id, serial, ratio + 0e0, raw, bits, ST_AsText(spot), at, flags, doc, latin,
               twice FROM t ORDER BY id"""
    pipeline = new_pipeline(mariadb, "t")
    with pipeline.running():
        mariadb.execute(
            "INSERT INTO child VALUES (1), (2)",
            """ALTER TABLE t ADD serial int AUTO_INCREMENT UNIQUE, ADD ratio float, ADD raw blob,
                 ADD bits bit(9), ADD spot point, ADD at timestamp(6) NULL, ADD flags set('x', 'y'),
                 ADD doc json, ADD latin varchar(9) CHARACTER SET latin1 DEFAULT 'default',
                 ADD twice int AS (2 * id) STORED""",
            """UPDATE t SET ratio = 1.2345678, raw = X'00ff27', bits = 257, spot = Point(1, 2),
                 at = '2020-01-02 03:04:05.678901', flags = 'x,y', doc = '[1]', latin = 'é'
               WHERE id = 1""",
            "UPDATE t SET latin = NULL WHERE id = 2",
        )
        before = mariadb.query(own)
        source.execute(SWAP)
        pipeline.wait_until_equal()
    assert mariadb.query(own) == before
    assert mariadb.count("child") == 2
