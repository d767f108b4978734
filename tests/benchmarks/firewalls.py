"""Collects a large FMC, checks that it arrives whole and that one edit is one change, and times questions on it."""

import asyncio
import gc
import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from mcp import Client

from collector.logs import configure_logging
from simulator.clock import SimulatedClock
from simulator.fmc.api import Api
from simulator.fmc.generated import generated
from simulator.server import serve
from tests.benchmarks.run import median_call, server_for
from tests.benchmarks.stores import cpu_seconds
from tests.rig import CollectorRig

SIZES = {"campus": (2000, 10_000), "fleet": (23_000, 100_000)}


def collect(folder, rules, objects, rng):
    clock = SimulatedClock(datetime.now(UTC) - timedelta(hours=3))
    estate = generated(clock.now(), rules=rules, objects=objects, seed=rng.randrange(10**6))
    api, bodies = Api(estate, clock.now), []
    gc.freeze()

    def recording(request):
        bodies.append((response := api(request)).body)
        return response

    with serve(recording) as endpoint:
        account = {"username": api.username, "password": api.password}
        rig = CollectorRig(folder, clock, "fmc", None, url=endpoint.url, fingerprint=endpoint.fingerprint, **account)
        first = cpu_seconds(rig.poll)
        bodies.clear()
        again = cpu_seconds(lambda: rig.poll(minutes=60))
        parsing = cpu_seconds(lambda: [len(json.loads(body)) for body in bodies if body])
        print(f"{len(bodies)} requests; CPU {first:.1f} s, then {again:.1f} s: {again / parsing:.1f}x json.loads.")
        estate.now = clock.now()
        estate.edit_rule("Big", edited := f"rule-{rng.randint(1, rules)}", "bob", enabled=False)
        rig.poll()
        assert rig.sql("SELECT DISTINCT status FROM poll") == [("ok",)]
        assert rig.one("SELECT count(*) FROM address_object") == objects
        assert rig.one("SELECT count(*) FROM firewall_rule WHERE name = 'rule-' || position") == rules
        assert rig.changes("category = 'config'") == [("firewall_rule", edited, "enabled", "true", "false")]
        rig.close()
    return [host["value"] for host in estate.rows("hosts")]


async def measure(folder, rules, objects):
    rng = Random()
    addresses = collect(folder, rules, objects, rng)
    questions = {
        "find an IP": lambda: ("find", {"text": rng.choice(addresses)}),
        "show a rule": lambda: ("show", {"ref": f"rule-{rng.randint(1, rules)}"}),
        "show an object": lambda: ("show", {"ref": f"group-{20 * rng.randint(1, objects // 20)}"}),
        "list 100 rules": lambda: ("inventory", {"kind": "firewall_rule", "offset": rng.randint(0, rules - 100)}),
        "what changed in a day": lambda: ("what_changed", {"since": f"{rng.randint(1400, 1480)}m"}),
    }
    async with Client(server_for(folder)) as client:
        for label, draw in questions.items():
            print(f"{label}: {await median_call(client, draw) * 1000:.1f} ms")


if __name__ == "__main__":
    configure_logging("error")
    for name, size in SIZES.items():
        print(f"\n## FMC, {name}\n")
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(measure(Path(scratch), *size))
