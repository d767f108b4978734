"""Times two live UniFi servers and a generic DuckDB server beside ours, at campus size: `make bench PEERS=1`.

Their defaults reach cloud services, so the timing runs in a network namespace that has only loopback.
"""

import asyncio
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from mcp import Client, StdioServerParameters

from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.generated import generated_site
from store.reading.reader import Reader
from tests.benchmarks.run import build, median_call, server_for
from tests.benchmarks.stores import SIZES

PEERS = {"unifi-network-mcp": "0.40.0", "unifi-mcp-server": "0.6.4", "mcp-server-motherduck": "1.1.0"}
ENVIRONMENTS = Path(sys.prefix, "peers")
# unifi-network-mcp answers from what it fetched for this long.
CACHE_SECONDS = 30
QUIET = {
    **{"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off", "FASTMCP_SHOW_SERVER_BANNER": "false"},
    **{"OTEL_SDK_DISABLED": "true", "AGNOST_ENABLED": "false", "SUPERMEMORY_ENABLED": "false"},
}
NO_EXTENSIONS = "SET autoinstall_known_extensions=false; SET autoload_known_extensions=false;"


def install(python):
    for name, version in PEERS.items():
        if not (ENVIRONMENTS / name / "bin" / name).exists():
            subprocess.run([python, "-m", "venv", ENVIRONMENTS / name], check=True)
            subprocess.run([ENVIRONMENTS / name / "bin" / "pip", "install", "-q", f"{name}=={version}"], check=True)


def without_latency(console):
    """Each list is put together once, so that the simulator's own work is not counted against a peer."""
    answers = {}

    def answer(request):
        # Another name for the same list, which our collector has no use for.
        request.path = request.path.replace("stat/alluser", "rest/user")
        if request.method != "GET":
            return console(request)
        key = request.path, *request.query.items(), "X-API-KEY" in request.headers, "Cookie" in request.headers
        return answers.get(key) or answers.setdefault(key, console(request))

    return answer


def peers(scratch, console, url, rng, macs):
    """Each server, with its call for each question."""
    connected = list(console.sites[0].connections)
    port = str(urlsplit(url).port)

    def peer(name, *arguments, **settings):
        environment = QUIET | settings | {"HOME": str(scratch)}
        command = str(ENVIRONMENTS / name / "bin" / name)
        return StdioServerParameters(command=command, args=list(arguments), env=environment, cwd=scratch)

    def live_mac():
        return rng.choice(connected)

    def execute(tool, **arguments):
        return "unifi_execute", {"tool": tool, "arguments": arguments}

    def lookup():
        return f"SELECT * FROM client WHERE mac = '{rng.choice(macs)}'"

    yield (
        "yesternet",
        server_for(scratch / "long"),
        {
            "find a client": lambda: ("find", {"text": rng.choice(macs)}),
            "list 100 clients": lambda: ("inventory", {"kind": "client", "offset": rng.randint(0, 9), "limit": 100}),
            "top clients": lambda: (
                "metrics",
                {"metric": "traffic", "since": f"{rng.randint(1400, 1480)}m", "limit": 10},
            ),
            "sql, one row": lambda: ("sql", {"query": lookup()}),
        },
    )
    settings = {"UNIFI_API_KEY": console.api_key, "UNIFI_API_TYPE": "local", "UNIFI_CLOUD_API_URL": url}
    settings |= {"UNIFI_LOCAL_HOST": "127.0.0.1", "UNIFI_LOCAL_PORT": port, "UNIFI_LOCAL_VERIFY_SSL": "false"}
    yield (
        "unifi-mcp-server",
        peer("unifi-mcp-server", UNIFI_SITE_MANAGER_ENABLED="false", **settings),
        {
            "find a client": lambda: ("search_clients", {"site_id": "default", "query": live_mac()}),
            "list 100 clients": lambda: ("list_active_clients", {"site_id": "default", "limit": 100}),
        },
    )
    database = ("--db-path", str((scratch / "long" / "yesternet.duckdb").resolve()), "--init-sql", NO_EXTENSIONS)
    yield (
        "mcp-server-motherduck",
        peer("mcp-server-motherduck", *database),
        {
            "sql, one row": lambda: ("execute_query", {"sql": lookup()}),
        },
    )
    settings = {"UNIFI_HOST": "127.0.0.1", "UNIFI_PORT": port, "UNIFI_VERIFY_SSL": "false"}
    settings |= {"UNIFI_USERNAME": console.username, "UNIFI_PASSWORD": console.password}
    yield (
        "unifi-network-mcp",
        peer("unifi-network-mcp", **settings),
        {
            "find a client": lambda: execute("unifi_list_clients", search=live_mac()),
            "list 100 clients": lambda: execute("unifi_list_clients", limit=100),
            "top clients": lambda: execute("unifi_get_top_clients"),
        },
    )


async def median_uncached(client, draw):
    times = []
    for _ in range(3):
        await asyncio.sleep(CACHE_SECONDS + 1)
        started = time.perf_counter()
        await client.call_tool(*draw())
        times.append(time.perf_counter() - started)
    return statistics.median(times)


async def compare(scratch, seed):
    size, rng, now = SIZES["campus"], Random(seed), datetime.now(UTC)
    site = generated_site("default", devices=size.devices, clients=size.clients, seed=seed, now=now)
    console = Console([site], lambda: datetime.now(UTC))
    with Reader(scratch / "long") as reader:
        macs = [mac for (mac,) in reader.snapshot().rows("SELECT mac FROM client WHERE online")]
    print("| Server | Question | ms | Reply (bytes) |\n|---|---|---|---|")
    with serve(without_latency(console)) as endpoint:
        for name, server, calls in peers(scratch, console, endpoint.url, rng, macs):
            async with Client(server) as client:
                for question, draw in calls.items():
                    reply = await client.call_tool(*draw())
                    text = "".join(part.text for part in reply.content)
                    # Some report a failure as an ordinary reply, and a quick one.
                    assert re.search("([0-9a-f]{2}:){5}|top clients", f"{text} {question}"), text
                    assert '"success": false' not in text, text
                    shown = f"{await median_call(client, draw) * 1000:.1f}"
                    if name == "unifi-network-mcp":
                        shown = f"{await median_uncached(client, draw) * 1000:.1f} ({shown} from its cache)"
                    print(f"| {name} | {question} | {shown} | {len(text.encode())} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1] != "--offline":
        install(sys.argv[1])
        again = f"ip link set lo up && exec '{sys.executable}' -m tests.benchmarks.peers --offline"
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", "sh", "-c", again])
    with tempfile.TemporaryDirectory() as scratch:
        print(f"\n## Peers, at campus (seed {(seed := Random().randrange(10**6))})\n", flush=True)
        build("campus", Path(scratch), seed)
        asyncio.run(compare(Path(scratch), seed))
