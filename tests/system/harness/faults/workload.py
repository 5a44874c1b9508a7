"""An application whose statements all follow from a seed.

Each table shows another kind of mistake. Rows of `ledger` are written once, so no later change can
hide a lost one, and only a gap gives it reason to resync. `busy` has few keys and every kind of
change. `shifting` has the same, less truncates, and its columns come and go. `shared` has the
same as `busy`, beside rows that are the target's own. All have a masked and a skipped column.
"""

import itertools
import random
import time
from abc import ABC, abstractmethod

from harness.faults import foreign, hidden

TABLES = ("ledger", "busy", "shifting", foreign.TABLE)
NOTE = "note-"  # Begins each text value, so that a proxy can tell a write.
KEYS = 60


class Workload(ABC):
    """Raises whatever the source answers with an error, which Rowtide must never cause."""

    system: str
    key = "id"
    tables = TABLES
    bank = None  # If it is given one, each step has a transfer.

    def __init__(self, database, seed):
        self.database = database
        self.chance = random.Random(seed)
        self._entries = self._trimmed = 0
        self.committed_at = {}  # When each row of `ledger` was, by time.monotonic().
        self.last_trim = 0  # The rows that it deleted.
        self._column_names = (f"c{number}" for number in itertools.count())
        self._added_columns = []
        for table in self.tables:
            self._create(table)
        self.commit(*(self._upsert(table, key) for table in self.tables[1:] for key in range(KEYS)))
        self.mark_every_table()

    @abstractmethod
    def table(self, name): ...

    @abstractmethod
    def read(self, name):
        """Its Contents."""

    @abstractmethod
    def commit_huge(self):
        """Too large for capture to hold, so that it reaches the journal in pieces."""

    @abstractmethod
    def add_column(self, default=None):
        """With a default, old rows change unlogged."""

    def backfill(self):
        """So that `shifting` must be copied again."""
        self.add_column(default=7)

    @abstractmethod
    def alter(self): ...

    @abstractmethod
    def _create(self, table): ...

    @abstractmethod
    def _transact(self, statements, commits=True):
        """Takes what the methods below return."""

    @abstractmethod
    def _entry(self, number, note): ...

    @abstractmethod
    def _upsert(self, table, key): ...

    @abstractmethod
    def _delete_below(self, table, key): ...

    @abstractmethod
    def _changes(self, table, number, key, other):
        """Lists of statements to choose among. `number` is an integer column."""

    def disconnect(self):  # noqa: B027
        """Before the server goes."""

    def reconnect(self):  # noqa: B027
        """After a restart of the server."""

    def commit(self, *statements):
        """Returns the note of its row in `ledger`."""
        self._entries += 1
        note = f"{NOTE}{self._entries}-of-the-ledger"
        self._transact([*statements, self._entry(self._entries, note)])
        self.committed_at[self._entries] = time.monotonic()
        return note

    def mark_every_table(self):
        """With a row that the traffic leaves alone. So a target that equals the source is past
        this moment, and a resync always has a table to sweep."""
        self.commit(
            *(self._delete_below(table, 0) for table in self.tables[1:]),
            *(self._upsert(table, -1 - self._entries) for table in self.tables[1:]),
        )

    def step(self):
        """One transaction: mostly a tiny one."""
        changes = [each for _ in range(self.chance.randint(1, 4)) for each in self._change()]
        changes += self.bank.transfer() if self.bank else []
        kind = self.chance.random()
        if kind < 0.003:
            self.commit_huge()
        elif kind < 0.06:
            self._transact(changes, commits=False)
        else:
            self.commit(*changes)

    def trim_ledger(self, keep=100):
        self.last_trim = max(0, self._entries - keep - self._trimmed)
        self._trimmed += self.last_trim
        self._transact([self._delete_below("ledger", self._trimmed + 1)])

    def _key(self):
        return self.chance.randrange(KEYS)

    def _note(self):
        """One in eight is so large that PostgreSQL's log leaves it out of other updates."""
        repeats = 300 if self.chance.random() < 1 / 8 else 1
        return f"{NOTE}{self.chance.randrange(10**6)}" * repeats

    def _secret(self):
        return f"{hidden.MARKER}{self.chance.randrange(10**6)}"

    def _change(self):
        table = self.chance.choice(self.tables[1:])
        number = self.chance.choice(["n", *self._added_columns] if table == "shifting" else ["n"])
        return self.chance.choice(self._changes(table, number, self._key(), self._key()))
