"""A loopback HTTPS server for a stand-in controller of any vendor."""

import hashlib
import json
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import responses
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any, Self
from urllib.parse import parse_qsl

import trustme
from requests.structures import CaseInsensitiveDict

HOST = "127.0.0.1"


@dataclass
class Request:
    """An HTTP request, as a simulator receives it."""

    method: str
    path: str
    query: dict[str, str] = field(default_factory=dict)
    headers: CaseInsensitiveDict[str] = field(default_factory=CaseInsensitiveDict)
    body: bytes = b""


@dataclass
class Response:
    """An HTTP response. A body that is an iterable of bytes is sent in chunks, as they are produced."""

    status: int = 200
    body: bytes | Iterable[bytes] = b""
    headers: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def json(cls, value: object, status: int = 200) -> Self:
        """Return a response whose body is `value` as JSON."""
        body = json.dumps(value, separators=(",", ":")).encode()
        return cls(status, body, [("Content-Type", "application/json;charset=UTF-8")])

    @classmethod
    def html(cls, text: str, status: int = 200) -> Self:
        """Return a response whose body is a web page."""
        return cls(status, text.encode(), [("Content-Type", "text/html; charset=utf-8")])


# A simulator is an app: a function from a request to its response.
type App = Callable[[Request], Response]


@dataclass(frozen=True)
class Endpoint:
    """Where a running server listens, and two ways to trust it: its certificate's SHA-256, or its CA's certificate."""

    url: str
    fingerprint: str
    ca_pem: bytes


@contextmanager
def serve(app: App, port: int = 0) -> Iterator[Endpoint]:
    """Answer with `app` under a fresh certificate until the block ends. Port 0 means any free port."""
    authority = trustme.CA()
    certificate = authority.issue_cert(HOST, "localhost")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(tls)
    certificate_der = ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())

    with _Server(app, tls, port) as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True)
        thread.start()
        try:
            yield Endpoint(
                url=f"https://{HOST}:{server.server_address[1]}",
                fingerprint=hashlib.sha256(certificate_der).digest().hex(":"),
                ca_pem=authority.cert_pem.bytes(),
            )
        finally:
            server.shutdown()
            server.close_connections()
            thread.join()


class _Server(ThreadingHTTPServer):
    """An HTTPS server with one thread for each connection, which can close the connections that are still open."""

    request_queue_size = 128

    def __init__(self, app: App, tls: ssl.SSLContext, port: int) -> None:
        self.app = app
        self._tls = tls
        self._connections: set[socket.socket] = set()
        super().__init__((HOST, port), _Handler)

    def server_bind(self) -> None:
        """Bind the socket."""
        # HTTPServer would look up its own host name, which can take seconds.
        TCPServer.server_bind(self)

    def get_request(self) -> tuple[socket.socket, Any]:
        """Accept a connection, wrap it in TLS and remember it."""
        plain, address = self.socket.accept()
        # The first read shakes hands, in the connection's own thread, so a silent client blocks nobody.
        connection = self._tls.wrap_socket(plain, server_side=True, do_handshake_on_connect=False)
        self._connections.add(connection)
        return connection, address

    def shutdown_request(self, request: Any) -> None:
        """Close a connection and forget it."""
        self._connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print the traceback of an error, unless it is a network error."""
        # Clients hang up and reject certificates; only a fault in the app deserves a traceback.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def close_connections(self) -> None:
        """Close every connection that a client has kept open."""
        for connection in self._connections.copy():
            with suppress(OSError):
                # SSLSocket.shutdown would discard TLS state that another thread is still using.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    """The handler of one connection, which passes each request to the app."""

    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self) -> None:
        """Read one request and send the app's response."""
        path, _, query = self.path.partition("?")
        request = Request(
            method=self.command,
            path=path,
            query=dict(parse_qsl(query, keep_blank_values=True)),
            headers=CaseInsensitiveDict(self.headers.items()),
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        self._send(self.server.app(request))

    # The base class handles a request by calling the method that is named do_<its HTTP method>.
    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _answer  # noqa: N815

    def _send(self, response: Response) -> None:
        """Write a response, whole or in chunks."""
        if self.command == "HEAD":
            self.wfile.write(_status_and_headers(response))
        elif isinstance(response.body, bytes):
            self.wfile.write(_status_and_headers(response, ("Content-Length", str(len(response.body)))) + response.body)
        else:
            self.wfile.write(_status_and_headers(response, ("Transfer-Encoding", "chunked")))
            for chunk in response.body:
                # An empty chunk would end the body early.
                if chunk:
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing. The base class would print a line for each request."""
        pass


def _status_and_headers(response: Response, *framing_headers: tuple[str, str]) -> bytes:
    """Return a response's status line and headers, followed by those that say where its body ends."""
    lines = [f"HTTP/1.1 {response.status} {responses.get(response.status, 'Unknown')}"]
    for name, value in [*response.headers, *framing_headers]:
        lines.append(f"{name}: {value}")
    return ("\r\n".join(lines) + "\r\n\r\n").encode("latin-1")
