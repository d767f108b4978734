"""Port forwards."""

from collector.base.mapping import Row, is_true
from collector.base.scrubbing import Scrubber
from collector.unifi.config_list import ConfigList
from collector.unifi.port_and_domain_lists import port_list
from store.kinds.networks import PortForward

# Saving a forward that is open to anyone adds these attributes, which mean the same as their absence.
_UNLIMITED_SOURCE = {"src": "any", "src_limiting_enabled": False, "src_limiting_type": "ip"}


def _unlogged_in_forward(row: Row) -> set[str]:
    """Return the paths that only say that anyone may use the forward, as the column allowed_from does."""
    return {f"attributes.{name}" for name, default in _UNLIMITED_SOURCE.items() if row.get(name, default) == default}


def _forward_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return the columns of a port forward that are not plain copies."""
    # A forward may be limited to some sources: a group of addresses, or else what `src` holds.
    is_group = row.get("src_limiting_type") == "firewall_group"
    source = row.get("src_firewall_group_id") if is_group else row.get("src")
    is_limited = is_true(row.get("src_limiting_enabled", True)) and source != "any"
    return {
        # Not sorted: their order pairs outside ports with inside ones.
        "outside_ports": ",".join(port_list(row["dst_port"])),
        "inside_ports": ",".join(port_list(row.get("fwd_port"))),
        "allowed_from": source if is_limited else None,
    }


PORT_FORWARDS = ConfigList(
    PortForward,
    "rest/portforward",
    copied={"name": "name", "enabled": "enabled", "protocol": "proto", "wan": "pfwd_interface", "inside_ip": "fwd"},
    defaults={"enabled": False},
    derive=_forward_columns,
    unlogged=_unlogged_in_forward,
    dropped=["dst_port", "fwd_port", "lease_duration"],
    covered_by={
        "src": "allowed_from",
        "src_limiting_enabled": "allowed_from",
        "src_limiting_type": "allowed_from",
        "src_firewall_group_id": "allowed_from",
        # A forward on one WAN has the first, and one on all of them has the second.
        "destination_ip": "wan",
        "destination_ips": "wan",
    },
    required=("dst_port", "fwd"),
)
