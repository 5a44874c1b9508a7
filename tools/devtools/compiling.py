"""The linters that run a compiler: ./dev lint clang-tidy, and ./dev lint includes."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from devtools import build, install
from devtools.shell import CHECKOUT, CORES, DevError

# The output, the input and the precompiled header, as CMake spells them.
_UNIT_ARGUMENTS = re.compile(r" -[oc] \S+| -Xclang -include(-pch)? -Xclang \S+| -Winvalid-pch")

_Item = TypeVar("_Item")


@dataclass
class Unit:
    """What CMake compiles at once: a whole module, or a file that must stay apart."""

    file: Path
    command: str

    @property
    def sources(self) -> list[Path]:
        is_unity = self.file.parent.name == "Unity"
        names = re.findall(r'#include "(.+)"', self.file.read_text()) if is_unity else [self.file]
        return [Path(name).resolve() for name in names]

    @property
    def folder(self) -> Path:
        """The innermost that holds all of its sources."""
        return Path(os.path.commonpath([source.parent for source in self.sources]))


def clang_tidy(files: list[Path], _fix: bool) -> None:
    """Reads whole modules, since nearly all the time goes on headers that their files share."""
    install.debian_packages("clang-tidy-22")
    build_folder = build.build("tidy", "source_headers", "test_headers")
    folders = {folder for file in files for folder in file.parents}
    commands = [
        ["clang-tidy-22", "--quiet", "-p", str(build_folder), str(unit.file)]
        for unit in _units(build_folder)
        if unit.folder in folders
    ]
    _require_all(partial(_succeeds, build_folder), commands, "clang-tidy has findings")


def includes(files: list[Path], _fix: bool) -> None:
    """Compiles each file alone. In other builds, one can live on the includes of its neighbours."""
    build_folder = build.configure("tidy")
    units = _units(build_folder)
    if unbuilt := set(files) - {source for unit in units for source in unit.sources}:
        raise DevError(f"no target builds {' '.join(map(str, unbuilt))}")
    groups = []
    for unit in units:
        # The other builds look for warnings, which takes time.
        compiler = [*shlex.split(_UNIT_ARGUMENTS.sub("", unit.command)), "-w"]
        groups += [(compiler, group) for group in _groups(set(unit.sources) & set(files))]
    _require_all(lambda group: _compile_group(*group), groups, "some files do not compile alone")


@cache
def _headers(file: Path) -> frozenset[str]:
    """All that a file includes, itself or through the project's own headers, as each is spelled."""
    found = frozenset(re.findall(r'^#include (<.+>|".+")', file.read_text(), re.MULTILINE))
    own = (CHECKOUT / "src" / name.strip('"') for name in found if name.startswith('"'))
    return found.union(*map(_headers, own))


def _shared_headers(sources: list[Path]) -> frozenset[str]:
    return frozenset.intersection(*map(_headers, sources))


def _groups(sources: set[Path]) -> Iterator[list[Path]]:
    """Puts together the files that include one header, first those that then share the most."""
    while sources:
        headers = sorted({header for source in sources for header in _headers(source)})
        choices = ([one for one in sorted(sources) if name in _headers(one)] for name in headers)
        best = max(choices, key=lambda group: (len(group) - 1.5) * len(_shared_headers(group)) ** 2)
        sources = sources - set(best)
        yield best


def _compile_group(compiler: list[str], sources: list[Path]) -> bool:
    """Parses once the headers that every one of them includes, which gives none a header more."""
    shared = _shared_headers(sources)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if len(sources) > 2:
            (folder / "shared.h").write_text("".join(f"#include {one}\n" for one in sorted(shared)))
            precompile = ["-fpch-instantiate-templates", "-xc++-header", "shared.h", "-oshared.pch"]
            if not _succeeds(folder, [*compiler, *precompile]):
                return False
            compiler = [*compiler, "-include-pch", "shared.pch"]
        return _succeeds(folder, [*compiler, "-fsyntax-only", *map(str, sources)])


def _units(build_folder: Path) -> list[Unit]:
    entries = json.loads((build_folder / "compile_commands.json").read_text())
    return [Unit(Path(entry["file"]), entry["command"]) for entry in entries]


def _require_all(passes: Callable[[_Item], bool], items: Iterable[_Item], complaint: str) -> None:
    with ThreadPoolExecutor(CORES) as pool:
        passed = list(pool.map(passes, items))
    if not all(passed):
        raise DevError(complaint)


def _succeeds(folder: Path, command: list[str]) -> bool:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0
