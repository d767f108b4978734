"""What each vendor does around its rules."""

import contextlib

import pytest

from simulator.clock import SimulatedClock
from store.errors import BadArgumentError
from store.ingest.batch import Failure
from store.ingest.listing import Listing, Order
from store.kinds.clients import Client
from store.kinds.devices import Device, Interface
from store.kinds.firewall import AddressObject, Firewall, FirewallRule, Zone
from store.kinds.networks import Network, PortForward, Route
from store.kinds.policies import FirewallPolicy, PolicyAssignment
from tests.rig import START, StoreRig
from tests.store.batches import write_all


def ordered(model, **policies):
    """Return a listing of firewall rules. Each policy is given as the fields of its rules, by name and in order."""
    rules = [
        FirewallRule(key=name, name=name, model=model, enabled=True, **rule)
        for policy in policies.values()
        for name, rule in policy.items()
    ]
    return Listing(rules, orders={policy: Order(policy, list(names)) for policy, names in policies.items()})


def fmc(**changes):
    """Return the listings of an FMC with one firewall, which has a prefilter and inherits its default action."""
    block = {"action": "block"}
    return {
        "device": [Device(key="fw", name="fw", type="firewall")],
        "zone": [Zone(key="in", name="in"), Zone(key="out", name="out")],
        "interface": [
            Interface(key="fw/1", device="fw", logical_name="a", zone="in", addresses=["10.0.0.1/24"]),
            Interface(key="fw/2", device="fw", logical_name="b", zone="out", addresses=["192.0.2.1/24"]),
        ],
        "route": [Route(key="default", device="fw", networks=["0.0.0.0/0"], interface="b")],
        "address_object": [
            AddressObject(key="v", name="v", type="host", members=["10.0.0.9"], attributes={"overridable": True})
        ],
        "firewall_policy": [
            FirewallPolicy(key="top", name="top", type="access", default_action="trust"),
            FirewallPolicy(
                key="child",
                name="child",
                type="access",
                default_action="inherit_from_parent",
                parent="top",
                prefilter="pre",
            ),
            FirewallPolicy(key="pre", name="pre", type="prefilter", default_action="block_tunnels"),
        ],
        "policy_assignment": [PolicyAssignment(key="a", policy="child", type="access", targets=["fw"])],
        "firewall_rule": ordered(
            "access",
            pre={
                "look": {"action": "analyze", "destination_ports": ["tcp/1"]},
                "fast": {"action": "fastpath", "destination_ports": ["tcp/1-2"]},
            },
            child={
                "low": block | {"destination_ports": ["tcp/1-2"]},
                "ask": {"action": "block_interactive", "destination_ports": ["tcp/80"]},
                "inward": block | {"source_zones": ["out"], "destination_ports": ["tcp/3"]},
                "varies": block | {"sources": ["v"], "destination_ports": ["tcp/4"]},
            },
        ),
    } | changes


def legacy():
    """Return the listings of a UniFi site with the legacy firewall."""

    def network(name, number, purpose="lan", **settings):
        return Network(
            key=name,
            name=name,
            purpose=purpose,
            vlan=number,
            subnet=f"10.{number}.0.0/24",
            gateway_ip=f"10.{number}.0.1",
            attributes=settings,
        )

    late = {"attributes": {"after_predefined_rules": True}}
    all_ports = {"protocol": "all"}
    return {
        "firewall": [Firewall(key="firewall", model="legacy")],
        "network": [
            network("lan", 1),
            network("lab", 2),
            network("cell", 3, network_isolation_enabled=True),
            network("guests", 4, "guest"),
        ],
        "port_forward": [
            PortForward(key="web", name="web", enabled=True, protocol="tcp", outside_ports="80", inside_ip="10.1.0.5")
        ],
        "firewall_rule": ordered(
            "legacy",
            LAN_IN={
                "replies": all_ports
                | {"action": "allow", "other_conditions": ["state"], "attributes": {"state_established": True}},
                "hole": {"action": "allow", "protocol": "tcp", "sources": ["cell"], "destination_ports": ["22"]},
                "too late": late | all_ports | {"action": "allow", "sources": ["cell"]},
                "no lab": late | all_ports | {"action": "block", "sources": ["lab"], "destinations": ["lan"]},
            },
            WAN_OUT={"no mail": {"action": "block", "protocol": "tcp", "destination_ports": ["25"]}},
        ),
    }


@pytest.fixture(scope="module")
def both(new_folder):
    """Return a store that has the FMC and the UniFi site."""
    with contextlib.closing(StoreRig(new_folder(), SimulatedClock(START))) as store:
        write_all(store, fmc())
        write_all(store, legacy(), controller="usg", product="unifi")
        yield store


@pytest.mark.parametrize(
    ("source", "arguments", "verdict"),
    [
        ("10.0.0.5", {"port": 1}, "BLOCK by low"),
        ("10.0.0.5", {"port": 2}, "ALLOW by fast (rule 2 of pre)"),
        ("10.0.0.5", {"port": 3}, "ALLOW by the default action (top)"),
        ("8.8.4.4", {"port": 3}, "BLOCK by inward"),
        (
            "172.16.0.5",
            {"port": 3},
            "UNDECIDED: inward (block), the default action (allow). To narrow it, give source_zone",
        ),
        ("172.16.0.5", {"port": 3, "source_zone": "out"}, "BLOCK by inward"),
        ("10.0.0.5", {"port": 80}, "UNDECIDED: ask (unknown)"),
        ("10.0.0.5", {"protocol": "gre"}, "UNDECIDED: the default action (block), the default action (allow)"),
    ],
)
def test_an_fmcs_prefilter_inheritance_and_zones(both, source, arguments, verdict):
    assert both.ask("check_flow", source=source, destination="8.8.8.8", firewall="fw", **arguments).startswith(verdict)


@pytest.mark.parametrize(
    ("source", "destination", "port", "verdict"),
    [
        ("lan", "VLAN 2", 0, "ALLOW by the default action (LAN_IN)"),
        ("lab", "lan", 0, "BLOCK by no lab"),
        ("cell", "lan", 22, "ALLOW by hole"),
        ("cell", "lan", 23, "BLOCK by the network isolation of cell"),
        ("cell", "internet", 443, "ALLOW"),
        ("lan", "internet", 25, "BLOCK by no mail"),
        ("guests", "lan", 443, "BLOCK by the predefined isolation of guests"),
        ("guests", "10.4.0.1", 443, "BLOCK by the default action (GUEST_LOCAL)"),
        ("internet", "10.1.0.5", 80, "ALLOW by the port forward web"),
        ("internet", "10.1.0.5", 81, "BLOCK by the default action (WAN_IN)"),
        ("10.1.0.5", "10.1.0.6", 81, "ALLOW by both ends being in lan"),
        ("10.1.0.5", "172.16.0.1", 81, "UNDECIDED"),
    ],
)
def test_legacy_rule_sets_and_isolation(both, source, destination, port, verdict):
    assert both.ask("check_flow", source=source, destination=destination, port=port).startswith(verdict)


def test_it_asks_which_firewall_is_meant(both):
    answer = both.answer("check_flow", source="10.0.0.5", destination="10.1.0.5")
    assert answer.headline.startswith("UNDECIDED: 2 firewalls could be meant")
    assert [row["firewall"] for row in answer.rows] == ["usg/default", "fw"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": "10.0.0.256"}, "is no address"),
        ({"source": "10.0.0.5:80"}, "a port goes in port"),
        ({"source": "Narnia"}, "source: Nothing is called"),
        ({"source": "2001:db8::1"}, "different IP versions"),
        ({"protocol": "tpc"}, "Did you mean tcp"),
        ({"port": 70000}, "from 1 to 65535"),
        ({"protocol": "gre", "port": 1}, "has no ports"),
        ({"firewall": "wall"}, "Choose from: fw, usg/default"),
        ({"source_zone": "dmz"}, "Choose from: in, out"),
    ],
)
def test_a_flow_that_makes_no_sense_is_refused(both, arguments, message):
    with pytest.raises(BadArgumentError, match=message):
        both.ask("check_flow", **{"source": "10.0.0.5", "destination": "8.8.8.8"} | arguments)


def test_what_could_not_be_read_leaves_the_verdict_open_for_that_time(store):
    def verdict(port, **arguments):
        return store.ask("check_flow", source="10.0.0.5", destination="8.8.8.8", port=port, **arguments)

    write_all(store, fmc(override=Failure("forbidden", "no")))
    assert "It depends on the overrides of v" in verdict(4)
    assert verdict(5).startswith("ALLOW")
    damaged = fmc()
    damaged["firewall_rule"].problems.unread_keys.append("new rule")
    write_all(store, damaged)
    assert verdict(5).startswith("UNDECIDED: the last read of firewall_rule was incomplete")
    write_all(store, fmc())
    assert [verdict(5, at=at).split()[0] for at in ("", "3m", "8m")] == ["ALLOW", "UNDECIDED:", "ALLOW"]


@pytest.mark.parametrize(("rule_set", "version"), [("WAN_LOCAL", "ipv4"), ("WANv6_IN", "ipv6")])
def test_allowing_everything_from_the_internet_is_grave_in_any_rule_set(store, rule_set, version):
    rule = {"action": "allow", "ip_version": version, "attributes": {"ruleset": rule_set}}
    rule |= {"destination_ports": [], "other_conditions": []}
    write_all(store, {"firewall_rule": ordered("legacy", **{rule_set: {"open": rule}})}, product="unifi")
    assert [row["severity"] for row in store.answer("audit", check="broad_rules").rows] == ["high"]


def test_a_rule_that_names_a_client_can_be_audited(store):
    mac = "02:00:00:00:00:01"
    rules = ordered("zone", pair={"camera": {"action": "block", "sources": [mac]}, "rest": {"action": "allow"}})
    write_all(store, {"client": [Client(key=mac, name="camera", mac=mac)], "firewall_rule": rules}, product="unifi")
    assert store.answer("audit", check="shadowed_rules").rows == []


def test_a_device_without_an_address_is_refused_as_an_end(both):
    with pytest.raises(BadArgumentError, match="had no one address"):
        both.ask("check_flow", source="fw", destination="8.8.8.8")
