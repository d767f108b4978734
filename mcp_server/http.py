"""Streamable HTTP, for whoever has the token and calls this machine by a name that it knows."""

import hmac
import ipaddress
import json
import logging
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

import uvicorn
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_log = logging.getLogger(__name__)


def serve_http(
    server: MCPServer, listener: socket.socket, token: str, names: list[str], heartbeat: Callable[[], None]
) -> None:
    address, port = listener.getsockname()[:2]
    own = [socket.gethostname()] if ipaddress.ip_address(address).is_unspecified else []
    hosts = list(dict.fromkeys([*_LOOPBACK, *own, *map(_host_in, names)]))
    with_any_port = [pattern for host in hosts for pattern in (host, f"{host}:*")]
    app = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        # The SDK checks these by itself only on loopback.
        transport_security=TransportSecuritySettings(
            allowed_hosts=with_any_port,
            allowed_origins=[f"{scheme}://{host}" for host in with_any_port for scheme in ("http", "https")],
        ),
    )
    _log.info(json.dumps({"event": "listening", "url": f"http://{_host_in(address)}:{port}/mcp", "hosts": hosts}))

    async def beat() -> None:
        heartbeat()

    config = uvicorn.Config(
        _requiring(token, app),
        log_config=None,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=5,
        callback_notify=beat,
        timeout_notify=10,
    )
    uvicorn.Server(config).run([listener])


def _requiring(token: str, app: ASGIApp) -> ASGIApp:
    """Not the SDK's verifier, whose refusal sends clients off to look for an OAuth server."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
                refusal = PlainTextResponse(
                    "Send the header Authorization: Bearer <token>.", 401, {"WWW-Authenticate": "Bearer"}
                )
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guarded


def _host_in(text: str) -> str:
    """As a Host header has it, from a name, an address or a pasted URL."""
    text = text.strip()
    is_bare_ipv6 = text.count(":") > 1 and "/" not in text and "[" not in text
    host = text if is_bare_ipv6 else urlsplit(text if "//" in text else f"//{text}").hostname or text
    return f"[{host}]" if ":" in host else host
