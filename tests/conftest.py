import contextlib
import fcntl
import os
import shutil
import subprocess
import time

import pytest
import responses
from hypothesis import HealthCheck, settings

from collector.base.logging_setup import configure_logging
from simulator.clock import SimulatedClock
from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.example_home import home_site
from store.writing.writer import Writer
from tests.rig import DEMO_PROGRAM, START, Rig, StoreRig, route, rows
from yesternet.garbage_collection import collect_garbage_rarely

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
collect_garbage_rarely()


@pytest.fixture(autouse=True)
def zone():
    """Tests run in UTC; call this to move."""

    def move(name):
        os.environ["TZ"] = name
        time.tzset()

    move("UTC")
    return move


@pytest.fixture(autouse=True)
def _all_logs():
    configure_logging("debug")


@pytest.fixture(autouse=True)
def _publish_at_once_where_files_matter(request, monkeypatch):
    """The tests of the store's files and of faults depend on when each publish happens."""
    if request.path.parent.name in ("writing", "reading", "faults"):
        monkeypatch.setattr(StoreRig, "publish_before_reading", lambda rig: rig.writer.publish())


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def clock():
    return SimulatedClock(START)


@pytest.fixture
def http():
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        yield mock


@pytest.fixture
def console(clock):
    return Console([home_site(clock.now())], clock.now)


@pytest.fixture(scope="session")
def store_folders():
    """The stores that `new_folder` has made and that are still there."""
    return []


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory, store_folders):
    """Makes an empty store. Copying one is much quicker than generating its views again."""
    template = tmp_path_factory.mktemp("template")
    Writer(template).close()

    def copy():
        store_folders.append(shutil.copytree(template, tmp_path_factory.mktemp("case") / "store", symlinks=True))
        return store_folders[-1]

    return copy


@pytest.fixture(autouse=True)
def _delete_own_stores(store_folders):
    """Together they would fill 15 GB. Those of fixtures with a wider scope are made earlier, and so stay."""
    earlier = len(store_folders)
    yield
    while len(store_folders) > earlier:
        shutil.rmtree(store_folders.pop(), ignore_errors=True)


@pytest.fixture
def store(new_folder, clock):
    with contextlib.closing(StoreRig(new_folder(), clock)) as store:
        yield store


@pytest.fixture
def rig(request, new_folder, clock, console, http):
    """A UniFi console, the collector and a store. The console has past traffic only in tests marked `past_traffic`."""
    if not request.node.get_closest_marker("past_traffic"):
        # Filling it in takes most of a first poll.
        for scope in ("site", "ap", "gw", "user"):
            console.overrides[f".{scope}"] = rows([])
    route(http, console)
    with contextlib.closing(Rig(new_folder(), clock, console)) as rig:
        yield rig


@pytest.fixture
def https_rig(new_folder, clock, console):
    with serve(console) as endpoint:
        rig = Rig(new_folder(), clock, console, url=endpoint.url, fingerprint=endpoint.fingerprint, timeout="2s")
        with contextlib.closing(rig):
            yield rig


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory, worker_id):
    """The folder in which `yesternet demo` ran, with its output. It runs once, for all workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "demo"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "output").exists():
            # Tracing would double its time, and other tests cover the same code.
            environment = {name: value for name, value in os.environ.items() if not name.startswith("COVERAGE")}
            run = subprocess.run(
                [DEMO_PROGRAM, "demo"], cwd=folder, env=environment | {"TZ": "UTC"}, capture_output=True
            )
            assert run.returncode == 0, run.stderr
            (folder / "output").write_bytes(run.stdout)
    return folder


@pytest.fixture(scope="session")
def demo_store(demo_run):
    """The simulated week, ending a few minutes ago."""
    return demo_run / "yesternet-demo"
