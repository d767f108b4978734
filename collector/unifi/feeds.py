"""What is read from each site, and how often. Each kind's name is given with the function that reads it."""

from collections.abc import Callable

from collector.unifi import (
    device_groups,
    dns,
    firewall,
    firewall_objects,
    logs,
    nat_and_traffic_rules,
    networks,
    profiles_and_accounts,
)
from collector.unifi.api import SiteApi
from collector.unifi.clients import read_clients
from collector.unifi.devices import read_devices
from collector.unifi.health import read_health
from collector.unifi.port_forwards import PORT_FORWARDS
from collector.unifi.ports import read_ports
from collector.unifi.radios import read_radios
from collector.unifi.site_settings import read_settings
from collector.unifi.wans import read_wans
from collector.unifi.wlans import WLANS
from store.ingest.listing import Listing

type Readers = dict[str, Callable[[SiteApi], Listing]]

# Read first, at every poll.
LOGS: Readers = {
    logs.EVENTS: logs.read_events,
    logs.ADMIN_EVENTS: logs.read_admin_events,
}

# Read at every poll.
STATE: Readers = {
    "device": read_devices,
    "port": read_ports,
    "radio": read_radios,
    "client": read_clients,
    "health": read_health,
    "wan": read_wans,
}

# Read a whole site at a time, for as many sites as a poll has time for.
CONFIGURATION: Readers = {
    "network": networks.NETWORKS.read,
    "wlan": WLANS.read,
    "port_forward": PORT_FORWARDS.read,
    "route": networks.ROUTES.read,
    "dns_record": dns.DNS_RECORDS.read,
    "dynamic_dns": dns.DYNAMIC_DNS.read,
    "zone": firewall_objects.ZONES.read,
    "nat_rule": nat_and_traffic_rules.NAT_RULES.read,
    "acl_rule": nat_and_traffic_rules.ACL_RULES.read,
    "traffic_rule": nat_and_traffic_rules.TRAFFIC_RULES.read,
    "qos_rule": nat_and_traffic_rules.QOS_RULES.read,
    "content_filter": nat_and_traffic_rules.CONTENT_FILTERS.read,
    "policy_route": nat_and_traffic_rules.POLICY_ROUTES.read,
    "port_profile": profiles_and_accounts.PORT_PROFILES.read,
    "user_group": profiles_and_accounts.USER_GROUPS.read,
    "ap_group": profiles_and_accounts.AP_GROUPS.read,
    "radius_profile": profiles_and_accounts.RADIUS_PROFILES.read,
    "radius_user": profiles_and_accounts.RADIUS_USERS.read,
    "voucher": profiles_and_accounts.VOUCHERS.read,
    "address_object": firewall_objects.read_address_groups,
    "port_object": firewall_objects.read_port_groups,
    "firewall_rule": firewall.read_firewall_rules,
    "firewall": firewall.read_firewall_model,
    "object_policy": nat_and_traffic_rules.read_object_policies,
    "setting": read_settings,
    "device_tag": device_groups.read_device_tags,
    "lag": device_groups.read_lags,
    "switch_stack": device_groups.read_switch_stacks,
    "mc_lag_domain": device_groups.read_mc_lag_domains,
}
