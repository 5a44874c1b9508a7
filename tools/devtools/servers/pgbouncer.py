"""PgBouncer, in front of a PostgreSQL test server."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from devtools import install
from devtools.servers.server import HOST, Server
from devtools.shell import IS_ROOT


def install_pgbouncer() -> None:
    install.debian_packages("pgbouncer")


class PgBouncer(Server):
    """Passes every database on, for the server's administrator. `mode` is its pool_mode."""

    def __init__(
        self, server: Server, mode: str, settings: Mapping[str, object] | None = None
    ) -> None:
        install_pgbouncer()
        super().__init__(user="daemon" if IS_ROOT else None)  # It refuses to run as root.
        self._server = server
        self._settings = {
            "listen_addr": HOST,
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": self.folder / "users",
            "pool_mode": mode,
            **(settings or {}),
        }

    @property
    def url(self) -> str:
        return self._server.url.replace(f":{self._server.port}/", f":{self.port}/")

    def create(self) -> None:
        login = urlsplit(self._server.url)
        (self.folder / "users").write_text(f'"{login.username}" "{login.password}"\n')
        lines = ["[databases]", f"* = host={HOST} port={self._server.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in self._settings.items()]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        if self._user:
            shutil.chown(self.folder, self._user, self._user)
        self.start()

    def _command(self) -> list[str | Path]:
        return ["/usr/sbin/pgbouncer", self.folder / "pgbouncer.ini"]

    def _is_ready(self) -> bool:
        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True
