"""./dev lint layers: the rules that keep the folders of src/ apart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# These treat every connector alike, so their code names none.
_NEUTRAL_FOLDERS = {"base", "model", "sdk", "formats", "mapping", "config", "engine", "hub", "api"}
_HTTP_FOLDERS = {"api", "compat", "cluster", "clients"}
_REGISTRY = "connectors/registry.cpp"
_MUTEX_HEADER = "base/mutex.h"


@dataclass(frozen=True)
class Exemption:
    path: str  # How the paths that it covers start.
    text: str  # How the namespace or string that it allows starts.
    reason: str


# Where a neutral folder may spell a connector's name. compat is not among those folders, because it
# must name Debezium's classes, and neither is clients, where a client shares its system's name.
_EXEMPTIONS = (
    Exemption(
        "hub/storage/postgres_hub_store.",
        "postgres::",
        "A cluster's store uses clients/pg, whose namespace has its system's name.",
    ),
    Exemption(
        "formats/debezium/",
        '"kafka.',
        "Problem codes are stable, and those of the event format were published with this prefix.",
    ),
)

_COMMENT_OR_LITERAL = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)
      | R"(?P<mark>\w*)\(.*?\)(?P=mark)"
      | "(?:\\.|[^"\\\n])*"
      | (?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])+'""",
    re.DOTALL | re.VERBOSE,
)
_INCLUDE = re.compile(r'\s*#\s*include\s*"(.+)"')
_STANDARD_LOCK = re.compile(
    r"\bstd::(\w*mutex|lock_guard|(unique|scoped|shared)_lock|condition_variable(_any)?)\b"
)


def violations(src: Path) -> list[str]:
    """Each is a line for a person, which starts with the place."""
    listed = re.search(r"foreach\(folder\s([^)]+)\)", (src / "CMakeLists.txt").read_text())
    layers = listed[1].split() if listed else []
    connectors = _folders_in(src / "connectors")
    found = []
    for folder in _folders_in(src):
        if not (src / folder / "README.md").is_file():
            found.append(f"src/{folder}: has no README.md")
        if folder not in layers:
            found.append(f"src/{folder}: is not among the layers in src/CMakeLists.txt")
            continue
        for file in sorted((src / folder).rglob("*")):
            if file.suffix not in (".cpp", ".h"):
                continue
            path = file.relative_to(src).as_posix()
            for number, line in enumerate(_without_comments(file.read_text()).split("\n"), 1):
                if include := _INCLUDE.match(line):
                    faults = _include_faults(path, include[1], layers, connectors)
                else:
                    faults = _code_faults(path, line, connectors)
                found += [f"src/{path}:{number}: {fault}" for fault in faults]
    return found


def _folders_in(parent: Path) -> list[str]:
    return sorted(child.name for child in parent.iterdir() if child.is_dir())


def _without_comments(code: str) -> str:
    """Keeps the number of every line."""
    return _COMMENT_OR_LITERAL.sub(
        lambda match: "\n" * match[0].count("\n") if match["comment"] else match[0], code
    )


def _include_faults(
    path: str, header: str, layers: list[str], connectors: list[str]
) -> Iterator[str]:
    folder, used = path.split("/")[0], header.split("/")[0]
    if used not in layers or ".." in header:
        yield f"includes {header}, which is not a path from src/"
    elif layers.index(used) > layers.index(folder):
        yield f"includes {header}, but {used} comes after {folder}"
    for name in connectors:
        own = f"connectors/{name}/"
        if header.startswith(own) and not path.startswith(own) and path != _REGISTRY:
            yield f"includes {header}; only src/{_REGISTRY} may reach into a connector"


def _code_faults(path: str, line: str, connectors: list[str]) -> Iterator[str]:
    folder = path.split("/")[0]
    if folder in _NEUTRAL_FOLDERS:
        # A namespace, or a string that is the name, or a code or URL that starts with it.
        name = f"(?:{'|'.join(connectors)})"
        pattern = rf'\b{name}::|\bnamespace (?:rowtide::)?{name}\b|"{name}(?:"|[.:][^"]*"?)'
        for text in re.findall(pattern, line):
            if not any(path.startswith(e.path) and text.startswith(e.text) for e in _EXEMPTIONS):
                yield f"names a connector: {text}"
    if folder not in _HTTP_FOLDERS and "http::Refusal" in line:
        yield "uses http::Refusal; throw an Error, and let api choose the status"
    if path != _MUTEX_HEADER and (lock := _STANDARD_LOCK.search(line)):
        yield f"uses {lock[0]}; use the annotated types of {_MUTEX_HEADER}"
