"""Address, port and URL objects, and their groups."""

from collections.abc import Callable, Collection
from typing import Any

from collector.base.mapping import Row, map_rows, nested_row
from collector.fmc.api import FmcApi
from collector.fmc.list_merging import merge_lists, read_child_list
from collector.fmc.object_values import (
    address_members,
    address_type,
    has_dotted_mask,
    normalized_address,
    port_members,
    protocol_of,
    service_of,
    url_members,
)
from collector.fmc.rows import id_of, metadata
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.firewall import AddressObject, PortObject
from store.kinds.policies import UrlObject

# The lists below "object/". "wildcards" is our own name, for what `_wildcard_rows` finds.
STATIC_ADDRESS_LISTS = ("networkaddresses", "wildcards", "fqdns", "networkgroups")
PORT_LISTS = ("protocolportobjects", "icmpv4objects", "icmpv6objects", "portobjectgroups")
URL_LISTS = ("urls", "urlgroups")

# Which list a stored object came from, by its `type` or its `protocol`. Any other came from "networkaddresses" or
# "protocolportobjects". A port group has no protocol.
_ADDRESS_LISTS_BY_TYPE = {
    "wildcard": "wildcards",
    "fqdn": "fqdns",
    "group": "networkgroups",
    "dynamic": "dynamicobjects",
}
_PORT_LISTS_BY_PROTOCOL = {"icmp": "icmpv4objects", "icmpv6": "icmpv6objects", None: "portobjectgroups"}

# Fields that are stored in columns, or as overrides, and so not as attributes.
_VALUE_FIELDS = frozenset({"value", "objects", "literals", "url", "port", "protocol", "icmpType", "code", "overrides"})

# A plain object's members and type only repeat its value, and a group has no value, so an edit is one change.
_ADDRESS_COMPARISON = ComparisonRules(
    unlogged_fields=lambda fields: {"value"} if fields["type"] == "group" else {"members", "type"}
)


def read_address_objects(api: FmcApi, domain: str) -> Listing:
    """Return the listing of a domain's hosts, networks, ranges, FQDNs, groups and dynamic objects."""
    listing = Listing(comparison=_ADDRESS_COMPARISON)
    rows = merge_object_lists(api, listing, domain, (*STATIC_ADDRESS_LISTS, "dynamicobjects"), _address_list_of)
    # A dynamic object's mappings are the addresses that it stands for now, each like {"mapping": "10.0.0.5"}. They cost
    # a request for each object, and are None if it fails.
    mappings_by_id = {}
    for row in rows:
        if row.get("type") == "DynamicObject":
            mappings = read_child_list(api, listing, domain, "object/dynamicobjects", row, "mappings")
            mappings_by_id[str(row.get("id"))] = mappings

    def to_object(key: str, row: Row) -> AddressObject:
        columns: Row
        if key in mappings_by_id:
            columns = {"type": "dynamic", "mappings": _mapped_addresses(mappings_by_id[key])}
        elif row["type"] == "NetworkGroup":
            columns = {"type": "group", "members": address_members(row, api.references)}
        else:
            value = normalized_address(row["value"])
            columns = {"type": address_type(value), "value": value, "members": [value]}
        return AddressObject(
            key=key,
            name=row["name"],
            built_in=_is_built_in(row),
            attributes=api.references.attributes_of(row, besides=_VALUE_FIELDS),
            **columns,
        )

    return map_rows(rows, id_of, to_object, listing)


def read_port_objects(api: FmcApi, domain: str) -> Listing:
    """Return the listing of a domain's port objects, ICMP objects and their groups."""

    def to_object(key: str, row: Row) -> PortObject:
        columns: Row
        if row["type"] == "PortObjectGroup":
            columns = {"members": port_members(row, api.references)}
        else:
            columns = _service_columns(row)
        return PortObject(
            key=key,
            name=row["name"],
            built_in=_is_built_in(row),
            attributes=api.references.attributes_of(row, besides=_VALUE_FIELDS),
            **columns,
        )

    listing = Listing()
    rows = merge_object_lists(api, listing, domain, PORT_LISTS, _port_list_of)
    return map_rows(rows, id_of, to_object, listing)


def read_url_objects(api: FmcApi, domain: str) -> Listing:
    """Return the listing of a domain's URL objects and their groups."""

    def to_object(key: str, row: Row) -> UrlObject:
        return UrlObject(
            key=key,
            name=row["name"],
            type={"Url": "url", "UrlGroup": "group"}[row["type"]],
            members=url_members(row, api.references),
            attributes=api.references.attributes_of(row, besides=_VALUE_FIELDS),
        )

    listing = Listing()
    rows = merge_object_lists(api, listing, domain, URL_LISTS, _url_list_of)
    return map_rows(rows, id_of, to_object, listing)


def merge_object_lists(
    api: FmcApi, listing: Listing, domain: str, list_names: Collection[str], list_of: Callable[[Fields], str]
) -> list[Row]:
    """Return a domain's rows from some lists below "object/". `list_of` tells which list a stored entity came from."""

    def read_list(list_name: str) -> list[Row]:
        # The FMC has no such list: this is our own name for the networks that have a wildcard mask.
        if list_name == "wildcards":
            return _wildcard_rows(api, domain)
        return api.owned_rows(domain, f"object/{list_name}")

    return merge_lists(api, listing, list_names, read_list, list_of)


def _wildcard_rows(api: FmcApi, domain: str) -> list[Row]:
    """Return the networks that have a wildcard mask.

    Cisco has a filter to include them, and does not say whether they are listed without it. So the filter is used
    only if the plain list has none.
    """
    plain_rows = api.owned_rows(domain, "object/networkaddresses")
    wildcards = [row for row in plain_rows if _is_wildcard(str(row.get("value")))]
    if wildcards:
        return wildcards
    plain_ids = {row.get("id") for row in plain_rows}
    networks = api.owned_rows(domain, "object/networkaddresses", filter="type:NETWORK;includeWildcard:true")
    return [row for row in networks if row.get("id") not in plain_ids]


def _is_wildcard(value: str) -> bool:
    """Return whether an address has a wildcard mask. Most are ruled out without being parsed."""
    return has_dotted_mask(value) and address_type(value) == "wildcard"


def _is_built_in(row: Row) -> bool:
    """Return whether an object comes with the FMC."""
    return nested_row(metadata(row), "readOnly").get("reason") == "SYSTEM"


def _mapped_addresses(mappings: list[Row] | None) -> Any:
    """Return the addresses that a dynamic object stands for, or UNOBSERVED if they could not be read."""
    if mappings is None:
        return UNOBSERVED
    return [row["mapping"] for row in mappings]


def _service_columns(row: Row) -> Row:
    """Return the columns of a port object that is not a group."""
    protocol = protocol_of(row)
    # What follows the protocol: "443" of "tcp/443", or the ICMP type and code "3/1" of "icmp/3/1".
    _, _, detail = service_of(row).partition("/")
    if protocol.startswith("icmp"):
        return {"protocol": protocol, "ports": [], "icmp": detail}
    # If the object names no port, `detail` is blank. The column drops blanks, and an empty list means all ports.
    return {"protocol": protocol, "ports": [detail], "icmp": ""}


def _address_list_of(fields: Fields) -> str:
    """Return the list that a stored address object came from."""
    return _ADDRESS_LISTS_BY_TYPE.get(fields["type"], "networkaddresses")


def _port_list_of(fields: Fields) -> str:
    """Return the list that a stored port object came from."""
    return _PORT_LISTS_BY_PROTOCOL.get(fields.get("protocol"), "protocolportobjects")


def _url_list_of(fields: Fields) -> str:
    """Return the list that a stored URL object came from."""
    return "urls" if fields["type"] == "url" else "urlgroups"
