"""A flow is judged in every IP version that both its ends have."""

import pytest

from store.errors import BadArgumentError
from store.ingest.listing import Listing, Order
from store.kinds.devices import Device
from store.kinds.firewall import AddressObject, Firewall, FirewallRule
from store.kinds.networks import Network
from tests.store.batches import write_all


def test_the_internet_and_any_take_the_versions_of_the_other_end(store):
    def rule(key, version, **fields):
        return FirewallRule(key=key, name=key, model="legacy", action="allow", ip_version=version, **fields)

    rules = [rule("web6", "ipv6", protocol="tcp", destination_ports=["443"]), rule("ping6", "ipv6", protocol="icmpv6")]
    rules.append(rule("ping4", "ipv4", protocol="icmp"))
    orders = {"WANv6_IN": Order("WANv6_IN", ["web6", "ping6"]), "WAN_IN": Order("WAN_IN", ["ping4"])}
    listings = {
        "network": [
            Network(key="lan", name="LAN", purpose="lan", subnet="10.0.0.0/24", ipv6_subnet="2001:db8::1/64"),
            Network(key="pd", name="Delegated", purpose="lan", attributes={"ipv6_interface_type": "pd"}),
        ],
        "device": [Device(key="gw", type="gateway")],
        "firewall": [Firewall(key="firewall", model="legacy")],
        "address_object": [
            AddressObject(key="v6", name="web-v6", type="group", members=["2001:db8::80"]),
            AddressObject(key="both", name="web-both", type="group", members=["2001:db8::80", "10.0.0.80"]),
        ],
        "firewall_rule": Listing(rules, orders=orders),
    }
    write_all(store, listings, controller="home", product="unifi")

    def headline(source, destination, **arguments):
        return store.answer("check_flow", source=source, destination=destination, **arguments).headline

    assert headline("internet", "web-v6", port=443).startswith("ALLOW by web6")
    assert headline("internet", "web-v6", port=22).startswith("BLOCK")
    assert headline("web-v6", "internet", port=443).startswith("ALLOW")
    for end in ("web-both", "LAN"):
        assert headline("internet", end, port=443).startswith("UNDECIDED")
        assert headline("internet", end, protocol="ping").startswith("ALLOW")
        assert "over IPv4 and IPv6" in headline("internet", end, port=22)
    assert "over IPv6 only" in headline("2001:db8:1::1", "web-both", port=443)
    assert "from any address to web-v6" in headline("any", "web-v6", port=443)
    with pytest.raises(BadArgumentError, match="different IP versions"):
        headline("10.0.0.1", "web-v6")
