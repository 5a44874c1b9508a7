"""Under each fault of the catalogue, the lag and health that Rowtide shows are the true ones."""

import pytest

from harness.faults import catalogue
from harness.faults.laboratory import EVERY_TARGET
from harness.faults.watched import TOLERANCE, WatchedTrial

ROUTES = [("postgres", target) for target in EVERY_TARGET]
ROUTES += [("singlestore", "postgres"), ("mongodb", "postgres")]


def cases():
    for source, target in ROUTES:
        for kind in catalogue.KINDS:
            is_quick = (source, target, kind) == ("postgres", "postgres", "network")
            yield pytest.param(source, target, kind, marks=[] if is_quick else pytest.mark.long)


@pytest.mark.parametrize(("source", "to", "kind"), list(cases()))
def test_it_is_never_green_when_behind(lab, source, to, kind):
    trial = lab.begin(to, source=source, kind=WatchedTrial)
    for fault in catalogue.KINDS[kind](trial).items():
        catalogue.inflict(trial, [fault])
    if kind in ("network", "slow"):
        assert trial.worst_truth > TOLERANCE
