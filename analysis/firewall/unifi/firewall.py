"""A UniFi site's gateway. A flow meets its port forwards, then either its zone policies or its legacy rule sets."""

from functools import cached_property
from itertools import product

from analysis.firewall.engine.addresses import IPV6, describe_addresses, is_the_internet
from analysis.firewall.engine.evaluation import Judgement, Rule, built_in_rule, evaluate
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.policies import load_policies
from analysis.firewall.engine.rules import compile_policy
from analysis.firewall.engine.services import describe_services
from analysis.firewall.engine.spans import Spans, intersect, is_within
from analysis.firewall.unifi import implied_rules
from analysis.firewall.unifi.legacy_rule_sets import legacy_rule_lists
from analysis.firewall.unifi.site import UnifiSite
from analysis.firewall.unifi.topology import Segment, Topology
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.text.letter_case import fold

_NOT_EVALUATED = (
    "Not evaluated: intrusion prevention, content and region filters, isolated switch ports, UPnP, "
    "and hosts' own firewalls."
)


class UnifiFirewall:
    """The firewall of one site. It follows the protocol `Firewall`."""

    def __init__(self, state: NetworkState, controller: str, site: str, networks: list[EntityVersion]) -> None:
        self.controller = controller
        self.site = site
        self._site_name = state.context.snapshot.site_names.get((controller, site), site)
        self.name = f"{controller}/{self._site_name}"
        self._state = state
        self._site = UnifiSite(state, controller, site, networks)
        self._topology = Topology(self._site)

    def is_called(self, name: str) -> bool:
        """Return whether the name is that of its controller, its site, both, or its gateway."""
        names = [self.name, self.controller, self._site_name]
        names += [gateway.name for gateway in self._site.gateways]
        return any(fold(name) == fold(known) for known in names)

    def is_near(self, addresses: Spans) -> bool:
        """Return whether any of the addresses is in a network of the site, or is one of its public addresses."""
        return self._topology.is_near(addresses)

    def as_way_in(self, opening: Opening) -> Opening | None:
        """Return an opening of this site with its public addresses filled in, or None if it is another site's."""
        if (opening.controller, opening.site) != (self.controller, self.site):
            return None
        if public_addresses := self._topology.public_addresses(opening):
            return opening._replace(public_ip=describe_addresses(public_addresses))
        return opening

    def routed_ways(self) -> list[Opening]:
        """Return none. `UnifiModel.find_inward_rules` finds those of all sites in one query instead."""
        return []

    def judge(self, flows: list[Flow]) -> list[Judgement]:
        """Return a judgement for each flow."""
        return [self._judge(flow) for flow in flows]

    def _judge(self, flow: Flow) -> Judgement:
        """Return the judgement of one flow, with a warning if it is allowed but its replies are not.

        The flow is cut into parts that each meet the same rules: by IP version and protocol, and by the segments
        (networks, the internet or the gateway) in which its ends lie. The judgement collects the matches of them all.
        """
        judgement = Judgement(notes=[_NOT_EVALUATED], obstacles=self._obstacles(flow))
        flow = self._forward(flow, judgement)
        replies = Judgement()
        for packets in flow.first_packets():
            is_ipv6 = bool(intersect(packets.source, IPV6))
            sources = self._topology.split(packets.source, flow.source_zone)
            destinations = self._topology.split(packets.destination, flow.destination_zone)
            for source, destination in product(sources, destinations):
                between_segments = packets._replace(
                    source=source.addresses,
                    source_zone=source.zone,
                    destination=destination.addresses,
                    destination_zone=destination.zone,
                )
                judgement.matches += evaluate(between_segments, self._rule_lists(source, destination, is_ipv6))
                replies.matches += evaluate(between_segments.replies(), self._rule_lists(destination, source, is_ipv6))
        if judgement.verdict == "ALLOW" and replies.verdict == "BLOCK":
            judgement.warnings.append(
                f"But its replies are blocked by {replies.deciding_rules[0].name}, so no connection will work."
            )
        return judgement

    def _obstacles(self, flow: Flow) -> list[str]:
        """Return the reasons why the stored rules may not be all that decides about a flow."""
        kinds = ["firewall", "firewall_rule", "network"]
        if self._site.is_zone_based:
            kinds.append("zone")
        if flow.may_be_inbound:
            kinds += ["port_forward", "wan"]
        incomplete = [kind for kind in kinds if not self._state.is_fully_collected(self.controller, kind, self.site)]
        obstacles = [f"the last read of {kind} was incomplete" for kind in incomplete]
        if self._site.lacks_gateway:
            obstacles.append("this site has no UniFi gateway, so another router decides")
        return obstacles

    def _forward(self, flow: Flow, judgement: Judgement) -> Flow:
        """Return a flow as it goes on after the port forwards, and add to the judgement what they did or may do."""
        # A flow to "the internet" is outbound, though that set includes the site's public addresses. No forward
        # applies.
        if is_the_internet(flow.destination):
            return flow
        forwards = [forward for forward in self._site.forwards if self._takes_some_of(forward, flow)]
        if not forwards:
            return flow
        forward, *other_forwards = forwards
        inside_flow = forward.translate(flow)
        # The flow can be followed inside only if one forward takes all of it, to one address.
        if not inside_flow or other_forwards or not is_within(flow.service, forward.public_service):
            judgement.obstacles.append(
                "port forwards take part of it elsewhere; give one protocol and port, or ask exposure"
            )
            return flow
        target = f"{describe_addresses(inside_flow.destination)} {describe_services(inside_flow.service)}"
        judgement.warnings.append(f"The port forward {forward.name} sends it to {target}.")
        return inside_flow

    def _takes_some_of(self, forward: Opening, flow: Flow) -> bool:
        """Return whether a port forward listens on an address and a service of the flow."""
        if not intersect(flow.destination, self._topology.public_addresses(forward)):
            return False
        return bool(intersect(flow.service, forward.public_service))

    def _rule_lists(self, source: Segment, destination: Segment, is_ipv6: bool) -> list[list[Rule]]:
        """Return the lists of rules that traffic from one segment to another meets, in order.

        A segment's role says what sort of place it is: LAN, GUEST, WAN, GATEWAY, BLACKHOLE, or None for any other. Only
        the legacy firewall can have two lists, an IN and an OUT rule set.
        """
        if source.network and source.network == destination.network and source.role in ("LAN", "GUEST"):
            return [implied_rules.within_network(self._site, source.network)]
        if destination.role == "BLACKHOLE":
            return [[built_in_rule("a blackhole route", "block")]]
        # These stand for settings that act ahead of the firewall's own rules.
        before = implied_rules.before_the_firewall(self._site, source, destination)
        if self._site.is_zone_based:
            return [before + self._zone_rules(source, destination)]
        if source.role == "GATEWAY":
            return [[built_in_rule("no rule: the gateway's own traffic is not filtered", "allow")]]
        if not (source.role and destination.role):
            return [[built_in_rule("a network of a sort that legacy rules are not modelled for", "unknown")]]
        first, *later = legacy_rule_lists(self._site, self._rules_by_policy, source, destination, is_ipv6)
        return [before + first, *later]

    def _zone_rules(self, source: Segment, destination: Segment) -> list[Rule]:
        """Return the policies of all pairs of zones as one list, with the rules implied between these two segments.

        One list will do, because each policy names its own pair of zones, and so matches no other pair's traffic.
        """
        all_rules = [*rules for rules in self._rules_by_policy.values()]
        rules = [rule for rule in all_rules if rule.entity and rule.entity["model"] == "zone"]
        # UniFi calls a rule a policy, whereas `rule.policy` is its pair of zones. A pair's last rule is its default
        # action, if the controller generated it. Those must stay last.
        last_of_each_pair = {rule.policy: rule for rule in rules}.values()
        defaults = [rule for rule in last_of_each_pair if rule.entity and rule.entity["generated"]]
        others = [rule for rule in rules if rule not in defaults]
        # The controller lists policies for isolation and forwards itself, but not in every version. Ours come after
        # the listed ones, so that a listed one that says the same is the one that is named.
        unlisted = implied_rules.isolation(source, destination)
        unlisted += implied_rules.port_forwards(self._site, source, destination)
        return others + unlisted + defaults

    @cached_property
    def _rules_by_policy(self) -> dict[str, list[Rule]]:
        """The site's enabled rules, by the key of their rule set or pair of zones."""
        rules_by_id = {rule.entity_id: rule for rule in self._site.entities("firewall_rule")}
        return {
            policy.key: compile_policy(policy, rules_by_id, self._site.objects, self._topology.zones)
            for policy in load_policies(self._state, self._site.where)
        }
