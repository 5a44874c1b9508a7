"""What a person sees: help, progress bars and the reference of settings."""

import os
import pty
import re
import select
import subprocess
import termios
from pathlib import Path

import pytest

from harness.load import create_busy_table
from harness.program import environment, rowtide
from harness.waiting import PATIENCE, wait_until

COMMANDS = ["run", "check", "plan", "verify", "resync", "quarantine", "drop", "connectors"]


def test_help_lists_the_commands():
    text = rowtide("--help").stdout
    assert [command for command in COMMANDS if not re.search(rf"^\s+{command}\b", text, re.M)] == []
    assert re.search(r"\d+\.\d+\.\d+", rowtide("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS[:-1])
def test_help_shows_examples(command):
    _, _, examples = rowtide(command, "--help").stdout.partition("Example")
    assert f"rowtide {command} " in examples


def test_the_reference_of_settings_is_current():
    page = Path(__file__).parents[3] / "docs" / "settings.md"
    assert page.read_text("utf-8") == rowtide("connectors").stdout, (
        "run: rowtide connectors > docs/settings.md"
    )


def test_a_terminal_gets_progress_bars(new_pipeline, source, postgres):
    create_busy_table(source, "t", 2000)
    postgres.database.execute("CREATE TABLE t (id int PRIMARY KEY, n int, note text)")
    pipeline = new_pipeline(postgres, {"table": "t", "copy": {"batch_rows": 100, "writers": 1}})
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    seen = bytearray()

    def shows(pattern):
        while select.select([screen], [], [], 0)[0]:
            seen.extend(os.read(screen, 65536))
        return re.search(pattern, seen.decode(errors="replace"))

    with postgres.database.connect(autocommit=False) as obstacle:
        # Keeps the copy half done until its bar has been seen.
        obstacle.execute("INSERT INTO t VALUES (1050)")
        process = subprocess.Popen(
            [os.environ["ROWTIDE"], *pipeline.arguments("run")],
            env=environment({"TERM": "xterm", "LANG": "C.UTF-8"}),
            stdout=terminal,
            stderr=terminal,
        )
        try:
            wait_until(lambda: shows(r"public\.t.*[1-9]\d%.*/s"), "a bar with its rate is drawn")
            obstacle.rollback()
            wait_until(lambda: shows(r"public\.t.*active.*lag"), "the lag is shown")
            assert b"\x1b[" in seen
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            print(seen[-2000:].decode(errors="replace"))
            process.kill()
            process.wait()
            os.close(screen)
            os.close(terminal)
