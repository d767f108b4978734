"""Whether the server's filesystems are mounted, and so whether what is kept on them can be believed to be gone."""

import contextlib
from typing import Any

from collector.base.errors import ControllerError, ForbiddenError, ReadError, UnavailableError
from collector.base.mapping import Row, rows_in
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.queries import Query
from collector.unraid.slots import drive_of, filesystem_slots, is_unmounted, pool_of
from store.ingest.listing import Listing
from store.kinds.storage import Disk

MOUNTED = "mounted"
UNMOUNTED = "unmounted"


def mount_state(array: Row, status: Row) -> str:
    """Return mounted, maintenance, starting, stopping, stopped or unmounted. `status` is the answer about `vars`.

    The array's own state is that of the parity driver, which starts before the filesystems and stops after them.
    """
    filesystems = status.get("fsState")
    if filesystems in ("Starting", "Stopping", "Stopped"):
        return str(filesystems).lower()
    if array["state"] != "STARTED":
        return "stopped"
    if status.get("startMode") == "Maintenance":
        return "maintenance"
    # The API can miss a stop, and then says "started" until it is restarted. The slots' sizes stay current.
    slots = filesystem_slots(array)
    if slots and all(map(is_unmounted, slots)) and not status.get("fsNumUnmountable"):
        return UNMOUNTED
    return MOUNTED


def reason_for_doubt(server: UnraidApi) -> str | None:
    """Return why shares, containers and VMs may be out of sight without being gone, or None if all is in sight."""
    try:
        array = server.array(Listing())
    except ControllerError:
        raise
    except ForbiddenError:
        return None
    except ReadError:
        return "the array's state could not be read"
    status = server.optional(queries.VARS, Listing())
    state = mount_state(array, status)
    if state == "maintenance":
        return "the array is in maintenance mode"
    if state != MOUNTED:
        return "the array is not started"
    if _has_lost_a_filesystem(server, array, status):
        return "a disk or pool is not mounted"
    return None


def dependent_rows(server: UnraidApi, query: Query, listing: Listing) -> list[Any]:
    """Return the rows of something that is kept on the array or a pool. While that is in doubt, none is removed."""
    doubt = reason_for_doubt(server)
    if doubt is None:
        return server.rows(query, listing)
    listing.problems.add_unread_part(lambda fields: True)
    with contextlib.suppress(UnavailableError):
        if rows := server.rows(query, listing):
            return rows
    raise UnavailableError(doubt)


def _has_lost_a_filesystem(server: UnraidApi, array: Row, status: Row) -> bool:
    """Return whether a filesystem that has been seen is out of reach. One that was never mounted hides nothing."""
    listed = {str(slot.get("name")): slot for slot in rows_in(array.get("disks")) + rows_in(array.get("caches"))}
    drives = {drive_of(slot) for slot in listed.values()}
    pools = set(map(pool_of, listed))
    for name, disk in server.stored(Disk).items():
        if not disk.get("filesystem_bytes") or disk.get("role") not in ("data", "cache"):
            continue
        if name in listed:
            is_lost = is_unmounted(listed[name])
        elif disk.get("drive") in drives:
            is_lost = False
        elif disk["role"] == "cache" and pool_of(name) not in pools:
            is_lost = True
        else:
            # Parity or a mirror stands in for a drive that has gone, unless that has failed too.
            is_lost = status.get("fsNumUnmountable") != 0
        if is_lost:
            return True
    return False
