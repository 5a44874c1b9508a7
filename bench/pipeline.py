"""Rowtide as a contender: the real program, with its default settings."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.measure import PATIENCE_SECONDS, Sample, wait_for
from devtools.shell import DevError

_TABLES = "public.*"


@dataclass(frozen=True)
class Pipeline:
    program: Path
    source: str
    target: str
    folder: Path
    copy_method: str | None = None  # For the one benchmark that is about a method.
    tables: str = _TABLES

    def catch_up(self, clock_stops_when: str | None = None) -> Sample:
        """Times the whole process, or only until a query on the target yields true."""
        words = ["run", "--until", "caught-up", "--timeout", str(PATIENCE_SECONDS)]
        return self._measure(words, clock_stops_when)

    @contextmanager
    def following(self) -> Iterator[None]:
        with _running(self._command(["run"]), self.folder / "log") as process:
            yield
            process.terminate()
            process.wait(PATIENCE_SECONDS)

    def verify(self) -> Sample:
        return self._measure(["verify"])

    def resync(self) -> Sample:
        return self._measure(["resync"])

    def drop(self) -> None:
        self._measure(["drop"])

    def _definition(self) -> list[str]:
        if self.copy_method is None:
            return ["--from", self.source, "--to", self.target, "--name", "bench", self.tables]
        file = self.folder / "bench.yaml"
        entity = {"table": self.tables, "copy": {"method": self.copy_method}}
        ends = {"source": self.source, "targets": {"main": self.target}}
        file.write_text(json.dumps({"name": "bench", **ends, "entities": [entity]}))
        return [str(file)]

    def _command(self, words: list[str]) -> list[str | Path]:
        return [self.program, *words, "--state", self.folder / "state", *self._definition()]

    def _measure(self, words: list[str], clock_stops_when: str | None = None) -> Sample:
        usage, log = self.folder / "usage", self.folder / "log"
        # A child inherits its parent's peak memory, so the parent has to be small: GNU time.
        timer = ["/usr/bin/time", "--format=%U %S %M", f"--output={usage}"]
        began = time.monotonic()
        with _running([*timer, *self._command(words)], log) as process:
            if clock_stops_when:
                wait_for(self.target, clock_stops_when, lambda: process.poll() is not None)
            else:
                process.wait()
            seconds = time.monotonic() - began
            process.wait(PATIENCE_SECONDS)
        user, system, peak_kib = map(float, usage.read_text().split())
        return Sample(seconds, user + system, peak_kib * 1024 / 1e6)


@contextmanager
def _running(command: list[str | Path], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, process_group=0)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        elif process.returncode != 0:
            raise DevError(f"rowtide ended with status {process.returncode}:\n{log.read_text()}")


@contextmanager
def new_pipeline(
    program: Path, source: str, target: str, copy_method: str | None = None, tables: str = _TABLES
) -> Iterator[Pipeline]:
    with tempfile.TemporaryDirectory(prefix="rowtide-bench-") as folder:
        pipeline = Pipeline(program, source, target, Path(folder), copy_method, tables)
        yield pipeline
        pipeline.drop()
