"""What documents look like on MongoDB."""

from datetime import UTC, datetime

import pytest
from bson import DatetimeMS, Decimal128, Int64

from harness.program import text_of


def date(*parts):
    return DatetimeMS(datetime(*parts, tzinfo=UTC))


TYPES = {
    "smallint": ("7", 7),
    "integer": ("7", 7),
    "bigint": ("7", Int64(7)),
    "real": ("1.5", 1.5),
    "float8": ("0.1", 0.1),
    "numeric(6,2)": ("12.50", Decimal128("12.50")),
    "boolean": ("t", True),
    "bytea": ("\\x00ff", b"\x00\xff"),
    "bigint[]": ("{{1},{NULL}}", [[Int64(1)], [None]]),
    "date": ("2024-02-03", date(2024, 2, 3)),
    "timestamp(3)": ("2024-02-03 04:05:06.789", date(2024, 2, 3, 4, 5, 6, 789000)),
    "timestamptz": ("2024-02-03 04:05:06+02", date(2024, 2, 3, 2, 5, 6)),
    "time": ("04:05:06.000007", "04:05:06.000007"),
    "uuid": ("A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    "json": ('{"b": [1, "x"], "a": null}', {"b": [1, "x"], "a": None}),
    "jsonb": ('{"a": {"b": true}}', {"a": {"b": True}}),
    "text": ("7", "7"),
}


@pytest.fixture
def order_lines(source):
    source.execute(
        """CREATE TABLE order_lines (order_id int, line_no int, v text,
                                     PRIMARY KEY (order_id, line_no));
           INSERT INTO order_lines VALUES (51, 1, 'a')"""
    )


def ids(mongodb, table):
    return [document_id for (document_id,) in mongodb.rows(table, "_id")]


def test_each_type_becomes_its_bson_type(new_pipeline, source, mongodb):
    columns = ", ".join(f'"{name}" {name}' for name in TYPES)
    values = ", ".join(f"'{text}'" for text, _ in TYPES.values())
    source.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, {columns});
            INSERT INTO t VALUES (1, {values}); INSERT INTO t VALUES (2)"""
    )
    pipeline = new_pipeline(mongodb, "t")
    warnings = text_of(*pipeline.catch_up().entity()["warnings"])
    assert "timestamptz" in warnings, "a BSON date has no microseconds"

    full, empty = mongodb.rows("t", "id", *TYPES)
    # repr() tells an int from an Int64, at any depth.
    assert list(map(repr, full[1:])) == [repr(value) for _, value in TYPES.values()]
    assert set(empty[1:]) == {None}


def test_other_types_on_request(new_pipeline, source, mongodb):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, j json, clock time(3), wide numeric);
           INSERT INTO t VALUES (1, '{"a":  1}', '04:05:06.789', 1e40 + 1)"""
    )
    columns = {"j": {"type": "string"}, "clock": {"type": "date"}, "wide": {"type": "string"}}
    new_pipeline(mongodb, {"table": "t", "columns": columns}).sync()
    expected = ('{"a":  1}', date(1970, 1, 1, 4, 5, 6, 789000), str(10**40 + 1))
    assert mongodb.rows("t", "j", "clock", "wide") == [expected]


def test_json_that_bson_cannot_hold_stays_text(new_pipeline, source, mongodb):
    texts = ['{"a": 1, "a": 2}', '{"a": 1e9999}', '{"a\\u0000b": 1}', "[" * 150 + "]" * 150]
    source.execute("CREATE TABLE t (id serial PRIMARY KEY, j json)")
    source.execute(*(f"INSERT INTO t (j) VALUES ('{text}')" for text in texts))
    new_pipeline(mongodb, "t").catch_up()
    assert [j for _, j in mongodb.rows("t", "id", "j")] == texts


def test_a_type_that_the_user_named_refuses_what_it_cannot_hold(new_pipeline, source, mongodb):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n numeric, d date, j json);
           INSERT INTO t VALUES (1, 1, '2024-02-03', '{}'), (2, 1e40 + 1, NULL, NULL),
                                (3, NULL, 'infinity', NULL), (4, NULL, NULL, '{"a":1,"a":2}')"""
    )
    columns = {"n": {"type": "decimal"}, "d": {"type": "date"}, "j": {"type": "object"}}
    pipeline = new_pipeline(mongodb, {"table": "t", "columns": columns, "on_bad_row": "quarantine"})
    pipeline.catch_up(expect=3)
    parked = {row["key"]: row["column"] for row in pipeline.quarantined()}
    assert parked == {"id=2": "n", "id=3": "d", "id=4": "j"}
    pipeline.assert_equal(where="id = 1")


def test_a_document_over_16_megabytes_is_refused_by_name(new_pipeline, source, mongodb):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO t VALUES (1, 'a'), (2, repeat('x', 17 * 1024 * 1024)), (3, 'c')"""
    )
    pipeline = new_pipeline(mongodb, {"table": "t", "on_bad_row": "quarantine"})
    pipeline.catch_up(expect=3)
    assert [row["key"] for row in pipeline.quarantined()] == ["id=2"]
    assert mongodb.rows("t", "id") == [(1,), (3,)]


def test_the_default_document_key(order_lines, new_pipeline, mongodb):
    pipeline = new_pipeline(mongodb, "order_lines")
    assert "public::order_lines::" in pipeline.command("plan").entity()["notes"]["document_key"]
    pipeline.catch_up()
    assert mongodb.read("order_lines") == [
        {"_id": "public::order_lines::51::1", "order_id": 51, "line_no": 1, "v": "a"}
    ]


def test_a_changed_document_key_resyncs(order_lines, new_pipeline, source, mongodb):
    entity = {"table": "order_lines", "document_key": {"prefix": ""}}
    pipeline = new_pipeline(mongodb, entity)
    pipeline.catch_up()
    assert ids(mongodb, "order_lines") == ["51::1"]

    entity["document_key"] = {
        "prefix": "line",
        "separator": "/",
        "fields": ["line_no", "order_id"],
        "suffix": "v1",
    }
    assert pipeline.catch_up().entity()["resync_reason"]
    assert ids(mongodb, "order_lines") == ["line/1/51/v1"]
    source.execute("UPDATE order_lines SET line_no = 2")
    pipeline.catch_up()
    assert ids(mongodb, "order_lines") == ["line/2/51/v1"]


def test_a_document_key_that_could_merge_rows_fails_check(
    order_lines, small_table, new_pipeline, mongodb
):
    for ambiguous in ({"separator": ""}, {"fields": ["order_id"]}):
        pipeline = new_pipeline(mongodb, {"table": "order_lines", "document_key": ambiguous})
        assert pipeline.command("check", expect=1).problems

    unambiguous = {"prefix": "row", "separator": ""}
    new_pipeline(mongodb, {"table": "t", "document_key": unambiguous}).catch_up()
    assert ids(mongodb, "t") == ["row1", "row2", "row3"]


@pytest.mark.parametrize(("update", "survivors"), [("replace", 0), ("set", 1), ("auto", 1)])
def test_only_update_replace_drops_fields_that_others_added(
    small_table, new_pipeline, source, mongodb, update, survivors
):
    pipeline = new_pipeline(mongodb, {"table": "t", "update": update})
    pipeline.sync()
    mongodb.update("t", 1, theirs="kept")
    source.execute("UPDATE t SET n = NULL WHERE id = 1", "INSERT INTO t VALUES (4)")
    pipeline.sync()
    assert mongodb.collection("t").count_documents({"theirs": "kept"}) == survivors
    pipeline.command("verify")
    pipeline.command("resync")
    assert mongodb.collection("t").count_documents({"theirs": "kept"}) == survivors


def test_a_truncate_keeps_the_collection_s_indexes(small_table, new_pipeline, source, mongodb):
    pipeline = new_pipeline(mongodb, "t")
    pipeline.sync()
    mongodb.add_unique_index("t", "v")
    source.execute("TRUNCATE t")
    pipeline.sync()
    assert "v_1" in mongodb.collection("t").index_information()


def test_documents_with_other_kinds_of_id_are_foreign(small_table, new_pipeline, source, mongodb):
    theirs = [{"_id": 7}, {"_id": {"a": 1}}, {"_id": "text"}, {"made": "an ObjectId"}]
    mongodb.collection("other").insert_many(theirs)
    pipeline = new_pipeline(mongodb, "t")
    pipeline.sync()
    pipeline.config["entities"] = [{"table": "t", "to": "other"}]
    pipeline.catch_up()
    assert mongodb.count("other") == 7
    source.drop_slots()
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.catch_up()
    assert mongodb.count("other") == 6
    source.execute("TRUNCATE t")
    pipeline.catch_up()
    assert mongodb.read("other") == theirs
