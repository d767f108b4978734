"""The objects that stand for an address or port, directly or through any depth of groups."""

import json
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from analysis.answers.question import Context
from analysis.query.entities import versions_at
from analysis.query.search_terms import Sought
from analysis.query.span_sql import overlapping
from analysis.query.sql import Sql, has_fields

ADDRESS_HOLDERS = ("address_object", "network", "client", "zone")
PORT_HOLDERS = ("port_object",)
_HAS_EVERY_PORT = (
    "(fields->>'protocol') IN ('tcp', 'udp', 'tcp_udp') AND coalesce(json_array_length(fields, 'ports'), 0) = 0"
)


class StandIn(NamedTuple):
    """Something that a rule can name in place of an address or a port."""

    entity_id: int
    controller: str
    key: str
    name: str
    is_group: bool


def stand_ins(
    context: Context, controllers: Collection[str], at: datetime | None, sought: Sought
) -> dict[tuple[str, str], StandIn]:
    """Return them by controller and key. Every site is searched, since a rule may use its parent domain's objects."""
    where = Sql("true").and_in("controller", controllers)
    holds_it = f"len({overlapping(sought.span)}) > 0"
    if sought.is_port:
        where = where.and_in("kind", PORT_HOLDERS)
        direct = versions_at(where.and_(f"{holds_it} OR {_HAS_EVERY_PORT}"), at)
    else:
        where = where.and_in("kind", ADDRESS_HOLDERS)
        direct = versions_at(where.and_(holds_it), at)
    rows = context.snapshot.rows(
        f"SELECT entity_id, controller, key, name, fields->>'protocol' FROM {direct.text}", direct.parameters
    )
    pending = [
        StandIn(entity_id, controller, key, name, is_group=False)
        for entity_id, controller, key, name, protocol in rows
        if sought.fits_protocol(protocol)
    ]
    groups_of = _groups_by_member(context, where, at) if pending else {}
    found: dict[tuple[str, str], StandIn] = {}
    while pending:
        stand_in = pending.pop()
        identity = stand_in.controller, stand_in.key
        if identity not in found:
            found[identity] = stand_in
            pending += groups_of.get(identity, ())
    return found


def _groups_by_member(context: Context, where: Sql, at: datetime | None) -> dict[tuple[str, str], list[StandIn]]:
    source = versions_at(where.and_(f"kind IN ('port_object', 'zone') OR {has_fields(type='group')}"), at)
    groups = defaultdict(list)
    for entity_id, controller, key, name, members in context.snapshot.rows(
        f"SELECT entity_id, controller, key, name, coalesce(fields->'members', fields->'networks') FROM {source.text}",
        source.parameters,
    ):
        group = StandIn(entity_id, controller, key, name, is_group=True)
        for member in json.loads(members or "[]") or ():
            groups[controller, member].append(group)
    return groups
