"""Entities by identity alone: which one it is and what it is called, without its columns."""

from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.query.point_in_time import versions_at
from analysis.query.selection import Selection
from analysis.query.sql_builder import Sql, fetch, in_

_IDENTITY_COLUMNS = Sql("entity_id, controller, site, kind, key, name")


class EntityIdentity(NamedTuple):
    """Which entity it is, and what it is called. It may be one that has since been removed."""

    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    # False if it had been removed by the time asked about, or was yet to come.
    is_present: bool
    is_online: bool | None


def entities_by_id(context: Context, ids: list[int], at: datetime | None) -> list[EntityIdentity]:
    """Return these entities: first those that were there at the time, then the rest under their last names."""
    has_id = in_("entity_id", ids)
    # In both queries, the last two columns are `is_present` and `is_online`.
    query = t"SELECT {_IDENTITY_COLUMNS}, true, online FROM {versions_at(has_id, at)} ORDER BY entity_id"
    present = [EntityIdentity(*row) for row in fetch(context.snapshot, query)]
    if len(present) >= len(ids):
        return present
    present_ids = {entity.entity_id for entity in present}
    query = t"SELECT {_IDENTITY_COLUMNS}, false, NULL FROM internal.identity WHERE {has_id}"
    ever_known = [EntityIdentity(*row) for row in fetch(context.snapshot, query)]
    return present + [entity for entity in ever_known if entity.entity_id not in present_ids]


def is_any_of(entities: list[EntityIdentity]) -> Sql:
    """Return a condition that a row is about one of these entities."""
    return in_("entity_id", [entity.entity_id for entity in entities])


def keys_ever_held(context: Context, *entities: EntityIdentity) -> list[str]:
    """Return the entities' keys, and any that they had before their controller renumbered them."""
    rows = fetch(context.snapshot, t"SELECT key FROM internal.former_key WHERE {is_any_of(list(entities))}")
    return [entity.key for entity in entities] + [former_key for (former_key,) in rows]


def selection_of(context: Context, entities: list[EntityIdentity]) -> Selection:
    """Return a selection of the controllers, sites and kinds of these entities, and so of their feeds."""
    kinds = sorted({entity.kind for entity in entities})
    where = (
        in_("controller", sorted({entity.controller for entity in entities}))
        .and_in("site", sorted({entity.site for entity in entities}))
        .and_in("kind", kinds)
    )
    feed_keys = {(entity.controller, entity.site, entity.kind) for entity in entities}
    feeds = [feed for feed in context.snapshot.feeds if feed.key in feed_keys]
    # The one condition serves for the tables of entities, and for those of polls, gaps and events.
    return Selection(where, where, feeds, tuple(kinds))
