"""The queries behind `find`: which entities match a text, an address or a port, and in what order.

A span is a range of addresses or ports. The column `search` has all of a version's searchable text, in lower case.
"""

import json
import re
from datetime import datetime
from typing import NamedTuple

from analysis.answers.answer import Row
from analysis.answers.context import Context
from analysis.query.address_and_port_sql import SPAN_SIZE, covers, has_overlap, overlapping_spans, unsigned_128
from analysis.query.address_and_port_terms import Sought, fragment_pattern
from analysis.query.entity_rows import BY_NAME, load_entities
from analysis.query.object_search import Closeness, enclosing_groups, objects_holding
from analysis.query.paging import Page
from analysis.query.point_in_time import versions_at
from analysis.query.selection import Selection
from analysis.query.sql_builder import Sql, compose, fetch, in_, not_, or_
from analysis.query.text_search import containing_text, in_search_column
from analysis.text.letter_case import fold, folded_sql
from store.addresses import Span, format_address, parse_mac
from store.catalogue import texts_of

# A group of ports is ranked as if it had every port, which puts it after whatever has the port itself.
_PORT_GROUP_CLOSENESS = Closeness(size=65535, depth=1)


class Search(NamedTuple):
    """What matches, and an ORDER BY clause that puts the best match first."""

    condition: Sql
    order: Sql
    # What matches if nothing meets `condition`.
    fallback: Sql | None = None


def load_matches(
    context: Context, search: Search, where: Sql, at: datetime | None, limit: int, offset: int
) -> Page[Row]:
    """Return a page of the entities that a search finds among those that meet a condition."""
    page = load_entities(context, where.and_(search.condition), at, search.order, limit, offset)
    if not page.total and search.fallback:
        page = load_entities(context, where.and_(search.fallback), at, search.order, limit, offset)
    return page


def search_for_text(text: str) -> Search:
    """Return the search for a text. What has it as its name comes first, then what has it in its name."""
    # The column `search` holds an entity's searchable texts.
    condition = in_search_column(text)
    # A MAC need not be tested as a key: `search` has it too, and one column is much quicker to test than two.
    if not parse_mac(text):
        condition = or_([t"key = {text}", condition])
    folded_text = fold(text)
    name_sql = Sql("lower(name)" if text.isascii() else folded_sql("name", folded_text))
    # False sorts first, so each test is written as its opposite.
    order = compose(t"{name_sql} <> {folded_text}, NOT contains({name_sql}, {folded_text}), {BY_NAME:sql}")
    # Part of an IPv4 address, such as 192.168.1, gets no fallback, which would find it in 192.168.10.5.
    if fragment_pattern(text):
        return Search(condition, order)
    # The fallback is tried only if nothing matches. It finds parts such as ports, which are named after their device
    # and would otherwise crowd the results.
    return Search(condition, order, fallback=containing_text("name", text))


def search_for_address(context: Context, groups_where: Sql, at: datetime | None, span: Span, text: str) -> Search:
    """Return the search for an address, network or range, which was typed as `text`.

    It also finds the address groups that contain it, among the entities that meet `groups_where`.
    """
    # An address may also be written in a name or a note.
    # `size` counts the addresses beyond the first.
    is_one_ipv4_address = span.family == 4 and span.size == 0
    if is_one_ipv4_address:
        address = format_address(span)
        # Not inside a longer address, such as 10.0.0.1 in 10.0.0.15. A full stop may follow it.
        whole_address = rf"(^|[^0-9.]){re.escape(address)}($|[^0-9.]|\.($|[^0-9]))"
        is_written = compose(t"contains(search, {address}) AND regexp_matches(search, {whole_address})")
    else:
        is_written = compose(t"name = {text}")
    groups = {}
    # Skip the query if there are no address objects. The counts are of now, so a past time always needs it.
    if at or context.snapshot.entity_counts["address_object"]:
        groups = enclosing_groups(context, groups_where, at, span)
    return _search_for_span(span, is_written, groups)


def search_for_port(context: Context, selection: Selection, at: datetime | None, port: Sought, text: str) -> Search:
    """Return the search for a port or a range of them, perhaps in one protocol, which was typed as `text`.

    It also finds the port groups that hold it. They all get one rank, after whatever has the port itself.
    """
    groups = {}
    # Skip the query if there are no port objects. The counts are of now, so a past time always needs it.
    if at or context.snapshot.entity_counts["port_object"]:
        controllers = {feed.controller for feed in selection.feeds}
        objects = objects_holding(context, controllers, at, port).values()
        groups = {stand_in.entity_id: _PORT_GROUP_CLOSENESS for stand_in in objects if stand_in.is_group}
    # Digits also occur inside every address, so apart from ports they are looked for in names alone.
    is_written = or_([t"contains(lower(name), {text.lower()})", t"key = {text}"])
    search = _search_for_span(port.span, is_written, groups)
    if not port.protocol:
        return search
    has_other_protocol = in_("entity_id", _ids_with_other_protocol(context, selection.where, at, port))
    return Search(search.condition.and_(not_(has_other_protocol)), search.order)


def _search_for_span(span: Span, is_written: Sql, groups: dict[int, Closeness]) -> Search:
    """Return the search for what overlaps a span, has it written in its text, or is one of the groups around it.

    `is_written` is the condition that an entity has it in its text. `groups` is keyed by entity id.
    """
    conditions = [has_overlap(span), is_written]
    if groups:
        conditions.append(Sql(f"entity_id IN ({', '.join(str(entity_id) for entity_id in groups)})"))
    return Search(or_(conditions), Sql(f"{_closest_first(span, groups)}, online DESC, {BY_NAME}"))


def _closest_first(span: Span, groups: dict[int, Closeness]) -> str:
    """Return an ORDER BY list that puts the tightest match first, such as a host, its group, a /24 and then a /16.

    What contains the span comes first, smallest first. What lies inside the span follows, in address order.
    `groups` are the object groups that hold the span through a member, by entity id, with that member's size and depth.
    """
    # Each of an entity's own spans is called `s`. Pairs sort by their first number, and then by their second.
    rank_of_span = f"CASE WHEN {covers(span)} THEN (0, {SPAN_SIZE}) ELSE (1, s.low) END"
    rank = f"list_min(list_transform({overlapping_spans(span)}, lambda s: {rank_of_span}))"
    if not groups:
        return rank
    # A group ranks as its member that holds the span, and follows that member.
    group_ranks = []
    group_depths = []
    for entity_id, closeness in groups.items():
        group_ranks.append(f"WHEN {entity_id:d} THEN (0, {unsigned_128(closeness.size)})")
        group_depths.append(f"WHEN {entity_id:d} THEN {closeness.depth:d}")
    rank_key = f"CASE entity_id {' '.join(group_ranks)} ELSE {rank} END"
    depth_key = f"CASE entity_id {' '.join(group_depths)} ELSE 0 END"
    return f"{rank_key}, {depth_key}"


def _ids_with_other_protocol(context: Context, where: Sql, at: datetime | None, port: Sought) -> list[int]:
    """Return the ids of the entities that have the port only in another protocol. Stored spans do not say in which."""
    source = versions_at(where.and_(has_overlap(port.span)), at)
    ids = []
    for entity_id, kind, fields_json in fetch(context.snapshot, t"SELECT entity_id, kind, fields FROM {source}"):
        fields = json.loads(fields_json)
        port_columns = [column for column in context.snapshot.kinds[kind].searchable if column.role == "ports"]
        values = [*texts_of(fields.get(column.name)) for column in port_columns]
        has_port = any(port.is_in(value) for value in values)
        if not has_port or not port.fits_protocol(fields.get("protocol")):
            ids.append(entity_id)
    return ids
