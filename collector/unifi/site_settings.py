"""A site's settings. Each section of them, such as `ips` or `mgmt`, is one entity."""

from collections import Counter
from dataclasses import replace
from typing import Any

from collector.base.mapping import Row, is_true, read_key, rows_in
from collector.unifi.api import SiteApi
from collector.unifi.config_list import ConfigList
from collector.unifi.stable_keys import StableKeys
from collector.unifi.withheld_secrets import allow_for_withheld_secrets
from store.ingest.listing import Listing
from store.kinds.systems_and_sites import Setting

_WRITTEN_BY_CONTROLLER = (
    # How far the gateway's alerts have been read, and what the controller has found on offer.
    "last_alert_id",
    "available_controller_channels",
    "available_firmware_channels",
    "supports_vlan_group",
    # Tokens that it is issued, or issues anew at each save.
    "x_api_token",
    "x_sso_token",
    "utm_token",
    "fingerbank_key",
    "auth_token",
    "device_auth",
    "x_certificate_arn",
    "x_certificate_pem",
    "x_pregenerated_dh_key",
    # The host that it runs on, Teleport's address, the colours that it gives to networks, and the dashboard's layout.
    "hostname",
    "server_ip",
    "network_defaults",
    "layout_preference",
    "widgets",
)


def _lacks_ssh_password(section: Row) -> bool:
    """Return whether a section has no SSH password in clear, which is when the password's hashes are worth keeping.

    The hashes change at every save, because their salt is renewed. Where the password itself is there to show a change,
    they would only add false edits.
    """
    return not section.get("x_ssh_password")


def _filters_anything(dns_filter: Row) -> bool:
    """Return whether a DNS filter has any effect. The controller adds and drops empty ones as networks come and go."""
    has_sites = any(dns_filter.get(name) for name in ("allowed_sites", "blocked_sites", "blocked_tld"))
    return has_sites or dns_filter.get("filter", "none") != "none"


_SETTINGS = ConfigList(
    Setting,
    "rest/setting",
    copied={"name": "key"},
    dropped=_WRITTEN_BY_CONTROLLER,
    kept_if={"x_ssh_md5passwd": _lacks_ssh_password, "x_ssh_sha512passwd": _lacks_ssh_password},
    kept_members={"dns_filters": _filters_anything},
    required=("key",),
    is_never_empty=True,
)


def read_settings(api: SiteApi) -> Listing:
    """Return the sections of the settings, each known by its name."""
    rows = _SETTINGS.fetch(api)
    _normalise_dfs_switches(rows)
    # A section keeps the key that earlier polls gave it, even if a second one of its name comes or goes.
    stable_keys = StableKeys(api, Setting)
    keys = stable_keys.assign(_proposed_keys(rows))
    listing = _SETTINGS.to_listing(rows, api.scrubber, lambda row: keys[_id_of(row)])
    # Every section comes with the controller's software, so an upgrade may add or remove any of them.
    listing.comparison = replace(listing.comparison, is_built_in=lambda fields: True)
    # Some accounts are not sent secrets. A secret that goes or comes for that reason is no edit.
    allow_for_withheld_secrets(api, listing, rows)
    stable_keys.save_in(listing)
    return listing


def _proposed_keys(rows: list[Any]) -> dict[str, str]:
    """Return a key for each section, by its id. That is its name, unless the controller has the section twice.

    Then each gets "name/id". UniFi has a section's name in its attribute "key".
    """
    names = {}
    for row in rows:
        if name := read_key(row, lambda section: section["key"]):
            names[_id_of(row)] = name
    copies = Counter(names.values())
    return {section_id: name if copies[name] == 1 else f"{name}/{section_id}" for section_id, name in names.items()}


def _normalise_dfs_switches(sections: list[Any]) -> None:
    """Turn the channel planner's DFS switches, which may come as numbers or text, into true or false."""
    for section in rows_in(sections):
        for radio in rows_in(section.get("radios_configuration")):
            if radio.get("dfs") in (0, 1, "0", "1", "true", "false"):
                radio["dfs"] = is_true(radio["dfs"])


def _id_of(section: Row) -> str:
    """Return a section's id. One that has never been saved has none, and goes by its name."""
    return str(section.get("_id") or section["key"])
