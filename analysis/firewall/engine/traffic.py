"""Addresses and services as numbers, and sets of packets made from them."""

import ipaddress
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from analysis.firewall.engine.spans import NOTHING, Spans, intersect, merged, point, subtract, union
from analysis.text.phrases import listed
from store.addresses import address_span, port_spans

# IPv6 follows IPv4 on one line.
V6_START = 2**32
IPV4: Spans = ((0, V6_START - 1),)
IPV6: Spans = ((V6_START, V6_START + 2**128 - 1),)
ANYWHERE = union([IPV4, IPV6])

# A service is its protocol's number times this, plus its port, or its ICMP type times 256 plus its code.
_PORTS = 65536
ANY_SERVICE: Spans = ((0, 256 * _PORTS - 1),)
PROTOCOLS = {
    **{"icmp": 1, "igmp": 2, "ipencap": 4, "tcp": 6, "udp": 17, "ipv6": 41, "gre": 47, "esp": 50, "ah": 51},
    **{"ipv6-icmp": 58, "icmpv6": 58, "eigrp": 88, "ospf": 89, "pim": 103, "vrrp": 112, "l2tp": 115, "sctp": 132},
}
_NAMES = {number: name for name, number in PROTOCOLS.items()}
TCP, UDP, ICMP = 6, 17, (1, 58)

ANY_ZONE: Spans = ((0, 2**32),)
STATES = {"new": 0, "established": 1, "related": 2, "invalid": 3}
ANY_STATE: Spans = ((0, 3),)
NEW, REPLY = point(STATES["new"]), point(STATES["established"])
_MOST_WILDCARD_RUNS = 4096


class Traffic(NamedTuple):
    """Every packet that is in all seven sets."""

    source_zone: Spans = ANY_ZONE
    destination_zone: Spans = ANY_ZONE
    source: Spans = ANYWHERE
    destination: Spans = ANYWHERE
    source_port: Spans = ANY_SERVICE
    service: Spans = ANY_SERVICE
    state: Spans = ANY_STATE

    def intersect(self, other: Traffic) -> Traffic | None:
        parts = []
        for own, theirs in zip(self, other, strict=True):
            if not (part := intersect(own, theirs)):
                return None
            parts.append(part)
        return Traffic(*parts)

    def subtract(self, other: Traffic) -> list[Traffic]:
        if not (shared := self.intersect(other)):
            return [self]
        rests = ((number, subtract(self[number], other[number])) for number in range(len(self)))
        return [Traffic._make((*shared[:number], rest, *self[number + 1 :])) for number, rest in rests if rest]

    def replies(self) -> Traffic:
        return Traffic(
            self.destination_zone,
            self.source_zone,
            self.destination,
            self.source,
            self.service,
            self.source_port,
            REPLY,
        )


ALL_TRAFFIC = Traffic()


def addresses_of(text: str, near: Spans = ANYWHERE) -> Spans | None:
    """None if it is no address, or a wildcard with too many holes. Only the part of a wildcard in `near` is given."""
    if (span := address_span(text)) is None:
        return None
    if not span.mask:
        start = V6_START * (span.family == 6)
        return ((start + span.low, start + span.high),)
    runs = list(islice(_wildcard_runs(span.low, span.mask, 0, 32, near), _MOST_WILDCARD_RUNS + 1))
    return merged(runs) if len(runs) <= _MOST_WILDCARD_RUNS else None


def _wildcard_runs(base: int, mask: int, start: int, bits: int, near: Spans) -> Iterator[tuple[int, int]]:
    run = start, start + (1 << bits) - 1
    if not intersect((run,), near):
        return
    if not mask & ((1 << bits) - 1):
        yield run
        return
    bit = 1 << bits - 1
    for half in (base & bit,) if mask & bit else (0, bit):
        yield from _wildcard_runs(base, mask, start | half, bits - 1, near)


def all_addresses(texts: Iterable[str | None]) -> Spans:
    return union(addresses_of(text) or NOTHING for text in texts if text)


PRIVATE = all_addresses(
    ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "fc00::/7", "fe80::/10")
)
INTERNET = subtract(
    all_addresses(("1.0.0.0-223.255.255.255", "2000::/3")), union([PRIVATE, all_addresses(["127.0.0.0/8"])])
)


THE_INTERNET = intersect(INTERNET, IPV4)
_WHOLE_INTERNETS = (THE_INTERNET, intersect(INTERNET, IPV6), INTERNET)


def is_the_internet(addresses: Spans) -> bool:
    """Whether these are all the public addresses of one IP version, or of both."""
    return addresses in _WHOLE_INTERNETS


def whole(*protocols: int) -> Spans:
    return merged((number * _PORTS, (number + 1) * _PORTS - 1) for number in protocols)


WITH_PORTS = whole(TCP, UDP)


def protocols_of(name: str | None) -> Spans | None:
    """None if the name is not known."""
    name = (name or "all").lower()
    if name in ("all", "any", "ip"):
        return ANY_SERVICE
    if name == "tcp_udp":
        return WITH_PORTS
    number = int(name) if name.isdecimal() and len(name) < 4 else PROTOCOLS.get(name, 256)
    return whole(number) if number < 256 else None


def protocols_in(services: Spans) -> Spans:
    return merged((low - low % _PORTS, high - high % _PORTS + _PORTS - 1) for low, high in services)


def services_of(text: str) -> Spans | None:
    """From such as 443 (TCP and UDP), tcp/80-90, icmp/3/1 or gre."""
    name, _, detail = ("tcp_udp", "", text) if text[:1].isdigit() and "/" not in text else text.partition("/")
    if (protocols := protocols_of(name)) is None or not detail:
        return protocols
    if protocols[0][0] // _PORTS in ICMP:
        sort, _, code = detail.partition("/")
        if not (sort.isdecimal() and (code or "0").isdecimal()):
            return None
        runs = [(int(sort) * 256 + int(code or 0), int(sort) * 256 + int(code or 255))]
    else:
        runs = [(span.low, span.high) for span in port_spans(detail.replace(":", "-"))]
        if len(runs) <= detail.count(","):
            return None
    return merged((start + low, start + high) for start, _ in protocols for low, high in runs)


def describe_addresses(spans: Spans) -> str:
    if is_the_internet(intersect(spans, INTERNET)) or len(spans) > 8:
        return "many addresses"

    def text(low: int, high: int) -> str:
        make, start = (ipaddress.IPv6Address, V6_START) if low >= V6_START else (ipaddress.IPv4Address, 0)
        size = high - low + 1
        if size == 1:
            return str(make(low - start))
        if not size & size - 1 and not (low - start) % size:
            return f"{make(low - start)}/{(128 if start else 32) - size.bit_length() + 1}"
        return f"{make(low - start)}-{make(high - start)}"

    return listed((text(*run) for family in (IPV4, IPV6) for run in intersect(spans, family)), 3)


def describe_services(spans: Spans) -> str:
    def text(low: int, high: int) -> str:
        (number, first), (last_number, last) = divmod(low, _PORTS), divmod(high, _PORTS)
        name = _NAMES.get(number, f"protocol {number}")
        if last_number > number:
            return "other protocols"
        if first <= 1 and last == _PORTS - 1:
            return name
        return f"{name}/{first // 256}" if number in ICMP else f"{name}/{first}" + f"-{last}" * (last > first)

    return listed(dict.fromkeys(text(*run) for run in spans), 4)


def protocol_and_ports(services: Spans) -> tuple[str | None, str | None]:
    """As a port forward would have them, where that can be done."""
    if protocols_in(services) not in (whole(TCP), whole(UDP)):
        return describe_services(services), None
    ports = ",".join(f"{low % _PORTS}" + f"-{high % _PORTS}" * (high > low) for low, high in services)
    return _NAMES[services[0][0] // _PORTS], None if services == protocols_in(services) else ports
