"""Every drive in the server, including unassigned ones. Listing them reads SMART, which wakes a sleeping drive."""

from datetime import datetime, timedelta

from collector.base.errors import UnavailableError
from collector.base.mapping import Row, map_rows, rows_in
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.rows import observed
from collector.unraid.slots import all_slots
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.storage import DiskArray, PhysicalDisk

SCAN_INTERVAL = timedelta(days=1)


def is_scan_due(api: UnraidApi) -> bool:
    """Return whether it is time to list the drives again. The array's cursor says when that was last done."""
    scanned_at = api.stored_cursor(DiskArray.kind_name())
    if not scanned_at:
        return True
    return abs(api.poll.batch.started_at - datetime.fromisoformat(scanned_at)) >= SCAN_INTERVAL


def read_physical_disks(api: UnraidApi, array_listing: Listing) -> Listing:
    """Return the listing of drives, but only at a moment when all of the array's are awake anyway.

    This also sets the cursor of `array_listing`, this poll's listing of the array, which `is_scan_due` reads later.
    """
    listing = Listing()
    # A drive may have gone to sleep since the array was read.
    api.forget_replies()
    # A slot whose device is "" has no drive to wake.
    slots = [slot for slot in rows_in(all_slots(api.fetch_array(listing))) if slot.get("device") != ""]
    if not all(slot.get("isSpinning") or slot.get("rotational") is False for slot in slots):
        raise UnavailableError("waiting until every drive of the array is spinning")
    # The time is kept with the array's listing, because a scan that fails has woken the drives all the same.
    array_listing.cursor = api.poll.batch.started_at.isoformat()
    # Such as {"/dev/sdb": "disk1"}. A drive can be in both a pool and a boot slot. The pool comes first in `slots`, so
    # reversing them lets its name win.
    slots_by_device = {f"/dev/{slot.get('device')}": slot.get("name") for slot in reversed(slots)}

    def to_drive(key: str, row: Row) -> PhysicalDisk:
        return PhysicalDisk(
            key=key,
            name=row.get("name"),
            serial=row["serialNum"],
            vendor=observed(row, "vendor"),
            size_bytes=observed(row, "size"),
            interface=observed(row, "interfaceType"),
            firmware=observed(row, "firmwareRevision"),
            smart_ok=(row["smartStatus"] == "OK") if "smartStatus" in row else UNOBSERVED,
            slot=slots_by_device.get(row.get("device", "")),
        )

    return map_rows(api.fetch_rows(queries.PHYSICAL_DISKS, listing), _key_of, to_drive, listing)


def _key_of(row: Row) -> str:
    """Return a drive's serial number, or its model and size where a cheap enclosure gives none."""
    return str(row["serialNum"] or f"{row['name']}/{row['size']}").strip()
