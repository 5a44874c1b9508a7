"""The grammar of expressions. Each rule returns the same in PostgreSQL's SQL."""

from abc import ABC, abstractmethod

from .column_types import column_type
from .errors import SqlError, unsupported
from .names import literal, quote
from .tokens import Tokens

_SAME = """abs avg coalesce count current_database greatest least max min nullif octet_length
    pg_backend_pid pg_terminate_backend pg_cancel_backend round sum"""
# Their results are cast, because only varchar has the comparisons that ignore trailing blanks.
_TEXT = "btrim chr left lower ltrim md5 repeat replace right rtrim trim upper"
_OURS = """dateadd db_collation from_hex getdate json_parse json_serialize
    json_serialize_to_varbyte json_typeof len pg_last_copy_count substring to_hex version"""
_LEADER_ONLY = {
    "current_schema": "current_schema({})",
    "has_database_privilege": "has_database_privilege({})",
    "has_schema_privilege": "standin.has_schema_privilege({})",
    "has_table_privilege": "standin.has_table_privilege({})",
    "now": "now({})",
    "obj_description": "standin.obj_description({})",
    "substr": "substr({})::varchar",
}
_FUNCTIONS = {
    **{name: f"{name}({{}})" for name in _SAME.split()},
    **{name: f"{name}({{}})::varchar" for name in _TEXT.split()},
    **{name: f"standin.{name}({{}})" for name in _OURS.split()},
    **_LEADER_ONLY,
    "length": "standin.len({})",
    "nvl": "coalesce({})",
}
_CONSTANTS = ("NULL", "TRUE", "FALSE", "CURRENT_USER", "SESSION_USER", "CURRENT_DATE")
_TYPED_LITERALS = ("DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL")
_COMPARISONS = ("=", "<>", "!=", "<", "<=", ">", ">=")


class Expressions(ABC):
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.leader_function = ""  # One that has been called.

    @abstractmethod
    def select(self) -> str: ...

    def expression(self) -> str:
        sql = self._negation()
        while operator := self.tokens.accept("AND", "OR"):
            sql += f" {operator} {self._negation()}"
        return sql

    def _negation(self) -> str:
        return f"NOT {self._negation()}" if self.tokens.accept("NOT") else self._predicate()

    def _predicate(self) -> str:
        tokens, left = self.tokens, self._arithmetic()
        if tokens.sees(*_COMPARISONS):
            return f"{left} {tokens.take()} {self._arithmetic()}"
        tokens.refuse("IS DISTINCT FROM", "IS NOT DISTINCT FROM")
        if test := tokens.accept("IS", "NOT IN", "IN", "NOT BETWEEN", "BETWEEN"):
            return f"{left} {test} {self._tested(test)}"
        if test := tokens.accept("NOT LIKE", "LIKE", "NOT ILIKE", "ILIKE"):
            pattern = self._arithmetic()
            escape = f" ESCAPE {literal(tokens.string())}" if tokens.accept("ESCAPE") else ""
            return f"{left} {test} {pattern}{escape}"
        return left

    def _tested(self, test: str) -> str:
        tokens = self.tokens
        if test == "IS":
            return f"{tokens.accept('NOT')} {tokens.expect('NULL', 'TRUE', 'FALSE')}"
        if test.endswith("BETWEEN"):
            return f"{self._arithmetic()} {tokens.expect('AND')} {self._arithmetic()}"
        item = self.select if tokens.word(1) in ("SELECT", "WITH") else self.expression
        return f"({', '.join(tokens.bracketed(item))})"

    def _arithmetic(self) -> str:
        sql = self._operand()
        while self.tokens.peek() in ("+", "-", "*", "/", "%", "||"):
            sql += f" {self.tokens.take()} {self._operand()}"
        return sql

    def _operand(self) -> str:
        tokens = self.tokens
        if tokens.peek() in ("-", "+"):
            return f"{tokens.take()} {self._operand()}"
        is_text = tokens.sees_string()
        sql = self._primary()
        while tokens.accept("::"):
            sql, is_text = self._cast(sql, is_text), False
        if tokens.peek() == "[":
            raise unsupported("An array subscript")
        return sql

    def _cast(self, sql: str, is_text: bool) -> str:
        """An untyped literal would be read as JSON or as escaped bytes."""
        wanted = column_type(self.tokens, in_cast=True)
        return f"CAST({sql}{'::text' if is_text else ''} AS {wanted})"

    def _primary(self) -> str:
        tokens = self.tokens
        if tokens.sees_string():
            return literal(tokens.string())
        if tokens.accept("CURRENT_NAMESPACE"):
            return "standin.current_namespace()"
        if tokens.sees_number() or tokens.sees(*_CONSTANTS):
            return tokens.take()
        if tokens.peek().startswith("$") and tokens.peek()[1:].isdecimal():
            return tokens.take()
        if tokens.sees("E'"):
            raise SqlError("42704", 'type "e" does not exist')
        tokens.refuse("ARRAY", "ROW (", "ANY", "SOME")
        if tokens.accept("("):
            inner = self.select() if tokens.sees("SELECT", "WITH") else self.expression()
            if tokens.sees(","):
                raise unsupported("A row constructor")
            return f"({inner}{tokens.expect(')')}"
        if tokens.accept("EXISTS ("):
            return f"EXISTS ({self.select()}{tokens.expect(')')}"
        if tokens.accept("CAST ("):
            is_text = tokens.sees_string() and tokens.word(1) == "AS"
            inner = self.expression()
            tokens.expect("AS")
            return f"({self._cast(f'({inner})', is_text)}{tokens.expect(')')}"
        if tokens.accept("CASE"):
            return self._case()
        if tokens.accept("SYSDATE"):
            return "standin.getdate()"
        if tokens.sees(*_TYPED_LITERALS) and tokens.peek(1).startswith("'"):
            return f"{tokens.take()} {literal(tokens.string())}"
        return self._call() if tokens.peek(1) == "(" else self._column()

    def _case(self) -> str:
        tokens = self.tokens
        sql = "CASE" if tokens.sees("WHEN") else f"CASE {self.expression()}"
        while tokens.accept("WHEN"):
            sql += f" WHEN {self.expression()} {tokens.expect('THEN')} {self.expression()}"
        if tokens.accept("ELSE"):
            sql += f" ELSE {self.expression()}"
        return f"{sql} {tokens.expect('END')}"

    def _call(self) -> str:
        tokens = self.tokens
        name = tokens.take().lower()
        if name == "row_number":
            return self._row_number()
        if name not in _FUNCTIONS:
            raise SqlError("42883", f"function {name} does not exist")
        if name in _LEADER_ONLY:
            self.leader_function = name
        tokens.expect("(")
        arguments = tokens.accept("*", "DISTINCT")
        if name == "dateadd":
            arguments = literal(tokens.name()) + tokens.expect(",")
        if not tokens.sees(")"):
            arguments += " " + ", ".join(tokens.commas(self.expression))
        tokens.expect(")")
        tokens.lack("OVER")
        return _FUNCTIONS[name].format(arguments)

    def _row_number(self) -> str:
        tokens, window = self.tokens, ""
        tokens.expect("( ) OVER (")
        for clause in ("PARTITION BY", "ORDER BY"):
            if tokens.accept(clause):
                window += f" {clause} {', '.join(tokens.commas(self.expression))}"
        return f"row_number() OVER ({window}{tokens.expect(')')}"

    def _column(self) -> str:
        parts = [quote(self.tokens.name())]
        while self.tokens.accept("."):
            parts.append(self.tokens.accept("*") or quote(self.tokens.name()))
        return ".".join(parts)
