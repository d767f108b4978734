"""Times one poll that finds a burst of edits, saves or log entries, and one that finds ten times as many."""

import contextlib
import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from collector.base.logging_setup import configure_logging
from simulator.clock import SimulatedClock
from simulator.fmc.api import Api as FmcApi
from simulator.fmc.generated import generated_fmc
from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.example_home import home_site
from simulator.unraid.api import Api as UnraidApi
from simulator.unraid.example_server import tower
from tests.rig import START, CollectorRig
from yesternet.garbage_collection import collect_garbage_rarely

RUNS = 3
ADMINS = ("alex", "sam")


def fmc_saves(clock, count):
    """Two admins save every rule of one policy, one by one."""
    api = FmcApi(generated_fmc(clock.now(), rules=count, objects=100, seed=count), clock.now)

    def happen(number):
        api.fmc_state.now = clock.now()
        api.fmc_state.edit_rule("Big", f"rule-{number + 1}", ADMINS[number % 2], enabled=False)

    return api, {"type": "fmc", "username": api.username, "password": api.password}, happen


def unifi_edits(clock, count):
    console = Console([site := home_site(clock.now())], clock.now)
    first = site.port_forwards[0]
    forwards = [first | {"_id": f"{number:024x}", "name": f"forward {number}"} for number in range(count)]
    site.port_forwards += forwards

    def happen(number):
        site.now = clock.now()
        forwards[number]["fwd_port"] = "9"
        site.record_edit(ADMINS[number % 2], "portforward", f"forward {number}", {"fwd_port": ("1", "9")})

    return console, {"type": "unifi", "api_key": console.api_key}, happen


def unifi_log_entries(clock, count):
    console = Console([site := home_site(clock.now())], clock.now)

    def happen(number):
        site.now = clock.now()
        site.record_sign_in(ADMINS[number % 2])

    return console, {"type": "unifi", "api_key": console.api_key}, happen


def unraid_notifications(clock, count):
    api = UnraidApi(tower(clock.now()), clock.now)

    def happen(number):
        api.machine.now = clock.now()
        api.machine.notify(f"Job {number}", description="All is well.")

    return api, {"type": "unraid", "api_key": api.api_key}, happen


def cpu_seconds(burst, count):
    """Return the collector's CPU for the poll after the burst. The simulator has threads of its own."""
    clock = SimulatedClock(START)
    app, settings, happen = burst(clock, count)
    with tempfile.TemporaryDirectory() as folder, serve(app) as endpoint:
        settings |= {"url": endpoint.url, "fingerprint": endpoint.fingerprint}
        with contextlib.closing(
            CollectorRig(Path(folder), clock, settings["type"], **{"api_key": None} | settings)
        ) as rig:
            rig.poller.poll(is_full=True)
            rig.writer.publish()
            entries = rig.one("SELECT count(*) FROM event")
            for number in range(count):
                clock.advance_to(clock.now() + timedelta(seconds=1))
                happen(number)
            clock.advance(minutes=1)
            started = time.thread_time()
            rig.poller.poll(is_full=True)
            seconds = time.thread_time() - started
            rig.writer.publish()
            assert rig.one("SELECT count(*) FROM event") - entries >= count
            if burst in (fmc_saves, unifi_edits):
                assert rig.one("SELECT count(actor) FROM change WHERE category = 'config'") == count
    return seconds


if __name__ == "__main__":
    configure_logging("error")
    collect_garbage_rarely()
    print("| Burst | Count | CPU (s) | CPU for ten times as many (s) | Ratio |\n|---|---|---|---|---|")
    for burst, count in ((fmc_saves, 250), (unifi_edits, 250), (unifi_log_entries, 2000), (unraid_notifications, 500)):
        few, many = (statistics.median(cpu_seconds(burst, size) for _ in range(RUNS)) for size in (count, count * 10))
        print(f"| {burst.__name__} | {count} | {few:.2f} | {many:.2f} | {many / few:.1f} |", flush=True)
