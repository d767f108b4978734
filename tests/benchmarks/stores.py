"""Builds stores of a realistic size with the real collector, and measures the collector on the way."""

import gc
import json
import statistics
import time
from datetime import UTC, datetime, timedelta
from random import Random
from typing import NamedTuple

import duckdb

from collector.poller import Poller
from collector.settings import ControllerSettings
from simulator.clock import SimulatedClock
from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.generated import churn, generated_site
from store.layout import Layout
from store.writing.writer import Writer
from tests.rig import api_error


class Size(NamedTuple):
    sites: int
    devices: int
    clients: int


SIZES = {"home": Size(1, 10, 100), "campus": Size(1, 50, 2000), "fleet": Size(100, 10, 200)}
POLLS = 12
INTERVAL = timedelta(minutes=5)


def collect_hour(folder, size, seed):
    """An hour of polls in which 2% of clients come, go or roam each time. Returns the sites and the timings."""
    rng, clock = Random(seed), SimulatedClock(datetime.now(UTC) - (POLLS + 3 + 2 * (size.sites > 1)) * INTERVAL)
    sites = [
        generated_site(f"site{n}", devices=size.devices, clients=size.clients, seed=seed + n, now=clock.now())
        for n in range(size.sites)
    ]
    console, answers, served = Console(sites, clock.now), {}, []

    def remembering(request):
        if "/report/" in request.path:
            return api_error(404, "NotFound")
        key = request.path, request.query.get("offset")
        if key not in answers:
            answers[key] = console(request)
        served.append(answers[key].body)
        return answers[key]

    with serve(remembering) as endpoint, Writer(folder) as writer:
        settings = ControllerSettings(
            type="unifi", url=endpoint.url, fingerprint=endpoint.fingerprint, api_key=console.api_key
        )
        poller = Poller("bench", settings, settings.credentials(), writer, clock)

        def poll(is_full=False):
            started = clock.now()
            served.clear()
            console.requests.clear()
            assert not poller.poll(is_full=is_full).any_failed
            writer.publish()
            clock.advance_to(max(started + INTERVAL, clock.now()))

        for number in range(POLLS):
            answers.clear()
            for site in sites:
                churn(site, 0.02, rng)
            rng.choice(rng.choice(sites).wlans)["dtim_na"] = rng.randint(1, 255)
            poll(is_full=number == 0)
        # These replay the last answers. The simulator has other threads, and DuckDB writes on this one.
        # Freezing keeps the simulator's rows out of the collector's garbage collections.
        gc.freeze()
        unchanged = statistics.median(cpu_seconds(poll) for _ in range(3))
    parsing = statistics.median(cpu_seconds(lambda: [len(json.loads(body)) for body in served]) for _ in range(3))
    return sites, unchanged, parsing


def cpu_seconds(work):
    started = time.thread_time()
    work()
    return time.thread_time() - started


def lengthen(folder, days):
    """Repeats the collected hour back in time, oldest first as a collector would have written it."""
    times = {
        "closed_version": ("valid_to", "valid_from"),
        "change": ("observed_at", "earliest_at", "latest_at"),
        "poll": ("started_at", "finished_at"),
    }
    with duckdb.connect(Layout(folder).master) as master:
        [(start, period)] = master.execute(
            "SELECT min(started_at), max(started_at) - min(started_at) + INTERVAL 5 MINUTE FROM internal.poll"
        ).fetchall()
        copies = timedelta(days=days) // period
        for table, columns in times.items():
            shifted = ", ".join(f"{column} - copy.range * $period AS {column}" for column in columns)
            master.execute(
                f"CREATE OR REPLACE TABLE internal.{table} AS SELECT t.* REPLACE ({shifted}) "
                f"FROM internal.{table} t, range({copies}) copy ORDER BY {columns[0]}",
                {"period": period},
            )
        master.execute("UPDATE internal.feed SET first_good_at = ?", [start - (copies - 1) * period])
    Writer(folder).close()
