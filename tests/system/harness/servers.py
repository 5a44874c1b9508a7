"""The servers that a whole session shares, and ways to be without one."""

import os
import signal
import socket
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from devtools.servers import start


def real_url(name):
    """Of a server that takes the place of a stand-in, if the developer has one."""
    has_standin = name in ("singlestore", "redshift")
    return os.environ.get(f"ROWTIDE_TEST_{name.upper()}_URL") if has_standin else None


class Servers(ExitStack):
    """Starts each when it is first asked for. Sources and targets never share one."""

    def __init__(self):
        super().__init__()
        self._started = {}

    def source(self, name="postgres"):
        return self._get("source", name)

    def target(self, name):
        if url := real_url(name):
            return SimpleNamespace(url=url)
        if name == "mongodb":  # It writes and restarts sooner. `mongodb-rs` is a replica set.
            name = "mongodb-standalone"
        return self._get("target", name)

    def standin(self, name):
        """Even where a real server is named."""
        return self._get("target", name)

    def _get(self, side, name):
        if (side, name) not in self._started:
            self._started[side, name] = self.enter_context(start(name))
        return self._started[side, name]


@contextmanager
def outage(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


@contextmanager
def frozen(*pids):
    """Of processes that the test or its own server started."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@contextmanager
def loopback_port(*, silent=False):
    """A port of our own that refuses connections, or takes them and never says a word."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        if silent:
            holder.listen(64)
        yield holder.getsockname()[1]
