"""Reconciles two accounts of when an entity was absent: what the polls saw, and what the controller's log says.

Polls see every long absence, but only roughly when it began and ended. The log has exact times and short outages,
but may miss an entry or repeat one.

A spell is a stretch of time in one state, such as offline. A mark is a log entry that says an outage began or ended.
"""

from bisect import bisect_left, bisect_right
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

# "working" is online, up or running, depending on the kind. "absent" is the opposite, or removed altogether.
State = Literal["working", "absent", "unknown"]

# A controller takes a while to notice a failure and to log it, so its log and its lists disagree by about this much.
_SLACK = timedelta(minutes=3)


class Edge(NamedTuple):
    """The beginning or end of a spell, which happened somewhere between two times."""

    earliest: datetime
    latest: datetime

    @classmethod
    def exactly(cls, moment: datetime) -> Edge:
        """Return an edge whose time is known."""
        return cls(moment, moment)

    @property
    def middle(self) -> datetime:
        """The best guess at its time."""
        return self.earliest + (self.latest - self.earliest) / 2

    @property
    def is_exact(self) -> bool:
        """Whether its time is known."""
        return self.earliest == self.latest


class Spell(NamedTuple):
    """A stretch of time in one state. An edge is None where the entity was so when first seen, or still is."""

    state: State
    began: Edge | None
    ended: Edge | None
    # True if it only looked as if it worked, as for a WAN whose link was up but whose internet access was not reported.
    # Such a spell does not contradict an outage in the log.
    may_hide_outage: bool = False


class Mark(NamedTuple):
    """A log entry about the beginning or the end of an outage. One about its end may say how long it lasted."""

    at: datetime
    is_beginning: bool
    seconds: float | None


class Outage(NamedTuple):
    """An outage of which the log gives both ends."""

    began: datetime
    ended: datetime


def pair_marks(marks: list[Mark], spells: list[Spell], polls: list[datetime]) -> tuple[list[Outage], list[Mark]]:
    """Pair the log's "began" and "ended" entries. Return the outages that result, and the entries that are left over.

    `spells` and `polls` are what the polls saw and when: no outage may span a poll that found the entity working.
    All the lists, given and returned, are oldest first.
    """
    outages: list[Outage] = []
    unpaired: list[Mark] = []
    open_beginnings: list[Mark] = []
    for mark in marks:
        if mark.is_beginning:
            open_beginnings.append(mark)
            continue
        began = _beginning_of(mark, open_beginnings, spells, polls)
        # Beginnings from before this outage have no logged end. Those within it are repeats, and are dropped.
        unpaired += [beginning for beginning in open_beginnings if began is None or beginning.at < began]
        open_beginnings = []
        # An end may be logged twice, in two wordings.
        is_repeat = bool(outages) and mark.at <= outages[-1].ended + _SLACK
        if began is None:
            if not is_repeat:
                unpaired.append(mark)
        elif not outages or began >= outages[-1].ended:
            outages.append(Outage(began, mark.at))
        elif not is_repeat:
            # It overlaps the outage before it, and no time may be counted twice.
            outages.append(Outage(outages[-1].ended, mark.at))
    return outages, unpaired + open_beginnings


def merge_absences(
    spells: list[Spell], outages: list[Outage], unpaired: list[Mark], first_poll: datetime, last_poll: datetime
) -> list[Spell]:
    """Return every absence once, whether the polls or the log saw it, with the log's times where it has them.

    `spells` are from the polls; `outages` and `unpaired` are from `pair_marks`. The result is not in time order.
    """
    # The log's outages come first, so a position in `beginnings` or `ends` is also one in `absences`.
    absences = [Spell("absent", Edge.exactly(outage.began), Edge.exactly(outage.ended)) for outage in outages]
    beginnings = [outage.began for outage in outages]
    ends = [outage.ended for outage in outages]
    for spell in spells:
        if spell.state != "absent":
            continue
        first_seen = spell.began.latest if spell.began else first_poll
        last_seen = spell.ended.earliest if spell.ended else last_poll
        began = _time_by_log(spell.began, unpaired, is_beginning=True)
        ended = _time_by_log(spell.ended, unpaired, is_beginning=False)
        # The positions of the first and last of the log's outages that a poll of this spell may have fallen into.
        first = bisect_left(ends, first_seen - _SLACK)
        last = bisect_right(beginnings, last_seen + _SLACK) - 1
        if first > last:
            # There are none: the log has no whole outage for this spell.
            absences.append(Spell("absent", began, ended))
            continue
        # Where the polls saw more of it than the log has, they are believed.
        if beginnings[first] > first_seen + _SLACK:
            absences[first] = absences[first]._replace(began=began)
        if ends[last] < last_seen - _SLACK:
            absences[last] = absences[last]._replace(ended=ended)
    return absences


def unexplained_marks(spells: list[Spell], unpaired: list[Mark]) -> list[Mark]:
    """Return the marks that lie in no spell in which the polls found the entity absent or unknown."""
    not_working = [spell for spell in spells if spell.state != "working"]
    return [mark for mark in unpaired if not any(_may_lie_in(mark.at, spell) for spell in not_working)]


def _beginning_of(end: Mark, beginnings: list[Mark], spells: list[Spell], polls: list[datetime]) -> datetime | None:
    """Return when the outage that ends with this mark began; None if the log does not tell."""
    # A beginning may be repeated while an outage lasts, so the earliest is taken. But if a poll found the entity
    # working after it, it began an earlier outage whose end was not logged.
    for beginning in beginnings:
        if not _was_seen_working(beginning.at, end.at, spells, polls):
            return beginning.at
    # Some entries about an end say how long the outage lasted.
    if end.seconds:
        return end.at - timedelta(seconds=end.seconds)
    return None


def _was_seen_working(began: datetime, ended: datetime, spells: list[Spell], polls: list[datetime]) -> bool:
    """Return whether a poll found the entity working between two times, and at least `_SLACK` away from both.

    `spells` are the states that the polls found, and `polls` their times, oldest first. `_SLACK` is how far a
    controller's log and its lists may disagree.
    """
    for spell in spells:
        if spell.state != "working" or spell.may_hide_outage:
            continue
        # The part of the time asked about that certainly lies in this spell. An edge of None sets no limit.
        start = max(began + _SLACK, spell.began.latest) if spell.began else began + _SLACK
        end = min(ended - _SLACK, spell.ended.earliest) if spell.ended else ended - _SLACK
        polls_between = bisect_right(polls, end) - bisect_left(polls, start)
        if polls_between > 0:
            return True
    return False


def _time_by_log(edge: Edge | None, marks: list[Mark], *, is_beginning: bool) -> Edge | None:
    """Return a spell's beginning or end at the exact time that the log gives; unchanged if no mark fits it.

    `edge` has the two polls between which it happened, and `is_beginning` says which of the two it is. A mark of the
    same sort fits if it lies between those polls, give or take `_SLACK`. `marks` are oldest first.
    """
    if edge is None:
        return None
    # Of several that fit, the last beginning and the first end are taken.
    candidates = reversed(marks) if is_beginning else marks
    for mark in candidates:
        if mark.is_beginning == is_beginning and edge.earliest - _SLACK <= mark.at <= edge.latest + _SLACK:
            return Edge.exactly(mark.at)
    return edge


def _may_lie_in(moment: datetime, spell: Spell) -> bool:
    """Return whether a time from the log may fall into a spell that the polls saw."""
    is_after_start = not spell.began or moment >= spell.began.earliest - _SLACK
    is_before_end = not spell.ended or moment <= spell.ended.latest + _SLACK
    return is_after_start and is_before_end
