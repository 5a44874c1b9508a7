"""The benchmarks from one PostgreSQL server to another."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.measure import Round, Sample, take_turns
from bench.pipeline import Pipeline, new_pipeline
from bench.subscription import SUBSCRIBER_SETTINGS, Subscription, new_subscription
from bench.workload import Workload, execute, settle
from devtools import install, servers
from devtools.shell import CORES, output


@dataclass(frozen=True)
class Databases:
    """A loaded source, and an empty database for each contender on one other server."""

    workload: Workload
    source: str
    ours: str
    theirs: str

    def pipeline(self, program: Path) -> AbstractContextManager[Pipeline]:
        return new_pipeline(program, self.source, self.ours)

    def subscription(self) -> AbstractContextManager[Subscription]:
        return new_subscription(self.source, self.theirs, self.workload)

    def settle(self) -> None:
        settle(self.source, self.ours, self.theirs)

    def require_equal(self, *targets: str) -> None:
        for target in targets:
            self.workload.require_copied(self.source, target)


@contextmanager
def fresh_databases(workload: Workload) -> Iterator[Databases]:
    with (
        servers.start("postgres") as source,
        servers.start("postgres", settings=SUBSCRIBER_SETTINGS) as target,
    ):
        workload.load(source.url)
        execute(target.url, "CREATE DATABASE peer")
        yield Databases(workload, source.url, target.url, f"{target.url.rpartition('/')[0]}/peer")


def _subscribe(databases: Databases) -> Sample:
    with databases.subscription() as subscription:
        databases.settle()
        return subscription.copy()


def _pgcopydb(databases: Databases) -> Sample:
    """It makes the tables, loads them in parallel parts, and then builds their indexes."""
    install.debian_packages("pgcopydb")
    databases.settle()
    with tempfile.TemporaryDirectory(prefix="rowtide-bench-") as folder:
        began = time.monotonic()
        output(
            *("pgcopydb", "clone", "--source", databases.source, "--target", databases.theirs),
            *("--table-jobs", str(CORES), "--index-jobs", str(CORES)),
            *("--split-tables-larger-than", "32MB", "--dir", Path(folder, "work")),
            *("--skip-large-objects", "--skip-extensions", "--no-owner", "--no-acl"),
        )
        return Sample(time.monotonic() - began)


def _copy(
    peer: Callable[[Databases], Sample], program: Path, workload: Workload, number: int
) -> Round:
    with fresh_databases(workload) as databases:

        def rowtide() -> Sample:
            with databases.pipeline(program) as pipeline:
                databases.settle()
                return pipeline.catch_up()

        result = take_turns(number, rowtide, partial(peer, databases))
        databases.require_equal(databases.ours, databases.theirs)
        return result


copy = partial(_copy, _subscribe)
copy_beside_pgcopydb = partial(_copy, _pgcopydb)


def backlog(program: Path, workload: Workload, number: int) -> Round:
    with (
        fresh_databases(workload) as databases,
        databases.pipeline(program) as pipeline,
        databases.subscription() as subscription,
    ):
        pipeline.catch_up()
        subscription.copy()
        subscription.pause()
        workload.change(databases.source)

        def rowtide() -> Sample:
            databases.settle()
            return pipeline.catch_up(workload.last_change_is_visible)

        def peer() -> Sample:
            databases.settle()
            sample = subscription.apply_backlog()
            subscription.pause()
            return sample

        result = take_turns(number, rowtide, peer)
        databases.require_equal(databases.ours, databases.theirs)
        return result


def verify(program: Path, workload: Workload, _number: int) -> Round:
    with fresh_databases(workload) as databases, databases.pipeline(program) as pipeline:
        databases.settle()
        first_copy = pipeline.catch_up()
        databases.settle()
        result = Round(rowtide=pipeline.verify(), peer=first_copy)
        databases.require_equal(databases.ours)
        return result
