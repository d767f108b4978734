"""Changes that are counted instead of listed."""

from collections import Counter
from typing import NamedTuple

from analysis.answers.question import Context
from analysis.query.sql import Source
from analysis.text.phrases import counted, listed
from store.event_marks import OUTAGE_STEPS

# Where there is more than a screen, a sort of state change that is this common is counted instead.
_SCREEN, _BULK = 30, 5
# Any further sorts are listed row by row.
_MAX_BULKS = 8
# By kind and field: the changes that tell of an outage, which are listed however many there are.


class Tally(NamedTuple):
    significance: str
    category: str
    kind: str
    # The field, or else the op.
    what: str
    changes: int

    @property
    def is_of_outages(self) -> bool:
        return (self.kind, self.what) in OUTAGE_STEPS


def tally_of(context: Context, source: Source) -> list[Tally]:
    """Count the changes of a FROM and WHERE clause by sort, commonest first."""
    groups = context.snapshot.rows(
        f"SELECT significance, category, kind, field, op, count(*) FROM {source.text} "
        "GROUP BY ALL ORDER BY 6 DESC, 3, 4, 5",
        source.parameters,
    )
    return [Tally(*group, field or op, count) for *group, field, op, count in groups]  # type: ignore[call-arg]


def by_category(tally: list[Tally], shown: list[str]) -> Counter[str]:
    """Count the changes of the shown significances by category."""
    totals: Counter[str] = Counter()
    for group in tally:
        if group.significance in shown:
            totals[group.category] += group.changes
    return totals


def bulks_of(tally: list[Tally], shown: list[str]) -> list[Tally]:
    """Return the commonest sorts of state change, until the rest fits on a screen."""
    left = by_category(tally, shown).total()
    bulks = []
    for group in tally:
        may_be_counted = group.category == "state" and group.significance in shown and not group.is_of_outages
        if may_be_counted and left > _SCREEN and group.changes > _BULK:
            bulks.append(group)
            left -= group.changes
    return bulks[:_MAX_BULKS]


def bulk_note(context: Context, source: Source, bulk: Tally) -> str:
    """Say how many changes of one sort were left out, of what, where and to which values."""
    own = source.and_("category = 'state' AND kind = ? AND coalesce(field, op) = ?", bulk.kind, bulk.what)
    names, places, values = Counter[str](), Counter[str](), Counter[str]()
    for controller, site, name, value, count in context.snapshot.rows(
        "SELECT controller, site, name, if(op = 'changed', coalesce(new_value, 'none'), NULL), count(*) "
        f"FROM {own.text} GROUP BY ALL ORDER BY ALL",
        own.parameters,
    ):
        names[name] += count
        places[context.place_name({"controller": controller, "site": site})] += count
        if value:
            values[value[:40]] += count
    note = f"Too many to list (kind={bulk.kind} field={bulk.what} does): {bulk.changes} {bulk.kind} {bulk.what}"
    if values:
        note += f"; to {_commonest(values)}"
    return f"{note}; in {_commonest(places)}; of {listed((name for name, _ in names.most_common()), 6)}."


def _commonest(counts: Counter[str]) -> str:
    return listed((f"{name} ({count})" for name, count in counts.most_common()), 3)


def counted_notes(tally: list[Tally], shown: list[str]) -> list[str]:
    """Say how many routine changes, and changes that came with an upgrade, are not listed."""
    notes, unlisted = [], [group for group in tally if group.significance not in shown]
    if routine := [group for group in unlisted if group.significance == "routine"]:
        parts = listed((f"{group.changes} {group.kind} {group.what}" for group in routine), 6)
        notes.append(f"Routine changes, counted but not listed (include=routine): {parts}.")
    if upgraded := sum(group.changes for group in unlisted if group.significance == "upgrade"):
        notes.append(
            f"{counted(upgraded, 'setting')} came or went with a controller upgrade (include=upgrade lists them)."
        )
    return notes
