"""Has clients that we did not write talk to the server, over stdio and HTTP: `make clients`. It needs npm."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.rig import PROGRAM, http_server

TOOLS = Path(__file__).parents[1] / ".venv" / "clients"
TOKEN = "FAKE-SECRET-token"
OLD_CLIENT = """
import asyncio, sys
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamablehttp_client

async def use(transport):
    async with transport as (incoming, outgoing, *_), ClientSession(incoming, outgoing) as session:
        await session.initialize()
        print([tool.name for tool in (await session.list_tools()).tools])
        print((await session.call_tool("what_changed", {"since": "24h"})).content[0].text)
        print((await session.call_tool("metrics", {"metric": "traffic", "chart": True})).content[1].mimeType)
        print((await session.read_resource("fmc://devices/list")).contents[0].text)
        print((await session.get_prompt("daily_digest")).messages[0].content.text)

url, token, *command = sys.argv[1:]
asyncio.run(use(stdio_client(StdioServerParameters(command=command[0], args=command[1:]))))
asyncio.run(use(streamablehttp_client(url, {"Authorization": "Bearer " + token})))
"""
INSPECTIONS = {
    ("--method", "tools/list"): "what_changed",
    ("--method", "tools/call", "--tool-name", "what_changed", "--tool-arg", "since=24h", "net=true"): "32401",
    ("--method", "resources/read", "--uri", "fmc://devices/list"): "branch-fw",
    ("--method", "prompts/get", "--prompt-name", "daily_digest"): "overview(",
}


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def main(scratch):
    run(sys.executable, "-m", "venv", TOOLS)
    run(TOOLS / "bin" / "pip", "install", "mcp==1.30.0")
    run("npm", "install", "--prefix", TOOLS, "--no-package-lock", "@modelcontextprotocol/inspector@2.19.0", "node@22")
    inspector = [TOOLS / "node_modules" / ".bin" / name for name in ("node", "mcp-inspector")]
    store = scratch / "store"
    run(PROGRAM, "--store", store, "demo")
    hosts = scratch / "hosts.json"
    hosts.write_text(json.dumps({"mcpServers": {"y": {"command": PROGRAM, "args": ["--store", str(store), "serve"]}}}))
    with http_server(["--store", store], TOKEN) as server:
        output = run(TOOLS / "bin" / "python", "-c", OLD_CLIENT, server.url, TOKEN, PROGRAM, "--store", store, "serve")
        for expected in ("'metrics'", "32400\t32401", "image/png", '"name": "branch-fw"', "network digest"):
            assert output.count(expected) == 2, expected
        print("mcp 1.30.0: stdio and HTTP work")
        targets = {
            "stdio": ["--config", hosts, "--server", "y"],
            "HTTP": [server.url, "--transport", "http", "--header", f"Authorization: Bearer {TOKEN}"],
        }
        for transport, target in targets.items():
            for request, expected in INSPECTIONS.items():
                assert expected in run(*inspector, "--cli", *target, *request), request
            print(f"Inspector 2.19.0: {transport} works")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
