"""A firewall that an FMC manages. A flow meets its inward NAT, then its prefilter, then its access policy."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

from analysis.firewall.engine.addresses import IPV4, IPV4_INTERNET, addresses_in, describe_addresses
from analysis.firewall.engine.evaluation import Judgement, Match, Rule, built_in_rule, evaluate
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.policies import Policy, load_policies
from analysis.firewall.engine.rules import EFFECTS, TUNNELS, compile_policy
from analysis.firewall.engine.services import protocol_and_ports
from analysis.firewall.engine.spans import Spans, intersect, is_within, union
from analysis.firewall.engine.traffic import Traffic
from analysis.firewall.fmc.assignments import Assignments, controller_entities
from analysis.firewall.fmc.candidate_rules import find_rules_near
from analysis.firewall.fmc.nat import InwardNat
from analysis.firewall.fmc.topology import Segment, Topology
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import compose, in_
from analysis.text.choices import choose
from analysis.text.letter_case import fold
from analysis.text.phrases import listed

_NOT_EVALUATED = (
    "Not evaluated: Security Intelligence, decryption, identity, intrusion and file inspection, which can still drop "
    "allowed traffic; routes learnt by OSPF or BGP."
)


class _CompiledPolicies(NamedTuple):
    """The rules of the prefilter, if there is one, and of the access policy; or else why they are not known."""

    rule_lists: list[list[Rule]]
    obstacle: str | None = None


class FmcFirewall:
    """One appliance, high-availability pair or cluster. It follows the protocol `Firewall`."""

    def __init__(self, state: NetworkState, entity: EntityVersion) -> None:
        """`entity` is the device, or the device group of a pair or a cluster."""
        self.controller = entity.controller
        self.site = entity.site
        self.name = entity.name
        self._key = entity.key
        self._state = state
        self._assignments = Assignments(state, entity)

    def is_called(self, name: str) -> bool:
        """Return whether `name` is this firewall's name or key, or names one of its appliances or its access policy."""
        names = [self.name, self._key]
        names += [unit.name for unit in self._state.entities_where(["device"], in_("key", self._assignments.units))]
        if access_policy := self._assignments.assigned_policy("access"):
            names.append(access_policy.name)
        return any(fold(name) == fold(known) for known in names)

    def is_near(self, addresses: Spans) -> bool:
        """Return whether it has an interface or a route, other than a default one, for any of the addresses."""
        return self._topology.is_near(addresses)

    def as_way_in(self, opening: Opening) -> Opening | None:
        """Return a NAT rule's opening with this firewall's addresses, or None unless it offers it to the internet."""
        if opening.key in self._nat.rule_keys and self._topology.may_face_the_internet(opening.interface_key):
            return self._nat.resolve(opening).opening
        return None

    def routed_ways(self) -> Iterator[Opening]:
        """Yield an opening for each rule that lets the internet reach public addresses behind the firewall."""
        public_inside = intersect(self._topology.public_inside, IPV4)
        if not public_inside:
            return
        [judgement] = self.judge([Flow(IPV4_INTERNET, public_inside)])
        # `asked` is the part of the flow that was evaluated when the rule matched: one protocol and pair of zones.
        for rule, _, asked in judgement.matches:
            if rule.effect != "allow":
                continue
            # `rule.possible` is the most that the rule can match, so a rule that is in doubt counts as open.
            allowed = asked.intersect(rule.possible) if rule.possible else None
            if not allowed:
                continue
            protocol, ports = protocol_and_ports(allowed.service)
            yield Opening(
                self.controller,
                self.site,
                kind="firewall_rule",
                key=rule.entity.key if rule.entity else "",
                name=rule.name,
                protocol=protocol,
                # None means anyone: the rule admits every source that was asked about.
                allowed_from=None if allowed.source == asked.source else describe_addresses(allowed.source),
                inside_ip=describe_addresses(allowed.destination),
                inside_ports=ports,
            )

    def judge(self, flows: list[Flow]) -> list[Judgement]:
        """Return a judgement for each flow, by the policies as they are saved on the FMC.

        All the flows go through NAT first, so that the rules for their translated addresses are read in one go.
        """
        judgements = []
        inside_flows = []
        for flow in flows:
            judgement = Judgement(notes=[_NOT_EVALUATED], obstacles=self._incomplete_reads(flow))
            entry_zones = union(segment.zone for segment in self._split(flow.source, flow.source_zone))
            inside_flows.append(self._nat.translate(flow, entry_zones, judgement))
            judgements.append(judgement)

        policies = self._compile_policies(inside_flows)
        for flow, judgement in zip(inside_flows, judgements, strict=True):
            if policies.obstacle:
                judgement.obstacles.append(policies.obstacle)
            else:
                judgement.matches += self._evaluate(flow, policies.rule_lists)
            self._warn_if_on_one_interface(flow, judgement)
            self._tell_whether_deployed(judgement)
        return judgements

    def _incomplete_reads(self, flow: Flow) -> list[str]:
        """Return an obstacle for each kind that the flow depends on and of which something may be missing."""
        kinds = ["firewall_rule", "firewall_policy", "policy_assignment"]
        if flow.may_be_inbound:
            kinds.append("nat_rule")
        incomplete = [kind for kind in kinds if not self._state.is_fully_collected(self.controller, kind)]
        return [f"the last read of {kind} was incomplete" for kind in incomplete]

    def _compile_policies(self, flows: list[Flow]) -> _CompiledPolicies:
        """Return the rules that any of the flows may meet. The flows must have been through NAT already."""
        access = self._assignments.assigned_policy("access")
        if not access:
            return _CompiledPolicies([], f"no access policy is known to be assigned to {self.name}")
        prefilter = self._assignments.prefilter_of(access)
        stored_policies = [prefilter, access] if prefilter else [access]
        rule_orders = self._rule_orders(stored_policies)
        for policy in stored_policies:
            if policy.key not in rule_orders:
                return _CompiledPolicies([], f"the rules of {policy.name} were not collected")

        # An access policy can have tens of thousands of rules, so only those whose addresses may overlap the flows' are
        # read. A prefilter is read whole, since that test does not hold for its rules that apply in both directions.
        sources = union(flow.source for flow in flows)
        destinations = union(flow.destination for flow in flows)
        rule_ids = find_rules_near(self._state, self.controller, sources, destinations)
        rule_ids.intersection_update(rule_orders[access.key].members)
        if prefilter:
            rule_ids.update(rule_orders[prefilter.key].members)
        stored_rules = self._state.entities_where(["firewall_rule"], in_("entity_id", sorted(rule_ids)))
        rules_by_id = {rule.entity_id: rule for rule in stored_rules}

        # `targets` are what an override may be assigned to and then applies on this firewall.
        objects = Objects(self._state, self.controller, self._assignments.targets, near=union([sources, destinations]))
        rule_lists = []
        for policy in stored_policies:
            rules = compile_policy(rule_orders[policy.key], rules_by_id, objects, self._topology.zones)
            defaults = [self._default_action(access)] if policy is access else _prefilter_defaults(policy)
            rule_lists.append(rules + defaults)
        return _CompiledPolicies(rule_lists)

    def _rule_orders(self, policies: list[EntityVersion]) -> dict[str, Policy]:
        """Return the order of the rules in each policy, by the policy's key."""
        where = compose(t"controller = {self.controller}").and_in("policy_key", [policy.key for policy in policies])
        return {order.key: order for order in load_policies(self._state, where)}

    def _default_action(self, access_policy: EntityVersion) -> Rule:
        """Return the rule for what an access policy does to traffic that none of its rules matches."""
        owner = self._assignments.owner_of_default_action(access_policy)
        effect = EFFECTS.get(owner["default_action"], "unknown")
        return built_in_rule("the default action", effect, policy=owner.name)

    def _evaluate(self, flow: Flow, rule_lists: list[list[Rule]]) -> list[Match]:
        """Return the rules that a flow reaches and may match. `rule_lists` has each policy's rules, in order.

        A flow's addresses may lie in several zones, so each pair of a source and a destination zone is evaluated by
        itself.
        """
        matches = []
        for packets in flow.first_packets():
            sources = self._split(packets.source, flow.source_zone)
            destinations = self._split(packets.destination, flow.destination_zone)
            for source, destination in product(sources, destinations):
                between_zones = packets._replace(
                    source=source.addresses,
                    source_zone=source.zone,
                    destination=destination.addresses,
                    destination_zone=destination.zone,
                )
                matches += evaluate(between_zones, rule_lists)
        return matches

    def _split(self, addresses: Spans, zone_name: str) -> list[Segment]:
        """Return the addresses divided by the zone that they lie in.

        If the user named a zone, which is `zone_name`, they are all taken to be in that one.
        """
        if not zone_name:
            return self._topology.split(addresses)
        keys_by_name = {zone.name: zone.key for zone in self._entities("zone")}
        zone_key = keys_by_name[choose("zone", zone_name, keys_by_name)]
        return [Segment(addresses, self._topology.zones.only(zone_key))]

    def _warn_if_on_one_interface(self, flow: Flow, judgement: Judgement) -> None:
        """Warn where both ends are in the subnet of one interface, and so need not cross the firewall."""
        both_ends = union([flow.source, flow.destination])
        for interface in self._topology.interfaces:
            if is_within(both_ends, addresses_in(interface["addresses"] or ())):
                judgement.warnings.append(
                    f"Both ends are on its interface {interface['logical_name']}, so it may never see this."
                )

    def _tell_whether_deployed(self, judgement: Judgement) -> None:
        """Say whether the firewall runs the saved policy. An edit takes effect only when it is deployed."""
        # The keys of its appliances: one, or several for a pair or a cluster.
        units = set(self._assignments.units)
        pending = [entity for entity in self._entities("undeployed") if units.intersection(entity["devices"] or ())]
        if pending:
            judgement.warnings.append("This is the saved policy: the firewall had undeployed changes.")
            judgement.notes.append(f"Undeployed: {listed(pending[0]['changes'] or ['no detail'], 5)}.")
        elif self._state.is_fully_collected(self.controller, "undeployed"):
            judgement.notes.append(f"{self.name} had no undeployed changes.")
        else:
            judgement.warnings.append("This is the saved policy; whether it was deployed is not known.")

    @cached_property
    def _topology(self) -> Topology:
        units = self._assignments.units
        interfaces = [interface for interface in self._entities("interface") if interface["device"] in units]
        routes = [route for route in self._entities("route") if route["device"] in units]
        if not all(self._state.is_fully_collected(self.controller, kind) for kind in ("interface", "route")):
            # With some routes unread, those that are left could put an address in the wrong zone.
            routes = []
        return Topology(interfaces, routes, self._entities("zone"), self._objects)

    @cached_property
    def _nat(self) -> InwardNat:
        return InwardNat(self._state, self._assignments.assigned_policy("nat"), self._topology, self._objects)

    @cached_property
    def _objects(self) -> Objects:
        return Objects(self._state, self.controller, self._assignments.targets)

    def _entities(self, kind: str) -> list[EntityVersion]:
        return controller_entities(self._state, self.controller, kind)


def _prefilter_defaults(prefilter: EntityVersion) -> list[Rule]:
    """Return the rule for a prefilter's default action, if it has an effect. It applies only to tunnels."""
    if prefilter["default_action"] != "block_tunnels":
        return []
    tunnels = Traffic(service=TUNNELS)
    return [built_in_rule("the default action", "block", tunnels, "whether it is a tunnel", prefilter.name)]
