"""How addresses, ports and URLs are spelt in the store, whether an object, an override or a rule holds them.

A group, like a rule's condition, has two lists: `objects` refers to other objects, and `literals` holds plain values.
"""

import ipaddress

from collector.base.mapping import Row, lowered, rows_in
from collector.fmc.references import References
from store.addresses import address_span

_PROTOCOL_NAMES = {"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6", "47": "gre", "50": "esp", "51": "ah"}


def address_members(group: Row, references: References) -> list[str]:
    """Return the keys of the objects and the literal addresses in a group or a rule's condition."""
    keys = references.keys_of(group.get("objects"))
    return keys + [normalized_address(literal["value"]) for literal in _literals(group)]


def port_members(group: Row, references: References) -> list[str]:
    """Return the keys of the objects and the literal services in a group or a rule's condition."""
    keys = references.keys_of(group.get("objects"))
    return keys + [service_of(literal) for literal in _literals(group)]


def url_members(row: Row, references: References) -> list[str]:
    """Return the one URL of a URL object, or the keys of the objects and the literal URLs in a group."""
    literals = [row] if "url" in row else _literals(row)
    keys = references.keys_of(row.get("objects"))
    return keys + [references.safe_text(literal["url"]) for literal in literals]


def normalized_address(value: str) -> str:
    """Return an address in lower case, with a prefix length in place of a dotted mask that is no wildcard mask.

    So "10.0.0.0/255.0.0.0" becomes "10.0.0.0/8". A wildcard mask, such as 255.0.255.0, has no prefix length and stays.
    """
    value = value.strip().lower()
    if not has_dotted_mask(value):
        return value
    span = address_span(value)
    # A span has a `mask` only if that is a wildcard mask.
    if not span or span.mask:
        return value
    address, _, _ = value.partition("/")
    return f"{address}/{ipaddress.ip_network(value, strict=False).prefixlen}"


def has_dotted_mask(value: str) -> bool:
    """Return whether an address is written like 10.0.0.0/255.0.0.0."""
    _, _, mask = value.partition("/")
    return "." in mask


def address_type(value: str) -> str:
    """Return host, network, range, wildcard or fqdn. It goes by the value, because the FMC's label can be wrong."""
    span = address_span(value)
    if span is None:
        return "fqdn"
    if span.mask:
        return "wildcard"
    if "-" in value:
        return "range"
    return "host" if span.low == span.high else "network"


def protocol_of(row: Row) -> str:
    """Return the protocol of a port object or literal: its name if it is a common one, otherwise its number."""
    row_type = str(row.get("type"))
    if "icmpType" in row or row_type.startswith("ICMP"):
        return "icmpv6" if "6" in row_type else "icmp"
    protocol = str(row["protocol"])
    return _PROTOCOL_NAMES.get(protocol, protocol.lower())


def service_of(row: Row) -> str:
    """Return a port object or literal as text such as tcp/443, icmp/3/1, or gre for a whole protocol.

    The row is like {"protocol": "6", "port": "443"}, or {"type": "ICMPV4Object", "icmpType": "3", "code": 1}.
    """
    parts = [protocol_of(row)]
    for name in ("port", "icmpType", "code"):
        if lowered(row.get(name)) not in (None, "", "any"):
            parts.append(str(row[name]))
    return "/".join(parts)


def _literals(group: Row) -> list[Row]:
    """Return a group's literals. Raise if one is no JSON object: leaving it out could turn a condition into "any"."""
    literals = group.get("literals") or []
    if len(rows_in(literals)) < len(literals):
        raise ValueError("a literal is not an object")
    return list(literals)
