"""The stretches in which a thing was absent or unknown, as the polls saw them and as the log times them."""

from bisect import bisect_left, bisect_right
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

State = Literal["well", "absent", "unknown"]

# A controller takes a while to notice a failure and to log it, so its log and its lists disagree by about this much.
_SLACK = timedelta(minutes=3)


class Edge(NamedTuple):
    """A change happened somewhere between these times."""

    earliest: datetime
    latest: datetime

    @property
    def middle(self) -> datetime:
        return self.earliest + (self.latest - self.earliest) / 2

    @property
    def is_exact(self) -> bool:
        return self.earliest == self.latest


class Spell(NamedTuple):
    """A stretch in one state. An edge is None where the thing was so when first seen, or still is."""

    state: State
    began: Edge | None
    ended: Edge | None
    # False where the polls could have missed an outage that the log saw, such as a WAN's beyond its link.
    is_conclusive: bool = True


class Mark(NamedTuple):
    """A log entry about an outage. One about its end may say how long it lasted."""

    at: datetime
    is_beginning: bool
    seconds: float | None


class Outage(NamedTuple):
    """An outage of which the log gives both ends."""

    began: datetime
    ended: datetime


def paired(marks: list[Mark], spells: list[Spell], polls: list[datetime]) -> tuple[list[Outage], list[Mark]]:
    """Return the outages that the marks give both ends of, and the marks that are left over. All are in time order."""
    outages: list[Outage] = []
    loose: list[Mark] = []
    beginnings: list[Mark] = []
    for mark in marks:
        if mark.is_beginning:
            beginnings.append(mark)
            continue
        # A beginning may be repeated while an outage lasts. It may also be that of another, whose end was not logged.
        first = next((one for one in beginnings if not _was_seen_well(one.at, mark.at, spells, polls)), None)
        began = first.at if first else None
        if began is None and mark.seconds:
            began = mark.at - timedelta(seconds=mark.seconds)
        loose += [one for one in beginnings if began is None or one.at < began]
        beginnings = []
        if began is None:
            # An end may be logged twice, in two wordings.
            if not outages or mark.at > outages[-1].ended + _SLACK:
                loose.append(mark)
        elif not outages or began >= outages[-1].ended:
            outages.append(Outage(began, mark.at))
        elif mark.at > outages[-1].ended + _SLACK:
            outages.append(Outage(outages[-1].ended, mark.at))
    return outages, loose + beginnings


def merged(
    spells: list[Spell], outages: list[Outage], loose: list[Mark], first_poll: datetime, last_poll: datetime
) -> tuple[list[Spell], list[Mark]]:
    """Return every absence once, with the log's times where it has them, and the marks that fit none."""
    absences = [Spell("absent", Edge(began, began), Edge(ended, ended)) for began, ended in outages]
    beginnings, ends = [outage.began for outage in outages], [outage.ended for outage in outages]
    unexplained = loose
    for spell in spells:
        if spell.state != "well":
            unexplained = [mark for mark in unexplained if not _may_lie_in(mark.at, spell)]
        if spell.state != "absent":
            continue
        first_seen = spell.began.latest if spell.began else first_poll
        last_seen = spell.ended.earliest if spell.ended else last_poll
        began, ended = _timed(spell.began, loose, is_beginning=True), _timed(spell.ended, loose, is_beginning=False)
        # The log's outages that a poll of this spell may have fallen into.
        low, high = bisect_left(ends, first_seen - _SLACK), bisect_right(beginnings, last_seen + _SLACK)
        if low >= high:
            absences.append(Spell("absent", began, ended))
        else:
            # Where the polls saw more of it than the log has, they are believed.
            if beginnings[low] > first_seen + _SLACK:
                absences[low] = absences[low]._replace(began=began)
            if ends[high - 1] < last_seen - _SLACK:
                absences[high - 1] = absences[high - 1]._replace(ended=ended)
    return absences, unexplained


def _was_seen_well(began: datetime, ended: datetime, spells: list[Spell], polls: list[datetime]) -> bool:
    """Return whether a poll well inside this stretch found the thing working."""
    for spell in spells:
        if spell.state == "well" and spell.is_conclusive:
            start = max(began + _SLACK, spell.began.latest) if spell.began else began + _SLACK
            end = min(ended - _SLACK, spell.ended.earliest) if spell.ended else ended - _SLACK
            if start <= end and bisect_left(polls, start) < bisect_right(polls, end):
                return True
    return False


def _timed(edge: Edge | None, marks: list[Mark], *, is_beginning: bool) -> Edge | None:
    """Return the edge at the time of the mark that fits it, or as it is if none does."""
    for mark in reversed(marks) if is_beginning else marks:
        if edge and mark.is_beginning == is_beginning and edge.earliest - _SLACK <= mark.at <= edge.latest + _SLACK:
            return Edge(mark.at, mark.at)
    return edge


def _may_lie_in(moment: datetime, spell: Spell) -> bool:
    is_after_start = not spell.began or moment >= spell.began.earliest - _SLACK
    return is_after_start and (not spell.ended or moment <= spell.ended.latest + _SLACK)
