"""A store of any format opens whole in this release."""

import contextlib
import json
import lzma

import pytest

from migrations import scripts
from simulator.clock import SimulatedClock
from store.layout import Layout
from tests.formats.keeping import FOLDER, contents
from tests.rig import StoreRig


@pytest.mark.parametrize("version", scripts())
def test_every_row_of_every_view_is_as_it_was_written(version, tmp_path):
    layout, expected = Layout(tmp_path), json.loads((FOLDER / f"{version}.json").read_text())
    layout.create()
    layout.master.write_bytes(lzma.decompress((FOLDER / f"{version}.duckdb.xz").read_bytes()))
    with contextlib.closing(StoreRig(tmp_path, None)) as store:
        cursor = store.reader.snapshot().cursor()
        assert {view: contents(cursor, view, was["columns"].split()) for view, was in expected.items()} == expected
        assert min(expected[view]["rows"] for view in ("change", "event", "client_history", "disk_sample")) > 50
        store.clock = SimulatedClock(store.one("SELECT max(finished_at) FROM poll"))
        assert "outside_ports\t32400\t32401\talex" in store.ask("what_changed")
        assert "Offline 1 time" in store.ask("history", ref="Driveway camera", since="24h")
