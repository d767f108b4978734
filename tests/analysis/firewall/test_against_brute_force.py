"""Random policies go through the store. The oracle tries every packet, in every world that the doubts allow."""

import contextlib
from ipaddress import IPv4Address
from itertools import product
from random import Random
from typing import NamedTuple

import pytest

from analysis.firewall.engine.addresses import addresses_in
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.services import parse_services
from analysis.firewall.firewalls import find_firewalls
from analysis.query.network_state import NetworkState
from simulator.clock import SimulatedClock
from store.ingest.listing import Listing, Order
from store.kinds.devices import Device, Interface
from store.kinds.firewall import AddressObject, FirewallRule, PortObject, Zone
from store.kinds.policies import FirewallPolicy, Override, PolicyAssignment
from tests.rig import START, StoreRig
from tests.store.batches import write_all

BASE = int(IPv4Address("10.0.0.0"))
# The last of each stands for all that no rule names.
HOSTS = range(17)
SERVICES = [*product(("tcp", "udp"), (1, 2, 3, 9)), ("gre", 0), ("esp", 0)]
ZONES = {"low": range(8), "high": range(8, 16)}
POLICIES = 14
ACTIONS = {"allow": "ALLOW", "trust": "ALLOW", "block": "BLOCK", "monitor": None}


class Sample(NamedTuple):
    """Some addresses or services, both as a rule would name them and one by one."""

    text: str
    values: set


class Packet(NamedTuple):
    source: int
    destination: int
    service: tuple[str, int]
    source_zone: str
    destination_zone: str


def address(host):
    return str(IPv4Address(BASE + host))


def zone_of(host):
    return "low" if host in ZONES["low"] else "high"


def random_addresses(rng):
    """Return a host, a range, a subnet or an address with a wildcard mask."""
    first, last = sorted(rng.choices(range(16), k=2))
    host_bits = rng.randint(0, 4)
    mask = rng.randrange(16)
    subnet_size = 2**host_bits
    subnet_start = first - first % subnet_size
    masked_alike = {host for host in range(16) if host & mask == first & mask}
    return rng.choice(
        [
            Sample(address(first), {first}),
            Sample(f"{address(first)}-{address(last)}", set(range(first, last + 1))),
            Sample(f"{address(subnet_start)}/{32 - host_bits}", set(range(subnet_start, subnet_start + subnet_size))),
            Sample(f"{address(first)}/255.255.255.{240 + mask}", masked_alike),
        ]
    )


def random_services(rng):
    """Return a range of ports or, less often, a whole protocol."""
    protocol = rng.choice(("tcp", "udp"))
    low, high = sorted(rng.choices((1, 2, 3), k=2))
    ports = Sample(f"{protocol}/{low}-{high}", {(protocol, port) for port in range(low, high + 1)})
    other_protocol = rng.choice(("tcp", "udp", "gre"))
    whole_protocol = Sample(other_protocol, {(name, port) for name, port in SERVICES if name == other_protocol})
    [chosen] = rng.choices([ports, whole_protocol], weights=(3, 1))
    return chosen


class World:
    """An FMC with random objects and policies, and the oracle that says what they do to a single packet.

    The oracle's answers are True, False, or None for maybe.
    """

    def __init__(self, seed):
        self.rng = Random(seed)
        self.entities = {kind: [] for kind in ("address_object", "port_object", "override", "firewall_rule")}
        # Address objects by key: their members, each a key or a set of hosts. None is unknown.
        self.members = {"missing": None, "fqdn": None}
        # The hosts that an address object has on the firewall fw0 instead.
        self.overrides = {}
        self.port_objects = []
        self.add_address_objects()
        self.add_port_objects()
        self.policies = {}
        for number in range(POLICIES):
            length = self.rng.randint(0, 12)
            self.policies[f"fw{number}"] = [self.add_rule(f"{number}.{place}") for place in range(length)]
        self.defaults = {name: self.rng.choice(("allow", "block")) for name in self.policies}

    def add_address_objects(self):
        objects = self.entities["address_object"]
        objects.append(AddressObject(key="fqdn", name="fqdn", type="fqdn", members=["a.example"]))
        for number in range(14):
            key = f"object{number}"
            text, hosts = random_addresses(self.rng)
            inner = self.rng.sample(self.usable_objects(), 2) if number > 6 else []
            self.members[key] = [hosts, *inner]
            objects.append(
                AddressObject(key=key, name=key, type="group" if inner else "network", members=[text, *inner])
            )
        text, hosts = random_addresses(self.rng)
        self.overrides["object0"] = hosts
        self.entities["override"].append(Override(key="object0/fw0", object="object0", target="fw0", members=[text]))

    def add_port_objects(self):
        for number in range(3):
            key = f"ports{number}"
            first = random_services(self.rng)
            second = random_services(self.rng)
            self.port_objects.append(Sample(key, first.values | second.values))
            self.entities["port_object"].append(PortObject(key=key, members=[first.text, second.text]))

    def usable_objects(self):
        """Return the keys of address objects to choose from, which only now and then include the unknown ones."""
        keys = sorted(self.members)
        if self.rng.random() > 0.1:
            return [key for key in keys if self.members[key] is not None]
        return keys

    def add_rule(self, name):
        """Store a random rule, and return it as the oracle reads it."""
        rng = self.rng
        columns = {}
        meaning = {"name": name}
        for side in ("source", "destination"):
            literals = [random_addresses(rng) for _ in range(rng.choice((0, 0, 1)))]
            keys = rng.sample(self.usable_objects(), rng.choice((0, 0, 1)))
            columns[f"{side}s"] = [literal.text for literal in literals] + keys
            meaning[side] = [literal.values for literal in literals] + keys
            columns[f"{side}_zones"] = rng.sample(sorted(ZONES), rng.choice((0, 0, 0, 1)))
        services = [rng.choice([random_services(rng), rng.choice(self.port_objects)]) for _ in range(rng.randint(0, 2))]
        columns["destination_ports"] = [sample.text for sample in services]
        meaning["services"] = [sample.values for sample in services]
        [columns["action"]] = rng.choices(list(ACTIONS), weights=(4, 1, 4, 1))
        columns["enabled"] = rng.random() > 0.1
        columns["other_conditions"] = ["users"] if rng.random() < 0.15 else []
        self.entities["firewall_rule"].append(FirewallRule(key=name, name=name, model="access", **columns))
        return columns | meaning

    def listings(self):
        orders = {name: Order(name, [rule["name"] for rule in rules]) for name, rules in self.policies.items()}
        return self.entities | {
            "firewall_rule": Listing(
                self.entities["firewall_rule"], orders={f"p{name}": order for name, order in orders.items()}
            ),
            "zone": [Zone(key=zone, name=zone) for zone in ZONES],
            "device": [Device(key=name, name=name, type="firewall") for name in self.policies],
            "interface": [
                Interface(key=f"{name}/{zone}", device=name, zone=zone, addresses=[f"{address(hosts[1])}/29"])
                for name, (zone, hosts) in product(self.policies, ZONES.items())
            ],
            "firewall_policy": [
                FirewallPolicy(key=f"p{name}", name=name, type="access", default_action=action)
                for name, action in self.defaults.items()
            ],
            "policy_assignment": [
                PolicyAssignment(key=f"a{name}", policy=f"p{name}", type="access", targets=[name])
                for name in self.policies
            ],
        }

    def holds(self, members, host, firewall):
        """Return whether any of the members has the host. A firewall of None stands for any firewall."""
        answers = [self.member_holds(member, host, firewall) for member in members]
        if any(answers):
            return True
        return None if None in answers else False

    def member_holds(self, member, host, firewall):
        if isinstance(member, set):
            return host in member
        if self.members[member] is None:
            return None
        if member in self.overrides and firewall == "fw0":
            return host in self.overrides[member]
        if member in self.overrides and firewall is None:
            # It is in doubt wherever either of its values has the host.
            either_holds = self.holds([self.overrides[member], *self.members[member]], host, firewall)
            return None if either_holds else False
        return self.holds(self.members[member], host, firewall)

    def matches(self, rule, packet, firewall):
        """Return whether a rule matches a packet."""
        answers = [
            rule["enabled"],
            not rule["source"] or self.holds(rule["source"], packet.source, firewall),
            not rule["destination"] or self.holds(rule["destination"], packet.destination, firewall),
            not rule["services"] or any(packet.service in services for services in rule["services"]),
            not rule["source_zones"] or packet.source_zone in rule["source_zones"],
            not rule["destination_zones"] or packet.destination_zone in rule["destination_zones"],
            None if rule["other_conditions"] else True,
        ]
        if False in answers:
            return False
        return None if None in answers else True

    def outcomes(self, firewall, packet):
        """Return the verdict and the name of each rule that may decide about a packet."""
        found = []
        for rule in self.policies[firewall]:
            verdict = ACTIONS[rule["action"]]
            match = self.matches(rule, packet, firewall)
            if verdict and match is not False:
                found.append((verdict, rule["name"]))
                if match:
                    return found
        return [*found, (ACTIONS[self.defaults[firewall]], "the default action")]

    def hosts_worth_trying(self, rules, side):
        """Return one of each set of hosts that all the rules treat alike."""
        hosts_by_treatment = {tuple(self.holds(rule[side], host, None) for rule in rules): host for host in HOSTS}
        return list(hosts_by_treatment.values())

    def unreachable_rules(self, rules):
        """Return the names of the rules that match some packet, but none that gets as far as them."""
        sources = self.hosts_worth_trying(rules, "source")
        destinations = self.hosts_worth_trying(rules, "destination")
        zones = [*ZONES, "other"]
        matching = set()
        reached = set()
        for fields in product(sources, destinations, SERVICES, zones, zones):
            packet = Packet(*fields)
            is_taken = False
            for rule in rules:
                match = self.matches(rule, packet, None)
                if match is False:
                    continue
                matching.add(rule["name"])
                if not is_taken:
                    reached.add(rule["name"])
                if match and ACTIONS[rule["action"]]:
                    is_taken = True
        return matching - reached


@pytest.fixture(scope="module", params=[1, 2])
def case(request, new_folder):
    world = World(request.param)
    with contextlib.closing(StoreRig(new_folder(), SimulatedClock(START))) as store:
        write_all(store, world.listings())
        yield world, store


def test_verdicts_and_candidates_are_those_of_trying_every_packet(case):
    world, store = case
    rng = Random(0)
    verdicts_seen = set()
    fixed_services = [Sample("tcp/9", {("tcp", 9)}), Sample("all", set(SERVICES))]
    for firewall in find_firewalls(NetworkState(store.context(), None)):
        ends = [(random_addresses(rng), random_addresses(rng)) for _ in range(20)]
        asked = [(*pair, rng.choice([random_services(rng), *fixed_services])) for pair in ends]
        flows = [
            Flow(addresses_in([sources.text]), addresses_in([destinations.text]), parse_services(services.text))
            for sources, destinations, services in asked
        ]
        # Alone, a flow has the rules narrowed to its own addresses.
        judgements = [*firewall.judge([flow]) for flow in flows[:3]] + firewall.judge(flows[3:])

        for (sources, destinations, services), judgement in zip(asked, judgements, strict=True):
            outcomes = set()
            for source, destination, service in product(sources.values, destinations.values, services.values):
                packet = Packet(source, destination, service, zone_of(source), zone_of(destination))
                outcomes.update(world.outcomes(firewall.name, packet))
            verdicts = {verdict for verdict, _ in outcomes}
            if destinations.values <= {1, 9}:
                # Access rules do not guard the firewall's own two addresses.
                verdicts.add("UNDECIDED")
            assert judgement.verdict == (verdicts.pop() if len(verdicts) == 1 else "UNDECIDED")
            candidates = {match.rule.name for match in judgement.matches if match.rule.effect != "monitor"}
            assert candidates == {name for _, name in outcomes}
            verdicts_seen.add(judgement.verdict)
    assert verdicts_seen == {"ALLOW", "BLOCK", "UNDECIDED"}


def test_a_rule_is_called_unreachable_exactly_when_no_packet_reaches_it(case):
    world, store = case
    expected = {*world.unreachable_rules(rules) for rules in world.policies.values()}
    assert expected
    assert {row["name"] for row in store.answer("audit", check="shadowed,redundant").rows} == expected
