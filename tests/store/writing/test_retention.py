"""Old samples are rolled up and old history is deleted, without losing what answers need."""

from datetime import timedelta
from random import Random

import pytest

from store.errors import NothingKnownError
from store.ingest.batch import Failure
from store.ingest.listing import Listing
from store.kinds.clients import Client
from store.writing.retention import Retention
from tests.store.batches import forward, write

TWO_DAYS = timedelta(days=2)


def tidy(store, retention):
    """Tidy until nothing is left to do, publish, and return the number of steps."""
    steps = 0
    while store.writer.tidy(retention):
        steps += 1
    store.writer.publish()
    return steps


def test_old_samples_become_hourly_with_the_same_totals_and_every_failure_stays(store):
    rng = Random(1)
    total = 0
    for number in range(90):
        total += rng.randrange(10**15)
        sample = {"rx_bytes": total, "signal_dbm": -rng.randint(40, 80), "uptime_seconds": 10**6 + number}
        result = Failure("failed", "down") if number in (7, 8) else Listing([Client(key="c")], samples={"c": sample})
        write(store, result, "client", minutes=5 if number < 80 else 720, publish=False)
    store.writer.publish()
    totals_query = (
        "SELECT sum(rx_bytes), sum(seconds), sum(samples), max(uptime_seconds) FILTER (sampled_at < '2026-03-03') "
        "FROM client_sample"
    )
    totals = store.one(totals_query)
    assert store.one("SELECT count(*) FROM client_sample") == 88
    [mean] = [row["mean"] for row in store.answer("metrics", metric="signal", since="30d").rows]
    gaps = store.sql("FROM gap")

    assert tidy(store, Retention(TWO_DAYS)) > 1
    assert store.one(totals_query) == totals
    assert store.one("SELECT count(*) FROM client_sample") == 17
    assert store.answer("metrics", metric="signal", since="30d").rows[0]["mean"] == pytest.approx(mean, abs=0.01)
    assert store.sql("SELECT status, count(*) FROM poll GROUP BY 1 ORDER BY 1") == [("failed", 2), ("ok", 18)]
    assert store.sql("FROM gap") == gaps
    assert tidy(store, Retention(TWO_DAYS)) == 0


def test_limited_history_keeps_first_and_current_versions_and_says_what_is_gone(store):
    for day in range(8):
        write(store, [forward("busy", str(day)), forward("calm")], minutes=1440, publish=False)
    assert tidy(store, Retention()) <= 1
    assert store.one("SELECT count(*) FROM change") == 7
    tidy(store, Retention(history=timedelta(days=3)))
    assert store.one(
        "SELECT list(outside_ports ORDER BY valid_from) FROM port_forward_history WHERE key = 'busy'"
    ) == list("034567")
    assert [row["outside_ports"] for row in store.answer("inventory", kind="port_forward", at="3d").rows] == ["4", "80"]
    with pytest.raises(NothingKnownError, match="no longer kept"):
        store.ask("inventory", kind="port_forward", at="6d")
    assert store.sql("FROM port_forward_at('2026-03-04')") == []
    assert "not kept before 2026-03-07" in store.ask("what_changed", since="30d")
    write(store, [forward("busy", "7"), forward("calm")])
    assert store.one("SELECT count(*) FROM change") == 4


def test_a_removed_things_last_version_outlives_limited_history(store):
    for port in "123":
        write(store, [forward("gone", port), forward("calm")], minutes=1440, publish=False)
    for _ in range(6):
        write(store, [forward("calm")], minutes=1440, publish=False)
    tidy(store, Retention(history=TWO_DAYS))
    assert store.sql("SELECT outside_ports FROM port_forward_history WHERE key = 'gone' ORDER BY 1") == [("1",), ("3",)]


def test_a_clock_that_leaps_ahead_erases_nothing(store):
    for port in "12":
        write(store, [forward("web", port)])
    for minutes in (10 * 365 * 1440, 720, 720):
        write(store, [forward("web", "2")], minutes=minutes)
        tidy(store, Retention(history=TWO_DAYS))
    assert len(store.changes()) == 1
