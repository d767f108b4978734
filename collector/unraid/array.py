"""The array as a whole: its state, its fill, and the check or rebuild that it is running."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from collector.base.mapping import Row, as_number, lowered, nested_row, rows_in
from collector.unraid import queries
from collector.unraid.api import UnraidApi, seen
from collector.unraid.mounts import MOUNTED, UNMOUNTED, mount_state
from collector.unraid.slots import FILESYSTEM_UNIT, absent_drives, fill_sample, is_unmounted, to_bytes, used_bytes
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.storage import PARITY_CHECK, DiskArray

KEY = "array"

_COUNTS = {
    "disks_disabled": "mdNumDisabled",
    "disks_invalid": "mdNumInvalid",
    "disks_missing": "mdNumMissing",
    "unmountable": "fsNumUnmountable",
}
_UNDER_WAY = ("running", "paused")


def read_array(server: UnraidApi) -> Listing:
    """Return the listing of the array, which is one thing."""
    listing = Listing(comparison=ComparisonRules(covered_by={"mount_state": "state"}))
    array = server.array(listing)
    status = server.optional(queries.VARS, listing)
    state = mount_state(array, status)
    absent = absent_drives(array, status)

    # The API's sums leave out a disk that is gone or not mounted, though its files are still there.
    in_use = [slot for slot in rows_in(array.get("disks")) if slot.get("status") != "DISK_NEW"]
    is_whole = state == MOUNTED and not absent and not any(map(is_unmounted, in_use))
    space = nested_row(nested_row(array, "capacity"), "kilobytes") if is_whole else {}

    listing.entities = [
        DiskArray(
            key=KEY,
            name=KEY,
            state=lowered(array["state"]),
            # Only `vars` could say why nothing is mounted.
            mount_state=UNOBSERVED if state == UNMOUNTED and not status else state,
            size_bytes=to_bytes(space.get("total"), FILESYSTEM_UNIT) or UNOBSERVED,
            config_valid=seen(status, "configValid"),
            sync_errors=seen(status, "sbSyncErrs"),
            disks_absent=UNOBSERVED if absent is None else absent,
            **{column: seen(status, name) for column, name in _COUNTS.items()},
            **_operation_columns(server, array, status, listing),
        )
    ]
    if array["state"] == "STARTED":
        listing.samples[KEY] = _fill(space, in_use) | _progress(server, array, status)
    return listing


def _fill(space: Row, slots: list[Row]) -> dict[str, float | None]:
    used = to_bytes(space.get("used"), FILESYSTEM_UNIT)
    if used is not None:
        # The API's sum lacks each disk whose used space it gives as zero.
        used += sum(used_bytes(slot) or 0 for slot in slots if not as_number(slot.get("fsUsed")))
    return fill_sample(used, to_bytes(space.get("free"), FILESYSTEM_UNIT))


def latest_operation(server: UnraidApi, array: Row, status: Row) -> str | None:
    """Return what the API's "parity check" really is or was, such as a rebuild; None if no poll saw it run."""
    check = nested_row(array, "parityCheckStatus")
    is_under_way = lowered(check.get("status")) in _UNDER_WAY
    if is_under_way and status.get("mdResyncAction"):
        return _named(str(status["mdResyncAction"]))
    # Once it has ended, `mdResyncAction` says what would run next.
    stored = server.stored(DiskArray).get(KEY, {})
    if _parse_time(stored.get("operation_started_at")) == _parse_time(check.get("date")):
        return stored.get("operation")
    return None


def _named(action: str) -> str | None:
    """Return the name of an action such as "check P Q", "recon D2" or "clear"."""
    verb, _, targets = action.partition(" ")
    if verb == "check":
        return PARITY_CHECK if targets else "read check"
    if verb == "recon":
        return "rebuild" if "D" in targets else "parity sync"
    return "disk clear" if verb == "clear" else None


def _operation_columns(server: UnraidApi, array: Row, status: Row, listing: Listing) -> Row:
    # Of the check's other fields, those that would say whether it runs are never filled.
    outcome = lowered(seen(array, "parityCheckStatus", "status"))
    if outcome is UNOBSERVED:
        return {}
    operation = latest_operation(server, array, status)
    columns = {
        "operation": operation,
        "operation_started_at": _parse_time(nested_row(array, "parityCheckStatus").get("date")),
        "activity": None,
        "parity_check": outcome,
    }
    if operation not in (None, PARITY_CHECK):
        columns["activity"] = operation if outcome in _UNDER_WAY else None
        columns["parity_check"] = UNOBSERVED
        if server.stored(DiskArray).get(KEY, {}).get("parity_check") in _UNDER_WAY:
            # That check ended unseen, or was this operation all along.
            columns["parity_check"] = None
            listing.comparison = replace(listing.comparison, unlogged_fields=lambda fields: {"parity_check"})
    return columns


def _progress(server: UnraidApi, array: Row, status: Row) -> dict[str, float | None]:
    check = nested_row(array, "parityCheckStatus")
    if lowered(check.get("status")) not in _UNDER_WAY:
        return {}
    is_check = latest_operation(server, array, status) in (None, PARITY_CHECK)
    return {"parity_check_percent" if is_check else "activity_percent": as_number(check.get("progress"))}


def _parse_time(text: Any) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except TypeError, ValueError:
        return None
