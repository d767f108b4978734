"""The section Timeline: a lane for each controller, and the changes and alerts behind its marks."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.changes.events import LoggedEvent, find_events
from analysis.changes.wording import describe_change, format_between
from analysis.query.gaps import blind_spans
from analysis.text.times import format_time
from yesternet.report.scope import Scope
from yesternet.report.time_axis import TimeAxis

# A lane is divided into this many equal slots of time. However much happened in one, it has at most one mark of each
# category.
_SLOTS = 72


class Entry(NamedTuple):
    """One change or alert."""

    at: datetime
    # Its time as the page shows it. For a change, that may be the two times between which it was made.
    when: str
    controller: str
    place: str
    # config, state or alert.
    category: str
    subject: str
    text: str
    # Whether a device or a WAN went down or came back.
    is_outage_step: bool = False


class Mark(NamedTuple):
    """A mark in a lane, which stands for the entries of one category in one slot."""

    category: str
    position: float


class BlindSpot(NamedTuple):
    """A stretch of a lane in which something went unseen, from one position to another."""

    left: float
    right: float


@dataclass
class Lane:
    """One controller's line in the timeline."""

    # How many entries each mark stands for.
    marks: Counter[Mark] = field(default_factory=Counter)
    blind_spots: set[BlindSpot] = field(default_factory=set)


def entries_of(scope: Scope, changes: list[Change]) -> list[Entry]:
    """Return an entry for each of these changes, and for each warning or error in the logs, newest first."""
    entries = [_change_entry(scope.context, change) for change in changes]
    for event in find_events(scope.context, scope.selection, scope.window, severity="warning").events:
        # Reboots are among the changes already.
        if event.type != "reboot":
            entries.append(_alert_entry(scope.context, event))
    return _newest_first(entries)


def most_important(entries: list[Entry], count: int) -> list[Entry]:
    """Return at most `count` of the entries, newest first. Outages are kept before anything else.

    `entries` must be newest first, so that the oldest are the ones that are dropped.
    """
    outages = [entry for entry in entries if entry.is_outage_step]
    others = [entry for entry in entries if not entry.is_outage_step]
    return _newest_first((outages + others)[:count])


def lanes_of(scope: Scope, entries: list[Entry], axis: TimeAxis) -> dict[str, Lane]:
    """Return each controller's lane, by the controller's name."""
    selection = scope.selection
    controllers = sorted({feed.controller for feed in selection.feeds})
    lanes = {controller: Lane() for controller in controllers}
    for entry in entries:
        # A lane is divided into slots of time. A slot's entries of one category share a mark, which counts them.
        mark = Mark(entry.category, _middle_of_slot(axis.position(entry.at)))
        lanes[entry.controller].marks[mark] += 1
    for controller, start, end in blind_spans(scope.context, selection, axis.start, axis.end):
        blind_spot = BlindSpot(round(axis.position(start), 1), round(axis.position(end), 1))
        lanes[controller].blind_spots.add(blind_spot)
    return lanes


def _change_entry(context: Context, change: Change) -> Entry:
    """Return the entry for a change."""
    return Entry(
        at=change.made_at,
        when=format_between(change.earliest_at, change.latest_at, context.now),
        controller=change.controller,
        place=context.place_name(change.place),
        category=change.category,
        subject=f"{change.kind.replace('_', ' ')} {change.name}",
        text=describe_change(context, change),
        is_outage_step=change.is_outage_step,
    )


def _alert_entry(context: Context, event: LoggedEvent) -> Entry:
    """Return the entry for a warning or an error in a controller's log."""
    return Entry(
        at=event.occurred_at,
        when=format_time(event.occurred_at, context.now),
        controller=event.controller,
        place=context.place_name(event.place),
        category="alert",
        subject=event.severity,
        text=event.message,
    )


def _newest_first(entries: list[Entry]) -> list[Entry]:
    """Return the entries sorted by their time, the latest first."""
    return sorted(entries, key=lambda entry: entry.at, reverse=True)


def _middle_of_slot(position: float) -> float:
    """Return the position of the middle of the slot in which a position lies. Both are percentages."""
    slot = min(int(position / 100 * _SLOTS), _SLOTS - 1)
    return round((slot + 0.5) / _SLOTS * 100, 1)
