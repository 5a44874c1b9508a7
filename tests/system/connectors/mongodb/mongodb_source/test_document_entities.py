"""An entity's settings and commands with a MongoDB source, and the other targets with tables."""

import datetime
import json

import bson
import pytest

from harness.documents import DocumentLoad
from harness.tables import Table


def plant(both, documents, *keys):
    """Rows that the targets had before Rowtide."""
    table = f"{documents.name}.t"
    both["mirror"]["t"].insert_many({"_id": key, "v": "theirs"} for key in keys)
    both["tables"].database.execute(
        f"CREATE SCHEMA {documents.name}",
        f"CREATE TABLE {table} (_id bigint PRIMARY KEY, n bigint, v text)",
        f"INSERT INTO {table} SELECT unnest(ARRAY{list(keys)}), NULL, 'theirs'",
    )


def values(pipeline):
    """`v` by `_id`, on which both targets must agree."""
    found = {one["_id"]: one.get("v") for one in pipeline.targets["mirror"]["t"].find()}
    assert found == {key: row.get("v") for key, row in pipeline.rows("t", "tables").items()}
    return found


def test_existing_rows_are_merged_or_emptied(from_documents, documents, things, both):
    plant(both, documents, 1, 7)
    merging = from_documents(both, "t")
    merging.catch_up()
    assert values(merging) == {1: "a", 2: "b", 3: None, 7: "theirs"}
    from_documents(both, {"table": "t", "existing": "empty"}).sync()


def test_duplicate_keys_are_skipped_or_named(from_documents, documents, things, both):
    plant(both, documents, 1, 7)
    failing = from_documents(both, {"table": "t", "on_duplicate_key": "fail"})
    assert "_id=1" in failing.catch_up(expect=1).complaint

    skipping = from_documents(both, {"table": "t", "on_duplicate_key": "skip"})
    skipping.catch_up()
    things.insert_many([{"_id": 7, "v": "ours"}, {"_id": 8, "v": "ours"}])
    skipping.catch_up()
    assert values(skipping) == {1: "theirs", 2: "b", 3: None, 7: "theirs", 8: "ours"}
    things.update_many({}, {"$set": {"n": 0}})
    skipping.sync()


def test_a_document_that_the_target_refuses_is_parked(from_documents, things, mirror):
    mirror.database.create_collection("t", validator={"n": {"$gte": 0}})
    pipeline = from_documents(mirror, {"table": "t", "on_bad_row": "quarantine"})
    pipeline.sync()
    key = bson.ObjectId()
    things.insert_many([{"_id": key, "n": -1}, {"_id": 5, "n": 5}])
    pipeline.catch_up(expect=3)
    (parked,) = pipeline.quarantined()
    assert str(key) in parked["key"]
    assert pipeline.differences("t") == [key]

    mirror.database.command("collMod", "t", validator={})
    pipeline.command("quarantine retry")
    pipeline.assert_equal()


def test_verify_and_resync_under_load(from_documents, documents, both, seed):
    documents.fill("t", 1000)
    pipeline = from_documents(both, "t")
    with pipeline.running(active=2):
        with DocumentLoad(documents["t"], range(400), seed):
            pipeline.command("verify")
            both["mirror"]["t"].delete_one({"_id": 900})
            both["tables"].database.execute(f"DELETE FROM {documents.name}.t WHERE _id = 900")
            for entity in pipeline.command("verify", expect=1)["entities"]:
                assert (entity["missing"], entity["extra"], entity["different"]) == (1, 0, 0)
            pipeline.command("resync")
        pipeline.wait_until_equal()


@pytest.mark.parametrize(
    "kind",
    [
        "mariadb",
        *(
            pytest.param(k, marks=pytest.mark.long)
            for k in ("singlestore", "cassandra", "redshift")
        ),
    ],
)
def test_every_other_target_with_tables(from_documents, documents, kind, request):
    target, collection = request.getfixturevalue(kind), documents["t"]
    moment = datetime.datetime(2024, 2, 3, tzinfo=datetime.UTC)
    fields = {"at": moment, "price": bson.Decimal128("1.50"), "nested": {"a": [1]}}
    collection.insert_many({"n": n, **fields} for n in range(3))
    documents["u"].insert_one({"_id": "text", "n": 1})
    for empty in ("v", "w"):
        documents.database.create_collection(empty)
    pipeline = from_documents(target, "t", "u", "v", "w")
    pipeline.catch_up()
    documents["v"].insert_one({"n": 1})
    if kind != "singlestore":  # A columnstore cannot give its key another type.
        documents["w"].insert_one({"_id": 1, "n": 1})
    collection.delete_one({"n": 0})
    collection.update_one({"n": 1}, {"$set": {"later": "x"}})
    if kind == "cassandra":  # It gives a key another type only by making the table again.
        assert pipeline.catch_up(expect=1).codes == ["entity.needs_approval"]
        pipeline.command("approve")
    pipeline.catch_up()

    rows = sorted(target.read(Table(documents.name, "t")), key=lambda row: row["n"])
    as_key = str.encode if kind == "singlestore" else str  # Its text keys are varbinary.
    expected = [(as_key(str(one["_id"])), one.get("later")) for one in collection.find().sort("n")]
    assert [(row["_id"], row["later"]) for row in rows] == expected
    assert json.loads(rows[0]["nested"]) == {"a": [1]}
    pipeline.command("verify")
