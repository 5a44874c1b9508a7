"""`status` and `wait`, for a plain run, a stopped pipeline and a hub's."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

from harness.program import Process, rowtide, text_of
from harness.waiting import PATIENCE, eventually

pytestmark = pytest.mark.usefixtures("small_table")


def status_when(pipeline, table="t", **wanted):
    def reached():
        status = pipeline.command("status")
        entity = status.entity(table)
        assert {key: entity[key] for key in wanted} == wanted, entity
        return status

    return eventually(reached)


def test_a_run_that_is_held_up_shows_its_lag_and_is_waited_for(source, postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    with pipeline.running() as process:
        status = status_when(pipeline, state="active", rows_copied="3")
        assert (status["running"], status["pid"]) == (True, process.pid)
        assert status["source"].endswith("/" + source.value("SELECT current_database()"))
        assert "@" not in status["source"]

        with postgres.database.connect(autocommit=False) as blocker:
            blocker.execute("LOCK TABLE t")
            source.execute("INSERT INTO t VALUES (4)")

            def lags():
                assert (pipeline.command("status")["lag_ms"] or 0) > 1000

            eventually(lags)
            assert pipeline.command("wait", "--timeout", 0.5, expect=1).codes == ["run.timeout"]
            waiting = Process(*pipeline.arguments("wait"))
        with waiting:
            waiting.wait()
        pipeline.assert_equal()


def test_a_start_that_waits_for_a_transaction_says_so(source, postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    with source.connect(autocommit=False) as writer:
        writer.execute("INSERT INTO t VALUES (4)")
        with pipeline.spawn():

            def waits():
                status = pipeline.command("status", expect=None).json
                assert status.get("attention") == "waiting"
                assert str(writer.info.backend_pid) in text_of(status["waiting_for"])

            eventually(waits)
            writer.commit()
            pipeline.command("wait")
            pipeline.assert_equal()


def test_a_stopped_pipeline_shows_what_it_left_undone(source, postgres, new_pipeline):
    source.execute("CREATE TABLE held (id int PRIMARY KEY)")
    source.execute("CREATE TABLE bad (LIKE t INCLUDING ALL)")
    pipeline = new_pipeline(
        postgres,
        {"table": "t", "on_bad_row": "quarantine"},
        {"table": "held", "on_schema_change": "hold"},
        "bad",
    )
    assert pipeline.command("status", expect=1).codes == ["state.missing"]
    assert not pipeline.state.exists()
    with pipeline.running(active=3):
        for table in ("t", "bad"):
            postgres.forbid_negative(table, "n")
        source.execute("INSERT INTO t VALUES (4, -1)")
        assert pipeline.command("wait", expect=3).entity("t")["quarantined"] == 1
        source.execute("INSERT INTO bad VALUES (1, -1)", "ALTER TABLE held ADD x int")
        assert sorted(pipeline.command("wait", expect=1).codes) == ["row.refused", "schema.held"]
        pipeline.command("wait", "t", expect=3)

    status = pipeline.command("status")
    assert (status["running"], status["health"], status["lag_ms"]) == (False, "stopped", None)
    assert status.entity("t")["quarantined"] == "1"
    assert status.entity("held")["reason"] == "schema change"
    bad = status.entity("bad")
    assert (bad["problem"]["code"], bad["to"]) == ("row.refused", "public.bad")
    assert int(bad["backlog"]) > 0
    assert bad["lag_ms"] > 0
    text = rowtide("status", pipeline.name, "--state", pipeline.state).stdout
    assert text.startswith(f"{pipeline.name}: stopped")
    assert "lag unknown, 1 in quarantine - needs a look: quarantine" in text


def test_a_frozen_or_killed_run_does_not_look_well(postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    with pipeline.running() as process:
        status_when(pipeline, state="active")
        # It may be frozen in the middle of a write, and so hold this lock.
        with closing(sqlite3.connect(pipeline.state / "store.db", timeout=PATIENCE)) as store:
            store.execute("BEGIN IMMEDIATE")
            process.send(signal.SIGSTOP)
            status = pipeline.command("status")
        assert (status["health"], status["lag_ms"]) == ("error", None)
        assert status["problem"]["code"] == "pipeline.unresponsive"
        assert status.entity()["state"] == "error"
        process.kill()
    status = pipeline.command("status")
    assert (status["health"], status.entity()["reason"]) == ("stopped", "stopped")
    assert pipeline.command("wait", expect=1).codes == ["pipeline.not_running"]


def test_a_pipeline_with_no_file_is_named_by_its_flags(source, postgres, tmp_path):
    flags = ["--from", source.url, "--to", postgres.url, "t", "--state", tmp_path / "state"]
    with Process("run", *flags) as process:
        process.wait_for_log("is active")
        source.execute("INSERT INTO t VALUES (4)")
        rowtide("wait", *flags)
        assert postgres.count("t") == 4
        name = rowtide("status", *flags, "--json")["name"]
        process.stop()
    rowtide("drop", name, "--state", tmp_path / "state")
    assert source.slots() == []


def test_a_hubs_pipeline_is_seen_through_its_api_or_its_folder(source, postgres, hub, on_hub):
    pipeline = on_hub(postgres, "t").run()
    local = pipeline.local
    assert local.command("status")["on_hub"] is True
    through_api = json.loads(pipeline.command("status", local.file, "--json").stdout)
    assert through_api["entities"][0].keys() == local.command("status").entity().keys()
    assert through_api["source"].endswith("/" + source.value("SELECT current_database()"))

    source.execute("INSERT INTO t VALUES (4)")
    pipeline.command("wait", local.name)
    local.assert_equal()
    source.execute("INSERT INTO t VALUES (5)")
    local.command("wait")
    local.assert_equal()

    pipeline.post("pause")
    assert "paused" in pipeline.command("wait", local.name, expect=1).stdout
    assert local.command("wait", expect=1).codes == ["entity.on_hold"]
    hub.kill()
    status = local.command("status")
    assert (status["health"], status.entity()["reason"]) == ("stopped", "paused")
