"""An address comes to lead to another database under a running pipeline."""

from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
import pytest

from devtools.servers import start
from harness.database import Database, change_url
from harness.faults.proxy import Proxy
from harness.targets import MariadbTarget
from harness.waiting import wait_until

ANOTHER = "The source is another database"
TABLE = """CREATE TABLE t (id int PRIMARY KEY, n int, v text);
           ALTER TABLE t ALTER v SET STORAGE EXTERNAL;
           INSERT INTO t SELECT i, 0, repeat('{}', 1000) FROM generate_series(1, 10) i"""


@contextmanager
def twin(text):
    """Two of them have the same names, login and OIDs, as servers that one script has set up."""
    with start("postgres") as server, Database(server, name="shop") as database:
        database.execute(TABLE.format(text), "CREATE ROLE app SUPERUSER LOGIN PASSWORD 'same'")
        yield database


@pytest.fixture(scope="module")
def staging():
    with twin("staged") as database:
        database.execute("INSERT INTO t VALUES (11, 0, 'staged')")
        yield database


@pytest.fixture
def production():
    with twin("real") as database:
        yield database


@pytest.fixture
def proxy(production):
    with Proxy(production.server.port) as made:
        yield made


@pytest.fixture
def pipeline(new_pipeline, postgres, production, staging, proxy):
    oid = "SELECT 't'::regclass::oid"
    assert production.value(oid) == staging.value(oid)
    made = new_pipeline(postgres, "t")
    made.source = production
    made.config["source"] = change_url(production.url, user="app", password="same", port=proxy.port)
    return made


def end_sessions(database, condition):
    sessions = f"pg_stat_activity WHERE usename = 'app' AND {condition}"
    database.execute(f"SELECT pg_terminate_backend(pid) FROM {sessions}")


# What makes Rowtide connect anew. Where a name in the DNS moves, the other connections stay open.
FIRST_TO_CONNECT = {
    "all": lambda source: end_sessions(source, "true"),
    "the stream": lambda source: end_sessions(source, "backend_type = 'walsender'"),
    "the catalog": lambda source: end_sessions(source, "backend_type <> 'walsender'"),
    # The log leaves out the long value, so the row is read by its new key.
    "a lookup": lambda source: source.execute("UPDATE t SET id = 11 WHERE id = 10"),
}


@pytest.mark.parametrize("first", FIRST_TO_CONNECT)
def test_the_entity_waits_and_goes_on_when_it_leads_back(pipeline, postgres, proxy, staging, first):
    source = pipeline.source
    with pipeline.running() as process:
        proxy.server_port = staging.server.port
        FIRST_TO_CONNECT[first](source)
        process.wait_for_log(ANOTHER)
        assert not any("staged" in text for (text,) in postgres.rows("t", "v"))

        source.execute("DELETE FROM t WHERE id = 1")
        proxy.server_port = source.server.port
        pipeline.wait_until_equal()
        assert "copied again" not in process.log
        assert staging.leftovers() == []


def test_a_resync_reads_the_other_database_only_after_approval(pipeline, postgres, proxy):
    pipeline.catch_up()  # So that the next run has no connection left from a copy.
    with twin("moved") as moved, pipeline.running():
        proxy.server_port = moved.server.port
        assert ANOTHER in pipeline.command("resync", expect=1).complaint
        assert not any("moved" in text for (text,) in postgres.rows("t", "v"))

        pipeline.command("approve")
        pipeline.source = moved
        moved.execute("DELETE FROM t WHERE id = 1")
        pipeline.wait_until_equal()


@contextmanager
def another_server(kind, url):
    """It is empty, and has the login and the database that the URL names."""
    address = urlsplit(url)
    name = address.path[1:]
    with start(kind) as server:
        if kind == "postgres":
            with psycopg.connect(server.url, autocommit=True) as admin:
                admin.execute(f"CREATE DATABASE {name}")
                admin.execute(f"ALTER ROLE {address.username} PASSWORD '{address.password}'")
        elif kind == "mariadb":
            with MariadbTarget(server) as admin:
                admin.query(f"CREATE DATABASE {name}")
                admin.query(f"SET PASSWORD = PASSWORD('{address.password}')")
        yield server


def test_a_source_that_is_replaced_under_a_running_pipeline_waits(new_pipeline, source, postgres):
    source.execute(TABLE.format("real"))
    with another_server("postgres", source.url) as other, Proxy(source.server.port) as proxy:
        pipeline = new_pipeline(postgres, "t")
        pipeline.config["source"] = change_url(source.url, port=proxy.port)
        with pipeline.running() as process:
            proxy.server_port = other.port
            proxy.cut()
            process.wait_for_log(ANOTHER)
            source.execute("DELETE FROM t WHERE id = 1")
            proxy.server_port = source.server.port
            proxy.cut()
            pipeline.wait_until_equal()
            assert "copied again" not in process.log


@pytest.mark.parametrize("kind", ["postgres", "mariadb", "mongodb"])
def test_connections_to_the_wrong_target_do_not_outlast_the_move_back(
    request, new_pipeline, source, kind
):
    source.execute(TABLE.format("real"))
    target = request.getfixturevalue(kind)
    with another_server(kind, target.url) as other, Proxy(target.server.port) as proxy:
        pipeline = new_pipeline(target, "t")
        query = "directConnection=true" if kind == "mongodb" else None
        pipeline.config["targets"]["main"] = change_url(target.url, port=proxy.port, query=query)
        with pipeline.running() as process:
            proxy.server_port = other.port
            proxy.cut()
            source.execute("DELETE FROM t WHERE id = 1")
            process.wait_for_log("The target is another database")
            proxy.server_port = target.server.port
            pipeline.wait_until_equal()


HERE = "pg_stat_activity WHERE datname = current_database()"
WAITERS = f"SELECT count(*) FROM {HERE} AND wait_event_type = 'Lock'"
END_THE_IDLE = f"""SELECT pg_terminate_backend(pid) FROM {HERE}
                   AND state = 'idle' AND application_name LIKE 'rowtide%'"""


def test_nothing_is_written_to_a_target_that_only_new_connections_reach(
    new_pipeline, source, postgres
):
    tables = ["a", "b", "c", "d"]
    create = ";".join(f"CREATE TABLE {table} (id serial PRIMARY KEY)" for table in tables)
    source.execute(create)
    pipeline = new_pipeline(postgres, *tables)
    with (
        another_server("postgres", postgres.url) as other,
        psycopg.connect(change_url(postgres.url, port=other.port), autocommit=True) as wrong,
        Proxy(postgres.server.port) as proxy,
    ):
        wrong.execute(create)
        pipeline.config["targets"]["main"] = change_url(postgres.url, port=proxy.port)
        with pipeline.running(active=len(tables)) as process:

            def writes_until_noticed():
                source.execute(*(f"INSERT INTO {table} DEFAULT VALUES" for table in tables))
                return "The target is another database" in process.log

            # The lock keeps one old connection busy, and the others are ended.
            with psycopg.connect(postgres.url) as locker:
                locker.execute("LOCK a")
                source.execute("INSERT INTO a DEFAULT VALUES")
                wait_until(lambda: postgres.database.value(WAITERS) > 0, "a write waits")
                proxy.server_port = other.port
                locker.execute(END_THE_IDLE)
                wait_until(writes_until_noticed, "the move is noticed")
            proxy.server_port = postgres.server.port
            pipeline.wait_until_equal()
        assert [wrong.execute(f"TABLE {table}").fetchall() for table in tables] == [[]] * 4
