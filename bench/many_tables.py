"""What each table costs: at a restart, in a backlog, in a resync and in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import chart
from bench.measure import Sample, wait_for
from bench.pipeline import Pipeline
from bench.report import (
    MEMORY_GOAL_MB,
    median_cpu_seconds,
    median_seconds,
    peak_mb,
    report,
    report_at_least,
    report_samples,
    report_under,
)
from bench.to_postgres import Databases, fresh_databases
from bench.workload import EVENTS, Workload, connect, execute
from devtools.shell import CORES

_FACTOR = 10
_LINEAR_GOAL = 13
_CPU_GOAL_MICROSECONDS = 20
_ROWS_EACH = 10

_CATALOG_ROWS = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_sys_tables"
# A session reports its counts as it ends.
_IS_ALONE = """SELECT count(*) = 1 FROM pg_stat_activity
               WHERE datname = current_database() AND backend_type <> 'autovacuum worker'"""


def _workload(tables: int) -> Workload:
    return Workload(tables * _ROWS_EACH, table_count=tables)


@dataclass(frozen=True)
class _Trial:
    """A pipeline that has copied its tables."""

    databases: Databases
    pipeline: Pipeline

    @property
    def tables(self) -> int:
        return self.databases.workload.table_count

    def restart(self, runs: int) -> list[Sample]:
        self.databases.settle()
        samples = [self.pipeline.catch_up() for _ in range(runs)]
        what = f"restart with {self.tables:,} tables"
        report_under(what, median_seconds(samples), "s", max(self.tables / 1000, 1))
        return samples

    def race(self, name: str, changes: int) -> None:
        databases, workload = self.databases, self.databases.workload
        with databases.subscription() as subscription:
            subscription.copy()
            subscription.pause()
            self._insert(changes, tables_each=5, first_key=_ROWS_EACH + 1)
            execute(databases.source, workload.shape.insert(EVENTS.name, 0, 0))
            databases.settle()
            ours = self.pipeline.catch_up(workload.last_change_is_visible)
            databases.settle()
            theirs = subscription.apply_backlog()
        databases.require_equal(databases.theirs)
        report_samples("Rowtide", [ours], changes)
        report_samples("native subscription", [theirs], changes)
        speed = theirs.seconds / ours.seconds
        report_at_least("speed, 5 tables a transaction", speed, "x", 1)
        chart.record(name, chart.Bar("native subscription", speed, 1))

    def report_cpu(self, changes: int, restarts: list[Sample]) -> None:
        self._insert(changes, tables_each=10, first_key=_ROWS_EACH + 1 + changes)
        self.databases.settle()
        seconds = median_cpu_seconds([self.pipeline.catch_up()]) - median_cpu_seconds(restarts)
        what = f"CPU for a change, {self.tables:,} tables"
        report_under(what, seconds / changes * 1e6, "µs", _CPU_GOAL_MICROSECONDS)

    def resync(self) -> int:
        """Returns the catalog rows that it has read, on both servers."""
        before = self._catalog_rows()
        self.pipeline.resync()
        rows = self._catalog_rows() - before
        report(f"catalog rows to resync {self.tables:,} tables", rows / 1e6, "million")
        return rows

    def _catalog_rows(self) -> int:
        total = 0
        for url in (self.databases.source, self.databases.ours):
            wait_for(url, _IS_ALONE)
            with connect(url) as connection:
                total += sum(int(rows) for (rows,) in connection.execute(_CATALOG_ROWS))
        return total

    def _insert(self, changes: int, tables_each: int, first_key: int) -> None:
        """Each transaction adds a row to each of the next tables in turn, so nothing folds."""
        workload = self.databases.workload
        insert = workload.shape.insert("%I", "$1", "$1").replace("% ", "%% ")
        transactions = f"""
            DO $$ DECLARE names text[] := ARRAY{workload.tables}; BEGIN
              FOR t IN 0..{changes // tables_each - 1} LOOP
                FOR k IN t * {tables_each}..(t + 1) * {tables_each} - 1 LOOP
                  EXECUTE format($insert${insert}$insert$, names[1 + k % {self.tables}])
                  USING {first_key} + t;
                END LOOP;
                COMMIT;
              END LOOP;
            END $$"""
        execute(self.databases.source, "SET synchronous_commit = off", transactions)


@contextmanager
def _trial(program: Path, tables: int) -> Iterator[_Trial]:
    with fresh_databases(_workload(tables)) as databases, databases.pipeline(program) as pipeline:
        pipeline.catch_up()
        yield _Trial(databases, pipeline)
        databases.require_equal(databases.ours)


def run(name: str, program: Path, rows: int, runs: int) -> None:
    tables, changes = max(rows // 1000, 100), max(rows // 5, 100)
    print(f"{name}: backlogs of {changes:,} changes, once each on {CORES} cores")
    with _trial(program, tables // _FACTOR) as few:
        few.report_cpu(changes, few.restart(runs))
        catalog_rows = few.resync()
    with _trial(program, tables) as usual:
        restarts = usual.restart(runs)
        usual.race(name, changes)
        usual.report_cpu(changes, restarts)
        growth = usual.resync() / catalog_rows
        report_under(f"catalog rows for {_FACTOR} times the tables", growth, "x", _LINEAR_GOAL)
    with _trial(program, tables * _FACTOR) as most:
        peak = peak_mb(most.restart(runs))
    more_tables = most.tables - usual.tables
    report("memory for each table", (peak - peak_mb(restarts)) * 1000 / more_tables, "kB")
    report_under(f"peak memory with {most.tables:,} tables", peak, "MB", MEMORY_GOAL_MB)
    print("  every target equalled its source\n", flush=True)
