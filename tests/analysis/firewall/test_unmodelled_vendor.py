"""A vendor whose firewall is not modelled gets no verdict, and the answers say why."""

import pytest

from store.ingest.listing import Listing, Order
from store.kinds.devices import Device
from store.kinds.firewall import FirewallRule
from store.kinds.networks import Network, PortForward
from tests.store.batches import write_all

NOT_JUDGED = "Not judged: what the firewall rules of edge do: that firewall is not modelled."


@pytest.fixture
def acme(store):
    """Return a store with a controller of a type that Yesternet has never heard of."""
    attributes = {"ruleset": "WAN_IN", "window": {"mode": "ALWAYS"}, "note": ""}
    rule = FirewallRule(
        key="all",
        name="block all",
        model="legacy",
        action="block",
        destination_ports=[],
        other_conditions=[],
        attributes=attributes,
    )
    listings = {
        "device": [Device(key="box", name="box", type="firewall")],
        "network": [
            Network(key="a", name="office", purpose="lan", subnet="10.1.0.0/24"),
            Network(key="b", name="lab", purpose="lan", subnet="10.2.0.0/24"),
        ],
        "port_forward": [
            PortForward(key="rdp", name="rdp", enabled=True, protocol="tcp", outside_ports="3389", inside_ip="10.1.0.5")
        ],
        "firewall_rule": Listing([rule], orders={"rules": Order("rules", ["all"])}),
    }
    write_all(store, listings, controller="edge", product="acme")
    return store


@pytest.mark.parametrize("has_neighbours", [False, True])
def test_a_flow_is_undecided_for_that_reason(acme, has_neighbours):
    if has_neighbours:
        home = Network(key="home", name="home", purpose="lan", subnet="10.9.0.0/24")
        write_all(acme, {"network": [home]}, controller="home", product="unifi")
        write_all(acme, {"device": [Device(key="fw", name="fw", type="firewall")]}, controller="dc", product="fmc")

    reply = acme.ask("check_flow", source="office", destination="lab", port=443)

    assert reply.startswith("UNDECIDED: the firewall of edge (acme) is not modelled")


def test_its_openings_are_listed_without_a_verdict(acme):
    answer = acme.answer("exposure")

    assert [(row["name"], row["firewall"]) for row in answer.rows] == [("rdp", None)]
    assert NOT_JUDGED in answer.notes


@pytest.mark.parametrize("check", ["shadowed_rules", "redundant_rules", "broad_rules"])
def test_checks_pass_over_its_rules_with_a_note(acme, check):
    answer = acme.answer("audit", check=check)

    assert answer.rows == []
    assert NOT_JUDGED in answer.notes


def test_every_attribute_of_its_rules_is_shown_unless_it_is_empty(acme):
    [row] = acme.answer("inventory", kind="firewall_rule").rows

    assert row["more_conditions"] == "ruleset: WAN_IN; window.mode: ALWAYS"
