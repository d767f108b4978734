"""`yesternet serve`: runs the MCP server, as the options and the config say."""

import os
from pathlib import Path
lazy import logging
lazy import socket

import click

from analysis.questions import QUESTIONS
from analysis.text.choices import choose
from store.errors import BadArgumentError
from yesternet.cli_context import CliContext
from yesternet.errors import ConfigError
from yesternet.help_layout import format_examples
from yesternet.store_access import reading
lazy from mcp_server.http import serve_http
lazy from mcp_server.server import build_server
lazy from yesternet.systemd import say_alive

_TOKEN_VARIABLE = "YESTERNET_HTTP_TOKEN"
_TOKEN_FILE_VARIABLE = "YESTERNET_HTTP_TOKEN_FILE"
_DEFAULT_HOST = "127.0.0.1"
_DEFAULT_PORT = 8765


@click.command(
    short_help="Answer an assistant's questions over MCP.",
    epilog=format_examples(
        "--store data serve",
        "serve --http --host 0.0.0.0 --allow-host nas.example.net --disable sql",
    ),
)
@click.option(
    "--http",
    is_flag=True,
    help=f"Serve over HTTP at /mcp, to whoever has the token in ${_TOKEN_VARIABLE}.",
)
@click.option("--host", help=f"With --http, listen on this address. The default is {_DEFAULT_HOST}.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"With --http, listen on this port. The default is {_DEFAULT_PORT}.",
)
@click.option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="With --http, also answer clients that call this machine by this name or address. Repeat it for several.",
)
@click.option("--disable", multiple=True, metavar="TOOL", help="Switch this tool off. Repeat it for several.")
@click.option(
    "--log-level",
    type=click.Choice(["info", "warning"]),
    help="With info, each call of a tool is logged. The default is info with --http, and warning without it.",
)
@click.pass_obj
def serve(
    cli: CliContext,
    http: bool,
    host: str | None,
    port: int | None,
    allow_host: tuple[str, ...],
    disable: tuple[str, ...],
    log_level: str | None,
) -> None:
    """Answer an assistant over MCP, on standard input and output or over HTTP."""
    if not http and (host or port is not None or allow_host):
        raise click.UsageError("--host, --port and --allow-host need --http.")
    token = _read_token() if http else ""
    disabled_tools = _tools_named(disable)
    allowed_hosts = [host, *allow_host] if host else list(allow_host)
    # With --store alone there is no config to read.
    if cli.given_config or not cli.given_store:
        disabled_tools.update(cli.config.mcp.disabled_tools)
        allowed_hosts += cli.config.mcp.allowed_hosts

    default_log_level = "info" if http else "warning"
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("mcp_server").setLevel((log_level or default_log_level).upper())

    with reading(cli.store) as new_context:
        server = build_server(new_context, disabled_tools)
        if http:
            with _listen(host or _DEFAULT_HOST, _DEFAULT_PORT if port is None else port) as listener:
                serve_http(server, listener, token, allowed_hosts, say_alive)
        else:
            server.run()


def _tools_named(names: tuple[str, ...]) -> set[str]:
    """Return the exact names of the tools that the user means."""
    try:
        return {choose("tool", name, QUESTIONS) for name in names}
    except BadArgumentError as error:
        raise click.UsageError(str(error)) from None


def _read_token() -> str:
    """Return the token that HTTP clients must send. It is in the environment, or in a file that is named there."""
    token = os.environ.get(_TOKEN_VARIABLE, "")
    file = os.environ.get(_TOKEN_FILE_VARIABLE)
    if not token and file:
        try:
            token = Path(file).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise ConfigError(f"Cannot read ${_TOKEN_FILE_VARIABLE}, {file}: {error.strerror}.") from None
    token = token.strip()
    if not token:
        raise ConfigError(f"--http needs a token. Set one with: export {_TOKEN_VARIABLE}=$(openssl rand -hex 32)")
    if not (token.isascii() and token.isprintable()):
        raise ConfigError(
            f"${_TOKEN_VARIABLE} has a character that an HTTP header cannot carry. Use plain ASCII on one line."
        )
    return token


def _listen(host: str, port: int) -> socket.socket:
    """Return a socket that listens on this address, which may be an IPv6 address in brackets."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
