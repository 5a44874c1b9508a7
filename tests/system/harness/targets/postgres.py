"""PostgreSQL holds whatever PostgreSQL held, so a value is right only if its text is the same."""

import psycopg
from psycopg import sql

from harness.database import Database
from harness.tables import Table
from harness.targets.base import Target, Verdict


class PostgresTarget(Target):
    int32_type = "integer"
    text_type = "text"
    microsecond_type = "timestamp"

    def __init__(self, server):
        self.server = server
        self.database = Database(server)
        self.url = self.database.url

    def __exit__(self, *failure):
        self.database.__exit__(*failure)

    def connect(self):
        return self.database.connect()

    def tables(self):
        return sorted(table.name for table in self.database.tables())

    def read(self, table):
        return self.database.read(table).rows if self._has(table) else []

    def judge(self, column, text, stored):
        return Verdict.EXACT if stored == text else Verdict.WRONG

    def rows(self, table, *columns):
        try:
            query = f"SELECT {', '.join(columns)} FROM {Table.of(table)} ORDER BY 1"
            return self.database.rows(query)
        except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn) as absent:
            raise AssertionError(absent) from None

    def count(self, table):
        query = f"SELECT count(*) FROM {Table.of(table)}"
        return self.database.value(query) if self._has(table) else 0

    def insert(self, table, **row):
        values = ", ".join(map(sql.quote, row.values()))
        self.database.execute(f"INSERT INTO {Table.of(table)} ({', '.join(row)}) VALUES ({values})")

    def update(self, table, key, **values):
        changes = ", ".join(f"{name} = {sql.quote(value)}" for name, value in values.items())
        self._change_one(f"UPDATE {Table.of(table)} SET {changes}", key)

    def delete(self, table, key):
        self._change_one(f"DELETE FROM {Table.of(table)}", key)

    def add_microsecond(self, table, key, column):
        self._change_one(f"UPDATE {Table.of(table)} SET {column} = {column} + '1 us'", key)

    def add_unique_index(self, table, column):
        self.database.execute(f"CREATE UNIQUE INDEX ON {Table.of(table)} ({column})")

    def forbid_negative(self, table, column):
        self.database.execute(
            f"ALTER TABLE {Table.of(table)} ADD CONSTRAINT not_negative CHECK ({column} >= 0)"
        )

    def allow_negative(self, table):
        self.database.execute(f"ALTER TABLE {Table.of(table)} DROP CONSTRAINT not_negative")

    def drop_table(self, table):
        self.database.execute(f"DROP TABLE {Table.of(table)}")

    def column_types(self, table):
        return {c.name: c.declared for c in self.database.read(table, where="false").columns}

    def _has(self, table):
        return self.database.value("SELECT to_regclass(%s) IS NOT NULL", [str(Table.of(table))])

    def _change_one(self, statement, key):
        assert self.database.values(f"{statement} WHERE id = {key} RETURNING 1") == [1]
