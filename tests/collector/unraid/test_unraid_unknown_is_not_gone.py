"""What is out of sight is kept, what is made up is not stored, and what is carried over ends with its subject."""

import pytest

from tests.collector.unraid.healthy_server import alarms, containers, findings, load, play, slot, ups

NO_SIZES = {"fsSize": 0, "fsUsed": 0, "fsFree": 0}
NOTHING_MOUNTED = {
    "array": {
        "capacity": {"kilobytes": {"total": "0", "used": "0", "free": "0"}},
        "disks": [slot("disk1", **NO_SIZES), slot("disk2", **NO_SIZES, fsType="auto")],
        "caches": [slot("cache", **NO_SIZES), slot("cache2")],
    },
    "shares": load("healthy")["shares"][:1],
    "docker": {"containers": []},
}
ON_THE_LAN = {
    "hostConfig": {"networkMode": "br0"},
    "networkSettings": {"Networks": {"br0": {"IPAddress": "192.168.1.53", "MacAddress": "02:42:c0:a8:01:35"}}},
}
RECREATED = {"id": "7" * 64, "created": 1790500000}


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ({"fsState": "Starting"}, "starting"),
        ({"fsState": "Stopping"}, "stopping"),
        ({"startMode": "Maintenance"}, "maintenance"),
        ({}, "unmounted"),
    ],
)
def test_an_array_with_nothing_mounted_has_lost_nothing(rig, status, state):
    play(rig, {}, polls=1)
    play(rig, NOTHING_MOUNTED | {"vars": status}, polls=3)
    assert alarms(rig)[0] == ("high", "array")
    play(rig, {}, polls=1)
    assert [change[2:] for change in rig.changes()] == [
        ("mount_state", "mounted", state),
        ("mount_state", state, "mounted"),
    ]
    assert rig.one("SELECT min(used_bytes) FROM disk_array_sample") == 8_799_519_484_000
    assert rig.one("SELECT min(used_bytes) FROM disk_sample") == 299_461_151_000
    assert findings(rig) == []


def test_shares_on_an_unmountable_pool_are_kept_until_it_is_mounted(rig):
    rig.poll()
    rig.machine.unmountable.add("cache")
    rig.machine.shares.remove(rig.row("shares", "photos"))
    rig.machine.containers.clear()
    for _ in range(3):
        rig.poll()
    assert rig.changes() == [("disk", "cache", "mounted", "true", "false")]
    rig.machine.unmountable.clear()
    rig.poll()
    assert [change[1:3] for change in rig.changes("kind = 'share'")] == [("photos", "removed")]


def test_a_disk_that_was_never_formatted_holds_back_no_removal(rig):
    unformatted = load("unmountable_disk")[1]
    play(rig, unformatted, unformatted | containers(wiki=None))
    assert [change[1:3] for change in rig.changes()] == [("wiki", "removed")]


def test_a_nameless_dead_container_is_passed_over(rig):
    play(rig, *load("nameless_dead_container"))
    assert [change[1:3] for change in rig.changes()] == [("wiki", "removed")]
    assert (rig.statuses(), findings(rig)) == ({}, [])


def test_a_ups_whose_link_is_lost_is_the_same_ups_without_readings(rig):
    play(rig, *load("ups_link_lost"))
    assert rig.changes() == [("ups", "Example UPS 900", "status", "online", "commlost")]
    assert rig.sql("SELECT charge_percent, load_percent, runtime_seconds FROM ups_sample") == [(64, 41, 750)] * 2
    assert findings(rig) == [("medium", "Example UPS 900", "It reports commlost.")]


def test_a_ups_that_is_first_seen_without_its_link_has_no_made_up_model(rig):
    rig.machine.ups["status"] = "COMMLOST"
    rig.poll()
    assert rig.one("SELECT name, model FROM ups") == ("UPS", None)
    rig.machine.ups["status"] = "ONLINE"
    rig.poll()
    assert rig.changes() == [("ups", "Back-UPS RS 1500MS2", "status", "commlost", "online")]


def test_a_reading_that_equals_the_made_up_one_counts_once_the_ups_has_given_another(rig):
    made_up = ups(battery={"chargeLevel": 100}, power={"loadPercentage": 25})
    play(rig, made_up, ups(), made_up, polls=1)
    readings = rig.sql("SELECT charge_percent, load_percent FROM ups_sample ORDER BY sampled_at")
    assert readings == [(100, None), (64, 41), (100, 25)]


def test_a_tag_that_has_moved_on_is_no_edit(rig):
    play(rig, *load("image_tag_moved"))
    assert rig.changes() == []
    assert rig.one("SELECT image FROM container WHERE name = 'db'") == "example/db:latest"


def test_an_update_after_a_tag_has_moved_is_one_change(rig):
    image = rig.row("containers", "sonarr")["image"]
    rig.machine.move_tag("sonarr")
    rig.poll()
    rig.machine.update_container("sonarr", "sha256:" + "7" * 64)
    rig.row("containers", "sonarr")["image"] = image
    rig.poll()
    assert [change[2] for change in rig.changes()] == ["image_id"]


def test_an_update_on_offer_ends_with_its_image(rig):
    offered, updated = load("update_flag_outlives_image")
    play(rig, offered, containers(web={"isUpdateAvailable": None}), polls=1)
    assert alarms(rig) == [("low", "web")]
    play(rig, updated)
    assert rig.one("SELECT update_available FROM container WHERE name = 'web'") is None
    assert findings(rig) == []


def test_ill_health_ends_with_its_container(rig):
    starting = containers(web=RECREATED | {"status": "Up 3 seconds (health: starting)"})
    play(rig, containers(web={"status": "Up 5 hours (unhealthy)"}), starting, polls=1)
    assert findings(rig) == []


def test_a_healthy_containers_recreation_is_one_change(rig):
    texts = ("Up 3 seconds (health: starting)", "Up 5 minutes (healthy)")
    steps = [containers(web=RECREATED | {"status": text}) for text in texts]
    play(rig, containers(web={"status": "Up 5 hours (healthy)"}), *steps, polls=1)
    assert [change[2] for change in rig.changes()] == ["created_at"]


@pytest.mark.parametrize("mode", ["container:" + "2" * 64, "container:" + "8" * 64, "none"])
def test_an_address_ends_with_its_network(rig, mode):
    moved = RECREATED | {"hostConfig": {"networkMode": mode}, "networkSettings": {"Networks": {}}}
    play(rig, containers(web=ON_THE_LAN), containers(web=moved), polls=1)
    network, *addresses = rig.one("SELECT network, ip, mac, addresses FROM container WHERE name = 'web'")
    assert (network.partition(":")[0], addresses) == (mode.partition(":")[0], [None, None, None])


def test_an_older_api_is_asked_for_a_fresh_list_of_containers(rig):
    rig.api.version = "4.28.2"
    rig.poll()
    assert any("containers(skipCache: true)" in query for query in rig.api.queries)
    assert rig.status_of("container") == ("ok", None)
