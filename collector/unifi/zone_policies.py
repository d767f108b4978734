"""The rules of the zone-based firewall, from V2: the Integration API leaves some of them without an id."""

import contextlib
from collections import Counter, defaultdict
from typing import Any

from collector.base.errors import ControllerError, ReadError, UnsupportedError
from collector.base.mapping import Row, as_number, is_true, lowered, nested_row, read_key, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi
from collector.unifi.config_list import ConfigList, EmptyAnswerError, domain_list, orders_of, port_list
from collector.unifi.stable_keys import StableKeys
from store.ingest.listing import Listing
from store.kinds.firewall import FirewallRule

_SIDES = ("source", "destination")
# Where a side's addresses are, by what it matches on. Lists for other targets can linger, unused.
_ADDRESS_LISTS = {"IP": "ips", "NETWORK": "network_ids", "CLIENT": "client_macs", "MAC": "macs"}
_SIDE_SOURCES = {
    "{}_zones": ["zone_id"],
    "{}s": [*_ADDRESS_LISTS.values(), "ip_group_id", "matching_target", "matching_target_type"],
    "{}_ports": ["port", "port_group_id", "port_matching_type"],
}


def _policy(row: Row, scrubber: Scrubber) -> Row:
    action = lowered(row["action"])
    columns = {
        "model": "zone",
        "action": "block" if action == "reject" else action,
        "ip_version": lowered(row.get("ip_version")),
        "generated": is_true(row.get("predefined")),
        "derived_from": row.get("_mirrors"),
        "domains": _domains(nested_row(row, "destination"), scrubber),
    }
    narrowing = {
        "schedule": nested_row(row, "schedule").get("mode", "ALWAYS") != "ALWAYS",
        "state": row.get("connection_state_type", "ALL") != "ALL",
        "ipsec": is_true(row.get("match_ip_sec")),
        "icmp_type": {row.get("icmp_typename", "ANY"), row.get("icmp_v6_typename", "ANY")} != {"ANY"},
        "not_protocol": is_true(row.get("match_opposite_protocol")),
    }
    for name in _SIDES:
        side = row[name]
        target = side.get("matching_target", "ANY")
        columns |= {f"{name}_zones": [side["zone_id"]], f"{name}s": _addresses(side), f"{name}_ports": _ports(side)}
        is_inverted = is_true(side.get("match_opposite_networks" if target == "NETWORK" else "match_opposite_ips"))
        narrowing |= {
            f"{name}_{target.lower()}": target not in ("ANY", *_ADDRESS_LISTS),
            f"{name}_mac": is_true(side.get("match_mac")),
            f"not_{name}s": is_inverted and target != "ANY",
            f"not_{name}_ports": is_true(side.get("match_opposite_ports")),
        }
    return columns | {"other_conditions": [condition for condition, applies in narrowing.items() if applies]}


def _addresses(side: Row) -> list[str]:
    target = side.get("matching_target")
    if target == "IP" and side.get("matching_target_type") == "OBJECT":
        return [side["ip_group_id"]]
    return side.get(_ADDRESS_LISTS.get(str(target), "")) or []


def _ports(side: Row) -> list[str]:
    sort = side.get("port_matching_type", "SPECIFIC")
    return [side["port_group_id"]] if sort == "OBJECT" else port_list(side.get("port") if sort != "ANY" else None)


def _domains(side: Row, scrubber: Scrubber) -> list[str] | None:
    return domain_list(side.get("web_domains"), scrubber) if side.get("matching_target") == "WEB" else None


def _spellings_of_ports(row: Row) -> set[str]:
    """Return the paths of ports that a column holds in full. Their text adds only the order of typing."""
    sides = (side for side in _SIDES if nested_row(row, side).get("port_matching_type") == "SPECIFIC")
    return {f"attributes.{side}.port" for side in sides}


ZONE_POLICIES = ConfigList(
    FirewallRule,
    "firewall-policies",
    copied={"name": "name", "enabled": "enabled", "logged": "logging", "protocol": "protocol"},
    defaults={"logging": False},
    derive=_policy,
    self_written=_spellings_of_ports,
    dropped=["index", "hits", "last_hit", "ip_version", "predefined", "origin_id", "_key", "_mirrors"],
    sources={"action": "action"}
    | {
        f"{side}.{key}": column.format(side)
        for side in _SIDES
        for column, keys in _SIDE_SOURCES.items()
        for key in keys
    },
)


def fetch_zone_policies(api: SiteApi) -> list[Any]:
    """Return the rows. A site with zones always has the generated policies, so there an empty list is not data."""
    rows = ZONE_POLICIES.fetch(api)
    had_policies = api.poll.previous.sizes.get((api.site, FirewallRule.kind_name()), {}).get("zone")
    if not rows and had_policies and (_zone_names(api, set()) or is_migrated(api)):
        raise EmptyAnswerError("the list is empty, though the site has zones")
    return rows


def is_migrated(api: SiteApi) -> bool:
    """Return whether the site says that it has moved from legacy rules to zones."""
    with contextlib.suppress(UnsupportedError):
        return "ZONE_BASED_FIREWALL" in str(api.v2("site-feature-migration"))
    return False


def read_zone_policies(api: SiteApi) -> Listing:
    rows = _keyed(fetch_zone_policies(api))
    stable_keys = StableKeys(api, FirewallRule.kind_name())
    _follow_origins(rows, stable_keys)
    zone_ids = {str(nested_row(row, side).get("zone_id")) for row in rows_in(rows) for side in _SIDES}
    zones = _zone_names(api, zone_ids) if rows else {}

    def pair_of(row: Row) -> tuple[str, str | None]:
        ids = [str(nested_row(row, side).get("zone_id")) for side in _SIDES]
        return "/".join(ids), " to ".join(zones[id_] for id_ in ids) if zones.keys() >= set(ids) else None

    listing = ZONE_POLICIES.listing(rows, api.scrubber, _key_of)
    listing.orders = orders_of(listing, rows, _key_of, "index", pair_of)
    stable_keys.save_in(listing)
    listing.cursor = " ".join(sorted(zone_ids))
    # The count is absent until the first hit, and on versions that do not count.
    read = {rule.key for rule in listing.entities} if any("hits" in row for row in rows_in(rows)) else set()
    listing.samples = {key: _sample(row) for row in rows if (key := read_key(row, _key_of)) in read}
    return listing


def _key_of(row: Row) -> str:
    return str(row["_key"]) if row["_key"] else ""


def _keyed(rows: list[Row]) -> list[Row]:
    """A generated policy's id is made from its position, so it can pass to another policy at any time."""
    own_ids = {str(row["_id"]) for row in rows_in(rows) if row.get("_id") and not is_true(row.get("predefined"))}
    seen: Counter[str] = Counter()
    for row in sorted(rows_in(rows), key=lambda row: (as_number(row.get("index")) or 0, str(row.get("origin_id")))):
        zones = [nested_row(row, side).get("zone_id") for side in _SIDES]
        if row.get("_id") and not is_true(row.get("predefined")):
            row["_key"] = row["_id"]
        elif row.get("origin_id") and (str(row["origin_id"]) in own_ids or str(row.get("name")).endswith("(Return)")):
            row["_mirrors"], row["_key"] = row["origin_id"], f"{row['origin_id']}/return"
        elif all(zones) and row.get("name"):
            row["_key"] = "{}/{}/{}".format(*zones, row["name"])
        else:
            row["_key"] = None
        seen[str(row["_key"])] += 1
        if row["_key"] and row["_key"] != row.get("_id") and (copy := seen[row["_key"]]) > 1:
            row["_key"] += f"/{copy}"
    return rows


def _follow_origins(rows: list[Row], stable_keys: StableKeys) -> None:
    """Keep the key of a policy that is generated from something, such as a port forward, when that is renamed."""
    by_origin = defaultdict(list)
    for row in rows_in(rows):
        if row["_key"] and is_true(row.get("predefined")) and row.get("origin_type") and row.get("origin_id"):
            zones = (str(nested_row(row, side).get("zone_id")) for side in _SIDES)
            by_origin["/".join((str(row["origin_id"]), *zones))].append(row)
    followed = {origin: own[0] for origin, own in by_origin.items() if len(own) == 1 and "_mirrors" not in own[0]}
    keys = stable_keys.assign({origin: row["_key"] for origin, row in followed.items()})
    for origin, row in followed.items():
        row["_key"] = keys[origin]


def _zone_names(api: SiteApi, zone_ids: set[str]) -> dict[str, str]:
    try:
        return {str(zone.get("_id")): str(zone["name"]) for zone in rows_in(api.v2("firewall/zone")) if "name" in zone}
    except ControllerError:
        raise
    except ReadError as error:
        # Generated policies are known by their zones, so they cannot be followed through a renumbering alone.
        zones_before = api.poll.previous.cursors.get((api.site, FirewallRule.kind_name()), "").split()
        if zones_before and zone_ids.isdisjoint(zones_before) and error.status != "unsupported":
            raise ReadError(f"their zones have new ids, and could not be read: {error}") from None
        # The zones' own feed reports the error, and policies keep the names that they had.
        return {}


def _sample(row: Row) -> dict[str, float | None]:
    hits, last_hit = as_number(row.get("hits", 0)), as_number(row.get("last_hit"))
    return {"hits": hits, "total_hits": hits, "last_hit_epoch": last_hit and last_hit / 1000}
