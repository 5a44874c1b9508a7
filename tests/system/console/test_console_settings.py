"""The settings' forms say what is wrong by the field, and their pages stay fresh."""

import re

from playwright.sync_api import expect

from harness.browser import button, choose, expect_objection, fill, row
from harness.hub import PASSWORD
from harness.receivers import MailServer, WebhookReceiver
from harness.wizard import field


def test_a_refused_value_is_explained_by_its_field(console, hub):
    page = console.page
    page.goto(hub.setup_link)
    fill(page, {"Name": "Ada Lovelace", "Password": PASSWORD})
    button(page, "Create the admin").click()
    expect_objection(page, "Name", "This must be one word or a mail address")
    expect(page.get_by_role("alert")).to_have_count(1)
    console.inspect("set-up-refused")
    fill(page, {"Name": "ada"})
    expect(page.get_by_role("alert")).to_be_hidden()
    button(page, "Create the admin").click()
    expect(button(page, "Account: ada")).to_be_visible()

    dialog = page.get_by_role("dialog")
    page.goto("/settings/users")
    button(page, "New user").click()
    expect(field(dialog, "Editor")).to_have_accessible_description(re.compile("unmasked data"))
    fill(dialog, {"Name": "ada", "Password": PASSWORD})
    button(dialog, "Add user").click()
    expect_objection(dialog, "Name", "exists already")
    console.inspect("new-user-refused")

    page.goto("/settings/alerts")
    button(page, "New channel").click()
    field(dialog, "Type").select_option("Mail")
    fill(dialog, {"Name": "on call", "URL": "mail", "From": "a@b.c", "To": "a@b.c, bob"})
    for label, words, mended in [
        ("Name", "1 to 48 letters", "on-call"),
        ("To", "Entry 2 must be a plain mail address", "a@b.c"),
        ("URL", "smtp://HOST:587", ""),
    ]:
        button(dialog, "Save channel").click()
        expect_objection(dialog, label, words)
        fill(dialog, {label: mended})


def test_a_password_is_asked_for_before_a_channel_moves(console, hub):
    with WebhookReceiver() as first, WebhookReceiver() as second:
        hook = {"name": "ops", "type": "webhook", "url": first.url, "password": "0ld"}
        hub.admin.post("channels", hook)
        page = console.open("/settings/alerts")
        dialog = page.get_by_role("dialog")

        def save_and_test(receiver):
            button(dialog, "Save channel").click()
            expect(dialog).to_be_hidden()
            hub.admin.post("channels/ops/test")
            return receiver.headers("/")["Authorization"]

        choose(page, "Actions for ops", "Edit")
        expect(dialog).to_contain_text("Leave it empty to keep it.")
        fill(dialog, {"URL": second.url})
        expect(dialog).to_contain_text("never sent to another server")
        button(dialog, "Save channel").click()
        expect_objection(dialog, "Password", f"must be given again for {second.url}")
        console.inspect("channel-moved")
        fill(dialog, {"Password": "n3w"})
        assert save_and_test(second) == "Bearer n3w"

        choose(page, "Actions for ops", "Edit")
        fill(dialog, {"URL": first.url})
        field(dialog, "Remove the stored password").check()
        assert save_and_test(first) is None


def test_an_open_page_shows_a_channels_problem_come_and_go(console, hub):
    with MailServer() as server:
        mail = {"name": "ops", "type": "mail", "url": server.url, "tls": False}
        hub.admin.post("channels", mail | {"from": "h@b.c", "to": ["ada@b.c", "bob@b.c"]})
        page = console.open("/settings/alerts")
        ops, dialog = row(page, "ops"), page.get_by_role("dialog")
        expect(ops).to_be_visible()
        server.refusals = {"bob@b.c": "550 No such user"}
        hub.admin.refused(422, "POST", "channels/ops/test")
        expect(ops).to_contain_text("bob@b.c: 550 No such user")
        console.inspect("channel-refused")

    hub.admin.patch("channels/ops", {"pipelines": ["gone"]})
    expect(ops).to_contain_text("no pipeline named gone")
    choose(page, "Actions for ops", "Edit")
    console.inspect("channel-filter")
    field(dialog, "gone (does not exist)").uncheck()
    button(dialog, "Save channel").click()
    expect(ops).not_to_contain_text("gone")


def test_an_open_page_follows_a_change_of_role(console, hub):
    hub.client("viewer")
    page = console.open("/settings/users", "editor")
    closed = page.get_by_text("This page needs the role admin")
    expect(closed).to_be_visible()
    hub.admin.patch("users/editor", {"role": "admin"})
    expect(row(page, "viewer")).to_contain_text("Viewer")
    hub.admin.patch("users/viewer", {"role": "operator"})
    expect(row(page, "viewer")).to_contain_text("Operator")
    hub.admin.patch("users/editor", {"role": "viewer"})
    expect(closed).to_be_visible()


def test_the_audit_log_is_searched_beyond_its_first_page(console, hub):
    hub.admin.post("users", {"name": "grace", "role": "viewer", "password": PASSWORD})
    hub.anyone.refused(401, "POST", "session", {"name": "grace", "password": "not it"})
    for lag in range(1, 111):
        hub.admin.put("settings/alarms", {"lag_seconds": lag})
    page = console.open("/settings/audit")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(100)
    fill(page, {"Search the audit log": "GRACE"})
    expect(rows).to_contain_text(["Wrong password", "Create user"])
    console.inspect("audit-searched")
    fill(page, {"Search the audit log": "wrong password grace"})
    expect(rows).to_have_count(1)
    fill(page, {"Search the audit log": "grace %"})
    expect(page.get_by_text("No entry has all of these words")).to_be_visible()
    fill(page, {"Search the audit log": "set alarm"})
    button(page, "Show older").click()
    expect(rows).to_have_count(110)
