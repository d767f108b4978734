"""Checks for failing disks, for arrays that are not serving, and for parity that has not been checked."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from analysis.checks.declaration import check
from analysis.checks.duration_phrases import was_just_read
from analysis.checks.findings import SEVERITIES, Finding, Severity, finding_about
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.text.phrases import counted
from store.durations import format_duration

# Monthly is usual, and quarterly is the longest schedule in common use.
_PARITY_CHECK_DUE = timedelta(days=100)
# The evidence for each `mount_state` in which a started array serves no files.
_NOT_SERVING = {
    "maintenance": "It is in maintenance mode, with nothing mounted.",
    "starting": "It is still starting.",
    "stopping": "It is stopping.",
    "stopped": "It is stopped, though the API calls it started.",
    "unmounted": "Nothing is mounted, though the API calls it started.",
}


@check(
    "Drives that are failing or gone, and arrays that are not serving.",
    in_overview=SEVERITIES,
    preload=("disk", "disk_array", "physical_disk", "parity_check"),
)
def disk_errors(state: NetworkState) -> Iterator[Finding]:
    """Find drives that are failing or gone, filesystems that are not mounted, and arrays that are not serving."""
    for disk in state.entities_of("disk"):
        yield from _disk_faults(disk)
    for array in state.entities_of("disk_array"):
        disks = state.entities_in_site("disk", array.controller, array.site)
        yield from _array_faults(state, array)
        yield from _faults_of_unlisted_disks(array, disks)
        yield from _lost_parity(state, array, disks)
    yield from _pools_without_first_drive(state)
    yield from _smart_failures(state)


def _disk_faults(disk: EntityVersion) -> Iterator[Finding]:
    """Yield what is wrong with one slot of an array or pool: its status, its errors and its filesystem."""
    status = disk["status"]
    if status in ("invalid", "new"):
        severity: Severity = "critical" if status == "invalid" else "high"
        fix = "Let its rebuild or clearing finish, or start it."
        yield finding_about(disk, severity, f"Its status is {status}.", fix)
    elif status not in ("ok", None):
        yield finding_about(disk, "critical", f"Its status is {status}.", "Check its cable; replace and rebuild it.")
    elif disk["errors"]:
        evidence = f"{counted(disk['errors'], 'read or write error')} on {disk['drive']}."
        yield finding_about(disk, "high", evidence, "Read its SMART report and check its cable.")
    if disk["mounted"] is False and status != "missing":
        evidence = "It is unmountable, so any files on it are out of reach."
        fix = "Check and repair its filesystem. Format it only if it is new."
        yield finding_about(disk, "critical", evidence, fix)


def _array_faults(state: NetworkState, array: EntityVersion) -> Iterator[Finding]:
    """Yield what is wrong with an array as a whole: its state, its configuration and its parity errors."""
    if array["state"] == "stopped" and _has_running_containers(state, array):
        evidence = "The API calls it stopped, yet containers are running: the API has missed its start."
        yield finding_about(array, "medium", evidence, "Run `unraid-api restart` on the server.")
    elif array["state"] not in ("started", None):
        yield finding_about(array, "high", f"It is {array['state']}.", "Start it.")
    elif array["mount_state"] in _NOT_SERVING:
        yield finding_about(array, "high", _NOT_SERVING[array["mount_state"]], "Start it in the normal way.")
    if array["config_valid"] is False:
        evidence = "The server rates its configuration invalid, and will refuse to start it."
        fix = "Check the licence, and that it covers this release and these drives."
        yield finding_about(array, "high", evidence, fix)
    if array["sync_errors"]:
        evidence = f"The latest {array['operation'] or 'parity check'} found {counted(array['sync_errors'], 'error')}."
        yield finding_about(array, "high", evidence, "Find the cause, then run a correcting check.")


def _has_running_containers(state: NetworkState, array: EntityVersion) -> bool:
    """Return whether the latest poll found containers running on an array's server. Docker stops with the array."""
    containers = state.entities_in_site("container", array.controller, array.site)
    return any(container["state"] == "running" and was_just_read(state, container) for container in containers)


def _faults_of_unlisted_disks(array: EntityVersion, disks: list[EntityVersion]) -> Iterator[Finding]:
    """Yield what the array's counts show and none of its disks does, as when a drive died before the first poll.

    The server counts absent drives and unmountable filesystems for the whole array. Those that are among `disks` have
    findings of their own, so only the surplus is reported here.
    """
    # A started array does not count a dead parity drive as absent.
    counted_roles = ("data",) if array["state"] == "started" else ("data", "parity")
    known_missing = [disk for disk in disks if disk["status"] == "missing" and disk["role"] in counted_roles]
    absent = (array["disks_absent"] or 0) - len(known_missing)
    if absent > 0:
        drives = counted(absent, "drive")
        evidence = f"It lacks {drives}: the server counts a disabled or missing slot that is not listed."
        fix = "Find the slot on the Main page; replace and rebuild its drive."
        yield finding_about(array, "critical", evidence, fix)

    known_unmountable = [disk for disk in disks if disk["mounted"] is False]
    unmountable = (array["unmountable"] or 0) - len(known_unmountable)
    if unmountable > 0 and array["mount_state"] == "mounted":
        evidence = f"{counted(unmountable, 'filesystem')} could not be mounted."
        yield finding_about(array, "critical", evidence, "Find it on the Main page, and check and repair it.")


def _lost_parity(state: NetworkState, array: EntityVersion, disks: list[EntityVersion]) -> Iterator[Finding]:
    """Yield a finding if an array has no parity drive, although its log of checks shows that it once had one."""
    roles = {disk["role"] for disk in disks}
    if (
        "data" in roles
        and "parity" not in roles
        and state.entities_in_site("parity_check", array.controller, array.site)
    ):
        evidence = "It has no parity drive, though the server has logged checks: one has died or been given up."
        yield finding_about(array, "medium", evidence, "Assign a parity drive.")


def _pools_without_first_drive(state: NetworkState) -> Iterator[Finding]:
    """Yield a finding for each pool whose first drive was gone before the first poll.

    A pool's other drives are named after its first: cache2 and cache3 imply one called cache.
    """
    # The drives of every pool have the role "cache", whatever the pool is called.
    pool_disks = [disk for disk in state.entities_of("disk") if disk["role"] == "cache"]
    # The drives that are listed, and then the missing ones that have been reported, so that each is reported once.
    accounted_for = {(disk.controller, disk.name) for disk in pool_disks}
    for disk in pool_disks:
        first_name = disk.name.rstrip("0123456789")
        if (disk.controller, first_name) not in accounted_for:
            accounted_for.add((disk.controller, first_name))
            evidence = f"Its pool's first drive, {first_name}, is not listed."
            yield finding_about(disk, "high", evidence, "See the pool's status.")


def _smart_failures(state: NetworkState) -> Iterator[Finding]:
    """Yield a finding for each drive that does not pass its SMART check, except for the stick that a server boots."""
    boot_sticks = {(disk.controller, disk.key) for disk in state.entities_of("disk") if disk["role"] == "flash"}
    for drive in state.entities_of("physical_disk"):
        # `smart_ok` is False both for a failed check and for a drive without SMART. Boot sticks have none and are
        # skipped. Many USB enclosures have none either, so a USB drive is only a low finding.
        if drive["smart_ok"] is False and (drive.controller, drive["slot"]) not in boot_sticks:
            severity: Severity = "low" if drive["interface"] == "USB" else "high"
            evidence = f"{drive['serial']} ({drive['slot'] or 'unassigned'}) fails its SMART check, or has none."
            yield finding_about(drive, severity, evidence, "Read its SMART report.")


@check(
    "Arrays with no completed parity check in 100 days.",
    in_overview=SEVERITIES,
    preload=("disk", "disk_array", "parity_check"),
)
def parity_overdue(state: NetworkState) -> Iterator[Finding]:
    """Find arrays that have a parity drive, and whose parity has not been checked in full for a long time."""
    servers_with_parity = {disk.controller for disk in state.entities_of("disk") if disk["role"] == "parity"}
    feeds = state.context.snapshot.feeds
    # Without its log of past checks, a server would seem never to have been checked.
    servers_with_log = {feed.controller for feed in feeds if feed.kind == "parity_check" and feed.last_good_at}
    for array in state.entities_of("disk_array"):
        if array.controller not in servers_with_parity or array.controller not in servers_with_log:
            continue
        if array["parity_check"] in ("running", "paused"):
            continue
        checked_at = _last_full_check(state, array)
        if checked_at is None:
            evidence = "No completed parity check is on record."
            yield finding_about(array, "medium", evidence, "Run one, and schedule them.")
        elif state.time_or_now - checked_at > _PARITY_CHECK_DUE:
            evidence = f"The last full parity check was {format_duration(state.time_or_now - checked_at)} ago."
            yield finding_about(array, "medium", evidence, "Run one.")


def _last_full_check(state: NetworkState, array: EntityVersion) -> datetime | None:
    """Return when an array's latest completed parity check ended. A rebuild or a clearing does not count."""
    finish_times = []
    for run in state.entities_of("parity_check"):
        # The operation is None if no poll saw it run, and it is then taken to have been a parity check.
        is_full_check = run["status"] == "completed" and run["operation"] in ("parity check", None)
        if run.controller == array.controller and is_full_check and run["finished_at"]:
            finish_times.append(datetime.fromisoformat(run["finished_at"]))
    return max(finish_times, default=None)
