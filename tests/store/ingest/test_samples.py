import pytest

from store.ingest.listing import Listing
from store.kinds.clients import Client
from store.kinds.devices import Device
from tests.store.batches import write

DAY = 86400


def sample(store, total, uptime, kind=Device):
    listing = Listing([kind(key="box")], samples={"box": {"rx_bytes": total, "uptime_seconds": uptime}})
    write(store, listing, kind.kind_name())


def counted(store, view="device_sample"):
    return store.sql(f"SELECT rx_bytes, seconds FROM {view} ORDER BY sampled_at")


def test_counters_are_stored_as_exact_differences_across_restarts(store):
    sample(store, 2**60, DAY)
    store.restart()
    sample(store, 2**60 + 7, DAY + 300)
    assert counted(store) == [(None, None), (7, 300)]
    assert store.sql("FROM event") == []


@pytest.mark.parametrize("total_after", [10, 5000])
def test_a_reboot_restarts_the_count_and_is_an_event(store, total_after):
    sample(store, 1000, DAY)
    sample(store, total_after, 120)
    assert counted(store)[1] == (total_after, 300)
    assert store.one("SELECT type, subject, epoch(? - occurred_at) FROM event", store.clock.now()) == (
        "reboot",
        "box",
        120,
    )


def test_uptime_that_lags_a_little_is_no_reboot(store):
    sample(store, 1000, DAY)
    sample(store, 1200, DAY - 20)
    assert counted(store)[1] == (200, 300)
    assert store.sql("FROM event") == []


def test_a_total_that_dips_is_not_counted_again(store):
    for step, total in enumerate((50 * 10**9, 50 * 10**9 - 2000, 50 * 10**9, 300)):
        sample(store, total, DAY + 300 * step, Client)
    assert [total for total, _ in counted(store, "client_sample")] == [None, None, 2000, 300]


def test_a_client_that_just_joined_counts_from_zero_and_is_no_event(store):
    write(store, [Client(key="other")], "client")
    sample(store, 900, 60, Client)
    assert counted(store, "client_sample") == [(900, 300)]
    assert store.sql("FROM event") == []


@pytest.mark.parametrize("nonsense", [-1, 2**64, None])
def test_an_impossible_counter_is_unknown(store, nonsense):
    for step, total in enumerate((1000, nonsense, 1500, 1600)):
        sample(store, total, DAY + 300 * step)
    assert [total for total, _ in counted(store)] == [None, None, 500, 100]


@pytest.mark.parametrize(("kind", "view"), [(Device, "device_sample"), (Client, "client_sample")])
def test_a_total_that_outlives_a_restart_is_not_counted_again(store, kind, view):
    for total, uptime in ((800 * 10**9, DAY), (800 * 10**9 + 4000, 1), (800 * 10**9 + 4000, 2)):
        sample(store, total, uptime, kind)
    assert [total for total, _ in counted(store, view)] == [None, 4000, 0]
