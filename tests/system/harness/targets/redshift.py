"""Redshift through psycopg, and its bucket through boto3."""

from contextlib import suppress
from functools import cached_property
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import psycopg
import pytest
from psycopg import errors

from devtools.servers.redshift import Redshift
from harness import aws
from harness.database import change_url, unique_name
from harness.tables import Table
from harness.targets import redshift_values
from harness.targets.base import Target, Verdict

PASSWORD = "User-secret-1"

# Rare enough that whatever is tried again gets through, even the many commits of a search for a
# refused row. No two fall in step.
FAULTS = (
    "conflict EVERY 5",
    "slow_commit EVERY 3 MILLISECONDS 30",
    "lost_commit EVERY 7 TIMES 3",
    "s3_unavailable EVERY 13",
    "s3_error_in_200 EVERY 2",
    "s3_denied_delete EVERY 11",
)


def login_of(url):
    parts = urlsplit(url)
    return {
        "host": parts.hostname,
        "port": parts.port or 5439,
        "user": unquote(parts.username),
        "password": unquote(parts.password),
        "dbname": parts.path[1:],
    }


def connect(url, **options):
    usual = {"autocommit": True, "client_encoding": "UTF8", "options": "-c extra_float_digits=2"}
    return psycopg.connect(**login_of(url), prepare_threshold=None, **usual | options)


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _name(table):
    return ".".join(map(_quoted, Table.of(table)))


class RedshiftTarget(Target):
    """Has a prefix of its own in the bucket, so that tests can share that.

    `method` is for tests that choose none. With `least_privileged`, Rowtide may do no more than
    make schemas and tables. `faulty` switches on the stand-in's faults.
    """

    int32_type = "integer"
    text_type = "varchar(65535)"
    microsecond_type = "timestamp"

    def __init__(self, server, method=None, least_privileged=False, faulty=False, settings=None):
        self.server, self.method, self.faulty = server, method, faulty
        self.is_standin = isinstance(server, Redshift)
        self.name = unique_name("db")
        self.settings = dict(parse_qsl(urlsplit(server.url).query))
        prefix = f"{self.settings.get('s3_prefix', 'rowtide')}/{self.name}"
        self.settings |= {"s3_prefix": prefix, "commit_interval": "0s", **(settings or {})}
        self.url = self.admin_url = change_url(server.url, database=self.name)
        self.url = self.url_with()
        self._users = []
        self._outside = connect(server.url)
        self._outside.execute(f"CREATE DATABASE {self.name}")
        self.connection = connect(self.admin_url)
        self.reset()
        if least_privileged:
            _, self.url = self.create_user(f"CREATE, TEMP ON DATABASE {self.name}")
        if faulty:
            self.switch_on(*FAULTS)

    def __exit__(self, *_):
        self.connection.close()
        with self._outside as outside:
            if self.is_standin:
                outside.execute("STANDIN RESET")
            sessions = f"pg_stat_activity WHERE datname = '{self.name}'"
            outside.execute(f"SELECT pg_terminate_backend(procpid) FROM {sessions}")
            outside.execute(f"DROP DATABASE {self.name}")
            for user in self._users:
                outside.execute(f"DROP USER {user}")

    def url_with(self, **settings):
        """A setting of None is left out."""
        kept = {name: v for name, v in (self.settings | settings).items() if v is not None}
        return change_url(self.url, query=urlencode(kept, quote_via=quote))

    def connect(self):
        return connect(self.admin_url)

    def reconnect(self):
        self._outside, self.connection = connect(self.server.url), connect(self.admin_url)

    def execute(self, *statements):
        for statement in statements:
            self.connection.execute(statement)

    def query(self, statement, parameters=None):
        return self.connection.execute(statement, parameters).fetchall()

    def create_user(self, *grants):
        """Each grant is "privileges ON object". Returns its name, and a URL that signs in as it."""
        user = unique_name("user")
        self.execute(f"CREATE USER {user} PASSWORD '{PASSWORD}'")
        self._users.append(user)
        self.execute(*(f"GRANT {grant} TO {user}" for grant in grants))
        return user, change_url(self.url, user=user, password=PASSWORD)

    def reset(self):
        """Switches the stand-in's faults off, and empties its record."""
        if self.is_standin:
            self.execute("STANDIN RESET")

    def switch_on(self, *faults):
        self.execute(*(f"STANDIN FAULT {fault}" for fault in faults))

    def events(self, kind, beginning=""):
        """What the stand-in has recorded of `sql`, `s3` or `fault`, apart from our own SQL."""
        recorded = self.query("STANDIN EVENTS")
        return [text for each, text in recorded if each == kind and text.startswith(beginning)]

    @cached_property
    def s3(self):
        setting = self.settings.get
        key = map(setting, ("aws_access_key_id", "aws_secret_access_key", "aws_session_token"))
        return aws.s3_client(setting("s3_endpoint"), *key, region=setting("s3_region"))

    def files(self):
        """The keys under this database's prefix, without it."""
        prefix = self.settings["s3_prefix"] + "/"
        listing = self.s3.list_objects_v2(Bucket=self.settings["s3_bucket"], Prefix=prefix)
        return [each["Key"].removeprefix(prefix) for each in listing.get("Contents", [])]

    def column_types(self, table):
        """Of a table in `public`."""
        query = 'SELECT "column", type FROM pg_table_def WHERE tablename = %s'
        return dict(self.query(query, [table]))

    def tables(self, staging=False):
        found = self.query(
            """SELECT table_schema, table_name FROM svv_tables WHERE table_type = 'BASE TABLE'
               AND table_schema NOT IN ('pg_catalog', 'information_schema', 'pg_internal')"""
        )
        return sorted(name for schema, name in found if (schema == "staging") == staging)

    def read(self, table):
        with suppress(errors.UndefinedTable, errors.InvalidSchemaName):
            return self._read("*", table)
        return []

    def _read(self, columns, table):
        """From the raw result, because no Python type holds every date."""
        raw = self.connection.execute(f"SELECT {columns} FROM {_name(table)}").pgresult
        types = {raw.fname(field).decode(): raw.ftype(field) for field in range(raw.nfields)}
        if redshift_values.REAL in types.values():  # Its text has too few digits.
            casts = {redshift_values.REAL: "CAST({0} AS float8) AS {0}"}
            outputs = (casts.get(kind, "{0}").format(_quoted(name)) for name, kind in types.items())
            return self._read(", ".join(outputs), table)
        readers = [(name, redshift_values.READERS.get(kind, str)) for name, kind in types.items()]
        return [
            {
                name: None if (cell := raw.get_value(row, field)) is None else read(cell.decode())
                for field, (name, read) in enumerate(readers)
            }
            for row in range(raw.ntuples)
        ]

    def judge(self, column, text, stored):
        return Verdict.EXACT if redshift_values.is_same(column, text, stored) else Verdict.WRONG

    def may_refuse(self, column, text):
        return redshift_values.is_beyond(column, text)

    def may_refuse_names(self, names):
        return len({name.encode().lower() for name in names}) < len(names)

    def rows(self, table, *columns):
        try:
            return self.query(
                f"SELECT {', '.join(map(_quoted, columns))} FROM {_name(table)} ORDER BY 1"
            )
        except (errors.UndefinedTable, errors.UndefinedColumn) as absent:
            raise AssertionError(absent) from None

    def count(self, table):
        with suppress(errors.UndefinedTable):
            return self.query(f"SELECT count(*) FROM {_name(table)}")[0][0]
        return 0

    def insert(self, table, **row):
        names, marks = ", ".join(map(_quoted, row)), ", ".join(["%s"] * len(row))
        statement = f"INSERT INTO {_name(table)} ({names}) VALUES ({marks})"
        self.connection.execute(statement, list(row.values()))

    def update(self, table, key, **values):
        changes = ", ".join(f"{_quoted(name)} = %s" for name in values)
        self._change_one(f"UPDATE {_name(table)} SET {changes}", key, *values.values())

    def delete(self, table, key):
        self._change_one(f"DELETE FROM {_name(table)}", key)

    def add_microsecond(self, table, key, column):
        later = f"DATEADD(microsecond, 1, {_quoted(column)})"
        self._change_one(f"UPDATE {_name(table)} SET {_quoted(column)} = {later}", key)

    def add_unique_index(self, table, column):
        self._plant(f"UNIQUE {_name(table)} ({_quoted(column)})")

    def forbid_negative(self, table, column):
        self._plant(f"FORBID NEGATIVE {_name(table)} ({_quoted(column)})")

    def allow_negative(self, table):
        self._plant(f"ALLOW NEGATIVE {_name(table)}")

    def drop_table(self, table):
        self.execute(f"DROP TABLE {_name(table)}")

    def _plant(self, rule):
        if not self.is_standin:
            pytest.skip("Redshift enforces no such constraint. Only the stand-in can pretend to.")
        self.execute(f"STANDIN {rule}")

    def _change_one(self, statement, key, *values):
        assert self.connection.execute(f"{statement} WHERE id = %s", [*values, key]).rowcount == 1
