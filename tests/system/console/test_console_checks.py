"""The dialog that runs a pipeline's checks."""

from playwright.sync_api import expect


def test_warnings_that_repeat_are_grouped_below_the_failure(console, on_hub, source, mongodb):
    for n in range(6):
        source.execute(f"CREATE TABLE t{n} (id int PRIMARY KEY, a timestamptz, b timestamptz)")
    pipeline = on_hub(mongodb, *(f"t{n}" for n in range(6))).run()
    source.execute("DROP TABLE t5")
    page = console.open(f"/{pipeline.path}")
    page.get_by_role("button", name="Pipeline actions").click()
    page.get_by_role("menuitem", name="Run checks").click()
    dialog = page.get_by_role("dialog")
    headings = dialog.get_by_role("heading", level=3)
    expect(dialog).to_contain_text("1 failed.")
    expect(headings.first).to_contain_text("public.t5")
    # Each column is rounded, and its extreme values are stored as text.
    expect(headings.filter(has_text="mapping of")).to_have_count(2)
    console.inspect("checks-grouped")
    dialog.get_by_role("button", name="Show 9 more like it").first.click()
    expect(headings.filter(has_text="mapping of")).to_have_count(11)
