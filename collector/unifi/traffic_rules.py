"""NAT, ACL, traffic and QoS rules, content filters and policy routes."""

from collector.base.mapping import Row, is_true, lowered, nested_row, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi
from collector.unifi.config_list import ConfigList, domain_list
from store.ingest.listing import Listing
from store.kinds.traffic import AclRule, ContentFilter, NatRule, ObjectPolicy, PolicyRoute, QosRule, TrafficRule

_NAT_MATCHES = {
    "source": ("source_filter", "address"),
    "destination": ("destination_filter", "address"),
    "destination_ports": ("destination_filter", "port"),
}


def _nat_rule(row: Row, scrubber: Scrubber) -> Row:
    columns = {"type": lowered(row["type"])}
    for column, (side, name) in _NAT_MATCHES.items():
        match = nested_row(row, side)
        value = match.get(name) if match.get("filter_type", "ADDRESS_AND_PORT") == "ADDRESS_AND_PORT" else None
        columns[column] = f"!{value}" if value and is_true(match.get(f"invert_{name}")) else value
    return columns


def _aim(row: Row, scrubber: Scrubber) -> Row:
    targets = rows_in(row.get("target_devices"))
    return {
        "matches": lowered(row["matching_target"]),
        "applies_to": [item.get("network_id") or item.get("client_mac") or lowered(item["type"]) for item in targets],
        "domains": domain_list(row.get("domains"), scrubber) if row["matching_target"] == "DOMAIN" else None,
    }


def _content_filter(row: Row, scrubber: Scrubber) -> Row:
    # Network 10.6 calls the clients mac_addresses.
    lists = (row.get(name) or [] for name in ("network_ids", "client_macs", "mac_addresses"))
    allowed = domain_list(row.get("allow_list"), scrubber) or []
    blocked = domain_list(row.get("block_list"), scrubber) or []
    return {"applies_to": [target for targets in lists for target in targets], "domains": allowed + blocked or None}


def _object_policy(row: Row, scrubber: Scrubber) -> Row:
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
    derive=_nat_rule,
    dropped=["type"],
    sources={
        f"{side}.{key}": column for column, (side, name) in _NAT_MATCHES.items() for key in (name, f"invert_{name}")
    },
    required=("type",),
    order=("NAT", "rule_index"),
)
ACL_RULES = ConfigList(
    AclRule,
    "acl-rules",
    copied={"name": "name", "enabled": "enabled", "network": "mac_acl_network_id"},
    derive=lambda row, scrubber: {"action": lowered(row["action"]), "type": lowered(row.get("type"))},
    dropped=["action", "type"],
    order=("ACL", "acl_index"),
)
TRAFFIC_RULES = ConfigList(
    TrafficRule,
    "trafficrules",
    copied={"name": "description", "enabled": "enabled"},
    derive=lambda row, scrubber: _aim(row, scrubber) | {"action": lowered(row["action"])},
    dropped=["action", "matching_target"],
    sources={"target_devices": "applies_to"},
    required=(),
)
POLICY_ROUTES = ConfigList(
    PolicyRoute,
    "trafficroutes",
    copied={"name": "description", "enabled": "enabled", "interface": "network_id"},
    derive=_aim,
    dropped=["matching_target"],
    sources={"target_devices": "applies_to"},
    required=(),
)
QOS_RULES = ConfigList(
    QosRule,
    "qos-rules",
    copied={"name": "name", "enabled": "enabled"},
    derive=lambda row, scrubber: {"objective": lowered(row.get("objective"))},
    dropped=["objective"],
    order=("QoS", "index"),
)
CONTENT_FILTERS = ConfigList(
    ContentFilter,
    "content-filtering",
    copied={"name": "name", "enabled": "enabled"},
    derive=_content_filter,
)
_OBJECT_POLICIES = ConfigList(
    ObjectPolicy,
    "object-oriented-network-configs",
    copied={"name": "name", "enabled": "enabled"},
    derive=_object_policy,
    dropped=["id"],
    sources={"targets": "applies_to"},
)


def read_object_policies(api: SiteApi) -> Listing:
    """Return the site's object policies. Unlike other rows, theirs may have `id` in place of `_id`."""
    return _OBJECT_POLICIES.listing(_OBJECT_POLICIES.fetch(api), api.scrubber, lambda row: row.get("_id") or row["id"])
