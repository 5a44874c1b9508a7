"""The workload on PostgreSQL, with the changes of structure that sites make every day.

`parted` gains and loses partitions, and `family` children. `restless` loses its key and its name,
and gets them back. No event tells of a partition that is dropped, so this is not for Kafka.
"""

import itertools

from harness.faults.sql_workload import PostgresWorkload
from harness.faults.workload import KEYS, TABLES

MOST_PARTS = 3


class SiteWorkload(PostgresWorkload):
    tables = (*TABLES, "parted", "family", "restless")

    def __init__(self, database, seed):
        self._numbers = itertools.count(1)
        self._parts = {"parted": [], "family": []}  # Each has the keys from 1000 times its number.
        super().__init__(database, seed)

    def step(self):
        if self.chance.random() < 0.1:
            self.chance.choice(
                [self._add_part, self._change_part, self._remove_part] * 2
                + [self._add_and_drop_partition, self._drop_key, self._swap]
            )()
        super().step()

    def lose_a_partition(self):
        self._add_part("parted")
        self._execute(f"TRUNCATE parted_{self._parts['parted'][-1]}, parted_low")

    def _create(self, table):
        if table == "parted":
            self._execute(
                "CREATE TABLE parted (LIKE busy INCLUDING ALL) PARTITION BY RANGE (id)",
                "CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (30)",
                "CREATE TABLE parted_rest PARTITION OF parted DEFAULT",
            )
            return
        super()._create(table)
        if table == "restless":
            self._execute(
                "ALTER TABLE restless REPLICA IDENTITY FULL",
                "CREATE TABLE stand_in (LIKE busy INCLUDING ALL)",
            )

    def _bounds(self, number):
        return f"FOR VALUES FROM ({1000 * number}) TO ({1000 * number + 1000})"

    def _fill(self, table, number):
        return [self._upsert(table, 1000 * number + key) for key in range(5)]

    def _in_one_transaction_or_several(self, *statements):
        if self.chance.random() < 0.5:
            self._transact(statements)
        else:
            for statement in statements:
                self._execute(statement)

    def _add_part(self, table=None):
        table = table or self.chance.choice(list(self._parts))
        if len(self._parts[table]) >= MOST_PARTS:
            self._remove_part(table)
        number = next(self._numbers)
        part = f"{table}_{number}"
        alone = [f"CREATE TABLE {part} (LIKE busy INCLUDING ALL)", *self._fill(part, number)]
        if table == "family":
            made = f"CREATE TABLE {part} (own int, PRIMARY KEY (id)) INHERITS (family)"
            joined = f"ALTER TABLE {part} INHERIT family"
        else:
            made = f"CREATE TABLE {part} PARTITION OF parted {self._bounds(number)}"
            joined = f"ALTER TABLE parted ATTACH PARTITION {part} {self._bounds(number)}"
        ways = [[made, *self._fill(part, number)], [*alone, joined]]
        self._in_one_transaction_or_several(*self.chance.choice(ways))
        self._parts[table].append(number)

    def _change_part(self):
        table = self.chance.choice(list(self._parts))
        if not self._parts[table]:
            return
        number = self.chance.choice(self._parts[table])
        part, key = f"{table}_{number}", 1000 * number + self.chance.randrange(5)
        changes = [self._upsert(part, key), f"DELETE FROM {part} WHERE id = {key + 1}"]
        there_and_back = [self._leave(table, part), *changes, self._join(table, number)]
        self._in_one_transaction_or_several(
            *self.chance.choice([changes, [f"TRUNCATE {part}", *changes], there_and_back])
        )

    def _leave(self, table, part):
        if table == "family":
            return f"ALTER TABLE {part} NO INHERIT family"
        return f"ALTER TABLE parted DETACH PARTITION {part}"

    def _join(self, table, number):
        if table == "family":
            return f"ALTER TABLE family_{number} INHERIT family"
        return f"ALTER TABLE parted ATTACH PARTITION parted_{number} {self._bounds(number)}"

    def _remove_part(self, table=None):
        table = table or self.chance.choice(list(self._parts))
        if self._parts[table]:
            part = f"{table}_{self._parts[table].pop(0)}"
            leaves = [self._leave(table, part), f"UPDATE {part} SET n = 0"]
            self._in_one_transaction_or_several(
                *self.chance.choice([[], leaves]), f"DROP TABLE {part}"
            )

    def _add_and_drop_partition(self):
        number = next(self._numbers)
        self._execute(f"CREATE TABLE brief PARTITION OF parted {self._bounds(number)}")
        self._transact(self._fill("parted", number))
        self.commit()
        self._execute("DROP TABLE brief")

    def _drop_key(self):
        self.commit(
            "ALTER TABLE restless DROP CONSTRAINT restless_pkey",
            f"UPDATE restless SET id = (id + 1) % {KEYS} WHERE id >= 0",
            "ALTER TABLE restless ADD CONSTRAINT restless_pkey PRIMARY KEY (id)",
        )

    def _swap(self):
        self._transact(
            ["ALTER TABLE restless RENAME TO away", "ALTER TABLE stand_in RENAME TO restless"]
        )
        self._transact([self._upsert("away", self._key()), "DELETE FROM away WHERE id = 0"])
        self._transact(
            ["ALTER TABLE restless RENAME TO stand_in", "ALTER TABLE away RENAME TO restless"]
        )
