"""How often each access rule has matched on each firewall.

The counts are those that the FMC last fetched from the firewall. Making it fetch them again would be a write.
"""

from collections.abc import Container
from datetime import UTC, datetime
from typing import Any

from collector.base.errors import ForbiddenError, UnsupportedError
from collector.base.mapping import Row, map_rows, nested_row, rows_in
from collector.fmc.api import DEVICES_PATH, FmcApi, row_path
from collector.fmc.device_groups import GROUP_PATHS, GROUP_TYPES, member_ids
from collector.fmc.list_merging import merge_lists
from collector.fmc.policies import ASSIGNMENTS_PATH
from collector.fmc.rows import short_name
from store.ingest.listing import UNIDENTIFIED, Listing
from store.kinds.policies import HitCount


def read_hit_counts(api: FmcApi, domain: str) -> Listing:
    """Return the listing of the hit counts of a domain's firewalls. Each firewall's counts are a list of their own."""
    device_names = {str(device.get("id")): short_name(device) for device in api.owned_rows(domain, DEVICES_PATH)}
    # The store doubts any list in `sizes` that suddenly shrinks, so the number of firewalls is watched too.
    listing = Listing(sizes={"firewalls": len(device_names)})
    if not device_names:
        return listing

    policy_ids = _access_policies_by_device(api, listing, domain, device_names)
    # There are unread keys if a group's members could not be read. Then it is not known which firewalls to ask.
    if not listing.problems.unread_keys:
        # A firewall that is not asked counts as giving an empty list. If it had counts before, the store then waits for
        # a second poll before it removes them.
        for device_id in device_names.keys() - policy_ids.keys():
            listing.sizes[device_id] = 0
    rows = merge_lists(
        api,
        listing,
        parts=policy_ids.keys(),
        read_part=lambda device_id: _fetch_counts(api, domain, policy_ids[device_id], device_id),
        part_of=lambda fields: str(fields["device"]),
        label_of=lambda device_id: device_names[device_id],
    )
    return map_rows(rows, lambda row: f"{row['device']}/{row['rule']['id']}", _to_hit_count, listing)


def _access_policies_by_device(
    api: FmcApi, listing: Listing, domain: str, device_ids: Container[str]
) -> dict[str, Any]:
    """Return the id of the access policy of each of these firewalls that is to be asked for counts.

    The result is by the firewall's id. An assignment is like {"id": "...", "policy": {"type": "AccessPolicy"},
    "targets": [{"id": "...", "type": "DeviceHAPair"}]}, where a target is a firewall, pair, cluster or group.
    """
    policy_ids = {}
    for assignment in api.owned_rows_of_every_domain(ASSIGNMENTS_PATH):
        if nested_row(assignment, "policy").get("type") != "AccessPolicy":
            continue
        for target in rows_in(assignment.get("targets")):
            for device_id in _devices_to_ask(api, listing, domain, target):
                if device_id in device_ids:
                    # An assignment has its policy's id.
                    policy_ids[device_id] = assignment.get("id")
    return policy_ids


def _devices_to_ask(api: FmcApi, listing: Listing, domain: str, target: Row) -> list[str]:
    """Return the ids of the firewalls to ask for hit counts, given what a policy is assigned to.

    `target` is a firewall, a pair, a cluster or a group. Every firewall of a group has counts of its own. A pair or
    cluster is asked through its leader.
    """
    group_type = GROUP_TYPES.get(str(target.get("type")))
    if group_type is None:
        return [str(target.get("id"))]
    try:
        groups = api.owned_rows(domain, GROUP_PATHS[group_type])
    except (ForbiddenError, UnsupportedError) as error:
        # Any firewall may be a member, so every stored count is kept.
        listing.problems.add_unread_row(UNIDENTIFIED, f"the members of {short_name(target)}: {error}")
        listing.problems.add_unread_part(lambda fields: True)
        return []
    for group in groups:
        if group.get("id") == target.get("id"):
            members = member_ids(group)
            return members if group_type == "group" else members[:1]
    return []


def _fetch_counts(api: FmcApi, domain: str, policy_id: Any, device_id: str) -> list[Row]:
    """Return one firewall's counts, each with the firewall's id under "device"."""
    path = f"{row_path(domain, 'policy/accesspolicies', policy_id)}/operational/hitcounts"
    rows = api.fetch_list(path, filter=f'"deviceId:{device_id}"')
    # An empty row is junk. The id would make it look like a damaged row of this firewall.
    return [row | {"device": device_id} if row else row for row in rows]


def _to_hit_count(key: str, row: Row) -> HitCount:
    """Return the count of one rule on one firewall."""
    return HitCount(
        key=key,
        name=f"hits of {row['rule']['name']}",
        rule=row["rule"]["id"],
        device=row["device"],
        hits=row["hitCount"],
        last_hit_at=_parse_time(row.get("lastHitTimeStamp")),
        fetched_at=_parse_time(row.get("lastFetchTimeStamp")),
    )


def _parse_time(value: Any) -> datetime | None:
    """Return a count's time, or None for the single space that means "never".

    The time is local, though it ends in "Z". The FMC does not tell its zone, so there is nothing better than UTC.
    """
    text = str(value or "").strip()
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
