"""High-availability pairs, clusters and groups of firewalls."""

from collector.base.mapping import Row, lowered, map_rows, nested_row, rows_in
from collector.fmc import paging
from collector.fmc.api import FmcApi, row_path
from collector.fmc.list_merging import merge_lists
from collector.fmc.rows import id_of, metadata
from store.ingest.listing import Listing
from store.kinds.devices import DeviceGroup

# Our name for each of the FMC's types, and the path of the list of each.
GROUP_TYPES = {"DeviceHAPair": "ha_pair", "DeviceCluster": "cluster", "DeviceGroup": "group"}
GROUP_PATHS = {
    "ha_pair": "devicehapairs/ftddevicehapairs",
    "cluster": "deviceclusters/ftddevicecluster",
    "group": "devicegroups/devicegrouprecords",
}

_PAIR_SIDES = ("primary", "secondary")
_MEMBER_FIELDS = frozenset({*_PAIR_SIDES, "controlDevice", "dataDevices", "members"})


def read_device_groups(api: FmcApi, domain: str) -> Listing:
    """Return the listing of a domain's pairs, clusters and groups."""

    def read_part(group_type: str) -> list[Row]:
        rows = api.owned_rows(domain, GROUP_PATHS[group_type])
        if group_type == "ha_pair":
            return [_pair_with_members(api, domain, row) for row in rows]
        return rows

    def to_group(key: str, row: Row) -> DeviceGroup:
        group_type = GROUP_TYPES[row["type"]]
        members = member_ids(row)
        active = _active_ids_of_pair(row)
        # A cluster's control node, which `member_ids` puts first, counts as its active member.
        if group_type == "cluster":
            active = members[:1]
        return DeviceGroup(
            key=key,
            name=row["name"],
            type=group_type,
            members=members,
            active=active,
            status=lowered(metadata(row).get("configStatus")),
            attributes=api.references.attributes_of(row, besides=_MEMBER_FIELDS),
        )

    listing = Listing()
    # Each type has a list of its own. `part_of` tells which one a stored group came from, in case that one fails.
    rows = merge_lists(api, listing, GROUP_PATHS, read_part, part_of=lambda fields: str(fields["type"]))
    return map_rows(rows, id_of, to_group, listing)


def member_ids(group: Row) -> list[str]:
    """Return the ids of the firewalls in a pair, cluster or group. The one that leads, or is meant to, comes first.

    A pair has `primary` and `secondary`, and a group has `members`; each firewall there is like {"id": "..."}. A
    cluster has `controlDevice` and `dataDevices`, where each is like {"deviceDetails": {"id": "..."}}.
    """
    members = [nested_row(group, side) for side in _PAIR_SIDES]
    cluster_nodes = [nested_row(group, "controlDevice"), *rows_in(group.get("dataDevices"))]
    members += [nested_row(node, "deviceDetails") for node in cluster_nodes]
    members += rows_in(group.get("members"))
    return [str(member["id"]) for member in members if "id" in member]


def _pair_with_members(api: FmcApi, domain: str, pair: Row) -> Row:
    """Return a pair's row. If the list has left out its members, ask for the pair by itself."""
    if "primary" in pair:
        return pair
    return paging.read_body(api.session, row_path(domain, GROUP_PATHS["ha_pair"], pair.get("id")), {})


def _active_ids_of_pair(pair: Row) -> list[str]:
    """Return the ids of those of a pair's firewalls that are active. A row of another type has none."""
    active = []
    for side in _PAIR_SIDES:
        if nested_row(metadata(pair), f"{side}Status").get("currentStatus") == "Active":
            active.append(pair[side]["id"])
    return active
