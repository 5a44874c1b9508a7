"""Read-only queries on a pipeline's connections, on each kind of server."""

import csv
import io
import json
import socket
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from types import SimpleNamespace

import psycopg
import pytest
from bson import Decimal128, Int64, ObjectId

from devtools.servers.server import HOST
from harness.studio import Studio
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("small_table")

ROWS = [(1, 10), (2, 20), (3, 30)]
HUGE = 2**63 - 1
EXACT = "12345678901234567890.123456789"
ENDLESS_JOIN = "SELECT sum(t0.n) AS endless FROM " + ", ".join(f"t t{i}" for i in range(25))


def sessions_at_work(url=None, connection=None):
    with connection or psycopg.connect(url) as session:
        return session.execute(
            """SELECT count(*) FROM pg_stat_activity
               WHERE state = 'active' AND query ~ 'endless' AND pid <> pg_backend_pid()"""
        ).fetchone()[0]


def processes_at_work(target):
    running = target.query("SELECT INFO FROM information_schema.PROCESSLIST")
    return sum("endless" in (statement or "") for (statement,) in running)


def operations_at_work(target):
    stages = [{"$currentOp": {}}, {"$match": {"command.aggregate": "t"}}]
    return list(target.client.admin.aggregate(stages))


@dataclass
class System:
    writes: list
    endless: str = ""  # A query that no test outlasts,
    at_work: object = None  # and whether the target's server is running it.


SQL_WRITES = ["DELETE FROM t", "/* SELECT */ UPDATE t SET n = 0", "DROP TABLE t", "TRUNCATE t"]
MYSQL_WRITES = [
    *SQL_WRITES,
    "SELECT * FROM t INTO OUTFILE 'rows'",
    "SELECT * FROM t FOR UPDATE",
    "SELECT load_file('rows')",
    "SET GLOBAL max_connections = 100",
]
FIXTURES = {"redshift": "redshift_standin"}  # Only there can a test see what is running.
SYSTEMS = {
    "postgres": System(
        [*SQL_WRITES, "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone"],
        "SELECT pg_sleep(600) AS endless",
        lambda target: sessions_at_work(target.url),
    ),
    "redshift": System(
        [*SQL_WRITES, "SELECT * INTO u FROM t", "SELECT pg_terminate_backend(pg_backend_pid())"],
        ENDLESS_JOIN,
        lambda target: sessions_at_work(connection=target.server.connect_as_owner("postgres")),
    ),
    "mariadb": System(MYSQL_WRITES, ENDLESS_JOIN, processes_at_work),
    "singlestore": System(
        [*MYSQL_WRITES, "WITH c AS (SELECT 1) DELETE FROM t"], ENDLESS_JOIN, processes_at_work
    ),
    "cassandra": System([*SQL_WRITES, "BEGIN BATCH DELETE FROM t WHERE id = 1 APPLY BATCH"]),
    "mongodb": System(
        [
            "db.t.deleteMany({})",
            "db.t.aggregate([{$limit: 1}, {$out: 't'}])",
            "db.t.aggregate([{$set: {n: 0}}, {$merge: {into: 't'}}])",
        ],
        "db.t.aggregate(["
        + "{$set: {a: {$range: [0, 1000]}}}, {$unwind: '$a'}, " * 5
        + "{$count: 'endless'}])",
        operations_at_work,
    ),
}


@pytest.fixture
def studio(on_hub, postgres):
    """On the source."""
    pipeline = on_hub(postgres, "t")
    pipeline.save()
    return Studio(pipeline)


@pytest.fixture
def studio_on(on_hub):
    """On a target that has a copy of the table."""

    def open_on(target):
        pipeline = on_hub(target, "t")
        pipeline.save()
        assert pipeline.job("copy")["ok"]
        return Studio(pipeline, "main")

    return open_on


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_system_is_read_within_limits_and_never_written(name, request, studio_on):
    system, target = SYSTEMS[name], request.getfixturevalue(FIXTURES.get(name, name))
    studio = studio_on(target)

    result = studio.run(studio.sample(), max_rows=3)
    names = [column["name"] for column in result["columns"]]
    rows = [dict(zip(names, row, strict=True)) for row in result["rows"]]
    assert sorted((row["n"], row["v"]) for row in rows) == [("10", "a"), ("20", "b"), ("30", "c")]
    assert [result["columns"][names.index(each)]["numeric"] for each in "nv"] == [True, False]
    assert result["truncated"] is None
    result = studio.run(studio.sample(), max_rows=2)
    assert (len(result["rows"]), result["truncated"]) == (2, "rows")

    for write in system.writes:
        assert studio.refused(write)["code"] == "query.not_read_only", write
    assert studio.refused(f"{studio.sample()}; {system.writes[0]}")["code"] == "query.invalid"
    assert target.rows("t", "id", "n") == ROWS
    assert target.tables() == ["t"]

    wrong = "db.t.find({n: {$nothing: 1}})" if name == "mongodb" else "SELECT nothing FROM t"
    problem = studio.refused(wrong)
    assert (problem["code"], "nothing" in problem["cause"]) == ("query.failed", True)

    if system.endless:
        with studio.running(system.endless):
            wait_until(lambda: system.at_work(target), "the server runs the query")
        wait_until(lambda: not system.at_work(target), "the cancel has stopped the server")
        assert studio.refused(system.endless, timeout_seconds=1)["code"] == "query.timeout"
        wait_until(lambda: not system.at_work(target), "the time limit has stopped the server")


def test_postgres_functions_that_act_in_a_read_only_transaction_are_refused(studio, source):
    source.execute("SELECT pg_create_logical_replication_slot('kept', 'pgoutput')")
    source.execute(
        """CREATE FUNCTION twice(int) RETURNS int STABLE RETURN 2 * $1;
           CREATE FUNCTION tidy() RETURNS void RETURN pg_drop_replication_slot('kept');
           CREATE SEQUENCE counter;
           CREATE VIEW counting AS SELECT nextval('counter')"""
    )
    slots = "SELECT slot_name, confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name='kept'"
    before = studio.rows(slots)
    for text in [
        "SELECT pg_drop_replication_slot('kept')",
        "SELECT * FROM pg_catalog.\"pg_replication_slot_advance\" ('kept', pg_current_wal_lsn())",
        "SELECT ('kept'::name).PG_DROP_REPLICATION_SLOT",
        "SELECT query_to_xml('SELECT tidy' || '()', true, true, '')",
        "SELECT tidy()",
        "SELECT pg_logical_emit_message(false, 'a', 'b')",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "COPY t TO PROGRAM 'true'",
        "DO $$ BEGIN PERFORM tidy(); END $$",
        "EXPLAIN ANALYZE CREATE TABLE u AS SELECT 1",
        "EXPLAIN ANALYZE DELETE FROM t",
        "TABLE counting",
    ]:
        assert studio.refused(text)["code"] == "query.not_read_only", text
    assert studio.rows(slots) == before != []
    reading = "SELECT twice(t.n), random() < 2, pg_table_size('t') > 0 FROM t WHERE id = 1"
    assert studio.rows(reading) == [["20", "t", "t"]]
    assert studio.rows("SHOW transaction_read_only") == [["on"]]
    assert studio.rows("SHOW statement_timeout", timeout_seconds=70) == [["70s"]]


def test_a_result_is_bounded_and_the_rest_is_not_read(studio, source):
    result = studio.run("SELECT generate_series(1, 1e12) AS endless")
    assert (len(result["rows"]), result["truncated"]) == (1000, "rows")
    result = studio.run("SELECT repeat('x', 1000000), generate_series(1, 1e12) AS endless")
    assert (len(result["rows"]), result["truncated"]) == (8, "bytes")
    wait_until(lambda: not sessions_at_work(source.url), "the server has stopped")
    empty = studio.run("\ufeff-- none\r\nSELECT id FROM t WHERE false;\r\n")
    assert (empty["columns"], empty["rows"]) == ([{"name": "id", "numeric": True}], [])
    for beyond in [{"max_rows": 100_001}, {"timeout_seconds": 301}, {"max_rows": 0}]:
        studio.refused("SELECT 1", status=400, **beyond)
    studio.refused("SELECT 1" + " " * 20_000, status=400)


def test_hanging_up_cancels_and_a_hub_runs_eight_at_once(studio, source, hub):
    body = json.dumps(studio.body(SYSTEMS["postgres"].endless, timeout_seconds=300))
    head = f"POST /api/v1/{studio.path} HTTP/1.1\r\nHost: {HOST}:{hub.port}\r\n"
    head += f"Authorization: Bearer {hub.admin.token}\r\nContent-Type: application/json\r\n"
    with ExitStack() as clients:
        for _ in range(8):
            client = clients.enter_context(socket.create_connection((HOST, hub.port)))
            client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        wait_until(lambda: sessions_at_work(source.url) == 8, "all of them run")
        assert studio.refused("SELECT 1", status=409)["code"] == "query.too_many"
        assert [each["user"] for each in studio.pipeline.get("queries")["queries"]] == ["admin"] * 8
    wait_until(lambda: not sessions_at_work(source.url), "the server has stopped")
    wait_until(lambda: not studio.pipeline.get("queries")["queries"], "the hub has let go")


def test_csv_keeps_values_and_disarms_formulas(studio):
    texts = ["a,b", 'say "hi"', "two\r\nlines", " é;", "=1+1", " @a", "-2+3", "\t+1"]
    listed = ", ".join(f"'{text}'" for text in texts)
    response = studio.csv(f"""SELECT {HUGE} AS "=head", -{EXACT}, NULL, '', {listed}""")
    assert response.headers["Content-Type"].startswith("text/csv")
    assert "Rowtide-Truncated" not in response.headers
    content = response.content.decode("utf-8-sig")
    assert f'\r\n{HUGE},-{EXACT},,"",' in content
    heading, row = csv.reader(io.StringIO(content, newline=""))
    assert heading[0] == "'=head"
    assert row[4:] == texts[:4] + [f"'{text}" for text in texts[4:]]
    assert studio.csv("TABLE t", max_rows=1).headers["Rowtide-Truncated"] == "rows"
    assert studio.rows(f"SELECT {HUGE}, {EXACT}, NULL, ''") == [[str(HUGE), EXACT, None, ""]]


def test_it_takes_an_editor_and_all_of_every_query_is_audited(studio, hub):
    for path in (studio.path, f"{studio.path}/csv"):
        hub.client("operator").refused(403, "POST", path, studio.body("TABLE t"))
    studio.pipeline.api = hub.client("editor")
    padded = f"SELECT /* {'é' * 1500} */ v FROM t"
    studio.run(padded)
    studio.csv("TABLE t")
    Studio(studio.pipeline, "main").refused("DROP TABLE t")

    entries = [each for each in hub.admin.get("audit")["entries"] if "query" in each["action"]]
    name = studio.pipeline.local.name
    assert [(each["user"], each["action"], each["subject"]) for each in reversed(entries)] == [
        ("editor", "run_query", f"{name}/source"),
        ("editor", "run_query", f"{name}/source (part 2)"),
        ("editor", "export_query", f"{name}/source"),
        ("editor", "run_query", f"{name}/targets/main"),
    ]
    assert "".join(each["detail"] for each in reversed(entries)) == f"{padded}TABLE tDROP TABLE t"
    seen_by_viewers = hub.client("viewer").get("activity", pipeline=name)["entries"]
    assert [each["action"] for each in seen_by_viewers if "query" in each["action"]] == []


def test_mariadb_values_and_what_the_server_refuses(studio_on, mariadb):
    studio = studio_on(mariadb)
    mariadb.execute("CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM t; RETURN 1; END")
    problem = studio.refused("SELECT wipe()")
    assert (problem["code"], "error 1792" in problem["cause"]) == ("query.not_read_only", True)
    assert studio.refused("SELECT 1 /*!INTO OUTFILE 'rows'*/")["code"] == "query.invalid"
    assert mariadb.rows("t", "id", "n") == ROWS
    values = f"SELECT {HUGE}, {EXACT}, x'00ff', 'é', DATE '2026-01-02', NULL, @@max_statement_time"
    assert studio.rows(values) == [
        [str(HUGE), EXACT, "\\x00ff", "é", "2026-01-02", None, "30.000000"]
    ]


def test_mongodb_documents_become_columns(studio_on, mongodb):
    studio = studio_on(mongodb)
    identifier = ObjectId()
    moment = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    mongodb.database.mixed.insert_many(
        [
            {"_id": identifier, "big": Int64(HUGE), "exact": Decimal128(EXACT), "at": moment},
            {"_id": 2, "big": 0.1, "inner": {"a": [1, "x"]}},
        ]
    )
    result = studio.run("db.mixed.find().sort({big: -1})")
    assert [each["name"] for each in result["columns"]] == ["_id", "big", "exact", "at", "inner"]
    assert result["rows"] == [
        [str(identifier), str(HUGE), EXACT, "2026-01-02T03:04:05Z", None],
        ["2", "0.1", None, None, '{ "a" : [ 1, "x" ] }'],
    ]
    matching = f"{{_id: ObjectId('{identifier}'), at: {{$gt: ISODate('2026-01-02')}}}}"
    assert studio.rows(f"db.mixed.countDocuments({matching})") == [["1"]]

    mongodb.database.large.insert_many({"text": "x" * 3_000_000} for _ in range(7))
    result = studio.run("db.large.find()")
    assert (len(result["rows"]), result["truncated"]) == (2, "bytes")
    idle = [{"$currentOp": {"idleCursors": True}}, {"$match": {"ns": {"$regex": "large$"}}}]
    assert not list(mongodb.client.admin.aggregate(idle))

    with studio.running(SYSTEMS["mongodb"].endless):
        wait_until(lambda: operations_at_work(mongodb), "the server runs the query")
        assert operations_at_work(mongodb)[0]["command"]["maxTimeMS"] == 300_000
    wait_until(lambda: not operations_at_work(mongodb), "the server has stopped")


def test_cassandra_values_of_every_form_and_many_pages(studio_on, cassandra, source):
    source.execute("INSERT INTO t SELECT generate_series(4, 450)")
    studio = studio_on(cassandra)
    assert sorted(int(key) for (key,) in studio.rows("SELECT id FROM t")) == list(range(1, 451))

    values = {
        "bigint": str(HUGE),
        "decimal": EXACT,
        "boolean": "true",
        "duration": "-14mo3d4h5m6s7ns",
        "list<text>": "['it''s', '']",
        "map<int, frozen<set<inet>>>": "{1: {'127.0.0.1'}}",
        "tuple<time, int>": "('01:02:03.000000004', null)",
        "frozen<place>": "{town: 'Ulm', since: '2026-01-02'}",
    }
    names = ", ".join(f"c{number}" for number in range(len(values)))
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(values))
    cassandra.execute(
        "CREATE TYPE {ks}.place (town text, since date)",
        f"CREATE TABLE {{ks}}.every ({columns}, unset int, PRIMARY KEY (c0))",
        f"INSERT INTO {{ks}}.every ({names}) VALUES ({', '.join(values.values())})",
    )
    assert studio.rows(f"SELECT {names}, unset FROM every") == [[*values.values(), None]]
    assert "CREATE TYPE" in studio.rows("DESCRIBE TYPE place")[0][-1]


def test_kafka_says_that_it_takes_no_queries(on_hub, kafka):
    pipeline = on_hub(SimpleNamespace(url=kafka.url, method=None))
    pipeline.save()
    connections = pipeline.get("queries/connections")["connections"]
    assert [each["language"] for each in connections] == ["SQL", None]
    problem = Studio(pipeline, "main").refused("SELECT 1")
    assert problem["summary"] == "Apache Kafka has no query language."
    assert Studio(pipeline, "other").refused("SELECT 1", status=404)["code"] == "target.not_found"
