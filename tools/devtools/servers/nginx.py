"""nginx, adding HTTPS in front of a hub."""

import shutil
import signal
import socket
from pathlib import Path

from devtools import install
from devtools.servers.certificates import issue_certificates
from devtools.servers.server import HOST, Server
from devtools.shell import IS_ROOT

# Beyond the paths, it has only what docs/hub.md asks of a proxy. So replies are buffered.
_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  server {{
    listen {address} ssl;
    ssl_certificate server.pem;
    ssl_certificate_key server.key;
    client_max_body_size 4m;
    location / {{
      proxy_pass {upstream};
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto $scheme;
    }}
  }}
}}
"""


def install_nginx() -> Path:
    """From conda-forge, since Debian's package starts a system service."""
    return install.conda_package("nginx", "1.31.1") / "nginx"


class Nginx(Server):
    """Passes every request on to the URL `upstream`. Its certificate is signed by `ca_file`."""

    stop_signal = signal.SIGTERM

    def __init__(self, upstream: str) -> None:
        self._program = install_nginx()
        super().__init__(user="daemon" if IS_ROOT else None)  # As root it needs a group "nobody".
        self._upstream = upstream

    @property
    def url(self) -> str:
        return f"https://{HOST}:{self.port}"

    def create(self) -> None:
        issue_certificates(self.folder, "client")
        text = _CONFIGURATION.format(address=f"{HOST}:{self.port}", upstream=self._upstream)
        (self.folder / "nginx.conf").write_text(text)
        if self._user:
            for path in (self.folder, *self.folder.iterdir()):
                shutil.chown(path, self._user, self._user)
        self.start()

    def _command(self) -> list[str | Path]:
        return [self._program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def _is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0
