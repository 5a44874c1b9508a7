"""Getting into the console, and what an admin manages there."""

from playwright.sync_api import expect

from harness.browser import button, choose, expect_objection, fill, row
from harness.hub import PASSWORD, Client
from harness.receivers import WebhookReceiver

OTHER_PASSWORD = " another long password "


def test_first_run_sign_out_and_sign_in_to_a_deep_link(console, hub):
    page = console.page
    page.goto("/")
    expect(page.get_by_text("rowtide setup-link")).to_be_visible()
    console.inspect("link-needed")

    page.goto(hub.setup_link)
    fill(page, {"Name": "Ada ", "Password": PASSWORD})
    console.inspect("set-up")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Create your first pipeline")).to_be_visible()
    assert "#" not in page.url

    # By keyboard alone: down the menu to the dark theme.
    button(page, "Account: ada").press("Enter")
    expect(page.get_by_role("menuitem", name="Your account")).to_be_focused()
    for key in ["ArrowDown", "ArrowDown", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    choose(page, "Account: ada", "System theme")
    choose(page, "Account: ada", "Sign out")
    expect(button(page, "Sign in")).to_be_visible()

    page.goto("/settings/audit")
    fill(page, {"Name": "ada", "Password": "not the password"})
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The name or the password is wrong.")
    console.inspect("sign-in")
    fill(page, {"Password": PASSWORD})
    page.keyboard.press("Enter")
    expect(row(page, "Wrong password")).to_contain_text("ada")
    console.inspect("audit")

    page.get_by_role("link", name="Account").click()
    fill(page, {"Current password": PASSWORD, "New password": OTHER_PASSWORD})
    button(page, "Change password").click()
    expect(page.get_by_text("Your password was changed.")).to_be_visible()
    console.inspect("account")

    # The page notices by itself when its session is ended.
    elsewhere = Client(hub).sign_in("ada", OTHER_PASSWORD)
    elsewhere.patch("users/ada", {"password": PASSWORD})
    expect(button(page, "Sign in")).to_be_visible()


def test_a_sign_in_link_works_once_and_ends_with_its_session(console, hub):
    assert hub.admin.refused(403, "POST", "session/link")["code"] == "link.needs_session"
    session = Client(hub).sign_in("admin")
    replaced, secret = (session.post("session/link")["secret"] for _ in range(2))

    console.page.goto(f"/sign-in#{secret}")
    expect(button(console.page, "Account: admin")).to_be_visible()
    assert secret not in console.page.url
    console.page.goto(f"/sign-in#{secret}")
    expect(console.page.get_by_role("alert")).to_contain_text("has been used")

    def refusal(link):
        return hub.anyone.refused(403, "POST", "session/from-link", {"secret": link})["code"]

    assert refusal(replaced) == "link.invalid"
    orphan = session.post("session/link")["secret"]
    session.delete("session")
    assert refusal(orphan) == "link.invalid"
    assert secret not in hub.log + str(hub.admin.get("audit"))


def test_users_and_tokens(console, hub):
    page = console.open("/settings/users")
    dialog = page.get_by_role("dialog")
    button(page, "New user").click()
    fill(dialog, {"Name": "grace", "Password": PASSWORD})
    dialog.get_by_label("Operator").check()
    console.inspect("new-user")
    button(dialog, "Add user").click()
    expect(row(page, "grace")).to_contain_text("Operator")
    expect(button(page, "New user")).to_be_focused()

    choose(page, "Actions for grace", "Change role")
    dialog.get_by_label("Editor").check()
    button(dialog, "Change role").click()
    expect(row(page, "grace")).to_contain_text("Editor")
    choose(page, "Actions for grace", "Set password")
    fill(dialog, {"New password": OTHER_PASSWORD})
    button(dialog, "Set password").click()
    expect(dialog).to_be_hidden()
    assert Client(hub).sign_in("grace", OTHER_PASSWORD).get("session")["role"] == "editor"
    console.inspect("users")

    choose(page, "Actions for admin", "Remove")
    button(dialog, "Remove").click()
    expect(dialog.get_by_role("alert")).to_contain_text("user.last_admin")
    page.keyboard.press("Escape")
    choose(page, "Actions for grace", "Remove")
    button(dialog, "Remove").click()
    expect(row(page, "grace")).to_be_hidden()

    page.get_by_role("link", name="Tokens").click()
    button(page, "New token").click()
    fill(dialog, {"Name": "prometheus"})
    button(dialog, "Create token").click()
    button(page, "Copy token").click()
    expect(button(page, "Copied")).to_be_visible()
    scraper = Client(hub, console.clipboard())
    assert scraper.get("session")["role"] == "viewer"
    console.inspect("tokens")
    button(page, "Revoke prometheus").click()
    button(dialog, "Revoke").click()
    expect(row(page, "prometheus")).to_be_hidden()
    scraper.refused(401, "GET", "session")


def test_channels_alarms_and_allowances(console, hub):
    page = console.open("/settings/alerts")
    dialog = page.get_by_role("dialog")
    with WebhookReceiver() as receiver:
        button(page, "New channel").click()
        dialog.get_by_label("Type").select_option("Webhook")
        fill(dialog, {"Name": "ops", "URL": f"{receiver.url}/hook", "Password": "t0ken"})
        console.inspect("new-channel")
        button(dialog, "Save channel").click()

        # The URL and the password are never shown again, and an edit keeps both.
        choose(page, "Actions for ops", "Edit")
        dialog.get_by_label("Recovery").check()
        button(dialog, "Save channel").click()
        expect(row(page, "ops")).to_contain_text("Recovery")
        choose(page, "Actions for ops", "Send a test")
        expect(page.get_by_text("ops accepted the test message.")).to_be_visible()
        assert receiver.headers("/hook")["Authorization"] == "Bearer t0ken"

    fill(page, {"Lag, in seconds": "45"})
    button(page, "Save").click()
    expect(page.get_by_text("The alarms were saved.")).to_be_visible()
    assert hub.admin.get("settings/alarms")["lag_seconds"] == 45
    console.inspect("alerts")
    choose(page, "Actions for ops", "Remove")
    button(dialog, "Remove").click()
    expect(page.get_by_text("No channels yet")).to_be_visible()

    page.get_by_role("link", name="Allowances").click()
    fill(page, {"Environment variables": "SHOP_*\n\n SALT \n", "Folders": "certs"})
    button(page, "Save").click()
    expect_objection(page, "Folders", "Entry 1 must be a path that starts with /")
    fill(page, {"Folders": "/etc/my certs\n"})
    button(page, "Save").click()
    expect(page.get_by_text("The allowances were saved.")).to_be_visible()
    saved = hub.admin.get("settings/allowances")
    assert (saved["variables"], saved["folders"]) == (["SHOP_*", "SALT"], ["/etc/my certs"])
    console.inspect("allowances")
