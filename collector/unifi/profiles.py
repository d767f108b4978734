"""Profiles, groups, accounts, vouchers and settings."""

from collections import Counter
from dataclasses import replace

from collector.base.mapping import Row, as_number, is_true, lowered, read_key, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi
from collector.unifi.config_list import ConfigList
from collector.unifi.device_settings import has_own_forwarding
from collector.unifi.stable_keys import StableKeys
from collector.unifi.withheld_secrets import WITHHELD_FIELDS, are_secrets_withheld
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.profiles import PortProfile, RadiusProfile, RadiusUser, UserGroup, Voucher
from store.kinds.systems import Setting
from store.kinds.wireless import ApGroup

_LIMITS = {"download_kbps": "qos_rate_max_down", "upload_kbps": "qos_rate_max_up"}
_SELF_WRITTEN_SETTINGS = (
    # How far the gateway's alerts have been read, and what the controller has found on offer.
    *("last_alert_id", "available_controller_channels", "available_firmware_channels", "supports_vlan_group"),
    # Tokens that it is issued, or issues anew at each save.
    *("x_api_token", "x_sso_token", "utm_token", "fingerbank_key", "auth_token", "device_auth"),
    *("x_certificate_arn", "x_certificate_pem", "x_pregenerated_dh_key"),
    # The host that it runs on, Teleport's address, the colours that it gives to networks, and the dashboard's layout.
    *("hostname", "server_ip", "network_defaults", "layout_preference", "widgets"),
)


def _limits(row: Row, scrubber: Scrubber) -> Row:
    return {column: None if as_number(row.get(name)) == -1 else row.get(name) for column, name in _LIMITS.items()}


def _password(row: Row, scrubber: Scrubber) -> Row:
    """Return a RADIUS account's password. Every account has one, but not every admin is sent it."""
    return {"password": scrubber.secret(row["x_password"]) if "x_password" in row else UNOBSERVED}


def _members_of_all(row: Row) -> set[str]:
    """The controller puts each access point that it adopts into the built-in group."""
    return {"devices"} if row.get("attr_hidden_id") == "default" else set()


def _filters_anything(dns_filter: Row) -> bool:
    """The controller adds and drops entries that filter nothing, as networks come and go."""
    has_sites = any(dns_filter.get(name) for name in ("allowed_sites", "blocked_sites", "blocked_tld"))
    return has_sites or dns_filter.get("filter", "none") != "none"


PORT_PROFILES = ConfigList(
    PortProfile,
    "rest/portconf",
    copied={"name": "name", "network": "native_networkconf_id", "poe_mode": "poe_mode"},
    kept_if={"forward": has_own_forwarding},
)
USER_GROUPS = ConfigList(UserGroup, "rest/usergroup", copied={"name": "name"}, derive=_limits, dropped=_LIMITS.values())
AP_GROUPS = ConfigList(
    ApGroup, "apgroups", copied={"name": "name", "devices": "device_macs"}, self_written=_members_of_all
)
RADIUS_PROFILES = ConfigList(
    RadiusProfile,
    "rest/radiusprofile",
    copied={"name": "name", "uses_gateway": "use_usg_auth_server"},
    defaults={"use_usg_auth_server": False},
    has_secrets=True,
)
RADIUS_USERS = ConfigList(
    RadiusUser,
    "rest/account",
    copied={"name": "name", "vlan": "vlan"},
    derive=_password,
    dropped=["x_password"],
)
VOUCHERS = ConfigList(
    Voucher,
    "stat/voucher",
    copied={
        "name": "note",
        "created_at": "create_time",
        "created_by": "admin_name",
        "minutes": "duration",
        "quota": "quota",
        "used": "used",
    },
    derive=lambda row, scrubber: {"status": lowered(row.get("status"))},
    # Ten digits are too few to be safe even as a fingerprint. The times follow from use.
    dropped=["code", "status", "status_expires", "start_time", "end_time"],
    required=("duration",),
)
_SETTINGS = ConfigList(
    Setting,
    "rest/setting",
    copied={"name": "key"},
    dropped=_SELF_WRITTEN_SETTINGS,
    # These follow from the password, with a salt that a save can renew.
    kept_if=dict.fromkeys(("x_ssh_md5passwd", "x_ssh_sha512passwd"), lambda row: not row.get("x_ssh_password")),
    kept_members={"dns_filters": _filters_anything},
    required=("key",),
    is_never_empty=True,
)


def read_settings(api: SiteApi) -> Listing:
    """Return the sections of the settings, each known by its name. Some controllers have one section twice."""
    rows = _SETTINGS.fetch(api)
    _settle_dfs_switches(rows)
    sections = {_id_of(row): section for row in rows if (section := read_key(row, lambda row: row["key"]))}
    copies = Counter(sections.values())
    stable_keys = StableKeys(api, Setting.kind_name())
    keys = stable_keys.assign({id_: name if copies[name] == 1 else f"{name}/{id_}" for id_, name in sections.items()})
    listing = _SETTINGS.listing(rows, api.scrubber, lambda row: keys[_id_of(row)])
    if are_secrets_withheld(api, rows):
        listing.comparison = replace(
            listing.comparison, named_attributes=listing.comparison.named_attributes | WITHHELD_FIELDS
        )
    stable_keys.save_in(listing)
    listing.comparison = replace(listing.comparison, is_built_in=lambda fields: True)
    return listing


def _settle_dfs_switches(sections: list[Row]) -> None:
    """Turn the channel planner's DFS switches, which may come as numbers or text, into true or false."""
    for section in rows_in(sections):
        for radio in rows_in(section.get("radios_configuration")):
            if radio.get("dfs") in (0, 1, "0", "1", "true", "false"):
                radio["dfs"] = is_true(radio["dfs"])


def _id_of(section: Row) -> str:
    """A section that has never been saved has no id."""
    return str(section.get("_id") or section["key"])
