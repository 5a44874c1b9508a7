"""Reaching the brokers, and losing them or the program."""

import random

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    NewTopic,
    ResourcePatternType,
    ResourceType,
)

from devtools.servers import start
from devtools.servers.certificates import issue_certificates
from harness.load import Load, create_busy_table
from harness.servers import loopback_port
from harness.topics import Topics
from harness.waiting import wait_until


def secured(kafka, protocol, password=None):
    login = f"rowtide:{password or kafka.password}@" if protocol.startswith("SASL") else ""
    return f"kafka://{login}127.0.0.1:{kafka.ports[protocol]}"


def test_tls_logins_and_compression(to_kafka, source, small_table, kafka):
    trusted = {"tls_ca_file": str(kafka.ca_file)}
    own = {"tls_certificate_file": str(kafka.client_cert), "tls_key_file": str(kafka.client_key)}
    ways = [
        ("SSL", "gzip", trusted | own),
        ("SASL_PLAINTEXT", "snappy", {}),
        ("SASL_SSL", "zstd", trusted),
        ("SASL_SSL", "none", {"tls": "trust"}),
    ]
    for protocol, compression, settings in ways:
        pipeline = to_kafka("t", url=secured(kafka, protocol), compression=compression, **settings)
        assert kafka.password not in pipeline.copy().output
        assert len(pipeline.records()) == 3


def test_a_wrong_certificate_or_name_is_refused(to_kafka, source, small_table, kafka, tmp_path):
    issue_certificates(tmp_path, client_name="stranger")
    ours, theirs = str(kafka.ca_file), str(tmp_path / "ca.pem")
    named = secured(kafka, "SASL_SSL")
    # Another spelling of the address, which the certificate does not name.
    unnamed = named.replace("127.0.0.1", "127.1")

    def codes(url, **settings):
        return to_kafka("t", url=url, **settings).command("check", expect=None).codes

    assert codes(named, tls_ca_file=theirs) == ["kafka.tls"]
    assert codes(named, tls_ca_file=theirs, tls="verify-ca") == ["kafka.tls"]
    assert codes(unnamed, tls_ca_file=ours) == ["kafka.tls"]
    assert codes(unnamed, tls_ca_file=ours, tls="verify-ca") == []
    stranger = {"tls_certificate_file": str(tmp_path / "client.pem"), "connect_timeout": "2s"}
    assert codes(secured(kafka, "SSL"), tls_ca_file=ours, **stranger) != []


@pytest.mark.parametrize("mechanism", ["scram-sha-256", "scram-sha-512"])
def test_a_login_by_scram(to_kafka, source, small_table, kafka, mechanism):
    pipeline = to_kafka("t", url=secured(kafka, "SASL_PLAINTEXT"), sasl_mechanism=mechanism)
    pipeline.copy()
    assert len(pipeline.records()) == 3


def test_check_names_what_is_wrong(to_kafka, source, small_table, kafka):
    with loopback_port() as closed:
        faults = [
            (
                "kafka.unreachable",
                {"url": f"kafka://127.0.0.1:{closed}", "connect_timeout": "300ms"},
            ),
            ("kafka.login", {"url": secured(kafka, "SASL_PLAINTEXT", "wrong-secret")}),
            ("kafka.tls", {"url": secured(kafka, "SASL_SSL"), "tls": "verify-host"}),
            ("kafka.cannot_create", {"new_topics": {"replication_factor": 3}}),
            ("kafka.topic_name", {"routes": ["(.*) => $1!"]}),
        ]
        for code, settings in faults:
            result = to_kafka("t", **settings).command("check", expect=1)
            assert result.codes == [code]
            assert "wrong-secret" not in result.output


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"producer": ["acks=1"]}, "`acks` cannot be changed"),
        ({"producer": ["max.request.size=5"]}, "no setting `max.request.size`"),
        ({"producer": ["sasl.password=hush"]}, "producer_secrets"),
        ({"producer_secrets": ["linger.ms=hush"]}, "`linger.ms` is not valid"),
        ({"topic_prefix": "a b"}, "`topic_prefix`"),
        ({"columns": {"hash": [".* => v2 ROT13 hush"]}}, "unknown algorithm"),
        ({"columns": {"mask": [".*=>3"]}}, "a space on each side"),
        ({"flatten": {"enabled": True, "fields": ["colour"]}}, "colour"),
    ],
)
def test_bad_settings_are_refused(to_kafka, settings, words):
    result = to_kafka("t", **settings).command("check", expect=2)
    assert words in result.complaint
    assert "hush" not in result.output


def assert_converged(pipeline, source):
    pipeline.catch_up()
    found = sorted((after["id"], after["n"]) for after in pipeline.last_rows())
    assert found == source.rows("SELECT id, n FROM t ORDER BY id")


@pytest.mark.parametrize("kills", [4, pytest.param(40, marks=pytest.mark.long)])
def test_sigkill_at_random_moments(to_kafka, source, seed, kills):
    chance = random.Random(seed)
    create_busy_table(source, "t", 3000)
    pipeline = to_kafka("t", new_topics={"partitions": 3}, value={"schemas": False})
    pipeline.set(changes={"batch_rows": 40})
    with Load(source, ["t"], range(400), seed) as load:
        for attempt in range(kills):
            with pipeline.spawn() as process:
                process.wait_for_log("Copying" if attempt == 0 else ": ")
                load.wait_for_commits(chance.randrange(1 if attempt == 0 else 40))
                process.kill()
    assert_converged(pipeline, source)


@pytest.mark.long
def test_a_strict_broker_that_crashes(to_kafka, source, seed):
    create_busy_table(source, "t", 3000)
    with start("kafka", settings={"auto.create.topics.enable": "false"}) as broker:
        pipeline = to_kafka("t", through=Topics(broker), create_topics=False, delivery_timeout="1s")
        assert pipeline.command("check", expect=1).codes == ["kafka.no_topic"]
        pipeline.set_target(create_topics=True, connect_timeout="1s")
        with Load(source, ["t"], range(400), seed), pipeline.running() as process:
            broker.crash()
            process.wait_for_log("kafka.unreachable")
            source.wait_until_slot_passes_now()
            broker.start()
            wait_until(lambda: process.log.count("is active") > 1, "the entity has recovered")
        assert_converged(pipeline, source)


@pytest.mark.long
def test_the_grants_that_plan_names_are_enough(to_kafka, source, small_table):
    guarded = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with start("kafka", settings=guarded) as broker:
        pipeline = to_kafka("t", through=Topics(broker), url=secured(broker, "SASL_PLAINTEXT"))
        admin = AdminClient({"bootstrap.servers": broker.address})

        def allow(operation):
            topic = (ResourceType.TOPIC, pipeline.topic(), ResourcePatternType.LITERAL)
            grant = AclBinding(*topic, "User:rowtide", "*", operation, AclPermissionType.ALLOW)
            admin.create_acls([grant])[grant].result()

        assert pipeline.command("check", expect=1).codes == ["kafka.denied"]
        allow(AclOperation.CREATE)
        assert "--operation Write --operation Create" in pipeline.text("plan", expect=None).stdout
        assert pipeline.command("check", expect=1).codes == ["kafka.denied"]
        admin.create_topics([NewTopic(pipeline.topic())])[pipeline.topic()].result()
        allow(AclOperation.DESCRIBE)
        assert pipeline.command("check", expect=1).codes == ["kafka.denied"]
        assert pipeline.catch_up(expect=1).codes == ["kafka.denied"]
        allow(AclOperation.WRITE)
        pipeline.command("check")
        pipeline.catch_up()
        assert len(pipeline.records()) == 3, "finding out about Write must write nothing"


@pytest.mark.long
def test_check_notices_a_wrong_advertised_address(to_kafka, source, small_table):
    with loopback_port() as closed, start("kafka", advertised_port=closed) as broker:
        pipeline = to_kafka("t", url=broker.url, connect_timeout="2s")
        # The address fails now before and now after the first answer from the URL's own.
        for _ in range(10):
            result = pipeline.command("check", expect=1)
            assert result.codes == ["kafka.unreachable"]
            assert str(closed) in result.complaint
