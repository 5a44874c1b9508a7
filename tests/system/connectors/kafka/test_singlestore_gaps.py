"""Every change that OBSERVE gives reaches Kafka."""

import random
import time
from collections import defaultdict

import pytest

from harness.observed_load import BUSY_TABLES, create_busy_tables

ROWS = 120


@pytest.mark.parametrize("kills", [4, pytest.param(40, marks=pytest.mark.long)])
def test_sigkill_leaves_no_gap(to_kafka, observed, seed, kills):
    chance = random.Random(seed)
    create_busy_tables(observed, ROWS)
    pipeline = to_kafka(*BUSY_TABLES, source=observed, value={"schemas": False})
    pipeline.catch_up()

    version = 0
    for _ in range(kills):
        with pipeline.spawn() as process:
            process.wait_for_log("is active", times=2)
            # The larger transactions are journalled in parts.
            for size in chance.sample([1, 1, 4000], 3):
                version += 1
                change = f"n = {version}, note = RPAD('', {size}, 'x')"
                observed.execute(*(f"UPDATE {table} SET {change}" for table in BUSY_TABLES))
            time.sleep(chance.uniform(0, 0.05))
            process.kill()
    pipeline.catch_up()

    for table in BUSY_TABLES:
        versions = defaultdict(list)
        for record in pipeline.records(table):
            versions[record.raw_key].append(record.value["after"]["n"])
        assert len(versions) == ROWS
        for seen in versions.values():
            assert list(dict.fromkeys(seen)) == list(range(version + 1))
            assert seen[-1] == version


def test_a_partition_with_no_offset_begins_with_its_snapshot(to_kafka, observed):
    create_busy_tables(observed, ROWS)
    observed.snapshot()
    offsets = ",".join(["null", *observed.tail()[1:]])
    snapshot = observed.rows("OBSERVE * FROM keyed END AT TAIL")
    unread = {row[7] for row in snapshot if row[1:3] == (0, "Insert")}
    observed.execute("UPDATE keyed SET note = RPAD('', 4000, 'x')")
    pipeline = to_kafka({"table": "keyed", "start": "now"}, source=observed)
    pipeline.config["source"] = {"url": observed.url, "offsets": offsets}

    pipeline.catch_up()

    events = sorted((op, after["id"]) for op, _, after in pipeline.events("keyed"))
    assert events == [("r", id_) for id_ in sorted(unread)] + [("u", id_) for id_ in range(ROWS)]
