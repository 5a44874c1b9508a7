"""The console on a hub of a cluster that does not lead the pipeline."""

import pytest
from playwright.sync_api import expect

from harness.browser import Console, button, choose, chromium, row


@pytest.mark.long
def test_the_console_steers_and_follows_a_pipeline_through_a_fail_over(
    cluster, source, postgres, new_pipeline, small_table
):
    hubs = [cluster.add(), cluster.add()]
    cluster.settle()
    pipeline = cluster.pipeline(new_pipeline(postgres, "t")).run()
    cluster.settle(parts=2)
    lead = cluster.lead_of(pipeline)
    (other,) = [hub for hub in hubs if hub is not lead]
    pipeline = cluster.pipeline(pipeline.local, other)

    with chromium() as browser, Console(browser, other) as console:
        page = console.open("/settings/cluster")
        expect(row(page, lead.url)).to_contain_text("Capture")
        expect(row(page, other.url)).to_contain_text("This one")
        page.get_by_role("main").get_by_role("link", name=pipeline.local.name).first.click()
        entity = row(page, "public.t")
        expect(button(page, "Active 1")).to_be_visible()
        source.execute("INSERT INTO t VALUES (4, 40, 'd')")
        expect(entity).to_contain_text("1 change")

        choose(page, "Actions for public.t to main", "Pause")
        expect(entity).to_contain_text("Paused")
        source.execute("INSERT INTO t VALUES (5, 50, 'e')")

        # The page stays open while its own hub takes the pipeline over.
        lead.stop()
        cluster.settle(other, parts=1)
        choose(page, "Actions for public.t to main", "Start")
        button(page.get_by_role("dialog"), "Start").click()
        expect(button(page, "Active 1")).to_be_visible()
        pipeline.wait_until_equal("t")
        choose(page, "Actions for public.t to main", "Verify")
        expect(page.get_by_text("no differences")).to_be_visible()

        page.goto("/settings/cluster")
        expect(row(page, other.url)).to_contain_text("Capture")
        console.inspect("cluster-after-fail-over")
