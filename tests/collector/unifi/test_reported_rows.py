"""Rows that are incomplete, stale or rewritten, as the users of other projects report them. Values are invented."""

from datetime import timedelta

import pytest

from tests.collector.unifi.test_public_reports import (
    ID,
    NEW,
    _no_past,
    add_device,
    edits,
    findings,
    serve_also,
    switch_port,
)

__all__ = ["_no_past"]


def test_a_device_that_awaits_adoption_has_no_inform_address(rig):
    serve_also(rig, "stat/device", {"mac": NEW, "type": "uap", "model": "U7LR", "state": 2, "adopted": False})
    assert edits(rig, lambda: None) == []
    assert rig.one("SELECT status FROM device WHERE key = ?", NEW) == "pending_adoption"
    assert [row["evidence"] for row in rig.answer("overview").rows if row["name"] == NEW] == ["Waiting to be adopted."]


def test_a_ports_bundle_may_be_false_or_a_number(rig):
    for number in (11, 12):
        switch_port(rig, number).update(aggregated_by=False, poe_mode="auto", port_poe=True)
    assert edits(rig, lambda: switch_port(rig, 12).update(aggregated_by=11)) == []
    assert rig.changes("kind = 'port'") == []


def test_an_access_point_has_an_idle_second_port_and_a_radio_on_channel_zero(rig):
    idle = {"port_idx": 2, "name": "Secondary", "up": False, "speed": 0, "full_duplex": False, "satisfaction": 0}
    main = idle | {"port_idx": 1, "name": "Main", "up": True, "speed": 1000, "full_duplex": True}
    radio = {"name": "wifi0", "radio": "ng", "channel": 0, "current_antenna_gain": 0, "has_dfs": False}
    add_device(rig, type="uap", model="U7PG2", port_table=[main, idle], radio_table=[radio])
    assert edits(rig, lambda: None) == []
    ports = rig.sql("SELECT up, speed_mbps FROM port WHERE name LIKE 'Reported%' ORDER BY number")
    assert ports == [(True, 1000), (False, None)]
    assert findings(rig, "port") == []


def test_a_device_may_have_no_serial_number(rig):
    device = add_device(rig, type="uap", model="U7LR", serial=None)
    assert edits(rig, lambda: device.pop("serial")) == []
    assert rig.one("SELECT serial, online FROM device WHERE key = ?", NEW) == (None, True)


def test_a_client_that_is_still_associating_has_not_left_its_access_point(rig):
    access_point = next(device["mac"] for device in rig.site.devices if device["type"] == "uap")
    associated = {"ap_mac": access_point, "channel": 6, "rssi": 40}
    client = serve_also(rig, "stat/sta", {"mac": NEW, "is_wired": False, "essid": "Home", **associated})
    rig.poll()
    for name in associated:
        del client[name]
    rig.poll()
    client.update(associated)
    rig.poll()
    assert rig.changes("kind = 'client'") == []


def test_a_client_was_last_seen_when_it_left_though_its_record_is_weeks_old(rig):
    weeks_ago = int((rig.clock.now() - timedelta(days=42)).timestamp())
    serve_also(rig, "rest/user", {"mac": NEW, "last_seen": weeks_ago})
    serve_also(rig, "stat/sta", {"mac": NEW, "is_wired": False, "last_seen": int(rig.clock.now().timestamp())})
    last_online = rig.poll()
    del rig.console.overrides["stat/sta"]
    for _ in range(2):
        rig.poll()
        assert rig.one("SELECT online, last_seen FROM client WHERE key = ?", NEW) == (False, last_online)


def test_a_save_of_multicast_dns_that_the_controller_does_not_keep_is_no_change(rig):
    network = rig.row("networks", "IoT")
    network["mdns_enabled"] = False
    assert edits(rig, lambda: rig.site.record_edit("alex", "networkconf", "IoT", {"mdns_enabled": (False, True)})) == []


def test_a_network_for_guests_that_the_controller_files_as_corporate_is_not_shown_as_a_guest_network(rig):
    zone = rig.row("networks", "IoT").get("firewall_zone_id")
    values = {"purpose": "corporate", "vlan": "40", "ip_subnet": "192.168.140.1/24", "firewall_zone_id": zone}
    serve_also(rig, "rest/networkconf", {"_id": ID, "name": "Visitors", **values})
    rig.poll()
    assert rig.one("SELECT purpose, vlan FROM network WHERE name = 'Visitors'") == ("lan", 40)


@pytest.mark.parametrize(
    ("name", "value", "is_edit"), [("description", "", False), ("icmp_typename", "ECHO_REQUEST", True)]
)
def test_a_field_that_a_save_drops_from_a_policy_is_an_edit_unless_it_was_empty(rig, name, value, is_edit):
    extra = {name: value}

    def give_first_policy_the_field(policies):
        policy = next(policy for policy in policies if not policy.get("predefined"))
        policy.pop(name, None)
        policy.update(extra)

    rig.rewrite("firewall-policies", give_first_policy_the_field)
    assert bool(edits(rig, extra.clear)) == is_edit


def test_a_band_that_the_controller_takes_only_at_a_second_save_is_one_edit(rig):
    wlan = rig.site.wlans[0]
    wlan.update(wlan_bands=["2g", "5g"], wpa3_support=True, wpa3_transition=True, pmf_mode="optional")
    [(field, _, new_value)] = edits(rig, lambda: wlan["wlan_bands"].append("6g"))
    assert (field, "6g" in new_value) == ("attributes.wlan_bands", True)
