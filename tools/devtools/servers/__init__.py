"""Throwaway database servers for the tests, the demo and the benchmarks.

    with start("postgres", settings={"wal_level": "replica"}) as server:
        psycopg.connect(server.url)

To add a system, write a subclass of `Server` in a file of its own and list it below.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from devtools.servers import debezium
from devtools.servers.cassandra import Cassandra
from devtools.servers.kafka import Kafka
from devtools.servers.mariadb import MariaDB
from devtools.servers.mongodb import MongoDB, ShardedCluster, ThreeMembers
from devtools.servers.mysql import MySQL
from devtools.servers.nginx import Nginx, install_nginx
from devtools.servers.pgbouncer import PgBouncer, install_pgbouncer
from devtools.servers.postgres import Postgres
from devtools.servers.postgres_standby import PostgresStandby
from devtools.servers.redshift import Redshift
from devtools.servers.s3 import S3
from devtools.servers.server import Server
from devtools.servers.singlestore import SingleStore
from devtools.shell import DevError

__all__ = [
    "SERVERS",
    "Server",
    "install_all",
    "require_available",
    "start",
    "start_debezium",
    "start_kafka",
    "start_nginx",
    "start_pgbouncer",
    "start_standby",
]

_SomeServer = TypeVar("_SomeServer", bound=Server)

SERVERS: dict[str, Callable[..., Server]] = {
    "postgres": partial(Postgres, conda_version=os.environ.get("ROWTIDE_TEST_POSTGRES")),
    "postgres14": partial(Postgres, conda_version="14"),
    "postgres16": partial(Postgres, conda_version="16"),
    "postgres18": partial(Postgres, conda_version="18"),
    "mongodb": partial(MongoDB, version="8.0", replica_set="rs0"),
    "mongodb-rs": partial(MongoDB, version="8.0", replica_set="rs0"),
    "mongodb-standalone": partial(MongoDB, version="8.0"),
    "mongodb-three": partial(ThreeMembers, version="8.0"),
    "mongodb-sharded": partial(ShardedCluster, version="8.0"),
    "mongodb42": partial(MongoDB, version="4.2"),
    "mariadb": MariaDB,
    "mysql8": MySQL,
    "singlestore": SingleStore,
    "cassandra": Cassandra,
    "s3": S3,
    "redshift": Redshift,
    "kafka": Kafka,
}


def require_available(name: str) -> None:
    if name not in SERVERS:
        raise DevError(f"the server '{name}' is not available. Choose from: {' '.join(SERVERS)}")


def install_all() -> None:
    """Installs every server now, where the developer sees it, rather than inside some test."""
    for make_server in SERVERS.values():
        make_server().close()
    install_pgbouncer()
    install_nginx()
    debezium.jars()


def start(name: str, **options: Any) -> Server:
    """Returns a new server that is ready for clients. Installs its programs if need be."""
    require_available(name)
    return _created(SERVERS[name](**options))


def start_pgbouncer(server: Server, mode: str, **settings: object) -> PgBouncer:
    return _created(PgBouncer(server, mode, settings))


def start_nginx(upstream: str) -> Nginx:
    return _created(Nginx(upstream))


def start_kafka(**options: Any) -> Kafka:
    return _created(Kafka(**options))


def start_standby(primary: Postgres, **options: Any) -> PostgresStandby:
    return _created(PostgresStandby(primary, **options))


def start_debezium(kafka: Kafka, **options: Any) -> debezium.Debezium:
    return _created(debezium.Debezium(kafka, **options))


def _created(server: _SomeServer) -> _SomeServer:
    try:
        server.create()
    except BaseException:
        server.close()
        raise
    return server
