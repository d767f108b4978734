"""Runs the real collector against the simulator's scripted week, on a simulated clock."""

import contextlib
import json
import shlex
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from collector.base.settings import ControllerSettings
from collector.poller import Poller
from simulator.clock import SimulatedClock
from simulator.fmc.api import Api as FmcApi
from simulator.fmc.week import Week as FmcWeek
from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.week import Week as UnifiWeek
from simulator.unraid.api import Api as UnraidApi
from simulator.unraid.week import Week as UnraidWeek
from store.errors import StoreError
from store.layout import Layout
from store.writing.writer import Writer
from yesternet.cli_context import installed

REPORT = "report.html"

_INTERVAL = timedelta(hours=1)
# An FMC takes many more requests, and the demo should be quick.
_INTERVALS = {"home": _INTERVAL, "tower": _INTERVAL, "office": 4 * _INTERVAL}


def collect_week(store: Path, end: datetime) -> None:
    """The last polls start at `end`."""
    network, server, firewalls = weeks = UnifiWeek(end), UnraidWeek(end), FmcWeek(end)
    moments = [network.start + step * _INTERVAL for step in range((network.end - network.start) // _INTERVAL + 1)]
    # A clock each, because real polls run side by side and none waits for another's pace.
    clocks = {name: SimulatedClock(network.start) for name in ("home", "tower", "office")}
    console = Console([network.site], clocks["home"].now)
    unraid, fmc = UnraidApi(server.machine, clocks["tower"].now), FmcApi(firewalls.estate, clocks["office"].now)
    stand_ins: dict[str, tuple[Console | UnraidApi | FmcApi, dict[str, str]]] = {
        "home": (console, {"type": "unifi", "api_key": console.api_key}),
        "tower": (unraid, {"type": "unraid", "api_key": unraid.api_key}),
        "office": (fmc, {"type": "fmc", "username": fmc.username, "password": fmc.password}),
    }
    with contextlib.ExitStack() as stack:
        writer = stack.enter_context(Writer(store))
        pollers = []
        for name, (stand_in, account) in stand_ins.items():
            endpoint = stack.enter_context(serve(stand_in))
            settings = ControllerSettings.model_validate(
                {"url": endpoint.url, "fingerprint": endpoint.fingerprint, "interval": _INTERVALS[name]} | account
            )
            poller = Poller(name, settings, settings.credentials(), writer, clocks[name])
            pollers.append(stack.enter_context(contextlib.closing(poller)))
        for moment in moments:
            for week in weeks:
                week.advance(moment)
            for poller in pollers:
                clocks[poller.name].advance_to(moment)
                if not (moment - network.start) % poller.interval and poller.poll().any_failed:
                    raise StoreError("A poll of a simulated controller failed; the log above says why.")
        writer.publish()


def build_demo(store: Path) -> None:
    try:
        _clear(store)
        click.echo("Collecting a simulated week from stand-ins for UniFi, Unraid and FMC on loopback...", err=True)
        collect_week(store, datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=5))
    except (StoreError, OSError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"The store is in {store}\n", err=True)


def next_steps(store: Path) -> str:
    program = installed("yesternet") or sys.argv[0]
    arguments = ["--store", str(store), "serve"]
    hosts = json.dumps({"mcpServers": {"yesternet": {"command": program, "args": arguments}}})
    shell = installed("duckdb")
    return f"""
See the week's report in a browser:
  {(store / REPORT).as_uri()}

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
