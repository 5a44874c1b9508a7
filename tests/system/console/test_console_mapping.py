"""Choosing tables, mapping them and starting them, judged by what reaches the targets."""

import re

import pytest
from playwright.sync_api import expect

from harness.browser import button, choose, fill
from harness.waiting import wait_until
from harness.wizard import confirm_and_start, field, open_mapping, status, wait_until_checked

LINES = """CREATE TABLE lines (order_id int, line_no int, product text,
                               PRIMARY KEY (order_id, line_no));
           INSERT INTO lines VALUES (51, 1, 'tea')"""


def pick(page, setting, *columns):
    for column in columns:
        button(page.get_by_role("group", name=setting), column).click()


@pytest.mark.parametrize("each", [30, pytest.param(1000, marks=pytest.mark.long)])
def test_many_tables_are_searched_and_selected(console, on_hub, source, postgres, each):
    # A transaction cannot lock them all.
    source.execute(
        *(
            f"CREATE SCHEMA s{schema};"
            + "".join(f"CREATE TABLE s{schema}.t{n:04} (id int);" for n in range(each))
            for schema in range(10)
        )
    )
    pipeline = on_hub(postgres)
    pipeline.save()
    page = console.open(f"/{pipeline.path}/add", "editor")
    rows = page.get_by_role("list", name="Tables").get_by_role("listitem")
    expect(rows.first).to_have_attribute("aria-setsize", str(each * 10))
    assert rows.count() < 50

    field(page, "s0.t0002").click()
    field(page, "s0.t0006").click(modifiers=["Shift"])
    page.keyboard.press("End")
    page.keyboard.press("Space")
    expect(field(page, f"s9.t{each - 1:04}")).to_be_checked()
    expect(field(page, f"s9.t{each - 1:04}")).to_be_in_viewport()
    expect(status(page)).to_have_text("6 tables selected")
    assert rows.count() < 50

    fill(page, {"Search tables": "T001"})
    button(page, "s3 10").click()
    expect(rows).to_have_count(10)
    field(page, "Select all that are shown").check()
    fill(page, {"Search tables": ""})
    page.get_by_role("button", name="All schemas").click()
    expect(status(page)).to_have_text("16 tables selected")
    console.inspect("browser")
    button(page, "Selected 16").click()
    expect(rows.first).to_have_attribute("aria-setsize", "16")

    # None has a key, so the hub has something to say of each.
    button(page, "All").click()
    field(page, "Select all that are shown").check()
    button(page, "Continue").click()
    expect(status(page)).to_contain_text(re.compile(r"\d{3} warnings"))
    assert page.get_by_role("list", name="Entities").get_by_role("listitem").count() < 50


def test_columns_are_ticked_renamed_typed_masked_and_keyed(console, on_hub, source, postgres):
    source.execute(
        """CREATE TABLE people (code text NOT NULL, note text, email text, card text, phone text);
           ALTER TABLE people REPLICA IDENTITY FULL;
           INSERT INTO people VALUES ('a', 'a long remark', 'a@example.com', '4111', '555-0100')"""
    )
    pipeline = on_hub(postgres)
    page = open_mapping(console, pipeline, "people")
    wait_until_checked(page)

    field(page, "code is in the key").check()
    field(page, "Include card").uncheck()
    fill(page, {"Name": "folk", "Target name of note": "remark", "Type of note": "no such type"})
    expect(status(page)).to_contain_text("no such type")
    expect(button(page, "Confirm")).to_be_disabled()
    fill(page, {"Type of note": "varchar", "Length of note": "6"})
    button(page, "Options of note").click()
    field(page, "If a value does not fit").select_option("cut")
    field(page, "Mask of email").select_option("Hash")
    field(page, "Mask of phone").select_option("Fixed text")
    fill(page, {"Fixed text": "${hidden}"})
    button(page, "Add a constant").click()
    fill(page.get_by_role("dialog"), {"Column": "region", "Value": "eu"})
    page.keyboard.press("Enter")
    wait_until_checked(page)
    expect(page.get_by_text("mapping.if_unfit_cut")).to_be_visible()
    console.inspect("mapping-edited")
    confirm_and_start(page)
    pipeline.wait_until_active()
    (copied,) = postgres.read("folk")
    hashed = copied.pop("email")
    assert re.fullmatch("[0-9a-f]{64}", hashed)
    assert copied == {"code": "a", "remark": "a long", "phone": "${hidden}", "region": "eu"}

    # An edit keeps the stored salt, and can choose a table that is there.
    postgres.database.execute("CREATE TABLE others (LIKE folk INCLUDING ALL)")
    choose(page, "Actions for public.people to main", "Edit mapping")
    expect(field(page, "Mask of email")).to_have_value("hash")
    field(page, "Target table").select_option("public.others")
    expect(page.get_by_text("Saving copies this table again")).to_be_visible()
    button(page, "Save").click()
    wait_until(lambda: postgres.rows("others", "email") == [(hashed,)], "it is copied again")


@pytest.mark.usefixtures("small_table")
def test_the_start_dialog_does_what_it_says(console, on_hub, source, postgres):
    postgres.database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, v text); INSERT INTO t VALUES (99)"
    )
    pipeline = on_hub(postgres, "t")
    pipeline.save()
    page = console.open(f"/{pipeline.path}", "operator")
    dialog = page.get_by_role("dialog")

    def wait_for_ids(*ids):
        wanted = [(each,) for each in ids]
        wait_until(lambda: postgres.rows("t", "id") == wanted, f"the target has {ids}")

    button(page, "Start all").click()
    field(dialog, "Copy only").check()
    expect(dialog).to_contain_text("keep the rows that are already there, and then stop.")
    expect(field(dialog, "Empty first")).to_be_hidden()
    expect(field(dialog, "Where it stopped")).to_be_hidden()
    button(dialog, "Start").click()
    pipeline.wait_for("t", reason="copied")
    wait_for_ids(1, 2, 3, 99)
    assert source.slots() == []

    page = console.open(f"/{pipeline.path}", "editor")
    button(page, "Start all").click()
    expect(field(dialog, "Copy only")).not_to_be_checked()
    field(dialog, "Empty first").check()
    field(dialog, "Custom").check()
    fill(dialog, {"Readers": "3", "Writers": "5"})
    field(dialog, "Write changes by").select_option("Bulk load")
    expect(dialog).to_contain_text("will delete every row of public.t on main")
    expect(button(dialog, "Empty and start")).to_be_disabled()
    console.inspect("start-custom")
    dialog.get_by_label("I understand").check()
    button(dialog, "Empty and start").click()
    pipeline.wait_until_active()
    wait_for_ids(1, 2, 3)
    entry = pipeline.get("entities/main/t")["entry"]
    assert entry["copy"] == {"readers": "3", "writers": "5", "method": "auto"}
    assert entry["changes"] == {"method": "bulk"}

    for begin, missed, then in [("Where it stopped", 4, 5), ("From now", 6, 7)]:
        button(page, "Pause all").click()
        button(page, "Start all").click()
        source.execute(f"INSERT INTO t VALUES ({missed})")
        expect(field(dialog, "Where it stopped")).to_be_checked()
        field(dialog, begin).check()
        button(dialog, "Start").click()
        expect(dialog).to_be_hidden()
        pipeline.wait_until_active()
        source.execute(f"INSERT INTO t VALUES ({then})")
    wait_for_ids(1, 2, 3, 4, 5, 7)
    assert pipeline.get("entities/main/t")["entry"] == entry


def test_a_document_key_is_edited_with_a_preview(console, on_hub, source, mongodb):
    source.execute(LINES)
    pipeline = on_hub(mongodb)
    page = open_mapping(console, pipeline, "lines")
    expect(page.get_by_text("public::lines::<order_id>::<line_no>")).to_be_visible()
    field(page, "Starts with").select_option("Nothing")
    expect(page.get_by_text("<order_id>::<line_no>", exact=True)).to_be_visible()
    field(page, "Starts with").select_option("A prefix of my own")
    fill(page, {"Prefix": "line", "Separator": "-", "Suffix": "v1"})
    pick(page, "Order of the fields", "line_no", "order_id")
    expect(page.get_by_text("line-<line_no>-<order_id>-v1")).to_be_visible()
    console.inspect("document-key")

    button(page, "Confirm").click()
    dialog = page.get_by_role("dialog")
    field(dialog, "Custom").check()
    expect(field(dialog, "Readers")).to_be_visible()
    expect(field(dialog, "Write the copy by")).to_be_hidden()
    button(dialog, "Start").click()
    wait_until(lambda: mongodb.rows("lines", "_id") == [("line-1-51-v1",)], "it is copied")


def test_singlestore_gets_its_shard_and_sort_keys(console, on_hub, source, singlestore):
    source.execute(LINES)
    page = open_mapping(console, on_hub(singlestore), "lines")
    pick(page, "Shard key", "order_id")
    pick(page, "Sort key", "line_no", "order_id")
    expect(page.get_by_text("SORT KEY (`line_no`, `order_id`)")).to_be_visible()
    console.inspect("shard-key")
    confirm_and_start(page)
    wait_until(lambda: singlestore.count("lines") == 1, "it is copied")
    assert singlestore.key_columns("lines", "SHARD") == ["order_id"]


@pytest.mark.long
def test_cassandra_gets_its_partition_key(console, on_hub, source, cassandra):
    source.execute(LINES)
    page = open_mapping(console, on_hub(cassandra), "lines")
    pick(page, "Partition key", "line_no")
    wait_until_checked(page)
    console.inspect("partition-key")
    button(page, "Create table now").click()
    expect(field(page, "Name")).to_be_hidden()
    assert cassandra.primary_key("lines") == (["line_no"], ["order_id"])


@pytest.mark.long
def test_redshift_gets_its_distribution_and_sort_keys(console, on_hub, source, redshift):
    source.execute(LINES)
    page = open_mapping(console, on_hub(redshift), "lines")
    pick(page, "Distribution key", "line_no", "order_id")
    pick(page, "Sort key", "line_no")
    expect(
        page.get_by_text(re.compile(r'DISTKEY \("order_id"\).*SORTKEY \("line_no"\)', re.S))
    ).to_be_visible()
    confirm_and_start(page)
    wait_until(lambda: redshift.count("lines") == 1, "it is copied")
