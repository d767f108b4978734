"""Serves MCP over streamable HTTP, to whoever has the token and calls this machine by a name that it knows."""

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

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
_log = logging.getLogger(__name__)


def serve_http(
    server: MCPServer, listener: socket.socket, token: str, extra_hosts: list[str], heartbeat: Callable[[], None]
) -> None:
    """Answer requests on a listening socket until a signal stops the server.

    `extra_hosts` are further names or addresses that clients call this machine by. `heartbeat` is called every ten
    seconds or so.
    """
    address, port, *_ = listener.getsockname()
    hosts = _allowed_hosts(address, extra_hosts)
    app = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        # The SDK checks hosts and origins by itself only on loopback, so it is told to for every address.
        transport_security=_security_settings(hosts),
    )
    _log.info(json.dumps({"event": "listening", "url": f"http://{_parse_host(address)}:{port}/mcp", "hosts": hosts}))

    # uvicorn needs a coroutine, which it calls every `timeout_notify` seconds.
    async def beat() -> None:
        heartbeat()

    config = uvicorn.Config(
        _with_token_check(app, token),
        log_config=None,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=5,
        callback_notify=beat,
        timeout_notify=10,
    )
    uvicorn.Server(config).run([listener])


def _allowed_hosts(listening_address: str, extra_hosts: list[str]) -> list[str]:
    """Return the names and addresses that a request's Host header may have, without repeats."""
    hosts = list(_LOOPBACK_HOSTS)
    if ipaddress.ip_address(listening_address).is_unspecified:
        # The server listens on every address, so other machines will call it by this machine's name.
        hosts.append(socket.gethostname())
    hosts += [_parse_host(text) for text in extra_hosts]
    return list(dict.fromkeys(hosts))


def _security_settings(hosts: list[str]) -> TransportSecuritySettings:
    """Return settings that accept only these hosts, on any port, in the headers Host and Origin."""
    patterns = [pattern for host in hosts for pattern in (host, f"{host}:*")]
    origins = [f"{scheme}://{pattern}" for pattern in patterns for scheme in ("http", "https")]
    return TransportSecuritySettings(allowed_hosts=patterns, allowed_origins=origins)


def _with_token_check(app: ASGIApp, token: str) -> ASGIApp:
    """Return an app that refuses any request without the token, and passes the others on.

    The SDK's verifier is not used, because its refusal sends clients off to look for an OAuth server.
    """

    async def guarded_app(scope: Scope, receive: Receive, send: Send) -> None:
        # "lifespan" is not a request, but uvicorn saying that it starts or stops.
        if scope["type"] == "lifespan" or _has_token(Headers(scope=scope), token):
            await app(scope, receive, send)
            return
        refusal = PlainTextResponse(
            "Send the header Authorization: Bearer <token>.", status_code=401, headers={"WWW-Authenticate": "Bearer"}
        )
        await refusal(scope, receive, send)

    return guarded_app


def _has_token(headers: Headers, token: str) -> bool:
    """Return whether a request carries the token. The time that this takes gives nothing of the token away."""
    scheme, _, given_token = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given_token.strip().encode(), token.encode())


def _parse_host(text: str) -> str:
    """Return the host in a name, an address or a pasted URL, as a Host header has it: IPv6 is in brackets."""
    text = text.strip()
    is_bare_ipv6 = text.count(":") > 1 and "/" not in text and "[" not in text
    if is_bare_ipv6:
        return f"[{text}]"
    url = text if "//" in text else f"//{text}"
    host = urlsplit(url).hostname or text
    return f"[{host}]" if ":" in host else host
