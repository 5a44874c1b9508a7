"""Apache Kafka: one process that is broker and controller."""

import secrets
import signal
import socket
from collections.abc import Mapping
from pathlib import Path

from devtools import install
from devtools.servers import java
from devtools.servers.certificates import issue_certificates
from devtools.servers.server import HOST, Server, free_port
from devtools.shell import output

VERSION = "4.3.0"
USER = "rowtide"

_SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_ONE_NODE: dict[str, object] = {
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
    # After a crash, the broker cannot register again until its old session has run out.
    "broker.heartbeat.interval.ms": 250,
    "broker.session.timeout.ms": 6000,
    "controller.quorum.election.timeout.ms": 100,
}


class Kafka(Server):
    """From the jars on Maven Central. `settings` go to server.properties.

    It has a port for each security protocol, in `ports`; `url` names the one with none. TLS demands
    `client_cert`, unless with SASL. SASL takes USER and `password`, by PLAIN or either SCRAM.
    `advertised_port` is that of a proxy, to which it then sends the clients of `url`.
    `joins` makes it a further broker of that node's cluster, with a `node.id` from `settings`.
    """

    stop_signal = signal.SIGTERM

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        quick: bool = True,
        advertised_port: int | None = None,
        joins: "Kafka | None" = None,
    ) -> None:
        jars = install.maven_jars(f"org.apache.kafka:kafka_2.13:{VERSION}", java.LOGGER)
        self._java = java.command(jars, quick)
        super().__init__()
        self.password: str = joins.password if joins else secrets.token_hex(8)
        secured = {protocol: free_port() for protocol in ("SSL", "SASL_PLAINTEXT", "SASL_SSL")}
        self.ports = {"PLAINTEXT": self.port, **secured}
        self._properties = self.folder / "server.properties"
        self._settings = settings or {}
        self._advertised_port = advertised_port or self.port
        self._is_controller = joins is None
        self._controller: str = joins._controller if joins else f"{HOST}:{free_port()}"
        self._cluster_id: str = joins._cluster_id if joins else secrets.token_hex(11)

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def url(self) -> str:
        return f"kafka://{self.address}"

    def create(self) -> None:
        issue_certificates(self.folder, client_name=USER)
        settings = {**_ONE_NODE, **self._listeners(), **self._security(), **self._settings}
        java.write_properties(self._properties, {"log.dirs": self.folder / "data", **settings})
        logins = [f"--add-scram={kind}=[name={USER},password={self.password}]" for kind in _SCRAM]
        cluster = ["--config", str(self._properties), "--cluster-id", self._cluster_id]
        output(*self._java, "kafka.tools.StorageTool", "format", *cluster, *logins)
        self.start()

    def _listeners(self) -> dict[str, object]:
        # The broker calls itself to end a transaction, which must not go by the proxy.
        ports = self.ports | {"BROKER": free_port()}
        advertised = ports | {"PLAINTEXT": self._advertised_port}
        listeners = [f"{protocol}://{HOST}:{port}" for protocol, port in ports.items()]
        protocols = [f"{protocol}:{protocol}" for protocol in self.ports]
        protocols += ["BROKER:PLAINTEXT", "CONTROLLER:PLAINTEXT"]
        if self._is_controller:
            listeners.append(f"CONTROLLER://{self._controller}")
        return {
            "process.roles": "broker,controller" if self._is_controller else "broker",
            "controller.quorum.voters": f"1@{self._controller}",
            "listeners": ",".join(listeners),
            "advertised.listeners": ",".join(f"{p}://{HOST}:{n}" for p, n in advertised.items()),
            "listener.security.protocol.map": ",".join(protocols),
            "inter.broker.listener.name": "BROKER",
        }

    def _security(self) -> dict[str, object]:
        modules = "org.apache.kafka.common.security"
        logins = {
            "PLAIN": f'{modules}.plain.PlainLoginModule required user_{USER}="{self.password}";',
            **dict.fromkeys(_SCRAM, f"{modules}.scram.ScramLoginModule required;"),
        }
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "server.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join(logins),
            **{
                f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config": login
                for listener in ("sasl_plaintext", "sasl_ssl")
                for mechanism, login in logins.items()
            },
        }

    def _command(self) -> list[str | Path]:
        return [*self._java, f"-Djava.io.tmpdir={self.folder}", "kafka.Kafka", self._properties]

    def _is_ready(self) -> bool:
        """The broker opens its ports last."""
        for port in self.ports.values():
            with socket.socket() as probe:
                if probe.connect_ex((HOST, port)) != 0:
                    return False
        return True
