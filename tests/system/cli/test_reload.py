"""SIGHUP: a plain `run` reloads its file, and only a closed terminal ends it."""

import os
import pty
import signal
import subprocess

import pytest

from harness.database import change_url
from harness.program import environment, rowtide
from harness.relay import Relay
from harness.waiting import PATIENCE, eventually

pytestmark = pytest.mark.usefixtures("small_table")

RELOADED = "It has reloaded its file."
REFUSED = "reload.refused"


def hang_up(pipeline, process, outcome, text=None):
    """Saves the pipeline's file, or else this text, and waits for the answer to SIGHUP."""
    pipeline.arguments("run")
    if text:
        pipeline.file.write_text(text)
    before = process.log.count(outcome)
    process.send(signal.SIGHUP)
    process.wait_for_log(outcome, times=before + 1)


def test_edits_take_effect_and_lose_nothing(source, postgres, new_pipeline):
    source.execute("CREATE TABLE u (id int PRIMARY KEY, v text); INSERT INTO u VALUES (1, 'a')")
    pipeline = new_pipeline(postgres, "t")
    reader = "SELECT active_pid FROM pg_replication_slots WHERE slot_name = %s"

    def edit(**settings):
        pipeline.config |= settings
        source.execute("INSERT INTO t SELECT max(id) + 1 FROM t")
        hang_up(pipeline, process, RELOADED)
        source.execute("INSERT INTO t SELECT max(id) + 1 FROM t")
        pipeline.command("wait")
        pipeline.assert_equal("t")

    with pipeline.running() as process:
        pipeline.command("wait")
        session = source.value(reader, [pipeline.slot])
        hang_up(pipeline, process, "Its file has not changed.")
        edit(entities=["t", "u"])
        pipeline.assert_equal("u")
        edit(entities=["t", {"table": "u", "to": "w"}])
        pipeline.assert_equal("u", to="w")
        edit(entities=["t", {"table": "u", "to": "w", "columns": {"v": {"name": "x"}}}])
        assert postgres.rows("w", "x") == [("a",)]

        edit(entities=["t"], memory="300MB")
        assert source.value(reader, [pipeline.slot]) != session
        assert source.published_tables() == ["t"]
        assert pipeline.command("status").entity()["rows_copied"] == "3"


def test_an_added_table_does_not_disturb_the_others(source, postgres, new_pipeline):
    source.execute("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)")
    pipeline = new_pipeline(postgres, "t")
    with pipeline.running() as process:
        pipeline.config["entities"].append("u")
        assert pipeline.command("wait", expect=1).codes == ["pipeline.file_changed"]
        hang_up(pipeline, process, RELOADED)
        pipeline.command("wait")
        pipeline.assert_equal()
        assert process.log.count("is active") == 2


def test_a_bad_edit_is_reported_and_the_pipeline_runs_on(source, postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    good = pipeline.config
    wrong_login = change_url(postgres.url, user="postgres", password="wrong-secret")
    with pipeline.running() as process:
        hang_up(pipeline, process, REFUSED, text="entities: [")
        for edit, code in [
            ({"name": "other"}, "reload.other_name"),
            ({"follow": False}, "reload.stops_following"),
            ({"entities": ["t", "nowhere"]}, "source.table_missing"),
            ({"entities": [{"table": "t", "where": "x = 1"}]}, "mapping.unknown_column"),
            ({"targets": {"main": wrong_login}}, "postgres."),
        ]:
            pipeline.config = good | edit
            hang_up(pipeline, process, REFUSED)
            assert code in process.log
        pipeline.config = good
        source.execute("INSERT INTO t VALUES (4)")
        pipeline.command("wait")
        pipeline.assert_equal()
        assert process.log.count("is active") == 1
        assert "wrong-secret" not in process.log


def test_a_start_that_cannot_reach_its_source_takes_the_mended_file(source, postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync()
    with Relay(source.url) as gone:
        pipeline.config["source"] = gone.url
    source.execute("INSERT INTO t VALUES (4)")
    with pipeline.spawn() as process:
        process.wait_for_log("postgres.unreachable")
        status = pipeline.command("status")
        assert (status["health"], status["lag_ms"]) == ("error", None)
        assert status.entity()["state"] == "error"
        pipeline.config["source"] = source.url
        hang_up(pipeline, process, "is active")
        pipeline.command("wait")
        pipeline.assert_equal()


def test_a_hub_outlives_sighup(hub):
    hub.process.send(signal.SIGHUP)
    hub.process.wait_for_log("SIGHUP changes nothing")
    hub.stop()


def test_a_closed_terminal_stops_a_run(postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    screen, terminal = pty.openpty()
    command = ["setsid", "--ctty", "env", "--default-signal=HUP", os.environ["ROWTIDE"]]
    with subprocess.Popen(
        [*command, *map(str, pipeline.arguments("run"))],
        env=environment(),
        stdin=terminal,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            os.close(terminal)

            def is_active():
                status = rowtide(*pipeline.arguments("status"), expect=None)
                assert ": active" in status.stdout

            eventually(is_active)
            os.close(screen)
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
