"""The simulated console's system log, admin activity log and old event feeds."""

import re

import pytest

from simulator.unifi.event_log import EventType
from simulator.unifi.hardware import add_second_wan
from simulator.unifi.site import Site
from simulator.unifi.week import Week

named = Site.named
EVERYTHING = {"pageSize": 5_000}


@pytest.fixture
def eventful(console, clock):
    """A site where everything that can be logged has happened."""
    week = Week(clock())
    week.advance(week.end)
    site = console.sites[0] = week.site
    add_second_wan(site)
    site.fail_over()
    site.fail_back()
    site.record_edit("sam", "wlanconf", "Maple", {"hide_ssid": (False, True), "enabled": (True, False)})
    assert {event.type for event in site.log.events} == set(EventType)
    return site


def test_pages_run_newest_first_and_hold_every_entry_once(v2):
    first = v2("system-log/all", {}).json()
    pages = [v2("system-log/all", {"pageNumber": n}).json() for n in range(first["total_page_count"] + 1)]
    rows = [row for page in pages for row in page["data"]]
    times = [row["timestamp"] for row in rows]

    assert len({row["id"] for row in rows}) == len(rows) == first["total_element_count"] > 200
    assert times == sorted(times, reverse=True)
    assert "THREAT_BLOCKED" in {row["event"] for row in rows}


def test_the_window_is_in_milliseconds(v2, site):
    site.disconnect(named(site.users, "Tower")["mac"])

    def keys(moment):
        window = {"timestampFrom": moment, "timestampTo": moment}
        return [row["key"] for row in v2("system-log/all", window).json()["data"]]

    assert keys(site.milliseconds) == ["CLIENT_DISCONNECTED_WIRED_2"]
    assert keys(site.timestamp) == []


def test_every_placeholder_has_a_parameter(v2, eventful):
    for row in v2("system-log/all", EVERYTHING).json()["data"]:
        assert all(row["parameters"][name]["name"] for name in re.findall(r"{(\w+)}", row["message_raw"]))


def test_a_step_that_changes_nothing_logs_nothing(site):
    mac = named(site.users, "Doorbell")["mac"]
    before = len(site.log.events)

    site.connect(mac)
    site.roam(mac, site.links[mac].device_mac)
    site.power_on(site.links[mac].device_mac)

    assert len(site.log.events) == before


def test_the_weeks_edits_name_their_admin_and_show_secrets_in_clear(v2, eventful):
    edits = [row for row in v2("system-log/admin-activity", {}).json()["data"] if "meta" in row][1:5]

    assert [(row["admin"]["name"], row["meta"]["display_property_value"]) for row in edits] == [
        ("sam", "Maple Guest"),
        ("alex", "Plex"),
        ("alex", "Allow IoT to Plex"),
        ("sam", "Minecraft"),
    ]
    assert edits[0]["updates"][0]["new_value"] == named(eventful.wlans, "Maple Guest")["x_passphrase"]
    assert "FAKE-SECRET" not in v2("system-log/all", EVERYTHING).text


def test_a_login_is_logged(client, console, v2):
    client.post("/api/auth/login", json={"username": console.username, "password": console.password})

    newest = v2("system-log/admin-activity", {}).json()["data"][0]

    assert (newest["key"], newest["admin"]["name"]) == ("ADMIN_ACCESS", console.username)


def test_the_old_feeds_tell_the_same_story(classic, console, eventful):
    console.version = "7.5.187"

    events = classic("stat/event", {}).json()["data"]

    assert {"EVT_WU_Roam", "EVT_AP_Lost_Contact", "EVT_SW_Upgraded", "EVT_AD_Login"} <= {row["key"] for row in events}
    assert classic("stat/event", {"_start": 3, "_limit": 2}).json()["data"] == events[3:5]
    assert 0 < len(classic("stat/event", {"within": 24}).json()["data"]) < len(events)
    assert "Garage AP" in {row.get("ap_name") for row in classic("stat/alarm").json()["data"]}
    assert [row["dest_port"] for row in classic("stat/ips/event", {}).json()["data"]] == [32_400]


def test_the_old_feeds_go_quiet_before_they_go_away(classic, console, site, clock):
    console.version = "9.3.45"
    assert classic("stat/ips/event", {}).json()["data"] == []
    before = classic("stat/event", {}).json()["data"]

    console.version = "10.0.162"
    clock.advance(hours=1)
    site.now = clock()
    site.disconnect(named(site.users, "Tower")["mac"])

    assert classic("stat/event", {}).json()["data"] == before
    console.version = "10.3.58"
    answers = classic("stat/event", {}), classic("stat/ips/event", {}), classic("stat/alarm")
    assert {answer.status_code for answer in answers} == {404}


@pytest.mark.parametrize(
    ("version", "log", "zones"), [("7.5.187", 404, 404), ("8.6.9", 200, 404), ("9.0.108", 200, 200)]
)
def test_the_system_log_and_the_zones_arrive_with_their_release(v2, console, version, log, zones):
    console.version = version

    assert (v2("system-log/all", {}).status_code, v2("firewall/zone").status_code) == (log, zones)


@pytest.mark.parametrize("body", [[], {"pageSize": 0}, {"pageNumber": -1}, {"timestampTo": "now"}])
def test_a_malformed_query_is_refused(v2, body):
    assert v2("system-log/all", body).json()["errorCode"] == 400
