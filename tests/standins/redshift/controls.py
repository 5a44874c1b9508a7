"""The statements that begin with STANDIN. They are for tests, and Redshift has none of them."""

from collections.abc import Callable

from . import faults
from .errors import SqlError
from .faults import Fault
from .names import literal, quote
from .plan import Command, Plan, Query, Scope, passed_on
from .queries import user_table
from .tokens import Tokens

ADMINISTRATOR = "admin"


def statement(tokens: Tokens, scope: Scope) -> Plan:
    if scope.user != ADMINISTRATOR:
        raise SqlError("42601", 'syntax error at or near "STANDIN"')
    scope.spared = True
    switches = scope.cluster.faults
    match tokens.expect("FAULT", "RESET", "EVENTS", "FORBID NEGATIVE", "ALLOW NEGATIVE", "UNIQUE"):
        case "FAULT":
            name, fault = _fault(tokens)
            return _at_once(lambda: switches.switch_on(name, fault))
        case "RESET":
            return _at_once(switches.reset)
        case "EVENTS":
            rows = "".join(f", ({literal(k)}, {literal(text)})" for k, text in switches.events())
            return Query(f"SELECT * FROM (VALUES ('', ''){rows}) events (kind, text) OFFSET 1")
        case "ALLOW NEGATIVE":
            return passed_on("STANDIN", f"ALTER TABLE {user_table(tokens)} DROP CONSTRAINT planted")
        case rule:
            table, _, column = user_table(tokens), tokens.expect("("), quote(tokens.name())
            tokens.expect(")")
            check = f"CONSTRAINT planted CHECK ({column} >= 0)"
            # Checked when a statement ends, so that one UPDATE can exchange values.
            constraint = f"UNIQUE ({column}) DEFERRABLE" if rule == "UNIQUE" else check
            return passed_on("STANDIN", f"ALTER TABLE {table} ADD {constraint}")


def _at_once(action: Callable[[], None]) -> Command:
    return Command("STANDIN", lambda _scope: action(), atomic=False)


def _fault(tokens: Tokens) -> tuple[str, Fault]:
    name, fault = tokens.expect(*map(str.upper, faults.NAMES)).lower(), Fault()
    while option := tokens.accept("EVERY", "TIMES", "MILLISECONDS"):
        number = max(tokens.integer(), 1)
        if option == "MILLISECONDS":
            fault.seconds = number / 1000
        else:
            setattr(fault, option.lower(), number)
    return name, fault
