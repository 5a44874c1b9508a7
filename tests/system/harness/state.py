"""The one place where tests reach into the state folder, to stage what a crash would leave."""

import sqlite3
from contextlib import closing


def _execute(pipeline, statement, *parameters):
    with closing(sqlite3.connect(pipeline.state / "store.db")) as store, store:
        return store.execute(statement, parameters).fetchall()


def files_with(pipeline, text):
    """The names of the state's files that have this text anywhere in their bytes."""
    files = [file for file in pipeline.state.rglob("*") if file.is_file()]
    return sorted(file.name for file in files if text.encode() in file.read_bytes())


def checkpoints(pipeline):
    return _execute(pipeline, "SELECT checkpoint, entity FROM entities")


def rewind(pipeline, earlier):
    """As if the process had died after writing its batches, but before saving that it had."""
    for checkpoint in earlier:
        _execute(pipeline, "UPDATE entities SET checkpoint = ? WHERE entity = ?", *checkpoint)


def set_write_clock(pipeline, microseconds):
    """As if the machine's clock had once shown this time."""
    assert _execute(pipeline, "UPDATE clocks SET reached = ? RETURNING 1", microseconds)
