"""The vendor's schemas, its own server's answers, and answers from real machines."""

import json
from datetime import UTC, datetime

import pytest
from graphql import build_client_schema, build_schema, parse, validate

from collector.unraid import queries
from simulator.server import Response
from tests.rig import RECORDINGS, needs_recordings

pytestmark = needs_recordings

DATA = RECORDINGS.parents[1] / "unraid" / "data"
ROOTS = {
    "{ info { versions": "info_versions",
    "{ info { time": "info",
    "{ metrics": "metrics",
    "{ vars": "vars",
    "{ array": "array",
    "{ shares": "shares_with_disk_share",
    "{ docker { containers": "docker_containers",
    "{ docker { networks": "docker_networks",
    "{ vms": "vms",
    "{ upsDevices": "error_no_ups",
    "{ registration": "registration",
    "{ me ": "me",
    "{ parityHistory": "parity_history",
    "{ apiKeys": "api_keys_as_admin",
    "{ disks": "disks",
    "UNREAD, offset: 0,": "notifications_unread",
    "ARCHIVE, offset: 0,": "notifications_archive",
}


def load(name):
    return json.loads((DATA / f"{name if '/' in name else f'vendor-server/{name}'}.json").read_text())


def serve(rig, root, name):
    recorded = load(name)
    rig.api.overrides[root] = Response.json(recorded["body"], recorded["http_status"] or 200)


@pytest.fixture
def rig(rig):
    for root, name in ROOTS.items():
        serve(rig, root, name)
    return rig


@pytest.mark.parametrize(
    ("file", "versions"),
    [
        ("api-4.25.3.graphql", [(), (4, 25, 3)]),
        ("api-4.28.2.graphql", [(), (4, 28, 2), (4, 29, 2)]),
        ("live-introspection-unraid-7.2.json", [(), (4, 25, 3), (4, 28, 2), (4, 29, 0), (4, 29, 2)]),
        ("api-4.32.3.graphql", [(), (4, 32, 3)]),
        ("api-4.37.2.graphql", [(), (4, 37, 2)]),
    ],
)
def test_every_query_has_one_root_and_is_valid_where_it_would_be_sent(file, versions):
    text = (DATA / "schema" / file).read_text()
    schema = build_client_schema(json.loads(text)["data"]) if "live" in file else build_schema(text, assume_valid=True)
    every = [query for query in vars(queries).values() if isinstance(query, queries.Query)]
    every += [queries.notifications(folder, 0, 100) for folder in ("UNREAD", "ARCHIVE")]
    assert len(every) == 19
    for version in versions:
        for query in every:
            if query.since <= max(version, queries.OLDEST_VERSION):
                document = parse(query.text(version))
                assert validate(schema, document) == []
                assert len(document.definitions[0].selection_set.selections) == 1


def test_the_vendors_server_gives_these_values(rig):
    rig.configure(physical_disks=True, list_api_keys=True)
    rig.poll()
    rig.poll()
    assert (rig.statuses(), rig.changes()) == ({"ups": "unavailable"}, [])
    assert rig.one("SELECT name, firmware, model FROM device") == ("Tower", "6.11.2", "SYSTEM_MODEL")
    assert rig.one("SELECT DISTINCT memory_used_bytes FROM device_sample") == 25273536512 - 24653438976
    assert rig.one("SELECT size_bytes, disks_disabled FROM disk_array") == (41_994_745_901_000, 1)
    assert rig.one("SELECT drive, size_bytes, filesystem_bytes FROM disk WHERE name = 'disk1'") == (
        "ST18000NM000J-2TV103_SERIALV1",
        18_000_207_884_288,
        17_998_742_753_000,
    )
    assert rig.one("SELECT size_bytes, smart_ok FROM physical_disk WHERE slot = 'disk3'") == (12_000_138_625_024, False)
    assert rig.one("SELECT count(*) FROM physical_disk WHERE slot IS NULL") == 1
    assert rig.one("SELECT count(*), count(comment) FROM share WHERE name IN ('disk1', 'system.with.🚀')") == (2, 1)
    assert rig.sql("SELECT name, state, health, exit_code, ports FROM container ORDER BY name") == [
        ("backup", "exited", None, 137, None),
        ("db", "paused", None, None, []),
        ("flaky", "restarting", None, None, None),
        ("fresh", "created", None, None, None),
        ("media", "running", None, None, []),
        ("web", "running", "healthy", None, ["5353->53/udp", "8080->80/tcp"]),
    ]
    assert rig.one("SELECT subnets FROM docker_network WHERE name = 'bridge'") == ["172.17.0.0/16"]
    assert rig.one("SELECT key, name, state FROM vm") == ("6695eb01-f6a4-8304-79aa-97f2502e193f", "test", "running")
    assert rig.one("SELECT type, expires_at FROM licence") == ("pro", None)
    assert rig.one("SELECT list(name ORDER BY name) FROM api_key") == ["admin", "viewer"]
    assert len(rig.events("notification")) == 21 + 67
    assert [severity for severity, _ in rig.events("parity_check")] == [
        "info",
        "info",
        "warning",
        "error",
        "error",
        "info",
    ]
    assert rig.sql(
        "SELECT name, status, duration_seconds, speed_bytes_per_second, errors FROM parity_check ORDER BY 1"
    ) == [
        ("2020-04-13 23:07 UTC", "completed", 3_197, 140_600_000, 0),
        ("2025-07-02 09:15 UTC", "completed", 119_701, 150_375_000, 0),
        ("2025-08-01 00:20 UTC", "cancelled", 1_200, None, 0),
        ("2025-09-02 09:30 UTC", "completed", 120_612, 149_240_000, 12),
        ("2025-09-20 04:00 UTC", "failed", 600, None, 0),
        ("2025-10-02 09:10 UTC", "completed", 119_444, 150_699_000, 0),
    ]
    assert rig.one("SELECT max(finished_at) FROM parity_check") == datetime(2025, 10, 2, 9, 10, 44, tzinfo=UTC)
    # The prefix of every id is kept once, as the server's own id, and is in no key.
    assert rig.one("SELECT instance_id FROM internal.controller") == "d" * 64
    assert rig.everything().count("d" * 64) == 1


@pytest.mark.parametrize(
    ("answers", "changes"),
    [
        ({"{ array": "array_disk_asleep"}, [("disk1", "attributes.exportable", "false", "true")]),
        (
            {"{ array": "array_drive_disabled"},
            [("disk2", "errors", "0", "1024"), ("disk2", "status", "ok", "disabled")],
        ),
        ({"{ array": "array_parity_running"}, [("array", "parity_check", "completed", "running")]),
        (
            {"{ array": "array_stopped", "{ vars": "vars_array_stopped", "{ shares": "shares_state_not_loaded"},
            [("array", "state", "started", "stopped")],
        ),
        (
            {"{ array": "array_drive_missing_started", "{ vars": "vars_drive_missing_started"},
            [
                ("disk2", "status", "ok", "missing"),
                ("array", "disks_disabled", "1", "2"),
                ("array", "disks_invalid", "1", "2"),
            ],
        ),
        (
            {"{ array": "error_state_not_loaded", "{ vars": "vars_state_not_loaded"}
            | {"{ shares": "shares_state_not_loaded", "{ info { versions": "info_versions_state_not_loaded"},
            [],
        ),
        ({"{ parityHistory": "parity_history_empty_file"}, []),
    ],
)
def test_the_vendors_other_states_give_these_changes(rig, answers, changes):
    rig.poll()
    for root, name in answers.items():
        serve(rig, root, name)
    for _ in range(4):
        rig.poll()
    assert [change[1:] for change in rig.changes()] == changes
    assert len(rig.events("parity_check")) == rig.one("SELECT count(*) FROM parity_check") == 6


@pytest.mark.parametrize(
    ("root", "name", "kind", "status", "cause"),
    [
        ("{ info { versions", "error_wrong_key", "disk", "failed", "key was refused"),
        ("{ info { versions", "error_malformed_key", "disk", "failed", "key was refused"),
        ("{ info { versions", "error_no_key", "disk", "failed", "key was refused"),
        ("{ info { versions", "handmade/error_unauthenticated", "disk", "failed", "key was refused"),
        ("{ info { versions", "from-source/error_api_offline", "disk", "failed", "API is offline"),
        ("{ info { versions", "handmade/api_version", "disk", "failed", "this server has 4.20.0"),
        ("{ info { time", "recorded/error_forbidden", "device", "forbidden", "INFO:READ_ANY"),
        ("{ info { time", "recorded/error_int_overflow", "device", "failed", "could not give info"),
        ("{ info { time", "recorded/error_unknown_field", "device", "unsupported", "no field sensors"),
        ("{ docker { containers", "error_docker_off", "container", "unavailable", "Docker is off"),
        ("{ docker { containers", "error_docker_socket_refused", "container", "unavailable", "not answering"),
        ("{ docker { networks", "error_docker_off_networks", "docker_network", "unavailable", "Docker is off"),
        ("{ vms", "error_vms_off", "vm", "unavailable", "VMs are off"),
        ("{ vms", "recorded/error_vms_off_partial", "vm", "unavailable", "VMs are off"),
        ("{ shares", "error_share_id_null", "share", "failed", "could not give shares"),
        ("{ vars", "error_vars_int_overflow", "setting", "partial", "mdResyncSize"),
        ("{ vars", "error_vars_nan", "setting", "partial", "cacheNumDevices"),
        ("{ array", "error_state_not_loaded", "disk", "unavailable", "still starting"),
        ("{ array", "error_syntax", "disk", "failed", "HTTP 400"),
        ("{ array", "error_get_sandbox_disabled", "disk", "failed", "403"),
        ("{ parityHistory", "error_parity_log_missing", "parity_event", "ok", ""),
        ("UNREAD, offset: 0,", "error_notifications_limit_zero", "event", "failed", "could not give notifications"),
    ],
)
def test_each_recorded_error_is_named_and_changes_nothing(rig, root, name, kind, status, cause):
    rig.poll()
    serve(rig, root, name)
    rig.poll()
    found, error = rig.status_of(kind)
    assert found == status
    assert cause in (error or "")
    assert rig.changes() == []


def test_an_invalid_notification_file_is_one_event_at_the_time_in_its_name(rig):
    serve(rig, "UNREAD, offset: 0,", "notifications_invalid_file")
    rig.poll()
    body = json.dumps(load("notifications_invalid_file")["body"]).replace("13:16:19", "13:21:19")
    rig.api.overrides["UNREAD, offset: 0,"] = Response.json(json.loads(body))
    rig.poll()
    assert rig.one("SELECT occurred_at FROM event WHERE message LIKE 'Broken%'") == datetime.fromtimestamp(17e8, UTC)


def test_answers_of_real_machines(rig):
    array = load("recorded/unraid-7.2_array")["body"]
    array["data"]["array"] |= {"parities": [], "caches": [load("recorded/fragment_pool_member_null_sizes")]}
    rig.api.overrides["{ array"] = Response.json(array)
    serve(rig, "{ shares", "recorded/unraid-7.2_shares")
    serve(rig, "{ metrics", "recorded/unraid-7.2_metrics")
    serve(rig, "{ info { time", "recorded/unraid-7.1_info")
    serve(rig, "UNREAD, offset: 0,", "recorded/unraid-7.2_notifications_list")
    polled_at = rig.poll()
    assert rig.sql("SELECT name, size_bytes, filesystem_bytes FROM disk ORDER BY name") == [
        ("cache2", None, None),
        ("disk1", 12_000_138_571_776, 11_998_001_574_000),
    ]
    assert rig.sql("SELECT used_bytes, temperature_celsius FROM disk_sample ORDER BY name") == [
        (None, 48),
        (10_305_493_033_000, 38),
    ]
    assert rig.one("SELECT comment FROM share WHERE name = 'appdata'") == "application data"
    uptime = (polled_at - datetime(2025, 7, 4, 2, 25, 36, tzinfo=UTC)).total_seconds()
    assert rig.one("SELECT memory_percent, uptime_seconds FROM device_sample") == pytest.approx((59.97, uptime))
    assert ("info", "Backup Notification: ZFS replication was successful...") in rig.events("notification")


def test_another_clients_samples(rig):
    rig.api.version = "4.26.0"
    del rig.api.overrides["{ info { versions"]
    serve(rig, "{ upsDevices", "handmade/ups")
    serve(rig, "{ docker { containers", "handmade/docker_containers")
    rig.poll()
    assert rig.one("SELECT name, runtime_seconds FROM ups_sample") == ("Back-UPS ES 650G2", 25 * 60)
    assert rig.one("SELECT state FROM container WHERE name = 'homeassistant'") == "running"
    assert "Home Assistant Authors" not in rig.everything()
