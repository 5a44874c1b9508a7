"""Installs what a command needs and the machine lacks, and says so first."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from devtools.shell import AS_ROOT, CACHE, CHECKOUT, IS_ROOT, DevError, output, run, say

_VENV = CACHE / "venv"
_REQUIREMENTS = CHECKOUT / "tools/requirements.txt"

# PostgreSQL refuses to run as root, and the user it runs as instead cannot enter root's home.
_CONDA_PREFIXES = Path("/var/cache/rowtide") if IS_ROOT else CACHE

_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Makes parallel test workers take turns, so that each thing is installed once.

    A turn can take minutes to come, so callers first look whether anything is missing.
    """
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def renewing(record: Path, wanted: str) -> Iterator[bool]:
    """Says whether to install: yes, unless `record` holds `wanted`, as it will afterwards."""

    def is_stale() -> bool:
        return not record.exists() or record.read_text() != wanted

    if not is_stale():
        yield False
        return
    with one_at_a_time():
        is_still_stale = is_stale()
        yield is_still_stale
        if is_still_stale:
            record.write_text(wanted)


def _is_installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, check=False).stdout.startswith(b"installed")


def debian_packages(*packages: str) -> None:
    if all(map(_is_installed, packages)):
        return
    with one_at_a_time():
        missing = [package for package in packages if not _is_installed(package)]
        if not missing:
            return
        say(f"installing with apt: {' '.join(missing)}")
        apt = [*AS_ROOT, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update", aside=True)
        run(*apt, "install", "--no-install-recommends", *missing, aside=True)


def conda_package(name: str, version: str) -> Path:
    """Returns the folder that holds the programs of a conda-forge package."""
    prefix = _CONDA_PREFIXES / f"{name}-{version}"
    _from_conda_forge(name, version, prefix, with_dependencies=True)
    return prefix / "bin"


def conda_library(name: str, version: str, prefix: Path) -> None:
    """Installs that package alone, so that it is linked with Debian's libraries."""
    _from_conda_forge(name, version, prefix, with_dependencies=False)


def _from_conda_forge(name: str, version: str, prefix: Path, *, with_dependencies: bool) -> None:
    import rattler  # It exists only in the virtual environment.

    async def create() -> None:
        machine = rattler.VirtualPackage.detect()
        found = await rattler.solve(["conda-forge"], [wanted], virtual_packages=machine)
        chosen = [each for each in found if with_dependencies or each.name.normalized == name]
        await rattler.install(chosen, prefix, show_progress=False)

    wanted = f"{name}={version}"
    with renewing(prefix / ".complete", wanted) as is_stale:
        if is_stale:
            say(f"installing from conda-forge into {prefix}: {name} {version}")
            shutil.rmtree(prefix, ignore_errors=True)
            # In a test, Playwright may already be running an event loop in this thread.
            with ThreadPoolExecutor(1) as thread:
                failure = thread.submit(asyncio.run, create()).exception()
            if failure:
                raise DevError(f"{name} {version} cannot be had from conda-forge: {failure}")


def java() -> Path:
    """Returns the folder that holds the programs of Debian's Java 17, whichever is on PATH."""
    debian_packages("openjdk-17-jdk-headless")
    architecture = output("dpkg", "--print-architecture").strip()
    return Path(f"/usr/lib/jvm/java-17-openjdk-{architecture}/bin")


def maven_jars(*artifacts: str) -> Path:
    """Returns a folder of these artifacts and all that they need to run: FOLDER/* is a class path.

    Each is named as GROUP:ARTIFACT:VERSION.
    """
    folder = CACHE / "+".join("-".join(artifact.split(":")[1:]) for artifact in artifacts)
    complete = folder / ".complete"
    if complete.exists():
        return folder
    debian_packages("maven")
    with one_at_a_time(), tempfile.NamedTemporaryFile("w", suffix=".xml") as pom:
        if not complete.exists():
            say(f"installing with Maven into {folder}: {' '.join(artifacts)}")
            shutil.rmtree(folder, ignore_errors=True)
            print(_pom_that_needs(artifacts), file=pom, flush=True)
            maven = ["mvn", "--batch-mode", "--quiet", "--file", pom.name, _COPY_JARS]
            run(*maven, "-DincludeScope=runtime", f"-DoutputDirectory={folder}", aside=True)
            complete.touch()
    return folder


def _pom_that_needs(artifacts: tuple[str, ...]) -> str:
    names = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    needs = (f"<dependency>{names.format(*each.split(':'))}</dependency>" for each in artifacts)
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{names.format('rowtide', 'jars', 1)}"
        f"<dependencies>{''.join(needs)}</dependencies></project>"
    )


def enter_venv() -> None:
    """Starts this command again with the pinned Python packages, unless it already has them."""
    if Path(sys.prefix).resolve() == _VENV.resolve():
        return
    python = _VENV / "bin/python"
    with renewing(_VENV / "requirements.txt", _REQUIREMENTS.read_text()) as is_stale:
        if is_stale:
            say(f"installing with pip into {_VENV}: {_REQUIREMENTS.relative_to(CHECKOUT)}")
            run(sys.executable, "-m", "venv", _VENV)
            run(python, "-m", "pip", "install", "--quiet", "-r", _REQUIREMENTS, aside=True)
    os.execv(python, [str(python), *sys.orig_argv[1:]])
