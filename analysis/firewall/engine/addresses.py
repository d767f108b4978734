"""Sets of IP addresses as spans: reading them from text, and putting them back into words.

An IPv4 address is its 32-bit number. An IPv6 address is its 128-bit number plus `IPV6_START`, so that one set can hold
both without a clash.
"""

import ipaddress
from collections.abc import Iterable, Iterator
from itertools import islice

from analysis.firewall.engine.spans import NOTHING, Span, Spans, intersect, merge, subtract, union
from analysis.text.phrases import listed
from store.addresses import address_span

IPV6_START = 2**32
IPV4: Spans = ((0, IPV6_START - 1),)
IPV6: Spans = ((IPV6_START, IPV6_START + 2**128 - 1),)
ANYWHERE = union([IPV4, IPV6])

# A mask with holes, such as 0.0.0.1, can stand for billions of separate spans.
_MAX_WILDCARD_SPANS = 4096
_MAX_DESCRIBED_SPANS = 8


def parse_addresses(text: str, near: Spans = ANYWHERE) -> Spans | None:
    """Return the addresses that an IP, a subnet, a range or an address with a wildcard mask stands for.

    Return None if the text is none of these, or if its mask has too many holes. A wildcard can stand for billions of
    separate spans, so only those that overlap `near`, the addresses of interest, are returned.
    """
    span = address_span(text)
    if span is None:
        return None
    # Only a wildcard, such as 10.0.0.5/255.0.255.255, has a mask: the bits that an address must share with it.
    if not span.mask:
        # IPv6 addresses are numbered after the last IPv4 one, so that one set can hold both.
        start = IPV6_START if span.family == 6 else 0
        return ((start + span.low, start + span.high),)
    matching = _wildcard_spans(span.low, span.mask, near, block_start=0, block_bits=32)
    spans = list(islice(matching, _MAX_WILDCARD_SPANS + 1))
    if len(spans) > _MAX_WILDCARD_SPANS:
        return None
    return merge(spans)


def _wildcard_spans(address: int, mask: int, near: Spans, block_start: int, block_bits: int) -> Iterator[Span]:
    """Yield the parts of a block of 2**block_bits addresses that agree with `address` in every bit of the mask.

    The block is halved until the mask fixes none of its remaining bits.

    `near` is the addresses of interest: blocks that have none of them are skipped. The first call has the whole of IPv4
    as its block.
    """
    block_size = 1 << block_bits
    block = (block_start, block_start + block_size - 1)
    if not intersect((block,), near):
        return
    # The mask has no bit set within the block's own bits, so the whole block matches.
    if mask % block_size == 0:
        yield block
        return
    top_bit = block_size // 2
    # Where the mask fixes the bit, only one half can match.
    offsets = [address & top_bit] if mask & top_bit else [0, top_bit]
    for offset in offsets:
        yield from _wildcard_spans(address, mask, near, block_start + offset, block_bits - 1)


def addresses_in(texts: Iterable[str | None]) -> Spans:
    """Return the addresses in any of the texts. One that is missing or is no address is passed over."""
    return union(parse_addresses(text) or NOTHING for text in texts if text)


def without_prefix(address: str) -> str:
    """Return the address alone, from a text such as 10.0.0.1/24."""
    address_only, _, _ = address.partition("/")
    return address_only


PRIVATE = addresses_in(
    ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "fc00::/7", "fe80::/10"]
)
_UNICAST = addresses_in(["1.0.0.0-223.255.255.255", "2000::/3"])
_LOOPBACK = addresses_in(["127.0.0.0/8"])
# Every public address.
INTERNET = subtract(_UNICAST, union([PRIVATE, _LOOPBACK]))
IPV4_INTERNET = intersect(INTERNET, IPV4)
_IPV6_INTERNET = intersect(INTERNET, IPV6)


def is_the_internet(addresses: Spans) -> bool:
    """Return whether these are all the public addresses of one IP version, or of both."""
    return addresses in (IPV4_INTERNET, _IPV6_INTERNET, INTERNET)


def describe_addresses(addresses: Spans) -> str:
    """Return a short text for a set of addresses, such as "10.0.0.0/24, 10.0.1.5"."""
    # The first test is whether the set holds every public address of IPv4 or of IPv6.
    if is_the_internet(intersect(addresses, INTERNET)) or len(addresses) > _MAX_DESCRIBED_SPANS:
        return "many addresses"
    texts = []
    for low, high in intersect(addresses, IPV4):
        texts.append(_describe_range(ipaddress.IPv4Address(low), ipaddress.IPv4Address(high)))
    for low, high in intersect(addresses, IPV6):
        texts.append(_describe_range(ipaddress.IPv6Address(low - IPV6_START), ipaddress.IPv6Address(high - IPV6_START)))
    return listed(texts, 3)


def _describe_range[Address: (ipaddress.IPv4Address, ipaddress.IPv6Address)](first: Address, last: Address) -> str:
    """Return a range as one address or as a subnet if it is one, and otherwise by its two ends."""
    size = int(last) - int(first) + 1
    if size == 1:
        return str(first)
    is_power_of_two = size.bit_count() == 1
    if is_power_of_two and int(first) % size == 0:
        host_bits = size.bit_length() - 1
        return f"{first}/{first.max_prefixlen - host_bits}"
    return f"{first}-{last}"
