"""Address, port and URL objects, their overrides, and zones."""

import ipaddress
from collections.abc import Callable
from functools import partial

from collector.base.mapping import Row, lowered, map_rows, nested_row
from collector.fmc.api import FmcApi
from collector.fmc.references import References, id_of, literals, metadata
from store.addresses import address_span
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.firewall import AddressObject, PortObject, Zone
from store.kinds.policies import Override, UrlObject

_PROTOCOLS = {"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6", "47": "gre", "50": "esp", "51": "ah"}
_COLLECTIONS = {
    "Host": "hosts",
    "Network": "networks",
    "Range": "ranges",
    "FQDN": "fqdns",
    "NetworkGroup": "networkgroups",
    "ProtocolPortObject": "protocolportobjects",
    "ICMPV4Object": "icmpv4objects",
    "ICMPV6Object": "icmpv6objects",
    "PortObjectGroup": "portobjectgroups",
    "Url": "urls",
    "UrlGroup": "urlgroups",
}
_ADDRESS_LISTS = {"wildcard": "wildcards", "fqdn": "fqdns", "group": "networkgroups", "dynamic": "dynamicobjects"}
_PORT_LISTS = {"icmp": "icmpv4objects", "icmpv6": "icmpv6objects", None: "portobjectgroups"}
# The lists whose objects can have overrides.
_ADDRESS_NAMES = ("networkaddresses", "wildcards", "fqdns", "networkgroups")
_PORT_NAMES = ("protocolportobjects", *_PORT_LISTS.values())
_URL_NAMES = ("urls", "urlgroups")
_CONTENT = frozenset({"value", "objects", "literals", "url", "port", "protocol", "icmpType", "code", "overrides"})


def read_addresses(api: FmcApi, domain: str) -> Listing:
    references = api.references
    listing = Listing(
        comparison=ComparisonRules(
            unlogged_fields=lambda fields: {"value"} if fields["type"] == "group" else {"members", "type"}
        )
    )
    lists = _lists(api, domain, *_ADDRESS_NAMES, "dynamicobjects")
    rows = api.merged(listing, lists, lambda fields: _ADDRESS_LISTS.get(fields["type"], "networkaddresses"))
    mappings = {
        str(row.get("id")): api.inside(listing, domain, "object/dynamicobjects", row, "mappings")
        for row in rows
        if row.get("type") == "DynamicObject"
    }

    def to_object(key: str, row: Row) -> AddressObject:
        content: Row
        if key in mappings:
            mapped = mappings[key]
            content = {"type": "dynamic", "mappings": UNOBSERVED if mapped is None else [m["mapping"] for m in mapped]}
        elif row["type"] == "NetworkGroup":
            content = {"type": "group", "members": addresses(row, references)}
        else:
            value = address(row["value"])
            content = {"type": _type_of(value), "value": value, "members": [value]}
        content["built_in"] = _is_built_in(row)
        return AddressObject(key=key, name=row["name"], attributes=references.attributes(row, _CONTENT), **content)

    return map_rows(rows, id_of, to_object, listing)


def _is_built_in(row: Row) -> bool:
    return nested_row(metadata(row), "readOnly").get("reason") == "SYSTEM"


def _wildcards(api: FmcApi, domain: str) -> list[Row]:
    """Cisco has a filter to include them, and does not say whether they are listed without it."""

    plain = api.own(domain, "object/networkaddresses")
    masked = (row for row in plain if "." in str(row.get("value")).partition("/")[2])
    if listed := [row for row in masked if _type_of(str(row["value"])) == "wildcard"]:
        return listed
    ids = {row.get("id") for row in plain}
    every = api.own(domain, "object/networkaddresses", filter="type:NETWORK;includeWildcard:true")
    return [row for row in every if row.get("id") not in ids]


def _lists(api: FmcApi, domain: str, *names: str) -> dict[str, Callable[[], list[Row]]]:
    return {
        name: partial(_wildcards, api, domain) if name == "wildcards" else partial(api.own, domain, f"object/{name}")
        for name in names
    }


def address(value: str) -> str:
    """In one spelling, where a network's mask is dotted."""
    value = value.strip().lower()
    if "." in value.partition("/")[2] and (span := address_span(value)) and not span.mask:
        return f"{value.partition('/')[0]}/{ipaddress.ip_network(value, strict=False).prefixlen}"
    return value


def _type_of(value: str) -> str:
    """By the value, because the FMC's own label can be wrong."""
    if (span := address_span(value)) is None:
        return "fqdn"
    return "wildcard" if span.mask else "range" if "-" in value else "host" if span.low == span.high else "network"


def addresses(holder: Row, references: References) -> list[str]:
    return [*references.keys(holder.get("objects")), *(address(literal["value"]) for literal in literals(holder))]


def ports(holder: Row, references: References) -> list[str]:
    return [*references.keys(holder.get("objects")), *map(_service, literals(holder))]


def _protocol(row: Row) -> str:
    if "icmpType" in row or str(row.get("type")).startswith("ICMP"):
        return "icmpv6" if "6" in str(row.get("type")) else "icmp"
    return _PROTOCOLS.get(str(row["protocol"])) or str(row["protocol"]).lower()


def _service(row: Row) -> str:
    """Such as tcp/443, icmp/3/1, or gre for a whole protocol."""
    details = (row.get(name) for name in ("port", "icmpType", "code"))
    return "/".join([_protocol(row), *(str(detail) for detail in details if lowered(detail) not in (None, "", "any"))])


def read_ports(api: FmcApi, domain: str) -> Listing:
    def to_object(key: str, row: Row) -> PortObject:
        content: Row
        if row["type"] == "PortObjectGroup":
            content = {"members": ports(row, api.references)}
        else:
            detail = _service(row).partition("/")[2]
            is_icmp = _protocol(row).startswith("icmp")
            content = {"protocol": _protocol(row), "ports": [] if is_icmp else [detail], "icmp": detail * is_icmp}
        content["built_in"] = _is_built_in(row)
        return PortObject(key=key, name=row["name"], attributes=api.references.attributes(row, _CONTENT), **content)

    def part_of(fields: Fields) -> str:
        return _PORT_LISTS.get(fields.get("protocol"), "protocolportobjects")

    listing = Listing()
    rows = api.merged(listing, _lists(api, domain, *_PORT_NAMES), part_of)
    return map_rows(rows, id_of, to_object, listing)


def _urls(row: Row, references: References) -> list[str]:
    own = [row] if "url" in row else literals(row)
    return [*references.keys(row.get("objects")), *(references.text(holder["url"]) for holder in own)]


def read_urls(api: FmcApi, domain: str) -> Listing:
    def to_object(key: str, row: Row) -> UrlObject:
        return UrlObject(
            key=key,
            name=row["name"],
            type={"Url": "url", "UrlGroup": "group"}[row["type"]],
            members=_urls(row, api.references),
            attributes=api.references.attributes(row, _CONTENT),
        )

    listing = Listing()
    lists = _lists(api, domain, *_URL_NAMES)
    rows = api.merged(listing, lists, lambda fields: "urls" if fields["type"] == "url" else "urlgroups")
    return map_rows(rows, id_of, to_object, listing)


def read_overrides(api: FmcApi, domain: str) -> Listing:
    """One request for each object that allows overrides."""
    references = api.references

    def to_override(key: str, row: Row) -> Override:
        kind, target = row["type"], row["overrides"]["target"]
        if kind.startswith("Url"):
            members = _urls(row, references)
        elif kind.endswith("Group"):
            members = (addresses if kind == "NetworkGroup" else ports)(row, references)
        else:
            members = [address(row["value"]) if "value" in row else _service(row)]
        name = f"{row['name']} on {target.get('name')}"
        return Override(key=key, name=name, object=row["id"], target=target["id"], members=members)

    listing = Listing()
    names = (*_ADDRESS_NAMES, *_PORT_NAMES, *_URL_NAMES)
    parents = api.merged(listing, _lists(api, domain, *names), lambda fields: "")
    if listing.problems.messages:
        listing.problems.is_in_unread_part = lambda fields: True
    overridable = {str(row.get("id")): row for row in parents if row.get("overridable") is True}
    rows = [
        override
        for row in overridable.values()
        if (collection := _COLLECTIONS.get(str(row.get("type"))))
        for override in api.inside(listing, domain, f"object/{collection}", row, "overrides", "object") or ()
    ]
    return map_rows(rows, lambda row: "/".join((row["id"], row["overrides"]["target"]["id"])), to_override, listing)


def read_zones(api: FmcApi, domain: str) -> Listing:
    def to_zone(key: str, row: Row) -> Zone:
        is_group = row["type"] == "InterfaceGroup"
        return Zone(
            key=key,
            name=row["name"],
            type={"SecurityZone": "zone", "InterfaceGroup": "interface_group"}[row["type"]],
            mode=lowered(row.get("interfaceMode")),
            # An interface names its own zone, but not its groups.
            attributes=api.references.attributes(row, {"interfaceMode"} | (set() if is_group else {"interfaces"})),
        )

    listing = Listing()
    lists = _lists(api, domain, "securityzones", "interfacegroups")
    rows = api.merged(listing, lists, lambda fields: "securityzones" if fields["type"] == "zone" else "interfacegroups")
    return map_rows(rows, id_of, to_zone, listing)
