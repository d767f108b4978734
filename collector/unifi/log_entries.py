"""Turns the entries of UniFi's logs, old and new, into events."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from collector.base.mapping import Row, as_number, nested_row, rows_in
from collector.base.scrubbing import Scrubber, is_secret_name
from store.addresses import parse_mac
from store.kinds.events import OTHER_KIND, Event, Severity
from store.secrets.fingerprints import is_fingerprint

_SEVERITIES: dict[str, Severity] = {"MEDIUM": "warning", "HIGH": "error", "VERY_HIGH": "critical"}
_PLACEHOLDER = re.compile(r"\{([A-Z0-9_]+)\}")
_VOUCHER_CODE = re.compile(r"\b[0-9]{5}-?[0-9]{5}\b")

# What an admin's entry may quote. Any other placeholder there could be a value that was typed in.
_ADMIN_PLACEHOLDERS = {"ADMIN", "IP", "PLATFORM", "SECTION", "OBJECT", "SETTING_NAME", "COUNT", "DEVICE", "CLIENT"}
_NOT_AN_EDIT = re.compile(
    "ACCESS|LOG(GED)?_?(IN|OUT)|(?<![A-Z])SIGN|VIEW|BACKUP|DOWNLOAD|RESTART|LOCATE|UPGRADE|POWER_CYCLE|KICK"
)
# These can change anything.
_RESTORE = re.compile("RESTORE|IMPORT|MIGRAT")
# Sections and collections that hold two of our kinds, such as firewall groups, are left to be matched by name.
_KINDS_BY_COLLECTION = {
    "account": "radius_user",
    "acl_rule": "acl_rule",
    "apgroup": "ap_group",
    "content_filtering": "content_filter",
    "device": "device",
    "dynamicdns": "dynamic_dns",
    "firewall_policy": "firewall_rule",
    "firewall_zone": "zone",
    "firewallpolicy": "firewall_rule",
    "firewallrule": "firewall_rule",
    "nat": "nat_rule",
    "networkconf": "network",
    "portconf": "port_profile",
    "portforward": "port_forward",
    "qos_rule": "qos_rule",
    "radiusprofile": "radius_profile",
    "routing": "route",
    "setting": "setting",
    "static_dns": "dns_record",
    "trafficroute": "policy_route",
    "trafficrule": "traffic_rule",
    "user": "client",
    "usergroup": "user_group",
    "wlanconf": "wlan",
}
_KINDS_BY_SECTION = {
    "CLIENT": "client",
    "DEVICE": "device",
    "FIREWALL_POLICY": "firewall_rule",
    "FIREWALL_ZONE": "zone",
    "INTERNET": "setting",
    "NAT": "nat_rule",
    "NETWORK_GLOBAL": "setting",
    "NETWORK_LOCAL": "network",
    "NETWORK_VLAN_ONLY": "network",
    "NETWORK_VPN_CLIENT": "network",
    "NETWORK_VPN_SERVER": "network",
    "NETWORK_WAN": "network",
    "PORT_FORWARD": "port_forward",
    "PORT_PROFILE": "port_profile",
    "QOS_RULE": "qos_rule",
    "ROUTING": "route",
    "SETTINGS": "setting",
    "STATIC_DNS": "dns_record",
    "STATIC_ROUTE": "route",
    "SYSTEM": "setting",
    "TRAFFIC_ROUTE": "policy_route",
    "WIFI": "wlan",
    "WIFI_GLOBAL": "setting",
    "WLAN": "wlan",
    "WLAN_CONFIGURATION": "wlan",
}
# The fields that things are named by, besides those that are readable everywhere.
_NAMING_FIELDS = ("key", "host_name")

_OLD_SUBJECTS = ("user", "guest", "client", "ap", "sw", "gw", "dm", "xg", "src_mac")
_OLD_WARNINGS = re.compile("Lost_Contact|RestartedUnknown|Isolated|Rogue|Radar|Overload|Fail|WANTransition|Stp")
_IPS_FIELDS = ("src_ip", "src_port", "dest_ip", "dest_port", "proto", "inner_alert_action", "inner_alert_signature_id")


def log_event(row: Row, scrubber: Scrubber, *, is_admin_log: bool) -> Event:
    """Admins' entries stand in both of the new logs, in two shapes."""
    occurred_at = _time(row["timestamp"])
    sort = str(row.get("key") or row.get("event") or "unknown")
    if is_admin_log or row.get("category") == "AUDIT":
        return _admin_event(row, occurred_at, sort, scrubber)
    parameters = {name: nested_row(row["parameters"], name) for name in nested_row(row, "parameters")}
    words = {
        name: scrubber.secret(_word(parameter)) if _may_be_secret(name) else _word(parameter)
        for name, parameter in parameters.items()
    }
    message = _filled(row, words)
    macs = {name: mac for name, parameter in parameters.items() if (mac := parse_mac(str(parameter.get("id"))))}
    subject = min(macs, key=lambda name: (name != row.get("target"), "CLIENT" not in name, name), default="")
    return Event(
        key=str(row.get("id") or f"{row['timestamp']}/{scrubber.secret(sort + message)}"),
        occurred_at=occurred_at,
        type=sort.lower(),
        severity=_SEVERITIES.get(str(row.get("severity")), "info"),
        message=scrubber.text(message),
        subject_key=macs.get(subject),
        subject_name=words.get(subject),
        attributes=scrubber.attributes({name: row.get(name) for name in ("category", "subcategory", "event")}),
    )


def _admin_event(row: Row, occurred_at: datetime, sort: str, scrubber: Scrubber) -> Event:
    updates = rows_in(row.get("updates"))
    edits = [_update(update, scrubber) for update in updates]
    collection, section = _collection_and_section(row)
    words = _admin_words(row, scrubber)
    is_voucher = "voucher" in f"{sort} {collection} {section}".lower()
    if is_voucher:
        words["OBJECT"] = "a voucher"
    # Not its id, which need not be the same in both logs. Any other key would store the entries of a store again.
    key = f"{row['timestamp']}/{sort}/{words['ADMIN'] or None}/{words['OBJECT'] or None}"

    words["ADMIN"] = words["ADMIN"] or _parameter(row, "ADMIN", "name")
    if not is_voucher:
        words["OBJECT"] = _subject_name(row, words)
    message = _filled(row, words)
    # Some versions may fill the template in themselves.
    for secret in sorted(_hidden_texts(updates, edits), key=len, reverse=True):
        message = message.replace(secret, "(hidden)")
    if not edits and (field := _parameter(row, "SETTING_NAME", "id")):
        edits = [scrubber.attributes({"name": field})]
    is_restore = bool(_RESTORE.search(sort)) and not (collection or section)
    return Event(
        key=key,
        occurred_at=occurred_at,
        type=sort.lower(),
        severity="info",
        message=scrubber.text(message),
        subject_kind=None if is_restore else _kind_of(collection, section),
        subject_key=_subject_key(row, scrubber),
        subject_name=str(words["OBJECT"]) if words["OBJECT"] else None,
        actor=str(words["ADMIN"]) if words["ADMIN"] else None,
        is_edit=bool(edits) or is_restore or not _NOT_AN_EDIT.search(sort),
        attributes={"updates": edits} if edits else {},
    )


def _admin_words(row: Row, scrubber: Scrubber) -> Row:
    """Return what fills each placeholder of an admin's entry."""
    meta = nested_row(row, "meta")
    parameters = nested_row(row, "parameters")
    updates = rows_in(row.get("updates"))
    words = {
        "ADMIN": _word(nested_row(row, "admin")) or meta.get("actor"),
        "IP": row.get("ip"),
        "PLATFORM": row.get("platform"),
        "SECTION": meta.get("section"),
        "OBJECT": scrubber.value_of(
            str(meta.get("display_property_name") or "name"), meta.get("display_property_value")
        ),
        "SETTING_NAME": ", ".join(str(update.get("property")) for update in updates),
        "COUNT": len(updates) or None,
    }
    for placeholder in parameters:
        word = _word(nested_row(parameters, placeholder))
        words[placeholder] = word if placeholder in _ADMIN_PLACEHOLDERS else scrubber.value_of(placeholder, word)
    return words


def _parameter(row: Row, placeholder: str, part: str) -> str | None:
    """Return a part of one of an entry's parameters. Some versions send a parameter as bare text."""
    parameter = nested_row(row, "parameters").get(placeholder)
    value = parameter.get(part) if isinstance(parameter, dict) else parameter
    return value if isinstance(value, str) else None


def _collection_and_section(row: Row) -> tuple[Any, Any]:
    meta = nested_row(row, "meta")
    collection = meta.get("collection") or nested_row(nested_row(row, "parameters"), "SETTING_NAME").get("collection")
    return collection, meta.get("section") or _parameter(row, "SECTION", "id") or _parameter(row, "SECTION", "name")


def _kind_of(collection: Any, section: Any) -> str:
    """Return the kind that was edited. If that is not known, the entry explains only a thing that it names."""
    if collection:
        return _KINDS_BY_COLLECTION.get(str(collection), OTHER_KIND)
    return _KINDS_BY_SECTION.get(str(section), OTHER_KIND)


def _subject_name(row: Row, words: Row) -> Any:
    meta = nested_row(row, "meta")
    if meta.get("display_property_name") in _NAMING_FIELDS and isinstance(meta.get("display_property_value"), str):
        return meta["display_property_value"]
    return words["OBJECT"] or words.get("DEVICE") or words.get("CLIENT")


def _subject_key(row: Row, scrubber: Scrubber) -> str | None:
    """Return the id or the MAC of what was edited, if the entry has either."""
    candidates = [_parameter(row, placeholder, "id") for placeholder in ("OBJECT", "DEVICE", "CLIENT")]
    meta = nested_row(row, "meta")
    if meta.get("display_property_name") in ("mac", "_id"):
        candidates.append(meta.get("display_property_value"))
    keys = (scrubber.value_of("id", candidate) for candidate in candidates)
    return next((key for key in keys if isinstance(key, str) and not is_fingerprint(key)), None)


def _update(update: Row, scrubber: Scrubber) -> Row:
    """Its old and new values are under keys that vary, and are as secret as the field that they belong to."""
    field = str(update.get("property"))
    # A voucher's code is not kept even as a fingerprint.
    names = [] if field == "code" else sorted(update.keys() - {"property", "type"})
    values = {name: scrubber.value_of(field, update[name]) for name in names}
    return scrubber.attributes({"name": field, "type": update.get("type")}) | {
        name: value for name, value in values.items() if name.isascii()
    }


def _hidden_texts(updates: list[Row], edits: list[Row]) -> set[str]:
    return {text for text in set(_texts(updates)) - set(_texts(edits)) if len(text) > 3}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)


def old_event(row: Row, scrubber: Scrubber) -> Event:
    """An entry of the event, alarm or IPS list. One alert can stand in all three."""
    sort = str(row.get("key") or "EVT_IPS_IpsAlert")
    milliseconds = row.get("time") or row["timestamp"] * 1000
    message = str(row.get("msg") or row.get("inner_alert_signature") or sort)
    if row.get("code"):
        message = message.replace(str(row["code"]), "(hidden)")
    subject = next(filter(None, (parse_mac(str(row.get(name))) for name in _OLD_SUBJECTS)), None)
    severity: Severity
    if "inner_alert_severity" in row:
        severity = "error" if as_number(row["inner_alert_severity"]) == 1 else "warning"
    else:
        severity = "warning" if "archived" in row or _OLD_WARNINGS.search(sort) else "info"
    return Event(
        key=str(row.get("unique_alertid") or f"{milliseconds}/{sort}/{subject or row.get('_id')}"),
        occurred_at=_time(milliseconds),
        type=sort.lower(),
        severity=severity,
        message=scrubber.text(_without_voucher_codes(sort, message)),
        subject_key=subject,
        actor=str(row["admin"]) if row.get("admin") else None,
        attributes=scrubber.attributes({name: row.get(name) for name in ("subsystem", *_IPS_FIELDS)}),
    )


def _time(milliseconds: Any) -> datetime:
    return datetime.fromtimestamp(float(milliseconds) / 1000, UTC)


def _word(parameter: Row) -> str | None:
    word = parameter.get("name", parameter.get("id"))
    return str(word) if type(word) in (str, int, float) else None


def _may_be_secret(placeholder: str) -> bool:
    return is_secret_name(placeholder) or any(word in placeholder for word in ("VOUCHER", "OLD_VALUE", "NEW_VALUE"))


def _filled(row: Row, words: Row) -> str:
    template = str(row.get("message_raw") or row.get("message") or row.get("title_raw") or row.get("key"))
    message = _PLACEHOLDER.sub(lambda found: str(words.get(found[1]) or "(unknown)"), template)
    return _without_voucher_codes(str(row.get("key")), message)


def _without_voucher_codes(sort: str, message: str) -> str:
    return _VOUCHER_CODE.sub("(hidden)", message) if "voucher" in (sort + message).lower() else message
