"""No password or key leaves in the clear, or for a server that was not checked, unless asked."""

import base64
import socket
import ssl
import struct
import threading
from contextlib import contextmanager, suppress

import pytest

from devtools.servers.certificates import issue_certificates
from harness.database import change_url
from harness.program import rowtide, text_of
from harness.relay import Relay

SECRET = "not-for-the-wire"
PASSWORD_REQUEST = b"R" + struct.pack(">ii", 8, 3)


def afar(url):
    """This address reaches our own listener on loopback, and Rowtide takes it for another host."""
    return url.replace("127.0.0.1", "0.0.0.0", 1)


@pytest.fixture
def pipeline(small_table, new_pipeline, postgres):
    return new_pipeline(postgres, "t")


def problems(pipeline, url, **settings):
    pipeline.config["targets"]["main"] = {"url": url, **settings}
    return pipeline.command("check", expect=None).problems


def assert_refused(found, code, opt_out):
    assert [problem["code"] for problem in found] == [code]
    assert opt_out in text_of(*found)


@contextmanager
def mysql_impostor(plugin, certificate=None):
    """Greets, and offers TLS if it has a certificate. Gives its port, and what it then hears."""
    heard = []
    capabilities = 0x0008_8209 | (0x800 if certificate else 0)
    flags = struct.pack("<HBHHB10x", capabilities & 0xFFFF, 45, 2, capabilities >> 16, 21)
    greeting = b"\n8.4.0\0" + bytes(4) + b"a" * 8 + b"\0" + flags + b"b" * 12 + b"\0"
    greeting += plugin.encode() + b"\0"

    def serve(listener):
        while True:
            try:
                client = listener.accept()[0]
            except OSError:
                return
            heard.append(b"")
            with client, suppress(OSError):
                client.sendall(struct.pack("<I", len(greeting)) + greeting)
                if not certificate:
                    heard.append(client.recv(1 << 16))
                    continue
                client.recv(36, socket.MSG_WAITALL)  # The request for TLS.
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(certificate)
                with context.wrap_socket(client, server_side=True) as secure:
                    heard.append(secure.recv(1 << 16))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=serve, args=[listener])
        server.start()
        try:
            yield listener.getsockname()[1], heard
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            server.join()


@pytest.mark.parametrize("side", ["mysql target", "singlestore target", "singlestore source"])
def test_mysql_logs_in_only_once_tls_is_as_asked(pipeline, tmp_path, side):
    scheme, role = side.split()
    stranger = tmp_path / "stranger"
    stranger.mkdir()
    for folder in (tmp_path, stranger):
        issue_certificates(folder, client_name="unused")
    ours = {"tls_ca_file": str(tmp_path / "ca.pem")}
    checking = [ours, {"tls": "verify-ca", **ours}, {"tls": "verify-host", **ours}]

    def heard_with(settings, certificate=None, plugin="mysql_native_password"):
        with mysql_impostor(plugin, certificate) as (port, heard):
            endpoint = {"url": f"{scheme}://ada:{SECRET}@127.0.0.1:{port}/shop", **settings}
            if role == "source":
                pipeline.config["source"] = endpoint
            else:
                pipeline.config["targets"]["main"] = endpoint
            codes = pipeline.command("check", expect=1).codes
        assert heard
        assert any(heard) or codes == ["mysql.tls"]
        return b"".join(heard)

    for settings in (*checking, {"tls": "trust"}):
        for plugin in ("mysql_native_password", "caching_sha2_password", "mysql_clear_password"):
            assert heard_with(settings, plugin=plugin) == b""
    for settings in checking:
        assert heard_with(settings, stranger / "server.pem") == b""
        assert b"ada" in heard_with(settings, tmp_path / "server.pem")
    assert b"ada" in heard_with({"tls": "off"})


def test_redshift_is_verified_before_it_gets_a_secret(pipeline, redshift_standin):
    redshift = redshift_standin
    # Another spelling of 127.0.0.1, which Rowtide takes for a name, and the certificate covers.
    named = redshift.url.replace("127.0.0.1", "127.1", 1)
    authority = str(redshift.server.ca_file)

    def refuses(url, **settings):
        redshift.reset()
        assert_refused(problems(pipeline, url, **settings), "redshift.tls_failed", "sslmode")
        assert "sql" not in dict(redshift.connection.execute("STANDIN EVENTS").fetchall())

    refuses(named)
    refuses(afar(redshift.url), sslrootcert=authority)
    assert problems(pipeline, named, sslrootcert=authority) == []
    assert problems(pipeline, named, sslmode="require") == []
    pipeline.env["SSL_CERT_FILE"] = authority
    assert problems(pipeline, named) == []
    assert problems(pipeline, named, sslmode="verify-full") == []


def test_postgres_gets_no_clear_password_from_afar(pipeline, postgres):
    def ask_for_it(_request, reply):
        return PASSWORD_REQUEST if reply.startswith(b"R") else reply

    def attempt(route, **settings):
        with Relay(change_url(postgres.url, user="ada", password=SECRET), ask_for_it) as relay:
            found = problems(pipeline, route(relay.url), **settings)
            return found, SECRET.encode() in relay.sent

    found, was_sent = attempt(afar)
    assert_refused(found, "postgres.password_in_clear", "sslmode: disable")
    assert not was_sent
    assert attempt(afar, sslmode="disable")[1]
    assert attempt(str)[1]
    assert problems(pipeline, afar(postgres.url)) == []  # SCRAM keeps the password to itself.


def test_cassandra_gets_no_clear_password_from_afar(pipeline, cassandra):
    password = cassandra.server.password.encode()
    with Relay(cassandra.url) as relay:
        found = problems(pipeline, afar(relay.url))
        assert_refused(found, "cassandra.password_in_clear", "tls: false")
        assert password not in relay.sent
        assert problems(pipeline, afar(relay.url), tls=False) == []
        assert password in relay.sent


def test_mongodb_gets_no_clear_password_from_afar(pipeline, mongodb):
    with Relay(change_url(mongodb.url, user="ada", password=SECRET)) as relay:
        found = problems(pipeline, afar(relay.url), auth_mechanism="PLAIN")
        assert_refused(found, "mongodb.password_in_clear", "tls: false")
        assert relay.sent == b""
        problems(pipeline, afar(relay.url), auth_mechanism="PLAIN", tls=False)
        assert base64.b64encode(f"\0ada\0{SECRET}".encode()) in relay.sent


def test_a_token_goes_afar_in_the_clear_only_if_the_url_says_http(hub):
    def status(url):
        return rowtide("status", "--hub", url, "--json", env={"ROWTIDE_TOKEN": SECRET}, expect=None)

    with Relay(hub.url) as relay:
        place = relay.url.removeprefix("http://")
        assert_refused(status(afar(place)).problems, "config.usage", "http://")
        assert relay.sent == b""
        for url in (place, afar(relay.url)):
            before = relay.sent.count(SECRET.encode())
            status(url)
            assert relay.sent.count(SECRET.encode()) > before
