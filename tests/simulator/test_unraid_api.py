"""The simulated Unraid server: what its queries wake or reveal, how its state shows, and its scripted week."""

import json
from datetime import timedelta
from itertools import pairwise
from statistics import linear_regression

import pytest

from simulator.server import Request, Response
from simulator.unraid.api import Api
from simulator.unraid.example_server import tower
from simulator.unraid.storage import array
from simulator.unraid.week import Week

ASLEEP = 3
DISKS = "{ array { capacity { kilobytes { total used } } disks { id name device numErrors temp isSpinning } } }"
CONTAINERS = "{ docker { containers { id names imageId created state status ports { ip } networkSettings } } }"


@pytest.fixture
def machine(clock):
    return tower(clock())


@pytest.fixture
def api(machine, clock):
    return Api(machine, clock)


def send(api, query, **body):
    """Return the response to a query that is sent with the API key."""
    request = Request("POST", "/graphql", body=json.dumps({"query": query, **body}).encode())
    request.headers["x-api-key"] = api.api_key
    return api(request)


def answer(api, query, **body):
    """Return the JSON of the response to a query."""
    return json.loads(send(api, query, **body).body)


def data(api, query, **body):
    """Return the value of the query's one root field, which must have no errors."""
    reply = answer(api, query, **body)
    assert "errors" not in reply
    (value,) = reply["data"].values()
    return value


def disks(api):
    """Return the array's data disks by name."""
    return {row["name"]: row for row in data(api, DISKS)["disks"]}


def containers(api):
    """Return the containers by name."""
    return {row["names"][0].removeprefix("/"): row for row in data(api, CONTAINERS)["containers"]}


@pytest.mark.parametrize(
    ("version", "query", "woken"),
    [
        ("4.25.3", "{ disks { name } }", ASLEEP),
        ("4.37.2", '{ disk(id: "ZRT0A7QM") { name } }', ASLEEP),
        ("4.37.2", "{ assignableDisks { name } }", ASLEEP),
        ("4.37.2", "{ internalBootContext { arrayStopped } }", ASLEEP),
        ("4.37.2", "{ metrics { temperature { sensors { name } } } }", ASLEEP),
        ("4.30.0", "{ vars { name } }", ASLEEP),
        ("4.30.1+abc123", "{ vars { name } }", ASLEEP),
        ("4.31.0", "{ vars { name } }", 0),
        ("4.37.2", "{ metrics { cpu { percentTotal } } }", 0),
        ("4.37.2", DISKS, 0),
    ],
)
def test_each_sleeping_drive_that_a_query_wakes_is_counted_once(api, version, query, woken):
    api.version = version
    data(api, query)
    data(api, query)
    assert api.wake_ups == woken


def test_with_nothing_unassigned_no_scan_runs(api, machine):
    machine.unassigned.clear()
    assert data(api, "{ assignableDisks { name } }") == []
    assert api.wake_ups == 0


@pytest.mark.parametrize(
    "query",
    [
        "{ vars { csrfToken } }",
        "{ vars { innocent: flashGuid } }",
        "{ registration { id } }",
        "{ registration { keyFile { contents } } }",
        "{ apiKeys { key } }",
        "{ docker { containers { labels } } }",
        "{ docker { containers { tailscaleStatus { authUrl } } } }",
        "{ docker { networks { options } } }",
        '{ docker { logs(id: "any") { lines { message } } } }',
    ],
)
def test_a_secret_is_marked_and_its_reading_counted(api, query):
    api.forbidden.clear()
    assert "FAKE-SECRET-" in str(data(api, query))
    assert api.secret_reads > 0


def test_a_viewer_can_mutate_and_every_attempt_is_counted(api):
    page = "{ notifications { list(filter: {type: UNREAD, offset: 0, limit: 1}) { id } } }"
    (row,) = data(api, page)["list"]
    mutation = "mutation ($id: PrefixedID!) { archiveNotification(id: $id) { id type } }"

    assert data(api, mutation, variables=row) == row | {"type": "ARCHIVE"}
    assert send(api, "mutation { formatEverything }").status == 400
    assert api.mutations == 2


@pytest.mark.parametrize(("version", "status"), [("4.29.2", 400), ("unknown", 400), ("4.30.0", 200)])
def test_newer_fields_need_a_newer_version(api, version, status):
    api.version = version
    assert send(api, "{ docker { containers { isUpdateAvailable lanIpPorts } } }").status == status
    assert send(api, "{ installedUnraidPlugins }").status == status


def test_older_versions_repeat_ports_and_count_runtime_in_minutes(api):
    def seen():
        (ups,) = data(api, "{ upsDevices { battery { estimatedRuntime } } }")
        return len(containers(api)["sonarr"]["ports"]), ups["battery"]["estimatedRuntime"]

    assert seen() == (1, 2_820)
    api.version = "4.27.2"
    assert seen() == (2, 47)


def test_nginx_and_overrides_answer_before_the_api(api):
    api.overrides["shares"] = Response(429)
    assert send(api, "{ shares { name } }").status == 429
    api.is_offline = True
    assert answer(api, DISKS)["errors"][0]["error"]["message"] == "Graphql is offline."
    api.redirect_to = "https://tower.example/graphql"
    assert send(api, DISKS) == Response(302, headers=[("Location", api.redirect_to)])
    assert len(api.queries) == 3


@pytest.mark.parametrize("body", [b"", b"[]", b'{"query": 1}', b'{"query": "query ($a: ID!) { me { id } }"}'])
def test_a_malformed_request_gets_400(api, body):
    assert api(Request("POST", "/graphql", body=body)).status == 400


@pytest.mark.parametrize("name", ["hostname", "flash_guid"])
def test_a_new_name_or_flash_drive_changes_only_the_prefix_of_ids(api, machine, name):
    old_prefix, old_id = disks(api)["disk1"]["id"].split(":")
    setattr(machine, name, "other")
    new_prefix, new_id = disks(api)["disk1"]["id"].split(":")
    assert new_prefix != old_prefix
    assert new_id == old_id


def test_lists_come_in_no_fixed_order(api):
    assert len({str(data(api, "{ shares { name } }")) for _ in range(5)}) > 1


def test_a_sleeping_drive_has_no_temperature(api):
    assert {name for name, disk in disks(api).items() if disk["temp"] is None} == {"disk1"}


def test_a_pulled_drive_vanishes_until_it_is_replaced(api, machine):
    total = data(api, DISKS)["capacity"]["kilobytes"]["total"]
    machine.pull_drive("disk2")
    assert disks(api).keys() == {"disk1", "disk3"}
    assert int(data(api, DISKS)["capacity"]["kilobytes"]["total"]) < int(total)
    assert data(api, "{ vars { mdNumDisabled } }") == {"mdNumDisabled": 2}

    machine.swap_drive("disk2", "MODEL_SERIAL")
    assert disks(api)["disk2"]["id"].endswith(":MODEL_SERIAL")
    assert data(api, "{ vars { mdNumDisabled } }") == {"mdNumDisabled": 1}


def test_a_stopped_array_takes_shares_containers_and_vms_with_it(api, machine):
    machine.stop_array()
    assert data(api, "{ shares { name } }") == []
    assert answer(api, CONTAINERS)["data"] is None
    assert answer(api, "{ vms { domains { name } } }")["data"] == {"vms": {"domains": None}}
    machine.start_array()
    assert len(data(api, "{ shares { name } }")) == 6


def test_a_reboot_moves_device_letters_and_clears_notifications(api, machine):
    before = disks(api)
    machine.reboot()
    assert all(disk["device"] != before[name]["device"] for name, disk in disks(api).items())
    assert not machine.notifications


def test_an_api_restart_moves_the_boot_time_a_little(machine):
    booted = machine.booted
    machine.restart_api()
    assert timedelta(seconds=1) <= machine.booted - booted <= timedelta(seconds=2)


def test_an_updated_container_is_recreated(api, machine, clock):
    before = containers(api)["sonarr"]
    machine.update_container("sonarr", "sha256:new")
    clock.advance(hours=3)
    after = containers(api)["sonarr"]
    assert all(before[name] != after[name] for name in ("id", "created", "imageId"))
    assert after["status"] == "Up 3 hours"


def test_a_stopped_container_has_no_ports_or_address(api, machine):
    machine.stop_container("sonarr")
    sonarr = containers(api)["sonarr"]
    assert (sonarr["ports"], sonarr["networkSettings"]["Networks"]["bridge"]["IPAddress"]) == ([], "")
    machine.start_container("sonarr")
    assert containers(api)["sonarr"]["ports"]


def test_a_short_page_of_notifications_need_not_be_the_last(api, machine):
    def page(offset, extra=""):
        query = f"{{ notifications {{ list(filter: {{type: UNREAD, offset: {offset}, limit: 2 {extra}}}) {{ id }} }} }}"
        return data(api, query)["list"]

    machine.notify("Burst", "INFO")
    machine.notify("Burst", "INFO")["unreadable"] = True
    assert [len(page(offset)) for offset in (0, 2, 4)] == [1, 2, 0]
    assert [len(page(offset, "importance: WARNING")) for offset in (0, 2)] == [0, 1]


def test_the_week_tells_its_story(clock):
    week = Week(clock())
    api = Api(week.machine, lambda: week.machine.now)
    used = []
    spinning = set()
    checking = []
    # The hours that were left when each value was first seen.
    errors = {}
    images = {}
    for hours_left in range(168, -1, -1):
        week.advance(week.end - timedelta(hours=hours_left))
        used.append(int(data(api, DISKS)["capacity"]["kilobytes"]["used"]))
        disk2 = disks(api)["disk2"]
        spinning.add(disk2["isSpinning"])
        errors.setdefault(disk2["numErrors"], hours_left)
        images.setdefault(containers(api)["plex"]["imageId"], hours_left)
        if data(api, "{ array { parityCheckStatus { status } } }")["parityCheckStatus"]["status"] == "RUNNING":
            checking.append(hours_left)
            assert disk2["isSpinning"]

    assert all(earlier < later for earlier, later in pairwise(used))
    assert spinning == {True, False}
    assert checking == list(range(72, 52, -1))
    history = [(row["duration"] / 3600, row["errors"]) for row in data(api, "{ parityHistory { duration errors } }")]
    assert history == [(20, 0), (19, 0), (18, 3), (17, 0), (16, 0)]
    assert errors == {0: 168, 14: 5}
    assert list(images.values()) == [168, 16]
    assert week.machine.notifications[0]["importance"] == "WARNING"
    assert (api.wake_ups, api.secret_reads) == (0, 0)


@pytest.mark.parametrize("hour", [0, 5, 11, 18])
def test_the_weeks_trends_and_reboot_hold_at_any_time_of_day(clock, hour):
    week = Week(clock() + timedelta(hours=hour))
    machine = week.machine
    free = []
    warmth = {}
    running = {}
    for hours_left in range(168, -1, -1):
        week.advance(week.end - timedelta(hours=hours_left))
        slots = {slot["name"]: slot for slot in array(machine, machine.now)["disks"]}
        free.append((slots["disk1"]["fsFree"], sum(slot["fsFree"] for slot in slots.values())))
        if slots["disk3"]["temp"] is not None:
            warmth[-hours_left / 24] = slots["disk3"]["temp"]
        for name, rows in (("syncthing", machine.containers), ("Ubuntu Dev", machine.vms)):
            if machine.named(rows, name)["state"] == "RUNNING":
                running[name] = hours_left

    days_until_full = [last / (first - last) * 7 for first, last in zip(free[0], free[-1], strict=True)]
    assert days_until_full == pytest.approx([21, 100])
    assert linear_regression(list(warmth), list(warmth.values())).slope == pytest.approx(1, abs=0.25)
    assert running == {"syncthing": 121, "Ubuntu Dev": 121}
    assert machine.booted == week.end - timedelta(days=5, minutes=20)
