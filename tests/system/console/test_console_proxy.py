"""The console behind nginx, which adds HTTPS."""

from playwright.sync_api import expect

from devtools.servers import start_nginx
from harness.browser import Console, button, choose, fill, row
from harness.hub import PASSWORD
from harness.waiting import wait_until


def test_it_works_behind_an_https_proxy(browser, hub, on_hub, source, postgres, small_table):
    pipeline = on_hub(postgres, "t").run()
    with start_nginx(hub.url) as proxy, Console(browser, hub, proxy) as console:
        page = console.page
        page.goto(f"/{pipeline.path}")
        fill(page, {"Name": "admin", "Password": PASSWORD})
        button(page, "Sign in").click()
        entity = row(page, "public.t")
        expect(button(page, "Active 1")).to_be_visible()
        (cookie,) = console.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Strict")

        source.execute("INSERT INTO t VALUES (4, 40, 'd')")
        expect(entity).to_contain_text("1 change")

        # The proxy answers for a hub that is down, with a page of its own.
        offline = page.get_by_text("The hub is not answering")
        hub.stop()
        expect(offline).to_be_visible()
        hub.start()
        expect(offline).to_be_hidden()
        expect(button(page, "Active 1")).to_be_visible()

        choose(page, "Actions for public.t to main", "Pause")
        expect(entity).to_contain_text("Paused")
        assert pipeline.holds() == {"public.t -> main": "paused"}

        # A cancel is a hang-up, which the proxy must pass on.
        page.get_by_role("link", name="Query", exact=True).click()
        page.get_by_role("textbox", name="Query").fill("SELECT pg_sleep(600)")
        page.get_by_label("Time limit").select_option("300")
        button(page, "Run").click()
        wait_until(lambda: pipeline.get("queries")["queries"], "the query runs")
        button(page, "Cancel").click()
        wait_until(lambda: not pipeline.get("queries")["queries"], "the query has ended")

        choose(page, "Account: admin", "Sign out")
        expect(button(page, "Sign in")).to_be_visible()
        assert console.context.cookies() == []
