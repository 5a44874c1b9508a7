"""The workload on the sources that speak SQL."""

from abc import abstractmethod

from harness import mysql_server
from harness.faults.workload import NOTE, Workload
from harness.tables import Column, Contents, Table


class SqlWorkload(Workload):
    renaming: str
    _connection = None

    @abstractmethod
    def _send(self, statements): ...

    @abstractmethod
    def _move(self, table, old_key, new_key): ...

    @abstractmethod
    def _alterations(self, column):
        """Those that keep the column's name."""

    def disconnect(self):
        if self._connection:
            self._connection.close()
        self._connection = None

    def commit_huge(self):
        rows = ", ".join(f"({1000 + i}, {i}, '{NOTE * 2400}')" for i in range(120))
        self.commit(
            f"DELETE FROM busy WHERE id >= 1000 OR id = {self._key()}",
            f"INSERT INTO busy (id, n, note) VALUES {rows}",
            "UPDATE busy SET n = n + 1",
            "DELETE FROM busy WHERE id > 1001",
        )

    def add_column(self, default=None):
        if len(self._added_columns) > 2:
            self._execute(f"ALTER TABLE shifting DROP {self._added_columns.pop(0)}")
        self._added_columns.append(column := next(self._column_names))
        self._execute(f"ALTER TABLE shifting ADD {column} int DEFAULT {default or 'NULL'}")

    def alter(self):
        if not self._added_columns or self.chance.random() < 0.3:
            self.add_column(self.chance.choice([None, 7]))
        elif self.chance.random() < 0.3:
            self._rename_column()
        else:
            self._execute(self.chance.choice(self._alterations(self._added_columns[-1])))

    def _rename_column(self):
        old, self._added_columns[-1] = self._added_columns[-1], next(self._column_names)
        self._execute(f"ALTER TABLE shifting {self.renaming.format(old, self._added_columns[-1])}")

    def _connect(self):
        return self.database.connect()

    def _execute(self, *statements):
        self._connection = self._connection or self._connect()
        self._send(statements)

    def _create(self, table):
        columns = "id int PRIMARY KEY, n int, note text, card text, pin text"
        self._execute(f"CREATE TABLE {table} ({columns})")

    def _row(self, key, number, note):
        secrets = f"'{self._secret()}', '{self._secret()}'"
        return f"(id, n, note, card, pin) VALUES ({key}, {number}, '{note}', {secrets})"

    def _transact(self, statements, commits=True):
        self._execute("BEGIN", *statements, "COMMIT" if commits else "ROLLBACK")

    def _entry(self, number, note):
        return f"INSERT INTO ledger {self._row(number, 0, note)}"

    def _delete_below(self, table, key):
        return f"DELETE FROM {table} WHERE id < {key}"

    def _changes(self, table, number, key, other):
        return [
            [self._upsert(table, key)],
            [self._upsert(table, key), self._upsert(table, other)],
            [f"UPDATE {table} SET {number} = {other} WHERE id BETWEEN {key} AND {key + 5}"],
            [f"UPDATE {table} SET note = '{self._note()}' WHERE id = {key}"],
            [f"UPDATE {table} SET note = NULL WHERE id = {key}"],
            [f"UPDATE {table} SET card = pin, pin = '{self._secret()}' WHERE id = {key}"],
            [f"DELETE FROM {table} WHERE id = {key}"],
            [f"DELETE FROM {table} WHERE id = {other}", *self._move(table, key, other)],
        ]


class PostgresWorkload(SqlWorkload):
    system = "postgres"
    renaming = "RENAME {} TO {}"

    def table(self, name):
        return Table("public", name)

    def read(self, name):
        return self.database.read(name)

    def backfill(self):
        self.add_column(default="7 + 0 * random()")

    def truncate(self):
        self.commit(
            self._upsert("busy", 1), "TRUNCATE busy, shared", self._upsert("busy", self._key())
        )

    def _create(self, table):
        super()._create(table)
        self._execute(f"ALTER TABLE {table} ALTER note SET STORAGE EXTERNAL")

    def _connect(self):
        """A statement that waits five seconds for Rowtide fails."""
        connection = super()._connect()
        connection.execute("SET lock_timeout = '5s'")
        return connection

    def _send(self, statements):
        self._connection.execute(";".join(statements))

    def _upsert(self, table, key):
        row = self._row(key, self._key(), self._note())
        return f"INSERT INTO {table} {row} ON CONFLICT (id) DO UPDATE SET n = excluded.n"

    def _move(self, table, old_key, new_key):
        return [f"UPDATE {table} SET id = {new_key} WHERE id = {old_key}"]

    def _alterations(self, column):
        return [
            f"ALTER TABLE shifting ALTER {column} TYPE bigint",
            f"ALTER TABLE shifting ALTER {column} TYPE bigint USING {column} + id",
            "VACUUM FULL shifting",
        ]


class SinglestoreWorkload(SqlWorkload):
    """The server changes no key, and logs no TRUNCATE."""

    system = "singlestore"
    renaming = "CHANGE {} {}"

    def table(self, name):
        return Table(self.database.name, name)

    def read(self, name):
        with self.database.connect() as connection, connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {name}")
            names = [column[0] for column in cursor.description]
            texts = [[None if v is None else str(v) for v in row] for row in cursor.fetchall()]
        types = dict.fromkeys(("note", "card", "pin"), ("text", "text"))
        columns = [Column(each, *types.get(each, ("integer", "int4")), False) for each in names]
        return Contents(columns, ["id"], [dict(zip(names, row, strict=True)) for row in texts])

    def reconnect(self):
        self.database.execute("SET GLOBAL enable_observe_queries = 1")

    def _send(self, statements):
        for statement in statements:
            mysql_server.rows(self._connection, statement)

    def _upsert(self, table, key):
        row = self._row(key, self._key(), self._note())
        return f"INSERT INTO {table} {row} ON DUPLICATE KEY UPDATE n = VALUES(n)"

    def _move(self, table, old_key, new_key):
        return [f"DELETE FROM {table} WHERE id = {old_key}", self._upsert(table, new_key)]

    def _alterations(self, column):
        return [f"UPDATE shifting SET {column} = id"]
