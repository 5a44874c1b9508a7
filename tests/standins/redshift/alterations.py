"""ALTER TABLE and COMMENT. Each statement takes one action."""

from collections.abc import Callable
from functools import partial

from . import tables
from .column_types import ColumnType, column_type
from .definitions import column_definition, table_key
from .errors import SqlError, unsupported
from .names import TableName, quote, quote_all, remembering
from .plan import Command, Scope, passed_on
from .queries import user_table
from .tables import Column, Key, Table
from .tokens import Tokens

_FIXED_ENCODINGS = ("BYTEDICT", "RUNLENGTH", "TEXT255", "TEXT32K")

# Changes the definition, and returns PostgreSQL's actions for that, if it needs any.
_Change = Callable[[Table], str]


def alter_table(tokens: Tokens) -> Command:
    name = user_table(tokens)
    if tokens.accept("APPEND FROM"):
        source, option = user_table(tokens), tokens.accept("IGNOREEXTRA", "FILLTARGET")
        run = partial(_append, name, source, option)
        return Command("ALTER TABLE APPEND", run, writes=name, alone=True)
    if tokens.accept("OWNER TO"):
        return passed_on("ALTER TABLE", f"ALTER TABLE {name} OWNER TO {quote(tokens.name())}")
    if tokens.accept("RENAME TO"):
        new = tokens.name()
        sql = f"{remembering(new)}ALTER TABLE {name} RENAME TO {quote(new)}"
        return passed_on("ALTER TABLE", sql)
    if tokens.accept("ALTER"):
        tokens.lack("DISTKEY", "DISTSTYLE", "SORTKEY", "COMPOUND", "ENCODE")
        tokens.accept("COLUMN")
        column = tokens.name()
        tokens.refuse("DROP NOT NULL", "SET NOT NULL", "SET DEFAULT", "DROP DEFAULT")
        tokens.lack("ENCODE")
        tokens.expect("TYPE")
        resize = partial(_resize, column, column_type(tokens))
        return Command("ALTER TABLE ALTER COLUMN", partial(_apply, name, resize), alone=True)
    return Command("ALTER TABLE", partial(_apply, name, _change(tokens, name)))


def comment_on(tokens: Tokens) -> Command:
    tokens.lack("COLUMN", "CONSTRAINT", "DATABASE", "SCHEMA", "VIEW")
    _, name, _ = tokens.expect("TABLE"), user_table(tokens), tokens.expect("IS")
    comment = "" if tokens.accept("NULL") else tokens.string()

    def change(table: Table) -> str:
        table.comment = comment
        return ""

    return Command("COMMENT", partial(_apply, name, change))


def _change(tokens: Tokens, table: TableName) -> _Change:
    if tokens.accept("ADD"):
        if key := table_key(tokens, table):
            return partial(_add_key, key)
        tokens.accept("COLUMN")
        return partial(_add_column, column_definition(tokens))
    if tokens.accept("DROP CONSTRAINT"):
        name = tokens.name()
        tokens.accept("RESTRICT", "CASCADE")
        return partial(_drop_key, name)
    if tokens.accept("DROP COLUMN", "DROP"):
        return partial(_drop_column, tokens.name(), tokens.accept("RESTRICT", "CASCADE"))
    tokens.expect("RENAME COLUMN", "RENAME")
    old, _, new = tokens.name(), tokens.expect("TO"), tokens.name()
    return partial(_rename, old, new)


def _apply(name: TableName, change: _Change, scope: Scope) -> None:
    scope.backend.run(f"LOCK {name}")
    table = tables.load(scope.backend, name)
    actions = change(table)
    table.check()
    alteration = f"ALTER TABLE {name} {actions};" if actions else ""
    scope.backend.run(alteration + tables.saving(name, table))


def _add_key(key: Key, table: Table) -> str:
    if key.kind == "p" and not all(table.column(name).not_null for name in key.columns):
        raise SqlError("0A000", "can not make a nullable column a primary key")
    table.keys.append(key)
    return ""


def _drop_key(name: str, table: Table) -> str:
    if all(key.name != name for key in table.keys):
        raise SqlError("42704", f'constraint "{name}" does not exist')
    table.keys = [key for key in table.keys if key.name != name]
    return ""


def _add_column(column: Column, table: Table) -> str:
    if column.not_null and not column.default:
        reason = "defined as NOT NULL must have a non-null default expression"
        raise SqlError("42601", f"ALTER TABLE ADD COLUMN {reason}")
    table.columns.append(column)
    return f"ADD COLUMN {column}"


def _drop_column(name: str, behaviour: str, table: Table) -> str:
    column = table.column(name)
    if name in (table.dist_key, *table.sort_key):
        raise SqlError("0A000", f'cannot drop distkey or sortkey column "{name}"')
    if len(table.columns) == 1:
        raise SqlError("0A000", "cannot drop the last column of a table")
    if table.keys_on(name) and behaviour != "CASCADE":
        raise SqlError("2BP01", f'cannot drop column "{name}" because other objects depend on it')
    table.keys = [key for key in table.keys if name not in key.columns]
    table.columns.remove(column)
    return f"DROP COLUMN {quote(name)}"


def _rename(old: str, new: str, table: Table) -> str:
    table.rename(old, new)
    return f"RENAME COLUMN {quote(old)} TO {quote(new)}"


def _resize(name: str, wanted: ColumnType, table: Table) -> str:
    column = table.column(name)
    obstacles = {
        "target data type is not supported": {column.type.name, wanted.name} != {"varchar"},
        "target column size should be different": column.type == wanted,
        "it has a primary key, unique or foreign key constraint": table.keys_on(name),
        "it has a default value": column.default,
        f"it has the encoding {column.encoding}": column.encoding in _FIXED_ENCODINGS,
    }
    for reason, applies in obstacles.items():
        if applies:
            raise SqlError("0A000", f'cannot alter column "{name}", {reason}')
    actions = [f"DROP CONSTRAINT {guard}" for guard in column.guards()]
    column.type = wanted
    actions.append(f"ALTER COLUMN {quote(name)} TYPE {wanted}")
    actions += [f"ADD CONSTRAINT {n} CHECK ({c})" for n, c in column.guards().items()]
    return ", ".join(actions)


def _append(name: TableName, source_name: TableName, option: str, scope: Scope) -> None:
    scope.backend.run(f"LOCK {name}, {source_name}")
    target, source = (tables.load(scope.backend, each) for each in (name, source_name))
    if target.temporary or source.temporary:
        raise unsupported("ALTER TABLE APPEND with a temporary table")
    ours, theirs = ({column.name: column for column in each.columns} for each in (target, source))
    if theirs.keys() - ours.keys() and option != "IGNOREEXTRA":
        raise SqlError("42P16", "The source table has more columns. Use IGNOREEXTRA.")
    if ours.keys() - theirs.keys() and option != "FILLTARGET":
        raise SqlError("42P16", "The target table has more columns. Use FILLTARGET.")
    shared = [column for column in ours if column in theirs]
    for column in shared:
        if len({(c.type, c.encoding, c.not_null) for c in (ours[column], theirs[column])}) > 1:
            raise SqlError("42P16", f'Columns don\'t match: "{column}" has different attributes')
    if len({(t.dist_style, t.dist_key, *t.sort_key) for t in (target, source)}) > 1:
        raise SqlError("42P16", "The tables have different distribution or sort keys")
    columns = quote_all(shared)
    scope.backend.run(
        f"""{tables.saving(name, target)};
            INSERT INTO {name} ({columns}) SELECT {columns} FROM {source_name};
            TRUNCATE {source_name}"""
    )
