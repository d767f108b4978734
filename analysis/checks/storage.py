"""Disks, the array and its parity."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

from analysis.checks.findings import Finding, Severity, found
from analysis.checks.servers import was_just_read
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import in_
from analysis.text.phrases import counted
from analysis.text.times import Window
from analysis.text.units import rounded
from store.periods import format_period

_NEARLY_FULL = 0.9
# Monthly is usual, and quarterly is the longest schedule in common use.
_PARITY_CHECK_DUE = timedelta(days=100)
_NOT_SERVING = {
    "maintenance": "It is in maintenance mode, with nothing mounted.",
    "starting": "It is still starting.",
    "stopping": "It is stopping.",
    "stopped": "It is stopped, though the API calls it started.",
    "unmounted": "Nothing is mounted, though the API calls it started.",
}


def disk_errors(state: NetworkState) -> Iterator[Finding]:
    """Find drives that are failing or gone, filesystems that are not mounted, and arrays that are not serving."""
    for disk in state.all("disk"):
        yield from _slot_faults(disk)
    for array in state.all("disk_array"):
        slots = state.in_site("disk", array.controller, array.site)
        yield from _array_faults(state, array)
        yield from _unnamed_faults(state, array, slots)
    yield from _headless_pools(state)
    yield from _smart_failures(state)


def _slot_faults(disk: EntityVersion) -> Iterator[Finding]:
    status = disk["status"]
    if status in ("invalid", "new"):
        fix = "Let its rebuild or clearing finish, or start it."
        yield found("critical" if status == "invalid" else "high", disk, f"Its status is {status}.", fix)
    elif status not in ("ok", None):
        yield found("critical", disk, f"Its status is {status}.", "Check its cable; replace and rebuild it.")
    elif disk["errors"]:
        evidence = f"{counted(disk['errors'], 'read or write error')} on {disk['drive']}."
        yield found("high", disk, evidence, "Read its SMART report and check its cable.")
    if disk["mounted"] is False and status != "missing":
        evidence = "It is unmountable, so any files on it are out of reach."
        yield found("critical", disk, evidence, "Check and repair its filesystem. Format it only if it is new.")


def _array_faults(state: NetworkState, array: EntityVersion) -> Iterator[Finding]:
    if array["state"] == "stopped" and _has_running_containers(state, array):
        evidence = "The API calls it stopped, yet containers are running: the API has missed its start."
        yield found("medium", array, evidence, "Run `unraid-api restart` on the server.")
    elif array["state"] not in ("started", None):
        yield found("high", array, f"It is {array['state']}.", "Start it.")
    elif array["mount_state"] in _NOT_SERVING:
        yield found("high", array, _NOT_SERVING[array["mount_state"]], "Start it in the normal way.")
    if array["config_valid"] is False:
        evidence = "The server rates its configuration invalid, and will refuse to start it."
        yield found("high", array, evidence, "Check the licence, and that it covers this release and these drives.")
    if array["sync_errors"]:
        evidence = f"The latest {array['operation'] or 'parity check'} found {counted(array['sync_errors'], 'error')}."
        yield found("high", array, evidence, "Find the cause, then run a correcting check.")


def _has_running_containers(state: NetworkState, array: EntityVersion) -> bool:
    """Return whether the latest poll found containers running on that server. Docker stops with the array."""
    containers = state.in_site("container", array.controller, array.site)
    return any(one["state"] == "running" and was_just_read(state, one) for one in containers)


def _unnamed_faults(state: NetworkState, array: EntityVersion, slots: list[EntityVersion]) -> Iterator[Finding]:
    """Find what the array's counts show and no slot does, as when a drive died before the first poll."""
    missing = [slot for slot in slots if slot["status"] == "missing"]
    # A started array does not count a dead parity drive as absent.
    counted_roles = ("data",) if array["state"] == "started" else ("data", "parity")
    absent = (array["disks_absent"] or 0) - sum(slot["role"] in counted_roles for slot in missing)
    if absent > 0:
        evidence = (
            f"It lacks {counted(absent, 'drive')}: the server counts a disabled or missing slot that is not listed."
        )
        yield found("critical", array, evidence, "Find the slot on the Main page; replace and rebuild its drive.")
    unmountable = (array["unmountable"] or 0) - sum(slot["mounted"] is False for slot in slots)
    if unmountable > 0 and array["mount_state"] == "mounted":
        evidence = f"{counted(unmountable, 'filesystem')} could not be mounted."
        yield found("critical", array, evidence, "Find it on the Main page, and check and repair it.")
    roles = {slot["role"] for slot in slots}
    if "data" in roles and "parity" not in roles and state.in_site("parity_check", array.controller, array.site):
        evidence = "It has no parity drive, though the server has logged checks: one has died or been given up."
        yield found("medium", array, evidence, "Assign a parity drive.")


def _headless_pools(state: NetworkState) -> Iterator[Finding]:
    """Find pools whose first member was gone before the first poll. The others are named after it."""
    members = [disk for disk in state.all("disk") if disk["role"] == "cache"]
    known = {(disk.controller, disk.name) for disk in members}
    for disk in members:
        first = disk.name.rstrip("0123456789")
        if (disk.controller, first) not in known:
            known.add((disk.controller, first))
            yield found("high", disk, f"Its pool's first drive, {first}, is not listed.", "See the pool's status.")


def _smart_failures(state: NetworkState) -> Iterator[Finding]:
    sticks = {(disk.controller, disk.key) for disk in state.all("disk") if disk["role"] == "flash"}
    for drive in state.all("physical_disk"):
        # The API gives one answer for a failed check and for none. Sticks have none, nor have many USB enclosures.
        if drive["smart_ok"] is False and (drive.controller, drive["slot"]) not in sticks:
            evidence = f"{drive['serial']} ({drive['slot'] or 'unassigned'}) fails its SMART check, or has none."
            yield found("low" if drive["interface"] == "USB" else "high", drive, evidence, "Read its SMART report.")


def parity_overdue(state: NetworkState) -> Iterator[Finding]:
    protected = {disk.controller for disk in state.all("disk") if disk["role"] == "parity"}
    read = {
        feed.controller for feed in state.context.snapshot.feeds if feed.kind == "parity_check" and feed.last_good_at
    }
    for array in state.all("disk_array"):
        if array.controller not in protected & read or array["parity_check"] in ("running", "paused"):
            continue
        finished = [
            datetime.fromisoformat(check["finished_at"])
            for check in state.all("parity_check")
            if check.controller == array.controller
            and check["status"] == "completed"
            and check["finished_at"]
            and check["operation"] in ("parity check", None)
        ]
        if not finished:
            yield found("medium", array, "No completed parity check is on record.", "Run one, and schedule them.")
        elif (age := state.time - max(finished)) > _PARITY_CHECK_DUE:
            yield found("medium", array, f"The last full parity check was {format_period(age)} ago.", "Run one.")


def nearly_full(state: NetworkState) -> Iterator[Finding]:
    """Find arrays, disks and pools that are fuller than their owner's threshold, or than 90% where none is set."""
    for item, (used, free) in state.cached(fills).items():
        share = used / (used + free)
        if share < _warning_share(state, item):
            continue
        severity: Severity = "high"
        if item["role"] == "data":
            # Unraid fills one data disk after another, so a full one is no trouble while the array has room.
            severity = "low"
        elif share < (_threshold(item, "critical") or _NEARLY_FULL):
            severity = "medium"
        evidence = f"{share:.0%} full, with {rounded('bytes', free)} free."
        yield found(severity, item, evidence, "Free or add space; metrics used_bytes forecasts it.")


def _warning_share(state: NetworkState, item: EntityVersion) -> float:
    """Return how full a disk may be, or an array: as full as its disks may be, taken together."""
    if item.kind == "disk_array":
        slots = state.in_site("disk", item.controller, item.site)
        sizes = {
            disk: disk["filesystem_bytes"] for disk in slots if disk["role"] == "data" and disk["filesystem_bytes"]
        }
        if not sizes:
            return _NEARLY_FULL
        allowed: float = sum(size * min(_warning_share(state, disk), 1) for disk, size in sizes.items())
        total: int = sum(sizes.values())
        return allowed / total
    warning, critical = _threshold(item, "warning"), _threshold(item, "critical")
    # A threshold of zero turns that warning off.
    if warning == 0 and critical == 0:
        return math.inf
    return warning or critical or _NEARLY_FULL


def _threshold(disk: EntityVersion, name: str) -> float | None:
    """Return the share of a disk at which its owner asked for that level of warning, if they did."""
    percent = str(disk.attribute(name))
    return int(percent) / 100 if percent.isdecimal() else None


def fills(state: NetworkState) -> dict[EntityVersion, tuple[float, float]]:
    """Bytes used and free of each array and disk, when they were last measured. A stopped array is not."""
    snapshot = state.context.snapshot
    slots = snapshot.kinds["disk"].slots
    used, free = slots["used_bytes"], slots["free_bytes"]
    wanted = {item.entity_id: item for kind in ("disk_array", "disk") for item in state.all(kind)}
    measured: dict[EntityVersion, tuple[float, float]] = {}
    for reach in (timedelta(seconds=1), timedelta(days=1)):
        if wanted:
            polled = min(snapshot.last_good_at[item.controller, item.site, item.kind] for item in wanted.values())
            window = Window(min(polled, state.time) - reach, state.at)
            where = in_("entity_id", wanted).and_within("sampled_at", window)
            rows = snapshot.rows(
                f"SELECT entity_id, arg_max(({used}, {free}), sampled_at) FROM internal.sample "
                f"WHERE {where.text} AND {used} + {free} > 0 GROUP BY 1 ORDER BY 1",
                where.parameters,
            )
            measured |= {wanted[entity_id]: fill for entity_id, fill in rows}
            running = {item.controller for item in measured if item.kind == "disk_array"}
            wanted = {entity_id: item for entity_id, item in wanted.items() if item.controller not in running}
    return measured
