"""What the conformance suite asks of a source: copies, changes, gaps, verify and resync."""

import datetime
import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import bson
import pytest
from bson.raw_bson import RawBSONDocument

from devtools.servers import start
from harness.documents import DocumentLoad, DocumentPipeline, Documents
from harness.waiting import eventually, wait_until

IDS = [
    bson.ObjectId(),
    "",
    'q"\\ \x00é',
    "7",
    7,
    bson.Int64(2**40),
    1.5,
    bson.Decimal128("2.50"),
    True,
    None,
    datetime.datetime(1901, 2, 3, tzinfo=datetime.UTC),
    uuid.uuid4(),
    b"\x00\xff",
    {"a": 1, "b": {"c": [bson.Int64(1), 1.0]}},
    {"b": 1, "a": 1},
    bson.Timestamp(5, 6),
    bson.MinKey(),
    bson.MaxKey(),
]
ODD_VALUES = {
    "nan": float("nan"),
    "negative zero": -0.0,
    "regex": bson.Regex("^a.c$", "im"),
    "code": bson.Code("f()", {"x": 1}),
    "binary": bson.Binary(b"abc", 128),
    "far": bson.DatetimeMS(2**62),
    "dotted.name": {"$dollar": 1},
    "$top": [[], {}, None],
}


def resyncs(result):
    return [entity["resync_reason"] for entity in result["entities"] if entity["resync_reason"]]


def test_each_kind_of_change_arrives_live_and_from_a_backlog(from_documents, things, both):
    def change(base):
        things.insert_many([{"_id": base, "n": 1}, {"_id": base + 1, "n": 2, "v": "x"}])
        things.update_one({"_id": base}, {"$inc": {"n": 5}})
        things.update_one({"_id": base + 1}, {"$unset": {"v": ""}})
        things.replace_one({"_id": 1}, {"v": f"replaced {base}"})
        things.delete_one({"_id": 2})
        things.insert_one({"_id": 2, "n": base})
        with things.database.client.start_session() as session:
            with session.start_transaction():
                things.delete_one({"_id": base - 10}, session=session)
                things.update_many({}, {"$inc": {"n": 1}}, session=session)
            session.start_transaction()
            things.delete_many({}, session=session)
            session.abort_transaction()

    pipeline = from_documents(both, "t")
    with pipeline.running(active=2):
        pipeline.assert_equal()
        change(10)
        pipeline.wait_until_equal()
    change(20)
    result = pipeline.sync()
    assert [entity["rows_copied"] for entity in result["entities"]] == [0, 0]


def test_documents_keep_their_ids_and_their_very_bytes(from_documents, documents, mirror):
    collection = documents["t"]
    collection.insert_many({"_id": key, **ODD_VALUES} for key in IDS)
    pipeline = from_documents(mirror, {"table": "t", "copy": {"batch_rows": 2}})
    pipeline.config["source"] = {"url": documents.url, "chunk_size": 3}
    pipeline.sync()
    assert len(mirror.raw("t")) == len(IDS)

    collection.update_many({}, {"$set": {"n": bson.Int64(1)}})
    pipeline.sync()
    pipeline.command("verify")
    collection.delete_many({})
    pipeline.sync()
    assert mirror.raw("t") == []


def test_ids_of_many_types_address_their_rows(from_documents, documents, postgres):
    collection = documents["t"]
    collection.insert_many({"_id": key, "n": n} for n, key in enumerate(IDS))
    pipeline = from_documents(postgres, "t")
    pipeline.catch_up()
    collection.update_many({}, {"$inc": {"n": 100}})
    collection.delete_many({"n": {"$mod": [2, 0]}})
    pipeline.catch_up()
    assert sorted(row["n"] for row in pipeline.rows("t").values()) == [
        *range(101, 100 + len(IDS), 2)
    ]
    pipeline.command("verify")


def test_clustered_capped_and_collated_collections(from_documents, documents, mirror):
    kinds = {
        "clustered": {"clusteredIndex": {"key": {"_id": 1}, "unique": True}},
        "capped": {"capped": True, "size": 2**20, "max": 30},
        "collated": {"collation": {"locale": "en", "strength": 2}},
    }
    for name, options in kinds.items():
        made = documents.database.create_collection(name, **options)
        made.insert_many({"_id": f"{'aB'[n % 2]}{n}", "n": n} for n in range(30))
    pipeline = from_documents(mirror, *kinds)
    pipeline.config["source"] = {"url": documents.url, "chunk_size": 10}
    pipeline.sync()
    for name in kinds:
        documents[name].insert_one({"_id": "new", "n": 0})
        documents[name].update_many({}, {"$inc": {"n": 1}})
    pipeline.sync()


def test_verify_repair_and_resync_mend_both_kinds_of_target(from_documents, things, both):
    pipeline = from_documents(both, "t")
    pipeline.sync()
    copy, table = both["mirror"]["t"], f"{pipeline.source.name}.t"

    def spoil():
        copy.update_one({"_id": 1}, {"$set": {"n": 10.0}})  # Only its type differs.
        copy.delete_one({"_id": 2})
        copy.insert_one({"_id": "extra"})
        both["tables"].database.execute(
            f"UPDATE {table} SET n = 0 WHERE _id = 1; UPDATE {table} SET _id = 9 WHERE _id = 2"
        )

    spoil()
    for entity in pipeline.command("verify", expect=1)["entities"]:
        assert (entity["missing"], entity["extra"], entity["different"]) == (1, 1, 1)
    pipeline.command("verify", "--repair")
    pipeline.assert_equal()
    spoil()
    pipeline.command("resync")
    pipeline.sync()


def test_drops_and_renames_resync_and_never_empty_the_target(from_documents, things, both):
    documents = things.database
    pipeline = from_documents(both, "t")
    with pipeline.running(active=2) as process:
        things.update_many({}, {"$inc": {"n": 1}})
        things.rename("away")
        process.wait_for_log("has no table", times=2)
        assert len(both["mirror"].raw("t")) == len(pipeline.rows("t", "tables")) == 3

    documents["away"].delete_one({"_id": 1})
    documents["away"].rename("t")  # The same collection, with a change made under another name.
    assert len(resyncs(pipeline.sync("t"))) == 2

    with pipeline.running(active=2):
        documents["next"].insert_one({"_id": 8, "other": True})
        documents["next"].rename("t", dropTarget=True)
        pipeline.wait_until_equal("t")
    documents.client.drop_database(documents.name)
    things.insert_one({"_id": 9, "n": 1})
    pipeline.sync("t")


def test_a_wildcard_finds_new_collections_and_other_databases_join(
    from_documents, documents, things, mirror
):
    documents.database.create_collection("seen", viewOn="t")
    pipeline = from_documents(mirror, f"{documents.name}.*")
    with pipeline.running():
        documents["Later.One"].insert_one({"a": 1})
        pipeline.wait_until_equal("t", "Later.One")
    with Documents(documents.server) as other:
        other["u"].insert_one({"_id": 1})
        pipeline.config["entities"].append(f"{other.name}.u")
        things.delete_one({"_id": 1})
        assert resyncs(pipeline.sync("t")) == []
        other["u"].insert_one({"_id": 2})
        pipeline.catch_up()
        assert mirror.raw("u") == other.raw("u")
    assert mirror.tables() == ["Later.One", "t", "u"]


def test_events_over_16_mb_and_lookups_of_more(from_documents, documents, mirror):
    collection = documents["t"]
    collection.insert_one({"_id": 0})
    pipeline = from_documents(mirror, "t")
    pipeline.sync()
    # An event has the `_id` twice more, and once more in hex.
    collection.insert_one({"_id": 1})
    collection.insert_one({"_id": "k" * 300_000, "text": "x" * 16_000_000})
    collection.insert_many({"_id": i, "text": "y" * 9_000_000} for i in (2, 3))
    assert resyncs(pipeline.sync()) == []
    collection.update_many({}, {"$set": {"n": 1}})
    pipeline.sync()


def test_start_now_and_a_copy_alone(from_documents, things, mirror, postgres):
    from_documents(postgres, "t").copy()
    from_documents(postgres, "t").assert_equal()
    pipeline = from_documents(mirror, {"table": "t", "start": "now"})
    pipeline.catch_up()
    things.update_one({"_id": 2}, {"$set": {"n": 0}})
    pipeline.catch_up()
    assert list(mirror["t"].find()) == [{"_id": 2, "n": 0, "v": "b"}]


def test_a_standalone_server_and_a_view_fail_check(tmp_path, mirror, documents, things):
    mirror["t"].insert_one({"_id": 1})
    result = DocumentPipeline(tmp_path, mirror, documents, [{"table": "t", "to": "u"}]).command(
        "check", expect=1
    )
    assert result.codes == ["mongodb.standalone"]
    assert "rs.initiate()" in result.complaint

    documents.database.create_collection("seen", viewOn="t")
    result = DocumentPipeline(tmp_path, documents, mirror, ["seen"]).command("check", expect=1)
    assert result.codes == ["mongodb.unsuitable_collection"]
    result = DocumentPipeline(tmp_path, documents, documents, ["t"]).command("check", expect=1)
    assert result.codes == ["entity.copies_onto_itself"]


@pytest.mark.parametrize("kills", [4, pytest.param(30, marks=pytest.mark.long)])
def test_sigkill_at_random_moments(from_documents, documents, both, seed, kills):
    chance = random.Random(seed)
    documents.fill("t", 6000)
    small_batches = {"copy": {"batch_rows": 100}, "changes": {"batch_rows": 40}}
    pipeline = from_documents(both, "t", defaults=small_batches)
    pipeline.config["source"] = {"url": documents.url, "chunk_size": 500}

    with DocumentLoad(documents["t"], range(400), seed):
        for copied in sorted(chance.sample(range(1, 5000), kills // 2)):
            with pipeline.spawn() as copying:
                wait_until(
                    lambda rows=copied: both["mirror"]["t"].count_documents({}) >= rows,
                    "the copy is under way",
                )
                copying.kill()
        for round_number in range(kills):
            with pipeline.running(active=2) as streaming:
                change = {"$set": {f"field{round_number}": 1}}
                documents["t"].update_many({"_id": {"$gte": 5500}}, change)
                time.sleep(chance.uniform(0, 0.4))
                streaming.kill()
    assert resyncs(pipeline.sync()) == []


def test_a_killed_copy_resumes(from_documents, documents, postgres):
    documents.fill("t", 3000)
    table = f"{documents.name}.t"
    postgres.database.execute(
        f"CREATE SCHEMA {documents.name}",
        f"CREATE TABLE {table} (_id bigint PRIMARY KEY, n bigint, note text)",
    )
    pipeline = from_documents(postgres, {"table": "t", "copy": {"readers": 1, "writers": 1}})
    pipeline.config["source"] = {"url": documents.url, "chunk_size": 300}
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'transactionid'"
    with postgres.database.connect(autocommit=False) as obstacle, pipeline.spawn() as process:
        obstacle.execute(f"INSERT INTO {table} VALUES (2999)")
        wait_until(lambda: postgres.database.value(waiting), "the copy is at its last row")
        process.kill()
        obstacle.rollback()
    assert 0 < pipeline.sync().entity()["rows_copied"] < 1500


def test_an_idle_position_outlasts_the_oplog_and_a_lost_one_resyncs(tmp_path, both):
    # The oplog is cut only behind a checkpoint.
    tiny = ["--oplogSize", "1", "--syncdelay", "1"]
    with start("mongodb", options=tiny) as server, Documents(server) as documents:
        oplog = documents.client.local["oplog.rs"].with_options(
            bson.CodecOptions(document_class=RawBSONDocument)
        )

        def turn_the_oplog_over(after_each=lambda: None):
            newest = oplog.find_one(sort=[("$natural", -1)])["ts"]

            def is_gone():
                documents["noise"].insert_one({"text": "x" * 200_000})
                after_each()
                assert oplog.find_one(sort=[("$natural", 1)])["ts"] > newest

            eventually(is_gone)

        documents.fill("t", 5)
        pipeline = DocumentPipeline(tmp_path, documents, both, ["t"])
        pipeline.sync("t")
        turn_the_oplog_over(pipeline.catch_up)
        documents["t"].delete_one({"_id": 1})
        assert resyncs(pipeline.sync("t")) == []

        documents["t"].delete_one({"_id": 2})
        turn_the_oplog_over()
        reasons = resyncs(pipeline.sync("t"))
        assert len(reasons) == 2
        assert all("oplog" in reason for reason in reasons)


def test_readers_of_the_target_see_whole_transactions(documents, from_documents, postgres):
    for name in ("a", "b"):
        documents[name].insert_many([{"_id": n, "n": 0} for n in range(50)])
    a, b = f"{documents.name}.a", f"{documents.name}.b"
    balance = f"SELECT (SELECT sum(n) FROM {a}) + (SELECT sum(n) FROM {b})"

    def has_arrived():
        balances.add(postgres.database.value(balance))
        arrived = postgres.database.value(f"SELECT count(*) FROM {b}")
        return arrived == documents["b"].count_documents({})

    balances = set()
    pipeline = from_documents(postgres, "a", "b")
    with pipeline.running(active=2), documents["a"].database.client.start_session() as session:
        for base in range(100, 20_100, 5000):
            with session.start_transaction():
                for name, n in [("a", 1), ("b", -1)]:
                    added = [{"_id": base + offset, "n": n} for offset in range(3000)]
                    documents[name].insert_many(added, session=session)
            wait_until(has_arrived, "the transaction arrives")
        pipeline.wait_until_equal()
    assert balances == {0}


@pytest.mark.long
def test_readers_of_the_target_see_whole_transactions_of_updates(
    documents, from_documents, postgres, seed
):
    for name in ("a", "b"):
        documents[name].insert_many([{"_id": n, "n": 0, "pad": "x" * 9000} for n in range(300)])
    a, b = f"{documents.name}.a", f"{documents.name}.b"
    sums = f"SELECT (SELECT sum(n) FROM {a}), (SELECT sum(n) FROM {b})"
    choices = random.Random(seed)

    def transfer(times):
        with documents.client.start_session() as session:
            for turn in range(times):
                # Some transactions take the stream several reads.
                width, amount = 200 if turn % 100 == 0 else 1, choices.randrange(1, 1000)
                with session.start_transaction():
                    for name, sign in [("a", 1), ("b", -1)]:
                        some = {"_id": {"$in": choices.sample(range(max(width, 10)), width)}}
                        change = {"$inc": {"n": sign * amount}}
                        documents[name].update_many(some, change, session=session)

    pipeline = from_documents(postgres, "a", "b")
    pipeline.sync()
    transfer(300)  # A backlog, whose documents have all changed again since.
    seen = set()
    with ThreadPoolExecutor(1) as thread, pipeline.running(active=2):
        writing = thread.submit(transfer, 600)
        while not writing.done():
            seen.update(postgres.database.rows(sums))
        writing.result()
        pipeline.wait_until_equal()
    assert len(seen) > 5
    assert [state for state in seen if sum(state) != 0] == []
