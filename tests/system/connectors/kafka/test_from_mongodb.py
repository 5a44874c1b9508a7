"""MongoDB's changes, in the records of Debezium's MongoDB connector."""

import datetime
import json
import uuid

import bson
import pytest

OBJECT_ID = bson.ObjectId("0123456789abcdef01234567")
VALUES = {
    "text": 'é"\n',
    "numbers": [1, bson.Int64(2), 0.5, 1e10, 3.0, bson.Decimal128("1.50")],
    "at": datetime.datetime(2024, 2, 3, 4, 5, 6, 789000, tzinfo=datetime.UTC),
    "nested": {"bytes": b"\x00\xff", "uuid": uuid.UUID(int=1), "none": None, "empty": {}},
    "rare": [bson.Regex("^a", "i"), bson.Timestamp(1, 2), bson.MinKey(), bson.Code("f"), True],
}


def make_changes(collection):
    """They give 11 records, each with the same `after` whenever it is read."""
    collection.insert_one({"_id": OBJECT_ID, **VALUES})
    collection.update_one({"_id": 1}, {"$set": {"a": VALUES}, "$unset": {"v": ""}})
    collection.update_one({"_id": 2}, [{"$set": {"list": {"$slice": ["$list", 40]}}}])
    collection.replace_one({"_id": OBJECT_ID}, {"n": 1})
    with collection.database.client.start_session() as session, session.start_transaction():
        for key in ("text", bson.Int64(2**40), {"a": 1, "b": VALUES["at"]}, 1.5, uuid.UUID(int=2)):
            collection.insert_one({"_id": key}, session=session)
    collection.delete_one({"_id": "text"})


@pytest.fixture
def collection(documents):
    documents["t"].insert_many([{"_id": 1, "v": "a"}, {"_id": 2, "list": list(range(50))}])
    return documents["t"]


def test_the_envelope(to_kafka, documents, collection):
    pipeline = to_kafka("t", source=documents)
    pipeline.catch_up()
    make_changes(collection)
    pipeline.catch_up()

    records = pipeline.records()
    assert "".join(r.value["op"] if r.value else "-" for r in records) == "rrcuuucccccd-"
    read, _, created, updated, shortened, replaced, in_transaction, *_, deleted, _ = records
    assert (read.key, read.value["after"]) == ({"id": "1"}, '{"_id": 1,"v": "a"}')
    assert created.key == {"id": f'{{"$oid": "{OBJECT_ID}"}}'}
    after = json.loads(created.value["after"])
    assert after["at"] == {"$date": 1706933106789}
    assert after["numbers"][:3] == [1, {"$numberLong": "2"}, 0.5]
    assert updated.value["updateDescription"]["removedFields"] == ["v"]
    assert list(json.loads(updated.value["after"])) == ["_id", "a"]
    truncated = shortened.value["updateDescription"]["truncatedArrays"]
    assert truncated == [{"field": "list", "size": 40}]
    assert replaced.value["updateDescription"] is None
    source = in_transaction.value["source"]
    assert (source["connector"], source["db"], source["collection"]) == (
        "mongodb",
        documents.name,
        "t",
    )
    assert source["txnNumber"] > 0
    assert (deleted.key, deleted.value["after"]) == ({"id": '"text"'}, None)


def test_an_event_over_16_mb_costs_no_other_its_details(to_kafka, documents, collection):
    pipeline = to_kafka("t", source=documents)
    pipeline.set(on_bad_row="quarantine")
    pipeline.catch_up()
    collection.update_one({"_id": 1}, {"$set": {"before": 1}})
    collection.update_one({"_id": 2}, {"$set": {"large": "x" * 9_000_000}})
    collection.update_one({"_id": 1}, {"$set": {"after": 1}})
    pipeline.catch_up(expect=3)
    assert [row["key"] for row in pipeline.quarantined()] == ["_id=2"]  # Too large for Kafka.
    described = [r.value["updateDescription"]["updatedFields"] for r in pipeline.records()[2:]]
    assert described == ['{"before": 1}', '{"after": 1}']


def test_masks_are_refused(to_kafka, documents, collection):
    masked = {"table": "t", "columns": {"v": {"skip": True}}}
    for pipeline in (
        to_kafka(masked, source=documents),
        to_kafka("t", source=documents, columns={"mask": [r".*\.v => 3"]}),
        to_kafka("t", source=documents, columns={"exclude": [r".*\.v"]}),
    ):
        assert pipeline.catch_up(expect=1).codes == ["mapping.whole_documents"]
        assert pipeline.records() == []


def comparable(record, prefix):
    """Without what differs between any two runs."""
    key, value = (
        json.loads((raw or b"null").replace(prefix.encode(), b"PREFIX"))
        for raw in (record.raw_key, record.raw_value)
    )
    if value:
        payload = value["payload"]
        payload["ts_ms"] = payload["source"]["version"] = None
        if payload["op"] == "r":
            payload["source"] |= dict.fromkeys(["ts_ms", "ts_us", "ts_ns"])
    return key, value, sorted(record.headers)


@pytest.mark.long
def test_beside_debezium(to_kafka, documents, collection, topics, debezium):
    pipeline = to_kafka("t", source=documents)
    pipeline.catch_up()
    prefix = f"theirs_{pipeline.name}"
    topic = f"{prefix}.{documents.name}.t"
    replica_set = documents.client.admin.command("hello")["setName"]
    debezium.register(
        {
            "name": prefix,
            "connector.class": "io.debezium.connector.mongodb.MongoDbConnector",
            "mongodb.connection.string": f"{documents.server.url}?replicaSet={replica_set}",
            "topic.prefix": prefix,
            "database.include.list": documents.name,
        }
    )
    topics.wait_for(topic, 2)
    make_changes(collection)
    pipeline.catch_up()
    ours = [comparable(record, pipeline.name) for record in pipeline.records()]
    theirs = [comparable(record, prefix) for record in topics.wait_for(topic, len(ours))]
    debezium.remove(prefix)
    assert ours == theirs
