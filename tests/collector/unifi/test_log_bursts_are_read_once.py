"""A burst in a log is read once, and an entry that is written into it late is still found."""

from datetime import timedelta

import pytest


def burst(rig, count):
    for number in range(count):
        rig.site.now = rig.clock.now() + timedelta(milliseconds=number)
        rig.site.record_threat("198.51.100.9", "192.168.1.10", number)


def count_rows(rig, path):
    served = []
    rig.rewrite(path, lambda found: served.append(len(found)))
    return served


def test_a_burst_is_read_once_and_then_only_counted(rig):
    rig.poll()
    rig.clock.advance(minutes=15)
    burst(rig, 2500)
    rig.poll()
    served = count_rows(rig, "system-log/all")
    rig.restart()
    for _ in range(4):
        rig.poll()
    assert sum(served) == 1
    assert rig.one("SELECT count(*) FROM event") == len(rig.site.log.events)


@pytest.mark.parametrize("milliseconds", [-60_000, 149])
def test_an_entry_that_is_written_late_into_a_burst_is_stored(rig, milliseconds):
    began = rig.clock.now()
    burst(rig, 150)
    rig.poll(minutes=1)
    rig.site.now = began + timedelta(milliseconds=milliseconds)
    rig.site.record_sign_in("late")
    for _ in range(3):
        rig.poll()
    assert rig.one("SELECT count(*) FROM event") == len(rig.site.log.events)


def test_the_old_event_list_is_not_asked_for_a_burst_again_once_its_hour_is_over(rig):
    rig.console.version = "7.4.162"
    rig.poll()
    burst(rig, 1200)
    rig.poll()
    served = count_rows(rig, "stat/event")
    for minutes in (5, 40, 40, 40):
        rig.poll(minutes=minutes)
    assert served == [1000, 1000, 0, 0]
