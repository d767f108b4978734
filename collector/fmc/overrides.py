"""Overrides: the other values that an object has on certain firewalls or in certain domains.

An override's row is like its object's, with the same id. It has the other value, and names the firewall or domain like
{"overrides": {"target": {"id": "...", "name": "fw-1"}}}.
"""

from collector.base.mapping import Row, map_rows
from collector.fmc.api import FmcApi
from collector.fmc.list_merging import read_child_list
from collector.fmc.object_values import address_members, normalized_address, port_members, service_of, url_members
from collector.fmc.objects import PORT_LISTS, STATIC_ADDRESS_LISTS, URL_LISTS, merge_object_lists
from collector.fmc.references import References
from store.ingest.listing import Listing
from store.kinds.policies import Override

_LISTS_WITH_OVERRIDES = (*STATIC_ADDRESS_LISTS, *PORT_LISTS, *URL_LISTS)
# The list below which the overrides of each type of object are found.
_PATHS_BY_TYPE = {
    "Host": "object/hosts",
    "Network": "object/networks",
    "Range": "object/ranges",
    "FQDN": "object/fqdns",
    "NetworkGroup": "object/networkgroups",
    "ProtocolPortObject": "object/protocolportobjects",
    "ICMPV4Object": "object/icmpv4objects",
    "ICMPV6Object": "object/icmpv6objects",
    "PortObjectGroup": "object/portobjectgroups",
    "Url": "object/urls",
    "UrlGroup": "object/urlgroups",
}


def read_overrides(api: FmcApi, domain: str) -> Listing:
    """Return the listing of the overrides of a domain's objects. Each object that allows them costs a request."""
    listing = Listing()
    objects = merge_object_lists(api, listing, domain, _LISTS_WITH_OVERRIDES, list_of=lambda fields: "")
    # A stored override does not tell which list its object is in. So `list_of` names none, and if any list has failed,
    # every stored override is kept.
    if listing.problems.messages:
        listing.problems.is_in_unread_part = lambda fields: True

    # By id, because a wildcard object can be in two of the lists.
    overridable = {str(row.get("id")): row for row in objects if row.get("overridable") is True}
    rows: list[Row] = []
    for parent in overridable.values():
        path = _PATHS_BY_TYPE.get(str(parent.get("type")))
        if path:
            rows += read_child_list(api, listing, domain, path, parent, "overrides", parent_column="object") or []
    return map_rows(rows, _key_of, lambda key, row: _to_override(api.references, key, row), listing)


def _key_of(row: Row) -> str:
    """Return an override's key. Its row has the id of the object, so the key needs that of the target too."""
    return "/".join((row["id"], row["overrides"]["target"]["id"]))


def _to_override(references: References, key: str, row: Row) -> Override:
    """Return the override of one object for one firewall or domain."""
    target = row["overrides"]["target"]
    members = _members(row, references)
    name = f"{row['name']} on {target.get('name')}"
    return Override(key=key, name=name, object=row["id"], target=target["id"], members=members)


def _members(row: Row, references: References) -> list[str]:
    """Return the values and the keys of objects that an override puts in place of its object's own."""
    object_type = row["type"]
    if object_type.startswith("Url"):
        return url_members(row, references)
    if object_type == "NetworkGroup":
        return address_members(row, references)
    if object_type.endswith("Group"):
        return port_members(row, references)
    if "value" in row:
        return [normalized_address(row["value"])]
    return [service_of(row)]
