"""The list of benchmarks, each with its peer and its goal."""

from collections.abc import Callable
from pathlib import Path

from bench import (
    chart,
    cluster,
    from_mongodb,
    hub,
    latency,
    many_tables,
    pgbench,
    scale,
    to_cassandra,
    to_kafka,
    to_mariadb,
    to_mongodb,
    to_postgres,
    to_redshift,
)
from bench.race import Race
from devtools import build, install
from devtools.shell import DevError

_COPY = ("rows to PostgreSQL", "native subscription", to_postgres.copy)
_BACKLOG = ("changes to PostgreSQL", "native subscription", to_postgres.backlog)

# Each takes its name, the program, `--rows` and `--runs`.
_BENCHMARKS: dict[str, Callable[[str, Path, int, int], None]] = {
    "copy": Race(*_COPY, 1.2, cpu_goal=1.5),
    "pgcopydb": Race("rows to PostgreSQL", "pgcopydb", to_postgres.copy_beside_pgcopydb, 1.0),
    **{f"copy-{kind}": Race(*_COPY, workload=kind) for kind in ("wide", "uuid", "large", "tables")},
    "backlog": Race(*_BACKLOG, 2.0, cpu_goal=0.6),
    **{
        f"backlog-{kind}": Race(*_BACKLOG, workload=kind)
        for kind in ("wide", "uuid", "large", "hot", "single", "tables")
    },
    "pgbench": pgbench.run,
    "many-tables": many_tables.run,
    "kafka": Race("rows to Kafka", "Debezium", to_kafka.snapshot, 5.0, memory_share=0.1),
    "kafka-backlog": Race("changes to Kafka", "Debezium", to_kafka.backlog, 5.0, memory_share=0.1),
    "mariadb": Race("rows to MariaDB", "bare LOAD DATA", to_mariadb.copy, 0.9),
    "mariadb-standard": Race(
        "rows to MariaDB by standard writes", "single-row upserts", to_mariadb.standard_copy, 5.0
    ),
    "mongodb": Race("rows to MongoDB", "bare inserts", to_mongodb.copy, 0.9),
    "mongodb-backlog": Race(
        "changes from MongoDB to MongoDB", "bare reader or writer", from_mongodb.backlog, 0.8
    ),
    "cassandra": Race("rows to Cassandra", "bare unlogged batches", to_cassandra.copy, 0.9),
    "redshift": Race("rows to S3 for Redshift", "psql COPY | gzip", to_redshift.copy, 1.0),
    "verify": Race("rows compared", "their first copy", to_postgres.verify, 1.0),
    "latency": latency.run,
    "growth": scale.growth,
    "transaction": scale.transaction,
    "hub": hub.run,
    "cluster": cluster.run,
}


def run_benchmarks(only: str | None, rows: int, runs: int) -> None:
    if only == "chart":
        chart.draw(_BENCHMARKS)
        return
    if only and only not in _BENCHMARKS:
        raise DevError(f"there is no benchmark '{only}'. Choose from: {' '.join(_BENCHMARKS)}")
    install.debian_packages("time")
    program = build.program()
    for name in [only] if only else _BENCHMARKS:
        _BENCHMARKS[name](name, program, rows, runs)
