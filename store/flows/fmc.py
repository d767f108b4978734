"""A firewall that an FMC manages: its prefilter, its access policy and the zones that its routes imply."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, product

from store.asking.moment import Item, Moment
from store.asking.question import choose, listed
from store.asking.selection import Sql, among
from store.flows.evaluation import Judgement, Rule, built_in, evaluate
from store.flows.flow import Flow
from store.flows.narrowing import rules_near
from store.flows.objects import Objects
from store.flows.openings import Opening, openings
from store.flows.rules import EFFECTS, TUNNELS, Zones, compile_policy, policies
from store.flows.spans import Spans, common, union, without
from store.flows.traffic import (
    ANY_ZONE,
    IPV4,
    IPV6,
    PRIVATE,
    Traffic,
    all_addresses,
    describe_addresses,
    describe_services,
)

KINDS = ("device_group", "policy_assignment", "firewall_policy", "interface", "route", "zone", "override", "undeployed")
_NOT_EVALUATED = (
    "Not evaluated: Security Intelligence, decryption, identity, intrusion and file inspection, which can still drop "
    "allowed traffic; routes learnt by OSPF or BGP."
)


def fmc_firewalls(moment: Moment) -> list["FmcFirewall"]:
    """A pair or a cluster is one."""
    groups = moment.all("device_group")
    joined = [group for group in groups if group["type"] != "group"]
    members = {(group.controller, key) for group in joined for key in group["members"] or ()}
    single = [
        device
        for device in moment.some(["device"], Sql("""contains(fields, '"type":"firewall"')"""))
        if (device.controller, device.key) not in members
    ]
    return [FmcFirewall(moment, item) for item in (*joined, *single)]


class FmcFirewall:
    def __init__(self, moment: Moment, item: Item) -> None:
        self._moment = moment
        self.controller, self.site, self.name = item.controller, item.site, item.name
        self._units: list[str] = item["members"] or [item.key]
        own = {item.key, *self._units}
        groups = [group.key for group in self._all("device_group") if own.intersection(group["members"] or ())]
        domains = {
            name: key for (owner, key), name in moment.context.snapshot.site_names.items() if owner == self.controller
        }
        path = moment.context.snapshot.site_names.get((self.controller, self.site), "").split("/")
        ancestors = [domains.get("/".join(path[:depth]), "") for depth in range(len(path), 0, -1)]
        self._targets = [*dict.fromkeys([item.key, *self._units, *groups, self.site, *ancestors])]

    def is_called(self, name: str) -> bool:
        units = self._moment.some(["device"], among("key", self._units, "VARCHAR"))
        names = [self.name, self._targets[0], *(item.name for item in (*units, self._policy("access")) if item)]
        return name.casefold() in map(str.casefold, names)

    def is_near(self, addresses: Spans) -> bool:
        return any(common(addresses, reach) for reach, _ in self._routes if reach not in (IPV4, IPV6))

    def applies(self, opening: Opening) -> bool:
        return opening.key in self._nat_rules

    def judge(self, flows: list[Flow]) -> list[Judgement]:
        judgements = [Judgement(notes=[_NOT_EVALUATED]) for _ in flows]
        flows = [self._translated(flow, judgement) for flow, judgement in zip(flows, judgements, strict=True)]
        obstacles = [
            f"the last read of {kind} was incomplete"
            for kind in ("firewall_rule", "firewall_policy", "policy_assignment")
            if not self._moment.was_read_whole(self.controller, kind)
        ]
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

    def _lists(self, sources: Spans, destinations: Spans, obstacles: list[str]) -> list[list[Rule]]:
        if not (access := self._policy("access")):
            obstacles.append(f"no access policy is known to be assigned to {self.name}")
            return []
        prefilter = self._policies.get(access["prefilter"])
        keys = [policy.key for policy in (prefilter, access) if policy]
        own = Sql("controller = ?", [self.controller])
        orders = {order.key: order for order in policies(self._moment, own.also("policy_key IN ?", keys))}
        if missing := [self._policies[key].name for key in keys if key not in orders]:
            obstacles.append(f"the rules of {missing[0]} were not collected")
            return []
        ids = set(rules_near(self._moment, self.controller, sources, destinations)) & set(orders[access.key].members)
        ids.update(orders[prefilter.key].members if prefilter else ())
        items = {
            item.entity_id: item
            for item in self._moment.some(["firewall_rule"], among("entity_id", sorted(ids), "INTEGER"))
        }
        objects = Objects(self._moment, self.controller, self._targets, near=union([sources, destinations]))
        lists = [compile_policy(orders[key], items, objects, self._zones) for key in keys]
        if prefilter and prefilter["default_action"] == "block_tunnels":
            tunnels = Traffic(service=TUNNELS)
            lists[0].append(built_in("the default action", "block", tunnels, "whether it is a tunnel", prefilter.name))
        lists[-1].append(self._default_action(access))
        return lists

    def _default_action(self, policy: Item) -> Rule:
        for _ in self._policies:
            if policy["default_action"] == "inherit_from_parent" and policy["parent"] in self._policies:
                policy = self._policies[policy["parent"]]
        return built_in("the default action", EFFECTS.get(policy["default_action"], "unknown"), policy=policy.name)

    def _translated(self, flow: Flow, judgement: Judgement) -> Flow:
        """Access rules see a published server's real address."""
        published = [(opening, all_addresses([opening.public_ip]) or self._own_addresses) for opening in self._openings]
        # A destination such as the whole internet only happens to hold the firewall's public addresses.
        hits = [
            opening
            for opening, public in published
            if not without(flow.destination, public) and common(flow.service, opening.public_service)
        ]
        if not hits:
            return flow
        first, inside = hits[0], hits[0].translate(flow)
        # From inside, it depends on which interfaces the rule is for.
        is_partial = first.allowed_from or without(flow.service, first.public_service) or common(flow.source, PRIVATE)
        if not inside or is_partial:
            judgement.obstacles.append(
                f"the NAT rule {first.name} may rewrite the destination; ask about {first.inside_ip}"
            )
            return flow
        target = f"{describe_addresses(inside.destination)} {describe_services(inside.service)}"
        judgement.warnings.append(f"The NAT rule {first.name} sends it to {target}.")
        return inside

    def _annotate(self, flow: Flow, judgement: Judgement) -> None:
        for interface in self._interfaces:
            if not without(union([flow.source, flow.destination]), all_addresses(interface["addresses"] or ())):
                judgement.warnings.append(
                    f"Both ends are on its interface {interface['logical_name']}, so it may never see this."
                )
        waiting = [item for item in self._all("undeployed") if set(item["devices"] or ()) & set(self._units)]
        if waiting:
            judgement.warnings.append("This is the saved policy: the firewall had undeployed changes.")
            judgement.notes.append(f"Undeployed: {listed(waiting[0]['changes'] or ['no detail'], 5)}.")
        elif self._moment.was_read_whole(self.controller, "undeployed"):
            judgement.notes.append(f"{self.name} had no undeployed changes.")
        else:
            judgement.warnings.append("This is the saved policy; whether it was deployed is not known.")

    def _split(self, addresses: Spans, zone_name: str) -> Iterator[tuple[Spans, Spans]]:
        """By the interface that they lie behind, as the longest match has it."""
        if zone_name:
            zones = {zone.name: zone.key for zone in self._all("zone")}
            yield addresses, self._zones.one(zones[choose("zone", zone_name, zones)])
            return
        for reach, routes in groupby(self._routes, lambda route: route[0]):
            # A private address with no route of its own may have a learnt one, or come through a VPN.
            inside = common(addresses, without(reach, PRIVATE) if reach in (IPV4, IPV6) else reach)
            if inside:
                yield inside, union(self._zones.one(key) if key else ANY_ZONE for _, key in routes)
                addresses = without(addresses, inside)
        if addresses:
            yield addresses, ANY_ZONE

    @cached_property
    def _routes(self) -> list[tuple[Spans, str]]:
        """Each network with the key of its interface, smallest first. Where that is not known the key is empty."""
        routes = [(all_addresses([address]), one.key) for one in self._interfaces for address in one["addresses"] or ()]
        connected = {reach for reach, _ in routes}
        by_name = {interface["logical_name"]: interface.key for interface in self._interfaces}
        statics = [route for route in self._all("route") if route["device"] in self._units]
        objects = Objects(self._moment, self.controller, self._targets)
        objects.load(key for route in statics for key in route["networks"] or ())
        for route in statics:
            for key in route["networks"] or ():
                bounds = objects.addresses([key])
                interface = "" if bounds.doubts else by_name.get(route["interface"], "")
                reaches = (common((run,), family) for run in bounds.possible for family in (IPV4, IPV6))
                routes += [(reach, interface) for reach in reaches if reach and reach not in connected]
        return sorted(
            (route for route in routes if route[0]), key=lambda route: (route[0][0][1] - route[0][0][0], route)
        )

    @cached_property
    def _interfaces(self) -> list[Item]:
        return [
            interface
            for interface in self._all("interface")
            if interface["device"] in self._units
            and interface["enabled"] is not False
            and not interface.attributes.get("managementOnly")
        ]

    @cached_property
    def _own_addresses(self) -> Spans:
        return all_addresses(
            address.partition("/")[0] for one in self._interfaces for address in one["addresses"] or ()
        )

    @cached_property
    def _zones(self) -> Zones:
        members = defaultdict(list)
        for interface in self._interfaces:
            members[interface["zone"]].append(interface.key)
        for group in self._all("zone"):
            ids = group.attributes.get("interfaces") or ()
            members[group.key] += [one.key for one in self._interfaces if one.key.partition("/")[2] in ids]
        return Zones(members)

    @cached_property
    def _nat_rules(self) -> list[str]:
        """Their keys, in order."""
        policy = self._policy("nat")
        where = Sql("controller = ? AND policy_key = ?", [self.controller, policy.key if policy else ""])
        members = (
            [member for order in policies(self._moment, where, "nat_rule") for member in order.members]
            if policy
            else []
        )
        keys = {rule.entity_id: rule.key for rule in self._moment.all("nat_rule")} if members else {}
        return [keys[member] for member in members if member in keys]

    @cached_property
    def _openings(self) -> list[Opening]:
        if not self._nat_rules:
            return []
        own = [
            one
            for one in openings(self._moment, Sql("controller = ? AND enabled", [self.controller]))
            if self.applies(one)
        ]
        return sorted(own, key=lambda opening: self._nat_rules.index(opening.key))

    @cached_property
    def _policies(self) -> dict[str, Item]:
        return {policy.key: policy for policy in self._all("firewall_policy")}

    def _policy(self, sort: str) -> Item | None:
        assignments = [assignment for assignment in self._all("policy_assignment") if assignment["type"] == sort]
        keys = (one["policy"] for target in self._targets for one in assignments if target in (one["targets"] or ()))
        return self._policies.get(next(keys, ""))

    def _all(self, kind: str) -> list[Item]:
        return [item for item in self._moment.all(kind) if item.controller == self.controller]
