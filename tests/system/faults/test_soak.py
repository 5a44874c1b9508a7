"""Faults drawn at random, which overlap with each other's recovery. ./dev soak is the long form."""

import multiprocessing
import os
import statistics
import time
from collections import Counter

import pytest

from harness.faults import catalogue
from harness.faults.laboratory import Laboratory, ProxiedBroker
from harness.servers import Servers
from harness.targets import TARGETS

# A Python for each pipeline, so that its proxies never wait for the judge of another.
FORK = multiprocessing.get_context("fork")
# Its one process lives through the whole soak, to show any leak. The others are killed as well.
SURVIVOR = "survivor"
PIPELINES = {
    SURVIVOR: ("site", ["postgres", "mongodb", "mariadb"]),
    "postgres": ("site", ["postgres", "mongodb"]),
    "cassandra": ("site", ["cassandra"]),
    "mysql": ("site", ["mariadb", "mysql8", "singlestore"]),
    "kafka": ("postgres", ["kafka"]),
    "redshift": ("site", ["redshift"]),
    "observe": ("singlestore", ["postgres"]),
    "documents": ("mongodb", ["postgres"]),
}


def draw(trial, *, may_end_it, slow_weight):
    """A few faults, to be inflicted in one round."""
    kinds = [
        (catalogue.network_faults(trial), 4),
        (catalogue.failpoint_faults(trial, "fail"), 3),
        (catalogue.slow_faults(trial), slow_weight),
    ]
    if may_end_it:
        kinds += [
            (catalogue.failpoint_faults(trial, "kill"), 4),
            (catalogue.fatal_faults(trial), 1),
        ]
    chosen = trial.chance.choices(*zip(*kinds, strict=True), k=trial.chance.randint(1, 6))
    return [trial.chance.choice(list(faults.items())) for faults in chosen]


def test_a_few_rounds_on_every_table_target(lab):
    # MariaDB stands for MySQL.
    trial = lab.begin(*(name for name in TARGETS if name != "mysql8"), with_bank=True)
    for _ in range(2):
        faults = draw(trial, may_end_it=True, slow_weight=0)
        catalogue.inflict(trial, [("sigkill", catalogue.sigkill), *faults])


class Soak:
    """Spreads its faults evenly over its time, or takes longer where the machine is too slow."""

    def __init__(self, folder, seed, faults, minutes):
        self._folder, self._seed = folder, seed
        self._faults, self._seconds = faults, minutes * 60
        self._began = time.monotonic()
        self._inflicted = FORK.Value("i")
        self.footprints = []

    def run(self, name):
        """One pipeline, on servers of its own, which it may restart."""
        source, targets = PIPELINES[name]
        folder = self._folder / name
        folder.mkdir()
        with (
            Servers() as servers,
            ProxiedBroker() as broker,
            Laboratory(folder, servers, broker, f"{self._seed}/{name}") as lab,
        ):
            try:
                trial = lab.begin(*targets, source=source, with_bank=True)
                self.report(f"{name} begins, from {source} to {', '.join(targets)}")
                self._take_rounds(trial, may_end_it=name != SURVIVOR)
                kinds = Counter(fault.split()[0] for fault in trial.history)
                self.report(f"{name} got over {kinds.total()}: {dict(kinds.most_common())}")
            except BaseException as failure:
                self.report(f"{name} failed: {failure!r}\n{lab.account()}")
                raise

    def report(self, news):
        minutes = (time.monotonic() - self._began) / 60
        print(f"{minutes:.1f} minutes, {self._inflicted.value} faults: {news}", flush=True)

    def _take_rounds(self, trial, may_end_it):
        """Rests only while the soak as a whole is ahead, so quick pipelines make up for slow."""
        began = time.monotonic()
        while self._inflicted.value < self._faults or time.monotonic() < began + self._seconds:
            faults = draw(trial, may_end_it=may_end_it, slow_weight=0.5)
            catalogue.inflict(trial, faults)
            with self._inflicted.get_lock():
                self._inflicted.value += len(faults)
                inflicted = self._inflicted.value
            if inflicted % 50 < len(faults):
                self.report("every row is right")
            if not may_end_it:
                self.footprints.append(trial.footprint())
            due = began + self._seconds * min(1, inflicted / self._faults)
            time.sleep(max(0, due - time.monotonic()))


def assert_flat(footprints):
    """Sets the last quarter of the samples against the second, by which it has warmed up."""
    quarter = len(footprints) // 4
    assert quarter > 0, "the soak was too short to show a trend"
    grown = []
    names = ("resident MB", "file handles", "threads")
    for name, samples in zip(names, zip(*footprints, strict=True), strict=True):
        medians = [statistics.median(samples[i * quarter :][:quarter]) for i in range(4)]
        print(f"{name} by quarter: {[round(m) for m in medians]}, at most {max(samples):.0f}")
        grown += [name] * (medians[3] > medians[1] * 1.15 + 4)
    assert not grown


@pytest.mark.soak
def test_soak(tmp_path, seed):
    limits = (int(os.environ[f"ROWTIDE_SOAK_{name}"]) for name in ("FAULTS", "MINUTES"))
    soak = Soak(tmp_path, seed, *limits)
    mortals = [FORK.Process(target=soak.run, args=[n], name=n) for n in PIPELINES if n != SURVIVOR]
    for mortal in mortals:
        mortal.start()
    try:
        soak.run(SURVIVOR)
    finally:
        for mortal in mortals:  # One failure need not hide the next.
            mortal.join()

    soak.report("it is over")
    assert_flat(soak.footprints)
    assert not [mortal.name for mortal in mortals if mortal.exitcode != 0]
