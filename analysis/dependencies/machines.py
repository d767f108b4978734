"""Finds what depends on a device, a client, a container or a VM, or on one port of a device."""

from collections.abc import Collection, Iterator

from analysis.dependencies.by_address import users_of_exact_address
from analysis.dependencies.outage_impact import machine_outage, port_outage
from analysis.dependencies.relation import Relation
from analysis.dependencies.scope import in_address_space_of, in_site_of
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState


def machine_dependents(state: NetworkState, machine: EntityVersion) -> Iterator[Relation]:
    """Yield what goes down with a machine or a VM, and what names its address or the one reserved for it."""
    yield from machine_outage(state, machine)
    mac = machine.get("mac")
    addresses = dict.fromkeys([machine.get("ip"), machine.get("fixed_ip")])
    for address in addresses:
        if not address:
            continue
        for relation in users_of_exact_address(state, in_address_space_of(state, machine), address):
            # A server is also listed as a client, which has its DHCP reservation. That is no dependent of it.
            is_same_machine = mac and relation.entity.get("mac") == mac
            if not is_same_machine:
                yield relation


def port_dependents(state: NetworkState, port: EntityVersion) -> Iterator[Relation]:
    """Yield what goes down with a port that is in no bundle (link aggregation group)."""
    for device in devices_in_site_of(state, port, [port["device"]]):
        yield from behind_port(state, device, port)


def behind_port(
    state: NetworkState, device: EntityVersion, port: EntityVersion, bundled_numbers: Collection[int] = ()
) -> list[Relation]:
    """Return what goes down with a port of a device, and with the other ports of its bundle.

    A bundle is a link aggregation group, and `bundled_numbers` are the numbers of its ports on this device. If the port
    is the device's uplink, the device itself goes down. If it is a gateway's uplink, any of the site's WANs may, since
    it is not known which is on that port.
    """
    if port["is_uplink"] and device["type"] == "gateway":
        wans = state.entities_where(["wan"], in_site_of(port))
        return [Relation(wan, "may go down", device.name, "a WAN's port is not collected") for wan in wans]
    if port["is_uplink"]:
        return behind_uplink(state, device)
    numbers = list(bundled_numbers)
    if port["number"] is not None:
        numbers.append(port["number"])
    return port_outage(state, device, numbers)


def behind_uplink(state: NetworkState, device: EntityVersion) -> list[Relation]:
    """Return what goes down with a device's uplink: the device itself, and all that goes down with it."""
    return [Relation(device, "goes down", detail="its uplink"), *machine_outage(state, device)]


def devices_in_site_of(state: NetworkState, part: EntityVersion, keys: list[str]) -> list[EntityVersion]:
    """Return the devices with these keys in the site of a port or bundle."""
    return state.entities_where(["device"], in_site_of(part).and_in("key", keys))
