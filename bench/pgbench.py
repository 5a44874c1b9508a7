"""pgbench's own tables and transactions, beside a native subscription."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.race import Race
from bench.report import report
from bench.to_postgres import backlog, fresh_databases
from bench.workload import Workload, connect, execute
from devtools.shell import DevError, output

_CLIENTS = 4
_CHANGES_PER_TRANSACTION = 4
_LIVE_RATE = 500  # Transactions a second.

# Each transaction adds the same amount to all four.
_SUMS = """
    SELECT (SELECT sum(abalance) FROM pgbench_accounts),
           (SELECT sum(tbalance) FROM pgbench_tellers),
           (SELECT sum(bbalance) FROM pgbench_branches),
           (SELECT coalesce(sum(delta), 0) FROM pgbench_history)"""


@dataclass(frozen=True)
class Bank(Workload):
    """The tables at scale 1, and a backlog of `rows` changes. The history has no key."""

    @property
    def tables(self) -> list[str]:
        return [f"pgbench_{name}" for name in ("accounts", "branches", "tellers", "history")]

    @property
    def last_change_is_visible(self) -> str:
        return "SELECT EXISTS (SELECT FROM pgbench_accounts WHERE aid = 0)"

    def create(self, url: str) -> None:
        output("pgbench", "--initialize", "--init-steps=tp", url)

    def load(self, url: str) -> None:
        output("pgbench", "--initialize", url)

    def change(self, url: str) -> None:
        each = max(self.rows // _CHANGES_PER_TRANSACTION // _CLIENTS, 1)
        _transact(f"{url}?options=-csynchronous_commit%3Doff", f"--transactions={each}")
        self.mark_end(url)

    def mark_end(self, url: str) -> None:
        execute(url, "INSERT INTO pgbench_accounts VALUES (0, 1, 0)")


def _transact(url: str, *options: str) -> None:
    output("pgbench", "--no-vacuum", "--protocol=prepared", f"--client={_CLIENTS}", *options, url)


def _read_under_load(program: Path, seconds: int) -> dict[str, list[tuple[int, ...]]]:
    """The sums that a reader of each target sees while both follow the source."""
    bank = Bank(0)
    with (
        fresh_databases(bank) as databases,
        databases.pipeline(program) as pipeline,
        databases.subscription() as subscription,
    ):
        pipeline.catch_up()
        subscription.copy()
        seen: dict[str, list[tuple[int, ...]]] = {"Rowtide": [], "native subscription": []}
        with (
            pipeline.following(),
            connect(databases.ours) as ours,
            connect(databases.theirs) as theirs,
            ThreadPoolExecutor() as pool,
        ):
            load = pool.submit(
                _transact, databases.source, f"--rate={_LIVE_RATE}", f"--time={seconds}"
            )
            while not load.done():
                for reads, target in zip(seen.values(), (ours, theirs), strict=True):
                    reads.extend(target.execute(_SUMS))
            load.result()
        bank.mark_end(databases.source)
        pipeline.catch_up()
        subscription.apply_backlog()
        databases.require_equal(databases.ours, databases.theirs)
        return seen


def run(name: str, program: Path, rows: int, runs: int) -> None:
    race = Race("changes of pgbench", "native subscription", backlog, 1.0)
    race.run(name, program, Bank(rows // 5), runs)

    seconds = max(rows // 50_000, 3)
    print(f"{name}: reads of the balances during {seconds} s at {_LIVE_RATE} transactions a second")
    for contender, reads in _read_under_load(program, seconds).items():
        if len(set(reads)) < 2:
            raise DevError(f"the target of {contender} never changed while it was read")
        broken = sum(len(set(sums)) > 1 for sums in reads)
        verdict = f", goal 0: {'MISSED' if broken else 'met'}" if contender == "Rowtide" else ""
        remark = f" of {len(reads):,} reads{verdict}"
        report(f"unbalanced, {contender}", 100 * broken / len(reads), "%", remark)
    print("  every target equalled its source\n", flush=True)
