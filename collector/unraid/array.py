"""The array as a whole: its state, its fill, and the check or rebuild that it is running.

An operation is a parity check, a rebuild, a parity sync, a read check or a disk clear. The API reports the latest, of
whichever sort, in the array's `parityCheckStatus`: {"status": "RUNNING", "progress": 40, "date": when it started,
"duration": seconds}. Throughout, `array` is the row of `fetch_array`, and `variables` is the row of
`optional_variables`.
"""

from dataclasses import replace
from datetime import datetime
from typing import Any

from collector.base.mapping import Row, as_number, lowered, nested_row
from collector.unraid.api import UnraidApi
from collector.unraid.mounts import MOUNTED, UNMOUNTED, mount_state_of
from collector.unraid.rows import observed
from collector.unraid.slots import (
    FILESYSTEM_UNIT,
    count_absent_drives,
    data_slots_in_use,
    fill_sample,
    is_unmounted,
    to_bytes,
    used_bytes,
)
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.storage import PARITY_CHECK, DiskArray

ARRAY_KEY = "array"

_VARIABLES_BY_COLUMN = {
    "disks_disabled": "mdNumDisabled",
    "disks_invalid": "mdNumInvalid",
    "disks_missing": "mdNumMissing",
    "unmountable": "fsNumUnmountable",
}
# When the array starts or stops, both columns change, and only `state` is logged.
_COMPARISON = ComparisonRules(covered_by={"mount_state": "state"})
_COMPARISON_WITHOUT_CHECK = replace(_COMPARISON, unlogged_fields=lambda fields: {"parity_check"})
_UNDER_WAY = ("running", "paused")


def read_array(api: UnraidApi) -> Listing:
    """Return the listing of the array, which is one entity."""
    listing = Listing()
    array = api.fetch_array(listing)
    # Unraid's status values, such as mdNumDisabled and mdResyncAction. The row is empty if they cannot be read.
    variables = api.optional_variables(listing)
    filesystem_state = mount_state_of(array, variables)
    absent_count = count_absent_drives(array, variables)

    # The API's sums leave out a disk that is gone or not mounted, though its files are still there.
    in_use = data_slots_in_use(array)
    are_sums_complete = (
        filesystem_state == MOUNTED and not absent_count and not any(is_unmounted(slot) for slot in in_use)
    )
    space = nested_row(nested_row(array, "capacity"), "kilobytes") if are_sums_complete else {}

    operation_columns = _operation_columns(api, array, variables)
    listing.comparison = _COMPARISON
    if _is_stored_check_over(api, operation_columns.get("operation")):
        # The stored "running" or "paused" is out of date. It is cleared, and that is not logged as a change.
        operation_columns["parity_check"] = None
        listing.comparison = _COMPARISON_WITHOUT_CHECK
    listing.entities = [
        DiskArray(
            key=ARRAY_KEY,
            name=ARRAY_KEY,
            state=lowered(array["state"]),
            # Without `variables` it cannot be told why nothing is mounted, so the stored state stays.
            mount_state=UNOBSERVED if filesystem_state == UNMOUNTED and not variables else filesystem_state,
            size_bytes=to_bytes(space.get("total"), FILESYSTEM_UNIT) or UNOBSERVED,
            config_valid=observed(variables, "configValid"),
            sync_errors=observed(variables, "sbSyncErrs"),
            disks_absent=UNOBSERVED if absent_count is None else absent_count,
            **{column: observed(variables, name) for column, name in _VARIABLES_BY_COLUMN.items()},
            **operation_columns,
        )
    ]
    if array["state"] == "STARTED":
        listing.samples[ARRAY_KEY] = _space_sample(space, in_use) | _progress_sample(api, array, variables)
    return listing


def _space_sample(space: Row, slots: list[Row]) -> dict[str, float | None]:
    """Return the array's used and free space, given the API's sums and its data slots.

    The sums are like {"used": "400", "free": "600", "total": "1000"}, in kilobytes. They are empty if incomplete.
    """
    used = to_bytes(space.get("used"), FILESYSTEM_UNIT)
    if used is not None:
        # The API's sum lacks each disk whose used space it gives as zero.
        used += sum(used_bytes(slot) or 0 for slot in slots if not as_number(slot.get("fsUsed")))
    return fill_sample(used, to_bytes(space.get("free"), FILESYSTEM_UNIT))


def latest_operation(api: UnraidApi, array: Row, variables: Row) -> str | None:
    """Return what the API's "parity check" really is or was, such as a rebuild; None if no poll saw it run."""
    check = nested_row(array, "parityCheckStatus")
    is_under_way = lowered(check.get("status")) in _UNDER_WAY
    if is_under_way and variables.get("mdResyncAction"):
        return _operation_name(str(variables["mdResyncAction"]))
    # Once it has ended, `mdResyncAction` says what would run next. So use the name that an earlier poll stored, if that
    # poll saw an operation with the same start.
    stored = api.stored_entities(DiskArray).get(ARRAY_KEY, {})
    if _parse_time(stored.get("operation_started_at")) == _parse_time(check.get("date")):
        return stored.get("operation")
    return None


def _operation_name(action: str) -> str | None:
    """Return our name for an action of the parity driver, such as "check P Q", "recon D2" or "clear".

    P and Q are the parity drives, and D2 is the second data disk. "recon" reconstructs the drives that it names.
    """
    verb, _, targets = action.partition(" ")
    if verb == "check":
        # A check that names no parity drive has nothing to compare with, and only reads the disks.
        return PARITY_CHECK if targets else "read check"
    if verb == "recon":
        return "rebuild" if "D" in targets else "parity sync"
    return "disk clear" if verb == "clear" else None


def _operation_columns(api: UnraidApi, array: Row, variables: Row) -> Row:
    """Return the columns about the latest parity check, or about the rebuild or other operation in its place.

    A check's status goes in `parity_check`. Any other operation is named in `activity` while it is under way, and
    leaves the last check's status as it is stored.
    """
    # Only `status` tells whether it is running. The API has other fields for that, but never fills them.
    status = lowered(observed(array, "parityCheckStatus", "status"))
    if status is UNOBSERVED:
        return {}
    operation = latest_operation(api, array, variables)
    columns = {
        "operation": operation,
        "operation_started_at": _parse_time(nested_row(array, "parityCheckStatus").get("date")),
    }
    if _counts_as_check(operation):
        return columns | {"activity": None, "parity_check": status}
    return columns | {"activity": operation if status in _UNDER_WAY else None, "parity_check": UNOBSERVED}


def _counts_as_check(operation: str | None) -> bool:
    """Return whether an operation is a parity check, or is not known to be anything else."""
    return operation in (None, PARITY_CHECK)


def _is_stored_check_over(api: UnraidApi, operation: str | None) -> bool:
    """Return whether the store says that a parity check is under way, although the array has moved on from it.

    `operation` is the latest that the API reports, such as "rebuild". Either the check ended between two polls, or it
    was this operation all along: one whose sort is not known is stored as a check.
    """
    if _counts_as_check(operation):
        return False
    return api.stored_entities(DiskArray).get(ARRAY_KEY, {}).get("parity_check") in _UNDER_WAY


def _progress_sample(api: UnraidApi, array: Row, variables: Row) -> dict[str, float | None]:
    """Return how far the running check or other operation has come, or nothing if none is running."""
    check = nested_row(array, "parityCheckStatus")
    if lowered(check.get("status")) not in _UNDER_WAY:
        return {}
    is_check = _counts_as_check(latest_operation(api, array, variables))
    return {"parity_check_percent" if is_check else "activity_percent": as_number(check.get("progress"))}


def _parse_time(text: Any) -> datetime | None:
    """Return the time in an ISO text, or None for anything else."""
    try:
        return datetime.fromisoformat(text)
    except TypeError, ValueError:
        return None
