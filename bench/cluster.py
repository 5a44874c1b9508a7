"""What a cluster costs one hub, and what more hubs bring."""

import os
import secrets
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from bench import report
from bench.hub_process import PIPELINE, Hub, serving
from bench.measure import Sample, take_turns, wait_for
from bench.workload import EVENTS, Workload, connect, execute, settle
from devtools import servers
from devtools.servers import Server
from devtools.shell import CORES, say

_ONE_HUB_GOAL = 0.6
_THREE_HUBS_GOAL = 2.5
_SLOW_TABLES = 96
_SLOW_ROUNDS = 20
_SECONDS_PER_WRITE = 0.125


@contextmanager
def _hubs(program: Path, brokers: Server | None, count: int) -> Iterator[Hub]:
    """Gives the first. With no brokers, it is on its own."""
    with ExitStack() as stack:
        flags: list[str] = []
        if brokers:
            store = stack.enter_context(servers.start("postgres"))
            key = Path(stack.enter_context(tempfile.TemporaryDirectory()), "hub.key")
            key.write_text(secrets.token_hex(32))
            flags = ["--store", store.url, "--journal", brokers.url, "--key-file", str(key)]
        first, *_ = [stack.enter_context(serving(program, *flags)) for _ in range(count)]
        while brokers and not _has_equal_shares(first, count):
            time.sleep(0.2)
        yield first


def _has_equal_shares(hub: Hub, count: int) -> bool:
    cluster = hub.call("GET", "cluster")[0]
    return [each["shares"] for each in cluster["hubs"]] == [cluster["shares"] // count] * count


@contextmanager
def _following(hub: Hub, workload: Workload, **changes: int) -> Iterator[tuple[str, str]]:
    """Gives a source and a target that has its first copy, and compares them afterwards."""
    with servers.start("postgres") as source, servers.start("postgres") as target:
        workload.load(source.url)
        # A group would keep several tables on one hub.
        settings = {"atomicity": "table"} if workload.table_count > 1 else {}
        targets = {"main": {"url": target.url, **settings}}
        ends: dict[str, object] = {"source": source.url, "targets": targets}
        ends["defaults"] = {"changes": changes} if changes else {}
        hub.call(
            "PUT", f"{PIPELINE}?start=true", {"document": ends | {"entities": workload.tables}}
        )
        hub.watch(lambda counts: counts["active"] == workload.table_count, pause=0.5)
        yield source.url, target.url
        workload.require_copied(source.url, target.url)


def _apply_backlog(program: Path, brokers: Server | None, rows: int) -> Sample:
    """The changes gather in the source's log while its sender is kept from reading them."""
    workload = Workload(rows)
    with _hubs(program, brokers, 1) as hub, _following(hub, workload) as (source, target):
        with _sender_frozen(source):
            workload.change(source)
            settle(target)
        began, cpu_before = time.monotonic(), hub.cpu_seconds()
        wait_for(target, workload.last_change_is_visible)
        return Sample(time.monotonic() - began, hub.cpu_seconds() - cpu_before)


@contextmanager
def _sender_frozen(source: str) -> Iterator[None]:
    with connect(source) as connection:
        (pid,) = next(connection.execute("SELECT active_pid FROM pg_replication_slots"))
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def _write_slowly(program: Path, brokers: Server, count: int) -> Sample:
    """Every table gains rows faster than the target can follow. Updates would be folded."""
    workload = Workload(_SLOW_TABLES, table_count=_SLOW_TABLES)
    # A large batch would take seconds, and the last few would leave most lanes idle.
    with (
        _hubs(program, brokers, count) as hub,
        _following(hub, workload, batch_rows=1) as (source, target),
    ):
        execute(
            target,
            f"""CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_sleep({_SECONDS_PER_WRITE}); RETURN NEW; END'""",
            *(
                f"""CREATE TRIGGER slow BEFORE INSERT ON {table}
                    FOR EACH ROW EXECUTE FUNCTION dawdle();
                    ALTER TABLE {table} ENABLE ALWAYS TRIGGER slow"""
                for table in workload.tables
            ),
        )
        every_row = " UNION ALL ".join(f"SELECT FROM {table}" for table in workload.tables)
        began = time.monotonic()
        for key in range(2, 2 + _SLOW_ROUNDS):
            inserts = (workload.shape.insert(table, key, key) for table in workload.tables)
            execute(source, ";".join(inserts))
            time.sleep(_SECONDS_PER_WRITE)
        rows = _SLOW_TABLES * (1 + _SLOW_ROUNDS)
        wait_for(target, f"SELECT count(*) = {rows} FROM ({every_row}) AS rows")
        return Sample(time.monotonic() - began)


def run(_name: str, program: Path, rows: int, runs: int) -> None:
    with servers.start_kafka(quick=False) as brokers:
        say("cluster: warming up the broker")
        _apply_backlog(program, brokers, rows)
        backlogs, slow = [], []
        for number in range(runs):
            say(f"cluster: run {number + 1} of {runs}")
            backlog = partial(_apply_backlog, program, rows=rows)
            backlogs.append(take_turns(number, partial(backlog, brokers), partial(backlog, None)))
            writing = partial(_write_slowly, program, brokers)
            slow.append(take_turns(number, partial(writing, 3), partial(writing, 1)))

    for title, rounds, work, names, goal in (
        (
            f"changes to {EVENTS.name}",
            backlogs,
            rows,
            ("in a cluster", "on its own"),
            _ONE_HUB_GOAL,
        ),
        ("slow writes", slow, _SLOW_TABLES * _SLOW_ROUNDS, ("three", "one"), _THREE_HUBS_GOAL),
    ):
        ours, theirs = [each.rowtide for each in rounds], [each.peer for each in rounds]
        print(f"cluster: {work:,} {title}, median of {runs} on {CORES} cores")
        report.report_samples(f"hubs: {names[0]}", ours, work)
        report.report_samples(f"hubs: {names[1]}", theirs, work)
        speed = report.median_seconds(theirs) / report.median_seconds(ours)
        report.report_at_least("speed", speed, "x", goal)
    print("  every target equalled its source\n", flush=True)
