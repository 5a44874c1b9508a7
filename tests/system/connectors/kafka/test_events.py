"""What consumers get from PostgreSQL, where Rowtide does more than Debezium or otherwise."""

import pytest

from harness.program import rowtide
from harness.waiting import eventually


def row(id, n, v):
    return {"id": id, "n": n, "v": v}


def test_no_file_is_needed(source, small_table, kafka, topics, tmp_path):
    flags = ["--from", source.url, "--to", kafka.url, "--name", source.name, "--state", tmp_path]
    rowtide("run", *flags, "t", "--until", "caught-up")
    records = topics.read(f"{source.name}.public.t")
    assert [record.key for record in records] == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert [record.value["source"]["snapshot"] for record in records] == ["first", "true", "last"]


def test_changes_follow_from_just_where_the_copy_read(to_kafka, source):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int);
           INSERT INTO t SELECT i, 0 FROM generate_series(1, 50) i"""
    )
    pipeline = to_kafka("t")
    with source.connect() as application, pipeline.spawn() as process:
        while "is active" not in process.log:
            process.require_alive()
            application.execute("UPDATE t SET n = n + 1 WHERE id = 7")
        process.stop()
    pipeline.catch_up()
    versions = [after["n"] for _, _, after in pipeline.events() if after["id"] == 7]
    assert versions == list(range(versions[0], source.value("SELECT max(n) FROM t") + 1))


def test_each_change_has_the_columns_of_its_time(to_kafka, source, small_table):
    pipeline = to_kafka({"table": "t", "columns": {"v": {"mask": {"fixed": "x"}}}})
    pipeline.set(start="now")
    pipeline.catch_up()
    source.execute(
        "INSERT INTO t VALUES (4, NULL, 'secret'); DELETE FROM t WHERE id = 4",
        "ALTER TABLE t ALTER n SET NOT NULL, ADD gone date",
        "INSERT INTO t VALUES (5, 5, 'secret', '1970-01-03')",
        "ALTER TABLE t DROP gone; ALTER TABLE t RENAME v TO w",
        "INSERT INTO t VALUES (6, 6, 'secret')",
    )
    pipeline.catch_up()
    assert [after for _, _, after in pipeline.events()] == [
        {"id": 4, "n": None, "w": "x"},
        None,
        {"id": 5, "n": 5, "w": "x", "gone": 2},
        {"id": 6, "n": 6, "w": "x"},
    ]
    rows = [record.value_schema["fields"][1] for record in pipeline.records() if record.value]
    assert [fields["fields"][1]["optional"] for fields in rows] == [True, False, False, False]


@pytest.mark.parametrize("policy", ["resend", "warn"])
def test_rows_that_change_unlogged(to_kafka, source, small_table, policy):
    pipeline = to_kafka("t", unlogged_changes=policy)
    pipeline.catch_up()
    source.execute("DELETE FROM t WHERE id > 1", "ALTER TABLE t ADD k int DEFAULT 7")
    result = pipeline.catch_up()
    later = [(op, after) for op, _, after in pipeline.events()[3:]]
    if policy == "resend":
        assert later == [("d", None), ("d", None), ("r", row(1, 10, "a") | {"k": 7})]
    else:
        assert later == [("d", None), ("d", None)]
        assert "column k" in result.warning("events.unlogged_change")["cause"]


def test_a_resync_keeps_the_deletes_and_a_gap_says_that_it_cannot(to_kafka, source, small_table):
    pipeline = to_kafka("t")
    pipeline.catch_up()
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.command("resync")
    assert [op for op, _, _ in pipeline.events()] == list("rrrdrr")

    source.drop_slots()
    source.execute("DELETE FROM t WHERE id = 2")
    assert "rows that were deleted meanwhile" in pipeline.catch_up().stderr
    assert pipeline.events()[6:] == [("r", None, row(3, 30, "c"))]


def test_a_truncated_partition_reaches_consumers_or_is_reported(to_kafka, source):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
           CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
           CREATE TABLE high (v text, id int NOT NULL);
           ALTER TABLE t ATTACH PARTITION high DEFAULT"""
    )
    pipeline = to_kafka("t")
    pipeline.set_target(unlogged_changes="warn")
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (1, 'a'), (11, 'b')", "TRUNCATE low")
    assert "low" in pipeline.catch_up().warning("events.partition_truncated")["summary"]
    assert [list(after.items()) for _, _, after in pipeline.events()] == [
        [("id", 1), ("v", "a")],
        [("id", 11), ("v", "b")],
    ]

    pipeline.set_target(unlogged_changes="resend")
    source.execute("INSERT INTO t VALUES (2, 'c')", "TRUNCATE low")
    pipeline.catch_up()
    assert [op for op, _, _ in pipeline.events()[2:]] == list("ctr")
    assert pipeline.events()[-1][2] == {"id": 11, "v": "b"}


def test_a_filter_turns_updates_into_creates_and_deletes(to_kafka, source, small_table):
    source.execute("CREATE TABLE whole AS TABLE t; ALTER TABLE whole REPLICA IDENTITY FULL")
    pipeline = to_kafka("t", {"table": "whole", "key": ["id"]})
    pipeline.set(where="n < 25")
    pipeline.catch_up()
    for table in ("t", "whole"):
        source.execute(
            f"UPDATE {table} SET n = 99, v = 'hidden' WHERE id = 1",
            f"UPDATE {table} SET n = 3 WHERE id = 3",
            f"INSERT INTO {table} VALUES (4, 40, 'hidden')",
        )
    pipeline.catch_up()
    assert pipeline.events()[2:] == [("d", row(1, None, None), None), ("u", None, row(3, 3, "c"))]
    assert pipeline.events("whole")[2:] == [
        ("d", row(1, 10, "a"), None),
        ("c", None, row(3, 3, "c")),
    ]


def test_a_table_with_no_key_needs_a_full_identity(to_kafka, source):
    source.execute("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (1)")
    pipeline = to_kafka("t")
    refusal = pipeline.command("check", expect=1)
    assert refusal.codes == ["postgres.replica_identity"]
    source.execute(*refusal.suggested_sql)
    pipeline.catch_up()
    assert [(r.key, r.value["after"]) for r in pipeline.records()] == [(None, {"n": 1})] * 2


def test_large_values_that_the_log_leaves_out(to_kafka, source):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int, a text, b text, flags boolean[]);
           ALTER TABLE t ALTER a SET STORAGE EXTERNAL, ALTER b SET STORAGE EXTERNAL,
             ALTER flags SET STORAGE EXTERNAL;
           INSERT INTO t VALUES (1, 1, repeat('a', 3000), repeat('b', 3000),
             array_fill(true, ARRAY[3000]))"""
    )
    pipeline = to_kafka("t", reselect={"unavailable": True, "include": [r".*\.a"]})
    pipeline.catch_up()
    source.execute("UPDATE t SET n = 2")
    pipeline.catch_up()
    after = pipeline.events()[1][2]
    assert (after["a"], after["b"]) == ("a" * 3000, "__debezium_unavailable_value")
    # No placeholder fits its type, and NULL would be a lie.
    assert after["flags"] == [True] * 3000


def test_null_stays_null_and_no_rule_switches_a_mask_off(to_kafka, source):
    source.execute(
        """CREATE TABLE t (id text PRIMARY KEY, n int DEFAULT 5, a text, b text);
           INSERT INTO t VALUES ('k', NULL, 'hello', 'hello')"""
    )
    rules = {
        "describe": [".*"],
        "truncate": [r".*\.b => 8"],
        "hash": [r".*\.(a|b|n) => v1 SHA-256 salt"],
    }
    pipeline = to_kafka("t", columns=rules)
    warnings = pipeline.catch_up().warnings
    digest = "af5843a0f0e728ab0332c8888b6e1190bfb79e584f0d40538de8f10df6ef29c6"
    (after,) = pipeline.last_rows()
    assert (after["n"], after["a"], after["b"]) == (None, digest, digest[:8])
    assert [warning["code"] for warning in warnings] == ["kafka.masked_as_text"]


@pytest.mark.parametrize("flattens", [False, True])
def test_a_truncate_reaches_each_partition_of_a_compacted_topic(
    to_kafka, source, small_table, flattens
):
    new_topics = {"partitions": 3, "config": ["cleanup.policy=compact"]}
    pipeline = to_kafka("t", new_topics=new_topics, flatten={"enabled": flattens})
    pipeline.catch_up()
    source.execute("TRUNCATE t", "INSERT INTO t VALUES (1, 0, 'after')")
    pipeline.catch_up()
    records = pipeline.records()
    truncates = [record for record in records if record.key == {"__truncated": "public.t"}]
    assert sorted(record.partition for record in truncates) == [0, 1, 2]
    assert {record.value["__op" if flattens else "op"] for record in truncates} == {"t"}
    (_, again) = [record for record in records if record.key == {"id": 1}]
    *_, truncate, last = [record for record in records if record.partition == again.partition]
    assert (truncate in truncates, last) == (True, again)


def test_an_unknown_type_travels_as_text(to_kafka, new_connector, source):
    source.execute(
        """CREATE TYPE pair AS (a int, b text);
           CREATE TABLE t (id int PRIMARY KEY, p pair);
           INSERT INTO t VALUES (1, (1, 'x'))"""
    )
    pipeline, connector = to_kafka("t"), new_connector(source)
    assert pipeline.catch_up().warnings == []
    assert pipeline.last_rows()[0]["p"] == "(1,x)"
    connector.catch_up()
    assert "p" not in connector.rows()[0]


def test_a_value_with_no_form_stops_the_entity_and_repeats_nothing(to_kafka, source):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, n numeric(5,2), v text)")
    pipeline = to_kafka("t")
    with pipeline.running() as process:
        source.execute("INSERT INTO t VALUES (1, 1), (2, 'NaN'), (3, 3)")
        process.wait_for_log("id=2, column n")
        assert pipeline.command("verify", expect=1).codes == ["row.refused"]
        assert [after["id"] for after in eventually(lambda: nonempty(pipeline.last_rows()))] == [1]
        assert len(pipeline.records()) == 1

    pipeline.set(on_bad_row="quarantine")
    source.execute("INSERT INTO t VALUES (4, 4, repeat('x', 2000000))")
    pipeline.catch_up(expect=3)
    assert [parked["key"] for parked in pipeline.quarantined()] == ["id=2", "id=4"]

    source.execute("UPDATE t SET n = 2 WHERE id = 2")
    pipeline.set_target(columns={"exclude": [r".*\.v"]})
    pipeline.command("quarantine retry")
    pipeline.catch_up()
    assert sorted(after["id"] for after in pipeline.last_rows()) == [1, 2, 3, 4]


def nonempty(rows):
    assert rows
    return rows


def test_topics_heartbeats_and_notifications(to_kafka, source, small_table, topics):
    source.execute("CREATE TABLE u AS TABLE t; ALTER TABLE u ADD PRIMARY KEY (id)")
    source.execute("CREATE TABLE beats (at timestamptz)")
    pipeline = to_kafka(
        "t",
        {"table": "u", "to": f"{source.name}.chosen"},
        new_topics={"partitions": 2, "config": ["cleanup.policy=compact"]},
        heartbeat={"interval": "50ms", "query": "INSERT INTO beats VALUES (now())"},
        notifications={"topic": source.name},
    )
    assert pipeline.topic() in pipeline.text("plan").stdout
    pipeline.command("check")
    assert topics.names(pipeline.name) == []

    with pipeline.running(active=2):
        beats = topics.wait_for(f"__debezium-heartbeat.{pipeline.name}", 2)
    assert {(beat.partition, beat.key["serverName"]) for beat in beats} == {(0, pipeline.name)}
    assert source.value("SELECT count(*) FROM beats") > 0
    assert topics.partitions(pipeline.topic()) == 2
    assert topics.settings(pipeline.topic())["cleanup.policy"] == "compact"

    records = pipeline.records() + topics.read(f"{source.name}.chosen")
    assert sorted(record.value["source"]["snapshot"] for record in records) == [
        *("first", "first_in_data_collection", "last", "last_in_data_collection", "true", "true")
    ]
    told = sorted(record.value["type"] for record in topics.read(source.name))
    assert told == ["COMPLETED", *["IN_PROGRESS"] * 2, "STARTED", *["TABLE_SCAN_COMPLETED"] * 2]


def test_tables_and_topics_share_a_pipeline(new_pipeline, source, small_table, postgres, kafka):
    pipeline = new_pipeline(postgres, "t")
    pipeline.config["targets"]["events"] = kafka.url + "?create_topics=true"
    pipeline.sync()
    assert [entity["target"] for entity in pipeline.command("verify")["entities"]] == ["main"]
