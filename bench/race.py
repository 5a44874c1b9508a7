"""A benchmark in which Rowtide and a peer take turns at the same work."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench import chart, report
from bench.measure import Round
from bench.workload import WORKLOADS, Workload
from devtools.shell import CORES, say


@dataclass(frozen=True)
class Race:
    work: str
    peer: str
    play_round: Callable[[Path, Workload, int], Round]  # The number counts rounds from 0.
    goal: float | None = None  # The peer's time divided by Rowtide's.
    workload: str = "narrow"
    cpu_goal: float | None = None  # Millions of rows for each second of Rowtide's CPU.
    memory_share: float | None = None  # The most of the peer's peak that Rowtide's may be.

    def __call__(self, name: str, program: Path, rows: int, runs: int) -> None:
        self.run(name, program, WORKLOADS[self.workload](rows), runs)

    def run(self, name: str, program: Path, workload: Workload, runs: int) -> None:
        rounds = []
        for number in range(runs):
            say(f"{name}: run {number + 1} of {runs}")
            rounds.append(self.play_round(program, workload, number))
        ours, theirs = [each.rowtide for each in rounds], [each.peer for each in rounds]
        speed = report.median_seconds(theirs) / report.median_seconds(ours)
        chart.record(name, chart.Bar(self.peer, speed, self.goal))

        print(f"{name}: {workload.rows:,} {self.work}, median of {runs} on {CORES} cores")
        report.report_samples("Rowtide", ours, workload.rows)
        report.report_samples(self.peer, theirs, workload.rows)
        if self.goal:
            report.report_at_least("speed", speed, "x", self.goal)
        else:
            report.report("speed", speed, "x")
        if self.cpu_goal:
            rate = workload.rows / report.median_cpu_seconds(ours) / 1e6
            report.report_at_least("for each second of CPU", rate, "million", self.cpu_goal)
        report.report_under("peak memory", report.peak_mb(ours), "MB", report.MEMORY_GOAL_MB)
        if self.memory_share:
            share = report.peak_mb(ours) / report.peak_mb(theirs)
            report.report_under("of the peer's memory", share, "x", self.memory_share)
        print("  every target equalled its source\n", flush=True)
