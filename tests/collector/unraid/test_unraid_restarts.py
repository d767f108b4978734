"""A container that restarts between polls is seen, and one that does not is never said to."""

from datetime import timedelta
from random import Random

import pytest

from collector.unraid.restarts import ServerTime, follow_runs, parse_uptime
from simulator.unraid.docker import age
from tests.collector.unraid.healthy_server import alarms, containers, findings, play
from tests.rig import START

RESTARTS = "SELECT subject_kind, subject_key, occurred_at FROM internal.event WHERE type = 'restart' ORDER BY 3"


def restart_sonarr(rig, minutes=5):
    """Restart it two minutes before the next poll, and return when that was."""
    rig.machine.now = rig.clock.now() + timedelta(minutes=minutes - 2)
    rig.machine.start_container("sonarr")
    restarted_at = rig.machine.now
    rig.poll_unpublished(minutes)
    return restarted_at


def test_a_restart_before_each_of_14_polls_is_14_events_and_a_finding_until_an_update(rig):
    rig.poll()
    times = [restart_sonarr(rig) for _ in range(14)]
    rig.poll()
    events = rig.sql(RESTARTS)
    assert [event[:2] for event in events] == [("container", "sonarr")] * 14
    assert all(abs(event[2] - time) < timedelta(minutes=1) for event, time in zip(events, times, strict=True))
    assert findings(rig)[0][:2] == ("high", "sonarr")
    assert "Restarted at least 14 times in 24 h" in findings(rig)[0][2]
    rig.machine.update_container("sonarr", "sha256:" + "7" * 64)
    rig.poll()
    assert ("high", "sonarr") not in alarms(rig)


def test_a_nightly_restart_is_an_event_and_no_finding(rig):
    rig.poll()
    for _ in range(3):
        restart_sonarr(rig, minutes=24 * 60)
    rig.poll()
    assert len(rig.sql(RESTARTS)) == 3
    assert ("high", "sonarr") not in alarms(rig)


def test_an_update_a_reboot_and_a_stop_that_was_seen_are_no_restart(rig):
    rig.poll()
    rig.machine.update_container("sonarr", "sha256:" + "7" * 64)
    rig.poll()
    for step in (rig.machine.stop_container, rig.machine.start_container):
        step("plex")
        rig.poll()
    rig.machine.reboot()
    rig.poll()
    rig.poll()
    assert rig.sql(RESTARTS) == []


def test_a_jump_of_our_own_clock_is_no_restart(rig):
    rig.poll()
    restart_sonarr(rig)
    rig.api._now = lambda: rig.clock.now() - timedelta(hours=3)
    rig.poll(minutes=185)
    assert len(rig.sql(RESTARTS)) == 1


def test_a_container_that_docker_is_restarting_is_a_finding_at_the_first_poll(rig):
    looping = {"state": "EXITED", "status": "Restarting (1) 8 seconds ago", "autoStart": False}
    play(rig, containers(web=looping), polls=1)
    assert alarms(rig) == [("high", "web")]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Up Less than a second", (0, 1)),
        ("Up 1 second", (1, 2)),
        ("Up About a minute (health: starting)", (60, 120)),
        ("Up 59 minutes (Paused)", (3_540, 3_600)),
        ("Up About an hour", (3_600, 5_400)),
        ("Up 2 hours", (5_400, 9_000)),
        ("Up 2 days", (171_000, 257_400)),
        ("Exited (0) 2 hours ago", None),
    ],
)
def test_dockers_words_stand_for_these_seconds(text, seconds):
    assert parse_uptime(text) == seconds


def test_dockers_rounding_never_looks_like_a_restart():
    random, runs, seconds = Random(0), {}, 0.0
    while seconds < 4 * 365 * 86_400:
        row = {"id": "a", "status": f"Up {age(timedelta(seconds=seconds))}"}
        least, most = parse_uptime(row["status"])
        assert least <= seconds < most
        runs, events = follow_runs({"web": row}, runs, ServerTime(seconds, seconds, -100), START)
        assert events == []
        seconds += random.uniform(0.5, 1 + min(seconds / 200, 7_000))
