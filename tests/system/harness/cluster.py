"""Several hubs on one store and one Kafka."""

import secrets
from collections import Counter
from contextlib import ExitStack, contextmanager

from devtools.servers.kafka import USER
from harness.database import change_url
from harness.faults.proxy import Proxy
from harness.hub import Client, Hub
from harness.hub_pipeline import HubPipeline
from harness.waiting import eventually


def hubs_of_lanes(placement):
    """The leads are left out, since a pipeline's random name decides which hub leads it."""
    return {url for (_, part), url in placement.items() if part != "capture"}


class Cluster(ExitStack):
    """`brokers` advertises `way_to_brokers`, which only the hub that can be cut off goes by."""

    def __init__(self, folder, store, brokers, way_to_brokers):
        super().__init__()
        self.folder, self.store, self.brokers = folder, store, brokers
        self.key_file = folder / "cluster.key"
        self.key_file.write_text(secrets.token_hex(32))
        self.hubs = []
        self.env = {}
        self._token = None
        self._ways = [way_to_brokers]

    @property
    def journal_url(self):
        port = self.brokers.ports["SASL_PLAINTEXT"]
        return f"kafka://{USER}:{self.brokers.password}@127.0.0.1:{port}"

    def flags(self, store=None, journal=None):
        return ["--store", store or self.store.url, "--journal", journal or self.journal_url]

    def add(self, *, can_be_cut_off=False, token=None):
        flags = self.flags()
        if can_be_cut_off:
            way = self.enter_context(Proxy(self.store.server.port))
            self._ways.append(way)
            store = change_url(self.store.url, port=way.port)
            flags = self.flags(store, f"kafka://127.0.0.1:{self._ways[0].port}")
        folder = self.folder / secrets.token_hex(4)
        hub = self.enter_context(Hub(folder, *flags, "--key-file", self.key_file, env=self.env))
        self._token = self._token or token or hub.admin.token
        hub.share(Client(hub, self._token))
        self.hubs.append(hub)
        return hub

    @contextmanager
    def cut_off(self):
        """From the store and from Kafka. That hub still reaches the source and the targets."""
        with self._ways[0].black_hole(), self._ways[1].black_hole():
            yield

    def pipeline(self, local, hub=None):
        return HubPipeline(hub or self.hubs[0], local)

    def overview(self, hub=None):
        """Of each hub that is up, by its URL."""
        asked = hub or next(each for each in self.hubs if each.process.alive)
        reply = asked.admin.request("GET", "cluster", expect=200).json()
        return {each["url"]: each for each in reply["hubs"] if each["state"] == "up"}

    def placement(self, hub=None):
        """The URL of the hub that runs each lane, and each pipeline's capture."""
        return {
            (work["pipeline"], part): url
            for url, member in self.overview(hub).items()
            for work in member["runs"]
            for part in work["lanes"] + ["capture"] * work["leads"]
        }

    def lead_of(self, pipeline):
        url = self.placement()[pipeline.local.name, "capture"]
        return next(hub for hub in self.hubs if hub.url == url)

    def settle(self, *hubs, parts=0):
        """Waits until just these hubs are up with equal shares, and so many parts run and stay."""
        hubs = hubs or self.hubs
        seen = Counter()

        def is_settled():
            shares = {url: each["shares"] for url, each in self.overview(hubs[0]).items()}
            assert shares == {hub.url: 120 // len(hubs) for hub in hubs}
            placement = self.placement(hubs[0])
            assert len(placement) == parts
            seen[look := frozenset(placement.items())] += 1
            assert seen[look] > (12 if parts else 0)
            return placement

        return eventually(is_settled)
