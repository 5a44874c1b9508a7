"""Money that moves between tables, and tables with no key.

Each transfer changes `checking`, `savings` and `slips` together. `slips` has no key and a full
replica identity, and many equal rows. `visits` has neither, so most of its changes are not logged.
"""

import re
from collections import Counter

from harness.auditor import Auditor
from harness.waiting import wait_until

ACCOUNTS, BALANCE = 10, 1000
KEYED, KEYLESS = ("checking", "savings"), ("slips", "visits")
IN_BOOKS = (*KEYED, "slips")
BOOKS = """SELECT (SELECT sum(amount) FROM checking) + (SELECT sum(amount) FROM savings),
                  (SELECT sum(amount) FROM savings) - (SELECT sum(amount) FROM slips)"""
BALANCED = (ACCOUNTS * BALANCE, 0)
WITH_TRANSACTIONS = ("postgres", "mariadb", "mysql8", "singlestore", "redshift")
_PLACE = re.compile(r"is active|entity\.resync|entity\.out_of_step")


class HalfApplied(AssertionError):
    """A reader of a target saw a state that the source never had."""


class Bank:
    def __init__(self, database, chance):
        self._database, self._chance = database, chance
        database.execute(
            f"""CREATE TABLE checking (id int PRIMARY KEY, amount int);
                CREATE TABLE savings (LIKE checking INCLUDING ALL);
                CREATE TABLE slips (id int, amount int, memo json);
                ALTER TABLE slips REPLICA IDENTITY FULL;
                CREATE TABLE visits (id int, amount int);
                INSERT INTO checking SELECT generate_series(1, {ACCOUNTS}), {BALANCE};
                INSERT INTO savings SELECT id, 0 FROM checking;
                INSERT INTO slips VALUES (0, 0, NULL)"""
        )

    def transfer(self):
        """The statements of one."""
        one, other = (self._chance.randint(1, ACCOUNTS) for _ in range(2))
        amount = self._chance.choice([-2, -1, 1, 2])
        memo = self._chance.choice(["NULL", """'{"by": "card"}'"""])
        statements = [
            f"UPDATE checking SET amount = amount - {amount} WHERE id = {one}",
            f"UPDATE savings SET amount = amount + {amount} WHERE id = {other}",
            f"INSERT INTO slips VALUES ({other % 3 + 1}, {amount}, {memo})",
            f"INSERT INTO visits VALUES ({one % 2}, 1)",
        ]
        if self._chance.random() < 0.3:
            statements.append(
                """WITH filed AS (DELETE FROM slips WHERE ctid IN (
                       SELECT ctid FROM slips WHERE id > 0 LIMIT 3) RETURNING amount)
                   UPDATE slips SET amount = amount + (SELECT sum(amount) FROM filed)
                   WHERE id = 0"""
            )
        return statements

    def forget_visits(self):
        self._database.execute("DELETE FROM visits WHERE id = 0; UPDATE visits SET amount = 2")

    def differences(self, target, tables=KEYED + KEYLESS):
        found = []
        for table in tables:
            expected = Counter(self._database.rows(f"SELECT id, amount FROM {table}"))
            stored = Counter(map(tuple, target.rows(table, "id", "amount")))
            found += [f"{table} lacks {row}" for row in (expected - stored).elements()]
            found += [f"{table} has an extra {row}" for row in (stored - expected).elements()]
        return found


class Audit:
    """Reads the books of a trial's target at all times when they are promised to balance."""

    def __init__(self, trial, name):
        self._trial, self._name = trial, name
        self._auditor = None

    def begin(self):
        if self._auditor:
            return
        wait_until(self._is_in_step, f"the books on {self._name} are in step")
        self._auditor = Auditor(self._trial.targets[self._name], BOOKS, pause=0.01).__enter__()

    def end(self):
        if self._auditor:
            self._auditor.__exit__()
        self._auditor = None

    def wait_for_read(self):
        self._auditor.wait_for_read()

    def judge(self):
        """A table that is copied again or left behind is apart from the others, and says so."""
        log = self._trial.recent_log().splitlines()
        own = [line for line in log if any(f".{t} -> {self._name}:" in line for t in IN_BOOKS)]
        if self._trial.expects_resync or any("entity.out_of_step" in line for line in own):
            self.end()
        elif self._auditor and (seen := self._auditor.answers - {BALANCED}):
            raise HalfApplied(f"the books on {self._name} showed {seen}")

    def _is_in_step(self):
        lines = self._trial.process.log.splitlines()
        news = [line for line in lines if _PLACE.search(line)]
        latest = [
            [line for line in news if f".{t} -> {self._name}:" in line][-1:] for t in IN_BOOKS
        ]
        return all("is active" in "".join(line) for line in latest)
