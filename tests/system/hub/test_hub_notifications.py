"""Notifications, and the channels that send them."""

import shutil

import pytest

from devtools.servers.certificates import issue_certificates
from harness.program import rowtide
from harness.receivers import MailServer, WebhookReceiver
from harness.waiting import eventually, wait_until


@pytest.fixture
def receiver():
    with WebhookReceiver() as listening:
        yield listening


@pytest.mark.usefixtures("small_table")
def test_each_trouble_is_told_once_though_the_hub_and_the_receiver_fail(
    hub, on_hub, source, postgres, receiver
):
    admin = hub.admin
    admin.put("settings/alarms", {"settle_seconds": 1})
    admin.post("channels", {"name": "all", "type": "webhook", "url": f"{receiver.url}/all"})
    slack = {"name": "slack", "type": "slack", "url": f"{receiver.url}/slack"}
    admin.post("channels", slack | {"kinds": ["schema_change"]})
    pipeline = on_hub(postgres, "t")

    def told(*kinds):
        found = admin.get("notifications")["notifications"][::-1]
        assert [each["kind"] for each in found] == list(kinds), found
        return found

    role, pipeline.local.config["source"] = source.create_role("SUPERUSER")
    pipeline.run()
    receiver.status = 503
    source.execute(f"ALTER ROLE {role} NOLOGIN")
    source.execute(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'"
    )
    eventually(lambda: told("error"))
    assert pipeline.entity("t")["state"] == "error"
    metrics = admin.request("GET", "/metrics").text
    assert f'rowtide_pipeline_up{{pipeline="{pipeline.local.name}"}} 0' in metrics
    wait_until(lambda: admin.get("channels")["channels"][0]["problem"], "the channel fails")

    hub.kill()
    receiver.status = 200
    source.execute(f"ALTER ROLE {role} LOGIN")
    hub.start()
    eventually(lambda: told("error", "recovery"))
    source.execute('ALTER TABLE t ADD "<!channel>" int; INSERT INTO t VALUES (4)')
    stored = eventually(lambda: told("error", "recovery", "schema_change"))
    wait_until(lambda: receiver.bodies("/all") == stored, "the webhook has them all")
    wait_until(lambda: receiver.bodies("/slack"), "Slack has its own")
    (message,) = receiver.bodies("/slack")
    assert 'ADD COLUMN "&lt;!channel&gt;"' in message["text"]
    assert admin.get("notifications", kind="recovery")["notifications"] == [stored[1]]
    assert admin.get("notifications", pipeline="other")["notifications"] == []
    hub.stop()
    source.execute(f"DROP OWNED BY {role}")


@pytest.mark.usefixtures("small_table")
def test_a_restored_channel_gets_nothing_until_it_is_saved_again(
    hub, on_hub, postgres, receiver, tmp_path
):
    for name in ("kept", "removed"):
        hub.admin.post(
            "channels", {"name": name, "type": "webhook", "url": f"{receiver.url}/{name}"}
        )
    pipeline = on_hub(postgres, "t", follow=False)
    pipeline.save()
    hub.admin.put(f"{pipeline.path}/schedules/load", {"run": "copy", "cron": "0 3 29 2 *"})
    rowtide("backup", tmp_path / "backup", "--state", hub.state)
    hub.admin.delete("channels/removed")
    hub.stop()

    key = (hub.state / "hub.key").read_bytes()
    shutil.rmtree(hub.state)
    rowtide("restore", tmp_path / "backup", "--state", hub.state)
    (hub.state / "hub.key").write_bytes(key)
    admin = hub.start().set_up()
    admin.post(f"{pipeline.path}/schedules/load/run")
    wait_until(lambda: admin.get("notifications")["notifications"], "there is news")
    admin.patch("channels/kept", {})
    wait_until(lambda: receiver.bodies("/kept"), "the channel that was saved catches up")

    hub.stop()
    hub.start()
    kept, removed = admin.get("channels")["channels"]
    assert (kept["problem"], removed["problem"]["code"]) == (None, "channel.held")
    assert receiver.bodies("/removed") == []


def test_a_webhook_keeps_its_secrets(hub, receiver):
    admin = hub.admin
    hook = {"name": "hook", "type": "webhook", "url": f"{receiver.url}/p4th", "password": "b3arer"}
    assert admin.post("channels", hook)["origin"] == receiver.url
    admin.refused(409, "POST", "channels", hook)
    for wrong in [{"url": "file:///none"}, {"url": "no url"}, {"type": "mail"}, {"to": ["a@b"]}]:
        problem = admin.refused(400, "POST", "channels", hook | {"name": "other"} | wrong)
        assert problem["code"] == "config.channel"
    admin.refused(400, "PATCH", "channels/hook", {"password": "a\r\nInjected: 1"})
    admin.patch("channels/hook", {"kinds": ["error"]})

    hub.kill()
    hub.start()
    admin.post("channels/hook/test")
    assert receiver.bodies("/p4th")[0]["problem"]["code"] == "channel.test"
    assert receiver.headers("/p4th")["Authorization"] == "Bearer b3arer"
    receiver.status = 307
    assert "307" in admin.refused(422, "POST", "channels/hook/test")["cause"]
    assert receiver.tries == 2

    with WebhookReceiver() as elsewhere:
        problem = admin.refused(400, "PATCH", "channels/hook", {"url": elsewhere.url})
        assert problem["code"] == "channel.password_needed"
        assert not admin.patch("channels/hook", {"url": elsewhere.url, "password": ""})[
            "has_password"
        ]
        admin.post("channels/hook/test")
        assert "Authorization" not in elsewhere.headers("/")
    assert [channel["kinds"] for channel in admin.get("channels")["channels"]] == [["error"]]
    admin.get("audit")
    stored = b"".join(file.read_bytes() for file in hub.state.glob("hub.db*"))
    for secret in ["p4th", "b3arer"]:
        assert secret not in "".join(hub.replies) + hub.log and secret.encode() not in stored
    admin.delete("channels/hook")
    admin.refused(404, "POST", "channels/hook/test")


def test_mail_insists_on_tls_unless_told_not_to(hub, tmp_path):
    admin = hub.admin
    issue_certificates(tmp_path, "client")
    addresses = {"from": "hub@example.com", "to": ["ada@example.com", "bob@example.com"]}

    def cause():
        return admin.refused(422, "POST", "channels/mail/test")["cause"]

    with MailServer() as plain, MailServer(tmp_path / "server.pem", ("hub", "s3cret")) as strict:
        admin.post("channels", {"name": "mail", "type": "mail", "url": plain.url} | addresses)
        assert "STARTTLS" in cause()
        admin.patch("channels/mail", {"tls": False})
        admin.post("channels/mail/test")
        ((recipients, message),) = plain.messages
        assert recipients == addresses["to"] == [to.addr_spec for to in message["To"].addresses]
        assert message["Date"].datetime and "This is a test." in message.get_content()

        login = {"url": strict.url, "tls": True, "user": "hub", "password": "wrong"}
        admin.patch("channels/mail", login)
        assert "certificate" in cause()
        admin.patch("channels/mail", {"ca_file": str(tmp_path / "ca.pem")})
        assert "Login denied" in cause()
        admin.patch("channels/mail", {"password": "s3cret"})
        admin.post("channels/mail/test")
        assert len(strict.messages) == 1
