"""What a connector's properties do to snapshots, flow, failures and signals."""

import re
import time

import pytest
import requests

from devtools.servers.server import free_port
from harness.observed import ObservedDatabase
from harness.relay import Relay
from harness.servers import loopback_port
from harness.waiting import eventually


@pytest.fixture(params=["source", "observed"])
def database(request):
    """Runs the test for each class of connector."""
    chosen = request.getfixturevalue(request.param)
    chosen.execute("CREATE TABLE t (id int PRIMARY KEY, v text)", "INSERT INTO t (id) VALUES (1)")
    return chosen


def insert(database, id):
    database.execute(f"INSERT INTO t (id) VALUES ({id})")


def test_snapshot_modes_and_stale_offsets(new_connector, database):
    initial, only, needed, no_data = connectors = [
        new_connector(database, {"snapshot.mode": mode})
        for mode in ("", "initial_only", "when_needed", "no_data")
    ]
    needed.properties["retriable.restart.connector.wait.ms"] = "10"
    only.command("run")  # It ends by itself.
    for connector in connectors:
        connector.catch_up()
    insert(database, 2)
    for connector in connectors:
        connector.catch_up()
    assert [c.events() for c in connectors] == [["r1", "c2"], ["r1"], ["r1", "c2"], ["c2"]]

    insert(database, 3)
    if isinstance(database, ObservedDatabase):
        database.make_offsets_stale()
    else:
        database.drop_slots()
    (code,) = initial.command("run", expect=1).codes
    assert code.endswith(".stale_offset")
    assert code in no_data.catch_up(expect=1).codes
    needed.catch_up()
    assert (initial.events(), no_data.events()) == (["r1", "c2"], ["c2"])
    assert sorted(needed.events()[2:]) == ["r1", "r2", "r3"]


def test_the_snapshot_waits_for_its_delay(new_connector, source, small_table):
    for command in ("catch_up", "copy"):
        connector = new_connector(source, {"snapshot.delay.ms": "1000"})
        began = time.time()
        getattr(connector, command)()
        assert connector.records()[0].value["ts_ms"] >= (began + 1) * 1000


def test_singlestore_starts_at_given_or_stored_offsets(new_connector, observed):
    observed.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    offsets = ",".join(observed.tail())
    insert(observed, 2)
    given = new_connector(observed, {"snapshot.mode": "no_data", "offsets": offsets})
    stored = new_connector(observed)
    stored.take_over({"offsets": offsets, "snapshot_completed": True})
    for connector in (given, stored):
        connector.catch_up()
        assert connector.events() == ["c2"]


def test_connectors_share_a_publication(new_connector, source, small_table):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    one, other = (
        new_connector(source, {"publication.name": "", "table.include.list": f"public.{table}"})
        for table in "tu"
    )
    one.properties["publication.autocreate.mode"] = "disabled"
    assert "postgres.no_publication" in one.catch_up(expect=1).codes
    del one.properties["publication.autocreate.mode"]
    one.catch_up()
    other.catch_up()
    assert sorted(source.slots()) == sorted([one.name, other.name])
    other.command("drop")
    assert source.leftovers() == [one.name, "dbz_publication"]
    assert source.published_tables() == ["t", "u"]


def test_batches_queues_and_new_topics(new_connector, source, topics):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 60)"
    )

    def batches(properties):
        connector = new_connector(source, properties)
        connector.copy()
        counts, codecs = zip(*topics.batches(connector.topic()), strict=True)
        assert sum(counts) == 60
        return max(counts), set(codecs)

    largest, codecs = batches({"producer.override.linger.ms": "200"})
    assert largest > 10 and codecs == {"none"}
    gzip = {"producer.override.compression.type": "gzip"}
    assert batches({"max.batch.size": "7", "producer.override.linger.ms": "200"} | gzip) == (
        7,
        {"gzip"},
    )
    assert batches({"max.queue.size": "5"})[0] <= 5
    # Each record takes over 2 kB.
    small = {"max.queue.size.in.bytes": "8192", "producer.override.max.request.size": "8192"}
    assert batches(small)[0] <= 4

    for group, expected in {"u": (3, "delete", True), "t": (2, "compact", False)}.items():
        connector = new_connector(
            source,
            {
                "topic.creation.default.partitions": "3",
                "topic.creation.default.replication.factor": "-1",
                "topic.creation.default.retention.ms": "86400000",
                "topic.creation.groups": "some",
                "topic.creation.some.include": rf".*\.{group}",
                "topic.creation.some.partitions": "2",
                "topic.creation.some.cleanup.policy": "compact",
            },
        )
        connector.copy()
        settings = topics.settings(connector.topic())
        is_brief = settings["retention.ms"] == "86400000"
        partitions = topics.partitions(connector.topic())
        assert (partitions, settings["cleanup.policy"], is_brief) == expected


@pytest.mark.parametrize(("mode", "status"), [("", 1), ("warn", 3), ("ignore", 3)])
def test_an_event_that_cannot_be_sent(new_connector, source, mode, status):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
    connector = new_connector(
        source,
        {
            "event.processing.failure.handling.mode": mode,
            "producer.override.max.request.size": "9000",
        },
    )
    connector.catch_up()
    source.execute("INSERT INTO t VALUES (1, repeat('x', 9000)), (2, 'small')")
    connector.catch_up(expect=status)
    assert connector.events() == (["c2"] if mode else [])
    assert len(connector.quarantined()) == bool(mode)


def test_retries_are_counted_and_spaced(new_connector, source, small_table):
    with Relay(source.url) as relay:
        retries = {"errors.max.retries": "2", "retriable.restart.connector.wait.ms": "400"}
        connector = new_connector(source, retries | {"database.port": str(relay.port)})
        with connector.spawn() as process:
            process.wait_for_log("is active")
            began = time.monotonic()
            relay.fail()
            result = process.wait(expect=1)
        assert time.monotonic() - began >= 0.8
        assert result.codes == ["source.gave_up"] and "after 2 retries" in result.complaint
        connector.properties["errors.max.retries"] = "0"
        assert "after 0 retries" in connector.command("run", expect=1).complaint


def test_signals_labels_and_the_poll_interval(new_connector, source, small_table, topics):
    source.execute("CREATE SCHEMA other; CREATE TABLE other.beats (id serial PRIMARY KEY)")
    connector = new_connector(
        source,
        {
            "schema.include.list": "public",
            "poll.interval.ms": "3600000",
            "heartbeat.interval.ms": "100",
            "heartbeat.topics.prefix": "pulse",
            "heartbeat.action.query": "INSERT INTO other.beats DEFAULT VALUES",
            "notification.enabled.channels": "sink,log",
            "custom.metric.tags": 'team.name=a"b, table=x',
        },
    )
    notifications = connector.properties["notification.sink.topic.name"] = f"{connector.name}-told"
    port = free_port()
    with connector.spawn("--metrics", port) as process:
        process.wait_for_log("is active")
        insert(source, 4)
        topics.wait_for(connector.topic(), 4)  # The interval is only an upper bound.
        beats = topics.wait_for(f"pulse.{connector.name}", 2)
        assert beats[0].key == {"serverName": connector.name}
        assert source.value("SELECT count(*) FROM other.beats") >= 1

        def completed():
            types = [record.value["type"] for record in topics.read(notifications)]
            assert (types[:1], types[-1:]) == (["STARTED"], ["COMPLETED"])

        eventually(completed)
        process.wait_for_log("COMPLETED")
        metrics = requests.get(f"http://127.0.0.1:{port}/metrics", timeout=60).text
    assert re.search(r'\{.*label_table="x",team_name="a\\"b"', metrics)


def test_the_connection_timeout_and_driver_parameters(new_connector, observed):
    observed.execute("CREATE TABLE t (id int PRIMARY KEY)")
    with loopback_port(silent=True) as port:
        silent = new_connector(observed, {"database.port": port, "connect.timeout.ms": 1001})
        assert "1001 ms" in silent.command("check", expect=1).complaint

    with Relay(observed.url) as relay:
        parameters = "a=1; sessionVariables = net_write_timeout=777"
        connector = new_connector(
            observed, {"database.port": relay.port, "driver.parameters": parameters}
        )
        connector.command("check")
        assert re.search(rb"net_write_timeout\W+777", relay.sent)

    for name in ("user", "password", "dbname", "table"):
        new_connector(observed, {f"database.{name}": "wrong"}).command("check", expect=1)
