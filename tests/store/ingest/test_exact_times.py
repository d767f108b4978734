"""A change has the time of its entry in the controller's log, where that entry is about the thing itself."""

from datetime import timedelta

import pytest

from store.ingest.listing import Listing
from store.kinds.devices import Device
from store.kinds.events import Event
from tests.store.batches import forward, write, write_all


def edit(at, actor="ann", **subject):
    key = f"{at}/{actor}"
    return Event(
        key=key, occurred_at=at, type="audit", severity="info", message="", actor=actor, is_edit=True, **subject
    )


def minutes(count):
    return timedelta(minutes=count)


def attribution(store):
    return store.one("SELECT earliest_at, latest_at, actor FROM change")


@pytest.mark.parametrize("subject", [{"subject_key": "web"}, {"subject_kind": "port_forward", "subject_name": "Web"}])
def test_an_entry_about_the_thing_gives_the_exact_time(store, subject):
    saved_at = write(store, [forward("web")]) + minutes(71)
    write(store, Listing([forward("web", "81")], events=[edit(saved_at, **subject)]), minutes=240)
    assert attribution(store) == (saved_at, saved_at, "ann")
    assert f"{saved_at:%H:%M:%S}\t" in store.ask("what_changed")


def test_an_entry_about_nothing_in_particular_names_an_actor_but_no_time(store):
    before = write(store, [forward("web")])
    after = write(store, Listing([forward("web", "81")], events=[edit(before + minutes(2))]))
    assert attribution(store) == (before, after, "ann")


def test_an_entry_that_is_read_late_widens_the_time_again(store):
    before = write(store, [forward("web")])
    write(store, Listing([forward("web", "81")], events=[edit(before + minutes(1), subject_key="web")]))
    write(store, Listing([forward("web", "81")], events=[edit(before + minutes(4), "bob", subject_key="web")]))
    assert attribution(store) == (before + minutes(1), before + minutes(4), "ann or bob")


def test_a_time_outside_the_polls_is_a_wrong_clock_and_is_not_used(store):
    before = write(store, [forward("web")])
    after = write(store, Listing([forward("web", "81")], events=[edit(before - minutes(1), subject_key="web")]))
    assert attribution(store) == (before, after, "ann")


@pytest.mark.parametrize(
    ("edges", "is_late", "is_exact"),
    [(["began"], False, True), (["began"], True, True), (["ended"], False, False), (["began"] * 2, False, False)],
)
def test_an_outage_has_the_time_of_its_only_entry(store, edges, is_late, is_exact):
    def poll(online, events=()):
        write_all(store, {"device": Listing([Device(key="ap", online=online)], events=list(events))})
        return store.clock.now()

    before = poll(True)
    entries = [
        Event(
            key=str(number),
            occurred_at=before + minutes(number),
            type="outage",
            severity="error",
            message="",
            subject_kind="device",
            subject_key="ap",
            attributes={"outage": edge},
        )
        for number, edge in enumerate(edges, 1)
    ]
    after = poll(False, [] if is_late else entries)
    poll(False, entries)
    logged = before + minutes(1)
    assert attribution(store) == ((logged, logged, None) if is_exact else (before, after, None))
