"""Reloading a table into a sharded collection."""

import json
import re

import pytest

from devtools.servers import start
from harness.database import change_url
from harness.targets import MongoTarget

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def cluster():
    with start("mongodb-sharded", auth=True) as server:
        yield server


@pytest.fixture
def target(cluster):
    with MongoTarget(cluster) as target:
        target.client.admin.command("enableSharding", target.database.name)
        yield target


@pytest.fixture
def pipeline(new_pipeline, source, target):
    """Writes a table with no key, as a user who has only the role `readWrite`."""
    source.execute(
        """CREATE TABLE visits (n int);
           ALTER TABLE visits REPLICA IDENTITY FULL;
           INSERT INTO visits SELECT g % 50 FROM generate_series(1, 100) g"""
    )
    target.database.command("createUser", "writer", pwd="word", roles=["readWrite"])
    url = change_url(target.url, user="writer", password="word", query="")
    pipeline = new_pipeline(target, "visits")
    # On a cluster, each run waits this long before it writes.
    pipeline.config["targets"]["main"] = {"url": url, "timeout": "4s"}
    return pipeline


def in_full(target):
    return f"{target.database.name}.visits"


def shard(target, key):
    target.client.admin.command("shardCollection", in_full(target), key=key)


def listed(target):
    return target.client.config.collections.find_one({"_id": in_full(target)})


def sync(pipeline, target):
    pipeline.catch_up()
    assert target.rows("visits", "n") == pipeline.source.rows("SELECT n FROM visits ORDER BY n")


def refusal(pipeline):
    problems = pipeline.command("check", expect=1).problems
    (problem,) = [one for one in problems if one["code"] == "mongodb.sharded_collection"]
    assert "public.visits" in problem["summary"]
    return problem


def grant_as_told(pipeline, target):
    role = json.loads(re.search(r"createRole\((.*)\);", refusal(pipeline)["fix"])[1])
    name = role.pop("role")
    target.client.admin.command("createRole", name, **role)
    target.database.command("grantRolesToUser", "writer", roles=[{"role": name, "db": "admin"}])


def test_a_reload_keeps_the_shard_key(pipeline, source, target):
    sync(pipeline, target)
    target.collection("visits").create_index([("_id", "hashed")])
    shard(target, {"_id": "hashed"})
    grant_as_told(pipeline, target)
    before = listed(target)

    source.execute("TRUNCATE visits; INSERT INTO visits SELECT generate_series(1, 200) % 80")
    sync(pipeline, target)
    after = listed(target)
    assert after["uuid"] != before["uuid"]
    assert after["key"] == {"_id": "hashed"}
    shards = target.database.command("collStats", "visits")["shards"]
    assert [one["count"] > 0 for one in shards.values()] == [True, True]

    source.execute("DELETE FROM visits WHERE n % 3 = 0")
    sync(pipeline, target)


def test_sharding_that_a_reload_would_lose_is_refused(pipeline, source, target):
    admin, name = target.client.admin, in_full(target)
    shard(target, {"_id": 1})
    grant_as_told(pipeline, target)
    admin.command("configureCollectionBalancing", name, chunkSize=32)
    assert "balancer" in refusal(pipeline)["cause"]
    admin.command("configureCollectionBalancing", name, chunkSize=0)

    admin.command("addShardToZone", "s0", zone="near")
    bounds = {"min": {"_id": "a"}, "max": {"_id": "b"}}
    with pipeline.spawn() as process:
        process.wait_for_log("is active")
        admin.command("updateZoneKeyRange", name, **bounds, zone="near")
        source.execute("TRUNCATE visits")
        process.wait_for_log("mongodb.sharded_collection")
    assert "zones" in refusal(pipeline)["cause"]
    assert target.count("visits") == 100

    admin.command("updateZoneKeyRange", name, **bounds, zone=None)
    sync(pipeline, target)
    assert listed(target)["key"] == {"_id": 1}


def test_a_primary_key_ends_the_refusal(pipeline, source, target):
    source.execute("TRUNCATE visits; INSERT INTO visits SELECT generate_series(1, 100)")
    sync(pipeline, target)
    shard(target, {"_id": 1})
    assert "primary key" in refusal(pipeline)["fix"]
    source.execute("ALTER TABLE visits ADD PRIMARY KEY (n)", "INSERT INTO visits VALUES (0)")
    sync(pipeline, target)
    assert listed(target)["key"] == {"_id": 1}
