"""Trouble is found whenever it began, and what is not trouble raises no alarm."""

import pytest

from tests.collector.unraid.healthy_server import alarms, findings, load, play, slot, ups

NO_SIZES = {"fsSize": 0, "fsUsed": 0, "fsFree": 0}


def test_a_healthy_server_has_no_finding_and_shows_its_pools_fill(rig):
    play(rig, {})
    assert (findings(rig), rig.changes(), rig.statuses()) == ([], [], {})
    assert "array 55% full of 16 TB, pool cache 30% full of 998 GB" in rig.ask("overview")


@pytest.mark.parametrize(
    "counts", [{}, {"fsState": "Stopped", "mdNumDisabled": 1, "mdNumMissing": 1}], ids=["started", "stopped"]
)
def test_a_drive_that_died_before_the_first_poll_is_critical(rig, counts):
    [step] = load("drive_gone_before_first_poll")
    step["vars"] |= counts
    play(rig, step)
    assert findings(rig)[0][:2] == ("critical", "array")
    assert "It lacks 1 drive" in rig.ask("audit", check="disk_errors")
    assert rig.one("SELECT count(used_bytes) FROM disk_array_sample") == 0


def test_a_drive_that_dies_later_is_one_finding_under_its_own_name(rig):
    play(rig, {}, *load("drive_gone_before_first_poll"))
    assert alarms(rig) == [("critical", "disk2"), ("high", "drive_missing")]
    assert rig.one("SELECT size_bytes FROM disk_array") == 15_999_126_336_000


@pytest.mark.parametrize(
    ("step", "alarm"),
    [
        ({"array": {"parities": []}, "vars": {"mdNumDisabled": 2, "mdNumDisks": 2}}, ("medium", "array")),
        ({"array": {"caches": [slot("cache2")]}}, ("high", "cache2")),
        ({"vars": {"configValid": False}}, ("high", "array")),
        ({"vars": {"fsNumUnmountable": 1}}, ("critical", "array")),
        (load("unmountable_disk")[1], ("critical", "disk2")),
        ({"array": {"caches": [slot("cache", **NO_SIZES)]}, "vars": {"fsNumUnmountable": 1}}, ("critical", "cache")),
    ],
    ids=["parity", "first-of-pool", "configuration", "unnamed-filesystem", "disk", "pool"],
)
def test_what_was_broken_at_the_first_poll_is_found(rig, step, alarm):
    play(rig, step, polls=1)
    assert alarms(rig) == [alarm]


def test_an_unmountable_disk_is_a_finding_and_a_change_and_no_drop_in_used_space(rig):
    play(rig, *load("unmountable_disk"))
    assert alarms(rig) == [("critical", "disk2")]
    assert rig.changes() == [("disk", "disk2", "mounted", "true", "false")]
    assert rig.one("SELECT min(used_bytes) FROM disk_array_sample") == 8_799_519_484_000
    assert rig.one("SELECT min(used_bytes) FROM disk_sample WHERE name = 'disk2'") == 4_799_737_900_000
    assert rig.one("SELECT filesystem_bytes FROM disk WHERE name = 'disk2'") == 7_999_563_168_000
    play(rig, {})
    assert findings(rig) == []


def test_a_pool_without_a_filesystem_is_not_blamed_for_an_unmountable_disk(rig):
    boot_pool = {"array": {"caches": [slot("cache", **NO_SIZES)]}}
    unmountable = load("unmountable_disk")[1]
    unmountable["array"] |= boot_pool["array"]
    play(rig, boot_pool, unmountable, polls=1)
    assert alarms(rig) == [("critical", "disk2")]


def test_a_failed_member_of_the_boot_mirror_is_a_finding(rig):
    play(rig, *load("boot_mirror_member_fails"))
    assert findings(rig) == [("critical", "flash2", "Its status is disabled.")]


def test_a_boot_mirror_that_a_newer_api_lists_is_no_change_and_a_spare_slot_no_alarm(rig):
    mirror = load("boot_mirror_member_fails")[0]
    older = load("healthy")["array"] | {"boot": mirror["array"]["boot"]}
    del older["bootDevices"]
    rig.rewrite("{ array", lambda body: body["data"].update(array=older))
    rig.poll()
    spare = {"id": "slot-56-flash3", "name": "flash3", "device": "", "type": "BOOT", "status": "DISK_NP"}
    mirror["array"]["bootDevices"].append(spare)
    play(rig, mirror)
    assert rig.changes("kind = 'disk'") == []
    assert rig.sql("SELECT name FROM disk WHERE role = 'boot' ORDER BY name") == [("flash",), ("flash2",)]


@pytest.mark.parametrize(
    ("thresholds", "expected"),
    [
        ({}, []),
        ({"warning": 0, "critical": 0}, []),
        ({"warning": 92}, [("medium", "cache")]),
        ({"warning": 80, "critical": 92}, [("high", "cache")]),
        ({"warning": None, "critical": None}, [("high", "cache")]),
    ],
)
def test_a_pool_is_nearly_full_by_its_owners_thresholds(rig, thresholds, expected):
    [step] = load("owner_set_fill_thresholds")
    step["array"]["caches"][0] |= thresholds
    play(rig, step)
    assert alarms(rig) == expected


@pytest.mark.parametrize(("warning", "expected"), [(98, []), (None, ["array", "disk1", "disk2"])])
def test_an_array_may_be_as_full_as_its_disks_may(rig, warning, expected):
    full = {"fsUsed": 930, "fsFree": 70, "warning": warning}
    capacity = {"kilobytes": {"used": "1860", "free": "140"}}
    play(rig, {"array": {"disks": [slot("disk1", **full), slot("disk2", **full)], "capacity": capacity}}, polls=1)
    assert [name for _, name in alarms(rig)] == expected


def test_a_ups_on_mains_with_a_second_word_is_no_finding(rig):
    play(rig, *load("ups_on_mains_with_second_word"))
    assert findings(rig) == []


def test_each_flag_of_a_ups_counts(rig):
    for status, severities in {
        "TRIM ONLINE": [],
        "ONBATT SLAVE": ["critical"],
        "SHUTTING DOWN": ["critical"],
        "ONLINE REPLACEBATT": ["medium"],
        "ONLINE UNHEARDOF": ["medium"],
    }.items():
        play(rig, ups(status=status), polls=1)
        assert [severity for severity, _ in alarms(rig)] == severities, status


def test_what_can_no_longer_be_read_is_not_told_as_present(rig):
    rig.machine.ups["status"] = "ONBATT"
    rig.poll()
    rig.machine.ups, rig.machine.docker_on = None, False
    rig.poll()
    overview = rig.ask("overview")
    assert "It reported onbatt when it was last read." in overview
    assert "4 containers (3 running when last read)" in overview


def test_a_drive_that_fails_smart_is_a_finding_and_a_stick_without_it_is_not(rig):
    rig.configure(physical_disks=True)
    rig.machine.wake_drives()
    for name in ("disk2", "flash"):
        rig.row("slots", name)["smartStatus"] = "UNKNOWN"
    rig.poll()
    assert [finding[::2] for finding in findings(rig) if "SMART" in finding[2]] == [
        ("high", "WD-CA1H8R2K (disk2) fails its SMART check, or has none.")
    ]


@pytest.mark.parametrize(("action", "activity"), [("recon D2", "rebuild"), ("clear", "disk clear")])
def test_a_rebuild_is_not_a_parity_check(rig, action, activity):
    rig.poll(minutes=75 * 24 * 60)
    rig.machine.start_parity_check(action)
    rig.poll(minutes=120)
    assert rig.one("SELECT parity_check, activity FROM disk_array") == ("completed", activity)
    assert rig.one("SELECT max(parity_check_percent), max(activity_percent) FROM disk_array_sample") == (None, 10)
    rig.machine.finish_parity_check()
    rig.poll()
    rig.machine.start_parity_check()
    rig.machine.parity_check["status"] = "CANCELLED"
    rig.poll()
    assert [change[2:] for change in rig.changes()] == [
        ("activity", None, activity),
        ("activity", activity, None),
        ("parity_check", "completed", "cancelled"),
    ]
    [(_, message)] = rig.events(activity.replace(" ", "_"))
    assert message.startswith(f"{activity.capitalize()} completed")
    assert rig.one("SELECT arg_max(operation, name) FROM parity_check") == activity
    assert "The last full parity check was" in rig.ask("audit", check="parity_overdue")
