"""The target's own masks and exclusions, which are patterns of names."""

import hashlib

import pytest

from harness.waiting import eventually

TABLE = "id int PRIMARY KEY, card text, mail text, pin text, note text, shown text"
ROW = "'secret', 'secret', 'secret', 'a secret', 'shown'"
SETTINGS = {
    "mask": [r"public\.t\.card => 3"],
    "hash": [r"public\.t\.mail => v2 MD5 salt"],
    "exclude": [r"public\.t\.pin"],
    "truncate": [r"public\.t\.note => 1"],
}
PROPERTIES = {
    "column.mask.with.3.chars": "public.t.card",
    "column.mask.hash.v2.MD5.with.salt.salt": "public.t.mail",
    "column.exclude.list": "public.t.pin",
    "column.truncate.to.1.chars": "public.t.note",
}
HIDDEN = ["***", hashlib.md5(b"saltsecret").hexdigest(), "a", "shown"]


def values(pipeline, table="t"):
    """Of each row that was sent, without its id."""
    return [list(record.value["after"].values())[1:] for record in pipeline.records(table)]


@pytest.mark.parametrize("kind", ["pipeline file", "connector file"])
def test_they_hold_through_renames(to_kafka, new_connector, source, kind):
    source.execute(f"CREATE TABLE t ({TABLE}); INSERT INTO t VALUES (1, {ROW})")
    if kind == "pipeline file":
        pipeline = to_kafka("public.*", columns=SETTINGS)
    else:
        pipeline = new_connector(source, PROPERTIES)
    pipeline.catch_up()
    names = ("card", "mail", "pin", "note")
    source.execute(*(f"ALTER TABLE t RENAME {name} TO {name}_2" for name in names))
    source.execute(f"INSERT INTO t VALUES (2, {ROW})")
    assert "public.t.card" in pipeline.catch_up().warning("kafka.inherited_rules")["summary"]
    assert values(pipeline) == [HIDDEN] * 2

    with pipeline.running():
        # The row is logged under names that no look at the catalog sees.
        source.execute(
            f"""ALTER TABLE t RENAME card_2 TO brief; INSERT INTO t VALUES (3, {ROW});
                ALTER TABLE t RENAME brief TO card_3"""
        )
        pipeline.topics.wait_for(pipeline.topic(), 3)
        source.execute("ALTER TABLE t RENAME TO u")

        def sent():
            assert values(pipeline, "u") == [HIDDEN] * 3

        eventually(sent)
    assert "secret" not in str(values(pipeline))


def test_a_column_that_the_entity_renames_stays_excluded(to_kafka, source, small_table):
    entity = {"table": "t", "columns": {"v": {"name": "w"}}}
    pipeline = to_kafka(entity, columns={"exclude": [r".*\.v"]})
    pipeline.catch_up()
    assert values(pipeline) == [[10], [20], [30]]


def test_a_key_that_would_show_fails_its_entity(to_kafka, source):
    source.execute(
        "CREATE TABLE t (id text PRIMARY KEY, n int); INSERT INTO t VALUES ('secret', 1)"
    )
    for setting, item in [
        ("mask", r".*\.id => 3"),
        ("hash", r".*\.id => v2 MD5 salt"),
        ("truncate", r".*\.id => 3"),
        ("exclude", r".*\.id"),
    ]:
        pipeline = to_kafka("t", columns={setting: [item]})
        assert pipeline.catch_up(expect=1).codes == ["kafka.unmasked"]
        assert pipeline.records() == []

    entity = {"table": "t", "columns": {"id": {"mask": {"hash": "sha-256", "salt": "s"}}}}
    hashed = to_kafka(entity, columns={"exclude": [item]})
    hashed.catch_up()
    assert [record.key["id"] for record in hashed.records()] == [
        hashlib.sha256(b"ssecret").hexdigest()
    ]
    pipeline.set_target(columns={"exclude": [item], "clear_keys": True})
    pipeline.catch_up()
    assert [(r.key, r.value["after"]) for r in pipeline.records()] == [({"id": "secret"}, {"n": 1})]


def test_a_masked_column_names_no_topic(to_kafka, small_table):
    flatten = {"enabled": True, "topic_column": "v"}
    pipeline = to_kafka("t", columns={"mask": [r".*\.v => 3"]}, flatten=flatten)
    assert pipeline.command("check", expect=1).codes == ["kafka.unmasked"]


def test_they_apply_to_every_type(to_kafka, source):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, m_number bigint DEFAULT 1, m_json jsonb,
             m_bytes bytea, h_day date, c_number bigint, c_list text[], wide int);
           INSERT INTO t VALUES
             (1, 4111, '"secret"', 'secret', '2000-01-02', 4111, '{secret}', 7)"""
    )
    columns = {
        "mask": [r".*\.m_.* => 2"],
        "hash": [r".*\.h_.* => v2 MD5 salt"],
        "truncate": [r".*\.c_.* => 2", ".* => 100"],
    }
    pipeline = to_kafka("t", columns=columns)
    pipeline.catch_up()
    source.execute("UPDATE t SET wide = 7")
    pipeline.catch_up()
    digest = hashlib.md5(b"salt2000-01-02").hexdigest()
    assert values(pipeline) == [["**", "**", "**", digest, "41", "{s", 7]] * 2


def test_singlestores_json_and_a_column_that_is_renamed_and_moved(new_connector, observed):
    observed.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, card text, doc json)",
        """INSERT INTO t VALUES (1, 1, 'secret', '"secret"')""",
    )
    connector = new_connector(observed, {"column.mask.with.3.chars": r".*\.(card|doc)"})
    assert connector.catch_up().warnings == []
    observed.execute(
        "ALTER TABLE t CHANGE card pan",
        "ALTER TABLE t DROP n",
        """INSERT INTO t VALUES (2, 'secret', '"secret"')""",
    )
    connector.catch_up()
    assert connector.rows() == [
        {"id": 1, "card": "***", "doc": "***", "n": 1},
        {"id": 2, "doc": "***", "pan": "***"},
    ]
