"""Whenever changes may have been lost, Rowtide says why and resyncs by itself."""

import shutil

import pytest

from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("small_table")

UNSEEN = "DELETE FROM t WHERE id = 1; UPDATE t SET n = 0 WHERE id = 3; INSERT INTO t VALUES (4)"
# About 3 MB that do not compress.
# Many transactions, since the journal makes room for a single one of any size.
FLOOD = [
    f"""INSERT INTO t SELECT i, i, (SELECT string_agg(md5(i || '/' || j), '')
                                    FROM generate_series(1, 50) j)
        FROM generate_series({first}, {first + 49}) i"""
    for first in range(100, 3100, 50)
]


@pytest.fixture
def pipeline(new_pipeline, postgres, mongodb):
    started = new_pipeline({"postgres": postgres, "mongodb": mongodb}, "t")
    started.sync()
    return started


def assert_resyncs(pipeline, word=""):
    """Once, and for a reason that has this word in it."""
    for entity in pipeline.sync()["entities"]:
        assert entity["resync_reason"]
        assert word in entity["resync_reason"].lower()
    pipeline.source.execute("UPDATE t SET n = 1")
    assert [entity["rows_copied"] for entity in pipeline.sync()["entities"]] == [0, 0]


def test_a_dropped_slot(pipeline, source):
    source.drop_slots()
    source.execute(UNSEEN)
    assert_resyncs(pipeline, "slot")


def test_a_slot_that_someone_made_again(pipeline, source):
    source.drop_slots()
    source.execute(
        UNSEEN, f"SELECT pg_create_logical_replication_slot('{pipeline.slot}', 'pgoutput')"
    )
    assert_resyncs(pipeline, "slot")


def test_a_slot_that_the_server_invalidated(pipeline, source):
    def lost():
        source.execute(
            "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()", "CHECKPOINT"
        )
        status = "SELECT wal_status FROM pg_replication_slots WHERE slot_name = %s"
        return source.value(status, [pipeline.slot]) == "lost"

    source.execute(UNSEEN)
    source.execute("ALTER SYSTEM SET max_slot_wal_keep_size = 0", "SELECT pg_reload_conf()")
    try:
        wait_until(lost, "the slot is lost")
    finally:
        source.execute("ALTER SYSTEM RESET max_slot_wal_keep_size", "SELECT pg_reload_conf()")
    assert_resyncs(pipeline, "slot")


def test_a_slot_that_is_dropped_under_a_running_process(pipeline, source):
    with pipeline.running(active=2) as process:
        source.drop_slots()
        source.execute(UNSEEN)
        pipeline.wait_until_equal()
        assert all(entity["resync_reason"] for entity in process.stop()["entities"])


def test_a_table_that_was_taken_out_of_the_publication(pipeline, source):
    source.execute(f"ALTER PUBLICATION {pipeline.slot} DROP TABLE t", UNSEEN)
    source.execute(f"ALTER PUBLICATION {pipeline.slot} ADD TABLE t")
    assert_resyncs(pipeline)


def test_a_dropped_publication(pipeline, source):
    source.execute(f"DROP PUBLICATION {pipeline.slot}", UNSEEN)
    assert_resyncs(pipeline)


def test_a_restored_state_folder(pipeline, source, tmp_path):
    backup = shutil.copytree(pipeline.state, tmp_path / "backup")
    source.execute("UPDATE t SET v = 'after the backup'")
    with pipeline.running(active=2):
        source.wait_until_slot_passes_now()
    source.execute(UNSEEN)
    shutil.rmtree(pipeline.state)
    backup.rename(pipeline.state)
    assert_resyncs(pipeline, "slot")


def test_a_lost_journal(pipeline, source):
    source.execute(UNSEEN)
    shutil.rmtree(pipeline.state / "pipelines" / pipeline.name)
    assert_resyncs(pipeline, "journal")


def test_a_full_journal_cuts_the_slowest_entity_loose(pipeline, source, postgres):
    pipeline.config["journal"] = {"max_size": "1MB"}
    postgres.forbid_negative("t", "n")
    with pipeline.running(active=2) as process:
        source.execute("UPDATE t SET n = -1 WHERE id = 2")
        process.wait_for_log("id=2")
        source.execute(*FLOOD, UNSEEN)
        pipeline.wait_until_equal(targets=["mongodb"])
        source.wait_until_slot_passes_now()
        assert "journal" in process.log
    postgres.allow_negative("t")
    assert "journal" in pipeline.sync().entity(target="postgres")["resync_reason"]


def test_on_full_wait_keeps_the_changes_on_the_source_instead(pipeline, source, postgres):
    pipeline.config["journal"] = {"max_size": "1MB", "on_full": "wait"}
    postgres.forbid_negative("t", "n")
    with pipeline.running(active=2) as process:
        source.execute("UPDATE t SET n = -1 WHERE id = 2")
        process.wait_for_log("id=2")
        source.execute(*FLOOD)
        process.wait_for_log("journal")
    postgres.allow_negative("t")
    for entity in pipeline.sync()["entities"]:
        assert not entity["resync_reason"]
        assert entity["rows_copied"] == 0
