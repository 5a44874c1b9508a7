"""The hub as a server: its limits, HTTPS, its address, and its log.

tests/unit/http has the cases that need shorter time limits.
"""

import json
import socket
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest
import requests

from devtools.servers.certificates import issue_certificates
from devtools.servers.server import HOST
from harness.hub import PASSWORD, Client, Hub
from harness.program import rowtide
from harness.waiting import PATIENCE, eventually

JSON = {"Content-Type": "application/json"}


def connect(hub, sent=b""):
    connection = socket.create_connection((HOST, hub.port), PATIENCE)
    connection.sendall(sent)
    return connection


def refusal_on(connection):
    with connection, HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.load(response)["problems"][0]["code"]


def test_bad_requests_are_refused_with_their_cause(hub):
    admin = hub.admin

    def code(status, data, headers=JSON):
        return admin.refused(status, "PUT", "settings/alarms", data=data, headers=headers)["code"]

    limit = 4 << 20
    admin.put("settings/alarms", data='{"lag_seconds": 7}'.ljust(limit), headers=JSON)
    assert code(413, "{}".ljust(limit + 1)) == "http.body_too_large"
    assert code(413, iter([b" " * limit, b"{}"])) == "http.body_too_large"
    assert code(400, "[" * 32 + "]" * 32) == "request.invalid"
    assert code(400, "[" * 33 + "]" * 33) == code(400, "[" * limit) == "json.too_deep"
    assert code(400, json.dumps(dict.fromkeys(range(4097)))) == "json.too_wide"
    for malformed in [b"{", b"{} {}", b'{"a": "\xff"}', b'{"a": 1e999}', "{}".encode("utf-16")]:
        assert code(400, malformed) == "json.malformed"
    for number in [0, 1.5, "1", None, 2**63, 2**64]:
        assert code(400, json.dumps({"lag_seconds": number})) == "request.invalid"
    assert code(415, {"lag_seconds": 1}, headers={}) == "request.media_type"
    assert code(431, "{}", JSON | {"Padding": "x" * (32 << 10)}) == "http.header_too_large"
    assert admin.get("settings/alarms")["lag_seconds"] == 7

    as_saved_by_notepad = '\ufeff{\r\n"lag_seconds": 8\r\n}\r\n'.encode()
    headers = {"content-type": "Application/JSON; charset=UTF-8", "Padding": "x" * (31 << 10)}
    assert admin.put("settings/alarms", data=as_saved_by_notepad, headers=headers)
    assert admin.get("settings/alarms")["lag_seconds"] == 8

    assert admin.refused(400, "GET", "audit?limt=1")["fix"] == "Did you mean limit?"
    assert admin.refused(400, "GET", "audit?before=%FF")
    assert admin.refused(404, "GET", "nothing")["code"] == "http.no_route"
    assert admin.request("PUT", "users", expect=405).headers["Allow"] == "GET, POST"
    assert refusal_on(connect(hub, b"hello\r\n\r\n")) == (400, "http.malformed")


def test_connections_past_the_limit_are_told_so(hub):
    with ExitStack() as held:
        for _ in range(256):
            held.enter_context(connect(hub, b"GET /healthz HTTP/1.1\r\n"))
        assert refusal_on(connect(hub)) == (503, "http.too_many_connections")
    assert eventually(lambda: Client(hub).get("/healthz")) == {"ok": True}


@pytest.mark.long
def test_slow_clients_are_sent_away(hub):
    no_head = connect(hub, b"GET /healthz HTTP/1.1\r\n")
    no_body = connect(hub, b"POST /api/v1/session HTTP/1.1\r\nContent-Length: 2\r\n\r\n{")
    hub.anyone.get("/healthz")
    assert refusal_on(no_head) == refusal_on(no_body) == (408, "http.too_slow")


def test_https_uses_the_given_certificate(tmp_path):
    issue_certificates(tmp_path, "client")
    certificate = ["--tls-cert", tmp_path / "server.pem"]
    with Hub(tmp_path, *certificate, ca_file=tmp_path / "ca.pem") as hub:
        assert hub.setup_link.startswith("https://")
        assert [cookie.secure for cookie in hub.set_up().http.cookies] == [True]
        hub.anyone.refused(413, "POST", "session", data=b" " * (5 << 20))
        assert refusal_on(connect(hub, b"GET / HTTP/1.1\r\n\r\n")) == (400, "http.needs_tls")
        with pytest.raises(requests.exceptions.SSLError):
            Client(hub).request("GET", "/healthz", verify=True)
        hub.stop()

    serve = ["serve", "--json", "--state", hub.state, "--listen", "0", *certificate, "--tls-key"]
    for key in ["client.key", "missing.key"]:
        result = rowtide(*serve, tmp_path / key, expect=2)
        assert result.codes == ["config.tls"] and key in result.complaint


def test_an_address_that_cannot_be_used_leaves_no_state(hub, tmp_path):
    serve = ["serve", "--json", "--state", tmp_path / "other", "--listen"]
    assert rowtide(*serve, hub.port, expect=1).codes == ["http.cannot_listen"]
    for address in ["localhost", ":1", "127.0.0.1:65536", "http://127.0.0.1:1"]:
        assert rowtide(*serve, address, expect=2).codes == ["config.listen"]
    assert not (tmp_path / "other").exists()
    assert "127.0.0.1:1717" in rowtide("serve", "--help").stdout


def test_every_line_of_a_json_log_is_an_object(tmp_path):
    with Hub(tmp_path, "--log-format", "json") as hub:
        hub.admin.post("users", {"name": "ada", "role": "viewer", "password": PASSWORD})
        lines = [json.loads(line) for line in hub.log.splitlines()]
        assert lines[-1].keys() == {"time", "level", "subject", "message"}
        assert lines[-1]["subject"] == "audit" and "ada" in lines[-1]["message"]

        serve = ["serve", "--state", hub.state, "--listen", "0"]
        failure = json.loads(rowtide(*serve, expect=1, env={"ROWTIDE_LOG_FORMAT": "json"}).stderr)
        assert (failure["level"], failure["problem"]["code"]) == ("error", "state.locked")
