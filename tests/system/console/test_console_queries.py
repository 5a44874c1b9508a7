"""The query studio loses no text, and says what an export holds."""

import pytest
from playwright.sync_api import expect

from harness.browser import button, choose
from harness.waiting import wait_until


@pytest.fixture
def pipeline(on_hub, postgres, small_table):
    made = on_hub(postgres, "t")
    made.save()
    return made


def test_typed_text_is_kept_until_sign_out(console, pipeline):
    page = console.open(f"/{pipeline.path}/query", "editor")
    editor = page.get_by_role("textbox", name="Query")
    typed = "SELECT 'half\n  done"
    editor.fill(typed)
    page.reload()
    expect(editor).to_have_value(typed)

    for _ in range(2):
        page.get_by_label("Start from a table").select_option(label="public.t")
    expect(editor).not_to_have_value(typed)
    console.inspect("query-earlier")
    page.reload()
    page.get_by_label("Earlier text").select_option(typed)
    expect(editor).to_have_value(typed)

    choose(page, "Account: editor", "Sign out")
    expect(button(page, "Sign in")).to_be_visible()
    assert "half" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_double_click_runs_a_query_once(console, hub, pipeline, source):
    page = console.open(f"/{pipeline.path}/query", "editor")
    page.get_by_role("textbox", name="Query").fill("SELECT count(*) FROM t")
    with source.connect() as holder, holder.transaction():
        holder.execute("LOCK t")
        page.get_by_label("Time limit").select_option("300")
        button(page, "Run").dblclick()
        wait_until(lambda: pipeline.get("queries")["queries"], "the query runs")
    expect(page.get_by_role("table", name="Result")).to_contain_text("3")
    assert len(hub.admin.get("audit", search="run_query")["entries"]) == 1


def test_an_export_says_what_it_changed_and_takes_the_chosen_limit(console, pipeline):
    page = console.open(f"/{pipeline.path}/query", "editor")
    notice = page.get_by_role("alert")

    def export(words):
        with page.expect_download() as saved:
            button(page, words).click()
        return saved.value.path().read_text("utf-8-sig").splitlines()

    page.get_by_role("textbox", name="Query").fill(
        "SELECT '+49 30 ' || g AS phone, -g AS n FROM generate_series(1, 1500) g"
    )
    button(page, "Run").click()
    lines = export("Export CSV")
    assert (len(lines), lines[1]) == (1001, '"\'+49 30 1",-1')
    expect(notice).to_contain_text("in front of 1,000 cells")
    expect(notice).to_contain_text("ends at the limit of 1,000 rows")
    console.inspect("query-exported")

    page.get_by_label("Row limit").select_option("10000")
    lines = export("Export exact values")
    assert (len(lines), lines[1]) == (1501, '"+49 30 1",-1')
    expect(notice).to_be_hidden()
