"""Reading Debezium's connector files, and `rowtide convert`. No server is needed."""

import json

import pytest
import yaml

from devtools.servers.debezium import postgres_connector
from harness.connector import singlestore_connector
from harness.program import rowtide

KAFKA = "127.0.0.1:1"
POSTGRES = postgres_connector("postgres://app:hunter2@127.0.0.1:2/shop", "shop")
SINGLESTORE = singlestore_connector("singlestore://app:hunter2@127.0.0.1:2/shop", "shop")


@pytest.fixture
def convert(tmp_path):
    def run(content, *flags, name="shop.json", expect=0, env=None):
        file = tmp_path / name
        text = json.dumps(content, indent=2) if isinstance(content, dict) else content
        file.write_bytes(text.encode())
        result = rowtide(
            "convert", file, "--kafka", KAFKA, *flags, "--json", expect=expect, env=env
        )
        assert "hunter2" not in result.output
        return result

    return run


def pipeline_in(result):
    return yaml.safe_load(result["pipeline_file"])


def test_the_defaults_are_the_connectors(convert):
    properties = {name: value for name, value in SINGLESTORE.items() if name != "database.port"}
    result = convert(properties)
    assert result["variables"] == ["DATABASE_PASSWORD"]
    assert pipeline_in(result) == {
        "name": "shop",
        "source": {
            "url": "singlestore://127.0.0.1:3306",
            "database": "shop",
            "user": "app",
            "password": "${DATABASE_PASSWORD}",
            "connect_timeout": "30s",
            "tls": False,  # YAML's reading of `off`.
            "detect_truncate": False,
            "on_stale_offset": "stop",
        },
        "targets": {
            "kafka": {
                "url": f"kafka://{KAFKA}",
                "tuning": ["batch.num.messages=2048", "queue.buffering.max.messages=8192"],
                "compression": "none",
                "topic_prefix": "shop",
                "unlogged_changes": "warn",
                "skip": "t",
                "truncates": "keyless",
                "types": {"unknown": "omit"},
            }
        },
        "retry": {"wait": "10s"},
        "journal": {"on_full": "wait"},
        "entities": [{"table": "t"}],
    }


def test_every_form_of_file_gives_the_same_pipeline(convert):
    properties = POSTGRES | {"table.include.list": r"public\.é😀,b", "tasks.max": "1"}
    expected = convert(properties)["pipeline_file"]
    config = {name: value for name, value in properties.items() if name != "name"}
    lines = [f"{name} = {value}" for name, value in POSTGRES.items()]
    lines += ["# a comment \\", "", "  ! another", "tasks.max:1  "]
    lines += ["table.include.list public\\\\.\\u00e9\\ud83d\\ude00,\\", "    b"]
    forms = {
        "wrapped.json": {"name": "shop", "config": config | {"tasks.max": 1, "converters": None}},
        "from-rest.json": {"name": "shop", "config": properties, "tasks": [], "type": "source"},
        "commented.json": "\ufeff// Orders\r\n" + json.dumps(properties, ensure_ascii=False),
        "shop.properties": "\ufeff" + "\r\n".join(lines),
    }
    for name, content in forms.items():
        assert convert(content, name=name)["pipeline_file"] == expected, name


def test_secrets_become_variables(convert, tmp_path):
    (tmp_path / "secrets.properties").write_text("store=hunter2-store\n")
    login = 'x.ScramLoginModule required username="me" password="hunter2 \\"k\\"";'
    result = convert(
        SINGLESTORE
        | {
            "database.password": "${env:MINE}",
            "database.ssl.keystore.password": "${file:secrets.properties:store}",
            "column.mask.hash.MD5.with.salt.hunter2-a": "a",
            "column.mask.hash.v2.SHA-256.with.salt.hunter2-b": "b",
            "producer.override.security.protocol": "SASL_SSL",
            "producer.override.sasl.mechanism": "SCRAM-SHA-512",
            "producer.override.sasl.jaas.config": login,
            "heartbeat.action.query": "SELECT '${MINE}'",
        },
        env={"MINE": "hunter2"},
    )
    variables = ["DATABASE_SSL_KEYSTORE_PASSWORD", "KAFKA_PASSWORD", "SALT", "SALT_2"]
    assert result["variables"] == variables
    pipeline = pipeline_in(result)
    kafka = pipeline["targets"]["kafka"]
    assert pipeline["source"]["password"] == "${MINE}"
    assert kafka["columns"]["hash"] == ["a => v1 MD5 ${SALT}", "b => v2 SHA-256 ${SALT_2}"]
    assert kafka["heartbeat"]["query"] == "SELECT '$${MINE}'"


def test_a_login_with_no_tls_is_as_the_connector_asked(convert):
    login = {
        "producer.override.security.protocol": "SASL_PLAINTEXT",
        "producer.override.sasl.mechanism": "PLAIN",
        "producer.override.sasl.jaas.config": "PlainLoginModule required username=a password=b;",
    }
    assert pipeline_in(convert(POSTGRES | login))["targets"]["kafka"]["tls"] is False


def test_a_short_poll_interval_shortens_the_waits(convert):
    pipeline = pipeline_in(convert(SINGLESTORE | {"poll.interval.ms": "15"}))
    assert pipeline["journal"]["gather"] == pipeline["source"]["poll_interval"] == "15ms"


def test_names_that_no_pipeline_can_have_stay_apart(convert):
    names = {pipeline_in(convert(POSTGRES | {"name": n}))["name"] for n in ("a.b", "a b", "a_b")}
    assert len(names) == 3


REFUSALS = {
    "connector.class": ("io.debezium.connector.mysql.MySqlConnector", "MySqlConnector"),
    "tasks.max": ("2", "single task"),
    "topic.prefix": ("a b", "letters"),
    "database.port": ("65536", "port"),
    "database.hostname": ("postgres://app:hunter2@db", "not a URL"),
    "database.password": ("${vault:a:b}", "${env:NAME}"),
    "database.ssl.mode": ("strict", "verify-full"),
    "decimal.handling.mode": ("exact", "precise, string, double"),
    "tombstones.on.delete": ("sometimes", "true or false"),
    "skipped.operations": ("c,x", "c, u, d, t, none"),
    "snapshot.mode": ("always", "when_needed"),
    "max.batch.size": ("0", "at least 1"),
    "custom.metric.tags": ("shop", "name=value"),
    "column.exclude.list": ("*.card", "regular expression"),
    "column.exlude.list": ("a", "column.exclude.list"),
    "column.mask.hash.MD5.with.slat.hunter2": ("a", "with.salt.SALT"),
    "driver.parameters": ("tinyInt1isBit=true; password=hunter2", "tinyint1isbit"),
    "provide.transaction.metadata": ("true", "false"),
    "value.converter": ("io.confluent.connect.avro.AvroConverter", "AvroConverter"),
    "header.converter": ("com.example.Headers", "com.example.Headers"),
    "topic.naming.strategy": ("com.example.Naming", "com.example.Naming"),
    "sourceinfo.struct.maker": ("com.example.Maker", "com.example.Maker"),
    "producer.override.partitioner.class": ("com.example.Spread", "com.example.Spread"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_wrong_property_is_refused_at_its_line(convert, name):
    value, advice = REFUSALS[name]
    properties = SINGLESTORE | {name: value}
    result = convert(properties, expect=2)
    (problem,) = result.problems
    assert f"line {list(properties).index(name) + 2}:" in problem["summary"]
    assert advice in result.complaint


@pytest.mark.parametrize(
    ("usual", "demand"),
    [
        (POSTGRES, {"driver.ssl": "true"}),
        (POSTGRES, {"driver.channelBinding": "require"}),
        (POSTGRES, {"driver.parameters": "gssEncMode=require"}),
        (SINGLESTORE, {"driver.parameters": "useSsl=TRUE"}),
    ],
)
def test_a_drivers_demand_for_protection_is_not_passed_over(convert, usual, demand):
    assert "verify-full" in convert(usual | demand, expect=2).complaint


def test_other_classes_are_refused_by_name_and_all_at_once(convert):
    classes = {"transforms.a": "x.Cast", "b": "x.Isbn", "c": "x.Enrich"}
    properties = POSTGRES | {"transforms": "a", "converters": "b", "post.processors": "c"}
    for prefix, name in classes.items():
        properties |= {f"{prefix}.type": name, f"{prefix}.option": "1"}
    result = convert(properties, expect=2)
    assert result.codes == ["config.unknown_class"] * 3
    assert all(name in result.complaint for name in classes.values())


def test_what_rowtide_does_otherwise_is_told(convert):
    differences = {
        "driver.parameters": "a=1; b = 2",
        "producer.override.acks": "1",
        "value.converter.replace.null.with.default": "true",
        "transforms.unlisted.type": "x.Cast",
    }
    warnings = convert(SINGLESTORE | differences)["warnings"]
    told = "\n".join(warning["summary"] for warning in warnings)
    assert len(warnings) == 5
    assert all(word in told for word in ("`a`", "`b`", "acks", "NULL", "unlisted"))


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.json", '{"database.password": "hunter2",\n}', "bad_json"),
        ("a.json", '{"a":' * 5000, "too_deep"),
        ("a.json", '{"name": "a", "config": {"name": "b"}}', "duplicate_key"),
        ("a.json", '{"config": {}, "topic.prefix": "a"}', "misplaced_key"),
        ("a.json", '{"table.include.list": ["a"]}', "bad_value"),
        ("a.properties", "a=C:\\users", "bad_properties"),
        ("a.properties", "a\0=\0b\0", "unreadable"),
        ("a.properties", "\n".join(f"a{n}=1" for n in range(5000)), "too_large"),
        ("a.properties", "", "missing_key"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_refused(convert, name, content, code):
    assert convert(content, name=name, expect=2).codes[0] == f"config.{code}"


def test_a_connector_file_needs_to_be_told_of_kafka(tmp_path):
    (tmp_path / "shop").write_text(json.dumps(POSTGRES))
    result = rowtide("check", tmp_path / "shop", "--state", tmp_path, "--json", expect=2)
    assert "--kafka" in result.complaint


def test_stored_offsets_are_read_in_each_form(convert, tmp_path):
    def start_lsn(text, expect=0):
        (tmp_path / "offsets").write_text(text if isinstance(text, str) else json.dumps(text))
        result = convert(POSTGRES, "--offsets", tmp_path / "offsets", expect=expect)
        return result.codes if expect else pipeline_in(result)["source"]["start_lsn"]

    offset = {"lsn": 3, "lsn_proc": 2**32 + 1, "lsn_commit": 2**32 + 255}
    mine, other = {"server": "shop"}, {"server": "other"}
    entries = [{"partition": other, "offset": {"lsn": 1}}, {"partition": mine, "offset": offset}]
    topic = [(["shop", mine], {"lsn": 1}), (["shop", mine], offset), (["other", mine], {"lsn": 2})]
    dump = "".join(f"{json.dumps(key)}\t{json.dumps(value)}\r\n" for key, value in topic)
    assert start_lsn(offset) == start_lsn({"offsets": entries}) == start_lsn(dump) == "1/FF"

    unfinished = {"lsn": 1, "snapshot": "INITIAL", "snapshot_completed": False}
    deleted = f"{dump}{json.dumps(['shop', mine])}\tnull\n"
    for useless in ("", "{", {"offsets": entries[:1]}, {"offsets": "00"}, unfinished, deleted):
        assert start_lsn(useless, expect=2) == ["config.bad_offsets"]
