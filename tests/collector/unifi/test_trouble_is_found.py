"""What is broken shows as a change and as a finding, also when it was broken before the first poll."""

import json
from datetime import timedelta

import pytest

from simulator.server import Response
from simulator.unifi import hardware
from tests.rig import VENDORS, needs_recordings, rows

RECORDED = VENDORS.parent / "cases" / "unifi" / "recorded"


@pytest.fixture(autouse=True)
def _short_past(console):
    """Filling in the past takes most of a first poll, and only the gateway's is needed here."""
    console.sites[0].log.events.clear()
    for subject in ("site", "ap", "user"):
        console.overrides[f".{subject}"] = rows([])


def findings(rig, kind="wan"):
    return [
        (row["severity"], row["name"], row["evidence"]) for row in rig.answer("overview").rows if row["kind"] == kind
    ]


def after(rig, minutes):
    """Move the clock and the site on, without a poll."""
    rig.clock.advance(minutes=minutes)
    rig.site.now = rig.clock.now()


def socket(rig):
    return rig.row("devices", "Core Switch"), 15


def test_a_backup_line_that_keeps_its_link_and_loses_the_internet_is_one_change_and_a_finding(rig):
    hardware.add_second_wan(rig.site)
    rig.poll()
    assert findings(rig) == []
    rig.site.set_internet("wan2", works=False)
    rig.poll()
    assert rig.changes() == [("wan", "Backup", "internet", "true", "false")]
    [(severity, name, evidence)] = findings(rig)
    assert (severity, name) == ("medium", "Backup") and evidence.startswith("It has a link, but no internet for ")


def test_a_gateway_without_a_verdict_is_judged_by_its_monitors(rig):
    rig.site.set_internet("wan1", works=False)
    rig.rewrite("stat/device", lambda found: rig.site.named(found, "Gateway").pop("last_wan_status"))
    monitors = {"WAN": {"downtime": 5400, "latency_average": -1}}
    rig.console.overrides["stat/health"] = rows([{"subsystem": "wan", "status": "ok", "uptime_stats": monitors}])
    rig.poll()
    assert findings(rig) == [("critical", "Internet", "It has a link, but no internet since collection began.")]
    assert rig.one("SELECT count(latency_ms) FROM wan_sample") == 0


def test_a_site_that_was_on_its_backup_line_before_the_first_poll_is_found(rig):
    hardware.add_second_wan(rig.site)
    rig.site.fail_over()
    rig.poll()
    [(_, name, evidence)] = findings(rig)
    assert name == "Internet"
    assert evidence == "Down since collection began. The site is running on its backup line, Backup."


def test_a_second_port_that_is_first_in_the_failover_order_is_no_backup(rig):
    hardware.add_second_wan(rig.site)["wan_failover_priority"] = 1
    rig.row("networks", "Internet")["wan_failover_priority"] = 2
    rig.site.fail_over()
    rig.poll()
    assert findings(rig) == []


def test_an_only_line_that_was_down_before_the_first_poll_is_found(rig):
    rig.site.gateway["wan1"]["up"] = False
    rig.poll()
    assert findings(rig) == [("critical", "Internet", "Down since collection began.")]


@needs_recordings
def test_the_recorded_spare_lines_are_no_alarm_and_the_recorded_ups_is_read(rig):
    gateway = rig.site.gateway
    gateway["wan2"] = {"up": False, "ifname": "eth9", "speed": 10, "ip": None}
    gateway["wan3"] = {"up": True, "ifname": "gre1"}
    rig.console.overrides["stat/health"] = Response.json(json.loads((RECORDED / "stat-health.json").read_text()))
    [ups] = json.loads((RECORDED / "stat-device-ups.json").read_text())["data"]
    rig.rewrite("stat/device", lambda found: found.append(ups))
    rig.poll()
    assert findings(rig) == findings(rig, "ups") == []
    assert rig.sql("SELECT key, up, internet FROM wan ORDER BY 1") == [
        ("WAN", True, True),
        ("WAN2", False, False),
        ("WAN3", True, None),
    ]
    assert rig.one("SELECT type FROM device WHERE name = 'UPS 2U'") == "ups"
    assert rig.one("SELECT charge_percent, load_percent, runtime_seconds FROM ups_sample") == (97, 31, 1043)


def test_a_ups_that_goes_on_battery_is_a_change_and_a_finding_until_it_is_out_of_contact(rig):
    ups = hardware.add_ups(rig.site, "Rack", "00:00:5e:00:53:40", "192.168.1.40", socket(rig))
    rig.poll()
    assert findings(rig, "ups") == []
    for charge in (35, 8):
        ups["vbms_table"]["is_battery_mode"] = True
        ups["vbms_table"]["battpool"].update(batteryLevel=charge, timeToRemain=-1)
        rig.poll()
        assert [finding[:2] for finding in findings(rig, "ups")] == [("critical", "Rack power")]
    rig.site.power_off(ups["mac"])
    rig.poll()
    assert [change[3:] for change in rig.changes("kind = 'ups'")] == [
        ("online", "onbatt"),
        ("onbatt", "lowbatt"),
        ("lowbatt", None),
    ]
    samples = rig.sql("SELECT charge_percent, runtime_seconds FROM ups_sample ORDER BY sampled_at")
    assert samples == [(100, 1200), (35, None), (8, None)]


def test_nothing_of_a_dead_device_is_up(rig):
    macs = [rig.row("devices", name)["mac"] for name in ("Gateway", "Garage AP")]
    rig.poll()
    for mac in macs:
        rig.site.power_off(mac)
    died = rig.poll(minutes=60)
    rig.poll(minutes=60)
    assert rig.one("SELECT up, internet, active FROM wan") == (None, None, None)
    assert rig.one("SELECT count(*) FROM port WHERE device = 'Gateway' AND up") == 0
    assert rig.sql("SELECT DISTINCT status FROM radio WHERE device = 'Garage AP'") == [(None,)]
    assert rig.one("SELECT count(*) FROM wan_sample WHERE sampled_at >= ?", died) == 0
    assert findings(rig) == []
    for mac in macs:
        rig.site.power_on(mac)
    rig.poll(minutes=60)
    assert [change[2:] for change in rig.changes("kind = 'wan'")] == [("up", "true", None), ("up", None, "true")]
    for ref, kind in (("WAN", "wan"), ("Gateway port 5", "port")):
        reply = rig.ask("history", ref=ref, kind=kind)
        assert "Unknown 1 time, for about 2 h" in reply and "at every poll" not in reply


@pytest.mark.parametrize("version", ["10.5.67", "7.4.162"])
def test_history_has_the_logs_times_of_a_wans_outages_also_of_one_between_polls(rig, version):
    rig.console.version = version
    hardware.add_second_wan(rig.site)
    rig.poll()
    after(rig, 20)
    began = rig.clock.now()
    rig.site.fail_over()
    rig.poll(minutes=40)
    rig.poll(minutes=60)
    rig.site.now = began + timedelta(minutes=120)
    rig.site.fail_back()
    rig.poll(minutes=60)
    after(rig, 10)
    rig.site.set_internet("wan1", works=False)
    after(rig, 12)
    rig.site.set_internet("wan1", works=True)
    rig.poll(minutes=38)
    reply = rig.ask("history", ref="WAN", kind="wan")
    assert "Down 2 times, for 132 min" in reply
    assert f"Down from {began:%Y-%m-%d %H:%M:%S} to " in reply and ": 12 min, by the log" in reply
    assert "Up at every poll" in rig.ask("history", ref="WAN2", kind="wan")
    assert (
        sum(row["op"] == "event" for row in rig.answer("history", ref="Gateway", kind="device", since="5h").rows) >= 4
    )


def test_history_has_the_logs_times_of_a_devices_outage_and_its_restart(rig):
    mac = rig.row("devices", "Garage AP")["mac"]
    rig.poll()
    after(rig, 10)
    rig.site.power_off(mac)
    after(rig, 7)
    rig.site.power_on(mac)
    rig.poll(minutes=30)
    reply = rig.ask("history", ref="Garage AP")
    assert "Offline 1 time, for 7 min" in reply and "Restarted 1 time" in reply


@pytest.mark.past_traffic
def test_devices_are_in_their_real_roles_and_the_working_gateway_has_the_wans_and_the_past(rig):
    hardware.add_express_as_access_point(rig.site, "Shed", "00:00:5e:00:53:01", "192.168.1.9", socket(rig))
    shadow = hardware.add_shadow_gateway(rig.site, "00:00:5e:00:53:02")
    began = rig.poll()
    types = dict(rig.sql("SELECT name, type FROM device"))
    assert [types[name] for name in ("Gateway", "Gateway shadow", "Shed")] == [
        "gateway",
        "standby_gateway",
        "access_point",
    ]
    assert rig.one("SELECT device, up FROM wan") == ("Gateway", True)
    assert rig.sql("SELECT DISTINCT name FROM device_sample WHERE cpu_percent > 0 AND sampled_at < ?", began) == [
        ("Gateway",)
    ]
    shadow.update(vrrp={"state": "master"}, wan1=rig.site.gateway["wan1"])
    rig.site.power_off(rig.site.gateway["mac"])
    rig.poll()
    assert rig.one("SELECT device, up FROM wan") == ("Gateway shadow", True)
    assert ("device", "Gateway shadow", "type", "standby_gateway", "gateway") in rig.changes()


def test_an_access_points_totals_are_not_counted_again_when_it_restarts_or_first_comes_online(rig):
    hall = {"mac": "00:00:5e:00:53:0c", "type": "uap", "name": "Hall", "state": 0}
    rig.rewrite("stat/device", lambda found: found.append(hall))
    rig.poll()
    for uptime, total in ((100, 800 * 10**9), (1, 800 * 10**9 + 4000), (301, 500 * 10**9), (601, 500 * 10**9 + 7)):
        hall.update(state=1, uptime=uptime, tx_bytes=total)
        rig.poll()
    counted = rig.sql("SELECT tx_bytes FROM device_sample WHERE name = 'Hall' ORDER BY sampled_at")
    assert counted == [(None,), (4000,), (None,), (7,)]


def test_the_zeros_of_a_busy_device_are_no_readings_and_no_restart(rig):
    rig.poll()
    zeros = {"state": 5, "uptime": 0, "tx_bytes": 0, "ip": "0.0.0.0", "system-stats": {"cpu": "0", "mem": "0"}}
    rig.rewrite("stat/device", lambda found: rig.site.named(found, "Core Switch").update(zeros))
    at = rig.poll()
    assert rig.sql("FROM device_sample WHERE name = 'Core Switch' AND sampled_at = ?", at) == []
    assert rig.sql("FROM event WHERE type = 'reboot'") == rig.changes() == []
