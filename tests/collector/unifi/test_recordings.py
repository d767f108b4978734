"""Answers recorded from real controllers, served over real HTTPS."""

import random
import re
import threading
from datetime import UTC, datetime

import pytest

from collector.unifi.vocabulary import VOCABULARY
from simulator.server import Response
from tests.rig import RECORDINGS, api_error, needs_recordings, recording, rows

pytestmark = needs_recordings

NETWORKS = {
    "mixed": {
        "self/sites": "mixed-aiounifi/self_sites.json",
        "stat/sysinfo": "mixed-aiounifi/stat_sysinfo.json",
        "stat/device": "mixed-aiounifi/stat_device.json",
        "stat/sta": "mixed-aiounifi/stat_sta.json",
        "stat/voucher": "mixed-aiounifi/stat_voucher.json",
        "stat/event": "mixed-aiounifi/stat_event.json",
        "rest/wlanconf": "mixed-aiounifi/rest_wlanconf.json",
        "rest/portforward": "mixed-aiounifi/rest_portforward.json",
        "rest/networkconf": "udr-10.5.67/rest_networkconf.json",
        "/trafficrules": "mixed-aiounifi/v2_trafficrules.json",
        "/trafficroutes": "mixed-aiounifi/v2_trafficroutes.json",
        "/firewall-policies": "mixed-aiounifi/v2_firewall-policies.json",
    },
    "cloudkey": {
        "self/sites": "unifios-6.x/self_sites.json",
        "stat/sysinfo": "unifios-6.x/stat_sysinfo.json",
        "stat/device": "cloudkey-2026/stat_device.json",
        "stat/sta": "cloudkey-2026/stat_sta.json",
        "stat/health": "cloudkey-2026/stat_health.json",
        "stat/event": "old-unpoller/events.json",
        "stat/ips/event": "old-unpoller/ids.json",
        "rest/firewallrule": "unifios-6.x/rest_firewallrule.json",
        "rest/firewallgroup": "unifios-6.x/rest_firewallgroup.json",
        "rest/usergroup": "unifios-6.x/list_usergroup.json",
    },
    "selfhosted": {
        "self/sites": "selfhosted-10.0.162/global_sites.json",
        "/apgroups": "selfhosted-10.0.162/v2_apgroups.json",
        **{
            path: f"selfhosted-10.0.162/{path.replace('/', '_')}.json"
            for path in (
                *("stat/sysinfo", "stat/health", "stat/event", "stat/alarm", "stat/ips/event"),
                *("rest/networkconf", "rest/setting", "rest/radiusprofile", "rest/usergroup", "rest/routing"),
            )
        },
    },
    "router": {
        "self/sites": "selfhosted-10.0.162/global_sites.json",
        "stat/sysinfo": "udr-10.5.67/stat_sysinfo.json",
        "stat/health": "gateway-2026-unpoller/stat-health.json",
        "wan/load-balancing/status": "gateway-2026-unpoller/wan-load-balancing-status.json",
        "rest/networkconf": "udr-10.5.67/rest_networkconf.json",
        "rest/setting": "udr-10.5.67/get_setting.json",
        "/firewall-policies": "udr-10.5.67/v2_firewall-policies.json",
        "/firewall/zone": "udr-10.5.67/v2_firewall_zone.json",
        "/static-dns": "udr7-2025/v2_static-dns.json",
        "system-log/all": "handmade/v2_system-log_all.json",
        "v1/sites": "udr7-2025/integration_sites.json",
        "/devices": "udr7-2025/integration_devices.json",
    },
}
STAND_IN_SECRETS = re.compile(r"FAKE-SECRET|<x_|<syslog_key>|<guest_token>|recorded-pppoe|sdns://|dummy-psk")
MOVING = re.compile(
    r"bytes|packets|uptime|last_seen|signal|rssi|noise|^[rt]x_rate$|retries|satisfaction|num_sta|^cpu|^mem|^hits|last_hit|^cu_|expires"
)


def load(network):
    """By path: the rows of a classic list, or the whole answer of another family."""
    payloads = {"stat/device": [], "stat/sta": [], "rest/user": []}
    for path, name in NETWORKS[network].items():
        answer = recording(name)
        payloads[path] = answer["data"] if "meta" in answer else answer
    return payloads


def poll(rig, payloads):
    """Nothing but the recordings answers."""
    rig.console.overrides = {"": api_error(404, "NotFound")}
    for path, data in payloads.items():
        rig.console.overrides[path] = rows(data) if re.match("self/|stat/|rest/", path) else Response.json(data)
    rig.poll()
    assert rig.sql("SELECT kind, error FROM feed WHERE status NOT IN ('ok', 'unsupported')") == []


def test_mixed_devices_clients_wlans_and_forwards_have_the_right_values(https_rig):
    rig = https_rig
    poll(rig, load("mixed"))
    assert rig.sql("SELECT name, mac, ip, online FROM device ORDER BY mac") == [
        ("Main Server Cabinet PDU", "00:00:00:00:00:84", "192.168.1.66", True),
        ("UniFi Switch Flex Mini", "74:ac:b9:a1:01:01", "198.51.100.1", True),
        ("78:45:58:fc:16:7d", "78:45:58:fc:16:7d", "192.168.0.138", True),
        ("USG", "78:8a:20:33:44:55", "1.2.3.4", True),
        ("ACCESS POINT AC PRO", "80:2a:a8:00:01:02", "192.168.0.4", True),
        ("Switch 8", "f0:9f:11:22:33:44", "192.168.0.8", True),
        ("Switch 16", "fc:ec:da:11:22:33", "192.168.0.57", True),
        ("Plug", "fc:ec:da:76:4f:5f", "192.168.0.189", True),
    ]
    assert rig.sql("SELECT type, model, firmware, uplink, uplink_port FROM device ORDER BY mac") == [
        ("power", "USPPDUP", "5.76.7.13442", "00:00:00:00:00:83", 1),
        ("switch", "USMINI", "1.8.4.674", "fc:ec:00:11:22:33", 13),
        ("power", "UP6", "2.2.1.511", "78:45:58:87:93:16", None),
        ("gateway", "UGW3", "4.4.44.5213844", None, None),
        ("access_point", "U7PG2", "4.0.69.10871", "Switch 8", 6),
        ("switch", "US8", "4.0.66.10832", "USG", None),
        ("switch", "US16P150", "4.0.66.10832", "Switch 8", 5),
        ("power", "UP1", "2.2.1.511", "78:45:58:87:93:16", None),
    ]
    assert rig.sql("SELECT name, mac, ip, online, ssid, connected_to, port, fixed_ip FROM client ORDER BY mac") == [
        ("Client 1", "00:00:00:00:00:01", "192.168.0.1", True, "SSID", "ACCESS POINT AC PRO", None, None),
        ("camera-acccde123456", "ac:cc:de:12:34:56", "192.168.0.2", True, None, "Switch 16", 3, None),
    ]
    assert rig.sql("SELECT name, enabled, security, guest, hidden, attributes->>'wpa_mode' FROM wlan ORDER BY 1") == [
        ("SSID 1", True, "wpa_personal", False, False, "wpa2"),
        ("SSID 2", False, "wpa_personal", True, True, "wpa2"),
    ]
    assert rig.sql(
        "SELECT name, enabled, protocol, wan, outside_ports, inside_ip, inside_ports, allowed_from FROM port_forward"
    ) == [("New port forward", True, "tcp_udp", "wan", "12345", "10.0.0.2", "23456", None)]
    assert rig.sql("SELECT name, purpose, vlan, subnet, gateway_ip, dhcp_enabled FROM network ORDER BY 1") == [
        ("Default", "lan", None, "192.168.1.0/24", "192.168.1.1", True),
        ("WAN", "wan", None, None, None, False),
    ]
    assert rig.one("SELECT name, version, timezone FROM system") == ("UDMP", "7.4.162", "Europe/Stockholm")
    assert rig.one("SELECT cpu_percent, memory_percent, clients FROM device_sample WHERE name = 'USG'") == (0, 25, 20)


def test_a_cloudkeys_clients_all_arrive_though_their_addresses_were_scrubbed(https_rig):
    rig, payloads = https_rig, load("cloudkey")
    poll(rig, payloads)
    assert rig.sql("SELECT model, firmware, ip FROM device ORDER BY mac") == [
        ("U7PG2", "6.8.2.15592", None),
        ("UAPA6A9", "8.6.11.18870", None),
        ("US16P150", "7.4.1.16850", None),
        ("USMINI", "10.121.30.7", None),
    ]
    assert rig.sql("SELECT mac, wired, online FROM client ORDER BY mac") == sorted(
        (row["mac"], row["is_wired"], True) for row in payloads["stat/sta"]
    )
    assert rig.one("SELECT count(network_key), count(first_seen), count(*) FILTER (randomized) FROM client") == (
        23,
        24,
        0,
    )
    for client in payloads["stat/sta"]:
        for counter in client.keys() & {"rx_bytes", "wired-rx_bytes"}:
            client[counter] += 1000
    poll(rig, payloads)
    assert rig.sql(
        "SELECT wired, count(rx_bytes), sum(rx_bytes) FROM client_sample JOIN client USING (key) GROUP BY 1 ORDER BY 1"
    ) == [(False, 16, 16000), (True, 6, 6000)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("uap", ("wap-lower", "access_point", "4.0.42.10433", None)),
        ("ugw", ("gateway", "gateway", "4.4.41.5193700", None)),
        ("usw", ("switch", "switch", "4.0.42.10433", "32768")),
        ("pdu", ("USP-Pro-PDU", "power", "6.2.5.13675", "32768")),
    ],
)
def test_devices_of_old_versions_are_read(https_rig, name, expected):
    poll(https_rig, load("selfhosted") | {"stat/device": [recording(f"old-unpoller/{name}.json")]})
    assert https_rig.one("SELECT name, type, firmware, attributes->>'stp_priority' FROM device") == expected
    assert not STAND_IN_SECRETS.search(https_rig.everything())


def disturbed(value, rng, has_counters, name=""):
    """Counters moved, every list and object shuffled, and numbers and digits swapped for each other."""
    if isinstance(value, dict):
        return {key: disturbed(value[key], rng, has_counters, key) for key in rng.sample(list(value), len(value))}
    if isinstance(value, list):
        return [disturbed(item, rng, has_counters, name) for item in rng.sample(value, len(value))]
    if type(value) in (int, float):
        moves = has_counters and MOVING.search(name) and name != "min_rssi"
        return value + rng.randint(1, 300) if moves else str(value)
    return int(value) if isinstance(value, str) and re.fullmatch("[1-9][0-9]{0,8}", value) else value


@pytest.mark.parametrize("network", NETWORKS)
def test_noise_records_nothing_and_no_secret_is_kept(https_rig, network, capsys):
    rig, payloads = https_rig, load(network)
    poll(rig, payloads)
    for seed in range(3):
        poll(rig, disturbed(payloads, random.Random(seed), has_counters=network != "selfhosted"))
    assert rig.changes() == []
    assert rig.sql("FROM internal.closed_version") == []
    assert not STAND_IN_SECRETS.search(rig.everything() + capsys.readouterr().err)


def leaves(holder):
    for name, value in list(holder.items()):
        yield from leaves(value) if isinstance(value, dict) else [(holder, name, value)]


@pytest.mark.parametrize(
    ("network", "path"),
    [
        *(("mixed", path) for path in ("rest/wlanconf", "rest/portforward", "rest/networkconf")),
        *(("mixed", path) for path in ("/firewall-policies", "/trafficrules", "/trafficroutes")),
        ("cloudkey", "rest/firewallrule"),
        ("cloudkey", "rest/firewallgroup"),
        ("router", "/static-dns"),
        ("selfhosted", "rest/radiusprofile"),
    ],
)
def test_an_edit_to_any_recorded_field_is_exactly_one_change(rig, network, path):
    payloads = load(network)
    payloads = {name: payloads.get(name, []) for name in ("self/sites", "rest/firewallgroup", path)}
    poll(rig, payloads)
    edited = {}
    for holder, name, value in leaves(payloads[path][-1 if path == "rest/networkconf" else 0]):
        written_by_the_controller = ("_id", "site_id", "external_id", "index", "rule_index", "predefined", "x_iapp_key")
        if name in written_by_the_controller or name.startswith("attr_"):
            continue
        others = {bool: not value, int: 77, list: [{"type": "x"}] if name == "target_devices" else ["x"]}
        holder[name] = others.get(type(value), "AAAA" if name == "record_type" else f"{value}x")
        rig.console.overrides[path] = Response.json({"meta": {"rc": "ok"}, "data": payloads[path]})
        rig.clock.advance(minutes=5)
        edited[rig.clock.now()] = name
        rig.poller.poll()
    rig.writer.publish()
    changes = dict(rig.sql("SELECT observed_at, count(*) FROM change GROUP BY 1"))
    assert {name: changes.get(at) for at, name in edited.items()} == dict.fromkeys(edited.values(), 1)
    assert len(edited) >= 3


def test_ports_radios_wans_rules_vouchers_and_old_events_have_the_right_values(https_rig):
    rig = https_rig
    poll(rig, load("mixed"))
    assert rig.one(
        "SELECT label, enabled, up, speed_mbps, full_duplex, is_uplink, stp_state, poe_mode FROM port "
        "WHERE device = 'Switch 16' AND number = 1"
    ) == ("Port 1", True, True, 1000, True, True, "forwarding", "auto")
    assert rig.one("SELECT device, channel, tx_power_dbm, status FROM radio WHERE band = '2.4 GHz'") == (
        "ACCESS POINT AC PRO",
        1,
        6,
        "run",
    )
    assert rig.one("SELECT airtime_percent, own_airtime_percent, clients FROM radio_sample WHERE key LIKE '%ng'") == (
        21,
        20,
        3,
    )
    assert rig.one("SELECT name, device, up, active, ip, speed_mbps FROM wan WHERE active") == (
        "WAN",
        "USG",
        True,
        True,
        "1.2.3.4",
        1000,
    )
    assert rig.one("SELECT name, position, action, ip_version, other_conditions, generated FROM firewall_rule") == (
        "Allow internal to IoT",
        1,
        "allow",
        "both",
        ["schedule"],
        False,
    )
    assert rig.sql("SELECT name, action, enabled, matches, applies_to FROM traffic_rule ORDER BY 1") == [
        ("Test 1", "block", True, "internet", ["Client 1"]),
        ("Test 2", "block", False, "ip", ["5a32aa4ee4b047ede36a85a8"]),
    ]
    assert rig.one("SELECT enabled, attributes->>'$.domains[0].domain' FROM policy_route WHERE matches = 'domain'") == (
        True,
        "example.com",
    )
    assert rig.one("SELECT count(*) FROM policy_route") == 3
    assert rig.sql("SELECT epoch(created_at), created_by, minutes, quota, used, status FROM voucher ORDER BY 1") == [
        (1638342818, "Admin", 5184000, 0, 2, "used_multiple"),
        (1643826851, "Admin", 480, 1, 0, "valid_one"),
    ]
    assert "0000000001" not in repr(rig.sql("FROM voucher"))
    assert rig.sql("SELECT type, severity FROM event WHERE subject = 'Switch 16' ORDER BY occurred_at") == [
        ("evt_sw_restartedunknown", "warning"),
        ("evt_sw_lost_contact", "warning"),
        ("evt_sw_connected", "info"),
        ("evt_sw_upgraded", "info"),
    ]
    assert rig.one("SELECT count(*), min(occurred_at)::VARCHAR FROM event") == (8, "2020-04-24 18:28:47+00")


def test_a_legacy_firewall_and_ips_alerts_have_the_right_values(https_rig):
    rig = https_rig
    poll(rig, load("cloudkey"))
    assert rig.one("SELECT name, policy, position, model, action, enabled, logged, sources FROM firewall_rule") == (
        "Blocked Group",
        "WAN_IN",
        1,
        "legacy",
        "block",
        True,
        True,
        ["Block_Group"],
    )
    assert rig.one("SELECT model FROM firewall") == "legacy"
    assert rig.sql("SELECT name, len(members), value[:26] FROM address_object ORDER BY 1") == [
        ("Block_Group", 77, "198.51.100.10, 198.51.100."),
        ("testGroup", 1, "2001:db8::9ee"),
    ]
    assert [row["name"] for row in rig.answer("find", text="198.51.100.50").rows] == ["Block_Group"]
    assert rig.one("SELECT name, download_kbps, upload_kbps FROM user_group") == ("test", None, None)
    assert rig.sql("SELECT name, status, devices FROM health WHERE status <> 'unknown' ORDER BY 1") == [
        ("lan", "ok", 3),
        ("wlan", "ok", 9),
    ]
    assert rig.one("SELECT count(*), count(DISTINCT device_key) FROM port") == (25, 3)
    assert rig.sql("SELECT severity, attributes->>'dest_port' FROM event WHERE type LIKE '%ips%' ORDER BY 1") == [
        ("error", "80"),
        ("warning", "36881"),
    ]


def test_settings_and_profiles_have_the_right_values(https_rig):
    rig = https_rig
    poll(rig, load("selfhosted"))
    assert rig.one("SELECT count(*) FROM setting") == 29
    assert rig.one("SELECT attributes->>'ips_mode' FROM setting WHERE name = 'ips'") == "disabled"
    assert rig.one("SELECT attributes->>'ntp_server_1' FROM setting WHERE name = 'ntp'") == "0.ubnt.pool.ntp.org"
    assert rig.one("SELECT name, uses_gateway, attributes->>'$.auth_servers[0].ip' FROM radius_profile") == (
        "Default",
        True,
        "192.168.1.1",
    )
    assert rig.one("SELECT name, devices FROM ap_group") == ("All APs", [])
    assert rig.one("SELECT network, size, online, reserved FROM dhcp_pool") == ("Default", 249, 0, 0)
    assert [rig.status_of(kind)[0] for kind in ("route", "event")] == ["ok", "ok"]


def test_a_zone_firewall_two_wans_and_the_system_log_have_the_right_values(https_rig):
    rig, payloads = https_rig, load("router")
    [device] = payloads["/devices"]["data"][:1]
    tag = {"id": "0a1b2c3d-0000-4000-8000-000000000001", "name": "Tag", "deviceIds": [device["id"]]}
    poll(rig, payloads | {"/device-tags": {"offset": 0, "count": 1, "totalCount": 1, "data": [tag]}})
    assert rig.one("SELECT devices FROM device_tag") == [device["macAddress"]]
    assert rig.one("SELECT model FROM firewall") == "zone"
    assert rig.one(
        "SELECT count(*), count(DISTINCT (policy, position)), count(*) FILTER (action = 'allow'), "
        "count(*) FILTER (name = 'Allow All Traffic'), bool_and(generated) FROM firewall_rule"
    ) == (86, 86, 52, 19, True)
    zones = {zone["_id"]: zone["name"] for zone in payloads["/firewall/zone"]}
    in_order = sorted(
        (
            " to ".join(zones[policy[side]["zone_id"]] for side in ("source", "destination")),
            policy["index"],
            policy["name"],
        )
        for policy in payloads["/firewall-policies"]
    )
    assert rig.sql("SELECT policy, name FROM firewall_rule ORDER BY policy, position") == [
        (pair, name) for pair, _, name in in_order
    ]
    assert rig.one("SELECT protocol, destination_ports FROM firewall_rule WHERE '51820' IN destination_ports") == (
        "udp",
        ["51820"],
    )
    assert rig.one("SELECT max(total_hits) FROM firewall_rule_sample") == max(
        policy.get("hits", 0) for policy in payloads["/firewall-policies"]
    )
    assert rig.one("SELECT networks, built_in FROM zone WHERE name = 'External'") == (["WAN"], True)
    assert rig.sql("SELECT key, name, active FROM wan ORDER BY 1") == [
        ("WAN", "Example ISP", True),
        ("WAN2", "Internet 2", False),
    ]
    assert rig.one("SELECT latency_ms, availability_percent FROM wan_sample WHERE key = 'WAN'") == (9, 100)
    assert rig.one("SELECT download_mbps, upload_mbps FROM health_sample WHERE key = 'www'") == (999, 1017)
    assert rig.one("SELECT type, value, enabled FROM dns_record WHERE name = 'testhost1.local'") == (
        "A",
        "192.168.100.1",
        True,
    )
    assert rig.one("SELECT name, attributes->>'state' FROM setting") == ("doh", "custom")
    assert rig.sql("SELECT severity, subject, message FROM event ORDER BY occurred_at") == [
        (
            "warning",
            "Lab-Camera",
            "Lab-Camera was blocked from accessing 198.51.100.24 by the block cameras to external Firewall Policy.",
        ),
        ("error", "Lab-Gateway", "A network intrusion attempt from Lab-Host to 198.51.100.99 has been detected."),
        ("info", "Lab-Phone", "Lab-Phone has connected to Lab-AP."),
        ("info", None, "(unknown) did something to 198.51.100.7."),
    ]


def test_a_recorded_report_fills_in_an_access_points_past(https_rig):
    rig, payloads = https_rig, load("cloudkey")
    # The recording's MACs were all scrubbed to one text, so one row of each hour is given to a recorded device.
    hours = {
        row["time"]: row | {"ap": "00:00:5e:00:53:01"}
        for row in recording("cloudkey-2026/stat_report_hourly_ap.json")["data"]
    }
    rig.clock.advance_to(datetime.fromtimestamp(max(hours) / 1000 + 7200, UTC))
    poll(
        rig,
        payloads
        | {
            "stat/report/hourly.ap": list(hours.values()),
            "daily.ap": {"meta": {"rc": "ok"}, "data": []},
            "5minutes.ap": {"meta": {"rc": "ok"}, "data": []},
        },
    )
    assert rig.one("SELECT count(*), sum(bytes), max(clients) FROM device_sample WHERE seconds = 3600") == (
        len(hours),
        sum(round(row["bytes"]) for row in hours.values()),
        max(row["num_sta"] for row in hours.values()),
    )


def test_faults_over_https_remove_nothing_and_show_in_status(https_rig):
    rig, release = https_rig, threading.Event()
    poll(rig, load("mixed"))
    whole = (RECORDINGS / "mixed-aiounifi/stat_device.json").read_bytes()
    rig.console.overrides |= {
        "stat/device": Response(200, whole[: len(whole) // 2]),
        "stat/sta": lambda request: release.wait(60) and rows([]),
        "rest/wlanconf": Response.html("<!doctype html><title>Sign in</title>"),
        "rest/portforward": Response.json({"meta": {"rc": "error", "msg": "api.err.Invalid"}, "data": []}),
    }
    rig.poll()
    rig.poll()
    release.set()
    failing = {row["kind"]: row["things"] for row in rig.answer("status").rows if row["status"] == "failed"}
    assert failing == {"device": 8, "port": 37, "radio": 2, "wan": 2, "client": 2, "wlan": 2, "port_forward": 1}
    assert rig.changes() == []


def defined_fields(definition):
    for name, pattern in definition.items():
        inner = pattern[0] if isinstance(pattern, list) and pattern else pattern
        yield from defined_fields(inner) if isinstance(inner, dict) else [(name, str(inner))]


@pytest.mark.parametrize(
    "collection",
    [
        "Device",
        "DynamicDNS",
        "FirewallRule",
        "NetworkConf",
        "PortConf",
        "PortForward",
        "Setting",
        "WlanConf",
    ],
)
def test_the_vendors_enumerations_are_readable_and_its_secrets_are_not(collection):
    fields = list(defined_fields(recording(f"field-definitions-9.5.21/{collection}.json")))
    enumerations = {
        name for name, pattern in fields if re.fullmatch(r"[\w-]+(\|[\w-]+)+", pattern) and "true" not in pattern
    }
    secrets = {name for name, _ in fields if re.search(r"^x_|(password|psk|pin|preshared_key|configuration)$", name)}
    assert enumerations
    assert enumerations - VOCABULARY.harmless <= {"code", "key", "auth", "gateway"}
    assert not secrets & VOCABULARY.harmless


def test_the_recorded_zone_policies_give_the_verdicts_of_a_new_site(https_rig):
    rig, payloads = https_rig, load("router")
    networks, zones = payloads["rest/networkconf"], {zone["name"]: zone for zone in payloads["/firewall/zone"]}
    # The recording has policies for these zones, and for an isolated network, but no network in them.
    for zone, subnet in {"Dmz": "10.1.0.1/24", "Hotspot": "10.2.0.1/24", "Internal": "203.0.113.1/24"}.items():
        networks.append(networks[0] | {"_id": f"{len(networks):024x}", "name": f"In {zone}", "ip_subnet": subnet})
        zones[zone]["network_ids"].append(networks[-1]["_id"])
    poll(rig, payloads)
    for source, destination, protocol, port, verdict in (
        ("Default", "internet", "", 0, "ALLOW by Allow All Traffic (rule 2 of Internal to External)"),
        ("internet", "Default", "", 0, "BLOCK by Block All Traffic (rule 3 of External to Internal)"),
        ("internet", "192.168.1.1", "udp", 51820, "ALLOW by Allow WireGuard VPNs"),
        ("internet", "192.168.1.1", "tcp", 51820, "BLOCK by Block All Traffic"),
        ("Default", "In Dmz", "tcp", 22, "ALLOW by Allow All Traffic (rule 2 of Internal to Dmz). On"),
        ("In Dmz", "Default", "tcp", 22, "BLOCK by Block All Traffic (rule 2 of Dmz to Internal)"),
        ("In Internal", "Default", "", 0, "BLOCK by Isolated Networks"),
        ("In Hotspot", "Default", "udp", 53, "ALLOW by Allow Public DNS"),
        ("In Hotspot", "Default", "tcp", 80, "BLOCK by "),
        (
            "In Hotspot",
            "8.8.8.8",
            "tcp",
            80,
            "UNDECIDED: Block Unauthorized Traffic (block), Allow All Traffic (allow)",
        ),
        ("In Hotspot", "10.2.0.1", "udp", 67, "UNDECIDED: Allow DHCP (allow), Block All Traffic (block). To narrow"),
    ):
        reply = rig.ask("check_flow", source=source, destination=destination, protocol=protocol, port=port)
        assert reply.startswith(verdict), reply
    reply = rig.ask("check_flow", source="Default", destination="In Internal", port=22)
    assert re.match("ALLOW .* replies are blocked by Isolated Networks", reply)
    assert rig.answer("audit", check="rules").rows == []
