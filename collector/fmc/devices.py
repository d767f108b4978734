"""The FMC's version, its firewalls, and their pairs, clusters, interfaces and routes."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from urllib.parse import quote

from collector.base.mapping import Row, lowered, map_rows, nested_row, rows_in
from collector.fmc import paging
from collector.fmc.api import DEVICES, FmcApi
from collector.fmc.objects import address
from collector.fmc.references import id_of, metadata
from collector.fmc.session import PLATFORM
from store.addresses import parse_ip
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device, DeviceGroup, Interface
from store.kinds.networks import Route
from store.kinds.systems import System

GROUPS = {
    "ha_pair": "devicehapairs/ftddevicehapairs",
    "cluster": "deviceclusters/ftddevicecluster",
    "group": "devicegroups/devicegrouprecords",
}
GROUP_TYPES = {"DeviceHAPair": "ha_pair", "DeviceCluster": "cluster", "DeviceGroup": "group"}

_DEVICE_SETTINGS = ("hostName", "ftdMode", "license_caps", "performanceTier", "snortEngine", "healthPolicy")
_INTERFACE_TYPES = ("physical", "sub", "etherchannel", "vlan", "bridgegroup", "redundant", "loopback", "virtualtunnel")


def read_system(api: FmcApi) -> Listing:
    def to_system(key: str, row: Row) -> System:
        api.poll.batch.version = str(row["serverVersion"])
        api.poll.batch.instance_id = row["uuid"] if isinstance(row.get("uuid"), str) else None
        attributes = api.references.attributes({"hostName": row.get("hostname")})
        return System(key=key, name="FMC", version=row["serverVersion"], attributes=attributes)

    rows, _ = paging.read_page(api.session, f"{PLATFORM}/info/serverversion", {})
    return map_rows(rows[:1] or [{}], lambda _: "fmc", to_system, Listing())


def read_devices(api: FmcApi, domain: str) -> Listing:
    def to_device(key: str, row: Row) -> Device:
        return Device(
            key=key,
            name=row["name"],
            type="firewall",
            ip=parse_ip(str(row.get("hostName"))),
            model=row.get("model"),
            serial=metadata(row).get("deviceSerialNumber") or UNOBSERVED,
            firmware=row.get("sw_version") or UNOBSERVED,
            online=row.get("isConnected", UNOBSERVED),
            health=lowered(row.get("healthStatus")) or UNOBSERVED,
            status=lowered(row.get("deploymentStatus")),
            attributes=api.references.attributes({name: row.get(name) for name in _DEVICE_SETTINGS}),
        )

    listing = Listing(
        comparison=ComparisonRules(named_attributes=frozenset(_DEVICE_SETTINGS), covered_by={"hostName": "ip"})
    )
    return map_rows(api.own(domain, DEVICES), id_of, to_device, listing)


def members_of(row: Row) -> list[str]:
    """The unit that leads, or is meant to, comes first."""
    nodes = [nested_row(row, "controlDevice"), *rows_in(row.get("dataDevices"))]
    units = [
        nested_row(row, "primary"),
        nested_row(row, "secondary"),
        *(nested_row(node, "deviceDetails") for node in nodes),
    ]
    return [str(unit["id"]) for unit in [*units, *rows_in(row.get("members"))] if "id" in unit]


def read_groups(api: FmcApi, domain: str) -> Listing:
    def pairs() -> list[Row]:
        path = GROUPS["ha_pair"]
        return [
            row if "primary" in row else paging.read_body(api.session, api.address(domain, path, row.get("id")), {})
            for row in api.own(domain, path)
        ]

    def to_group(key: str, row: Row) -> DeviceGroup:
        kind = GROUP_TYPES[row["type"]]
        states = {
            side: nested_row(metadata(row), f"{side}Status").get("currentStatus") for side in ("primary", "secondary")
        }
        active = [row[side]["id"] for side, state in states.items() if state == "Active"]
        return DeviceGroup(
            key=key,
            name=row["name"],
            type=kind,
            members=members_of(row),
            active=members_of(row)[:1] if kind == "cluster" else active,
            status=lowered(metadata(row).get("configStatus")),
            attributes=api.references.attributes(row, {*states, "controlDevice", "dataDevices", "members"}),
        )

    listing = Listing()
    lists = {kind: partial(api.own, domain, path) for kind, path in GROUPS.items()}
    rows = api.merged(listing, {**lists, "ha_pair": pairs}, lambda fields: str(fields["type"]))
    return map_rows(rows, id_of, to_group, listing)


def _of_each_device(
    api: FmcApi, domain: str, listing: Listing, lists: Callable[[Row], Iterable[tuple[str, str]]]
) -> Iterable[Row]:
    """Rows, with their device and their type. `lists` gives a device's types and paths."""
    for device in api.own(domain, DEVICES):
        for part, path in lists(device):
            for row in api.inside(listing, domain, DEVICES, device, path, "device") or ():
                # A blank row stays blank, so that it is known to say nothing of whose row it was.
                yield row | {"metadata": metadata(row) | {"device": device, "part": part}} if row else row


def _key_on_device(row: Row) -> str:
    return "/".join((metadata(row)["device"]["id"], row["id"]))


def read_interfaces(api: FmcApi, domain: str) -> Listing:
    def to_interface(key: str, row: Row) -> Interface:
        device, ipv4, ipv6 = metadata(row)["device"], dict(nested_row(row, "ipv4")), dict(nested_row(row, "ipv6"))
        static = ipv4.pop("static", None) or {}
        found = [f"{own['address']}/{own.get('prefix', 128)}" for own in rows_in(ipv6.pop("addresses", None))]
        found += [f"{static['address']}/{static.get('netmask', 32)}"] if static.get("address") else []
        # A subinterface has the name of its parent.
        port = re.sub(r"\.[0-9]+$", "", row["name"]) + f".{row['subIntfId']}" if "subIntfId" in row else row["name"]
        return Interface(
            key=key,
            name=f"{device['name']} {port}",
            device=device["id"],
            type=metadata(row)["part"],
            logical_name=row.get("ifname"),
            enabled=row.get("enabled"),
            zone=nested_row(row, "securityZone").get("id"),
            vlan=row.get("vlanId"),
            addresses=list(map(address, found)),
            attributes=api.references.attributes(
                row | {"ipv4": ipv4, "ipv6": ipv6}, {"ifname", "enabled", "securityZone", "vlanId"}
            ),
        )

    listing = Listing()
    lists = [(part, f"{part}interfaces") for part in _INTERFACE_TYPES]
    return map_rows(_of_each_device(api, domain, listing, lambda _: lists), _key_on_device, to_interface, listing)


def read_routes(api: FmcApi, domain: str) -> Listing:
    references = api.references

    def to_route(key: str, row: Row) -> Route:
        device, gateway = metadata(row)["device"], nested_row(row, "gateway")
        targets = ", ".join(sorted(str(network.get("name")) for network in rows_in(row.get("selectedNetworks"))))
        return Route(
            key=key,
            name=f"{device['name']} to {targets}",
            device=device["id"],
            type=metadata(row)["part"],
            networks=references.keys(row["selectedNetworks"]),
            next_hop=references.key(gateway.get("object")) or nested_row(gateway, "literal").get("value"),
            interface=row.get("interfaceName"),
            distance=row.get("metricValue"),
            attributes=references.attributes(row, {"selectedNetworks", "gateway", "interfaceName", "metricValue"}),
        )

    def lists(device: Row) -> list[tuple[str, str]]:
        routers = api.inside(listing, domain, DEVICES, device, "routing/virtualrouters", "device") or ()
        others = (quote(str(router.get("id")), safe="") for router in routers if router.get("name") != "Global")
        folders = ["routing", *(f"routing/virtualrouters/{router}" for router in others)]
        return [(part, f"{folder}/{part}staticroutes") for folder in folders for part in ("ipv4", "ipv6")]

    listing = Listing(comparison=ComparisonRules(unlogged_fields=lambda fields: {"name"}))
    return map_rows(_of_each_device(api, domain, listing, lists), _key_on_device, to_route, listing)
