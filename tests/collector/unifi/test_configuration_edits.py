"""Only an edit of the configuration is a change, it is readable, and it is laid at the right door."""

import pytest

from simulator.server import Response
from simulator.unifi.network_11_upgrade import upgrade_to_11
from simulator.unifi.row_builders import add_row, add_setting, find_setting
from tests.rig import api_error, rows

ID = "77" + "0" * 22


def edits(rig):
    return rig.changes("category = 'config' AND significance <> 'upgrade'")


def first(rig, path):
    return rig.site.collections[path][0]


def test_what_the_controller_writes_into_settings_is_no_edit(rig):
    ips, mgmt = find_setting(rig.site, "ips"), find_setting(rig.site, "mgmt")
    mgmt.update(led_enabled=True, x_api_token="one", x_ssh_password="same", x_ssh_sha512passwd="salt one")
    ips.update(last_alert_id="41", dns_filters=[])
    rig.poll()
    mgmt.update(led_enabled=False, x_api_token="two", x_ssh_sha512passwd="salt two")
    ips.update(last_alert_id="42", dns_filters=[{"network_id": ID, "filter": "none", "blocked_sites": []}])
    rig.poll()
    assert edits(rig) == [("setting", "mgmt", "attributes.led_enabled", "true", "false")]


def test_what_the_controller_writes_into_other_collections_is_no_edit(rig):
    remote = add_row(rig.site, "rest/firewallgroup", "Feed", group_type="address-group", group_members=["192.0.2.1"])
    remote.update(source="dynamic", url="https://lists.example/bad.txt")
    rig.site.wlans[1]["private_preshared_keys_enabled"] = True
    rig.poll()
    remote["group_members"] = ["192.0.2.2"]
    first(rig, "rest/firewallgroup").update(source="static", short_id=4)
    first(rig, "static-dns")["cloud_template"] = {"revision_id": 2}
    rig.site.port_forwards[0].update(rx_bytes=9, rx_packets=1, lease_duration=60)
    rig.site.wlans[0].update(wlan_band="5g", short_id=1)
    rig.site.wlans[1]["x_passphrase"] = "made up by the controller"
    first(rig, "apgroups")["device_macs"].append("00:00:5e:00:53:77")
    rig.poll()
    assert edits(rig) == []
    assert rig.one("SELECT members FROM address_object WHERE name = 'Feed'") == ["192.0.2.2"]


def test_the_words_of_newer_settings_are_readable(rig):
    add_setting(rig.site, "one", radios_configuration=[{"radio": "na", "channel_width": 80}], auth="hotspot")
    add_setting(rig.site, "two", enabled_for="some", querier_mode="CUSTOM", subscription_mode="ALL")
    add_setting(
        rig.site, "three", dns_filters=[{"filter": "family", "blocked_sites": ["a.example"], "blocked_tld": ["zip"]}]
    )
    first(rig, "rest/portconf").update(stp_edge_state="enabled", multicast_router_mode="NONE")
    first(rig, "acl-rules")["ip_acl_protocol"] = "TCP"
    first(rig, "trafficrules").update(traffic_direction="TO", schedule={"mode": "ONE_TIME_ONLY", "date": "2027-03-01"})
    rig.poll()
    hidden = rig.sql(
        "SELECT name FROM internal.entity WHERE attributes LIKE '%hidden:%' "
        "AND (name IN ('one', 'two', 'three') OR kind IN ('port_profile', 'acl_rule', 'traffic_rule'))"
    )
    assert hidden == []


def test_a_field_whose_name_can_mean_a_secret_is_readable_only_as_one_of_its_words(rig):
    add_setting(rig.site, "one", auth="hunter2", code="9182736450", gateway="hunter2")
    rig.poll()
    assert not any(secret in rig.everything() for secret in ("hunter2", "9182736450"))


def test_a_stack_and_its_bundle_are_the_same_when_their_switches_become_units(rig):
    stack = first(rig, "switching/switch-stacks")
    first(rig, "switching/lags").update(type="SWITCH_STACK", members=[m | {"portIdxs": [3]} for m in stack["members"]])
    rig.console.version = "10.5.67"
    rig.poll()
    before = rig.sql("SELECT name, devices FROM switch_stack UNION ALL SELECT name, devices FROM lag")
    rig.console.version = "10.6.106"
    rig.poll()
    rig.rewrite("switch-stacks", lambda stacks: stacks[0]["units"][0].update(role="MEMBER"))
    rig.poll()
    assert rig.sql("SELECT name, devices FROM switch_stack UNION ALL SELECT name, devices FROM lag") == before
    assert (edits(rig), rig.status_of("switch_stack"), rig.status_of("lag")) == ([], ("ok", None), ("ok", None))
    rig.rewrite("switch-stacks", lambda stacks: stacks[0]["units"].pop())
    rig.poll()
    assert {change[:2] for change in edits(rig)} == {("switch_stack", "House stack")}


def test_tags_and_bundles_hold_when_the_list_of_devices_fails_or_is_short(rig):
    rig.poll()
    rig.rewrite(f"{rig.site.external_id}/devices", lambda devices: devices.clear())
    rig.poll()
    rig.console.overrides[f"{rig.site.external_id}/devices"] = api_error(400, "Invalid")
    first(rig, "device-tags")["name"] = "Renamed"
    rig.poll()
    assert [change[:3] for change in edits(rig)] == [("device_tag", "Renamed", "name")]


def save(rig, **parameters):
    """Have the system log show one save by Dana, a minute from now."""
    entry = {"id": ID, "category": "AUDIT", "key": "MADE_CHANGES_MULTIPLE_SETTINGS", "message_raw": "{ADMIN} edited"}
    entry["timestamp"] = int(rig.clock.now().timestamp() * 1000) + 60_000
    entry["parameters"] = {"ADMIN": {"id": ID, "name": "Dana"}} | parameters
    rig.console.overrides["system-log/all"] = Response.json({"data": [entry], "total_page_count": 1})


@pytest.mark.parametrize(
    ("parameters", "blamed"),
    [
        ({"SECTION": {"id": "SYSTEM"}}, [("setting",)]),
        ({"SECTION": "PORT_FORWARD"}, [("port_forward",)]),
        ({"SECTION": {"id": "FROM_THE_FUTURE"}}, []),
        ({}, []),
    ],
)
def test_a_save_explains_only_changes_in_its_section(rig, parameters, blamed):
    rig.poll()
    save(rig, **parameters)
    rig.site.port_forwards[0]["enabled"] = False
    find_setting(rig.site, "mgmt")["boot_sound"] = True
    rig.poll()
    assert len(edits(rig)) == 2
    assert rig.sql("SELECT kind FROM change WHERE actor = 'Dana'") == blamed


def test_a_save_of_a_device_has_its_mac_and_name(rig):
    switch = rig.row("devices", "Core Switch")
    save(rig, SECTION={"id": "DEVICE"}, DEVICE={"id": switch["mac"].upper(), "name": "Core Switch"})
    rig.poll()
    subject = rig.one("SELECT subject_kind, subject_key, subject_name FROM internal.event WHERE key LIKE '%/Dana/None'")
    assert subject == ("device", switch["mac"], "Core Switch")


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("rest/setting", rows([])),
        ("rest/networkconf", rows([])),
        ("rest/portforward", rows([{}])),
        ("firewall-policies", Response.json([])),
    ],
)
def test_a_route_that_answers_with_nothing_removes_nothing(rig, path, answer):
    rig.poll()
    rig.console.overrides[path] = answer
    for _ in range(3):
        rig.poll()
    assert edits(rig) == []
    assert rig.sql("FROM feed WHERE status <> 'ok' AND error SIMILAR TO '.*(is empty, though|no usable identifier).*'")


@pytest.mark.parametrize("groups", [api_error(400, "Invalid"), rows([])], ids=["failing", "empty"])
def test_legacy_rules_without_groups_are_read_when_the_groups_are_not(rig, groups):
    ports = add_row(rig.site, "rest/firewallgroup", "Web", group_type="port-group", group_members=["80"])
    rule = {"ruleset": "LAN_IN", "action": "drop", "enabled": True}
    add_row(rig.site, "rest/firewallrule", "Grouped", rule_index=2000, dst_firewallgroup_ids=[ports["_id"]], **rule)
    plain = add_row(rig.site, "rest/firewallrule", "Plain", rule_index=2001, **rule)
    rig.poll()
    rig.console.overrides["rest/firewallgroup"] = groups
    plain["enabled"] = False
    rig.poll()
    assert edits(rig) == [("firewall_rule", "Plain", "enabled", "true", "false")]


def test_a_policy_is_removed_while_the_legacy_list_is_cut(rig):
    policies = rig.site.collections["firewall-policies"]
    rig.console.overrides["rest/firewallrule"] = rows([{"name": "junk"}] * 5)
    rig.poll()
    policy = next(row for row in policies if not row["predefined"] and row["action"] == "BLOCK")
    policies.remove(policy)
    rig.poll()
    assert [change[:3] for change in edits(rig)] == [("firewall_rule", policy["name"], "removed")]


def test_a_generated_policy_follows_what_it_was_made_from_through_a_rename(rig):
    policies = rig.site.collections["firewall-policies"]
    generated = next(row for row in policies if row["predefined"]) | {"_id": "7" * 53, "index": 30_900}
    generated |= {"name": "Allow Port Forward Game", "origin_type": "port_forward", "origin_id": ID}
    policies.append(generated)
    rig.poll()
    generated["name"] = "Allow Port Forward Chess"
    rig.poll()
    upgrade_to_11(rig.console)
    rig.poll()
    assert [change[2:] for change in edits(rig)] == [("name", "Allow Port Forward Game", "Allow Port Forward Chess")]


def test_a_section_keeps_its_history_when_a_second_copy_comes_and_goes(rig):
    rig.poll()
    add_setting(rig.site, "mgmt", led_enabled=True)
    rig.poll()
    rig.site.collections["rest/setting"].pop()
    rig.poll()
    assert [change[2] for change in edits(rig)] == ["added", "removed"]
