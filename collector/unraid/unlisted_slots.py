"""Decides what has become of a stored slot that the API no longer lists.

The API leaves out a slot whose drive has died just as it does one that the owner has given up. They are told apart
by the server's counts of its drives and filesystems.
"""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from collector.base.mapping import Row, rows_in
from collector.unraid.api import UnraidApi
from collector.unraid.mounts import MOUNTED, mount_state_of
from collector.unraid.slots import BOOT_ROLES, count_absent_drives, drive_of, filesystem_slots, is_mounted, pool_of
from store.ingest.listing import Fields, Listing
from store.kinds.events import Event
from store.kinds.storage import Disk, DiskArray

# A "missing" slot stays, with that status. One that is "given up" is removed. An "unknown" one stays as it is.
type Fate = Literal["missing", "given up", "unknown"]


@dataclass(frozen=True, kw_only=True)
class UnlistedSlots:
    """The stored slots that one poll did not find, and what that means for the store."""

    # The stored fields of each of these slots, and what has become of it. Both are by the slot's name.
    disks: dict[str, Fields]
    fates: dict[str, Fate]
    polled_at: datetime
    # A store whose array has no `mount_state` kept slots as missing that were renamed or given up long ago.
    is_older_store: bool

    def fields_to_set(self, disk: Fields) -> Fields | None:
        """Return what to do with a stored slot that is not listed, given its stored fields.

        None removes the slot, {} keeps it as it is, and any other result is the fields that mark it as missing.
        """
        if self.fates.get(disk["name"]) == "given up":
            return None
        if disk.get("missing_since"):
            return {}
        return {"status": "missing", "missing_since": self.polled_at.isoformat()}

    def is_fate_unknown(self, disk: Fields) -> bool:
        """Return whether it cannot be told what has become of a slot."""
        return self.fates.get(disk["name"], "unknown") == "unknown"

    def was_given_up_long_ago(self, disk: Fields) -> bool:
        """Return whether removing a slot only tidies up an older store."""
        return self.is_older_store and bool(disk.get("missing_since")) and self.fates.get(disk["name"]) == "given up"

    def events(self) -> list[Event]:
        """Return an event for each drive that has gone missing since the previous poll."""
        events = []
        for name, fate in self.fates.items():
            if fate == "missing" and not self.disks[name].get("missing_since"):
                events.append(_drive_missing_event(name, self.polled_at))
        return events


def judge_unlisted_slots(api: UnraidApi, array: Row, variables: Row, listing: Listing) -> UnlistedSlots:
    """Return the fate of each stored slot that is not among a listing's disks. This also sets the listing's cursor.

    The listing must already hold this poll's disks.

    `array` and `variables` are the API's `array` and `vars`.
    """
    listed_names = {disk.key for disk in listing.entities}
    unlisted = {name: disk for name, disk in api.stored_entities(Disk).items() if name not in listed_names}
    may_have_dead_pool = _may_count_an_unlisted_pool(api, array, variables, unlisted, listing)
    listed_drives = {disk.drive for disk in listing.entities if isinstance(disk, Disk) and disk.role not in BOOT_ROLES}

    fates: dict[str, Fate] = {}
    for name, disk in unlisted.items():
        has_moved = disk.get("drive") and disk["drive"] in listed_drives and disk.get("role") not in BOOT_ROLES
        if has_moved or name in api.retired_slots:
            fates[name] = "given up"
        else:
            fates[name] = _fate(name, disk, array, variables, may_have_dead_pool)

    # Older releases stored no `mount_state`, and kept slots as missing that had long been given up.
    is_older_store = not any("mount_state" in fields for fields in api.stored_entities(DiskArray).values())
    return UnlistedSlots(
        disks=unlisted, fates=fates, polled_at=api.poll.batch.started_at, is_older_store=is_older_store
    )


def _may_count_an_unlisted_pool(
    api: UnraidApi, array: Row, variables: Row, unlisted: dict[str, Fields], listing: Listing
) -> bool:
    """Return whether the server may still count a pool that is not listed, as it does one whose drives have died.

    The server's count of mounted filesystems is compared with the mounted slots that the API lists. It can be higher
    even when all is well, as it can include the boot device's. That usual surplus is kept in the listing's cursor, from
    the latest poll that listed every stored disk and pool. Any other surplus means yes, and so do counts that cannot be
    compared.
    """
    mounted_count = variables.get("fsNumMounted")
    is_all_mounted = mount_state_of(array, variables) == MOUNTED and variables.get("fsNumUnmountable") == 0
    if not is_all_mounted or not isinstance(mounted_count, int):
        return True
    extra_count = mounted_count - len([slot for slot in filesystem_slots(array) if is_mounted(slot)])
    if not any(disk.get("role") in ("data", "cache") for disk in unlisted.values()):
        listing.cursor = json.dumps(extra_count)
    usual_extra_count = json.loads(api.stored_cursor(Disk.kind_name()) or "0")
    if not isinstance(usual_extra_count, int):
        usual_extra_count = 0
    return extra_count != usual_extra_count


def _fate(name: str, disk: Fields, array: Row, variables: Row, may_have_dead_pool: bool) -> Fate:
    """Return what has become of a stored slot that is not listed, and whose drive is in no other.

    `disk` is its stored fields. `may_have_dead_pool` is what `_may_count_an_unlisted_pool` returned.
    """
    if disk.get("role") in BOOT_ROLES:
        # The API leaves out the flash drive whenever it is not mounted in the usual place, so its absence proves
        # nothing. Internal boot slots are always listed, so if there is one, the server no longer boots from this slot.
        has_internal_boot = any(slot.get("type") == "BOOT" for slot in rows_in(array.get("bootDevices")))
        return "given up" if has_internal_boot else "unknown"
    # The API calls the slots of every pool "caches", and their role is "cache".
    in_array = rows_in(array.get("parities")) + rows_in(array.get("disks"))
    in_pools = rows_in(array.get("caches"))
    if disk.get("drive") and any(drive_of(slot) == disk["drive"] for slot in in_array + in_pools):
        # Its drive is in a row that could not be read.
        return "unknown"
    if disk.get("role") == "cache":
        is_pool_listed = pool_of(name) in {pool_of(str(slot.get("name"))) for slot in in_pools}
        return "missing" if is_pool_listed or may_have_dead_pool else "given up"
    # It is a data or parity slot. It is missing unless the server counts no absent drive, and just as many drives as
    # are listed. The second test is needed because `vars` can lag behind the slots.
    if count_absent_drives(array, variables) != 0 or variables.get("mdNumDisks") != len(in_array):
        return "missing"
    if mount_state_of(array, variables) != MOUNTED:
        # Drives are being assigned, as after "New Config".
        return "unknown"
    # The server counts a dead parity drive just as it does an unused parity slot, so parity is taken to be missing.
    return "given up" if disk.get("role") == "data" else "missing"


def _drive_missing_event(slot: str, now: datetime) -> Event:
    """Return the critical event for a slot whose drive has vanished."""
    return Event(
        key=f"drive_missing/{slot}/{now.isoformat()}",
        occurred_at=now,
        type="drive_missing",
        severity="critical",
        message=f"The drive in {slot} has vanished: it has failed, come loose or been taken out.",
        subject_kind=Disk.kind_name(),
        subject_key=slot,
        subject_name=slot,
    )
