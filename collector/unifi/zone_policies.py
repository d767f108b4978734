"""The rules of the zone-based firewall. They come from V2, because the Integration API leaves some without an id.

UniFi calls each rule a policy. Its "source" and "destination" are its two sides, each like
    {"zone_id": ..., "matching_target": "IP", "ips": ["10.0.0.5"], "port_matching_type": "SPECIFIC", "port": "22"}
The class `Policy` has our own meaning of the word, an ordered list of rules: here, those from one zone to another.
"""

import contextlib
from collections.abc import Mapping
from typing import Any

from collector.base.errors import ControllerError, ReadError, UnsupportedError
from collector.base.mapping import Row, as_number, is_true, lowered, nested_row, read_key, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi
from collector.unifi.config_list import ConfigList, EmptyAnswerError
from collector.unifi.port_and_domain_lists import domain_list, port_list
from collector.unifi.rule_order import Policy, orders_of
from collector.unifi.stable_keys import StableKeys
from collector.unifi.zone_policy_keys import KEY, MIRRORS, SIDES, add_keys, is_generated, key_of, zone_ids_of
from store.ingest.listing import Listing
from store.kinds.firewall import FirewallRule

# The attribute that has a side's addresses, by what the side matches on. Lists for other targets can linger, unused.
_ADDRESS_LISTS = {"IP": "ips", "NETWORK": "network_ids", "CLIENT": "client_macs", "MAC": "macs"}


def _policy_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return the columns of a policy that are not plain copies."""
    action = lowered(row["action"])
    columns = {
        # The sort of firewall: zone-based, and not legacy.
        "model": "zone",
        "action": "block" if action == "reject" else action,
        "ip_version": lowered(row.get("ip_version")),
        "generated": is_generated(row),
        # For a generated policy that lets replies back: the id of the policy that it mirrors.
        "derived_from": row.get(MIRRORS),
        "domains": _domains(nested_row(row, "destination"), scrubber),
        "other_conditions": _other_conditions(row),
    }
    for side_name in SIDES:
        side = row[side_name]
        columns[f"{side_name}_zones"] = [side["zone_id"]]
        columns[f"{side_name}s"] = _addresses(side)
        columns[f"{side_name}_ports"] = _ports(side)
        columns["other_conditions"] += _other_conditions_of_side(side_name, side)
    return columns


def _other_conditions(row: Row) -> list[str]:
    """Return the names of the conditions that narrow a whole policy, and that its other columns do not show."""
    conditions = []
    if nested_row(row, "schedule").get("mode", "ALWAYS") != "ALWAYS":
        conditions.append("schedule")
    if row.get("connection_state_type", "ALL") != "ALL":
        conditions.append("state")
    if is_true(row.get("match_ip_sec")):
        conditions.append("ipsec")
    if {row.get("icmp_typename", "ANY"), row.get("icmp_v6_typename", "ANY")} != {"ANY"}:
        conditions.append("icmp_type")
    if is_true(row.get("match_opposite_protocol")):
        conditions.append("not_protocol")
    return conditions


def _other_conditions_of_side(side_name: str, side: Row) -> list[str]:
    """Return the names of the conditions on one side that its columns do not show, such as "destination_region"."""
    conditions = []
    target = side.get("matching_target", "ANY")
    # A target such as REGION is no list of addresses, so the address columns cannot show it.
    if target != "ANY" and target not in _ADDRESS_LISTS:
        conditions.append(f"{side_name}_{target.lower()}")
    if is_true(side.get("match_mac")):
        conditions.append(f"{side_name}_mac")
    is_inverted = is_true(side.get("match_opposite_networks" if target == "NETWORK" else "match_opposite_ips"))
    if is_inverted and target != "ANY":
        conditions.append(f"not_{side_name}s")
    if is_true(side.get("match_opposite_ports")):
        conditions.append(f"not_{side_name}_ports")
    return conditions


def _addresses(side: Row) -> list[str]:
    """Return the addresses, networks, MACs or group that a side matches. An empty list means any."""
    target = str(side.get("matching_target"))
    if target == "IP" and side.get("matching_target_type") == "OBJECT":
        return [side["ip_group_id"]]
    if target in _ADDRESS_LISTS:
        return side.get(_ADDRESS_LISTS[target]) or []
    return []


def _ports(side: Row) -> list[str]:
    """Return the ports or group that a side matches. An empty list means any."""
    matching_type = side.get("port_matching_type")
    if matching_type == "OBJECT":
        return [side["port_group_id"]]
    if matching_type == "ANY":
        return []
    return port_list(side.get("port"))


def _domains(side: Row, scrubber: Scrubber) -> list[str] | None:
    """Return the domains that a side matches, if it matches on domains."""
    return domain_list(side.get("web_domains"), scrubber) if side.get("matching_target") == "WEB" else None


def _unlogged_in_policy(row: Row) -> set[str]:
    """Return the paths of ports that a column holds in full. Their text adds only the order of typing."""
    sides_with_ports = [side for side in SIDES if nested_row(row, side).get("port_matching_type") == "SPECIFIC"]
    return {f"attributes.{side}.port" for side in sides_with_ports}


def _covering_columns() -> dict[str, str]:
    """Return each attribute that a column is derived from, with that column.

    An edit that shows in both is then logged once, under the column.
    """
    columns = {"action": "action"}
    for side in SIDES:
        columns[f"{side}.zone_id"] = f"{side}_zones"
        for name in (*_ADDRESS_LISTS.values(), "ip_group_id", "matching_target", "matching_target_type"):
            columns[f"{side}.{name}"] = f"{side}s"
        for name in ("port", "port_group_id", "port_matching_type"):
            columns[f"{side}.{name}"] = f"{side}_ports"
    return columns


ZONE_POLICIES = ConfigList(
    FirewallRule,
    "firewall-policies",
    copied={"name": "name", "enabled": "enabled", "logged": "logging", "protocol": "protocol"},
    defaults={"logging": False},
    derive=_policy_columns,
    unlogged=_unlogged_in_policy,
    dropped=["index", "hits", "last_hit", "ip_version", "predefined", "origin_id", KEY, MIRRORS],
    covered_by=_covering_columns(),
)


def read_zone_policies(api: SiteApi) -> Listing:
    """Return the site's zone policies, with their order for each pair of zones and their hits."""
    rows = fetch_zone_policies(api)
    policies = rows_in(rows)
    stable_keys = StableKeys(api, FirewallRule)
    # This writes a key into each row. `rows` has the same objects, along with any that are not rows at all.
    add_keys(policies, stable_keys)
    zone_ids = {*zone_ids_of(policy) for policy in policies}
    zone_names = _read_zone_names(api, zone_ids) if rows else {}

    listing = ZONE_POLICIES.to_listing(rows, api.scrubber, key_of)
    listing.orders = orders_of(listing, rows, key_of, "index", lambda row: _zone_pair(row, zone_names))
    stable_keys.save_in(listing)
    # The next poll compares these, to notice that the zones have new ids: see `_read_zone_names`.
    listing.cursor = " ".join(sorted(zone_ids))

    # The count is absent until a policy's first hit, and on versions that do not count.
    if any("hits" in policy for policy in policies):
        listed_keys = {rule.key for rule in listing.entities}
        for policy in policies:
            key = read_key(policy, key_of)
            if key in listed_keys:
                listing.samples[key] = _sample(policy)
    return listing


def fetch_zone_policies(api: SiteApi) -> list[Any]:
    """Return the rows of the site's zone policies.

    A site with zones always has generated policies. So if it had policies and still uses zones, an empty list is a
    fault, and EmptyAnswerError is raised.
    """
    rows = ZONE_POLICIES.fetch(api)
    # Rules are read from two lists, called "zone" and "legacy".
    had_policies = api.previous_sizes(FirewallRule).get("zone")
    if not rows and had_policies and (_read_zone_names(api, zone_ids=set()) or is_migrated(api)):
        raise EmptyAnswerError("the list is empty, though the site has zones")
    return rows


def is_migrated(api: SiteApi) -> bool:
    """Return whether the site says that it has moved from legacy rules to zones."""
    with contextlib.suppress(UnsupportedError):
        return "ZONE_BASED_FIREWALL" in str(api.v2("site-feature-migration"))
    return False


def _zone_pair(row: Row, zone_names: Mapping[str, str]) -> Policy:
    """Return the pair of zones within which a row is ordered, with a name such as "Internal to External"."""
    source_id, destination_id = zone_ids_of(row)
    name = None
    if source_id in zone_names and destination_id in zone_names:
        name = f"{zone_names[source_id]} to {zone_names[destination_id]}"
    return Policy(f"{source_id}/{destination_id}", name)


def _read_zone_names(api: SiteApi, zone_ids: set[str]) -> dict[str, str]:
    """Return the name of each zone, by id. `zone_ids` are the zones that the policies use now.

    If the zones cannot be read, the result is empty; but if their ids have changed too, ReadError is raised.
    """
    try:
        zones = rows_in(api.v2("firewall/zone"))
    except ControllerError:
        raise
    except ReadError as error:
        # A generated policy's key is made of its zones' ids. If those are all new, the policies cannot be matched with
        # the stored ones unless the zones are read too. The cursor has the previous poll's ids.
        previous_zone_ids = api.poll.previous.cursors.get(api.feed(FirewallRule), "").split()
        if previous_zone_ids and zone_ids.isdisjoint(previous_zone_ids) and error.status != "unsupported":
            raise ReadError(f"their zones have new ids, and could not be read: {error}") from None
        # The zones' own feed reports the error, and policies keep the names that they had.
        return {}
    return {str(zone.get("_id")): str(zone["name"]) for zone in zones if "name" in zone}


def _sample(row: Row) -> dict[str, float | None]:
    """Return the metrics of a policy.

    Both `hits` and `total_hits` get the running total. The first is a counter, so the store keeps its increase.
    """
    hits = as_number(row.get("hits", 0))
    last_hit_ms = as_number(row.get("last_hit"))
    return {"hits": hits, "total_hits": hits, "last_hit_epoch": None if last_hit_ms is None else last_hit_ms / 1000}
