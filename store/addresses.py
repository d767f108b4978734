"""MAC addresses, IP addresses and ports: one spelling for each, and the spans that `find` compares."""

import ipaddress
import re
import socket
from functools import lru_cache
from typing import NamedTuple

PORT_FAMILY = 0

_ALL_BITS = 2**32 - 1
_CANONICAL_MAC = re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}")
_PLAIN_IPV4 = re.compile(r"[0-9.]+")
_MAC_PAIRS = re.compile(r"[0-9a-f]{1,2}([:\- ][0-9a-f]{1,2}){5}")
_MAC_RUNS = re.compile(r"[0-9a-f]{4}([.\-]?)[0-9a-f]{4}\1[0-9a-f]{4}|[0-9a-f]{6}-[0-9a-f]{6}")
_PORT_RANGE = re.compile(r"\s*(?:tcp/|udp/)?([0-9]{1,5})\s*(?:-\s*([0-9]{1,5})\s*)?")


class Span(NamedTuple):
    """A run of addresses or ports. The family (4, 6 or PORT_FAMILY) keeps unlike numbers apart."""

    family: int
    low: int
    high: int
    # For a wildcard mask, which leaves holes in the run: the bits that an address must share with `low`.
    mask: int = 0

    @property
    def size(self) -> int:
        return (1 << 32 - self.mask.bit_count()) - 1 if self.mask else self.high - self.low

    @property
    def fixed_bits(self) -> int:
        """Those that all its IPv4 addresses share."""
        return self.mask or _ALL_BITS >> (width := (self.low ^ self.high).bit_length()) << width

    def overlaps(self, other: Span) -> bool:
        is_near = self.family == other.family and self.low <= other.high and self.high >= other.low
        return is_near and not (self.low ^ other.low) & self.mask & other.fixed_bits


def parse_mac(text: str) -> str | None:
    """Lower case with colons, from any usual spelling."""
    if _CANONICAL_MAC.fullmatch(text):
        return text
    text = text.strip().lower()
    if _MAC_PAIRS.fullmatch(text):
        return ":".join(pair.zfill(2) for pair in re.split(r"[:\- ]", text))
    if _MAC_RUNS.fullmatch(text):
        return ":".join(re.findall("[0-9a-f]{2}", text))
    return None


@lru_cache(maxsize=65536)
def parse_ip(text: str) -> str | None:
    # Python accepts any text after a "%" as an IPv6 zone, which would let a secret pass as an address.
    if "%" in text:
        return None
    try:
        return str(ipaddress.ip_address(text.strip()))
    except ValueError:
        return None


def address_span(text: str) -> Span | None:
    """The span of an address, a network, a range such as 10.0.0.5-10.0.0.9, or 10.0.0.5/255.0.0.255."""
    if "%" in text:
        return None
    try:
        if _PLAIN_IPV4.fullmatch(text):
            # Most addresses are these, and ipaddress is much slower.
            number = int.from_bytes(socket.inet_pton(socket.AF_INET, text))
            return Span(4, number, number)
        if "-" in text:
            first, last = (ipaddress.ip_address(end.strip()) for end in text.split("-"))
            is_range = first.version == last.version and int(first) <= int(last)
            return Span(first.version, int(first), int(last)) if is_range else None
        base, _, dotted = text.strip().partition("/")
        if "." in dotted:
            mask = int(ipaddress.IPv4Address(dotted))
            low, free = int(ipaddress.IPv4Address(base)) & mask, mask ^ _ALL_BITS
            return Span(4, low, low | free, mask if free & (free + 1) else 0)
        network = ipaddress.ip_network(text.strip(), strict=False)
    except ValueError, OSError:
        return None
    low = int(network.network_address)
    return Span(network.version, low, low + network.num_addresses - 1)


def format_address(span: Span) -> str:
    """Return a spelling of an address or a run of them that `address_span` reads back."""
    address = ipaddress.IPv4Address if span.family == 4 else ipaddress.IPv6Address
    if span.mask:
        return f"{address(span.low)}/{address(span.mask)}"
    if span.size:
        return f"{address(span.low)}-{address(span.high)}"
    return str(address(span.low))


def port_spans(text: str) -> list[Span]:
    """The spans of a list such as 80,8000-8010."""
    ranges = filter(None, map(_PORT_RANGE.fullmatch, text.split(",")))
    spans = (Span(PORT_FAMILY, int(found[1]), int(found[2] or found[1])) for found in ranges)
    return [span for span in spans if span.low <= span.high <= 65535]
