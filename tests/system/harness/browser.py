"""The console in a real Chromium, watched for all that it must never do."""

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from devtools import console, install
from harness.hub import PASSWORD
from harness.waiting import PATIENCE

LAPTOP = {"width": 1366, "height": 800}
NARROW = {"width": 390, "height": 800}


@contextmanager
def chromium():
    install.debian_packages("chromium")
    console.install_packages()
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


class Console:
    """One browser profile on one hub. `page` is Playwright's.

    Leaving it fails the test if the page asked another origin for anything, logged an error, broke
    its content security policy or opened an alert. With a `proxy`, it reaches the hub only
    through that.
    """

    def __init__(self, browser, hub, proxy=None):
        url = proxy.url if proxy else hub.url
        self.hub = hub
        self.faults = []
        self.context = browser.new_context(
            base_url=url,
            ignore_https_errors=bool(proxy),  # Chromium cannot be handed its authority.
            viewport=LAPTOP,
            locale="en-GB",
            reduced_motion="reduce",
            permissions=["clipboard-read", "clipboard-write"],
        )
        self.context.set_default_timeout(PATIENCE * 1000)
        # With a function in place of a pattern, every request would wait for this process to
        # judge it, which it does only while a test is inside a call to Playwright.
        self.context.route(re.compile(f"^(?!{re.escape(url)}/)"), self._on_outside_request)
        self.page = self.context.new_page()
        self.page.on("console", self._on_message)
        self.page.on("pageerror", lambda error: self.faults.append(f"uncaught: {error}"))
        self.page.on("dialog", self._on_alert)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.context.close()
        assert not self.faults

    def _on_outside_request(self, route):
        self.faults.append(f"outside request: {route.request.url}")
        route.abort()

    def _on_alert(self, dialog):
        self.faults.append(f"{dialog.type}: {dialog.message}")
        dialog.dismiss()

    def _on_message(self, message):
        # Chromium logs each violation of the policy as an error, but also each refusal by the API.
        is_refusal = message.text.startswith("Failed to load resource") and urlsplit(
            message.location["url"]
        ).path.startswith("/api/")
        if message.type == "error" and not is_refusal:
            self.faults.append(f"logged: {message.text}")

    def open(self, path="/", role="admin"):
        """Shows `path` to the user who is named as the role, and returns the page."""
        self.hub.client(role)
        assert self.context.request.post(
            "/api/v1/session", data={"name": role, "password": PASSWORD}
        ).ok
        self.page.goto(path)
        return self.page

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def inspect(self, name):
        """Holds what is on screen to axe's rules in both themes, and to a narrow window's width.

        If ROWTIDE_SCREENSHOTS names a folder, four pictures of it are left there.
        """
        __tracebackhide__ = True
        page = self.page
        if not page.evaluate("'axe' in window"):
            page.evaluate((console.PACKAGES / "axe-core/axe.min.js").read_text())
        findings = []
        for theme, size in [("dark", NARROW), ("light", LAPTOP)]:
            self._show(name, theme, size)
            findings += [f"{theme}: {finding}" for finding in page.evaluate(_SERIOUS_FINDINGS)]
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                findings.append(f"the page is wider than {size['width']} pixels")
        if os.getenv("ROWTIDE_SCREENSHOTS"):
            self._show(name, "light", NARROW)
            self._show(name, "dark", LAPTOP)
            page.emulate_media(color_scheme="light")
        assert not findings, "\n".join(findings)

    def _show(self, name, theme, size):
        self.page.emulate_media(color_scheme=theme)
        self.page.set_viewport_size(size)
        self.page.evaluate("scrollTo(0, 0), new Promise(requestAnimationFrame)")
        self._photograph(f"{name}-{theme}-{size['width']}")

    def _photograph(self, name):
        if folder := os.getenv("ROWTIDE_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


_SERIOUS_FINDINGS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}"""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def row(within, text):
    return within.get_by_role("row").filter(has_text=text)


def fill(within, values):
    """`values` are by the fields' labels."""
    for label, value in values.items():
        within.get_by_label(label, exact=True).fill(value)


def expect_objection(within, label, words):
    """The field has the focus, and is marked as wrong with these words beside it."""
    __tracebackhide__ = True
    control = within.get_by_label(label, exact=True)
    expect(control).to_have_attribute("aria-invalid", "true")
    expect(control).to_have_accessible_description(re.compile(re.escape(words)))
    expect(control).to_be_focused()


def choose(page, menu, item):
    button(page, menu).click()
    page.get_by_role("menu").get_by_text(item, exact=True).click()


def menu_items(page, menu):
    """Empty for a menu that is not there."""
    if not button(page, menu).count():
        return []
    button(page, menu).click()
    page.get_by_role("menuitem").first.wait_for()
    items = page.get_by_role("menuitem").all_inner_texts()
    page.keyboard.press("Escape")
    return items
