"""What refers directly to one entity, such as the clients of an access point."""

import json
from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.query.entity_identities import EntityIdentity, keys_ever_held
from analysis.query.point_in_time import versions_at
from analysis.query.sql_builder import compose, fetch, or_
from store.catalogue import texts_of


class Neighbour(NamedTuple):
    """An entity that refers to another."""

    kind: str
    name: str
    # Its column that holds the reference.
    column: str
    # If it is offline, the reference only tells where it was last.
    is_offline: bool


def find_neighbours(context: Context, entity: EntityIdentity, at: datetime | None) -> list[Neighbour]:
    """Return, in order of name, whatever referred to an entity in a declared column at a time."""
    # The columns that can refer to an entity of this kind, such as {"client": ["connected_to"]}.
    columns_by_kind: dict[str, list[str]] = {}
    for kind in context.snapshot.kinds.values():
        for reference in kind.references:
            if entity.kind in reference.refers_to:
                columns_by_kind.setdefault(kind.name, []).append(reference.name)
    if not columns_by_kind:
        return []

    # Looking for a key in the stored text is quick, and leaves few documents to parse.
    keys = keys_ever_held(context, entity)
    mentions_a_key = or_(t"contains(fields, {json.dumps(key, ensure_ascii=False)})" for key in keys)
    where = compose(t"controller = {entity.controller}").and_in("kind", columns_by_kind).and_(mentions_a_key)
    rows = fetch(context.snapshot, t"SELECT kind, name, fields FROM {versions_at(where, at)} ORDER BY name")

    neighbours = []
    for kind_name, name, fields_json in rows:
        fields = json.loads(fields_json)
        for column in columns_by_kind[kind_name]:
            if any(key in keys for key in texts_of(fields.get(column))):
                neighbours.append(Neighbour(kind_name, name, column, is_offline=fields.get("online") is False))
    return neighbours
