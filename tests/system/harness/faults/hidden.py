"""The workload's masked and skipped columns, and the search for their values."""

import hashlib
from contextlib import suppress
from dataclasses import replace

MARKER = "hidden-"  # Begins each of their values, and nothing else.
SALT = "pepper"
RULES = {"card": {"mask": {"hash": "sha-256", "salt": SALT}}, "pin": {"skip": True}}


class Leaked(AssertionError):
    """A masked or skipped value was seen."""


def as_mapped(contents):
    """What RULES make of a source table."""

    def mapped(row):
        card = row.get("card")
        digest = card and hashlib.sha256((SALT + card).encode()).hexdigest()
        return {name: digest if name == "card" else row[name] for name in row if name != "pin"}

    columns = [column for column in contents.columns if column.name != "pin"]
    return replace(contents, columns=columns, rows=list(map(mapped, contents.rows)))


def search(place, content):
    data = content if isinstance(content, bytes) else str(content).encode()
    if (at := data.find(MARKER.encode())) >= 0:
        raise Leaked(f"in {place}: {data[max(0, at - 40) : at + 40]!r}")


def search_folder(folder):
    """Its bytes, and so also what SQLite has deleted but not overwritten."""
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            search(file, file.read_bytes())
