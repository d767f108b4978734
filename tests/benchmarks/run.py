"""Times each collector, and each question through MCP on stdio, the command line and SQL: `make bench`."""

import asyncio
import multiprocessing
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

from mcp import Client, StdioServerParameters

from store.reading.reader import Reader
from tests.benchmarks.history import lengthen
from tests.benchmarks.stores import SIZES, collect
from tests.rig import DUCKDB, PROGRAM

CALLS = 40
IDLE_SECONDS = 33
BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare", log_level="WARNING")
server.tool("empty", structured_output=False)(lambda: "")
server.run()
"""


def questions(folder, rng):
    """Each call draws new arguments, so that nothing can be answered from a cache of replies."""
    with Reader(folder) as reader:
        rows = reader.snapshot().rows
        clients = rows("SELECT mac, ip, site FROM client WHERE online")
        devices = rows("SELECT mac FROM device WHERE type = 'switch'")
        objects = rows("SELECT name, value FROM address_object WHERE controller = 'fmc' AND type = 'host'")

    def day():
        return f"{rng.randint(1400, 1480)}m"

    def past():
        return f"{rng.randint(30, 200)}h"

    def client(part=0):
        return rng.choice(clients)[part]

    def unifi_flow():
        _, ip, site = rng.choice(clients)
        return {"source": ip, "destination": "8.8.8.8", "port": rng.randint(1, 999), "site": site}

    def fmc_flow():
        return {
            "source": rng.choice(objects)[1],
            "destination": rng.choice(objects)[1],
            "port": 443,
            "controller": "fmc",
        }

    asked = {
        "find a MAC": lambda: ("find", {"text": client()}),
        "find an IP": lambda: ("find", {"text": client(1)}),
        "find an IP, days ago": lambda: ("find", {"text": client(1), "at": past()}),
        "list 100 clients": lambda: ("inventory", {"kind": "client", "offset": rng.randint(0, 9)}),
        "filter and sort clients": lambda: (
            "inventory",
            {"kind": "client", "where": f"online=true, name~{rng.randint(1, 9)}", "sort": "ip"},
        ),
        "show a client": lambda: ("show", {"ref": client()}),
        "show a switch": lambda: ("show", {"ref": rng.choice(devices)[0]}),
        "history of a client": lambda: ("history", {"ref": client()}),
        "what changed in a day": lambda: ("what_changed", {"since": day()}),
        "the same, net": lambda: ("what_changed", {"since": day(), "net": True}),
        "overview": lambda: ("overview", {"limit": rng.randint(20, 99)}),
        "status": lambda: ("status", {"since": day()}),
        "events of a day": lambda: ("events", {"since": day()}),
        "top clients of a day": lambda: ("metrics", {"metric": "traffic", "since": day()}),
        "one client's traffic": lambda: ("metrics", {"metric": "traffic", "ref": client(), "since": day()}),
        "references of a switch": lambda: ("references", {"ref": rng.choice(devices)[0]}),
        "exposure": lambda: ("exposure", {"limit": rng.randint(20, 99)}),
        "check_flow, UniFi": lambda: ("check_flow", unifi_flow()),
    }
    if objects:
        asked |= {
            "check_flow, FMC": lambda: ("check_flow", fmc_flow()),
            "references of an object": lambda: ("references", {"ref": rng.choice(objects)[0]}),
            "list 100 rules": lambda: (
                "inventory",
                {"kind": "firewall_rule", "controller": "fmc", "offset": rng.randint(0, 1900)},
            ),
        }
    return asked | {
        "audit": lambda: ("audit", {"days": rng.randint(30, 90)}),
        "schema": lambda: ("schema", {"table": rng.choice(("client", "device", "change"))}),
        "sql, one row": lambda: ("sql", {"query": f"SELECT * FROM client WHERE mac = '{client()}'"}),
    }


def shell_seconds(folder, rng):
    """SQL in DuckDB's own command line, from start to exit."""
    queries = {
        "one client": f"FROM client WHERE ip = '10.0.0.{rng.randint(30, 99)}'",
        "a day's changes": "FROM change WHERE observed_at > now() - INTERVAL 1 DAY AND category = 'config'",
        "forwards days ago": f"FROM port_forward_at(now() - INTERVAL {rng.randint(30, 200)} HOUR)",
        "top clients": "SELECT name, sum(rx_bytes + tx_bytes) FROM client_sample "
        "WHERE sampled_at > now() - INTERVAL 1 DAY GROUP BY key, name ORDER BY 2 DESC LIMIT 10",
    }
    return {
        label: run_seconds([DUCKDB, "-readonly", folder / "yesternet.duckdb", query])
        for label, query in queries.items()
    }


async def median_call(client, draw):
    times = []
    while len(times) <= CALLS and (len(times) < 4 or sum(times) < 3):
        tool, arguments = draw()
        started = time.perf_counter()
        reply = await client.call_tool(tool, arguments)
        times.append(time.perf_counter() - started)
        assert not reply.is_error, reply.content
    return statistics.median(times[1:])


async def median_start(server):
    times = []
    for _ in range(5):
        started = time.perf_counter()
        async with Client(server) as client:
            await client.list_tools()
            times.append(time.perf_counter() - started)
    return statistics.median(times)


def memory_mib():
    """Resident memory of every process that this one has started, and of theirs."""

    def below(pid):
        children = [
            child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
        ]
        return sum(int(Path(f"/proc/{child}/statm").read_text().split()[1]) / 256 + below(child) for child in children)

    return below("self")


def run_seconds(command):
    times = []
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def command_seconds(folder, tool, arguments):
    options = [f"--{name}" + f"={value}" * (value is not True) for name, value in arguments.items()]
    return run_seconds([PROGRAM, "--store", folder, tool.replace("_", "-"), *options])


def server_for(folder):
    return StdioServerParameters(command=PROGRAM, args=["--store", str(folder), "serve"])


def build(name, scratch, seed):
    """The store with its full history in `long`, and with a tenth of it in `short`."""
    size = SIZES[name]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as own_process:
        costs, peak = own_process.submit(collect, scratch / "long", size, seed).result()
    for product, (polling, parsing) in costs.items():
        print(f"Unchanged poll of {product}: {polling * 1000:.0f} ms CPU, {polling / parsing:.1f}x json.loads.")
    print(f"The collector's peak memory: {peak:.0f} MiB.", flush=True)
    shutil.copytree(scratch / "long", scratch / "short", symlinks=True)
    for folder, days in (("long", size.days), ("short", size.days / 10)):
        lengthen(scratch / folder, ["unifi", "unraid"], days, min(days, size.sample_days))


async def measure(scratch, seed):
    bare = StdioServerParameters(command=sys.executable, args=["-c", BARE_SERVER])
    asked, times, memory = questions(scratch / "long", Random(seed)), {}, {}
    # Building left multiprocessing's own helper running.
    others = memory_mib()
    async with Client(bare) as client:
        empty = await median_call(client, lambda: ("empty", {}))
    for history in ("short", "long"):
        async with Client(server_for(scratch / history)) as client:
            await client.list_tools()
            memory["at start"] = memory_mib()
            for label, draw in asked.items():
                if label.startswith("sql") and history == "long":
                    memory["in use"] = memory_mib()
                    await asyncio.sleep(IDLE_SECONDS)
                    memory["idle"] = memory_mib()
                times[label, history] = await median_call(client, draw)
            memory["with the SQL worker"] = memory_mib()
    start, bare_start = await median_start(server_for(scratch / "long")), await median_start(bare)

    print(f"Start to tools/list: {start:.2f} s, {start / bare_start:.2f}x a bare server.")
    print(f"An empty tool call: {empty * 1000:.2f} ms.")
    print("Server memory (MiB):", ", ".join(f"{mib - others:.0f} {when}" for when, mib in memory.items()))
    report = run_seconds([PROGRAM, "--store", scratch / "long", "report", "--output", scratch / "report.html"])
    print(f"A day's report: {report:.1f} s, {(scratch / 'report.html').stat().st_size // 1000} kB.")
    shell = shell_seconds(scratch / "long", Random(seed))
    print("DuckDB's shell (ms):", ", ".join(f"{label} {seconds * 1000:.0f}" for label, seconds in shell.items()))
    print("\n| Question | MCP (ms) | x empty call | x a tenth of the history | Command (ms) |\n|---|---|---|---|---|")
    for label, draw in asked.items():
        long, short = times[label, "long"], times[label, "short"]
        command = command_seconds(scratch / "long", *draw())
        print(
            f"| {label} | {long * 1000:.1f} | {long / empty:.0f} | {long / short:.1f} | {command * 1000:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"\n## {name} (seed {(seed := Random().randrange(10**6))})\n", flush=True)
            build(name, Path(scratch), seed)
            asyncio.run(measure(Path(scratch), seed))
