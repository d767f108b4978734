"""The state of one server, in the API's own field names, and the things that can happen to it."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

Row = dict[str, Any]

PARITY_CHECK_TIME = timedelta(hours=20)


def digest(*words: object) -> str:
    """64 hex digits that are the same for the same words, so that runs repeat."""
    return hashlib.sha256(repr(words).encode()).hexdigest()


def secret(name: str) -> str:
    return f"FAKE-SECRET-{name}-{digest(name)[:8]}"


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass
class Machine:
    """Rows hold ids without the server's prefix, and resting values to which the API adds noise."""

    hostname: str
    flash_guid: str
    now: datetime
    booted: datetime
    os_version: str = "7.2.8"
    info: Row = field(default_factory=dict)
    memory_bytes: int = 32 * 2**30
    interfaces: list[Row] = field(default_factory=list)
    vars: Row = field(default_factory=dict)
    registration: Row | None = None
    array_state: str = "STARTED"
    slots: list[Row] = field(default_factory=list)
    unassigned: list[Row] = field(default_factory=list)
    shares: list[Row] = field(default_factory=list)
    containers: list[Row] = field(default_factory=list)
    networks: list[Row] = field(default_factory=list)
    vms: list[Row] = field(default_factory=list)
    plugins: list[str] = field(default_factory=list)
    ups: Row | None = None
    # The first is the key that calls.
    api_keys: list[Row] = field(default_factory=list)
    # Both newest first. A history of None has no log file; an empty one has an empty file.
    notifications: list[Row] = field(default_factory=list)
    parity_history: list[Row] | None = None
    parity_check: Row = field(default_factory=lambda: {"status": "NEVER_RUN", "progress": 0, "speed": "0"})
    # By slot name, counted from `filling_since`.
    fill_kb_per_hour: dict[str, int] = field(default_factory=dict)
    # Names of slots whose filesystem is damaged.
    unmountable: set[str] = field(default_factory=set)
    docker_on: bool = True
    vms_on: bool = True
    is_loaded: bool = True
    filling_since: datetime = field(init=False)

    def __post_init__(self) -> None:
        self.filling_since = self.now

    @staticmethod
    def named(rows: list[Row], name: str) -> Row:
        """The row with that name or title. A container's needs no leading slash."""
        for row in rows:
            if name in (row.get("name"), row.get("title")) or f"/{name}" in row.get("names", ()):
                return row
        raise LookupError(f"No row is named {name!r}.")

    @property
    def is_started(self) -> bool:
        return self.array_state == "STARTED"

    @property
    def is_serving(self) -> bool:
        """Whether the array has got as far as mounting its filesystems."""
        return self.is_started and (self.vars.get("fsState"), self.vars.get("startMode")) == ("Started", "Normal")

    @property
    def filesystem_slots(self) -> list[Row]:
        """The data disks and each pool's first member."""
        return [slot for slot in self.slots if slot["type"] in ("DATA", "CACHE") and slot["fsSize"] is not None]

    def is_mounted(self, slot: Row) -> bool:
        """Whether that slot's filesystem is mounted."""
        return self.is_serving and slot["name"] not in self.unmountable

    @property
    def drives(self) -> list[Row]:
        """Every drive that is plugged in."""
        return [drive for drive in (*self.slots, *self.unassigned) if drive["device"]]

    @property
    def protected_slots(self) -> list[Row]:
        return [slot for slot in self.slots if slot["type"] in ("PARITY", "DATA")]

    def stop_array(self) -> None:
        self.array_state, self.vars["fsState"] = "STOPPED", "Stopped"

    def start_array(self, mode: str = "Normal") -> None:
        """Start the array. In the mode "Maintenance" it mounts nothing."""
        self.array_state = "STARTED"
        self.vars.update(fsState="Started", startMode=mode)
        self._restart_containers()

    def reboot(self) -> None:
        self.booted = self.now
        self.notifications.clear()
        lettered = [drive for drive in self.drives if drive["device"].startswith("sd")]
        letters = [drive["device"] for drive in lettered]
        for drive, device in zip(lettered, letters[1:] + letters[:1], strict=True):
            drive["device"] = device
        for slot in self.slots:
            slot["numErrors"] = 0
        self.wake_drives()
        self._restart_containers()

    def restart_api(self) -> None:
        # The API works out the boot time anew each time it starts.
        self.booted += timedelta(seconds=1.437)

    def update_container(self, name: str, image_id: str) -> None:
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
        """Rename a pool, and so each of its slots."""
        for slot in self.slots:
            if slot["type"] == "CACHE" and slot["name"].rstrip("0123456789") == old:
                slot["name"] = new + slot["name"].removeprefix(old)
        for share in self.shares:
            if share.get("pool") == old:
                share["pool"] = new

    def stop_container(self, name: str) -> None:
        self.named(self.containers, name).update(state="EXITED", since=self.now)

    def start_container(self, name: str) -> None:
        self.named(self.containers, name).update(state="RUNNING", since=self.now)

    def pull_drive(self, slot: str) -> None:
        status = "DISK_NP_DSBL" if self.is_started else "DISK_NP_MISSING"
        self.named(self.slots, slot).update(device="", status=status)
        self._count_failures()

    def swap_drive(self, slot: str, drive_id: str) -> None:
        """Put the drive called `<model>_<serial>` in a slot, full or empty, and skip the rebuild."""
        row = self.named(self.slots, slot)
        taken = {drive["device"] for drive in self.drives}
        device = row["device"] or next(f"sd{letter}" for letter in "zyxwvutsrq" if f"sd{letter}" not in taken)
        row.update(id=drive_id, device=device, status="DISK_OK", numErrors=0, isSpinning=True)
        self._count_failures()

    def spin_down(self, slot: str) -> None:
        self.named(self.slots, slot)["isSpinning"] = False

    def spin_up(self, slot: str) -> None:
        self.named(self.slots, slot)["isSpinning"] = True

    def wake_drives(self) -> int:
        """Spin up every drive, and say how many were asleep."""
        asleep = [drive for drive in self.drives if not drive["isSpinning"]]
        for drive in asleep:
            drive["isSpinning"] = True
        return len(asleep)

    def notify(self, title: str, importance: str = "INFO", subject: str = "", description: str = "") -> Row:
        # The id is a file name with the time in seconds, which a burst would otherwise repeat.
        taken, second = {row["id"] for row in self.notifications}, int(self.now.timestamp())
        while (file_name := f"{title.replace(' ', '_')}_{second}.notify") in taken:
            second += 1
        notification = {
            "id": file_name,
            "title": title,
            "subject": subject or title,
            "description": description,
            "importance": importance,
            "link": None,
            "type": "UNREAD",
            "timestamp": iso(self.now.replace(microsecond=0)),
        }
        self.notifications.insert(0, notification)
        return notification

    def start_parity_check(self, action: str = "check P") -> None:
        """Start a check, or with an action such as "recon D2" a rebuild, which the API shows in the same way."""
        self.vars["mdResyncAction"] = action
        self.parity_check = {"status": "RUNNING", "date": iso(self.now), "duration": 0, "progress": 0, "speed": "0"}
        self.vars["sbSyncErrs"] = 0
        for slot in self.protected_slots:
            slot["isSpinning"] = True

    def finish_parity_check(self, errors: int = 0) -> None:
        seconds = max(1, int((self.now - datetime.fromisoformat(self.parity_check["date"])).total_seconds()))
        self.parity_check.update(status="COMPLETED", duration=seconds)
        self.vars.update(sbSyncErrs=errors, mdResyncAction="check P")
        speed = str(self.parity_kib * 1024 // seconds)
        # The log is dated by the end of a check, the status by its start.
        logged = {"date": iso(self.now), "duration": seconds, "speed": speed, "status": "COMPLETED", "errors": errors}
        self.parity_history = [logged, *(self.parity_history or [])]

    def add_past_check(self, started: datetime, took: timedelta, errors: int) -> None:
        now, self.now = self.now, started.replace(microsecond=0)
        self.start_parity_check()
        self.now += took
        self.finish_parity_check(errors)
        self.now = now

    @property
    def parity_kib(self) -> int:
        return max((int(slot["size"]) for slot in self.protected_slots), default=0)

    def _restart_containers(self) -> None:
        for container in self.containers:
            if container["state"] == "RUNNING":
                container["since"] = self.now

    def _count_failures(self) -> None:
        statuses = [slot["status"] for slot in self.protected_slots]
        disabled = 1 + sum("DSBL" in status for status in statuses)
        self.vars.update(mdNumDisabled=disabled, mdNumInvalid=disabled, mdNumMissing=statuses.count("DISK_NP_MISSING"))
