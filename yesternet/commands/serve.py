"""Puts the MCP server together from the options and the config."""

import logging
import os
import socket
from pathlib import Path

import click

from analysis.questions import QUESTIONS
from analysis.text.phrases import choose
from mcp_server.server import build_server
from store.errors import BadArgumentError
from yesternet.cli_context import CliContext
from yesternet.commands.questions import reading
from yesternet.config_path import ConfigError
from yesternet.systemd import say_alive

_TOKEN = "YESTERNET_HTTP_TOKEN"
_HOST, _PORT = "127.0.0.1", 8765


def serve(
    places: CliContext,
    *,
    http: bool,
    host: str | None,
    port: int | None,
    allow_host: tuple[str, ...],
    disable: tuple[str, ...],
    log_level: str | None,
) -> None:
    if not http and (host or port is not None or allow_host):
        raise click.UsageError("--host, --port and --allow-host need --http.")
    token = _token() if http else ""
    try:
        disabled, names = {choose("tool", name, QUESTIONS) for name in disable}, list(allow_host)
    except BadArgumentError as error:
        raise click.UsageError(str(error)) from None
    if places.given_config or not places.given_store:
        disabled.update(places.config.mcp.disabled_tools)
        names += places.config.mcp.allowed_hosts
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("mcp_server").setLevel((log_level or ("info" if http else "warning")).upper())
    with reading(places.store) as new_context:
        server = build_server(new_context, disabled)
        if not http:
            server.run()
            return
        from mcp_server.http import serve_http

        with _listen(host or _HOST, _PORT if port is None else port) as listener:
            serve_http(server, listener, token, [*filter(None, [host]), *names], say_alive)


def _token() -> str:
    token = os.environ.get(_TOKEN, "")
    if not token and (file := os.environ.get(f"{_TOKEN}_FILE")):
        try:
            token = Path(file).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise ConfigError(f"Cannot read ${_TOKEN}_FILE, {file}: {error.strerror}.") from None
    if not (token := token.strip()):
        raise ConfigError(f"--http needs a token. Set one with: export {_TOKEN}=$(openssl rand -hex 32)")
    if not (token.isascii() and token.isprintable()):
        raise ConfigError(f"${_TOKEN} has a character that an HTTP header cannot carry. Use plain ASCII on one line.")
    return token


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host.strip("[]"), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
