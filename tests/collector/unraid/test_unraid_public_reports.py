"""Situations from other people's bug reports, each rebuilt with invented values."""

import pytest

from simulator.server import Response
from tests.collector.unraid.healthy_server import alarms, containers, days_ago, findings, load, play, slot, ups

NO_SIZES = {"fsSize": 0, "fsUsed": 0, "fsFree": 0}


def log(*lines):
    """A step whose parity log has lines with these values after the healthy server's own."""
    [healthy] = load("healthy")["parityHistory"]
    return {"parityHistory": [healthy, *(healthy | line for line in lines)]}


def test_an_array_that_the_api_still_calls_started_is_found_and_loses_nothing(rig):
    """https://github.com/unraid/api/issues/1788"""
    array = {
        "capacity": {"kilobytes": {"total": "0", "used": "0", "free": "0"}},
        "disks": [slot("disk1", **NO_SIZES), slot("disk2", **NO_SIZES)],
        "caches": [slot("cache", **NO_SIZES), slot("cache2")],
    }
    play(rig, {}, {"array": array, "shares": []})
    assert alarms(rig)[0] == ("high", "array")
    assert rig.one("SELECT min(used_bytes) FROM disk_array_sample") > 0


def test_an_array_that_the_api_still_calls_stopped_is_not_said_to_need_starting(rig):
    """https://github.com/unraid/api/issues/1566"""
    play(rig, {"array": {"state": "STOPPED"}, "vars": {"fsState": "Stopped"}}, polls=1)
    assert alarms(rig) == [("medium", "array")]
    assert "unraid-api restart" in rig.ask("audit", check="disk_errors")
    rig.api.overrides["{ docker { containers"] = Response.json({"errors": [{"message": "Docker socket unavailable."}]})
    rig.poll()
    assert findings(rig)[0] == ("high", "array", "It is stopped.")


def test_a_ups_that_gives_no_load_has_none_stored(rig):
    """https://github.com/unraid/api/issues/1765"""
    play(rig, ups(power={"loadPercentage": 25}), polls=1)
    assert rig.one("SELECT charge_percent, load_percent FROM ups_sample") == (64, None)


def test_a_runtime_in_minutes_is_stored_in_seconds(rig):
    """https://github.com/unraid/api/issues/1821"""
    rig.api.version = "4.27.2"
    play(rig, ups(battery={"estimatedRuntime": 6}), polls=1)
    assert rig.one("SELECT runtime_seconds FROM ups_sample") == 360


def test_a_decimal_comma_and_a_line_without_a_year_give_no_wrong_check(rig):
    """https://github.com/ruaan-deysel/ha-unraid/issues/69"""
    play(rig, log({"date": days_ago(50), "speed": "84,8 MB/s"}, {"date": "2001-09-09T02:23:50.000Z"}), polls=1)
    assert rig.sql("SELECT speed_bytes_per_second FROM parity_check ORDER BY name") == [(84_800_000,), (131_000_000,)]


def test_old_and_plugin_written_lines_of_the_parity_log_are_read(rig):
    """https://github.com/ruaan-deysel/ha-unraid/issues/38 and /39"""
    cancelled = {"date": days_ago(60), "duration": 58, "speed": "Unavailable", "status": "CANCELLED"}
    play(rig, log({"date": days_ago(50), "speed": "25.9 MB/s"}, cancelled), polls=1)
    speeds = rig.sql("SELECT speed_bytes_per_second FROM parity_check ORDER BY name")
    assert (speeds, rig.statuses()) == ([(None,), (25_900_000,), (131_000_000,)], {})


@pytest.mark.parametrize("disabled", [0, 2])
def test_a_server_with_only_pools_has_no_alarm_and_no_empty_array(rig, disabled):
    """https://github.com/rcourtman/Pulse/issues/1895"""
    array = {"parities": [], "disks": [], "capacity": {"kilobytes": {"total": "0", "used": "0", "free": "0"}}}
    counts = {"mdNumDisks": 0, "mdNumDisabled": disabled, "mdNumInvalid": disabled, "fsNumMounted": 1}
    play(rig, {"array": array, "vars": counts}, polls=1)
    assert findings(rig) == []
    assert rig.one("SELECT count(used_bytes) FROM disk_array_sample") == 0
    assert "pool cache 30% full" in rig.ask("overview")


def test_an_unused_parity_slot_and_sleeping_drives_raise_no_alarm(rig):
    """https://github.com/rcourtman/Pulse/issues/1788 and /1400"""
    asleep = [slot(name, isSpinning=False, temp=None) for name in ("disk1", "disk2")]
    status = {"mdResyncAction": "check P", "mdNumDisabled": 1, "mdNumInvalid": 1}
    play(rig, {"vars": status}, {"vars": status, "array": {"disks": asleep}}, polls=1)
    assert (findings(rig), rig.changes()) == ([], [])


def test_shares_without_a_file_of_settings_and_with_odd_names_are_read(rig):
    """https://github.com/dinglebear-ai/unraid/issues/29 and https://github.com/unraid/api/pull/1629"""
    rig.machine.shares += [{"name": name, "include": [], "exclude": []} for name in ("_incomplete", "a.b.🚀")]
    rig.poll()
    rig.poll()
    assert (rig.one("SELECT count(*) FROM share"), rig.statuses(), rig.changes()) == (8, {}, [])


def test_a_paused_check_is_not_overdue_or_a_fault(rig):
    """https://github.com/IDmedia/hass-unraid/issues/38"""
    paused = {"array": {"parityCheckStatus": {"status": "PAUSED", "progress": 73}}, "parityHistory": []}
    play(rig, paused | {"vars": {"mdResyncAction": "check P"}}, polls=1)
    assert (findings(rig), rig.one("SELECT parity_check_percent FROM disk_array_sample")) == ([], 73)


def test_a_sleeping_vm_is_no_fault(rig):
    """https://github.com/ruaan-deysel/unraid-management-agent/issues/65"""
    rig.row("vms", "Windows 11")["state"] = "PMSUSPENDED"
    play(rig, {}, polls=1)
    assert (findings(rig), rig.one("SELECT state FROM vm WHERE name = 'Windows 11'")) == ([], "pmsuspended")


def test_a_notification_that_an_upgrade_spells_anew_is_one_event(rig):
    """https://github.com/unraid/api/pull/1768"""
    notification = rig.machine.notify("Backup", "INFO", "Films &amp; series")
    rig.poll()
    notification["subject"] = "Films & series"
    rig.poll()
    assert [message for _, message in rig.events("notification") if "Films" in message] == ["Films & series"]


def test_a_boot_device_that_goes_offline_is_found(rig):
    """https://github.com/unraid/webgui/pull/2564"""
    healthy, failed = load("boot_mirror_member_fails")
    failed["array"]["bootDevices"][1] |= {"device": "", "status": "DISK_NP_DSBL", "size": 0}
    play(rig, healthy, failed, polls=1)
    assert alarms(rig) == [("critical", "flash2")]


def test_containers_whose_names_are_all_null_are_not_removed(rig):
    """https://github.com/unraid/api/issues/1330"""
    play(rig, {}, polls=1)
    play(rig, containers(**{name: {"names": None} for name in ("web", "db", "wiki")}), polls=4)
    assert rig.changes() == []
    assert rig.status_of("container")[0] != "ok"


def test_a_zfs_filesystem_that_gives_no_used_space_is_not_empty(rig):
    """https://github.com/ruaan-deysel/unraid-api/issues/16"""
    zfs = {"fsType": "zfs", "fsUsed": 0}
    array = {
        "capacity": {"kilobytes": {"used": "3999781584"}},
        "disks": [slot("disk1"), slot("disk2", **zfs)],
        "caches": [slot("cache", **zfs), slot("cache2")],
    }
    play(rig, {"array": array}, polls=1)
    assert rig.one("SELECT used_bytes FROM disk_sample WHERE name = 'cache'") == 299_461_151_000
    assert rig.one("SELECT used_bytes FROM disk_array_sample") == 8_799_519_484_000


def test_a_check_dated_1970_is_not_a_check(rig):
    """https://github.com/ruaan-deysel/ha-unraid/issues/3"""
    play(rig, log({"date": "1970-01-01T00:00:00.000Z", "duration": 0, "speed": "0"}), polls=1)
    assert (rig.one("SELECT count(*) FROM parity_check"), len(rig.events("parity_check"))) == (1, 1)


def test_drives_without_a_temperature_and_members_without_sizes_are_no_fault(rig):
    """https://github.com/homarr-labs/homarr/issues/4787 and /6803"""
    play(rig, {"array": {"disks": [slot(name, temp=None) for name in ("disk1", "disk2")]}}, polls=1)
    assert (findings(rig), rig.statuses()) == ([], {})
    assert rig.one("SELECT count(temperature_celsius), count(used_bytes) FROM disk_sample") == (3, 3)


def test_memory_is_stored_in_bytes(rig):
    """https://github.com/homarr-labs/homarr/issues/6745"""
    memory = {"total": str(31 * 2**30), "available": str(19 * 2**30), "percentTotal": 38.7, "swapUsed": "0"}
    rig.api.overrides["{ metrics"] = Response.json({"data": {"metrics": {"memory": memory}}})
    rig.poll()
    assert rig.one("SELECT memory_used_bytes FROM device_sample") == 12 * 2**30


def test_a_server_without_a_ups_has_no_alarm(rig):
    """https://github.com/chris-mc1/unraid_api/issues/56"""
    rig.machine.ups = None
    rig.poll()
    assert (rig.statuses(), [name for _, name in alarms(rig) if name == "home"]) == ({"ups": "unavailable"}, [])


def test_a_running_check_is_known_by_its_status_alone(rig):
    """https://github.com/unraid/api/issues/1814"""
    running = {"status": "RUNNING", "progress": 12, "running": None, "paused": None, "errors": None}
    play(rig, {"array": {"parityCheckStatus": running}, "vars": {"mdResyncAction": "check P Q"}}, polls=1)
    assert rig.one("SELECT parity_check FROM disk_array") == "running"


def test_thousands_of_notifications_are_read_once(rig):
    """https://github.com/unraid/api/pull/1887"""
    template = rig.machine.notify("Backup")
    rig.machine.notifications += [
        template | {"id": f"Old_{1_700_000_000 + number}.notify", "timestamp": days_ago(30)} for number in range(1_000)
    ]
    rig.poll()
    rig.api.queries.clear()
    rig.poll()
    assert len(rig.events("notification")) == 1_004
    assert sum("notifications" in query for query in rig.api.queries) <= 4
