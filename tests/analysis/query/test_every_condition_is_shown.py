"""Wherever a rule is shown, every condition is."""

import contextlib

import pytest

from analysis.changes.change import Change
from analysis.changes.wording import describe_change
from analysis.query.rule_conditions import RuleVersion, find_more_conditions
from simulator.clock import SimulatedClock
from store.ingest.listing import Listing, Order
from store.kinds.firewall import FirewallRule, Zone
from store.kinds.policies import Mention
from tests.rig import START, StoreRig
from tests.store.batches import write_all
from yesternet.report.page import render_report

DMZ = "zone-000000000001"
NIGHTS = "time-000000000001"
IN_FULL = 'source_ports=["tcp/1024"], destination_zones=["dmz"], more_conditions=timeRangeObjects: ["nights"]'
IN_FULL_FOR_PEOPLE = "source_ports=tcp/1024, destination_zones=dmz, more_conditions=timeRangeObjects: nights"


def contractors(**fields):
    """Return a rule with conditions both in its columns and in its attributes."""
    conditions = {"destination_zones": [DMZ], "source_ports": ["tcp/1024"], "other_conditions": ["timeRangeObjects"]}
    attributes = {"timeRangeObjects": [NIGHTS], "sendEventsToFMC": True}
    settings = {"model": "access", "action": "block", "enabled": True} | conditions | fields
    return FirewallRule(key="contractors", name="block-contractors", attributes=attributes, **settings)


def poll(store, *rules, zone="dmz"):
    """Store a poll that has these rules after one that never changes."""
    rules = [FirewallRule(key="anchor", name="anchor", model="access", action="allow"), *rules]
    listings = {
        "zone": [Zone(key=DMZ, name=zone)],
        "mention": [Mention(key=NIGHTS, name="nights")],
        "firewall_rule": Listing(rules, orders={"p": Order("Corporate", [rule.key for rule in rules])}),
    }
    write_all(store, listings)


def test_an_addition_an_edit_and_a_removal_show_the_rule_as_it_then_was(store):
    poll(store)
    poll(store, contractors())
    poll(store, contractors(enabled=False))
    poll(store)
    poll(store, zone="renamed")
    removed, edited, added = rows = store.answer("what_changed", kind="firewall_rule").rows
    assert added["new_value"] == f"policy=Corporate, position=2, action=block, enabled=true, {IN_FULL}"
    assert edited["conditions"] == removed["old_value"] == f"action=block, enabled=false, {IN_FULL}"
    assert store.ask("what_changed").count(IN_FULL_FOR_PEOPLE) == 3
    assert all(IN_FULL_FOR_PEOPLE in describe_change(store.context(), Change(**row, is_rule=True)) for row in rows)
    assert store.ask("history", ref="block-contractors").count("destination_zones=dmz") == 3
    assert render_report(store.context()).count("destination_zones=dmz") == 3


def test_references_and_audit_show_the_rules_that_they_name(store):
    poll(store, contractors(enabled=False))
    for answer in (store.answer("references", ref="dmz"), store.answer("audit", check="disabled_rules")):
        [row] = answer.rows
        assert answer.brief(row)["conditions"].endswith(IN_FULL)


def test_every_sort_of_unifi_rule_is_listed_with_its_conditions(rig):
    rig.poll()
    expected = {
        "firewall_rule": "\tip_version\tsource_zones\t",
        "nat_rule": "ip_version: IPV4",
        "port_forward": "\twan\t",
        "acl_rule": "traffic_source.specific_mac_addresses: Driveway camera",
        "traffic_rule": "schedule.time_range_start: 01:00",
        "qos_rule": "source.network_ids: Default",
        "policy_route": "work.example",
        "content_filter": "categories: [ADULT, MALWARE]",
    }
    assert [kind for kind, shown in expected.items() if shown not in rig.ask("inventory", kind=kind)] == []


def test_a_flows_rules_come_with_their_conditions(rig):
    rig.poll()
    rows = rig.answer("check_flow", source="192.168.20.10", destination="192.168.1.10", port=445).rows
    assert 'source_zones=["IoT"], sources=["192.168.20.10"], destination_zones=["Internal"]' in rows[-1]["conditions"]


@pytest.fixture(scope="module")
def context(new_folder):
    """Return the context of a store that has a controller of each type, named for it."""
    with contextlib.closing(StoreRig(new_folder(), SimulatedClock(START))) as store:
        for vendor in ("unifi", "fmc"):
            write_all(store, {"zone": [Zone(key=DMZ, name="dmz")]}, controller=vendor, product=vendor)
        yield store.context()


@pytest.mark.parametrize(
    ("kind", "fields", "attributes", "expected"),
    [
        ("firewall_rule", {}, {"source": {"tomorrows_match": "x"}}, {"source.tomorrows_match": "x"}),
        ("firewall_rule", {}, {"schedule": {"mode": "ALWAYS", "time_range_start": "01:00"}}, {}),
        ("firewall_rule", {}, {"destination": {"matching_target": "IP", "app_ids": [1]}}, {}),
        ("firewall_rule", {"other_conditions": ["not_sources"]}, {}, {"not_sources": True}),
        ("traffic_rule", {"matches": "app"}, {"app_ids": [1], "regions": ["CH"]}, {"app_ids": [1]}),
        ("nat_rule", {}, {"source_filter": {"port": "53", "address": "10.0.0.1"}}, {"source_filter.port": "53"}),
        ("port_forward", {}, {"destination_ip": "203.0.113.9", "log": True}, {"destination_ip": "203.0.113.9"}),
    ],
)
def test_what_is_unknown_is_shown_and_what_is_left_over_is_not(context, kind, fields, attributes, expected):
    assert find_more_conditions(context, RuleVersion("unifi", kind, fields, attributes, None)) == expected


def test_an_fmcs_nat_rule_shows_what_it_matches_and_not_how_it_translates(context):
    attributes = {"interfaceInOriginalDestination": True, "noProxyArp": True, "unidirectional": False}
    rule = RuleVersion("fmc", "nat_rule", {}, attributes, None)
    assert find_more_conditions(context, rule) == {"interfaceInOriginalDestination": True}
