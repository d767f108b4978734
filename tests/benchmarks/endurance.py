"""Polls a home-sized site and a server 2,000 times, and reports memory, open files and disk use."""

import os
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple

from collector.base.logging_setup import configure_logging
from collector.poller import Poller
from collector.settings import ControllerSettings
from simulator.clock import SimulatedClock
from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.generated import churn, generated_site
from simulator.unraid.api import Api
from simulator.unraid.example_server import tower
from store.layout import Layout
from store.writing.retention import Retention
from store.writing.writer import Writer
from tests.benchmarks.history import grow
from tests.benchmarks.stores import counter
from yesternet.garbage_collection import collect_garbage_rarely


class Reading(NamedTuple):
    polls: int
    memory_mib: int
    files: int
    threads: int
    snapshot_mb: int
    written_gb_a_day: float


def endure(folder, polls, interval):
    """Yields a reading after each quarter."""
    clock, rng = SimulatedClock(datetime.now(UTC) - polls * interval), Random(0)
    site = generated_site("default", devices=10, clients=100, seed=1, now=clock.now())
    console, api = Console([site], clock.now), Api(tower(clock.now()), clock.now)
    with serve(console) as network, serve(api) as server, Writer(folder) as writer:
        pollers, written, start = [], counter("io", "write_bytes"), clock.now()
        for product, endpoint, key in (("unifi", network, console.api_key), ("unraid", server, api.api_key)):
            settings = ControllerSettings(type=product, url=endpoint.url, fingerprint=endpoint.fingerprint, api_key=key)
            pollers.append(Poller(product, settings, settings.credentials(), writer, clock))
        for number in range(1, polls + 1):
            clock.advance_to(max(start + number * interval, clock.now()))
            churn(site, 0.02, rng)
            assert not any(poller.poll().any_failed for poller in pollers)
            while writer.tidy(Retention()):
                pass
            # At the default paces the two polls end together, and so share a publish.
            writer.publish()
            console.requests.clear()
            api.queries.clear()
            if not number % (polls // 4):
                before, written = written, counter("io", "write_bytes")
                # A request's deadline has a thread, which may not have ended yet.
                threads = sum(not isinstance(thread, threading.Timer) for thread in threading.enumerate())
                yield Reading(
                    *(number, counter("status", "VmRSS") >> 10, len(os.listdir("/proc/self/fd")), threads),  # noqa: PTH208
                    round(Layout(folder).link.stat().st_size / 1e6),
                    round((written - before) / (polls // 4 * interval / timedelta(days=1)) / 1e9, 1),
                )


if __name__ == "__main__":
    configure_logging("error")
    collect_garbage_rarely()
    with tempfile.TemporaryDirectory() as scratch:
        for reading in endure(Path(scratch), 2000, timedelta(minutes=5)):
            print(reading, flush=True)
        print(f"Repeated for a year, under the default retention: {grow(Path(scratch), 365) / 1e6:.0f} MB.")
