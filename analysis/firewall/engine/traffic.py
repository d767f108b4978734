"""Sets of packets."""

from typing import NamedTuple

from analysis.firewall.engine.addresses import ANYWHERE
from analysis.firewall.engine.services import ANY_SERVICE
from analysis.firewall.engine.spans import Spans, intersect, point, subtract

# Zones get their numbers as they are met; see zones.py.
ANY_ZONE: Spans = ((0, 2**32),)

# What a stateful firewall knows of a packet's connection, numbered so that sets of states are spans too.
STATES = {"new": 0, "established": 1, "related": 2, "invalid": 3}
ANY_STATE: Spans = ((0, len(STATES) - 1),)
NEW = point(STATES["new"])
ESTABLISHED = point(STATES["established"])


class Traffic(NamedTuple):
    """A set of packets: all those whose every field is in the set given for it. A field that is not given is any.

    That is the shape of what one firewall rule matches. A set of another shape is a list of these.
    """

    # The zones or interfaces by which the packets enter and leave the firewall.
    source_zone: Spans = ANY_ZONE
    destination_zone: Spans = ANY_ZONE
    # Addresses.
    source: Spans = ANYWHERE
    destination: Spans = ANYWHERE
    # The protocol with the source port, and the protocol with the destination port.
    source_port: Spans = ANY_SERVICE
    service: Spans = ANY_SERVICE
    # Connection states.
    state: Spans = ANY_STATE

    def intersect(self, other: Traffic) -> Traffic | None:
        """Return the packets that are in both sets, or None if there are none."""
        shared_fields = []
        for own_field, other_field in zip(self, other, strict=True):
            shared = intersect(own_field, other_field)
            if not shared:
                return None
            shared_fields.append(shared)
        return Traffic(*shared_fields)

    def subtract(self, other: Traffic) -> list[Traffic]:
        """Return the packets that are not in the other set, in pieces that do not overlap.

        There is at most one piece for each field: the packets that agree with the other set in all earlier fields, and
        differ from it in that one.
        """
        shared = self.intersect(other)
        if not shared:
            return [self]
        pieces = []
        fields = list(self)
        for index in range(len(fields)):
            if differing := subtract(self[index], other[index]):
                fields[index] = differing
                pieces.append(Traffic(*fields))
            fields[index] = shared[index]
        return pieces

    def replies(self) -> Traffic:
        """Return the packets that answer these."""
        return Traffic(
            source_zone=self.destination_zone,
            destination_zone=self.source_zone,
            source=self.destination,
            destination=self.source,
            # `service` is the protocol with the destination port, and `source_port` that with the source port.
            source_port=self.service,
            service=self.source_port,
            state=ESTABLISHED,
        )


ALL_TRAFFIC = Traffic()
