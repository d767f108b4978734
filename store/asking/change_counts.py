"""Changes that are counted instead of listed."""

from collections import Counter
from typing import NamedTuple

from store.asking.question import Context
from store.asking.selection import Sql
from store.wording import counted, listed

# Where there is more than a screen, a sort of state change that is this common is counted instead.
_SCREEN, _BULK = 30, 5
_MOST_BULKS = 8


class Tally(NamedTuple):
    significance: str
    category: str
    kind: str
    # The field, or else the op.
    what: str
    changes: int


def tally_of(context: Context, source: Sql) -> list[Tally]:
    groups = context.snapshot.rows(
        f"SELECT significance, category, kind, field, op, count(*) FROM {source.text} "
        "GROUP BY ALL ORDER BY 6 DESC, 3, 4, 5",
        source.parameters,
    )
    return [Tally(*group, field or op, count) for *group, field, op, count in groups]  # type: ignore[call-arg]


def by_category(tally: list[Tally], shown: list[str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for group in tally:
        totals[group.category] += group.changes * (group.significance in shown)
    return totals


def bulks_of(tally: list[Tally], shown: list[str]) -> list[Tally]:
    """The commonest sorts of state change, until the rest fits."""
    left, bulks = by_category(tally, shown).total(), []
    for group in tally:
        if left > _SCREEN and group.changes > _BULK and group.category == "state" and group.significance in shown:
            bulks.append(group)
            left -= group.changes
    return bulks[:_MOST_BULKS]


def bulk_note(context: Context, source: Sql, bulk: Tally) -> str:
    own = source.also("category = 'state' AND kind = ? AND coalesce(field, op) = ?", bulk.kind, bulk.what)
    names = context.snapshot.rows(
        f"SELECT arg_max(name, observed_at) FROM {own.text} GROUP BY entity_id ORDER BY count(*) DESC, 1",
        own.parameters,
    )
    return (
        f"Too many to list (kind={bulk.kind} field={bulk.what} does): {bulk.changes} {bulk.kind} {bulk.what}, "
        f"of {listed((name for (name,) in names), 6)}."
    )


def counted_notes(tally: list[Tally], shown: list[str]) -> list[str]:
    notes, unlisted = [], [group for group in tally if group.significance not in shown]
    if routine := [group for group in unlisted if group.significance == "routine"]:
        parts = listed((f"{group.changes} {group.kind} {group.what}" for group in routine), 6)
        notes.append(f"Routine changes, counted but not listed (include=routine): {parts}.")
    if upgraded := sum(group.changes for group in unlisted if group.significance == "upgrade"):
        notes.append(
            f"{counted(upgraded, 'setting')} came or went with a controller upgrade (include=upgrade lists them)."
        )
    return notes
