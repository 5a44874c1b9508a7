"""After any crash or outage, each target comes to equal the source."""

import random
import time

import pytest

from harness.load import Load, create_busy_table
from harness.servers import outage
from harness.targets import TARGETS
from harness.waiting import wait_until


@pytest.fixture
def every_target(request):
    """MariaDB stands for MySQL here, which the fault suite has."""
    return {name: request.getfixturevalue(name) for name in TARGETS if name != "mysql8"}


def kill_soon(process, chance, most_seconds):
    time.sleep(chance.uniform(0, most_seconds))
    process.kill()


@pytest.mark.parametrize("kills", [6, pytest.param(60, marks=pytest.mark.long)])
def test_sigkill_at_random_moments(new_pipeline, source, every_target, seed, kills):
    chance = random.Random(seed)
    create_busy_table(source, "large", 20_000)
    create_busy_table(source, "small", 50)
    small_batches = {"copy": {"batch_rows": 100}, "changes": {"batch_rows": 40}}
    pipeline = new_pipeline(every_target, defaults=small_batches)
    # A table is active once it has caught up, which the stand-in cannot do in such small batches.
    quick = [name for name in every_target if name != "redshift"]
    for table in ("large", "small"):
        pipeline.config["entities"] += [
            {"table": table, "target": quick},
            {"table": table, "target": "redshift", "changes": {"batch_rows": 500}},
        ]

    with Load(source, ["large", "small"], range(400), seed):
        for _ in range(kills // 2):
            with pipeline.spawn() as starting:
                kill_soon(starting, chance, 0.3)
        for copied in sorted(chance.sample(range(1, 15_000), kills // 2)):
            watched = chance.choice(list(every_target.values()))
            with pipeline.spawn() as copying:
                wait_until(
                    lambda w=watched, rows=copied: w.count("large") >= rows or not copying.alive,
                    "the copy is under way",
                )
                copying.kill()
        for _ in range(kills):
            with pipeline.running(active=2 * len(every_target)) as streaming:
                # One transaction of many batches, so that some kills fall inside it.
                source.execute("UPDATE large SET n = n + 1 WHERE id BETWEEN 5000 AND 7000")
                kill_soon(streaming, chance, 0.4)

    result = pipeline.sync()
    assert [e["resync_reason"] for e in result["entities"] if e["resync_reason"]] == []


def test_sigkill_among_schema_changes(new_pipeline, source, every_target, seed):
    chance = random.Random(seed)
    create_busy_table(source, "t", 1000)
    pipeline = new_pipeline(every_target, "t")
    pipeline.sync()
    changes = [
        "ADD a int DEFAULT 7",
        "RENAME a TO b",
        "ALTER b TYPE bigint USING b * id",
        "DROP b, ADD b text DEFAULT 'reused'",
        "RENAME b TO c",
    ]
    with Load(source, ["t"], range(400), seed):
        for change in changes:
            source.execute(f"ALTER TABLE t {change}")
            with pipeline.spawn() as process:
                kill_soon(process, chance, 0.6)
    pipeline.sync()


def test_a_killed_copy_resumes(new_pipeline, source, postgres):
    rows = 120_000
    table = "CREATE TABLE t (id int PRIMARY KEY, note text)"
    source.execute(
        table,
        f"INSERT INTO t SELECT i, repeat(md5(i::text), 12) FROM generate_series(1, {rows}) i",
        "ANALYZE t",
    )
    postgres.database.execute(table)
    pipeline = new_pipeline(postgres, {"table": "t", "copy": {"readers": 1, "writers": 1}})
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'transactionid'"
    with postgres.database.connect(autocommit=False) as obstacle, pipeline.spawn() as process:
        # The copy cannot get past its last row.
        obstacle.execute(f"INSERT INTO t VALUES ({rows})")
        wait_until(lambda: postgres.database.value(waiting), "the copy is at its last row")
        process.kill()
        obstacle.rollback()

    source.execute("UPDATE t SET note = 'late' WHERE id = 1", "DELETE FROM t WHERE id = 2")
    assert 0 < pipeline.catch_up().entity()["rows_copied"] < rows - 1
    digest = "SELECT count(*), sum(hashtext(t::text)) FROM t"
    assert postgres.database.rows(digest) == source.rows(digest)


def test_a_crash_of_the_source_is_ridden_out(new_pipeline, source, every_target):
    create_busy_table(source, "t", 300)
    pipeline = new_pipeline(every_target, "t")
    with pipeline.running(active=len(every_target)) as process:
        with Load(source, ["t"], range(400)) as load:
            load.wait_for_commits(30)
        source.server.crash()
        source.server.start()
        source.execute("UPDATE t SET n = -1 WHERE id % 2 = 0")
        pipeline.wait_until_equal()

        # A reader that withheld its position would hang this clean shutdown.
        with outage(source.server):
            pass
        source.execute("DELETE FROM t WHERE id % 3 = 0")
        pipeline.wait_until_equal()
        assert max(entity["rows_copied"] for entity in process.stop()["entities"]) <= 300
