"""Servers on loopback that take the hub's notifications."""

import email
import email.policy
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from devtools.servers.server import HOST, free_port


def _tls(certificate):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    return context


class WebhookReceiver:
    """Answers with `status`, and keeps what it answered with 200. A `certificate` adds TLS."""

    def __init__(self, certificate=None):
        self.status = 200
        self.tries = 0
        self._requests = []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = receiver.status
                if status == 200:
                    receiver._requests.append((self.path, self.headers, body))
                receiver.tries += 1
                self.send_response(status)
                self.send_header("Location", "/moved")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, 0), Handler)
        if certificate:
            self._server.socket = _tls(certificate).wrap_socket(self._server.socket, True)
        self.url = f"{'https' if certificate else 'http'}://{HOST}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def bodies(self, path):
        return [body for at, _, body in self._requests if at == path]

    def headers(self, path):
        """Of the last request."""
        return [headers for at, headers, _ in self._requests if at == path][-1]


class MailServer:
    """With a `certificate`, it demands STARTTLS and the `login`, a user and a password.

    It refuses each recipient in `refusals` with the answer there.
    """

    def __init__(self, certificate=None, login=None):
        self.messages = []
        self.refusals = {}
        self.ended_mails = 0  # Those whose sender has then said QUIT.
        options = {}
        if certificate:

            def authenticate(_server, _session, _envelope, _mechanism, given):
                fits = (given.login.decode(), given.password.decode()) == login
                return AuthResult(success=fits, handled=False)

            options = {"tls_context": _tls(certificate), "require_starttls": True}
            options |= {"authenticator": authenticate, "auth_required": True}
        self._server = Controller(self, HOST, free_port(), server_hostname="mock", **options)
        self.url = f"smtp://{HOST}:{self._server.port}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    def texts_for(self, address):
        return [message.get_content() for to, message in self.messages if address in to]

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if answer := self.refusals.get(address):
            return answer
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_QUIT(self, _server, session, _envelope):
        self.ended_mails += getattr(session, "has_mailed", False)
        return "221 Bye"

    async def handle_DATA(self, _server, session, envelope):
        session.has_mailed = True
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.messages.append((envelope.rcpt_tos, message))
        return "250 OK"
