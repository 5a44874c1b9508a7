"""MySQL."""

import getpass
import secrets
import signal
from collections.abc import Mapping
from pathlib import Path

import pymysql

from devtools import install
from devtools.servers.server import DATABASE, HOST, Server
from devtools.shell import output

_ADMINISTRATOR = "rowtide"


class MySQL(Server):
    """conda-forge's, with its own defaults: caching_sha2_password, and TLS on offer."""

    offers_tls = True
    stop_signal = signal.SIGTERM

    def __init__(self, settings: Mapping[str, object] | None = None) -> None:
        program = install.conda_package("mysql-server", "8.4") / "mysqld"
        super().__init__()
        self._password = secrets.token_hex(8)
        self._settings = settings or {}
        self._mysqld: list[str | Path] = [
            *(program, "--no-defaults", f"--user={getpass.getuser()}"),
            *(f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"),
        ]

    @property
    def url(self) -> str:
        return f"mysql://{_ADMINISTRATOR}:{self._password}@{HOST}:{self.port}/{DATABASE}"

    def create(self) -> None:
        first_statements = self.folder / "first.sql"
        first_statements.write_text(
            f"CREATE USER {_ADMINISTRATOR} IDENTIFIED BY '{self._password}';\n"
            f"GRANT ALL ON *.* TO {_ADMINISTRATOR} WITH GRANT OPTION;\n"
            f"CREATE DATABASE {DATABASE};\n"
        )
        output(*self._mysqld, "--initialize", f"--init-file={first_statements}")
        self.start()

    def _command(self) -> list[str | Path]:
        return [
            *self._mysqld,
            *(f"--bind-address={HOST}", f"--port={self.port}", f"--socket={self.folder}/socket"),
            *("--mysqlx=OFF", "--skip-name-resolve", "--local-infile=ON"),
            *(f"--{name}={value}" for name, value in self._settings.items()),
        ]

    def _is_ready(self) -> bool:
        try:
            pymysql.connect(
                host=HOST, port=self.port, user=_ADMINISTRATOR, password=self._password
            ).close()
        except pymysql.OperationalError:
            return False
        return True
