"""Other shapes of MongoDB than one member that is open to all."""

import pytest
from pymongo.errors import PyMongoError

from devtools.servers import start
from harness.database import change_url
from harness.documents import DocumentLoad, DocumentPipeline, Documents

pytestmark = pytest.mark.long


def assert_no_resync(result):
    assert [e["resync_reason"] for e in result["entities"] if e["resync_reason"]] == []


def test_changes_of_primary_lose_nothing(tmp_path, both, seed):
    with start("mongodb-three") as members, Documents(members) as documents:
        documents.fill("t", 2000)
        pipeline = DocumentPipeline(tmp_path, documents, both, ["t"])
        with pipeline.running(active=2) as process:
            with DocumentLoad(documents["t"], range(400), seed, expected=PyMongoError) as load:
                load.wait_for_commits(30)
                documents.client.admin.command("replSetStepDown", 20)
                load.wait_for_commits(30)
                crashed = members.primary()
                crashed.crash()
                load.wait_for_commits(30)
                assert members.primary() is not crashed
                crashed.start()
                load.wait_for_commits(30)
            pipeline.wait_until_equal()
            assert_no_resync(process.stop())


def test_a_sharded_cluster(tmp_path, both):
    with start("mongodb-sharded") as cluster, Documents(cluster) as documents:
        admin, name, collection = documents.client.admin, f"{documents.name}.t", documents["t"]
        admin.command("enableSharding", documents.name, primaryShard="s0")
        admin.command("shardCollection", name, key={"region": 1})
        admin.command("split", name, middle={"region": 5})
        admin.command("moveChunk", name, find={"region": 5}, to="s1")
        collection.insert_many({"_id": i, "region": i % 10, "n": 0} for i in range(3000))
        pipeline = DocumentPipeline(tmp_path, documents, both, ["t"])
        pipeline.config["source"] = {"url": documents.url, "chunk_size": 500}
        pipeline.sync()

        # Each of these is a delete on one shard and an insert on the other.
        collection.update_one({"_id": 1, "region": 1}, {"$set": {"region": 9}})
        collection.update_one({"_id": 9, "region": 9}, {"$set": {"region": 1}})
        collection.update_many({"_id": {"$lt": 100}}, {"$inc": {"n": 1}})
        admin.command("split", name, middle={"region": 3})
        admin.command("moveChunk", name, find={"region": 3}, to="s1")
        collection.delete_many({"_id": {"$gte": 2900}})
        assert_no_resync(pipeline.sync())
        pipeline.command("verify")

        collection.insert_one({"_id": 0, "region": 9})  # The other shard has that `_id`.
        assert "Several rows of the source" in pipeline.catch_up(expect=1).complaint
        fresh = DocumentPipeline(tmp_path, documents, both["mirror"], [{"table": "t", "to": "u"}])
        assert "_id=0" in fresh.catch_up(expect=1).complaint


def test_the_role_read_is_enough(tmp_path, both):
    with start("mongodb", auth=True) as server, Documents(server) as documents:
        documents.fill("t", 5)
        finding = {"resource": {"db": documents.name, "collection": ""}}
        finding["actions"] = ["find", "listCollections"]
        documents.database.command("createRole", "finder", privileges=[finding], roles=[])
        documents.database.command("createUser", "reader", pwd="word", roles=["finder"])
        pipeline = DocumentPipeline(tmp_path, documents, both, [f"{documents.name}.*"])
        pipeline.config["source"] = change_url(
            documents.url, user="reader", password="word", query="retryWrites=true&w=majority"
        )
        assert "the role `read`" in pipeline.command("check", expect=1).complaint
        documents.database.command("updateUser", "reader", roles=["read"])
        pipeline.sync()
        documents["t"].update_many({}, {"$inc": {"n": 1}})
        pipeline.sync()


def test_the_oldest_release(tmp_path, both, seed):
    with start("mongodb42", replica_set="rs0") as server, Documents(server) as documents:
        documents.fill("t", 1000)
        pipeline = DocumentPipeline(tmp_path, documents, both, ["t"])
        with DocumentLoad(documents["t"], range(400), seed) as load:
            pipeline.catch_up()
            load.wait_for_commits(50)
        assert_no_resync(pipeline.sync())
