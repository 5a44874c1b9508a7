"""Apache Cassandra, alone or as a cluster."""

import json
import re
import secrets
import signal
import socket
import ssl
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cassandra import ConsistencyLevel
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import (
    EXEC_PROFILE_DEFAULT,
    Cluster,
    ExecutionProfile,
    NoHostAvailable,
    Session,
)
from cassandra.policies import WhiteListRoundRobinPolicy
from cassandra.query import tuple_factory

from devtools import install
from devtools.servers import cassandra_options as options
from devtools.servers.certificates import issue_certificates
from devtools.servers.server import DATABASE, HOST, PATIENCE_SECONDS, Server, free_port
from devtools.shell import output

DATACENTER = "datacenter1"
ADMINISTRATOR = "cassandra"
_FIRST_PASSWORD = "cassandra"


def replication(replicas: int) -> str:
    return f"{{'class': 'NetworkTopologyStrategy', '{DATACENTER}': {replicas}}}"


class Cassandra(Server):
    """One node, from the jars on Maven Central. `settings` go to cassandra.yaml.

    A `quick` node starts and changes its schema in little time, but a crash can cost it tables.
    Any other has the usual JIT, caches and durability.
    """

    stop_signal = signal.SIGTERM

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        tls: bool = False,
        quick: bool = True,
    ) -> None:
        self._java = install.java()
        self._jars = install.maven_jars("org.apache.cassandra:cassandra-all:5.0.6")
        super().__init__()
        self._classes = self.folder / "classes"
        self._classes.mkdir()
        self._class_path = f"{self._jars}/*:{self._classes}"
        self.host = HOST
        self.password = secrets.token_hex(8)
        self._storage_port = free_port()
        self._replicas = 1
        self._tls = tls
        self._jvm = options.QUICK_JVM if quick else options.USUAL_JVM
        self._settings = {**(options.QUICK_SETTINGS if quick else {}), **(settings or {})}
        self._session: Session | None = None

    @property
    def url(self) -> str:
        return f"cassandra://{ADMINISTRATOR}:{self.password}@{self.host}:{self.port}/{DATABASE}"

    @property
    def session(self) -> Session:
        """The administrator's, to this node alone. It ends when the node stops."""
        if self._session is None:
            self._session = self._connect(self.password)
        return self._session

    def create(self) -> None:
        self._launch()
        self._set_up()

    def add_class(self, source: Path) -> None:
        """Compiles a Java file, such as a trigger, to where the running node finds it."""
        if not (self._classes / f"{source.stem}.class").exists():
            places = ["-cp", self._class_path, "-d", str(self._classes)]
            output(self._java / "javac", "-J-XX:TieredStopAtLevel=1", *places, source)

    def batch_warnings(self) -> list[str]:
        """The lines of its log that complain of a batch's size, or of its many partitions."""
        log = self.log_file.read_text(errors="replace")
        return re.findall(r"^.*(?:Batch for|Unlogged batch covering) .*", log, re.MULTILINE)

    def _launch(self) -> None:
        if self._tls:
            issue_certificates(self.folder, client_name=ADMINISTRATOR)
        (self.folder / "logback.xml").write_text(options.LOGBACK)
        (self.folder / "cassandra.yaml").write_text(json.dumps(self._configuration()))
        self.start()

    def _set_up(self) -> None:
        # The administrator is made a moment after the port opens, and a password stays cached.
        self._wait_until(lambda: self._log_in(_FIRST_PASSWORD))
        self.session.execute(f"ALTER ROLE {ADMINISTRATOR} WITH PASSWORD = '{self.password}'")
        self._wait_until(lambda: self._log_in(self.password))
        self.session.execute(
            f"CREATE KEYSPACE {DATABASE} WITH replication = {replication(self._replicas)}"
        )

    def _log_in(self, password: str) -> bool:
        self._log_out()
        try:
            self._session = self._connect(password)
        except NoHostAvailable:
            return False
        return True

    def _log_out(self) -> None:
        if self._session is not None:
            self._session.cluster.shutdown()
            self._session = None

    def _configuration(self) -> dict[str, object]:
        # A node that is no seed gives up if the first node takes a moment longer to start.
        addresses = (f"{host}:{self._storage_port}" for host in sorted({HOST, self.host}))
        seeds = {
            "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
            "parameters": [{"seeds": ",".join(addresses)}],
        }
        encryption = {
            "enabled": True,
            "optional": False,
            "require_client_auth": True,
            "ssl_context_factory": {
                "class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory"
            },
            "keystore": str(self.folder / "server.pem"),
            "truststore": str(self.ca_file),
        }
        return {
            **options.SETTINGS,
            "listen_address": self.host,
            "rpc_address": self.host,
            "native_transport_port": self.port,
            "storage_port": self._storage_port,
            "seed_provider": [seeds],
            "default_keyspace_rf": self._replicas,  # Also that of the roles.
            **({"client_encryption_options": encryption} if self._tls else {}),
            **self._settings,
        }

    def _command(self) -> list[str | Path]:
        (memory_meter,) = self._jars.glob("jamm-*.jar")
        properties = {
            "cassandra.config": (self.folder / "cassandra.yaml").as_uri(),
            "cassandra.storagedir": self.folder / "data",
            "cassandra.logdir": self.folder,
            "cassandra.triggers_dir": self._classes,  # Without one, it loads no trigger at all.
            # In a cluster this is also the pause between tries, until there is a quorum.
            "cassandra.superuser_setup_delay_ms": 0 if self._replicas == 1 else 1000,
            "logback.configurationFile": self.folder / "logback.xml",
            "java.io.tmpdir": self.folder,
        }
        command: list[str | Path] = [self._java / "java", f"-javaagent:{memory_meter}"]
        command += [*options.JVM, *self._jvm]
        command += [f"-D{name}={value}" for name, value in properties.items()]
        return [*command, "-cp", self._class_path, "org.apache.cassandra.service.CassandraDaemon"]

    def _is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((self.host, self.port)) == 0

    def _end(self, how: signal.Signals) -> None:
        self._log_out()
        super()._end(how)

    def _connect(self, password: str) -> Session:
        profile = ExecutionProfile(
            WhiteListRoundRobinPolicy([self.host]),
            consistency_level=ConsistencyLevel.LOCAL_QUORUM,
            request_timeout=PATIENCE_SECONDS,
            row_factory=tuple_factory,
        )
        return Cluster(
            [self.host],
            self.port,
            auth_provider=PlainTextAuthProvider(ADMINISTRATOR, password),
            ssl_context=self._tls_context() if self._tls else None,
            execution_profiles={EXEC_PROFILE_DEFAULT: profile},
            protocol_version=4,
            connect_timeout=PATIENCE_SECONDS,
            control_connection_timeout=PATIENCE_SECONDS,
            schema_metadata_enabled=False,
            token_metadata_enabled=False,
        ).connect()

    def _tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ca_file)
        context.load_cert_chain(self.client_cert)
        return context


@contextmanager
def start_cluster(size: int) -> Iterator[list[Cassandra]]:
    """Nodes at 127.0.0.1, 127.0.0.2 and so on. Each holds all roles, and all of the keyspace."""
    with ExitStack() as stack:
        nodes = [stack.enter_context(Cassandra()) for _ in range(size)]
        first = nodes[0]
        for number, node in enumerate(nodes, start=1):
            node.host, node._replicas = f"127.0.0.{number}", size
            node.port, node._storage_port = first.port, first._storage_port
            node.password = first.password
        with ThreadPoolExecutor(size) as pool:
            list(pool.map(Cassandra._launch, nodes))
        first._set_up()
        yield nodes
