"""Finds containers that restarted between two polls, from Docker's text such as "Up 3 minutes"."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from collector.base.mapping import Row
from store.kinds.events import Event
from store.kinds.workloads import RESTART, Container

_HOUR = 3600
_DAY = 24 * _HOUR
_SECONDS_BY_UNIT = {
    "second": 1,
    "minute": 60,
    "hour": _HOUR,
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 30 * _DAY,
    "year": 365 * _DAY,
}
_COUNTED_UPTIME = re.compile(rf"Up (?P<count>[0-9]{{1,3}}) (?P<unit>{'|'.join(_SECONDS_BY_UNIT)})s?\b")
# Allows for small corrections of the server's clock during a poll.
_SLACK_SECONDS = 5
_ID_DIGITS_KEPT = 12


class Uptime(NamedTuple):
    """The range of seconds that Docker's text stands for."""

    min_seconds: int
    max_seconds: int


_UPTIMES_IN_WORDS = {
    "Up Less than a second": Uptime(0, 1),
    "Up About a minute": Uptime(60, 120),
    "Up About an hour": Uptime(_HOUR, _HOUR * 3 // 2),
}


class ServerTime(NamedTuple):
    """Times by the server's clock, which is the one that Docker counts by, in seconds since 1970."""

    # The list of containers was made between these two.
    before: float
    after: float
    # When the server last started.
    booted: float


class Run(NamedTuple):
    """What one poll tells the next about a running container. It is stored as a JSON list."""

    # It changes when the container is recreated.
    container_id: str
    # The latest time at which it can have started, in seconds since 1970 by the server's clock.
    started_by: float


def parse_uptime(text: str) -> Uptime | None:
    """Return how long a container has been up, or None if the text does not say."""
    for words, uptime in _UPTIMES_IN_WORDS.items():
        if text.startswith(words):
            return uptime
    counted = _COUNTED_UPTIME.match(text)
    if not counted:
        return None
    unit_seconds = _SECONDS_BY_UNIT[counted["unit"]]
    seconds = int(counted["count"]) * unit_seconds
    # Docker rounds to the nearest hour, and takes the larger units from that. It rounds smaller ones down.
    rounding = _HOUR // 2 if unit_seconds >= _HOUR else 0
    # Only years are taken from the exact time, so their upper limit is not brought forward.
    if counted["unit"] == "year":
        return Uptime(seconds - rounding, seconds + unit_seconds)
    return Uptime(seconds - rounding, seconds + unit_seconds - rounding)


def follow_runs(
    containers: dict[str, Row], previous_runs: dict[str, Run], server_time: ServerTime, now: datetime
) -> tuple[dict[str, Run], list[Event]]:
    """Return what is known of each container's present run, by name, and an event for each that has restarted.

    A run lasts from a container's start to its stop. Docker's rounded uptime gives the earliest and the latest time at
    which the present run can have begun. If even the earliest is after the previous run's latest, it has restarted.
    `containers` and `previous_runs` are by name, and `now` is by our own clock.
    """
    runs = {}
    events = []
    for name, row in containers.items():
        text = str(row.get("status"))
        container_id = str(row.get("id"))[-_ID_DIGITS_KEPT:]
        previous = previous_runs.get(name)
        # An update makes a new container, and a reboot is an event of its own.
        if previous and (previous.container_id != container_id or server_time.booted > previous.started_by):
            previous = None
        uptime = parse_uptime(text)
        if uptime is None:
            # Keep the old run while Docker restarts it, so that a later poll finds the restart.
            if previous and text.startswith("Restarting"):
                runs[name] = previous
            continue
        # The latest start and the earliest, by the server's clock: it made the list between `before` and `after`.
        started_by = server_time.after - uptime.min_seconds
        started_after = server_time.before - uptime.max_seconds
        if previous and started_after > previous.started_by + _SLACK_SECONDS:
            events.append(_restart_event(name, text, uptime, now))
        elif previous:
            # It is still the same run. Keep the tighter bound, since Docker's text gets coarser with time.
            started_by = min(started_by, previous.started_by)
        runs[name] = Run(container_id, started_by)
    return runs, events


def _restart_event(name: str, text: str, uptime: Uptime, now: datetime) -> Event:
    """Return the event of a container's restart, at the latest time at which it can have happened."""
    return Event(
        key=f"{RESTART}/{name}/{now.isoformat()}",
        occurred_at=now - timedelta(seconds=uptime.min_seconds),
        type=RESTART,
        severity="warning",
        message=f'Restarted at least once since the previous poll: Docker says "{text[:40]}".',
        subject_kind=Container.kind_name(),
        subject_key=name,
        subject_name=name,
    )
