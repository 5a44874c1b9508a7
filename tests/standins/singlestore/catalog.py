"""The tables that exist, and information_schema's account of them."""

import json
import pickle
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from .errors import SqlError
from .tables import Column, Key, KeyKind, Name, Table
from .tokens import quote_value

PARTITIONS = 4
OFFSETS_VIEW = "OBSERVE_DATABASE_OFFSETS"
_Cells = tuple[str | int | None, ...]

# The columns of each view that is made from the catalog. `#` marks a number.
_MADE = {
    "TABLES": """TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE TABLE_COLLATION TABLE_COMMENT
        CREATE_TIME STORAGE_TYPE #DISTRIBUTED""",
    "COLUMNS": """TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME #ORDINAL_POSITION COLUMN_DEFAULT
        IS_NULLABLE DATA_TYPE COLUMN_TYPE #CHARACTER_MAXIMUM_LENGTH #CHARACTER_OCTET_LENGTH
        #NUMERIC_PRECISION #NUMERIC_SCALE #DATETIME_PRECISION CHARACTER_SET_NAME COLLATION_NAME
        COLUMN_KEY EXTRA COLUMN_COMMENT""",
    "STATISTICS": """TABLE_CATALOG TABLE_SCHEMA TABLE_NAME #NON_UNIQUE INDEX_NAME #SEQ_IN_INDEX
        COLUMN_NAME #SUB_PART INDEX_TYPE""",
    OFFSETS_VIEW: "#DATABASE_ID DATABASE_NAME #ORDINAL OFFSET OFFSET_TYPE",
}
# Views that MariaDB's own can answer.
_PASSED_ON = {
    "DISTRIBUTED_DATABASES": (
        f"CRC32(SCHEMA_NAME) DATABASE_ID, SCHEMA_NAME DATABASE_NAME, {PARTITIONS} NUM_PARTITIONS"
    ),
    "SCHEMATA": "CATALOG_NAME, SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME",
    "PROCESSLIST": "ID, USER, HOST, DB, COMMAND, TIME, STATE, INFO",
    "USER_PRIVILEGES": "*",
    "SCHEMA_PRIVILEGES": "*",
    "TABLE_PRIVILEGES": "*",
}


class Catalog:
    """Shared by all sessions, and kept in a file. Tables are replaced, never changed in place."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._saving = threading.Lock()
        self.altering = threading.Lock()
        self.tables: dict[Name, Table] = pickle.loads(file.read_bytes()) if file.exists() else {}

    def update(self, changes: Mapping[Name, Table | None]) -> None:
        with self._saving:
            merged = {**self.tables, **changes}
            self.tables = {name: table for name, table in merged.items() if table}
            draft = self._file.with_suffix(".new")
            draft.write_bytes(pickle.dumps(self.tables))
            draft.replace(self._file)

    def fill_view(self, view: str, visible: Iterable[Name]) -> str:
        """The statement that has to run before one that reads view_in_mariadb()."""
        tables = self.tables
        cells = {"TABLES": _table_cells, "COLUMNS": _column_cells, "STATISTICS": _key_cells}[view]
        rows = [
            ("def", *name, *row)
            for name in visible
            if name in tables
            for row in cells(tables[name])
        ]
        return filling(view, rows)


def filling(view: str, rows: Iterable[_Cells]) -> str:
    return f"SET @`__{view}` = {quote_value(json.dumps(list(rows)))}"


def needs_filling(view: str) -> bool:
    return view in _MADE


def view_in_mariadb(view: str) -> str:
    """A derived table."""
    if view in _PASSED_ON:
        origin = "SCHEMATA" if view == "DISTRIBUTED_DATABASES" else view
        return f"(SELECT {_PASSED_ON[view]} FROM information_schema.{origin})"
    if view not in _MADE:
        raise SqlError(1109, "42S02", f"Unknown table '{view}' in information_schema")
    columns = ", ".join(
        f"`{name.lstrip('#')}` {_view_column_type(name)} PATH '$[{number}]'"
        for number, name in enumerate(_MADE[view].split())
    )
    shown = "*"
    if view == OFFSETS_VIEW:
        shown = "DATABASE_ID, DATABASE_NAME, ORDINAL, UNHEX(`OFFSET`) `OFFSET`, OFFSET_TYPE"
    return f"(SELECT {shown} FROM JSON_TABLE(@`__{view}`, '$[*]' COLUMNS ({columns})) made)"


def _view_column_type(name: str) -> str:
    if name.startswith("#"):
        return "bigint"
    exact = name in ("TABLE_SCHEMA", "TABLE_NAME", "DATABASE_NAME")
    return f"text COLLATE {'utf8mb4_bin' if exact else 'utf8mb4_general_ci'}"


def _table_cells(table: Table) -> Iterator[_Cells]:
    storage = "COLUMNSTORE" if table.columnstore else "INMEMORY_ROWSTORE"
    created = f"{table.created:%Y-%m-%d %H:%M:%S}"
    yield "BASE TABLE", table.collation, table.comment, created, storage, int(table.sharded)


def _column_cells(table: Table) -> Iterator[_Cells]:
    for position, column in enumerate(table.columns, start=1):
        kind = column.type
        extra = "computed" if column.computed_as else "auto_increment" * column.auto_increment
        yield (
            *(column.name, position, column.default_text, "YES" if column.nullable else "NO"),
            *(kind.name, str(kind), kind.length, kind.length and kind.most_bytes),
            *(kind.size if kind.name in ("decimal", "bit") else None, kind.scale),
            *(kind.digits_of_second, kind.charset or None, kind.collation or None),
            *(_column_key(table, column), extra, column.comment),
        )


def _column_key(table: Table, column: Column) -> str:
    kinds = {key.kind for key in table.keys if column in key.columns}
    if KeyKind.PRIMARY in kinds:
        return "PRI"
    return "UNI" if KeyKind.UNIQUE in kinds else "MUL" if kinds else ""


def _key_cells(table: Table) -> Iterator[_Cells]:
    def cells(key: Key, index_type: str) -> Iterator[_Cells]:
        for position, column in enumerate(key.columns, start=1):
            yield int(not key.is_unique), key.name, position, column.name, None, index_type

    for key in table.keys:
        if key.kind is KeyKind.SORT:
            yield from cells(key, "CLUSTERED COLUMNSTORE")
        elif key.kind is not KeyKind.SHARD:
            yield from cells(key, "COLUMNSTORE HASH" if table.columnstore else "BTREE")
    # Where the primary key is the shard key, its columns repeat under PRIMARY.
    if table.shard_key:
        yield from cells(table.shard_key, "SHARD")
