"""What a rule matches, in full: its columns, and the conditions that only its attributes hold.

Attributes are shown unless they are known to narrow nothing, so a condition that we have never heard of is shown too.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from analysis.answers.question import Context, Row
from analysis.query.sql import Sql, in_
from store.catalogue import OBJECT_KINDS, Kind, texts_of
from store.reading.snapshot import Snapshot

RULE_KINDS = (
    "firewall_rule",
    "nat_rule",
    "port_forward",
    "acl_rule",
    "traffic_rule",
    "qos_rule",
    "content_filter",
    "policy_route",
)
# The name under which the conditions without a column are shown.
MORE_CONDITIONS = "more_conditions"

_NAMED_IN_RULES = (*OBJECT_KINDS, "zone", "network", "client", "device", "mention")
# Up to this many, all their names are read once for a snapshot.
_MAX_NAMES_KEPT = 2000
_KEY = re.compile(r"[\w:-]{12,}")
_NARROWS_NOTHING = ("", "any", "all", "always", "none")
# These say what a rule does or who made it, or a column says the same.
_NOT_CONDITIONS = {
    *("action", "description", "external_id", "setting_preference", "is_predefined", "origin_type", "metadata"),
    *("log", "logging", "create_allow_respond", "dns", "noProxyArp", "routeLookup"),
    *("ruleset", "after_predefined_rules", "protocol", "protocol_v6", "target_devices"),
    *("match_opposite_protocol", "protocol_match_excepted"),
    *("src", "src_limiting_enabled", "src_limiting_type", "src_firewall_group_id"),
}
_IN_FIREWALL_COLUMNS = re.compile(
    r"(src|dst)_(address|address_ipv6|port|firewallgroup_ids|networkconf_id|networkconf_type)"
    r"|(source|destination)\.(zone_id|ips|network_ids|client_macs|macs|ip_group_id|port|port_group_id"
    r"|match_opposite_\w+|matching_target|matching_target_type|port_matching_type)"
)
_IN_COLUMNS = {
    "firewall_rule": _IN_FIREWALL_COLUMNS,
    "nat_rule": re.compile(r"\w+_filter\.(filter_type|address)|destination_filter\.port"),
    "content_filter": re.compile(r"network_ids|client_macs"),
}
# UniFi keeps the list of a former target after another is chosen. This is the target for which each list counts.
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
_KNOWN_TARGETS = {"ANY", "INTERNET", *(target for targets in _TARGETS_OF_LISTS.values() for target in targets)}


class RuleVersion(NamedTuple):
    """A rule as it was stored, with the time for which its references are named. None is now."""

    controller: str
    kind: str
    fields: Mapping[str, Any]
    attributes: Mapping[str, Any]
    at: datetime | None


def shown_columns(kind: Kind) -> tuple[str, ...]:
    """Return the columns that a list shows. For a rule they end with the conditions that have no column."""
    if kind.name not in RULE_KINDS:
        return kind.brief
    return (*(name for name in kind.brief if name != "other_conditions"), MORE_CONDITIONS)


def add_more_conditions(context: Context, things: list[Row], at: datetime | None) -> None:
    """Give each rule among these rows its `more_conditions`: a text, or None if its columns say everything."""
    rows = [thing for thing in things if thing["kind"] in RULE_KINDS]
    rules = [RuleVersion(row["controller"], row["kind"], row, row["attributes"], at) for row in rows]
    conditions = [find_more_conditions(context, rule) for rule in rules]
    keys = {key for own in conditions for key in _keys_in(own)}
    names = _Names(context, rules, keys)
    for row, rule, own in zip(rows, rules, conditions, strict=True):
        row[MORE_CONDITIONS] = _in_words(names.put_into(own, rule)) or None


def describe_rules(context: Context, rules: Sequence[RuleVersion]) -> list[str]:
    """Return a line for each rule with its action and every condition. What a line does not mention is any."""
    kinds = context.snapshot.kinds
    conditions = [find_more_conditions(context, rule) for rule in rules]
    keys = {key for own in conditions for key in _keys_in(own)}
    for rule in rules:
        keys.update(key for column in kinds[rule.kind].references for key in texts_of(rule.fields.get(column.name)))
    names = _Names(context, rules, keys)
    lines = []
    for rule, own in zip(rules, conditions, strict=True):
        values = {name: rule.fields.get(name) for name in shown_columns(kinds[rule.kind])}
        values = names.put_into(values, rule) | {MORE_CONDITIONS: _in_words(names.put_into(own, rule))}
        lines.append(
            ", ".join(f"{name}={_text(value)}" for name, value in values.items() if value not in (None, [], ""))
        )
    return lines


def find_more_conditions(context: Context, rule: RuleVersion) -> dict[str, Any]:
    """Return the conditions that no column holds, by path. One that has only a name, such as not_sources, is True."""
    attributes = context.vendor(rule.controller).narrowing_attributes(rule)
    explained = {path.partition(".")[0] for path in attributes}
    unexplained = [name for name in rule.fields.get("other_conditions") or () if name not in explained]
    return dict.fromkeys(unexplained, True) | attributes


def non_empty_attributes(rule: RuleVersion) -> dict[str, Any]:
    """Return every attribute of a rule that has a value, by path. Where the vendor is unknown, any may narrow it."""
    return {path: value for path, value in flatten_settings(rule.attributes) if value not in (None, "", [])}


def flatten_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of nested settings with its path, such as `schedule.mode`."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flatten_settings(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def stands_for_any(value: Any) -> bool:
    """Return whether a setting with this value narrows nothing, since it is empty, off, or a word such as "any"."""
    if isinstance(value, str):
        return value.lower() in _NARROWS_NOTHING
    return value is None or value is False or value == []


def more_conditions(rule: RuleVersion) -> dict[str, Any]:
    """Return the conditions that no column holds, by path. One that has only a name, such as not_sources, is True."""
    flagged = rule.fields.get("other_conditions") or []
    if rule.fields.get("model") in ("access", "prefilter"):
        # An FMC's collector names every part of a rule that may narrow it; the rest are inspection and logging.
        settings = {name: rule.attributes[name] for name in (*flagged, "bidirectional") if name in rule.attributes}
    else:
        settings = {name: value for name, value in rule.attributes.items() if name not in _NOT_CONDITIONS}
        # Traffic rules and policy routes have their target in a column.
        target = {"matching_target": str(rule.fields.get("matches")).upper()}
        settings = {name: value for name, value in settings.items() if not _is_left_over(name, target)}
    in_columns = _IN_COLUMNS.get(rule.kind)
    details = {path: value for path, value in _in_force(settings) if not (in_columns and in_columns.fullmatch(path))}
    explained = {path.partition(".")[0] for path in details}
    return {name: True for name in flagged if name not in explained} | details


def _in_force(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value by its path, leaving out what is switched off, left over or stands for any."""
    for name, value in settings.items():
        if _is_left_over(name, settings):
            continue
        if isinstance(value, dict):
            if not _is_switched_off(value):
                yield from _in_force(value, f"{prefix}{name}.")
        elif not _narrows_nothing(value):
            yield prefix + name, value


def _narrows_nothing(value: Any) -> bool:
    if isinstance(value, str):
        return value.lower() in _NARROWS_NOTHING
    return value is None or value is False or value == []


def _is_switched_off(part: Mapping[str, Any]) -> bool:
    return part.get("enabled") is False or part.get("mode") == "ALWAYS" or part.get("filter_type") == "NONE"


def _is_left_over(name: str, settings: Mapping[str, Any]) -> bool:
    if name == "connection_states":
        return settings.get("connection_state_type") == "ALL"
    if name in ("port", "port_group_id"):
        return settings.get("port_matching_type") == "ANY"
    target = str(settings.get("matching_target"))
    return name in _TARGETS_OF_LISTS and target in _KNOWN_TARGETS and target not in _TARGETS_OF_LISTS[name]


def texts_in(value: Any) -> Iterator[str]:
    """Yield every text inside a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def _keys_in(conditions: dict[str, Any]) -> Iterator[str]:
    return filter(_KEY.fullmatch, texts_in(conditions))


def _in_words(conditions: dict[str, Any]) -> str:
    return "; ".join(path if value is True else f"{path}: {_text(value)}" for path, value in conditions.items())


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class _Names:
    """What the things that some rules refer to were called at each rule's time."""

    def __init__(self, context: Context, rules: Sequence[RuleVersion], keys: set[str]) -> None:
        self._latest = _latest_names(context.snapshot, keys)
        self._renamings: dict[tuple[str, str], list[tuple[datetime, str]]] = defaultdict(list)
        times = [rule.at for rule in rules if rule.at]
        if not (times and keys):
            return
        where = Sql("observed_at > ? AND field = 'name' AND old_value IS NOT NULL", [min(times)]).and_in("key", keys)
        query = f"SELECT controller, key, observed_at, old_value FROM internal.change WHERE {where.text} ORDER BY 3"
        for controller, key, renamed_at, former_name in context.snapshot.rows(query, where.parameters):
            self._renamings[controller, key].append((renamed_at, former_name))

    def put_into(self, value: Any, rule: RuleVersion) -> Any:
        """Return the value with each key replaced by its thing's name."""
        if isinstance(value, dict):
            return {name: self.put_into(item, rule) for name, item in value.items()}
        if isinstance(value, list):
            return [self.put_into(item, rule) for item in value]
        if not isinstance(value, str):
            return value
        for renamed_at, former_name in self._renamings.get((rule.controller, value), ()):
            if rule.at and rule.at < renamed_at:
                return former_name
        return self._latest.get((rule.controller, value), value)


def _latest_names(snapshot: Snapshot, keys: set[str]) -> dict[tuple[str, str], str]:
    """Return, by controller and key, the names of the things with these keys and perhaps of others."""
    if not keys:
        return {}
    kinds = frozenset(kind for kind in snapshot.kinds if kind in _NAMED_IN_RULES)
    if sum(snapshot.sizes[kind] for kind in kinds) <= _MAX_NAMES_KEPT:
        return snapshot.names(kinds)
    where = in_("key", keys).and_("name <> key AND list_contains(?, kind)", list(kinds))
    query = f"SELECT controller, key, name FROM internal.any_key WHERE {where.text}"
    return {(controller, key): name for controller, key, name in snapshot.rows(query, where.parameters)}
