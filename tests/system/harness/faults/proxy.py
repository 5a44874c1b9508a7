"""A port of our own in front of a server, with the faults of a network."""

import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from harness.faults.hidden import MARKER
from harness.waiting import PATIENCE


def _shut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


@dataclass(eq=False)
class _Link:
    client: socket.socket
    server: socket.socket
    is_void: bool = False  # Nothing passes any more, not even the news that one side has closed.
    drops_reply: bool = False
    answered: threading.Event = field(default_factory=threading.Event)


@dataclass
class Trap:
    """Springs on the next request that holds `marker`."""

    marker: bytes
    withholds: bool
    repeats: bool = False
    link: _Link | None = None
    request: bytes = b""

    def has_sprung(self):
        return self.link is not None

    def deliver(self):
        """Hands the server what was withheld, and waits until it has answered or hung up."""
        with suppress(OSError):
            self.link.server.sendall(self.request)
        assert self.link.answered.wait(PATIENCE), "the server never answered the late write"
        _shut(self.link.server)


class Proxy:
    """Leads to `server_port` on loopback, which may change."""

    def __init__(self, server_port=None):
        self.server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.leak = b""  # The latest request that held a masked or skipped value.
        self._lock = threading.Lock()
        self._links = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._swallows = False
        self._trap = None
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def cut(self):
        """Ends every connection, and both sides learn of it."""
        for link in self._links.copy():
            _shut(link.client, link.server)

    @contextmanager
    def stalled(self):
        """What is sent meanwhile arrives afterwards."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    @contextmanager
    def black_hole(self):
        """What is sent meanwhile is lost. Clients never learn that those connections are dead."""
        with self._lock:
            self._swallows = True
            for link in self._links:
                link.is_void = True
        try:
            yield
        finally:
            with self._lock:
                self._swallows = False
                _shut(*(link.server for link in self._links))

    def drop_reply_to(self, marker):
        """The server gets the request, and the client loses its connection for an answer."""
        trap = self._trap = Trap(marker, withholds=False)
        return trap

    def withhold(self, marker):
        """The client loses its connection, but the server keeps it until Trap.deliver()."""
        trap = self._trap = Trap(marker, withholds=True)
        return trap

    @contextmanager
    def withholding_all(self, marker):
        """As withhold(), for each such request in the block."""
        self._trap = Trap(marker, withholds=True, repeats=True)
        try:
            yield self._trap
        finally:
            self._trap = None

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        address = ("127.0.0.1", self.server_port)
        with client, suppress(OSError), socket.create_connection(address) as server:
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                link = _Link(client, server, is_void=self._swallows)
                self._links.add(link)
            replies = threading.Thread(target=self._pass_replies, args=[link], daemon=True)
            replies.start()
            self._pass_requests(link)
            replies.join()
            with self._lock:
                self._links.remove(link)

    def _pass_requests(self, link):
        with suppress(OSError):
            while data := link.client.recv(1 << 16):
                if MARKER.encode() in data:
                    self.leak = data
                self._flowing.wait()
                self._spring_trap(link, data)
                if not link.is_void:
                    link.server.sendall(data)
        if not link.is_void:
            _shut(link.server)

    def _spring_trap(self, link, request):
        with self._lock:
            trap = self._trap
            if trap is None or link.is_void or trap.marker not in request:
                return
            if not trap.repeats:
                self._trap = None
            link.answered.clear()
            link.is_void, link.drops_reply = trap.withholds, not trap.withholds
            trap.request, trap.link = request, link
        if trap.withholds:
            _shut(link.client)

    def _pass_replies(self, link):
        with suppress(OSError):
            while (data := link.server.recv(1 << 16)) and not link.drops_reply:
                link.answered.set()
                self._flowing.wait()
                if not link.is_void:
                    link.client.sendall(data)
        link.answered.set()
        if not link.is_void:
            _shut(link.client, link.server)
