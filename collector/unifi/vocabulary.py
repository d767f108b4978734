"""What the scrubber needs to know about UniFi's attributes: which are harmless, which are secret, which hold ids."""

import re
from importlib import resources

from collector.base.scrubbing import Vocabulary

_HARMLESS_TEXT = resources.files(__package__).joinpath("harmless_fields.txt").read_text(encoding="utf-8")

VOCABULARY = Vocabulary(
    # The file has names with spaces between them, and comments.
    harmless=frozenset(re.sub("#.*", "", _HARMLESS_TEXT).split()),
    # A VPN's configuration is a whole file, with its keys.
    secret=re.compile(r"x_.*|sso_app_.*|sdns_stamp|.*(vpn|wireguard|ipsec).*_configuration|.*_configuration_file"),
    id_name=re.compile(
        r"(.*_)?ids?|.*_id_(na|ng|6e)|.*Ids?|single_network_lan|wan_sla|wan_or_vpn_network"
        r"|enabled_networks|acl_device_isolation|source_network|destination_networks|targets"
    ),
    # 24 hex digits up to Network 10, a UUID from 11 on.
    id_text=re.compile(r"[0-9a-f]{24}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    # Lists whose order is a setting. Any other list is compared as a set.
    ordered=frozenset({"auth_servers", "acct_servers", "qos_policies"}),
    # Lists of objects, each with the attribute that tells its members apart.
    keyed_by={
        "ethernet_overrides": "ifname",
        "link_aggregation_groups": "id",
        "members": "deviceId",
        "peers": "deviceId",
        "outlet_overrides": "index",
        "port_overrides": "port_idx",
        "radio_table": "radio",
        "rps_port_table": "port_idx",
        "sim": "slot",
    },
    # Attributes that are readable only with a value of this form, because the same name can also hold a secret.
    forms={
        "alerts.id": re.compile("[0-9]+"),
        "auth": re.compile("none|hotspot|password|facebook_wifi|custom"),
        # A country's. A voucher's has ten digits.
        "code": re.compile("[0-9]{1,3}"),
        "gateway": re.compile("paypal|stripe|authorize|quickpay|merchantwarrior|ippay"),
        "link_aggregation_groups.id": re.compile("[0-9]+"),
        "source": re.compile("static|dynamic|remote|url"),
        "sae_psk.vlan": re.compile("[0-9]{1,4}"),
    },
)
