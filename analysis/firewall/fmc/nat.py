"""A firewall's inward NAT. Its access rules see a published server's real address."""

from typing import NamedTuple

from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.objects import Bounds, Objects, exactly
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.spans import NOTHING, Spans, intersect, subtract, union
from analysis.firewall.engine.traffic import INTERNET, describe_addresses, describe_services, is_the_internet
from analysis.firewall.fmc.topology import Topology, own_addresses


class Published(NamedTuple):
    # With its addresses as this firewall has them.
    opening: Opening
    public: Bounds


def published(opening: Opening, topology: Topology, objects: Objects) -> Published:
    if opening.public_key:
        public = objects.addresses([opening.public_key])
    else:
        interfaces = topology.in_zone(opening.interface_key)
        public = exactly(own_addresses(interfaces))
        if not interfaces or not all(interface["addresses"] for interface in interfaces):
            public = Bounds(
                public.certain, union([public.certain, subtract(INTERNET, topology.public_inside)]), ("its address",)
            )
    inside = objects.addresses([opening.inside_key]) if opening.inside_key else exactly(NOTHING)
    shown = {"public_ip": public, "inside_ip": inside}
    known = {name: describe_addresses(one.certain) for name, one in shown.items() if one.certain and not one.doubts}
    return Published(opening._replace(**known), public)  # type: ignore[arg-type]


def translated(flow: Flow, arrives: Spans, rules: list[Published], topology: Topology, judgement: Judgement) -> Flow:
    # The whole internet only happens to hold the firewall's public addresses.
    if is_the_internet(flow.destination):
        return flow
    for opening, public in rules:
        mapped = topology.zones.any_of([opening.interface_key] if opening.interface_key else [])
        if not (intersect(flow.destination, public.possible) and intersect(flow.service, opening.public_service)):
            continue
        # The internet also reaches a second uplink, which the routes do not show.
        may_arrive = (
            flow.may_be_inbound and not flow.source_zone and topology.may_face_the_internet(opening.interface_key)
        )
        if not (intersect(arrives, mapped) or may_arrive):
            continue
        inside = opening.translate(flow)
        leftovers = subtract(flow.destination, public.certain), subtract(flow.service, opening.public_service)
        if not inside or any(leftovers) or subtract(arrives, mapped) or opening.allowed_from:
            judgement.obstacles.append(
                f"the NAT rule {opening.name} may rewrite the destination; ask about {opening.inside_ip}"
            )
            return flow
        target = f"{describe_addresses(inside.destination)} {describe_services(inside.service)}"
        judgement.warnings.append(f"The NAT rule {opening.name} sends it to {target}.")
        return inside
    if not subtract(flow.destination, own_addresses(topology.interfaces)):
        judgement.obstacles.append(
            "that is the firewall's own address, which platform settings guard and not access rules"
        )
    return flow
