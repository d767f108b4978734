"""Finds all that depends on some entities, addresses or ports, and says what the search rests on."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address
from typing import get_args

from analysis.dependencies.by_address import users_of_addresses
from analysis.dependencies.by_port import users_of_ports
from analysis.dependencies.dependents import find_dependents
from analysis.dependencies.kind_lists import machine_kinds
from analysis.dependencies.outage_impact import machine_outage
from analysis.dependencies.relation import Relation, RelationType
from analysis.query.address_and_port_terms import Sought
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.selection import Selection, select
from store.addresses import Span
from store.catalogue import kinds_with

# In the order in which they are listed.
RELATION_TYPES: tuple[RelationType, ...] = get_args(RelationType)


@dataclass(frozen=True)
class SearchResult:
    """What depends on the subject of a search."""

    # Each once, in the order in which they are listed.
    relations: list[Relation]
    # The feeds that were searched.
    searched: Selection


def search_by_entities(state: NetworkState, entities: list[EntityVersion]) -> SearchResult:
    """Return what depends on these entities. They themselves are left out, even if one depends on another."""
    entity_ids = {entity.entity_id for entity in entities}
    found = [*find_dependents(state, entity) for entity in entities]
    relations = _unique_in_order(relation for relation in found if relation.entity.entity_id not in entity_ids)
    involved = entities + [relation.entity for relation in relations]
    # The feeds let the answer say how fresh the data is that it rests on.
    return SearchResult(relations, _feeds_around(state, involved))


def search_by_addresses(state: NetworkState, span: Span, users: Selection, holders: Selection) -> SearchResult:
    """Return what names these addresses, among the entities that `users` selects.

    For a single address, add what would go down with the machine that has it, unless that is offline already. `holders`
    selects the machines to consider.
    """
    relations = list(users_of_addresses(state, users.where, span))
    if span.low == span.high:
        address = IPv4Address(span.low) if span.family == 4 else IPv6Address(span.low)
        for holder in state.entities_where(machine_kinds(state.context), holders.where.and_(t"ip = {str(address)}")):
            if holder.get("online") is not False:
                relations += machine_outage(state, holder)
    return SearchResult(_unique_in_order(relations), users.with_feeds_of(state.kinds_read))


def search_by_ports(state: NetworkState, ports: Sought, users: Selection) -> SearchResult:
    """Return what names these ports, among the entities that `users` selects."""
    relations = _unique_in_order(users_of_ports(state, users.where, ports))
    return SearchResult(relations, users.with_feeds_of(state.kinds_read))


def unread_kinds(state: NetworkState, searched: Selection, entities: list[EntityVersion]) -> list[str]:
    """Return the searched kinds that were not read whole, and so may hide a user of the entities, address or port.

    `entities` are those that were asked about, and are empty for an address or a port.
    """
    is_about_device = any(entity.kind in ("device", "port") for entity in entities)
    # Kinds such as AP groups can use only devices, so a gap in them matters only for a device or a port.
    device_users = kinds_with(state.context.snapshot.kinds, lambda kind: kind.can_use == "devices")
    sites_by_kind = defaultdict(list)
    for feed in searched.feeds:
        if is_about_device or feed.kind not in device_users:
            sites_by_kind[feed.controller, feed.kind].append(feed.site)
    unread = set()
    for (controller, kind), sites in sites_by_kind.items():
        # With several sites, ask about all of the controller's, which an empty site stands for.
        site = sites[0] if len(sites) == 1 else ""
        if not state.is_fully_collected(controller, kind, site):
            unread.add(kind)
    return sorted(unread)


def uncollected_users(state: NetworkState, searched: Selection, entities: list[EntityVersion]) -> list[str]:
    """Return, for each searched vendor, a text that names configuration which is not collected but could be a user.

    An example is "platform settings, remote access VPN, ACLs, dynamic routing". `entities` are those asked about, and
    are empty for an address or a port. If the first is not an object, a zone or an interface, nothing is returned.
    """
    if entities and not (entities[0].declaration.is_object or entities[0].kind in ("zone", "interface")):
        return []
    vendors = [state.context.vendor(controller) for controller in {feed.controller for feed in searched.feeds}]
    return sorted({vendor.uncollected_users for vendor in vendors if vendor.uncollected_users})


def _unique_in_order(relations: Iterable[Relation]) -> list[Relation]:
    """Return each entity's first relation of each type, in the order in which they are listed."""
    unique: dict[tuple[int, RelationType], Relation] = {}
    for relation in relations:
        unique.setdefault((relation.entity.entity_id, relation.type), relation)
    # Drop "last used" for an entity that also "uses" the subject now.
    for entity_id, relation_type in list(unique):
        if relation_type == "uses":
            unique.pop((entity_id, "last used"), None)
    return sorted(unique.values(), key=_listing_order)


def _listing_order(relation: Relation) -> tuple[int, bool, bool]:
    """Return a key that sorts relations by type. Clients and generated rules are many, so come last of their type."""
    is_generated = bool(relation.entity.get("generated"))
    is_client = relation.entity.kind == "client"
    return RELATION_TYPES.index(relation.type), is_generated, is_client


def _feeds_around(state: NetworkState, entities: list[EntityVersion]) -> Selection:
    """Return the feeds of the kinds that were read, in the controllers and sites of these entities.

    A controller whose sites are not separate networks, such as an FMC, keeps the feeds of all its sites. If no feed
    would be left, those of all sites are returned.
    """
    context = state.context
    sites = {(entity.controller, entity.site) for entity in entities}
    controllers = sorted({entity.controller for entity in entities})
    selection = select(context, ",".join(controllers)).with_feeds_of(state.kinds_read)
    feeds = []
    for feed in selection.feeds:
        if feed.site_key in sites or not context.vendor(feed.controller).sites_are_networks:
            feeds.append(feed)
    return replace(selection, feeds=feeds or selection.feeds)
