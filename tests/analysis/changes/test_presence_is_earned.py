"""History says that a thing was there only where that is known, and takes an outage's times from the log."""

from datetime import timedelta

import pytest

from store.ingest.listing import Listing
from store.kinds.devices import Device
from store.kinds.events import Event
from store.kinds.workloads import Container
from tests.rig import START
from tests.store.batches import write


def event(minute, sort="outage", kind="device", **attributes):
    return Event(
        key=f"{minute}/{sort}",
        occurred_at=START + timedelta(minutes=minute),
        type=sort,
        severity="warning",
        message="Something happened.",
        subject_kind=kind,
        subject_key="box",
        attributes=attributes,
    )


def began(minute):
    return event(minute, outage="began")


def ended(minute, **attributes):
    return event(minute, outage="ended", **attributes)


# The polls are at minutes 60, 120, 180 and so on.
@pytest.mark.parametrize(
    ("states", "events", "expected"),
    [
        ("1?11", [], "Unknown 1 time, for about 60 min"),
        ("????", [], "Unknown since before"),
        ("1011", [began(100), began(110), ended(130)], "Offline 1 time, for 30 min of"),
        ("1011", [began(122), ended(130)], "Offline 1 time, for 8 min of"),
        ("1111", [ended(130, outage_seconds=45)], "Offline 1 time, for 45 s of"),
        ("1001", [began(100), ended(130), began(170), ended(190)], "Offline 2 times, for 50 min of"),
        ("1000", [began(100)], "Offline since 2026-03-02 13:40:00 and still at the last poll"),
        ("1000", [began(100), ended(130)], "Offline since 2026-03-02 13:40:00 and still at the last poll"),
        ("1111", [began(70), ended(200)], "The log has 2 entries of outages that no poll saw"),
        ("10101", [began(100), ended(250)], "Offline 2 times, for about 90 min of"),
        ("1111", [began(10), ended(25)], "Before it was first polled, the log has 1 outage, 15 min."),
    ],
)
def test_polls_and_log_give_each_absence_once(store, states, events, expected):
    for state in states:
        online = {"1": True, "0": False, "?": None}[state]
        write(store, Listing([Device(key="box", online=online)], events=events), "device", minutes=60, publish=False)
    store.writer.publish()
    reply = store.ask("history", ref="box")
    assert expected in reply
    assert ("Online at every poll" in reply) == expected.startswith("Before")


def test_a_container_that_restarts_between_polls_is_not_running_at_every_poll(store):
    for poll in range(4):
        restarts = [event(5 * poll + 3, "restart", "container")] if poll else []
        write(store, Listing([Container(key="box", state="running")], events=restarts), "container")
    reply = store.ask("history", ref="box")
    assert "Restarted 3 times" in reply and "at every poll" not in reply
