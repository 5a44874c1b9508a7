"""MongoDB, standalone, as a replica set of one or of three, or as a sharded cluster."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from pymongo import MongoClient
from pymongo.errors import ConnectionFailure

from devtools import install
from devtools.servers.certificates import issue_certificates
from devtools.servers.server import DATABASE, HOST, PATIENCE_SECONDS, Server

_ADMINISTRATOR = "root"


class MongoDB(Server):
    """conda-forge's MongoDB. `auth` makes it demand a login, and puts a root user in `admin`."""

    def __init__(
        self,
        version: str,
        replica_set: str | None = None,
        auth: bool = False,
        tls: bool = False,
        options: Sequence[str] = (),
    ) -> None:
        self.programs = install.conda_package("mongodb", version)
        super().__init__()
        self._data = self.folder / "data"
        self._member_key = self.folder / "member.key"
        self._replica_set = replica_set
        self._password = secrets.token_hex(8) if auth else None
        self._tls = tls
        self._options = options
        self._initiated = False

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def url(self) -> str:
        if self._password is None:
            return self._url_with("")
        return self._url_with(f"{_ADMINISTRATOR}:{self._password}@", authSource="admin")

    def create(self) -> None:
        self.create_member()
        if self._replica_set:
            self._initiate([self])
        self._initiated = True
        self._wait_until(self._is_ready)
        self._create_administrator()

    def _create_administrator(self) -> None:
        if self._password:
            self._administer("createUser", _ADMINISTRATOR, pwd=self._password, roles=["root"])

    def create_member(self) -> None:
        """Only starts it, for another server to add it to a replica set."""
        self._data.mkdir()
        self._write_member_key()
        if self._tls:
            issue_certificates(self.folder, client_name=_ADMINISTRATOR)
        self.start()

    def _write_member_key(self) -> None:
        self._member_key.touch(mode=0o600)
        self._member_key.write_text(secrets.token_hex(16))

    def _initiate(self, members: Sequence["MongoDB"], **settings: object) -> None:
        listed = [{"_id": number, "host": one.address} for number, one in enumerate(members)]
        config = {"_id": self._replica_set, "members": listed, "settings": settings}
        self._administer("replSetInitiate", config)

    def _command(self) -> list[str | Path]:
        command: list[str | Path] = [self.programs / "mongod", "--dbpath", self._data]
        command += ["--bind_ip", HOST, "--port", str(self.port), "--nounixsocket"]
        command += ["--setParameter", "enableTestCommands=1"]  # Fail points.
        if self._replica_set:
            command += ["--replSet", self._replica_set]
        if self._password:
            command += ["--keyFile", self._member_key] if self._replica_set else ["--auth"]
        if self._tls:
            command += ["--tlsMode", "requireTLS", "--tlsCAFile", self.ca_file]
            command += ["--tlsCertificateKeyFile", self.folder / "server.pem"]
        return [*command, *self._options]

    def _is_ready(self) -> bool:
        try:
            return bool(self._administer("isMaster")["ismaster"]) or not self._initiated
        except ConnectionFailure:
            return False

    def _administer(self, command: str, value: object = 1, **fields: Any) -> dict[str, Any]:
        """Runs without a login, which the server allows from loopback until it has a user."""
        client: MongoClient[dict[str, Any]] = MongoClient(
            self._url_with(""), directConnection=True, serverSelectionTimeoutMS=5000
        )
        with client:
            return client.admin.command({command: value, **fields})

    def _url_with(self, login: str, **options: object) -> str:
        if self._tls:
            options |= {
                "tls": "true",
                "tlsCAFile": self.ca_file,
                "tlsCertificateKeyFile": self.client_cert,
            }
        query = f"?{urlencode(options, safe='/')}" if options else ""
        return f"mongodb://{login}{HOST}:{self.port}/{DATABASE}{query}"


class ThreeMembers(MongoDB):
    """A replica set that elects a new primary within seconds. This object is its first member."""

    def __init__(self, version: str) -> None:
        super().__init__(version, "rs0")
        self.members = [self, MongoDB(version, "rs0"), MongoDB(version, "rs0")]

    @property
    def url(self) -> str:
        hosts = ",".join(member.address for member in self.members)
        return f"mongodb://{hosts}/{DATABASE}?replicaSet=rs0"

    def create(self) -> None:
        for member in self.members:
            member.create_member()
        self._initiate(self.members, electionTimeoutMillis=3000, heartbeatIntervalMillis=500)
        self.primary()

    def primary(self) -> MongoDB:
        """Waits until there is one."""
        client: MongoClient[dict[str, Any]] = MongoClient(
            self.url, serverSelectionTimeoutMS=PATIENCE_SECONDS * 1000
        )
        with client:
            address = client.admin.command("isMaster")["me"]
        return next(member for member in self.members if member.address == address)

    def close(self) -> None:
        for member in self.members[1:]:
            member.close()
        super().close()


class ShardedCluster(MongoDB):
    """A router before the shards `s0` and `s1`, each a replica set of one."""

    def __init__(self, version: str, auth: bool = False) -> None:
        super().__init__(version, auth=auth)
        self._options = ["--keyFile", str(self._member_key)] if auth else []
        # A change stream waits for the quietest shard, which otherwise writes only every 10 s.
        lively = ["--setParameter", "periodicNoopIntervalSecs=1", *self._options]
        self._config = MongoDB(version, "config", options=["--configsvr", *lively])
        self._shards = {
            name: MongoDB(version, name, options=["--shardsvr", *lively]) for name in ("s0", "s1")
        }

    def create(self) -> None:
        self._write_member_key()
        for part in (self._config, *self._shards.values()):
            part.create()
        self.start()
        for name, shard in self._shards.items():
            self._administer("addShard", f"{name}/{shard.address}")
        self._create_administrator()

    def _command(self) -> list[str | Path]:
        command: list[str | Path] = [self.programs / "mongos", "--nounixsocket"]
        command += ["--configdb", f"config/{self._config.address}", *self._options]
        return [*command, "--bind_ip", HOST, "--port", str(self.port)]

    def close(self) -> None:
        super().close()
        for part in (self._config, *self._shards.values()):
            part.close()
