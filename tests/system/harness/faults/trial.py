"""One pipeline under a workload, behind proxies, with its failpoints at hand."""

import os
import random
import re
import signal
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from harness.database import change_url
from harness.faults import bank, failpoints, foreign, hidden
from harness.faults.approver import Approver
from harness.faults.proxy import Proxy
from harness.pipeline import Pipeline
from harness.program import Process
from harness.waiting import PATIENCE, eventually

# Short time limits, since they are all that finds a black hole.
_SQL = {"query_timeout": "8s", "connect_timeout": "4s"}
SETTINGS = {
    "postgres": _SQL,
    "mariadb": _SQL,
    "mysql8": _SQL | {"tls": "off"},
    "singlestore": _SQL,
    "redshift": _SQL | {"sslmode": "disable"},
    "mongodb": {"timeout": "4s", "connect_timeout": "4s"},
    "cassandra": {"timeout": "8s", "connect_timeout": "4s", "discover_nodes": False},
    "kafka": {"delivery_timeout": "8s", "connect_timeout": "4s"},
}

_COPY = re.compile(
    r"\.(?:checking|savings|slips|ledger|busy|parted|family|restless) -> .*\((?:resync|refill)\).*"
)
# While two tables have each other's names, Rowtide cannot know that they will swap back.
_SEEN_SWAP = re.compile("^.restless -> .*(?:was replaced|out of the log|table was gone)")


class Diverged(AssertionError):
    """A target has a row lost, duplicated or wrong."""


class NeedlessResync(AssertionError):
    """A table was copied again for no reason. That would also hide lost changes from the judge."""


class Trial(ExitStack):
    """`targets` are adapters by the names of their systems."""

    def __init__(self, folder, workload, targets, seed):
        super().__init__()
        self.workload, self.targets = workload, targets
        self.chance = random.Random(seed)
        self.failpoints = failpoints.Failpoints(folder / "failpoints")
        self.proxies = {}
        self.program = failpoints.program()
        self.process = None
        self.history = []  # The names of its faults.
        self.expects_resync = False
        self.may_journal_secrets = False  # As the first release did.
        self._log = ""  # Of the processes that have ended since the last judgement.
        self._judged_log = 0
        self._banked = []  # The targets that have the bank's tables.
        self._audits = []

        entities = [{"table": table, "columns": hidden.RULES} for table in workload.tables]
        self.pipeline = Pipeline(folder, workload.database, targets, entities)
        self.pipeline.env["ROWTIDE_FAILPOINTS"] = str(self.failpoints.folder)
        self.pipeline.set(on_dropped_column="drop", copy={"batch_rows": 25})
        self.pipeline.config["source"] = {
            "url": self._by_proxy("source"),
            **SETTINGS[workload.system],
        }
        for name, target in targets.items():
            own = target.settings if name == "kafka" else {}
            self.pipeline.set_target(name, url=self._by_proxy(name), **SETTINGS[name], **own)
            if name != "kafka":
                foreign.plant(name, target, workload)
        self.callback(workload.disconnect)
        self.callback(self._end)
        self.approver = self.enter_context(Approver(self))

    @property
    def source(self):
        return self.workload.database

    def open_bank(self):
        self._banked = [name for name in self.targets if name not in ("cassandra", "kafka")]
        if not self._banked:
            return
        self.workload.bank = bank.Bank(self.source, self.workload.chance)
        self.pipeline.config["entities"] += [
            {"table": table, "target": self._banked} for table in bank.KEYED + bank.KEYLESS
        ]
        self._audits = [bank.Audit(self, n) for n in self._banked if n in bank.WITH_TRANSACTIONS]
        for audit in self._audits:
            self.callback(audit.end)

    def system(self, name):
        return self.source if name == "source" else self.targets[name]

    def reconnect(self, name):
        (self.workload if name == "source" else self.targets[name]).reconnect()

    def _by_proxy(self, name):
        system = self.system(name)
        # A broker tells its clients where to find it, so it has had its proxy from the start.
        front = getattr(system.server, "front", None)
        self.proxies[name] = front or self.enter_context(Proxy(system.server.port))
        self.proxies[name].leak = b""
        # A replica set would send its clients past the proxy.
        query = "directConnection=true" if system.url.startswith("mongodb:") else None
        return change_url(system.url, port=self.proxies[name].port, query=query)

    def spawn(self, *flags):
        arguments = self.pipeline.arguments("run", *flags)
        return Process(*arguments, env=self.pipeline.env, program=self.program)

    def start(self):
        self.process = self.spawn()

    def kill(self):
        """Also clears away a process that a failpoint has killed."""
        self.approver.close()  # With nothing else running, `approve` would run the pipeline.
        with self.process as ended:
            ended.send(signal.SIGKILL)
            ended.wait(expect=-signal.SIGKILL)
            self._log += ended.log[self._judged_log :] + ended.stdout
        self.process, self._judged_log = None, 0

    def restart(self):
        self.kill()
        self.start()

    def _end(self):
        if self.process:
            self.process.__exit__(None)

    def account(self):
        """For a failure to show."""
        faults = ", ".join(self.history[-8:])
        return f"To {', '.join(self.targets)}, lately: {faults}\n{self.recent_log()[-8000:]}"

    def recent_log(self):
        """Since the last judgement."""
        return self._log + (self.process.log[self._judged_log :] if self.process else "")

    def work(self, transactions=None):
        for _ in range(transactions or self.chance.randint(1, 12)):
            self.workload.step()
            time.sleep(0.003)

    def work_until(self, condition, what):
        """Eases off, so that a long wait does not make the tables large."""
        for _ in self._attempts(f"it hangs: gave up waiting until {what}"):
            if condition():
                return
            self.approver.answer()
            self.workload.step()

    def endure(self, down=None, cut_off=None):
        """Called while a fault lasts, with the system whose server or proxy has stopped."""

    def reach(self, point):
        self.work_until(lambda: self.failpoints.was_reached(point), f"{point} was reached")

    def wait_at(self, point):
        """As reach(), with the workload at rest."""
        for _ in self._attempts(f"gave up waiting until {point} was reached"):
            if self.failpoints.was_reached(point):
                return
            self.approver.answer()

    def wait_for_audits(self):
        """Until each has read the books as they are now."""
        for audit in self._audits:
            audit.wait_for_read()

    def wait_for_log(self, text):
        self.work_until(lambda: text in self.recent_log(), f"{text!r} was logged")

    def _attempts(self, failure):
        deadline, pause = time.monotonic() + PATIENCE, 0.005
        while time.monotonic() < deadline:
            yield
            time.sleep(pause)
            pause = min(pause * 1.3, 0.5)
        pytest.fail(failure)

    def judge_when_caught_up(self):
        """Takes Rowtide at its word that it has caught up, and so needs no patience."""
        self.kill()
        self.process = self.spawn("--until", "caught-up")
        self.process.wait()
        self._compare(self.targets, patience=0)

    def judge(self, *targets):
        """Waits until every value of every row is the source's. Rowtide has no say in that."""
        __tracebackhide__ = True
        self._compare(targets or self.targets, PATIENCE)
        self.process.require_alive()
        if not targets:
            self.expects_resync = False
            self._log, self._judged_log = "", len(self.process.log)
            for audit in self._audits:
                audit.begin()

    def _compare(self, targets, patience):
        deadline, pause = time.monotonic() + patience, 0.05

        def wait_for(what, differences):
            nonlocal pause
            while found := differences():
                if time.monotonic() > deadline:
                    self._search_for_secrets(targets)
                    raise Diverged(f"{what}: {len(found)} differences: {found[:8]}")
                self.process.require_alive()
                self.approver.answer()
                time.sleep(pause)
                pause = min(pause * 1.5, 1)

        for table in self.workload.tables:
            expected = hidden.as_mapped(self.workload.read(table))
            for name in targets:
                wait_for(f"{table} on {name}", partial(self._differences, name, expected, table))
        for name in set(self._banked) & set(targets):
            wait_for(f"the bank on {name}", partial(self._bank_differences, name))
        for audit in self._audits:
            audit.judge()
        self._search_for_secrets(targets)
        self.approver.answer()
        copies = [line for line in _COPY.findall(self.recent_log()) if not _SEEN_SWAP.search(line)]
        if copies and not self.expects_resync:
            raise NeedlessResync(copies[0])

    def _bank_differences(self, target):
        try:
            return self.workload.bank.differences(self.targets[target])
        except AssertionError as failed_read:
            return [failed_read]

    def _differences(self, target, expected, table):
        is_shared = table == foreign.TABLE and target != "kafka"
        expected = foreign.among(expected) if is_shared else expected
        try:
            found = self.targets[target].differences(expected, self.workload.table(table))
        except hidden.Leaked:
            raise
        except AssertionError as failed_read:  # A table may be made anew under the reader.
            return [failed_read]
        if is_shared:
            foreign.require_intact(target, found)
        return found

    def _search_for_secrets(self, targets):
        """A proxy also sees what is overwritten later. A topic is searched as it is read."""
        for name in targets:
            hidden.search(f"a request to {name}", self.proxies[name].leak)
            for table in () if name == "kafka" else self.workload.tables:
                rows = eventually(partial(self.targets[name].read, self.workload.table(table)))
                hidden.search(f"{table} on {name}", rows)
        hidden.search("the log or the output", self.recent_log() + self.process.stdout)
        if not self.may_journal_secrets:
            hidden.search_folder(self.pipeline.state)

    def footprint(self):
        """The process's resident megabytes, file handles and threads."""
        proc = Path(f"/proc/{self.process.pid}")
        pages = int((proc / "statm").read_text().split()[1])
        megabytes = pages * os.sysconf("SC_PAGE_SIZE") / 2**20
        return megabytes, len(os.listdir(proc / "fd")), len(os.listdir(proc / "task"))
