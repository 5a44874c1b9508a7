"""The screens that watch and steer pipelines, over real databases."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from harness.browser import button, choose, fill, menu_items, row
from harness.hub_pipeline import only

MARKUP = "<img src=x onerror=alert(1)>/%2F?#"


def group(page, name):
    return page.get_by_role("table", name="Entities").get_by_role("button", name=name, exact=True)


@pytest.mark.usefixtures("small_table")
def test_a_pipeline_is_watched_steered_exported_and_deleted(console, on_hub, source, postgres):
    source.execute(f'CREATE TABLE "{MARKUP}" (id int PRIMARY KEY)')
    pipeline = on_hub(postgres, "public.*").run()
    name = pipeline.local.name
    page = console.open()
    dialog = page.get_by_role("dialog")
    expect(page.get_by_role("rowgroup", name="Active")).to_contain_text("2 active")
    console.inspect("pipelines")
    page.get_by_role("main").get_by_role("link", name=name).click()

    source.execute("INSERT INTO t SELECT generate_series(4, 1237)")
    expect(row(page, "public.t")).to_contain_text("1,234 changes")
    expect(page.get_by_role("img", name="Rate since")).to_be_visible()
    choose(page, "Actions for public.t to main", "Pause")
    expect(row(page, "public.t")).to_contain_text("Paused")
    console.inspect("pipeline")

    # A group's action is for what the search has left, and the search survives a reload.
    fill(page, {"Search tables": "IMG"})
    expect(page).to_have_url(re.compile(r"\?search=IMG$"))
    page.reload()
    expect(group(page, "On hold 1")).to_be_hidden()
    choose(page, "Actions for the group Active", "Verify")
    expect(row(page, MARKUP)).to_contain_text("Equal")
    expect(row(page, "public.t")).to_be_hidden()
    console.inspect("jobs")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f'public."{MARKUP}"')
    expect(page.get_by_text("no differences")).to_be_visible()
    expect(page.get_by_role("term").filter(has_text=re.compile("^table$"))).to_be_visible()
    choose(page, "Entity actions", "Remove")
    button(dialog, "Remove").click()
    expect(group(page, "On hold 1")).to_be_visible()
    assert [entity["table"] for entity in pipeline.get("status")["entities"]] == ["public.t"]

    choose(page, "Pipeline actions", "Run checks")
    expect(dialog).to_contain_text(re.compile(r"(\d\d) of \1 checks passed"))
    console.inspect("checks")
    page.keyboard.press("Escape")
    tabs = page.get_by_role("navigation", name="Pipeline", exact=True)
    tabs.get_by_role("link", name="Timeline").click()
    expect(page.get_by_role("list", name="Events").get_by_role("listitem")).to_have_text(
        [re.compile(f"admin {deed}") for deed in ["removed", "began a ver", "paused", "saved"]]
    )
    console.inspect("timeline")
    tabs.get_by_role("link", name="Configuration").click()
    with page.expect_download() as download:
        button(page, "Export as YAML").click()
    assert download.value.suggested_filename == f"{name}.yaml"
    assert yaml.safe_load(download.value.path().read_text())["name"] == name
    console.inspect("configuration")

    choose(page, "Pipeline actions", "Delete pipeline")
    expect(button(dialog, "Delete pipeline")).to_be_disabled()
    fill(dialog, {"Type its name to confirm": name})
    page.keyboard.press("Enter")
    expect(page.get_by_text("No pipelines yet")).to_be_visible()
    assert source.leftovers() == []
    page.go_back()
    expect(page.get_by_text(f"There is no pipeline {name}")).to_be_visible()


def test_a_copy_shows_its_progress_and_a_group_is_paused(console, on_hub, source, postgres):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY);
           INSERT INTO t SELECT generate_series(1, 4000); ANALYZE t"""
    )
    copy = {"readers": 1, "writers": 1, "batch_rows": 1000}
    pipeline = on_hub(postgres, {"table": "t", "copy": copy}).run()
    page = console.open(f"/{pipeline.path}")
    expect(page.get_by_role("definition").filter(has_text="of 10 GiB")).to_be_visible()
    expect(page.locator("dl", has_text="Slot")).to_contain_text(re.compile(r"\d (B|.iB)"))

    # The resync's last batch waits for a lock that the test holds.
    postgres.database.execute(
        """TRUNCATE t;
           CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN new; END';
           CREATE TRIGGER wait BEFORE INSERT ON t FOR EACH ROW WHEN (new.id = 4000)
             EXECUTE FUNCTION wait();
           ALTER TABLE t ENABLE ALWAYS TRIGGER wait"""
    )
    with postgres.database.connect() as blocker:
        blocker.execute("SELECT pg_advisory_lock(1)")
        choose(page, "Actions for the group Active", "Resync")
        button(page.get_by_role("dialog"), "Resync").click()
        expect(row(page, "public.t")).to_contain_text(
            re.compile(r" left · 3,\d{3} of about 4,000 rows")
        )
        expect(page.get_by_role("progressbar", name="Copy of public.t")).to_have_attribute(
            "aria-valuenow", re.compile(r"^(7[5-9]|[89]\d)$")
        )
        expect(group(page, "Copying 1")).to_be_visible()
        console.inspect("pipeline-copying")
    expect(group(page, "Active 1")).to_be_visible()
    pipeline.local.assert_equal()
    button(page, "Pause 1").click()
    expect(group(page, "On hold 1")).to_be_visible()
    assert pipeline.holds() == {"public.t -> main": "paused"}


@pytest.mark.usefixtures("small_table")
def test_a_table_that_its_group_left_behind_is_marked(console, on_hub, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    pipeline = on_hub(postgres, "t", "u").run()
    page = console.open(f"/{pipeline.path}")
    fact = page.get_by_role("term").filter(has_text="In step with the other tables")

    with postgres.database.connect(autocommit=False) as blocker:
        blocker.execute("LOCK t")
        source.execute("UPDATE t SET n = 0; INSERT INTO u SELECT * FROM t")
        expect(row(page, "public.u")).to_contain_text("3 changes")
        pipeline.wait_for("t", state="error")
        expect(group(page, "Error 1")).to_be_visible()
        page.get_by_role("link", name="public.t").click()
        expect(page.get_by_text("other tables have gone on without it")).to_be_visible()
        expect(fact).to_be_visible()
        console.inspect("entity-out-of-step")
    expect(fact).to_be_hidden()
    pipeline.wait_until_equal("t", "u")


def test_an_entity_is_repaired_and_its_quarantine_retried(console, on_hub, source, postgres):
    huge = 2**63 - 1
    source.execute(
        f"""CREATE TABLE t (id bigint PRIMARY KEY, n int);
            INSERT INTO t SELECT generate_series(1, 21), 1; INSERT INTO t VALUES ({huge}, 1)"""
    )
    pipeline = on_hub(postgres, {"table": "t", "on_bad_row": "quarantine"}).run()
    postgres.database.execute(f"DELETE FROM t WHERE id = {huge}; UPDATE t SET n = 2 WHERE id = 1")
    page = console.open(f"/{pipeline.path}/entity?table=public.t&target=main")
    dialog = page.get_by_role("dialog")
    button(page, "Verify").click()
    expect(row(page, f"id={huge}")).to_contain_text("Missing")
    expect(row(page, "Different").get_by_role("cell")).to_have_text(["id=1", "Different", "n"])
    console.inspect("entity-differs")
    button(page, "Repair").click()
    button(dialog, "Repair").click()
    expect(page.get_by_text("2 repaired")).to_be_visible()
    pipeline.local.assert_equal()

    postgres.database.execute("ALTER TABLE t ADD CONSTRAINT small CHECK (n < 100)")
    source.execute("UPDATE t SET n = 100 + id WHERE id <= 21")
    expect(page.get_by_role("heading", name="21 rows in quarantine")).to_be_visible()
    button(page, "Next rows").click()
    refused = page.get_by_role("table", name="Quarantined rows").get_by_role("row")
    expect(refused).to_have_count(2)
    console.inspect("entity-quarantine")

    # The second page is gone after this, and the first takes its place.
    postgres.database.execute("ALTER TABLE t DROP CONSTRAINT small, ADD CHECK (n < 120)")
    button(page, "Retry").click()
    expect(page.get_by_text("Some rows are still in quarantine.")).to_be_visible()
    expect(refused).to_have_count(3)
    button(page, "Discard").click()
    button(dialog, "Discard").click()
    expect(refused).to_have_count(0)
    assert postgres.database.value("SELECT count(*) FROM t WHERE n > 100") == 19


@pytest.mark.usefixtures("small_table")
def test_an_error_is_announced_explained_and_seen_to_end(console, hub, on_hub, source, postgres):
    hub.admin.put("settings/alarms", {"settle_seconds": 0})
    pipeline = on_hub(postgres, "t").run()
    page = console.open(f"/{pipeline.path}")
    expect(group(page, "Active 1")).to_be_visible()
    postgres.forbid_negative("t", "n")
    source.execute("UPDATE t SET n = -1 WHERE id = 2")

    toast = page.get_by_role("region", name="Messages").get_by_role("link")
    toast.hover()
    problem = pipeline.entity("t")["problem"]
    expect(group(page, "Error 1")).to_be_visible()
    expect(page.get_by_role("link", name="Notifications 1 unread")).to_be_visible()
    toast.click()
    expect(page.get_by_role("main")).to_contain_text(problem["cause"])
    expect(page.get_by_role("main")).to_contain_text(problem["fix"].replace("`", ""))
    console.inspect("entity-error")

    page.get_by_role("link", name="Notifications").click()
    source.execute("UPDATE t SET n = 1 WHERE id = 2")
    events = page.get_by_role("list", name="Events").get_by_role("listitem")
    expect(events).to_have_text([re.compile("Recovery"), re.compile("Error")])
    events.last.click()
    console.inspect("notifications")
    page.get_by_label("Kind").select_option("Recovery")
    page.reload()
    expect(events).to_have_text([re.compile("Recovery")])
    expect(page.get_by_role("link", name="Notifications", exact=True)).to_be_visible()
    page.goto("/notifications?pipeline=another")
    expect(page.get_by_text("No notification matches")).to_be_visible()
    page.get_by_role("combobox", name="Pipeline").select_option(pipeline.local.name)
    expect(events).to_have_count(2)

    hub.stop()
    expect(page.get_by_text("The hub is not answering")).to_be_visible()
    hub.start()
    expect(page.get_by_text("The hub is not answering")).to_be_hidden()


@pytest.mark.usefixtures("small_table")
def test_controls_follow_the_role(console, hub, on_hub, postgres):
    pipeline = on_hub(postgres, "t").run()
    viewer = {
        "pipeline": ["Export as YAML"],
        "entity": [],
        "settings": ["Account", "Tokens", "Cluster"],
    }
    operator = viewer | {
        "pipeline": ["Verify all", "Run checks", "Reconnect", "Export as YAML"],
        "entity": ["Pause", "Verify"],
    }
    editor = {
        "pipeline": [*operator["pipeline"], "Delete pipeline"],
        "entity": [*operator["entity"], "Edit mapping", "Resync", "Remove"],
        "settings": ["Account", "Tokens", "Allowances", "Cluster"],
    }
    for role, offered in {"viewer": viewer, "operator": operator, "editor": editor}.items():
        page = console.open(f"/{pipeline.path}", role)
        expect(row(page, "public.t")).to_be_visible()
        assert menu_items(page, "Pipeline actions") == offered["pipeline"]
        assert menu_items(page, "Actions for public.t to main") == offered["entity"]
        expect(button(page, "Pause all")).to_have_count(int(role != "viewer"))
        expect(page.get_by_role("link", name="Add tables")).to_have_count(int(role == "editor"))
        page.goto("/settings/users")
        expect(page.get_by_text("This page needs the role admin")).to_be_visible()
        tabs = page.get_by_role("navigation", name="Settings").get_by_role("link")
        expect(tabs).to_have_text(offered["settings"])

    # A viewer's timeline says who did what, but not from where.
    pipeline.post("pause", only("t"))
    hub.admin.post("channels", {"name": pipeline.local.name, "type": "slack", "url": hub.url})
    entries = hub.client("viewer").get("activity", pipeline=pipeline.local.name)["entries"]
    assert [entry["action"] for entry in entries] == ["pause_entities", "put_pipeline"]
    assert not {"address", "token"} & entries[0].keys()


@pytest.mark.long
def test_a_thousand_entities_cost_a_screenful(console, on_hub, source, postgres):
    source.execute(*(f"CREATE TABLE t{n} (id int PRIMARY KEY)" for n in range(1, 1001)))
    pipeline = on_hub(postgres, "public.*")
    pipeline.save()
    page = console.open(f"/{pipeline.path}")
    expect(group(page, "On hold 1,000")).to_be_visible()
    page.keyboard.press("End")
    expect(row(page, "public.t1000")).to_be_in_viewport()
    assert page.get_by_role("row").count() < 60
    fill(page, {"Search tables": "t99"})
    expect(group(page, "On hold 11")).to_be_visible()
    group(page, "On hold 11").click()
    expect(row(page, "public.t99")).to_have_count(0)
