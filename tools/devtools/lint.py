"""./dev lint: formatters, linters and the type checker."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from devtools import compiling, console, install, layers
from devtools.shell import CHECKOUT, DevError, output, run, run_all, say

_CPP = ("*.cpp", "*.h")
_CONSOLE = tuple(f"console/*.{kind}" for kind in ("css", "js", "json", "ts", "tsx"))


def _clang_format(files: list[Path], fix: bool) -> None:
    install.debian_packages("clang-format-16")
    run("clang-format-16", *(["-i"] if fix else ["--dry-run", "--Werror"]), *files)


def _layers(_files: list[Path], _fix: bool) -> None:
    if found := layers.violations(CHECKOUT / "src"):
        print(*found, sep="\n", flush=True)
        raise DevError("the layering of src/ is broken")


def _ruff(files: list[Path], fix: bool) -> None:
    ruff = partial(run, sys.executable, "-m", "ruff", "--quiet")
    run_all(
        partial(ruff, "check", *(["--fix"] if fix else []), *files),
        partial(ruff, "format", *([] if fix else ["--diff"]), *files),
    )


def _mypy(files: list[Path], _fix: bool) -> None:
    run(sys.executable, "-m", "mypy", *files)


def _biome(files: list[Path], fix: bool) -> None:
    flags = ["--error-on-warnings", "--no-errors-on-unmatched", *(["--write"] if fix else [])]
    run("env", f"--chdir={console.FOLDER}", console.tool("biome"), "check", *flags, *files)


def _tsc(_files: list[Path], _fix: bool) -> None:
    run(console.tool("tsc"), "--project", console.FOLDER)


def _shellcheck(files: list[Path], _fix: bool) -> None:
    install.debian_packages("shellcheck")
    run("shellcheck", *files)


def _dockerfile(files: list[Path], _fix: bool) -> None:
    for file in files:
        run(console.tool("dockerfile-utils"), "lint", file)


def _kubernetes(files: list[Path], _fix: bool) -> None:
    run(Path(sys.executable).with_name("kubernetes-validate"), "--strict", "--quiet", *files)


# Each tool, with the git pathspecs of the files that it reads. The slowest comes last.
_TOOLS: dict[str, tuple[Callable[[list[Path], bool], None], tuple[str, ...]]] = {
    "clang-format": (_clang_format, _CPP),
    "layers": (_layers, ("src/",)),
    "ruff": (_ruff, ("*.py",)),
    "mypy": (_mypy, ("*.py", ":!tests/package/", ":!tests/system/")),
    "shellcheck": (_shellcheck, ("dev", ".ci/run", "*.sh")),
    "dockerfile": (_dockerfile, ("*Dockerfile",)),
    "kubernetes": (_kubernetes, ("*kubernetes.yaml",)),
    "biome": (_biome, _CONSOLE),
    "tsc": (_tsc, _CONSOLE),
    "clang-tidy": (compiling.clang_tidy, _CPP),
    "includes": (compiling.includes, ("src/*.cpp",)),
}


def _run_tool(name: str, paths: list[Path], fix: bool) -> None:
    tool, pathspecs = _TOOLS[name]
    not_ignored = ["--cached", "--others", "--exclude-standard"]
    listing = output("git", "-C", CHECKOUT, "ls-files", *not_ignored, "--", *pathspecs)
    files = [CHECKOUT / line for line in listing.splitlines()]
    files = [file for file in files if file.exists() and any(map(file.is_relative_to, paths))]
    if files:
        say(f"{name}: {len(files)} files")
        tool(files, fix)


def lint(words: list[str], fix: bool) -> None:
    """`words` name tools and paths. Naming none of either kind means all of that kind."""
    install.debian_packages("git")
    names = [word for word in words if word in _TOOLS] or list(_TOOLS)
    paths = [Path(word).resolve() for word in words if word not in _TOOLS] or [CHECKOUT]
    for path in paths:
        if not path.exists():
            raise DevError(f"'{path.name}' is neither a path nor one of: {' '.join(_TOOLS)}")
    run_all(*(partial(_run_tool, name, paths, fix) for name in names))
    say("lint passed")
