"""Sets of services as spans: reading them from text, and putting them back into words.

A service is an IP protocol with a port. Its number is the protocol's number times 65536, plus the port. For ICMP,
the type times 256 plus the code takes the port's place.
"""

from analysis.firewall.engine.spans import Span, Spans, lowest, merge
from analysis.text.phrases import listed
from store.addresses import port_spans

_PROTOCOL_COUNT = 256
_PORT_COUNT = 65536
_ICMP_CODE_COUNT = 256

ANY_SERVICE: Spans = ((0, _PROTOCOL_COUNT * _PORT_COUNT - 1),)
PROTOCOLS = {
    "icmp": 1,
    "igmp": 2,
    "ipencap": 4,
    "tcp": 6,
    "udp": 17,
    "ipv6": 41,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "ipv6-icmp": 58,
    "icmpv6": 58,
    "eigrp": 88,
    "ospf": 89,
    "pim": 103,
    "vrrp": 112,
    "l2tp": 115,
    "sctp": 132,
}
TCP = PROTOCOLS["tcp"]
UDP = PROTOCOLS["udp"]
_ICMP_PROTOCOLS = (PROTOCOLS["icmp"], PROTOCOLS["icmpv6"])
# Of two names for one number, the later is shown.
_PROTOCOL_NAMES = {number: name for name, number in PROTOCOLS.items()}


def services_of_protocols(*protocols: int) -> Spans:
    """Return every service of the protocols with these numbers."""
    return merge((protocol * _PORT_COUNT, (protocol + 1) * _PORT_COUNT - 1) for protocol in protocols)


TCP_AND_UDP = services_of_protocols(TCP, UDP)


def widen_to_protocols(services: Spans) -> Spans:
    """Return every service of the protocols that these services belong to: all of TCP for tcp/443."""
    return merge((low - low % _PORT_COUNT, high - high % _PORT_COUNT + _PORT_COUNT - 1) for low, high in services)


def parse_protocol(name: str | None) -> Spans | None:
    """Return every service of a protocol given by name or number, or None if it is not known. No name means all."""
    name = (name or "all").lower()
    if name in ("all", "any", "ip"):
        return ANY_SERVICE
    if name == "tcp_udp":
        return TCP_AND_UDP
    if name in PROTOCOLS:
        return services_of_protocols(PROTOCOLS[name])
    if name.isdecimal() and len(name) <= 3 and int(name) < _PROTOCOL_COUNT:
        return services_of_protocols(int(name))
    return None


def parse_services(text: str) -> Spans | None:
    """Return the services in a text such as tcp/80-90, icmp/3/1, gre or 443 (TCP and UDP). None if it is not one."""
    if text[:1].isdigit() and "/" not in text:
        text = f"tcp_udp/{text}"
    protocol, _, detail = text.partition("/")
    protocols = parse_protocol(protocol)
    if protocols is None or not detail:
        return protocols
    is_icmp = lowest(protocols) // _PORT_COUNT in _ICMP_PROTOCOLS
    ports = _parse_icmp_type(detail) if is_icmp else _parse_ports(detail)
    if ports is None:
        return None
    # Services are numbered in one block for each protocol, and each span of `protocols` starts at its block's port 0.
    return merge((start + low, start + high) for start, _ in protocols for low, high in ports)


def _parse_icmp_type(text: str) -> list[Span] | None:
    """Return the span for an ICMP text such as 3/1 (type and code) or 3 (any code), or None if it is neither.

    Each type and code has a number that is used like a port: the type times 256, plus the code.
    """
    icmp_type, _, code = text.partition("/")
    if not icmp_type.isdecimal():
        return None
    start = int(icmp_type) * _ICMP_CODE_COUNT
    if not code:
        return [(start, start + _ICMP_CODE_COUNT - 1)]
    if not code.isdecimal():
        return None
    return [(start + int(code), start + int(code))]


def _parse_ports(text: str) -> list[Span] | None:
    """Return the ports in a text such as 22,80-90 or 80:90, or None if any part of it is no port."""
    ports = [(span.low, span.high) for span in port_spans(text.replace(":", "-"))]
    # `port_spans` drops the parts that it cannot read.
    if len(ports) < len(text.split(",")):
        return None
    return ports


def describe_services(services: Spans) -> str:
    """Return a short text for a set of services, such as "tcp/80-90, gre"."""
    texts = [_describe_span(low, high) for low, high in services]
    return listed(dict.fromkeys(texts), 4)


def _describe_span(low: int, high: int) -> str:
    """Return a text such as "tcp/80-90" for the services from `low` to `high`.

    A service is numbered as its protocol times 65536, plus its port. For ICMP, the type times 256 plus the code takes
    the port's place.
    """
    protocol, first_port = divmod(low, _PORT_COUNT)
    last_protocol, last_port = divmod(high, _PORT_COUNT)
    if last_protocol > protocol:
        return "other protocols"
    name = _PROTOCOL_NAMES.get(protocol, f"protocol {protocol}")
    # "Every port" is often written from 1.
    if first_port <= 1 and last_port == _PORT_COUNT - 1:
        return name
    if protocol in _ICMP_PROTOCOLS:
        return f"{name}/{_describe_ports(first_port // _ICMP_CODE_COUNT, last_port // _ICMP_CODE_COUNT)}"
    return f"{name}/{_describe_ports(first_port, last_port)}"


def _describe_ports(first: int, last: int) -> str:
    """Return a text such as 80 or 80-90."""
    return f"{first}-{last}" if last > first else str(first)


def protocol_and_ports(services: Spans) -> tuple[str, str | None]:
    """Return services as a protocol and its ports, as a port forward has them: ("tcp", "80,443").

    All of TCP is ("tcp", None). Services that are not of TCP alone or UDP alone are described in full by the first
    text, and their ports are None too.
    """
    protocols = widen_to_protocols(services)
    if protocols not in (services_of_protocols(TCP), services_of_protocols(UDP)):
        return describe_services(services), None
    name = _PROTOCOL_NAMES[lowest(services) // _PORT_COUNT]
    if services == protocols:
        return name, None
    return name, ",".join(_describe_ports(low % _PORT_COUNT, high % _PORT_COUNT) for low, high in services)
