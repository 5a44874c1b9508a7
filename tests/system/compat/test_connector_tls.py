"""A connector's TLS properties, with key stores that Java's keytool has made."""

import pytest

from devtools.servers import start
from devtools.servers.kafka import USER
from harness.database import Database
from harness.key_stores import PASSWORD, der_authority, key_store, trust_store
from harness.observed import ObservedDatabase


def failures(connector, changes):
    """The codes of what `check` finds with these properties."""
    usual = connector.properties
    connector.properties = usual | changes
    result = connector.command("check", expect=None)
    connector.properties = usual
    assert PASSWORD not in result.output
    return set(result.codes)


def stores(server, folder, kind):
    return {
        "database.ssl.mode": "verify-full",
        "database.ssl.truststore": trust_store(server, folder, kind.removeprefix("old-")),
        "database.ssl.truststore.password": PASSWORD,
        "database.ssl.keystore": key_store(server, folder, kind),
        "database.ssl.keystore.password": PASSWORD,
    }


def test_singlestore(new_connector, kafka, tmp_path):
    with start("singlestore", tls=True) as server, ObservedDatabase(server) as database:
        database.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
        connector = new_connector(database, stores(server, tmp_path, "jks"))
        connector.catch_up()
        assert connector.events() == ["r1"]

        pkcs12 = stores(server, tmp_path, "pkcs12")
        stranger = {"database.ssl.truststore": str(kafka.ca_file)}
        for works in (
            pkcs12 | {"database.ssl.mode": "verify_ca"},
            {"database.ssl.keystore": key_store(server, tmp_path, "old-pkcs12")},
            {"database.ssl.truststore.password": ""},
            {"database.ssl.truststore": "", "database.ssl.server.cert": str(server.ca_file)},
            stranger | {"database.ssl.server.cert": der_authority(server, tmp_path)},
            stranger | {"database.ssl.mode": "trust"},
        ):
            assert not failures(connector, works), works
        for refused in (
            {"database.ssl.mode": ""},
            {"database.ssl.keystore": ""},
            stranger | {"database.ssl.mode": "verify-ca"},
        ):
            assert failures(connector, refused), refused

        (tmp_path / "short.jks").write_bytes((tmp_path / "client.jks").read_bytes()[:100])
        for unreadable in (
            {"database.ssl.truststore.password": "wrong"},
            {"database.ssl.keystore.password": "wrong"},
            pkcs12 | {"database.ssl.keystore.password": "wrong"},
            {"database.ssl.keystore": "short.jks"},
            {"database.ssl.keystore": "trust.jks"},
        ):
            assert failures(connector, unreadable) == {"tls.bad_file"}, unreadable


@pytest.mark.long
def test_postgres(new_connector, kafka, tmp_path):
    with start("postgres", tls=True) as server, Database(server) as database:
        database.execute("CREATE TABLE t (id int PRIMARY KEY)")
        connector = new_connector(
            database,
            {
                "database.sslmode": "verify-full",
                "database.sslrootcert": der_authority(server, tmp_path),
                "database.sslkey": key_store(server, tmp_path, "p12"),
                "database.sslpassword": PASSWORD,
            },
        )
        connector.catch_up()
        assert failures(connector, {"database.sslrootcert": str(kafka.ca_file)})
        assert failures(connector, {"database.sslkey": ""})


@pytest.mark.parametrize("protocol", ["SSL", pytest.param("SASL_SSL", marks=pytest.mark.long)])
def test_kafka(new_connector, source, small_table, kafka, tmp_path, protocol):
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    security = {
        "bootstrap.servers": f"{protocol}://127.0.0.1:{kafka.ports[protocol]}",
        "security.protocol": protocol,
        "ssl.truststore.location": trust_store(kafka, tmp_path, "jks"),
        "ssl.truststore.password": PASSWORD,
        "ssl.keystore.location": key_store(kafka, tmp_path, "pkcs12") if protocol == "SSL" else "",
        "ssl.keystore.password": PASSWORD,
        "sasl.mechanism": "PLAIN",
        "sasl.jaas.config": f'{module} required username={USER} password="{kafka.password}";',
    }
    connector = new_connector(source, {f"producer.override.{k}": v for k, v in security.items()})
    connector.flags = []
    connector.copy()
    assert connector.events() == ["r1", "r2", "r3"]
