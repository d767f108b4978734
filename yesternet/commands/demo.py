"""`yesternet demo`: builds a store of a simulated week, and shows what can be done with it."""

import json
import shlex
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from analysis.questions import QUESTIONS
from store.errors import StoreError
from store.layout import Layout
from yesternet.cli_context import CliContext
from yesternet.commands.questions import ask_and_print
from yesternet.commands.report import write_report
from yesternet.help_layout import format_examples
from yesternet.programs import find_program
lazy from collector.base.logging_setup import configure_logging
lazy from store.writing.writer import Writer
lazy from yesternet.demo_week import collect_week

_DEFAULT_FOLDER = "yesternet-demo"
_REPORT_FILE = "report.html"


@click.command(
    short_help="Try Yesternet on a simulated network.",
    epilog=format_examples("demo", "--store /tmp/demo demo"),
)
@click.pass_obj
def demo(cli: CliContext) -> None:
    """Collect a simulated week and show what changed since yesterday.

    The store goes in ./yesternet-demo, or in the folder given with --store. No config is read, and only
    its own servers on loopback are contacted.
    """
    configure_logging("warning")
    store = cli.store if cli.given_store else Path(_DEFAULT_FOLDER).absolute()
    _build_store(store)
    click.echo("$ yesternet what-changed --since yesterday")
    ask_and_print(store, QUESTIONS["what_changed"], {"since": "yesterday"})
    write_report(store, store / _REPORT_FILE, since="7d")
    click.echo(_next_steps(store))


def _build_store(store: Path) -> None:
    """Fill the folder with a store of a simulated week that has just ended."""
    try:
        _prepare_folder(store)
        click.echo("Collecting a simulated week from stand-ins for UniFi, Unraid and FMC on loopback...", err=True)
        collect_week(store, end=datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=5))
    except (StoreError, OSError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"The store is in {store}\n", err=True)


def _prepare_folder(store: Path) -> None:
    """Make an empty folder that is marked as the demo's. Only a folder that an earlier demo made is ever emptied."""
    layout = Layout(store)
    if layout.demo_marker.exists():
        # The writer is opened only for its lock, which makes it refuse a folder that a collector is using.
        with Writer(store):
            layout.link.unlink()
            shutil.rmtree(layout.snapshots)
            shutil.rmtree(layout.private)
    elif store.exists() and any(store.iterdir()):
        raise StoreError(f"{store} is not empty and is not an earlier demo. Give the demo a folder of its own.")
    store.mkdir(0o750, parents=True, exist_ok=True)
    layout.demo_marker.write_text("A simulated network. `yesternet demo` replaces this store each time that it runs.\n")


def _next_steps(store: Path) -> str:
    """Return the text that says what to try next, with commands that can be pasted."""
    program = find_program("yesternet") or sys.argv[0]
    serve_arguments = ["--store", str(store), "serve"]
    host_config = json.dumps({"mcpServers": {"yesternet": {"command": program, "args": serve_arguments}}})
    duckdb = find_program("duckdb")
    install_hint = "" if duckdb else " (install one with `pip install duckdb-cli`)"
    return f"""
See the week's report in a browser:
  {(store / _REPORT_FILE).as_uri()}

Attach Claude Code, then ask it "what changed since yesterday?":
  claude mcp add yesternet -- {shlex.join([program, *serve_arguments])}

Attach any other MCP host, in its JSON config:
  {host_config}

Open a SQL shell{install_hint}:
  {shlex.join([duckdb or "duckdb", "-readonly", str(Layout(store).link)])}

Ask from here:
  {shlex.join([program, "--store", str(store), "history", "Garage AP"])}"""
