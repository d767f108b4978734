"""Turns the entries of UniFi's system log, and of the older lists that it replaced, into events."""

import re

from collector.base.mapping import Row, as_number, nested_row
from collector.base.scrubbing import Scrubber, is_secret_name
from collector.unifi.admin_log_entries import admin_event
from collector.unifi.log_text import entry_type_of, fill_message, hide_voucher_codes, text_of, time_from_milliseconds
from store.addresses import parse_mac
from store.kinds.events import Event, Severity

_SEVERITIES: dict[str, Severity] = {"MEDIUM": "warning", "HIGH": "error", "VERY_HIGH": "critical"}

# The attributes that may hold the MAC that an old entry is about. The first that does is taken.
_OLD_SUBJECT_ATTRIBUTES = ("user", "guest", "client", "ap", "sw", "gw", "dm", "xg", "src_mac")
_OLD_WARNING_TYPES = re.compile("Lost_Contact|RestartedUnknown|Isolated|Rogue|Radar|Overload|Fail|WANTransition|Stp")
_OLD_KEPT_ATTRIBUTES = (
    "subsystem",
    "src_ip",
    "src_port",
    "dest_ip",
    "dest_port",
    "proto",
    "inner_alert_action",
    "inner_alert_signature_id",
)


def system_log_event(row: Row, scrubber: Scrubber, *, is_admin_log: bool) -> Event:
    """Return the event for an entry of the system log, or of its admin log.

    An entry has this shape, with a parameter for each placeholder of its message:
        {"id": ..., "timestamp": 1700000000000, "key": "DEVICE_UNREACHABLE", "severity": "HIGH",
         "message_raw": "{DEVICE} went offline.", "parameters": {"DEVICE": {"id": <its MAC>, "name": "Office Switch"}}}
    """
    if is_admin_log or row.get("category") == "AUDIT":
        return admin_event(row, scrubber)
    occurred_at = time_from_milliseconds(row["timestamp"])
    entry_type = entry_type_of(row)
    parameters = nested_row(row, "parameters")
    texts = {}
    macs = {}
    for placeholder in parameters:
        parameter = nested_row(parameters, placeholder)
        text = text_of(parameter)
        texts[placeholder] = scrubber.secret(text) if _may_be_secret(placeholder) else text
        if mac := parse_mac(str(parameter.get("id"))):
            macs[placeholder] = mac
    message = fill_message(row, texts)
    subject_placeholder = _subject_placeholder(row, sorted(macs))
    return Event(
        # An entry without an id is known by its time and a fingerprint of its text, which may hold a secret.
        key=str(row.get("id") or f"{row['timestamp']}/{scrubber.secret(entry_type + message)}"),
        occurred_at=occurred_at,
        type=entry_type.lower(),
        severity=_SEVERITIES.get(str(row.get("severity")), "info"),
        message=scrubber.text(message),
        subject_key=macs.get(subject_placeholder),
        subject_name=texts.get(subject_placeholder),
        attributes=scrubber.attributes({name: row.get(name) for name in ("category", "subcategory", "event")}),
    )


def _subject_placeholder(row: Row, placeholders: list[str]) -> str:
    """Return which of these placeholders an entry is about: its target, else a client, else the first; or ""."""
    if row.get("target") in placeholders:
        return str(row["target"])
    clients = [placeholder for placeholder in placeholders if "CLIENT" in placeholder]
    return next(iter(clients or placeholders), "")


def _may_be_secret(placeholder: str) -> bool:
    """Return whether what fills a placeholder could be a secret, or a value that was typed in."""
    return is_secret_name(placeholder) or any(word in placeholder for word in ("VOUCHER", "OLD_VALUE", "NEW_VALUE"))


def old_list_event(row: Row, scrubber: Scrubber) -> Event:
    """Return the event for an entry of the old event, alarm or IPS list. One alert can stand in all three.

    The event's key is therefore made of what the lists agree on, where possible. An entry is like
        {"_id": ..., "key": "EVT_AP_Lost_Contact", "time": 1700000000000, "msg": "...", "ap": <a MAC>}
    An IPS alert may lack "key", and may have "timestamp", in seconds, in place of "time".
    """
    entry_type = str(row.get("key") or "EVT_IPS_IpsAlert")
    milliseconds = row.get("time") or row["timestamp"] * 1000
    message = str(row.get("msg") or row.get("inner_alert_signature") or entry_type)
    # This may be a voucher's code.
    if row.get("code"):
        message = message.replace(str(row["code"]), "(hidden)")
    subject_mac = _old_subject_mac(row)
    return Event(
        key=str(row.get("unique_alertid") or f"{milliseconds}/{entry_type}/{subject_mac or row.get('_id')}"),
        occurred_at=time_from_milliseconds(milliseconds),
        type=entry_type.lower(),
        severity=_old_severity(row, entry_type),
        message=scrubber.text(hide_voucher_codes(entry_type, message)),
        subject_key=subject_mac,
        actor=str(row["admin"]) if row.get("admin") else None,
        attributes=scrubber.attributes({name: row.get(name) for name in _OLD_KEPT_ATTRIBUTES}),
    )


def _old_subject_mac(row: Row) -> str | None:
    """Return the MAC of the client or device that an old entry is about."""
    for name in _OLD_SUBJECT_ATTRIBUTES:
        if mac := parse_mac(str(row.get(name))):
            return mac
    return None


def _old_severity(row: Row, entry_type: str) -> Severity:
    """Return how serious an old entry is. Only IPS alerts say so themselves, with 1 as the worst."""
    if "inner_alert_severity" in row:
        return "error" if as_number(row["inner_alert_severity"]) == 1 else "warning"
    is_alarm = "archived" in row
    return "warning" if is_alarm or _OLD_WARNING_TYPES.search(entry_type) else "info"
