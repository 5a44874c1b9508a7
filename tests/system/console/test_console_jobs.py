"""What the console says of jobs, schedules and a forced delete, on a page that stays open."""

import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from harness.browser import button, choose, fill, row
from harness.hub_pipeline import only
from harness.relay import Relay

pytestmark = pytest.mark.usefixtures("small_table")

YEARLY = "0 3 29 2 *"


def test_an_open_page_shows_the_present_findings_and_reasons(console, on_hub, source, postgres):
    pipeline = on_hub(postgres, {"table": "t", "on_bad_row": "quarantine"}).run()
    postgres.insert("t", id=5000, n=0)
    page = console.open(f"/{pipeline.path}/entity?table=public.t&target=main")
    button(page, "Verify").dblclick()
    expect(row(page, "id=5000")).to_contain_text("Extra")
    expect(page.get_by_text("is still running")).to_have_count(0)
    assert len(pipeline.get("jobs")["jobs"]) == 1

    pipeline.post("resync", only("t"))
    expect(page.get_by_text("That result is out of date.")).to_be_visible()
    expect(row(page, "id=5000")).to_have_count(0)
    console.inspect("verification-outdated")

    pipeline.job("wait")
    postgres.database.execute("ALTER TABLE t ADD CONSTRAINT small CHECK (n < 100)")
    postgres.database.execute("ALTER TABLE t ADD CONSTRAINT positive CHECK (n >= 0)")
    source.execute("UPDATE t SET n = 100 WHERE id = 1")
    refused = page.get_by_role("table", name="Quarantined rows")
    expect(refused).to_contain_text("small")
    source.execute("UPDATE t SET n = -1 WHERE id = 1")
    expect(refused).to_contain_text("positive")

    button(page, "Verify").click()
    button(page, "Repair").click()
    button(page.get_by_role("dialog"), "Repair").click()
    expect(page.get_by_text("The target refused 1, now in quarantine.").first).to_be_visible()
    console.inspect("repair-fell-short")
    page.goto(f"{console.hub.url}/{pipeline.path}/jobs")
    expect(row(page, "public.t")).to_contain_text("Not repaired")
    console.inspect("job-not-repaired")
    button(page, "Verify all").dblclick()
    expect(row(page, "public.t")).to_contain_text("Differs")
    assert [job["kind"] for job in pipeline.get("jobs")["jobs"][:2]] == ["verify", "repair"]
    button(page, "Wait until caught up").click()
    expect(page.get_by_role("heading", name="Catch-up of 1 entity")).to_be_visible()
    expect(row(page, "public.t")).to_contain_text("1 in quarantine")
    console.inspect("job-wait")


def test_a_schedule_keeps_a_pause_and_leads_to_its_differences(console, on_hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    nightly = {"run": "verify", "cron": YEARLY, "time_zone": "UTC"}
    stuck = {"run": "copy", "cron": YEARLY, "paused": True}
    pipeline = on_hub(postgres, "t", "u", schedules={"nightly": nightly, "stuck": stuck}).run()
    page = console.open(f"/{pipeline.path}/schedules", "editor")
    dialog = page.get_by_role("dialog")
    expect(row(page, "stuck")).to_contain_text("Cannot run")

    choose(page, "Actions for nightly", "Edit")
    fill(dialog, {"Tables": "public.absent"})
    button(dialog, "Save").click()
    expect(dialog).to_contain_text("which the pipeline does not have")
    fill(dialog, {"Tables": "public.*"})
    pipeline.api.put(f"{pipeline.path}/schedules/nightly", nightly | {"paused": True})
    button(dialog, "Save").click()
    expect(dialog).to_contain_text("They set paused")
    button(dialog, "Save").click()
    expect(dialog).to_be_hidden()
    saved = pipeline.get("schedules")["schedules"][0]["settings"]
    assert saved == nightly | {"paused": True, "tables": ["public.*"]}

    postgres.delete("t", 1)
    choose(page, "Actions for nightly", "Run now")
    expect(row(page, "nightly")).to_contain_text("found differences in public.t -> main.")
    console.inspect("schedule-differences")
    row(page, "nightly").get_by_role("link", name="public.t → main").click()
    expect(row(page, "id=1")).to_contain_text("Missing")


def test_a_forced_delete_shows_what_it_left(console, on_hub, source, postgres):
    pipeline = on_hub(postgres, "t")
    with Relay(source.url) as relay:
        pipeline.local.config["source"] = relay.url
        pipeline.run()
    page = console.open(f"/{pipeline.path}", "editor")
    dialog = page.get_by_role("dialog")
    choose(page, "Pipeline actions", "Delete pipeline")
    fill(dialog, {"Type its name to confirm": pipeline.local.name})
    button(dialog, "Delete pipeline").click()
    dialog.get_by_role("checkbox").check()
    button(dialog, "Delete pipeline").click()
    statement = f"pg_drop_replication_slot('{pipeline.local.slot}')"
    expect(dialog.filter(has_text="left something behind")).to_contain_text(statement)
    console.inspect("leftovers")
    button(dialog, "Done").click()
    expect(dialog).to_have_count(0)


def test_the_charts_reach_back_a_week_and_leave_gaps(console, hub, on_hub, postgres):
    pipeline = on_hub(postgres, "t").run()
    hub.stop()
    now = int(time.time()) // 1800 * 1800
    with closing(sqlite3.connect(hub.state / "hub.db")) as store, store:
        for hours in [*range(2, 20), *range(30, 90), *range(100, 160)]:
            for moment in range(now - hours * 3600, now - (hours - 1) * 3600, 300):
                lag = 90_000 if hours == 50 else None if hours == 10 else 2000
                period = {"summary": [moment, 40 + hours % 24, lag, 0, None, 300], "samples": []}
                key = f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"
                record = f"history/{pipeline.local.name}", key, json.dumps(period)
                store.execute("INSERT INTO records VALUES (?, ?, ?)", record)
    hub.start()
    page = console.open(f"/{pipeline.path}")
    lag = page.get_by_role("img", name="Lag since")
    page.get_by_text("Week", exact=True).click()
    expect(lag).to_have_accessible_name(re.compile("at most 1 min 30 s"))
    assert lag.locator("polyline").count() >= 4
    console.inspect("week")
    page.get_by_text("Day", exact=True).click()
    expect(lag).not_to_have_accessible_name(re.compile("at most 1 min 30 s"))
