"""Hubs, the broker and the store fail under load, and the targets still converge."""

import os
import random
import signal
import time
from collections import Counter

import pytest

from harness.auditor import Auditor
from harness.cluster import hubs_of_lanes
from harness.documents import DocumentLoad
from harness.faults.bank import BALANCED, BOOKS, IN_BOOKS, Bank
from harness.hub_pipeline import only
from harness.load import Load, create_busy_table
from harness.observed_load import BUSY_TABLES, ObservedLoad, create_busy_tables
from harness.pipeline import Pipeline
from harness.servers import frozen
from harness.waiting import eventually, wait_until

RESUMES_WITHIN = 15  # Seconds.
TABLES = {"shop": ["a", "b", "c"], "depot": ["d", "e", "f"]}


class Pulse:
    """Tells when every entity works, by a row that the load leaves alone."""

    def __init__(self, source, targets, tables):
        self._source, self._targets, self._tables = source, targets, tables
        self._beat = 0

    def require_resumed(self, after):
        began = time.monotonic()
        self._beat += 1
        self._source.execute(
            *(f"INSERT INTO {table} VALUES ({-self._beat}, 0, 'pulse')" for table in self._tables)
        )
        postgres, mongodb = self._targets
        for table in self._tables:
            wait_until(lambda t=table: self._has_arrived(postgres, mongodb, t), f"{table} works")
        seconds = time.monotonic() - began
        print(f"Work resumed {seconds:4.1f} s after {after}.")
        assert seconds < RESUMES_WITHIN or not os.environ.get("ROWTIDE_TEST_TIMED")

    def _has_arrived(self, postgres, mongodb, table):
        rows = postgres.database.value(f"SELECT count(*) FROM {table} WHERE id = {-self._beat}")
        return rows and mongodb.collection(table).count_documents({"note": "pulse"}) == self._beat


def test_three_hubs_ride_out_every_fault(source, postgres, mongodb, cluster, new_pipeline, seed):
    tables = [table for some in TABLES.values() for table in some]
    for table in tables:
        create_busy_table(source, table, 2000)
    steady = cluster.add()
    others = [cluster.add(can_be_cut_off=True), cluster.add()]
    cluster.settle()
    targets = {"main": postgres, "documents": mongodb}
    pipelines = [cluster.pipeline(new_pipeline(targets, *some)).run() for some in TABLES.values()]
    parts = len(tables) * len(targets) + len(pipelines)
    assert len(hubs_of_lanes(cluster.settle(parts=parts))) == 3
    pulse = Pulse(source, targets.values(), tables)

    with Load(source, tables, range(1, 2500), seed):
        victim = cluster.lead_of(pipelines[0])
        victim.kill()
        pulse.require_resumed("a lead was killed")
        victim.start()
        cluster.settle(parts=parts)

        sleeper = cluster.lead_of(pipelines[1])
        with frozen(sleeper.process.pid):
            pulse.require_resumed("a lead was frozen")
        pulse.require_resumed("it woke up")
        sleeper.process.wait_for_log("lease has run out")
        cluster.settle(parts=parts)

        with cluster.cut_off():
            pulse.require_resumed("a hub was cut off")
        pulse.require_resumed("it could be reached again")
        before = cluster.settle(parts=parts)

        newcomer = cluster.add()
        pulse.require_resumed("a hub was added")
        after = cluster.settle(parts=parts)
        assert {url for part, url in after.items() if url != before[part]} <= {newcomer.url}

        others[1].stop()
        pulse.require_resumed("a hub had handed over and stopped")
        running = [steady, others[0], newcomer]
        cluster.settle(*running, parts=parts)

        for name, server in ("the broker", cluster.brokers), ("the store", cluster.store.server):
            server.crash()
            time.sleep(3)
            server.start()
            pulse.require_resumed(f"{name} came back from a crash")
            cluster.settle(*running, parts=parts)

    for pipeline, some in zip(pipelines, TABLES.values(), strict=True):
        pipeline.wait_until_equal(*some)
        assert pipeline.job("verify")["ok"]
    assert not [hub for hub in cluster.hubs if "copied again" in hub.log]


def test_a_write_that_lands_after_its_hub_lost_the_lane_is_made_good(
    source, postgres, cluster, new_pipeline, small_table
):
    hubs = [cluster.add(), cluster.add()]
    cluster.settle()
    pipeline = cluster.pipeline(new_pipeline(postgres, "t")).run()
    (url,) = hubs_of_lanes(cluster.settle(parts=2))
    late, other = sorted(hubs, key=lambda hub: hub.url != url)

    with postgres.database.connect(autocommit=False) as blocker:
        blocker.execute("LOCK t")
        source.execute("UPDATE t SET v = 'older' WHERE id = 1")
        waiting = "SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass AND NOT granted"
        wait_until(lambda: postgres.database.value(waiting), "the lane is writing")
        late.process.send(signal.SIGSTOP)
    try:
        source.execute("UPDATE t SET v = 'newer' WHERE id = 1")
        pipeline.wait_until_equal("t")
        # This target's fence stops the frozen hub's own write. Not every target's can.
        postgres.update("t", 1, v="older")
    finally:
        late.process.send(signal.SIGCONT)

    pipeline.wait_until_equal("t")

    def was_replayed():
        assert "applied again from an earlier checkpoint" in late.log + other.log

    eventually(was_replayed)
    assert "copied again" not in late.log + other.log


@pytest.mark.parametrize(("atomicity", "hubs_with_lanes"), [("transaction", 1), ("table", 2)])
def test_collections_follow_across_a_change_of_lead(
    documents, postgres, cluster, from_documents, atomicity, hubs_with_lanes
):
    names = ["a", "b", "c"]
    for name in names:
        documents.fill(name, 300)
    hubs = [cluster.add(), cluster.add()]
    cluster.settle()
    local = from_documents(postgres, *names)
    local.set_target(atomicity=atomicity)
    pipeline = cluster.pipeline(local).run()
    assert len(hubs_of_lanes(cluster.settle(parts=4))) == hubs_with_lanes
    with DocumentLoad(documents["a"], range(400)) as load:
        for name in names:
            documents[name].update_many({}, {"$set": {"later": name}})
        lead = cluster.lead_of(pipeline)
        lead.stop()
        load.wait_for_commits(20)
        lead.start()
    pipeline.wait_until_equal(*names)
    assert not [hub for hub in hubs if "copied again" in hub.log]


def test_singlestore_tables_follow_across_a_change_of_lead(tmp_path, observed, postgres, cluster):
    create_busy_tables(observed, 300)
    for _ in range(2):
        cluster.add()
    cluster.settle()
    pipeline = cluster.pipeline(Pipeline(tmp_path, observed, postgres, BUSY_TABLES)).run()
    assert len(hubs_of_lanes(cluster.settle(parts=3))) == 2
    with ObservedLoad(observed, BUSY_TABLES, range(400)) as load:
        cluster.lead_of(pipeline).stop()
        load.wait_for_commits(20)

    def is_equal():
        for table in BUSY_TABLES:
            copied = postgres.rows(f"{observed.name}.{table}", "id, n, note")
            assert Counter(copied) == Counter(observed.rows(f"SELECT id, n, note FROM {table}"))

    eventually(is_equal)


@pytest.mark.long
def test_a_broker_that_crashes_among_commits_costs_no_copy(
    source, postgres, cluster, new_pipeline, seed
):
    """Now and then it comes back with a commit finished, and the records still hidden."""
    tables = [f"t{number}" for number in range(16)]
    for table in tables:
        create_busy_table(source, table, 100)
    hub = cluster.add()
    cluster.settle()
    pipelines = {table: cluster.pipeline(new_pipeline(postgres, table)).run() for table in tables}

    for crash in range(10):
        with Load(source, tables, range(1, 200), seed + crash):
            time.sleep(3)
            cluster.brokers.crash()
        time.sleep(3)
        cluster.brokers.start()
        for table, pipeline in pipelines.items():
            pipeline.wait_until_equal(table)
    assert "copied again" not in hub.log


@pytest.mark.long
def test_random_faults_during_copies_and_changes(
    source, postgres, cassandra, cluster, new_pipeline, seed
):
    chance = random.Random(seed)
    tables = [f"t{number}" for number in range(8)]
    for table in tables:
        create_busy_table(source, table, 5000)
    hubs = [cluster.add() for _ in range(3)]
    small_batches = {"copy": {"batch_rows": 200}, "changes": {"batch_rows": 50}}
    local = new_pipeline({"main": postgres, "wide": cassandra}, "public.*", defaults=small_batches)
    cluster.pipeline(local).save(start=True)

    for _ in range(16):
        hub, other = chance.sample(hubs, 2)
        with Load(source, tables, range(1, 6000), chance.random()):
            if chance.random() < 0.5:
                cluster.pipeline(local, other).post("resync", only(chance.choice(tables)))
            time.sleep(chance.uniform(0, 1.5))
            if chance.random() < 0.5:
                with frozen(hub.process.pid):
                    time.sleep(chance.uniform(3, 11))
            else:
                chance.choice([hub.kill, hub.stop])()
                time.sleep(chance.uniform(0, 3))
                hub.start()
        cluster.pipeline(local, other).wait_until_equal(*tables)
        cluster.settle(parts=2 * len(tables) + 1)


def test_the_books_balance_while_a_group_moves(source, postgres, cluster, new_pipeline, seed):
    bank = Bank(source, random.Random(seed))
    for _ in range(2):
        cluster.add()
    cluster.settle()
    pipeline = cluster.pipeline(new_pipeline(postgres, *IN_BOOKS)).run()
    (url,) = hubs_of_lanes(cluster.settle(parts=4))
    pipeline.wait_until_active()
    victim = next(hub for hub in cluster.hubs if hub.url == url)

    def transfer():
        source.execute(*(";".join(bank.transfer()) for _ in range(100)))

    def has_all():
        return not bank.differences(postgres, IN_BOOKS)

    transfer()
    wait_until(has_all, "the target has every transfer")
    with Auditor(postgres, BOOKS) as auditor:
        for fault in (victim.kill, victim.start):
            transfer()
            fault()
            transfer()
            wait_until(has_all, "the target has every transfer")
        auditor.wait_for_read()
    assert auditor.answers == {BALANCED}
