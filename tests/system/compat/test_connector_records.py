"""What each of a connector's properties does to its records. SingleStore is the stand-in."""

import base64
import hashlib
import json
import struct

import pytest

from harness.connector import row_fields
from harness.program import rowtide

JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"
BARE_VALUES = {"value.converter": JSON_CONVERTER, "value.converter.schemas.enable": "false"}
FLATTEN = {"transforms": "f", "transforms.f.type": "io.debezium.transforms.ExtractNewRecordState"}


def encoded(data):
    return base64.b64encode(data).decode()


def change_rows(database):
    database.execute(
        "INSERT INTO t (id) VALUES (4)",
        "UPDATE t SET v = 'z' WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
    )


@pytest.fixture
def observed_table(observed):
    observed.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )


def test_the_handling_modes(new_connector, observed):
    observed.execute(
        """CREATE TABLE t (id int PRIMARY KEY, d decimal(6, 2), b varbinary(8), t time,
                           at datetime(6), g geographypoint, v vector(2, I16))""",
        """INSERT INTO t VALUES (1, 10.5, X'FBFF', '00:00:02', '1970-01-01 00:00:01.000002',
                                 'POINT(1 2)', '[1,10]')""",
    )

    def row(**modes):
        properties = {f"{kind}.handling.mode": mode for kind, mode in modes.items()}
        properties["time.precision.mode"] = properties.pop("time.handling.mode", "")
        connector = new_connector(observed, properties)
        connector.copy()
        (sent,) = connector.rows()
        return sent

    usual = row()
    point = {"wkb": encoded(struct.pack(">BIdd", 0, 1, 1, 2)), "srid": None}
    assert usual == {
        "id": 1,
        "d": "BBo=",
        "b": "+/8=",
        "t": 2000,
        "at": 1000002,
        "g": point,
        "v": "[1,10]",
    }
    assert row(time="advanced", geography="precise", binary="base64") == usual

    texts = row(decimal="string", binary="hex", geography="string", vector="array", time="connect")
    assert texts.pop("g").startswith("POINT(1")
    assert texts == {"id": 1, "d": "10.50", "b": "fbff", "t": 2000, "at": 1000, "v": [1, 10]}

    assert row(
        decimal="double",
        binary="base64-url-safe",
        vector="binary",
        time="adaptive_time_microseconds",
    ) == usual | {"d": 10.5, "b": "-_8=", "t": 2_000_000, "v": encoded(struct.pack("<hh", 1, 10))}


def test_column_rules_and_their_converted_file(new_connector, source, topics, tmp_path):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, gone text, cut text, starred text, one text,
                           two text, described varchar(9), typed int8);
           INSERT INTO t VALUES (1, 'x', 'abcdef', 'secret', 'hello', 'hello', 'x', 1)"""
    )
    connector = new_connector(
        source,
        {
            "column.exclude.list": r"other, PUBLIC\.t\.go[a-z]{1\,2}",
            "column.truncate.to.2.chars": "public.t.cut",
            "column.mask.with.3.chars": ".*starred",
            "column.mask.hash.SHA-256.with.salt.salt": "public.t.one",
            "column.mask.hash.v2.MD5.with.salt.p.e ${p}": "public.t.two",
            "column.propagate.source.type": ".*described",
            "datatype.propagate.source.type": ".+\\.INT8",
        },
    )
    connector.copy()
    (record,) = connector.records()
    assert record.value["after"] == {
        "id": 1,
        "cut": "ab",
        "starred": "***",
        "one": "af5843a0f0e728ab0332c8888b6e1190bfb79e584f0d40538de8f10df6ef29c6",
        "two": hashlib.md5(b"p.e ${p}hello").hexdigest(),
        "described": "x",
        "typed": 1,
    }
    types = {
        name: field.get("parameters", {}).get("__debezium.source.column.type")
        for name, field in row_fields(record).items()
    }
    assert {name: type for name, type in types.items() if type} == {
        "described": "VARCHAR",
        "typed": "INT8",
    }

    converted = tmp_path / "converted.yaml"
    converted.write_text(connector.text("convert").stdout)
    secrets = {"DATABASE_PASSWORD": connector.properties["database.password"]}
    secrets |= {"SALT": "salt", "SALT_2": "p.e ${p}"}
    rowtide("run", converted, "--until", "copied", "--state", tmp_path / "state", env=secrets)
    _, again = connector.records()
    assert (again.value_schema, again.value["after"]) == (
        record.value_schema,
        record.value["after"],
    )


def test_included_columns_and_the_internal_id(new_connector, observed, observed_table):
    plain = new_connector(observed, {"column.include.list": f"{observed.name}.t.v"})
    plain.copy()
    assert sorted(row["v"] for row in plain.rows()) == ["a", "b"]
    assert [(list(r.key), list(r.value["after"])) for r in plain.records()] == [(["id"], ["v"])] * 2

    maker = "com.singlestore.debezium.SingleStoreSourceInfoStructMaker"
    with_id = new_connector(
        observed, {"populate.internal.id": "true", "sourceinfo.struct.maker": maker}
    )
    with_id.copy()
    assert len({row["internalId"] for row in with_id.rows()}) == 2
    assert with_id.records()[0].value["source"]["connector"] == "singlestore"


def test_tombstones_and_skipped_operations(new_connector, source, small_table):
    expected = {
        (): "c4 u1 d2 -2",
        (("tombstones.on.delete", "false"), ("skipped.operations", "none")): "c4 u1 d2 t",
        (("skipped.operations", "c, U"),): "d2 -2 t",
        (("skipped.operations", "d,t"),): "c4 u1",
    }
    connectors = [new_connector(source, {"snapshot.mode": "no_data", **dict(e)}) for e in expected]
    for connector in connectors:
        connector.catch_up()
    change_rows(source)
    source.execute("TRUNCATE t")
    for connector, events in zip(connectors, expected.values(), strict=True):
        connector.catch_up()
        assert " ".join(connector.events()) == events


def test_the_json_converters_settings(new_connector, source):
    source.execute("CREATE TABLE t (id numeric(4, 2) PRIMARY KEY); INSERT INTO t VALUES (10.5)")
    numeric = {"key.converter": JSON_CONVERTER, "key.converter.decimal.format": "NUMERIC"}
    connector = new_connector(source, BARE_VALUES | numeric)
    connector.copy()
    (record,) = connector.records()
    assert record.raw_key.startswith(b'{"schema":')
    assert record.raw_key.endswith(b'"payload":{"id":10.50}}')
    assert record.raw_value.startswith(b'{"before":null,"after":{"id":"BBo="}')


def test_topic_naming_strategies(new_connector, source, topics):
    source.execute('CREATE TABLE "é" (id int PRIMARY KEY); INSERT INTO "é" VALUES (1)')

    def sent(strategy, **options):
        properties = {f"topic.{name}": value for name, value in options.items()}
        properties["topic.naming.strategy"] = f"io.debezium.schema.{strategy}TopicNamingStrategy"
        connector = new_connector(source, properties)
        prefix = connector.properties["topic.prefix"] = connector.name.replace("_", "")
        connector.copy()
        (topic,) = topics.names(prefix)
        return topic.removeprefix(prefix), list(topics.read(topic)[0].key)

    assert sent("Schema", delimiter="-") == ("-public-_", ["id"])
    assert sent("DefaultUnicode") == ("._u00e9", ["id"])
    renamed = sent("SchemaRegex", regex=r"(\w+)\.public\..*", replacement="$1.all")
    assert renamed == (".all", ["id", "__dbz__physicalTableIdentifier"])


def test_transforms(new_connector, source, small_table, topics):
    connector = new_connector(
        source,
        BARE_VALUES
        | FLATTEN
        | {
            "snapshot.mode": "no_data",
            "transforms": "f,route",
            "transforms.f.add.fields": "op",
            "transforms.f.add.fields.prefix": "",
            "transforms.f.add.headers": "table",
            "transforms.f.delete.handling.mode": "rewrite",
            "transforms.route.type": "org.apache.kafka.connect.transforms.RegexRouter",
            "transforms.route.regex": r"(?<prefix>\w+)\.public\.(.*)",
            "transforms.route.replacement": "${prefix}-$2",
        },
    )
    connector.catch_up()
    change_rows(source)
    connector.catch_up()
    records = topics.read(f"{connector.name}-t")
    assert [(r.value["id"], r.value["op"], r.value["__deleted"]) for r in records] == [
        (4, "c", "false"),
        (1, "u", "false"),
        (2, "d", "true"),
    ]
    assert records[0].headers["__table"] == b"t"


def test_flattening_drops_singlestores_deletes_by_default(new_connector, observed, observed_table):
    connector = new_connector(observed, FLATTEN | {"snapshot.mode": "no_data"})
    connector.catch_up()
    change_rows(observed)
    connector.catch_up()
    assert sorted(record.value["id"] for record in connector.records()) == [1, 4]


def test_custom_converters(new_connector, observed):
    observed.execute(
        "CREATE TABLE t (id int PRIMARY KEY, flag tinyint(1), f float, a date, b date)",
        "INSERT INTO t VALUES (1, 1, 0.5, '0000-00-00', '0000-00-00')",
    )
    package = "io.debezium.connector.binlog.converters"
    connector = new_connector(
        observed,
        {
            "converters": "tiny,sink,zero",
            "tiny.type": f"{package}.TinyIntOneToBooleanConverter",
            "sink.type": f"{package}.JdbcSinkDataTypesConverter",
            "sink.selector.real": r".*\.f",
            "zero.type": f"{package}.ZeroDateFallbackConverter",
            "zero.fallback.date": "1970-01-03",
            "zero.column.t.b.fallback": "1970-01-05",
        },
    )
    connector.copy()
    (record,) = connector.records()
    assert json.dumps(record.value["after"]) == json.dumps(
        {"id": 1, "flag": True, "f": 0.5, "a": 2, "b": 4}
    )
    assert row_fields(record)["f"]["type"] == "double"


def test_reselecting_large_values(new_connector, source):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int, a text, b text);
           ALTER TABLE t ALTER a SET STORAGE EXTERNAL, ALTER b SET STORAGE EXTERNAL;
           INSERT INTO t VALUES (1, 1, repeat('a', 5000), repeat('b', 5000))"""
    )
    connector = new_connector(
        source,
        {
            "snapshot.mode": "no_data",
            "unavailable.value.placeholder": "same",
            "post.processors": "again",
            "again.type": "io.debezium.processors.reselect.ReselectColumnsPostProcessor",
            "again.reselect.columns.include.list": "public.t:a",
        },
    )
    connector.catch_up()
    source.execute("UPDATE t SET n = 2")
    connector.catch_up()
    assert connector.rows() == [{"id": 1, "n": 2, "a": "a" * 5000, "b": "same"}]


def test_table_lists_partitions_and_message_keys(new_connector, source, topics):
    source.execute("CREATE SCHEMA other")
    for table in ("public.a", "public.ab", 'public."B"', "other.a"):
        source.execute(f"CREATE TABLE {table} (id int PRIMARY KEY); INSERT INTO {table} VALUES (1)")
    source.execute(
        """CREATE TABLE p (id int PRIMARY KEY, n int NOT NULL) PARTITION BY RANGE (id);
           CREATE TABLE p1 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1, 2)"""
    )

    def keys(properties):
        connector = new_connector(source, properties)
        connector.copy()
        names = topics.names(connector.name)
        return {name.split(".", 1)[1]: topics.read(name)[0].key for name in names}

    included = {"table.include.list": r".*\.a,public.b", "schema.exclude.list": "other"}
    assert list(keys(included)) == ["public.B", "public.a"]
    excluded = {"table.exclude.list": r"public\.(?!p).*", "message.key.columns": "public.p1:n"}
    assert keys(excluded) == {"other.a": {"id": 1}, "public.p1": {"n": 2}}
    roots = {"schema.include.list": "public", "publish.via.partition.root": "true"}
    assert list(keys(roots)) == ["public.B", "public.a", "public.ab", "public.p"]
