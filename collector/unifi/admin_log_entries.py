"""Turns the log entries that tell what an admin did into events, which the store matches with changes.

An entry of the admin log has this shape. Each {NAME} in its message is a placeholder:
    {"timestamp": 1700000000000, "key": "...", "message": "{ADMIN} changed {OBJECT}", "admin": {"name": "sam"},
     "meta": {"collection": "wlanconf", "section": "WIFI",
              "display_property_name": "name", "display_property_value": "Guest"},
     "updates": [{"property": "hide_ssid", "type": "...", "previous_value": false, "new_value": true}]}
`display_property_value` is what the edited thing is called, and `display_property_name` the attribute that holds that.
In the general system log, such facts are in "parameters", by placeholder: {"ADMIN": {"id": ..., "name": "sam"}}.
"""

import re
from collections.abc import Iterator
from typing import Any

from collector.base.mapping import Row, nested_row, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.log_text import entry_type_of, fill_message, text_of, time_from_milliseconds
from store.kinds.events import OTHER_KIND, Event
from store.secrets.fingerprints import is_fingerprint

# What an admin's entry may quote. Any other placeholder there could be a value that was typed in.
_HARMLESS_PLACEHOLDERS = {"ADMIN", "IP", "PLATFORM", "SECTION", "OBJECT", "SETTING_NAME", "COUNT", "DEVICE", "CLIENT"}
# Types of entry that change no configuration.
_NOT_AN_EDIT = re.compile(
    "ACCESS|LOG(GED)?_?(IN|OUT)|(?<![A-Z])SIGN|VIEW|BACKUP|DOWNLOAD|RESTART|LOCATE|UPGRADE|POWER_CYCLE|KICK"
)
# Types of entry that can change anything.
_RESTORE = re.compile("RESTORE|IMPORT|MIGRAT")
# An entry says what was edited by its collection in the controller's database, or by its section of the web pages.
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
# Attributes that hold the name of a DNS record, a setting or a dynamic DNS account. The scrubber is bypassed for
# these, so that an entry can be matched with its entity by name.
_NAMING_ATTRIBUTES = ("key", "host_name")
# A shorter value is not looked for in a message, where it would match ordinary words.
_MIN_SECRET_LENGTH = 4


def admin_event(row: Row, scrubber: Scrubber) -> Event:
    """Return the event for an admin's entry. Such entries stand in both of the system logs, in two shapes."""
    occurred_at = time_from_milliseconds(row["timestamp"])
    entry_type = entry_type_of(row)
    collection = _collection_of(row)
    section = _section_of(row)

    texts = _placeholder_texts(row, scrubber)
    # A voucher's name may be its code, which is a secret, so it is never quoted.
    is_voucher = "voucher" in f"{entry_type} {collection} {section}".lower()
    if is_voucher:
        texts["OBJECT"] = "a voucher"
    # The key is not the entry's id, which need not be the same in both logs. It must be made before the texts are
    # completed below: with any other key, the entries that a store already has would be stored again.
    key = f"{row['timestamp']}/{entry_type}/{texts['ADMIN'] or None}/{texts['OBJECT'] or None}"
    if not texts["ADMIN"]:
        texts["ADMIN"] = _parameter(row, "ADMIN", "name")
    if not is_voucher:
        texts["OBJECT"] = _subject_name(row, texts)

    raw_updates = rows_in(row.get("updates"))
    updates = [_scrub_update(update, scrubber) for update in raw_updates]
    message = _hide_scrubbed_values(fill_message(row, texts), raw_updates, updates)
    setting_name = _parameter(row, "SETTING_NAME", "id")
    # The general system log has no updates, but may name the edited attribute in a parameter.
    if setting_name and not updates:
        updates = [scrubber.attributes({"name": setting_name})]

    # A restore has no subject kind, so that it can explain a change of any kind.
    is_restore = bool(_RESTORE.search(entry_type)) and not (collection or section)
    return Event(
        key=key,
        occurred_at=occurred_at,
        type=entry_type.lower(),
        severity="info",
        message=scrubber.text(message),
        subject_kind=None if is_restore else _edited_kind(collection, section),
        subject_key=_subject_key(row, scrubber),
        subject_name=str(texts["OBJECT"]) if texts["OBJECT"] else None,
        actor=str(texts["ADMIN"]) if texts["ADMIN"] else None,
        is_edit=bool(updates) or is_restore or not _NOT_AN_EDIT.search(entry_type),
        attributes={"updates": updates} if updates else {},
    )


def _placeholder_texts(row: Row, scrubber: Scrubber) -> Row:
    """Return what fills each placeholder of an entry's message, as in {"ADMIN": "sam", "OBJECT": "Guest", ...}."""
    meta = nested_row(row, "meta")
    updates = rows_in(row.get("updates"))
    # The entry names the edited thing by one of its attributes, so that text is as secret as the attribute.
    naming_attribute = str(meta.get("display_property_name") or "name")
    texts = {
        "ADMIN": text_of(nested_row(row, "admin")) or meta.get("actor"),
        "IP": row.get("ip"),
        "PLATFORM": row.get("platform"),
        "SECTION": meta.get("section"),
        "OBJECT": scrubber.value_of(naming_attribute, meta.get("display_property_value")),
        "SETTING_NAME": ", ".join(str(update.get("property")) for update in updates),
        "COUNT": len(updates) or None,
    }
    parameters = nested_row(row, "parameters")
    for placeholder in parameters:
        text = text_of(nested_row(parameters, placeholder))
        texts[placeholder] = text if placeholder in _HARMLESS_PLACEHOLDERS else scrubber.value_of(placeholder, text)
    return texts


def _parameter(row: Row, placeholder: str, part: str) -> str | None:
    """Return the "id" or the "name" of one of an entry's parameters. Some versions send a parameter as bare text."""
    parameter = nested_row(row, "parameters").get(placeholder)
    value = parameter.get(part) if isinstance(parameter, dict) else parameter
    return value if isinstance(value, str) else None


def _collection_of(row: Row) -> Any:
    """Return the database collection that an entry names, such as "wlanconf", if any."""
    setting = nested_row(nested_row(row, "parameters"), "SETTING_NAME")
    return nested_row(row, "meta").get("collection") or setting.get("collection")


def _section_of(row: Row) -> Any:
    """Return the section that an entry names, such as "PORT_FORWARD", if any."""
    meta = nested_row(row, "meta")
    return meta.get("section") or _parameter(row, "SECTION", "id") or _parameter(row, "SECTION", "name")


def _edited_kind(collection: Any, section: Any) -> str:
    """Return the kind that was edited. If that is not known, the entry explains only an entity that it names."""
    if collection:
        return _KINDS_BY_COLLECTION.get(str(collection), OTHER_KIND)
    return _KINDS_BY_SECTION.get(str(section), OTHER_KIND)


def _subject_name(row: Row, texts: Row) -> Any:
    """Return the name of what was edited, if the entry has it."""
    meta = nested_row(row, "meta")
    if meta.get("display_property_name") in _NAMING_ATTRIBUTES and isinstance(meta.get("display_property_value"), str):
        return meta["display_property_value"]
    return texts["OBJECT"] or texts.get("DEVICE") or texts.get("CLIENT")


def _subject_key(row: Row, scrubber: Scrubber) -> str | None:
    """Return the id or the MAC of what was edited, if the entry has either."""
    candidates = [_parameter(row, placeholder, "id") for placeholder in ("OBJECT", "DEVICE", "CLIENT")]
    meta = nested_row(row, "meta")
    if meta.get("display_property_name") in ("mac", "_id"):
        candidates.append(meta.get("display_property_value"))
    for candidate in candidates:
        # The scrubber hides any text that is neither an id nor a MAC.
        key = scrubber.value_of("id", candidate)
        if isinstance(key, str) and not is_fingerprint(key):
            return key
    return None


def _scrub_update(update: Row, scrubber: Scrubber) -> Row:
    """Return one edited attribute of an entry, fit to be stored.

    `update` has the attribute's name under "property". Its old and new values are under names that vary, and are as
    secret as the attribute. A value whose name is not ASCII is dropped.
    """
    attribute = str(update.get("property"))
    scrubbed = scrubber.attributes({"name": attribute, "type": update.get("type")})
    # A voucher's code is not kept even as a fingerprint.
    if attribute == "code":
        return scrubbed
    value_names = sorted(name for name in update.keys() - {"property", "type"} if name.isascii())
    return scrubbed | {name: scrubber.value_of(attribute, update[name]) for name in value_names}


def _hide_scrubbed_values(message: str, raw_updates: list[Row], scrubbed_updates: list[Row]) -> str:
    """Return a message without the values that scrubbing hid in the entry's updates (its edited attributes).

    Some UniFi versions may put those values into the message themselves. The longest are replaced first, so that one
    that contains another is hidden whole.
    """
    hidden_texts = set(_texts_in(raw_updates)) - set(_texts_in(scrubbed_updates))
    for text in sorted(hidden_texts, key=len, reverse=True):
        # A shorter value would match ordinary words.
        if len(text) >= _MIN_SECRET_LENGTH:
            message = message.replace(text, "(hidden)")
    return message


def _texts_in(value: Any) -> Iterator[str]:
    """Yield each plain value inside a JSON value, as text."""
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        for member in members:
            yield from _texts_in(member)
    elif value is not None:
        yield str(value)
