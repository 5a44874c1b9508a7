"""How rows reach Cassandra: batches, tombstones, timestamps, and a node that is in trouble."""

import itertools
import threading
import time

import pytest

from harness import state
from harness.cql_wire import QUERY, Wiretap
from harness.waiting import wait_until

MARK = "a value to look for"


@pytest.fixture
def wire(cassandra):
    with Wiretap(cassandra.url) as tapped:
        yield tapped


@pytest.fixture
def pipeline(small_table, new_pipeline, cassandra):
    return new_pipeline(cassandra, "t")


@pytest.fixture
def tapped_table(new_pipeline, source, cassandra, wire):
    """Makes a pipeline for 600 rows, whose writes go through `wire`."""

    def make(rows_a_partition, note_bytes=20, **batch):
        source.execute(
            f"""CREATE TABLE t (part text, id int, note text, PRIMARY KEY (part, id));
                INSERT INTO t SELECT 'part ' || i / {rows_a_partition}, i,
                                     rpad('{MARK}', {note_bytes}, '.')
                FROM generate_series(0, 599) i"""
        )
        pipeline = new_pipeline(cassandra, {"table": "t", **({"batch": batch} if batch else {})})
        pipeline.set_target(url=wire.url)
        return pipeline

    return make


def partitions(write):
    return {value for row in write.rows for value in row if value and value.startswith(b"part ")}


def test_the_rows_of_a_partition_travel_together(tapped_table, cassandra, wire):
    assert tapped_table(rows_a_partition=200).sync().warnings == []
    writes = wire.writes_of(MARK)
    assert sum(len(write.rows) for write in writes) == 600
    assert len(writes) <= 30
    assert not any(write.logged for write in writes)
    assert max(write.size for write in writes) <= 5 * 1024
    assert cassandra.batch_warnings() == []


@pytest.mark.parametrize("note_bytes", [20, 600])
def test_batches_of_many_partitions_draw_no_warning(tapped_table, cassandra, wire, note_bytes):
    assert tapped_table(rows_a_partition=1, note_bytes=note_bytes).sync().warnings == []
    assert 1 < max(len(partitions(write)) for write in wire.writes_of(MARK)) <= 10
    assert cassandra.batch_warnings() == []


def test_batches_can_be_kept_to_one_partition_and_few_rows(tapped_table, wire):
    tapped_table(rows_a_partition=10, partitions=1, rows=4).sync()
    writes = wire.writes_of(MARK)
    assert {len(partitions(write)) for write in writes} == {1}
    assert max(len(write.rows) for write in writes) == 4


def test_logged_batches_keep_to_their_size(tapped_table, wire):
    tapped_table(rows_a_partition=1, type="logged", size="2KB").sync()
    batches = [write for write in wire.writes_of(MARK) if len(write.rows) > 1]
    assert {batch.logged for batch in batches} == {True}
    assert max(batch.size for batch in batches) <= 2 * 1024


def test_a_batch_that_is_too_large_is_split(tapped_table, wire):
    pipeline = tapped_table(rows_a_partition=1, note_bytes=8000, type="logged", size="1MB")
    result = pipeline.sync()
    assert result.warning("cassandra.batch_too_large")["fix"]
    assert result.entity()["rows_copied"] == 600
    assert max(write.size for write in wire.writes_of(MARK)) > 50 * 1024


def test_a_row_that_is_too_large_is_refused_by_name(pipeline, source):
    source.execute("UPDATE t SET v = repeat('x', 17000000) WHERE id = 2")
    pipeline.set(on_bad_row="quarantine")
    pipeline.catch_up(expect=3)
    assert [row["key"] for row in pipeline.quarantined()] == ["id=2"]
    pipeline.assert_equal(where="id <> 2")


def test_a_first_copy_writes_no_tombstones_for_nulls(pipeline, source, cassandra):
    source.execute("UPDATE t SET n = NULL, v = NULL WHERE id < 3")
    pipeline.sync()
    assert cassandra.tombstones("t") == 0
    source.execute("UPDATE t SET v = NULL WHERE id = 3")
    pipeline.sync()
    assert cassandra.tombstones("t") == 1


def test_a_copy_into_a_table_with_rows_does_write_its_nulls(pipeline, source, cassandra):
    source.execute("UPDATE t SET v = NULL")
    cassandra.execute("CREATE TABLE {ks}.t (id int PRIMARY KEY, n int, v text)")
    cassandra.insert("t", id=1, v="stale")
    pipeline.sync()


def test_an_update_of_a_lost_row_makes_the_whole_row(pipeline, source, cassandra):
    source.execute("ALTER TABLE t ALTER v SET STORAGE EXTERNAL", "UPDATE t SET v = repeat(v, 9000)")
    pipeline.sync()
    cassandra.delete("t", 1)
    cassandra.delete("t", 2)
    source.execute("UPDATE t SET n = 11 WHERE id = 1")
    source.execute("UPDATE t SET n = NULL, v = NULL WHERE id = 2")
    pipeline.sync()


def test_emptying_is_a_truncate(pipeline, source, cassandra, wire):
    pipeline.set_target(url=wire.url)
    pipeline.sync()
    source.execute("TRUNCATE t", "INSERT INTO t VALUES (2, 22, 'again')")
    pipeline.sync()
    assert sum(each.opcode == QUERY and b"TRUNCATE" in each.body for each in wire.frames()) == 1


def write_time(cassandra, key):
    query = f"SELECT writetime(v) FROM {cassandra.path('t')} WHERE id = %s"
    return cassandra.query(query, key)[0][0]


def test_timestamps_keep_rising_when_the_clock_steps_back(pipeline, source, cassandra):
    began = time.time_ns() // 1000
    pipeline.sync()
    times = [write_time(cassandra, 1)]
    assert began <= times[0] <= time.time_ns() // 1000

    tomorrow = began + 86_400 * 10**6
    state.set_write_clock(pipeline, tomorrow)
    # A tie would go to the greater value.
    for value in "zy":
        source.execute(f"UPDATE t SET v = '{value}' WHERE id = 1")
        pipeline.sync()
        times.append(write_time(cassandra, 1))
    assert times[0] < tomorrow <= times[1] < times[2]

    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.sync()


def test_a_write_that_lands_late_does_not_undo_a_newer_one(pipeline, source, cassandra):
    pipeline.sync()
    with Wiretap(cassandra.url) as wire:
        pipeline.set_target(url=wire.url)
        source.execute(f"UPDATE t SET v = '{MARK}' WHERE id < 3")
        pipeline.sync()
        pipeline.set_target(url=cassandra.url)
        source.execute("UPDATE t SET v = 'a newer one' WHERE id = 1", "DELETE FROM t WHERE id = 2")
        pipeline.sync()
        wire.send_again(MARK)
    pipeline.assert_equal()


def test_an_overloaded_node_is_given_time(pipeline, source, cassandra, wire):
    pipeline.set_target(url=wire.url)
    pipeline.sync()
    cassandra.add_trigger("t", "BrieflyOverloaded")
    source.execute(f"UPDATE t SET v = '{MARK}' WHERE id = 1")
    pipeline.sync()
    assert 2 <= len(wire.writes_of(MARK)) <= 20


def test_a_write_that_gets_no_answer_is_sent_again(pipeline, source, cassandra):
    answered = itertools.count()

    def lose_the_first_answer(request, reply):
        return b"" if MARK.encode() in request and next(answered) == 0 else reply

    source.execute(f"UPDATE t SET v = '{MARK}' WHERE id = 1")
    with Wiretap(cassandra.url, answer=lose_the_first_answer) as wire:
        pipeline.set_target(url=wire.url, timeout="2s")
        pipeline.sync()
        assert len(wire.writes_of(MARK)) >= 2


def test_writes_do_not_wait_for_one_another(new_pipeline, source, cassandra):
    source.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, v text);
            INSERT INTO t SELECT i, '{MARK}' FROM generate_series(1, 100) i"""
    )
    go_on = threading.Event()

    def hold_answers(request, reply):
        if MARK.encode() in request:
            go_on.wait()
        return reply

    entity = {"table": "t", "copy": {"writers": 1}, "batch": {"rows": 1}}
    pipeline = new_pipeline(cassandra, entity)
    with Wiretap(cassandra.url, answer=hold_answers) as wire:
        pipeline.set_target(url=wire.url, max_requests=20)
        with pipeline.spawn("--until", "caught-up") as process:
            try:
                wait_until(lambda: cassandra.count("t") >= 20, "20 writes are in flight")
                assert cassandra.count("t") == 20
            finally:
                go_on.set()
            process.wait()
    pipeline.assert_equal()
