"""Flows and ways in, through the simulator and the real collector."""

from simulator.server import Response
from simulator.unifi.firewall import GATEWAY, HOTSPOT, INTERNAL, IOT, add_policy
from simulator.unifi.row_builders import add_network, add_port_forward
from tests.rig import rows


def verdict(rig, source, destination, **arguments):
    return rig.answer("check_flow", source=source, destination=destination, **arguments).headline


def test_addresses_of_the_gateway_vpns_pings_and_other_wans(rig):
    site = rig.site
    add_port_forward(site, "second", 8443, "192.168.1.10", pfwd_interface="wan2")
    add_port_forward(site, "alias", 9443, "192.168.1.10", destination_ip="203.0.113.43")
    rig.row("networks", "IoT").update(ipv6_interface_type="static", ipv6_subnet="2001:db8:20::1/64")
    add_policy(site, "Not the gateway", "BLOCK", IOT, GATEWAY)
    vpn = add_network(site, "WG", "192.168.9.1/24", vlan=9)
    vpn.update(purpose="remote-user-vpn", vpn_type="wireguard-server")
    site.named(site.collections["firewall/zone"], HOTSPOT)["network_ids"].append(vpn["_id"])
    add_policy(site, "No peers", "BLOCK", HOTSPOT, HOTSPOT)
    add_policy(
        site, "Ping", "ALLOW", IOT, INTERNAL, before="Block IoT to LAN", protocol="icmp", icmp_typename="ECHO_REQUEST"
    )
    one_address = {
        "matching_target": "IP",
        "ip_addresses": [{"ip_or_subnet": "1.2.3.4"}],
        "target_devices": [{"type": "ALL_CLIENTS"}],
    }
    site.collections["trafficrules"].append(
        {"_id": "a" * 24, "description": "One", "enabled": True, "action": "BLOCK"} | one_address
    )
    rig.poll()
    for source, destination, arguments, expected in (
        ("8.8.8.8", "203.0.113.42", {"port": 8443}, "BLOCK"),
        ("8.8.8.8", "203.0.113.42", {"port": 9443}, "BLOCK"),
        ("8.8.8.8", "203.0.113.43", {"port": 9443}, "ALLOW by the port forward alias"),
        ("2001:db8:20::5", "2001:db8:20::1", {"port": 22}, "BLOCK by Not the gateway"),
        ("192.168.9.2", "192.168.9.3", {"port": 22}, "BLOCK by No peers"),
        ("192.168.20.5", "Tower", {"protocol": "ping"}, "ALLOW by Ping"),
        ("Tower", "8.8.8.8", {"port": 443}, "ALLOW"),
        ("Tower", "1.2.3.4", {"port": 443}, "UNDECIDED: the traffic rule One"),
    ):
        assert verdict(rig, source, destination, **arguments).startswith(expected), (source, destination)
    assert ("network", "WG") in [(row["kind"], row["name"]) for row in rig.answer("exposure").rows]

    rig.row("networks", "IoT")["ip_subnet"] = "192.168.20.1/23"
    rig.poll()
    assert "The edit of IoT " in rig.ask("what_changed")


def test_forwards_that_cannot_be_read_are_not_taken_for_none(rig):
    rig.console.overrides["rest/portforward"] = Response(500)
    rig.poll()
    assert verdict(rig, "8.8.8.8", "203.0.113.42", port=32400).startswith("UNDECIDED: the last read of port_forward")


def test_a_rule_without_an_id_is_a_doubt_then_and_later_but_an_empty_row_is_not(rig):
    junk = {"name": "No id", "action": "BLOCK", "enabled": True}
    rig.rewrite("firewall-policies", lambda found: found.append(junk))
    rig.poll()
    then = rig.poll().isoformat()
    assert rig.status_of("firewall_rule") == ("ok", None)
    assert verdict(rig, "Tower", "8.8.8.8", port=443).startswith("UNDECIDED: the last read of firewall_rule")
    junk.clear()
    rig.poll()
    assert verdict(rig, "Tower", "8.8.8.8", port=443).startswith("ALLOW")
    assert verdict(rig, "Tower", "8.8.8.8", port=443, at=then).startswith("UNDECIDED")


def test_a_list_of_groups_that_is_cut_is_partial_for_both_sorts(rig):
    def group(number):
        sort, member = ("port-group", "80") if number % 2 else ("address-group", "10.0.0.1")
        return {"_id": f"{number:024x}", "name": f"G{number}", "group_type": sort, "group_members": [member]}

    rig.console.overrides["rest/firewallgroup"] = rows([group(number) for number in range(3000)])
    rig.poll()
    assert [rig.status_of(kind)[0] for kind in ("address_object", "port_object")] == ["partial", "partial"]


def test_a_way_in_whose_ports_are_no_numbers_is_not_passed_over_in_silence(rig):
    add_port_forward(rig.site, "Odd", 8443, "192.168.1.10", fwd_port="remote-desktop")
    rig.poll()
    assert "their ports are not plain numbers: Odd." in rig.ask("audit", check="risky_ports")
