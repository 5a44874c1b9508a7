"""Copies and comparisons that a hub starts by the clock."""

import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from harness.waiting import eventually, wait_until

pytestmark = pytest.mark.usefixtures("small_table")

YEARLY = "0 3 29 2 *"


def soon(seconds=3):
    """A slow machine may miss the moment, and then has it a minute later."""
    return f"{int(time.time() + seconds) % 60} * * * * *"


def put(pipeline, name, params=None, **settings):
    return pipeline.api.put(f"{pipeline.path}/schedules/{name}", settings, params=params)


def told(pipeline, code):
    """Waits for a notification, and returns the newest."""

    def newest():
        all_told = pipeline.api.get("notifications")["notifications"]
        found = [each for each in all_told if each["problem"]["code"] == code]
        assert found, all_told
        return found[0]

    return eventually(newest)


def test_both_kinds_fire_by_the_clock_and_tell_their_results(on_hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1), (2)")
    pipeline = on_hub(postgres, "t", "u")
    pipeline.save()
    pipeline.post("start", entities=[{"table": "t"}])
    pipeline.wait_until_active()
    put(pipeline, "load", run="copy", cron=soon(), tables=["u"])
    put(pipeline, "check", run="verify", cron=soon(), tables=["t"], time_zone="Asia/Kolkata")

    copied, verified = told(pipeline, "schedule.copied"), told(pipeline, "schedule.verified")
    assert (copied["kind"], verified["kind"]) == ("schedule", "schedule")
    assert copied["problem"]["summary"] == "The scheduled copy load wrote 2 rows of 1 table."
    assert "found 3 rows of 1 table equal" in verified["problem"]["summary"]
    assert postgres.count("u") == 2

    postgres.delete("t", 1)
    pipeline.post("schedules/check/run")
    differences = told(pipeline, "schedule.differences")
    assert (differences["kind"], differences["entities"]) == ("error", ["public.t -> main"])
    assert "missing: 1," in differences["problem"]["cause"]
    states = {
        each["name"]: each["last"]["state"] for each in pipeline.get("schedules")["schedules"]
    }
    assert states == {"check": "failed", "load": "ok"}

    pipeline.post("pause")
    put(pipeline, "wrong", run="copy", cron=YEARLY)
    pipeline.post("start", entities=[{"table": "t"}])
    pipeline.post("schedules/wrong/run")
    assert "public.t is running" in told(pipeline, "schedule.failed")["problem"]["summary"]
    pipeline.wait_for("t", state="active")


def test_a_time_that_passed_while_the_hub_was_down_is_made_up(on_hub, hub, postgres):
    pipeline = on_hub(postgres, "t", follow=False)
    pipeline.save()

    def stopped_in_time():
        put(pipeline, "load", run="copy", cron=YEARLY)
        due = datetime.fromisoformat(put(pipeline, "load", run="copy", cron=soon())["next"][0])
        hub.stop()
        is_in_time = datetime.now(UTC) < due
        wait_until(lambda: datetime.now(UTC) > due, "its time has passed")
        hub.start()
        assert is_in_time
        return due

    due = eventually(stopped_in_time)
    told(pipeline, "schedule.copied")
    (schedule,) = pipeline.get("schedules")["schedules"]
    assert (datetime.fromisoformat(schedule["last"]["started"]) - due).total_seconds() < 60
    assert postgres.count("t") == 3


def test_one_schedule_waits_for_anothers_job(on_hub, source, postgres):
    schedules = {name: {"run": name, "cron": YEARLY} for name in ("copy", "verify")}
    pipeline = on_hub(postgres, "t", schedules=schedules)
    pipeline.local.set(copy={"delay": "2s"})
    pipeline.save()
    pipeline.post("schedules/copy/run")
    wait_until(lambda: pipeline.get("jobs")["jobs"], "the copy has begun")
    pipeline.post("schedules/verify/run")
    assert "3 rows" in told(pipeline, "schedule.verified")["problem"]["summary"]


def test_emptying_is_confirmed_once_by_an_editor(on_hub, hub, source, postgres):
    pipeline = on_hub(postgres, "t")
    pipeline.save()
    pipeline.job("copy")
    source.execute("DELETE FROM t WHERE id = 1; CREATE TABLE u (id int PRIMARY KEY)")
    refill = {"run": "copy", "cron": YEARLY, "existing": "empty"}
    unconfirmed = "entity.emptying_unconfirmed"
    assert pipeline.refused(409, "PUT", "schedules/refill", refill)["code"] == unconfirmed
    put(pipeline, "refill", {"confirm_empty": True}, **refill)
    assert pipeline.refused(409, "POST", "entities", {"entities": ["u"]})["code"] == unconfirmed

    hub.client("operator").refused(403, "POST", f"{pipeline.path}/schedules/refill/run")
    pipeline.post("schedules/refill/run")
    told(pipeline, "schedule.copied")
    assert postgres.rows("t", "id") == [(2,), (3,)]


def test_schedules_travel_in_the_file(on_hub, postgres):
    nightly = {"run": "verify", "cron": "30 2 * * *", "time_zone": "Asia/Tokyo", "target": "main"}
    pipeline = on_hub(postgres, "t", schedules={"nightly": nightly})
    assert "schedule.needs_hub" in pipeline.local.copy().stderr
    pipeline.save()
    put(pipeline, "often", run="verify", cron="*/5 * * * *", tables=["public.*"], paused=True)
    listed = pipeline.get("schedules")["schedules"]
    assert listed[0]["settings"] == nightly
    times = [datetime.fromisoformat(each) for each in listed[0]["next"]]
    assert [f"{each.astimezone(ZoneInfo('Asia/Tokyo')):%H:%M}" for each in times] == ["02:30"] * 5
    assert (listed[1]["next"], listed[1]["settings"]["tables"]) == ([], ["public.*"])

    exported = pipeline.api.request("GET", f"{pipeline.path}/export").text
    for name in ("nightly", "often"):
        pipeline.api.delete(f"{pipeline.path}/schedules/{name}")
    assert "schedules" not in pipeline.get()["document"]
    pipeline.api.put(pipeline.path, {"yaml": exported})
    again = pipeline.get("schedules")["schedules"]
    assert [each["settings"] for each in again] == [each["settings"] for each in listed]

    for wrong, code in [
        ({"cron": "0 24 * * *"}, "config.bad_cron"),
        ({"time_zone": "Tokyo"}, "config.bad_time_zone"),
        ({"tables": ["absent"]}, "config.unknown_table"),
    ]:
        assert pipeline.refused(400, "PUT", "schedules/nightly", nightly | wrong)["code"] == code
    assert pipeline.api.get("cron", cron=YEARLY)["next"][0].endswith("-02-29T03:00:00Z")
