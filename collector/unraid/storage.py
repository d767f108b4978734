"""The array, its slots, the drives and the shares."""

import json
from datetime import datetime
from typing import Any

from collector.errors import ReadError, UnavailableError
from collector.mapping import Row, lowered, map_rows, nested, number, objects
from collector.unraid import queries
from collector.unraid.server import DAY, Server, local_id, seen, seen_attributes
from store.kinds.base import UNOBSERVED
from store.kinds.events import Event
from store.kinds.storage import Disk, DiskArray, PhysicalDisk, Share
from store.writing.batch import Fields, Listing

# The schema calls both of these "KB".
_DRIVE_UNIT = 1024
_FILESYSTEM_UNIT = 1000

_STATUSES = {
    "DISK_OK": "ok",
    "DISK_NP": "missing",
    "DISK_NP_MISSING": "missing",
    "DISK_NP_DSBL": "missing",
    "DISK_DSBL": "disabled",
    "DISK_DSBL_NEW": "new",
}
_SLOT_LISTS = ("parities", "disks", "caches")
_SLOT_SETTINGS = ("format", "exportable", "warning", "critical")
_SHARE_SETTINGS = ("allocator", "splitLevel", "floor", "cow")
_COUNTS = {"disks_disabled": "mdNumDisabled", "disks_invalid": "mdNumInvalid", "disks_missing": "mdNumMissing"}
_PARITY_SLOTS = 2


def read_array(server: Server) -> Listing:
    listing = Listing()
    array = server.array(listing)
    counts = server.optional(queries.VARS, listing)
    is_started = array["state"] == "STARTED"
    space = nested(nested(array, "capacity"), "kilobytes") if is_started else {}
    # Of the check's other fields, those that would say this are never filled.
    check = lowered(seen(array, "parityCheckStatus", "status"))
    listing.entities = [
        DiskArray(
            key="array",
            name="array",
            state=lowered(array["state"]),
            size_bytes=_bytes(space.get("total"), _FILESYSTEM_UNIT) or UNOBSERVED,
            parity_check=check,
            sync_errors=seen(counts, "sbSyncErrs"),
            **{column: seen(counts, name) for column, name in _COUNTS.items()},
        )
    ]
    progress = number(nested(array, "parityCheckStatus").get("progress")) if check in ("running", "paused") else None
    if is_started:
        fill = {} if _lacks_a_drive(array, counts) else _fill(space.get("used"), space.get("free"))
        listing.samples["array"] = fill | {"parity_check_percent": progress}
    return listing


def _lacks_a_drive(array: Row, counts: Row) -> bool:
    """Then the API's sums leave out that slot, whose files are still there."""
    listed = [*objects(array.get("parities")), *objects(array.get("disks"))]
    unused = _PARITY_SLOTS - len(objects(array.get("parities")))
    disabled = sum("DSBL" in str(slot.get("status")) for slot in listed)
    return (number(counts.get("mdNumDisabled")) or 0) > unused + disabled


def read_disks(server: Server) -> Listing:
    listing = Listing(
        selection=frozenset(_SLOT_SETTINGS),
        # These come with another drive.
        sources=dict.fromkeys(("size_bytes", "errors", "format"), "drive"),
        unlogged=lambda fields: {"drive", "size_bytes"} if fields.get("role") == "flash" else set(),
    )
    array = server.array(listing)
    is_started = array["state"] == "STARTED"

    def to_disk(slot: str, row: Row) -> Disk:
        spinning = row.get("isSpinning")
        listing.samples[slot] = (_fill(row.get("fsUsed"), row.get("fsFree")) if is_started else {}) | {
            "temperature_celsius": number(row.get("temp")),
            "spinning": None if spinning is None else float(spinning),
        }
        # A stopped array has nothing mounted, which is not the same as nothing there.
        mounted = row if is_started else {name: value for name, value in row.items() if value}
        return Disk(
            key=slot,
            name=slot,
            role=lowered(seen(row, "type")),
            drive=local_id(row["id"]) if row.get("id") else UNOBSERVED,
            size_bytes=_bytes(row.get("size"), _DRIVE_UNIT) or UNOBSERVED,
            status=_STATUSES.get(row["status"]) or str(row["status"]).removeprefix("DISK_").lower(),
            errors=seen(row, "numErrors"),
            missing_since=None,
            filesystem=seen(mounted, "fsType"),
            filesystem_bytes=_bytes(mounted["fsSize"], _FILESYSTEM_UNIT) if "fsSize" in mounted else UNOBSERVED,
            rotational=seen(row, "rotational"),
            transport=seen(row, "transport"),
            comment=server.scrubber.text(seen(row, "comment")),
            attributes=seen_attributes(row, _SLOT_SETTINGS, server.scrubber),
        )

    map_rows(_slots(array), lambda row: row["name"], to_disk, listing)
    _watch_for_vanished_drives(server, listing)
    return listing


def _slots(array: Row) -> list[Any]:
    # A list that is not there would make all its drives look vanished.
    if not all(isinstance(array.get(name), list) for name in _SLOT_LISTS):
        raise ReadError("the answer lacks a list of slots")
    slots = [slot for name in _SLOT_LISTS for slot in array[name]]
    if not slots:
        raise UnavailableError("the server lists no drives")
    return [*slots, array["boot"]] if array.get("boot") else slots


def _watch_for_vanished_drives(server: Server, listing: Listing) -> None:
    """The API leaves out a slot whose drive is gone, just when that slot matters most."""
    now = server.poll.batch.started_at

    def if_absent(fields: Fields) -> Fields:
        # A slot is never removed: the API cannot tell one that was given up from one whose drive died.
        # The flash drive is left out whenever it is not mounted in the usual place.
        is_news = fields.get("role") not in ("flash", "boot") and not fields.get("missing_since")
        return {"status": "missing", "missing_since": now.isoformat()} if is_news else {}

    listing.if_absent = if_absent
    if not listing.unread:
        slots = [disk.key for disk in listing.entities if getattr(disk, "role", None) not in ("flash", "boot")]
        before = json.loads(server.cursor(Disk.kind_name()) or "[]")
        listing.cursor = json.dumps(slots)
        listing.events = [
            Event(
                key=f"drive_missing/{slot}/{now.isoformat()}",
                occurred_at=now,
                type="drive_missing",
                severity="critical",
                message=f"The drive in {slot} has vanished: it has failed, come loose or been taken out.",
                subject_kind=Disk.kind_name(),
                subject_key=slot,
                subject_name=slot,
            )
            for slot in before
            if slot not in slots
        ]


def is_scan_due(server: Server) -> bool:
    scanned_at = server.cursor(DiskArray.kind_name())
    return not scanned_at or abs(server.poll.batch.started_at - datetime.fromisoformat(scanned_at)) >= DAY


def read_physical_disks(server: Server, array: Listing) -> Listing:
    """This reads SMART from every drive, so it waits for a moment when the array's are all awake anyway."""
    listing = Listing()
    # A drive may have gone to sleep since the array was read.
    server.look_again()
    slots = objects(_slots(server.array(listing)))
    if not all(slot.get("isSpinning") or slot.get("rotational") is False for slot in slots):
        raise UnavailableError("waiting until every drive of the array is spinning")
    # Kept with the array's reading, because a scan that fails has woken the drives all the same.
    array.cursor = server.poll.batch.started_at.isoformat()
    in_slot = {f"/dev/{slot.get('device')}": slot.get("name") for slot in slots}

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


def read_shares(server: Server) -> Listing:
    listing = Listing(selection=frozenset(_SHARE_SETTINGS))

    def to_share(name: str, row: Row) -> Share:
        if free := _bytes(row.get("free"), _FILESYSTEM_UNIT):
            listing.samples[name] = {"free_bytes": free}
        return Share(
            key=name,
            name=name,
            comment=server.scrubber.text(seen(row, "comment")),
            included_disks=seen(row, "include"),
            excluded_disks=seen(row, "exclude"),
            encryption=seen(row, "luksStatus"),
            attributes=seen_attributes(row, _SHARE_SETTINGS, server.scrubber),
        )

    # The array's state can stay "started" after it has stopped.
    if not (rows := server.dependent_rows(queries.SHARES, listing)):
        raise UnavailableError("the server lists no shares, as when its array is stopped")
    return map_rows(rows, lambda row: row["name"], to_share, listing)


def _bytes(count: Any, unit: int) -> int | None:
    value = int(count) if isinstance(count, str) and count.isdecimal() else number(count)
    return None if value is None else int(value * unit)


def _fill(used: Any, free: Any) -> dict[str, float | None]:
    return {"used_bytes": _bytes(used, _FILESYSTEM_UNIT), "free_bytes": _bytes(free, _FILESYSTEM_UNIT)}
