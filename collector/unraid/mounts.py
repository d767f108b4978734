"""Whether the server's filesystems are mounted, and so whether what is kept on them can be believed to be gone."""

import contextlib
from typing import Any

from collector.base.errors import ControllerError, ForbiddenError, ReadError, UnavailableError
from collector.base.mapping import Row, rows_in
from collector.unraid.api import UnraidApi
from collector.unraid.queries import Query
from collector.unraid.slots import drive_of, filesystem_slots, is_unmounted, pool_of
from store.ingest.listing import Listing
from store.kinds.storage import Disk

MOUNTED = "mounted"
UNMOUNTED = "unmounted"


def mount_state_of(array: Row, variables: Row) -> str:
    """Return the state of the filesystems: mounted, maintenance, starting, stopping, stopped or unmounted.

    The array's own state is that of the parity driver, which starts before the filesystems and stops after them.

    "unmounted" means that the array seems to be started, yet nothing is mounted. `array` is the row of `fetch_array`,
    and `variables` is that of `optional_variables`, which may be empty.
    """
    filesystem_state = variables.get("fsState")
    if filesystem_state in ("Starting", "Stopping", "Stopped"):
        return str(filesystem_state).lower()
    if array["state"] != "STARTED":
        return "stopped"
    if variables.get("startMode") == "Maintenance":
        return "maintenance"
    # The API can miss a stop, and then says "started" until it is restarted. The slots' sizes stay current.
    slots = filesystem_slots(array)
    # If the server counts filesystems that it failed to mount, the array did start, and the fault is in the disks.
    if slots and all(is_unmounted(slot) for slot in slots) and not variables.get("fsNumUnmountable"):
        return UNMOUNTED
    return MOUNTED


def why_files_may_be_hidden(api: UnraidApi) -> str | None:
    """Return why shares, containers and VMs may be out of sight without being gone, or None if all is in sight."""
    try:
        # The fetches record their problems in a listing. Here they are not wanted, so each gets one to throw away.
        array = api.fetch_array(Listing())
    except ControllerError:
        raise
    except ForbiddenError:
        # This key can never read the array. Assuming the worst would keep every removed container for ever.
        return None
    except ReadError:
        return "the array's state could not be read"
    variables = api.optional_variables(Listing())
    state = mount_state_of(array, variables)
    if state == "maintenance":
        return "the array is in maintenance mode"
    if state != MOUNTED:
        return "the array is not started"
    if _has_lost_a_filesystem(api, array, variables):
        return "a disk or pool is not mounted"
    return None


def fetch_rows_kept_on_array(api: UnraidApi, query: Query, listing: Listing) -> list[Any]:
    """Return the rows of a kind that is kept on the array or a pool, such as shares.

    While files may be hidden, no entity is removed, and an empty list counts as unavailable.
    """
    reason = why_files_may_be_hidden(api)
    if reason is None:
        return api.fetch_rows(query, listing)
    # Every stored entity counts as being in an unread part of the list, so none is removed for being absent.
    listing.problems.add_unread_part(lambda fields: True)
    with contextlib.suppress(UnavailableError):
        if rows := api.fetch_rows(query, listing):
            return rows
    raise UnavailableError(reason)


def _has_lost_a_filesystem(api: UnraidApi, array: Row, variables: Row) -> bool:
    """Return whether a filesystem that has been seen is out of reach. One that was never mounted hides nothing."""
    # The slots that this poll lists, by name. Each stored slot that had a filesystem is looked for among them.
    listed = {str(slot.get("name")): slot for slot in rows_in(array.get("disks")) + rows_in(array.get("caches"))}
    drives = {drive_of(slot) for slot in listed.values()}
    pools = {pool_of(name) for name in listed}
    for name, disk in api.stored_entities(Disk).items():
        if not disk.get("filesystem_bytes") or disk.get("role") not in ("data", "cache"):
            continue
        if name in listed:
            is_lost = is_unmounted(listed[name])
        elif disk.get("drive") in drives:
            # Its drive is now in a slot of another name.
            is_lost = False
        elif disk["role"] == "cache" and pool_of(name) not in pools:
            # Its whole pool has gone.
            is_lost = True
        else:
            # Its drive has gone. Parity or a mirror stands in for it, but that is believed only if the server says
            # that no filesystem is unmountable.
            is_lost = variables.get("fsNumUnmountable") != 0
        if is_lost:
            return True
    return False
