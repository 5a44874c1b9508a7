"""Reaching MongoDB: users, replica sets and write concern."""

import json
import re
from contextlib import contextmanager

import pytest

from devtools.servers import start
from harness.database import change_url, unique_name
from harness.targets import MongoTarget

pytestmark = pytest.mark.usefixtures("small_table")

PASSWORD = "p@ss:w/rd-Xq7"
LEAST_ACTIONS = ["find", "insert", "update", "remove", "listCollections"]


@contextmanager
def failing(target, data, times):
    """The server fails the commands that `data` names, and must do so exactly that often."""
    admin = target.client.admin
    armed = admin.command("configureFailPoint", "failCommand", mode={"times": times}, data=data)
    try:
        yield
    finally:
        disarmed = admin.command("configureFailPoint", "failCommand", mode="off")
    # Each reply says how often the fail point has fired since the server started.
    assert disarmed["count"] - armed["count"] == times


@pytest.fixture(scope="module")
def guarded_server():
    with start("mongodb-standalone", auth=True) as server:
        yield server


@pytest.fixture
def guarded(guarded_server):
    with MongoTarget(guarded_server) as target:
        yield target


@pytest.fixture
def replica_set(servers):
    with MongoTarget(servers.target("mongodb-rs")) as target:
        yield target


def create_user(target, actions, home=None):
    """Returns a URL that signs in as the user, and names no database to look for it in."""
    name = unique_name("user")
    privilege = {"resource": {"db": target.database.name, "collection": ""}, "actions": actions}
    database = target.client[home or target.database.name]
    database.command("createRole", name, privileges=[privilege], roles=[])
    database.command("createUser", name, pwd=PASSWORD, roles=[name])
    return change_url(target.url, user=name, password=PASSWORD, query="")


def test_five_actions_suffice(new_pipeline, source, guarded):
    pipeline = new_pipeline(guarded, "t")
    pipeline.config["targets"]["main"] = create_user(guarded, LEAST_ACTIONS)
    pipeline.set(existing="empty")
    pipeline.sync()
    guarded.add_unique_index("t", "v")
    source.execute(
        "TRUNCATE t",
        "INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b')",
        "ALTER TABLE t RENAME n TO renamed",
    )
    pipeline.sync()
    source.execute("UPDATE t SET v = translate(v, 'ab', 'ba')")
    pipeline.sync()
    guarded.insert("t", id=7)
    pipeline.command("verify", "--repair")
    pipeline.assert_equal()


def test_check_fails_for_a_user_who_cannot_write(new_pipeline, source, guarded):
    pipeline = new_pipeline(guarded, "t")
    pipeline.config["targets"]["main"] = create_user(guarded, ["find", "listCollections"])
    complaint = pipeline.command("check", expect=1).complaint
    assert all(action in complaint for action in ("insert", "update", "remove"))

    pipeline.config["targets"]["main"] = f"mongodb://127.0.0.1:{guarded.server.port}/anonymous"
    assert "user" in pipeline.catch_up(expect=1).complaint
    assert source.leftovers() == []


def test_the_role_that_check_names_allows_reloads(new_pipeline, source, guarded):
    source.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL")
    pipeline = new_pipeline(guarded, "t")
    pipeline.config["targets"]["main"] = create_user(guarded, ["listCollections"])
    (problem,) = pipeline.command("check", expect=1).problems
    assert all(word in problem["cause"] for word in ("dropCollection", "_rowtide_checkpoints"))
    role = json.loads(re.search(r"createRole\((.*)\);", problem["fix"])[1])
    user = re.search(r'grantRolesToUser\("(\w+)"', problem["fix"])[1]
    name = role.pop("role")
    guarded.database.command("createRole", name, **role)
    guarded.database.command("grantRolesToUser", user, roles=[name])
    pipeline.catch_up()
    guarded.add_unique_index("t", "v")
    source.execute("TRUNCATE t", "INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b')")
    pipeline.catch_up()
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.catch_up()
    assert guarded.rows("t", "id") == [(2,)]


def test_check_says_when_the_user_may_live_in_admin(new_pipeline, guarded):
    url = create_user(guarded, LEAST_ACTIONS, home="admin")
    pipeline = new_pipeline(guarded, "t")
    pipeline.config["targets"]["main"] = url
    refused = pipeline.command("check", "--verbose", expect=1)
    assert "admin" in refused.problems[0]["fix"]
    assert "Xq7" not in refused.output

    pipeline.config["targets"]["main"] = {"url": url, "auth_source": "admin"}
    pipeline.sync()


def test_a_replica_set_by_name_or_directly(new_pipeline, replica_set):
    pipeline = new_pipeline(replica_set, "t")
    for query in ("replicaSet=rs0", "directConnection=true&w=1"):
        pipeline.config["targets"]["main"] = change_url(replica_set.url, query=query)
        pipeline.command("check")
    wrong = {"url": replica_set.url, "replica_set": "another", "connect_timeout": "500ms"}
    pipeline.config["targets"]["main"] = wrong
    assert pipeline.command("check", expect=1).problems


def test_write_concern_is_majority_unless_set(new_pipeline, source, mongodb):
    def concerns():
        writes = mongodb.database.system.profile.find({"command.writeConcern": {"$exists": True}})
        return {write["command"]["writeConcern"]["w"] for write in writes}

    mongodb.database.command("profile", 2)
    new_pipeline(mongodb, "t").sync()
    assert concerns() == {"majority"}
    pipeline = new_pipeline(mongodb, {"table": "t", "to": "faster"})
    pipeline.config["targets"]["main"] = {"url": mongodb.url, "write_concern": 1}
    pipeline.catch_up()
    assert concerns() == {"majority", 1}


@pytest.mark.parametrize(
    "failure",
    [{"writeConcernError": {"code": 64, "errmsg": "timed out"}}, {"errorCode": 10107}],
    ids=["unconfirmed", "not-primary"],
)
def test_a_write_that_fails_in_passing_is_replayed(new_pipeline, source, replica_set, failure):
    pipeline = new_pipeline(replica_set, "t")
    pipeline.config["targets"]["main"] = {"url": replica_set.url, "timeout": "3s"}
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (4)", "UPDATE t SET n = 0", "DELETE FROM t WHERE id = 1")
    data = {"failCommands": ["insert", "update", "delete"], **failure}
    with failing(replica_set, data, times=2):
        pipeline.sync()


@pytest.mark.parametrize("command", ["renameCollection", "update"], ids=["swap", "head"])
@pytest.mark.parametrize(
    "failure",
    [{"writeConcernError": {"code": 64, "errmsg": "timed out"}}, {"errorCode": 10107}],
    ids=["landed", "refused"],
)
def test_a_keyless_commit_in_doubt_counts_once(new_pipeline, source, replica_set, failure, command):
    source.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL")
    pipeline = new_pipeline(replica_set, "t")
    pipeline.config["targets"]["main"] = {"url": replica_set.url, "timeout": "3s"}
    pipeline.catch_up()
    emptying = "TRUNCATE t" if command == "renameCollection" else "DELETE FROM t"
    source.execute(f"{emptying}; INSERT INTO t VALUES (4), (4)")
    data = {"failCommands": [command], **failure}
    with failing(replica_set, data, times=1):
        pipeline.catch_up()
    assert replica_set.rows("t", "id") == [(4,), (4,)]
