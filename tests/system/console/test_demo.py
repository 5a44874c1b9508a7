"""./dev demo, from its start to its comparison of the copies."""

import re
import signal
import subprocess
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from devtools.shell import CHECKOUT
from harness.browser import Console, row


@pytest.mark.long
def test_the_demo_signs_in_by_its_link_and_ends_with_equal_copies(browser):
    with subprocess.Popen(
        [CHECKOUT / "dev", "demo"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as demo:
        try:
            link = next(line.strip() for line in demo.stdout if "/sign-in#" in line)
            with Console(browser, SimpleNamespace(url=link.partition("/sign-in")[0])) as console:
                console.page.goto(link)
                expect(row(console.page, "shop")).to_contain_text("12 active")
        finally:
            demo.send_signal(signal.SIGINT)
        report = demo.stdout.read()
    assert demo.returncode == 0
    equal = re.findall(r"^(\w+) +orders .* equal$", report, re.MULTILINE)
    assert equal == ["replica", "reports", "documents"]
