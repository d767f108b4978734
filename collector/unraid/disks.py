"""The slots of the array, the pools and the boot devices, with their drives.

A slot is a place for a drive, such as disk1, and is stored as a `Disk` under that name. slots.py shows its row.
`variables` is the row of `optional_variables`, and `stored` has the stored slots' fields by name.
"""

from typing import Any

from collector.base.mapping import Row, as_number, lowered, map_rows, rows_in
from collector.unraid.api import UnraidApi
from collector.unraid.mounts import MOUNTED, mount_state_of
from collector.unraid.rows import observed, observed_attributes
from collector.unraid.slots import (
    BOOT_ROLES,
    DRIVE_UNIT,
    FILESYSTEM_UNIT,
    all_slots,
    drive_of,
    filesystem_slots,
    fill_sample,
    is_mounted,
    is_unmounted,
    to_bytes,
    used_bytes,
)
from collector.unraid.unlisted_slots import UnlistedSlots, judge_unlisted_slots
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.storage import Disk

# The statuses whose stored name is not just the API's without "DISK_". NP stands for "not present".
_STATUSES = {
    "DISK_OK": "ok",
    "DISK_NP": "missing",
    "DISK_NP_MISSING": "missing",
    "DISK_NP_DSBL": "missing",
    "DISK_DSBL": "disabled",
    "DISK_DSBL_NEW": "new",
}
_ATTRIBUTES = ("format", "exportable", "warning", "critical")
# The attribute by which a drive is recognized in a slot of another name.
_STABLE_ID_ATTRIBUTE = "id"


def read_disks(api: UnraidApi) -> Listing:
    """Return the listing of slots. One whose drive has vanished stays, as missing, and is a critical event."""
    listing = Listing()
    array = api.fetch_array(listing)
    # The variables are only a help, so any problems with them go to a listing that is thrown away.
    variables = api.optional_variables(Listing())
    api.record_server_id(all_slots(array))
    stored = api.stored_entities(Disk)
    is_array_mounted = mount_state_of(array, variables) == MOUNTED
    unmountable = _unmountable_slots(array, variables, stored) if is_array_mounted else []

    def to_disk(slot: str, row: Row) -> Disk:
        listing.samples[slot] = _sample(row, is_array_mounted)
        role = lowered(observed(row, "type"))
        drive = drive_of(row)
        size = to_bytes(row.get("size"), DRIVE_UNIT)
        if not size:
            # The stored size holds only for the same drive.
            is_another_drive = slot in stored and drive not in (None, stored[slot].get("drive"))
            size = None if is_another_drive else UNOBSERVED
        attributes = observed_attributes(row, _ATTRIBUTES, api.scrubber)
        # A boot device can be a part of a pool's drive, so its serial number does not tell which slot it is.
        if role not in BOOT_ROLES:
            attributes[_STABLE_ID_ATTRIBUTE] = drive or UNOBSERVED
        return Disk(
            key=slot,
            name=slot,
            role=role,
            drive=drive or UNOBSERVED,
            size_bytes=size,
            status=_STATUSES.get(row["status"]) or str(row["status"]).removeprefix("DISK_").lower(),
            errors=observed(row, "numErrors"),
            missing_since=None,
            rotational=observed(row, "rotational"),
            transport=observed(row, "transport"),
            comment=observed(row, "comment"),
            attributes=attributes,
            **_filesystem_columns(row, is_array_mounted, row in unmountable),
        )

    rows = [row for row in all_slots(array) if not _is_spare_boot_slot(row, stored)]
    map_rows(rows, lambda row: row["name"], to_disk, listing)
    if "bootDevices" in array:
        # Boot devices are counted as a list of their own. The store then does not log them as added when an upgraded
        # API first lists them.
        listing.sizes = {"rows": len(rows), "boot_devices": len(rows_in(array["bootDevices"]))}

    unlisted = judge_unlisted_slots(api, array, variables, listing)
    listing.comparison = _comparison_rules(unlisted)
    # A stored slot stays as it is if rows are missing from the list, or if its fate cannot be told.
    listing.problems.add_unread_part(lambda disk: listing.problems.is_cut or unlisted.is_fate_unknown(disk))
    # A drive is announced as missing only if every row was read: it could be in one that was not.
    if not (listing.problems.unread_keys or listing.problems.junk_rows):
        listing.events = unlisted.events()
    return listing


def _comparison_rules(unlisted: UnlistedSlots) -> ComparisonRules:
    """Return how the store is to compare this poll's slots with those that it holds.

    `unlisted` has the fate of each stored slot that this poll does not list: it stays as missing, or is removed.
    """
    return ComparisonRules(
        named_attributes=frozenset(_ATTRIBUTES),
        # When a slot gets another drive, these change with it, and only the new drive is logged.
        covered_by={"size_bytes": "drive", "errors": "drive", "format": "drive"},
        # A new boot flash drive is stored, but not logged as a change.
        unlogged_fields=lambda fields: {"drive", "size_bytes"} if fields.get("role") == "flash" else set(),
        # A drive is recognized in a slot of another name, and such a move is no sign of a renumbering.
        stable_id_attribute=_STABLE_ID_ATTRIBUTE,
        new_keys_are_ordinary=True,
        if_absent=unlisted.fields_to_set,
        is_routine=unlisted.was_given_up_long_ago,
    )


def _is_spare_boot_slot(row: Any, stored: dict[str, Fields]) -> bool:
    """Return whether a row is a boot slot that has never had a drive. No other empty slot is listed."""
    is_empty = isinstance(row, dict) and row.get("type") == "BOOT" and row.get("status") == "DISK_NP"
    return is_empty and not drive_of(row) and str(row.get("name")) not in stored


def _unmountable_slots(array: Row, variables: Row, stored: dict[str, Fields]) -> list[Row]:
    """Return the slots whose filesystem failed to mount. The API names none, but the server counts them.

    `array` and `variables` are the API's rows for the array and for the server's `vars`. `stored` has the stored slots'
    fields by name.
    """
    count = variables.get("fsNumUnmountable")
    if count == 0:
        return []
    slots = [slot for slot in filesystem_slots(array) if is_unmounted(slot)]
    if count == len(slots):
        return slots
    # The count is unknown or does not match. A pool that only holds the boot device has no filesystem to mount, so
    # take just the data disks, and the pools that have had a filesystem.
    return [
        slot for slot in slots if slot.get("type") == "DATA" or stored.get(slot["name"], {}).get("filesystem_bytes")
    ]


def _sample(row: Row, is_array_mounted: bool) -> dict[str, float | None]:
    """Return a slot's temperature, whether it spins and, if the array is mounted, its space."""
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
        # Both fields were read, and are null: the slot has no filesystem of its own, as with parity.
        columns |= {"filesystem": None, "filesystem_bytes": None, "mounted": None}
    return columns
