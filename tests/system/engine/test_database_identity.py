"""A database is the same after a restart or a fail-over, and a copy of it is another."""

import time
from urllib.parse import urlsplit

import psycopg
import pymongo
import pytest

from devtools.servers import start, start_standby
from devtools.servers.server import free_port
from harness import marks, mysql_server
from harness.database import change_url
from harness.relay import Relay
from harness.waiting import wait_until


def _restart(server):
    server.stop()
    server.start()


def _run(server, *statements):
    with mysql_server.connect(server.url, server) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return cursor.fetchall()


def _least(server):
    _run(server, "CREATE USER u IDENTIFIED BY 'p'", "GRANT SELECT, CREATE ON rowtide.* TO u")
    return change_url(server.url, user="u", password="p")


def _copy_schema(server, to):
    ((_, definition),) = _run(server, "SHOW CREATE TABLE rowtide.t")
    _run(to, definition)


def test_postgres_is_the_same_from_each_side_for_any_user_and_on_a_standby():
    with start("postgres") as server:
        earlier = marks.identify(server.url, "source")
        with psycopg.connect(server.url, autocommit=True) as connection:
            connection.execute("CREATE ROLE nobody LOGIN PASSWORD 'p'")
        with Relay(change_url(server.url, user="nobody", password="p")) as relay:
            assert marks.identify(relay.url) == earlier
        with start_standby(server) as standby:
            assert marks.identify(standby.url) == earlier


def test_another_postgres_server_is_another(servers):
    urls = [server.url for server in (servers.source(), servers.target("postgres"))]
    assert not marks.continues(urls[0], marks.identify(urls[1]))


@pytest.mark.parametrize("name", ["mariadb", pytest.param("mysql8", marks=pytest.mark.long)])
def test_a_new_server_with_only_the_schema_is_another(name):
    with start(name) as old, start(name) as new:
        marks.create(old.url, "t")
        _copy_schema(old, new)
        old_least, new_least = _least(old), _least(new)
        by_admin, by_least = marks.identify(old.url), marks.identify(old_least)

        for earlier in (by_admin, by_least):
            assert not marks.continues(new.url, earlier)
            assert not marks.continues(new_least, earlier)

        # As a container that is made again, it keeps its data and nothing else.
        old.stop()
        old.port = free_port()
        old.start()
        for earlier in (by_admin, by_least):
            assert marks.continues(old.url, earlier)
            assert marks.continues(change_url(old_least, port=old.port), earlier)


@pytest.mark.parametrize("name", ["mariadb", "singlestore", "mongodb"])
def test_an_identity_does_not_grow_with_the_tables(request, name):
    url = request.getfixturevalue(name).url
    sizes = []
    for number in range(10):
        marks.create(url, f"t{number}")
        sizes.append(len(marks.identify(url)))
    assert sizes[6] < sizes[7] == sizes[9]


@pytest.mark.long
@pytest.mark.parametrize("name", ["mariadb", "mysql8"])
def test_a_promoted_replica_continues_its_primary(name):
    logging = {"log_bin": "log"}
    if name == "mysql8":
        logging |= {"gtid_mode": "ON", "enforce_gtid_consistency": "ON"}
    with (
        start(name, settings=logging | {"server_id": 1}) as primary,
        start(name, settings=logging | {"server_id": 2}) as replica,
    ):
        login = urlsplit(primary.url)
        link = f"X_HOST='127.0.0.1', X_PORT={login.port}, X_USER='{login.username}'"
        link += f", X_PASSWORD='{login.password}'"
        if name == "mysql8":
            _run(primary, "RESET BINARY LOGS AND GTIDS")
            link = f"REPLICATION SOURCE TO {link}, X_AUTO_POSITION=1, GET_X_PUBLIC_KEY=1"
            link = link.replace("X_", "SOURCE_")
        else:
            _run(primary, "RESET MASTER")
            link = f"MASTER TO {link}, X_USE_GTID=slave_pos".replace("X_", "MASTER_")
        marks.create(primary.url, "t")
        earlier = marks.identify(primary.url)
        assert not marks.continues(replica.url, earlier)

        _run(replica, f"CHANGE {link}", "START REPLICA")
        wait_until(lambda: _run(replica, "SHOW TABLES FROM rowtide"), "it has the table")
        _run(replica, "STOP REPLICA", "RESET REPLICA ALL")

        assert marks.continues(_least(replica), earlier)


def test_singlestore_is_the_same_from_each_side_and_another_cluster_is_another():
    with start("singlestore") as old, start("singlestore") as new:
        marks.create(old.url, "t")
        earlier = marks.identify(old.url)
        assert marks.identify(old.url, "source") == earlier
        time.sleep(1)  # Its catalog's times are in seconds.
        marks.create(new.url, "t")
        assert not marks.continues(new.url, earlier)

        old.stop()
        old.port = free_port()
        old.start()
        assert marks.continues(old.url, earlier)


def _mongodb_user(server, name):
    actions = ["find", "insert", "update", "remove", "listCollections"]
    privilege = {"resource": {"db": "rowtide", "collection": ""}, "actions": actions}
    with pymongo.MongoClient(server.url) as client:
        client.admin.command("createRole", name, privileges=[privilege], roles=[])
        client.admin.command("createUser", name, pwd="p", roles=[name])
    return change_url(server.url, user=name, password="p")


@pytest.mark.parametrize(
    "name",
    [
        "mongodb-standalone",
        *(pytest.param(n, marks=pytest.mark.long) for n in ("mongodb-rs", "mongodb42")),
    ],
)
def test_mongodb_is_told_apart_by_the_least_privileged_user(name):
    with start(name, auth=True) as old, start(name, auth=True) as new:
        old_least, new_least = _mongodb_user(old, "ada"), _mongodb_user(new, "ada")
        assert not marks.continues(new_least, marks.identify(old_least))

        for url in (old_least, new_least):
            assert marks.create(url, "t", "a1.b2").signature == "a1.b2"
        earlier = marks.identify(old_least)
        assert marks.identify(old_least, "source") == earlier
        for url in (new.url, new_least, _mongodb_user(new, "bob")):
            assert not marks.continues(url, earlier)

        _restart(old)
        for url in (old.url, old_least, _mongodb_user(old, "bob")):
            assert marks.continues(url, earlier)
        with pymongo.MongoClient(old.url) as client:
            client.rowtide.t.drop()
        marks.create(old_least, "t")
        assert marks.continues(old_least, earlier)


@pytest.mark.long
def test_every_member_of_a_replica_set_is_the_same():
    with start("mongodb-three") as servers:
        earlier = marks.identify(servers.url)
        servers.primary().stop()
        servers.primary()
        assert marks.identify(servers.url) == earlier


@pytest.mark.long
@pytest.mark.parametrize("name", ["cassandra", "kafka", "mongodb-sharded", "redshift"])
def test_a_restarted_server_is_the_same_and_a_new_one_is_another(name):
    with start(name) as old:
        earlier = marks.identify(old.url)
        _restart(old)
        assert marks.identify(old.url) == earlier
    with start(name) as new:
        assert not marks.continues(new.url, earlier)
