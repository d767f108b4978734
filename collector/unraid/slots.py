"""The slots in an answer about the array, and what their fields mean."""

from typing import Any

from collector.base.errors import ReadError, UnavailableError
from collector.base.mapping import Row, as_number, rows_in
from collector.unraid.api import local_id

# The schema calls both of these "KB".
DRIVE_UNIT = 1024
FILESYSTEM_UNIT = 1000

_SLOT_LISTS = ("parities", "disks", "caches")
_PARITY_SLOTS = 2


def all_slots(array: Row) -> list[Any]:
    """Return the rows of the array, the pools and the boot devices. Raise if a list of them is lacking."""
    # A list that is not there would make all its drives look vanished.
    if not all(isinstance(array.get(name), list) for name in _SLOT_LISTS):
        raise ReadError("the answer lacks a list of slots")
    slots = [slot for name in _SLOT_LISTS for slot in array[name]]
    if not slots:
        raise UnavailableError("the server lists no drives")
    boot_devices = rows_in(array.get("bootDevices")) or rows_in([array.get("boot")])
    return [*slots, *boot_devices]


def filesystem_slots(array: Row) -> list[Row]:
    """Return the slots that should hold a filesystem: data disks that are in use, and each pool's first member."""
    data = [slot for slot in rows_in(array.get("disks")) if slot.get("status") != "DISK_NEW"]
    # Further members are numbered, and a ZFS pool's special devices are named like "tank~logs".
    pools = [slot for slot in rows_in(array.get("caches")) if slot.get("name") == pool_of(str(slot.get("name")))]
    return data + pools


def pool_of(slot_name: str) -> str:
    """Return the pool that a member belongs to. Unraid lets no pool's own name end in a digit."""
    return slot_name.partition("~")[0].rstrip("0123456789")


def is_mounted(slot: Row) -> bool:
    """Return whether a slot has a filesystem's size. One that is not mounted has null or zero."""
    return bool(to_bytes(slot.get("fsSize"), FILESYSTEM_UNIT))


def is_unmounted(slot: Row) -> bool:
    """Return whether a slot was read and has no filesystem's size."""
    return "fsSize" in slot and not is_mounted(slot)


def drive_of(slot: Row) -> str | None:
    """Return the model and serial number of a slot's drive, or None where the API has made up an id."""
    drive = local_id(slot["id"]) if isinstance(slot.get("id"), str) else ""
    if not drive or drive == slot.get("device") or drive.startswith("slot-"):
        return None
    return drive


def absent_drives(array: Row, status: Row) -> int | None:
    """Return how many of the array's drives the server counts but the API leaves out; None if that is unknown.

    The server counts a parity slot that is not in use as disabled, so a dead parity drive is not among these.
    """
    disabled = as_number(status.get("mdNumDisabled"))
    if disabled is None:
        return None
    parities = rows_in(array.get("parities"))
    listed_as_disabled = sum("DSBL" in str(slot.get("status")) for slot in parities + rows_in(array.get("disks")))
    unused_parity_slots = _PARITY_SLOTS - len(parities)
    missing = as_number(status.get("mdNumMissing")) or 0
    return int(max(0, disabled - listed_as_disabled - unused_parity_slots) + missing)


def to_bytes(count: Any, unit: int) -> int | None:
    """Return a size in bytes. The largest sizes arrive as text."""
    value = int(count) if isinstance(count, str) and count.isdecimal() else as_number(count)
    return None if value is None else int(value * unit)


def used_bytes(slot: Row) -> int | None:
    """Return the space in use on a slot's filesystem. For ZFS the API can give zero, whatever it holds."""
    used, size, free = (to_bytes(slot.get(name), FILESYSTEM_UNIT) for name in ("fsUsed", "fsSize", "fsFree"))
    if not used and size and free is not None:
        return max(size - free, 0)
    return used


def fill_sample(used: int | None, free: int | None) -> dict[str, float | None]:
    """Return the readings of a filesystem's space, or none for the two zeros of one that is not mounted."""
    return {"used_bytes": used, "free_bytes": free} if used or free else {}
