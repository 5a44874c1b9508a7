"""Events that wait in the journal: none is lost, and none holds a hidden value."""

import hashlib

import pytest

from harness.hub_pipeline import HubPipeline, only
from harness.state import files_with
from harness.waiting import eventually, wait_until

HASH = {"mask": {"hash": "sha-256", "salt": "pepper"}}


def hashed(text):
    return hashlib.sha256(f"pepper{text}".encode()).hexdigest()


@pytest.fixture
def cards(source):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, a text, b text, c text, d text, e text, f text);
           ALTER TABLE t REPLICA IDENTITY FULL"""
    )


@pytest.mark.usefixtures("cards")
def test_hidden_columns_are_not_journaled_and_are_masked_once(to_kafka, source, topics):
    columns = {
        "exclude": [r"public\.t\.b"],
        "mask": [r"public\.t\.c => 3"],
        "hash": [r"public\.t\.[df] => v2 SHA-256 pepper"],
        "truncate": [r"public\.t\.[ef] => 4"],
    }
    pipeline = to_kafka({"table": "t", "columns": {"a": HASH}}, columns=columns)

    def shown(text):
        digest = hashed(text)
        return {"id": 1, "a": digest, "c": "***", "d": digest, "e": "SECR", "f": digest[:4]}

    source.execute("INSERT INTO t SELECT 1, v, v, v, v, v, v FROM concat('SECRET-1') v")
    with pipeline.running():
        source.execute(
            "UPDATE t SET (a, b, c, d, e, f) = (v, v, v, v, v, v) FROM concat('SECRET-2') v",
            "DELETE FROM t",
        )
        topics.wait_for(pipeline.topic(), 4)
        assert files_with(pipeline, hashed("SECRET-2"))
        assert files_with(pipeline, "SECRET") == []
    assert pipeline.events() == [
        ("r", None, shown("SECRET-1")),
        ("u", shown("SECRET-1"), shown("SECRET-2")),
        ("d", shown("SECRET-2"), None),
    ]


@pytest.mark.usefixtures("cards")
def test_changes_from_under_other_rules_all_arrive(to_kafka, hub, source, topics):
    local = to_kafka({"table": "t", "columns": {"a": HASH, "b": HASH, "c": {"skip": True}}})
    pipeline = HubPipeline(hub, local).run()
    pipeline.post("pause", only("t"))
    source.execute("INSERT INTO t VALUES (1, 'a', 'b', 'c', 'd'), (2, 'a', 'b', 'c', 'd')")
    source.execute("DELETE FROM t WHERE id = 2")
    source.wait_until_slot_passes_now()
    local.config["entities"] = [{"table": "t", "columns": {"a": HASH, "d": HASH}}]
    pipeline.save()
    pipeline.post("start", only("t"))
    topics.wait_for(local.topic(), 5)
    events = local.events()
    assert [op for op, _, _ in events] == ["c", "c", "d", "r"]
    now = {"id": 1, "a": hashed("a"), "b": "b", "c": "c", "d": hashed("d"), "e": None, "f": None}
    assert events[0][2] == events[3][2] == now
    gone = "__debezium_unavailable_value"
    assert events[1][2] == now | {"id": 2, "b": gone, "c": gone}


@pytest.mark.usefixtures("small_table")
def test_a_full_journal_waits_for_events_and_still_cuts_a_table_loose(
    to_kafka, hub, source, postgres, topics
):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    local = to_kafka({"table": "t", "target": "main"}, {"table": "u", "target": "tables"})
    local.targets["tables"] = postgres
    local.config["targets"]["tables"] = postgres.url
    local.config["journal"] = {"max_size": "64kB"}
    pipeline = HubPipeline(hub, local).run()
    pipeline.post("pause", only("t", "u"))

    def journal_bytes():
        return int(pipeline.get("status")["journal_bytes"])

    def flood(table):
        rows = "SELECT i, i, repeat('x', 1000) FROM generate_series(100, 199) i"
        source.execute(f"INSERT INTO {table} {rows}")

    source.execute("UPDATE t SET n = 0 WHERE id = 2")
    flood("u")
    wait_until(lambda: journal_bytes() > 64_000, "the journal is full")
    source.execute("INSERT INTO u VALUES (1)")
    hub.process.wait_for_log("has lost its place")

    wait_until(lambda: journal_bytes() < 64_000, "the journal is trimmed")
    flood("t")
    wait_until(lambda: journal_bytes() > 64_000, "the journal is full")
    source.execute("DELETE FROM t WHERE id = 1")
    hub.process.wait_for_log("has yet to send its events")
    pipeline.post("start", only("t", "u"))
    topics.wait_for(local.topic(), 106)
    assert [op for op, _, _ in local.events()] == ["r"] * 3 + ["u"] + ["c"] * 100 + ["d"]
    eventually(lambda: local.assert_equal("u", targets=["tables"]))


def test_the_targets_patterns_hide_any_type_under_any_name(to_kafka, source, topics):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, n bigint, j jsonb, card text, pin text)")
    columns = {
        "hash": [r"public\.t\.(n|card) => v2 SHA-256 pepper"],
        "mask": [r"public\.t\.j => 2"],
        "exclude": [r"public\.t\.pin"],
    }
    pipeline = to_kafka("t", columns=columns)
    values = """987654321, '["SECRET"]', 'SECRET', 'SECRET'"""
    with pipeline.running():
        source.execute(f"INSERT INTO t VALUES (1, {values})")
        topics.wait_for(pipeline.topic(), 1)
        source.execute(
            f"""ALTER TABLE t RENAME card TO pan; ALTER TABLE t RENAME pin TO code;
                INSERT INTO t VALUES (2, {values})"""
        )
        topics.wait_for(pipeline.topic(), 2)
        assert files_with(pipeline, hashed("987654321"))
        assert files_with(pipeline, "SECRET") == files_with(pipeline, "987654321") == []
    same = {"n": hashed("987654321"), "j": "**"}
    assert [after for _, _, after in pipeline.events()] == [
        {"id": 1, "card": hashed("SECRET"), **same},
        {"id": 2, "pan": hashed("SECRET"), **same},
    ]
