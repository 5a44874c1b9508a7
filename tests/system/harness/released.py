"""The last release, in place of the program under test."""

import os
from contextlib import contextmanager
from unittest import mock

from devtools import released
from harness.hub_pipeline import HubPipeline, only
from harness.waiting import eventually


@contextmanager
def the_release():
    """Whatever the harness starts meanwhile is the release, whose path this gives."""
    program = released.program()
    with mock.patch.dict(os.environ, ROWTIDE=str(program)):
        yield program


def assert_went_on(*entities):
    """That these statuses tell of no new copy, and of nothing that waits for a person."""
    __tracebackhide__ = True
    assert entities
    for entity in entities:
        assert not (int(entity["rows_copied"]) or entity["resync_reason"] or entity["problem"]), (
            entity
        )


class PausedPipeline(HubPipeline):
    """The table `t` on a hub of the release, left with a backlog and a row in quarantine."""

    def __init__(self, hub, local):
        super().__init__(hub, local)
        source = local.source
        source.execute("ALTER TABLE t ADD pin text")
        rules = {"v": {"mask": {"fixed": "***"}}, "pin": {"skip": True}}
        local.config["entities"] = [{"table": "t", "on_bad_row": "quarantine", "columns": rules}]
        self.run()
        local.targets["main"].forbid_negative("t", "n")
        source.execute("INSERT INTO t VALUES (4, -4, 'd', '4444')")
        eventually(self._note_quarantine)
        self.post("pause", only())
        source.execute(
            "INSERT INTO t VALUES (5, 50, 'e', '5555')",
            "UPDATE t SET n = 0, v = 'f', pin = '1111' WHERE id = 1",
            "DELETE FROM t WHERE id = 2",
        )
        source.wait_until_slot_passes_now()
        self._document = self.get()["document"]

    def _note_quarantine(self):
        self._parked = self.get("quarantine")["rows"]
        assert len(self._parked) == 1

    def assert_goes_on(self):
        assert self.get()["document"] == self._document
        assert list(self.holds().values()) == ["paused"] * len(self.local.targets)
        assert self.local.targets["main"].rows("t", "id") == [(1,), (2,), (3,)]
        self.post("start", only())
        self.local.source.execute("INSERT INTO t VALUES (6, 60, 'g', '6666')")
        self._wait_for_rows(main_lacks=4)
        assert self.get("quarantine")["rows"] == self._parked
        assert_went_on(*self.get("status")["entities"])

        self.local.targets["main"].allow_negative("t")
        assert self.job("quarantine/retry")["ok"]
        self._wait_for_rows()

    def _wait_for_rows(self, main_lacks=None):
        rows = self.local.source.rows("SELECT id, n, '***' FROM t ORDER BY id")

        def equal():
            for name, target in self.local.targets.items():
                expected = [row for row in rows if (name, row[0]) != ("main", main_lacks)]
                assert target.rows("t", "id", "n", "v") == expected
                assert "pin" not in target.column_types("t")

        eventually(equal)
