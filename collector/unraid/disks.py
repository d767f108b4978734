"""The slots of the array and the pools, with their drives, and what has become of a slot that is not listed."""

import json
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from collector.base.mapping import Row, as_number, lowered, map_rows, rows_in
from collector.unraid import queries
from collector.unraid.api import UnraidApi, seen, seen_attributes
from collector.unraid.mounts import MOUNTED, mount_state
from collector.unraid.slots import (
    DRIVE_UNIT,
    FILESYSTEM_UNIT,
    absent_drives,
    all_slots,
    drive_of,
    filesystem_slots,
    fill_sample,
    is_mounted,
    is_unmounted,
    pool_of,
    to_bytes,
    used_bytes,
)
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.events import Event
from store.kinds.storage import Disk, DiskArray

_STATUSES = {
    "DISK_OK": "ok",
    "DISK_NP": "missing",
    "DISK_NP_MISSING": "missing",
    "DISK_NP_DSBL": "missing",
    "DISK_DSBL": "disabled",
    "DISK_DSBL_NEW": "new",
}
_SETTINGS = ("format", "exportable", "warning", "critical")
_BOOT_ROLES = ("flash", "boot")
# The attribute by which a drive is recognized in a slot of another name.
_DRIVE_ID = "id"

Fate = Literal["missing", "given up", "unknown"]


def read_disks(server: UnraidApi) -> Listing:
    """Return the listing of slots. One whose drive has vanished stays, as missing, and is a critical event."""
    listing = Listing(
        comparison=ComparisonRules(
            named_attributes=frozenset(_SETTINGS),
            # These come with another drive.
            covered_by=dict.fromkeys(("size_bytes", "errors", "format"), "drive"),
            unlogged_fields=lambda fields: {"drive", "size_bytes"} if fields.get("role") == "flash" else set(),
            stable_id_attribute=_DRIVE_ID,
            new_keys_are_ordinary=True,
        )
    )
    array = server.array(listing)
    status = server.optional(queries.VARS, Listing())
    server.note_instance(all_slots(array))
    stored = server.stored(Disk)
    is_array_mounted = mount_state(array, status) == MOUNTED
    unmountable = _unmountable(array, status, stored) if is_array_mounted else []

    def to_disk(slot: str, row: Row) -> Disk:
        listing.samples[slot] = _sample(row, is_array_mounted)
        role, drive = lowered(seen(row, "type")), drive_of(row)
        size = to_bytes(row.get("size"), DRIVE_UNIT)
        is_another_drive = slot in stored and drive not in (None, stored[slot].get("drive"))
        attributes = seen_attributes(row, _SETTINGS, server.scrubber)
        # A boot device can be a part of a pool's drive, so its serial number does not tell which slot it is.
        if role not in _BOOT_ROLES:
            attributes[_DRIVE_ID] = drive or UNOBSERVED
        return Disk(
            key=slot,
            name=slot,
            role=role,
            drive=drive or UNOBSERVED,
            size_bytes=size or (None if is_another_drive else UNOBSERVED),
            status=_STATUSES.get(row["status"]) or str(row["status"]).removeprefix("DISK_").lower(),
            errors=seen(row, "numErrors"),
            missing_since=None,
            rotational=seen(row, "rotational"),
            transport=seen(row, "transport"),
            comment=seen(row, "comment"),
            attributes=attributes,
            **_filesystem_columns(row, is_array_mounted, row in unmountable),
        )

    rows = [row for row in all_slots(array) if not _is_spare_boot_slot(row, stored)]
    map_rows(rows, lambda row: row["name"], to_disk, listing)
    if "bootDevices" in array:
        # As a part of their own, so that boot devices that an older API did not list are not taken for new.
        listing.sizes = {"rows": len(rows), "boot_devices": len(rows_in(array["bootDevices"]))}
    _account_for_unlisted_slots(server, array, status, listing)
    return listing


def _is_spare_boot_slot(row: Any, stored: dict[str, Fields]) -> bool:
    """Return whether a row is a boot slot that has never had a drive. No other empty slot is listed."""
    is_empty = isinstance(row, dict) and row.get("type") == "BOOT" and row.get("status") == "DISK_NP"
    return is_empty and not drive_of(row) and str(row.get("name")) not in stored


def _unmountable(array: Row, status: Row, stored: dict[str, Fields]) -> list[Row]:
    """Return the slots whose filesystem failed to mount. The API names none, but the server counts them."""
    count = status.get("fsNumUnmountable")
    if count == 0:
        return []
    slots = [slot for slot in filesystem_slots(array) if is_unmounted(slot)]
    if count == len(slots):
        return slots
    # A pool that only holds the boot device has no filesystem of its own to mount.
    return [
        slot for slot in slots if slot.get("type") == "DATA" or stored.get(slot["name"], {}).get("filesystem_bytes")
    ]


def _sample(row: Row, is_array_mounted: bool) -> dict[str, float | None]:
    spinning = row.get("isSpinning")
    sample = {
        # A drive that gives no temperature can show as 0.
        "temperature_celsius": as_number(row.get("temp")) or None,
        "spinning": None if spinning is None else float(spinning),
    }
    if is_array_mounted:
        sample |= fill_sample(used_bytes(row), to_bytes(row.get("fsFree"), FILESYSTEM_UNIT))
    return sample


def _filesystem_columns(row: Row, is_array_mounted: bool, is_unmountable: bool) -> Row:
    """Return what can be seen of a slot's filesystem. One that is not mounted is still there."""
    columns: Row = {}
    # "auto" stands for a type that the server has not found out yet.
    if row.get("fsType") and row["fsType"] != "auto":
        columns["filesystem"] = row["fsType"]
    if is_mounted(row):
        columns |= {"filesystem_bytes": to_bytes(row["fsSize"], FILESYSTEM_UNIT), "mounted": True}
    elif is_unmountable:
        columns["mounted"] = False
    elif is_array_mounted and row.get("fsType", UNOBSERVED) is None and row.get("fsSize", UNOBSERVED) is None:
        columns |= {"filesystem": None, "filesystem_bytes": None, "mounted": None}
    return columns


def _account_for_unlisted_slots(server: UnraidApi, array: Row, status: Row, listing: Listing) -> None:
    """Decide what to do with each stored slot that the API has left out, as it does one whose drive is gone."""
    now = server.poll.batch.started_at
    stored = server.stored(Disk)
    listed = {disk.key for disk in listing.entities}
    unlisted = {name: disk for name, disk in stored.items() if name not in listed}
    has_hidden_pool = _counts_an_unlisted_pool(server, array, status, unlisted, listing)
    drives = {disk.drive for disk in listing.entities if isinstance(disk, Disk) and disk.role not in _BOOT_ROLES}
    fates: dict[str, Fate] = {}
    for name, disk in unlisted.items():
        has_moved = disk.get("drive") and disk["drive"] in drives and disk.get("role") not in _BOOT_ROLES
        if has_moved or name in server.retired_slots:
            fates[name] = "given up"
        else:
            fates[name] = _fate(name, disk, array, status, has_hidden_pool)

    def if_absent(disk: Fields) -> Fields | None:
        if fates.get(disk["name"]) == "given up":
            return None
        return {} if disk.get("missing_since") else {"status": "missing", "missing_since": now.isoformat()}

    # A store whose array has no `mount_state` kept slots as missing that were renamed or given up long ago.
    is_older_store = not any("mount_state" in fields for fields in server.stored(DiskArray).values())

    def is_old_news(disk: Fields) -> bool:
        return is_older_store and bool(disk.get("missing_since")) and fates.get(disk["name"]) == "given up"

    listing.comparison = replace(listing.comparison, if_absent=if_absent)
    listing.problems.add_unread_part(
        lambda disk: listing.problems.is_cut or fates.get(disk["name"], "unknown") == "unknown"
    )
    listing.comparison = replace(listing.comparison, is_routine=is_old_news)
    if not (listing.problems.unread_keys or listing.problems.junk_rows):
        vanished = [name for name, fate in fates.items() if fate == "missing" and not stored[name].get("missing_since")]
        listing.events = [_vanishing(name, now) for name in vanished]


def _counts_an_unlisted_pool(
    server: UnraidApi, array: Row, status: Row, unlisted: dict[str, Fields], listing: Listing
) -> bool:
    """Return whether the server may still count a pool that is not listed, as it does one whose drives have died.

    Its count of filesystems can include others, such as the boot device's. The cursor keeps how many, from the
    latest poll that listed every pool.
    """
    counted = status.get("fsNumMounted")
    if mount_state(array, status) != MOUNTED or not isinstance(counted, int) or status.get("fsNumUnmountable") != 0:
        return True
    others = counted - sum(map(is_mounted, filesystem_slots(array)))
    if not any(disk.get("role") in ("data", "cache") for disk in unlisted.values()):
        listing.cursor = json.dumps(others)
    usual = json.loads(server.cursor(Disk.kind_name()) or "0")
    return others != (usual if isinstance(usual, int) else 0)


def _fate(name: str, disk: Fields, array: Row, status: Row, has_hidden_pool: bool) -> Fate:
    """Return what has become of a stored slot that is not listed, and whose drive is in no other."""
    if disk.get("role") in _BOOT_ROLES:
        # The flash drive is left out whenever it is not mounted in the usual place. Internal boot slots never are.
        has_internal_boot = any(slot.get("type") == "BOOT" for slot in rows_in(array.get("bootDevices")))
        return "given up" if has_internal_boot else "unknown"
    in_array = rows_in(array.get("parities")) + rows_in(array.get("disks"))
    in_pools = rows_in(array.get("caches"))
    if disk.get("drive") and disk["drive"] in map(drive_of, in_array + in_pools):
        # Its drive is in a row that could not be read.
        return "unknown"
    if disk.get("role") == "cache":
        is_pool_listed = pool_of(name) in {pool_of(str(slot.get("name"))) for slot in in_pools}
        return "missing" if is_pool_listed or has_hidden_pool else "given up"
    # The count of drives must agree too, since `vars` can lag behind the slots.
    if absent_drives(array, status) != 0 or status.get("mdNumDisks") != len(in_array):
        return "missing"
    if mount_state(array, status) != MOUNTED:
        # Drives are being assigned, as after "New Config".
        return "unknown"
    # The server counts a dead parity drive just as it does an unused parity slot.
    return "given up" if disk.get("role") == "data" else "missing"


def _vanishing(slot: str, now: datetime) -> Event:
    return Event(
        key=f"drive_missing/{slot}/{now.isoformat()}",
        occurred_at=now,
        type="drive_missing",
        severity="critical",
        message=f"The drive in {slot} has vanished: it has failed, come loose or been taken out.",
        subject_kind=Disk.kind_name(),
        subject_key=slot,
        subject_name=slot,
    )
