"""Times the collector, and each question through MCP on stdio and the command line: `make bench`."""

import asyncio
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from mcp import Client, StdioServerParameters

from collector.logs import configure_logging
from tests.benchmarks.stores import SIZES, collect_hour, lengthen
from tests.rig import PROGRAM

CALLS = 40
IDLE_SECONDS = 33
BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare", log_level="WARNING")
server.tool("empty", structured_output=False)(lambda: "")
server.run()
"""


def questions(sites, rng):
    """Each call draws new arguments, so that nothing can be answered from a cache of replies."""

    def client():
        return rng.choice(rng.choice(sites).users)["mac"]

    def ip():
        return rng.choice(list(rng.choice(sites).links.values())).ip

    return {
        "find a MAC": lambda: ("find", {"text": client()}),
        "find an IP": lambda: ("find", {"text": ip()}),
        "find an IP, days ago": lambda: ("find", {"text": ip(), "at": f"{rng.randint(30, 200)}h"}),
        "list 100 clients": lambda: ("inventory", {"kind": "client", "offset": rng.randint(0, 1)}),
        "show a client": lambda: ("show", {"ref": client()}),
        "show a device": lambda: ("show", {"ref": rng.choice(rng.choice(sites).devices)["mac"]}),
        "history of a client": lambda: ("history", {"ref": client()}),
        "what changed in a day": lambda: ("what_changed", {"since": f"{rng.randint(1400, 1480)}m"}),
        "status": lambda: ("status", {"since": f"{rng.randint(1400, 1480)}m"}),
        "sql, one row": lambda: ("sql", {"query": f"SELECT * FROM client WHERE mac = '{client()}'"}),
    }


async def median_call(client, draw):
    times = []
    for _ in range(CALLS + 1):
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


def command_seconds(folder, tool, arguments):
    options = [word for name, value in arguments.items() for word in (f"--{name}", str(value))]
    started = time.perf_counter()
    subprocess.run([PROGRAM, "--store", folder, tool.replace("_", "-"), *options], check=True, capture_output=True)
    return time.perf_counter() - started


def server_for(folder):
    return StdioServerParameters(command=PROGRAM, args=["--store", str(folder), "serve"])


async def measure(name, scratch, seed):
    sites, polling, parsing = collect_hour(scratch / "9", SIZES[name], seed)
    shutil.copytree(scratch / "9", scratch / "90", symlinks=True)
    bare = StdioServerParameters(command=sys.executable, args=["-c", BARE_SERVER])
    asked, times, memory = questions(sites, Random(seed)), {}, []
    for days in (9, 90):
        lengthen(scratch / str(days), days)
        async with Client(server_for(scratch / str(days))) as client:
            await client.list_tools()
            memory = [memory_mib()]
            for label, draw in asked.items():
                if label.startswith("sql") and days == 90:
                    memory.append(memory_mib())
                    await asyncio.sleep(IDLE_SECONDS)
                    memory.append(memory_mib())
                times[label, days] = await median_call(client, draw)
            memory.append(memory_mib())
    async with Client(bare) as client:
        empty = await median_call(client, lambda: ("empty", {}))
    start, bare_start = await median_start(server_for(scratch / "90")), await median_start(bare)

    print(f"\n## {name} (seed {seed})\n")
    print(f"Unchanged poll with publish: {polling * 1000:.0f} ms CPU, {polling / parsing:.1f}x json.loads.")
    print(f"Start to tools/list: {start:.2f} s, {start / bare_start:.2f}x a bare server.")
    print(f"An empty tool call: {empty * 1000:.2f} ms.")
    print(
        "Server memory at start, in use, idle, with the SQL worker: {:.0f}, {:.0f}, {:.0f}, {:.0f} MiB.\n".format(
            *memory
        )
    )
    print("| Question | MCP, 90 days (ms) | x empty call | x 9 days | Command (ms) |\n|---|---|---|---|---|")
    for label, draw in asked.items():
        long, short = times[label, 90], times[label, 9]
        command = statistics.median(command_seconds(scratch / "90", *draw()) for _ in range(3))
        print(f"| {label} | {long * 1000:.1f} | {long / empty:.0f} | {long / short:.1f} | {command * 1000:.0f} |")


if __name__ == "__main__":
    configure_logging("error")
    for name in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(measure(name, Path(scratch), Random().randrange(10**6)))
