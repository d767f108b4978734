"""What is read from each site, and how often."""

from collections.abc import Callable

from collector.unifi import device_groups, firewall, networks, profiles, traffic_rules
from collector.unifi.api import SiteApi
from collector.unifi.clients import read_clients
from collector.unifi.device_parts import read_ports, read_radios
from collector.unifi.devices import read_devices
from collector.unifi.surroundings import read_health
from collector.unifi.wans import read_wans
from store.ingest.listing import Listing

Feeds = dict[str, Callable[[SiteApi], Listing]]

# At every poll, with the logs.
STATE: Feeds = {
    "device": read_devices,
    "port": read_ports,
    "radio": read_radios,
    "client": read_clients,
    "health": read_health,
    "wan": read_wans,
}

_COLLECTIONS = (
    *(networks.NETWORKS, networks.WLANS, networks.PORT_FORWARDS, networks.ROUTES),
    *(networks.DNS_RECORDS, networks.DYNAMIC_DNS, firewall.ZONES),
    *(traffic_rules.NAT_RULES, traffic_rules.ACL_RULES, traffic_rules.TRAFFIC_RULES, traffic_rules.QOS_RULES),
    *(traffic_rules.CONTENT_FILTERS, traffic_rules.POLICY_ROUTES),
    *(profiles.PORT_PROFILES, profiles.USER_GROUPS, profiles.AP_GROUPS),
    *(profiles.RADIUS_PROFILES, profiles.RADIUS_USERS, profiles.VOUCHERS),
)

# A whole site at a time, for as many sites as a poll has time for.
CONFIGURATION: Feeds = {
    **{collection.kind.kind_name(): collection for collection in _COLLECTIONS},
    "address_object": firewall.read_address_groups,
    "port_object": firewall.read_port_groups,
    "firewall_rule": firewall.read_firewall_rules,
    "firewall": firewall.read_firewall_model,
    "object_policy": traffic_rules.read_object_policies,
    "setting": profiles.read_settings,
    "device_tag": device_groups.read_device_tags,
    "lag": device_groups.read_lags,
    "switch_stack": device_groups.read_switch_stacks,
    "mc_lag_domain": device_groups.read_mc_lag_domains,
}
