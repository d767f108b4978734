"""Runs the real collector against the simulator's scripted week, on a simulated clock."""

import contextlib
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
from simulator.unifi.week import Week as UnifiWeek
from simulator.unraid.api import Api
from simulator.unraid.week import Week as UnraidWeek
from store.errors import StoreError
from store.layout import Layout
from store.writing.writer import Writer

_INTERVAL = timedelta(hours=1)


def collect_week(store: Path, end: datetime) -> int:
    """Returns the number of polls of each controller, the last of which starts at `end`."""
    network, server = UnifiWeek(end), UnraidWeek(end)
    moments = [network.start + step * _INTERVAL for step in range((network.end - network.start) // _INTERVAL + 1)]
    # A clock each, because real polls run side by side and neither waits for the other's pace.
    clocks = {"home": SimulatedClock(network.start), "tower": SimulatedClock(network.start)}
    stand_ins: dict[str, tuple[str, Console | Api]] = {
        "home": ("unifi", Console([network.site], clocks["home"].now)),
        "tower": ("unraid", Api(server.machine, clocks["tower"].now)),
    }
    with contextlib.ExitStack() as stack:
        writer = stack.enter_context(Writer(store))
        pollers = []
        for name, (product, stand_in) in stand_ins.items():
            endpoint = stack.enter_context(serve(stand_in))
            settings = ControllerSettings.model_validate(
                {"type": product, "url": endpoint.url, "fingerprint": endpoint.fingerprint}
                | {"api_key": stand_in.api_key, "interval": _INTERVAL}
            )
            poller = Poller(name, settings, settings.credentials(), writer, clocks[name])
            pollers.append(stack.enter_context(contextlib.closing(poller)))
        for moment in moments:
            network.advance(moment)
            server.advance(moment)
            for poller in pollers:
                clocks[poller.name].advance_to(moment)
                if poller.poll().any_failed:
                    raise StoreError("A poll of a simulated controller failed; the log above says why.")
        writer.publish()
    return len(moments)


def build_demo(store: Path) -> None:
    try:
        _clear(store)
        click.echo(
            "Collecting a simulated week from a stand-in UniFi console and Unraid server on loopback...", err=True
        )
        polls = collect_week(store, datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=5))
    except (StoreError, OSError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Stored {polls} polls of each in {store}\n", err=True)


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
