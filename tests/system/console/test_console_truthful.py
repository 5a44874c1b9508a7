"""The console's dialogs, marks and advice say what is so."""

import re

import pytest
from playwright.sync_api import expect

from harness.browser import button, choose, fill
from harness.hub_pipeline import only
from harness.waiting import wait_until
from harness.wizard import (
    confirm_and_start,
    field,
    open_mapping,
    status,
    tile,
    type_connection,
    wait_until_checked,
)


def listed(page, table):
    return page.get_by_role("list", name="Entities").get_by_title(f"{table} → main", exact=True)


@pytest.mark.usefixtures("small_table")
def test_a_start_remembers_only_the_speed(console, on_hub, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u SELECT * FROM t")
    source.execute("CREATE TABLE w (LIKE t INCLUDING ALL)")
    pipeline = on_hub(postgres, "t", "u", "w")
    pipeline.save()
    page = console.open(f"/{pipeline.path}", "editor")
    dialog = page.get_by_role("dialog")

    choose(page, "Actions for public.t to main", "Start")
    field(dialog, "From now").check()
    field(dialog, "Faster").check()
    button(dialog, "Start").click()
    expect(button(page, "Active 1")).to_be_visible()

    choose(page, "Actions for public.w to main", "Start")
    expect(field(dialog, "With a full copy")).to_be_checked()
    for choice in ["Empty first", "Copy only"]:
        field(dialog, choice).check()
    dialog.get_by_label("I understand").check()
    button(dialog, "Empty and start").click()
    pipeline.wait_for("w", reason="copied")

    page.reload()
    choose(page, "Actions for public.u to main", "Start")
    for choice in ["With a full copy", "Keep and merge", "Faster"]:
        expect(field(dialog, choice)).to_be_checked()
    button(dialog, "Start").click()
    pipeline.wait_for("u", state="active")
    assert postgres.count("u") == 3


@pytest.mark.usefixtures("small_table")
def test_a_resync_says_what_it_starts_and_drops(console, on_hub, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    pipeline = on_hub(postgres, "t", "u")
    pipeline.local.set(on_schema_change="hold", on_dropped_column="drop")
    pipeline.run()
    pipeline.post("pause", only("u"))
    source.execute("ALTER TABLE t DROP v; ALTER TABLE u DROP n; INSERT INTO t VALUES (4)")
    pipeline.wait_for("t", reason="schema change")
    page = console.open(f"/{pipeline.path}/entity?table=public.t&target=main", "editor")
    dialog = page.get_by_role("dialog")

    def columns(table):
        query = f"SELECT column_name FROM information_schema.columns WHERE table_name = '{table}'"
        return {name for (name,) in postgres.database.rows(query)}

    expect(page.get_by_text("Choose “Resync”")).to_be_visible()
    expect(page.get_by_role("main")).not_to_contain_text("rowtide resync")
    console.inspect("held")
    button(page, "Resync").click()
    expect(dialog).to_contain_text(re.compile('DROP COLUMN (IF EXISTS )?"v"'))
    console.inspect("resync-held")
    button(dialog, "Resync").click()
    pipeline.wait_for("t", state="active")
    assert columns("t") == {"id", "n"}

    # The paused table changes again while its dialog is open.
    page.goto(f"/{pipeline.path}")
    choose(page, "Actions for public.u to main", "Resync")
    expect(dialog).to_contain_text("public.u → main is paused. A resync starts it")
    expect(dialog).to_contain_text(re.compile('DROP COLUMN (IF EXISTS )?"n"'))
    console.inspect("resync-paused")
    source.execute("ALTER TABLE u DROP v")
    button(dialog, "Resync").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Nothing was resynced.")
    expect(dialog).to_contain_text(re.compile('DROP COLUMN (IF EXISTS )?"v"'))
    assert pipeline.holds() == {"public.u -> main": "paused"} and len(columns("u")) == 3
    button(dialog, "Resync").click()
    pipeline.wait_for("u", state="active")
    assert columns("u") == {"id"}


@pytest.mark.usefixtures("small_table")
def test_a_resync_of_several_leaves_the_paused_ones_alone(console, on_hub, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    pipeline = on_hub(postgres, "t", "u").run()
    postgres.database.execute("INSERT INTO t VALUES (99); INSERT INTO u VALUES (99)")
    page = console.open(f"/{pipeline.path}", "editor")
    dialog = page.get_by_role("dialog")
    choose(page, "Actions for the group Active", "Resync")
    expect(button(dialog, "Resync")).to_be_enabled()

    pipeline.post("pause", only("u"))
    button(dialog, "Resync").click()
    expect(field(dialog, "Also resync and start 1 entity on hold")).not_to_be_checked()
    console.inspect("resync-mixed")
    button(dialog, "Resync").click()
    wait_until(lambda: postgres.count("t") == 3, "it is resynced")
    assert pipeline.holds() == {"public.u -> main": "paused"} and postgres.count("u") == 1


def test_names_clash_across_a_hundred_tables(console, on_hub, source, mongodb):
    tables = [f"a.t{n:03}" for n in range(101)] + ["b.t000", "b.t100", "c.t000"]
    source.execute(
        "CREATE SCHEMA a; CREATE SCHEMA b; CREATE SCHEMA c;"
        + "".join(f"CREATE TABLE {table} (id int PRIMARY KEY);" for table in tables)
    )
    pipeline = on_hub(mongodb)
    pipeline.save()
    page = console.open(f"/{pipeline.path}/add", "editor")
    field(page, "Select all that are shown").check()
    button(page, "Continue").click()
    wait_until_checked(page, errors=3)

    search = field(page, "Search entities").bounding_box()
    assert search["width"] <= page.get_by_role("list", name="Entities").bounding_box()["width"]
    field(page, "Only with problems").check()
    listed(page, "b.t100").click()
    expect(page.get_by_role("heading", name="b.t100")).to_be_visible()
    wait_until_checked(page, errors=3)
    expect(page.get_by_text("Give one of them another “Target collection”")).to_be_visible()
    console.inspect("mapping-clash")
    fill(page, {"Name": "renamed"})
    wait_until_checked(page, errors=2)
    button(page, "Leave out 2 entities with errors").click()
    wait_until_checked(page)
    button(page, "Confirm").click()
    expect(button(page, "Start later")).to_be_visible()
    assert len({entity["to"] for entity in pipeline.get("status")["entities"]}) == 102


def test_tables_are_marked_with_their_sizes_and_faults(console, on_hub, source, postgres):
    source.execute(
        """CREATE TABLE keyed (id int NOT NULL UNIQUE) WITH (autovacuum_enabled = off);
           CREATE TABLE keyless (id int UNIQUE);
           ALTER TABLE keyed REPLICA IDENTITY USING INDEX keyed_id_key;
           CREATE TABLE blind (id int PRIMARY KEY); ALTER TABLE blind REPLICA IDENTITY NOTHING;
           CREATE UNLOGGED TABLE blind_too (id int PRIMARY KEY);
           INSERT INTO keyed VALUES (1)"""
    )
    pipeline = on_hub(postgres)
    pipeline.save()
    tables = {table["name"]: table for table in pipeline.get("source/tables")["tables"]}
    assert tables["keyed"]["bytes"] == "8192"
    page = console.open(f"/{pipeline.path}/add", "editor")
    rows = page.get_by_role("list", name="Tables").get_by_role("listitem")
    expect(rows.filter(has_text="No key")).to_have_text([re.compile("public.keyless")])
    expect(rows.filter(has_text="public.keyed")).to_contain_text("8 KiB")
    console.inspect("browser-keyless")

    field(page, "Select all that are shown").check()
    button(page, "Continue").click()
    wait_until_checked(page, errors=1)
    expect(listed(page, "public.keyed").get_by_label("No problems")).to_be_visible()
    expect(listed(page, "public.blind_too").get_by_label("1 error")).to_be_visible()
    expect(listed(page, "public.blind").get_by_label(re.compile("warning"))).to_be_visible()
    expect(page.get_by_text("REPLICA IDENTITY DEFAULT")).to_be_visible()
    expect(page.get_by_text("On the source and the targets")).to_be_hidden()
    console.inspect("mapping-identity")


@pytest.mark.usefixtures("small_table")
@pytest.mark.parametrize(
    "system", ["singlestore", pytest.param("redshift", marks=pytest.mark.long)]
)
def test_a_table_that_exists_keeps_its_layout(console, on_hub, request, system):
    pipeline = on_hub(request.getfixturevalue(system))
    page = open_mapping(console, pipeline, "t")
    sort_key = page.get_by_role("group", name="Sort key")
    button(sort_key, "n").click()
    confirm_and_start(page)
    assert pipeline.wait_for("t", state="active")["warnings"] == []

    pipeline.api.patch(f"{pipeline.path}/entities", {"settings": {"sort_key": ["id"]}})
    page.goto(f"/{pipeline.path}/mapping?table=public.t&target=main")
    expect(page.get_by_text("“Sort key” has no effect")).to_be_visible()
    expect(page.get_by_text("this one has n.")).to_be_visible()
    expect(button(sort_key, "n")).to_be_disabled()
    console.inspect(f"layout-{system}")
    button(page, "Clear layout").click()
    expect(page.get_by_text("“Sort key” has no effect")).to_be_hidden()
    button(page, "Save").click()
    wait_until(lambda: "sort_key" not in pipeline.get("entities/main/t")["entry"], "it is saved")


def test_the_wizard_advises_in_its_own_words(console, hub, on_hub, source, postgres):
    pipeline = on_hub(postgres)
    pipeline.save()
    page = console.open("/new", "editor")
    tile(page, "PostgreSQL").click()
    checks = page.get_by_role("list", name="Checks")
    type_connection(page, source.url, Database="absent")
    button(page, "Test and continue").click()
    expect(checks).to_contain_text("Correct “Database”, or create the database.")
    console.inspect("wizard-advice")

    type_connection(page, source.url)
    page.get_by_text("Advanced", exact=True).click()
    fill(page, {"Connect timeout": "soon"})
    button(page, "Test and continue").click()
    expect(page.get_by_role("alert")).to_contain_text("“Connect timeout”")
    console.inspect("wizard-value")
    fill(page, {"Connect timeout": ""})
    button(page, "Test and continue").click()
    tile(page, "PostgreSQL").click()
    type_connection(page, postgres.url)
    button(page, "Test and continue").click()

    fill(page, {"Name": pipeline.local.name.upper()})
    expect(page.get_by_text(f"That name is taken by {pipeline.local.name}.")).to_be_visible()
    button(page, "Create pipeline").click()
    expect(status(page)).to_contain_text("You choose its tables next.")
    console.inspect("wizard-name")
    assert len(hub.admin.get("pipelines")["pipelines"]) == 1
