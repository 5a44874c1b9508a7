"""The state folder of the last release's `run` opens whole, and goes on with no new copy."""

import os
import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from harness.database import unique_name
from harness.faults.laboratory import EVERY_TARGET, Laboratory
from harness.program import rowtide
from harness.released import assert_went_on, the_release
from harness.waiting import wait_until

STRICT = ("postgres", "mariadb")


@pytest.fixture
def lab(tmp_path, servers, topics, seed):
    with Laboratory(tmp_path, servers, SimpleNamespace(topics=topics), seed) as laboratory:
        yield laboratory
        print(laboratory.account())


def leave_a_backlog(trial, program):
    """Of changes, masked and skipped values among them, that only the release's journal has."""
    trial.program, trial.may_journal_secrets = program, True
    with ExitStack() as stalled:
        for name in trial.targets:
            stalled.enter_context(trial.proxies[name].stalled())
        trial.start()
        trial.work(45)  # Some are rolled back.
        trial.workload.mark_every_table()
        journal = trial.pipeline.state / "pipelines" / trial.pipeline.name
        last = trial.workload.commit()
        wait_until(lambda: is_in_a_file(journal, last), "the backlog is in the journal")
        trial.kill()
        for name in trial.targets:
            trial.proxies[name].cut()


def is_in_a_file(folder, text):
    return any(text.encode() in file.read_bytes() for file in folder.iterdir())


def go_on(trial, expect=0):
    trial.work()
    entities = trial.pipeline.catch_up(expect)["entities"]
    assert_went_on(*entities)
    assert all(e["changes_applied"] > 30 for e in entities if e["table"].endswith(".ledger"))
    trial.program = os.environ["ROWTIDE"]
    trial.start()
    trial.work()
    trial.judge()
    trial.kill()


def test_every_target_goes_on_with_its_backlog_and_quarantine(lab):
    trial = lab.prepare(*(name for name in EVERY_TARGET if name != "mysql8"))
    pipeline, source = trial.pipeline, trial.source
    source.execute("CREATE TABLE strict (id int PRIMARY KEY, n int)")
    pipeline.config["entities"] += [
        {"table": "strict", "target": name, "on_bad_row": "quarantine"} for name in STRICT
    ]
    with the_release() as program:
        pipeline.catch_up()
        for name in STRICT:
            trial.targets[name].forbid_negative("strict", "n")
        source.execute("INSERT INTO strict VALUES (1, 1), (2, -2)")
        pipeline.catch_up(expect=3)
        parked = pipeline.quarantined()
        leave_a_backlog(trial, program)

    pipeline.command("check")
    go_on(trial, expect=3)
    assert len(parked) == len(STRICT)
    assert pipeline.quarantined() == parked
    for name in STRICT:
        trial.targets[name].allow_negative("strict")
    pipeline.command("quarantine retry")
    pipeline.assert_equal("strict", targets=STRICT)


@pytest.mark.parametrize("kind", ["singlestore", "mongodb"])
def test_the_other_sources_go_on(lab, kind):
    trial = lab.prepare("postgres", source=kind)
    with the_release() as program:
        trial.pipeline.catch_up()
        leave_a_backlog(trial, program)
    go_on(trial)


def test_a_backup_goes_on_with_its_backlog(lab, tmp_path):
    trial = lab.prepare("postgres")
    state = trial.pipeline.state
    with the_release() as program:
        trial.pipeline.catch_up()
        leave_a_backlog(trial, program)
        rowtide("backup", tmp_path / "backup", "--state", state)
    shutil.rmtree(state)
    rowtide("restore", tmp_path / "backup", "--state", state)
    go_on(trial)


@pytest.mark.parametrize("runs_first", [False, True])
def test_a_slot_that_the_file_named_is_still_its_own(
    new_pipeline, source, postgres, small_table, runs_first
):
    pipeline = new_pipeline(postgres, "t")
    pipeline.config["source"] = {"url": source.url, "slot": unique_name("own")}
    with the_release():
        pipeline.sync()
    if runs_first:
        source.execute("UPDATE t SET n = 0")
        assert_went_on(pipeline.sync().entity())
    pipeline.command("drop")
    assert source.leftovers() == []


@pytest.mark.parametrize("theirs_is", ["older", "newer"])
def test_a_slot_that_the_file_names_only_now_is_not(
    new_pipeline, source, postgres, small_table, theirs_is
):
    pipeline, theirs = new_pipeline(postgres, "t"), unique_name("theirs")
    if theirs_is == "older":
        source.create_slot(theirs)
    with the_release():
        pipeline.sync()
    if theirs_is == "newer":
        source.create_slot(theirs)
    pipeline.config["source"] = {"url": source.url, "slot": theirs}
    assert pipeline.catch_up(expect=1).codes == ["postgres.slot_exists"]
    pipeline.command("drop")
    assert source.leftovers() == [theirs]


@pytest.mark.parametrize("had_rows", [True, False])
def test_a_sweep_asks_first_if_the_table_had_rows_of_its_own(
    new_pipeline, source, postgres, small_table, had_rows
):
    """The release kept no record of which rows those are."""
    postgres.database.execute("CREATE TABLE t (id int PRIMARY KEY, n int, v text)")
    if had_rows:
        postgres.insert("t", id=100)
    pipeline = new_pipeline(postgres, "t")
    with the_release():
        pipeline.catch_up()
    assert_went_on(pipeline.catch_up().entity())

    source.drop_slots()
    source.execute("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (4)")
    if had_rows:
        for _ in range(2):
            assert pipeline.catch_up(expect=1).codes == ["entity.needs_approval"]
            assert postgres.rows("t", "id") == [(1,), (2,), (3,), (4,), (100,)]
        pipeline.command("approve")
    pipeline.sync()
