"""Each fault of the catalogue, on each source and target."""

import pytest

from harness.faults import catalogue
from harness.faults.laboratory import EVERY_TARGET

ROUTES = [("postgres" if target == "kafka" else "site", target) for target in EVERY_TARGET]
ROUTES += [("singlestore", "postgres"), ("singlestore", "kafka"), ("mongodb", "postgres")]


def cases():
    for source, target in ROUTES:
        for kind in catalogue.KINDS:
            is_quick = (source, target) == ("site", "postgres") and kind not in ("fail", "slow")
            yield pytest.param(source, target, kind, marks=[] if is_quick else pytest.mark.long)


@pytest.mark.parametrize(("source", "to", "kind"), list(cases()))
def test_one_at_a_time(lab, source, to, kind):
    trial = lab.begin(to, source=source, with_bank=True)
    for fault in catalogue.KINDS[kind](trial).items():
        catalogue.inflict(trial, [fault])
