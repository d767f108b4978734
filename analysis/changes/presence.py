"""Tells when a thing was there and when it was not, from the field that says so and from the log."""

from bisect import bisect_left
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from analysis.answers.question import Context
from analysis.changes.absences import Edge, Mark, Spell, State, merged, paired
from analysis.query.lookup import EntityRef
from analysis.text.phrases import counted
from analysis.text.times import Window, format_time, format_window
from store.event_marks import OUTAGE, OUTAGE_SECONDS, RESTART_TYPES
from store.periods import format_period


class _Presence(NamedTuple):
    """How a kind shows that it is there."""

    field: str
    # Over a version: true while all is well, and NULL where that is not known.
    is_well: str
    present: str
    absent: str
    # Over a version: whether being well rules out an outage that the log might have.
    is_conclusive: str = "true"


_ONLINE = _Presence("online", "online", "Online", "Offline")
_RUNNING = _Presence("state", "(fields->>'state') = 'running'", "Running", "Not running")
_HAS_LINK = "(fields->>'up') = 'true'"
_PRESENCE = {
    "client": _ONLINE,
    "device": _ONLINE,
    "port": _Presence("up", _HAS_LINK, "Up", "Down"),
    "wan": _Presence(
        "up",
        f"{_HAS_LINK} AND (fields->>'internet') IS DISTINCT FROM 'false'",
        "Up",
        "Down",
        is_conclusive="(fields->>'internet') IS NOT NULL",
    ),
    "container": _RUNNING,
    "vm": _RUNNING,
}
_STATES: dict[bool | None, State] = {True: "well", False: "absent", None: "unknown"}
_MOST_LISTED = 5


def presence_notes(context: Context, thing: EntityRef, keys: list[str], window: Window) -> list[str]:
    """Return sentences on a thing's absences and restarts in the window. `keys` are all that it has had."""
    if thing.kind not in _PRESENCE:
        return []
    place = (thing.controller, thing.site, thing.kind)
    feed = next(feed for feed in context.snapshot.feeds if (feed.controller, feed.site, feed.kind) == place)
    record = _Record(context, thing, keys)
    if not (feed.last_good_at and record.spells):
        return []
    start = max(window.start or record.known_from, record.known_from)
    end = min(window.end or feed.last_good_at, feed.last_good_at)
    outages, loose = paired(record.marks, record.spells, record.polls) if record.marks else ([], [])
    notes = []
    if start <= end:
        telling = _Telling(context, _PRESENCE[thing.kind], record.known_from, feed.last_good_at, start, end)
        absences, unexplained = merged(record.spells, outages, loose, record.known_from, feed.last_good_at)
        unknown = [spell for spell in record.spells if spell.state == "unknown"]
        notes += telling.of_spells(telling.presence.absent, absences) + telling.of_spells("Unknown", unknown)
        if count := sum(start <= mark.at <= end for mark in unexplained):
            notes.append(
                f"The log has {counted(count, 'entry', 'entries')} of outages that no poll saw, with no length."
            )
        if restarts := [at for at in record.restarts if _is_within(at, window)]:
            latest = format_time(restarts[-1], context.now)
            notes.append(f"Restarted {counted(len(restarts), 'time')} at least, last at {latest}.")
        if not notes and record.was_cut_off(start, end):
            notes.append("Unknown for some of the time, while its device was offline.")
        if not notes:
            polls = "whenever it could be read" if feed.status == "partial" else "at every poll"
            span = format_window(start, end, context.now)
            notes.append(f"{telling.presence.present} {polls} in {span}; a shorter break would not show.")
    if earlier := [one for one in outages if one.ended <= record.known_from and _is_within(one.ended, window)]:
        total = sum((outage.ended - outage.began for outage in earlier), timedelta())
        notes.append(f"Before it was first polled, the log has {counted(len(earlier), 'outage')}, {_exactly(total)}.")
    return notes


class _Record:
    """What the store has of one thing's presence."""

    def __init__(self, context: Context, thing: EntityRef, keys: list[str]) -> None:
        self._snapshot, self._thing = context.snapshot, thing
        presence = _PRESENCE[thing.kind]
        versions = self._snapshot.rows(
            f"SELECT valid_from, valid_to, {presence.is_well}, {presence.is_conclusive} FROM internal.version "
            "WHERE entity_id = ? AND coalesce(valid_to > ?, true) ORDER BY valid_from",
            [thing.entity_id, self._snapshot.kept_from],
        )
        self.spells: list[Spell] = []
        self.known_from: datetime = versions[0][0] if versions else context.now
        if self._snapshot.kept_from:
            self.known_from = max(self.known_from, self._snapshot.kept_from)
        removed_at = None
        for valid_from, valid_to, is_well, is_conclusive in versions:
            # What is removed is absent.
            if removed_at and removed_at < valid_from:
                self._enter(removed_at, "absent")
            self._enter(valid_from, _STATES[is_well], is_conclusive=is_conclusive or not is_well)
            removed_at = valid_to
        if removed_at:
            self._enter(removed_at, "absent")

        events = self._snapshot.rows(
            f"SELECT occurred_at, attributes->>'{OUTAGE}', TRY_CAST(attributes->>'{OUTAGE_SECONDS}' AS DOUBLE) "
            "FROM internal.event WHERE controller = ? AND site = ? AND subject_key IN ? "
            # An event of a restart need not say its kind, and a machine can be both a device and a client.
            f"AND coalesce(subject_kind, 'device') = ? AND (type IN ? OR (attributes->>'{OUTAGE}') IS NOT NULL) "
            "ORDER BY 1, 2",
            [thing.controller, thing.site, keys, thing.kind, list(RESTART_TYPES)],
        )
        self.marks = [Mark(at, edge == "began", seconds) for at, edge, seconds in events if edge]
        self.restarts = [at for at, edge, _ in events if not edge]

    def was_cut_off(self, start: datetime, end: datetime) -> bool:
        """Return whether it is part of a device that was offline in this time. Older stores kept such parts as up."""
        thing = self._thing
        if "device" not in self._snapshot.kinds[thing.kind].columns:
            return False
        overlaps = self._snapshot.rows(
            "SELECT 1 FROM internal.version part JOIN internal.version device "
            "ON device.key = (part.fields->>'device') AND device.valid_from < coalesce(part.valid_to, 'infinity') "
            "AND part.valid_from < coalesce(device.valid_to, 'infinity') "
            "WHERE part.entity_id = ? AND device.controller = ? AND device.site = ? AND device.kind = 'device' "
            "AND NOT device.online AND device.valid_from <= ? AND coalesce(device.valid_to > ?, true) LIMIT 1",
            [thing.entity_id, thing.controller, thing.site, end, start],
        )
        return bool(overlaps)

    @cached_property
    def polls(self) -> list[datetime]:
        """The times at which its kind was read, in order."""
        rows = self._snapshot.rows(
            "SELECT started_at FROM internal.poll WHERE controller = ? AND site = ? AND kind = ? "
            "AND status IN ('ok', 'partial') ORDER BY 1",
            [self._thing.controller, self._thing.site, self._thing.kind],
        )
        return [started_at for (started_at,) in rows]

    @cached_property
    def _edges(self) -> dict[datetime, Edge]:
        """The windows of its logged changes, by the poll that saw them."""
        rows = self._snapshot.rows(
            "SELECT observed_at, min(earliest_at), max(latest_at) FROM internal.change WHERE entity_id = ? GROUP BY 1",
            [self._thing.entity_id],
        )
        return {observed_at: Edge(earliest, latest) for observed_at, earliest, latest in rows}

    def _enter(self, seen_at: datetime, state: State, *, is_conclusive: bool = True) -> None:
        if not self.spells:
            self.spells.append(Spell(state, None, None, is_conclusive))
        elif (state, is_conclusive) != (self.spells[-1].state, self.spells[-1].is_conclusive):
            edge = self._edges.get(seen_at) or Edge(self._poll_before(seen_at), seen_at)
            self.spells[-1] = self.spells[-1]._replace(ended=edge)
            self.spells.append(Spell(state, edge, None, is_conclusive))

    def _poll_before(self, moment: datetime) -> datetime:
        place = bisect_left(self.polls, moment)
        return self.polls[place - 1] if place else moment


class _Telling(NamedTuple):
    """Puts spells into words. The thing was polled from `first` to `last`, and is asked about from `start` to `end`."""

    context: Context
    presence: _Presence
    first: datetime
    last: datetime
    start: datetime
    end: datetime

    def of_spells(self, word: str, spells: list[Spell]) -> list[str]:
        """Return a summary of the spells that reach into the window, then a sentence for each of the latest."""
        inside = sorted(filter(self._reaches_in, spells), key=lambda one: one.began.middle if one.began else self.first)
        if not inside:
            return []
        total = sum(map(self._time_inside, inside), timedelta())
        is_exact = all(edge and edge.is_exact for spell in inside for edge in (spell.began, spell.ended))
        length = _exactly(total) if is_exact else f"about {format_period(total)}"
        summary = (
            f"{word} {counted(len(inside), 'time')}, for {length} of the {format_period(self.end - self.start)} "
            f"from {format_time(self.start, self.context.now)}."
        )
        if len(inside) > _MOST_LISTED:
            summary += f" The latest {_MOST_LISTED} follow; the rows have them all."
        return [summary, *(f"{word} {self._describe(spell)}." for spell in reversed(inside[-_MOST_LISTED:]))]

    def _reaches_in(self, spell: Spell) -> bool:
        has_begun = not spell.began or spell.began.earliest < self.end
        return has_begun and (not spell.ended or spell.ended.latest > self.start)

    def _time_inside(self, spell: Spell) -> timedelta:
        began = max(spell.began.middle, self.start) if spell.began else self.start
        ended = min(spell.ended.middle, self.end) if spell.ended else self.end
        return max(ended - began, timedelta())

    def _describe(self, spell: Spell) -> str:
        began, ended = spell.began, spell.ended
        if began:
            start = f"{'from' if ended else 'since'} {self._when(began)}"
        else:
            start = f"since before {format_time(self.first, self.context.now)}"
        end = f"to {self._when(ended)}" if ended else "and still at the last poll"
        least = (ended.earliest if ended else self.last) - (began.latest if began else self.first)
        if not (began and ended):
            return f"{start} {end}: at least {format_period(least)}"
        if began.is_exact and ended.is_exact:
            return f"{start} {end}: {_exactly(least)}, by the log"
        bounds = f"{format_period(least)} to {format_period(ended.latest - began.earliest)}"
        return f"{start} {end}: about {format_period(ended.middle - began.middle)} ({bounds})"

    def _when(self, edge: Edge) -> str:
        now = self.context.now
        return format_time(edge.latest, now) if edge.is_exact else format_window(edge.earliest, edge.latest, now)


def _is_within(moment: datetime, window: Window) -> bool:
    return (not window.start or moment > window.start) and (not window.end or moment <= window.end)


def _exactly(period: timedelta) -> str:
    """Return a length that is known to the second, with the minutes that rounding it to hours would lose."""
    rounded = format_period(period)
    return f"{period.total_seconds() / 60:.0f} min ({rounded})" if rounded.endswith(" h") else rounded
