"""Builds the home, campus and fleet stores with the real collector, and measures the collector on the way.

Each simulator runs in a process of its own, so that the collector's memory and CPU are its alone.
"""

import contextlib
import gc
import json
import multiprocessing
import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple

from collector.base.logging_setup import configure_logging
from collector.poller import Poller
from collector.settings import ControllerSettings
from simulator.clock import SimulatedClock
from simulator.fmc.api import Api as FmcApi
from simulator.fmc.generated import generated_fmc
from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.generated import churn, generated_site
from simulator.unraid.api import Api as UnraidApi
from simulator.unraid.example_server import tower
from store.reading.reader import Reader
from store.writing.writer import Writer
from tests.rig import api_error
from yesternet.garbage_collection import collect_garbage_rarely


class Size(NamedTuple):
    sites: int
    devices: int
    clients: int
    rules: int
    objects: int
    days: int
    # Every client's samples for the whole time would take hours to make.
    sample_days: int


SIZES = {
    "home": Size(1, 10, 100, 0, 0, 365, 365),
    "campus": Size(1, 50, 2000, 2000, 10_000, 90, 30),
    "fleet": Size(100, 10, 200, 23_000, 100_000, 90, 2),
}
POLLS = 12
INTERVAL = timedelta(minutes=5)


class SharedClock(SimulatedClock):
    """The collector's, which a simulator in another process reads."""

    def __init__(self, start, shared):
        super().__init__(start)
        self._shared = shared

    def monotonic(self):
        self._shared.value = self.now().timestamp()
        return super().monotonic()


def simulate(product, size, seed, shared_time, orders):
    """Serves, and between polls does as it is told."""

    def now():
        return datetime.fromtimestamp(shared_time.value, UTC)

    rng, served = Random(seed), []
    if product == "unifi":
        sites = [
            generated_site(f"site{n}", devices=size.devices, clients=size.clients, seed=seed + n, now=now())
            for n in range(size.sites)
        ]
        account = {"api_key": (app := Console(sites, now)).api_key}
    elif product == "unraid":
        account = {"api_key": (app := UnraidApi(tower(now()), now)).api_key}
    else:
        app = FmcApi(generated_fmc(now(), rules=size.rules, objects=size.objects, seed=seed), now)
        account = {"username": app.username, "password": app.password}

    def recording(request):
        response = api_error(404, "NotFound") if "/report/" in request.path else app(request)
        served.append(response.body)
        return response

    gc.freeze()
    with serve(recording) as endpoint:
        orders.send({"url": endpoint.url, "fingerprint": endpoint.fingerprint} | account)
        while order := orders.recv():
            reply = None
            if order == "parse":
                reply = min(cpu_seconds(lambda: [len(json.loads(body)) for body in served if body]) for _ in range(2))
            elif order == "churn":
                for site in sites:
                    churn(site, 0.02, rng)
                rng.choice(rng.choice(sites).wlans)["dtim_na"] = rng.randint(1, 255)
            elif order == "edit":
                app.fmc_state.now = now()
                app.fmc_state.edit_rule("Big", f"rule-{rng.randint(1, size.rules)}", "bob", enabled=False)
                app.fmc_state.edit("hosts", "host-1", "bob", value="10.255.0.1")
            served.clear()
            orders.send(reply)


def counter(file, name):
    [line] = [line for line in Path("/proc/self", file).read_text().splitlines() if line.startswith(name)]
    return int(line.split()[1])


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def collect(folder, size, seed):
    """Returns, by product, the CPU of an unchanged poll and of parsing its JSON; and the peak memory in MiB."""
    configure_logging("error")
    collect_garbage_rarely()
    processes, costs = multiprocessing.get_context("spawn"), {}
    with contextlib.ExitStack() as stack:
        writer = stack.enter_context(Writer(folder))
        for product in ("unifi", "unraid", *["fmc"] * bool(size.rules)):
            start = datetime.now(UTC) - (POLLS + 4) * INTERVAL * (
                2 if product == "fmc" else 1.4 if size.sites > 1 else 1
            )
            shared_time, (ours, theirs) = processes.Value("d", start.timestamp()), processes.Pipe()
            simulator = processes.Process(target=simulate, args=(product, size, seed, shared_time, theirs), daemon=True)
            simulator.start()
            settings, clock = ControllerSettings(type=product, **ours.recv()), SharedClock(start, shared_time)
            with contextlib.closing(Poller(product, settings, settings.credentials(), writer, clock)) as poller:

                def poll(order="rest", *, is_full=False, poller=poller, clock=clock, ours=ours):
                    ours.send(order)
                    ours.recv()
                    started = clock.now()
                    seconds = cpu_seconds(lambda: (poller.poll(is_full=is_full), writer.publish()))
                    assert not poller.latest.any_failed
                    clock.advance_to(max(started + INTERVAL, clock.now()))
                    clock.monotonic()
                    return seconds

                poll(is_full=True)
                for _ in range(POLLS - 1 if product != "fmc" else 1):
                    poll({"unifi": "churn", "fmc": "edit"}.get(product, "rest"))
                # Nothing is edited, but counters tick. An FMC's configuration is read again once an hour.
                if product == "fmc":
                    clock.advance(hours=1)
                unchanged = statistics.median(poll() for _ in range(1 if product == "fmc" else 3))
                ours.send("parse")
                costs[product] = unchanged, ours.recv()
            ours.send(None)
            simulator.join()
    # Not getrusage, whose peak is inherited from the parent.
    peak = counter("status", "VmHWM") / 1024
    if size.rules:
        _check_fmc(folder, size)
    return costs, peak


def _check_fmc(folder, size):
    with Reader(folder) as reader:
        assert reader.snapshot().rows(
            "SELECT (SELECT count(*) FROM address_object WHERE controller = 'fmc'), "
            "(SELECT count(*) FROM firewall_rule WHERE name = 'rule-' || position), "
            "(SELECT count(*) FROM change WHERE controller = 'fmc' AND category = 'config')"
        ) == [(size.objects, size.rules, 2)]
