"""MariaDB through PyMySQL, and SingleStore through its vendor's client."""

from harness import mysql_server
from harness.database import change_url, unique_name
from harness.mysql_server import quote
from harness.tables import Table
from harness.targets import mysql_values
from harness.targets.base import Target, Verdict

ROW_GRANTS = "SELECT, INSERT, UPDATE, DELETE"
STAGING_GRANTS = "SELECT, INSERT, DELETE, CREATE, DROP"
NO_SUCH_COLUMN, NO_SUCH_TABLE = 1054, 1146


def _name(table):
    return quote(Table.of(table).name)


def _as_text(value):
    return value.decode() if isinstance(value, bytes) else value


class MysqlTarget(Target):
    """Has a staging schema of its own, so that tests can share a server.

    `method` is for tests that choose none. With `least_privileged`, Rowtide may do no more than
    make and alter its tables, change their rows, and stage.
    """

    int32_type = "int"
    text_type = "longtext"
    microsecond_type = "datetime(6)"
    first_year: int
    json_is_normalised: bool

    def __init__(self, server, method=None, least_privileged=False):
        self.server, self.method = server, method
        self.name = unique_name("db")
        self.staging_schema = f"{self.name}_staging"
        self.url = change_url(
            server.url, database=self.name, query=f"staging_schema={self.staging_schema}"
        )
        self._users = []
        self.connection = mysql_server.connect(server.url, server)
        self.execute(f"CREATE DATABASE {self.name}", f"USE {self.name}")
        if least_privileged:
            _, self.url = self.create_user(
                f"{ROW_GRANTS}, CREATE, ALTER ON {self.name}.*",
                f"{STAGING_GRANTS} ON {self.staging_schema}.*",
            )

    def __exit__(self, *_):
        with self.connection:
            self.execute(
                *(f"DROP DATABASE IF EXISTS {name}" for name in (self.name, self.staging_schema)),
                *(f"DROP USER {user}" for user in self._users),
            )

    def execute(self, *statements):
        for statement in statements:
            self.query(statement)

    def connect(self):
        url = change_url(self.server.url, database=self.name)
        return mysql_server.connect(url, self.server)

    def reconnect(self):
        self.connection = mysql_server.connect(self.server.url, self.server)
        self.execute(f"USE {self.name}")

    def query(self, statement, parameters=None):
        return mysql_server.rows(self.connection, statement, parameters)

    def create_user(self, *grants):
        """Each grant is "privileges ON object". Returns its name, and a URL that signs in as it."""
        user = unique_name("user")
        self.execute(f"CREATE USER {user} IDENTIFIED BY 'user-secret'")
        self._users.append(user)
        self.execute(*(f"GRANT {grant} TO {user}" for grant in grants))
        return user, change_url(self.url, user=user, password="user-secret")

    def catalog(self, view, columns, table, rest=""):
        return self.query(
            f"""SELECT {columns} FROM information_schema.{view}
                WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s {rest}""",
            [self.name, Table.of(table).name],
        )

    def column_types(self, table):
        order = "ORDER BY ORDINAL_POSITION"
        return dict(self.catalog("COLUMNS", "COLUMN_NAME, COLUMN_TYPE", table, order))

    def tables(self, database=None):
        query = "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = %s"
        return sorted(name for (name,) in self.query(query, [database or self.name]))

    def staging_tables(self):
        return self.tables(self.staging_schema)

    def read(self, table):
        def read_all():
            with self.connection.cursor() as cursor:
                cursor.execute(f"SELECT * FROM {_name(table)}")
                names = [column[0] for column in cursor.description]
                return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

        return self._unless_absent(read_all) or []

    def key_text(self, stored):
        return str(_as_text(stored))

    def judge(self, column, text, stored):
        same = mysql_values.is_same(column, text, stored, self.json_is_normalised)
        return Verdict.EXACT if same else Verdict.WRONG

    def may_refuse(self, column, text):
        return mysql_values.is_beyond(column, text, self.first_year, self.json_is_normalised)

    def may_refuse_names(self, names):
        return len({name.lower() for name in names}) < len(names)

    def rows(self, table, *columns):
        query = f"SELECT {', '.join(map(quote, columns))} FROM {_name(table)} ORDER BY 1"
        found = self._unless_absent(lambda: self.query(query))
        assert found is not None, f"nothing answers {query}"
        return [tuple(map(_as_text, row)) for row in found]

    def count(self, table):
        found = self._unless_absent(lambda: self.query(f"SELECT COUNT(*) FROM {_name(table)}"))
        return found[0][0] if found else 0

    def insert(self, table, **row):
        names, marks = ", ".join(map(quote, row)), ", ".join(["%s"] * len(row))
        self.query(f"INSERT INTO {_name(table)} ({names}) VALUES ({marks})", list(row.values()))

    def update(self, table, key, **values):
        changes = ", ".join(f"{quote(name)} = %s" for name in values)
        self._change_one(f"UPDATE {_name(table)} SET {changes}", key, *values.values())

    def delete(self, table, key):
        self._change_one(f"DELETE FROM {_name(table)}", key)

    def add_microsecond(self, table, key, column):
        later = f"DATE_ADD({quote(column)}, INTERVAL 1 MICROSECOND)"
        self._change_one(f"UPDATE {_name(table)} SET {quote(column)} = {later}", key)

    def drop_table(self, table):
        self.execute(f"DROP TABLE {_name(table)}")

    def _change_one(self, statement, key, *values):
        with self.connection.cursor() as cursor:
            cursor.execute(f"{statement} WHERE id = %s", [*values, key])
            assert cursor.rowcount == 1

    @staticmethod
    def _unless_absent(read):
        try:
            return read()
        except mysql_server.ERRORS as error:
            if mysql_server.error_number(error) not in (NO_SUCH_COLUMN, NO_SUCH_TABLE):
                raise
            return None


class MariadbTarget(MysqlTarget):
    first_year = 1
    json_is_normalised = False

    def add_unique_index(self, table, column):
        self.execute(f"ALTER TABLE {_name(table)} ADD UNIQUE KEY ({quote(column)}(100))")

    def forbid_negative(self, table, column):
        check = f"CONSTRAINT not_negative CHECK ({quote(column)} >= 0)"
        self.execute(f"ALTER TABLE {_name(table)} ADD {check}")

    def allow_negative(self, table):
        self.execute(f"ALTER TABLE {_name(table)} DROP CONSTRAINT not_negative")


class Mysql8Target(MariadbTarget):
    json_is_normalised = True

    def may_refuse(self, column, text):
        is_json = column.base in mysql_values.JSONS and not column.array
        return super().may_refuse(column, text) or (is_json and mysql_values.has_long_number(text))


class SinglestoreTarget(MysqlTarget):
    """It has no check constraints, and few unique keys, so those take other means."""

    first_year = 1000
    json_is_normalised = True
    _guarded = None

    def add_unique_index(self, table, column):
        """Only a table that is not sharded can have one, so such a table takes this one's place."""
        types = self.column_types(table) | {column: "varchar(100)"}
        types.pop("not_negative", None)
        ((comment,),) = self.catalog("TABLES", "TABLE_COMMENT", table)
        names = ", ".join(map(quote, types))
        columns = ", ".join(f"{quote(name)} {declared}" for name, declared in types.items())
        self.execute(
            f"""CREATE ROWSTORE REFERENCE TABLE successor
                ({columns}, PRIMARY KEY (id), UNIQUE KEY ({quote(column)}))
                COLLATE utf8mb4_bin COMMENT '{comment}'""",
            f"INSERT INTO successor SELECT {names} FROM {_name(table)}",
            f"DROP TABLE {_name(table)}",
            f"ALTER TABLE successor RENAME TO {_name(table)}",
        )
        if self._guarded:
            self.forbid_negative(table, self._guarded)

    def forbid_negative(self, table, column):
        guard = f"not_negative AS {quote(column)} PERSISTED bigint unsigned"
        self.execute(f"ALTER TABLE {_name(table)} ADD COLUMN {guard}")
        self._guarded = column

    def allow_negative(self, table):
        self.execute(f"ALTER TABLE {_name(table)} DROP COLUMN not_negative")
        self._guarded = None

    def key_columns(self, table, index_type):
        rest = f"AND INDEX_TYPE LIKE '{index_type}%%' ORDER BY SEQ_IN_INDEX"
        return [name for (name,) in self.catalog("STATISTICS", "COLUMN_NAME", table, rest)]
