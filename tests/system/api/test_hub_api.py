"""Every route that the OpenAPI file describes: who may call it, and what bad input does to it."""

import os
import random
import re
from urllib.parse import urlsplit

import pytest

from harness.fuzzing import Fuzzer
from harness.hub import PASSWORD, ROLES, Client, Hub
from harness.hub_pipeline import HubPipeline
from harness.receivers import WebhookReceiver

# Said here a second time, so that no route can lower its own bar unseen.
FOR_ANYONE = {
    *["get_health", "get_openapi", "get_setup", "get_setup_page", "set_up", "sign_in"],
    "sign_in_by_link",
}
VIEWERS_WRITES = {
    "sign_out",
    "change_password",
    "create_token",
    "revoke_token",
    "create_sign_in_link",
}
OPERATORS_WRITES = {
    *["wait_for_entities"],
    *["start_entities", "pause_entities", "copy_entities", "check_pipeline", "verify_entities"],
    *["retry_quarantine", "cancel_job", "connect_pause", "connect_resume", "connect_stop"],
    *["connect_restart", "connect_restart_task", "connect_reset_topics", "restart_pipeline"],
    *["run_schedule", "preview_start"],
}
EDITORS_READS = {"get_allowances", "list_queries", "list_query_connections"}


def least_role(method, path, name):
    if name in FOR_ANYONE:
        return "anyone"
    if re.match("/api/v1/(users|audit|channels)", path):
        return "admin"
    if method == "GET":
        return "editor" if name in EDITORS_READS else "viewer"
    if path.startswith("/api/v1/settings"):
        return "admin"
    if name in VIEWERS_WRITES:
        return "viewer"
    return "operator" if name in OPERATORS_WRITES else "editor"


def test_every_route_admits_its_role_and_no_lower(hub):
    ladder = ["anyone", *ROLES]
    clients = {"anyone": hub.anyone} | {role: hub.client(role) for role in ROLES}
    forger = Client(hub, hub.admin.token[:-1] + "x")
    misled_browser = Client(hub).sign_in("admin")
    del misled_browser.http.headers["X-CSRF-Token"]

    def verdict(client, method, path, **options):
        url = re.sub("{[^}]+}", "nothing", path)
        with client.request(method, url, stream=True, **options) as response:
            assert response.status_code < 500
            if response.status_code < 400:
                return "admitted"
            assert "http.no_route" not in response.text
            gate = re.search(r"auth\.(required|forbidden|csrf)", response.text)
            return f"{response.status_code} {gate[1]}" if gate else "admitted"

    names = []
    for path, operations in hub.anyone.get("openapi.json")["paths"].items():
        for method, operation in operations.items():
            route = method.upper(), path
            names.append(operation["operationId"])
            least = least_role(*route, names[-1])
            assert operation["x-role"] == least, route
            for role, client in clients.items():
                refusal = "401 required" if role == "anyone" else "403 forbidden"
                wanted = "admitted" if ladder.index(role) >= ladder.index(least) else refusal
                assert verdict(client, *route) == wanted, (role, route)
            if least == "anyone":
                continue
            assert verdict(forger, *route) == "401 required", route
            wanted = "admitted" if method == "get" else "403 csrf"
            assert verdict(misled_browser, *route) == wanted, route
            by_basic = verdict(hub.anyone, *route, auth=("any", hub.admin.token))
            assert (by_basic == "admitted") is ({"basic": []} in operation["security"]), route
    assert len(set(names)) == len(names)
    assert set(names) > FOR_ANYONE | VIEWERS_WRITES | OPERATORS_WRITES


def test_an_event_stream_ends_with_its_sign_in(hub):
    viewer = hub.client("viewer")
    with viewer.request("GET", "events", stream=True, expect=200) as stream:
        lines = stream.iter_lines()
        assert next(lines).startswith(b"event: ")
        hub.admin.delete("users/viewer")
        assert len(list(lines)) < 10


@pytest.mark.usefixtures("small_table")
@pytest.mark.parametrize("examples", [5, pytest.param(60, marks=pytest.mark.long)])
def test_fuzzing_finds_no_failure_and_no_secret(new_pipeline, source, postgres, kafka, examples):
    seed = 1717 if examples < 10 else int(os.getenv("ROWTIDE_TEST_SEED", random.randrange(10**9)))
    print(f"ROWTIDE_TEST_SEED={seed}")
    local = new_pipeline(postgres, "t")
    with WebhookReceiver() as receiver, Hub(local.file.parent, "--kafka", kafka.url) as hub:
        pipeline = HubPipeline(hub, local).run()
        fuzzer = Fuzzer(pipeline, f"{receiver.url}/h00k")
        hub.replies.clear()  # Those that gave the tokens.
        fuzzer.run(examples, seed)
        hub.stop()
        shown = "".join(hub.replies) + hub.log

    reached = [name for name, statuses in fuzzer.statuses.items() if min(statuses) < 300]
    assert len(reached) > len(fuzzer.statuses) / 2, fuzzer.statuses
    assert "[internal]" not in shown
    passwords = [urlsplit(each.url).password for each in (source, postgres)]
    for secret in [*passwords, PASSWORD, pipeline.api.token, "h00k", "$argon2"]:
        assert secret not in shown
