"""Finds the entities that use an entity by holding its key."""

from collections.abc import Iterator

from analysis.dependencies.kind_lists import user_kinds
from analysis.dependencies.relation import Relation, relations_of
from analysis.dependencies.where_used import find_uses
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import EVERYTHING

# A machine's parts, and what is connected to it, refer to it in their columns without using it.
_PARTS_AND_NEIGHBOURS = ["client", "device", "port", "radio", "wan", "interface"]


def users_of_key(state: NetworkState, entity: EntityVersion, key: str) -> Iterator[Relation]:
    """Yield what uses an entity by this key, which is its own or another id that its controller knows it by."""
    where = EVERYTHING
    # UniFi's sites can have the same keys, such as a MAC or WAN. An FMC's domains use each other's entities.
    if not state.context.vendor(entity.controller).sites_inherit:
        where = where.and_(t"site = {entity.site}")
    if entity.declaration.is_machine:
        # A machine's parts, and what is connected to it, have its key in their columns without using it. They count
        # only if the key is in their attributes too.
        where = where.and_(t"kind NOT IN {_PARTS_AND_NEIGHBOURS} OR contains(attributes, {key})")
    return relations_of(find_uses(state, entity.controller, [key], user_kinds(state.context), where))
