import re

import pytest

from simulator.server import Response
from simulator.unifi import firewall
from simulator.unifi.network_11_upgrade import upgrade_to_11

VERSION_CHANGE = ("system", "UniFi Network", "version", "10.5.67", "11.0.97")


def portrait(rig, moment=None):
    """Everything that has a reference, as people see it."""
    queries = (
        "SELECT policy, position, name, source_zones, sources, destinations, destination_ports FROM firewall_rule",
        "SELECT name, network FROM wlan",
        "SELECT name, network, connected_to FROM client",
        "SELECT name, list_sort(networks) FROM zone",
        "SELECT position, name, in_interface FROM nat_rule",
        "SELECT name, list_sort(devices) FROM device_tag",
    )
    return [
        rig.sql(f"{query}_at(?) ORDER BY ALL", moment) if moment else rig.sql(f"{query} ORDER BY ALL")
        for query in queries
    ]


@pytest.mark.parametrize("is_legacy", [False, True], ids=["zones", "legacy"])
@pytest.mark.parametrize("keep_external_ids", [True, False])
def test_renumbering_every_id_changes_nothing_and_keeps_history(rig, keep_external_ids, is_legacy):
    if is_legacy:
        firewall.use_legacy_firewall(rig.site)
    rig.poll()
    rig.row("port_forwards", "Plex")["dst_port"] = "1"
    tower = rig.row("users", "Tower")["mac"]
    rig.site.disconnect(tower)
    before = rig.poll()
    seen, events = portrait(rig), rig.one("SELECT count(*) FROM event")

    upgrade_to_11(rig.console, keep_external_ids)
    rig.poll()
    rig.restart()
    rig.poll()
    assert rig.sql("SELECT kind, error FROM feed WHERE status <> 'ok'") == []
    assert rig.changes(f"observed_at > '{before}'") == [VERSION_CHANGE]
    assert portrait(rig) == portrait(rig, before) == seen
    assert rig.one("SELECT count(*) FROM event") == events
    assert rig.one("SELECT key FROM port_forward WHERE name = 'Plex'") == rig.row("port_forwards", "Plex")["_id"]
    assert "outside_ports\t32400\t1" in rig.ask("history", ref="Plex", kind="port_forward")

    rig.site.connect(tower)
    rig.poll()
    assert [change[2] for change in rig.changes("name = 'Tower'")] == ["online", "online"]


def test_edits_made_during_the_renumbering_are_still_seen(rig):
    rig.poll()
    rig.row("wlans", "Maple")["networkconf_id"] = rig.row("networks", "Guest")["_id"]
    rig.row("wlans", "Maple Guest")["x_passphrase"] = "FAKE-SECRET-other"
    rig.site.port_forwards.remove(rig.row("port_forwards", "Minecraft"))
    rig.site.named(rig.site.collections["firewall-policies"], "Block IoT to LAN")["index"] = 9
    upgrade_to_11(rig.console, keep_external_ids=False)
    rig.poll()
    assert [change[1:3] for change in rig.changes()] == [
        ("Block IoT to LAN", "position"),
        ("Minecraft", "removed"),
        ("UniFi Network", "version"),
        ("Maple", "network"),
        ("Maple Guest", "passphrase"),
    ]
    assert rig.changes("field = 'network'")[0][3:] == ("Default", "Guest")


@pytest.mark.parametrize("path", ["rest/networkconf", "firewall/zone", "rest/firewallgroup", "stat/sysinfo"])
def test_a_list_that_fails_during_the_renumbering_re_points_nothing(rig, path):
    rig.poll()
    seen = portrait(rig)
    upgrade_to_11(rig.console, keep_external_ids=False)
    rig.console.overrides[path] = Response(500)
    rig.poll()
    rig.console.overrides.clear()
    rig.poll()
    assert rig.changes() == [VERSION_CHANGE]
    assert portrait(rig) == seen


def test_an_ordinary_upgrade_hides_no_re_pointing(rig):
    rig.poll()
    rig.console.version = "10.5.68"
    rig.row("wlans", "Maple IoT").update(networkconf_id=rig.row("networks", "Default")["_id"], usergroup_id="e" * 24)
    rig.rewrite("rest/networkconf", lambda found: found.remove(rig.site.named(found, "IoT")))
    rig.poll()
    assert [change[2:] for change in rig.changes("kind = 'wlan'")] == [
        ("attributes.usergroup_id", "Default", "e" * 24),
        ("network", "IoT", "Default"),
    ]


def test_an_id_in_a_field_that_nobody_knows_is_followed_too(rig):
    wlan = rig.row("wlans", "Maple")
    wlan["future_networks"] = [row["_id"] for row in rig.site.networks]
    rig.poll()
    upgrade_to_11(rig.console)
    assert all(re.fullmatch("[0-9a-f-]{36}", key) for key in rig.row("wlans", "Maple")["future_networks"])
    rig.poll()
    assert rig.changes() == [VERSION_CHANGE]


def test_from_version_7_to_10_routes_come_and_go_without_failing_or_adding(rig):
    for version in ("7.4.162", "8.6.9", "9.5.21", "10.0.162", "10.5.67"):
        rig.console.version = version
        rig.poll(minutes=60)
        assert not rig.result.any_failed
    assert {change[:3] for change in rig.changes()} == {VERSION_CHANGE[:3], ("firewall", "Firewall", "model")}
    assert rig.sql("SELECT list(message) FROM event GROUP BY occurred_at, subject_key HAVING count(*) > 1") == []


def test_a_settings_section_that_comes_with_an_upgrade_is_put_down_to_it(rig):
    rig.poll()
    rig.console.version = "10.6.106"
    rig.site.collections["rest/setting"].append({"_id": "a" * 24, "key": "novelty", "enabled": False})
    rig.poll()
    rig.site.collections["rest/setting"].append({"_id": "b" * 24, "key": "netflow", "enabled": True})
    rig.poll()
    assert rig.sql("SELECT name, significance, new_value FROM change WHERE kind = 'setting' ORDER BY 1") == [
        ("netflow", "notable", "enabled=true"),
        ("novelty", "upgrade", "enabled=false"),
    ]
