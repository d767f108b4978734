"""Reads the parts that entries of UniFi's logs have in common: a time, parameters, and a message with placeholders."""

import re
from datetime import UTC, datetime
from typing import Any

from collector.base.mapping import Row

# Such as {CLIENT}.
_PLACEHOLDER = re.compile(r"\{([A-Z0-9_]+)\}")
_VOUCHER_CODE = re.compile(r"\b[0-9]{5}-?[0-9]{5}\b")


def time_from_milliseconds(milliseconds: Any) -> datetime:
    """Return the time that a count of milliseconds since 1970 stands for."""
    return datetime.fromtimestamp(float(milliseconds) / 1000, UTC)


def entry_type_of(row: Row) -> str:
    """Return the controller's name for what an entry of the system log is about, such as "DEVICE_UNREACHABLE"."""
    return str(row.get("key") or row.get("event") or "unknown")


def text_of(parameter: Row) -> str | None:
    """Return what a message shows for one of its parameters: the name, or else the id."""
    value = parameter.get("name", parameter.get("id"))
    return str(value) if type(value) in (str, int, float) else None


def fill_message(row: Row, texts: Row) -> str:
    """Return an entry's message, with each placeholder replaced by its text.

    With `texts` as {"DEVICE": "Office Switch"}, "{DEVICE} went offline." becomes "Office Switch went offline."
    """
    template = str(row.get("message_raw") or row.get("message") or row.get("title_raw") or row.get("key"))
    message = _PLACEHOLDER.sub(lambda match: str(texts.get(match.group(1)) or "(unknown)"), template)
    # A row's `key` is the type of the entry. One about hotspot vouchers may quote a code, which is a secret.
    return hide_voucher_codes(str(row.get("key")), message)


def hide_voucher_codes(entry_type: str, message: str) -> str:
    """Return a message without anything that looks like a voucher's code, if the entry is about vouchers."""
    if "voucher" in (entry_type + message).lower():
        return _VOUCHER_CODE.sub("(hidden)", message)
    return message
