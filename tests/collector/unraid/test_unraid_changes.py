from datetime import UTC, datetime, timedelta

import pytest

THINGS = "SELECT kind, count(*) FROM internal.entity GROUP BY ALL ORDER BY ALL"


def test_first_poll_reads_every_kind_with_sizes_in_bytes(rig):
    rig.poll()
    assert rig.statuses() == {}
    assert rig.one("SELECT name, type, firmware, ip, mac FROM device") == (
        *("Tower", "server", "7.2.8"),
        *("192.168.1.10", "ac:1f:6b:e2:1a:66"),
    )
    assert rig.one("SELECT size_bytes FROM disk WHERE name = 'disk2'") == 8_001_563_168_768
    assert rig.one("SELECT filesystem_bytes FROM disk WHERE name = 'disk2'") == pytest.approx(8e12, rel=0.001)
    assert rig.one("SELECT size_bytes FROM disk_array") == pytest.approx(32e12, rel=0.001)
    assert rig.sql("SELECT name, network, ip, ports FROM container WHERE state = 'running' ORDER BY name") == [
        ("pihole", "br0", "192.168.1.53", []),
        ("plex", "host", None, []),
        ("sonarr", "bridge", "172.17.0.2", ["8989->8989/tcp"]),
    ]
    assert rig.one("SELECT name, roles FROM caller") == ("yesternet", ["viewer"])
    assert rig.changes() == []


def test_a_container_is_found_by_its_address_and_its_port(rig):
    rig.poll()
    assert "pihole" in rig.ask("find", text="192.168.1.53")
    assert "sonarr" in rig.ask("find", text="8989")


def test_a_day_of_noise_and_spin_downs_is_no_change(rig):
    for hour in range(24):
        (rig.machine.spin_down if hour % 2 else rig.machine.spin_up)("disk2")
        rig.poll_unpublished(minutes=60)
    rig.writer.publish()
    assert rig.changes() == []
    assert rig.one("SELECT count(*) FROM container_history") == 4
    temperatures = "SELECT spinning, count(temperature_celsius) FROM disk_sample WHERE name = 'disk2' GROUP BY ALL"
    assert sorted(rig.sql(temperatures)) == [(0, 0), (1, 12)]


@pytest.mark.parametrize("version", ["4.25.3", "4.28.2+d13a1f61", "4.29.0", "4.29.2", "4.30.0", "4.30.1", "unknown"])
def test_no_version_wakes_a_drive_reads_a_secret_or_fails(rig, version):
    rig.api.version = version
    rig.poll()
    rig.poll()
    assert (rig.api.wake_ups, rig.api.secret_reads, rig.api.mutations) == (0, 0, 0)
    assert set(rig.statuses().values()) <= {"unavailable" if version == "unknown" else "unsupported"}
    assert rig.statuses().keys() <= {"plugin", "setting"}
    assert "FAKE-SECRET" not in rig.everything()


def test_an_api_upgrade_changes_only_the_version(rig):
    rig.api.version = "4.25.3"
    rig.poll()
    rig.api.version = "4.37.2"
    rig.poll()
    assert rig.changes() == [("system", "Unraid API", "version", "4.25.3", "4.37.2")]
    assert rig.one("SELECT count(*) FROM plugin") == 3
    rig.row("containers", "handbrake")["autoStartWait"] = 5
    rig.poll()
    assert rig.changes()[1:] == [("container", "handbrake", "attributes.autoStartWait", None, "5")]


def test_a_new_name_and_flash_drive_are_no_change(rig):
    rig.poll()
    rig.machine.hostname, rig.machine.flash_guid = "Keep", "another"
    rig.row("slots", "flash").update(id="Bar_Plus", size=62_000_000)
    events = rig.one("SELECT count(*) FROM event")
    rig.poll()
    assert rig.changes() == []
    assert rig.one("SELECT name FROM device") == "Keep"
    assert rig.one("SELECT count(*) FROM event") == events


def test_a_reboot_is_one_event_and_an_api_restart_is_none(rig):
    rig.poll()
    rig.machine.restart_api()
    rig.poll()
    assert rig.events("reboot") == []
    notifications = rig.events("notification")
    rig.machine.reboot()
    rig.poll()
    rig.poll()
    assert len(rig.events("reboot")) == 1
    assert rig.changes() == []
    assert rig.events("notification") == notifications != []


@pytest.mark.parametrize(
    ("switch", "unavailable"),
    [
        ({"docker_on": False}, {"container", "docker_network"}),
        ({"vms_on": False}, {"vm"}),
        ({"ups": None}, {"ups"}),
        ({"is_loaded": False}, {"disk_array", "disk", "setting", "share"}),
        ({"array_state": "STOPPED"}, {"container", "docker_network", "vm", "share"}),
    ],
)
def test_what_is_switched_off_is_unavailable_and_nothing_is_removed(rig, switch, unavailable):
    rig.poll()
    things, before = rig.sql(THINGS), {name: getattr(rig.machine, name) for name in switch}
    vars(rig.machine).update(switch)
    for _ in range(4):
        rig.poll()
    assert rig.statuses() == dict.fromkeys(unavailable, "unavailable")
    assert rig.sql(THINGS) == things
    vars(rig.machine).update(before)
    rig.poll()
    assert [change[3:] for change in rig.changes()] == (
        [("started", "stopped"), ("stopped", "started")] if "array_state" in switch else []
    )


def test_what_is_really_removed_is_reported(rig):
    rig.poll()
    for collection, name in (("containers", "sonarr"), ("shares", "photos"), ("vms", "Windows 11")):
        getattr(rig.machine, collection).remove(rig.row(collection, name))
    rig.poll()
    assert [change[:3] for change in rig.changes()] == [
        ("container", "sonarr", "removed"),
        ("share", "photos", "removed"),
        ("vm", "Windows 11", "removed"),
    ]


def test_a_recreated_container_is_the_same_container_with_a_new_image(rig):
    rig.poll()
    before = rig.one("SELECT image_id FROM container WHERE name = 'sonarr'")
    rig.machine.update_container("sonarr", "sha256:" + "7" * 64)
    rig.poll()
    assert rig.changes() == [("container", "sonarr", "image_id", before, "7" * 12)]


def test_a_stopped_container_keeps_its_ports(rig):
    rig.poll()
    rig.machine.stop_container("sonarr")
    rig.poll()
    assert rig.one("SELECT ports, exit_code FROM container WHERE name = 'sonarr'") == (["8989->8989/tcp"], 0)
    rig.machine.start_container("sonarr")
    rig.poll()
    assert [change[2:] for change in rig.changes()] == [("state", "running", "exited"), ("state", "exited", "running")]


def test_a_container_on_another_ones_network_is_unchanged_by_that_ones_update(rig):
    for image in "12":
        rig.machine.update_container("pihole", "sha256:" + image * 64)
        rig.row("containers", "sonarr")["hostConfig"] = {
            "networkMode": "container:" + rig.row("containers", "pihole")["id"]
        }
        rig.poll()
    assert rig.changes("name = 'sonarr'") == []
    assert rig.one("SELECT network FROM container WHERE name = 'sonarr'") == "container:pihole"


@pytest.mark.parametrize(
    ("collection", "name", "edit", "field"),
    [
        ("containers", "sonarr", {"image": "sonarr:4"}, "image"),
        ("containers", "sonarr", {"autoStart": False}, "auto_start"),
        ("containers", "sonarr", {"autoStartWait": 30}, "attributes.autoStartWait"),
        ("containers", "sonarr", {"ports": [{"privatePort": 8989, "publicPort": 80, "type": "TCP"}]}, "ports"),
        ("containers", "plex", {"health": "unhealthy"}, "health"),
        ("shares", "media", {"exclude": ["disk1"]}, "excluded_disks"),
        ("shares", "media", {"allocator": "mostfree"}, "attributes.allocator"),
        ("slots", "disk2", {"numErrors": 14}, "errors"),
        ("slots", "disk2", {"status": "DISK_DSBL"}, "status"),
        ("slots", "disk2", {"fsType": "zfs"}, "filesystem"),
        ("vms", "Windows 11", {"state": "PAUSED"}, "state"),
        ("networks", "br0", {"driver": "ipvlan"}, "driver"),
    ],
)
def test_one_edit_is_one_change(rig, collection, name, edit, field):
    rig.poll()
    rig.row(collection, name).update(edit)
    rig.poll()
    assert [change[1:3] for change in rig.changes()] == [(name, field)]


def test_a_setting_and_a_plugin_are_changes(rig):
    rig.poll()
    rig.machine.vars["useTelnet"] = True
    rig.machine.plugins.append("tailscale.plg")
    rig.poll()
    assert [change[:3] for change in rig.changes()] == [
        ("plugin", "tailscale", "added"),
        ("setting", "system", "attributes.useTelnet"),
    ]


def test_a_swapped_drive_is_a_change_in_its_slot(rig):
    rig.poll()
    rig.machine.swap_drive("disk2", "ST16000_NEW")
    rig.row("slots", "disk2")["size"] *= 2
    rig.poll()
    assert rig.changes() == [("disk", "disk2", "drive", "WDC_WD80EFZZ-68BTXN0_WD-CA1H8R2K", "ST16000_NEW")]


def test_a_vanished_drive_is_critical_once_and_stays_until_it_is_replaced(rig):
    rig.poll()
    rig.machine.pull_drive("disk2")
    rig.poll()
    rig.restart()
    rig.poll(minutes=10 * 24 * 60)
    [(severity, message)] = rig.events("drive_missing")
    assert (severity, "disk2" in message) == ("critical", True)
    assert rig.changes("kind = 'disk'") == [("disk", "disk2", "status", "ok", "missing")]
    assert "1 critical event (see events); the latest, from 'home: The drive in disk2" in rig.ask(
        "what_changed", since="11d"
    )
    assert "critical" in rig.ask("what_changed", since="11d", kind="disk")
    assert "critical" not in rig.ask("what_changed", since="11d", kind="share") + rig.ask("what_changed", since="1d")
    assert rig.one("SELECT count(used_bytes) FROM disk_array_sample") == 1
    rig.machine.swap_drive("disk2", "ST16000_NEW")
    rig.poll()
    assert rig.one("SELECT status, drive, missing_since FROM disk WHERE name = 'disk2'") == ("ok", "ST16000_NEW", None)


def test_a_dead_member_of_a_pool_stays_missing(rig):
    rig.poll()
    rig.machine.pull_drive("cache2")
    rig.poll()
    rig.poll(minutes=30 * 24 * 60)
    assert rig.changes() == [("disk", "cache2", "status", "ok", "missing")]


@pytest.mark.parametrize("lists", [{"caches": None}, {"parities": [], "disks": [], "caches": []}])
def test_slots_that_were_not_given_have_not_vanished(rig, lists):
    rig.poll()
    rig.rewrite("{ array", lambda body: body["data"]["array"].update(lists))
    for _ in range(3):
        rig.poll()
    assert (rig.changes(), rig.events("drive_missing"), list(rig.statuses())) == ([], [], ["disk"])


def test_no_shares_under_a_stale_array_state_removes_none(rig):
    rig.poll()
    rig.machine.shares.clear()
    rig.row("slots", "disk1")["exportable"] = None
    for _ in range(4):
        rig.poll()
    assert (rig.changes("kind = 'share'"), rig.statuses()) == ([], {"share": "unavailable"})


def test_a_container_caught_in_mid_update_is_not_removed(rig):
    def recreating(body):
        if rig.clock.now() < back_at:
            listed = body["data"]["docker"]["containers"]
            listed[:] = [row for row in listed if row["names"] != ["/sonarr"]]

    rig.poll()
    rig.machine.update_container("sonarr", "sha256:" + "7" * 64)
    back_at = rig.clock.now() + timedelta(minutes=5, seconds=9)
    rig.rewrite("{ docker { containers", recreating)
    rig.poll()
    assert [change[1:3] for change in rig.changes()] == [("sonarr", "image_id")]


def test_only_a_containers_address_on_the_lan_is_logged(rig):
    rig.poll()
    rig.row("containers", "pihole")["ip"], rig.row("containers", "sonarr")["ip"] = "192.168.1.54", "172.17.0.9"
    rig.poll()
    assert rig.changes() == [("container", "pihole", "ip", "192.168.1.53", "192.168.1.54")]


def test_a_reboot_is_one_event_when_the_servers_clock_is_ahead(rig):
    def ahead(body):
        info = body["data"]["info"]
        for holder, name in ((info, "time"), (info["os"], "uptime")):
            holder[name] = (datetime.fromisoformat(holder[name]) + timedelta(minutes=25)).isoformat()

    rig.rewrite("{ info { time", ahead)
    rig.poll()
    rig.machine.reboot()
    for _ in range(7):
        rig.poll()
    assert len(rig.events("reboot")) == 1


def test_no_notification_is_lost_when_the_servers_clock_is_behind(rig):
    rig.poll()
    rig.machine.now -= timedelta(days=2)
    for number in range(150):
        rig.machine.notify(f"Backup {number}")
    rig.poll()
    assert len(rig.events("notification")) == 153


@pytest.mark.parametrize(
    "printed",
    [
        "https://chat.example/api/webhooks/123/FAKE-SECRET",
        "password=FAKE-SECRET",
        "error: token: FAKE-SECRET",
        "--api-key='a FAKE-SECRET'",
        '{"client_secret": "FAKE-SECRET"}',
        "Authorization: Bearer FAKE-SECRET",
    ],
)
def test_secrets_that_a_script_printed_are_not_stored(rig, printed):
    rig.machine.notify("Backup", "ALERT", "Backup failed", f"exit status: 3, using {printed}\nat 04:00")
    rig.poll()
    message = rig.events("notification")[-1][1]
    assert message.startswith("Backup failed: exit status: 3, using ")
    assert message.endswith("at 04:00")
    assert "FAKE-SECRET" not in rig.everything()


def test_a_scan_that_fails_is_not_repeated_that_day(rig):
    rig.configure(physical_disks=True)
    rig.rewrite("{ disks { serialNum", lambda body: body.update(data=None))
    rig.machine.wake_drives()
    for _ in range(3):
        rig.machine.unassigned[0]["isSpinning"] = False
        rig.poll()
        rig.restart()
    assert (rig.api.wake_ups, rig.statuses()) == (1, {"physical_disk": "failed"})


def test_a_paused_parity_check_shows_as_paused_and_ends_in_one_event(rig):
    rig.poll()
    rig.machine.start_parity_check()
    rig.machine.parity_check["status"] = "PAUSED"
    rig.poll()
    rig.machine.finish_parity_check(errors=5)
    rig.poll()
    rig.poll()
    assert [change[4] for change in rig.changes("field = 'parity_check'")] == ["paused", "completed"]
    assert [severity for severity, _ in rig.events("parity_check")] == ["info", "error", "info", "error"]


def test_a_change_of_time_zone_repeats_no_parity_check(rig):
    rig.poll()
    for check in rig.machine.parity_history:
        check["date"] = (datetime.fromisoformat(check["date"]) + timedelta(hours=9, minutes=30)).isoformat()
    rig.poll()
    assert len(rig.events("parity_check")) == rig.one("SELECT count(*) FROM parity_check") == 3
    assert rig.changes() == []


def test_each_parity_check_is_a_row_that_outlives_the_log_and_is_no_change(rig):
    rig.poll()
    assert sum("parityHistory" in query for query in rig.api.queries) == 1
    rig.machine.add_past_check(rig.clock.now() - timedelta(hours=25), timedelta(hours=25), errors=0)
    rig.poll()
    rig.machine.parity_history = None
    for _ in range(3):
        rig.poll()
    checks = rig.sql(
        "SELECT duration_seconds, speed_bytes_per_second // 1000000, errors FROM parity_check ORDER BY name"
    )
    assert checks == [(72_840, 164, 0), (74_460, 161, 3), (71_460, 167, 0), (90_000, 133, 0)]
    assert (rig.changes(), rig.statuses()) == ([], {})


def test_parity_checks_that_differ_only_in_their_day_stay_apart(rig):
    for days in (14, 7):
        rig.machine.add_past_check(datetime(2026, 3, 1, tzinfo=UTC) - timedelta(days=days), timedelta(hours=1), 0)
        rig.poll()
    assert rig.sql("SELECT name FROM parity_check WHERE duration_seconds = 3600 ORDER BY name") == [
        ("2026-02-15 01:00 UTC",),
        ("2026-02-22 01:00 UTC",),
    ]
    assert len(rig.events("parity_check")) == rig.one("SELECT count(*) FROM parity_check")
    assert rig.statuses() == {}


def test_notifications_are_paged_past_a_short_page_and_archiving_repeats_none(rig):
    for number in range(250):
        rig.machine.notify(f"Backup {number}", "ALERT")["unreadable"] = number == 200
    rig.poll()
    for notification in rig.machine.notifications:
        notification["type"] = "ARCHIVE"
    rig.poll()
    assert [severity for severity, _ in rig.events("notification")].count("critical") == 249


def test_two_servers_with_one_firmware_uuid_stay_two(rig):
    rig.poll()
    rig.poller.name = "other"
    rig.machine.flash_guid = "0781-5571-0000-000000000002"
    rig.poll()
    assert rig.sql("SELECT controller, name FROM device ORDER BY ALL") == [("home", "Tower"), ("other", "Tower")]


def test_physical_disks_wait_for_spinning_drives_and_are_read_daily(rig):
    rig.configure(physical_disks=True)
    rig.poll()
    assert (rig.api.wake_ups, rig.statuses()) == (0, {"physical_disk": "unavailable"})
    rig.machine.wake_drives()
    for _ in range(3):
        rig.poll()
    assert sum(query.startswith("{ disks") for query in rig.api.queries) == 1
    assert rig.sql("SELECT serial FROM physical_disk WHERE slot IS NULL") == [("ZW60K2PD",)]
    assert rig.changes() == []


def test_api_keys_are_listed_on_request_and_without_their_values(rig):
    rig.poll()
    assert not any("apiKeys" in query for query in rig.api.queries)
    rig.configure(list_api_keys=True)
    rig.poll()
    assert rig.status_of("api_key") == ("forbidden", "the API key lacks the permission API_KEY:READ_ANY")
    rig.api.forbidden.clear()
    rig.poll()
    assert rig.sql("SELECT name, roles FROM api_key ORDER BY name") == [
        ("dashboard", ["admin"]),
        ("yesternet", ["viewer"]),
    ]
    assert (rig.api.secret_reads, "FAKE-SECRET" in rig.everything()) == (0, False)
