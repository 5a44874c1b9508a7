"""Set-up, sessions, tokens, users and the audit log."""

import json
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from harness.hub import PASSWORD, Client, Hub
from harness.program import rowtide
from harness.waiting import eventually

OTHER_PASSWORD = "another long password"


def expire(hub, collection, key="%"):
    """Moves records' ends into the past, which spares the test half a day."""
    with closing(sqlite3.connect(hub.state / "hub.db")) as store, store:
        changed = store.execute(
            """UPDATE records SET value = json_set(value, '$.expires', '2001-01-01T00:00:00Z')
               WHERE collection = ? AND key LIKE ?""",
            (collection, key),
        )
        assert changed.rowcount > 0


def test_the_set_up_link_works_once(hub):
    secret = hub.setup_link.partition("#")[2]
    body = {"secret": secret, "name": "Ada", "password": PASSWORD}
    assert hub.anyone.get("setup") == {"needed": True}
    assert 'id="root"' in hub.anyone.request("GET", hub.setup_link[len(hub.url) :]).text
    hub.anyone.refused(401, "POST", "session", {"name": "admin", "password": "admin"})
    assert hub.anyone.refused(403, "POST", "setup", body | {"secret": "0" * 64})
    assert "12" in hub.anyone.refused(400, "POST", "setup", body | {"password": "short"})["summary"]

    with ThreadPoolExecutor(4) as pool:
        tries = pool.map(lambda _: Client(hub).request("POST", "setup", body), range(4))
    assert sorted(response.status_code for response in tries) == [201, 403, 403, 403]
    assert Client(hub).sign_in("ADA").get("session")["user"] == "ada"
    assert secret not in hub.log

    hub.stop()
    assert hub.start().setup_link is None
    assert hub.anyone.get("setup") == {"needed": False}


def test_a_locked_out_admin_gets_back_in_from_the_machine(hub):
    old_token = hub.admin
    old_session = Client(hub).sign_in("admin")
    expired = rowtide("setup-link", "--state", hub.state).stdout.strip()
    expire(hub, "settings", "setup")
    body = {"secret": expired.partition("#")[2], "name": "admin", "password": OTHER_PASSWORD}
    assert hub.anyone.refused(403, "POST", "setup", body)["code"] == "setup.bad_link"

    link = rowtide("setup-link", "--state", hub.state).stdout.strip()
    assert link.startswith(hub.url)
    hub.set_up(link, password=OTHER_PASSWORD)
    assert Client(hub).sign_in("admin", OTHER_PASSWORD).get("session")["role"] == "admin"
    old_session.refused(401, "GET", "session")
    old_token.refused(401, "GET", "session")
    nowhere = rowtide("setup-link", "--json", "--state", hub.state / "nowhere", expect=1)
    assert nowhere.codes == ["hub.no_state"]


def test_a_session_resists_forgery_and_ends(hub):
    hub.set_up()
    browser = Client(hub)
    credentials = {"name": "admin", "password": PASSWORD}
    response = browser.request("POST", "session", credentials, expect=201)
    assert {"HttpOnly", "SameSite=Strict"} <= set(response.headers["Set-Cookie"].split("; "))

    def forged(method, path, body, **headers):
        return browser.refused(403, method, path, body, headers=headers)["code"] == "auth.csrf"

    assert forged("POST", "tokens", {"name": "x"})
    assert forged("POST", "tokens", {"name": "x"}, **{"X-CSRF-Token": "0" * 64})
    browser.keep(browser.get("session"))
    assert forged("POST", "tokens", {"name": "x"}, Origin="http://elsewhere.invalid")
    assert forged("POST", "tokens", {"name": "x"}, **{"Sec-Fetch-Site": "same-site"})
    assert forged("POST", "session", credentials, Origin="null")
    assert browser.get("tokens") == {"tokens": []}
    browser.post("tokens", {"name": "x"}, headers={"Origin": hub.url})

    hub.kill()
    hub.start()
    cookies = browser.http.cookies.copy()
    browser.delete("session")
    browser.refused(401, "GET", "session", cookies=cookies)
    browser.sign_in("admin")
    expire(hub, "sessions")
    assert "expired" in browser.refused(401, "GET", "session")["cause"]


def test_a_new_password_ends_other_sessions(hub):
    hub.client("viewer")
    here, there = Client(hub).sign_in("viewer"), Client(hub).sign_in("viewer")
    here.refused(403, "PUT", "session/password", {"current": "wrong", "password": OTHER_PASSWORD})
    there.get("session")
    here.keep(here.put("session/password", {"current": PASSWORD, "password": OTHER_PASSWORD}))
    there.refused(401, "GET", "session")
    assert here.get("session")["user"] == "viewer"

    hub.admin.patch("users/viewer", {"password": PASSWORD})
    here.refused(401, "GET", "session")
    there.sign_in("viewer")


def test_a_token_has_no_more_than_its_user_and_can_be_revoked(hub):
    editor = hub.client("editor")
    session = Client(hub).sign_in("editor")
    assert session.refused(403, "POST", "tokens", {"name": "x", "role": "admin"})
    assert editor.refused(403, "POST", "tokens", {"name": "x"})["code"] == "token.needs_session"
    made = session.post("tokens", {"name": "graphs", "role": "viewer", "days": 1})
    graphs = Client(hub, made["secret"])
    assert graphs.get("session")["role"] == "viewer"
    Client(hub, made["secret"][:-1] + "x").refused(401, "GET", "session")

    listed = {token["name"]: token for token in session.get("tokens")["tokens"]}
    assert listed.keys() == {"tests", "graphs"}
    assert listed["graphs"]["last_used"] >= made["created"]
    graphs.refused(404, "DELETE", f"tokens/{listed['tests']['id']}")
    hub.client("viewer").refused(404, "DELETE", f"tokens/{made['id']}")
    hub.admin.patch("users/editor", {"role": "operator"})
    assert editor.get("session")["role"] == "operator"

    expire(hub, "tokens", made["id"])
    graphs.refused(401, "GET", "session")
    hub.admin.delete(f"tokens/{listed['tests']['id']}")
    editor.refused(401, "GET", "session")

    # A new user of an old name inherits nothing.
    hub.admin.delete("users/viewer")
    hub.admin.post("users", {"name": "viewer", "role": "admin", "password": PASSWORD})
    hub.client("viewer").refused(401, "GET", "session")


def test_a_refused_change_to_users_changes_nothing(hub):
    admin = hub.admin
    before = admin.get("users")
    user = {"name": "ADMIN", "role": "viewer", "password": OTHER_PASSWORD}
    assert admin.refused(409, "POST", "users", user)["code"] == "user.exists"
    for name in ["a b", "bob\n", ""]:
        admin.refused(400, "POST", "users", user | {"name": name})
    assert admin.refused(400, "PATCH", "users/admin", {"rol": "x"})["fix"] == "Did you mean role?"
    demotion = {"role": "editor", "password": OTHER_PASSWORD}
    assert admin.refused(409, "PATCH", "users/admin", demotion)["code"] == "user.last_admin"
    assert admin.refused(409, "DELETE", "users/admin")["code"] == "user.last_admin"
    admin.refused(404, "DELETE", "users/nobody")
    assert admin.get("users") == before
    Client(hub).sign_in("admin")


def test_guessing_is_slowed_alike_for_any_name(hub):
    admin = hub.admin
    for name in ["nobody", "admin"]:
        body = {"name": name, "password": "a wrong guess"}
        with ThreadPoolExecutor(8) as pool:
            guesses = [pool.submit(Client(hub).request, "POST", "session", body) for _ in range(8)]
        responses = sorted((guess.result() for guess in guesses), key=lambda r: r.status_code)
        assert [response.status_code for response in responses] == [401] * 5 + [429] * 3
        assert responses[-1].headers["Retry-After"] == "1"
    assert admin.get("session")["user"] == "admin"
    eventually(lambda: Client(hub).sign_in("admin"))

    entries = admin.get("audit")["entries"]
    assert [e["subject"] for e in entries if e["action"] == "failed_sign_in"] == ["admin"] * 5


def test_the_audit_log_says_who_changed_what(hub):
    admin = hub.admin
    hub.client("editor").refused(403, "DELETE", "users/admin")
    admin.patch("users/editor", {"role": "viewer", "password": OTHER_PASSWORD})
    allowed = admin.put("settings/allowances", {"variables": ["SHOP_*"]})
    assert allowed == admin.get("settings/allowances")
    assert allowed["variables"] == ["SHOP_*"] and not allowed["programs"]

    entries = admin.get("audit")["entries"]
    assert [(entry["user"], entry["action"]) for entry in reversed(entries)] == [
        ("", "setup_link"),
        ("admin", "set_up"),
        ("admin", "create_token"),
        ("admin", "create_user"),
        ("editor", "sign_in"),
        ("editor", "create_token"),
        ("admin", "change_user"),
        ("admin", "set_allowances"),
    ]
    assert json.loads(entries[0]["detail"]) == allowed
    change = entries[1]
    assert (change["subject"], change["detail"]) == ("editor", "role viewer, new password")
    assert change["address"] == "127.0.0.1" and change["token"] in admin.token
    assert admin.get("audit", before=change["id"], limit=2)["entries"] == entries[2:4]


def test_the_store_is_of_no_use_without_its_key(tmp_path):
    key = tmp_path / "elsewhere.key"
    with Hub(tmp_path, "--key-file", key) as hub:
        hub.set_up()
        serve = ["serve", "--json", "--state", hub.state, "--listen", "0", "--key-file", key]
        assert rowtide(*serve, expect=1).codes == ["state.locked"]
        hub.stop()
        assert b"$argon2id$" in (hub.state / "hub.db").read_bytes()
        for private in (key, hub.state / "hub.db"):
            assert stat.S_IMODE(private.stat().st_mode) == 0o600

        right = key.read_text()
        key.unlink()
        assert "No such file" in rowtide(*serve, expect=1).complaint
        key.write_text("1" * 64)
        assert "another key" in rowtide(*serve, expect=1).complaint
        key.write_text("not a key")
        assert "64 hexadecimal" in rowtide(*serve, expect=1).complaint
        key.write_bytes(right.upper().strip().encode() + b"\r\n")
        Client(hub.start()).sign_in("admin")


def test_a_restore_brings_back_no_access(hub, tmp_path):
    tokens = [hub.client(role).token for role in ("admin", "editor", "operator")]
    session = Client(hub).sign_in("admin")
    sign_in_link = session.post("session/link")
    setup_link = rowtide("setup-link", "--state", hub.state).stdout.strip()
    rowtide("backup", tmp_path / "backup", "--state", hub.state)
    hub.admin.delete("users/operator")
    hub.admin.patch("users/editor", {"role": "viewer", "password": "a better password"})
    hub.stop()

    key = (hub.state / "hub.key").read_bytes()
    shutil.rmtree(hub.state)
    told = rowtide("restore", tmp_path / "backup", "--state", hub.state).stdout
    assert "setup-link" in told
    assert "editor had the role editor" in told
    assert sorted(file.name for file in hub.state.iterdir() if file.name != "store.db") == [
        "hub.db"
    ]
    (hub.state / "hub.key").write_bytes(key)
    hub.start()

    for client in (session, *(Client(hub, token) for token in tokens)):
        assert client.refused(401, "GET", "session")["code"] == "auth.required"
    for name in ("admin", "editor", "operator"):
        hub.anyone.refused(401, "POST", "session", {"name": name, "password": PASSWORD})
    hub.anyone.refused(403, "POST", "session/from-link", sign_in_link)
    old_link = {"secret": setup_link.partition("#")[2], "name": "x", "password": PASSWORD}
    hub.anyone.refused(403, "POST", "setup", old_link)

    assert hub.anyone.get("setup") == {"needed": True}
    admin = hub.set_up()
    admin.patch("users/editor", {"password": "a third password"})
    assert Client(hub).sign_in("editor", "a third password").get("session")["role"] == "viewer"
    assert "had the role operator" in str(admin.get("audit"))
