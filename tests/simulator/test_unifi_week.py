"""The scripted week of the UniFi home."""

from datetime import timedelta

import pytest

from simulator.unifi.site import Site
from simulator.unifi.week import Week

named = Site.named


@pytest.fixture
def week(clock):
    return Week(clock())


def online(site):
    """Return the names of the connected clients."""
    return {user.get("name", user["hostname"]) for user in site.users if user["mac"] in site.connections}


def forwards(site):
    """Return the port forwards by name."""
    return {row["name"]: row for row in site.port_forwards}


def address(site, client):
    """Return the named client's IP address."""
    return site.links[named(site.users, client)["mac"]].ip


@pytest.mark.parametrize(
    ("hours", "happened"),
    [
        (156, lambda site: site.gateway["wan1"]["ip"] == "203.0.113.87"),
        (150, lambda site: "Temp SSH" in forwards(site)),
        (138, lambda site: "Temp SSH" not in forwards(site)),
        (128, lambda site: forwards(site)["Valheim"]["enabled"]),
        (122, lambda site: not forwards(site)["Valheim"]["enabled"]),
        (116, lambda site: forwards(site)["Camera viewer"]["fwd"] == "192.168.20.10"),
        (102, lambda site: named(site.devices, "Living Room AP")["radio_table"][0]["channel"] == 1),
        (96, lambda site: address(site, "Label printer") != "192.168.1.57"),
        (92, lambda site: "Jordans-iPhone" in online(site)),
        (78, lambda site: named(site.devices, "Core Switch")["port_table"][5].get("speed") == 100),
        (74, lambda site: "Thermostat" not in online(site)),
        (72, lambda site: address(site, "Bedroom speaker") == "192.168.1.57"),
        (96, lambda site: named(site.port_forwards, "Minecraft")["enabled"]),
        (72, lambda site: named(site.collections["firewall-policies"], "Block IoT to LAN")["index"] == 10_003),
        (20, lambda site: named(site.devices, "Office Switch")["version"] == "7.4.1.16850"),
        (20, lambda site: named(site.devices, "Office Switch")["startup_timestamp"] == site.timestamp),
        (14, lambda site: named(site.devices, "Garage AP")["state"] == 0),
        (14, lambda site: "Driveway camera" not in online(site)),
        (12, lambda site: named(site.devices, "Garage AP")["state"] == 1),
        (9, lambda site: named(site.port_forwards, "Plex")["dst_port"] == "32401"),
        (3, lambda site: "ESP-7C41A2" in online(site)),
    ],
)
def test_each_incident_happens_on_time(week, hours, happened):
    moment = week.end - timedelta(hours=hours)

    week.advance(moment - timedelta(seconds=1))
    assert not happened(week.site)
    week.advance(moment)
    assert happened(week.site)


def test_the_guest_passphrase_changes_six_hours_before_the_end(week):
    guest = named(week.site.wlans, "Maple Guest")
    week.advance(week.end - timedelta(hours=6, seconds=1))
    before = guest["x_passphrase"]

    week.advance(week.end - timedelta(hours=6))

    assert guest["x_passphrase"] != before


def test_a_console_follows_the_weeks_upgrade(week, console, classic):
    console.sites[0] = week.site
    versions = []

    for hours in (85, 84, 0):
        week.advance(week.end - timedelta(hours=hours))
        versions.append(classic("stat/sysinfo").json()["data"][0]["version"])

    assert versions == ["10.5.67", "10.6.106", "10.6.106"]


def test_the_garage_has_no_clients_while_it_is_down_and_gets_them_all_back(week):
    garage = named(week.site.devices, "Garage AP")["mac"]
    before = set(week.site.clients_of(garage))

    week.advance(week.end - timedelta(hours=12, seconds=1))
    assert week.site.clients_of(garage) == []
    week.advance(week.end)
    assert set(week.site.clients_of(garage)) == before


def test_small_steps_and_one_leap_end_alike(week):
    leap = Week(week.end)
    leap.advance(leap.end)
    crowds = set()

    for step in range(7 * 48 + 1):
        week.advance(week.start + step * timedelta(minutes=30))
        crowds.add(frozenset(online(week.site)))
    week.advance(week.start)

    assert week.site == leap.site
    assert len(crowds) > 5
