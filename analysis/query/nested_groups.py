"""Groups that hold an address through other objects. They are worked out when asked, so an edit stays one change."""

import json
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from analysis.answers.question import Context
from analysis.query.entities import versions_at
from analysis.query.sql import Sql, has_fields

# Beyond this many keys, reading every group is quicker than looking for each key in each.
_MOST_SEARCHED_KEYS = 50


class Holder(NamedTuple):
    controller: str
    key: str
    # Of the smallest thing in it that holds the address.
    size: int
    # Groups between it and that thing, counting itself.
    depth: int


def enclosing_groups(context: Context, where: Sql, at: datetime | None, holders: list[Holder]) -> dict[int, Holder]:
    """By entity id. Members are looked for in every site, since a group may hold its parent domain's objects."""
    reached = {(holder.controller, holder.key): holder for holder in holders}
    groups: dict[int, Holder] = {}
    while holders:
        candidates = where.and_("kind = 'address_object' AND " + has_fields(type="group"))
        if len(keys := sorted({holder.key.casefold() for holder in holders})) <= _MOST_SEARCHED_KEYS:
            candidates = candidates.and_(" OR ".join(["contains(search, ?)"] * len(keys)), *keys)
        source, inner = versions_at(candidates, at), defaultdict(list)
        for entity_id, controller, key, members in context.snapshot.rows(
            f"SELECT entity_id, controller, key, fields->'members' FROM {source.text}", source.parameters
        ):
            for member in json.loads(members or "[]") or ():
                if holder := reached.get((controller, member)):
                    inner[entity_id].append(Holder(controller, key, holder.size, holder.depth + 1))
        holders = []
        for entity_id, ways in inner.items():
            best = min(ways)
            if best < reached.get((best.controller, best.key), best._replace(size=best.size + 1)):
                groups[entity_id] = reached[best.controller, best.key] = best
                holders.append(best)
    return groups
