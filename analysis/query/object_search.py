"""The objects that stand for an address or port, directly or through any depth of groups.

Every site of a controller is searched, since a rule or a group may use its parent domain's objects.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.query.address_and_port_sql import SPAN_SIZE, containing_spans, has_overlap
from analysis.query.address_and_port_terms import Sought
from analysis.query.nested_groups import Link, walk_groups
from analysis.query.point_in_time import versions_at
from analysis.query.sql_builder import Sql, fetch, has_fields, in_, or_
from store.addresses import Span
from store.catalogue import Holds, kinds_with

# A port object that names TCP or UDP but lists no ports.
_HAS_EVERY_PORT = Sql(
    "(fields->>'protocol') IN ('tcp', 'udp', 'tcp_udp') AND coalesce(json_array_length(fields, 'ports'), 0) = 0"
)
# Beyond this many keys, reading every group is quicker than looking for each key in each.
_MAX_SEARCHED_KEYS = 50

# A controller, and an object's key there.
type ObjectKey = tuple[str, str]


class HoldingObject(NamedTuple):
    """Something that a rule can name in place of an address or a port, such as an object, a network or a zone."""

    entity_id: int
    controller: str
    key: str
    name: str
    is_group: bool


class Closeness(NamedTuple):
    """How closely a group fits an address that it holds. These sort by size and then by depth, the closest first."""

    # The `Span.size` of the smallest object in the group that holds the address: 0 for a host, 255 for a /24.
    size: int
    # 1 if that object is a direct member of the group, 2 if it is in a group inside it, and so on.
    depth: int


def holder_kinds(context: Context, holds: Holds) -> tuple[str, ...]:
    """Return the kinds that a rule can name in place of addresses, or in place of ports."""
    return kinds_with(context.snapshot.kinds, lambda kind: kind.in_rules_as == holds)


def objects_holding(
    context: Context, controllers: Collection[str], at: datetime | None, sought: Sought
) -> dict[ObjectKey, HoldingObject]:
    """Return the objects that hold any of the addresses or ports, and all the groups around those objects.

    The result is keyed by (controller, key).
    """
    holds_it = has_overlap(sought.span)
    if sought.is_port:
        where = in_("controller", controllers).and_in("kind", holder_kinds(context, "ports"))
        holds_it = or_([holds_it, _HAS_EVERY_PORT])
    else:
        where = in_("controller", controllers).and_in("kind", holder_kinds(context, "addresses"))
    source = versions_at(where.and_(holds_it), at)
    rows = fetch(context.snapshot, t"SELECT entity_id, controller, key, name, fields->>'protocol' FROM {source}")
    found = {
        (controller, key): HoldingObject(entity_id, controller, key, name, is_group=False)
        for entity_id, controller, key, name, protocol in rows
        if sought.fits_protocol(protocol)
    }
    if not found:
        return {}

    # A wide network overlaps thousands of objects, so every group is read once, ahead of the walk.
    # Any port object may list others, and a zone stands for the networks that it lists, so all of those are read.
    may_have_members = or_([Sql("kind IN ('port_object', 'zone')"), Sql(has_fields(type="group"))])
    links_by_member = defaultdict(list)
    for link in _links_to_groups(context, where.and_(may_have_members), at):
        links_by_member[link.from_key].append(link)

    def links_from(keys: Collection[ObjectKey]) -> list[Link[ObjectKey, HoldingObject]]:
        return [*links_by_member.get(key, ()) for key in keys]

    # Each group is wanted once, no matter which of the objects leads to it.
    for reached in walk_groups(found, links_from, once_per_origin=False):
        group = reached.entity
        found.setdefault((group.controller, group.key), group)
    return found


def enclosing_groups(context: Context, where: Sql, at: datetime | None, span: Span) -> dict[int, Closeness]:
    """Return, by entity id, the address groups with a member, at any depth, that holds the whole span.

    Each comes with the size and the depth of its closest such member; a smaller one is closer. A group is left out if
    one of its own literal addresses fits the span at least as closely. `where` selects the entities to search.
    """
    address_objects = where.and_("kind = 'address_object'")
    sizes = _sizes_of_objects_around(context, address_objects, at, span)

    def links_from(keys: Collection[ObjectKey]) -> Iterator[Link[ObjectKey, HoldingObject]]:
        groups = address_objects.and_(has_fields(type="group"))
        # A group's `search` text has its members' keys, so this skips the groups that have none of these.
        searched_keys = sorted({key.casefold() for _, key in keys})
        if len(searched_keys) <= _MAX_SEARCHED_KEYS:
            groups = groups.and_(or_(t"contains(search, {key})" for key in searched_keys))
        return _links_to_groups(context, groups, at)

    closest: dict[int, Closeness] = {}
    for group, origin, through in walk_groups(sizes, links_from):
        closeness = Closeness(sizes[origin], depth=len(through) + 1)
        literal_size = sizes.get((group.controller, group.key))
        if literal_size is None or closeness.size < literal_size:
            closest[group.entity_id] = min(closeness, closest.get(group.entity_id, closeness))
    return closest


def _sizes_of_objects_around(context: Context, where: Sql, at: datetime | None, span: Span) -> dict[ObjectKey, int]:
    """Return the objects whose own addresses hold the whole span, each with the size of its smallest such run.

    A size is as in `Span.size`. Members do not count, only the addresses written in the object itself.
    """
    spans = containing_spans(span)
    source = versions_at(where.and_(t"len({spans:sql}) > 0"), at)
    rows = fetch(
        context.snapshot,
        t"SELECT controller, key, list_min(list_transform({spans:sql}, lambda s: {SPAN_SIZE:sql})) FROM {source}",
    )
    return {(controller, key): size for controller, key, size in rows}


def _links_to_groups(context: Context, where: Sql, at: datetime | None) -> Iterator[Link[ObjectKey, HoldingObject]]:
    """Yield a link from each member to its group, for the groups and zones that meet a condition.

    A group lists its members' keys in the column `members`, and a zone in `networks`.
    """
    rows = fetch(
        context.snapshot,
        t"SELECT entity_id, controller, key, name, coalesce(fields->'members', fields->'networks') "
        t"FROM {versions_at(where, at)}",
    )
    for entity_id, controller, key, name, members_json in rows:
        group = HoldingObject(entity_id, controller, key, name, is_group=True)
        for member in json.loads(members_json or "[]") or ():
            yield Link(from_key=(controller, member), identity=entity_id, entity=group, next_key=(controller, key))
