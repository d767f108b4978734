"""The simulated console's rows: their field names, against recordings, and how their readings change."""

import json
import re
from ipaddress import ip_address

import pytest

from simulator.unifi.site import Site
from tests.rig import VENDORS

RECORDINGS = VENDORS / "unifi" / "data"
# For each route, the recordings that show which fields a real console gives.
EVIDENCE = {
    "/api/self/sites": ["*/self_sites.json", "*/global_sites.json"],
    "stat/sysinfo": ["*/stat_sysinfo.json"],
    "stat/device": ["*/stat_device.json", "old-unpoller/u??.json", "*/Device.json"],
    "stat/sta": ["*/stat_sta.json"],
    # No recording exists, but an active client's row includes its known-client fields.
    "rest/user": ["*/stat_sta.json", "*/User.json"],
    "rest/networkconf": ["*/rest_networkconf.json", "*/NetworkConf.json"],
    "rest/wlanconf": ["*/rest_wlanconf.json", "*/WlanConf.json"],
    "rest/portforward": ["*/rest_portforward.json", "*/PortForward.json"],
    "rest/account": ["*/Account.json", "*/rest_usergroup.json"],
    "rest/dynamicdns": ["*/DynamicDNS.json", "*/rest_usergroup.json"],
    "rest/portconf": ["*/PortConf.json", "*/rest_usergroup.json"],
    "rest/radiusprofile": ["*/rest_radiusprofile.json"],
    "rest/routing": ["*/Routing.json", "*/rest_usergroup.json"],
    "rest/usergroup": ["*/rest_usergroup.json"],
    "stat/health": ["*/stat?health.json"],
    "stat/voucher": ["*/stat_voucher.json"],
}
named = Site.named


def leaves(value, path=""):
    """Yield the path and value of every field at any depth. A list's members share its path."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}/{key}", item
            yield from leaves(item, f"{path}/{key}")
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path)


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="The recordings are not part of the repository.")
@pytest.mark.parametrize("route", EVIDENCE)
def test_every_field_name_is_one_a_real_console_uses(read, site, route):
    documents = [json.loads(file.read_text()) for glob in EVIDENCE[route] for file in RECORDINGS.glob(glob)]
    real = {path for document in documents for path, _ in leaves(document.get("data", document))}
    site.power_off(named(site.devices, "Garage AP")["mac"])

    assert {path for path, _ in leaves(read(route))} - real == set()


def test_secrets_are_present_and_marked_as_fake(read):
    names = re.compile(r"/(x_(?!aes_gcm|has_)\w+|syslog_key|guest_token|sso_app_\w+)$")
    fields = [*leaves(read(route)) for route in EVIDENCE]
    secrets = [(path, value) for path, value in fields if names.search(path)]

    assert {"/x_authkey", "/x_passphrase", "/x_wan_password", "/sso_app_sec"} <= dict(secrets).keys()
    assert all(value.startswith("FAKE-SECRET-") for _, value in secrets)


def test_no_address_is_public(read):
    text = json.dumps([read(route) for route in EVIDENCE])
    addresses = re.findall(r'"((?:\d{1,3}\.){3}\d{1,3})["/]', text)

    assert addresses
    assert not [address for address in addresses if ip_address(address).is_global]


def test_time_alone_changes_noise_and_order_but_no_configuration(read, clock):
    routes = ("rest/networkconf", "rest/wlanconf", "rest/portforward")

    def configuration():
        return [sorted(read(route), key=lambda row: row["_id"]) for route in routes]

    before = configuration()
    order = [row["mac"] for row in read("stat/sta")]
    assert read("stat/sta") == read("stat/sta")
    clock.advance(days=1)
    new_order = [row["mac"] for row in read("stat/sta")]

    assert configuration() == before
    assert new_order != order
    assert set(new_order) == set(order)


@pytest.mark.parametrize(("name", "counter"), [("Tower", "wired-rx_bytes"), ("Doorbell", "rx_bytes")])
def test_client_counters_grow_until_a_reconnect(read, site, clock, name, counter):
    readings = []
    for _ in range(24):
        clock.advance(hours=1)
        readings.append(named(read("stat/sta"), name)[counter])
    assert readings == sorted(set(readings))

    site.disconnect(named(site.users, name)["mac"])
    site.connect(named(site.users, name)["mac"])
    clock.advance(minutes=1)

    row = named(read("stat/sta"), name)
    assert (row["uptime"], {"rx_bytes", "wired-rx_bytes"} & row.keys()) == (60, {counter})
    assert 0 < row[counter] < readings[0]


def test_a_reboot_resets_uptime_and_counters(read, site, clock):
    before = named(read("stat/device"), "Office Switch")
    site.reboot(before["mac"])
    clock.advance(minutes=5)

    after = named(read("stat/device"), "Office Switch")

    assert (after["uptime"], after["system-stats"]["uptime"]) == (300, "300")
    assert 0 < after["rx_bytes"] < before["rx_bytes"]


def test_a_client_that_left_stays_known_and_frees_its_port(read, site, clock):
    mac = named(site.users, "Tower")["mac"]
    left = clock().timestamp()
    site.disconnect(mac)
    clock.advance(hours=1)

    assert mac not in [row["mac"] for row in read("stat/sta")]
    assert named(read("rest/user"), "Tower")["last_seen"] == left
    assert not named(named(read("stat/device"), "Core Switch")["port_table"], "NAS")["up"]


def test_an_offline_device_keeps_its_configuration_and_loses_its_readings(read, site):
    named(site.devices, "Garage AP")["state"] = 0

    fields = named(read("stat/device"), "Garage AP").keys()

    assert {"radio_table", "uplink", "version"} <= fields
    assert not {"uptime", "system-stats", "radio_table_stats", "rx_bytes"} & fields


def test_an_edit_shows_wherever_the_row_is_named(read, site):
    named(site.wlans, "Maple IoT")["name"] = "Things"
    named(site.users, "Doorbell")["name"] = "Front door"

    assert named(read("stat/sta"), "Front door")["essid"] == "Things"


@pytest.mark.parametrize("rows", ["devices", "users", "networks", "wlans"])
def test_rows_may_be_removed_or_left_bare(read, site, rows):
    getattr(site, rows)[:] = [{"name": "Bare"}]

    for route in EVIDENCE:
        read(route)
