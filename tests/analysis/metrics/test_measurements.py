"""metrics, overview, events and presence, on stores whose every value the test chose."""

from datetime import timedelta

import pytest

from analysis.metrics.rankings import points_of, rank_entities
from analysis.text.times import Window
from analysis.text.units import format_measurement
from simulator.server import Response
from store.errors import BadArgumentError, NothingKnownError
from store.ingest.listing import Listing
from store.kinds.clients import Client
from store.kinds.storage import Disk
from tests.store.batches import write


def fill(store, used_by_day):
    for used in used_by_day:
        samples = {"d": {"used_bytes": used, "free_bytes": 1000 - used}}
        last = write(
            store, Listing([Disk(key="d", name="disk1")], samples=samples), "disk", minutes=1440, publish=False
        )
    store.writer.publish()
    return last


@pytest.mark.parametrize(
    ("used", "days"),
    [
        ([100, 200, 300, 400], 6),
        ([400, 300, 200], None),
        ([5, 5, 5], None),
        ([100, 900, 100, 900, 200], None),
        ([1, 2], None),
    ],
)
@pytest.mark.parametrize("metric", ["used_bytes", "free"])
def test_only_a_steady_rise_is_forecast(store, metric, used, days):
    last = fill(store, used)
    [row] = store.answer("metrics", metric=metric).rows
    assert row["full_by"] == (days and last + timedelta(days=days))


def test_a_series_adds_up_to_its_total_and_shows_where_nothing_was_sampled(store):
    for total, minutes in ((0, 60), (10, 60), (30, 60), (100, 180), (100, 60)):
        write(
            store, Listing([Client(key="c", name="pc")], samples={"c": {"rx_bytes": total}}), "client", minutes=minutes
        )
    answer = store.answer("metrics", metric="traffic", ref="pc", step="1h")
    assert [(row["from"].hour, row["total"]) for row in answer.rows] == [(13, 10), (14, 20), (17, 70), (18, 0)]
    assert "total 100 B" in answer.headline
    assert "▄▇··█▁" in store.ask("metrics", metric="traffic", step="1h")
    with pytest.raises(NothingKnownError, match="No samples"):
        store.ask("metrics", metric="traffic", since="30d", until="20d")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "temprature"}, "Choose from: .*temperature_celsius"),
        ({"metric": "rx"}, "Choose from: rx_bytes, rx_errors"),
        ({"metric": "signal", "ref": "disk1"}, "disk1 has no such metric. Choose from: errors"),
        ({"kind": "wlan"}, "no kind wlan|Nothing is measured"),
        ({"metric": "used_bytes", "step": "soon"}, "Cannot read step"),
        ({"metric": "used_bytes", "step": "1m", "since": "1y"}, "Cannot read since|longer one"),
    ],
)
def test_a_wrong_metric_names_what_would_work(store, arguments, message):
    fill(store, range(10))
    with pytest.raises((BadArgumentError, NothingKnownError), match=message):
        store.ask("metrics", **arguments)


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("size_bytes", 999_600, "1 MB"),
        ("size_bytes", 12_000_138_571_776, "12 TB"),
        ("used_bytes", -1500, "-1.5 kB"),
        ("duration_seconds", 72000, "20 h"),
        ("cpu_percent", 0.00001, "0%"),
        ("hits", 1234567, "1234567"),
    ],
)
def test_units_are_rounded(name, value, text):
    assert format_measurement(name, value) == text


@pytest.mark.parametrize(
    ("states", "since", "expected"),
    [
        ("1111", "", ["Online at every poll"]),
        ("1001", "", ["Offline 1 time, for about 2 h of the 3 h", "about 2 h (60 min to 3 h)"]),
        ("0011", "", ["Offline since before 2026-03-02 13:00:00 to", "at least 60 min"]),
        ("1000", "30m", ["for about 30 min of the 30 min", "and still at the last poll: at least 2 h"]),
        ("0000", "", ["Offline since before", "at least 3 h"]),
        ("1011", "30m", ["Online at every poll"]),
        ("10101", "", ["Offline 2 times, for about 2 h of the 4 h"]),
    ],
)
def test_history_tells_when_a_thing_was_away(store, states, since, expected):
    for state in states:
        write(store, [Client(key="c", name="camera", online=state == "1")], "client", minutes=60)
    reply = store.ask("history", ref="camera", since=since)
    assert [text for text in expected if text not in reply] == []


def test_overview_ranks_trouble_and_owns_up_to_blindness(rig):
    rig.poll()
    assert "Garage AP" not in rig.ask("overview")
    rig.row("devices", "Garage AP")["state"] = 0
    rig.poll()
    rig.row("devices", "Gateway")["state"] = 0
    rig.console.overrides["rest/wlanconf"] = Response(500)
    rig.poll(minutes=10)
    first, *rest = [(row["severity"], row["name"], row["evidence"]) for row in rig.answer("overview").rows]
    assert first[:2] == ("critical", "Gateway")
    assert ("high", "Garage AP", "Offline for 10 min.") in rest
    assert ("high", "home", "Not up to date: wlan. The last poll was failed (HTTP 500).") in rest
    assert "6 devices (4 online)" in rig.ask("overview")
    rig.clock.advance(hours=5)
    assert "Not polled since 2026-03-02 12:20" in rig.ask("overview")


def test_events_are_searched_and_say_how_far_back_they_go(rig):
    rig.poll()
    rig.site.reboot(rig.row("devices", "Gateway")["mac"])
    rig.site.disconnect(rig.row("users", "Tower")["mac"])
    rig.poll(minutes=4)
    assert [row["subject"] for row in rig.answer("events", text="REBOOT gateway").rows] == ["Gateway"]
    assert {row["severity"] for row in rig.answer("events", since="30d", severity="warning").rows} == {
        "warning",
        "error",
    }
    assert "Tower left" not in rig.ask("events")
    assert "Tower left" in rig.ask("events", severity="info")
    assert "Not collected before the first poll" in rig.ask("events", since="90d")
    rig.console.overrides["system-log/all"] = Response(500)
    rig.poll()
    assert "last poll failed" in rig.ask("events")


def test_days_stay_days_when_the_clocks_change(store, zone):
    zone("America/New_York")
    fill(store, range(10))
    days = [row["from"].astimezone() for row in store.answer("metrics", metric="used_bytes", step="1d").rows]
    assert [(day.day, day.hour) for day in days] == [(number, 0) for number in range(3, 13)]


def test_a_ranking_and_its_points_are_those_of_the_question(store):
    last = fill(store, [100, 200, 300, 400])
    window = Window(last - timedelta(days=30), None)
    [ranked] = rank_entities(store.context(), "used_bytes", window)
    [row] = store.answer("metrics", metric="used_bytes").rows
    assert (ranked.entity.name, ranked.series.last, ranked.series.full_by) == ("disk1", row["last"], row["full_by"])
    points = points_of(store.context(), ranked.entity, "used_bytes", window)
    rows = store.answer("metrics", metric="used_bytes", ref="disk1").rows
    assert [(point.start, point.value) for point in points] == [(row["from"], row["mean"]) for row in rows]
    assert rank_entities(store.context(), "bytes", window, kind="wan") == []
