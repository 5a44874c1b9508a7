"""Rows that a target table had before Rowtide met it, and must keep."""

from dataclasses import replace

TABLE = "shared"
KEYS = range(1_000_001, 1_000_004)  # The workload uses none of them.
VALUES = {"n": 1, "note": "theirs", "card": "their own"}


class LostForeignRow(AssertionError):
    """Rowtide deleted or changed a row that it never wrote."""


def plant(system, target, workload):
    """Makes the table with the target's own driver, so that it bears no mark of Rowtide's."""
    table, key = workload.table(TABLE), workload.key
    number, text = "bigint" if workload.system == "mongodb" else "int", target.text_type
    columns = f"({key} {number}, n {number}, note {text}, card {text}, PRIMARY KEY ({key}))"
    if system == "postgres":
        schema = f"CREATE SCHEMA IF NOT EXISTS {table.schema}"
        target.database.execute(schema, f"CREATE TABLE {table} {columns}")
    elif system != "mongodb":
        name = target.path(table) if system == "cassandra" else TABLE
        target.execute(f"CREATE TABLE {name} {columns}")
    for each in KEYS:
        target.insert(table, **{key: each}, **VALUES)


def among(contents):
    """The source's rows, and these."""
    values = {name: str(value) for name, value in VALUES.items()}
    rows = [values | {contents.key[0]: str(key)} for key in KEYS]
    return replace(contents, rows=contents.rows + rows)


def require_intact(target, differences):
    for difference in differences:
        if int(difference.key.partition("=")[2]) in KEYS:
            raise LostForeignRow(f"{TABLE} on {target}: {difference}")
