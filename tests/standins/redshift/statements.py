"""The list of statements, and the grammar of the small ones."""

import re
from collections.abc import Callable
from functools import partial

from . import controls
from .alterations import alter_table, comment_on
from .definitions import CreateTable, drop_table, in_turn
from .errors import SqlError
from .loads import Copy
from .names import literal, quote, quote_all, remembering
from .plan import Boundary, Command, Plan, Query, Scope, passed_on
from .queries import Queries, user_table
from .tokens import Tokens
from .writes import Writes

_UNSUPPORTED = (
    *("SAVEPOINT", "RELEASE", "ROLLBACK TO", "LISTEN", "NOTIFY", "DO"),
    *(f"CREATE {kind}" for kind in ("INDEX", "UNIQUE INDEX", "SEQUENCE", "TYPE", "DOMAIN")),
    *(f"CREATE {kind}" for kind in ("TRIGGER", "EXTENSION", "UNLOGGED")),
)
_LACKING = ("UNLOAD", "VACUUM", "EXPLAIN", "PREPARE", "CALL", "CREATE VIEW")
_PRIVILEGES = [
    "SELECT",
    "INSERT",
    "UPDATE",
    "DELETE",
    "REFERENCES",
    "TRUNCATE",
    "CREATE",
    "USAGE",
    "TEMPORARY",
    "TEMP",
]
_STRONG_PASSWORD = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[^'\"\\/@ ]{8,64}")


def parse(sql: str, scope: Scope) -> list[Plan]:
    tokens = Tokens(sql, scope.parameters.enable_case_sensitive_identifier)
    plans = []
    while tokens.peek():
        if not tokens.accept(";"):
            plans.append(_statement(tokens, scope))
            if not tokens.sees(";", ""):
                raise tokens.unexpected()
    return plans


def _statement(tokens: Tokens, scope: Scope) -> Plan:
    if tokens.sees("SELECT", "WITH", "VALUES"):
        queries = Queries(tokens)
        return Query(queries.checked(queries.select()))
    tokens.refuse(*_UNSUPPORTED)
    tokens.lack(*_LACKING)
    if tokens.accept("SHOW"):
        name = tokens.name()
        return Query(f"SELECT {scope.parameters.expression(name)} AS {quote(name)}")
    if tokens.accept("STANDIN"):
        return controls.statement(tokens, scope)
    return _STATEMENTS[tokens.expect(*_STATEMENTS)](tokens)


def _boundary(tag: str, tokens: Tokens) -> Boundary:
    tokens.accept("WORK", "TRANSACTION")
    if tag != "BEGIN":
        return Boundary(tag)
    if tokens.accept("ISOLATION LEVEL"):  # All of them mean the database's own.
        tokens.expect("SERIALIZABLE", "REPEATABLE READ", "READ COMMITTED", "READ UNCOMMITTED")
    return Boundary(tag, read_only=tokens.accept("READ ONLY", "READ WRITE") == "READ ONLY")


def _set(tokens: Tokens) -> Command:
    extent = tokens.accept("SESSION", "LOCAL")
    name = "timezone" if tokens.accept("TIME ZONE") else tokens.name()
    tokens.accept("TO", "=")

    def value() -> str:
        if tokens.sees_name():
            return tokens.name()
        return tokens.string() if tokens.sees_string() else tokens.accept("-") + tokens.take()

    values = tokens.commas(value)

    def run(scope: Scope) -> None:
        if scope.parameters.set(name, ", ".join(values)):
            scope.backend.run(f"SET {extent} {name} TO {', '.join(map(literal, values))}")

    return Command("SET", run, atomic=False)


def _lock(tokens: Tokens) -> Command:
    tokens.accept("TABLE")
    names = tokens.commas(partial(user_table, tokens))
    return passed_on("LOCK TABLE", f"LOCK {', '.join(map(str, names))}")


def _truncate(tokens: Tokens) -> Command:
    tokens.accept("TABLE")
    table = user_table(tokens)
    return Command(
        "TRUNCATE TABLE", lambda scope: scope.backend.run(f"TRUNCATE {table}"), table, commits=True
    )


def _analyze(tokens: Tokens) -> Command:
    return passed_on("ANALYZE", f"ANALYZE {user_table(tokens)}")


def _declare(tokens: Tokens) -> Command:
    name, _, queries = tokens.name(), tokens.expect("CURSOR FOR"), Queries(tokens)
    sql = f"DECLARE {quote(name)} NO SCROLL CURSOR FOR {queries.checked(queries.select())}"

    def run(scope: Scope) -> None:
        if scope.cursor:
            raise SqlError("0A000", "opening multiple cursors in one connection is not allowed")
        scope.backend.run(sql)
        scope.cursor = name

    return Command("DECLARE CURSOR", run, atomic=False)


def _fetch(tokens: Tokens) -> Query:
    tokens.accept("FORWARD")
    count = tokens.accept("NEXT", "ALL") or tokens.integer()
    return Query(f"FETCH {count} {tokens.expect('FROM')} {quote(tokens.name())}")


def _close(tokens: Tokens) -> Command:
    sql = f"CLOSE {quote(tokens.name())}"

    def run(scope: Scope) -> None:
        scope.backend.run(sql)
        scope.cursor = ""

    return Command("CLOSE CURSOR", run)


def _create_schema(tokens: Tokens) -> Command:
    if_absent, name = tokens.accept("IF NOT EXISTS"), tokens.name()
    owner = f" AUTHORIZATION {quote(tokens.name())}" if tokens.accept("AUTHORIZATION") else ""
    sql = f"{in_turn(name)}{remembering(name)}CREATE SCHEMA {if_absent} {quote(name)}{owner}"
    return passed_on("CREATE SCHEMA", sql)


def _drop_schema(tokens: Tokens) -> Command:
    if_exists, names = tokens.accept("IF EXISTS"), quote_all(tokens.commas(tokens.name))
    behaviour = tokens.accept("CASCADE", "RESTRICT")
    return passed_on("DROP SCHEMA", f"DROP SCHEMA {if_exists} {names} {behaviour}")


def _database(tag: str, tokens: Tokens) -> Command:
    return passed_on(tag, f"{tag} {quote(tokens.name())}", alone=True, atomic=False)


def _create_user(tokens: Tokens) -> Command:
    name = tokens.name()
    tokens.accept("WITH")
    tokens.expect("PASSWORD")
    if not _STRONG_PASSWORD.fullmatch(password := tokens.string()):
        raise SqlError("42601", "a password needs 8 to 64 characters, both cases and a digit")
    return passed_on("CREATE USER", f"CREATE USER {quote(name)} PASSWORD {literal(password)}")


def _drop_user(tokens: Tokens) -> Command:
    if_exists, names = tokens.accept("IF EXISTS"), quote_all(tokens.commas(tokens.name))
    return passed_on("DROP USER", f"DROP USER {if_exists} {names}")


def _grant(verb: str, direction: str, tokens: Tokens) -> Command:
    rights = tokens.accept("ALL PRIVILEGES", "ALL")
    rights = rights or ", ".join(tokens.commas(partial(tokens.expect, *_PRIVILEGES)))
    tokens.expect("ON")
    if kind := tokens.accept("DATABASE", "SCHEMA", "ALL TABLES IN SCHEMA"):
        objects = quote_all(tokens.commas(tokens.name))
    else:
        tokens.accept("TABLE")
        objects = ", ".join(map(str, tokens.commas(partial(user_table, tokens))))
    tokens.expect(direction)
    users = quote_all(tokens.commas(tokens.name))
    return passed_on(verb, f"{verb} {rights} ON {kind} {objects} {direction} {users}")


def _create_table(temporary: bool, tokens: Tokens) -> Command:
    return CreateTable(tokens, temporary).plan()


_STATEMENTS: dict[str, Callable[[Tokens], Plan]] = {
    "INSERT INTO": lambda tokens: Writes(tokens).insert(),
    "UPDATE": lambda tokens: Writes(tokens).update(),
    "DELETE": lambda tokens: Writes(tokens).delete(),
    "MERGE INTO": lambda tokens: Writes(tokens).merge(),
    "COPY": lambda tokens: Copy(tokens).plan(),
    **dict.fromkeys(["BEGIN", "START TRANSACTION"], partial(_boundary, "BEGIN")),
    **dict.fromkeys(["COMMIT", "END"], partial(_boundary, "COMMIT")),
    **dict.fromkeys(["ROLLBACK", "ABORT"], partial(_boundary, "ROLLBACK")),
    "SET": _set,
    "LOCK": _lock,
    "TRUNCATE": _truncate,
    "ANALYZE": _analyze,
    "DECLARE": _declare,
    "FETCH": _fetch,
    "CLOSE": _close,
    "CREATE TABLE": partial(_create_table, False),
    **dict.fromkeys(["CREATE TEMP TABLE", "CREATE TEMPORARY TABLE"], partial(_create_table, True)),
    "ALTER TABLE": alter_table,
    "COMMENT ON": comment_on,
    "DROP TABLE": drop_table,
    "CREATE SCHEMA": _create_schema,
    "DROP SCHEMA": _drop_schema,
    "CREATE DATABASE": partial(_database, "CREATE DATABASE"),
    "DROP DATABASE": partial(_database, "DROP DATABASE"),
    "CREATE USER": _create_user,
    "DROP USER": _drop_user,
    "GRANT": partial(_grant, "GRANT", "TO"),
    "REVOKE": partial(_grant, "REVOKE", "FROM"),
}
