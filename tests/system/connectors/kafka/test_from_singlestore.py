"""The records of SingleStore's Debezium connector, as its source describes them."""

import base64
import struct

TYPES = [
    # The column, its value, and the field's type, logical name and value.
    ("bool", "true", "int16", None, 1),
    ("mediumint unsigned", "16777215", "int32", None, 16777215),
    ("float", "1.5", "float", None, 1.5),
    ("decimal(6,2)", "10.5", "bytes", "Decimal", "BBo="),
    ("year", "2024", "int32", "Year", 2024),
    ("bit(1)", "1", "boolean", None, True),
    ("bit(9)", "257", "bytes", "Bits", "AAAAAAAAAQE="),
    ("date", "'1970-01-11'", "int32", "Date", 10),
    ("time", "'-100:00:00'", "int64", None, -360_000_000),
    ("time(6)", "'00:00:01.000002'", "int64", "MicroTime", 1_000_002),
    ("datetime", "'1970-01-01 00:00:02'", "int64", "Timestamp", 2000),
    ("datetime(6)", "'1970-01-01 00:00:02.5'", "int64", "MicroTimestamp", 2_500_000),
    ("enum('a','b')", "'b'", "string", None, "b"),
    ("json", "'[1]'", "string", "Json", "[1]"),
    ("varbinary(4)", "X'00ff'", "bytes", None, "AP8="),
    ("bson", "X'0500000000'", "bytes", None, "BQAAAAA="),
    ("vector(2, i16)", "'[1,-2]'", "string", None, "[1,-2]"),
    (
        "geographypoint",
        "'POINT(1.5 2)'",
        "struct",
        "Geometry",
        {"wkb": base64.b64encode(struct.pack(">BIdd", 0, 1, 1.5, 2)).decode(), "srid": None},
    ),
]


def row_fields(record):
    return record.value_schema["fields"][1]["fields"]


def test_types_and_the_envelope(to_kafka, observed):
    columns = ", ".join(f"c{index} {sql}" for index, (sql, *_) in enumerate(TYPES))
    values = ", ".join(value for _, value, *_ in TYPES)
    observed.execute(
        f"CREATE TABLE t (id int PRIMARY KEY, {columns})", f"INSERT INTO t VALUES (1, {values})"
    )
    pipeline = to_kafka("t", source=observed)
    pipeline.catch_up()
    observed.execute(f"INSERT INTO t VALUES (2, {values})", "DELETE FROM t WHERE id = 2")
    pipeline.catch_up()

    read, created, deleted, tombstone = pipeline.records()
    for record in (read, created):
        found = [
            (
                field["type"],
                field.get("name", "").split(".")[-1] or None,
                record.value["after"][field["field"]],
            )
            for field in row_fields(record)[1:]
        ]
        assert found == [tuple(expected) for _, _, *expected in TYPES]
    assert created.raw_key.decode() == (
        '{"schema":{"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"}],'
        f'"optional":false,"name":"{pipeline.topic()}.Key"}},"payload":{{"id":2}}}}'
    )
    assert list(created.value) == ["before", "after", "source", "op", "ts_ms", "transaction"]
    assert (deleted.value["op"], deleted.value["before"], deleted.headers) == ("d", None, {})
    assert (tombstone.raw_key, tombstone.raw_value) == (created.raw_key, None)

    block = created.value["source"]
    assert (block["connector"], block["db"], block["table"]) == ("singlestore", observed.name, "t")
    assert len(block["offsets"]) == len(observed.tail())
    assert bytes.fromhex(block["txId"]) and bytes.fromhex(block["offsets"][block["partitionId"]])
    assert [record.value["source"]["snapshot"] for record in (read, created)] == ["last", "false"]


def test_a_truncate_reaches_consumers(to_kafka, observed):
    observed.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)")
    pipeline = to_kafka("t", source=observed)
    pipeline.catch_up()
    observed.execute("TRUNCATE t", "INSERT INTO t VALUES (3)")
    pipeline.catch_up()
    events = [(op, after) for op, _, after in pipeline.events()]
    assert events[-2:] == [("t", None), ("r", {"id": 3})]


def test_an_unsigned_value_widens_its_schema_and_never_wraps(to_kafka, observed):
    observed.execute(
        "CREATE TABLE t (id int unsigned PRIMARY KEY, s smallint unsigned, b bigint unsigned)",
        f"INSERT INTO t VALUES (1, 1, 1), ({2**32 - 1}, {2**16 - 1}, {2**64 - 1})",
    )
    pipeline = to_kafka("t", source=observed)
    pipeline.catch_up()
    small, large = sorted(pipeline.records(), key=lambda record: record.key["id"])
    assert [field["type"] for field in row_fields(small)] == ["int32", "int16", "int64"]
    assert [field["type"] for field in row_fields(large)] == ["int64", "int32", "bytes"]
    assert [r.key_schema["fields"][0]["type"] for r in (small, large)] == ["int32", "int64"]
    assert large.value["after"] == {"id": 2**32 - 1, "s": 2**16 - 1, "b": 2**64 - 1}


def test_a_table_with_no_key_goes_by_internal_id(to_kafka, observed):
    observed.execute("CREATE TABLE t (n int)", "INSERT INTO t VALUES (1), (1)")
    pipeline = to_kafka("t", source=observed)
    pipeline.catch_up()
    assert pipeline.last_rows() == [{"n": 1}, {"n": 1}]
    assert pipeline.records()[0].key_schema == {
        "type": "struct",
        "fields": [{"type": "string", "optional": False, "field": "internalId"}],
        "optional": False,
    }
    observed.execute("DELETE FROM t")
    pipeline.catch_up()
    assert pipeline.last_rows() == []
