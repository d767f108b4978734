"""Counts changes by sort, and picks the sorts that are too common to list.

A sort is a kind with a field or an op, such as device firmware or client added. A tally is the count of one sort. A
bulk is a sort that an answer sums up in a note, in place of its rows.
"""

from collections import Counter
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.query.sql_builder import Source, Sql, compose, fetch
from analysis.text.lists import format_list_in_summary, may_hold_list, parse_list
from store.catalogue import outage_steps

# Sorts of state change are counted instead of listed until no more rows than this are left.
_ROWS_ON_A_SCREEN = 30
# A sort with no more changes than this is always listed.
_BULK_THRESHOLD = 5
# No more sorts than this are summed up in notes. Any further ones are listed row by row.
_MAX_BULKS = 8
_MAX_VALUE_LENGTH = 40


class Tally(NamedTuple):
    """How many changes there are of one sort, such as 12 of a device's firmware."""

    significance: str
    category: str
    kind: str
    # The field, such as firmware; or, where there is none, the op, such as added.
    what: str
    changes: int
    # Whether they begin and end outages. Those are listed however many there are.
    is_of_outages: bool


class Bulk(NamedTuple):
    """A sort of state change that is too common to list, with its changes counted in three ways."""

    tally: Tally
    by_entity_name: Counter[str]
    by_place: Counter[str]
    by_new_value: Counter[str]


def tally_changes(context: Context, source: Source) -> list[Tally]:
    """Return how many changes a source has of each sort, commonest first.

    `source` is the SQL that selects the changes. A sort is a kind with the field that was edited, as in device
    firmware, or else with the op, as in client added.
    """
    rows = fetch(
        context.snapshot,
        t"SELECT significance, category, kind, field, op, count(*) AS changes FROM {source} "
        t"GROUP BY ALL ORDER BY changes DESC, kind, field, op",
    )
    outage_fields = outage_steps(context.snapshot.kinds)
    tallies = []
    for significance, category, kind, field, op, changes in rows:
        is_of_outages = (kind, field) in outage_fields
        tallies.append(Tally(significance, category, kind, field or op, changes, is_of_outages))
    return tallies


def count_by_category(tallies: list[Tally], significances: list[str]) -> Counter[str]:
    """Count the changes of these significances (notable, routine, upgrade), as in {"config": 3, "state": 12}."""
    totals: Counter[str] = Counter()
    for tally in tallies:
        if tally.significance in significances:
            totals[tally.category] += tally.changes
    return totals


def find_bulks(context: Context, source: Source, tallies: list[Tally], significances: list[str]) -> list[Bulk]:
    """Return the sorts of state change to sum up in notes (bulks), so that the other changes fit on a screen.

    The commonest go first. Changes of configuration, outages and sorts with few changes are always listed instead.

    `tallies` are the source's, commonest first. `significances` are those that the answer lists, such as ["notable"].
    """
    rows_left = count_by_category(tallies, significances).total()
    bulks: list[Bulk] = []
    for tally in tallies:
        if rows_left <= _ROWS_ON_A_SCREEN or len(bulks) == _MAX_BULKS:
            break
        may_be_counted = tally.category == "state" and tally.significance in significances and not tally.is_of_outages
        if may_be_counted and tally.changes > _BULK_THRESHOLD:
            bulks.append(_count_bulk(context, source, tally))
            rows_left -= tally.changes
    return bulks


def without_bulks(source: Source, bulks: list[Bulk]) -> Source:
    """Return the source without the changes that the bulks count."""
    for bulk in bulks:
        source = source.and_(t"NOT ({_of_state_changes(bulk.tally)})")
    return source


def _of_state_changes(tally: Tally) -> Sql:
    """Return the condition for the state changes of a tally's sort."""
    return compose(t"category = 'state' AND kind = {tally.kind} AND coalesce(field, op) = {tally.what}")


def _count_bulk(context: Context, source: Source, tally: Tally) -> Bulk:
    """Return a sort of state change, counted by entity, by place and by new value."""
    rows = fetch(
        context.snapshot,
        t"SELECT controller, site, name, if(op = 'changed', coalesce(new_value, 'none'), NULL), count(*) "
        t"FROM {source.and_(_of_state_changes(tally))} GROUP BY ALL ORDER BY ALL",
    )
    may_be_list = may_hold_list(context.snapshot.kinds[tally.kind], tally.what)
    bulk = Bulk(tally, Counter(), Counter(), Counter())
    for controller, site, name, new_value, count in rows:
        bulk.by_entity_name[name] += count
        bulk.by_place[context.place_name({"controller": controller, "site": site})] += count
        if new_value:
            members = parse_list(new_value) if may_be_list else None
            shown_value = new_value if members is None else format_list_in_summary(members)
            bulk.by_new_value[shown_value[:_MAX_VALUE_LENGTH]] += count
    return bulk
