import threading
from datetime import timedelta

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from store.writing.writer import Writer
from tests.benchmarks.endurance import endure
from tests.faults.ledger import write_step
from tests.rig import IS_LONG, http_server

CALLS = [
    (
        "sql",
        {"query": "SELECT count(*) = (SELECT max(outside_ports::INT) FROM port_forward) AS whole FROM change"},
        "\nwhole\ntrue\n",
    ),
    ("inventory", {"kind": "client"}, "50 in all"),
    ("history", {"ref": "web"}, "port_forward Web"),
]


@pytest.mark.anyio
async def test_twenty_clients_get_whole_answers_during_publishes(new_folder):
    folder, done, published = new_folder(), threading.Event(), [0]

    def publish():
        while not done.wait(0.05):
            write_step(writer, len(published))
            writer.publish()
            published.append(len(published))

    async def ask(number):
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": "Bearer token"}, timeout=120, trust_env=False, verify=False
            ) as http,
            Client(streamable_http_client(server.url, http_client=http)) as client,
        ):
            for turn in range(150 if IS_LONG else 4):
                tool, arguments, expected = CALLS[(number + turn) % len(CALLS)]
                assert expected in (await client.call_tool(tool, arguments)).content[0].text

    with Writer(folder) as writer, http_server(["--store", folder], "token") as server:
        write_step(writer, 0)
        writer.publish()
        threading.Thread(target=server.process.stderr.read, daemon=True).start()
        publisher = threading.Thread(target=publish)
        publisher.start()
        try:
            async with anyio.create_task_group() as clients:
                for number in range(20):
                    clients.start_soon(ask, number)
        finally:
            done.set()
            publisher.join()
    assert len(published) > 2


def test_a_year_of_polls_keeps_memory_files_and_threads_flat(new_folder):
    """Polls are spread thinly to cover the year: four hours apart in the long run, and nine days in the short."""
    polls = 2190 if IS_LONG else 40
    first, *_, last = endure(new_folder(), polls, timedelta(days=365) / polls)
    print(first, last)
    assert (last.files, last.threads) == (first.files, first.threads)
    assert last.memory_mib < first.memory_mib + 40
