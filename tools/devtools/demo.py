"""./dev demo: a hub replicates the sample shop under live load, and the copies are proved equal."""

import secrets
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psycopg
import requests
import yaml

from devtools import build, servers
from devtools.compare import Table, require_equal
from devtools.console import throwaway_hub
from devtools.shell import CHECKOUT, DevError, say

_SHOP = CHECKOUT / "examples/shop"
_SYSTEMS = {"shop": "postgres", "replica": "postgres", "reports": "mariadb", "documents": "mongodb"}
_TABLES = (
    Table("customers", skipped=("card_number",), json=("preferences",)),
    Table("products", json=("tags",)),
    Table("orders"),
    Table("order_lines", key=("order_id", "line_no")),
)
_PAUSE_BETWEEN_VISITS_SECONDS = 0.005
_PATIENCE_SECONDS = 300


class _Admin:
    """The hub's first user. Nobody is told its password, so links are the only way in."""

    def __init__(self, url: str, setup_link: str) -> None:
        self._url = url
        self._http = requests.Session()
        self._http.trust_env = False
        self._login = {"name": "demo", "password": secrets.token_urlsafe()}
        self.call("POST", "setup", secret=setup_link.partition("#")[2], **self._login)

    def call(self, method: str, path: str, **body: Any) -> Any:
        url = f"{self._url}/api/v1/{path}"
        reply = self._http.request(method, url, json=body or None, timeout=_PATIENCE_SECONDS)
        answer = reply.json()
        if not reply.ok:
            raise DevError(f"the hub refused {method} {path}: {answer['problems']}")
        if "csrf_token" in answer:
            self._http.headers["X-CSRF-Token"] = answer["csrf_token"]
        return answer

    def sign_in(self) -> None:
        """A demo can run for longer than a session lasts."""
        self.call("POST", "session", **self._login)

    def print_link(self) -> None:
        secret = self.call("POST", "session/link")["secret"]
        print(f"\nOpen the console. This link signs in once:\n  {self._url}/sign-in#{secret}\n")
        sys.stdout.flush()


def demo(seconds: int | None) -> None:
    program = build.program()
    with ExitStack() as cleanup:
        say("starting throwaway databases")
        targets = {}
        for name, system in _SYSTEMS.items():
            targets[name] = cleanup.enter_context(servers.start(system)).url
            say(f"  {name:<10} {targets[name]}")
        source = targets.pop("shop")
        with psycopg.connect(source) as connection:
            connection.execute((_SHOP / "schema.sql").read_bytes())

        say(f"rowtide serve, {f'for {seconds} seconds' if seconds else 'until Ctrl-C'}")
        admin = _Admin(*cleanup.enter_context(throwaway_hub(program)))
        sample = yaml.safe_load((_SHOP / "pipeline.yaml").read_text())
        with _customers_visiting(source):
            pipeline = sample | {"source": source, "targets": targets}
            admin.call("POST", "pipelines?start=true", document=pipeline)
            admin.print_link()
            with suppress(KeyboardInterrupt):
                _wait(admin, seconds)

        admin.sign_in()
        _verify(admin)
        say("comparing every row, with the databases' own drivers")
        for name, url in targets.items():
            for table in _TABLES:
                rows = require_equal(source, url, table)
                print(f"{name:<10} {table.name:<12} {rows:>9,} rows, equal", flush=True)


def _wait(admin: _Admin, seconds: int | None) -> None:
    if seconds is None and sys.stdin.isatty():
        say("Enter prints a new link")
        while sys.stdin.readline():
            admin.sign_in()
            admin.print_link()
    threading.Event().wait(seconds)


def _verify(admin: _Admin) -> None:
    """Verifying waits until each entity has caught up."""
    say("starting whatever was paused, and catching up")
    status = admin.call("POST", "pipelines/shop/start")
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while stragglers := [each for each in status["entities"] if each["state"] != "active"]:
        if time.monotonic() > deadline:
            raise DevError(f"an entity is still not active: {stragglers[0]}")
        time.sleep(0.5)
        status = admin.call("GET", "pipelines/shop/status")
    say("verifying")
    job = admin.call("POST", "pipelines/shop/verify")
    job = admin.call("GET", f"pipelines/shop/jobs/{job['id']}?wait=true")
    if job["state"] != "done" or not job["result"]["ok"]:
        raise DevError(f"verify did not find the copies equal: {job}")


@contextmanager
def _customers_visiting(url: str) -> Iterator[None]:
    closing = threading.Event()

    def visit_until_closing() -> int:
        visits = 0
        with psycopg.connect(url, autocommit=True) as connection:
            while not closing.wait(_PAUSE_BETWEEN_VISITS_SECONDS):
                connection.execute("CALL visit_shop()")
                visits += 1
        return visits

    with ThreadPoolExecutor(1) as pool:
        visits = pool.submit(visit_until_closing)
        try:
            yield
        finally:
            closing.set()
    say(f"the load has stopped, after {visits.result():,} transactions")
