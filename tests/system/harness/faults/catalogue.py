"""Faults that can befall any trial, again and again. Each leaves Rowtide running, to recover."""

import shutil
import signal
import time

from harness.faults import failpoints
from harness.faults.sql_workload import PostgresWorkload
from harness.faults.workload import NOTE
from harness.servers import outage

# Their protocols have no commit, so a write counts once it arrives.
UNCOMMITTED = ("mongodb", "cassandra", "kafka")
# These cannot refuse a write that a proxy has held back. docs/guarantees.md says so.
UNFENCED = ("mongodb", "kafka")
# These wait for the locks of a session that a proxy keeps open, where the others end it.
PATIENT = ("singlestore", "redshift")


def _linger(trial, most_seconds):
    until = time.monotonic() + trial.chance.uniform(0, most_seconds)
    trial.work_until(lambda: time.monotonic() >= until, "the fault is over")
    trial.work()


def _commit_marker(target):
    return NOTE.encode() if target in UNCOMMITTED else b"COMMIT"


def sigkill(trial):
    trial.kill()
    trial.work()
    trial.start()


def sigkill_in_a_huge_transaction(trial):
    trial.failpoints.arm("after_journal_append", "hold")
    trial.reach("after_journal_append")
    trial.workload.commit_huge()
    for _ in range(2):
        trial.failpoints.arm("before_confirm", "hold")
        trial.failpoints.release("after_journal_append")
        trial.reach("before_confirm")
        trial.failpoints.arm("after_journal_append", "hold")
        trial.failpoints.release("before_confirm")
        trial.reach("after_journal_append")
    trial.restart()


def sigkill_in_a_copy(trial):
    trial.judge()
    trial.failpoints.arm("after_phase", "hold", "shifting")
    _backfill(trial)
    trial.reach("after_phase")
    trial.failpoints.arm("before_write", "kill", "shifting")
    trial.failpoints.release("after_phase")
    trial.reach("before_write")
    sigkill(trial)


def sigstop(trial):
    trial.process.send(signal.SIGSTOP)
    trial.endure()
    _linger(trial, 1)
    trial.process.send(signal.SIGCONT)


def cut(trial, system):
    trial.proxies[system].cut()


def stall(trial, system):
    with trial.proxies[system].stalled():
        trial.endure(cut_off=system)
        _linger(trial, 1)


def black_hole(trial, system):
    with trial.proxies[system].black_hole():
        trial.endure(cut_off=system)
        _linger(trial, 1)


def lost_commit_reply(trial, target):
    trap = trial.proxies[target].drop_reply_to(_commit_marker(target))
    trial.work_until(trap.has_sprung, "a commit was sent")


def late_write(trial, target):
    trap = trial.proxies[target].withhold(_commit_marker(target))
    trial.work_until(trap.has_sprung, "a commit was sent")
    trial.work(30)
    if target in PATIENT:
        _linger(trial, 3)
    else:
        trial.judge(target)
    trap.deliver()
    trial.judge(target)


def _go_without(trial, system):
    trial.endure(down=system)
    trial.workload.disconnect() if system == "source" else trial.work()


def server_restart(trial, system):
    with outage(trial.system(system).server):
        _go_without(trial, system)
    trial.reconnect(system)


def server_crash(trial, system):
    server = trial.system(system).server
    server.crash()
    _go_without(trial, system)
    server.start()
    trial.reconnect(system)


def lost_slot(trial):
    trial.judge()  # Otherwise a resync could still be to come for the last gap.
    trial.expects_resync = True
    with trial.proxies["source"].stalled():
        trial.source.drop_slots()
        trial.work()
        trial.workload.trim_ledger(keep=5)
        trial.workload.mark_every_table()


def restored_backup(trial):
    state = trial.pipeline.state
    trial.kill()
    backup = shutil.copytree(state, state.with_name("backup"))
    trial.start()
    trial.work()
    trial.judge()
    trial.kill()
    shutil.rmtree(state)
    backup.rename(state)
    trial.expects_resync = True
    trial.work()
    trial.workload.mark_every_table()
    trial.start()


def _backfill(trial):
    trial.workload.backfill()


def _doubt_the_keys(trial):
    """New values alone are cured by a copy that deletes nothing."""
    if trial.workload.system == "postgres":
        trial.source.execute("ALTER TABLE shifting ALTER id TYPE int USING id + 0")
    elif trial.workload.system == "mongodb":
        _backfill(trial)  # It replaces the collection.
    else:
        trial.kill()
        trial.workload.commit()
        trial.source.make_offsets_stale()
        trial.expects_resync = True
        trial.start()


# What brings Rowtide to each durable step, where the usual traffic does not.
CAUSES = {
    "attach": lost_slot,
    "chunk_done": _backfill,
    "create": lambda trial: trial.workload.add_column(),
    "ddl": lambda trial: trial.workload.add_column(),
    "empty": lambda trial: trial.workload.truncate(),
    "mend": lambda trial: trial.workload.lose_a_partition(),
    "phase": _backfill,
    "resync": _backfill,
    "sweep": _doubt_the_keys,
}
PIPELINE_STEPS = ("attach", "confirm", "journal_append", "trim")
NOT_FOR_EVENTS = ("ddl", "empty", "sweep")


def at_failpoint(trial, point, action, target):
    step = point.partition("_")[2]
    if step in CAUSES:
        trial.judge()  # An entity that is being copied anyway would skip the step.
    trial.failpoints.arm(point, action, "" if step in PIPELINE_STEPS else f"{target}:")
    if step in CAUSES:
        CAUSES[step](trial)
    trial.reach(point)
    if action == "kill":
        sigkill(trial)


def _named(fault, *arguments):
    return " ".join([fault.__name__, *arguments]), lambda trial: fault(trial, *arguments)


def has_gaps(trial):
    """Whether it may lose its place. Consumers of Kafka would then keep deleted rows."""
    return isinstance(trial.workload, PostgresWorkload) and "kafka" not in trial.targets


def failpoint_faults(trial, action):
    """By name. A quarantine needs a target that refuses rows, and has a test of its own."""
    found = []
    for point in failpoints.POINTS:
        step = point.partition("_")[2]
        if step == "quarantine" or (step == "attach" and not has_gaps(trial)):
            continue
        if step == "empty" and not hasattr(trial.workload, "truncate"):
            continue
        if step == "mend" and not hasattr(trial.workload, "lose_a_partition"):
            continue
        for target in ["pipeline"] if step in PIPELINE_STEPS else trial.targets:
            if target != "kafka" or step not in NOT_FOR_EVENTS:
                found.append(_named(at_failpoint, point, action, target))
    return dict(found)


def network_faults(trial):
    found = [_named(fault, system) for fault in (cut, stall) for system in trial.proxies]
    found += [_named(lost_commit_reply, target) for target in trial.targets]
    return dict([*found, _named(sigstop)])


def slow_faults(trial):
    """Those that take Rowtide a time limit or a server's start to get over."""
    found = [_named(black_hole, system) for system in trial.proxies]
    found += [_named(late_write, target) for target in trial.targets if target not in UNFENCED]
    found += [_named(server_restart, system) for system in trial.proxies]
    # The test server keeps no promise of durability: see `quick` in docs/development.md.
    found += [_named(server_crash, system) for system in trial.proxies if system != "cassandra"]
    return dict(found + [_named(lost_slot)] * has_gaps(trial))


def fatal_faults(trial):
    found = [_named(f) for f in (sigkill, sigkill_in_a_copy, sigkill_in_a_huge_transaction)]
    return dict(found + [_named(restored_backup)] * has_gaps(trial))


KINDS = {
    "kill": lambda trial: failpoint_faults(trial, "kill"),
    "fail": lambda trial: failpoint_faults(trial, "fail"),
    "process": fatal_faults,
    "network": network_faults,
    "slow": slow_faults,
}


def inflict(trial, faults):
    """`faults` are (name, fault). They overlap with each other's recovery and with DDL."""
    for name, fault in faults:
        trial.work()
        if trial.chance.random() < 0.1:
            trial.workload.alter()
        if trial.workload.bank and trial.chance.random() < 0.1:
            trial.workload.bank.forget_visits()
        trial.history.append(name)
        fault(trial)
    trial.work()
    trial.judge()
    trial.workload.trim_ledger()
