"""The sentences with which `history` tells when an entity was offline, down or restarted.

A spell is a stretch of time in one state. A mark is an entry of the controller's log that an outage began or ended.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.outage_matching import (
    Edge,
    Mark,
    Outage,
    Spell,
    merge_absences,
    pair_marks,
    unexplained_marks,
)
from analysis.changes.presence import PresenceRecord
from analysis.changes.wording import format_between
from analysis.query.entity_identities import EntityIdentity
from analysis.text.phrases import counted
from analysis.text.times import Window, format_time, format_window
from store.durations import format_duration

_MAX_SPELLS_LISTED = 5


class _Period(NamedTuple):
    """The times that the sentences refer to."""

    # The entity was polled between these.
    first_poll: datetime
    last_poll: datetime
    # The part of that which is asked about.
    start: datetime
    end: datetime
    now: datetime


def presence_notes(context: Context, entity: EntityIdentity, keys: list[str], window: Window) -> list[str]:
    """Return sentences on an entity's absences and restarts in the window. `keys` include its former keys."""
    kind = context.snapshot.kinds[entity.kind]
    if not kind.presence or not kind.well_when:
        return []
    feed_key = (entity.controller, entity.site, entity.kind)
    feed = next(feed for feed in context.snapshot.feeds if feed.key == feed_key)
    record = PresenceRecord(context, entity, keys, kind.well_when)
    if not feed.last_good_at or not record.spells:
        return []
    period = _Period(
        first_poll=record.known_from,
        last_poll=feed.last_good_at,
        start=max(window.start or record.known_from, record.known_from),
        end=min(window.end or feed.last_good_at, feed.last_good_at),
        now=context.now,
    )
    # Marks are the log's entries that an outage began or ended. Paired up they give outages, and some are left over.
    # Without any, there is no need to read the times of all the polls.
    outages, unpaired = pair_marks(record.marks, record.spells, record.polls) if record.marks else ([], [])

    notes = []
    # The start is after the end if the window lies wholly outside the time in which the entity was polled.
    if period.start <= period.end:
        absences = merge_absences(record.spells, outages, unpaired, period.first_poll, period.last_poll)
        notes += _spell_notes(kind.presence.absent, absences, period)
        notes += _spell_notes("Unknown", [spell for spell in record.spells if spell.state == "unknown"], period)
        notes += _unexplained_notes(unexplained_marks(record.spells, unpaired), period)
        notes += _restart_notes(record.restarts, window, context.now)
        if not notes:
            notes.append(_no_absence_note(record, kind.presence.present, period, feed.status))
    return notes + _early_outage_notes(outages, window, period.first_poll)


def _no_absence_note(record: PresenceRecord, present: str, period: _Period, feed_status: str) -> str:
    """Return what can truthfully be said if no absence was found. `present` is the kind's word, such as "Online"."""
    if record.was_device_offline(period.start, period.end):
        return "Unknown for some of the time, while its device was offline."
    how_often = "whenever it could be read" if feed_status == "partial" else "at every poll"
    span = format_window(period.start, period.end, period.now)
    return f"{present} {how_often} in {span}; a shorter break would not show."


def _unexplained_notes(marks: list[Mark], period: _Period) -> list[str]:
    """Return a note on the log's entries in the period that fit no absence, if there are any."""
    inside = [mark for mark in marks if period.start <= mark.at <= period.end]
    if not inside:
        return []
    return [f"The log has {counted(len(inside), 'entry', 'entries')} of outages that no poll saw, with no length."]


def _restart_notes(restarts: list[datetime], window: Window, now: datetime) -> list[str]:
    """Return a note on the restarts in the window, if there are any."""
    inside = [restart for restart in restarts if _is_within(restart, window)]
    if not inside:
        return []
    return [f"Restarted {counted(len(inside), 'time')} at least, last at {format_time(inside[-1], now)}."]


def _early_outage_notes(outages: list[Outage], window: Window, first_poll: datetime) -> list[str]:
    """Return a note on the window's outages that ended before the first poll, if the log has any."""
    early = [outage for outage in outages if outage.ended <= first_poll and _is_within(outage.ended, window)]
    if not early:
        return []
    total = sum((outage.ended - outage.began for outage in early), timedelta())
    return [f"Before it was first polled, the log has {counted(len(early), 'outage')}, {_format_exactly(total)}."]


def _spell_notes(state: str, spells: list[Spell], period: _Period) -> list[str]:
    """Return a summary of the spells that reach into the period, then a sentence for each of the latest.

    `state` is the word that starts each sentence, such as "Offline".
    """
    inside = [spell for spell in spells if _reaches_into(spell, period)]
    if not inside:
        return []
    inside.sort(key=lambda spell: spell.began.middle if spell.began else period.first_poll)
    total = sum((_time_inside(spell, period) for spell in inside), timedelta())
    is_exact = all(_is_timed_exactly(spell) for spell in inside)
    length = _format_exactly(total) if is_exact else f"about {format_duration(total)}"
    summary = (
        f"{state} {counted(len(inside), 'time')}, for {length} of the {format_duration(period.end - period.start)} "
        f"from {format_time(period.start, period.now)}."
    )
    if len(inside) > _MAX_SPELLS_LISTED:
        summary += f" The latest {_MAX_SPELLS_LISTED} follow; the rows have them all."
    notes = [summary]
    for spell in reversed(inside[-_MAX_SPELLS_LISTED:]):
        notes.append(f"{state} {_describe_times(spell, period)}: {_describe_length(spell, period)}.")
    return notes


def _reaches_into(spell: Spell, period: _Period) -> bool:
    """Return whether any of a spell may lie in the time that is asked about."""
    begins_before_the_end = not spell.began or spell.began.earliest < period.end
    ends_after_the_start = not spell.ended or spell.ended.latest > period.start
    return begins_before_the_end and ends_after_the_start


def _time_inside(spell: Spell, period: _Period) -> timedelta:
    """Return the best guess at how much of a spell lies in the time that is asked about."""
    began = max(spell.began.middle, period.start) if spell.began else period.start
    ended = min(spell.ended.middle, period.end) if spell.ended else period.end
    return max(ended - began, timedelta())


def _is_timed_exactly(spell: Spell) -> bool:
    """Return whether the log gives both ends of a spell."""
    return spell.began is not None and spell.began.is_exact and spell.ended is not None and spell.ended.is_exact


def _describe_times(spell: Spell, period: _Period) -> str:
    """Return when a spell began and ended, as in "from ... to ..."."""
    if not spell.began:
        start = f"since before {format_time(period.first_poll, period.now)}"
    elif spell.ended:
        start = f"from {_format_edge(spell.began, period.now)}"
    else:
        start = f"since {_format_edge(spell.began, period.now)}"
    if spell.ended:
        return f"{start} to {_format_edge(spell.ended, period.now)}"
    return f"{start} and still at the last poll"


def _describe_length(spell: Spell, period: _Period) -> str:
    """Return how long a spell lasted, as exactly as that is known.

    `began` and `ended` each have the earliest and latest time at which that can have happened. They are None for a
    spell that was under way at the first poll, or still is at the last.
    """
    surely_from = spell.began.latest if spell.began else period.first_poll
    surely_until = spell.ended.earliest if spell.ended else period.last_poll
    shortest = surely_until - surely_from
    if not spell.began or not spell.ended:
        return f"at least {format_duration(shortest)}"
    if _is_timed_exactly(spell):
        return f"{_format_exactly(shortest)}, by the log"
    likeliest = spell.ended.middle - spell.began.middle
    longest = spell.ended.latest - spell.began.earliest
    return f"about {format_duration(likeliest)} ({format_duration(shortest)} to {format_duration(longest)})"


def _format_edge(edge: Edge, now: datetime) -> str:
    return format_between(edge.earliest, edge.latest, now)


def _is_within(moment: datetime, window: Window) -> bool:
    """Return whether a moment is after the window's start and not after its end."""
    return (not window.start or moment > window.start) and (not window.end or moment <= window.end)


def _format_exactly(length: timedelta) -> str:
    """Return a length that is known to the second. If it rounds to hours, the minutes are given too."""
    rounded = format_duration(length)
    if rounded.endswith(" h"):
        return f"{length.total_seconds() / 60:.0f} min ({rounded})"
    return rounded
