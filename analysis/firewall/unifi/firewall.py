"""A UniFi site's gateway: the zone policies or legacy rule sets that a flow meets."""

from dataclasses import replace
from functools import cached_property
from itertools import product

from analysis.firewall.engine.evaluation import Effect, Judgement, Rule, built_in, evaluate
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.rules import compile_policy, policies
from analysis.firewall.engine.spans import intersect, subtract
from analysis.firewall.engine.traffic import (
    IPV6,
    Traffic,
    describe_addresses,
    describe_services,
    is_the_internet,
)
from analysis.firewall.unifi.implied_rules import Implied, Segment
from analysis.firewall.unifi.site import UnifiSite
from analysis.text.letter_case import fold

_NOT_EVALUATED = (
    "Not evaluated: intrusion prevention, content and region filters, isolated switch ports, UPnP, "
    "and hosts' own firewalls."
)


class UnifiFirewall(UnifiSite):
    def is_called(self, name: str) -> bool:
        names = [self.name, *self.name.split("/", 1), *(gateway.name for gateway in self._gateways)]
        return fold(name) in map(fold, names)

    def as_way_in(self, opening: Opening) -> Opening | None:
        if (opening.controller, opening.site) != (self.controller, self.site):
            return None
        public = self._public_addresses(opening)
        return opening._replace(public_ip=describe_addresses(public)) if public else opening

    def routed_ways(self) -> list[Opening]:
        """Those of all sites are found in one query instead."""
        return []

    def judge(self, flows: list[Flow]) -> list[Judgement]:
        return list(map(self._judge, flows))

    def _judge(self, flow: Flow) -> Judgement:
        judgement = Judgement(notes=[_NOT_EVALUATED])
        judgement.obstacles += [
            f"the last read of {kind} was incomplete"
            for kind in (
                "firewall",
                "firewall_rule",
                "network",
                *["zone"] * self._is_zoned,
                *["port_forward", "wan"] * flow.may_be_inbound,
            )
            if not self._state.was_read_whole(self.controller, kind, self.site)
        ]
        if self._lacks_gateway:
            judgement.obstacles.append("this site has no UniFi gateway, so another router decides")
        flow = self._translated(flow, judgement)
        replies = Judgement()
        for part in flow.parts():
            ends = self._split(part.source, flow.source_zone), self._split(part.destination, flow.destination_zone)
            for near, far in product(*ends):
                leg = part._replace(
                    source=near.addresses, destination=far.addresses, source_zone=near.zone, destination_zone=far.zone
                )
                judgement.matches += evaluate(leg, self._lists(near, far, leg))
                replies.matches += evaluate(leg.replies(), self._lists(far, near, leg))
        if judgement.verdict == "ALLOW" and replies.verdict == "BLOCK":
            judgement.warnings.append(
                f"But its replies are blocked by {replies.deciding[0].name}, so no connection will work."
            )
        return judgement

    def _lists(self, near: Segment, far: Segment, leg: Traffic) -> list[list[Rule]]:
        implied = self._implied
        if near.network and near.network == far.network and near.role in ("LAN", "GUEST"):
            return [implied.within(near.network)]
        if far.role == "BLACKHOLE":
            return [[built_in("a blackhole route", "block")]]
        before = implied.before_the_firewall(near, far)
        if self._is_zoned:
            rules = [
                rule
                for policy in self._policies.values()
                for rule in policy
                if rule.item and rule.item["model"] == "zone"
            ]
            # The controller lists policies for isolation and forwards itself, but not in every version.
            return [[*before, *_ahead_of_defaults(rules, implied.isolation(near, far) + implied.forwards(near, far))]]
        if near.role == "GATEWAY":
            return [[built_in("no rule: the gateway's own traffic is not filtered", "allow")]]
        if not (near.role and far.role):
            return [[built_in("a network of a sort that legacy rules are not modelled for", "unknown")]]
        version = "v6" * bool(intersect(leg.source, IPV6))
        first = f"{near.role}{version}_{'LOCAL' if far.role == 'GATEWAY' else 'IN'}"
        entering = self._rule_set(
            first, implied.predefined(near, far), "block" if implied.drops(near, far) else "allow"
        )
        if far.role == "GATEWAY":
            return [[*before, *entering]]
        leaving = self._rule_set(f"{far.role}{version}_OUT", [], "allow")
        if len(leaving) == 1:
            return [[*before, *entering]]
        passing = [replace(rule, effect="pass") if rule.effect == "allow" else rule for rule in entering]
        return [[*before, *passing], leaving]

    def _rule_set(self, name: str, predefined: list[Rule], default: Effect) -> list[Rule]:
        rules = self._policies.get(name, [])
        late = [rule for rule in rules if rule.item and rule.item.attributes.get("after_predefined_rules")]
        early = [rule for rule in rules if rule not in late]
        return [*early, *predefined, *late, built_in("the default action", default, policy=name)]

    def _translated(self, flow: Flow, judgement: Judgement) -> Flow:
        hits = [
            opening
            for opening in self._forwards
            if not is_the_internet(flow.destination)
            and intersect(flow.destination, self._public_addresses(opening))
            and intersect(flow.service, opening.public_service)
        ]
        if not hits:
            return flow
        inside = hits[0].translate(flow)
        if not inside or len(hits) > 1 or subtract(flow.service, hits[0].public_service):
            judgement.obstacles.append(
                "port forwards take part of it elsewhere; give one protocol and port, or ask exposure"
            )
            return flow
        target = f"{describe_addresses(inside.destination)} {describe_services(inside.service)}"
        judgement.warnings.append(f"The port forward {hits[0].name} sends it to {target}.")
        return inside

    @cached_property
    def _policies(self) -> dict[str, list[Rule]]:
        rules = {rule.entity_id: rule for rule in self._items["firewall_rule"]}
        orders = policies(self._state, self._own)
        return {order.key: compile_policy(order, rules, self._objects, self._zones) for order in orders}

    @cached_property
    def _objects(self) -> Objects:
        return Objects(self._state, self.controller, [], self.site)

    @cached_property
    def _implied(self) -> Implied:
        return Implied(self._items, self._objects, self._forwards, self._networks)

    @cached_property
    def _is_zoned(self) -> bool:
        return any(firewall["model"] == "zone" for firewall in self._items["firewall"])


def _ahead_of_defaults(rules: list[Rule], unlisted: list[Rule]) -> list[Rule]:
    """In each pair of zones, before its last policy and after the rest, so that one which says the same is named."""
    last = {rule.policy: rule for rule in rules}.values()
    defaults = [rule for rule in last if rule.item and rule.item["generated"]]
    return [*(rule for rule in rules if rule not in defaults), *unlisted, *defaults]
