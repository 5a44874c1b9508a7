"""./dev test: which tests each suite holds, and how they are run."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from devtools import build, released, servers
from devtools.fuzzers import fuzz
from devtools.shell import CHECKOUT, CORES, DevError, run, run_all

_SYSTEM_TESTS = CHECKOUT / "tests/system"
_FAULT_TESTS = _SYSTEM_TESTS / "faults"
_UPGRADE_TESTS = _SYSTEM_TESTS / "upgrade"
_THREADED_MODULES = {
    "api",
    "base",
    "cluster",
    "compat",
    "cql",
    "engine",
    "http",
    "hub",
    "kafka",
    "kafka_client",
    "sdk",
    "singlestore",
    "state",
}

# Takes further arguments for the test runner.
Suite = Callable[[Sequence[str]], None]


def _tested_modules() -> set[str]:
    """Those for which tests/unit/CMakeLists.txt makes a program."""
    src = CHECKOUT / "src"
    return {
        name
        for file in src.rglob("CMakeLists.txt")
        if any((CHECKOUT / "tests/unit" / file.parent.relative_to(src)).rglob("*.cpp"))
        for name in re.findall(r"^rowtide_module\((\w+)", file.read_text(), re.MULTILINE)
    }


def _unit(arguments: Sequence[str]) -> None:
    modules = _tested_modules()
    run_all(
        partial(_ctest, "asan", sorted(modules), arguments),
        partial(_ctest, "tsan", sorted(modules & _THREADED_MODULES), arguments),
    )


def _ctest(preset: str, modules: list[str], arguments: Sequence[str]) -> None:
    build.build(preset, *(f"{module}_test" for module in modules))
    only = f"^({'|'.join(modules)})$"
    # A cluster's store and journal are tested on the servers that they are for.
    with servers.start("postgres") as store, servers.start("kafka") as brokers:
        urls = {"ROWTIDE_TEST_STORE": store.url, "ROWTIDE_TEST_JOURNAL": brokers.url}
        run("ctest", "--preset", preset, f"--parallel={CORES}", "-R", only, *arguments, env=urls)


def _pytest(tests: Path, arguments: Sequence[str]) -> None:
    # Each worker starts its own servers, so more than a few only compete.
    workers = [f"--numprocesses={min(CORES, 4)}", "--dist=worksteal"]
    environment = {"ROWTIDE": str(build.program())}
    if tests == _SYSTEM_TESTS or tests.is_relative_to(_FAULT_TESTS):
        build.failpoint_program()
    command = [sys.executable, "-m", "pytest", str(tests), *workers, *arguments]
    # The release is built outside any test's time limit. Without it, the other tests still run.
    has_upgrades = tests == _SYSTEM_TESTS or tests.is_relative_to(_UPGRADE_TESTS)
    run_all(*[released.program] * has_upgrades, partial(run, *command, env=environment))


def _system(arguments: Sequence[str]) -> None:
    servers.install_all()
    _pytest(_SYSTEM_TESTS, arguments)


def _long(arguments: Sequence[str]) -> None:
    _pytest(_SYSTEM_TESTS, ["-m", "long", "--timeout=3600", *arguments])


def _cluster(arguments: Sequence[str]) -> None:
    """It has the machine to itself, and so is also held to its limits of time."""
    os.environ["ROWTIDE_TEST_TIMED"] = "1"
    _pytest(_SYSTEM_TESTS / "cluster", ["--numprocesses=0", "--capture=no", *arguments])


def soak(faults: int, minutes: int) -> None:
    """Goes on until it has reached both."""
    os.environ |= {"ROWTIDE_SOAK_FAULTS": str(faults), "ROWTIDE_SOAK_MINUTES": str(minutes)}
    _pytest(_FAULT_TESTS, ["-m", "soak", "--numprocesses=0", "--timeout=0", "--capture=no"])


def _package(arguments: Sequence[str]) -> None:
    environment = {"ROWTIDE_BUILD": str(build.build("release"))}
    run(sys.executable, "-m", "pytest", "tests/package", *arguments, env=environment)


def _suites() -> dict[str, Suite]:
    files = set(_SYSTEM_TESTS.rglob("test_*.py"))
    folders = {file.parent for file in files} - {_SYSTEM_TESTS}
    parts: dict[str, Suite] = {
        path.stem.removeprefix("test_"): partial(_pytest, path) for path in sorted(files | folders)
    }
    whole = {"unit": _unit, "fuzz": fuzz, "system": _system, "long": _long, "package": _package}
    return parts | {"cluster": _cluster} | whole


def test(name: str | None, arguments: Sequence[str]) -> None:
    suites = _suites()
    if name is None:
        # The package suite installs into the system, which only a CI machine invites.
        names = ["unit", "fuzz", *(["package"] if os.getenv("CI") == "true" else []), "system"]
        run_all(*(partial(suites[each], arguments) for each in names))
    elif name in suites:
        suites[name](arguments)
    else:
        raise DevError(f"there is no suite '{name}'. Choose from: {' '.join(suites)}")
