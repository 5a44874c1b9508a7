"""PostgreSQL, set up for logical replication."""

import secrets
import shutil
import signal
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlencode

import psycopg

from devtools import install
from devtools.servers.certificates import issue_certificates
from devtools.servers.server import DATABASE, HOST, Server
from devtools.shell import IS_ROOT, output

_SUPERUSER = "postgres"
_SETTINGS: dict[str, object] = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "wal_level": "logical",
    "max_connections": 300,
    "max_replication_slots": 100,
    "max_wal_senders": 100,
    "timezone": "UTC",
}


class Postgres(Server):
    """Debian's PostgreSQL with pg_partman, or conda-forge's of `conda_version`.

    `settings` go to postgresql.conf, so ALTER SYSTEM can still change them.
    """

    crash_signal = signal.SIGQUIT

    def __init__(
        self,
        conda_version: str | None = None,
        settings: Mapping[str, object] | None = None,
        tls: bool = False,
    ) -> None:
        if conda_version:
            self.programs = install.conda_package("postgresql", conda_version)
        else:
            install.debian_packages("postgresql-15", "postgresql-15-partman")
            self.programs = Path("/usr/lib/postgresql/15/bin")
        super().__init__(user="daemon" if IS_ROOT else None)  # It refuses to run as root.
        self._data = self.folder / "data"
        self._password = secrets.token_hex(8)
        self._tls = tls
        self._settings = {**_SETTINGS, "port": self.port, **(settings or {})}
        if self._settings["wal_level"] == "minimal":
            self._settings |= {"max_wal_senders": 0, "max_replication_slots": 0}

    @property
    def url(self) -> str:
        return self._url_of(DATABASE)

    def create(self) -> None:
        password_file = self.folder / "password"
        password_file.write_text(self._password)
        self._hand_over(self.folder, password_file)
        output(
            self.programs / "initdb",
            *("--no-sync", "--encoding=UTF8", "--locale=C.UTF-8", "--auth=scram-sha-256"),
            *(f"--username={_SUPERUSER}", f"--pwfile={password_file}", self._data),
            user=self._user,
        )
        if self._tls:
            self._require_tls()
        with (self._data / "postgresql.conf").open("a") as conf:
            for name, value in self._settings.items():
                escaped = str(value).replace("'", "''")
                conf.write(f"{name} = '{escaped}'\n")
        self.start()
        with psycopg.connect(self._url_of("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {DATABASE}")

    def _command(self) -> list[str | Path]:
        return [self.programs / "postgres", "-D", self._data]

    def _is_ready(self) -> bool:
        try:
            psycopg.connect(self._url_of("postgres"), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def _url_of(self, database: str) -> str:
        url = f"postgres://{_SUPERUSER}:{self._password}@{HOST}:{self.port}/{database}"
        if not self._tls:
            return url
        tls = {
            "sslmode": "verify-full",
            "sslrootcert": self.ca_file,
            "sslcert": self.client_cert,
            "sslkey": self.client_key,
        }
        return f"{url}?{urlencode(tls, safe='/')}"

    def _require_tls(self) -> None:
        issue_certificates(self.folder, client_name=_SUPERUSER)
        certificate, key = self.folder / "server.pem", self.folder / "server.key"
        self._hand_over(certificate, key, self.ca_file)
        self._settings |= {
            "ssl": "on",
            "ssl_ca_file": self.ca_file,
            "ssl_cert_file": certificate,
            "ssl_key_file": key,
        }
        rule = f"hostssl all all {HOST}/32 scram-sha-256 clientcert=verify-ca\n"
        (self._data / "pg_hba.conf").write_text(rule)

    def _hand_over(self, *paths: Path) -> None:
        if self._user:
            for path in paths:
                shutil.chown(path, self._user, self._user)
