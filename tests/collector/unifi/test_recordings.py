"""Answers recorded from real controllers, served over real HTTPS."""

import copy
import random
import re
import threading

import pytest

from collector.unifi.vocabulary import VOCABULARY
from simulator.server import Response
from tests.rig import RECORDINGS, needs_recordings, recording, rows

pytestmark = needs_recordings

NETWORKS = {
    "mixed": {
        "self/sites": "mixed-aiounifi/self_sites.json",
        "stat/sysinfo": "mixed-aiounifi/stat_sysinfo.json",
        "stat/device": "mixed-aiounifi/stat_device.json",
        "stat/sta": "mixed-aiounifi/stat_sta.json",
        "rest/wlanconf": "mixed-aiounifi/rest_wlanconf.json",
        "rest/portforward": "mixed-aiounifi/rest_portforward.json",
        "rest/networkconf": "udr-10.5.67/rest_networkconf.json",
    },
    "cloudkey": {
        "self/sites": "unifios-6.x/self_sites.json",
        "stat/sysinfo": "unifios-6.x/stat_sysinfo.json",
        "stat/device": "cloudkey-2026/stat_device.json",
        "stat/sta": "cloudkey-2026/stat_sta.json",
    },
    "selfhosted": {
        "self/sites": "selfhosted-10.0.162/global_sites.json",
        "stat/sysinfo": "selfhosted-10.0.162/stat_sysinfo.json",
        "rest/networkconf": "selfhosted-10.0.162/rest_networkconf.json",
    },
}
STAND_IN_SECRETS = re.compile(r"FAKE-SECRET|<x_|<syslog_key>|<guest_token>|recorded-pppoe|sdns://|dummy-psk")
MOVING = re.compile(r"bytes|packets|uptime|last_seen|signal|rssi|noise|_rate$|retries|satisfaction|num_sta|^cpu|^mem")


def load(network):
    payloads = {path: [] for path in ("stat/device", "stat/sta", "rest/user", "rest/wlanconf", "rest/portforward")}
    payloads["rest/networkconf"] = []
    return payloads | {path: recording(name)["data"] for path, name in NETWORKS[network].items()}


def poll(rig, payloads):
    rig.console.overrides |= {path: rows(data) for path, data in payloads.items()}
    rig.poll()


def test_mixed_devices_clients_wlans_and_forwards_have_the_right_values(https_rig):
    rig = https_rig
    poll(rig, load("mixed"))
    assert rig.sql("SELECT DISTINCT status FROM poll") == [("ok",)]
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
    assert rig.sql("SELECT DISTINCT status FROM poll") == [("ok",)]
    assert rig.sql("SELECT model, firmware, ip FROM device ORDER BY mac") == [
        ("U7PG2", "6.8.2.15592", None),
        ("UAPA6A9", "8.6.11.18870", None),
        ("US16P150", "7.4.1.16850", None),
        ("USMINI", "10.121.30.7", None),
    ]
    assert rig.sql("SELECT mac, wired, online FROM client ORDER BY mac") == sorted(
        (row["mac"], row["is_wired"], True) for row in payloads["stat/sta"]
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
    poll(https_rig, {"stat/device": [recording(f"old-unpoller/{name}.json")]})
    assert https_rig.one("SELECT name, type, firmware, attributes->>'stp_priority' FROM device") == expected
    assert not STAND_IN_SECRETS.search(https_rig.everything())


def disturbed(value, rng, name=""):
    """Counters moved, every list and object shuffled, and numbers and digits swapped for each other."""
    if isinstance(value, dict):
        return {key: disturbed(value[key], rng, key) for key in rng.sample(list(value), len(value))}
    if isinstance(value, list):
        return [disturbed(item, rng, name) for item in rng.sample(value, len(value))]
    if type(value) in (int, float):
        return value + rng.randint(1, 300) if MOVING.search(name) and name != "min_rssi" else str(value)
    return int(value) if isinstance(value, str) and re.fullmatch("[1-9][0-9]{0,8}", value) else value


@pytest.mark.parametrize("network", NETWORKS)
def test_noise_records_nothing_and_no_secret_is_kept(https_rig, network, capsys):
    rig, payloads = https_rig, load(network)
    poll(rig, payloads)
    for seed in range(3):
        poll(rig, disturbed(payloads, random.Random(seed)))
    assert rig.sql("SELECT DISTINCT status FROM poll") == [("ok",)]
    assert rig.changes() == []
    assert rig.sql("FROM internal.closed_version") == []
    assert not STAND_IN_SECRETS.search(rig.everything() + capsys.readouterr().err)


@pytest.mark.parametrize("path", ["rest/wlanconf", "rest/portforward", "rest/networkconf"])
def test_an_edit_to_any_recorded_field_is_exactly_one_change(rig, path):
    payloads = load("mixed")
    poll(rig, payloads)
    edits = 0
    for row in payloads[path]:
        for name, value in copy.deepcopy(row).items():
            if name in ("_id", "site_id") or name.startswith("attr_"):
                continue
            others = {bool: not value, int: 77, list: ["x"], dict: {**value, "x": 1} if type(value) is dict else None}
            row[name] = "10.9.0.1/16" if name == "ip_subnet" else others.get(type(value), f"{value}x")
            rig.console.overrides[path] = rows(payloads[path])
            rig.clock.advance(minutes=5)
            rig.poller.poll()
            edits += 1
    rig.writer.publish()
    assert rig.one("SELECT count(*), count(DISTINCT observed_at) FROM change") == (edits, edits)
    assert edits >= 7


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
    assert failing == {"device": 8, "client": 2, "wlan": 2, "port_forward": 1}
    assert rig.changes() == []


def defined_fields(definition):
    for name, pattern in definition.items():
        inner = pattern[0] if isinstance(pattern, list) and pattern else pattern
        yield from defined_fields(inner) if isinstance(inner, dict) else [(name, str(inner))]


@pytest.mark.parametrize("collection", ["Device", "NetworkConf", "PortForward", "WlanConf"])
def test_the_vendors_enumerations_are_readable_and_its_secrets_are_not(collection):
    fields = list(defined_fields(recording(f"field-definitions-9.5.21/{collection}.json")))
    enumerations = {
        name for name, pattern in fields if re.fullmatch(r"[\w-]+(\|[\w-]+)+", pattern) and "true" not in pattern
    }
    secrets = {name for name, _ in fields if re.search(r"^x_|(password|psk|pin|preshared_key|configuration)$", name)}
    assert enumerations
    assert enumerations - VOCABULARY.harmless <= {"code"}
    assert not secrets & VOCABULARY.harmless
