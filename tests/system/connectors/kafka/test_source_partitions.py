"""What consumers get when a source's partitions come and go, or its reader is held up."""

import time

import pytest

from harness.database import Database
from harness.servers import frozen
from harness.sites import APRIL, MONTHLY, april_rows, assert_read
from harness.waiting import wait_until


def test_each_partition_costs_only_its_own_events(to_kafka, source):
    source.execute(MONTHLY)
    pipeline = to_kafka("t")
    pipeline.catch_up()
    source.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}; {april_rows('t', 2)}")
    assert_read(pipeline.catch_up(), 0)

    source.execute("UPDATE t SET v = 'last words' WHERE id = 401", "DROP TABLE apr")
    assert pipeline.catch_up().warning("events.partition_dropped")

    source.execute(
        f"CREATE TABLE apr (LIKE t INCLUDING ALL); {april_rows('apr', 3)}",
        f"ALTER TABLE t ATTACH PARTITION apr {APRIL}",
    )
    assert_read(pipeline.catch_up(), 3)
    assert [op for op, _, _ in pipeline.events()[300:]] == list("ccurrr")


@pytest.mark.parametrize(
    ("unlogged", "left"), [("DELETE FROM apr WHERE id > 402", [401, 402]), ("TRUNCATE apr", [])]
)
def test_a_new_partition_loses_rows_while_it_is_detached(to_kafka, source, unlogged, left):
    source.execute(MONTHLY)
    pipeline = to_kafka("t")
    pipeline.catch_up()
    source.execute(
        f"CREATE TABLE apr PARTITION OF t {APRIL}",
        april_rows("t", 5),
        "DELETE FROM t WHERE id = 405",
        "ALTER TABLE t DETACH PARTITION apr",
        unlogged,
        f"ALTER TABLE t ATTACH PARTITION apr {APRIL}",
    )
    assert_read(pipeline.catch_up(), len(left))
    assert sorted(row["id"] for row in pipeline.last_rows())[300:] == left
    assert [op for op, _, _ in pipeline.events()].count("d") == 5 - len(left)


def test_a_partition_that_comes_and_goes_while_the_broker_hangs_is_reported(
    to_kafka, source, kafka
):
    source.execute(MONTHLY)
    pipeline = to_kafka("t")
    with pipeline.running() as process:
        source.execute("UPDATE t SET v = 'sent' WHERE id = 100")
        wait_until(lambda: "u" in [op for op, _, _ in pipeline.events()], "it follows changes")
        with frozen(kafka.pid):
            source.execute("UPDATE t SET v = 'held up' WHERE id = 100")
            source.wait_until_slot_passes_now()
            source.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}", april_rows("t", 5))
            source.wait_until_slot_passes_now()
            source.execute("DROP TABLE apr")
        process.wait_for_log("events.partition_dropped")


def test_a_detached_partitions_later_changes_are_not_the_tables(to_kafka, source):
    source.execute(MONTHLY, "CREATE PUBLICATION theirs FOR ALL TABLES")
    pipeline = to_kafka("t")
    pipeline.config["source"] = {"url": source.url, "publication": "theirs"}
    pipeline.catch_up()
    source.execute(
        "UPDATE jan SET v = 'before' WHERE id = 100",
        "ALTER TABLE t DETACH PARTITION jan",
        "UPDATE jan SET v = 'after' WHERE id = 100",
    )
    pipeline.catch_up()
    assert [after["v"] for _, _, after in pipeline.events()[300:]] == ["before"]


def test_the_first_copy_lets_go_while_the_broker_hangs(to_kafka, source, kafka):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO t SELECT n, repeat('x', 2000) FROM generate_series(1, 40000) n"""
    )
    pipeline = to_kafka("t")
    with pipeline.spawn("--until", "caught-up") as process:
        wait_until(lambda: pipeline.topics.partitions(pipeline.topic()), "the topic is made")
        process.wait_for_log("Copying")
        with frozen(kafka.pid):
            for _ in range(10):
                source.execute(
                    "SET lock_timeout = '5s'; LOCK t; UPDATE t SET v = '' WHERE id = 40000"
                )
                time.sleep(0.1)
        assert_read(process.wait(), 40000)
    assert [op for op, _, _ in pipeline.events()] == ["r"] * 40000 + ["u"] * 10


def test_a_row_with_no_utf8_form_is_refused_and_its_correction_is_not(to_kafka, servers):
    with Database(servers.source(), "ENCODING 'WIN1252' LOCALE 'C' TEMPLATE template0") as source:
        source.execute(
            "CREATE TABLE t (id int PRIMARY KEY, v text)", "ALTER TABLE t REPLICA IDENTITY FULL"
        )
        pipeline = to_kafka({"table": "t", "on_bad_row": "quarantine"}, source=source)
        pipeline.catch_up()
        source.execute("INSERT INTO t VALUES (1, E'\\x81'), (2, '€')")
        pipeline.catch_up(expect=3)
        assert len(pipeline.quarantined()) == 1
        source.execute("UPDATE t SET v = 'é' WHERE id = 1")
        pipeline.catch_up()
        assert pipeline.quarantined() == []
        assert pipeline.last_rows() == [{"id": 2, "v": "€"}, {"id": 1, "v": "é"}]
