"""What matched a search at other times than the one asked about, for the notes of an answer that found nothing."""

from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.query.address_and_port_sql import has_exactly
from analysis.query.point_in_time import valid_at
from analysis.query.sql_builder import EVERYTHING, Sql, fetch
from analysis.text.phrases import listed
from analysis.text.times import format_time, format_window
from store.addresses import address_span

_MAX_MATCHES_IN_A_NOTE = 4


class MatchAtOtherTime(NamedTuple):
    """An entity, with when it first and last met a condition. There is no end while it still does."""

    kind: str
    name: str
    start: datetime
    end: datetime | None


def matches_at_other_times(context: Context, where: Sql, at: datetime | None) -> list[MatchAtOtherTime]:
    """Return the entities that met a condition at some time but not at this one, the latest first."""
    # The SQL test that a version was in force at `at` (None is now). "thing" is the table's alias below.
    held_at_that_time = valid_at(EVERYTHING, at, "thing")
    rows = fetch(
        context.snapshot,
        t"""
        SELECT kind, arg_max(name, valid_from) AS last_name, min(valid_from),
            if(bool_or(valid_to IS NULL), NULL, max(valid_to)) AS ended_at
        FROM internal.version thing
        WHERE {where}
        GROUP BY entity_id, kind
        HAVING NOT bool_or({held_at_that_time})
        ORDER BY ended_at DESC NULLS FIRST, kind, last_name
        """,
    )
    return [MatchAtOtherTime(*row) for row in rows]


def past_holder_notes(context: Context, where: Sql, address: str, at: datetime | None = None) -> list[str]:
    """Return a note on what had exactly this address, network or range at other times, but not at this one."""
    span = address_span(address)
    if not span:
        return []
    # Reading spans is slow, and most old versions are those of clients and ports, so a quicker test comes first.
    # `size` counts the addresses beyond the first.
    is_one_address = span.size == 0
    if is_one_address and span.family == 4:
        where = where.and_(t"contains(search, {address})")
    elif is_one_address:
        where = where.and_in("kind", kinds_with_addresses(context))
    else:
        # A network or a range, which a client never has.
        where = where.and_in("kind", kinds_with_addresses(context) - {"client"})

    matches = matches_at_other_times(context, where.and_(has_exactly(span)), at)
    if not matches:
        return []
    holders = [f"{match.kind} {match.name} {_describe_period(context, match)}" for match in matches]
    note = f"At other times it was the address of: {listed(holders, _MAX_MATCHES_IN_A_NOTE)}."
    if len(holders) > _MAX_MATCHES_IN_A_NOTE:
        note += " Give `at`, or use sql on the _history views, for the rest."
    return [note]


def kinds_with_addresses(context: Context) -> set[str]:
    """Return the kinds that have a column of addresses."""
    kinds = context.snapshot.kinds.values()
    return {kind.name for kind in kinds if any(column.role == "address" for column in kind.searchable)}


def _describe_period(context: Context, match: MatchAtOtherTime) -> str:
    """Return "in" and the window in which an entity matched, or "since" and its start if it still does."""
    if match.end:
        return f"in {format_window(match.start, match.end, context.now)}"
    return f"since {format_time(match.start, context.now)}"
