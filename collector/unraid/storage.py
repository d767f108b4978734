"""The server's physical drives and its shares."""

from datetime import datetime

from collector.base.errors import UnavailableError
from collector.base.mapping import Row, map_rows, rows_in
from collector.unraid import queries
from collector.unraid.api import DAY, UnraidApi, seen, seen_attributes
from collector.unraid.mounts import dependent_rows, reason_for_doubt
from collector.unraid.slots import FILESYSTEM_UNIT, all_slots, to_bytes
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.storage import DiskArray, PhysicalDisk, Share

_SHARE_SETTINGS = ("allocator", "splitLevel", "floor", "cow")


def is_scan_due(server: UnraidApi) -> bool:
    scanned_at = server.cursor(DiskArray.kind_name())
    return not scanned_at or abs(server.poll.batch.started_at - datetime.fromisoformat(scanned_at)) >= DAY


def read_physical_disks(server: UnraidApi, array: Listing) -> Listing:
    """This reads SMART from every drive, so it waits for a moment when the array's are all awake anyway."""
    listing = Listing()
    # A drive may have gone to sleep since the array was read.
    server.look_again()
    slots = [slot for slot in rows_in(all_slots(server.array(listing))) if slot.get("device") != ""]
    if not all(slot.get("isSpinning") or slot.get("rotational") is False for slot in slots):
        raise UnavailableError("waiting until every drive of the array is spinning")
    # Kept with the array's reading, because a scan that fails has woken the drives all the same.
    array.cursor = server.poll.batch.started_at.isoformat()
    # A drive that holds a boot device too is named for its pool, which comes first.
    in_slot = {f"/dev/{slot.get('device')}": slot.get("name") for slot in reversed(slots)}

    def key_of(row: Row) -> str:
        # Cheap enclosures give no serial number.
        return str(row["serialNum"] or f"{row['name']}/{row['size']}").strip()

    def to_drive(key: str, row: Row) -> PhysicalDisk:
        return PhysicalDisk(
            key=key,
            name=row.get("name"),
            serial=row["serialNum"],
            vendor=seen(row, "vendor"),
            size_bytes=seen(row, "size"),
            interface=seen(row, "interfaceType"),
            firmware=seen(row, "firmwareRevision"),
            smart_ok=row["smartStatus"] == "OK" if "smartStatus" in row else UNOBSERVED,
            slot=in_slot.get(row.get("device", "")),
        )

    return map_rows(server.rows(queries.PHYSICAL_DISKS, listing), key_of, to_drive, listing)


def read_shares(server: UnraidApi) -> Listing:
    listing = Listing(comparison=ComparisonRules(named_attributes=frozenset(_SHARE_SETTINGS)))
    # The API works out a share's space and encryption from the disks that are mounted.
    is_all_mounted = reason_for_doubt(server) is None

    def to_share(name: str, row: Row) -> Share:
        if is_all_mounted and (free := to_bytes(row.get("free"), FILESYSTEM_UNIT)):
            listing.samples[name] = {"free_bytes": free}
        return Share(
            key=name,
            name=name,
            comment=seen(row, "comment"),
            included_disks=seen(row, "include"),
            excluded_disks=seen(row, "exclude"),
            encryption=seen(row, "luksStatus") if is_all_mounted else UNOBSERVED,
            attributes=seen_attributes(row, _SHARE_SETTINGS, server.scrubber),
        )

    # The array's state can stay "started" after it has stopped.
    if not (rows := dependent_rows(server, queries.SHARES, listing)):
        raise UnavailableError("the server lists no shares, as when its array is stopped")
    return map_rows(rows, lambda row: row["name"], to_share, listing)
