"""Tables with no key, or with no replica identity, on MongoDB."""

import json
import signal
from collections import Counter
from contextlib import contextmanager

import pytest

from harness.faults import failpoints
from harness.program import Process
from harness.targets import MongoTarget
from harness.waiting import wait_until

CHECKPOINTS = "_rowtide_checkpoints"


@pytest.fixture
def visits(source):
    """With no key, and with whole old rows in the log."""
    source.execute(
        """CREATE TABLE visits (n int, v text, j json);
           ALTER TABLE visits REPLICA IDENTITY FULL;
           INSERT INTO visits VALUES (1, NULL, NULL), (1, NULL, NULL), (2, 'b', '{"a": [1]}'),
                                     (2, 'b', '{"a": [1]}'), (3, 'c', '{"$x.y": null}')"""
    )


@pytest.fixture
def bare_visits(source, visits):
    source.execute("ALTER TABLE visits REPLICA IDENTITY DEFAULT")


@pytest.fixture
def points(tmp_path):
    return failpoints.Failpoints(tmp_path / "failpoints")


def stored(mongodb):
    return Counter(json.dumps(row) for row in mongodb.rows("visits", "n", "v", "j"))


def expected(source):
    rows = source.rows("SELECT n, v, j::text FROM visits")
    return Counter(json.dumps([n, v, j and json.loads(j)]) for n, v, j in rows)


def sync(pipeline, mongodb):
    result = pipeline.catch_up()
    assert stored(mongodb) == expected(pipeline.source)
    return result


def uuid_of(mongodb):
    (listed,) = mongodb.database.list_collections(filter={"name": "visits"})
    return listed["info"]["uuid"]


def staged(mongodb):
    return [name for name in mongodb.tables() if name.startswith("_rowtide_load_")]


def delete_one(where):
    return f"DELETE FROM visits WHERE ctid = (SELECT min(ctid) FROM visits WHERE {where})"


@contextmanager
def steered(pipeline, points):
    env = {"ROWTIDE_FAILPOINTS": str(points.folder)}
    with Process(*pipeline.arguments("run"), env=env, program=failpoints.program()) as process:
        yield process


def kill_at(pipeline, points, point):
    points.arm(point, "kill")
    with steered(pipeline, points) as process:
        process.wait(expect=-signal.SIGKILL)


def kill_after_one_write(pipeline, points):
    """Stops in the middle of a transaction that takes several writes."""
    points.arm("before_write", "hold")
    with steered(pipeline, points) as process:
        wait_until(lambda: points.was_reached("before_write"), "the first write")
        # arm() would let the held write go first, and the next one might slip through.
        (points.folder / "before_write").write_text("kill")
        points.release("before_write")
        process.wait(expect=-signal.SIGKILL)


def test_a_delete_takes_one_of_equal_rows(new_pipeline, source, mongodb, visits):
    pipeline = new_pipeline(mongodb, "visits")
    sync(pipeline, mongodb)
    loaded = uuid_of(mongodb)
    source.execute(
        delete_one("n = 1"),
        delete_one("n = 2"),
        "UPDATE visits SET v = NULL WHERE n = 3",
        "INSERT INTO visits SELECT 10 + g % 700, 'x' FROM generate_series(1, 2100) g",
        "INSERT INTO visits SELECT 4 + g % 2, 'y' FROM generate_series(1, 3000) g",
    )
    sync(pipeline, mongodb)
    source.execute("DELETE FROM visits WHERE n > 3 AND (ctid::text::point)[1]::int % 3 = 0")
    sync(pipeline, mongodb)
    source.execute(delete_one("n = 4"), delete_one("n = 5"), "DELETE FROM visits WHERE n > 600")
    sync(pipeline, mongodb)
    assert uuid_of(mongodb) == loaded
    assert mongodb.count(CHECKPOINTS) == 1
    pipeline.command("verify")


@pytest.mark.parametrize("truncates", [False, True], ids=["edits", "truncate"])
@pytest.mark.parametrize("point", ["before_write", "after_write", "after_checkpoint"])
def test_a_kill_neither_doubles_nor_loses_rows(
    new_pipeline, source, mongodb, visits, points, point, truncates
):
    pipeline = new_pipeline(mongodb, "visits")
    sync(pipeline, mongodb)
    source.execute(
        f"""{"TRUNCATE visits" if truncates else delete_one("n = 1")};
            INSERT INTO visits VALUES (7), (7)"""
    )
    kill_at(pipeline, points, point)
    sync(pipeline, mongodb)
    assert mongodb.tables() == [CHECKPOINTS, "visits"]


def test_a_transaction_that_was_half_written_is_undone(
    new_pipeline, source, mongodb, visits, points
):
    pipeline = new_pipeline(mongodb, "visits")
    pipeline.set(changes={"batch_rows": 3})
    sync(pipeline, mongodb)
    before, loaded = stored(mongodb), uuid_of(mongodb)
    source.execute(
        f"""{delete_one("n = 1")}; {delete_one("n = 2")};
            INSERT INTO visits SELECT 7 FROM generate_series(1, 10)"""
    )
    kill_after_one_write(pipeline, points)
    assert stored(mongodb) not in (before, expected(source))
    sync(pipeline, mongodb)
    assert uuid_of(mongodb) == loaded
    assert mongodb.count(CHECKPOINTS) == 1


def test_deletes_read_little_more_than_their_documents(new_pipeline, source, mongodb, visits):
    source.execute("INSERT INTO visits SELECT generate_series(10, 20009)")
    pipeline = new_pipeline(mongodb, "visits")
    sync(pipeline, mongodb)
    source.execute("DELETE FROM visits WHERE n % 40 = 0")
    mongodb.database.create_collection("system.profile", capped=True, size=2**24)
    mongodb.database.command("profile", 2)
    pipeline.catch_up()
    finds = mongodb.database.system.profile.find({"command.find": "visits"})
    assert 500 <= sum(find["keysExamined"] for find in finds) <= 2000
    assert stored(mongodb) == expected(source)


def test_an_old_server_reloads_and_deletes(new_pipeline, source, servers, visits):
    source.execute("DELETE FROM visits WHERE n = 3")
    with MongoTarget(servers.target("mongodb42")) as old:
        pipeline = new_pipeline(old, "visits")
        sync(pipeline, old)
        old.collection("visits").create_index("n", name="mine")
        source.execute("TRUNCATE visits; INSERT INTO visits VALUES (7), (7), (8)")
        sync(pipeline, old)
        source.execute(delete_one("n = 7"), delete_one("n = 8"))
        sync(pipeline, old)
        assert "mine" in old.collection("visits").index_information()


def test_a_refused_row_leaves_the_others_once(new_pipeline, source, mongodb, visits):
    pipeline = new_pipeline(mongodb, "visits")
    pipeline.set(on_bad_row="quarantine")
    sync(pipeline, mongodb)
    mongodb.collection("visits").create_index(
        "n", unique=True, partialFilterExpression={"n": {"$gt": 5}}
    )
    source.execute(f"{delete_one('n = 1')}; INSERT INTO visits VALUES (4), (4), (7), (7), (8)")
    pipeline.catch_up(expect=None)
    assert [n for (n,) in mongodb.rows("visits", "n")] == [1, 2, 2, 3, 4, 4, 7, 8]
    assert len(pipeline.quarantined()) == 1


def test_inserts_are_followed_with_no_replica_identity(new_pipeline, source, mongodb, bare_visits):
    pipeline = new_pipeline(mongodb, "visits")
    with pipeline.running():
        loaded = uuid_of(mongodb)
        source.execute("INSERT INTO visits VALUES (1), (9)")
        wait_until(lambda: stored(mongodb) == expected(source), "the inserts")
        assert uuid_of(mongodb) == loaded


def test_a_reload_is_one_step_and_keeps_indexes(new_pipeline, source, mongodb, bare_visits, points):
    pipeline = new_pipeline(mongodb, "visits")
    pipeline.set(copy={"batch_rows": 2})
    sync(pipeline, mongodb)
    collection = mongodb.collection("visits")
    collection.create_index([("n", 1), ("v", -1)], name="mine", sparse=True)
    collection.create_index([("v", "text")])
    validator = collection.options()["validator"] | {"n": {"$gte": 0}}
    mongodb.database.command("collMod", "visits", validator=validator, validationLevel="moderate")
    before, indexes, options = stored(mongodb), collection.index_information(), collection.options()

    source.execute("UPDATE visits SET v = 'new' WHERE n = 1", delete_one("n = 2"))
    kill_after_one_write(pipeline, points)
    (staging,) = staged(mongodb)
    assert mongodb.database[staging].count_documents({}) == 2
    assert stored(mongodb) == before

    sync(pipeline, mongodb)
    assert (collection.index_information(), collection.options()) == (indexes, options)
    assert staged(mongodb) == []
    # The next run knows the collection, and so does not load it again.
    loaded = uuid_of(mongodb)
    sync(pipeline, mongodb)
    assert uuid_of(mongodb) == loaded


def test_an_index_made_during_a_reload_is_kept(new_pipeline, source, mongodb, visits, points):
    pipeline = new_pipeline(mongodb, "visits")
    sync(pipeline, mongodb)
    source.execute("TRUNCATE visits; INSERT INTO visits VALUES (7), (7)")
    points.arm("before_write", "hold")
    with steered(pipeline, points) as process:
        wait_until(lambda: points.was_reached("before_write"), "the first write")
        mongodb.collection("visits").create_index("n", name="late")
        points.release("before_write")
        wait_until(lambda: stored(mongodb) == expected(source), "the truncate")
        process.stop()
    assert "late" in mongodb.collection("visits").index_information()


def test_a_reload_keeps_options_and_every_kind_of_index(new_pipeline, source, servers, visits):
    with MongoTarget(servers.target("mongodb-rs")) as target:
        collection = target.database.create_collection(
            "visits",
            clusteredIndex={"key": {"_id": 1}, "unique": True, "name": "by_id"},
            changeStreamPreAndPostImages={"enabled": True},
            storageEngine={"wiredTiger": {"configString": "block_compressor=zstd"}},
            validator={"$jsonSchema": {"required": ["n"]}},
            validationAction="warn",
        )
        collection.create_index("v", collation={"locale": "de", "strength": 2}, hidden=True)
        collection.create_index("n", unique=True, partialFilterExpression={"n": {"$gt": 7}})
        collection.create_index("at", expireAfterSeconds=60)
        collection.create_index([("$**", 1)], wildcardProjection={"j": 1})
        collection.create_index([("place", "2dsphere")])
        target.database.command("create", "seen", viewOn="visits", pipeline=[])
        indexes, options = collection.index_information(), collection.options()

        pipeline = new_pipeline(target, "visits")
        sync(pipeline, target)
        loaded = uuid_of(target)
        source.execute(delete_one("n = 1"))
        sync(pipeline, target)
        source.execute("TRUNCATE visits; INSERT INTO visits VALUES (7), (7)")
        sync(pipeline, target)
        assert uuid_of(target) != loaded
        kept = collection.options()
        del kept["validator"]["$comment"]
        assert (collection.index_information(), kept) == (indexes, options)
        assert target.count("seen") == 2


def test_a_load_starts_over_if_its_collection_is_dropped(
    new_pipeline, source, mongodb, visits, points
):
    pipeline = new_pipeline(mongodb, "visits")
    sync(pipeline, mongodb)
    mongodb.collection("visits").create_index("n", name="mine")
    source.execute("TRUNCATE visits; INSERT INTO visits VALUES (7), (7)")
    points.arm("before_write", "hold")
    with steered(pipeline, points) as process:
        wait_until(lambda: points.was_reached("before_write"), "the first write")
        (staging,) = staged(mongodb)
        mongodb.database[staging].drop()
        points.release("before_write")
        wait_until(lambda: stored(mongodb) == expected(source), "the truncate")
        process.stop()
    assert "mine" in mongodb.collection("visits").index_information()


def test_a_keyed_table_with_no_replica_identity(new_pipeline, source, mongodb, small_table):
    source.execute("ALTER TABLE t REPLICA IDENTITY NOTHING")
    pipeline = new_pipeline(mongodb, "t")
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (4)")
    pipeline.sync()
    source.execute("UPDATE t SET n = 0", "DELETE FROM t WHERE id = 1")
    pipeline.sync()
    assert mongodb.tables() == ["t"]


def test_verify_counts_copies_and_repairs(new_pipeline, source, mongodb, visits):
    pipeline = new_pipeline(mongodb, "visits")
    sync(pipeline, mongodb)
    pipeline.command("verify")
    mongodb.collection("visits").delete_one({"n": 1})
    mongodb.collection("visits").update_one({"n": 2}, {"$set": {"v": "other"}})
    found = pipeline.command("verify", expect=1).entity()
    assert (found["missing"], found["extra"]) == (2, 1)
    with pipeline.running():
        pipeline.command("verify", "--repair")
    assert stored(mongodb) == expected(source)


def test_a_copy_alone_can_be_repeated(new_pipeline, source, mongodb, bare_visits):
    pipeline = new_pipeline(mongodb, "visits")
    pipeline.copy()
    assert stored(mongodb) == expected(source)
    source.execute(delete_one("n = 1"), "INSERT INTO visits VALUES (7)")
    pipeline.copy()
    assert stored(mongodb) == expected(source)
    assert mongodb.tables() == ["visits"]


def test_deletes_find_their_rows_after_the_columns_change(new_pipeline, source, mongodb, visits):
    pipeline = new_pipeline(mongodb, "visits")
    sync(pipeline, mongodb)
    source.execute("ALTER TABLE visits ADD extra int")
    sync(pipeline, mongodb)
    source.execute(delete_one("n = 1"))
    sync(pipeline, mongodb)
    pipeline.command("verify")


@pytest.mark.parametrize("unique", [False, True], ids=["plain", "unique-index"])
def test_a_table_that_gains_a_key_gets_the_usual_ids(new_pipeline, source, mongodb, visits, unique):
    pipeline = new_pipeline(mongodb, "visits")
    source.execute(
        delete_one("n = 1"),
        delete_one("n = 2"),
        "INSERT INTO visits SELECT generate_series(4, 3000)",
    )
    sync(pipeline, mongodb)
    mongodb.collection("visits").create_index("n", unique=unique)
    source.execute("ALTER TABLE visits ADD PRIMARY KEY (n)")
    if unique:
        assert "schema.cannot_follow" in pipeline.catch_up(expect=1).codes
        pipeline.command("resync", "visits")
    sync(pipeline, mongodb)
    source.execute(
        "UPDATE visits SET v = 'new' WHERE n = 1", "DELETE FROM visits WHERE n NOT IN (1, 3)"
    )
    sync(pipeline, mongodb)
    assert mongodb.rows("visits", "_id") == [("public::visits::1",), ("public::visits::3",)]
    assert mongodb.count(CHECKPOINTS) == 0


def test_a_shared_collection_is_refused(new_pipeline, source, mongodb, visits):
    source.execute("CREATE TABLE other (LIKE visits)")
    entities = [
        {"table": table, "to": "all", "columns": {"origin": {"constant": table}}}
        for table in ("visits", "other")
    ]
    refused = new_pipeline(mongodb, *entities).command("check", expect=1)
    assert "mongodb.shared_collection" in refused.codes


def test_dropping_the_pipeline_leaves_only_the_collection(
    new_pipeline, source, mongodb, visits, points
):
    pipeline = new_pipeline(mongodb, "visits")
    sync(pipeline, mongodb)
    source.execute("TRUNCATE visits; INSERT INTO visits VALUES (7)")
    kill_at(pipeline, points, "before_write")
    assert staged(mongodb)
    pipeline.command("drop")
    assert (staged(mongodb), mongodb.count(CHECKPOINTS), mongodb.count("visits")) == ([], 0, 5)
