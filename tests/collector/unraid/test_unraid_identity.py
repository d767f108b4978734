"""Drives are followed by serial, and no key is made of values that can be rewritten."""

import contextlib
import hashlib
from datetime import datetime

import pytest

from collector.base.poll import Poll
from collector.settings import ControllerSettings
from collector.unraid.source import UnraidSource
from store.ingest.batch import NO_SITE, Batch, FeedRead, PollState
from store.ingest.listing import Listing
from store.kinds.events import Event
from store.kinds.servers import Ups
from store.kinds.storage import ParityCheck
from tests.collector.unraid.healthy_server import alarms, days_ago, findings, load, play, slot
from tests.rig import URL

ONE_DATA_DISK = {"array": {"disks": [slot("disk1")]}}


def test_a_renamed_pool_keeps_its_history_and_raises_no_alarm(rig):
    play(rig, *load("pool_renamed"))
    assert (findings(rig), rig.events("drive_missing")) == ([], [])
    assert [change[2:] for change in rig.changes()] == [("name", "cache", "fast"), ("name", "cache2", "fast2")]
    assert rig.one("SELECT count(used_bytes) FROM disk_sample WHERE name = 'fast'") == 4


def test_a_renamed_pool_holds_back_no_removal(rig):
    rig.poll()
    rig.machine.rename_pool("cache", "fast")
    rig.machine.shares.remove(rig.row("shares", "photos"))
    rig.poll()
    assert [change[1:3] for change in rig.changes()] == [("fast", "name"), ("fast2", "name"), ("photos", "removed")]


@pytest.mark.parametrize(
    ("disks", "changes"),
    [
        ([slot("disk1"), slot("disk2", name="disk5")], [("disk5", "name")]),
        ([slot("disk1", name="disk2"), slot("disk2", name="disk1")], [("disk1", "drive"), ("disk2", "drive")]),
        ([slot("disk2", name="disk1")], [("disk1", "drive"), ("disk2", "removed")]),
    ],
    ids=["moved", "exchanged", "moved-up"],
)
def test_drives_that_move_between_slots_raise_no_alarm(rig, disks, changes):
    play(rig, {}, {"array": {"disks": disks}})
    assert findings(rig) == []
    assert [change[1:3] for change in rig.changes()] == changes


def test_a_data_slot_that_is_given_up_is_removed_without_alarm(rig):
    assigning = {"array": {"state": "NEW_ARRAY", "disks": []}, "vars": {"fsState": "Stopped", "mdNumDisks": 1}}
    play(rig, {}, assigning, ONE_DATA_DISK | {"vars": {"mdNumDisks": 2}})
    assert findings(rig) == []
    assert [change[1:3] for change in rig.changes("kind = 'disk'")] == [("disk2", "removed")]


def test_a_dead_drive_is_missing_until_the_array_is_rebuilt_without_it(rig):
    play(rig, {}, *load("drive_gone_before_first_poll"), ONE_DATA_DISK | {"vars": {"mdNumDisks": 2}})
    assert [change[2] for change in rig.changes("kind = 'disk'")] == ["status", "removed"]


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (ONE_DATA_DISK, "disk2"),
        ({"array": {"parities": []}, "vars": {"mdNumDisabled": 2, "mdNumDisks": 2}}, "parity"),
        ({"array": {"caches": []}}, "cache"),
    ],
    ids=["counts-lag", "parity", "pool-still-counted"],
)
def test_a_slot_that_may_have_died_is_not_taken_for_given_up(rig, step, name):
    play(rig, {}, step)
    assert alarms(rig)[0] == ("critical", name)


@pytest.mark.parametrize("boot_filesystems", [0, 1])
def test_a_pool_that_is_deleted_is_removed_without_alarm(rig, boot_filesystems):
    before, after = ({"vars": {"fsNumMounted": count + boot_filesystems}} for count in (3, 2))
    play(rig, before, after | {"array": {"caches": []}})
    assert findings(rig) == []
    assert [change[1:3] for change in rig.changes()] == [("cache", "removed"), ("cache2", "removed")]


def test_a_slot_that_its_owner_retires_is_removed_once_it_is_empty(rig):
    rig.configure(retired_slots=["cache2"])
    play(rig, {}, {"array": {"caches": [slot("cache")]}}, polls=1)
    assert (findings(rig), [change[1:3] for change in rig.changes()]) == ([], [("cache2", "removed")])


def test_a_drive_in_a_row_without_a_name_has_neither_moved_nor_vanished(rig):
    play(rig, {}, {"array": {"disks": [slot("disk1"), slot("disk2", name=None)]}})
    assert (rig.changes(), rig.events("drive_missing")) == ([], [])


def test_a_server_is_identified_by_three_kinds_and_the_prefix_of_its_ids(rig):
    settings = ControllerSettings.model_validate({"type": "unraid", "url": URL, "api_key": rig.api.api_key})
    batch = Batch("home", "unraid", rig.clock.now())
    with contextlib.closing(
        UnraidSource(settings, settings.credentials(), rig.clock, rig.writer.fingerprint)
    ) as source:
        source.read_identity(Poll(batch, PollState(), settings.interval, rig.clock, is_full=True))
    assert [(reading.kind, reading.result.status) for reading in batch.reads] == [
        ("system", "ok"),
        ("device", "ok"),
        ("disk", "ok"),
    ]
    assert batch.instance_id == hashlib.sha256(f"{rig.machine.flash_guid}-Tower".encode()).hexdigest()


def test_a_device_letter_is_not_taken_for_a_serial_number(rig):
    play(rig, *({"array": {"caches": [slot("cache", id=letter, device=letter)]}} for letter in ("sdf", "sdg")), polls=1)
    assert rig.changes() == []


def test_a_rewritten_line_of_the_parity_log_is_the_same_check(rig):
    play(rig, *load("parity_row_rewritten"))
    assert rig.sql("SELECT duration_seconds, speed_bytes_per_second FROM parity_check ORDER BY name") == [
        (61_000, 131_000_000),
        (60_500, 132_300_000),
    ]
    assert len(rig.events("parity_check")) == 2


def test_keys_that_a_store_already_has_carry_on(rig):
    ended = datetime.fromisoformat(days_ago(20))
    early, rewritten = "parity/0/15000/533000000/completed/0", "parity/0/61000/131000000/completed/0"
    checks = [
        ParityCheck(key=f"{key}/1", finished_at=ended, duration_seconds=seconds)
        for key, seconds in ((early, 15_000), (rewritten, 61_000))
    ]
    event = Event(key=rewritten, occurred_at=ended, type="parity_check", severity="info", message="Completed.")
    name = "Example UPS 900"
    listings = {
        "parity_check": Listing(checks),
        "parity_event": Listing(events=[event]),
        "ups": Listing([Ups(key=name, name=name, model=name, status="online")]),
    }
    now = rig.clock.now()
    readings = [FeedRead(kind, NO_SITE, listing, now, rig.poller.interval) for kind, listing in listings.items()]
    rig.writer.write(Batch("home", "unraid", now, reads=readings))
    play(rig, {})
    assert rig.changes() == []
    assert (rig.one("SELECT key FROM parity_check"), rig.one("SELECT key FROM ups")) == (f"{rewritten}/1", name)
    assert len(rig.events("parity_check")) == 1
