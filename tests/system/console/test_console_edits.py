"""No form undoes what its user has not seen, and each says first what it will do."""

import pytest
from playwright.sync_api import expect

from harness.browser import Console, button, choose, fill, row
from harness.hub import PASSWORD
from harness.targets.postgres import PostgresTarget
from harness.waiting import wait_until
from harness.wizard import field, open_mapping, type_connection, wait_until_checked

STARS = {"mask": {"fixed": "***"}}


def mapping_of(pipeline):
    return f"/{pipeline.path}/mapping?table=public.t&target=main"


def entry_of(pipeline, table="t"):
    return pipeline.get(f"entities/main/{table}")["entry"]


def consequences(within):
    return within.get_by_role("group", name="What this will do")


def save_mapping(page):
    button(page, "Save").click()
    expect(page.get_by_role("heading", name="Checkpoint")).to_be_visible()


def refuse(within, verb, *words):
    """Presses a button whose form is out of date."""
    button(within, verb).click()
    for each in ["meanwhile", *words]:
        expect(within.get_by_role("alert")).to_contain_text(each)


@pytest.mark.usefixtures("small_table")
def test_a_mapping_that_is_open_twice_keeps_both_edits(browser, console, hub, on_hub, postgres):
    pipeline = on_hub(postgres, "t").run()
    page = console.open(mapping_of(pipeline), "editor")
    wait_until_checked(page)
    with Console(browser, hub) as second:
        other = second.open(mapping_of(pipeline))
        field(other, "Mask of v").select_option("Fixed text")
        fill(other, {"Target name of n": "theirs"})
        save_mapping(other)
    theirs = entry_of(pipeline)

    fill(page, {"Target name of n": "mine"})
    refuse(page, "Save", "They set columns.v.mask", "theirs, and saving replaces that with yours")
    assert entry_of(pipeline) == theirs
    expect(field(page, "Mask of v")).to_have_value("fixed")
    expect(field(page, "Target name of n")).to_have_value("mine")
    console.inspect("mapping-stale")
    save_mapping(page)
    assert entry_of(pipeline)["columns"] == {"v": STARS, "n": {"name": "mine"}}
    wait_until(lambda: postgres.rows("t", "v") == [("***",)] * 3, "the mask holds")


@pytest.mark.usefixtures("small_table")
def test_a_mask_goes_only_when_the_user_has_been_told(console, on_hub, postgres):
    rule = {"name": "w", "type": "text", "mask": {"hash": "sha-256", "salt": "pepper"}}
    pipeline = on_hub(postgres, {"table": "t", "columns": {"v": rule}}).run()
    before, hashes = entry_of(pipeline)["columns"], postgres.rows("t", "w")
    page = console.open(mapping_of(pipeline), "editor")
    for box in ["Include v", "Include every column"]:
        field(page, box).uncheck()
        field(page, box).check()
    field(page, "n is in the key").check()
    field(page, "n is in the key").uncheck()
    field(page, "Target table").select_option("Create a new table")
    fill(page, {"Name": "elsewhere"})
    field(page, "Target table").select_option("public.t")
    for mask in ["None", "Truncate", "Hash"]:
        field(page, "Mask of v").select_option(mask)
    save_mapping(page)
    assert entry_of(pipeline)["columns"] == before
    assert pipeline.job("verify")["ok"] and postgres.rows("t", "w") == hashes

    # The mask of a column that is left out waits for its return.
    dialog = page.get_by_role("dialog")
    button(page, "Edit mapping").click()
    field(page, "Include v").uncheck()
    button(page, "Save").click()
    expect(dialog).to_contain_text("would be cleared")
    button(dialog, "Accept and save").click()
    button(page, "Edit mapping").click()
    assert entry_of(pipeline)["columns"] == {"v": before["v"] | {"skip": "true"}}
    field(page, "Include v").check()
    save_mapping(page)
    assert entry_of(pipeline)["columns"] == before

    button(page, "Edit mapping").click()
    field(page, "Mask of v").select_option("None")
    button(page, "Save").click()
    expect(dialog).to_contain_text("The real values of v in public.t will be sent to main.")
    console.inspect("mapping-unmasks")
    button(dialog, "Cancel").click()
    assert entry_of(pipeline)["columns"] == before
    console.inspect("mapping-consequences")
    button(page, "Save").click()
    button(dialog, "Accept and save").click()
    wait_until(lambda: postgres.rows("t", "w") == [("a",), ("b",), ("c",)], "they are sent")


@pytest.mark.usefixtures("small_table")
def test_adding_and_starting_tables_keeps_the_edits_of_others(console, on_hub, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    pipeline = on_hub(postgres)
    page = open_mapping(console, pipeline, "t", "u")
    fill(page, {"Target name of v": "typed"})
    pipeline.post("entities", entities=[{"table": "u", "columns": {"v": STARS}}])
    refuse(page, "Confirm", "They have added public.u")
    button(page, "Confirm").click()

    dialog = page.get_by_role("dialog")
    field(dialog, "Custom").check()
    fill(dialog, {"Readers": "3"})
    pipeline.api.patch(f"{pipeline.path}/entities", {"settings": {"copy": {"readers": 7}}})
    refuse(dialog, "Start")
    assert len(pipeline.holds()) == 2
    button(dialog, "Start").click()
    pipeline.wait_for("t", state="active")
    assert entry_of(pipeline)["columns"] == {"v": {"name": "typed"}}
    assert entry_of(pipeline)["copy"]["readers"] == "3"
    assert entry_of(pipeline, "u")["columns"] == {"v": STARS}


@pytest.mark.usefixtures("small_table")
def test_a_connection_and_a_schedule_take_in_the_edits_of_others(console, on_hub, postgres):
    pipeline = on_hub(postgres, "t", schedules={"nightly": {"run": "verify", "cron": "0 3 * * *"}})
    pipeline.save()
    page = console.open(f"/{pipeline.path}/targets/main/edit", "editor")
    page.get_by_text("Advanced", exact=True).click()
    fill(page, {"Connect timeout": "7s"})
    document = pipeline.get()["document"]
    document["targets"]["main"]["allow_emptying"] = "false"
    document["entities"] = [{"table": "t", "columns": {"v": STARS}}]
    pipeline.api.put(pipeline.path, {"document": document})
    refuse(page, "Test and save", "allow_emptying")
    expect(field(page, "Allow emptying tables")).not_to_be_checked()
    button(page, "Test and save").click()
    expect(page.get_by_role("link", name="Edit Source")).to_be_visible()
    document["targets"]["main"]["connect_timeout"] = "7s"
    assert pipeline.get()["document"] == document

    page.get_by_role("link", name="Schedules").click()
    choose(page, "Actions for nightly", "Edit")
    dialog = page.get_by_role("dialog")
    fill(dialog, {"Tables": "public.t"})
    theirs = {"run": "verify", "cron": "0 5 * * *", "time_zone": "UTC", "paused": True}
    pipeline.api.put(f"{pipeline.path}/schedules/nightly", theirs)
    expect(row(page, "nightly")).to_contain_text("Paused")
    refuse(dialog, "Save", "They set cron")
    console.inspect("schedule-stale")
    button(dialog, "Save").click()
    expect(dialog).to_be_hidden()
    (schedule,) = pipeline.get("schedules")["schedules"]
    assert schedule["settings"] == theirs | {"tables": ["public.t"]}


def test_the_hubs_settings_take_in_the_edits_of_others(console, hub):
    admin = hub.admin
    admin.post("channels", {"name": "ops", "type": "webhook", "url": hub.url})
    admin.post("users", {"name": "ada", "role": "viewer", "password": PASSWORD})
    admin.put("settings/allowances", {"programs": True})
    page = console.open("/settings/alerts")
    main, dialog = page.get_by_role("main"), page.get_by_role("dialog")

    choose(page, "Actions for ops", "Edit")
    fill(dialog, {"User": "typed", "Password": "t0ken"})
    admin.patch("channels/ops", {"kinds": ["lag"]})
    refuse(dialog, "Save channel", "They set kinds")
    expect(field(dialog, "Password")).to_have_value("t0ken")
    button(dialog, "Save channel").click()
    expect(dialog).to_be_hidden()
    (channel,) = admin.get("channels")["channels"]
    assert (channel["user"], channel["kinds"]) == ("typed", ["lag"])

    fill(page, {"Lag, in seconds": "45"})
    admin.put("settings/alarms", {"settle_seconds": 3})
    refuse(main, "Save", "settle_seconds")
    for lag in [45, 46]:
        fill(page, {"Lag, in seconds": str(lag)})
        button(page, "Save").click()
        wanted = {"lag_seconds": lag, "settle_seconds": 3}.items()
        wait_until(lambda w=wanted: admin.get("settings/alarms").items() >= w, "both are saved")
        expect(button(page, "Save")).to_be_enabled()

    page.get_by_role("link", name="Allowances").click()
    fill(page, {"Environment variables": "SHOP_*"})
    admin.put("settings/allowances", {})
    refuse(main, "Save", "programs")
    button(page, "Save").click()
    expect(page.get_by_text("The allowances were saved.")).to_be_visible()
    allowed = admin.get("settings/allowances")
    assert (allowed["variables"], allowed["programs"]) == (["SHOP_*"], False)

    page.get_by_role("link", name="Users").click()
    choose(page, "Actions for ada", "Change role")
    dialog.get_by_label("Operator").check()
    admin.patch("users/ada", {"role": "editor"})
    refuse(dialog, "Change role", "The role is now editor.")
    button(dialog, "Change role").click()
    expect(row(page, "ada")).to_contain_text("Operator")


@pytest.mark.usefixtures("small_table")
def test_forms_tell_of_the_targets_rows_and_of_another_database(console, on_hub, servers, postgres):
    postgres.database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, v text); INSERT INTO t VALUES (99)"
    )
    pipeline = on_hub(postgres)
    page = open_mapping(console, pipeline, "t")
    expect(consequences(page)).to_contain_text("entity.target_has_rows")
    button(page, "Confirm").click()
    dialog = page.get_by_role("dialog")
    expect(consequences(dialog)).to_contain_text("entity.target_has_rows")
    field(dialog, "Empty first").check()
    expect(consequences(dialog)).to_contain_text("entity.will_delete")
    console.inspect("start-consequences")
    field(dialog, "Keep and merge").check()
    button(dialog, "Start").click()
    pipeline.wait_for("t", state="active")

    with PostgresTarget(servers.target("postgres")) as other:
        before = pipeline.get()
        page.goto(f"/{pipeline.path}/targets/main/edit")
        type_connection(page, other.url)
        button(page, "Test and save").click()
        expect(consequences(page)).to_contain_text("entity.needs_approval")
        console.inspect("connection-consequences")
        assert pipeline.get() == before
        button(page, "Accept and save").click()
        pipeline.wait_for("t", state="hold", reason="approval")
        expect(page.get_by_text("Needs approval")).to_be_visible()


def test_a_delete_that_waits_stands_out_and_is_approved(console, on_hub, source, postgres):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 300)"
    )
    pipeline = on_hub(postgres, "t").run()
    page = console.open(mapping_of(pipeline), "editor")
    dialog = page.get_by_role("dialog")
    page.get_by_text("Filter and behaviour").click()
    fill(page, {"Where": "id <= 10"})
    button(page, "Save").click()
    expect(consequences(dialog)).to_contain_text("delete")
    button(dialog, "Accept and save").click()
    expect(button(page, "Approve")).to_be_visible()
    summary = pipeline.wait_for("t", state="active")["problem"]["summary"]
    console.inspect("entity-approval")

    console.open("/", "operator")
    expect(page.get_by_role("rowgroup", name="Needs approval")).to_contain_text("1 entity waits")
    console.inspect("pipelines-approval")
    page.goto(f"/{pipeline.path}")
    expect(page.get_by_text("An editor or an admin can give it.")).to_be_visible()
    expect(button(page, "Approve 1")).to_be_hidden()

    console.open(f"/{pipeline.path}", "editor")
    expect(button(page, "Needs approval 1")).to_be_visible()
    console.inspect("overview-approval")
    button(page, "Approve 1").click()
    expect(dialog).to_contain_text(summary.replace("`", ""))
    console.inspect("approve")
    assert postgres.count("t") == 300
    button(dialog, "Approve").click()
    expect(button(page, "Active 1")).to_be_visible()
    wait_until(lambda: postgres.count("t") == 10, "the rows are deleted")

    choose(page, "Actions for public.t to main", "Resync")
    expect(dialog).to_contain_text("also those that Rowtide did not write")
    console.inspect("resync")
