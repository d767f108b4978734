"""What users ask, through a real stdio client, in at most two calls. Each asserts what the simulator planted."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.rig import PROGRAM


class Reply(str):
    @property
    def rows(self):
        header, *lines = [line.split("\t") for line in self.splitlines()[1:] if not line.startswith("# ")] or [[]]
        return [dict(zip(header, line, strict=True)) for line in lines]

    def pick(self, *columns):
        return [tuple(row[name] for name in columns) if columns[1:] else row[columns[0]] for row in self.rows]


@pytest.fixture(scope="module")
def session(demo_store):
    server = StdioServerParameters(command=PROGRAM, args=["--store", str(demo_store), "serve"], env={"TZ": "UTC"})
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield lambda tool, arguments: portal.call(client.call_tool, tool, arguments)


@pytest.fixture
def ask(session):
    calls = []

    def ask(tool, **arguments):
        calls.append(tool)
        reply = session(tool, arguments)
        assert not reply.is_error, reply.content
        assert len(calls) <= 2
        assert len(reply.content[0].text) < 8000
        return Reply(reply.content[0].text)

    return ask


def ago(text):
    return datetime.now(UTC) - datetime.fromisoformat(text[:19]).replace(tzinfo=UTC)


def hours_ago(text):
    return round(ago(text) / timedelta(hours=1))


def test_what_changed_since_yesterday_on_all_three_systems(ask):
    reply = ask("what_changed", since="yesterday")
    assert set(reply.pick("controller", "name", "change", "actor")) >= {
        ("home", "Plex", "outside_ports", "alex (likely)"),
        ("office", "db-servers", "members", "bob"),
        ("tower", "plex", "image_id", ""),
        ("home", "Office Switch", "reboot", ""),
    }
    assert reply.pick("category") == sorted(reply.pick("category"))
    assert len(reply.splitlines()) <= 25


def test_what_did_the_firewall_policies_look_like_days_ago_and_in_what_order(ask):
    then, now = (
        ask("inventory", kind="firewall_rule", at=at, where="policy=IoT to Internal").pick("position", "name")
        for at in ("5d", "")
    )
    assert then[2] == ("3", now[3][1])
    assert now[2] == ("3", "Allow IoT to Plex")
    assert len(then) == len(now) - 1


def test_who_edited_this_fmc_rule_and_what_did_it_say_before(ask):
    edits = ask("history", ref="staff-to-erp").pick("change", "before", "after", "actor")
    assert ("destination_ports", "tcp/8080", "tcp/8443", "carol") in edits


def test_which_nat_rules_and_forwards_were_added_removed_or_retargeted(ask):
    changes = ask("what_changed", since="30d", kind="nat_rule,port_forward").pick("name", "change")
    assert set(changes) >= {
        ("sftp-1 to sftp-public", "added"),
        ("mail-2 to mail-public", "source"),
        ("Temp SSH", "removed"),
        ("Camera viewer", "inside_ip"),
    }


def test_who_had_this_address_at_that_time(ask):
    holders = [ask("find", text="192.168.1.57", at=at, kind="client").pick("name") for at in ("5d", "1d")]
    assert holders == [["Label printer"], ["Bedroom speaker"]]


def test_which_devices_are_new_leaving_out_phones_that_rotate_their_mac(ask):
    assert ask("inventory", kind="client", where="first_seen>7d").pick("name") == ["ESP-7C41A2", "Jordans-iPhone"]
    assert ask("inventory", kind="client", where="first_seen>7d, randomized=false").pick("name") == ["ESP-7C41A2"]


def test_was_the_camera_offline_last_night_and_for_how_long(ask):
    [(began, length)] = re.findall(
        r"# Offline from \S+ \S+?\.\..*? to (.{19}).*: about (\d h)", ask("history", ref="driveway camera", since="24h")
    )
    assert (hours_ago(began), length) == (13, "2 h")


def test_which_containers_got_a_new_image_and_which_did_they_run_before(ask):
    reply = ask("what_changed", since="7d", kind="container", field="image_id")
    assert reply.pick("name", "before", "after") == [("plex", "ab0e87bca618", "45b958114068")]


def test_which_containers_and_vms_ran_before_the_reboot_and_are_stopped_now(ask):
    [rebooted] = ask("events", since="7d", text="reboot", controller="tower").pick("occurred_at")
    stopped = ask("what_changed", since=rebooted, kind="container,vm", field="state", net=True)
    assert stopped.pick("name", "before", "after") == [
        ("syncthing", "running", "exited"),
        ("Ubuntu Dev", "running", "shutoff"),
    ]


def test_did_the_controller_upgrade_alter_any_setting(ask):
    upgrades = dict(ask("events", since="7d", text="upgrade").pick("subject", "occurred_at"))
    seen = datetime.fromisoformat(upgrades["UniFi Network"])
    window = {"since": str(seen - timedelta(minutes=30)), "until": str(seen + timedelta(minutes=30))}
    reply = ask("what_changed", controller="home", field="config", **window)
    assert reply.pick("name", "change", "before", "after") == [("usg", "attributes.sip_module", "false", "true")]
    assert "2 settings came or went with a controller upgrade" in reply


def test_when_did_the_wan_address_change_and_how_often_does_it(ask):
    reply = ask("history", ref="Gateway", kind="device", field="ip")
    assert reply.pick("after") == ["203.0.113.201", "203.0.113.140", "203.0.113.87"]
    assert "ip changed 3 times, on average 2 d apart" in reply


def test_distinct_clients_per_vlan_per_day(ask):
    [query] = re.findall(r"# Example: (SELECT day, .*)", ask("schema"))
    office = [clients for vlan, clients in ask("sql", query=query).pick("vlan", "clients") if vlan == "40"]
    assert office == ["4"] * 8


def test_where_is_the_printer_connected(ask):
    assert "Office printer" in ask("find", text="printer", kind="client").pick("name")
    details = dict(ask("show", ref="Office printer").pick("field", "value"))
    assert [details[name] for name in ("connected_to", "port", "vlan", "ip")] == [
        "Office Switch",
        "1",
        "40",
        "192.168.40.12",
    ]


def test_which_aps_has_this_laptop_bounced_between(ask):
    hops = ask("history", ref="Sam's ThinkPad", since="25h", field="connected_to").pick("before", "after")
    assert set(hops) == {("Upstairs AP", "Living Room AP"), ("Living Room AP", "Upstairs AP")}


def test_which_ports_fell_to_100_mbps_and_when(ask):
    [(window, *change)] = ask("what_changed", since="7d", field="speed_mbps").pick("between", "name", "before", "after")
    assert (hours_ago(window), change) == (79, ["Core Switch port 6", "1000", "100"])


def test_which_ports_gained_errors_in_the_last_day(ask):
    assert ask("metrics", metric="errors", kind="port").pick("name", "total") == [("Core Switch port 6", "960")]


def test_did_airtime_improve_after_the_channel_changed(ask):
    [(window, radio)] = ask("history", ref="Living Room AP", field="channel").pick("between", "of")
    days = ask("metrics", metric="airtime", ref=radio.removeprefix("radio "), since="7d", step="6h").pick(
        "from", "mean"
    )
    before = [float(mean[:-1]) for start, mean in days if hours_ago(start) > hours_ago(window) + 6]
    after = [float(mean[:-1]) for start, mean in days if hours_ago(start) < hours_ago(window) - 1]
    assert min(before) > 45 > max(after)


def test_who_used_the_most_data_wired_machines_included(ask):
    [(name, total), *_] = ask("metrics", metric="traffic", since="7d").pick("name", "total")
    assert (name, float(total.removesuffix(" GB"))) == ("Tower", pytest.approx(907, rel=0.02))


def test_does_anything_need_attention(ask):
    reply = ask("overview")
    assert ("high", "disk2") in reply.pick("severity", "name")
    assert ("medium", "changes for hq-fw") in reply.pick("severity", "name")
    assert "Garage AP" not in reply.pick("name")
    assert "7 containers (5 running)" in reply


def test_when_is_the_array_full_and_which_disk_fills_first(ask):
    first, second, *_ = ask("metrics", metric="used_bytes").pick("name", "full_by")
    assert (first[0], -ago(first[1]).days) == ("disk1", pytest.approx(21, abs=1))
    assert (second[0], -ago(second[1]).days) == ("array", pytest.approx(100, abs=1))


def test_have_a_disks_temperature_or_errors_crept_up(ask):
    trends = dict(ask("metrics", ref="disk3", since="6 months").pick("metric", "trend"))
    assert float(trends["temperature_celsius"].split()[0]) == pytest.approx(1, abs=0.4)
    assert trends["errors"] == "flat"


def test_are_parity_checks_getting_slower_and_did_any_find_errors(ask):
    checks = ask("inventory", kind="parity_check").pick("duration_seconds", "errors")
    assert checks == [("57600", "0"), ("61200", "0"), ("64800", "3"), ("68400", "0"), ("72000", "0")]


def test_which_firewalls_have_undeployed_changes(ask):
    assert ask("inventory", kind="undeployed").pick("name") == ["changes for branch-fw", "changes for hq-fw"]


def test_which_devices_are_behind_on_firmware(ask):
    reply = ask("inventory", kind="device", where="firmware_available!=null")
    assert reply.pick("name", "firmware", "firmware_available") == [("Upstairs AP", "6.7.31.15618", "6.8.2.15592")]


def test_when_was_the_guest_wifi_key_last_changed_without_showing_it(ask):
    reply = ask("history", ref="Maple Guest", field="passphrase")
    [(window, value, actor)] = reply.pick("between", "after", "actor")
    # The log has its second, so there is no window between two polls.
    assert (hours_ago(window), ".." in window, value[:7], actor) == (6, False, "hidden:", "sam (likely)")
    assert "FAKE-SECRET" not in reply


def test_was_anything_opened_to_the_internet_and_closed_again(ask):
    steps, net = (
        set(ask("what_changed", since="7d", kind="port_forward", net=net).pick("name")) for net in (False, True)
    )
    assert steps - net == {"Temp SSH", "Valheim"}


def test_how_fresh_is_this_and_were_you_blind_last_night(ask):
    reply = ask("status", since="yesterday")
    assert set(reply.pick("status")) <= {"ok", "unsupported"}
    assert {failures for failures, status in reply.pick("not_ok", "status") if status == "ok"} == {"0"}
    assert "blind" not in reply
    assert re.search(r"Data is \d+ (s|min)", reply)


def test_which_rules_changed_meaning_through_an_object_inside_a_group(ask):
    [rules] = re.findall(r"# The edit of db-servers .* of 5 rules: (.*)\.", ask("what_changed", since="yesterday"))
    assert rules.startswith("web-to-db, vendor-to-db, ")
    assert rules.endswith("backup-agents (through servers < production)")


def test_which_always_on_devices_have_stopped_showing_up(ask):
    assert ask("audit", check="vanished_devices").pick("name") == ["Thermostat"]


def test_which_rule_handles_this_host_going_to_that_server_on_443(ask):
    reply = ask("check_flow", source="10.10.0.20", destination="wiki", protocol="tcp", port=443)
    assert reply.startswith("ALLOW by staff-to-wiki (rule 12 of Corporate).")
    assert "had undeployed changes" in reply.splitlines()[0]
    outward = ask("check_flow", source="10.10.0.20", destination="198.51.100.80", port=443)
    assert outward.startswith("UNDECIDED: block-games (block), temp-allow-all (allow). It depends on the application")


def test_which_rule_matched_that_flow_last_week(ask):
    now, then = (ask("check_flow", source="10.10.0.50", destination="wiki", port=443, at=at) for at in ("", "6d"))
    assert now.startswith("BLOCK by block-contractors")
    assert then.startswith("ALLOW by staff-to-wiki")
    assert "hq-fw had no undeployed changes" in then


def test_which_rules_have_had_no_hits_for_90_days(ask):
    evidence = dict(ask("audit", check="unused_rules", controller="office").pick("name", "evidence"))
    assert evidence.keys() == {"web-to-primary", "switch-telnet"}
    assert re.search(r"120 d before the count. The counts are \d+ min old", evidence["web-to-primary"])


def test_can_i_delete_this_object(ask):
    assert "is used by nothing" in ask("references", ref="old-fileserver")
    users = ask("references", ref="db-primary").pick("name", "through")
    assert ("backup-agents", "db-servers < servers < production") in users


def test_which_allow_rules_are_too_broad_unlogged_or_shadowed(ask):
    reply = ask("audit", check="broad,unlogged,shadowed", controller="office")
    assert set(reply.pick("check", "name")) == {
        ("broad_rules", "temp-allow-all"),
        ("unlogged_rules", "print-labels"),
        ("shadowed_rules", "switch-telnet"),
    }


def test_which_container_has_the_ip_that_this_forward_points_to(ask):
    paths = {name: rest for name, *rest in ask("exposure").pick("name", "inside", "workload")}
    assert paths["DNS over TLS"] == ["192.168.1.150:853", "container pihole-2 (its own address)"]


def test_which_forwards_and_nat_rules_point_at_an_address_nobody_holds(ask):
    stale = {
        name: evidence
        for kind, name, evidence in ask("audit", check="stale_addresses").pick("kind", "name", "evidence")
        if kind != "address_object"
    }
    assert stale.keys() == {"Synology Drive", "old-recorder to recorder-public"}
    assert "Old NAS, 45 d ago" in stale["Synology Drive"]


def test_what_changed_on_the_path_to_plex(ask):
    [(forward, host, workload)] = ask("exposure", text="plex", controller="home").pick("name", "host", "workload")
    changes = ask("what_changed", since="2d", ref=f"{forward},{host},{workload.split()[1]}").pick("name", "change")
    assert {("Plex", "outside_ports"), ("plex", "image_id")} <= set(changes)


def test_does_a_containers_address_collide_with_a_pool(ask):
    assert ask("audit", check="address_conflicts").pick("name") == ["pihole", "pihole-2"]


def test_what_goes_down_if_i_reboot_this_switch(ask):
    core, office = (set(ask("references", ref=name).pick("kind", "name")) for name in ("Core Switch", "Office Switch"))
    behind_the_core_only = {
        ("client", "Tower"),
        ("container", "plex"),
        ("vm", "Home Assistant"),
        ("port_forward", "Plex"),
    }
    assert behind_the_core_only <= core - office
    assert ("client", "Office printer") in core & office
    assert not {("device", "Gateway"), ("container", "handbrake")} & core


def test_which_host_objects_name_an_address_that_passed_to_another_machine(ask):
    [(name, evidence)] = ask("audit", check="reassigned_addresses").pick("name", "evidence")
    assert name == "label-printer"
    assert re.fullmatch(r"192.168.1.57 was Label printer's .* Bedroom speaker's .*", evidence)
