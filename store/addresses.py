"""MAC addresses, IP addresses and ports: one spelling for each, and the spans that `find` compares."""

import ipaddress
import re
import socket
from functools import lru_cache
from typing import NamedTuple

# The family of a span of ports. That of addresses is their IP version.
PORT_FAMILY = 0

_ALL_BITS = 2**32 - 1
_MAX_PORT = 65535
# 00:1a:2b:3c:4d:5e
_CANONICAL_MAC = re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}")
# 192.168.1.10
_PLAIN_IPV4 = re.compile(r"[0-9.]+")
# 0:1a:2b:3c:4d:5e, or the same with hyphens or spaces.
_MAC_PAIRS = re.compile(r"[0-9a-f]{1,2}([:\- ][0-9a-f]{1,2}){5}")
# 001a.2b3c.4d5e, 001a2b3c4d5e or 001a2b-3c4d5e
_MAC_RUNS = re.compile(r"[0-9a-f]{4}([.\-]?)[0-9a-f]{4}\1[0-9a-f]{4}|[0-9a-f]{6}-[0-9a-f]{6}")
# 443, tcp/443 or 8000-8010
_PORT_RANGE = re.compile(r"\s*(?:tcp/|udp/)?(?P<low>[0-9]{1,5})\s*(?:-\s*(?P<high>[0-9]{1,5})\s*)?")


class Span(NamedTuple):
    """A run of addresses or ports. The family (4, 6 or PORT_FAMILY) keeps unlike numbers apart."""

    family: int
    low: int
    high: int
    # For a netmask with holes, such as 255.0.0.255 (a "wildcard mask" to an FMC):
    # the bits that an address must share with `low`.
    mask: int = 0

    @property
    def size(self) -> int:
        """How many addresses or ports it has beyond the first: 0 for a single one."""
        if self.mask:
            free_bit_count = 32 - self.mask.bit_count()
            return (1 << free_bit_count) - 1
        return self.high - self.low

    @property
    def fixed_bits(self) -> int:
        """A mask of the bits that all its IPv4 addresses share."""
        if self.mask:
            return self.mask
        varying_bit_count = (self.low ^ self.high).bit_length()
        return (_ALL_BITS >> varying_bit_count) << varying_bit_count

    def overlaps(self, other: Span) -> bool:
        """Return whether the two spans have an address or a port in common.

        Holes from a wildcard mask are allowed for in this span only, so call it on the one that may have a mask.
        """
        if self.family != other.family or self.low > other.high or self.high < other.low:
            return False
        # The other span may lie in a hole that this one's wildcard mask leaves. It does if they differ in a bit that
        # the mask fixes, and that is the same throughout the other span (its `fixed_bits`).
        conflicting_bits = (self.low ^ other.low) & self.mask & other.fixed_bits
        return conflicting_bits == 0


def parse_mac(text: str) -> str | None:
    """Return a MAC address in lower case with colons, from any usual spelling, or None if the text is not one."""
    if _CANONICAL_MAC.fullmatch(text):
        return text
    text = text.strip().lower()
    # Such as 0:1a:2b:3c:4d:5e, or the same with hyphens or spaces.
    if _MAC_PAIRS.fullmatch(text):
        return ":".join(pair.zfill(2) for pair in re.split(r"[:\- ]", text))
    # Such as 001a.2b3c.4d5e or 001a2b3c4d5e.
    if _MAC_RUNS.fullmatch(text):
        return ":".join(re.findall("[0-9a-f]{2}", text))
    return None


@lru_cache(maxsize=65536)
def parse_ip(text: str) -> str | None:
    """Return an IP address in its standard spelling, or None if the text is not one."""
    # Python accepts any text after a "%" as an IPv6 zone, which would let a secret pass as an address.
    if "%" in text:
        return None
    try:
        return str(ipaddress.ip_address(text.strip()))
    except ValueError:
        return None


def address_span(text: str) -> Span | None:
    """Return the span of an address, a network, 10.0.0.5-10.0.0.9 or 10.0.0.5/255.0.0.255; None for other text."""
    # Python accepts any text after a "%" as an IPv6 zone, which would let other text pass as an address.
    if "%" in text:
        return None
    try:
        if _PLAIN_IPV4.fullmatch(text):
            # Most addresses are these, and ipaddress is much slower.
            number = int.from_bytes(socket.inet_pton(socket.AF_INET, text))
            return Span(4, number, number)
        if "-" in text:
            return _range_span(text)
        address, _, mask = text.strip().partition("/")
        if "." in mask:
            return _masked_span(address, mask)
        network = ipaddress.ip_network(text.strip(), strict=False)
    except ValueError, OSError:
        return None
    low = int(network.network_address)
    return Span(network.version, low, low + network.num_addresses - 1)


def _range_span(text: str) -> Span | None:
    """Return the span of "first-last", or None if it runs backwards or mixes IPv4 with IPv6."""
    first, last = (ipaddress.ip_address(end.strip()) for end in text.split("-"))
    if first.version != last.version or int(first) > int(last):
        return None
    return Span(first.version, int(first), int(last))


def _masked_span(address: str, dotted_mask: str) -> Span:
    """Return the span of an IPv4 address with a mask such as 255.255.255.0 or 255.0.0.255."""
    mask = int(ipaddress.IPv4Address(dotted_mask))
    low = int(ipaddress.IPv4Address(address)) & mask
    free_bits = mask ^ _ALL_BITS
    # In an ordinary netmask the free bits are all at the end, so adding one to them clears them all.
    has_holes = (free_bits & (free_bits + 1)) != 0
    return Span(4, low, low | free_bits, mask if has_holes else 0)


def format_address(span: Span) -> str:
    """Return a spelling of an address or a run of them that `address_span` reads back."""
    address = ipaddress.IPv4Address if span.family == 4 else ipaddress.IPv6Address
    if span.mask:
        return f"{address(span.low)}/{address(span.mask)}"
    if span.low != span.high:
        return f"{address(span.low)}-{address(span.high)}"
    return str(address(span.low))


def port_spans(text: str) -> list[Span]:
    """Return the spans of a list of ports such as 80,8000-8010. Parts that are not ports are left out."""
    spans = []
    for part in text.split(","):
        port_range = _PORT_RANGE.fullmatch(part)
        if not port_range:
            continue
        low = int(port_range["low"])
        high = int(port_range["high"] or low)
        if low <= high <= _MAX_PORT:
            spans.append(Span(PORT_FAMILY, low, high))
    return spans
