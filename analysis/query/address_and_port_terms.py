"""An address or port that someone looks for, and whether a stored value or a sentence holds it."""

import re
from typing import NamedTuple

from store.addresses import PORT_FAMILY, Span, address_span, parse_mac, port_spans

# For TCP and for UDP, every value of a rule's `protocol` that includes it. 6 and 17 are their IP protocol numbers.
PROTOCOL_SPELLINGS = {
    "tcp": ("tcp", "6", "tcp_udp", "all", "any", "ip"),
    "udp": ("udp", "17", "tcp_udp", "all", "any", "ip"),
}

_IPV4 = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}"
_IPV6 = r"[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}(?:(?:\.[0-9]{1,3}){3})?"
# An IPv6 or IPv4 address that is no part of a longer word or number, with any mask or end of a range.
_ADDRESS_IN_TEXT = re.compile(
    rf"(?<![0-9a-z]){_IPV6}(?:/[0-9]{{1,3}}|-{_IPV6})?(?![0-9a-z])"
    rf"|(?<![0-9])(?<![0-9]\.){_IPV4}(?:(?:/| ?- ?){_IPV4}|/[0-9]{{1,2}})?(?!\.?[0-9])"
)
_MAC_IN_TEXT = re.compile(r"[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5}")
_NUMBERS_IN_TEXT = re.compile(r"(?:(?P<protocol>tcp|udp)/)?(?P<numbers>[0-9]+(?:-[0-9]+)*)")
_PORTS = r"(?P<ports>[1-9][0-9]{0,4}(?: ?[-:] ?[0-9]{1,5})?|0)"
# Such as 443, port 443, tcp/443 or 443/tcp.
_TYPED_PORT = re.compile(rf"(?:(?P<before>tcp|udp)[ /:]?)?(?:ports? ?|:)?{_PORTS}(?:[ /](?P<after>tcp|udp))?")
# Such as 443, !53 or tcp/8000-8010.
_STORED_PORT = re.compile(rf"!?(?:(?P<before>tcp|udp|tcp_udp)/)?{_PORTS}(?:/(?P<after>tcp|udp))?")
# A container's, such as 0.0.0.0:8080->80/tcp.
_PUBLISHED_PORT = re.compile(r"(?:.*:)?(?P<outside>[0-9-]+)->(?P<inside>[0-9-]+)/(?P<protocol>\w+)")
_ADDRESS_WITH_PORT = re.compile(rf"(?P<address>{_IPV4}|\[[0-9a-f:.]+\]):(?P<port>[0-9].*)")
# Such as 192.168, 192.168.1. or 192.168.*.*
_ADDRESS_FRAGMENT = re.compile(r"(?P<numbers>[0-9]{1,3}(?:\.[0-9]{1,3}){1,2})(?P<open_end>\.[*x]?(?:\.[*x])?)?")
# Such as aa-bb-cc, aabb.cc or aabbcc.
_MAC_FRAGMENT = re.compile(r"[0-9a-f]{2}(-[0-9a-f]{2})+|[0-9a-f]{4}(\.?([0-9a-f]{2}){1,2}){1,2}")


class Sought(NamedTuple):
    """A range of addresses or of ports, usually one that someone looks for. Ports may be those of one protocol."""

    span: Span
    # Such as "tcp". None is any protocol.
    protocol: str | None = None

    @property
    def is_port(self) -> bool:
        """Whether these are ports, and not addresses."""
        return self.span.family == PORT_FAMILY

    def fits_protocol(self, protocol: str | None) -> bool:
        """Return whether something for that protocol can carry these ports. None is any protocol."""
        if not self.protocol or not protocol:
            return True
        return protocol.lower() in PROTOCOL_SPELLINGS[self.protocol]

    def spans_in(self, value: str) -> list[Span]:
        """Return the addresses or ports in a stored value that are of the same family and protocol as these."""
        if self.is_port:
            return [port.span for port in ports_in(value) if self.fits_protocol(port.protocol)]
        return [span for span in addresses_in(value) if span.family == self.span.family]

    def is_in(self, value: str) -> bool:
        """Return whether a stored value has any of these addresses or ports."""
        return any(span.overlaps(self.span) for span in self.spans_in(value))

    def is_exactly_in(self, value: str) -> bool:
        """Return whether a stored value has just this range, and not only a wider or a narrower one."""
        return self.span in self.spans_in(value)

    def is_mentioned_in(self, text: str) -> bool:
        """Return whether free text has any of these. There a port is any whole number that is no part of an address."""
        if not self.is_port:
            return self.is_in(text)
        return any(port.span.overlaps(self.span) and self.fits_protocol(port.protocol) for port in numbers_in(text))


def parse_sought(text: str) -> Sought | None:
    """Return the address, network, range or port that someone typed, if the text is nothing else."""
    return parse_sought_address(text) or parse_sought_port(text)


def parse_sought_address(text: str) -> Sought | None:
    """Return the address, network or range that someone typed, if the text is one.

    Besides the usual spellings, this reads [fe80::1], fe80::1%eth0, 010.001.001.001 and 10.0.0.0 255.0.0.0.
    """
    text = text.strip()
    if ":" in text:
        text, _, _interface = text.removeprefix("[").removesuffix("]").partition("%")
    else:
        # Drop leading zeros, then put a slash before a mask.
        text = re.sub(r"(?<![0-9])0{1,2}(?=[0-9])", "", text)
        text = re.sub(r"(?<=[0-9]) (?=255\.)", "/", text)
    span = address_span(text)
    return Sought(span) if span else None


def parse_sought_port(text: str) -> Sought | None:
    """Return the ports meant by a text such as 443, port 443, tcp/443, 443/tcp or 3000-4000, if it is one."""
    found = _TYPED_PORT.fullmatch(text.strip().lower())
    if not found:
        return None
    spans = port_spans(found["ports"].replace(":", "-"))
    if not spans:
        return None
    return Sought(spans[0], protocol=found["before"] or found["after"])


def parse_address_with_port(text: str) -> tuple[Sought, Sought] | None:
    """Return the address and the port of a text such as 10.0.0.5:443 or [2001:db8::5]:443, if it is one."""
    found = _ADDRESS_WITH_PORT.fullmatch(text.strip().lower())
    if not found:
        return None
    address = parse_sought_address(found["address"])
    port = parse_sought_port(found["port"])
    if address and port:
        return address, port
    return None


def addresses_in(text: str) -> list[Span]:
    """Return every address, network and range that a value or a sentence has."""
    if whole := address_span(text):
        return [whole]
    spans = []
    for written in _ADDRESS_IN_TEXT.findall(text.lower()):
        # What looked like a mask or the end of a range may be the rest of a URL or a sentence, so the address alone
        # is the fallback.
        first_address = re.split("[-/ ]", written)[0].removesuffix(":")
        span = address_span(written) or address_span(first_address)
        if span:
            spans.append(span)
    return spans


def ports_in(value: str) -> list[Sought]:
    """Return the ports of a field such as 80,8000-8010 or tcp/80,443. The name of an object has none."""
    ports = []
    protocol = None
    for part in value.lower().split(","):
        # A container's published port, such as 0.0.0.0:8080->80/tcp, counts as both 8080 and 80.
        if published := _PUBLISHED_PORT.fullmatch(part):
            spans = port_spans(published["outside"]) + port_spans(published["inside"])
            ports += [Sought(span, published["protocol"]) for span in spans]
        elif found := _STORED_PORT.fullmatch(part.strip()):
            # The protocol stands before the ports (tcp/80) or after them (80/tcp). In tcp/80,443 it holds for both.
            protocol = found["before"] or protocol
            ports += [Sought(span, found["after"] or protocol) for span in port_spans(found["ports"].replace(":", "-"))]
    return ports


def numbers_in(text: str) -> list[Sought]:
    """Return the numbers and ranges of a sentence that could be ports."""
    # Blank out MACs and IP addresses first, so that their digits are not taken for ports.
    text = _MAC_IN_TEXT.sub(" ", text.lower())
    text = _ADDRESS_IN_TEXT.sub(_blank_if_address, text)
    ports = []
    for found in _NUMBERS_IN_TEXT.finditer(text):
        # Numbers with hyphens that make no range, such as a date, are taken one by one.
        spans = port_spans(found["numbers"]) or port_spans(found["numbers"].replace("-", ","))
        ports += [Sought(span, found["protocol"]) for span in spans]
    return ports


def fragment_pattern(text: str) -> str | None:
    """Return a regular expression if the text is part of an IPv4 address, such as 192.168.1, and otherwise None.

    It matches whole numbers, so it finds 192.168.1.5 but not 192.168.10.5. Both Python and DuckDB read it.
    """
    found = _ADDRESS_FRAGMENT.fullmatch(text)
    if not found:
        return None
    # After an open end, as in 192.168. or 192.168.*, a dot must follow. Otherwise anything but a digit may.
    ending = r"\." if found["open_end"] else "([^0-9]|$)"
    return f"(^|[^0-9]){re.escape(found['numbers'])}{ending}"


def fragment_digits(text: str) -> str:
    """Return part of an IPv4 address without its open end: 192.168.1 for 192.168.1.* or 192.168.1.x."""
    return text.rstrip(".*x")


def mac_spellings(text: str) -> list[str]:
    """Return the spellings to look for if the text could be a MAC or part of one. The one with colons is first."""
    text = text.lower()
    if mac := parse_mac(text):
        digits = mac.replace(":", "")
        return [mac, mac.replace(":", "-"), ".".join(re.findall("....", digits)), digits]
    if _MAC_FRAGMENT.fullmatch(text):
        return [":".join(re.findall("[0-9a-f]{2}", text))]
    return []


def _blank_if_address(found: re.Match[str]) -> str:
    """Return a space in place of a match that really is an address, and any other match as it is."""
    return " " if addresses_in(found[0]) else found[0]
