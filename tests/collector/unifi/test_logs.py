from datetime import timedelta

import pytest
import requests

from simulator.server import Response
from tests.rig import api_error, raising, rows


def happen(rig, count, minutes=1):
    """Logs that many threats, each with a port of its own."""
    for _ in range(count):
        rig.clock.advance(minutes=minutes)
        rig.site.now = rig.clock.now()
        rig.site.record_threat("198.51.100.9", "192.168.1.10", len(rig.site.log.events))


def edit(rig, admin, collection, name, **updates):
    rig.clock.advance(minutes=1)
    rig.site.now = rig.clock.now()
    rig.site.record_edit(admin, collection, name, updates)


def stored(rig):
    return rig.one("SELECT count(*) FROM event")


def asked(rig, path):
    return sum(sent.endswith(path) for _, sent in rig.console.requests)


def test_first_contact_fills_in_the_past_and_each_event_is_stored_once(rig):
    for _ in range(3):
        rig.poll()
        assert stored(rig) == len(rig.site.log.events) > 300
        happen(rig, 2)
    assert rig.one("SELECT max(occurred_at) - min(occurred_at) FROM event") > timedelta(days=14)
    assert rig.sql("SELECT message FROM event WHERE regexp_matches(message, '[{}]|unknown')") == []
    assert asked(rig, "stat/event") == 0


@pytest.mark.parametrize("version", ["10.5.67", "7.4.162"])
def test_a_collector_that_was_down_catches_up(rig, version):
    rig.console.version = version
    rig.poll()
    before = stored(rig)
    happen(rig, 2500)
    rig.restart()
    rig.poll()
    assert stored(rig) == before + 2500
    assert rig.status_of("event")[0] == "ok"


def test_a_long_backlog_is_worked_off_over_several_polls_without_a_hole(rig):
    happen(rig, 4500)
    rig.configure(interval="1s")
    counts = []
    for _ in range(12):
        rig.poll()
        counts.append(stored(rig))
        happen(rig, 1)
    assert counts[0] < 2500
    assert counts[-1] == len(rig.site.log.events) - 1


def test_a_page_that_fails_is_owed_and_read_later(rig):
    happen(rig, 2500)
    rig.rewrite("system-log/all", lambda _: rig.console.overrides.update({"system-log/all": Response(500)}))
    rig.poll()
    assert stored(rig) < 1100
    assert rig.status_of("event") == ("partial", "older entries are still to be fetched")
    rig.console.overrides.clear()
    rig.poll()
    assert stored(rig) == len(rig.site.log.events)


def test_a_bare_list_is_accepted(rig):
    entry = {
        "id": "one",
        "timestamp": 1772452000000,
        "key": "PING",
        "message_raw": "{A} and {B}",
        "parameters": {"A": {"name": "{B}"}},
    }
    rig.console.overrides |= {"system-log/all": Response.json([entry, "junk"]), "admin-activity": Response.json([])}
    rig.poll()
    assert rig.sql("SELECT message FROM event") == [("{B} and (unknown)",)]
    assert rig.status_of("event") == ("partial", "an entry could not be read")


def test_the_system_log_is_preferred_even_where_the_old_route_still_answers(rig):
    rig.console.version = "10.0.162"
    rig.poll()
    happen(rig, 1)
    rig.poll()
    assert (stored(rig), asked(rig, "stat/event")) == (len(rig.site.log.events), 0)


@pytest.mark.parametrize("fault", [Response(500), Response(401), raising(requests.ReadTimeout())])
def test_only_an_absent_route_leads_to_the_old_feeds(rig, fault):
    rig.console.overrides["system-log/all"] = fault
    rig.poll()
    assert (rig.status_of("event")[0], asked(rig, "stat/event")) == ("failed", 0)
    rig.console.overrides.clear()
    rig.poll()
    assert stored(rig) == len(rig.site.log.events)


def test_each_change_gets_the_admin_who_edited_that_thing(rig):
    rig.poll()
    rig.row("port_forwards", "Plex").update(name="Films", dst_port="1")
    edit(rig, "alex", "portforward", "Plex", dst_port=("32400", "1"))
    rig.row("port_forwards", "WireGuard")["enabled"] = False
    edit(rig, "sam", "portforward", "WireGuard", enabled=(True, False))
    rig.row("wlans", "Maple")["hide_ssid"] = True
    rig.row("devices", "Garage AP")["state"] = 0
    rig.site.record_sign_in("robin")
    rig.poll()
    assert rig.sql(
        "SELECT DISTINCT name, actor, actor_certainty FROM change WHERE significance = 'notable' ORDER BY 1"
    ) == [
        ("Films", "alex", "likely"),
        ("Garage AP", None, None),
        ("Maple", None, None),
        ("WireGuard", "sam", "likely"),
    ]
    assert "\tsam (likely)" in rig.ask("history", ref="WireGuard", kind="port_forward")


def test_an_earlier_editor_is_not_blamed_and_two_at_once_are_both_named(rig):
    rig.poll()
    for port, admins in (("1", ["robin"]), ("2", ["alex", "sam"]), ("3", [])):
        rig.row("port_forwards", "Plex")["dst_port"] = port
        for admin in admins:
            edit(rig, admin, "portforward", "Plex", dst_port=("0", port))
        rig.poll()
    assert rig.sql("SELECT actor FROM change ORDER BY observed_at") == [("robin",), ("alex or sam",), (None,)]


def test_an_entry_about_another_thing_or_an_earlier_change_names_nobody(rig):
    rig.poll()
    rig.row("wlans", "Maple")["hide_ssid"] = True
    edit(rig, "carol", "wlanconf", "Maple", hide_ssid=(False, True))
    rig.poll(minutes=0.5)
    rig.row("wlans", "Maple")["x_passphrase"] = "FAKE-SECRET-unlogged"
    rig.row("port_forwards", "Plex")["dst_port"] = "1"
    edit(rig, "alice", "dashboard", "My dashboard", layout=(1, 2))
    edit(rig, "alice", "portforward", "WireGuard", log=(False, False))
    rig.poll()
    assert rig.sql("SELECT field, actor FROM change ORDER BY 1") == [
        ("hidden", "carol"),
        ("outside_ports", None),
        ("passphrase", None),
    ]


def test_entries_of_one_moment_are_all_kept_and_an_alarm_that_repeats_one_is_not(rig):
    def entry(id_, port):
        return {
            "_id": id_,
            "time": 1772452000000,
            "key": "EVT_SW_PoeDisconnect",
            "sw": "00:00:5e:00:53:01",
            "msg": port,
        }

    rig.console.overrides = {"system-log/all": Response(404), "admin-activity": Response(404)}
    rig.console.overrides["stat/alarm"] = rows([entry("z", "port 1")])
    for order in ("abc", "cab"):
        rig.console.overrides["stat/event"] = rows([entry(id_, f"port {ord(id_) - 96}") for id_ in order])
        rig.poll()
    assert rig.sql("SELECT message FROM event ORDER BY 1") == [("port 1",), ("port 2",), ("port 3",)]


def test_a_system_log_that_is_away_once_doubles_nothing(rig):
    rig.console.version = "9.0.114"
    happen(rig, 5, minutes=15)
    for overrides in ({}, {"system-log/all": Response(404)}, {}):
        rig.console.overrides = overrides
        happen(rig, 1)
        rig.poll()
    assert stored(rig) == len(rig.site.log.events)


def test_an_entry_that_is_read_late_still_names_the_actor(rig):
    rig.poll()
    rig.row("port_forwards", "Plex")["dst_port"] = "1"
    edit(rig, "alex", "portforward", "Plex", dst_port=("32400", "1"))
    rig.console.overrides = {"system-log/all": Response(500), "admin-activity": Response(403)}
    rig.poll()
    assert rig.one("SELECT actor FROM change") is None
    del rig.console.overrides["system-log/all"]
    rig.poll()
    assert rig.one("SELECT actor FROM change") == "alex"


def test_values_in_the_admin_log_are_as_secret_as_their_fields(rig, capsys):
    edit(rig, "sam", "wlanconf", "Maple", x_passphrase=("FAKE-SECRET-a", 12345678), novel=(1, "FAKE-SECRET-b"))
    edit(rig, "sam", "wlanconf", "Maple", private_preshared_keys=([], [{"name": "FAKE-SECRET-c"}]))
    edit(rig, "sam", "wlanconf", "Maple", wpa_mode=("wpa1", "wpa2"))
    edit(rig, "sam", "voucher", "1234567890", note=("", "x"))
    rig.poll()
    assert not any(secret in rig.everything() + capsys.readouterr().err for secret in ("FAKE-SECRET", "12345678"))
    assert rig.one("SELECT count(*) FROM event WHERE attributes->>'$.updates[0].new_value' = 'wpa2'") == 1


def test_no_placeholder_or_old_message_gives_away_a_secret(rig):
    def entry(number, **fields):
        return {"id": number, "timestamp": 1772452000000 + number, "key": "SOMETHING"} | fields

    value = {"name": "FAKE-SECRET"}
    update = {"property": "private_preshared_keys", "after": [{"password": "FAKE-SECRET"}]}
    rig.console.overrides["system-log/all"] = Response.json(
        [
            entry(1, message_raw="{WIFI_PASSWORD}", parameters={"WIFI_PASSWORD": value}),
            entry(2, category="AUDIT", message_raw="set to {ANYTHING}", parameters={"ANYTHING": value}),
            entry(3, category="AUDIT", message="set to FAKE-SECRET", updates=[update]),
            entry(
                4,
                category="AUDIT",
                message="{OBJECT}",
                meta={"display_property_name": "code", "display_property_value": "FAKE-SECRET"},
            ),
        ]
    )
    rig.poll()
    used = {"_id": "a", "time": 1772453000000, "key": "EVT_HS_VoucherUsed", "msg": "Voucher[12345-67890] was consumed"}
    rig.console.overrides |= {"system-log/all": api_error(404, "NotFound"), "stat/event": rows([used])}
    rig.poll()
    assert rig.one("SELECT count(*) FROM event WHERE type IN ('something', 'evt_hs_voucherused')") == 5
    assert not any(secret in rig.everything() for secret in ("FAKE-SECRET", "12345-67890"))
