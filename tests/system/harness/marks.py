"""What connectors tell databases and tables by, through the program `database_marks`."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple


class Marks(NamedTuple):
    identity: str
    signature: str


def _ask(*arguments):
    program = Path(os.environ["ROWTIDE"]).with_name("database_marks")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def identify(url, side="target"):
    (identity,) = _ask("identify", side, url)
    assert identity
    return identity


def continues(url, earlier, side="target"):
    return _ask("identify", side, url, earlier) == ["same"]


def create(url, table, signature=""):
    return Marks(*_ask("create", "target", url, table, signature))


def describe(url, table):
    return Marks(*_ask("describe", "target", url, table))
