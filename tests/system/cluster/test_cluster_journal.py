"""What a cluster keeps in Kafka, and how safely."""

import hashlib
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from devtools import servers
from harness.cluster import Cluster, hubs_of_lanes
from harness.database import Database
from harness.hub_pipeline import only
from harness.topics import Topics
from harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("small_table")


def test_the_journal_is_encrypted_and_every_hub_reads_it(cluster, source, postgres, new_pipeline):
    cluster.add()
    cluster.add()
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    hashed = {"columns": {"v": {"mask": {"hash": "sha-256", "salt": "s"}}}}
    local = new_pipeline(postgres, "t", {"table": "u", **hashed})
    local.set_target(atomicity="table")
    pipeline = cluster.pipeline(local).run()
    assert len(hubs_of_lanes(cluster.settle(parts=3))) == 2
    source.execute(*(f"INSERT INTO {table} VALUES (4, 4, 'plain-words')" for table in "tu"))
    pipeline.wait_until_equal("t")
    digest = hashlib.sha256(b"splain-words").hexdigest()
    pipeline.wait_until_equal("u", without=["v"])
    assert postgres.database.values("SELECT v FROM u") == [digest]

    stored = Topics(cluster.brokers).stored(f"rowtide-*.journal.{local.name}")
    assert stored
    assert not [text for text in ("plain-words", digest, "public.t") if text.encode() in stored]


def test_a_paused_target_of_events_is_waited_for(cluster, source, new_pipeline):
    cluster.add()
    cluster.add()
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    events = SimpleNamespace(url=cluster.brokers.url, method=None)
    local = new_pipeline(events, "t", "u", journal={"max_size": "64kB"})
    local.set_target(create_topics=True)
    local.set(start="now")
    pipeline = cluster.pipeline(local).run()
    cluster.settle(parts=3)
    pipeline.post("pause", only("t"))
    source.execute("INSERT INTO t SELECT i, i, repeat('x', 1000) FROM generate_series(100, 399) i")
    source.execute("DELETE FROM t WHERE id = 1")

    def is_full():
        source.execute("UPDATE t SET n = 0 WHERE id = 2")
        assert "journal.full" in str(pipeline.get("status"))

    eventually(is_full)
    pipeline.post("start", only("t"))
    records = Topics(cluster.brokers).wait_for(f"{local.name}.public.t", 302)
    assert [record.value["op"] for record in records[:301]] == ["c"] * 300 + ["d"]


@pytest.mark.long
def test_topics_have_three_replicas_and_outlive_a_broker(
    tmp_path, source, postgres, store_server, new_pipeline
):
    # With one replica, Kafka's log of transactions might be on just the broker that is lost.
    replicated = {"transaction.state.log.replication.factor": 3}
    with ExitStack() as stack:
        first = stack.enter_context(servers.start_kafka(settings=replicated))
        topics = Topics(first)

        def new_cluster():
            store = stack.enter_context(Database(store_server))
            return stack.enter_context(Cluster(tmp_path, store, first, None))

        early = new_cluster()
        early.add().stop()
        (lonely,) = topics.names("rowtide-")
        assert topics.replicas(lonely) == {1}
        assert topics.settings(lonely)["min.insync.replicas"] == "1"

        others = [
            stack.enter_context(
                servers.start_kafka(joins=first, settings={**replicated, "node.id": number})
            )
            for number in (2, 3)
        ]
        hub = early.add()
        hub.process.wait_for_log("cluster.few_replicas")
        hub.stop()

        cluster = new_cluster()
        cluster.add()
        pipeline = cluster.pipeline(new_pipeline(postgres, "t")).run()
        made = set(topics.names("rowtide-")) - {lonely}
        assert len(made) == 2
        for topic in made:
            assert topics.replicas(topic) == {3}
            assert topics.settings(topic)["min.insync.replicas"] == "2"

        pipeline.post("pause", only("t"))
        source.execute("DELETE FROM t WHERE id = 1")
        source.wait_until_slot_passes_now()
        others[0].crash()
        source.execute("UPDATE t SET n = 0")
        pipeline.post("start", only("t"))
        pipeline.wait_until_equal("t")
        assert not pipeline.entity("t")["resync_reason"]
