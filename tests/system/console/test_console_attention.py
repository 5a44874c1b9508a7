"""What needs a look stands out, and comes before what is well."""

import re

import pytest
from playwright.sync_api import expect

from harness.browser import button, row
from harness.hub_pipeline import only


@pytest.mark.usefixtures("small_table")
def test_trouble_is_never_green(console, on_hub, source, postgres):
    for table in ("held", "late", "paused", "well"):
        source.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, note text)")
    held = {"table": "held", "on_schema_change": "hold", "on_dropped_column": "drop"}
    pipeline = on_hub(
        postgres, {"table": "t", "on_bad_row": "quarantine"}, held, "late", "paused", "well"
    )
    pipeline.save()
    pipeline.post("start", only("t", "held", "paused", "well"))
    pipeline.wait_until_active()
    pipeline.post("pause", only("paused"))
    postgres.forbid_negative("t", "n")
    source.execute(
        """INSERT INTO t SELECT id, -1 FROM generate_series(4, 49) id;
           INSERT INTO paused SELECT generate_series(1, 2000)"""
    )
    page = console.open()
    listed = page.get_by_role("rowgroup", name="Rows in quarantine")
    expect(listed).to_contain_text("1 with rows in quarantine, 2 active, 2 on hold")
    console.inspect("pipelines-attention")
    listed.get_by_role("link").click()
    expect(page.get_by_role("banner").or_(page.get_by_role("main")).last).to_contain_text(
        "Rows in quarantine"
    )

    source.execute("ALTER TABLE held DROP note; ALTER TABLE well DROP note")
    with source.connect(autocommit=False) as writer:
        writer.execute("INSERT INTO late VALUES (1)")
        pipeline.post("start", only("late"))
        groups = page.get_by_role("table", name="Entities").locator("button[aria-expanded] >> ..")
        expect(groups.and_(page.get_by_role("rowheader"))).to_have_text(
            ["Schema changed 1", "Rows in quarantine 1", "Waiting 1", "Active 1", "On hold 1"]
        )
        expect(row(page, "public.t")).to_contain_text("46 quarantined")
        expect(row(page, "public.late")).to_contain_text(
            re.compile("Waiting for transactions.*Unknown")
        )
        expect(row(page, "public.paused")).to_contain_text(re.compile(r"Paused.*\d (s|min)"))
        console.inspect("entities-attention")
        page.get_by_role("link", name="public.late").click()
        expect(page.get_by_text(re.compile("^Open: "))).to_be_visible()
        console.inspect("entity-waiting")

    def visit(table):
        page.go_back()
        page.get_by_role("link", name=f"public.{table}", exact=True).click()

    visit("held")
    expect(page.get_by_role("main")).to_contain_text(
        re.compile("Column note was dropped.*DROP COLUMN", re.S)
    )
    console.inspect("entity-held")
    visit("well")
    expect(page.get_by_text("Column note was dropped.")).to_be_visible()
    console.inspect("entity-changed")
    visit("paused")
    expect(page.get_by_role("definition").filter(has_text="2,000 changes")).to_be_visible()
    console.inspect("entity-paused")


@pytest.mark.usefixtures("small_table")
def test_a_failed_copy_shows_and_is_not_left_to_a_namesake(console, on_hub, source, postgres):
    postgres.database.execute("CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n < 25), v text)")
    pipeline = on_hub(postgres, {"table": "t", "on_bad_row": "stop"})
    name = pipeline.local.name
    pipeline.save()
    pipeline.post("copy")
    page = console.open(f"/{pipeline.path}")
    expect(row(page, "public.t")).to_contain_text("Its copy did not finish.")
    expect(button(page, "Start all")).to_be_visible()
    expect(page.locator("dl", has_text="Slot")).to_contain_text("None yet")
    console.inspect("copy-failed")

    pipeline.local.set(on_bad_row="quarantine")
    pipeline.local.config["entities"] = ["t"]
    pipeline.api.delete(pipeline.path)
    pipeline.save()
    page.goto("/notifications")
    expect(page.get_by_role("list", name="Events")).to_contain_text(f"{name} (deleted)")
    console.inspect("notifications-deleted")
    assert pipeline.api.get("notifications", pipeline=name)["notifications"] == []
    pipeline.command("start", name, "--copy-only", expect=3)
    assert postgres.count("t") == source.value("SELECT count(*) FROM t WHERE n < 25")
