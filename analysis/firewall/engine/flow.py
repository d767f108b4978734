"""What is asked about, and what a firewall must be able to say of it."""

from collections.abc import Iterator
from typing import NamedTuple

from analysis.firewall.engine.spans import Spans, intersect, subtract
from analysis.firewall.engine.traffic import (
    ANY_SERVICE,
    INTERNET,
    IPV4,
    IPV6,
    NEW,
    TCP,
    UDP,
    WITH_PORTS,
    Traffic,
    is_the_internet,
    whole,
)


class Flow(NamedTuple):
    source: Spans
    destination: Spans
    service: Spans = ANY_SERVICE
    source_port: Spans = ANY_SERVICE
    # By name, where the asker knows better than the routes.
    source_zone: str = ""
    destination_zone: str = ""

    @property
    def may_be_inbound(self) -> bool:
        """Whether a forward or a NAT rule could be meant."""
        return not is_the_internet(self.destination) and all(
            intersect(end, INTERNET) for end in (self.source, self.destination)
        )

    def parts(self) -> Iterator[Traffic]:
        """Its first packets, in sets that mix no address families and no protocols with ports."""
        for family in (IPV4, IPV6):
            for protocols in (whole(TCP), whole(UDP), subtract(ANY_SERVICE, WITH_PORTS)):
                part = Traffic(
                    source=intersect(self.source, family),
                    destination=intersect(self.destination, family),
                    source_port=intersect(self.source_port, protocols),
                    service=intersect(self.service, protocols),
                    state=NEW,
                )
                if all(part):
                    yield part
