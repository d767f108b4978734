"""The connections that someone asks a firewall about."""

from collections.abc import Iterator
from typing import NamedTuple

from analysis.firewall.engine.addresses import INTERNET, IPV4, IPV6, is_the_internet
from analysis.firewall.engine.services import ANY_SERVICE, TCP, TCP_AND_UDP, UDP, services_of_protocols
from analysis.firewall.engine.spans import Spans, intersect, subtract
from analysis.firewall.engine.traffic import NEW, Traffic

_PROTOCOL_GROUPS = (services_of_protocols(TCP), services_of_protocols(UDP), subtract(ANY_SERVICE, TCP_AND_UDP))


class Flow(NamedTuple):
    """New connections from some addresses to others, for some services.

    Unlike `Traffic`, it belongs to no firewall yet. Each firewall works out for itself in which zones the ends lie.
    """

    source: Spans
    destination: Spans
    service: Spans = ANY_SERVICE
    source_port: Spans = ANY_SERVICE
    # The names of zones, where the user knows better than the routes.
    source_zone: str = ""
    destination_zone: str = ""

    @property
    def may_be_inbound(self) -> bool:
        """Whether it goes from outside to a particular public address, which a forward or a NAT rule may translate."""
        if is_the_internet(self.destination):
            return False
        return bool(intersect(self.source, INTERNET) and intersect(self.destination, INTERNET))

    def first_packets(self) -> Iterator[Traffic]:
        """Yield the packets that open these connections: one set for each IP version and each of TCP, UDP and the rest.

        One set for them all would hold packets that cannot exist, such as one from IPv4 to IPv6. A source port, like
        a service, is numbered together with its protocol, so this also keeps a TCP port from pairing with a UDP one.
        """
        for ip_version in (IPV4, IPV6):
            for protocols in _PROTOCOL_GROUPS:
                packets = Traffic(
                    source=intersect(self.source, ip_version),
                    destination=intersect(self.destination, ip_version),
                    source_port=intersect(self.source_port, protocols),
                    service=intersect(self.service, protocols),
                    state=NEW,
                )
                if packets.source and packets.destination and packets.source_port and packets.service:
                    yield packets
