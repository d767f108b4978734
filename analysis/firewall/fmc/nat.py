"""A firewall's inward NAT. It comes first, because access rules see a published server's real address."""

from functools import cached_property
from typing import NamedTuple

from analysis.firewall.engine.addresses import INTERNET, describe_addresses, is_the_internet
from analysis.firewall.engine.bounds import Bounds, exactly
from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.openings import Opening, load_openings
from analysis.firewall.engine.policies import load_policies
from analysis.firewall.engine.services import describe_services
from analysis.firewall.engine.spans import Spans, intersect, is_within, subtract, union
from analysis.firewall.fmc.topology import Topology, own_addresses
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import compose


class ResolvedOpening(NamedTuple):
    """A NAT rule's opening on one firewall. Firewalls that share a NAT policy each have their own addresses for it."""

    # With those of its addresses filled in that are known for certain.
    opening: Opening
    public_addresses: Bounds


class InwardNat:
    """Those rules of one firewall's NAT policy that publish an inside address."""

    def __init__(self, state: NetworkState, policy: EntityVersion | None, topology: Topology, objects: Objects) -> None:
        self._state = state
        self._policy = policy
        self._topology = topology
        self._objects = objects

    @cached_property
    def rule_keys(self) -> list[str]:
        """The keys of all the policy's rules, in the order of evaluation."""
        if not self._policy:
            return []
        where = compose(t"controller = {self._policy.controller} AND policy_key = {self._policy.key}")
        rule_ids = [*order.members for order in load_policies(self._state, where, "nat_rule")]
        if not rule_ids:
            return []
        keys_by_id = {rule.entity_id: rule.key for rule in self._state.entities_of("nat_rule")}
        return [keys_by_id[rule_id] for rule_id in rule_ids if rule_id in keys_by_id]

    def resolve(self, opening: Opening) -> ResolvedOpening:
        """Return an opening with the addresses that its objects and interfaces have on this firewall."""
        public = self._public_addresses(opening)
        if public.certain and not public.doubts:
            opening = opening._replace(public_ip=describe_addresses(public.certain))
        if opening.inside_key:
            inside = self._objects.addresses([opening.inside_key])
            if inside.certain and not inside.doubts:
                opening = opening._replace(inside_ip=describe_addresses(inside.certain))
        return ResolvedOpening(opening, public)

    def translate(self, flow: Flow, entry_zones: Spans, judgement: Judgement) -> Flow:
        """Return a flow as the access rules see it, and add to the judgement what NAT did or may do to it.

        `entry_zones` are the zones or interfaces by which the flow enters the firewall.
        """
        # A flow to "the internet" is outbound, though that set includes the public addresses. No inward NAT applies.
        if is_the_internet(flow.destination):
            return flow
        # The first rule that may apply settles it. Unless it certainly takes the whole flow, there is no verdict.
        for resolved in self._resolved_openings:
            if not self._may_apply(resolved, flow, entry_zones):
                continue
            opening = resolved.opening
            # None unless both the flow's destination and the inside address are single addresses.
            inside_flow = opening.translate(flow)
            if not inside_flow or not self._applies_to_all(resolved, flow, entry_zones):
                judgement.obstacles.append(
                    f"the NAT rule {opening.name} may rewrite the destination; ask about {opening.inside_ip}"
                )
                return flow
            target = f"{describe_addresses(inside_flow.destination)} {describe_services(inside_flow.service)}"
            judgement.warnings.append(f"The NAT rule {opening.name} sends it to {target}.")
            return inside_flow
        if is_within(flow.destination, own_addresses(self._topology.interfaces)):
            judgement.obstacles.append(
                "that is the firewall's own address, which platform settings guard and not access rules"
            )
        return flow

    @cached_property
    def _resolved_openings(self) -> list[ResolvedOpening]:
        """The openings of the enabled rules, in the order of evaluation."""
        if not (self._policy and self.rule_keys):
            return []
        enabled = load_openings(self._state, compose(t"controller = {self._policy.controller} AND enabled"))
        in_policy = [opening for opening in enabled if opening.key in self.rule_keys]
        in_policy.sort(key=lambda opening: self.rule_keys.index(opening.key))
        object_keys = [*(opening.public_key, opening.inside_key) for opening in in_policy]
        self._objects.load(key for key in object_keys if key)
        return [self.resolve(opening) for opening in in_policy]

    def _public_addresses(self, opening: Opening) -> Bounds:
        """Return the addresses on which an opening listens: those of its object, or else those of its interfaces."""
        if opening.public_key:
            return self._objects.addresses([opening.public_key])
        interfaces = self._topology.interfaces_in(opening.interface_key)
        known = own_addresses(interfaces)
        if interfaces and all(interface["addresses"] for interface in interfaces):
            return exactly(known)
        # An interface without a fixed address may have been given any public one.
        # That excludes the public addresses behind the firewall. The doubt is worded to follow "It depends on".
        possible = union([known, subtract(INTERNET, self._topology.public_inside)])
        return Bounds(known, possible, ("its address",))

    def _may_apply(self, resolved: ResolvedOpening, flow: Flow, entry_zones: Spans) -> bool:
        """Return whether a rule may translate some of a flow."""
        opening = resolved.opening
        if not intersect(flow.destination, resolved.public_addresses.possible):
            return False
        if not intersect(flow.service, opening.public_service):
            return False
        if intersect(entry_zones, self._listening_zones(opening)):
            return True
        # By the routes, the internet enters by the default route's interface. But it also reaches a second uplink, so a
        # rule on any zone that may face the internet counts, unless the user named the source zone.
        is_from_any_uplink = flow.may_be_inbound and not flow.source_zone
        return is_from_any_uplink and self._topology.may_face_the_internet(opening.interface_key)

    def _applies_to_all(self, resolved: ResolvedOpening, flow: Flow, entry_zones: Spans) -> bool:
        """Return whether a rule translates the whole of a flow for certain.

        `entry_zones` are those by which the flow enters. A rule that is limited to some sources is never certain.
        """
        opening = resolved.opening
        return (
            is_within(flow.destination, resolved.public_addresses.certain)
            and is_within(flow.service, opening.public_service)
            and is_within(entry_zones, self._listening_zones(opening))
            and not opening.allowed_from
        )

    def _listening_zones(self, opening: Opening) -> Spans:
        """Return the zone and interfaces on which an opening listens."""
        return self._topology.zones.any_of([opening.interface_key] if opening.interface_key else None)
