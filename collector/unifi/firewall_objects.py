"""What firewall rules refer to: zones, address groups and port groups."""

from collector.base.mapping import Row, is_true
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, note_if_capped
from collector.unifi.config_list import ConfigList
from store.ingest.listing import Listing
from store.kinds.firewall import AddressObject, PortObject, Zone


def _unlogged_in_zone(row: Row) -> set[str]:
    """Return the column `networks` for a locked zone. The controller puts WANs into External, and VPNs into Vpn.

    The changes of what is returned are stored, but are not logged as edits.
    """
    return {"networks"} if is_true(row.get("attr_no_edit")) else set()


def _is_not_static(group: Row) -> bool:
    """Return whether a group's members come from elsewhere, such as a URL, and are not typed in.

    A group with no `source` is static too: saving it only adds "source": "static".
    """
    return group.get("source") not in (None, "static")


def _address_group_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return the columns of an address group that are not plain copies."""
    members = set(row.get("group_members") or [])
    return {"type": "group", "value": ", ".join(sorted(members))}


def _unlogged_in_address_group(row: Row) -> set[str]:
    """Return the column `value`, which only repeats the members; and the members too, if they are downloaded."""
    return {"value", "members"} if row.get("url") and _is_not_static(row) else {"value"}


ZONES = ConfigList(
    Zone,
    "firewall/zone",
    copied={"name": "name", "networks": "network_ids", "built_in": "default_zone"},
    defaults={"default_zone": False, "network_ids": []},
    unlogged=_unlogged_in_zone,
)
_ADDRESS_GROUPS = ConfigList(
    AddressObject,
    "rest/firewallgroup",
    copied={"name": "name", "members": "group_members"},
    derive=_address_group_columns,
    kept_if={"source": _is_not_static},
    unlogged=_unlogged_in_address_group,
    required=("name", "group_type"),
)
_PORT_GROUPS = ConfigList(
    PortObject,
    "rest/firewallgroup",
    copied={"name": "name", "ports": "group_members"},
    kept_if={"source": _is_not_static},
)


def is_port_group(group: Row) -> bool:
    """Return whether a row of rest/firewallgroup holds ports. Any other holds addresses."""
    return group.get("group_type") == "port-group"


def read_address_groups(api: SiteApi) -> Listing:
    """Return the site's groups of addresses."""
    return _read_groups(api, _ADDRESS_GROUPS, of_ports=False)


def read_port_groups(api: SiteApi) -> Listing:
    """Return the site's groups of ports."""
    return _read_groups(api, _PORT_GROUPS, of_ports=True)


def _read_groups(api: SiteApi, config_list: ConfigList, *, of_ports: bool) -> Listing:
    """Return the port groups if `of_ports`, and otherwise the address groups. The controller has both in one list."""
    all_rows = config_list.fetch(api)
    rows = []
    for row in all_rows:
        # What is no object is passed on, for `to_listing` to count as junk.
        if not isinstance(row, dict):
            rows.append(row)
        elif not row.get("group_type"):
            # It could be of either sort, so both listings must hear of it, as a row that cannot be read.
            rows.append({"_id": row["_id"]} if row.get("_id") else row)
        elif is_port_group(row) == of_ports:
            rows.append(row)
    listing = config_list.to_listing(rows, api.scrubber)
    if len(rows) < len(all_rows):
        # The controller's cap on rows applies to the whole list, and `to_listing` has checked only this sort.
        note_if_capped(listing, all_rows)
    # Likewise, a sudden loss of rows is judged by the size of the whole list.
    listing.sizes = {"groups": len(all_rows)}
    return listing
