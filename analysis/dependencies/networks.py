"""Finds what depends on a network, a WAN, a WLAN, an interface, a DNS record or a Docker network."""

from collections.abc import Iterable, Iterator

from analysis.dependencies.by_address import users_of_addresses, users_of_exact_address
from analysis.dependencies.kind_lists import rule_kinds
from analysis.dependencies.relation import Relation, relations_of, used_by
from analysis.dependencies.scope import in_address_space_of, in_site_of
from analysis.dependencies.where_used import find_uses
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import compose
from analysis.text.letter_case import fold
from store.addresses import Span, address_span


def network_dependents(state: NetworkState, network: EntityVersion) -> Iterator[Relation]:
    """Yield the RADIUS accounts on a network's VLAN, and the rules and the like that hold an address of its subnets."""
    if network["vlan"]:
        on_its_vlan = in_site_of(network).and_(t"(fields->>'vlan') = {str(network['vlan'])}")
        for account in state.entities_where(["radius_user"], on_its_vlan):
            yield used_by(account, "vlan")
    for subnet in _spans([network["subnet"], network["ipv6_subnet"]]):
        yield from users_of_addresses(state, in_address_space_of(state, network), subnet, of_network=network)


def wan_dependents(state: NetworkState, wan: EntityVersion) -> Iterator[Relation]:
    """Yield what names a WAN's public address."""
    return users_of_exact_address(state, in_address_space_of(state, wan), wan["ip"] or "")


def wlan_dependents(state: NetworkState, wlan: EntityVersion) -> Iterator[Relation]:
    """Yield the clients that are on a WLAN, or were last. They have its name, not its key."""
    for client in state.entities_where(["client"], in_site_of(wlan).and_(t"(fields->>'ssid') = {wlan.name}")):
        yield used_by(client, "ssid")


def interface_dependents(state: NetworkState, interface: EntityVersion) -> Iterator[Relation]:
    """Yield the routes that name an interface by its logical name, then its zone, then the rules naming that zone."""
    of_its_controller = compose(t"controller = {interface.controller}")
    for route in state.entities_where(
        ["route"], of_its_controller.and_(t"(fields->>'device') = {interface['device']}")
    ):
        if interface["logical_name"] and route["interface"] == interface["logical_name"]:
            yield used_by(route, "interface")
    for zone in state.entities_where(["zone"], of_its_controller.and_(t"key = {interface['zone']}")):
        yield Relation(zone, "uses", detail="its zone")
        uses = find_uses(state, zone.controller, [zone.key], rule_kinds(state.context))
        yield from relations_of(uses, {zone.key: zone.name})


def dns_record_dependents(state: NetworkState, record: EntityVersion) -> Iterator[Relation]:
    """Yield the DNS records that point at this one's name, such as its aliases."""
    for other in state.entities_where(["dns_record"], in_site_of(record)):
        if fold(other["value"] or "") == fold(record.name):
            yield used_by(other, "value")


def docker_network_dependents(state: NetworkState, network: EntityVersion) -> Iterator[Relation]:
    """Yield the containers that have a Docker network as their second or later one.

    A container's column has only its first network, which is found by key. Its addresses tell of the others.
    """
    subnets = _spans(network["subnets"] or ())
    for container in state.entities_where(["container"], in_site_of(network)):
        if container["network"] == network.key:
            continue
        addresses = _spans(container["addresses"] or ())
        if any(address.overlaps(subnet) for address in addresses for subnet in subnets):
            yield used_by(container, "addresses")


def _spans(texts: Iterable[str | None]) -> list[Span]:
    """Return the span of each text that is an address or a subnet."""
    spans = [address_span(text) for text in texts if text]
    return [span for span in spans if span]
