"""Where things are, and how the tools run programs and talk to the developer."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rowtide"
IS_ROOT = os.geteuid() == 0
AS_ROOT = [] if IS_ROOT else ["sudo"]
CORES = len(os.sched_getaffinity(0))


class DevError(Exception):
    """A failure that its message explains, so it is shown without a traceback."""


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: Mapping[str, str] | None = None, aside: bool = False) -> None:
    """Runs `command` in the checkout, with `env` added to the environment.

    `aside` sends its output to standard error, which keeps standard output for results.
    """
    process = subprocess.Popen(
        command, cwd=CHECKOUT, env={**os.environ, **(env or {})}, stdout=2 if aside else None
    )
    try:
        status = process.wait()
    except KeyboardInterrupt:
        _let_finish(process)
        raise
    if status != 0:
        raise DevError(f"exit status {status} from {_abridged(command)}")


def _let_finish(process: subprocess.Popen[bytes]) -> None:
    """Killing it would orphan its servers. Ctrl-C reaches it directly, but other signals do not."""
    try:
        process.wait(timeout=10)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)
        process.wait()


def run_all(*steps: Callable[[], object]) -> None:
    """Runs every step even if some fail, so that one run shows all that is wrong."""
    failures = []
    for step in steps:
        try:
            step()
        except DevError as failure:
            failures.append(str(failure))
    if failures:
        raise DevError("\ndev: ".join(failures))


def output(*command: str | Path, user: str | None = None) -> str:
    """Returns what `command` prints. Its complaints are shown only if it fails."""
    result = subprocess.run(
        command, cwd="/", user=user, group=user, capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        raise DevError(f"{_abridged(command)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def _abridged(command: tuple[str | Path, ...]) -> str:
    shown = 5
    return shlex.join(map(str, command[:shown])) + (" ..." if len(command) > shown else "")
