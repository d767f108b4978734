"""Rules outside the firewall: NAT, ACL, traffic and QoS rules, content filters, policy routes and object policies."""

from typing import Any

from collector.base.mapping import Row, is_true, lowered, nested_row, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi
from collector.unifi.config_list import ConfigList, Ordering
from collector.unifi.port_and_domain_lists import domain_list
from store.ingest.listing import Listing
from store.kinds.traffic_rules import AclRule, ContentFilter, NatRule, ObjectPolicy, PolicyRoute, QosRule, TrafficRule


def _nat_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return the columns of a NAT rule that are not plain copies."""
    source = nested_row(row, "source_filter")
    destination = nested_row(row, "destination_filter")
    return {
        "type": lowered(row["type"]),
        "source": _nat_match(source, "address"),
        "destination": _nat_match(destination, "address"),
        "destination_ports": _nat_match(destination, "port"),
    }


def _nat_match(nat_filter: Row, attribute: str) -> Any:
    """Return the address or port that a filter matches, with "!" before it if the match is inverted.

    A filter is like {"filter_type": "ADDRESS_AND_PORT", "address": "10.0.0.0/8", "invert_address": true}, and
    `attribute` is "address" or "port". For any other type of filter the result is None.
    """
    if nat_filter.get("filter_type", "ADDRESS_AND_PORT") != "ADDRESS_AND_PORT":
        return None
    value = nat_filter.get(attribute)
    if value and is_true(nat_filter.get(f"invert_{attribute}")):
        return f"!{value}"
    return value


def _match_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return what traffic a traffic rule or a policy route matches, and whose.

    Each of its "target_devices" names a network or a client, or has only a type, such as "ALL_CLIENTS".
    """
    applies_to = []
    for target in rows_in(row.get("target_devices")):
        applies_to.append(target.get("network_id") or target.get("client_mac") or lowered(target["type"]))
    return {
        "matches": lowered(row["matching_target"]),
        "applies_to": applies_to,
        "domains": domain_list(row.get("domains"), scrubber) if row["matching_target"] == "DOMAIN" else None,
    }


def _traffic_rule_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return the columns of a traffic rule that are not plain copies."""
    return _match_columns(row, scrubber) | {"action": lowered(row["action"])}


def _content_filter_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return whom a content filter applies to, and every domain that it allows or blocks by name."""
    applies_to: list[Any] = []
    # Network 10.6 calls the clients mac_addresses.
    for attribute in ("network_ids", "client_macs", "mac_addresses"):
        applies_to += row.get(attribute) or []
    allowed = domain_list(row.get("allow_list"), scrubber) or []
    blocked = domain_list(row.get("block_list"), scrubber) or []
    return {"applies_to": applies_to, "domains": (allowed + blocked) or None}


def _object_policy_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return whom an object policy applies to. Targets that are not plain texts stay in the attributes alone."""
    targets = scrubber.value_of("targets", row.get("targets"))
    return {"applies_to": [target for target in targets or [] if isinstance(target, str)]}


NAT_RULES = ConfigList(
    NatRule,
    "nat",
    copied={
        "name": "description",
        "enabled": "enabled",
        "protocol": "protocol",
        "in_interface": "in_interface",
        "out_interface": "out_interface",
        "translated_ip": "ip_address",
        "translated_ports": "port",
    },
    derive=_nat_columns,
    dropped=["type"],
    covered_by={
        "source_filter.address": "source",
        "source_filter.invert_address": "source",
        "destination_filter.address": "destination",
        "destination_filter.invert_address": "destination",
        "destination_filter.port": "destination_ports",
        "destination_filter.invert_port": "destination_ports",
    },
    required=("type",),
    ordering=Ordering(policy_name="NAT", index_attribute="rule_index"),
)
ACL_RULES = ConfigList(
    AclRule,
    "acl-rules",
    copied={"name": "name", "enabled": "enabled", "network": "mac_acl_network_id"},
    derive=lambda row, scrubber: {"action": lowered(row["action"]), "type": lowered(row.get("type"))},
    dropped=["action", "type"],
    ordering=Ordering(policy_name="ACL", index_attribute="acl_index"),
)
TRAFFIC_RULES = ConfigList(
    TrafficRule,
    "trafficrules",
    copied={"name": "description", "enabled": "enabled"},
    derive=_traffic_rule_columns,
    dropped=["action", "matching_target"],
    covered_by={"target_devices": "applies_to"},
    required=(),
)
POLICY_ROUTES = ConfigList(
    PolicyRoute,
    "trafficroutes",
    copied={"name": "description", "enabled": "enabled", "interface": "network_id"},
    derive=_match_columns,
    dropped=["matching_target"],
    covered_by={"target_devices": "applies_to"},
    required=(),
)
QOS_RULES = ConfigList(
    QosRule,
    "qos-rules",
    copied={"name": "name", "enabled": "enabled"},
    derive=lambda row, scrubber: {"objective": lowered(row.get("objective"))},
    dropped=["objective"],
    ordering=Ordering(policy_name="QoS", index_attribute="index"),
)
CONTENT_FILTERS = ConfigList(
    ContentFilter,
    "content-filtering",
    copied={"name": "name", "enabled": "enabled"},
    derive=_content_filter_columns,
)
_OBJECT_POLICIES = ConfigList(
    ObjectPolicy,
    "object-oriented-network-configs",
    copied={"name": "name", "enabled": "enabled"},
    derive=_object_policy_columns,
    dropped=["id"],
    covered_by={"targets": "applies_to"},
)


def read_object_policies(api: SiteApi) -> Listing:
    """Return the site's object policies. Unlike other rows, theirs may have `id` in place of `_id`."""
    rows = _OBJECT_POLICIES.fetch(api)
    return _OBJECT_POLICIES.to_listing(rows, api.scrubber, lambda row: row.get("_id") or row["id"])
