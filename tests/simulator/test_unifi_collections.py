"""The simulated console's firewall, settings, neighbours, traffic totals and health."""

import json
import re
from collections import Counter

import pytest

from simulator.unifi.firewall import add_policy, use_legacy_firewall
from simulator.unifi.generated import generated_site
from simulator.unifi.hardware import add_second_wan
from simulator.unifi.site import Site

named = Site.named
CLASSIC = ["rest/firewallgroup", "rest/routing", "rest/dynamicdns", "rest/portconf", "rest/usergroup"]
CLASSIC += ["rest/radiusprofile", "rest/account", "rest/setting", "stat/voucher", "stat/rogueap"]
V2 = ["firewall-policies", "firewall/zone", "site-feature-migration", "trafficrules", "trafficroutes", "qos-rules"]
V2 += ["nat", "acl-rules", "content-filtering", "static-dns", "apgroups"]


def subsystems(read):
    """Return the rows of stat/health by subsystem."""
    return {row["subsystem"]: row for row in read("stat/health")}


@pytest.mark.parametrize("generated", [False, True])
def test_a_site_has_some_of_everything(read, v2, console, clock, generated):
    if generated:
        console.sites = [generated_site("default", devices=8, clients=5, seed=1, now=clock())]

    assert [route for route in CLASSIC if not read(route)] == []
    assert [route for route in V2 if "_id" not in v2(route).json()[0]] == []


def test_a_bare_site_answers_with_nothing(read, classic, v2, console, clock):
    console.sites = [Site("default", "Bare", clock())]

    assert not any(read(route) for route in CLASSIC)
    assert all(v2(route).json() == [] for route in V2)
    assert {row["status"] for row in read("stat/health")} == {"unknown"}
    assert classic("stat/sitedpi", {"type": "by_app"}).json()["data"] == [{}]


def test_an_edit_to_a_collection_is_served(v2, site):
    site.collections["nat"] = [{"_id": "1"}]

    assert v2("nat").json() == [{"_id": "1"}]


def test_every_secret_in_a_collection_is_marked_as_fake(site):
    pattern = r'"(x_\w+|community|code)": "([^"]*)"'
    secrets = re.findall(pattern, json.dumps(site.collections))

    assert {"x_secret", "x_ssh_password", "community", "code"} <= dict(secrets).keys()
    assert all(value.startswith("FAKE-SECRET-") for _, value in secrets)


def test_generated_policies_have_positional_ids_and_repeat_their_names(v2):
    generated = [row for row in v2("firewall-policies").json() if row["predefined"]]

    for row in generated:
        assert row["_id"] == f"{row['source']['zone_id']}{row['destination']['zone_id']}{row['index']}"
    assert len({row["_id"] for row in generated}) == len(generated)
    assert Counter(row["name"] for row in generated)["Allow All Traffic"] > 5


def test_hits_are_absent_at_first_and_then_grow(v2, site, clock):
    add_policy(site, "New", "BLOCK", "Hotspot", "IoT")
    assert not {"hits", "last_hit"} & named(v2("firewall-policies").json(), "New").keys()

    readings = []
    for _ in range(2):
        clock.advance(minutes=5)
        readings.append(named(v2("firewall-policies").json(), "New")["hits"])
    assert 0 < readings[0] < readings[1]


def test_only_one_firewall_model_has_rules(read, v2, site):
    assert read("rest/firewallrule") == []
    assert v2("site-feature-migration").json()[0]["feature"] == "ZONE_BASED_FIREWALL"

    use_legacy_firewall(site)

    assert named(read("rest/firewallrule"), "Block IoT to LAN")["action"] == "drop"
    for route in ("firewall-policies", "firewall/zone", "site-feature-migration"):
        assert v2(route).json() == []


def test_faint_neighbours_come_and_go_while_loud_ones_stay(classic, clock):
    scans = []
    for _ in range(12):
        clock.advance(minutes=30)
        scans.append({row["essid"] for row in classic("stat/rogueap", {"within": 24}).json()["data"]})

    assert set.intersection(*scans) == {"Birch House", "Birch House 5G"}
    assert "Corner Cafe" in set.union(*scans)


def test_application_counters_grow_and_add_up_by_category(classic, clock, console):
    console.version = "9.0.114"

    def received(grouping):
        return sum(row["rx_bytes"] for row in classic("stat/sitedpi", {"type": grouping}).json()["data"][0][grouping])

    before = received("by_app")
    clock.advance(minutes=5)

    assert before < received("by_app") == received("by_cat")


def test_health_follows_the_devices(read, site):
    site.power_off(named(site.devices, "Garage AP")["mac"])

    health = subsystems(read)

    assert (health["wlan"]["status"], health["wlan"]["num_disconnected"]) == ("warning", 1)
    assert health["lan"]["status"] == "ok"


def test_a_failover_shows_on_the_gateway_in_health_and_in_the_wan_status(read, v2, site, clock):
    def active():
        rows = v2("wan/load-balancing/status").json()["wan_interfaces"]
        return [row["name"] for row in rows if row["state"] == "ACTIVE"]

    add_second_wan(site)
    before = named(read("stat/device"), "Gateway")
    site.fail_over()
    clock.advance(minutes=5)

    after = named(read("stat/device"), "Gateway")
    wan = subsystems(read)["wan"]
    assert (after["wan1"]["up"], after["wan1"]["rx_bytes"]) == (False, before["wan1"]["rx_bytes"])
    assert after["wan2"]["rx_bytes"] > before["wan2"]["rx_bytes"]
    assert wan["wan_ip"] == after["wan2"]["ip"]
    assert [group for group, stats in wan["uptime_stats"].items() if "availability" in stats] == ["WAN2"]
    assert active() == ["Backup"]
    site.fail_back()
    assert active() == ["Internet"]


def test_a_failover_needs_a_second_wan(site):
    with pytest.raises(LookupError, match="second WAN"):
        site.fail_over()
