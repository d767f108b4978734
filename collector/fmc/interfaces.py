"""The firewalls' interfaces."""

import re

from collector.base.mapping import Row, map_rows, nested_row, rows_in
from collector.fmc.api import FmcApi
from collector.fmc.device_lists import DeviceList, key_within_device, rows_of_every_device
from collector.fmc.object_values import normalized_address
from collector.fmc.rows import metadata
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.devices import Interface

_TYPES = ("physical", "sub", "etherchannel", "vlan", "bridgegroup", "redundant", "loopback", "virtualtunnel")
_LISTS = [DeviceList(interface_type, f"{interface_type}interfaces") for interface_type in _TYPES]
_FIELDS_IN_COLUMNS = frozenset({"ifname", "enabled", "securityZone", "vlanId"})
# An older store lacks the `type` in `pathMonitoring`. Naming the attribute keeps its arrival from being a change.
_COMPARISON = ComparisonRules(named_attributes=frozenset({"pathMonitoring"}))


def read_interfaces(api: FmcApi, domain: str) -> Listing:
    """Return the listing of the interfaces of a domain's firewalls."""

    def to_interface(key: str, row: Row) -> Interface:
        device = metadata(row)["device"]
        addresses = _static_addresses(row)
        hardware_name = _hardware_name(row)
        return Interface(
            key=key,
            name=f"{device['name']} {hardware_name}",
            device=device["id"],
            type=metadata(row)["list_type"],
            logical_name=row.get("ifname"),
            enabled=row.get("enabled"),
            zone=nested_row(row, "securityZone").get("id"),
            vlan=row.get("vlanId"),
            addresses=[normalized_address(address) for address in addresses],
            attributes=api.references.attributes_of(_without_static_addresses(row), besides=_FIELDS_IN_COLUMNS),
        )

    listing = Listing(comparison=_COMPARISON)
    rows = rows_of_every_device(api, listing, domain, lambda device: _LISTS)
    return map_rows(rows, key_within_device, to_interface, listing)


def _hardware_name(row: Row) -> str:
    """Return a name such as "GigabitEthernet0/1.20". The FMC can give a subinterface just the name of its parent."""
    name: str = row["name"]
    if "subIntfId" not in row:
        return name
    parent_name = re.sub(r"\.[0-9]+$", "", name)
    return f"{parent_name}.{row['subIntfId']}"


def _static_addresses(row: Row) -> list[str]:
    """Return the addresses that are set on an interface, each with its prefix length or mask.

    The row has them like {"ipv4": {"static": {"address": "10.0.0.1", "netmask": "24"}}, "ipv6": {"addresses":
    [{"address": "2001:db8::1", "prefix": "64"}]}}.
    """
    addresses = []
    for ipv6 in rows_in(nested_row(row, "ipv6").get("addresses")):
        addresses.append(f"{ipv6['address']}/{ipv6.get('prefix', 128)}")
    ipv4 = nested_row(row, "ipv4").get("static") or {}
    if ipv4.get("address"):
        addresses.append(f"{ipv4['address']}/{ipv4.get('netmask', 32)}")
    return addresses


def _without_static_addresses(row: Row) -> Row:
    """Return a copy of an interface's row without the addresses, which have a column."""
    ipv4 = {name: value for name, value in nested_row(row, "ipv4").items() if name != "static"}
    ipv6 = {name: value for name, value in nested_row(row, "ipv6").items() if name != "addresses"}
    return row | {"ipv4": ipv4, "ipv6": ipv6}
