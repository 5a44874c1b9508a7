"""Runs MariaDB as a child, and listens in front of it. `devtools.servers` starts this."""

import argparse
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from .backend import Backend
from .catalog import Catalog
from .errors import SqlError
from .log import Log
from .login import log_in
from .observing import Observers
from .plan import Scope
from .session import Session
from .triggers import Triggers
from .variables import Value, Variables, server_defaults


@dataclass(frozen=True)
class _Aggregator:
    backend_socket: Path
    tls: ssl.SSLContext | None
    catalog: Catalog
    variables: dict[str, Value]
    log: Log
    observers: Observers = field(default_factory=dict)

    def accept_for_ever(self, listener: socket.socket) -> None:
        while True:
            connection, _ = listener.accept()
            threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        """Ends when either side goes, and then hangs up on the other."""
        with suppress(OSError, SqlError), connection, ExitStack() as channels:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            backend = Backend(self.backend_socket)
            channels.enter_context(closing(backend.channel))
            if login := log_in(connection, backend, self.tls):
                channels.enter_context(closing(login.client))
                scope = Scope(self.catalog, Variables(self.variables))
                with closing(Session(login, backend, scope, self.log, self.observers)) as session:
                    session.serve()


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="standins.singlestore")
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", required=True, type=int)
    parser.add_argument("--catalog", required=True, type=Path, help="a file to keep it in")
    parser.add_argument("--backend", required=True, type=Path, help="MariaDB's socket")
    parser.add_argument("--administrator", required=True, nargs=2, metavar=("USER", "PASSWORD"))
    parser.add_argument("--tls", nargs=2, metavar=("SERVER_PEM", "CA_PEM"), help="demand it")
    parser.add_argument("--set", action="append", default=[], metavar="VARIABLE=VALUE")
    parser.add_argument("mariadb", nargs="+", help="the command that runs it")
    return parser.parse_args()


def _tls_context(certificate: str, authority: str) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority)
    context.load_cert_chain(certificate)
    context.verify_mode = ssl.CERT_REQUIRED
    return context


def main() -> int:
    arguments = _parse_arguments()
    variables = server_defaults() | {"port": arguments.port}
    for name, _, value in (setting.partition("=") for setting in arguments.set):
        variables[name] = type(variables[name])(value)
    tls = _tls_context(*arguments.tls) if arguments.tls else None
    catalog = Catalog(arguments.catalog)
    triggers = Triggers(arguments.backend, *arguments.administrator)
    log = Log(arguments.catalog.with_name("change-log"), catalog, triggers, variables)
    aggregator = _Aggregator(arguments.backend, tls, catalog, variables, log)
    listener = socket.create_server((arguments.host, arguments.port), backlog=512)

    mariadb = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *arguments.mariadb])
    signal.signal(signal.SIGTERM, lambda *_: mariadb.terminate())
    signal.signal(signal.SIGQUIT, lambda *_: mariadb.kill())
    threading.Thread(target=aggregator.accept_for_ever, args=[listener], daemon=True).start()
    status = mariadb.wait()
    log.save()
    return status


if __name__ == "__main__":
    sys.exit(main())
