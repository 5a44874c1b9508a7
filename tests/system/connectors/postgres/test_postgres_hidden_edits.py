"""Prepared transactions, and what else could hide a change to a table with no key or identity."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import psycopg
import pytest

from devtools.servers import start
from harness.database import Database
from harness.program import statements_in
from harness.waiting import eventually, wait_until

pytestmark = pytest.mark.long

TABLES = ("keyed", "whole", "bare")
SCHEMA = """CREATE TABLE keyed (id int PRIMARY KEY, n int);
            CREATE TABLE whole (id int, n int); ALTER TABLE whole REPLICA IDENTITY FULL;
            CREATE TABLE bare (id int, n int)"""
UPDATES = "SELECT pg_stat_get_tuples_updated('bare'::regclass)"


@pytest.fixture(scope="module")
def server():
    with start("postgres", settings={"max_prepared_transactions": 10}) as own:
        yield own


@pytest.fixture
def source(server):
    with Database(server) as database:
        database.execute(SCHEMA, on_each("INSERT INTO {} VALUES (1, 0), (2, 0)"))
        yield database
        for name in database.values("SELECT gid FROM pg_prepared_xacts"):
            database.execute(f"ROLLBACK PREPARED '{name}'")


def on_each(statement):
    return ";".join(statement.format(table) for table in TABLES)


def prepare(source, name, statement):
    source.execute(f"BEGIN; {on_each(statement)}; PREPARE TRANSACTION '{name}'")


def wait_until_same(source, target, *tables):
    def assert_same():
        for table in tables:
            query = f"SELECT r::text FROM {table} r ORDER BY 1"
            assert target.database.values(query) == source.values(query), table

    wait_until(lambda: set(tables) <= set(target.tables()), "the tables are made")
    eventually(assert_same)


def update_and_count(source, count):
    source.execute("UPDATE bare SET n = n + 1 WHERE id = 1")
    wait_until(lambda: source.value(UPDATES) == count, "the update is counted")


@contextmanager
def application(source, table):
    """Inserts, updates and deletes throughout. A statement that fails, fails the test."""
    done = Event()

    def write():
        for number in itertools.count(100):
            source.execute(
                f"INSERT INTO {table} VALUES ({number}, 0)",
                f"UPDATE {table} SET n = n + 1",
                f"DELETE FROM {table} WHERE id = {number - 5}",
            )
            if done.wait(0.05):
                return

    with ThreadPoolExecutor(1) as background:
        writing = background.submit(write)
        try:
            yield
        finally:
            done.set()
        writing.result()


def test_a_prepared_transaction_arrives_only_if_it_commits(new_pipeline, source, postgres):
    pipeline = new_pipeline(postgres, *TABLES)
    pipeline.catch_up()
    prepare(source, "kept", "INSERT INTO {0} VALUES (3, 0); UPDATE {0} SET n = 1 WHERE id = 1")
    prepare(source, "undone", "INSERT INTO {0} VALUES (4, 0); DELETE FROM {0} WHERE id = 2")
    source.execute(on_each("INSERT INTO {} VALUES (5, 0)"))
    pipeline.catch_up()
    wait_until_same(source, postgres, *TABLES)
    with pipeline.running(active=3):
        source.execute("ROLLBACK PREPARED 'undone'", "COMMIT PREPARED 'kept'")
        wait_until_same(source, postgres, *TABLES)


def test_other_tables_flow_while_a_reload_waits(new_pipeline, source, postgres):
    with new_pipeline(postgres, *TABLES).running(active=3) as process:
        source.execute("BEGIN; INSERT INTO bare VALUES (3, 0); PREPARE TRANSACTION 'undone'")
        update_and_count(source, 1)
        process.wait_for_log("prepared transaction 'undone'")
        source.execute("UPDATE keyed SET n = 1; UPDATE whole SET n = 1")
        wait_until_same(source, postgres, "keyed", "whole")
        source.execute("ROLLBACK PREPARED 'undone'")
        wait_until_same(source, postgres, "bare")


def test_the_first_start_waits_for_a_prepared_transaction(new_pipeline, source, postgres):
    prepare(source, "early", "INSERT INTO {0} VALUES (3, 0); DELETE FROM {0} WHERE id = 1")
    with new_pipeline(postgres, *TABLES).spawn() as process:
        process.wait_for_log("prepared transaction 'early'")
        source.execute("COMMIT PREPARED 'early'")
        wait_until_same(source, postgres, *TABLES)


@pytest.mark.parametrize("load", ["first copy", "reload"])
def test_a_transaction_that_is_prepared_at_the_snapshot_arrives_once(
    new_pipeline, source, postgres, load
):
    source.execute("CREATE TABLE other (n int)")
    pipeline = new_pipeline(postgres, "other", *(TABLES if load == "reload" else ()))
    pipeline.catch_up()
    pipeline.config["entities"] = ["other", *TABLES]
    # A load waits for the writers that it finds, so the later one is open at its snapshot.
    prepare(source, "earlier", "INSERT INTO {} VALUES (3, 0)")
    update_and_count(source, 1)
    with pipeline.spawn() as process:
        process.wait_for_log("prepared transaction 'earlier'", times=1 if load == "reload" else 3)
        prepare(source, "later", "INSERT INTO {} VALUES (4, 0)")
        source.execute("COMMIT PREPARED 'earlier'")
        wait_until_same(source, postgres, *TABLES)
        source.execute("COMMIT PREPARED 'later'", on_each("INSERT INTO {} VALUES (5, 0)"))
        wait_until_same(source, postgres, *TABLES)


@pytest.mark.parametrize(
    "reset", ["pg_stat_reset()", "pg_stat_reset_single_table_counters('bare'::regclass)", "crash"]
)
def test_a_counter_that_is_reset_and_ends_equal_hides_no_update(
    new_pipeline, server, source, postgres, reset
):
    update_and_count(source, 1)
    pipeline = new_pipeline(postgres, "bare")
    pipeline.catch_up()
    if reset == "crash":
        server.crash()
        server.start()
    else:
        source.execute(f"SELECT {reset}")
    update_and_count(source, 1)
    with pipeline.running():
        wait_until_same(source, postgres, "bare")


def test_updates_arrive_while_the_server_does_not_count_them(new_pipeline, source, postgres):
    def set_counting(value):
        source.execute(f"ALTER SYSTEM SET track_counts = {value}", "SELECT pg_reload_conf()")
        wait_until(lambda: source.value("SHOW track_counts") == value, "it is set")

    pipeline = new_pipeline(postgres, "bare")
    try:
        with pipeline.running():
            set_counting("off")
            for _ in range(2):
                source.execute("UPDATE bare SET n = n + 1")
                wait_until_same(source, postgres, "bare")
        source.execute("DELETE FROM bare WHERE id = 1")
    finally:
        set_counting("on")
    with pipeline.running():
        wait_until_same(source, postgres, "bare")


def test_updates_arrive_from_a_role_that_does_not_count_them(new_pipeline, source, postgres):
    role, url = source.create_role()
    source.execute(f"GRANT UPDATE ON bare TO {role}; ALTER ROLE {role} SET track_counts = off")
    try:
        with new_pipeline(postgres, "bare").running(), psycopg.connect(url) as session:
            session.execute("UPDATE bare SET n = 7")
            session.commit()
            wait_until_same(source, postgres, "bare")
    finally:
        source.execute(f"ALTER ROLE {role} RESET track_counts")


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE TABLE fresh (id int, n int)",
        """CREATE TABLE fresh (id int, n int) PARTITION BY HASH (id);
           CREATE TABLE even PARTITION OF fresh FOR VALUES WITH (MODULUS 2, REMAINDER 0);
           CREATE TABLE odd PARTITION OF fresh FOR VALUES WITH (MODULUS 2, REMAINDER 1)""",
    ],
    ids=["plain", "partitioned"],
)
def test_the_application_never_fails_as_a_new_table_is_taken_and_given_an_identity(
    new_pipeline, source, postgres, definition
):
    source.execute("DROP TABLE bare")
    pipeline = new_pipeline(postgres, "public.*")
    with pipeline.running(active=2) as process:
        source.execute(definition)
        with application(source, "fresh"):
            process.wait_for_log("is active", times=3)
            source.execute(*statements_in(*pipeline.command("check").warnings))
            lacking = "SELECT count(*) FROM pg_publication_tables WHERE pubname LIKE '%%_inserts'"
            wait_until(lambda: source.value(lacking) == 0, "the table moves")
        wait_until_same(source, postgres, "fresh")
    source.execute("UPDATE fresh SET n = 0")
    assert pipeline.catch_up().entity("fresh")["rows_copied"] == 0
    wait_until_same(source, postgres, "fresh")
