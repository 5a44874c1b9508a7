"""What the stand-in claims of SingleStore, through the vendor's client and with no Rowtide.

On a real server, a failure here shows where the stand-in is wrong.
"""

import gzip
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import mysql_server
from harness.database import change_url
from harness.targets.mysql import ROW_GRANTS
from harness.waiting import wait_until

SYNTAX, UNSUPPORTED, SHARD_KEY = 1064, 1706, 1744
REFUSED = {
    "CREATE TABLE u (id int PRIMARY KEY, c int, SHARD KEY (c))": SHARD_KEY,
    "CREATE ROWSTORE TABLE u (id int PRIMARY KEY, c int UNIQUE)": SHARD_KEY,
    "CREATE TABLE u (a int, b int, SHARD KEY (a), UNIQUE (a), UNIQUE (a, b))": UNSUPPORTED,
    "CREATE ROWSTORE TABLE u (id int, SORT KEY (id))": UNSUPPORTED,
    "CREATE TABLE u (id int, FOREIGN KEY (id) REFERENCES t (id))": UNSUPPORTED,
    "CREATE TABLE u (id int CHECK (id > 0))": UNSUPPORTED,
    "CREATE TABLE u (at datetime(3))": UNSUPPORTED,
    "CREATE TABLE u (n decimal(65,31))": 1425,
    "CREATE TABLE u (v varchar(16384))": 1074,
    "CREATE TABLE u (v varchar)": SYNTAX,
    "CREATE TABLE u (v uuid)": SYNTAX,
    "CREATE TABLE u (v text COLLATE utf8mb4_nopad_bin)": 1273,
    "CREATE TABLE u (id int) ENGINE = InnoDB": SYNTAX,
    "CREATE OR REPLACE TABLE u (id int)": SYNTAX,
    "ALTER TABLE t MODIFY n bigint": UNSUPPORTED,
    "ALTER TABLE t MODIFY n int NOT NULL": UNSUPPORTED,
    "ALTER TABLE t ADD UNIQUE KEY (id, n)": UNSUPPORTED,
    "ALTER TABLE t DROP PRIMARY KEY": UNSUPPORTED,
    "ALTER TABLE t DROP COLUMN id": UNSUPPORTED,
    "ALTER TABLE t ADD COLUMN IF NOT EXISTS c int": SYNTAX,
    "ALTER TABLE t RENAME COLUMN n TO m": SYNTAX,
    "INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE id = VALUES(id)": UNSUPPORTED,
    "INSERT INTO t (id) VALUES (1) AS new ON DUPLICATE KEY UPDATE n = new.n": SYNTAX,
    "INSERT INTO t (id) VALUES (2) RETURNING id": SYNTAX,
    "INSERT INTO t (id, day) VALUES (2, '0999-12-31')": 1292,
    "INSERT INTO t (id, j) VALUES (2, '{')": 1844,
    "INSERT INTO t (id, v) VALUES (2, RPAD('', 1001, 'x'))": 1406,
    "UPDATE t SET id = 2": UNSUPPORTED,
    "UPDATE t SET n = 2 LIMIT 1": UNSUPPORTED,
    "DELETE FROM t USING t JOIN t s ON s.id = t.id": SYNTAX,
    "DELETE FROM t ORDER BY id": SYNTAX,
    "LOAD DATA LOCAL INFILE 'f' INTO TABLE t (id) SET n = id": 1054,
    "SAVEPOINT s": UNSUPPORTED,
    "SET NAMES utf8mb4 COLLATE utf8mb4_bin": UNSUPPORTED,
    "SET STATEMENT max_statement_time = 1 FOR SELECT 1": SYNTAX,
    "SELECT @@innodb_lock_wait_timeout": 1193,
    "SELECT GET_LOCK('a', 0)": 1305,
    "SELECT /*M! 1 */": SYNTAX,
    "SELECT * FROM T": 1146,
    "SELECT IS_GENERATED FROM information_schema.COLUMNS": 1054,
}


@pytest.fixture
def server(singlestore):
    singlestore.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, v varchar(1000), day date, j json, b bit(3))",
        "INSERT INTO t (id, n) VALUES (1, 10)",
    )
    return singlestore


def refusal(run, *arguments):
    """The number of the error, or None."""
    try:
        run(*arguments)
    except mysql_server.ERRORS as error:
        return mysql_server.error_number(error)
    return None


def test_it_says_what_it_is(server):
    ((version, real_version),) = server.query("SELECT @@version, @@memsql_version")
    assert version == "5.7.32"
    assert int(real_version.split(".")[0]) >= 8


def test_what_singlestore_refuses_is_refused(server):
    assert {statement: refusal(server.query, statement) for statement in REFUSED} == REFUSED
    assert server.tables() == ["t"]
    assert server.rows("t", "id", "n") == [(1, 10)]


def test_the_catalog_follows_its_own_ddl(server):
    server.execute(
        "CREATE TABLE c (a int, b int, at datetime(6), PRIMARY KEY (a, b), SHARD KEY (b), "
        "SORT KEY (at))",
        "CREATE ROWSTORE TABLE r (id int AUTO_INCREMENT PRIMARY KEY, n int, gone int)",
        "ALTER TABLE r MODIFY n bigint unsigned, DROP gone, ADD v text AFTER id",
        "ALTER TABLE r CHANGE n m",
    )
    storage = [server.catalog("TABLES", "STORAGE_TYPE, DISTRIBUTED", name) for name in "cr"]
    assert storage == [[("COLUMNSTORE", 1)], [("INMEMORY_ROWSTORE", 1)]]
    assert server.key_columns("c", "SHARD") == ["b"]
    assert server.key_columns("c", "COLUMNSTORE HASH") == ["a", "b"]
    assert server.key_columns("c", "CLUSTERED COLUMN") == ["at"]
    expected = {"id": "bigint(20)", "v": "text", "m": "bigint(20) unsigned"}
    assert list(server.column_types("r").items()) == list(expected.items())


def test_values_come_back_in_singlestore_s_forms(server):
    server.execute("""UPDATE t SET j = '{"b": [1, "é"], "a": 1, "a": null}', b = b'101'""")
    assert server.query("SELECT j, b FROM t") == [('{"a":null,"b":[1,"é"]}', bytes(7) + b"\5")]


@pytest.mark.parametrize("length", [10, 5000])
def test_keys_collide_as_their_collation_says(server, length):
    keys = {"varchar({})": 2, "varchar({}) COLLATE utf8mb4_bin": 3, "varbinary({})": 4}
    for number, (declared, distinct) in enumerate(keys.items()):
        server.execute(
            f"CREATE TABLE k{number} (k {declared.format(length)} PRIMARY KEY, n int)",
            f"INSERT INTO k{number} VALUES ('a', 1), ('A', 2), ('a ', 3), ('b', 4) "
            "ON DUPLICATE KEY UPDATE n = VALUES(n)",
        )
        assert server.count(f"k{number}") == distinct, declared


def test_a_load_is_whole_or_fails(server, tmp_path):
    def load(name, content):
        (tmp_path / name).write_bytes(content)
        into = "INTO TABLE t (id, @v) SET v = FROM_BASE64(@v)"
        return refusal(server.query, f"LOAD DATA LOCAL INFILE '{tmp_path / name}' {into}")

    assert load("good.tsv.gz", gzip.compress(b"2\tYQ==\n3\t\\N\n")) is None
    assert load("duplicate.tsv", b"4\tYQ==\n1\tYQ==\n") == 1062
    assert load("unfit.tsv", b"5\tYQ==\n9000000000\tYQ==\n") == 1264
    assert server.rows("t", "id", "v") == [(1, None), (2, "a"), (3, None)]


def test_a_transaction_writes_to_one_database(server):
    other = f"{server.staging_schema}.s"
    server.execute(f"CREATE DATABASE {server.staging_schema}", f"CREATE TABLE {other} LIKE t")
    server.execute(f"INSERT INTO {other} (id) VALUES (1)", "BEGIN")
    server.execute(f"DELETE t FROM t JOIN {other} s ON s.id = t.id")
    assert refusal(server.query, f"DELETE FROM {other}") == UNSUPPORTED
    assert server.count("t") == 0
    server.execute("ROLLBACK")
    assert server.count("t") == 1


def test_logins_and_grants_hold(server):
    server.execute("CREATE TABLE hidden (id int)")
    user, url = server.create_user(f"{ROW_GRANTS} ON {server.name}.t")
    assert refusal(mysql_server.connect, change_url(url, user=user, password="wrong")) == 1045
    with mysql_server.connect(url) as theirs:
        visible = mysql_server.rows(theirs, "SELECT TABLE_NAME FROM information_schema.TABLES")
        assert ("t",) in visible
        assert ("hidden",) not in visible
        for statement in ("SELECT * FROM hidden", "DROP TABLE t", "CREATE TABLE u (id int)"):
            assert refusal(mysql_server.rows, theirs, statement) == 1142, statement


def test_a_query_can_be_found_and_killed(server):
    find = "SELECT ID, @@aggregator_id FROM information_schema.PROCESSLIST WHERE INFO LIKE %s"
    mark = f"/* {server.name} */"
    server.execute("BEGIN", "UPDATE t SET n = 11")
    with mysql_server.connect(server.url) as other, ThreadPoolExecutor(1) as background:
        blocked = background.submit(refusal, mysql_server.rows, other, f"{mark} DELETE FROM t")
        wait_until(lambda: server.query(find, [f"{mark}%"]), "the query runs")
        server.query("KILL QUERY %s %s", server.query(find, [f"{mark}%"])[0])
        assert blocked.result() == 1317
    server.execute("ROLLBACK")


def test_statements_can_be_prepared_but_take_no_long_data(server):
    """The vendor's client prepares nothing, so this borrows its socket."""
    with mysql_server.connect(server.url) as client:

        def send(command, replies):
            client._sock.sendall(struct.pack("<I", len(command)) + command)
            return [receive() for _ in range(replies)]

        def receive():
            size = int.from_bytes(client._sock.recv(4, socket.MSG_WAITALL)[:3], "little")
            return client._sock.recv(size, socket.MSG_WAITALL)

        server.execute("""UPDATE t SET j = '[ 1 ]'""")
        statement = send(b"\x16SELECT n, v, j FROM t WHERE id = ?", replies=7)[0][1:5]
        execute = b"\x17" + statement + struct.pack("<BIBBHi", 0, 1, 0, 1, 3, 1)
        assert send(execute, replies=7)[5] == b"\0\x08" + struct.pack("<i", 10) + b"\3[1]"
        send(b"\x18" + statement + b"\0\0data", replies=0)
        assert send(execute, replies=1)[0][:3] == struct.pack("<BH", 0xFF, UNSUPPORTED)
