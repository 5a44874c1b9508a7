"""What a kind of target must offer to join the conformance suite."""

from abc import ABC, abstractmethod
from enum import Enum
from typing import NamedTuple

from harness.tables import Column


class Verdict(Enum):
    EXACT = "exact"
    LOSSY = "lossy"  # A time that the target's type rounds. Right only if `plan` warned.
    WRONG = "wrong"


class Difference(NamedTuple):
    kind: str  # missing, extra, or the value of a Verdict
    key: str  # As Rowtide prints it: id=51, line_no=1
    column: str = ""
    detail: str = ""


class Target(ABC):
    """A fresh database on one server, reached with that system's own driver.

    A `table` is anything that Table.of() takes. Rows are planted and changed by their key column,
    which is an integer named `id`.
    """

    url: str
    method = None  # The write method of the tests that choose none.
    faulty = False  # Whether writes fail now and then, so that a chunk may be copied twice.
    # Names for a column's `type`.
    int32_type: str
    text_type: str
    microsecond_type: str  # Holds any timestamp exactly.
    has_empty_keys = True  # A key can be the empty string.
    has_unique_indexes = True
    alters_in_place = True  # A table takes a new type or key without being dropped.

    def __enter__(self):
        return self

    @abstractmethod
    def __exit__(self, *_):
        """Drops the database."""

    def reconnect(self):  # noqa: B027
        """After a restart of the server."""

    @abstractmethod
    def tables(self):
        """The names of those that exist, sorted, without schemas."""

    @abstractmethod
    def read(self, table):
        """Every row, as a dict of values that judge() takes. Empty if there is no such table."""

    def key_text(self, stored):
        """A value of an integer or text key, as PostgreSQL spells it."""
        return str(stored)

    @abstractmethod
    def judge(self, column, text, stored):
        """The Verdict on `stored`, where the source has `text`. Neither is NULL."""

    def may_refuse(self, column, text):
        """Whether the type that Rowtide should propose is unable to hold this value."""
        return False

    def holds(self, type_name, text):
        """For tests that need a value to arrive, and so pick one that can."""
        base = type_name.removesuffix("[]")
        return not self.may_refuse(Column("", type_name, base, array=base != type_name), text)

    def may_refuse_names(self, names):
        """Whether a table with these columns is beyond the target."""
        return False

    @abstractmethod
    def rows(self, table, *columns):
        """These integer or text columns of every row, as tuples in the order of the first."""

    @abstractmethod
    def count(self, table):
        """0 if there is no such table."""

    @abstractmethod
    def insert(self, table, **row): ...

    @abstractmethod
    def update(self, table, key, **values): ...

    @abstractmethod
    def delete(self, table, key): ...

    @abstractmethod
    def add_microsecond(self, table, key, column):
        """To a column of `microsecond_type`."""

    @abstractmethod
    def add_unique_index(self, table, column): ...

    @abstractmethod
    def forbid_negative(self, table, column):
        """Makes the server itself refuse a row whose `column` is below zero."""

    @abstractmethod
    def allow_negative(self, table): ...

    @abstractmethod
    def drop_table(self, table): ...

    def differences(self, expected, table):
        """How `table` differs from the source's Contents. Other columns that it has are let be."""

        def key_of(row):
            return ", ".join(f"{name}={self.key_text(row.get(name))}" for name in expected.key)

        found = []
        stored = {}
        for row in self.read(table):
            if stored.setdefault(key_of(row), row) is not row:
                found.append(Difference("extra", key_of(row), detail="stored twice"))
        for row in expected.rows:
            key = key_of(row)
            if key in stored:
                found += self._compare(expected.columns, key, row, stored.pop(key))
            else:
                found.append(Difference("missing", key))
        return found + [Difference("extra", key) for key in stored]

    def _compare(self, columns, key, row, stored):
        for column in columns:
            text, value = row[column.name], stored.get(column.name, ...)
            if value is ...:
                yield Difference("wrong", key, column.name, "the column is absent")
            elif (verdict := self.verdict(column, text, value)) is not Verdict.EXACT:
                detail = f"source {text!r:.80}, target {value!r:.80}"
                yield Difference(verdict.value, key, column.name, detail)

    def verdict(self, column, text, stored):
        """As judge(), with NULL allowed on either side."""
        if text is None or stored is None:
            return Verdict.EXACT if text is stored else Verdict.WRONG
        return self.judge(column, text, stored)
