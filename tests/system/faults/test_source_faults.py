"""What befalls a PostgreSQL source: failover, held commits, rewrites and row security."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from devtools.servers import start, start_standby
from harness.database import change_url, unique_name
from harness.faults import catalogue
from harness.waiting import wait_until

LARGE_NOTE = "UPDATE busy SET note = repeat('note-', 1000)"
# The log leaves the note out, and a row that has moved cannot be patched. So Rowtide looks it up.
LOOKED_UP = "UPDATE busy SET id = id + 1000; UPDATE busy SET id = id - 1000, n = -1"


def fail_over(trial, standby):
    trial.workload.disconnect()
    trial.source.server.crash()
    standby.promote()
    trial.source.server, trial.proxies["source"].server_port = standby, standby.port
    trial.source.url = change_url(trial.source.url, port=standby.port)


@pytest.mark.long
@pytest.mark.parametrize("is_behind", [False, True], ids=["level", "behind"])
def test_promotion_of_a_standby_that_lacks_the_slot(lab, is_behind):
    primary = lab.enter_context(start("postgres"))
    standby = lab.enter_context(start_standby(primary))
    trial = lab.begin("postgres", "mongodb", server=primary)
    standby.catch_up()
    if is_behind:
        standby.stop()
        catalogue.inflict(trial, [])  # The targets get commits that the standby never will.
        trial.workload.disconnect()
        primary.crash()
        standby.start()
    fail_over(trial, standby)

    trial.expects_resync = True
    trial.wait_for_log("restored or promoted" if is_behind else "(resync)")
    trial.judge()


@pytest.mark.long
def test_promotion_of_a_standby_with_a_failover_slot_needs_no_resync(lab):
    waits = {"synchronized_standby_slots": "standby"}
    primary = lab.enter_context(start("postgres18", settings=waits))
    standby = lab.enter_context(start_standby(primary, settings={"sync_replication_slots": "on"}))
    trial = lab.prepare("postgres", "mongodb", server=primary)
    trial.pipeline.config["source"]["failover"] = True
    trial.start()
    trial.work_until(lambda: standby.has_synced(trial.pipeline.slot), "the standby has the slot")
    trial.judge()
    trial.work()
    standby.catch_up()
    fail_over(trial, standby)

    catalogue.inflict(trial, [("sigkill", catalogue.sigkill)])


def test_a_commit_that_waits_for_a_standby_is_not_looked_up_before_it_shows(lab):
    settings = {"synchronous_standby_names": "absent", "synchronous_commit": "local"}
    trial = lab.begin("postgres", server=lab.enter_context(start("postgres", settings=settings)))
    trial.workload.commit(LARGE_NOTE)
    trial.judge()
    held = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

    with ThreadPoolExecutor(1) as application:
        application.submit(trial.source.execute, "SET synchronous_commit = on", LOOKED_UP)
        try:
            wait_until(lambda: trial.source.values(f"SELECT pid {held}"), "the commit is held")
            for _ in range(2):  # The lane has had the change for a round of capture.
                trial.workload.commit()
                trial.source.wait_until_slot_passes_now()
        finally:
            trial.source.execute(f"SELECT pg_cancel_backend(pid) {held}")
    trial.judge()


def test_row_security_that_comes_later_deletes_nothing(lab):
    trial = lab.prepare("postgres")
    source, target = trial.source, trial.targets["postgres"]
    role, url = source.create_role("REPLICATION")
    source.execute(f"GRANT CREATE ON DATABASE {source.name} TO {role}")
    source.execute(*(f"ALTER TABLE {table} OWNER TO {role}" for table in source.tables()))
    trial.pipeline.config["source"]["url"] = url
    trial.start()
    trial.workload.commit(LARGE_NOTE)
    trial.judge()

    rows = target.count("busy")
    source.execute(
        "ALTER TABLE busy ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        "CREATE POLICY few ON busy USING (id < 3)",
        LOOKED_UP,
    )
    trial.process.wait_for_log("BYPASSRLS")
    assert target.count("busy") == rows

    source.execute(f"ALTER ROLE {role} BYPASSRLS")
    trial.judge()


def test_a_first_start_that_fails_leaves_the_slot_that_got_in_its_way(lab):
    trial = lab.prepare("postgres")
    source = trial.source
    slot = trial.pipeline.config["source"]["slot"] = unique_name("own")
    trial.failpoints.arm("before_attach", "hold")
    with trial.spawn("--json") as process:
        trial.wait_at("before_attach")
        position = source.slot_position(source.create_slot(slot))
        trial.failpoints.release("before_attach")
        assert process.wait(expect=1).codes == ["postgres.slot_exists"]
    assert (source.slots(), source.slot_position(slot)) == ([slot], position)


REWRITES = {
    "vacuum_full": "VACUUM FULL sparse",
    "retype": "ALTER TABLE sparse ALTER n TYPE bigint USING n + 1",
    "swap_names": """ALTER TABLE sparse RENAME n TO x; ALTER TABLE sparse RENAME m TO n;
                     ALTER TABLE sparse RENAME x TO m""",
    "add_default": "ALTER TABLE sparse ADD added int DEFAULT 7",
    "truncate": "TRUNCATE sparse; INSERT INTO sparse VALUES (1)",
}
SPARSE_ROWS = 8400


@pytest.fixture
def copying(lab):
    """A trial with a table of four chunks, a row to a page, which any rewrite packs tightly."""
    trial = lab.prepare("postgres")
    trial.source.execute(
        f"""CREATE TABLE sparse (id int PRIMARY KEY, n int, m int, note text)
            WITH (fillfactor = 10);
            INSERT INTO sparse SELECT i, i, -i, repeat('x', 450)
            FROM generate_series(1, {SPARSE_ROWS}) i;
            ALTER TABLE sparse RESET (fillfactor)"""
    )
    one_by_one = {"readers": 1, "writers": 1, "batch_rows": 200}
    trial.pipeline.config["entities"].append({"table": "sparse", "copy": one_by_one})
    return trial


@pytest.mark.parametrize(
    "rewrite",
    [pytest.param(name, marks=[pytest.mark.long] * (i > 1)) for i, name in enumerate(REWRITES)],
)
def test_ddl_between_two_chunks_of_a_copy(copying, rewrite):
    copying.failpoints.arm("after_chunk_done", "hold", "sparse")
    copying.start()
    copying.reach("after_chunk_done")
    queued = "SELECT pid FROM pg_locks WHERE NOT granted AND mode = 'AccessExclusiveLock'"

    with ThreadPoolExecutor(1) as administrator:
        ddl = administrator.submit(copying.source.execute, REWRITES[rewrite])
        wait_until(lambda: ddl.done() or copying.source.values(queued), "the DDL is next")
        copying.failpoints.release("after_chunk_done")
        ddl.result()

    copying.judge_when_caught_up()
    copying.pipeline.assert_equal("sparse")


def test_a_killed_copy_resumes_at_its_next_chunk(copying):
    copying.failpoints.arm("after_chunk_done", "kill", "sparse")
    copying.start()
    copying.reach("after_chunk_done")
    copying.kill()
    copying.source.execute("UPDATE sparse SET n = 0 WHERE id = 1; DELETE FROM sparse WHERE id = 2")

    assert 0 < copying.pipeline.sync("sparse").entity("sparse")["rows_copied"] < SPARSE_ROWS * 0.8
