"""A Wi-Fi client that has left may be listed as wired. It is not online on that evidence alone."""

import pytest

from simulator.server import Response
from tests.collector.unifi.test_public_reports import NEW, _no_past, serve_also

__all__ = ["_no_past"]


@pytest.fixture
def phone(rig):
    """The row of a client that one poll has seen on Wi-Fi."""
    access_point = rig.row("devices", "Living Room AP")
    row = {"mac": NEW, "is_wired": False, "essid": "Home", "ap_mac": access_point["mac"], "rx_bytes": 1000}
    serve_also(rig, "stat/sta", row)
    poll_while_heard(rig, row)
    return row


def poll_while_heard(rig, row, **values):
    row.update(values, last_seen=int(rig.clock.now().timestamp()) + 300)
    rig.poll()


def port_of_access_point(rig):
    uplink = rig.row("devices", "Living Room AP")["uplink"]
    return {"sw_mac": uplink["uplink_mac"], "sw_port": uplink["uplink_remote_port"]}


def stored(rig, columns="online"):
    return rig.one(f"SELECT {columns} FROM client WHERE key = ?", NEW)


def test_a_phone_that_turns_wired_at_its_access_points_port_is_unknown_until_it_is_dropped(rig, phone):
    poll_while_heard(rig, phone, is_wired=True, **port_of_access_point(rig))
    left_at = stored(rig, "last_seen")
    rig.restart()
    for total in (10**9, 2 * 10**9):
        poll_while_heard(rig, phone, **{"wired-rx_bytes": total})
        assert stored(rig, "online, wired, connected_to, last_seen") == (None, False, "Living Room AP", left_at)
    assert rig.one("SELECT count(*) FROM client_sample WHERE key = ?", NEW) == 1
    assert "Unknown since" in rig.ask("history", ref=NEW)

    del rig.console.overrides["stat/sta"]
    rig.poll()
    assert stored(rig, "online, last_seen") == (False, left_at)
    assert [change[2:] for change in rig.changes()] == [("online", "true", None), ("online", None, "false")]


def test_a_phone_that_is_listed_as_wired_and_no_longer_heard_is_offline_until_it_returns(rig, phone):
    phone["is_wired"] = True
    rig.poll(minutes=20)
    assert stored(rig) is False
    poll_while_heard(rig, phone, is_wired=False)
    assert stored(rig) is True


def test_a_phone_that_is_absent_before_it_is_listed_as_wired_is_doubted_too(rig, phone):
    serve_also(rig, "rest/user", {"mac": NEW})
    listed = rig.console.overrides.pop("stat/sta")
    rig.poll()
    rig.console.overrides["stat/sta"] = listed
    poll_while_heard(rig, phone, is_wired=True)
    assert stored(rig) is None


def test_a_client_that_moves_to_a_port_without_a_unifi_access_point_stays_online(rig, phone):
    poll_while_heard(rig, phone, is_wired=True, sw_mac=rig.row("devices", "Core Switch")["mac"], sw_port=15)
    assert stored(rig, "online, wired, port") == (True, True, 15)
    assert rig.changes("field = 'online'") == []


def test_a_client_behind_another_vendors_access_point_is_online_once_it_sends_and_stays_so_when_idle(rig, phone):
    poll_while_heard(rig, phone, is_wired=True, rx_bytes=5000)
    assert stored(rig) is None
    for _ in range(2):
        poll_while_heard(rig, phone, rx_bytes=5600)
        assert stored(rig, "online, wired") == (True, True)


def test_a_port_proves_nothing_while_the_devices_cannot_be_read(rig, phone):
    rig.console.overrides["stat/device"] = Response(400)
    poll_while_heard(rig, phone, is_wired=True, **port_of_access_point(rig))
    assert stored(rig) is None


def test_a_client_that_was_never_on_wifi_is_online_though_it_is_idle_at_an_access_points_port(rig):
    serve_also(rig, "stat/sta", {"mac": NEW, "is_wired": True, "last_seen": 1000, **port_of_access_point(rig)})
    rig.poll()
    rig.poll()
    assert stored(rig) is True
