"""Shapes of configuration that people have reported from real controllers, with invented names and values."""

import json

import pytest

from simulator.unifi.row_builders import add_row

ID = "77" + "0" * 22


def attributes(rig, kind, name):
    return json.loads(rig.one(f"SELECT attributes::JSON FROM {kind} WHERE name = ?", name))


def add_policy(rig, source=None, destination=None):
    zones = {zone["name"]: zone["_id"] for zone in rig.site.collections["firewall/zone"]}
    anything = {"matching_target": "ANY", "port_matching_type": "ANY"}
    policy = {"_id": ID, "name": "Reported", "action": "BLOCK", "enabled": True, "predefined": False, "index": 10_900}
    policy |= {"protocol": "tcp", "ip_version": "BOTH", "schedule": {"mode": "ALWAYS"}}
    policy["source"] = anything | {"zone_id": zones["Internal"]} | (source or {})
    policy["destination"] = anything | {"zone_id": zones["External"]} | (destination or {})
    rig.site.collections["firewall-policies"].append(policy)
    return policy


def edits(rig, edit):
    rig.poll()
    edit()
    rig.poll()
    assert rig.sql("SELECT kind, error FROM feed WHERE status NOT IN ('ok', 'unsupported')") == []
    return [change[2:] for change in rig.changes("category = 'config'")]


def test_numbers_of_a_wan_may_be_empty_or_text(rig):
    [wan] = (network for network in rig.site.networks if network["purpose"] == "wan")
    wan.update(wan_vlan="", wan_egress_qos="", wan_dhcpv6_pd_size=58)
    assert edits(rig, lambda: wan.update(wan_vlan="7", wan_dhcpv6_pd_size="58")) == [("attributes.wan_vlan", None, "7")]


@pytest.mark.parametrize(
    ("port", "ports"), [("8443,8008", ["8008", "8443"]), ("32768-61000", ["32768-61000"]), (53, ["53"])]
)
def test_a_policys_port_is_a_list_a_range_or_a_number(rig, port, ports):
    add_policy(rig, destination={"port_matching_type": "SPECIFIC", "port": port})
    rig.poll()
    assert rig.one("SELECT destination_ports FROM firewall_rule WHERE name = 'Reported'") == ports


def test_a_policy_with_an_address_group_has_no_addresses_of_its_own(rig):
    group = add_row(rig.site, "rest/firewallgroup", "Bad", group_type="address-group", group_members=["192.0.2.9"])
    side = {"matching_target": "IP", "matching_target_type": "OBJECT", "ip_group_id": group["_id"], "ips": []}
    add_policy(rig, destination=side)
    rig.poll()
    assert rig.one("SELECT destinations FROM firewall_rule WHERE name = 'Reported'") == ["Bad"]


def test_a_group_of_domains_is_used_by_the_policy_that_names_it(rig):
    group = add_row(
        rig.site, "rest/firewallgroup", "Resolvers", group_type="domain-group", group_members=["dns.example"]
    )
    side = {"matching_target": "WEB", "matching_target_type": "OBJECT", "web_domains": [], "web_group_id": group["_id"]}
    add_policy(rig, destination=side | {"web_matching_type": "CUSTOM"})
    assert edits(rig, lambda: group["group_members"].append("doh.example"))[0][0] == "members"
    assert "Reported" in rig.ask("references", ref="Resolvers")
    assert "Resolvers" not in [finding["name"] for finding in rig.answer("audit").rows]


def test_a_policy_may_match_by_mac_or_by_interface_id(rig):
    add_policy(
        rig, {"matching_target": "MAC", "macs": ["00:00:5E:00:53:77"]}, {"matching_target": "IID", "iid": "::7/::ff"}
    )
    rig.poll()
    stored = rig.one("SELECT sources, other_conditions FROM firewall_rule WHERE name = 'Reported'")
    assert stored == (["00:00:5e:00:53:77"], ["destination_iid"])
    assert attributes(rig, "firewall_rule", "Reported")["destination"]["iid"] == "::7/::ff"


def test_a_forwarded_domain_shows_its_server(rig):
    record = {"_id": ID, "key": "corp.example", "record_type": "NS", "value": "10.0.0.1", "enabled": True}
    rig.site.collections["static-dns"].append(record)
    rig.poll()
    assert rig.one("SELECT type, value FROM dns_record WHERE name = 'corp.example'") == ("NS", "10.0.0.1")


def test_an_old_forward_without_a_switch_is_read(rig):
    forward = {"_id": ID, "name": "Files", "fwd": "192.168.1.3", "src": "any", "proto": "tcp"}
    rig.site.port_forwards.append(forward | {"dst_port": "8021", "fwd_port": "21"})
    rig.poll()
    assert rig.one("SELECT outside_ports, inside_ports FROM port_forward WHERE name = 'Files'") == ("8021", "21")


def test_a_traffic_rule_needs_no_description(rig):
    rule = {"_id": ID, "action": "BLOCK", "enabled": True, "matching_target": "INTERNET"}
    rig.site.collections["trafficrules"].append(rule | {"target_devices": [{"type": "ALL_CLIENTS"}]})
    rig.poll()
    assert rig.one("SELECT action, applies_to FROM traffic_rule WHERE key = ?", ID) == ("block", ["all_clients"])


def test_opening_a_forward_on_every_wan_is_one_change(rig):
    forward = rig.site.port_forwards[0]

    def edit():
        del forward["destination_ip"]
        every = [{"destination_ip": "any", "interface": wan} for wan in ("wan", "wan2")]
        forward.update(pfwd_interface="all", destination_ips=every)

    assert edits(rig, edit) == [("wan", "wan", "all")]


def test_a_source_nat_rule_is_readable(rig):
    unused = {"firewall_group_ids": [], "invert_address": False, "invert_port": False}
    rule = {"_id": ID, "description": "Out", "type": "SNAT", "enabled": False, "exclude": False, "rule_index": 0}
    rule |= {"ip_address": "192.0.2.6", "ip_version": "IPV4", "protocol": "all", "setting_preference": "manual"}
    rule["source_filter"] = unused | {"filter_type": "NONE"}
    rule["destination_filter"] = unused | {"filter_type": "ADDRESS_AND_PORT", "address": "10.1.9.5"}
    rig.site.collections["nat"].append(rule)
    rig.poll()
    stored = rig.one("SELECT type, source, destination, translated_ip FROM nat_rule WHERE name = 'Out'")
    assert stored == ("snat", None, "10.1.9.5", "192.0.2.6")
    assert "hidden:" not in str(attributes(rig, "nat_rule", "Out"))


def test_rates_and_broadcasters_that_the_controller_picks_are_no_edit(rig):
    wlan = rig.site.wlans[0]
    wlan.update(minrate_setting_preference="auto", minrate_ng_data_rate_kbps=0, bc_filter_enabled=False)
    picked = {"minrate_ng_data_rate_kbps": 1000, "bc_filter_list": ["00:00:5e:00:53:01"]}
    assert edits(rig, lambda: wlan.update(picked)) == []


def test_rates_and_broadcasters_that_are_set_by_hand_are_compared(rig):
    wlan = rig.site.wlans[0]
    wlan.update(minrate_setting_preference="manual", minrate_ng_data_rate_kbps=1000, bc_filter_enabled=True)
    chosen = {"minrate_ng_data_rate_kbps": 6000, "bc_filter_list": ["00:00:5e:00:53:01"]}
    assert len(edits(rig, lambda: wlan.update(chosen))) == 2


def test_ipv6_defaults_that_a_save_adds_to_a_network_without_ipv6_are_no_edit(rig):
    network = rig.row("networks", "Default")
    defaults = {"ipv6_ra_enabled": True, "ipv6_ra_priority": "high", "ipv6_pd_start": "::2", "ipv6_pd_stop": "::7d1"}
    found = edits(rig, lambda: network.update(defaults, domain_name="lan.example"))
    assert found == [("attributes.domain_name", "home.arpa", "lan.example")]


def test_taking_away_a_profiles_native_network_is_seen(rig):
    profile = rig.site.collections["rest/portconf"][0]
    [(field, _, new)] = edits(rig, lambda: profile.update(native_networkconf_id=""))
    assert (field, new) == ("network", None)


def test_emptying_the_macs_of_an_acl_rule_is_seen(rig):
    rule = rig.site.collections["acl-rules"][0]
    rule["traffic_source"] = {"type": "CLIENT_MAC", "specific_mac_addresses": ["00:00:5e:00:53:77"]}
    found = edits(rig, lambda: rule["traffic_source"].update(specific_mac_addresses=[]))
    assert found == [("attributes.traffic_source.specific_mac_addresses", '["00:00:5e:00:53:77"]', None)]


def test_a_radios_width_may_turn_from_a_number_into_text(rig):
    radio = next(device for device in rig.site.devices if device.get("radio_table"))["radio_table"][0]
    radio.update(channel="auto", ht=160, tx_power_mode="auto")
    [(_, old, new)] = edits(rig, lambda: radio.update(ht="160", tx_power_mode="low"))
    assert (old, new) == ("auto", "low")


def test_a_content_filter_shows_its_categories_and_sites(rig):
    lists = {"categories": ["ADVERTISEMENT"], "safe_search": ["GOOGLE"], "block_list": ["games.example"]}
    rig.site.collections["content-filtering"].append(
        {"_id": ID, "name": "Kids", "enabled": True, "client_macs": ["00:00:5e:00:53:77"], **lists}
    )
    rig.poll()
    assert lists.items() <= attributes(rig, "content_filter", "Kids").items()


def test_a_networks_switches_may_be_text(rig):
    network = rig.row("networks", "Default")
    as_text = {name: str(value).lower() for name, value in network.items() if isinstance(value, bool)}
    assert edits(rig, lambda: network.update(as_text)) == []
    assert rig.one("SELECT dhcp_enabled, vlan FROM network WHERE name = 'Default'") == (True, None)


def test_a_clients_block_may_be_text(rig):
    record = rig.row("users", "Driveway camera")
    record["blocked"] = "false"
    assert edits(rig, lambda: record.update(blocked="true")) == [("blocked", "false", "true")]


def test_a_route_by_an_interface_has_no_next_hop_or_distance(rig):
    route = {"static-route_interface": rig.row("networks", "Default")["_id"], "static-route_type": "interface-route"}
    route |= {"static-route_network": "192.168.2.0/24", "gateway_type": "default", "type": "static-route"}
    add_row(rig.site, "rest/routing", "Annex", enabled=True, **route)
    rig.poll()
    assert rig.one("SELECT interface, next_hop, distance FROM route WHERE name = 'Annex'") == ("Default", None, None)


def test_an_account_may_have_a_network_and_an_empty_vlan(rig):
    network = rig.row("networks", "Default")["_id"]
    account = add_row(rig.site, "rest/account", "Printer", x_password="hunter2", vlan="", networkconf_id=network)
    assert edits(rig, lambda: account.update(vlan="30")) == [("vlan", None, "30")]


def test_what_a_radio_reports_of_its_abilities_is_no_edit(rig):
    radio = next(device for device in rig.site.devices if device.get("radio_table"))["radio_table"][0]
    radio.update(channel=0, has_restricted_channels=False, current_antenna_gain=0, radio_caps2=31)
    assert edits(rig, lambda: radio.update(has_restricted_channels=True, current_antenna_gain=4, radio_caps2=63)) == []
