"""Reads /metrics as Prometheus would."""

import math
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families


def samples(text, name, **labels):
    return [
        sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    ]


class Shown(NamedTuple):
    """What the metrics say of one entity."""

    lag: float | None  # In seconds. None if it is unknown.
    is_active: bool
    needs_attention: bool

    @property
    def is_green(self):
        return self.is_active and not self.needs_attention


def shown(text, **labels):
    (lag,) = samples(text, "rowtide_entity_lag_seconds", **labels) or [math.nan]
    return Shown(
        None if math.isnan(lag) else lag,
        samples(text, "rowtide_entity_state", state="active", **labels) == [1],
        samples(text, "rowtide_entity_needs_attention", **labels) == [1],
    )
