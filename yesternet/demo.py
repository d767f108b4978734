"""Runs the real collector against the simulator's scripted week, on a simulated clock."""

import json
import shlex
import shutil
import sys
import sysconfig
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from collector.poller import Poller
from collector.settings import ControllerSettings
from simulator.clock import SimulatedClock
from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.week import Week
from store.errors import StoreError
from store.layout import Layout
from store.writing.writer import Writer

_INTERVAL = timedelta(hours=1)


def collect_week(store: Path, end: datetime) -> int:
    """Returns the number of polls, the last of which starts at `end`."""
    week = Week(end)
    clock = SimulatedClock(week.start)
    console = Console([week.site], clock.now)
    moments = [week.start + step * _INTERVAL for step in range((week.end - week.start) // _INTERVAL + 1)]
    with serve(console) as endpoint, Writer(store) as writer:
        settings = ControllerSettings.model_validate(
            {"type": "unifi", "url": endpoint.url, "fingerprint": endpoint.fingerprint, "interval": _INTERVAL}
            | {"api_key": console.api_key}
        )
        poller = Poller("home", settings, settings.credentials(), writer, clock)
        for moment in moments:
            clock.advance_to(moment)
            week.advance(moment)
            if poller.poll().any_failed:
                raise StoreError("A poll of the simulated controller failed; the log above says why.")
        poller.close()
        writer.publish()
    return len(moments)


def build_demo(store: Path) -> None:
    try:
        _clear(store)
        click.echo("Collecting a simulated week from a stand-in UniFi console on loopback...", err=True)
        polls = collect_week(store, datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=5))
    except (StoreError, OSError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Stored {polls} polls in {store}\n", err=True)


def next_steps(store: Path) -> str:
    program = _installed("yesternet") or sys.argv[0]
    arguments = ["--store", str(store), "serve"]
    hosts = json.dumps({"mcpServers": {"yesternet": {"command": program, "args": arguments}}})
    shell = _installed("duckdb")
    return f"""
Attach Claude Code, then ask it "what changed since yesterday?":
  claude mcp add yesternet -- {shlex.join([program, *arguments])}

Attach any other MCP host, in its JSON config:
  {hosts}

Open a SQL shell{"" if shell else " (install one with `pip install duckdb-cli`)"}:
  {shlex.join([shell or "duckdb", "-readonly", str(Layout(store).link)])}

Ask from here:
  {shlex.join([program, "--store", str(store), "history", "Garage AP"])}"""


def _clear(store: Path) -> None:
    """Only a folder that an earlier demo made is ever emptied."""
    marker = Layout(store).demo_marker
    if marker.exists():
        layout = Layout(store)
        # Opening it refuses a folder that a collector is using.
        with Writer(store):
            layout.link.unlink()
            shutil.rmtree(layout.snapshots)
            shutil.rmtree(layout.private)
    elif store.exists() and any(store.iterdir()):
        raise StoreError(f"{store} is not empty and is not an earlier demo. Give the demo a folder of its own.")
    store.mkdir(0o750, parents=True, exist_ok=True)
    marker.write_text("A simulated network. `yesternet demo` replaces this store each time that it runs.\n")


def _installed(program: str) -> str | None:
    """By its full path, because an assistant does not start in this environment."""
    return shutil.which(program, path=sysconfig.get_path("scripts")) or shutil.which(program)
