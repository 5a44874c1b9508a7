"""What the stand-in claims of OBSERVE, through the vendor's client and with no Rowtide."""

from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pytest

from harness import mysql_server
from harness.observed import ObservedDatabase
from harness.waiting import wait_until

Record = namedtuple("Record", "offset partition type table tx tx_partitions id cells")
SYNTAX, DENIED, INTERRUPTED, UNSUPPORTED, STALE = 1064, 1142, 1317, 1706, 2851


def records(rows):
    return [Record(*row[:7], row[7:]) for row in rows]


def begin_at(offsets):
    return f"BEGIN AT ({', '.join('NULL' if each is None else repr(each) for each in offsets)})"


def observe(database, after=None, table="t"):
    start = begin_at(after) if after else ""
    return records(database.rows(f"OBSERVE * FROM {table} END AT TAIL {start}"))


def changes(found):
    return [(r.type, *r.cells) for r in found if r.type in ("Insert", "Update", "Delete")]


def refusal(run, statement):
    with pytest.raises(mysql_server.ERRORS) as raised:
        run(statement)
    return mysql_server.error_number(raised.value)


@pytest.fixture
def table(observed):
    observed.execute("CREATE TABLE t (id int PRIMARY KEY, v text NOT NULL)")


def test_a_snapshot_and_then_the_log(observed, table):
    observed.execute("INSERT INTO t VALUES " + ", ".join(f"({n}, 'a')" for n in range(40)))
    observed.snapshot()
    observed.execute("BEGIN", "DELETE FROM t", "ROLLBACK")
    observed.execute("BEGIN", "UPDATE t SET v = 'b'", "DELETE FROM t WHERE id = 7", "COMMIT")

    found = observe(observed)

    assert len(list(groupby(r.partition for r in found))) > 8, "the partitions interleave"
    for partition in range(len(observed.tail())):
        own = [r for r in found if r.partition == partition]
        types = [kind for kind, _ in groupby(r.type for r in own) if kind != "Delete"]
        assert " ".join(types) == (
            "BeginSnapshot Insert CommitSnapshot BeginTransaction Update CommitTransaction"
        )
        assert [r.offset for r in own] == sorted({r.offset for r in own})
        assert own[-1].offset.hex() == observed.tail()[partition]
    seven = [r for r in found if r.cells[0] == 7]
    assert changes(seven) == [("Insert", 7, "a"), ("Update", 7, "b"), ("Delete", 7, None)]
    assert len({r.id for r in seven}) == 1
    assert len({r.tx for r in found if r.type == "Update"}) == 1


def test_offsets_resume_until_they_are_stale(observed, table):
    observed.execute("INSERT INTO t VALUES (1, 'a')")
    tail = observed.tail()
    observed.execute("INSERT INTO t VALUES (2, 'b')", "ALTER TABLE t ADD n int DEFAULT 5")

    assert changes(observe(observed, tail)) == [("Insert", 2, "b", 5)]
    assert observe(observed, observed.tail()) == []
    assert refusal(observed.rows, f"OBSERVE * FROM t {begin_at(tail[1:])}") == UNSUPPORTED
    assert refusal(observed.rows, f"OBSERVE * FROM t {begin_at(tail)} END AT TAIL") == SYNTAX
    assert refusal(observed.rows, "OBSERVE id FROM t") == SYNTAX
    observed.make_offsets_stale()
    assert refusal(observed.rows, f"OBSERVE * FROM t {begin_at(tail)}") == STALE


def test_a_delete_without_a_primary_key_has_only_the_id(observed):
    observed.execute("CREATE TABLE t (n int, UNIQUE (n), SHARD KEY (n))")
    observed.execute("INSERT INTO t VALUES (1)", "DELETE FROM t")

    found = [r for r in observe(observed) if r.id]

    assert changes(found) == [("Insert", 1), ("Delete", None)]
    assert found[0].id == found[1].id


def test_it_needs_a_snapshot_and_a_grant(servers, observed, table):
    _, url = observed.create_user(f"INSERT ON {observed.name}.*")
    with mysql_server.connect(url) as user:
        assert refusal(lambda sql: mysql_server.rows(user, sql), "OBSERVE * FROM t") == DENIED
    with ObservedDatabase(observed.server, observable=False) as unready:
        unready.execute("CREATE TABLE t (id int)")
        assert refusal(unready.rows, "OBSERVE * FROM t") == UNSUPPORTED
        assert unready.tail() == []


def test_only_ddl_or_a_kill_ends_it(observed, table):
    observed.read_as(ddl="refused")

    def is_observed():
        try:
            observed.execute("TRUNCATE t")
        except mysql_server.ERRORS:
            return True
        return False

    with observed.connect() as reader, ThreadPoolExecutor() as threads:
        ((connection, aggregator),) = mysql_server.rows(
            reader, "SELECT CONNECTION_ID(), @@aggregator_id"
        )
        reading = threads.submit(mysql_server.rows, reader, "OBSERVE * FROM t")
        wait_until(is_observed, "the query runs")
        observed.execute(f"KILL QUERY {connection} {aggregator}")
        assert mysql_server.error_number(reading.exception()) == INTERRUPTED

        reading = threads.submit(mysql_server.rows, reader, "OBSERVE * FROM t")
        wait_until(is_observed, "the query runs")
        observed.read_as(ddl="ends")
        observed.execute("INSERT INTO t VALUES (1, 'a')", "ALTER TABLE t ADD n int")
        assert changes(records(reading.result())) == [("Insert", 1, "a")]


@pytest.mark.parametrize(
    ("readings", "statement", "types"),
    [
        ({}, "REPLACE INTO t VALUES (1, 1, 'b')", "Delete Insert"),
        ({"replace": "update"}, "REPLACE INTO t VALUES (1, 1, 'b')", "Update"),
        ({"replace": "insert"}, "REPLACE INTO t VALUES (1, 1, 'b')", "Insert"),
        ({}, "UPDATE t SET b = 2", "Delete Insert"),
        ({"key_change": "update"}, "UPDATE t SET b = 2", "Update"),
        ({"id_on_update": "renewed"}, "UPDATE t SET v = 'b'", "Delete Insert"),
    ],
)
def test_readings_of_a_change(observed, readings, statement, types):
    observed.read_as(**readings)
    observed.execute("CREATE TABLE t (a int, b int, v text, PRIMARY KEY (a, b), SHARD KEY (a))")
    observed.execute("INSERT INTO t VALUES (1, 1, 'a')")
    tail = observed.tail()
    observed.execute(statement)

    assert " ".join(kind for kind, *_ in changes(observe(observed, tail))) == types
