"""Apache Cassandra, through its Python driver."""

import re
from pathlib import Path

from cassandra import InvalidRequest, ReadFailure
from cassandra.cluster import NoHostAvailable

from devtools.servers.cassandra import replication
from harness.database import change_url, unique_name
from harness.tables import Table
from harness.targets import cql_values
from harness.targets.base import Target

TRIGGERS = Path(__file__).parent.parent / "triggers"
ROLE_PASSWORD = "role-secret"


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def _name(table):
    return re.sub(r"\W", "_", Table.of(table).name)


class CassandraTarget(Target):
    int32_type = "int"
    text_type = "text"
    microsecond_type = "text"
    has_empty_keys = False
    has_unique_indexes = False
    alters_in_place = False

    def __init__(self, server, replicas=1):
        self.server = server
        self.name = unique_name("db")
        self.url = change_url(server.url, database=self.name)
        self.execute(f"CREATE KEYSPACE {self.name} WITH replication = {replication(replicas)}")

    def __exit__(self, *_):
        """The keyspace goes with the server, since dropping it would flush every other table."""

    def execute(self, *statements):
        """In each, {ks} stands for the keyspace."""
        for statement in statements:
            self.query(statement.replace("{ks}", self.name))

    def query(self, statement, *parameters):
        return list(self.server.session.execute(statement, parameters))

    def path(self, table):
        return f"{self.name}.{quote(_name(table))}"

    def create_role(self, *grants):
        """Each grant is "permission ON resource". Returns its name, and a URL to sign in as it."""
        role = unique_name("role")
        self.execute(f"CREATE ROLE {role} WITH LOGIN = true AND PASSWORD = '{ROLE_PASSWORD}'")
        self.execute(*(f"GRANT {grant} TO {role}" for grant in grants))
        return role, change_url(self.url, user=role, password=ROLE_PASSWORD)

    def add_trigger(self, table, java_class, name="added"):
        self.server.add_class(TRIGGERS / f"{java_class}.java")
        self.execute(f"CREATE TRIGGER {quote(name)} ON {self.path(table)} USING '{java_class}'")
        self._forget_statements(table)

    def catalog(self, view, columns, table):
        where = "keyspace_name = %s AND table_name = %s"
        query = f"SELECT {columns} FROM system_schema.{view} WHERE {where}"
        return self.query(query, self.name, _name(table))

    def column_types(self, table):
        return dict(self.catalog("columns", "column_name, type", table))

    def primary_key(self, table):
        """The partition key's columns, and the clustering columns."""
        columns = sorted(self.catalog("columns", "position, kind, column_name", table))
        return tuple(
            [name for _, kind, name in columns if kind == wanted]
            for wanted in ("partition_key", "clustering")
        )

    def tombstones(self, table):
        """How many the server meets when it reads the whole table."""
        result = self.server.session.execute(f"SELECT * FROM {self.path(table)}", trace=True)
        steps = " ".join(event.description for event in result.get_query_trace(60).events)
        counts = re.findall(r"and (\d+) tombstone cells", steps)
        assert counts, steps
        return sum(map(int, counts))

    def batch_warnings(self):
        return [line for line in self.server.batch_warnings() if self.name in line]

    def tables(self):
        query = "SELECT table_name FROM system_schema.tables WHERE keyspace_name = %s"
        return sorted(name for (name,) in self.query(query, self.name))

    def read(self, table):
        return self._select("*", table)

    def judge(self, column, text, stored):
        return cql_values.judge(column, text, stored)

    def may_refuse(self, column, text):
        return cql_values.is_beyond(column, text)

    def rows(self, table, *columns):
        found = (tuple(row.get(name, ...) for name in columns) for row in self.read(table))
        return sorted(found, key=lambda row: row[0])

    def count(self, table):
        return sum(row["count"] for row in self._select("COUNT(*)", table))

    def insert(self, table, **row):
        names, marks = ", ".join(map(quote, row)), ", ".join(["%s"] * len(row))
        self.query(f"INSERT INTO {self.path(table)} ({names}) VALUES ({marks})", *row.values())

    def update(self, table, key, **values):
        self._value(table, key, "id")
        self.insert(table, id=key, **values)

    def delete(self, table, key):
        self._value(table, key, "id")
        self.query(f"DELETE FROM {self.path(table)} WHERE id = %s", key)

    def add_microsecond(self, table, key, column):
        whole, fraction = self._value(table, key, column).split(".")
        self.update(table, key, **{column: f"{whole}.{int(fraction) + 1:06}"})

    def add_unique_index(self, table, column):
        raise NotImplementedError("Cassandra has none")

    def forbid_negative(self, table, column):
        self.add_trigger(table, "NotNegative", name=column)

    def allow_negative(self, table):
        for (trigger,) in self.catalog("triggers", "trigger_name", table):
            self.execute(f"DROP TRIGGER {quote(trigger)} ON {self.path(table)}")
        self._forget_statements(table)

    def drop_table(self, table):
        self.execute(f"DROP TABLE {self.path(table)}")

    def _forget_statements(self, table):
        """A prepared statement keeps the triggers of its time, until such an option changes."""
        ((seconds,),) = self.catalog("tables", "gc_grace_seconds", table)
        self.execute(f"ALTER TABLE {self.path(table)} WITH gc_grace_seconds = {seconds + 1}")

    def _value(self, table, key, column):
        """Of a row that must exist."""
        query = f"SELECT {quote(column)} FROM {self.path(table)} WHERE id = %s"
        ((value,),) = self.query(query, key)
        return value

    def _select(self, what, table):
        try:
            result = self.server.session.execute(f"SELECT {what} FROM {self.path(table)}")
            return [dict(zip(result.column_names, row, strict=True)) for row in result]
        except InvalidRequest as error:
            if "does not exist" not in str(error):
                raise
            return []
        except (NoHostAvailable, ReadFailure) as error:
            # So it ends if the table is dropped meanwhile. A test that is waiting reads again.
            raise AssertionError(f"the read failed: {error}") from error
