"""TLS with PostgreSQL and MongoDB, whose servers here demand it, and with any that hangs up."""

import socket
import threading
from contextlib import ExitStack, contextmanager, suppress

import pytest

from devtools.servers import start
from harness.database import Database, change_url
from harness.pipeline import Pipeline
from harness.relay import Relay
from harness.targets import MongoTarget, PostgresTarget


@pytest.fixture(scope="module")
def secure_postgres():
    with start("postgres", tls=True) as server:
        yield server


@pytest.fixture(scope="module")
def secure_mongodb():
    with start("mongodb-standalone", tls=True) as server:
        yield server


@pytest.fixture
def pipeline(secure_postgres, secure_mongodb, tmp_path):
    with (
        Database(secure_postgres) as source,
        PostgresTarget(secure_postgres) as postgres,
        MongoTarget(secure_mongodb) as mongodb,
    ):
        source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
        yield Pipeline(tmp_path, source, {"postgres": postgres, "mongodb": mongodb}, ["t"])


ALL_REFUSED = ["postgres.tls_failed", "postgres.tls_failed", "mongodb.tls_failed"]


def failures(pipeline):
    return pipeline.command("check", expect=None).codes


def rewrite_urls(pipeline, old, new):
    config = pipeline.config
    config["source"] = config["source"].replace(old, new)
    config["targets"] = {name: url.replace(old, new) for name, url in config["targets"].items()}


def test_everything_travels_over_tls(pipeline):
    pipeline.sync()
    pipeline.source.execute("UPDATE t SET id = 3 WHERE id = 1")
    pipeline.sync()
    pipeline.command("verify")


def test_a_server_that_another_authority_signed_is_refused(
    pipeline, secure_postgres, secure_mongodb
):
    ours, theirs = str(secure_postgres.ca_file), str(secure_mongodb.ca_file)
    targets = pipeline.config["targets"]
    pipeline.config["source"] = pipeline.source.url.replace(ours, theirs)
    targets["postgres"] = targets["postgres"].replace(ours, theirs)
    targets["mongodb"] = targets["mongodb"].replace(theirs, ours)
    assert failures(pipeline) == ALL_REFUSED
    # libpq's own default would try again in the clear.
    rewrite_urls(pipeline, "sslmode=verify-full&", "")
    assert failures(pipeline) == ALL_REFUSED


def test_a_server_of_another_name_is_refused(pipeline, secure_postgres, secure_mongodb):
    with ExitStack() as relays:
        for server in (secure_postgres, secure_mongodb):
            relay = relays.enter_context(Relay(server.url, host="127.0.0.2"))
            rewrite_urls(pipeline, f"127.0.0.1:{server.port}", f"127.0.0.2:{relay.port}")
        assert failures(pipeline) == ALL_REFUSED
        rewrite_urls(pipeline, "verify-full", "verify-ca")
        rewrite_urls(pipeline, "tls=true", "tls=true&tlsAllowInvalidHostnames=true")
        assert failures(pipeline) == []


def test_a_client_with_no_certificate_is_refused(pipeline, secure_mongodb):
    pipeline.config["source"] = change_url(pipeline.source.url, query="sslmode=require")
    pipeline.config["targets"]["mongodb"] = change_url(
        pipeline.targets["mongodb"].url,
        query=f"tls=true&tlsCAFile={secure_mongodb.ca_file}",
    )
    assert len(failures(pipeline)) == 2


@contextmanager
def hanging_up(*script):
    """A port that plays `script` with each client: it sends bytes, and reads at each None."""

    def serve():
        while True:
            try:
                client, _ = listener.accept()
            except OSError:
                return
            with client, suppress(OSError):
                for step in script:
                    client.sendall(step) if step else client.recv(1 << 16)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def mysql_greeting():
    """Of a server with every capability, TLS among them."""
    body = b"\x0a8.0.40\0" + bytes(4) + b"saltsalt\0\xff\xff\x2d\x02\0\xff\0\x15" + bytes(10)
    body += b"saltsaltsalt\0mysql_native_password\0"
    return len(body).to_bytes(4, "little") + body


@pytest.mark.parametrize(
    ("url", "script", "code"),
    [
        ("postgres://u:p@{}/d?sslmode=require", [None, b"S", None], "postgres.unreachable"),
        ("redshift://u:p@{}/d", [None, b"S", None], "redshift.unreachable"),
        ("mysql://u:p@{}/d?tls=trust", [mysql_greeting(), None], "mysql.unreachable"),
        ("mongodb://{}/d?tls=true", [None], "mongodb.connect_failed"),
        ("cassandra://{}/d?tls=true", [None], "cassandra.connect_failed"),
        ("kafka://{}?tls=trust&connect_timeout=1s", [None], "kafka.unreachable"),
    ],
    ids=["postgres", "redshift", "mysql", "mongodb", "cassandra", "kafka"],
)
def test_a_handshake_that_is_cut_counts_as_an_outage(small_table, new_pipeline, url, script, code):
    pipeline = new_pipeline({}, "t")
    with hanging_up(*script) as port:
        pipeline.config["targets"] = {"main": url.format(f"127.0.0.1:{port}")}
        assert failures(pipeline) == [code]
