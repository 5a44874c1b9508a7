"""Sets up trials, on the session's servers."""

from contextlib import ExitStack
from functools import cached_property

from devtools.servers import start_kafka
from harness.database import Database
from harness.documents import Documents
from harness.faults.consumer import ReplayedTopics
from harness.faults.document_workload import DocumentWorkload
from harness.faults.proxy import Proxy
from harness.faults.site_workload import SiteWorkload
from harness.faults.sql_workload import PostgresWorkload, SinglestoreWorkload
from harness.faults.trial import Trial
from harness.observed import ObservedDatabase
from harness.targets import TARGETS
from harness.topics import Topics

# Each kind of source: its database and its workload.
SOURCES = {
    "postgres": (Database, PostgresWorkload),
    "site": (Database, SiteWorkload),
    "singlestore": (ObservedDatabase, SinglestoreWorkload),
    "mongodb": (Documents, DocumentWorkload),
}
EVERY_TARGET = [*TARGETS, "kafka"]


class ProxiedBroker(ExitStack):
    """Starts when it is first asked for."""

    @cached_property
    def topics(self):
        front = self.enter_context(Proxy())
        broker = self.enter_context(start_kafka(advertised_port=front.port))
        front.server_port, broker.front = broker.port, front
        return Topics(broker)


class Laboratory(ExitStack):
    def __init__(self, folder, servers, broker, seed):
        super().__init__()
        self._folder, self._servers, self._broker, self._seed = folder, servers, broker, seed
        self.trials = []

    def prepare(self, *targets, source="postgres", server=None, with_bank=False, kind=Trial):
        """A trial that has yet to start. `server` is a source server of the test's own.

        There is a bank only where the source is PostgreSQL, and a target takes its tables.
        """
        number = len(self.trials)
        seed, folder = f"{self._seed}/{number}", self._folder / f"trial{number}"
        folder.mkdir()
        open_database, workload = SOURCES[source]
        server = server or self._servers.source(workload.system)
        database = self.enter_context(open_database(server))
        adapters = {name: self._target(name) for name in targets}
        trial = kind(folder, workload(database, seed), adapters, seed)
        if with_bank and workload.system == "postgres":
            trial.open_bank()
        self.trials.append(self.enter_context(trial))
        return trial

    def begin(self, *targets, **options):
        """A trial whose targets have caught up."""
        trial = self.prepare(*targets, **options)
        trial.start()
        trial.work()
        trial.judge()
        return trial

    def account(self):
        """For a failure to show."""
        return "\n".join(trial.account() for trial in self.trials)

    def _target(self, name):
        if name == "kafka":
            return ReplayedTopics(self._broker.topics)
        return self.enter_context(TARGETS[name](self._servers.standin(name)))
