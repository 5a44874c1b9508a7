"""The grammar of SELECT, and which tables it can see."""

from .errors import SqlError, unsupported
from .expressions import Expressions
from .names import TableName, quote
from .tokens import Tokens

# The views of catalog.sql.
_ON_LEADER = [
    "pg_class",
    "pg_constraint",
    "pg_namespace",
    "pg_stat_activity",
    "pg_table_def",
    "pg_user",
    "svv_columns",
    "svv_redshift_columns",
    "svv_tables",
]
_ON_COMPUTE_NODES = ["svv_transactions", "sys_load_error_detail"]
_INFORMATION_SCHEMA = ("columns", "tables")
_JOINS = ("JOIN", "INNER JOIN", "CROSS JOIN")
_OUTER_JOINS = tuple(
    f"{side} {outer}JOIN" for side in ("LEFT", "RIGHT", "FULL") for outer in ("", "OUTER ")
)


def user_table(tokens: Tokens) -> TableName:
    """For statements that change a table."""
    table = tokens.table_name()
    if _system_view(table):
        raise SqlError("42501", f"permission denied for relation {table.name}")
    return table


def _system_view(table: TableName) -> str:
    if table.schema == "information_schema" and table.name in _INFORMATION_SCHEMA:
        return f"standin.{table.name}"
    if table.schema in ("", "pg_catalog"):
        if table.name in (*_ON_LEADER, *_ON_COMPUTE_NODES):
            return f"standin.{table.name}"
        if table.name.startswith(("stl_", "stv_")) or table.name == "svv_table_info":
            raise SqlError("42501", f"permission denied for relation {table.name}")
    is_postgres = table.schema.startswith("pg_") or (not table.schema and table.name[:3] == "pg_")
    if is_postgres or table.schema in ("information_schema", "standin"):
        raise SqlError("42P01", f'relation "{table.name}" does not exist')
    return ""


class Queries(Expressions):
    """One for each statement."""

    def __init__(self, tokens: Tokens) -> None:
        super().__init__(tokens)
        self.uses_compute_nodes = False
        self.has_outer_join = False  # In the outermost FROM.

    def checked(self, sql: str) -> str:
        if self.leader_function and self.uses_compute_nodes:
            message = "Specified types or functions (one per INFO message) not supported on"
            raise SqlError("0A000", f"{message} Redshift tables.", self.leader_function)
        return sql

    def select(self) -> str:
        tokens, sql, outer = self.tokens, "", self.has_outer_join
        if tokens.accept("WITH"):
            sql = f"WITH {', '.join(tokens.commas(self._named_query))} "
        sql += self._simple_select()
        while operator := tokens.accept("UNION ALL", "UNION", "EXCEPT", "INTERSECT"):
            sql += f" {operator} {self._simple_select()}"
        if tokens.accept("ORDER BY"):
            sql += f" ORDER BY {', '.join(tokens.commas(self._ordering))}"
        for clause in ("LIMIT", "OFFSET"):
            if tokens.accept(clause):
                sql += f" {clause} {tokens.integer()}"
        tokens.refuse("FOR UPDATE", "FOR SHARE")
        self.has_outer_join = outer
        return sql

    def where(self) -> str:
        return f" WHERE {self.expression()}" if self.tokens.accept("WHERE") else ""

    def sources(self) -> str:
        return ", ".join(self.tokens.commas(self._joined))

    def alias(self) -> str:
        if self.tokens.accept("AS") or (
            self.tokens.sees_name() and not self.tokens.sees("RETURNING")
        ):
            return f" AS {quote(self.tokens.name())}"
        return ""

    def _named_query(self) -> str:
        name = quote(self.tokens.name())
        return f"{name} {self.tokens.expect('AS (')}{self.select()}{self.tokens.expect(')')}"

    def _simple_select(self) -> str:
        tokens = self.tokens
        tokens.refuse("VALUES")
        tokens.expect("SELECT")
        tokens.refuse("DISTINCT ON")
        tokens.lack("TOP")
        sql = f"SELECT {tokens.accept('DISTINCT')} {', '.join(tokens.commas(self._output))}"
        if tokens.accept("FROM"):
            sql += f" FROM {self.sources()}"
        sql += self.where()
        if tokens.accept("GROUP BY"):
            sql += f" GROUP BY {', '.join(tokens.commas(self.expression))}"
        if tokens.accept("HAVING"):
            sql += f" HAVING {self.expression()}"
        return sql

    def _output(self) -> str:
        return self.tokens.accept("*") or self.expression() + self.alias()

    def _ordering(self) -> str:
        accept = self.tokens.accept
        return f"{self.expression()} {accept('ASC', 'DESC')} {accept('NULLS FIRST', 'NULLS LAST')}"

    def _joined(self) -> str:
        tokens, sql = self.tokens, self._source()
        while join := tokens.accept(*_JOINS, *_OUTER_JOINS):
            self.has_outer_join |= join in _OUTER_JOINS
            sql += f" {join} {self._source()}"
            if tokens.accept("USING"):
                sql += f" USING ({', '.join(map(quote, tokens.bracketed(tokens.name)))})"
            elif join != "CROSS JOIN":
                sql += f" {tokens.expect('ON')} {self.expression()}"
        return sql

    def _source(self) -> str:
        tokens = self.tokens
        if tokens.accept("("):
            return f"({self.select()}{tokens.expect(')')}{self.alias()}"
        table = tokens.table_name()
        if tokens.sees("("):
            raise unsupported(f"The function {table.name} as a table")
        view = _system_view(table)
        self.uses_compute_nodes |= not view or table.name in _ON_COMPUTE_NODES
        return (view or str(table)) + self.alias()
