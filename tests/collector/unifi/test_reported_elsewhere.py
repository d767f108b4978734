"""Answers of the shapes that other projects' users have reported from real consoles, with invented values."""

import pytest

from simulator.server import Response
from tests.rig import rows

NEW = "00:00:5e:00:53:77"


@pytest.fixture(autouse=True)
def _no_past(console):
    """Filling in the past takes most of a first poll, and none of these needs it."""
    console.sites[0].log.events.clear()


def edit_device(rig, name, **values):
    """Serve the device with these values, which the caller may alter from poll to poll."""
    rig.rewrite("stat/device", lambda found: rig.site.named(found, name).update(values))
    return values


def add_row(rig, path, row):
    rig.rewrite(path, lambda found: found.append(row))
    return row


def faults(rig):
    return rig.sql("SELECT kind, error FROM feed WHERE status <> 'ok'")


def findings(rig, name):
    return [(row["severity"], row["evidence"]) for row in rig.answer("overview").rows if row["name"] == name]


def test_a_client_record_without_a_mac_costs_nothing(rig):
    add_row(rig, "rest/user", {"_id": "6" * 24, "local_dns_record_enabled": False, "site_id": rig.site.id})
    rig.poll()
    forgotten = rig.row("users", "Tower")
    rig.site.disconnect(forgotten["mac"])
    rig.site.users.remove(forgotten)
    rig.poll()
    assert faults(rig) == []
    assert [change[:3] for change in rig.changes("kind = 'client'")] == [("client", "Tower", "removed")]


def test_an_uptime_that_is_stale_after_a_restart_is_no_second_restart(rig):
    reported = edit_device(rig, "Core Switch")
    for uptime in (90_000, 25, 290, 620):
        reported["uptime"] = uptime
        rig.poll()
    assert rig.one("SELECT count(*) FROM event WHERE type = 'reboot'") == 1


def test_an_uptime_that_is_missing_while_the_controller_restarts_is_no_restart(rig):
    rig.poll()
    rig.rewrite("stat/device", lambda found: [device.pop("uptime") for device in found])
    rig.poll()
    rig.console.overrides.clear()
    rig.poll()
    assert rig.sql("FROM event WHERE type = 'reboot'") == rig.changes() == []


def test_a_session_that_a_restarted_console_answers_with_403_is_renewed(rig):
    rig.use_password()
    rig.poll()
    rig.console.overrides["self/sites"] = rig.console.overrides[""] = Response(403, b"Forbidden")
    rig.poll()
    rig.console.overrides.clear()
    rig.poll()
    assert rig.console.logins == 2
    assert rig.status_of("device")[0] == "ok"


def test_a_client_of_an_express_has_its_address_though_ip_is_empty(rig):
    add_row(rig, "stat/sta", {"mac": NEW, "ip": "", "last_ip": "192.168.1.77", "is_wired": False})
    rig.poll()
    assert rig.one("SELECT ip, online FROM client WHERE key = ?", NEW) == ("192.168.1.77", True)


def test_a_phone_that_is_listed_as_wired_after_it_leaves_gets_no_traffic_of_the_port(rig):
    phone = {"mac": NEW, "is_wired": False, "uptime": 5000, "rx_bytes": 1000, "tx_bytes": 1000}
    add_row(rig, "stat/sta", phone)
    rig.poll()
    phone |= {"is_wired": True, "uptime": 5300, "sw_mac": rig.row("devices", "Core Switch")["mac"], "sw_port": 3}
    phone |= {"wired-rx_bytes": 10**11, "wired-tx_bytes": 10**11}
    rig.poll()
    assert rig.one("SELECT count(rx_bytes) FROM client_sample WHERE key = ?", NEW) == 0


def test_clients_without_counters_have_unknown_traffic_and_one_that_left_has_no_samples(rig):
    add_row(rig, "stat/sta", {"mac": NEW, "is_wired": False, "uptime": 5000, "signal": -60})
    rig.poll()
    rig.poll()
    rig.console.overrides.clear()
    rig.poll()
    assert rig.one("SELECT count(*), count(rx_bytes) FROM client_sample WHERE key = ?", NEW) == (2, 0)


def test_a_building_bridge_is_read_without_its_key(rig):
    uplink = {"mac": "00:00:5e:00:53:78", "signal": 61, "state": 1, "rx_tcp_stats": {"lat_avg": 0}}
    bridge = {"mac": NEW, "type": "ubb", "model": "UBB", "state": 1, "ubb_psk": "FAKE-SECRET", "uplink": uplink}
    add_row(rig, "stat/device", bridge)
    rig.poll()
    assert rig.one("SELECT online FROM device WHERE key = ?", NEW)
    assert faults(rig) == [] and "FAKE-SECRET" not in rig.everything()


def test_a_gateway_with_text_for_its_temperatures_and_fractional_rates_is_read(rig):
    wan = rig.site.gateway["wan1"] | {"tx_bytes-r": 31965.9020, "rx_bytes": 4781927312334, "name": "wan"}
    edit_device(rig, "Gateway", type="ugw", wan1=wan, **{"system-stats": {"cpu": "4", "mem": "20", "temps": ""}})
    rig.poll()
    wan["rx_bytes"] += 500
    at = rig.poll()
    assert rig.one("SELECT cpu_percent FROM device_sample WHERE name = 'Gateway' AND sampled_at = ?", at) == 4
    assert rig.one("SELECT rx_bytes FROM wan_sample WHERE sampled_at = ?", at) == 500


def test_a_cellular_third_line_that_takes_over_is_the_active_one_and_a_finding(rig):
    rig.console.overrides["load-balancing/status"] = Response(404)
    lines = {"wan1": {"up": False, "is_uplink": False, "ifname": "eth8"}, "uplink": {"name": "gre1"}}
    edit_device(rig, "Gateway", **lines, wan3={"up": True, "ifname": "gre1", "ip": "198.51.100.3"})
    rig.poll()
    assert rig.one("SELECT key FROM wan WHERE active") == "WAN3"
    assert "running on its backup line, WAN3" in rig.ask("overview")


def test_a_line_whose_cable_is_out_is_down_though_the_gateway_still_calls_it_alive(rig):
    edit_device(rig, "Gateway", wan2={"up": False}, last_wan_interfaces={"WAN2": {"alive": True}})
    rig.poll()
    assert "Down since before" in rig.ask("history", ref="WAN2", kind="wan")


def test_a_device_that_overheats_is_found(rig):
    edit_device(rig, "Core Switch", overheating=True)
    rig.poll()
    assert findings(rig, "Core Switch") == [("high", "It is overheating.")]


@pytest.mark.parametrize(
    ("state", "expected"),
    [(2, ("low", "Waiting to be adopted.")), (10, ("high", "Offline since collection began (adoption failed)."))],
)
def test_a_device_that_is_not_adopted_is_told_from_one_that_is_down(rig, state, expected):
    add_row(rig, "stat/device", {"mac": NEW, "type": "uap", "model": "U7PRO", "state": state, "adopted": False})
    rig.poll()
    assert findings(rig, NEW) == [expected]


def test_health_with_monitors_of_three_lines_gives_each_its_own_latency(rig):
    link = rig.site.gateway["wan1"]
    edit_device(rig, "Gateway", wan2=link, wan3=link)
    stats = {key: {"latency_average": delay, "uptime": 9} for key, delay in (("WAN", 4), ("WAN2", 30), ("WAN3", 55))}
    rig.console.overrides["stat/health"] = rows([{"subsystem": "wan", "status": "ok", "uptime_stats": stats}])
    rig.poll()
    assert rig.sql("SELECT latency_ms FROM wan_sample WHERE seconds IS NULL ORDER BY key") == [(4,), (30,), (55,)]


def test_a_member_of_a_bundle_has_the_poe_mode_of_its_first_port(rig):
    first, member = rig.row("devices", "Core Switch")["port_table"][10:12]
    first.update(op_mode="aggregate", poe_mode="off", lag_idx=1)
    member.update(masked=True, aggregated_by=11, poe_mode="auto", poe_enable=False, lag_idx=1)
    rig.poll()
    assert rig.one("SELECT poe_mode FROM port WHERE name = 'Core Switch port 12'") == "off"


def test_a_log_that_refuses_categories_it_does_not_know_is_read(rig):
    def answer(request):
        if b"categories" in request.body:
            return Response.json({"errorCode": 400, "message": "JSON parse error"}, 400)
        return Response.json({"data": [{"id": "a", "timestamp": 1772452000000, "key": "PING"}], "total_page_count": 1})

    rig.console.overrides["system-log/all"] = answer
    rig.poll()
    assert rig.one("SELECT count(*) FROM event WHERE type = 'ping'") == 1


def test_a_gateway_without_an_uplink_is_read_and_a_failed_vpn_is_found(rig):
    rig.rewrite("stat/device", lambda found: rig.site.named(found, "Gateway").pop("uplink"))
    rig.console.overrides["stat/health"] = rows([{"subsystem": "vpn", "status": "error"}])
    rig.poll()
    assert rig.one("SELECT up, active FROM wan") == (True, True)
    assert findings(rig, "vpn") == [("high", "The controller rates it error.")]


def test_a_switch_with_an_unfamiliar_model_code_has_its_empty_sfp_port(rig):
    port = {"port_idx": 49, "media": "SFP", "sfp_found": False, "speed": 0, "up": False, "port_poe": False}
    add_row(rig, "stat/device", {"mac": NEW, "type": "usw", "model": "USWED72", "state": 1, "port_table": [port]})
    rig.poll()
    assert rig.one("SELECT type FROM device WHERE key = ?", NEW) == "switch"
    assert rig.one("SELECT up, speed_mbps FROM port WHERE device_key = ?", NEW) == (False, None)


def test_an_offline_device_without_a_last_seen_is_read(rig):
    add_row(rig, "stat/device", {"mac": NEW, "type": "usw", "model": "US8", "state": 0, "adopted": True})
    rig.poll()
    assert findings(rig, NEW) == [("high", "Offline since collection began.")] and faults(rig) == []


def test_a_client_that_has_just_roamed_is_not_counted_from_zero(rig):
    client = {"mac": NEW, "is_wired": False, "uptime": 96_500, "_uptime_by_uap": 96_500, "rx_bytes": 10**10}
    add_row(rig, "stat/sta", client)
    rig.poll()
    client |= {"uptime": 96_800, "_uptime_by_uap": 56, "rx_bytes": 10**10 + 900}
    rig.poll()
    assert rig.one("SELECT sum(rx_bytes) FROM client_sample WHERE key = ?", NEW) == 900


def test_a_login_that_is_refused_with_403_blames_the_password(rig):
    rig.use_password()
    rig.console.overrides["auth/login"] = Response(403, b"Forbidden")
    rig.poll()
    assert "username or password was refused" in rig.status_of("site")[1]
