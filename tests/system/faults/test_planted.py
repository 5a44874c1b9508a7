"""Tests the tests: with each planted defect switched on, the judge must object."""

import pytest

from harness.faults import catalogue, failpoints
from harness.faults.approver import NeedlessQuestion
from harness.faults.bank import HalfApplied
from harness.faults.foreign import LostForeignRow
from harness.faults.hidden import Leaked
from harness.faults.trial import Diverged, NeedlessResync
from harness.faults.workload import TABLES


def killed_at(point, subject=""):
    def scenario(trial):
        trial.failpoints.arm(point, "kill", subject)
        trial.reach(point)

    return scenario


def delete_while_held(trial, point):
    """Of the row that was being inserted, so that a replay has both changes in one batch."""
    trial.source.execute("INSERT INTO busy VALUES (500)")
    trial.wait_at(point)
    trial.source.execute("DELETE FROM busy WHERE id = 500")
    trial.source.wait_until_slot_passes_now()


def replay_of_a_longer_batch(trial):
    trial.failpoints.arm("before_checkpoint", "hold", "busy")
    delete_while_held(trial, "before_checkpoint")


def commit_after_its_replay(trial):
    trap = trial.proxies["postgres"].withhold(b"COMMIT")
    trial.failpoints.arm("after_create", "hold", "busy")
    delete_while_held(trial, "after_create")
    trial.failpoints.arm("after_checkpoint", "hold", "busy")
    trial.failpoints.release("after_create")
    trial.wait_at("after_checkpoint")
    trap.deliver()


def trim_behind_a_slow_target(trial):
    trial.failpoints.arm("before_write", "hold", "ledger")
    trial.reach("before_write")
    for _ in range(2):  # The first may have chosen what to trim before that batch came.
        trial.failpoints.arm("after_trim", "fail")
        trial.reach("after_trim")


def gap(trial):
    catalogue.lost_slot(trial)
    trial.wait_for_log("(resync)")


def rewrite(trial):
    trial.source.execute("ALTER TABLE shifting ALTER n TYPE int USING n + 1")


def transfers_under_audit(trial):
    trial.judge()
    trial.failpoints.arm("before_write", "hold", "savings")
    trial.reach("before_write")
    trial.wait_for_audits()
    trial.failpoints.release("before_write")


def commit_with_no_checkpoint(trial):
    trial.judge()
    killed_at("before_checkpoint", "slips")(trial)


SCENARIOS = {
    "commit_each_table": (transfers_under_audit, HalfApplied),
    "keyless_trusts_store": (commit_with_no_checkpoint, Diverged),
    "checkpoint_before_write": (killed_at("before_write", "ledger"), Diverged),
    "chunk_done_before_write": (catalogue.sigkill_in_a_copy, Diverged),
    "confirm_before_journal": (killed_at("before_journal_append"), NeedlessResync),
    "fold_cancels": (replay_of_a_longer_batch, Diverged),
    "no_fence": (commit_after_its_replay, Diverged),
    "refill_forgets_masks": (rewrite, Leaked),
    "resync_skips_sweep": (gap, Diverged),
    "sweep_takes_foreign_rows": (gap, LostForeignRow),
    "trim_ignores_checkpoints": (trim_behind_a_slow_target, NeedlessResync),
}
NEED_THE_BANK = ("commit_each_table", "keyless_trusts_store")


def play(lab, defect, is_planted):
    trial = lab.prepare("postgres", with_bank=defect in NEED_THE_BANK)
    trial.pipeline.catch_up()
    trial.pipeline.env["ROWTIDE_DEFECT"] = defect if is_planted else ""
    trial.start()
    trial.process.wait_for_log("is active", times=len(TABLES))
    SCENARIOS[defect][0](trial)
    return trial


@pytest.mark.parametrize("defect", failpoints.DEFECTS)
def test_the_defect_is_caught(lab, defect):
    trial = play(lab, defect, is_planted=True)
    with pytest.raises(SCENARIOS[defect][1]):
        trial.judge_when_caught_up()


@pytest.mark.parametrize("defect", failpoints.DEFECTS)
def test_the_same_passes_without_it(lab, defect):
    play(lab, defect, is_planted=False).judge_when_caught_up()


def test_a_large_delete_is_approved_only_if_the_workload_made_it(lab):
    trial = lab.begin("postgres")
    for _ in range(120):
        trial.workload.commit()
    catalogue.lost_slot(trial)
    trial.judge()
    assert set(trial.approver.approved) == {"ledger"}

    trial.source.execute("INSERT INTO busy SELECT generate_series(5000, 5200)")
    trial.judge()
    trial.kill()
    trial.source.drop_slots()
    trial.source.execute("DELETE FROM busy")
    trial.expects_resync = True
    trial.start()
    with pytest.raises(NeedlessQuestion):
        trial.judge()


def test_a_secret_in_the_state_folder_is_found(lab):
    trial = lab.begin("postgres")
    secret = trial.source.value("SELECT pin FROM ledger WHERE id = 1")
    (trial.pipeline.state / "pipelines" / "spilled").write_text(secret)
    with pytest.raises(Leaked, match="spilled"):
        trial.judge()


def test_the_release_has_no_failpoints(lab):
    trial = lab.prepare("postgres")
    for point in failpoints.POINTS:
        trial.failpoints.arm(point, "kill")
    trial.pipeline.catch_up()
    assert not any(map(trial.failpoints.was_reached, failpoints.POINTS))
