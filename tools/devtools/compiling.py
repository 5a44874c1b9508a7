"""The linters that run a compiler: ./dev lint clang-tidy, and ./dev lint includes."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from devtools import build, install
from devtools.shell import CORES, DevError

# The output, the input and the precompiled header, as CMake spells them.
_UNIT_ARGUMENTS = re.compile(r" -[oc] \S+| -Xclang -include(-pch)? -Xclang \S+| -Winvalid-pch")
# This leaves out the bodies of templates that a file does not instantiate, which saves a tenth.
_LAZY_TEMPLATES = ("-fdelayed-template-parsing", "-Wno-delayed-template-parsing-in-cxx20")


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
    _require_success(build_folder, commands, "clang-tidy has findings")


def includes(files: list[Path], _fix: bool) -> None:
    """Compiles each file alone. In other builds, one can live on the includes of its neighbours."""
    _compile_alone(build.configure("tidy"), files)


def _compile_alone(build_folder: Path, files: list[Path]) -> None:
    compilers = {
        source: shlex.split(_UNIT_ARGUMENTS.sub("", unit.command))
        for unit in _units(build_folder)
        for source in unit.sources
    }
    if unbuilt := [str(file) for file in files if file not in compilers]:
        raise DevError(f"no target builds {' '.join(unbuilt)}")
    # ccache remembers the files that have passed.
    commands = [
        ["ccache", *compilers[file], *_LAZY_TEMPLATES, "-fsyntax-only", str(file)] for file in files
    ]
    _require_success(build_folder, commands, "some files do not compile alone")


def _units(build_folder: Path) -> list[Unit]:
    entries = json.loads((build_folder / "compile_commands.json").read_text())
    return [Unit(Path(entry["file"]), entry["command"]) for entry in entries]


def _require_success(folder: Path, commands: Iterable[list[str]], complaint: str) -> None:
    with ThreadPoolExecutor(CORES) as pool:
        passed = list(pool.map(partial(_succeeds, folder), commands))
    if not all(passed):
        raise DevError(complaint)


def _succeeds(folder: Path, command: list[str]) -> bool:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0
