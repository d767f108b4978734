"""When things happened: a lane for each controller, and the entries behind its marks."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from analysis.answers.question import Row
from analysis.changes.rows import in_a_line, made_at, when
from analysis.query.freshness import blind_spans
from analysis.text.times import format_time
from store.event_marks import OUTAGE_STEPS
from yesternet.report.charts import TimeAxis
from yesternet.report.scope import Scope

# However much happened, a lane has no more marks of a sort than this.
_SLOTS = 72


class Entry(NamedTuple):
    at: datetime
    when: str
    controller: str
    place: str
    # config, state or alert.
    sort: str
    subject: str
    text: str
    # Whether a device or a WAN went down or came back.
    is_of_an_outage: bool = False


@dataclass
class Lane:
    # By sort and position: how many.
    marks: Counter[tuple[str, float]] = field(default_factory=Counter)
    # Each from and to a position.
    blind: set[tuple[float, float]] = field(default_factory=set)


def entries_of(scope: Scope, changes: list[Row], events: list[Row]) -> list[Entry]:
    """Newest first."""
    entries = []
    for row in changes:
        subject = f"{row['kind'].replace('_', ' ')} {row['name']}"
        entries.append(
            Entry(
                *(made_at(row), when(scope.context, row), row["controller"], scope.context.place_name(row)),
                *(row["category"], subject, in_a_line(row)),
                is_of_an_outage=(row["kind"], row["field"]) in OUTAGE_STEPS,
            )
        )
    for row in events:
        # Reboots are among the changes.
        if row["type"] != "reboot":
            at, place = row["occurred_at"], scope.context.place_name(row)
            shown = format_time(at, scope.context.now)
            entries.append(Entry(at, shown, row["controller"], place, "alert", row["severity"], row["message"]))
    return sorted(entries, key=lambda entry: entry.at, reverse=True)


def most_telling(entries: list[Entry], count: int) -> list[Entry]:
    """Return at most `count` entries, newest first. Outages are kept before anything else."""
    kept = sorted(entries, key=lambda entry: not entry.is_of_an_outage)[:count]
    return sorted(kept, key=lambda entry: entry.at, reverse=True)


def lanes_of(scope: Scope, entries: list[Entry], axis: TimeAxis) -> dict[str, Lane]:
    selection = scope.selection
    lanes = {controller: Lane() for controller in sorted({feed.controller for feed in selection.feeds})}
    for entry in entries:
        slot = min(int(axis.position(entry.at) / 100 * _SLOTS), _SLOTS - 1)
        lanes[entry.controller].marks[entry.sort, round((slot + 0.5) / _SLOTS * 100, 1)] += 1
    for controller, start, end in blind_spans(scope.context, selection, axis.start, axis.end):
        lanes[controller].blind.add((round(axis.position(start), 1), round(axis.position(end), 1)))
    return lanes
