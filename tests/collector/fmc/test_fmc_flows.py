"""Flows and ways in, through the simulator and the real collector."""

from functools import partial

from simulator.fmc.equipment import put_interface
from simulator.fmc.object_references import condition_of, reference_to
from simulator.fmc.rows import address, port, ref
from simulator.server import Response


def verdict(rig, source, destination, port=443, **arguments):
    arguments = {"firewall": "hq-fw"} | arguments
    return rig.answer("check_flow", source=source, destination=destination, port=port, **arguments).headline


def test_nat_of_every_sort_leads_to_the_right_verdict_and_ways_in(rig):
    fmc_state = rig.fmc_state
    of, to, nat = (
        partial(condition_of, fmc_state),
        partial(reference_to, fmc_state),
        fmc_state.named("ftdnatpolicies", "HQ NAT"),
    )
    hq = fmc_state.named("devicerecords", "hq-fw-1")

    def publish(public, policy=nat, zone="outside", **more):
        sides = {"sourceInterface": to("dmz"), "destinationInterface": to(zone)} | more
        sides |= {"translatedNetwork": to(public)} if public else {"interfaceInTranslatedNetwork": True}
        fmc_state.put_nat_rule(
            policy, "AUTO", type="FTDAutoNatRule", natType="STATIC", originalNetwork=to("app"), **sides
        )

    for name, value in {
        "app": "10.10.20.11",
        "p11": "203.0.113.11",
        "p13": "203.0.113.13",
        "alias": "10.10.0.99",
    }.items():
        fmc_state.put("hosts", name, value=value)
    fmc_state.put("networkgroups", "pool", **of("p11"))
    varying = fmc_state.put("hosts", "varying", value="192.0.2.12", overridable=True)
    target = {"parent": ref(varying), "target": ref(fmc_state.named("ftddevicehapairs", "hq-fw"))}
    fmc_state.rows("overrides", varying).append(varying | {"value": "203.0.113.12", "overrides": target})
    fmc_state.put("securityzones", "second", interfaceMode="ROUTED")
    put_interface(fmc_state, hq, "physical", "Ethernet1/7", "isp2", "198.51.100.2/28", "second")
    for public in ("pool", "varying"):
        publish(public)
    publish(None, zone="second", serviceProtocol="TCP", originalPort=443, translatedPort=443)
    publish("alias", zone="inside")
    publish("p13", fmc_state.put("ftdnatpolicies", "Unassigned", rules={"refType": "list", "type": "FTDNatRule"}))
    fmc_state.insert_rule(
        "Corporate", 1, "app", "a", destinationNetworks=of("app"), destinationPorts=of(port(6, "443"), port(6, "3389"))
    )
    fmc_state.insert_rule(
        "Corporate",
        1,
        "routed",
        "a",
        destinationNetworks=of(address("198.51.100.5")),
        destinationPorts=of(port(6, "23")),
    )
    rig.poll()

    for destination, expected in {
        "203.0.113.11": "ALLOW by app",
        "203.0.113.12": "ALLOW by app",
        "192.0.2.12": "BLOCK",
        "203.0.113.13": "BLOCK",
        "203.0.113.2": "UNDECIDED: that is the firewall's own address",
        "198.51.100.2": "UNDECIDED: the NAT rule app to interface may rewrite",
        "203.0.113.8/29": "UNDECIDED: the NAT rule",
    }.items():
        assert verdict(rig, "8.8.8.8", destination).startswith(expected), destination
    assert verdict(rig, "8.8.8.8", "198.51.100.2", source_zone="second").startswith("ALLOW by app")
    assert verdict(rig, "10.10.0.5", "10.10.0.99").startswith("ALLOW by app")
    assert {row["public_ip"] for row in rig.answer("exposure", text="10.10.20.11").rows} == {
        "203.0.113.11",
        "203.0.113.12",
        "198.51.100.2",
    }
    assert {row["name"] for row in rig.answer("audit", check="risky_ports").rows} == {
        "app to pool",
        "app to varying",
        "routed",
    }


def test_a_bridge_group_is_in_its_members_zone_and_trust_is_not_inspection(rig):
    fmc_state, of = rig.fmc_state, partial(condition_of, rig.fmc_state)
    branch = fmc_state.named("devicerecords", "branch-fw")
    member = put_interface(fmc_state, branch, "physical", "Ethernet1/5", "member", zone="inside")
    put_interface(fmc_state, branch, "bridgegroup", "BVI2", "office", "10.20.2.1/24", selectedInterfaces=[ref(member)])
    for name, action in (("inspect", "ALLOW"), ("skip", "TRUST")):
        fmc_state.insert_rule(
            "Corporate", 1, name, "a", action=action, sourceZones=of("inside"), destinationPorts=of(port(6, "23"))
        )
    rig.poll()
    assert verdict(rig, "10.20.2.5", "8.8.8.8", 23, firewall="branch-fw").startswith("ALLOW by skip")
    assert [row["name"] for row in rig.answer("audit", check="shadowed").rows] == ["inspect"]
    assert "branch-dns" in rig.ask("references", ref="10.20.0.53")


def test_nat_rules_that_cannot_be_read_are_not_taken_for_none(rig):
    rig.api.overrides["natrules"] = Response(403)
    rig.poll()
    assert verdict(rig, "8.8.8.8", "203.0.113.10").startswith("UNDECIDED: the last read of nat_rule")
    assert rig.answer("audit", check="unused_objects").rows == []


def test_an_ipv6_object_is_judged_by_the_firewall_that_has_ipv6(rig):
    rig.poll()
    answer = rig.answer("check_flow", source="internet", destination="web-v6", port=443)
    assert "On hq-fw: tcp/443 from the internet to web-v6 (2001:db8:20::10)" in answer.headline
    assert answer.rows


def test_a_nat_rule_is_not_taken_for_blocked_while_the_access_rules_are_unread(rig):
    rig.api.overrides["accessrules"] = Response(500)
    rig.poll()
    assert "Not judged: whether web-1 to web-public is open" in rig.ask("audit", check="risky_ports")
