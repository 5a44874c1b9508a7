"""No form drops what its user has typed without asking, and none stores a secret."""

import pytest
from playwright.sync_api import expect

from harness.browser import button, fill
from harness.wizard import (
    field,
    open_mapping,
    paste_url,
    status,
    tile,
    type_connection,
    wait_until_checked,
)

pytestmark = pytest.mark.usefixtures("small_table")

EMPTYING = {"nightly": {"run": "copy", "cron": "0 3 1 1 *", "existing": "empty"}}


def stored(page):
    return page.evaluate("JSON.stringify([{ ...sessionStorage }, { ...localStorage }])")


def asks_before_reload(page):
    """The harness takes the browser's own question for a fault, so this only raises its event."""
    return page.evaluate("!dispatchEvent(new Event('beforeunload', { cancelable: true }))")


def leave(page, answer):
    page.get_by_role("link", name="Pipelines", exact=True).first.click()
    button(page.get_by_role("dialog", name="Leave without saving?"), answer).click()


def test_chosen_tables_outlast_a_reload_and_go_only_when_asked(console, on_hub, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    pipeline = on_hub(postgres)
    pipeline.save()
    page = console.open(f"/{pipeline.path}", "editor")
    page.get_by_role("link", name="Add tables").first.click()
    field(page, "Select all that are shown").check()
    page.evaluate("history.back()")
    expect(page.get_by_role("dialog")).to_contain_text("Your choice of 2 tables will be lost.")
    console.inspect("leave")
    button(page, "Stay").click()
    leave(page, "Stay")
    page.reload()
    expect(status(page)).to_have_text("2 tables selected")

    button(page, "Continue").click()
    fill(page, {"Target name of v": "typed"})
    wait_until_checked(page)
    page.reload()
    expect(field(page, "Target name of v")).to_have_value("typed")
    wait_until_checked(page)
    console.inspect("add-restored")

    field(page, "Mask of v").select_option("Hash")
    fill(page, {"Salt": "pepper"})
    wait_until_checked(page)
    assert "typed" in stored(page) and "pepper" not in stored(page)
    assert asks_before_reload(page)
    leave(page, "Leave")
    expect(page.get_by_role("heading", name="Pipelines")).to_be_visible()
    assert "typed" not in stored(page) and not asks_before_reload(page)


def test_a_restored_mapping_keeps_the_edits_of_others(console, on_hub, postgres):
    pipeline = on_hub(postgres, "t")
    pipeline.save()
    page = console.open(f"/{pipeline.path}/mapping?table=public.t&target=main", "editor")
    fill(page, {"Target name of n": "mine"})
    leave(page, "Stay")
    masked = {"v": {"mask": {"fixed": "***"}}}
    pipeline.api.patch(f"{pipeline.path}/entities", {"settings": {"columns": masked}})
    page.reload()
    expect(field(page, "Target name of n")).to_have_value("mine")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("They set columns.v.mask")
    button(page, "Save").click()
    expect(page.get_by_role("heading", name="Checkpoint")).to_be_visible()
    assert pipeline.get("entities/main/t")["entry"]["columns"] == masked | {"n": {"name": "mine"}}
    assert "mine" not in stored(page)


@pytest.mark.parametrize("path", ["/new", "/{}/source/edit", "/{}/targets/new"])
def test_a_connections_form_asks_and_stores_nothing(console, on_hub, postgres, path):
    pipeline = on_hub(postgres)
    pipeline.save()
    page = console.open(path.format(pipeline.path), "editor")
    if path.endswith("new"):
        tile(page, "PostgreSQL").click()
    expect(field(page, "Host")).to_be_visible()
    assert not asks_before_reload(page)
    type_connection(page, postgres.url, Password="hunter2")
    leave(page, "Stay")
    expect(field(page, "Password")).to_have_value("hunter2")
    assert asks_before_reload(page) and "hunter2" not in stored(page)
    leave(page, "Leave")
    expect(page.get_by_role("heading", name="Pipelines")).to_be_visible()


def test_each_form_can_confirm_what_a_schedule_would_empty(console, on_hub, postgres):
    pipeline = on_hub(postgres, schedules=EMPTYING)
    page = open_mapping(console, pipeline, "t")
    dialog = page.get_by_role("dialog", name="Let Rowtide empty these tables?")

    def allow(entity):
        expect(dialog).to_contain_text(f"{entity}, at each run of a schedule")
        expect(button(dialog, "Allow emptying")).to_be_disabled()
        dialog.get_by_label("I understand").check()
        button(dialog, "Allow emptying").click()

    button(page, "Confirm").click()
    expect(dialog).to_be_visible()
    console.inspect("emptying")
    button(dialog, "Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed.")
    assert pipeline.get("status")["entities"] == []
    button(page, "Confirm").click()
    allow("main:public.t")
    button(page, "Start later").click()

    page.goto(f"/{pipeline.path}/mapping?table=public.t&target=main")
    fill(page, {"Name": "other"})
    button(page, "Save").click()
    allow("main:public.other")
    expect(page.get_by_role("heading", name="Checkpoint")).to_be_visible()
    assert pipeline.entity("t")["to"] == "public.other"


def test_a_new_target_can_confirm_what_a_schedule_would_empty(console, on_hub, postgres, mongodb):
    pipeline = on_hub(postgres, "t", schedules=EMPTYING)
    pipeline.save(confirm_empty=True)
    page = console.open(f"/{pipeline.path}/targets/new", "editor")
    tile(page, "MongoDB").click()
    paste_url(page, mongodb.url)
    button(page, "Test and save").click()
    accept, box = button(page, "Accept and save"), page.get_by_label("I understand")
    expect(accept.or_(box)).to_be_visible()
    if not box.is_visible():
        accept.click()
    box.check()
    button(page, "Allow emptying").click()
    expect(page.get_by_role("link", name="Edit Target mongodb")).to_be_visible()
