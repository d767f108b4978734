"""The kinds for a server's array, disks and shares."""

from datetime import datetime

from store.catalogue import Metric
from store.kinds.base import Entity, Texts, config, fact, quiet, routine
from store.traits import WellWhen

PARITY_CHECK = "parity check"

_FOLDERS_ARE_UNKNOWN = "the folders that containers, VMs and other machines use are not collected"

_FILL = (
    Metric("used_bytes", "gauge_1", "Space in use.", space="used", synonyms=("space", "capacity", "full")),
    Metric("free_bytes", "gauge_2", "Space left.", is_minor=True, space="free"),
)


class DiskArray(Entity):
    """A server's parity-protected array. Its sizes are of the data disks, without the pools."""

    brief = (
        "state",
        "mount_state",
        "size_bytes",
        "parity_check",
        "activity",
        "sync_errors",
        "disks_disabled",
        "disks_missing",
    )
    membership = "state"
    metrics = (
        *_FILL,
        Metric("parity_check_percent", "gauge_3", "Progress of a check that is running or paused."),
        Metric("activity_percent", "gauge_4", "Progress of a rebuild or other activity."),
    )

    state: str | None = fact("started, stopped and so on, as the API reports it. See mount_state too.")
    mount_state: str | None = fact("mounted; or maintenance, starting, stopping, stopped or unmounted: no files.")
    config_valid: bool | None = fact("False if the licence or the release does not let the array start.")
    size_bytes: int | None = quiet("Capacity of its filesystems, when they were last all mounted.")
    parity_check: str | None = fact("running, paused, completed, cancelled, failed or never_run.")
    activity: str | None = fact("rebuild, parity sync, disk clear or read check, while one runs or is paused.")
    operation: str | None = quiet("The latest parity check or activity; NULL if no poll saw it run.")
    operation_started_at: datetime | None = quiet("When that started, or was last resumed.")
    sync_errors: int | None = fact("Errors found by the latest parity check or activity.")
    disks_disabled: int | None = fact("Slots that the array has taken out of use; an unused parity slot counts.")
    disks_invalid: int | None = fact("Slots whose contents are not in step with parity.")
    disks_missing: int | None = fact("Slots whose drive cannot be found while the array is stopped.")
    disks_absent: int | None = quiet("Drives that the array needs and that are gone, whether it is started or not.")
    unmountable: int | None = quiet("Disks and pools whose filesystem could not be mounted.")


class ParityCheck(Entity):
    """A parity check that has ended. The server logs rebuilds and disk clears in the same way, so they are here too."""

    brief = ("operation", "status", "duration_seconds", "speed_bytes_per_second", "errors")
    membership = "quiet"
    can_use = "nothing"

    name: str | None = quiet("When it ended, in UTC, so that names sort by date.")
    finished_at: datetime | None = quiet("When it ended. The server does not log when it started.")
    operation: str | None = quiet("parity check, rebuild, parity sync and so on; NULL if no poll saw it run.")
    status: str | None = quiet("completed, cancelled or failed. One that completed may still have found errors.")
    duration_seconds: int | None = quiet("How long it ran, without pauses.")
    speed_bytes_per_second: int | None = quiet("Its average speed; NULL unless it completed.")
    errors: int | None = quiet("Sync errors that it found.")


class Disk(Entity):
    """A slot of the array or a pool, with its drive. A swap is a change of `drive`, and a move one of `name`."""

    brief = ("role", "drive", "size_bytes", "status", "errors", "filesystem")
    hardware_ids = ("drive",)
    unknown_users = _FOLDERS_ARE_UNKNOWN
    often_has_unknown_users = True
    well_when = WellWhen("status", "ok", unless_false="mounted")
    overview_position = 60
    metrics = (
        *_FILL,
        Metric("temperature_celsius", "gauge_3", "NULL while it sleeps.", synonyms=("temp",)),
        Metric("spinning", "gauge_4", "1 while it spins, 0 while it sleeps.", is_minor=True),
    )

    role: str | None = config("parity, data, cache (any pool), flash or boot.")
    drive: str | None = config("The drive's model and serial number.", role="text")
    size_bytes: int | None = config("Size of the drive.")
    status: str | None = fact("ok; or missing, disabled, invalid, wrong or new, which need attention.")
    errors: int | None = fact("Read and write errors since the server started or they were cleared.")
    missing_since: datetime | None = quiet("When its drive was first found missing.")
    filesystem: str | None = config("NULL for parity, and for a pool's members after the first.")
    mounted: bool | None = fact("False if that filesystem could not be mounted when the array last started.")
    filesystem_bytes: int | None = quiet("Capacity of that filesystem.")
    rotational: bool | None = quiet("False for solid-state drives.")
    transport: str | None = quiet("Such as ata, nvme or usb.")
    comment: str | None = config("An admin's note.", role="text")


class PhysicalDisk(Entity):
    """A drive in a server, in a slot or not. Collected only where physical_disks is set."""

    brief = ("serial", "size_bytes", "slot", "smart_ok", "firmware")
    membership = "state"
    can_use = "nothing"
    unknown_users = _FOLDERS_ARE_UNKNOWN
    often_has_unknown_users = True

    name: str | None = quiet("Its model.", role="text")
    serial: str | None = quiet("Its serial number.", role="text")
    vendor: str | None = quiet("Its maker.")
    size_bytes: int | None = quiet("Its size.")
    interface: str | None = quiet("Such as SATA, PCIE or USB.")
    firmware: str | None = fact("Its firmware revision.")
    smart_ok: bool | None = fact("False if it fails its SMART check or has none: the API does not say which.")
    slot: str | None = quiet("The slot that it is in; NULL if it is unassigned.", refers_to="disk")


class Share(Entity):
    """A folder or disk that a server offers. The API does not tell how much a share itself holds."""

    brief = ("comment", "included_disks", "excluded_disks")
    unknown_users = _FOLDERS_ARE_UNKNOWN
    metrics = (
        Metric(
            "free_bytes",
            "gauge_2",
            "Space left where it is stored. Shares repeat it, so never sum it.",
            is_minor=True,
            space="free",
        ),
    )

    comment: str | None = config("An admin's note.", role="text")
    included_disks: Texts | None = config("The only disks that it may use; empty is all.", refers_to="disk")
    excluded_disks: Texts | None = config("Disks that it may not use.", refers_to="disk")
    encryption: str | None = routine("The API's code for how much of it is encrypted; 0 is none.")
