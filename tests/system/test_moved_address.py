"""A source's address comes to lead to another database under a running pipeline."""

from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from devtools.servers import start
from harness.database import Database, change_url
from harness.faults.proxy import Proxy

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


def port_of(database):
    return urlsplit(database.url).port


@pytest.fixture
def production():
    with twin("real") as database:
        yield database


@pytest.fixture
def proxy(production):
    with Proxy(port_of(production)) as made:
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
        proxy.server_port = port_of(staging)
        FIRST_TO_CONNECT[first](source)
        process.wait_for_log(ANOTHER)
        assert not any("staged" in text for (text,) in postgres.rows("t", "v"))

        source.execute("DELETE FROM t WHERE id = 1")
        proxy.server_port = port_of(source)
        pipeline.wait_until_equal()
        assert "copied again" not in process.log
        assert staging.leftovers() == []


def test_a_resync_reads_the_other_database_only_after_approval(pipeline, postgres, proxy):
    pipeline.catch_up()  # So that the next run has no connection left from a copy.
    with twin("moved") as moved, pipeline.running():
        proxy.server_port = port_of(moved)
        assert ANOTHER in pipeline.command("resync", expect=1).complaint
        assert not any("moved" in text for (text,) in postgres.rows("t", "v"))

        pipeline.command("approve")
        pipeline.source = moved
        moved.execute("DELETE FROM t WHERE id = 1")
        pipeline.wait_until_equal()
