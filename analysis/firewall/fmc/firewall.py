"""A firewall that an FMC manages: its prefilter and its access policy."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product

from analysis.firewall.engine.evaluation import Judgement, Rule, built_in, evaluate
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.openings import Opening, openings
from analysis.firewall.engine.rules import EFFECTS, TUNNELS, compile_policy, policies
from analysis.firewall.engine.spans import Spans, intersect, subtract, union
from analysis.firewall.engine.traffic import (
    IPV4,
    THE_INTERNET,
    Traffic,
    all_addresses,
    describe_addresses,
    protocol_and_ports,
)
from analysis.firewall.fmc.narrowing import rules_near
from analysis.firewall.fmc.nat import Published, published, translated
from analysis.firewall.fmc.topology import Topology
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql, in_
from analysis.text.letter_case import fold
from analysis.text.phrases import choose, listed

_NOT_EVALUATED = (
    "Not evaluated: Security Intelligence, decryption, identity, intrusion and file inspection, which can still drop "
    "allowed traffic; routes learnt by OSPF or BGP."
)


class FmcFirewall:
    def __init__(self, state: NetworkState, item: EntityVersion) -> None:
        self._state = state
        self.controller, self.site, self.name = item.controller, item.site, item.name
        self._units: list[str] = item.get("members") or [item.key]
        own = {item.key, *self._units}
        groups = [group.key for group in self._all("device_group") if own.intersection(group["members"] or ())]
        domains = {
            name: key for (owner, key), name in state.context.snapshot.site_names.items() if owner == self.controller
        }
        path = state.context.snapshot.site_names.get((self.controller, self.site), "").split("/")
        ancestors = [domains.get("/".join(path[:depth]), "") for depth in range(len(path), 0, -1)]
        self._targets = [*dict.fromkeys([item.key, *self._units, *groups, self.site, *ancestors])]

    def is_called(self, name: str) -> bool:
        units = self._state.select(["device"], in_("key", self._units))
        names = [self.name, self._targets[0], *(item.name for item in (*units, self._policy("access")) if item)]
        return fold(name) in map(fold, names)

    def is_near(self, addresses: Spans) -> bool:
        return self._topology.is_near(addresses)

    def as_way_in(self, opening: Opening) -> Opening | None:
        if opening.key in self._nat_rules and self._topology.may_face_the_internet(opening.interface_key):
            return published(opening, self._topology, self._objects).opening
        return None

    def routed_ways(self) -> Iterator[Opening]:
        if not (inside := intersect(self._topology.public_inside, IPV4)):
            return
        [judgement] = self.judge([Flow(THE_INTERNET, inside)])
        for rule, _, flow in judgement.matches:
            if rule.effect == "allow" and rule.possible and (taken := flow.intersect(rule.possible)):
                sources = None if taken.source == flow.source else describe_addresses(taken.source)
                protocol, ports = protocol_and_ports(taken.service)
                identity = self.controller, self.site, "firewall_rule", rule.item.key if rule.item else "", rule.name
                yield Opening(
                    *identity, True, protocol, None, None, sources, describe_addresses(taken.destination), ports
                )

    def judge(self, flows: list[Flow]) -> list[Judgement]:
        judgements = [Judgement(notes=[_NOT_EVALUATED], obstacles=self._unread(flow)) for flow in flows]
        flows = list(map(self._translated, flows, judgements, strict=False))
        obstacles: list[str] = []
        lists = self._lists(union(flow.source for flow in flows), union(flow.destination for flow in flows), obstacles)
        for flow, judgement in zip(flows, judgements, strict=True):
            judgement.obstacles += obstacles
            for part in flow.parts() if lists else ():
                ends = self._split(part.source, flow.source_zone), self._split(part.destination, flow.destination_zone)
                for (source, zone), (destination, far_zone) in product(*ends):
                    leg = part._replace(
                        source=source, destination=destination, source_zone=zone, destination_zone=far_zone
                    )
                    judgement.matches += evaluate(leg, lists)
            self._annotate(flow, judgement)
        return judgements

    def _translated(self, flow: Flow, judgement: Judgement) -> Flow:
        arrives = union(place for _, place in self._split(flow.source, flow.source_zone))
        return translated(flow, arrives, self._published, self._topology, judgement)

    def _unread(self, flow: Flow) -> list[str]:
        kinds = ["firewall_rule", "firewall_policy", "policy_assignment", *["nat_rule"] * flow.may_be_inbound]
        return [
            f"the last read of {kind} was incomplete"
            for kind in kinds
            if not self._state.was_read_whole(self.controller, kind)
        ]

    def _lists(self, sources: Spans, destinations: Spans, obstacles: list[str]) -> list[list[Rule]]:
        if not (access := self._policy("access")):
            obstacles.append(f"no access policy is known to be assigned to {self.name}")
            return []
        prefilter = self._policies.get(access["prefilter"])
        keys = [policy.key for policy in (prefilter, access) if policy]
        own = Sql("controller = ?", [self.controller])
        orders = {order.key: order for order in policies(self._state, own.and_("policy_key IN ?", keys))}
        if missing := [self._policies[key].name for key in keys if key not in orders]:
            obstacles.append(f"the rules of {missing[0]} were not collected")
            return []
        ids = set(rules_near(self._state, self.controller, sources, destinations)) & set(orders[access.key].members)
        ids.update(orders[prefilter.key].members if prefilter else ())
        items = {item.entity_id: item for item in self._state.select(["firewall_rule"], in_("entity_id", sorted(ids)))}
        objects = Objects(self._state, self.controller, self._targets, near=union([sources, destinations]))
        lists = [compile_policy(orders[key], items, objects, self._topology.zones) for key in keys]
        if prefilter and prefilter["default_action"] == "block_tunnels":
            tunnels = Traffic(service=TUNNELS)
            lists[0].append(built_in("the default action", "block", tunnels, "whether it is a tunnel", prefilter.name))
        lists[-1].append(self._default_action(access))
        return lists

    def _default_action(self, policy: EntityVersion) -> Rule:
        for _ in self._policies:
            if policy["default_action"] == "inherit_from_parent" and policy["parent"] in self._policies:
                policy = self._policies[policy["parent"]]
        return built_in("the default action", EFFECTS.get(policy["default_action"], "unknown"), policy=policy.name)

    def _annotate(self, flow: Flow, judgement: Judgement) -> None:
        for interface in self._topology.interfaces:
            if not subtract(union([flow.source, flow.destination]), all_addresses(interface["addresses"] or ())):
                judgement.warnings.append(
                    f"Both ends are on its interface {interface['logical_name']}, so it may never see this."
                )
        waiting = [item for item in self._all("undeployed") if set(item["devices"] or ()) & set(self._units)]
        if waiting:
            judgement.warnings.append("This is the saved policy: the firewall had undeployed changes.")
            judgement.notes.append(f"Undeployed: {listed(waiting[0]['changes'] or ['no detail'], 5)}.")
        elif self._state.was_read_whole(self.controller, "undeployed"):
            judgement.notes.append(f"{self.name} had no undeployed changes.")
        else:
            judgement.warnings.append("This is the saved policy; whether it was deployed is not known.")

    def _split(self, addresses: Spans, zone_name: str) -> Iterable[tuple[Spans, Spans]]:
        if not zone_name:
            return self._topology.split(addresses)
        zones = {zone.name: zone.key for zone in self._all("zone")}
        return [(addresses, self._topology.zones.only(zones[choose("zone", zone_name, zones)]))]

    @cached_property
    def _topology(self) -> Topology:
        # With some routes unread, those that are left could put an address in the wrong zone.
        is_known = all(self._state.was_read_whole(self.controller, kind) for kind in ("interface", "route"))
        interfaces, routes = (
            [item for item in self._all(kind) if item["device"] in self._units and (is_known or kind == "interface")]
            for kind in ("interface", "route")
        )
        return Topology(interfaces, routes, self._all("zone"), self._objects)

    @cached_property
    def _objects(self) -> Objects:
        return Objects(self._state, self.controller, self._targets)

    @cached_property
    def _nat_rules(self) -> list[str]:
        """Their keys, in order."""
        policy = self._policy("nat")
        where = Sql("controller = ? AND policy_key = ?", [self.controller, policy.key if policy else ""])
        members = (
            [member for order in policies(self._state, where, "nat_rule") for member in order.members] if policy else []
        )
        keys = {rule.entity_id: rule.key for rule in self._state.all("nat_rule")} if members else {}
        return [keys[member] for member in members if member in keys]

    @cached_property
    def _published(self) -> list[Published]:
        if not self._nat_rules:
            return []
        own = [
            one
            for one in openings(self._state, Sql("controller = ? AND enabled", [self.controller]))
            if one.key in self._nat_rules
        ]
        own.sort(key=lambda opening: self._nat_rules.index(opening.key))
        self._objects.load(key for opening in own for key in (opening.public_key, opening.inside_key) if key)
        return [published(opening, self._topology, self._objects) for opening in own]

    @cached_property
    def _policies(self) -> dict[str, EntityVersion]:
        return {policy.key: policy for policy in self._all("firewall_policy")}

    def _policy(self, sort: str) -> EntityVersion | None:
        assignments = [assignment for assignment in self._all("policy_assignment") if assignment["type"] == sort]
        keys = (one["policy"] for target in self._targets for one in assignments if target in (one["targets"] or ()))
        return self._policies.get(next(keys, ""))

    def _all(self, kind: str) -> list[EntityVersion]:
        return [item for item in self._state.all(kind) if item.controller == self.controller]
