"""Collects the demo's week: the real collector polls three simulated controllers, on simulated clocks."""

import contextlib
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from collector.poller import Poller
from collector.settings import ControllerSettings
from simulator.clock import SimulatedClock
from simulator.fmc.api import Api as FmcApi
from simulator.fmc.week import Week as FmcWeek
from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.week import Week as UnifiWeek
from simulator.unraid.api import Api as UnraidApi
from simulator.unraid.week import Week as UnraidWeek
from store.errors import StoreError
from store.writing.writer import Writer

# How far simulated time moves at once.
_STEP = timedelta(hours=1)
_POLL_INTERVAL = timedelta(hours=1)
# An FMC takes many more requests, and the demo should be quick.
_FMC_POLL_INTERVAL = timedelta(hours=4)


class _SimulatedController(NamedTuple):
    """One of the demo's controllers."""

    name: str
    # The script of what happens to it.
    week: UnifiWeek | UnraidWeek | FmcWeek
    api: Console | UnraidApi | FmcApi
    # Each has its own, because real polls run side by side and none waits for another's pace.
    clock: SimulatedClock
    # Its section of the config, but for the address and the certificate.
    settings: dict[str, str | timedelta]


def collect_week(store: Path, end: datetime) -> None:
    """Poll the simulated controllers through their week, and publish the store. The last polls start at `end`."""
    home = _unifi_controller(end)
    controllers = [home, _unraid_controller(end), _fmc_controller(end)]
    start = home.week.start
    with contextlib.ExitStack() as stack:
        writer = stack.enter_context(Writer(store))
        pollers = {controller.name: _serve_and_connect(controller, writer, stack) for controller in controllers}
        moment = start
        while moment <= end:
            for controller in controllers:
                controller.week.advance(moment)
                controller.clock.advance_to(moment)
                poller = pollers[controller.name]
                is_due = (moment - start) % poller.interval == timedelta(0)
                if is_due and poller.poll().any_failed:
                    raise StoreError("A poll of a simulated controller failed; the log above says why.")
            moment += _STEP
        writer.publish()


def _unifi_controller(end: datetime) -> _SimulatedController:
    """Return the UniFi console of a home."""
    week = UnifiWeek(end)
    clock = SimulatedClock(week.start)
    api = Console([week.site], clock.now)
    return _SimulatedController(
        "home", week, api, clock, {"type": "unifi", "api_key": api.api_key, "interval": _POLL_INTERVAL}
    )


def _unraid_controller(end: datetime) -> _SimulatedController:
    """Return the Unraid server in that home."""
    week = UnraidWeek(end)
    clock = SimulatedClock(week.start)
    api = UnraidApi(week.machine, clock.now)
    return _SimulatedController(
        "tower", week, api, clock, {"type": "unraid", "api_key": api.api_key, "interval": _POLL_INTERVAL}
    )


def _fmc_controller(end: datetime) -> _SimulatedController:
    """Return the FMC of an office."""
    week = FmcWeek(end)
    clock = SimulatedClock(week.start)
    api = FmcApi(week.fmc_state, clock.now)
    account = {"username": api.username, "password": api.password}
    return _SimulatedController("office", week, api, clock, {"type": "fmc", **account, "interval": _FMC_POLL_INTERVAL})


def _serve_and_connect(controller: _SimulatedController, writer: Writer, stack: contextlib.ExitStack) -> Poller:
    """Serve a controller's API on loopback, and return a poller of it. Closing the stack stops both."""
    endpoint = stack.enter_context(serve(controller.api))
    address = {"url": endpoint.url, "fingerprint": endpoint.fingerprint}
    settings = ControllerSettings.model_validate(address | controller.settings)
    poller = Poller(controller.name, settings, settings.credentials(), writer, controller.clock)
    stack.callback(poller.close)
    return poller
