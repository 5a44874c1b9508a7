"""A pipeline from MongoDB, made, watched and queried in the browser alone."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from harness.browser import button, choose, fill, row
from harness.waiting import wait_until
from harness.wizard import (
    confirm_and_start,
    field,
    paste_url,
    tile,
    type_connection,
    wait_until_checked,
)


def test_a_mongodb_source_is_set_up_followed_verified_and_queried(console, documents, postgres):
    born = datetime(1960, 2, 3, tzinfo=UTC)
    documents["people"].insert_one({"_id": 1, "born": born, "cart": {"price": 19.99}})
    table = f"{documents.name}.people"
    page = console.open("/", "editor")
    page.get_by_role("link", name="Create your first pipeline").click()
    tile(page, "MongoDB").click()
    paste_url(page, documents.url)
    expect(field(page, "Database")).to_have_value(documents.name)
    button(page, "Test and continue").click()
    expect(page.get_by_role("list", name="Tested connections")).to_be_visible()
    tile(page, "PostgreSQL").click()
    type_connection(page, postgres.url)
    button(page, "Test and continue").click()
    fill(page, {"Name": documents.name})
    button(page, "Create pipeline").click()

    field(page, table).check()
    console.inspect("mongodb-tables")
    button(page, "Continue").click()
    wait_until_checked(page)
    expect(page.get_by_role("rowheader", name="born")).to_be_visible()
    console.inspect("mongodb-mapping")
    confirm_and_start(page)
    people = row(page, table)
    expect(button(page, "Active 1")).to_be_visible()

    documents["people"].insert_one({"_id": 2, "born": born})
    expect(people).to_contain_text("1 change")
    copied = f"SELECT _id, born, cart FROM {table} ORDER BY 1"
    both = [(1, born, {"price": 19.99}), (2, born, None)]
    wait_until(lambda: postgres.database.rows(copied) == both, "both documents have arrived")
    console.inspect("mongodb-pipeline")
    choose(page, f"Actions for {table} to postgres", "Verify")
    expect(page.get_by_text("no differences")).to_be_visible()

    page.get_by_role("link", name="Query", exact=True).click()
    button(page, "Run").click()
    expect(row(page, '{ "price" : 19.99 }')).to_contain_text("1960-02-03T00:00:00Z")
    console.inspect("mongodb-query")
