"""A trial that also compares the lag and health that Rowtide shows with the two databases."""

import time

import requests

from devtools.servers.server import HOST, free_port
from harness.faults.trial import Trial
from harness.metrics import shown

# Rowtide takes a quiet source's word for four seconds, and measures twice a second.
TOLERANCE = 6
# From this lag on, it must say that it is behind.
WORRYING_LAG = 30


class FalseComfort(AssertionError):
    """Rowtide showed less lag than there was, or that all was well."""


class WatchedTrial(Trial):
    """Has one target. Its truth is the oldest row of `ledger` that the target lacks."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        ((self._name, self._target),) = self.targets.items()
        self._port = free_port()
        self._http = self.enter_context(requests.Session())
        self._http.trust_env = False
        self._looked_at = 0
        self._is_unreadable = False
        self.worst_truth = 0

    def spawn(self, *flags):
        return super().spawn("--metrics", self._port, *flags)

    def work(self, transactions=None):
        super().work(transactions)
        self._look_now_and_then()

    def work_until(self, condition, what):
        def looks_first():
            self._look_now_and_then()
            return condition()

        super().work_until(looks_first, what)

    def endure(self, down=None, cut_off=None):
        """Lets the fault last until a lag of 0 would be a lie, and Rowtide has owned up to it."""
        # Even the test's own consumer reaches a broker through the proxy.
        self._is_unreadable = down == self._name or cut_off == "kafka"

        def stands_out():
            status, truth = self._look()
            is_telling = status is None or not status.is_green
            return is_telling and (down or self._is_unreadable or truth > TOLERANCE + 2)

        if down == "source":
            for _ in self._attempts("it stayed green with its source down"):
                if stands_out():
                    break
        else:
            super().work_until(stands_out, "the fault showed")

    def reconnect(self, name):
        super().reconnect(name)
        self._is_unreadable = False

    def judge(self, *targets):
        """The workload goes on until Rowtide is well again, and must then truly be keeping up."""

        def is_well():
            status, truth = self._look()
            return status and status.is_green and status.lag is not None and status.lag + truth < 2

        self._is_unreadable = False
        if not targets:
            super().work_until(is_well, "it showed that it was well again")
        super().judge(*targets)

    def _look_now_and_then(self):
        if time.monotonic() - self._looked_at > 0.3:
            self._look()

    def _look(self):
        """The target is read after the metrics, so what it lacks it also lacked then."""
        asked_at = time.monotonic()
        status = self._scrape()
        truth = 0 if self._is_unreadable else self._truth(asked_at)
        self._looked_at = time.monotonic()
        self.worst_truth = max(self.worst_truth, truth)
        if status is None:
            return status, truth
        is_understated = status.lag is not None and status.lag < truth - TOLERANCE
        if is_understated or (status.is_green and truth > WORRYING_LAG + TOLERANCE):
            raise FalseComfort(f"{status}, but the target lacks a commit from {truth:.1f} s ago")
        return status, truth

    def _scrape(self):
        """None while the process is dead or frozen."""
        try:
            text = self._http.get(f"http://{HOST}:{self._port}/metrics", timeout=1).text
        except requests.RequestException:
            return None
        table = self.workload.table("ledger")
        return shown(text, table=f"{table.schema}.{table.name}")

    def _truth(self, now):
        try:
            rows = self._target.rows(self.workload.table("ledger"), self.workload.key)
        except AssertionError:  # The table is being made anew.
            return 0
        first_lacked = self.workload.committed_at.get(int(rows[-1][0]) + 1) if rows else None
        return max(0, now - first_lacked) if first_lacked else 0
