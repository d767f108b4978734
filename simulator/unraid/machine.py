"""The state of one simulated Unraid server, in the API's own field names, and the methods that change it."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

type Row = dict[str, Any]

PARITY_CHECK_DURATION = timedelta(hours=20)


def digest(*words: object) -> str:
    """Return 64 hex digits that are the same for the same words, so that runs repeat."""
    return hashlib.sha256(repr(words).encode()).hexdigest()


def secret(name: str) -> str:
    """Return a fake secret, with a prefix that tests can search for."""
    return f"FAKE-SECRET-{name}-{digest(name)[:8]}"


def iso_time(moment: datetime) -> str:
    """Return a time as the API writes it: in UTC, to the millisecond."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass
class Machine:
    """One server's state. Tests may edit it freely, and its methods act at `now`.

    The rows are built by `simulator.unraid.rows`. They hold ids without the prefix that the API puts before them, and
    usual values, such as a drive's temperature, to which the API adds noise.
    """

    hostname: str
    flash_guid: str
    now: datetime
    booted: datetime
    os_version: str = "7.2.8"
    info: Row = field(default_factory=dict)
    memory_bytes: int = 32 * 2**30
    interfaces: list[Row] = field(default_factory=list)
    # The root field `vars`: the server's settings, and counts such as `mdNumDisabled`.
    vars: Row = field(default_factory=dict)
    registration: Row | None = None
    array_state: str = "STARTED"
    # A slot is a named place for a drive in the array, a pool or the boot device, such as "parity", "disk1" or "cache".
    # Its row also holds its drive's fields, and an empty `device` if the drive is missing. Other drives are unassigned.
    slots: list[Row] = field(default_factory=list)
    unassigned: list[Row] = field(default_factory=list)
    shares: list[Row] = field(default_factory=list)
    containers: list[Row] = field(default_factory=list)
    networks: list[Row] = field(default_factory=list)
    vms: list[Row] = field(default_factory=list)
    plugins: list[str] = field(default_factory=list)
    ups: Row | None = None
    # The first is the key that the client uses.
    api_keys: list[Row] = field(default_factory=list)
    # Both newest first. A history of None has no log file; an empty one has an empty file.
    notifications: list[Row] = field(default_factory=list)
    parity_history: list[Row] | None = None
    # The check that is running, or else the latest one.
    parity_check: Row = field(default_factory=lambda: {"status": "NEVER_RUN", "progress": 0, "speed": "0"})
    # How fast a filesystem fills, by slot name. The growth since `filling_since` is added to its stored `fsUsed`.
    fill_kb_per_hour: dict[str, int] = field(default_factory=dict)
    # Names of slots whose filesystem is damaged.
    unmountable: set[str] = field(default_factory=set)
    docker_on: bool = True
    vms_on: bool = True
    # False while the API has not yet read the server's state.
    is_loaded: bool = True
    filling_since: datetime = field(init=False)

    def __post_init__(self) -> None:
        self.filling_since = self.now

    @staticmethod
    def named(rows: list[Row], name: str) -> Row:
        """Return the row with that name or title. A container's name needs no leading slash."""
        for row in rows:
            if name in (row.get("name"), row.get("title")) or f"/{name}" in row.get("names", ()):
                return row
        raise LookupError(f"No row is named {name!r}.")

    @property
    def is_started(self) -> bool:
        """Whether the array is started, if only in maintenance mode."""
        return self.array_state == "STARTED"

    @property
    def is_serving(self) -> bool:
        """Whether the array has got as far as mounting its filesystems."""
        return self.is_started and self.vars.get("fsState") == "Started" and self.vars.get("startMode") == "Normal"

    @property
    def filesystem_slots(self) -> list[Row]:
        """The slots that have a filesystem: the data disks, and each pool's first member."""
        return [slot for slot in self.slots if slot["type"] in ("DATA", "CACHE") and slot["fsSize"] is not None]

    def is_mounted(self, slot: Row) -> bool:
        """Return whether that slot's filesystem is mounted."""
        return self.is_serving and slot["name"] not in self.unmountable

    @property
    def drives(self) -> list[Row]:
        """Every drive that is plugged in."""
        return [drive for drive in (*self.slots, *self.unassigned) if drive["device"]]

    @property
    def protected_slots(self) -> list[Row]:
        """The slots of the array proper: parity and data."""
        return [slot for slot in self.slots if slot["type"] in ("PARITY", "DATA")]

    def stop_array(self) -> None:
        """Stop the array, which takes shares, containers and virtual machines with it."""
        self.array_state = "STOPPED"
        self.vars["fsState"] = "Stopped"

    def start_array(self, mode: str = "Normal") -> None:
        """Start the array. In the mode "Maintenance" it mounts nothing."""
        self.array_state = "STARTED"
        self.vars.update(fsState="Started", startMode=mode)
        self._restart_containers()

    def reboot(self) -> None:
        """Restart the server, which clears notifications and error counts and changes device letters."""
        self.booted = self.now
        self.notifications.clear()
        self._rotate_device_letters()
        for slot in self.slots:
            slot["numErrors"] = 0
        self.wake_drives()
        self._restart_containers()

    def restart_api(self) -> None:
        """Restart the API alone, which moves the reported boot time a little."""
        # The API works out the boot time anew each time it starts.
        self.booted += timedelta(seconds=1.437)

    def update_container(self, name: str, image_id: str) -> None:
        """Recreate the named container from another image, which gives it a new id."""
        container = self.named(self.containers, name)
        container.update(
            id=digest(container["id"], image_id),
            imageId=image_id,
            created=int(self.now.timestamp()),
            isUpdateAvailable=False,
            since=self.now,
        )

    def move_tag(self, name: str) -> None:
        """Pull a newer image for a container's tag, after which Docker names the container's image by its id."""
        container = self.named(self.containers, name)
        container.update(image=container["imageId"], isUpdateAvailable=None)

    def rename_pool(self, old: str, new: str) -> None:
        """Rename a pool, and so each of its slots, which are named after it: "cache", "cache2" and so on."""
        for slot in self.slots:
            if slot["type"] == "CACHE" and slot["name"].rstrip("0123456789") == old:
                slot["name"] = new + slot["name"].removeprefix(old)
        for share in self.shares:
            if share.get("pool") == old:
                share["pool"] = new

    def stop_container(self, name: str) -> None:
        """Stop the named container."""
        self.named(self.containers, name).update(state="EXITED", since=self.now)

    def start_container(self, name: str) -> None:
        """Start the named container."""
        self.named(self.containers, name).update(state="RUNNING", since=self.now)

    def pull_drive(self, slot: str) -> None:
        """Remove the drive from the named slot."""
        # NP means "not present". A started array also disables (DSBL) a slot that loses its drive.
        status = "DISK_NP_DSBL" if self.is_started else "DISK_NP_MISSING"
        self.named(self.slots, slot).update(device="", status=status)
        self._count_failures()

    def swap_drive(self, slot: str, drive_id: str) -> None:
        """Put the drive called `<model>_<serial>` in a slot, full or empty, and skip the rebuild."""
        row = self.named(self.slots, slot)
        taken = {drive["device"] for drive in self.drives}
        # An empty slot gets a free device name, from sdz downwards.
        device = row["device"] or next(f"sd{letter}" for letter in "zyxwvutsrq" if f"sd{letter}" not in taken)
        row.update(id=drive_id, device=device, status="DISK_OK", numErrors=0, isSpinning=True)
        self._count_failures()

    def spin_down(self, slot: str) -> None:
        """Put the drive in the named slot to sleep."""
        self.named(self.slots, slot)["isSpinning"] = False

    def spin_up(self, slot: str) -> None:
        """Wake the drive in the named slot."""
        self.named(self.slots, slot)["isSpinning"] = True

    def wake_drives(self) -> int:
        """Spin up every drive, and return how many were asleep."""
        asleep = [drive for drive in self.drives if not drive["isSpinning"]]
        for drive in asleep:
            drive["isSpinning"] = True
        return len(asleep)

    def notify(self, title: str, importance: str = "INFO", subject: str = "", description: str = "") -> Row:
        """Add an unread notification and return it."""
        # The id is a file name made of the title and the Unix second. If that is taken, use the next free second.
        taken = {row["id"] for row in self.notifications}
        stem = title.replace(" ", "_")
        second = int(self.now.timestamp())
        while f"{stem}_{second}.notify" in taken:
            second += 1
        notification = {
            "id": f"{stem}_{second}.notify",
            "title": title,
            "subject": subject or title,
            "description": description,
            "importance": importance,
            "link": None,
            "type": "UNREAD",
            "timestamp": iso_time(self.now.replace(microsecond=0)),
        }
        self.notifications.insert(0, notification)
        return notification

    def start_parity_check(self, action: str = "check P") -> None:
        """Start a check, or with an action such as "recon D2" a rebuild, which the API shows in the same way."""
        self.vars["mdResyncAction"] = action
        self.parity_check = {
            "status": "RUNNING",
            "date": iso_time(self.now),
            "duration": 0,
            "progress": 0,
            "speed": "0",
        }
        self.vars["sbSyncErrs"] = 0
        for slot in self.protected_slots:
            slot["isSpinning"] = True

    def finish_parity_check(self, errors: int = 0) -> None:
        """Complete the running parity check, and add it to the history."""
        started = datetime.fromisoformat(self.parity_check["date"])
        seconds = max(1, int((self.now - started).total_seconds()))
        self.parity_check.update(status="COMPLETED", duration=seconds)
        self.vars.update(sbSyncErrs=errors, mdResyncAction="check P")
        speed = str(self.parity_kib * 1024 // seconds)
        # In the history, `date` is the end of a check and `speed` is in bytes per second. In `parity_check`, `date` is
        # its start.
        logged = {
            "date": iso_time(self.now),
            "duration": seconds,
            "speed": speed,
            "status": "COMPLETED",
            "errors": errors,
        }
        self.parity_history = [logged, *(self.parity_history or [])]

    def add_past_check(self, started: datetime, duration: timedelta, errors: int) -> None:
        """Add a past parity check to the history. It becomes the newest, so add the oldest check first."""
        now = self.now
        self.now = started.replace(microsecond=0)
        self.start_parity_check()
        self.now += duration
        self.finish_parity_check(errors)
        self.now = now

    @property
    def parity_kib(self) -> int:
        """How much a parity check reads from the array's largest drive, in KiB."""
        return max((int(slot["size"]) for slot in self.protected_slots), default=0)

    def _rotate_device_letters(self) -> None:
        """Give each drive with a name such as sdb the next one's name, because Linux assigns them anew at boot."""
        drives = [drive for drive in self.drives if drive["device"].startswith("sd")]
        names = [drive["device"] for drive in drives]
        for index, drive in enumerate(drives):
            drive["device"] = names[(index + 1) % len(names)]

    def _restart_containers(self) -> None:
        """Reset the uptime of every running container."""
        for container in self.containers:
            if container["state"] == "RUNNING":
                container["since"] = self.now

    def _count_failures(self) -> None:
        """Bring the counts of disabled, invalid and missing disks in `vars` up to date."""
        statuses = [slot["status"] for slot in self.protected_slots]
        # The second parity slot, which is not in use, always counts as disabled.
        disabled = 1 + sum(1 for status in statuses if "DSBL" in status)
        self.vars.update(mdNumDisabled=disabled, mdNumInvalid=disabled, mdNumMissing=statuses.count("DISK_NP_MISSING"))
