"""Polls that were dated by a clock far in the future are moved back."""

from datetime import timedelta

from tests.store.batches import forward, write

YEAR = timedelta(days=365)


def test_a_poll_from_the_future_moves_to_midway_between_its_neighbours(store):
    write(store, [forward("web", "1")])
    first_poll = store.clock.now()
    write(store, [forward("web", "2")], minutes=YEAR / timedelta(minutes=1))
    store.clock.advance(days=-YEAR.days)
    write(store, [forward("web", "3")], minutes=10)

    times = store.sql("SELECT valid_from FROM port_forward_history ORDER BY outside_ports")
    assert [time - first_poll for (time,) in times] == [timedelta(minutes=minutes) for minutes in (0, 5, 10)]
