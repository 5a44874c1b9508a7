"""A channel shows whatever keeps it from delivering, on real mail and HTTPS servers."""

import pytest

from devtools.servers.certificates import issue_certificates
from harness.receivers import MailServer, WebhookReceiver
from harness.waiting import eventually, wait_until

ADA, BOB = "ada@example.com", "bob@example.com"


def problem_of(hub):
    (channel,) = hub.admin.get("channels")["channels"]
    return channel["problem"]


@pytest.fixture
def notify(hub, on_hub, postgres, small_table):
    """Has the hub post one notification, which names the schedule `name`."""
    pipeline = on_hub(postgres, "t", follow=False)
    pipeline.save()

    def post(name):
        path = f"{pipeline.path}/schedules/{name}"
        hub.admin.put(path, {"run": "copy", "cron": "0 3 29 2 *"})
        hub.admin.post(f"{path}/run")
        wait_until(lambda: name in str(hub.admin.get("notifications")), "it is posted")

    return post


@pytest.mark.parametrize("answer", ["550 5.1.1 No such user", "450 4.2.0 Try later"])
def test_a_refused_recipient_shows_and_holds_up_nobody(hub, notify, tmp_path, answer):
    issue_certificates(tmp_path, "client")
    names = ["first_run", "second_run"]

    def expect_mail(address):
        told = [text for text in server.texts_for(address) if "This is a test" not in text]
        assert [name for text in told for name in names if name in text] == names

    def expect_refusal():
        problem = problem_of(hub) or {}
        assert (problem.get("code"), problem.get("cause")) == (
            "channel.recipient_refused",
            f"{BOB}: {answer}",
        )

    with MailServer(tmp_path / "server.pem", ("hub", "s3cret")) as server:
        channel = {"name": "mail", "type": "mail", "url": server.url, "to": [BOB, ADA]}
        login = {"user": "hub", "password": "s3cret", "ca_file": str(tmp_path / "ca.pem")}
        hub.admin.post("channels", channel | login | {"from": "hub@example.com"})
        server.refusals = {BOB: answer, ADA: answer}
        assert "every recipient" in hub.admin.refused(422, "POST", "channels/mail/test")["summary"]
        server.refusals = {BOB: answer}
        assert BOB in hub.admin.refused(422, "POST", "channels/mail/test")["cause"]
        expect_refusal()
        assert len(server.texts_for(ADA)) == 1

        for name in names:
            notify(name)
        eventually(lambda: expect_mail(ADA))
        # A mail that a stop cuts short is sent again. The hub leaves only once it has its answer.
        wait_until(lambda: server.ended_mails == len(server.messages), "the hub has the answers")
        hub.stop()
        hub.start()
        eventually(expect_refusal)
        assert server.texts_for(BOB) == []

        server.refusals = {}
        hub.admin.patch("channels/mail", {})
        eventually(lambda: expect_mail(BOB))
        expect_mail(ADA)
        assert problem_of(hub) is None
    assert "s3cret" not in "".join(hub.replies) + hub.log


def test_a_webhook_with_a_private_authority(hub, notify, tmp_path):
    issue_certificates(tmp_path, "client")
    with WebhookReceiver(tmp_path / "server.pem") as receiver:
        hook = {"name": "hook", "type": "webhook", "url": receiver.url, "password": "b3arer"}
        hub.admin.post("channels", hook)
        notify("first_run")
        wait_until(lambda: problem_of(hub), "the channel fails")
        assert "private authority" in problem_of(hub)["fix"]
        assert receiver.tries == 0

        hub.admin.patch("channels/hook", {"ca_file": str(tmp_path / "none.pem")})
        assert "PEM file" in hub.admin.refused(422, "POST", "channels/hook/test")["fix"]
        hub.admin.patch("channels/hook", {"ca_file": str(tmp_path / "ca.pem")})
        wait_until(lambda: "first_run" in str(receiver.bodies("/")), "it catches up")
        assert receiver.headers("/")["Authorization"] == "Bearer b3arer"
        assert problem_of(hub) is None


def test_a_filter_on_a_missing_pipeline_is_never_healthy(hub, on_hub, postgres, small_table):
    pipeline = on_hub(postgres, "t")
    name = pipeline.local.name
    hook = {"name": "hook", "type": "webhook", "url": hub.url, "pipelines": [name]}
    problem = hub.admin.post("channels", hook)["problem"]
    assert (problem["code"], name in problem["cause"]) == ("channel.unknown_pipeline", True)
    pipeline.save()
    assert problem_of(hub) is None

    miscased = {"pipelines": [name.upper()]}
    assert name in hub.admin.refused(400, "PATCH", "channels/hook", miscased)["fix"]
    hub.admin.refused(400, "POST", "channels", hook | miscased | {"name": "other"})
    problem = hub.admin.patch("channels/hook", {"pipelines": [name, "shpo"]})["problem"]
    assert problem["cause"] == "The hub has no pipeline named shpo."

    hub.admin.delete(pipeline.path)
    assert problem_of(hub)["summary"] == "This channel sends nothing."
