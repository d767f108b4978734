"""Which attributes of a UniFi rule narrow what it matches.

An attribute counts unless it is known not to, so a condition that we have never heard of is shown too.
"""

import re
from collections.abc import Mapping
from typing import Any

from analysis.query.rule_conditions import RuleVersion, flatten_settings, stands_for_any

_NOT_CONDITIONS = {
    # Who made the rule, and why.
    "description",
    "external_id",
    "is_predefined",
    "metadata",
    "origin_type",
    "setting_preference",
    # What it does.
    "action",
    "create_allow_respond",
    "log",
    "logging",
    # What its columns or its place say too.
    "after_predefined_rules",
    "match_opposite_protocol",
    "protocol",
    "protocol_match_excepted",
    "protocol_v6",
    "ruleset",
    "src",
    "src_firewall_group_id",
    "src_limiting_enabled",
    "src_limiting_type",
    "target_devices",
}
# By kind, the paths of further attributes that a column shows already.
_PATHS_IN_COLUMNS = {
    "firewall_rule": re.compile(
        r"(src|dst)_(address|address_ipv6|port|firewallgroup_ids|networkconf_id|networkconf_type)"
        r"|(source|destination)\.(zone_id|ips|network_ids|client_macs|macs|ip_group_id|port|port_group_id"
        r"|match_opposite_\w+|matching_target|matching_target_type|port_matching_type)"
    ),
    "nat_rule": re.compile(r"\w+_filter\.(filter_type|address)|destination_filter\.port"),
    "content_filter": re.compile(r"network_ids|client_macs"),
}
# A rule matches one sort of target, such as apps or regions, but UniFi keeps the list of a former target after
# another is chosen. These are the targets for which each list counts.
_TARGETS_OF_LISTS = {
    "app_ids": ("APP",),
    "app_category_ids": ("APP_CATEGORY",),
    "regions": ("REGION",),
    "web_domains": ("WEB",),
    "domains": ("DOMAIN",),
    "ips": ("IP",),
    "ip_addresses": ("IP",),
    "ip_ranges": ("IP",),
    "network_ids": ("NETWORK", "LOCAL_NETWORK"),
    "client_macs": ("CLIENT",),
}
_KNOWN_TARGETS = {"ANY", "INTERNET"}.union(*_TARGETS_OF_LISTS.values())


def narrowing_attributes(rule: RuleVersion) -> dict[str, Any]:
    """Return, by path, the attributes of a rule that may narrow what it matches and that no column shows.

    An example is {"schedule.mode": "EVERY_DAY", "destination.app_ids": [262256]}.
    """
    # The target is the sort of thing that a rule matches, such as APP or REGION. Traffic rules and policy routes have
    # it in a column. Other rules do not, and then no attribute is left out here on account of it.
    target = str(rule.fields.get("matches")).upper()
    settings = {
        name: value
        for name, value in rule.attributes.items()
        if name not in _NOT_CONDITIONS and not _is_for_another_target(name, target)
    }
    in_columns = _PATHS_IN_COLUMNS.get(rule.kind)
    narrowing = {}
    for path, value in flatten_settings(_settings_in_force(settings)):
        is_in_a_column = in_columns is not None and in_columns.fullmatch(path)
        if not (stands_for_any(value) or is_in_a_column):
            narrowing[path] = value
    return narrowing


def _settings_in_force(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return nested settings without those that are switched off or left over from an earlier choice."""
    in_force = {}
    for name, value in settings.items():
        if _is_left_over(name, settings):
            continue
        if not isinstance(value, dict):
            in_force[name] = value
        elif not _is_switched_off(value):
            in_force[name] = _settings_in_force(value)
    return in_force


def _is_switched_off(section: Mapping[str, Any]) -> bool:
    """Return whether a section of a rule, such as its schedule, has no effect."""
    return section.get("enabled") is False or section.get("mode") == "ALWAYS" or section.get("filter_type") == "NONE"


def _is_left_over(name: str, settings: Mapping[str, Any]) -> bool:
    """Return whether a setting is ignored because of a choice that is stored beside it."""
    if name == "connection_states":
        return settings.get("connection_state_type") == "ALL"
    if name in ("port", "port_group_id"):
        return settings.get("port_matching_type") == "ANY"
    # UniFi keeps a list, such as `regions`, after another sort of target, such as APP, has been chosen.
    return _is_for_another_target(name, str(settings.get("matching_target")))


def _is_for_another_target(name: str, target: str) -> bool:
    """Return whether a setting is a list that does not count for the rule's target.

    For example, `regions` does not count when the target is "APP". With an unknown target, every list counts.
    """
    return name in _TARGETS_OF_LISTS and target in _KNOWN_TARGETS and target not in _TARGETS_OF_LISTS[name]
