"""Polls a home-sized site and a server 2,000 times, and reports memory, open files and disk writes."""

import os
import tempfile
import threading
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from collector.logs import configure_logging
from collector.poller import Poller
from collector.settings import ControllerSettings
from simulator.clock import SimulatedClock
from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.generated import churn, generated_site
from simulator.unraid.api import Api
from simulator.unraid.home import tower
from store.layout import Layout
from store.writing.writer import Writer

POLLS_A_DAY = 288
REPORT_EVERY = 500


def counter(file, name):
    [line] = [line for line in Path("/proc/self", file).read_text().splitlines() if line.startswith(name)]
    return int(line.split()[1])


def main(folder):
    clock, rng = SimulatedClock(datetime.now(UTC)), Random(0)
    site = generated_site("default", devices=10, clients=100, seed=1, now=clock.now())
    console = Console([site], clock.now)
    print("| Polls | Memory (MiB) | Open files | Threads | Snapshot (MB) | Written (GB a day) |\n" + "|---" * 6 + "|")
    api = Api(tower(clock.now()), clock.now)
    with serve(console) as network, serve(api) as server, Writer(folder) as writer:
        pollers, written = [], 0
        for product, endpoint, key in (("unifi", network, console.api_key), ("unraid", server, api.api_key)):
            settings = ControllerSettings(type=product, url=endpoint.url, fingerprint=endpoint.fingerprint, api_key=key)
            pollers.append(Poller(product, settings, settings.credentials(), writer, clock))
        for number in range(1, 2001):
            clock.advance(minutes=5)
            churn(site, 0.02, rng)
            assert not any(poller.poll().any_failed for poller in pollers)
            # At the default paces the two polls end together, and so share a publish.
            writer.publish()
            console.requests.clear()
            api.queries.clear()
            if number % REPORT_EVERY == 0:
                before, written = written, counter("io", "write_bytes")
                print(
                    f"| {number} | {counter('status', 'VmRSS') >> 10} | {len(os.listdir('/proc/self/fd'))} "  # noqa: PTH208
                    f"| {threading.active_count()} | {Layout(folder).link.stat().st_size / 1e6:.0f} "
                    f"| {(written - before) / REPORT_EVERY * POLLS_A_DAY / 1e9:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    configure_logging("error")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
