"""The slots in the array's row, and what their fields mean. A slot is a place for a drive, such as disk1.

The array's row lists them under "parities", "disks" (data) and "caches" (the members of every pool). A slot is like
{"name": "disk1", "id": "<server id>:<model and serial>", "device": "sdb", "type": "DATA", "status": "DISK_OK", "size":
..., "fsSize": ...}. A field that the server failed to give is absent, and not null.
"""

from typing import Any

from collector.base.errors import ReadError, UnavailableError
from collector.base.mapping import Row, as_number, rows_in
from collector.unraid.rows import local_id

# The bytes in one unit of a drive's size and of a filesystem's. The schema calls both units "KB".
DRIVE_UNIT = 1024
FILESYSTEM_UNIT = 1000

# The roles of the slots that the server boots from.
BOOT_ROLES = ("flash", "boot")

_SLOT_LISTS = ("parities", "disks", "caches")
_PARITY_SLOTS = 2


def all_slots(array: Row) -> list[Any]:
    """Return the rows of the array, the pools and the boot devices. Raise if a list of them is lacking."""
    # A list that is not there would make all its drives look vanished.
    if not all(isinstance(array.get(name), list) for name in _SLOT_LISTS):
        raise ReadError("the answer lacks a list of slots")
    slots = [*array[name] for name in _SLOT_LISTS]
    if not slots:
        raise UnavailableError("the server lists no drives")
    # Without a list of boot devices, use the single one under "boot".
    boot_devices = rows_in(array.get("bootDevices")) or rows_in([array.get("boot")])
    return [*slots, *boot_devices]


def filesystem_slots(array: Row) -> list[Row]:
    """Return the slots that should hold a filesystem: data disks that are in use, and each pool's first member."""
    # Further members are numbered, and a ZFS pool's special devices are named like "tank~logs".
    pools = [slot for slot in rows_in(array.get("caches")) if slot.get("name") == pool_of(str(slot.get("name")))]
    return data_slots_in_use(array) + pools


def data_slots_in_use(array: Row) -> list[Row]:
    """Return the array's data slots, without those whose drive is new and holds nothing yet."""
    return [slot for slot in rows_in(array.get("disks")) if slot.get("status") != "DISK_NEW"]


def pool_of(slot_name: str) -> str:
    """Return the pool that a member belongs to. Unraid lets no pool's own name end in a digit.

    So "cache2" is in "cache", and "tank~logs" is in "tank".
    """
    member_name, _, _ = slot_name.partition("~")
    return member_name.rstrip("0123456789")


def is_mounted(slot: Row) -> bool:
    """Return whether a slot has a filesystem's size. One that is not mounted has null or zero."""
    return bool(to_bytes(slot.get("fsSize"), FILESYSTEM_UNIT))


def is_unmounted(slot: Row) -> bool:
    """Return whether a slot was read and has no filesystem's size.

    This is not the opposite of `is_mounted`: both are False if the size could not be read.
    """
    return "fsSize" in slot and not is_mounted(slot)


def drive_of(slot: Row) -> str | None:
    """Return the model and serial number of a slot's drive, or None where the API has made up an id."""
    drive = local_id(slot["id"]) if isinstance(slot.get("id"), str) else ""
    if not drive or drive == slot.get("device") or drive.startswith("slot-"):
        return None
    return drive


def count_absent_drives(array: Row, variables: Row) -> int | None:
    """Return how many of the array's drives the server counts but the API leaves out; None if that is unknown.

    The server counts a parity slot that is not in use as disabled, so a dead parity drive is not among these.
    """
    disabled = as_number(variables.get("mdNumDisabled"))
    if disabled is None:
        return None
    parities = rows_in(array.get("parities"))
    slots = parities + rows_in(array.get("disks"))
    # "DSBL" is short for disabled, as in the status DISK_DSBL.
    listed_as_disabled = len([slot for slot in slots if "DSBL" in str(slot.get("status"))])
    unused_parity_slots = _PARITY_SLOTS - len(parities)
    missing = as_number(variables.get("mdNumMissing")) or 0
    # Of the slots that the server counts as disabled, take away those that the API explains. The rest have no row.
    return int(max(0, disabled - listed_as_disabled - unused_parity_slots) + missing)


def to_bytes(count: Any, unit: int) -> int | None:
    """Return a size in bytes, given a count of units of `unit` bytes each. The largest counts arrive as text."""
    value = int(count) if isinstance(count, str) and count.isdecimal() else as_number(count)
    return None if value is None else int(value * unit)


def used_bytes(slot: Row) -> int | None:
    """Return the space in use on a slot's filesystem.

    For ZFS the API can say zero however full it is, so a zero or missing value is worked out from the free space.
    """
    used = to_bytes(slot.get("fsUsed"), FILESYSTEM_UNIT)
    size = to_bytes(slot.get("fsSize"), FILESYSTEM_UNIT)
    free = to_bytes(slot.get("fsFree"), FILESYSTEM_UNIT)
    if not used and size and free is not None:
        return max(size - free, 0)
    return used


def fill_sample(used: int | None, free: int | None) -> dict[str, float | None]:
    """Return the sample of a filesystem's space, which is empty for the two zeros of one that is not mounted."""
    return {"used_bytes": used, "free_bytes": free} if used or free else {}
