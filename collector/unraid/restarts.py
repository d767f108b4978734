"""Finds containers that restarted between two polls, from Docker's text such as "Up 3 minutes"."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from collector.base.mapping import Row
from store.kinds.events import Event
from store.kinds.workloads import RESTART, Container

_HOUR = 3600
_DAY = 24 * _HOUR
_UNITS = {
    "second": 1,
    "minute": 60,
    "hour": _HOUR,
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 30 * _DAY,
    "year": 365 * _DAY,
}
_COUNTED = re.compile(rf"Up ([0-9]{{1,3}}) ({'|'.join(_UNITS)})s?\b")
# Allows for small corrections of the server's clock during a poll.
_SLACK_SECONDS = 5


class Uptime(NamedTuple):
    """The range of seconds that Docker's text stands for."""

    least: int
    most: int


_IN_WORDS = {
    "Up Less than a second": Uptime(0, 1),
    "Up About a minute": Uptime(60, 120),
    "Up About an hour": Uptime(_HOUR, _HOUR * 3 // 2),
}


class ServerTime(NamedTuple):
    """Times by the server's clock, which is the one that Docker counts by, in seconds since 1970."""

    # The list of containers was made between these two.
    before: float
    after: float
    booted: float


class Run(NamedTuple):
    """What one poll tells the next about a running container."""

    # It changes when the container is recreated.
    container_id: str
    # By the server's clock: the container cannot have started later.
    started_by: float


def parse_uptime(text: str) -> Uptime | None:
    """Return how long a container has been up, or None if the text does not say."""
    if found := _COUNTED.match(text):
        unit = _UNITS[found[2]]
        least = int(found[1]) * unit
        # Docker rounds to the nearest hour, and takes the larger units from that. It rounds smaller ones down.
        rounding = _HOUR // 2 if unit >= _HOUR else 0
        most = least + unit if found[2] == "year" else least + unit - rounding
        return Uptime(least - rounding, most)
    return next((uptime for words, uptime in _IN_WORDS.items() if text.startswith(words)), None)


def follow_runs(
    containers: dict[str, Row], earlier: dict[str, Run], time: ServerTime, now: datetime
) -> tuple[dict[str, Run], list[Event]]:
    """Return what is known of each container's present run, by name, and an event for each that has restarted."""
    runs, events = {}, []
    for name, row in containers.items():
        text, container_id = str(row.get("status")), str(row.get("id"))[-12:]
        previous = earlier.get(name)
        # An update makes a new container, and a reboot is an event of its own.
        if previous and (previous.container_id != container_id or time.booted > previous.started_by):
            previous = None
        uptime = parse_uptime(text)
        if uptime is None:
            if previous and text.startswith("Restarting"):
                runs[name] = previous
            continue
        started_by = time.after - uptime.least
        if previous and time.before - uptime.most > previous.started_by + _SLACK_SECONDS:
            events.append(_restart(name, text, uptime, now))
        elif previous:
            started_by = min(started_by, previous.started_by)
        runs[name] = Run(container_id, started_by)
    return runs, events


def _restart(name: str, text: str, uptime: Uptime, now: datetime) -> Event:
    return Event(
        key=f"{RESTART}/{name}/{now.isoformat()}",
        occurred_at=now - timedelta(seconds=uptime.least),
        type=RESTART,
        severity="warning",
        message=f'Restarted at least once since the previous poll: Docker says "{text[:40]}".',
        subject_kind=Container.kind_name(),
        subject_key=name,
        subject_name=name,
    )
