import re
from datetime import timedelta

import pytest

from simulator.server import Response
from simulator.unifi.generated import generated_site
from store.errors import BadArgumentError, NothingKnownError


def found(rig, question, **arguments):
    return [row["name"] for row in rig.answer(question, **arguments).rows]


def test_what_changed_lists_configuration_then_state_and_counts_the_routine(rig):
    rig.poll()
    rig.row("port_forwards", "Plex")["dst_port"] = "32401"
    rig.poll()
    rig.row("devices", "Garage AP")["state"] = 0
    rig.site.disconnect(rig.row("users", "Tower")["mac"])
    rig.poll()
    lines = rig.ask("what_changed").splitlines()
    assert re.fullmatch(r"# 2 changes from 2026-03-01 12:15:\d\d to now: 1 of configuration, 1 of state\..*", lines[0])
    assert [line.split("\t")[1:] for line in lines[2:4]] == [
        ["config", "port_forward", "Plex", "outside_ports", "32400", "32401"],
        ["state", "device", "Garage AP", "online", "true", "false"],
    ]
    assert lines[2].startswith("2026-03-02 12:05:00..12:10:")
    assert lines[4].endswith("(include=routine): 2 port up, 1 client online, 1 health status.")
    assert found(rig, "what_changed", include="routine", kind="clients") == ["Tower"]
    assert found(rig, "what_changed", until="2026-03-02 12:12") == ["Plex"]
    assert found(rig, "what_changed", since="2026-03-02 12:12") == ["Garage AP"]


def test_nothing_changed_is_told_apart_from_not_looking(rig):
    rig.poll()
    rig.poll()
    assert re.fullmatch(r"# No changes seen .*\n# Data is \d+ s to 5 min old.*", rig.ask("what_changed", since="3m"))
    assert "home: not collected before 2026-03-02 12:05:00" in rig.ask("what_changed")

    rig.console.overrides["rest/portforward"] = Response(500)
    rig.poll()
    assert "home port_forward: last poll failed (HTTP 500); last good poll 2026-03-02 12:10" in rig.ask("what_changed")
    assert "failed" not in rig.ask("what_changed", kind="wlan")

    rig.console.overrides.clear()
    rig.poll()
    assert "home port_forward: blind for 10 min" in rig.ask("what_changed")
    assert "HTTP 500" in rig.ask("status")

    rig.clock.advance(hours=3)
    assert "home: not polled since 2026-03-02 12:20" in rig.ask("what_changed", since="1h")
    assert "\toverdue\t" in rig.ask("status")
    rig.poll()
    assert re.search(
        r"home \(all but [a-z_, ]*neighbour_ap\): blind for 3.1 h \(.*\), not polled",
        rig.ask("what_changed", since="1h"),
    )
    assert "blind" in rig.ask("inventory", kind="wlan", at="1h")


@pytest.mark.parametrize(
    ("question", "arguments"),
    [
        ("inventory", {"kind": "device", "at": "2w"}),
        ("find", {"text": "Tower", "at": "2w"}),
        ("show", {"ref": "Tower", "at": "2w"}),
        ("what_changed", {"since": "3w", "until": "2w"}),
    ],
)
def test_a_time_before_collection_is_not_an_empty_answer(rig, question, arguments):
    with pytest.raises(NothingKnownError, match="no poll has been stored"):
        rig.ask(question, **arguments)
    rig.poll()
    with pytest.raises(NothingKnownError, match=r"not collected.*began at 2026-03-02 12:05:00"):
        rig.ask(question, **arguments)


def test_a_kind_that_was_never_read_is_not_an_empty_list(rig):
    rig.console.overrides["rest/wlanconf"] = Response(403)
    rig.poll()
    with pytest.raises(NothingKnownError, match=r"Not collected.*forbidden"):
        rig.ask("inventory", kind="wlan")
    assert "wlan: last poll was forbidden" in rig.ask("find", text="Maple")


def test_find_takes_names_macs_addresses_and_ports(rig):
    rig.poll()
    mac = rig.row("users", "Tower")["mac"]
    for text, expected in {
        "TOWER": ["Tower"],
        "garage": ["Garage AP", "Garage door"],
        mac.upper().replace(":", ""): ["Tower"],
        mac[-8:].replace(":", "-"): ["Tower"],
        "192.168.1.10": ["Tower", "Allow camera to NAS", "Lab", "nas.home.arpa", "Plex", "Default"],
        "192.168.30.250": ["Guest"],
        "tcp/32400": ["Plex"],
        "32000-33000": ["Plex"],
        "168": [],
        "::ffff:192.168.1.10": [],
        "%": [],
        "' OR 1=1 --": [],
    }.items():
        assert found(rig, "find", text=text) == expected, text
    subnet = rig.answer("find", text="192.168.20.0/24").rows
    assert (subnet[0]["name"], subnet[0]["matched"]) == ("IoT", "subnet")
    assert {row["kind"] for row in subnet[1:]} == {"client", "firewall_rule"}


def test_an_address_means_whoever_held_it_at_the_time(rig):
    tower, printer = rig.row("users", "Tower")["mac"], rig.row("users", "Office printer")["mac"]
    rig.site.links[tower].ip = "192.168.1.77"
    rig.poll()
    rig.site.disconnect(tower)
    rig.site.links[printer].ip = "192.168.1.77"
    rig.poll(minutes=10)
    assert found(rig, "find", text="192.168.1.77", kind="client") == ["Office printer", "Tower"]
    assert found(rig, "find", text="192.168.1.77", kind="client", at="5m") == ["Tower"]
    assert found(rig, "show", ref="192.168.1.77") == ["Office printer"]
    assert found(rig, "show", ref="192.168.1.77", at="5m") == ["Tower"]


def test_inventory_pages_with_a_true_total_inside_the_reply_budget(rig):
    rig.console.sites.append(generated_site("big", devices=5, clients=400, seed=1, now=rig.clock.now()))
    rig.poll()
    macs, offset = [], 0
    while offset is not None:
        reply = rig.ask("inventory", kind="client", site="big", offset=offset)
        assert len(reply) < 8000
        assert "400 in all" in reply
        macs += [line.split("\t")[1] for line in reply.splitlines()[2:] if not line.startswith("#")]
        offset = int(more[1]) if (more := re.search(r"offset=(\d+)", reply)) else None
    assert len(macs) == len(set(macs)) == 400
    assert rig.answer("inventory", kind="client", site="big", offset=999).total == 400
    assert "\nname\tvlan\nDefault\t\nGuest\t30\n" in rig.ask("inventory", kind="network", site="Default", fields="vlan")


def test_show_gives_one_thing_with_its_neighbours(rig):
    rig.poll()
    rig.site.disconnect(rig.row("users", "Sprinklers")["mac"])
    rig.poll()
    reply = rig.ask("show", ref="garage ap")
    assert "uplink\tCore Switch" in reply
    assert "used_by.client.connected_to\t2: Driveway camera, Garage door" in reply
    assert "used_by.client.connected_to (offline)\t1: Sprinklers" in reply
    assert "attributes.radio_table.na.ht\t80" in reply


@pytest.mark.parametrize("question", ["show", "history"])
def test_an_ambiguous_ref_is_answered_for_each_candidate(rig, question):
    rig.poll()
    rig.row("wlans", "Maple Guest")["name"] = "Guest"
    rig.poll()
    answer = rig.answer(question, ref="Guest")
    assert all(part in answer.headline for part in ("means 2 things", "network Guest", "wlan Guest"))
    assert answer.rows
    assert all(row["thing"] == f"{row['kind']} Guest" for row in answer.rows)
    assert rig.answer(question, ref="Guest", kind="wlan").headline.startswith("wlan Guest")
    assert "2 things" not in rig.ask(question, ref=answer.rows[0]["key"])
    with pytest.raises(NothingKnownError, match="Nothing is called 'Narnia'"):
        rig.ask(question, ref="Narnia")


def test_history_follows_a_thing_through_renaming_and_removal(rig):
    first = rig.poll()
    plex = rig.row("port_forwards", "Plex")
    plex["name"] = "Jellyfin"
    rig.poll()
    rig.site.port_forwards.remove(plex)
    rig.poll()
    for ref in ("Plex", "Jellyfin"):
        assert [row["field"] or row["op"] for row in rig.answer("history", ref=ref).rows] == ["removed", "name"]
    assert rig.answer("history", ref="Jellyfin", field="name").total == 1
    assert rig.answer("history", ref="Jellyfin", since="2m").total == 1
    with pytest.raises(NothingKnownError, match="Jellyfin is not there: seen 2026-03-02 12:05:00"):
        rig.ask("show", ref="Jellyfin")
    assert found(rig, "show", ref="Jellyfin", at=(first + timedelta(seconds=1)).isoformat()) == ["Plex"]
    assert "At other times there was: port_forward Jellyfin" in rig.ask("find", text="jelly")


def test_history_includes_reboots(rig):
    rig.poll()
    rig.site.reboot(rig.row("devices", "Gateway")["mac"])
    rig.poll(minutes=4)
    assert "\tevent\treboot\t" in rig.ask("history", ref="Gateway", kind="device", field="reboot")


def test_an_edit_deep_in_a_long_list_stays_visible(rig):
    wlan = rig.row("wlans", "Maple")
    wlan["mac_filter_list"] = [f"00:00:5e:00:53:{number:02x}" for number in range(200)]
    rig.poll()
    wlan["mac_filter_list"][150] = "00:00:5e:00:54:00"
    rig.poll()
    assert "-00:00:5e:00:53:96\t+00:00:5e:00:54:00, 199 unchanged" in rig.ask("what_changed")


@pytest.mark.parametrize(
    ("question", "arguments", "message"),
    [
        ("inventory", {"kind": "devise"}, "Did you mean device"),
        ("inventory", {"kind": "device", "fields": "colour"}, "Choose from: .*firmware"),
        ("inventory", {"kind": "device", "limit": -1}, "limit must be from 0"),
        ("inventory", {"kind": "device", "at": "2030-01-01"}, "is in the future"),
        ("status", {"controller": "away"}, "Choose from: home"),
        ("find", {"text": "x", "site": "moon"}, "Choose from: Default"),
        ("find", {"text": "  "}, "find needs text"),
        ("what_changed", {"since": "1h", "until": "2h"}, "ends before it starts"),
        ("what_changed", {"include": "more"}, "Choose from: all, routine, upgrade"),
        ("history", {"ref": "Tower", "field": "colour"}, "Choose from: .*online"),
        ("schema", {"table": "devises"}, "Choose from: .*device_history"),
    ],
)
def test_a_wrong_argument_names_what_would_work(rig, question, arguments, message):
    rig.poll()
    with pytest.raises(BadArgumentError, match=message):
        rig.ask(question, **arguments)


def test_schema_describes_views_and_columns(store):
    assert "\nport_forward\tA gateway rule" in store.ask("schema")
    assert "\nvalid_to\tTIMESTAMPTZ\t" in store.ask("schema", table="wlan_history")
    assert "\nvlan\tBIGINT\tVLAN id; NULL if untagged." in store.ask("schema", table="network_at")
