"""A throwaway PostgreSQL database, read and written with psycopg and psql."""

import secrets
import subprocess
from urllib.parse import quote, urlsplit

import psycopg

from harness.program import environment
from harness.tables import Column, Contents, Table
from harness.waiting import PATIENCE, wait_until

# Values read the same whatever a test does to the database's own settings.
PINNED = (
    "-c DateStyle=ISO -c IntervalStyle=postgres -c TimeZone=UTC -c bytea_output=hex "
    "-c extra_float_digits=3 -c client_encoding=UTF8"
)

COLUMNS = """
    WITH RECURSIVE walk(number, type, is_array, depth) AS (
        SELECT attnum, atttypid, false, 0 FROM pg_attribute
        WHERE attrelid = %(table)s::regclass AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT number, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
               is_array OR typtype <> 'd', depth + 1
        FROM walk JOIN pg_type ON oid = type
        WHERE typtype = 'd' OR typinput = 'array_in'::regproc)
    SELECT DISTINCT ON (number) attname, format_type(atttypid, atttypmod), typname, is_array
    FROM walk JOIN pg_type ON oid = type
    JOIN pg_attribute ON attrelid = %(table)s::regclass AND attnum = number
    ORDER BY number, depth DESC"""

PRIMARY_KEY = """
    SELECT attname FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS part(number, position)
    JOIN pg_attribute ON attrelid = %(table)s::regclass AND attnum = number
    WHERE conrelid = %(table)s::regclass AND contype = 'p' ORDER BY position"""

TABLES = """
    SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND NOT relispartition
      AND nspname !~ '^pg_' AND nspname <> 'information_schema' ORDER BY 1, 2"""


def unique_name(prefix):
    return f"{prefix}_{secrets.token_hex(4)}"


def change_url(url, *, database=None, user=None, password=None, port=None, query=None):
    parts = urlsplit(url)
    login = parts.netloc.rpartition("@")[0]
    if user is not None:
        login = user if password is None else f"{user}:{quote(password, safe='${}')}"
    netloc = f"{login}@" * bool(login) + f"{parts.hostname}:{port or parts.port}"
    path = parts.path if database is None else f"/{database}"
    return parts._replace(
        netloc=netloc, path=path, query=parts.query if query is None else query
    ).geturl()


class Database:
    """Leaving the `with` block drops it, with its slots and the roles made through it."""

    def __init__(self, server, options="", name=None):
        self.server = server
        self.name = name or unique_name("db")
        self.url = change_url(server.url, database=self.name)
        self._roles = []
        with psycopg.connect(server.url, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {self.name} {options}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.drop_slots()
        with psycopg.connect(self.server.url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
            for role in self._roles:
                admin.execute(f"DROP ROLE {role}")

    def connect(self, autocommit=True):
        return psycopg.connect(self.url, autocommit=autocommit, options=PINNED)

    def execute(self, *scripts):
        """Each script is one transaction."""
        with self.connect() as connection:
            for script in scripts:
                connection.execute(script)

    def rows(self, query, parameters=None):
        with self.connect() as connection:
            return connection.execute(query, parameters).fetchall()

    def values(self, query, parameters=None):
        return [value for (value,) in self.rows(query, parameters)]

    def value(self, query, parameters=None):
        (value,) = self.values(query, parameters)
        return value

    def psql(self, script, schema="public"):
        done = subprocess.run(
            ["psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", self.url],
            input=script,
            env=environment({"PGOPTIONS": f"-c search_path={schema}", "PGCLIENTENCODING": "UTF8"}),
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == 0, done.stderr

    def create_role(self, attributes="", password="role-secret"):
        """Returns its name, and a URL that signs in as it."""
        role = unique_name("role")
        literal = password.replace("'", "''")
        self.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{literal}' {attributes}")
        self._roles.append(role)
        return role, change_url(self.url, user=role, password=password)

    def tables(self):
        return [Table(*row) for row in self.rows(TABLES)]

    def read(self, table, where="true"):
        named = {"table": str(Table.of(table))}
        with self.connect() as connection:
            connection.execute(f"SET lock_timeout = '{PATIENCE}s'")
            columns = [Column(*row) for row in connection.execute(COLUMNS, named)]
            key = [name for (name,) in connection.execute(PRIMARY_KEY, named)]
            # The raw result, because no Python type holds every PostgreSQL value.
            raw = connection.execute(f"SELECT * FROM {named['table']} WHERE {where}").pgresult
            names = [raw.fname(field).decode() for field in range(raw.nfields)]
            rows = [
                {
                    name: None if (cell := raw.get_value(row, field)) is None else cell.decode()
                    for field, name in enumerate(names)
                }
                for row in range(raw.ntuples)
            ]
        return Contents(columns, key, rows)

    def slots(self):
        return self.values(
            "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
        )

    def create_slot(self, name=None):
        """As another reader of the log would. Returns its name."""
        query = "SELECT slot_name FROM pg_create_logical_replication_slot(%s, 'pgoutput')"
        return self.value(query, [name or unique_name("theirs")])

    def slot_position(self, name):
        query = "SELECT confirmed_flush_lsn::text FROM pg_replication_slots WHERE slot_name = %s"
        return self.value(query, [name])

    def publications(self):
        return self.values("SELECT pubname FROM pg_publication ORDER BY 1")

    def published_tables(self):
        return self.values("SELECT DISTINCT tablename FROM pg_publication_tables ORDER BY 1")

    def leftovers(self):
        """What Rowtide may have made here."""
        return self.slots() + self.publications()

    def drop_slots(self):
        def dropped():
            mine = "FROM pg_replication_slots WHERE database = current_database()"
            try:
                self.execute(
                    f"SELECT pg_terminate_backend(active_pid) {mine} AND active",
                    f"SELECT pg_drop_replication_slot(slot_name) {mine}",
                )
            except (psycopg.errors.ObjectInUse, psycopg.errors.UndefinedObject):
                return False
            return True

        wait_until(dropped, "the slots are dropped")

    def wait_until_slot_passes_now(self):
        now = self.value("SELECT pg_current_wal_lsn()::text")
        passed = """SELECT bool_and(confirmed_flush_lsn >= %s::pg_lsn) FROM pg_replication_slots
                    WHERE database = current_database()"""
        wait_until(lambda: self.value(passed, [now]), f"the slot is confirmed up to {now}")
