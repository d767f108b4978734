"""When a thing was there and when it was not, from the changes of the field that tells."""

from datetime import datetime, timedelta
from typing import NamedTuple

from store.asking.question import Context
from store.asking.refs import Thing
from store.asking.times import Window, format_time, format_window
from store.periods import format_period
from store.wording import counted

# By kind: the field, its value while all is well, and what the two states are called.
_PRESENCE = {
    "client": ("online", "true", "Online", "Offline"),
    "device": ("online", "true", "Online", "Offline"),
    "port": ("up", "true", "Up", "Down"),
    "wan": ("up", "true", "Up", "Down"),
    "container": ("state", "running", "Running", "Not running"),
    "vm": ("state", "running", "Running", "Not running"),
}
_MOST_LISTED = 5


class _Edge(NamedTuple):
    """A change happened somewhere between these."""

    earliest: datetime
    latest: datetime

    @property
    def middle(self) -> datetime:
        return self.earliest + (self.latest - self.earliest) / 2


class _Absence(NamedTuple):
    # None where it was absent when first seen, or still is.
    began: _Edge | None
    ended: _Edge | None


def presence_notes(context: Context, thing: Thing, window: Window) -> list[str]:
    if thing.kind not in _PRESENCE:
        return []
    field, well, present, absent = _PRESENCE[thing.kind]
    feed = next(feed for feed in context.snapshot.feeds if feed[:3] == (thing.controller, thing.site, thing.kind))
    absences, born = _absences(context, thing, field, well)
    if not (feed.first_good_at and feed.last_good_at):
        return []
    known_from = born or feed.first_good_at
    start, end = max(window.start or known_from, known_from), min(window.end or feed.last_good_at, feed.last_good_at)
    if start > end:
        return []
    inside = [
        (began, ended)
        for began, ended in absences
        if (not began or began.earliest < end) and (not ended or ended.latest > start)
    ]
    if not inside:
        return [f"{present} at every poll in {format_window(start, end, context.now)}; a shorter break would not show."]
    total = sum(
        (
            max(min(ended.middle if ended else end, end) - max(began.middle if began else start, start), timedelta())
            for began, ended in inside
        ),
        timedelta(),
    )
    summary = (
        f"{absent} {counted(len(inside), 'time')}, for about {format_period(total)} of the "
        f"{format_period(end - start)} from {format_time(start, context.now)}."
    )
    if len(inside) > _MOST_LISTED:
        summary += f" The latest {_MOST_LISTED} follow; field={field} lists them all."
    latest = reversed(inside[-_MOST_LISTED:])
    return [summary, *(f"{absent} {_describe(context, *one, known_from, feed.last_good_at)}." for one in latest)]


def _absences(context: Context, thing: Thing, field: str, well: str) -> tuple[list[_Absence], datetime | None]:
    """And when it first appeared, if that was after the baseline. What is removed is absent."""
    steps = context.snapshot.rows(
        "SELECT observed_at, earliest_at, latest_at, op, old_value, new_value FROM internal.change "
        "WHERE entity_id = ? AND (field = ? OR field IS NULL) ORDER BY observed_at",
        [thing.entity_id, field],
    )

    def was_well(at: datetime | None) -> bool:
        stored = "online::VARCHAR" if field == "online" else f"fields->>'{field}'"
        [(value,)] = context.snapshot.rows(
            f"SELECT arg_min({stored}, valid_from) FROM internal.version "
            "WHERE entity_id = ? AND coalesce(valid_to > ?, true)",
            [thing.entity_id, at],
        )
        # Unknown is not absent.
        return value in (well, None)

    born = steps.pop(0)[0] if steps and steps[0][3] == "added" else None
    is_well = (
        steps[0][4] in (well, None) if steps and steps[0][3] == "changed" else was_well(context.snapshot.kept_from)
    )
    absences = [] if is_well else [_Absence(None, None)]
    for observed_at, earliest, latest, op, _, new in steps:
        was, is_well = is_well, was_well(observed_at) if op == "added" else op == "changed" and new in (well, None)
        if was and not is_well:
            absences.append(_Absence(_Edge(earliest, latest), None))
        elif is_well and not was:
            absences[-1] = _Absence(absences[-1].began, _Edge(earliest, latest))
    return absences, born


def _describe(context: Context, began: _Edge | None, ended: _Edge | None, first: datetime, last: datetime) -> str:
    now = context.now
    start = (
        f"{'from' if ended else 'since'} {format_window(*began, now)}"
        if began
        else f"since before {format_time(first, now)}"
    )
    end = f"to {format_window(*ended, now)}" if ended else "and still at the last poll"
    least = (ended.earliest if ended else last) - (began.latest if began else first)
    if not (began and ended):
        return f"{start} {end}: at least {format_period(least)}"
    bounds = f"{format_period(least)} to {format_period(ended.latest - began.earliest)}"
    return f"{start} {end}: about {format_period(ended.middle - began.middle)} ({bounds})"
