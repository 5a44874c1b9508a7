"""Faults of the machine that Rowtide runs on: its disk, its clock, and a second process."""

import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from devtools import install
from harness.faults import catalogue, foreign, hidden
from harness.waiting import wait_until

PAGE = 8192


def journal_of(trial):
    return trial.pipeline.state / "pipelines" / trial.pipeline.name / "journal.db"


def kill_with_a_backlog(trial):
    """Leaves changes that only the journal has, and all of it in the one file."""
    with trial.proxies["postgres"].stalled():
        trial.work(20)
        trial.workload.commit_huge()
        trial.source.wait_until_slot_passes_now()
        trial.kill()
        trial.proxies["postgres"].cut()
    for path in (journal_of(trial), trial.pipeline.state / "store.db"):
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


DAMAGE = {
    "value": lambda content: content.replace(b"note-", b"nose-"),
    # SQLite reads its map of pages only to free them, so the file opens as if it were sound.
    "page_map": lambda content: content[:PAGE] + bytes(PAGE) + content[2 * PAGE :],
    "header": lambda content: b"x" * 100 + content[100:],
    "cut_short": lambda content: content[: len(content) // 2],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_journal_is_given_up_for_a_resync(lab, damage):
    trial = lab.begin("postgres")
    kill_with_a_backlog(trial)
    journal = journal_of(trial)
    journal.write_bytes(DAMAGE[damage](journal.read_bytes()))

    trial.expects_resync = True
    trial.start()
    trial.wait_for_log("(resync)")
    assert "damaged" in trial.recent_log()
    trial.work()
    trial.judge()

    def is_trimmed():
        with closing(sqlite3.connect(journal)) as database:
            return not database.execute("SELECT offset FROM entries").fetchall()

    wait_until(is_trimmed, "the journal is trimmed again")


def test_a_journal_that_is_older_than_the_checkpoints(lab, tmp_path):
    """The slot goes back with it, as after a crash of the source, so only the offsets tell."""
    trial = lab.begin("postgres")
    slot, folder = trial.pipeline.slot, journal_of(trial).parent
    trial.kill()
    older = shutil.copytree(folder, tmp_path / "older")
    trial.source.execute(f"SELECT pg_copy_logical_replication_slot('{slot}', '{slot}_older')")
    trial.start()
    for _ in range(5):
        trial.workload.commit()
        trial.judge()
    trial.kill()
    shutil.rmtree(folder)
    older.rename(folder)
    active = f"SELECT active FROM pg_replication_slots WHERE slot_name = '{slot}'"
    wait_until(lambda: not trial.source.value(active), "the slot is free")
    trial.source.execute(
        f"SELECT pg_drop_replication_slot('{slot}')",
        f"SELECT pg_copy_logical_replication_slot('{slot}_older', '{slot}')",
        f"SELECT pg_drop_replication_slot('{slot}_older')",
    )

    trial.expects_resync = True
    with trial.proxies["postgres"].stalled():
        trial.start()
        for _ in range(8):  # The journal grows past the checkpoint before the lane can look.
            trial.workload.commit()
            trial.source.wait_until_slot_passes_now()
    trial.judge()


def test_a_damaged_store_stops_the_start_and_its_fix_works(lab):
    trial = lab.begin("postgres")
    kill_with_a_backlog(trial)
    trial.workload.trim_ledger(keep=1)
    store = trial.pipeline.state / "store.db"
    store.write_bytes(DAMAGE["header"](store.read_bytes()))

    refusal = trial.pipeline.catch_up(expect=1)
    assert refusal.codes == ["store.damaged"]
    assert all(
        word in refusal.complaint for word in ("delete the file", "rowtide drop", "rowtide run")
    )

    store.unlink()
    trial.pipeline.command("drop")
    # The tables that Rowtide made are known by their signatures. The other has rows to ask about.
    asking = trial.pipeline.catch_up(expect=1)
    assert asking.codes == [asking.entity("shared")["problem"]["code"]] == ["entity.needs_approval"]
    trial.pipeline.assert_equal("ledger", "busy", "shifting", without=hidden.RULES)
    assert trial.targets["postgres"].rows("shared", "id")[-1] == (foreign.KEYS[-1],)


@pytest.mark.long
def test_a_full_disk(lab, tmp_path):
    """The disk is a tmpfs that only this process can see."""
    trial = lab.prepare("postgres", "mongodb")
    state, program = trial.pipeline.state, trial.program
    state.mkdir()
    trial.program = tmp_path / "on-a-small-disk"
    trial.program.write_text(
        f"""#!/bin/sh
        exec unshare --map-root-user --mount sh -c \\
          'mount -t tmpfs -o size=32m tmpfs {state} && exec "$0" "$@"' {program} "$@"
        """
    )
    trial.program.chmod(0o755)
    trial.start()
    trial.work()
    trial.judge()

    ballast = Path(f"/proc/{trial.process.pid}/root{state}/ballast")
    for _ in range(2):
        with suppress(OSError):
            ballast.write_bytes(bytes(32 << 20))
        trial.workload.add_column(default=7)
        trial.work_until(
            lambda: trial.workload.commit_huge() or "disk is full" in trial.recent_log(),
            "the full disk was reported",
        )
        ballast.unlink()
        trial.work()
        trial.judge()


@pytest.mark.parametrize("to", ["postgres", pytest.param("cassandra", marks=pytest.mark.long)])
def test_a_clock_set_back(lab, tmp_path, to):
    install.debian_packages("libfaketime")
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    offset = tmp_path / "offset"
    offset.write_text("+0")
    faked = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }

    def set_back(hours):
        offset.with_name("next").write_text(f"-{hours}h")
        offset.with_name("next").rename(offset)
        return int(subprocess.check_output(["date", "+%s"], env=faked))

    trial = lab.prepare(to)
    trial.pipeline.env |= faked
    trial.start()
    trial.judge()
    assert set_back(1) - set_back(2) > 3000
    catalogue.inflict(trial, [])
    set_back(3)
    catalogue.inflict(trial, [("sigkill", catalogue.sigkill)])


def test_a_second_process_on_one_state_folder(lab):
    trial = lab.begin("postgres")
    assert trial.pipeline.catch_up(expect=1).codes == ["state.locked"]
    catalogue.inflict(trial, [])


def test_a_second_process_on_one_slot_writes_nothing_until_the_first_is_gone(lab, tmp_path):
    """As when a machine is cloned. The clone's backlog is out of date."""
    trial = lab.begin("postgres")
    kill_with_a_backlog(trial)
    cloned_state = shutil.copytree(trial.pipeline.state, tmp_path / "clone")
    trial.start()
    trial.workload.commit("DELETE FROM busy WHERE id >= 1000")
    catalogue.inflict(trial, [])

    trial.pipeline.state = cloned_state
    clone = trial.enter_context(trial.spawn())
    clone.wait_for_log("Another session is reading the slot")
    trial.judge()

    trial.kill()
    trial.process, trial.expects_resync = clone, True
    trial.work()
    trial.judge()
