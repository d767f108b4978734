"""Topology, metrics and what only the Integration API has."""

import json
from datetime import timedelta

import pytest

from simulator.server import Request, Response
from simulator.unifi import hardware
from simulator.unifi.integration_api import pending_device
from tests.rig import rows


def notable(rig):
    return rig.changes("significance = 'notable'")


def test_the_home_site_fills_every_kind_and_leaks_nothing(rig, capsys):
    rig.console.pending_devices.append(pending_device("74:ac:b9:00:00:01", "192.168.1.99"))
    rig.poll()
    assert rig.sql("SELECT kind, error FROM feed WHERE status <> 'ok'") == []
    for (kind,) in rig.sql("SELECT kind FROM feed WHERE kind NOT LIKE '%event'"):
        counts = [rig.one(f"SELECT count(*) FROM {kind}{suffix}") for suffix in ("", "_history", "_at(now())")]
        assert counts == [rig.answer("inventory", kind=kind).total] * 3 != [0] * 3, kind
    codes = [voucher["code"] for voucher in rig.site.collections["stat/voucher"]]
    assert not any(secret in rig.everything() + capsys.readouterr().err for secret in ("FAKE-SECRET", *codes))
    assert rig.console.writes == 0


def test_the_views_and_the_questions_agree(rig):
    rig.poll()
    for (kind,) in rig.sql("SELECT kind FROM feed WHERE kind NOT LIKE '%event'"):
        from_sql = rig.answer("sql", query=f"FROM {kind} ORDER BY key", limit=999).rows
        from_question = sorted(rig.answer("inventory", kind=kind, limit=999).rows, key=lambda row: row["key"])
        # The question also gives a rule's other conditions in words.
        for row in from_question:
            row.pop("more_conditions", None)
        assert [row | {"kind": kind} for row in from_sql] == from_question


def test_vpn_keys_and_config_files_are_hidden(rig):
    secrets = ("wireguard_client_configuration_file", "openvpn_configuration", "x_ca_key", "x_dh_key")
    vpn = {"_id": "c" * 24, "name": "Office", "purpose": "vpn-client", "vpn_type": "wireguard-client"}
    rig.site.networks.append(vpn | dict.fromkeys(secrets, "FAKE-SECRET"))
    rig.row("wlans", "Maple")["private_preshared_keys"] = [{"password": "FAKE-SECRET"}]
    rig.site.collections["static-dns"].append(
        {"_id": "d" * 24, "key": "t", "record_type": "TXT", "value": "FAKE-SECRET"}
    )
    rig.poll()
    assert rig.one("SELECT purpose, vpn_type FROM network WHERE name = 'Office'") == ("vpn_client", "wireguard-client")
    assert "FAKE-SECRET" not in rig.everything()


def test_a_port_that_slows_down_is_notable_and_one_that_goes_down_is_routine(rig):
    rig.poll()
    tower = rig.row("users", "Tower")["mac"]
    number = rig.site.links[tower].port
    rig.site.disconnect(tower)
    rig.poll()
    assert notable(rig) == []
    rig.site.connect(tower)
    rig.rewrite(
        "stat/device", lambda found: rig.site.named(found, "Core Switch")["port_table"][number - 1].update(speed=100)
    )
    rig.poll()
    assert notable(rig) == [("port", f"Core Switch port {number}", "speed_mbps", "1000", "100")]


def test_a_device_that_is_renamed_or_removed_is_one_change_and_takes_its_parts_along(rig):
    rig.poll()
    access_point = rig.row("devices", "Upstairs AP")
    access_point["name"] = "Attic AP"
    rig.poll()
    assert rig.one("SELECT count(*) FROM radio WHERE name LIKE 'Attic AP %'") == 2
    rig.rewrite("stat/device", lambda found: found.remove(rig.site.named(found, "Attic AP")))
    rig.poll()
    assert [change[:3] for change in rig.changes()] == [
        ("device", "Attic AP", "name"),
        ("device", "Attic AP", "removed"),
    ]
    assert rig.one("SELECT count(*) FROM radio WHERE device_key = ?", access_point["mac"]) == 0


def test_a_failover_shows_on_both_wans(rig):
    hardware.add_second_wan(rig.site)
    rig.poll()
    rig.site.fail_over()
    rig.poll()
    assert rig.sql("SELECT key, up, active FROM wan ORDER BY 1") == [("WAN", False, False), ("WAN2", True, True)]
    assert sorted(rig.sql("SELECT key, field, new_value FROM change WHERE kind = 'wan'")) == [
        ("WAN", "active", "false"),
        ("WAN", "up", "false"),
        ("WAN2", "active", "true"),
    ]


def test_load_balancing_that_goes_away_is_no_failover_and_provisioning_loses_no_traffic(rig):
    hardware.add_second_wan(rig.site)
    both = [{"name": name, "state": "ACTIVE", "wan_networkgroup": name} for name in ("WAN", "WAN2")]
    totals = []
    for answer, state in ((Response.json({"wan_interfaces": both}), 1), (Response(404), 5), (Response(404), 1)):
        rig.console.overrides["load-balancing/status"] = answer
        rig.site.gateway["state"] = 1
        rig.rewrite("stat/device", lambda found, state=state: note(rig.site.named(found, "Gateway"), state, totals))
        rig.poll()
    assert rig.changes("kind = 'wan'") == []
    assert (
        rig.one("SELECT rx_bytes FROM wan_sample WHERE key = 'WAN' ORDER BY sampled_at DESC LIMIT 1")
        == totals[2] - totals[0]
    )


def note(gateway, state, totals):
    gateway["state"] = state
    totals.append(gateway["wan1"]["rx_bytes"])


def test_neighbours_that_come_and_go_log_nothing_but_an_impostor_is_an_event(rig):
    for hour in range(8):
        rig.poll(minutes=60)
        assert rig.one(
            "SELECT last_good_at > ? FROM feed WHERE kind = 'neighbour_ap'", rig.clock.now() - timedelta(minutes=1)
        ), hour
    assert rig.one("SELECT count(valid_to) FROM neighbour_ap_history") > 0
    assert rig.changes() == []
    rig.console.overrides["stat/rogueap"] = rows([{"bssid": "00:00:5e:00:53:99", "essid": "Maple", "is_rogue": True}])
    rig.poll(minutes=60)
    rig.poll(minutes=60)
    assert rig.sql("SELECT subject, severity FROM event WHERE type = 'rogue_ap'") == [("Maple", "warning")]


def test_ports_wans_and_applications_count_traffic_across_a_reboot(rig):
    rig.console.version = "9.0.114"
    rig.poll()
    rig.site.now = rig.clock.now() + timedelta(minutes=4)
    rig.site.reboot(rig.site.gateway["mac"])
    at = rig.poll()
    for view in ("port_sample", "wan_sample", "application_sample"):
        low, high = rig.one(f"SELECT min(rx_bytes), max(rx_bytes) FROM {view} WHERE sampled_at = ?", at)
        assert 0 <= low <= high < 10**10 and high > 0, view


def test_applications_are_named_from_the_whole_catalogue_which_is_fetched_once(rig):
    rig.poll()
    rig.console.requests.clear()
    rig.poll()
    assert rig.one("SELECT count(*) FILTER (name <> key), count(category) FROM application") >= (8, 8)
    assert not any("/dpi/" in path for _, path in rig.console.requests)


def report_total(rig, scale, attribute, until):
    body = json.dumps({"attrs": ["time", attribute], "start": 0, "end": until.timestamp() * 1000 - 1}).encode()
    path = f"/proxy/network/api/s/default/stat/report/{scale}.site"
    answer = rig.console(Request("POST", path, {}, {"X-API-KEY": rig.console.api_key}, body))
    return sum(row[attribute] for row in json.loads(answer.body)["data"])


@pytest.mark.past_traffic
def test_day_one_has_weeks_of_traffic_with_no_stretch_missing_or_counted_twice(rig):
    began = rig.poll(minutes=35)
    midnight = began.replace(hour=0, minute=0)
    from_reports = report_total(rig, "daily", "wan-rx_bytes", midnight)
    rig.restart()
    rig.poll()
    samples = rig.sql(
        "SELECT sampled_at - to_seconds(seconds), sampled_at FROM wan_sample WHERE seconds > 0 ORDER BY 2"
    )
    assert [start for start, _ in samples[1:-1]] == [end for _, end in samples[:-2]]
    assert (samples[-2][1], began - samples[0][0] > timedelta(days=80)) == (began, True)
    stored = rig.one("SELECT sum(rx_bytes) FROM wan_sample WHERE sampled_at <= ?", midnight)
    assert stored == pytest.approx(from_reports, abs=len(samples))
    for view, column in (("client_sample", "rx_bytes"), ("device_sample", "bytes"), ("device_sample", "cpu_percent")):
        assert rig.one(f"SELECT count({column}) FROM {view} WHERE sampled_at < ?", began - timedelta(days=14)) > 0


@pytest.mark.past_traffic
def test_a_report_that_fails_is_tried_again_but_not_for_ever(rig):
    rig.console.overrides |= {"hourly.site": Response(500), "hourly.user": Response(500)}
    began = rig.poll()
    assert not rig.result.any_failed
    del rig.console.overrides["hourly.site"]
    for _ in range(4):
        rig.poll()
    assert rig.one("SELECT count(*) > 0, max(sampled_at) <= ? FROM wan_sample WHERE seconds = 3600", began) == (
        True,
        True,
    )
    assert sum(path.endswith("hourly.user") for _, path in rig.console.requests) == 3
    assert rig.one("SELECT count(*) FROM client_sample WHERE seconds = 86400") > 0


def test_tags_bundles_and_stacks_name_their_devices(rig):
    rig.poll()
    both = ["Core Switch", "Office Switch"]
    assert rig.one("SELECT list_sort(devices) FROM switch_stack") == both
    assert rig.one("SELECT list_sort(devices) FROM mc_lag_domain") == both
    assert rig.one("SELECT name FROM lag").startswith("Core Switch ")
    rig.site.collections["device-tags"][0]["deviceIds"] = [rig.row("devices", "Garage AP")["external_id"]]
    rig.poll()
    assert [(change[:3], change[4]) for change in rig.changes()] == [
        (("device_tag", "Indoors", "devices"), '["Garage AP"]')
    ]


def discover(rig, count):
    macs = (f"74:ac:b9:00:{number >> 8:02x}:{number & 255:02x}" for number in range(count))
    rig.console.pending_devices[:] = [pending_device(mac, "192.168.1.99") for mac in macs]


def test_an_integration_list_is_read_to_its_last_page(rig):
    discover(rig, 485)
    rig.poll()
    assert rig.one("SELECT count(*) FROM pending_device") == 485


@pytest.mark.parametrize("fault", ["fails", "shrinks", "repeats", "ends early"])
def test_a_list_that_goes_wrong_between_pages_removes_nothing(rig, fault):
    discover(rig, 285)
    rig.poll()
    everything = list(rig.console.pending_devices)

    def answer(request):
        is_first = request.query["offset"] == "0"
        data = everything[:200] if is_first or fault == "repeats" else [] if fault == "ends early" else everything[201:]
        total = 284 if fault == "shrinks" and not is_first else 285
        return (
            Response(500) if fault == "fails" and not is_first else Response.json({"totalCount": total, "data": data})
        )

    rig.console.overrides["pending-devices"] = answer
    rig.poll()
    assert (rig.status_of("pending_device")[0], rig.changes()) == ("failed", [])


def test_without_a_key_the_integration_kinds_are_unsupported_and_not_asked_for(rig):
    rig.use_password()
    rig.poll()
    assert "needs an API key" in rig.status_of("device_tag")[1]
    assert not rig.result.any_failed
    assert not any("/integration/" in path for _, path in rig.console.requests)
    assert rig.one("SELECT count(*) FROM application WHERE name = key") > 0
