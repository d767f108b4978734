import contextlib
import gzip
import itertools
import re
import subprocess
import threading
from datetime import UTC, datetime
from pathlib import Path

from simulator.server import Response, serve
from simulator.unifi.console import Console
from simulator.unifi.example_home import home_site
from store.errors import StoreError
from store.reading.reader import Reader
from tests.rig import PROGRAM, wait_for

MEBIBYTE = 2**20
MOST_MEMORY_MIB = 600


def test_hostile_answers_are_refused_within_a_memory_cap_while_a_healthy_controller_is_polled(tmp_path):
    released = threading.Event()
    bomb, swarm = gzip.compress(bytes(16 * MEBIBYTE)) * 64, b"[" + b"[]," * (20 * MEBIBYTE) + b"[]]"

    def trickle():
        while not released.wait(0.2):
            yield b" "

    answers = {
        "hang": (lambda request: released.wait(600) and Response(), "timed out"),
        "trickle": (lambda request: Response(200, trickle()), "timed out"),
        "gigabyte": (lambda request: Response(200, itertools.repeat(bytes(MEBIBYTE), 1024)), "over 64 MiB"),
        "bomb": (Response(200, bomb, [("Content-Encoding", "gzip")]), "over 64 MiB"),
        "swarm": (Response(200, swarm), "values"),
        "deep": (Response(200, b"[" * 10_000 + b"]" * 10_000), "not valid JSON"),
        "healthy": (None, None),
    }

    def stored(query):
        with contextlib.suppress(StoreError):
            return dict(reader.snapshot().rows(query))
        return {}

    with contextlib.ExitStack() as stack:
        sections = []
        for name, (answer, _) in answers.items():
            console = Console([home_site(datetime.now(UTC))], lambda: datetime.now(UTC))
            console.overrides |= {"self/sites": answer} if answer else {}
            endpoint = stack.enter_context(serve(console))
            sections.append(
                f'[controllers.{name}]\ntype = "unifi"\nurl = "{endpoint.url}"\nfingerprint = '
                f'"{endpoint.fingerprint}"\n'
                f'api_key = "{console.api_key}"\nrequests_per_minute = 60000\n'
                + ('interval = "1s"\n' if not answer else 'timeout = "4s"\n' * (name in ("hang", "trickle")))
            )
        (tmp_path / "config.toml").write_text("".join(sections))
        collector = stack.enter_context(subprocess.Popen([PROGRAM, "collect"], cwd=tmp_path, stderr=subprocess.DEVNULL))
        stack.callback(collector.terminate)
        stack.callback(released.set)
        reader = stack.enter_context(Reader(tmp_path / "data"))
        errors = "SELECT controller, error FROM feed WHERE kind = 'site'"
        assert wait_for(lambda: len(stored(errors)) == len(answers))
        [peak] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{collector.pid}/status").read_text())
        found, first_ends = stored(errors), stored("SELECT controller, min(finished_at) FROM poll GROUP BY 1")
        assert stored("SELECT status, count(*) FROM poll WHERE controller = 'healthy' GROUP BY 1").keys() <= {
            "ok",
            "unsupported",
        }
    assert {name: error for name, error in found.items() if (answers[name][1] or "") not in (error or "")} == {}
    assert first_ends["healthy"] < first_ends["hang"]
    assert int(peak) / 1024 < MOST_MEMORY_MIB


def test_ten_minutes_of_429_and_then_flapping_cost_a_gap_and_nothing_else(rig):
    rig.poll()
    began, sent = rig.clock.now(), []
    rig.console.overrides[""] = lambda request: sent.append(request) or Response(429)
    while (rig.clock.now() - began).total_seconds() < 600:
        rig.poll(minutes=2)
    assert len(sent) < 40
    for is_up in (True, False, True, False, True):
        rig.console.overrides.clear()
        rig.console.overrides |= {} if is_up else {"": Response(503)}
        rig.poll()
    assert rig.changes() == []
    assert rig.one("SELECT count(*) FROM gap WHERE kind = 'device'") == 3
    assert "limiting requests" in rig.ask("what_changed")
