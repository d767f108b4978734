"""Works out which addresses a user means by the source or the destination of a flow."""

import re
from collections import defaultdict
from typing import NamedTuple

from analysis.firewall.engine.addresses import ANYWHERE, INTERNET, addresses_in, describe_addresses, parse_addresses
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.spans import NOTHING, Spans
from analysis.query.entity_identities import is_any_of
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.ref_lookup import entities_called
from analysis.query.same_machine import group_by_machine
from analysis.query.selection import Selection
from analysis.query.sql_builder import compose
from analysis.text.phrases import listed
from store.addresses import parse_ip
from store.errors import BadArgumentError

_KINDS_WITH_ADDRESSES = ["client", "container", "device", "network", "address_object"]
_WORDS_FOR_THE_INTERNET = ("internet", "the internet", "outside", "wan")
_WORDS_FOR_ANYWHERE = ("any", "anywhere")
_VLAN = re.compile(r"vlan ?([0-9]{1,4})", re.IGNORECASE)
_MISTYPED_ADDRESS = re.compile(r"[0-9./-]+(:[0-9]+)?")


class Endpoint(NamedTuple):
    """The source or the destination of a flow."""

    addresses: Spans
    # How the answer refers to it.
    label: str
    # The entities that it was named by, which all have these addresses. Empty if it was not given by name.
    entities: list[EntityVersion]
    # True for "internet" and "any", which name no particular place and take their IP version from the other end.
    is_open: bool = False


def resolve_endpoint(state: NetworkState, selection: Selection, argument: str, text: str) -> Endpoint:
    """Return what a text means: an address, the internet, any, a VLAN, or the name of an entity in the selection.

    `argument` is the name of the argument that held the text, for error messages.
    """
    if addresses := parse_addresses(text):
        return Endpoint(addresses, parse_ip(text) or text, [])
    if text.lower() in _WORDS_FOR_THE_INTERNET:
        return Endpoint(INTERNET, "the internet", [], is_open=True)
    if text.lower() in _WORDS_FOR_ANYWHERE:
        return Endpoint(ANYWHERE, "any address", [], is_open=True)
    given = f"{argument}={text[:80]!r}"
    if _MISTYPED_ADDRESS.fullmatch(text):
        raise BadArgumentError(
            f"{given} is no address. Give an IP, a network, a name, internet or any; a port goes in port."
        )

    meanings = _endpoints_called(state, selection, text)
    if not meanings:
        raise BadArgumentError(f"{given} had no one address that is known at that time. Give an address.")
    if len(meanings) > 1:
        choices = [_describe_choice(meaning) for meaning in meanings]
        raise BadArgumentError(f"{given} could mean: {listed(choices, 10)}. Give the address.")
    return meanings[0]


def _endpoints_called(state: NetworkState, selection: Selection, name: str) -> list[Endpoint]:
    """Return an endpoint for each different set of addresses that entities of this name have."""
    entities_by_addresses = defaultdict(list)
    for entity in _entities_called(state, selection, name):
        if addresses := _entity_addresses(state, entity):
            entities_by_addresses[addresses].append(entity)
    endpoints = []
    for addresses, entities in entities_by_addresses.items():
        whereabouts = describe_addresses(addresses)
        if all(entity.get("online") is False for entity in entities):
            whereabouts = f"last at {whereabouts}"
        endpoints.append(Endpoint(addresses, f"{entities[0].name} ({whereabouts})", entities))
    return endpoints


def _entities_called(state: NetworkState, selection: Selection, name: str) -> list[EntityVersion]:
    """Return the entities with this name that can have addresses, or the networks of a VLAN such as "vlan 20".

    One machine can be several entities, as when a server is also a client of a switch. The name may be that of any of
    them, and those are returned that say where the machine is.
    """
    if vlan := _VLAN.fullmatch(name):
        return state.entities_where(["network"], selection.where.and_(t"(fields->>'vlan') = {vlan[1]}"))
    narrowed = Selection(selection.where.and_in("kind", _KINDS_WITH_ADDRESSES), selection.feed_where, selection.feeds)
    # Find the entities of that name, add the others that are the same machine, and then choose within each machine.
    named = entities_called(state.context, narrowed, name, state.at)
    machines = group_by_machine(state.context, narrowed.where, named, state.at)
    members = [*machine for machine in machines]
    versions_by_id = {
        version.entity_id: version for version in state.entities_where(_KINDS_WITH_ADDRESSES, is_any_of(members))
    }
    named_ids = {entity.entity_id for entity in named}
    chosen = []
    for machine in machines:
        of_machine = [versions_by_id[entity.entity_id] for entity in machine if entity.entity_id in versions_by_id]
        chosen += _entities_that_locate(of_machine, named_ids)
    return sorted(chosen, key=lambda version: version.entity_id)


def _entities_that_locate(machine: list[EntityVersion], named_ids: set[int]) -> list[EntityVersion]:
    """Return those of one machine's entities that say where it is. A server has several: itself and its client rows.

    Those that hold their address now are preferred to offline ones. Among them, those that have the name that the user
    gave (`named_ids`) are preferred.
    """
    if len(machine) <= 1:
        return machine
    with_address = [entity for entity in machine if entity["ip"] or entity.get("fixed_ip")]
    current = [entity for entity in with_address if entity["online"] is not False] or with_address
    chosen = [entity for entity in current if entity.entity_id in named_ids] or current
    # A client row at the same address still tells which site the machine is in, even if it is offline.
    addresses = {entity["ip"] for entity in chosen if entity["ip"]}
    return [entity for entity in with_address if entity in chosen or entity["ip"] in addresses]


def _entity_addresses(state: NetworkState, entity: EntityVersion) -> Spans:
    """Return an entity's addresses, or nothing unless they are known for certain."""
    if entity.kind == "network":
        return addresses_in([entity["subnet"], entity["ipv6_subnet"]])
    if entity.kind == "address_object":
        # `targets=None` stands for any firewall, since none has been chosen yet. An object whose content differs
        # between firewalls then has doubts.
        bounds = Objects(state, entity.controller, targets=None).addresses([entity.key])
        return NOTHING if bounds.doubts else bounds.certain
    if entity.kind == "container":
        return _container_addresses(state, entity)
    return addresses_in([entity["ip"] or entity.get("fixed_ip")])


def _container_addresses(state: NetworkState, container: EntityVersion) -> Spans:
    """Return a container's own addresses on the LAN. One that has none is reached at its server's."""
    same_controller = compose(t"controller = {container.controller}")
    is_container = same_controller.and_(t"kind = 'container' AND key = {container.key}")
    own_ips = [ip for (ip,) in state.view_rows("address_holder", "ip", is_container)]
    # An Unraid server is stored as its controller's device.
    server_ips = [server["ip"] for server in state.entities_where(["device"], same_controller)]
    return addresses_in(own_ips or server_ips)


def _describe_choice(endpoint: Endpoint) -> str:
    """Return a text that tells one meaning of a name from the others."""
    entity = endpoint.entities[0]
    return f"{entity.kind} {entity.name} on {entity.controller} ({describe_addresses(endpoint.addresses)})"
