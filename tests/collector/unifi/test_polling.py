import copy

import pytest
import requests

from simulator.server import Response
from simulator.unifi.generated import generated_site
from tests.rig import api_error, raising, rows

PATHS = {
    "self/sites": ["site"],
    "stat/sysinfo": ["system"],
    "stat/device": ["device", "port", "radio", "wan"],
    "stat/sta": ["client"],
    "rest/user": ["client"],
    "stat/health": ["health"],
    "rest/networkconf": ["network"],
    "rest/wlanconf": ["wlan"],
    "rest/portforward": ["port_forward"],
    "rest/firewallgroup": ["address_object", "port_object"],
    "rest/setting": ["setting"],
}
FAULTS = {
    "login page": (Response.html("<html>Sign in</html>"), "failed", "web page"),
    "error envelope": (api_error(200, "ServerBusy"), "failed", "api.err.ServerBusy"),
    "error inside a 200": (Response.json({"error": {"code": 502, "message": "FAKE-SECRET"}}), "failed", "HTTP 502"),
    "chatty error": (Response.json({"meta": {"rc": "error", "msg": "FAKE-SECRET"}, "data": []}), "failed", "an error"),
    "cut-off JSON": (Response(200, b'{"meta":{"rc":"ok"},"data":[{"x_key":"FAKE-SECRET'), "failed", "cut off"),
    "no list": (Response.json({"meta": {"rc": "ok"}}), "failed", "not a UniFi list"),
    "bare list": (Response.json([]), "failed", "not a UniFi list"),
    "timeout": (raising(requests.ReadTimeout()), "failed", "timed out"),
    "restarting": (Response(503), "failed", "HTTP 503"),
    "redirect": (Response(302, b"", [("Location", "/login")]), "failed", "redirect"),
    "no permission": (api_error(401, "NoPermission"), "forbidden", "may not read"),
}


def census(rig):
    return rig.sql(
        "SELECT kind, count(*), count(valid_to) FROM internal.version "
        "WHERE kind <> 'neighbour_ap' GROUP BY 1 ORDER BY 1"
    )


def test_an_unchanged_site_records_nothing_but_samples(rig):
    began = rig.poll(minutes=6)
    before = census(rig)
    rig.poll()
    rig.poll(minutes=600)
    assert (rig.changes(), census(rig)) == ([], before)
    live = f"sampled_at >= '{began}'"
    assert rig.one(f"SELECT min(rx_bytes) > 0, count(rx_bytes) FROM client_sample WHERE name = 'Tower' AND {live}") == (
        True,
        2,
    )
    assert rig.one(f"SELECT count(*), count(cpu_percent), count(tx_bytes) FROM device_sample WHERE {live}") == (
        18,
        18,
        12,
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_read_removes_nothing_costs_only_its_kind_and_shows_in_status(rig, fault, capsys):
    answer, status, message = FAULTS[fault]
    rig.poll()
    before = census(rig)
    for path, kinds in PATHS.items():
        rig.console.overrides = {path: answer}
        rig.poll()
        troubled = [row for row in rig.answer("status").rows if row["status"] != "ok"]
        assert [row["kind"] for row in troubled] == kinds
        assert troubled[0]["status"] == ("failed" if kinds == ["site"] else status)
        assert message in troubled[0]["error"]
    assert (rig.changes(), census(rig)) == ([], before)
    assert "FAKE-SECRET" not in rig.everything() + capsys.readouterr().err


@pytest.mark.parametrize("path", PATHS)
def test_one_empty_answer_from_a_restarting_controller_changes_nothing(rig, path):
    rig.poll()
    rig.console.overrides[path] = rows([])
    rig.poll()
    assert {rig.status_of(kind)[0] for kind in PATHS[path]} == {"partial"}
    rig.console.overrides.clear()
    rig.poll()
    assert rig.changes() == []


@pytest.mark.parametrize("answer", [api_error(404, "NotFound"), api_error(400, "InvalidObject"), Response(404)])
def test_an_endpoint_that_is_gone_is_unsupported_and_no_removal(rig, answer, capsys):
    rig.poll()
    rig.console.overrides["rest/portforward"] = answer
    rig.poll()
    assert [rig.answer("status").rows[0][name] for name in ("kind", "status")] == ["port_forward", "unsupported"]
    assert '"level": "warning"' in capsys.readouterr().err
    assert not rig.result.any_failed
    assert rig.one("SELECT count(*) FROM port_forward") == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda row: row.pop("_id"),
        lambda row: row.pop("fwd"),
        lambda row: row.update(enabled="FAKE-SECRET"),
        lambda row: row.update(name={"FAKE-SECRET": 1}),
        lambda row: row.update(_id=["FAKE-SECRET"]),
        lambda row: row.clear(),
    ],
)
def test_a_bad_row_costs_only_its_own_update(rig, damage, capsys):
    rig.poll()
    damage(rig.row("port_forwards", "Plex"))
    rig.site.port_forwards[1]["log"] = True
    rig.poll()
    assert rig.status_of("port_forward")[0] == "partial"
    assert [change[2] for change in rig.changes()] == ["attributes.log"]
    assert rig.one("SELECT count(*) FROM port_forward") == 3
    assert "FAKE-SECRET" not in rig.everything() + capsys.readouterr().err


def test_a_row_listed_twice_is_one_thing_and_a_contradiction_is_reported(rig):
    rig.poll()
    rig.site.wlans.append(copy.deepcopy(rig.site.wlans[0]))
    rig.poll()
    assert rig.status_of("wlan")[0] == "ok"
    rig.site.wlans[-1]["enabled"] = False
    rig.poll()
    assert "listed twice" in rig.status_of("wlan")[1]
    assert rig.changes() == []


@pytest.mark.parametrize(
    ("collection", "name", "edit", "expected"),
    [
        ("port_forwards", "Plex", {"fwd": "192.168.1.99"}, ("inside_ip", "192.168.1.10", "192.168.1.99")),
        ("port_forwards", "Plex", {"src": "198.51.100.0/24"}, ("allowed_from", None, "198.51.100.0/24")),
        ("networks", "IoT", {"name": "Things"}, ("name", "IoT", "Things")),
        ("networks", "IoT", {"vlan": "21"}, ("vlan", "20", "21")),
        ("networks", "IoT", {"vlan_enabled": False}, ("vlan", "20", None)),
        ("networks", "IoT", {"ip_subnet": "10.0.0.1/24"}, ("subnet", "192.168.20.0/24", "10.0.0.0/24")),
        (
            "networks",
            "IoT",
            {"ip_subnet": "192.168.20.2/24"},
            ("attributes.ip_subnet", "192.168.20.1/24", "192.168.20.2/24"),
        ),
        ("wlans", "Maple", {"security": "open"}, ("security", "wpa_personal", "open")),
        ("wlans", "Maple", {"brand_new_flag": True}, ("attributes.brand_new_flag", None, "true")),
        ("devices", "Core Switch", {"name": "Spine"}, ("name", "Core Switch", "Spine")),
        ("devices", "Garage AP", {"led_override": "off"}, ("attributes.led_override", "default", "off")),
        ("users", "Tower", {"name": "Vault"}, ("name", "Tower", "Vault")),
        ("users", "Tower", {"blocked": True}, ("blocked", "false", "true")),
        ("users", "Tower", {"use_fixedip": False}, ("fixed_ip", "192.168.1.10", None)),
    ],
)
def test_one_edit_is_one_change(rig, collection, name, edit, expected):
    rig.poll()
    rig.row(collection, name).update(edit)
    rig.poll()
    assert [change[2:] for change in rig.changes()] == [expected]
    assert rig.one("SELECT category FROM change") == "config"


def test_a_port_edit_names_the_port_and_the_network(rig):
    switch = rig.row("devices", "Core Switch")
    lan, iot = (rig.row("networks", name)["_id"] for name in ("Default", "IoT"))
    switch["port_overrides"] = [{"port_idx": 9, "native_networkconf_id": lan}, {"port_idx": 2, "name": "Desk"}]
    rig.poll()
    switch["port_overrides"] = [{"port_idx": "2", "name": "Desk"}, {"port_idx": 9, "native_networkconf_id": iot}]
    rig.poll()
    assert rig.changes() == [
        ("device", "Core Switch", "attributes.port_overrides.9.native_networkconf_id", "Default", "IoT")
    ]


def test_a_password_change_is_recorded_without_the_password(rig, capsys):
    rig.use_password()
    rig.poll()
    rig.row("wlans", "Maple Guest")["x_passphrase"] = "FAKE-SECRET-new"
    rig.poll()
    [(*what, old, new)] = rig.changes()
    assert what == ["wlan", "Maple Guest", "passphrase"]
    assert old != new
    logs = capsys.readouterr().err
    assert "poll finished" in logs
    assert "FAKE-SECRET" not in rig.everything() + logs


def test_a_device_outage_is_two_changes_and_no_stale_samples(rig):
    rig.poll()
    mac = rig.row("devices", "Garage AP")["mac"]
    rig.rewrite(
        "stat/device",
        lambda found: found.__setitem__(
            slice(None), [{"mac": mac, "state": 0, "uptime": 5} if row["mac"] == mac else row for row in found]
        ),
    )
    rig.poll()
    assert rig.one("SELECT firmware, uplink FROM device WHERE mac = ?", mac) == ("6.7.31.15618", "Core Switch")
    rig.console.overrides.clear()
    rig.poll()
    assert [change[2:] for change in rig.changes()] == [("online", "true", "false"), ("online", "false", "true")]
    assert rig.one("SELECT count(uptime_seconds) FROM device_sample WHERE key = ?", mac) == 2


def test_types_that_drift_between_versions_cost_nothing(rig):
    rig.poll()

    def drift(devices):
        for device in devices:
            device.update(state=str(device["state"]), uptime=str(device["uptime"]), rx_bytes=1.65)
            device.update({"radio_table": {"odd": "shape"}, "system-stats": "none", "uplink": []})

    rig.rewrite("stat/device", drift)
    rig.poll()
    assert (rig.changes(), rig.status_of("device")[0]) == ([], "ok")


@pytest.mark.parametrize("known_list", [None, rows([]), api_error(404, "NotFound")], ids=["known", "empty", "gone"])
def test_a_client_that_leaves_is_offline_where_it_last_was(rig, known_list):
    rig.console.overrides |= {"rest/user": known_list} if known_list else {}
    mac = rig.row("users", "Tower")["mac"]
    connected_at = rig.poll()
    rig.site.disconnect(mac)
    left_by = rig.poll()
    rig.poll()
    assert rig.one("SELECT name, online, ip, connected_to FROM client WHERE mac = ?", mac) == (
        "Tower",
        False,
        "192.168.1.10",
        "Core Switch",
    )
    assert connected_at <= rig.one("SELECT last_seen FROM client WHERE mac = ?", mac) < left_by
    rig.site.connect(mac)
    back_at = rig.poll()
    assert rig.one("SELECT last_seen FROM client WHERE mac = ?", mac) == back_at
    assert rig.answer("show", ref=mac).rows[0]["last_seen"] == back_at
    assert [change[2:] for change in rig.changes("kind = 'client'")] == [
        ("online", "true", "false"),
        ("online", "false", "true"),
    ]


def test_the_known_list_coming_and_going_changes_nobody(rig):
    rig.rewrite("stat/sta", lambda active: [row.pop(key, None) for row in active for key in ("name", "use_fixedip")])
    statuses = []
    for is_served in (False, True, False, False, True):
        rig.console.overrides.pop("rest/user", None)
        rig.console.overrides |= {} if is_served else {"rest/user": api_error(404, "NotFound")}
        rig.poll()
        statuses.append(rig.status_of("client")[0])
    assert (rig.changes(), statuses) == ([], ["ok", "ok", "partial", "partial", "ok"])
    assert rig.one("SELECT count(*) FROM client") == len(rig.site.users)


def test_a_client_has_a_vendor_unless_its_mac_is_made_up(rig):
    rig.console.overrides["rest/user"] = rows([{"mac": "B8:27:EB:00:00:01"}, {"mac": "da:a1:19:00:00:01"}])
    rig.console.overrides["stat/sta"] = rows([])
    rig.poll()
    assert rig.sql("SELECT vendor, randomized FROM client ORDER BY mac") == [
        ("Raspberry Pi Foundation", False),
        (None, True),
    ]


def test_a_client_that_the_controller_forgets_is_removed(rig):
    rig.poll()
    tower = rig.row("users", "Tower")
    rig.site.disconnect(tower["mac"])
    rig.site.users.remove(tower)
    rig.poll()
    assert [change[:3] for change in rig.changes("kind = 'client'")] == [("client", "Tower", "removed")]


def test_an_unreadable_active_row_takes_nobody_offline(rig):
    rig.poll()
    rig.rewrite("stat/sta", lambda active: active[0].pop("mac"))
    rig.poll()
    assert (rig.changes(), rig.status_of("client")[0]) == ([], "partial")


def test_a_list_that_stops_at_the_silent_cap_removes_nothing(rig):
    rig.poll()
    offline = [{"mac": f"02:00:00:00:{number >> 8:02x}:{number & 255:02x}"} for number in range(3000)]
    rig.console.overrides["rest/user"] = rows(offline)
    rig.poll()
    assert "cut off" in rig.status_of("client")[1]
    assert rig.changes("op <> 'added'") == []


def test_half_a_surrogate_pair_in_a_name_costs_one_character(rig):
    rig.row("users", "Tower")["name"] = "Tow\ud83der"
    rig.row("wlans", "Maple").update({"log_level": "\ud83d", "\ud83d": "\ud83d"})
    rig.poll()
    assert not rig.result.any_failed
    assert rig.one("SELECT name FROM client WHERE ip = '192.168.1.10'") == "Tow?er"


def test_every_site_is_collected_and_a_removed_one_is_one_change(rig):
    branch = generated_site("jl3z2shm", devices=3, clients=7, seed=1, now=rig.clock.now())
    branch.desc = "Branch"
    rig.console.sites.append(branch)
    both = rig.poll()
    assert rig.sql("SELECT site, count(*) FROM device GROUP BY 1 ORDER BY 1") == [("default", 6), ("jl3z2shm", 3)]

    rig.console.sites.remove(branch)
    without = rig.poll()
    rig.poll(minutes=60)
    assert [change[:3] for change in rig.changes()] == [("site", "Branch", "removed")]
    assert rig.one("SELECT count(*) FROM device") == 6
    assert [rig.one("SELECT count(*) FROM device_at(?)", at) for at in (both, without)] == [9, 6]
    assert "overdue" not in rig.ask("status")
    assert "\tsite\tBranch\tremoved" in rig.ask("what_changed", site="Branch")
    for question, arguments in (
        ("what_changed", {"kind": "device"}),
        ("inventory", {"kind": "device", "site": "Branch"}),
    ):
        assert "stopped listing the site Branch" in rig.ask(question, **arguments)

    branch.devices[0]["name"] = "Renamed meanwhile"
    rig.console.sites.append(branch)
    rig.poll()
    assert [change[1:3] for change in rig.changes()[1:]] == [("Renamed meanwhile", "name"), ("Branch", "added")]
    assert rig.one("SELECT earliest_at FROM change WHERE field = 'name'") == both
    assert rig.one("SELECT count(*) FROM device") == 9


def test_a_sites_name_cannot_steer_a_request(rig):
    rig.console.overrides["self/sites"] = rows([{"name": ".."}, {"name": "default/cmd/devmgr?"}])
    rig.poll()
    assert rig.console.writes == 0
    assert not any(".." in path or "/cmd/" in path for _, path in rig.console.requests)


def test_a_controller_upgrade_is_one_change_and_a_count(rig):
    rig.poll()
    rig.console.version = "10.6.106"
    for wlan in rig.site.wlans:
        wlan["added_in_ten_six"] = False
    rig.poll()
    assert rig.changes("significance = 'notable'") == [("system", "UniFi Network", "version", "10.5.67", "10.6.106")]
    assert "3 settings came or went" in rig.ask("what_changed")


def test_a_bug_in_one_mapping_costs_one_kind_and_logs_no_data(rig, monkeypatch, capsys):
    monkeypatch.setattr("collector.unifi.devices._sample", raising(RuntimeError("FAKE-SECRET")))
    rig.poll()
    assert rig.sql("SELECT kind FROM feed WHERE status <> 'ok'") == [("device",)]
    logs = capsys.readouterr().err
    assert "RuntimeError" in logs
    assert "FAKE-SECRET" not in logs + rig.everything()
