"""What Redshift knows of a table and PostgreSQL does not.

It is kept as the table's comment, so it is made, rolled back and dropped along with the table.
"""

import json
import secrets
from dataclasses import asdict, dataclass, field

from .backend import Backend
from .column_types import ColumnType
from .errors import SqlError
from .names import TableName, literal, quote, remembering

MAX_COLUMNS = 1600
_SYSTEM_COLUMNS = [
    "oid",
    "tableoid",
    "xmin",
    "cmin",
    "xmax",
    "cmax",
    "ctid",
    "insertxid",
    "deletexid",
]


@dataclass
class Column:
    name: str
    type: ColumnType
    not_null: bool = False
    default: str = ""
    encoding: str = ""
    # Ends the names of its check constraints, which a new name for the column leaves as they are.
    mark: str = field(default_factory=lambda: secrets.token_hex(4))

    def guards(self) -> dict[str, str]:
        conditions = self.type.guards(quote(self.name))
        return {f'"{name}${self.mark}"': condition for name, condition in conditions.items()}

    def __str__(self) -> str:
        """Its definition in PostgreSQL."""
        sql = f"{quote(self.name)} {self.type}" + " NOT NULL" * self.not_null
        sql += f" DEFAULT {self.default}" if self.default else ""
        return sql + "".join(f" CONSTRAINT {n} CHECK ({c})" for n, c in self.guards().items())


@dataclass
class Key:
    """Recorded, and never enforced."""

    name: str
    kind: str  # As pg_constraint.contype.
    columns: list[str]


@dataclass
class Table:
    columns: list[Column] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    dist_style: str = "AUTO"
    dist_key: str = ""
    sort_key: list[str] = field(default_factory=list)
    temporary: bool = False
    comment: str = ""

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise SqlError("42703", f'column "{name}" does not exist')

    def keys_on(self, column: str) -> list[Key]:
        return [key for key in self.keys if column in key.columns]

    def rename(self, old: str, new: str) -> None:
        self.column(old).name = new
        self.dist_key = new if self.dist_key == old else self.dist_key
        for names in (self.sort_key, *(key.columns for key in self.keys)):
            names[:] = [new if name == old else name for name in names]

    def check(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise SqlError("54011", f"tables can have at most {MAX_COLUMNS} columns")
        for column in self.columns:
            if column.name in _SYSTEM_COLUMNS:
                clash = "conflicts with a system column name"
                raise SqlError("42701", f'column name "{column.name}" {clash}')
        if sum(key.kind == "p" for key in self.keys) > 1:
            raise SqlError("42P16", "multiple primary keys are not allowed")
        for name in (name for key in self.keys for name in key.columns):
            self.column(name)
        if (self.dist_style == "KEY") != bool(self.dist_key):
            raise SqlError("42P16", "DISTSTYLE KEY and a DISTKEY go together")
        for name in filter(None, (self.dist_key, *self.sort_key)):
            if self.column(name).type.name == "super":
                raise SqlError("0A000", f'SUPER column "{name}" cannot be a distkey or sortkey')


def load(backend: Backend, name: TableName) -> Table:
    (comment,) = backend.run(f"SELECT obj_description({literal(str(name))}::regclass, 'pg_class')")
    if not comment:
        raise SqlError("XX000", "1018", f"Relation {name.name} does not exist in this snapshot")
    fields = json.loads(comment)
    columns = [Column(**each | {"type": ColumnType(**each["type"])}) for each in fields["columns"]]
    return Table(**fields | {"columns": columns, "keys": [Key(**key) for key in fields["keys"]]})


def saving(name: TableName, table: Table) -> str:
    """The statements that save it. Only the owner may run them."""
    long_names = remembering(name.name, *(column.name for column in table.columns))
    return f"{long_names}COMMENT ON TABLE {name} IS {literal(json.dumps(asdict(table)))}"
