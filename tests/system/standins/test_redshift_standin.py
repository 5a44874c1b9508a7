"""The stand-in's SQL keeps to Redshift's rules. These also run against a real Redshift."""

import datetime
import time
from decimal import Decimal

import psycopg
import pytest
from psycopg import pq

from harness.targets import RedshiftTarget
from harness.targets.redshift import connect, login_of


@pytest.fixture(scope="module")
def database(servers):
    with RedshiftTarget(servers.target("redshift")) as shared:
        yield shared


@pytest.fixture
def db(database):
    """One database serves them all, because making one takes longer than a test."""
    database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(4))",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
    )
    yield database
    database.execute("ROLLBACK", "DROP TABLE IF EXISTS t, s, u")


def refusal(db, statement):
    with pytest.raises(psycopg.Error) as caught:
        db.execute(statement)
    return caught.value


def value(db, expression):
    ((found,),) = db.query(f"SELECT {expression}")
    return found


def test_it_reports_8_0_2_and_withholds_standard_conforming_strings(db):
    assert value(db, "version()").startswith("PostgreSQL 8.0.2")
    assert "Redshift 1.0." in value(db, "version()")
    info = db.connection.info
    assert (info.server_version, info.parameter_status("server_encoding")) == (80002, "UNICODE")
    assert info.parameter_status("standard_conforming_strings") is None
    assert db.connection.pgconn.ssl_in_use


@pytest.mark.parametrize(
    "setting",
    [
        "standard_conforming_strings=on",
        "IntervalStyle=postgres",
        "lc_monetary=C",
        "extra_float_digits=3",
    ],
)
def test_these_parameters_are_refused_at_startup_and_later(db, setting):
    name = setting.partition("=")[0]
    with pytest.raises(psycopg.OperationalError, match=f"(?i)FATAL.*{name}"):
        connect(db.url, options=f"-c {setting}")
    assert name.lower() in str(refusal(db, f"SET {setting}"))


def test_a_wrong_password_is_refused(db):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(**login_of(db.url) | {"password": "wrong"})


def test_amazons_driver_can_query_it(redshift_standin):
    import redshift_connector

    login = login_of(redshift_standin.url)
    # With a password and no IAM option, it talks to this host alone.
    with redshift_connector.connect(database=login.pop("dbname"), ssl=False, **login) as connection:
        cursor = connection.cursor()
        cursor.execute(
            "CREATE TABLE t (n int, v text, d numeric(6,2), at date, j super, b varbyte)"
        )
        row = [7, "é\\", Decimal("1.50"), datetime.date(2024, 2, 29)]
        cursor.execute("INSERT INTO t VALUES (%s, %s, %s, %s, JSON_PARSE('[1, 2]'), 'ab')", row)
        connection.commit()
        assert cursor.execute("SELECT * FROM t WHERE n = %s", [7]).fetchall() == (
            [*row, "[1,2]", "ab"],
        )
        with pytest.raises(redshift_connector.ProgrammingError, match="0A000"):
            cursor.execute("SAVEPOINT s")


def test_backslashes_escape_in_ordinary_literals(db):
    assert value(db, r"'a\\b\'c''\n\101'") == "a\\b'c'\nA"
    assert refusal(db, r"SELECT E'a\\b'").sqlstate == "42704"
    escaped = pq.Escaping(db.connection.pgconn).escape_string(b"\\'").decode()
    assert value(db, f"'{escaped}'") == "\\'"


@pytest.mark.parametrize(
    "statement",
    [
        "COPY t FROM STDIN",
        "INSERT INTO t VALUES (1, 'a') ON CONFLICT DO NOTHING",
        "DELETE FROM t RETURNING id",
        "BEGIN; SAVEPOINT s",
        "CREATE INDEX i ON t (v)",
        "CREATE SEQUENCE s",
        "SELECT * FROM (VALUES (1)) v",
        "SELECT * FROM t WHERE (id, v) IN ((1, 'a'))",
        "SELECT * FROM t WHERE v IS DISTINCT FROM 'a'",
        "SELECT ARRAY[1] FROM t",
        *(f"CREATE TABLE s (c {kind})" for kind in ("int[]", "bytea", "uuid", "json", "serial")),
        *(f"CREATE TABLE s (c {kind})" for kind in ("varchar(65536)", "char(4097)", "numeric(39)")),
        "CREATE TABLE s (c numeric(38,38))",
        "CREATE TABLE s (c varbyte(16777217))",
        "CREATE TABLE s (c int CHECK (c > 0))",
        "CREATE TABLE s (xmin int)",
        "CREATE TABLE s (c super) SORTKEY (c)",
        "CREATE TABLE s (c super DISTKEY)",
        "CREATE TEMP TABLE public.s (c int)",
        "CREATE TEMP TABLE s (c int) ON COMMIT DROP",
        "SELECT pg_advisory_lock(1)",
        "SELECT id FROM t, generate_series(1, 2)",
        "SELECT has_table_privilege('t', 'select') FROM t",
        "SELECT CAST(id = 1 AS varchar) FROM t",
        "DELETE FROM t AS old WHERE old.id = 1",
        "UPDATE t SET v = a.v FROM t a LEFT JOIN t b ON a.id = b.id",
        "ALTER TABLE t ADD a int, ADD b int",
        "ALTER TABLE t ADD a int NOT NULL",
        "ALTER TABLE t ALTER id DROP NOT NULL",
        "ALTER TABLE t ALTER COLUMN id TYPE bigint",
        "ALTER TABLE t DROP COLUMN id",
        "BEGIN; ALTER TABLE t ALTER COLUMN v TYPE varchar(9)",
    ],
)
def test_what_redshift_lacks_is_refused(db, statement):
    assert refusal(db, statement).sqlstate[:2] in ("0A", "22", "25", "2B", "42", "XX")


def test_statements_and_tables_have_a_largest_size(db):
    assert "too large" in str(refusal(db, f"SELECT '{'x' * (16 << 20)}'"))
    assert "1600" in str(
        refusal(db, f"CREATE TABLE s ({', '.join(f'c{n} int' for n in range(1601))})")
    )


def test_names_are_folded_and_keep_127_bytes(db):
    one, other = "x" * 126 + "a", "x" * 126 + "b"
    db.execute(f'CREATE TABLE "S" ("MiXed" int, "É" int, {one} int, {other}cut int)')
    assert list(db.column_types("s")) == ["mixed", "É", one, other]
    assert db.connection.execute(f"SELECT {other} FROM s").description[0].name == other
    assert refusal(db, 'CREATE TABLE u ("Id" int, id int)').sqlstate == "42701"
    with connect(db.url) as sensitive:
        sensitive.execute("SET enable_case_sensitive_identifier TO true")
        sensitive.execute('CREATE TABLE u ("Id" int, id int)')
    assert list(db.column_types("u")) == ["Id", "id"]


def test_keys_are_recorded_but_only_not_null_is_enforced(db):
    db.execute("INSERT INTO t VALUES (1, 'twin')")
    assert db.rows("t", "id") == [(1,), (1,), (2,)]
    keys = "pg_constraint JOIN pg_class c ON c.oid = conrelid WHERE relname = 't'"
    assert db.query(f"SELECT conname, contype, conkey FROM {keys}") == [("t_pkey", "p", [1])]
    assert "Cannot insert a NULL value" in str(refusal(db, "INSERT INTO t VALUES (NULL, 'a')"))


@pytest.mark.parametrize(
    ("kind", "fits", "does_not"),
    [
        ("varchar(4)", "'éé'", "'ééa'"),
        ("text", "repeat('x', 256)", "repeat('x', 257)"),
        ("char(4)", "'abcd'", "'é'"),
        ("numeric", "999999999999999999", "1000000000000000000"),
        ("numeric(19)", "9223372036854775807", "9223372036854775808"),
        ("numeric(6,2)", "1.5", "'NaN'"),
        ("timestamp", "'0044-03-15 00:00:00 BC'", "'infinity'"),
        ("date", "'294276-12-31'", "'294277-01-01'"),
        ("varbyte(2)", "FROM_HEX('00ff')", "FROM_HEX('00ff00')"),
        ("super", f"JSON_PARSE('\"{'x' * 65535}\"')", f"JSON_PARSE('\"{'x' * 65536}\"')"),
        ("super", *(f"JSON_PARSE('{'[' * n}{']' * n}')" for n in (1000, 1001))),
    ],
    ids=lambda text: text[:20],
)
def test_each_type_has_its_limit(db, kind, fits, does_not):
    db.execute(f"CREATE TABLE s (c {kind})", f"INSERT INTO s VALUES ({fits})")
    assert refusal(db, f"INSERT INTO s VALUES ({does_not})").sqlstate[:2] in ("22", "XX")
    assert db.count("s") == 1


def test_values_come_back_in_redshifts_forms(db):
    db.execute(
        "CREATE TABLE s (j super, b varbyte, r real)",
        f"""INSERT INTO s VALUES (JSON_PARSE('{{"a": 1, "a": [0.{"1" * 39}, "x y"]}}'), 'b', 'NaN'),
                                 ('[1]', FROM_HEX('00'), 1.1)""",
    )
    assert db.query("SELECT j, b, r FROM s WHERE r < 2") == [('"[1]"', "00", 1.1)]
    assert db.read("s")[0]["j"] == '{"a":[0.1111111111111111,"x y"]}'
    with connect(db.url, options="") as plain:
        assert plain.execute("SELECT 0.1::float8 + 0.2::float8").fetchall() == [(0.3,)]


def test_comparisons_ignore_trailing_blanks(db):
    db.execute("INSERT INTO t VALUES (3, 'a ')", "CREATE TABLE s (LIKE t)")
    assert db.query("SELECT id, v FROM t WHERE v = 'a' ORDER BY 1") == [(1, "a"), (3, "a ")]
    assert value(db, "count(*) FROM t WHERE v || '|' IN ('a |', 'x')") == 1
    db.execute("INSERT INTO s VALUES (9, 'a  ')", "DELETE FROM t USING s WHERE t.v = s.v")
    assert db.rows("t", "id") == [(2,)]


def test_equal_rows_can_be_numbered_and_long_values_read_in_pieces(db):
    db.execute("INSERT INTO t VALUES (1, 'z')")
    numbered = "SELECT id, ROW_NUMBER() OVER (PARTITION BY id) FROM t ORDER BY 1, 2"
    assert db.query(numbered) == [(1, 1), (1, 2), (2, 1)]
    piece = "SUBSTRING(JSON_SERIALIZE_TO_VARBYTE(JSON_PARSE('[12]')), 2, 2)"
    assert value(db, f"TO_HEX({piece})") == "3132"


def test_truncate_commits_the_open_transaction(db):
    db.execute("CREATE TABLE s (c int)", "BEGIN", "DELETE FROM t", "TRUNCATE s", "ROLLBACK")
    assert db.count("t") == 0


def test_merge_takes_only_its_two_forms(db):
    db.execute("CREATE TABLE s (LIKE t)", "INSERT INTO s VALUES (2, 'new'), (3, 'new')")
    start, update = "MERGE INTO t USING s ON t.id = s.id", "WHEN MATCHED THEN UPDATE SET v = s.v"
    insert = "WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.v)"
    for wrong in (
        f"{start} {update}",
        f"{start} {insert}",
        f"{start} WHEN MATCHED AND s.id = 2 THEN DELETE {insert}",
        f"MERGE INTO t AS a USING s ON a.id = s.id {update} {insert}",
        f"MERGE INTO t USING s ON t.id < s.id {update} {insert}",
        f"MERGE INTO t USING t s ON t.id = s.id {update} {insert}",
    ):
        refusal(db, wrong)
    db.execute(f"{start} {update} {insert}", "UPDATE s SET id = 1 WHERE id = 2")
    db.execute(f"{start} REMOVE DUPLICATES", "INSERT INTO s VALUES (3, 'twin')")
    assert db.rows("t", "id", "v") == [(1, "new"), (2, "new"), (3, "new")]
    assert "multiple matches" in str(refusal(db, f"{start} {update} {insert}"))


def test_append_moves_rows_between_like_permanent_tables(db):
    append = "ALTER TABLE t APPEND FROM s"
    for unlike in (
        "TEMP TABLE s (LIKE t)",
        "TABLE s (id int, v varchar(4))",
        "TABLE s (id int NOT NULL, v varchar(5))",
        "TABLE s (id int NOT NULL, v varchar(4) ENCODE BYTEDICT)",
        "TABLE s (id int NOT NULL, v varchar(4)) SORTKEY (id)",
        "TABLE s (id int NOT NULL, v varchar(4), extra int)",
    ):
        db.execute(f"CREATE {unlike}")
        refusal(db, append)
        db.execute("DROP TABLE s")
    db.execute("CREATE TABLE s (LIKE t)", "INSERT INTO s VALUES (3, 'c')", "BEGIN")
    assert refusal(db, append).sqlstate == "25001"
    db.execute("ROLLBACK", append)
    assert (db.count("t"), db.count("s")) == (3, 0)


def test_only_a_plain_varchar_can_be_resized(db):
    db.execute(
        "CREATE TABLE s (k text PRIMARY KEY, d text DEFAULT 'x', e text ENCODE BYTEDICT)",
        "ALTER TABLE t ALTER COLUMN v TYPE varchar(6)",
        "INSERT INTO t VALUES (3, 'ééé')",
    )
    for column in "kde":
        assert (
            refusal(db, f"ALTER TABLE s ALTER COLUMN {column} TYPE varchar(300)").sqlstate
            == "0A000"
        )
    assert "should be different" in str(refusal(db, "ALTER TABLE t ALTER COLUMN v TYPE varchar(6)"))
    refusal(db, "ALTER TABLE t ALTER COLUMN v TYPE varchar(5)")
    assert db.column_types("t")["v"] == "character varying(6)"


def test_tables_are_transactional_and_temporary_ones_shadow(db):
    db.execute("BEGIN", "CREATE TABLE s (c int)", "ROLLBACK")
    assert db.tables() == ["t"]
    with connect(db.url) as other:
        other.execute("CREATE TEMP TABLE t (LIKE public.t)")
        assert other.execute("SELECT count(*) FROM t").fetchall() == [(0,)]
    assert db.count("t") == 2


def test_a_transaction_sees_its_snapshot_and_conflicts_with_1023(db):
    with connect(db.url, autocommit=False) as late:
        assert late.execute("SELECT count(*) FROM t").fetchall() == [(2,)]
        db.execute("DELETE FROM t WHERE id = 1")
        assert late.execute("SELECT count(*) FROM t").fetchall() == [(2,)]
        with pytest.raises(psycopg.Error) as caught:
            late.execute("DELETE FROM t")
        report = caught.value.diag
        assert (report.sqlstate, report.message_primary) == ("XX000", "1023")
        assert "Serializable isolation violation on table" in report.message_detail
        with pytest.raises(psycopg.errors.InFailedSqlTransaction):
            late.execute("SELECT 1")


@pytest.mark.parametrize("view", ["stl_load_errors", "stv_locks", "svv_table_info"])
def test_views_that_not_every_cluster_shows_are_denied(redshift_standin, view):
    assert refusal(redshift_standin, f"SELECT * FROM {view}").sqlstate == "42501"


def test_the_faults_of_a_transaction_strike_when_switched_on(redshift_standin):
    db = redshift_standin
    db.execute("CREATE TABLE t (id int)")
    with connect(db.url) as client:
        db.switch_on("conflict TIMES 2")
        for _ in ("at the write", "at the commit"):
            with pytest.raises(psycopg.Error, match="1023"):
                client.execute("INSERT INTO t VALUES (1)")
        db.switch_on("slow_commit TIMES 1 MILLISECONDS 100")
        began = time.monotonic()
        client.execute("INSERT INTO t VALUES (2)")
        assert time.monotonic() - began >= 0.1
        db.switch_on("lost_commit")
        with pytest.raises(psycopg.OperationalError):
            client.execute("INSERT INTO t VALUES (3)")
    assert db.rows("t", "id") == [(2,), (3,)]
    assert db.events("fault") == ["conflict", "conflict", "slow_commit", "lost_commit"]
