"""More shapes that the users of other projects have reported from real consoles, with invented names and values."""

import json

import pytest

from simulator.server import Response
from simulator.unifi.hardware import add_second_wan
from simulator.unifi.row_builders import add_row
from tests.rig import rows

NEW = "00:00:5e:00:53:77"
ID = "77" + "0" * 22
SECRET = "invented-Secret-4711"


@pytest.fixture(autouse=True)
def _no_past(console):
    """Filling in the past takes most of a first poll, and none of these needs it."""
    console.sites[0].log.events.clear()


def serve_also(rig, path, row):
    """Add a row to a list. The caller may alter it from poll to poll."""
    rig.rewrite(path, lambda found: found.append(row))
    return row


def add_device(rig, **values):
    device = {"mac": NEW, "name": "Reported", "state": 1, "adopted": True, "version": "1.0.1", "cfgversion": "a1"}
    return serve_also(rig, "stat/device", device | values)


def add_setting(rig, key, **values):
    section = {"_id": rig.site.new_id("setting", key), "key": key, **values}
    sections = rig.site.collections["rest/setting"]
    sections[:] = [other for other in sections if other["key"] != key] + [section]
    return section


def edits(rig, edit):
    """Return the edits that are recorded when this happens between two polls."""
    rig.poll()
    edit()
    rig.poll()
    assert rig.sql("SELECT kind, error FROM feed WHERE status NOT IN ('ok', 'unsupported')") == []
    return [change[2:] for change in rig.changes("category = 'config'")]


def attributes(rig, kind, name):
    return json.loads(rig.one(f"SELECT attributes::JSON FROM {kind} WHERE name = ?", name))


def findings(rig, kind):
    return [row["evidence"] for row in rig.answer("overview").rows if row["kind"] == kind]


def switch_port(rig, number):
    return rig.row("devices", "Core Switch")["port_table"][number - 1]


def stored_port(rig, number, columns):
    return rig.one(f"SELECT {columns} FROM port WHERE name = ?", f"Core Switch port {number}")


def test_a_port_that_is_switched_off_says_so_in_a_second_field(rig):
    switch_port(rig, 11).update(enable=True, enabled=False, port_security_enabled=True, native_networkconf_id="")
    switch_port(rig, 12).update(enable=True, enabled=True, port_security_enabled=True)
    rig.poll()
    assert stored_port(rig, 11, "enabled, network") == (False, None)
    assert stored_port(rig, 12, "enabled") is True


def test_a_port_is_switched_off_by_its_profile(rig):
    profile = add_row(rig.site, "rest/portconf", "Unused", forward="disabled")
    switch_port(rig, 11).update(portconf_id=profile["_id"])
    rig.poll()
    assert stored_port(rig, 11, "enabled") is False


def test_a_port_has_the_network_of_its_profile(rig):
    profile = add_row(rig.site, "rest/portconf", "Desks", native_networkconf_id=rig.row("networks", "IoT")["_id"])
    switch_port(rig, 11).update(portconf_id=profile["_id"])
    rig.poll()
    assert stored_port(rig, 11, "network") == "IoT"
    rig.console.overrides["rest/portconf"] = Response(500)
    rig.poll()
    assert stored_port(rig, 11, "network, enabled") == ("IoT", True)


@pytest.mark.parametrize("leftover", [[], [{"state": "INIT"}]], ids=["left-out", "idle"])
def test_a_radio_that_is_switched_off_is_not_on_the_air(rig, leftover):
    settings = {"name": "wifi0", "radio": "ng", "tx_power_mode": "auto"}
    running = {"name": "wifi0", "radio": "ng", "state": "RUN", "channel": 6}
    other = {"name": "wifi1", "radio": "na", "state": "RUN", "channel": 36}
    device = add_device(rig, type="uap", model="U7PRO", radio_table=[settings], radio_table_stats=[running, other])

    def switch_off():
        settings["tx_power_mode"] = "disabled"
        device["radio_table_stats"] = [other, *(running | state for state in leftover)]

    assert edits(rig, switch_off) == [("attributes.radio_table.ng.tx_power_mode", "auto", "disabled")]
    assert rig.one("SELECT status FROM radio WHERE name = 'Reported 2.4 GHz'") != "run"


def test_a_ups_that_is_filed_under_power_strips_stays_a_ups_while_it_is_away(rig):
    battery = {"batteryLevel": 90, "timeToRemain": 900, "device_input_voltage": 229.5, "ischarging": False}
    device = add_device(rig, type="usp", model="USPDA2B", vbms_table={"is_battery_mode": True, "battpool": battery})
    rig.poll()
    assert rig.one("SELECT status FROM ups") == "onbatt"
    del device["vbms_table"]
    device["state"] = 0
    rig.poll()
    assert rig.one("SELECT type FROM device WHERE key = ?", NEW) == "ups"


def test_the_far_end_of_a_bridge_is_no_setting_of_the_near_end(rig):
    peer = {"mac": "00:00:5e:00:53:78", "downlink_lldp_macs": [NEW], "ubb_psk": SECRET, "uptime": 50, "state": 1}
    device = add_device(rig, type="ubb", model="UBB", peer_ubb=peer, led_override="on")

    def dim():
        peer.update(uptime=350, downlink_lldp_macs=[])
        device.update(led_override="off", cfgversion="b2")

    assert edits(rig, dim) == [("attributes.led_override", "on", "off")]
    assert SECRET not in rig.everything()


def test_a_cable_modem_is_a_modem_with_a_port(rig):
    port = {"port_idx": 1, "media": "2P5GE", "up": True, "speed": 1000, "stp_state": "disabled", "enable": True}
    port |= {"rx_bytes": 5000, "port_delta": {"time_delta": 31.5}}
    add_device(rig, type="uci", model="UCI", port_table=[port])
    assert edits(rig, lambda: port.update(rx_bytes=5700, port_delta={"time_delta": 28.1})) == []
    assert rig.one("SELECT type FROM device WHERE key = ?", NEW) == "modem"
    assert rig.one("SELECT sum(rx_bytes) FROM port_sample WHERE name = 'Reported port 1'") == 700


def test_a_failover_to_a_cellular_modem_is_no_edit_of_it(rig):
    device = add_device(rig, type="uap", model="ULTEPEU", lte_failover=False, lte_ip="198.51.100.8")
    assert edits(rig, lambda: device.update(lte_failover=True, lte_ip="198.51.100.9")) == []
    assert rig.one("SELECT type FROM device WHERE key = ?", NEW) == "modem"


def test_a_gateway_may_have_eight_lines(rig):
    gateway = rig.site.gateway
    for line in range(2, 9):
        gateway[f"wan{line}"] = {"up": line != 7, "ifname": f"eth{line + 10}", "ip": f"198.51.100.{line}"}
    rig.poll()
    gateway["wan8"]["up"] = False
    rig.poll()
    assert rig.sql("SELECT key FROM wan WHERE NOT up ORDER BY key") == [("WAN7",), ("WAN8",)]
    assert rig.one("SELECT count(*) FROM wan") == 8
    assert [evidence[:8] for evidence in findings(rig, "wan")] == ["Down for"]


def test_a_line_that_works_without_an_address_that_the_controller_knows_is_no_fault(rig):
    rig.site.gateway["wan1"]["ip"] = "0.0.0.0"
    rig.poll()
    assert rig.one("SELECT up, active, ip FROM wan") == (True, True, None)
    assert findings(rig, "wan") == []


def test_a_backup_line_whose_port_is_switched_off_is_no_fault(rig):
    add_second_wan(rig.site)
    rig.poll()
    rig.site.gateway["wan2"].update(enable=False, up=False)
    rig.poll()
    assert findings(rig, "wan") == []


def test_things_are_counted_among_the_users_and_not_beside_them(rig):
    counts = {"lan": {"num_user": 30, "num_iot": 12, "num_guest": 0}, "wlan": {"num_user": 20, "num_guest": 2}}
    rig.console.overrides["stat/health"] = rows([{"subsystem": key, "status": "ok"} | counts[key] for key in counts])
    rig.poll()
    assert rig.one("SELECT sum(clients) FROM health_sample") == 52


def test_a_client_that_is_thrown_off_by_a_block_keeps_the_block_and_its_address(rig):
    record = rig.row("users", "Driveway camera")

    def block():
        rig.site.disconnect(record["mac"])
        rig.rewrite("rest/user", lambda found: [row.pop("last_ip", None) for row in found])
        record["blocked"] = True

    assert edits(rig, block) == [("blocked", "false", "true")]
    assert rig.one("SELECT online, ip IS NOT NULL FROM client WHERE key = ?", record["mac"]) == (False, True)


def test_a_wired_client_that_the_console_forgets_for_a_while_is_not_counted_twice(rig):
    client = {"mac": NEW, "is_wired": True, "sw_mac": rig.row("devices", "Core Switch")["mac"], "sw_port": 11}
    client |= {"uptime": 9000, "wired-rx_bytes": 10**10}
    serve_also(rig, "stat/sta", client)
    rig.poll()
    del rig.console.overrides["stat/sta"]
    rig.poll()
    serve_also(rig, "stat/sta", client | {"uptime": 40, "wired-rx_bytes": 10**10 + 800})
    rig.poll()
    assert rig.one("SELECT sum(rx_bytes) FROM client_sample WHERE key = ?", NEW) == 800
    assert rig.changes("category = 'config'") == []


def test_lists_of_networks_may_come_in_any_order(rig):
    ids = [network["_id"] for network in rig.site.networks]
    rig.site.collections["rest/portconf"][0]["excluded_networkconf_ids"] = ids
    rig.row("devices", "Core Switch")["port_overrides"].append({"port_idx": 11, "excluded_networkconf_ids": ids})
    assert edits(rig, ids.reverse) == []


def test_suppressed_alerts_that_an_upgrade_moves_to_their_own_section_are_no_edit(rig):
    alert = {"gid": 1, "id": 2999001, "signature": "Invented scan", "category": "emerging-scan", "type": "track"}
    alert["tracking"] = [{"direction": "src", "mode": "ip", "value": "192.0.2.4"}]
    ips = add_setting(rig, "ips", ips_mode="ips", suppression={"alerts": [alert]})
    rig.poll()
    rig.console.version = "10.9.1"
    add_setting(rig, "ips_suppression", **ips.pop("suppression"))
    rig.poll()
    assert rig.changes("significance <> 'upgrade' AND category = 'config'") == []
    assert attributes(rig, "setting", "ips_suppression")["alerts"] == [alert]


def test_blocked_regions_in_their_own_section_are_readable(rig):
    regions = {"action": "block", "countries": "AQ,BV", "enabled": True, "traffic_direction": "both"}
    add_setting(rig, "usg_geo", ip_filtering=regions)
    found = edits(rig, lambda: regions.update(countries="AQ,BV,HM"))
    assert found == [("attributes.ip_filtering.countries", "AQ,BV", "AQ,BV,HM")]


def test_a_save_that_spells_out_that_a_forward_is_open_to_all_is_no_edit(rig):
    forward = {"_id": ID, "name": "Web", "fwd": "192.168.1.3", "proto": "tcp", "dst_port": "80", "enabled": True}
    rig.site.port_forwards.append(forward)
    assert edits(rig, lambda: forward.update(src_limiting_enabled=False, src="any", src_limiting_type="ip")) == []


def test_beacon_periods_that_the_controller_fills_in_are_no_edit(rig):
    wlan = rig.site.wlans[0]
    for band in ("ng", "na", "6e"):
        wlan.pop(f"dtim_{band}", None)
    wlan["dtim_mode"] = "default"
    assert edits(rig, lambda: wlan.update(dtim_ng=1, dtim_na=3, dtim_6e=3)) == []


def test_a_radius_profile_that_is_given_to_a_wlan_that_asks_no_server_is_no_edit(rig):
    wlan = rig.site.wlans[0]
    wlan.pop("radiusprofile_id", None)
    profile = rig.site.collections["rest/radiusprofile"][0]
    assert edits(rig, lambda: wlan.update(radiusprofile_id=profile["_id"])) == []


def test_policies_that_are_renumbered_in_the_same_order_have_not_moved(rig):
    def renumber():
        for policy in rig.site.collections["firewall-policies"]:
            if not policy["predefined"]:
                policy["index"] += 2

    assert edits(rig, renumber) == []


def test_an_open_wlan_has_no_passphrase_though_the_old_one_lingers(rig):
    wlan = rig.site.wlans[0]
    assert edits(rig, lambda: wlan.update(security="open")) == [("security", "wpa_personal", "open")]
    assert rig.one("SELECT passphrase FROM wlan WHERE name = ?", wlan["name"]) is None


def withhold_secrets(rig):
    """Answer as to an account that may only view, which is sent no field whose name begins with x_."""

    def strip(value):
        if isinstance(value, dict):
            for name in [name for name in value if name.startswith("x_")]:
                del value[name]
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                strip(item)

    for path in ("wlanconf", "networkconf", "setting", "account", "radiusprofile", "dynamicdns"):
        rig.rewrite(f"rest/{path}", strip)
    rig.rewrite("stat/device", strip)


def test_secrets_that_an_account_is_no_longer_sent_have_not_been_removed(rig):
    assert edits(rig, lambda: withhold_secrets(rig)) == []
    assert edits(rig, rig.console.overrides.clear) == []


def test_secrets_that_an_account_is_sent_for_the_first_time_are_no_edit(rig):
    withhold_secrets(rig)
    assert edits(rig, rig.console.overrides.clear) == []


def test_the_only_secret_of_a_list_is_seen_to_come_and_go(rig):
    for network in rig.site.networks:
        for name in [name for name in network if name.startswith("x_")]:
            del network[name]
    network = rig.site.networks[0]
    assert len(edits(rig, lambda: network.update(x_wan_password=SECRET))) == 1
    assert len(edits(rig, lambda: network.pop("x_wan_password"))) == 2


@pytest.mark.parametrize(
    ("settings", "edit"),
    [
        ({"dtim_mode": "custom", "dtim_na": 3}, {"dtim_na": 5}),
        ({"security": "wpaeap"}, {"radiusprofile_id": ID}),
        ({"radius_mac_auth_enabled": True}, {"radiusprofile_id": ID}),
    ],
)
def test_what_the_controller_may_fill_in_is_an_edit_where_the_wlan_uses_it(rig, settings, edit):
    rig.site.wlans[0].update(settings)
    assert len(edits(rig, lambda: rig.site.wlans[0].update(edit))) == 1


def test_private_keys_are_hidden_in_any_order_and_a_new_one_is_seen(rig):
    network = rig.row("networks", "Default")["_id"]
    keys = [{"networkconf_id": network, "password": f"{SECRET}{number}"} for number in range(3)]
    rig.site.wlans[0].update(private_preshared_keys_enabled=True, private_preshared_keys=keys)
    assert edits(rig, keys.reverse) == []
    [(field, _, _)] = edits(rig, lambda: keys[0].update(password=f"{SECRET}9"))
    assert field == "attributes.private_preshared_keys"
    assert SECRET not in rig.everything()


def test_a_profile_whose_older_field_follows_its_tagging_is_edited_once(rig):
    profile = add_row(rig.site, "rest/portconf", "Desks", tagged_vlan_mgmt="auto", forward="all")
    found = edits(rig, lambda: profile.update(tagged_vlan_mgmt="block_all", forward="native"))
    assert found == [("attributes.tagged_vlan_mgmt", "auto", "block_all")]


def test_a_port_whose_older_field_follows_its_tagging_is_edited_once_and_can_still_be_switched_off(rig):
    port = {"port_idx": 11, "tagged_vlan_mgmt": "auto", "forward": "all"}
    rig.row("devices", "Core Switch")["port_overrides"].append(port)
    edits(rig, lambda: port.update(tagged_vlan_mgmt="block_all", forward="native"))
    edits(rig, lambda: port.update(forward="disabled"))
    assert edits(rig, lambda: port.update(forward="native")) == [
        ("attributes.port_overrides.11.tagged_vlan_mgmt", "auto", "block_all"),
        ("attributes.port_overrides.11.forward", None, "disabled"),
        ("attributes.port_overrides.11.forward", "disabled", None),
    ]


def test_a_switch_of_the_channel_planner_may_be_a_number_or_text(rig):
    radio = {"radio": "na", "dfs": True, "channel_width": 80}
    add_setting(rig, "radio_ai", enabled=True, radios_configuration=[radio])
    assert edits(rig, lambda: radio.update(dfs="true")) == []
    assert edits(rig, lambda: radio.update(dfs=1)) == []
    assert len(edits(rig, lambda: radio.update(dfs=0))) == 1


def test_the_domains_of_a_traffic_rule_are_readable(rig):
    domains = [{"domain": "games.example", "port_ranges": [], "ports": []}]
    rule = {"_id": ID, "description": "Games", "action": "BLOCK", "enabled": True, "matching_target": "DOMAIN"}
    rule |= {"domains": domains, "target_devices": [{"client_mac": NEW, "type": "CLIENT"}]}
    rule["schedule"] = {"mode": "ALWAYS", "date_start": "2026-01-03", "time_range_start": "09:00"}
    rig.site.collections["trafficrules"].append(rule)
    [(_, _, new)] = edits(rig, lambda: domains.append({"domain": "play.example", "ports": [443]}))
    assert "play.example" in new
    assert "Games" in rig.ask("find", text="games.example")


def test_a_wlans_hours_are_readable(rig):
    window = {"name": "Night", "start_days_of_week": ["mon"], "start_hour": 22, "duration_minutes": 480}
    rig.site.wlans[0].update(schedule_enabled=True, schedule_reversed=True, schedule_with_duration=[window])
    [(_, _, new)] = edits(rig, lambda: window["start_days_of_week"].append("tue"))
    assert "tue" in new and "hidden:" not in new


def test_a_vpn_client_keeps_its_tunnel_address_and_not_its_key(rig):
    network = {"_id": ID, "name": "Tunnel", "purpose": "vpn-client", "vpn_type": "wireguard-client"}
    rig.site.networks.append(network | {"ip_subnet": "10.66.0.2/32", "x_wireguard_private_key": SECRET})
    rig.poll()
    assert rig.one("SELECT purpose, gateway_ip FROM network WHERE name = 'Tunnel'") == ("vpn_client", "10.66.0.2")
    assert SECRET not in rig.everything()


def test_a_client_that_joins_a_group_is_an_edit(rig):
    record = rig.row("users", "Driveway camera")
    [(field, _, _)] = edits(rig, lambda: record.update(network_members_group_ids=[ID]))
    assert field == "attributes.network_members_group_ids"


def test_an_object_policy_that_is_switched_off_is_seen(rig):
    policy = {"id": ID, "name": "Cameras", "enabled": True, "target_type": "CLIENTS", "targets": [NEW]}
    policy["qos"] = {"enabled": False, "mode": "LIMIT"}
    policy["qos"]["domains"] = {"enabled": True, "values": ["video.example"]}
    rig.site.collections["object-oriented-network-configs"][:] = [policy]
    assert edits(rig, lambda: policy.update(enabled=False)) == [("enabled", "true", "false")]
    assert rig.one("SELECT applies_to FROM object_policy") == [NEW]
    assert attributes(rig, "object_policy", "Cameras")["qos"] == policy["qos"]


def add_wifi_client(rig, **values):
    """Serve a client for which the console names the network of its SSID."""
    client = {"mac": NEW, "is_wired": False, "essid": "Maple", "network_id": rig.row("networks", "Default")["_id"]}
    return serve_also(rig, "stat/sta", client | values)


def test_a_client_that_is_pinned_to_a_network_is_on_it_and_not_on_that_of_its_ssid(rig):
    things = rig.row("networks", "IoT")
    pinned = {"virtual_network_override_enabled": True, "virtual_network_override_id": things["_id"]}
    serve_also(rig, "rest/user", {"_id": ID, "mac": NEW} | pinned)
    add_wifi_client(rig, ip=things["dhcpd_stop"], **pinned)
    rig.poll()
    assert rig.one("SELECT network FROM client WHERE key = ?", NEW) == "IoT"


def test_a_client_with_a_private_key_is_on_the_network_of_its_address(rig):
    rig.site.gateway["network_table"] = rig.site.networks
    add_wifi_client(rig, ip=rig.row("networks", "IoT")["dhcpd_stop"])
    rig.poll()
    assert rig.one("SELECT network FROM client WHERE key = ?", NEW) == "IoT"


def test_a_meshed_access_point_whose_uplink_goes_missing_has_not_moved(rig):
    parent = rig.row("devices", "Core Switch")["mac"]
    device = add_device(rig, type="uap", model="U7PRO", uplink={"type": "wireless", "uplink_mac": parent})
    rig.poll()
    del device["uplink"]
    rig.poll()
    assert rig.changes("kind = 'device'") == []
    assert rig.one("SELECT uplink FROM device WHERE key = ?", NEW) == "Core Switch"


@pytest.mark.parametrize("model", ["UP1", "UP6"])
def test_a_plug_that_is_filed_under_access_points_is_none(rig, model):
    add_device(rig, type="uap", model=model)
    rig.poll()
    assert rig.one("SELECT type FROM device WHERE key = ?", NEW) == "power"


def test_a_line_that_is_unplugged_drops_out_of_the_monitors_and_a_tunnel_has_none(rig):
    add_second_wan(rig.site)
    rig.site.gateway["wan3"] = {"up": True, "ifname": "gre1", "ip": "198.51.100.3"}
    stats = {key: {"availability": 100.0, "latency_average": 40, "uptime": 900} for key in ("WAN", "WAN2", "WAN3")}
    rig.console.overrides["stat/health"] = lambda request: rows(
        [{"subsystem": "wan", "status": "ok", "uptime_stats": stats}]
    )
    rig.poll()
    del stats["WAN2"]
    rig.site.gateway["wan2"]["up"] = False
    rig.poll()
    assert rig.sql("SELECT up, internet FROM wan ORDER BY key") == [(True, True), (False, False), (True, True)]


def serve_log(rig, entries, page_size=100):
    """Serve a system log whose pages are never longer than this, whatever is asked for."""

    def answer(request):
        query = json.loads(request.body)
        found = [entry for entry in entries if query["timestampFrom"] <= entry["timestamp"] <= query["timestampTo"]]
        found.sort(key=lambda entry: -entry["timestamp"])
        size = min(query["pageSize"], page_size)
        page = {"data": found[query["pageNumber"] * size :][:size], "page_number": query["pageNumber"]}
        return Response.json(page | {"total_element_count": len(found), "total_page_count": -(-len(found) // size)})

    rig.console.overrides["system-log/all"] = answer


def log_entry(rig, number, key, **values):
    return {"id": f"entry{number}", "timestamp": int(rig.clock.now().timestamp() * 1000) + number, "key": key} | values


def test_blocked_traffic_is_an_event_of_the_client_that_sent_it(rig):
    parameters = {"SRC_CLIENT": {"id": NEW, "name": "Toy", "ip": "192.168.1.77"}, "DST_IP": {"id": "192.0.2.9"}}
    entry = log_entry(rig, 1, "TRAFFIC_BLOCKED_KNOWN_SOURCE_CLIENT", severity="MEDIUM", parameters=parameters)
    serve_log(rig, [entry | {"message_raw": "{SRC_CLIENT} could not reach {DST_IP}."}])
    add_wifi_client(rig)
    rig.poll()
    assert "Toy could not reach 192.0.2.9." in rig.ask("events", ref=NEW)


def test_a_log_that_gives_a_hundred_entries_a_page_at_most_is_read_whole(rig):
    entries = []
    serve_log(rig, entries)
    rig.poll()
    entries += [log_entry(rig, number, "CLIENT_ROAMED_2") for number in range(1, 351)]
    rig.poll()
    assert rig.one("SELECT count(*) FROM event WHERE type = 'client_roamed_2'") == 350


def test_an_alert_that_names_only_an_address_is_found(rig):
    entry = log_entry(rig, 1, "CLIENT_IP_CONFLICT", severity="VERY_HIGH", message_raw="Two clients hold {IP}.")
    serve_log(rig, [entry | {"parameters": {"IP": {"id": "192.168.1.77", "name": "192.168.1.77"}}}])
    rig.poll()
    [evidence] = findings(rig, "event")
    assert "Two clients hold 192.168.1.77." in evidence


def test_a_ds_lite_switch_that_the_controller_forces_on_another_sort_of_line_is_no_edit(rig):
    [wan] = (network for network in rig.site.networks if network["purpose"] == "wan")
    wan["wan_dslite_remote_host_auto"] = False
    assert edits(rig, lambda: wan.update(wan_dslite_remote_host_auto=True)) == []


def test_one_time_server_that_is_stored_twice_is_one_edit(rig):
    network = rig.row("networks", "Default")
    network.update(dhcpd_ntp_enabled=True, dhcpd_ntp_1="192.0.2.1", dhcpd_ntp_2="192.0.2.1")
    found = edits(rig, lambda: network.update(dhcpd_ntp_1="192.0.2.2", dhcpd_ntp_2="192.0.2.2"))
    assert found == [("attributes.dhcpd_ntp_1", "192.0.2.1", "192.0.2.2")]


def own_policy(rig):
    return next(policy for policy in rig.site.collections["firewall-policies"] if not policy["predefined"])


def test_hours_that_linger_in_a_schedule_that_is_always_on_are_no_edit(rig):
    policy = own_policy(rig)
    policy["schedule"] = {"mode": "ALWAYS", "date_start": "2026-01-03", "time_range_start": "09:00"}
    assert edits(rig, lambda: policy.update(schedule={"mode": "ALWAYS"})) == []


def test_the_hours_of_a_schedule_that_is_in_force_are_compared_even_beside_a_namesake(rig):
    rule = {"description": "Games", "action": "BLOCK", "matching_target": "INTERNET", "schedule": {"mode": "ALWAYS"}}
    hours = {"mode": "EVERY_DAY", "time_range_start": "21:00"}
    rig.site.collections["trafficrules"] += [rule | {"_id": ID, "schedule": hours}, rule | {"_id": "78" + ID[2:]}]
    assert edits(rig, lambda: hours.update(time_range_start="22:00")) == [
        ("attributes.schedule.time_range_start", "21:00", "22:00")
    ]


def test_a_domain_is_found_in_a_zone_policy_and_in_a_content_filter(rig):
    policy = own_policy(rig)
    policy["destination"].update(matching_target="WEB", web_domains=["ads.example"])
    rig.poll()
    assert {row["name"] for row in rig.answer("find", text="ads.example").rows} == {policy["name"], "Guest filter"}


def test_ports_of_a_policy_for_all_protocols_may_come_in_any_order(rig):
    policy = own_policy(rig)
    policy["protocol"] = "all"
    policy["destination"].update(port_matching_type="SPECIFIC", port="443,80")
    assert edits(rig, lambda: policy["destination"].update(port="80,443")) == []


def test_an_outlet_that_is_switched_off_is_one_edit(rig):
    outlet = {"index": 2, "name": "Modem", "relay_state": True, "cycle_enabled": False}
    device = add_device(rig, type="usw", model="USPPDUP", outlet_overrides=[outlet], outlet_table=[outlet])

    def switch_off():
        outlet["relay_state"] = False
        device["cfgversion"] = "b2"

    assert edits(rig, switch_off) == [("attributes.outlet_overrides.2.relay_state", "true", "false")]


def test_a_device_bridge_is_a_bridge(rig):
    port = {"port_idx": 1, "up": True, "enable": True, "port_poe": True, "poe_mode": "passthrough"}
    add_device(rig, type="uacc", model="UACCMPOEAF", port_table=[port])
    rig.poll()
    assert rig.one("SELECT type FROM device WHERE key = ?", NEW) == "bridge"


def test_a_gateway_without_wifi_has_no_radios_though_it_lists_their_settings(rig):
    radios = [{"name": "wifi0", "radio": "ng"}, {"name": "wifi1", "radio": "na"}]
    rig.rewrite("stat/device", lambda found: rig.site.named(found, "Gateway").update(radio_table=radios))
    rig.poll()
    assert rig.sql("FROM radio WHERE device = 'Gateway'") == []
    assert rig.one("SELECT type FROM device WHERE name = 'Gateway'") == "gateway"


def test_an_empty_port_that_claims_ten_megabits_has_no_link(rig):
    switch_port(rig, 11).update(up=False, speed=10)
    rig.poll()
    assert stored_port(rig, 11, "up, speed_mbps") == (False, None)


def test_a_gateway_with_radios_behind_another_router_is_the_gateway(rig):
    rig.site.gateway.update(model="UDR", ip="10.99.2.2", is_access_point=True)
    rig.site.gateway["wan1"]["ip"] = "10.99.2.2"
    rig.poll()
    assert rig.one("SELECT device, up, ip FROM wan") == ("Gateway", True, "10.99.2.2")


def test_clients_are_read_when_only_configured_ones_have_records(rig):
    rig.console.overrides["rest/user"] = rows([])
    mac = rig.row("users", "Driveway camera")["mac"]
    assert edits(rig, lambda: rig.site.disconnect(mac)) == []
    assert rig.one("SELECT online FROM client WHERE key = ?", mac) is False


def test_a_nat_rule_that_matches_a_network_uses_it(rig):
    unused = {"firewall_group_ids": [], "invert_address": False, "invert_port": False}
    rule = {"_id": ID, "description": "Catch DNS", "type": "DNAT", "enabled": True, "rule_index": 9}
    rule["source_filter"] = unused | {
        "filter_type": "NETWORK_CONF",
        "network_conf_id": rig.row("networks", "IoT")["_id"],
    }
    rule["destination_filter"] = unused | {"filter_type": "ADDRESS_AND_PORT", "port": "53"}
    rig.site.collections["nat"].append(rule | {"ip_address": "192.168.1.53", "protocol": "udp"})
    rig.poll()
    assert "Catch DNS" in rig.ask("references", ref="IoT", kind="network")
    [line] = (line for line in rig.ask("inventory", kind="nat_rule").splitlines() if "Catch DNS" in line)
    assert "IoT" in line


def test_a_forward_on_both_wans_is_exposed(rig):
    add_second_wan(rig.site)
    forward = {"_id": ID, "name": "Reported", "fwd": "192.168.1.3", "proto": "tcp", "dst_port": "8099"}
    rig.site.port_forwards.append(forward | {"enabled": True, "pfwd_interface": "both"})
    rig.poll()
    assert "Reported" in rig.ask("exposure")


def test_an_address_beyond_a_tunnel_is_found_and_the_tunnels_key_is_not_stored(rig):
    tunnel = {"_id": ID, "name": "Branch", "purpose": "site-vpn", "vpn_type": "ipsec-vpn"}
    tunnel |= {"remote_vpn_subnets": ["10.77.0.0/24"], "x_ipsec_pre_shared_key": SECRET}
    rig.site.networks.append(tunnel)
    rig.poll()
    assert SECRET not in rig.everything()
    assert "Branch" in [row["name"] for row in rig.answer("find", text="10.77.0.5").rows]


def test_a_voucher_that_a_guest_uses_up_is_no_edit(rig):
    vouchers = [{"_id": f"7{number}{ID[2:]}", "code": "1234567890", "duration": 60, "quota": 1} for number in range(3)]
    rig.console.overrides["stat/voucher"] = lambda request: rows(vouchers)
    assert edits(rig, vouchers.pop) == []
    assert [change[2] for change in rig.changes("kind = 'voucher'")] == ["removed"]


def test_the_secrets_of_device_management_are_hidden_and_its_switches_are_not(rig):
    secrets = dict.fromkeys(("x_api_token", "x_mgmt_key", "x_ssh_password", "x_ssh_sha512passwd"), SECRET)
    section = add_setting(rig, "mgmt", x_ssh_enabled=False, **secrets)
    assert edits(rig, lambda: section.update(x_ssh_enabled=True)) == [("attributes.x_ssh_enabled", "false", "true")]
    assert SECRET not in rig.everything()
