"""Runs the program under test, which the variable ROWTIDE names."""

import json
import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from harness.tables import Table
from harness.waiting import PATIENCE, eventually


def text_of(*problems):
    """All that these problems tell the user."""
    return "\n".join(p[part] for p in problems for part in ("summary", "cause", "fix"))


def statements_in(*problems):
    fixes = "\n".join(problem["fix"] for problem in problems)
    return list(dict.fromkeys(re.findall(r"\b(?:CREATE|ALTER|GRANT) [^;\n]+;", fixes)))


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def __repr__(self):
        return f"exit status {self.status}\n{self.stdout[-3000:]}\n{self.stderr[-3000:]}"

    def __getitem__(self, name):
        return self.json[name]

    @cached_property
    def json(self):
        return json.loads(self.stdout)

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def problems(self):
        """What failed, wherever the command reports that."""
        found = list(self.json.get("problems", []))
        found += [c["problem"] for c in self.json.get("checks", []) if c["outcome"] == "failed"]
        for entity in self.json.get("entities", []):
            found += entity.get("errors", [])
            found += [entity["problem"]] if entity.get("problem") else []
        return found

    @property
    def codes(self):
        return [problem["code"] for problem in self.problems]

    @property
    def warnings(self):
        """Of checks and of entities."""
        found = [c["problem"] for c in self.json.get("checks", []) if c["outcome"] == "warning"]
        return found + [w for e in self.json.get("entities", []) for w in e.get("warnings", [])]

    def warning(self, code):
        """The first with this code, which there must be."""
        found = [warning for warning in self.warnings if warning["code"] == code]
        assert found, self
        return found[0]

    @property
    def complaint(self):
        return text_of(*self.problems)

    @property
    def suggested_sql(self):
        """The statements in the problems' fixes, for a test to run as a DBA would."""
        statements = statements_in(*self.problems)
        assert statements, self
        return statements

    def entities(self, table=None, target=None):
        return [
            entity
            for entity in self["entities"]
            if (table is None or entity["table"] == str(Table.of(table)))
            and target in (None, entity["target"])
        ]

    def entity(self, table=None, target=None):
        """The one entity that matches."""
        found = self.entities(table, target)
        assert len(found) == 1, self
        return found[0]


def environment(variables=None):
    """Ours, less anything that would steer the program or libpq behind a test's back."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "ROWTIDE_"))}
    return kept | (variables or {})


class Process:
    """The program, in the background. Leaving the `with` block kills it."""

    def __init__(self, *arguments, env=None, program=None):
        self._files = [tempfile.TemporaryFile("a+b") for _ in range(2)]  # noqa: SIM115
        self._child = subprocess.Popen(
            [program or os.environ["ROWTIDE"], *map(str, arguments)],
            env=environment(env),
            stdin=subprocess.DEVNULL,
            stdout=self._files[0],
            stderr=self._files[1],
        )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self._child.kill()
        self._child.wait()
        if failure:
            print(f"{' '.join(self._child.args)}\n{self.log[-4000:]}")
        for file in self._files:
            file.close()

    @staticmethod
    def _read(file):
        return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode()

    @property
    def stdout(self):
        return self._read(self._files[0])

    @property
    def log(self):
        return self._read(self._files[1])

    @property
    def pid(self):
        return self._child.pid

    @property
    def alive(self):
        return self._child.poll() is None

    @property
    def peak_megabytes(self):
        """The most memory that it has had resident so far."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def require_alive(self):
        """Fails at once, even inside `eventually`."""
        if not self.alive:
            pytest.fail(f"the program ended by itself: {self.wait(expect=None)}")

    def wait_for_log(self, text, times=1):
        def logged():
            if self.log.count(text) < times:
                self.require_alive()
                raise AssertionError(f"{text!r} was not logged {times} time(s)")

        eventually(logged)

    def wait(self, expect=0):
        __tracebackhide__ = True
        status = self._child.wait(timeout=2 * PATIENCE)
        result = Result(status, *map(self._read, self._files))
        if expect is not None and status != expect:
            pytest.fail(f"expected exit status {expect}, but got {result}")
        return result

    def send(self, number):
        self._child.send_signal(number)

    def stop(self, how=signal.SIGTERM, expect=0):
        self.require_alive()
        self._child.send_signal(how)
        return self.wait(expect)

    def kill(self):
        return self.stop(signal.SIGKILL, expect=-signal.SIGKILL)


def rowtide(*arguments, expect=0, env=None):
    """Runs the program to its end. `expect=None` takes any exit status."""
    __tracebackhide__ = True
    with Process(*arguments, env=env) as process:
        return process.wait(expect)
