"""Random policies go through the store. The oracle tries every packet, in every world that the doubts allow."""

import contextlib
from ipaddress import IPv4Address
from itertools import product
from random import Random

import pytest

from analysis.firewall.engine.addresses import all_addresses
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.services import services_of
from analysis.firewall.firewalls import find_firewalls
from analysis.query.network_state import NetworkState
from simulator.clock import SimulatedClock
from store.ingest.batch import Listing, Order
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


def address(host):
    return str(IPv4Address(BASE + host))


def random_literal(rng):
    first, last = sorted(rng.choices(range(16), k=2))
    bits, mask = rng.randint(0, 4), rng.randrange(16)
    return rng.choice(
        [
            (address(first), {first}),
            (f"{address(first)}-{address(last)}", set(range(first, last + 1))),
            (
                f"{address(first >> bits << bits)}/{32 - bits}",
                {host for host in range(16) if host >> bits == first >> bits},
            ),
            (f"{address(first)}/255.255.255.{240 + mask}", {host for host in range(16) if not (host ^ first) & mask}),
        ]
    )


def random_service(rng):
    protocol, (low, high) = rng.choice(("tcp", "udp")), sorted(rng.choices((1, 2, 3), k=2))
    whole = rng.choice(("tcp", "udp", "gre"))
    return rng.choices(
        [
            (f"{protocol}/{low}-{high}", {(protocol, port) for port in range(low, high + 1)}),
            (whole, {service for service in SERVICES if service[0] == whole}),
        ],
        (3, 1),
    )[0]


class World:
    def __init__(self, seed):
        rng = self.rng = Random(seed)
        self.things = {kind: [] for kind in ("address_object", "port_object", "override", "firewall_rule")}
        # Objects by key: their members, each a key or a set of hosts. None is unknown.
        self.members, self.overrides, self.services = {"missing": None, "fqdn": None}, {}, {}
        self.things["address_object"].append(AddressObject(key="fqdn", name="fqdn", type="fqdn", members=["a.example"]))
        for number in range(14):
            key, (text, hosts) = f"object{number}", random_literal(rng)
            inner = rng.sample(sorted(self.members)[2 * (rng.random() > 0.1) :], 2) if number > 6 else []
            self.members[key] = [hosts, *inner]
            self.things["address_object"].append(
                AddressObject(key=key, name=key, type="group" if inner else "network", members=[text, *inner])
            )
        text, self.overrides["object0"] = random_literal(rng)
        self.things["override"].append(Override(key="object0/fw0", object="object0", target="fw0", members=[text]))
        for number in range(3):
            (first, some), (second, more) = random_service(rng), random_service(rng)
            self.services[f"ports{number}"] = some | more
            self.things["port_object"].append(PortObject(key=f"ports{number}", members=[first, second]))
        self.policies = {
            f"fw{n}": [self.random_rule(f"{n}.{k}") for k in range(rng.randint(0, 12))] for n in range(POLICIES)
        }
        self.defaults = {name: rng.choice(("allow", "block")) for name in self.policies}

    def random_rule(self, name):
        rng, stored, meant = self.rng, {}, {}
        for side in ("source", "destination"):
            literals = [random_literal(rng) for _ in range(rng.choice((0, 0, 1)))]
            keys = rng.sample(sorted(self.members)[2 * (rng.random() > 0.1) :], rng.choice((0, 0, 1)))
            stored[f"{side}s"], meant[side] = (
                [text for text, _ in literals] + keys,
                [hosts for _, hosts in literals] + keys,
            )
            stored[f"{side}_zones"] = meant[f"{side}_zones"] = rng.sample(sorted(ZONES), rng.choice((0, 0, 0, 1)))
        services = [
            rng.choice([random_service(rng), rng.choice(list(self.services.items()))]) for _ in range(rng.randint(0, 2))
        ]
        stored |= {"action": rng.choices(list(ACTIONS), (4, 1, 4, 1))[0], "enabled": rng.random() > 0.1}
        stored |= {
            "destination_ports": [text for text, _ in services],
            "other_conditions": ["users"] * (rng.random() < 0.15),
        }
        self.things["firewall_rule"].append(FirewallRule(key=name, name=name, model="access", **stored))
        return stored | meant | {"name": name, "services": [packets for _, packets in services]}

    def listings(self):
        orders = {name: Order(name, [rule["name"] for rule in rules]) for name, rules in self.policies.items()}
        return self.things | {
            "firewall_rule": Listing(
                self.things["firewall_rule"], orders={f"p{name}": order for name, order in orders.items()}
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
        """True, False, or None for maybe. With no firewall, an overridden object is in doubt where any value has it."""
        answers = []
        for member in members:
            if isinstance(member, set):
                answers.append(host in member)
            elif self.members[member] is None:
                answers.append(None)
            elif member in self.overrides and firewall in ("fw0", None):
                anywhere = self.holds([self.overrides[member], *self.members[member]], host, firewall)
                answers.append(host in self.overrides[member] if firewall else None if anywhere else False)
            else:
                answers.append(self.holds(self.members[member], host, firewall))
        return True if any(answers) else None if None in answers else False

    def matches(self, rule, packet, firewall):
        source, destination, service, *zones = packet
        answers = [
            rule["enabled"],
            not rule["source"] or self.holds(rule["source"], source, firewall),
            not rule["destination"] or self.holds(rule["destination"], destination, firewall),
            not rule["services"] or any(service in services for services in rule["services"]),
            *(
                not rule[name] or zone in rule[name]
                for name, zone in zip(("source_zones", "destination_zones"), zones, strict=True)
            ),
            None if rule["other_conditions"] else True,
        ]
        return False if False in answers else None if None in answers else True

    def outcomes(self, firewall, packet):
        found = []
        for rule in self.policies[firewall]:
            if ACTIONS[rule["action"]] and (match := self.matches(rule, packet, firewall)) is not False:
                found.append((ACTIONS[rule["action"]], rule["name"]))
                if match:
                    return found
        return [*found, (ACTIONS[self.defaults[firewall]], "the default action")]


@pytest.fixture(scope="module", params=[1, 2])
def case(request, new_folder):
    world = World(request.param)
    with contextlib.closing(StoreRig(new_folder(), SimulatedClock(START))) as store:
        write_all(store, world.listings())
        yield world, store


def test_verdicts_and_candidates_are_those_of_trying_every_packet(case):
    world, store = case
    rng, verdicts = Random(0), set()
    for firewall in find_firewalls(NetworkState(store.context(), None)):
        ends = [[random_literal(rng) for _ in range(2)] for _ in range(20)]
        services = [rng.choice([random_service(rng), ("tcp/9", {("tcp", 9)}), ("all", set(SERVICES))]) for _ in ends]
        flows = [
            Flow(all_addresses([a[0]]), all_addresses([b[0]]), services_of(text))
            for (a, b), (text, _) in zip(ends, services, strict=True)
        ]
        # Alone, a flow has the rules narrowed to its own addresses.
        judgements = [*(firewall.judge([flow])[0] for flow in flows[:3]), *firewall.judge(flows[3:])]
        for ((_, sources), (_, destinations)), (_, wanted), judgement in zip(ends, services, judgements, strict=True):
            packets = [
                (*one, *("low" if host < 8 else "high" for host in one[:2]))
                for one in product(sources, destinations, wanted)
            ]
            outcomes = {outcome for packet in packets for outcome in world.outcomes(firewall.name, packet)}
            effects = {effect for effect, _ in outcomes}
            # Access rules do not guard the firewall's own two addresses.
            effects |= {"UNDECIDED"} if destinations <= {1, 9} else set()
            assert judgement.verdict == (effects.pop() if len(effects) == 1 else "UNDECIDED")
            assert {match.rule.name for match in judgement.matches if match.rule.effect != "monitor"} == {
                name for _, name in outcomes
            }
            verdicts.add(judgement.verdict)
    assert verdicts == {"ALLOW", "BLOCK", "UNDECIDED"}


def test_a_rule_is_called_unreachable_exactly_when_no_packet_reaches_it(case):
    world, store = case
    expected = set()
    for rules in world.policies.values():
        reached, matching = set(), set()
        # Hosts that every rule treats alike need trying only once.
        ends = [
            {str([world.holds(rule[side], host, None) for rule in rules]): host for host in HOSTS}.values()
            for side in ("source", "destination")
        ]
        for packet in product(*ends, SERVICES, *[[*ZONES, "other"]] * 2):
            is_taken = False
            for rule in rules:
                if (match := world.matches(rule, packet, None)) is not False:
                    (matching if is_taken else reached).add(rule["name"])
                    is_taken |= bool(match and ACTIONS[rule["action"]])
        expected |= matching - reached
    assert expected
    assert {row["name"] for row in store.answer("audit", check="shadowed,redundant").rows} == expected
