"""An edit of a field that nobody has heard of is seen, and an unknown counter or live state is no change."""

import itertools

import pytest

from collector.unifi import device_settings
from collector.unifi.field_guesses import is_reading
from simulator.unifi.site import OFFLINE
from tests.rig import needs_recordings, recording, rows

MAC = "00:00:5e:00:53:0d"


@pytest.fixture
def device():
    row = {"mac": MAC, "type": "uap", "model": "U7PRO", "name": "Garden", "state": 1, "version": "8.0.1"}
    return row | {"cfgversion": "a0", "radio_table": [{"radio": "na", "name": "wifi1", "channel": 36}]}


def poll(rig, *devices):
    rig.console.overrides["stat/device"] = rows(list(devices))
    rig.poll()


def edits(rig):
    return [change[2:] for change in rig.changes("category = 'config' AND op = 'changed'")]


def stored(rig):
    return rig.one("SELECT attributes::VARCHAR FROM device WHERE mac = ?", MAC)


def test_fields_of_network_11_are_compared(rig, device):
    poll(
        rig,
        device | {"mesh_uplink_1": "00:00:5e:00:53:0c", "link_aggregation_groups": [{"id": 1, "port_idxs": [1, 2]}]},
    )
    poll(
        rig,
        device | {"mesh_uplink_1": "00:00:5e:00:53:0e", "link_aggregation_groups": [{"id": 1, "port_idxs": [1, 3]}]},
    )
    assert edits(rig) == [
        ("attributes.link_aggregation_groups.1.port_idxs", "[1,2]", "[1,3]"),
        ("attributes.mesh_uplink_1", "00:00:5e:00:53:0c", "00:00:5e:00:53:0e"),
    ]


def test_a_new_cfgversion_makes_an_edit_of_whatever_came_went_or_moved(rig, device):
    before = device | {"frob": False, "gone": [1], "shaper": {"depth": 4, "rx_bytes": 1}}
    poll(rig, before)
    poll(rig, before)
    device["radio_table"] = [device["radio_table"][0] | {"puncturing": True}]
    poll(rig, device | {"cfgversion": "a1", "frob": True, "shaper": {"depth": 8, "rx_bytes": 2}})
    assert edits(rig) == [
        ("attributes.frob", "false", "true"),
        ("attributes.gone", "[1]", None),
        ("attributes.radio_table.na.puncturing", None, "true"),
        ("attributes.shaper.depth", "4", "8"),
    ]


def test_what_moves_by_itself_is_never_a_change_and_is_not_kept(rig, device):
    for number, cfgversion in enumerate(["a0", "a0", "a0", "a1", "a2"]):
        device["radio_table"][0]["hops"] = number
        moving = {"frobs": number, "mood": f"mood {number}", "hot": number % 2 == 0, "peers": {f"p{number}": 1}}
        poll(rig, device | moving | {"cfgversion": cfgversion})
    assert rig.changes("kind = 'device' AND op = 'changed'") == []
    assert not any(name in stored(rig) for name in ("frobs", "mood", "hot", "peers", "hops"))


def test_a_counter_is_no_edit_even_if_the_device_is_provisioned_at_every_poll(rig, device):
    for number in range(4):
        poll(rig, device | {"cfgversion": f"a{number}", "frobs": number, "applied": 1_800_000_000 + number})
    assert edits(rig) == []


def test_a_number_that_is_edited_before_it_was_seen_to_hold_still_is_confirmed_by_the_next_poll(rig, device):
    poll(rig, device | {"frobs": 1})
    for _ in range(3):
        poll(rig, device | {"cfgversion": "a1", "frobs": 2})
    assert edits(rig) == [("attributes.frobs", "1", "2")]


def test_one_device_teaches_the_site_that_a_field_is_live(rig, device):
    other = device | {"mac": "00:00:5e:00:53:0e", "name": "Shed"}
    poll(rig, device | {"hot": False}, other | {"hot": False})
    poll(rig, device | {"hot": True, "cfgversion": "a1"}, other | {"hot": True})
    assert edits(rig) == []


def test_without_a_cfgversion_a_word_is_an_edit_and_a_counter_is_not(rig, device):
    del device["cfgversion"]
    for number, frob in enumerate([False, True, True]):
        poll(rig, device | {"frob": frob, "frobs": number, "frob_state": number % 2 == 0})
    assert edits(rig) == [("attributes.frob", "false", "true")]


def test_a_field_named_like_a_setting_needs_no_provisioning(rig, device):
    poll(rig, device | {"frob_enabled": False})
    poll(rig, device | {"frob_enabled": True})
    assert edits(rig) == [("attributes.frob_enabled", "false", "true")]


def test_a_field_that_is_only_named_like_a_setting_is_given_up(rig, device):
    for number in range(7):
        poll(rig, device | {"frob_mode": number})
    assert len(edits(rig)) == 3


def test_the_admin_log_shows_that_a_field_is_a_setting_whatever_its_name(rig, device):
    poll(rig, device | {"frob": False, "retry_count": 1})
    rig.clock.advance(minutes=1)
    rig.site.now = rig.clock.now()
    rig.site.record_edit("Dana", "device", "Garden", {"frob": (False, True), "retry_count": (1, 2)})
    poll(rig, device | {"frob": True, "retry_count": 2})
    poll(rig, device | {"frob": True, "retry_count": 3})
    assert edits(rig) == [
        ("attributes.frob", "false", "true"),
        ("attributes.retry_count", None, "2"),
        ("attributes.retry_count", "2", "3"),
    ]


def test_a_logged_rename_makes_no_setting_of_a_name_inside_live_state(rig, device):
    rig.site.record_edit("Dana", "device", "Shed", {"name": ("Hut", "Shed")})
    for name in ("one", "two", "three"):
        poll(rig, device | {"partner": {"name": name}})
    assert edits(rig) == []


def test_fields_that_a_firmware_brings_or_rewrites_are_a_baseline(rig, device):
    poll(rig, device | {"frob": 1})
    upgraded = device | {"version": "9.0.0", "cfgversion": "a1", "frob": 2, "beam_enabled": True}
    poll(rig, upgraded)
    poll(rig, upgraded | {"beam_enabled": False})
    assert edits(rig) == [("attributes.beam_enabled", "true", "false")]


def test_an_edit_made_while_a_device_is_away_is_seen_when_it_returns(rig, device):
    poll(rig, device | {"frob": False})
    poll(rig, device | {"state": OFFLINE})
    assert edits(rig) == []
    rig.restart()
    poll(rig, device | {"frob": True, "cfgversion": "a1"})
    assert edits(rig) == [("attributes.frob", "false", "true")]


def test_settings_that_are_newly_kept_are_no_change_on_a_device_that_was_away(rig, device, monkeypatch):
    full = device | {"mesh_uplink_1": "00:00:5e:00:53:0c", "frob_enabled": True}
    with monkeypatch.context() as earlier_release:
        fewer = device_settings.KNOWN_SETTINGS - {"mesh_uplink_1"}
        earlier_release.setattr(device_settings, "KNOWN_SETTINGS", fewer)
        earlier_release.setattr("collector.unifi.devices.KNOWN_SETTINGS", fewer)
        earlier_release.setattr("collector.unifi.devices.add_unknown_device_settings", lambda *arguments: None)
        poll(rig, full)
    poll(rig, device | {"state": OFFLINE})
    poll(rig, full)
    assert (edits(rig), "mesh_uplink_1" in stored(rig)) == ([], True)


def test_unknown_text_is_hidden_everywhere(rig, device):
    poll(rig, device | {"frob": "hunter2", "door_pin": 918273})
    assert not any(secret in rig.everything() for secret in ("hunter2", "918273"))


def test_the_simulated_console_gives_an_edited_device_a_new_cfgversion(rig):
    rig.poll()
    rig.row("devices", "Core Switch")["frob"] = True
    rig.poll()
    assert edits(rig) == [("attributes.frob", None, "true")]


def test_a_clients_unknown_setting_is_seen_and_what_comes_with_a_sighting_is_not(rig):
    record = {"_id": "77" + "0" * 22, "mac": "00:00:5e:00:53:77", "name": "Tablet", "last_seen": 100, "frob": [1]}
    for changed in ({"roamed": [1]}, {"roamed": [2], "last_seen": 200}, {"frob": [2]}, {"bedtime_enabled": True}):
        record |= changed
        rig.console.overrides["rest/user"] = rows([record])
        rig.poll()
    assert edits(rig) == [("attributes.frob", "[1]", "[2]"), ("attributes.bedtime_enabled", None, "true")]


def moved(value):
    """Return the value with everything in it different."""
    if isinstance(value, dict):
        return {name: moved(item) for name, item in value.items()}
    if isinstance(value, list):
        return [moved(item) for item in value]
    if isinstance(value, bool):
        return not value
    return value + ("1" if isinstance(value, str) else 1) if value is not None else None


def recorded_devices():
    answers = (recording(f"{folder}/stat_device.json") for folder in ("cloudkey-2026", "mixed-aiounifi"))
    return list(itertools.chain.from_iterable(answer["data"] for answer in answers))


def as_if_unknown(device, names, alter=lambda value: value):
    """Return the device with a copy of these fields, under names that no list has."""
    return device | {f"{name[0]}q{name[1:]}": alter(device[name]) for name in names if name in device}


@needs_recordings
def test_the_live_fields_of_recorded_devices_are_no_edit_under_unknown_names(rig):
    devices = recorded_devices()
    # An empty text is no value, so such a field would come and go here instead of moving.
    live = {name for device in devices for name in device if device[name] != ""} - device_settings.KNOWN_SETTINGS
    assert len(live) > 150
    poll(rig, *(as_if_unknown(device, live) for device in devices))
    poll(rig, *(as_if_unknown(device, live, moved) for device in devices))
    poll(rig, *(as_if_unknown(device, live) | {"cfgversion": "provisioned"} for device in devices))
    # These are named exactly like settings, which is why they are among the known live fields.
    named_like_settings = {"attributes.vqwireEnabled", "attributes.wqan1.enable", "attributes.wqan2.enable"}
    assert {field for field, _, _ in edits(rig)} == named_like_settings


@needs_recordings
def test_the_settings_of_recorded_devices_are_edits_under_unknown_names(rig):
    devices = recorded_devices()
    settings = {name for device in devices for name in device if device[name] not in ([], {})}
    # A table is taken for readings. The entries of this one are judged field by field.
    settings &= device_settings.KNOWN_SETTINGS - {"radio_table"}
    assert len(settings) > 30
    for _ in range(2):
        poll(rig, *(as_if_unknown(device, settings) for device in devices))
    poll(rig, *(as_if_unknown(device, settings, moved) | {"cfgversion": "edited"} for device in devices))
    assert {field.split(".")[1] for field, _, _ in edits(rig)} == {f"{name[0]}q{name[1:]}" for name in settings}


@pytest.mark.parametrize("name", ["data_limit_size", "dataLimitSize"])
def test_a_large_limit_is_watched_however_its_name_is_spelt(name):
    assert not is_reading(name, 5_000_000_000)
    assert is_reading("dataSize", 5_000_000_000)
