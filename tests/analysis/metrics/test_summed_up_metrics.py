"""A mean is never given as an extreme, and no window is too short for the samples that are kept."""

from datetime import timedelta

import pytest

from store.ingest.listing import Listing, PastSample
from store.kinds.devices import Device
from store.writing.retention import Retention
from tests.store.batches import write

GATEWAY = [Device(key="gw", name="Gateway")]


def test_rolled_up_time_has_bounds_for_extremes_and_answers_a_short_window(store):
    for number in range(28):
        sample = {"cpu_percent": (5, 27)[number % 2], "rx_bytes": 1000 * number}
        minutes = 5 if number < 24 else 1440
        write(store, Listing(GATEWAY, samples={"gw": sample}), "device", minutes=minutes, publish=False)
    while store.writer.tidy(Retention(timedelta(days=2))):
        pass
    store.writer.publish()

    rolled = {"since": "2026-03-02T12:00", "until": "2026-03-02T18:00"}
    [row] = store.answer("metrics", metric="cpu", **rolled).rows
    assert [row[name] for name in ("min", "max", "min_at_most", "max_at_least")] == [None, None, 16, 16]
    series = store.answer("metrics", metric="cpu", ref="Gateway", step="5m", **rolled)
    assert [(row["mean"], row["min"], row["max"]) for row in series.rows] == [(16, None, None)] * 2
    assert any("the true min and max are not known" in note for note in series.notes)
    [row] = store.answer("metrics", metric="cpu", since="36h").rows
    assert (row["min"], row["max"], row["max_at_least"]) == (5, 27, None)

    short = store.answer("metrics", metric="rx_bytes", since="2026-03-02T13:10", until="2026-03-02T13:20")
    assert "from 2026-03-02 13:00:00 to 2026-03-02 14:00:00" in short.headline
    assert short.rows[0]["total"] == 12_000


@pytest.mark.parametrize("hours", [1, 24])
def test_a_controllers_own_reports_are_means_too(store, hours):
    ended_at = store.clock.now() - timedelta(hours=12)
    past = [PastSample("gw", ended_at, hours * 3600, {"cpu_percent": 16})]
    write(store, Listing(GATEWAY, samples={"gw": {"cpu_percent": 20}}, past_samples=past), "device")
    [row] = store.answer("metrics", metric="cpu", since="2026-03-01T23:10", until="2026-03-01T23:20").rows
    assert (row["mean"], row["min"], row["max"]) == (16, None, None)
    assert store.answer("metrics", metric="cpu", since="1h").rows[0]["max"] == 20


def test_a_device_comes_with_its_parts_and_what_is_left_out_is_said(rig):
    rig.poll()
    rig.poll()
    answer = rig.answer("metrics", ref="Garage AP")
    assert {row["name"] for row in answer.rows} >= {"Garage AP", "Garage AP 2.4 GHz", "Garage AP 5 GHz"}
    assert any(note.startswith("Shown only when named as metric: uptime_seconds") for note in answer.notes)
    assert "The chart has series 1-6 of" in rig.ask("metrics", metric="signal", chart=True)
