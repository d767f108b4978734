"""The array, its drives and its shares as the API shows them at one moment.

A slot is a named place for a drive, such as "disk1" or "cache". `rows.slot_row` shows its fields.
"""

from datetime import datetime, timedelta

from graphql import GraphQLError

from simulator.unraid.machine import PARITY_CHECK_DURATION, Machine, Row
from simulator.unraid.noise import wave

# A slot's size is that of its partition, which is this much smaller than the drive.
_UNPARTITIONED_BYTES = 53_248
_MAX_ARRAY_SLOTS = 30
_INTERFACE_BY_TRANSPORT = {"ata": "SATA", "nvme": "PCIE", "usb": "USB"}


def array(machine: Machine, now: datetime) -> Row:
    """Return the root field `array`."""
    if not machine.is_loaded:
        raise GraphQLError("Attempt to get Array Data, but state was not loaded")
    slots = _slot_rows(machine, now)
    disks = _of_type(slots, "DATA")
    boot_devices = _of_type(slots, "FLASH", "BOOT")
    kilobytes = {
        "total": _sum_of_field(disks, "fsSize"),
        "used": _sum_of_field(disks, "fsUsed"),
        "free": _sum_of_field(disks, "fsFree"),
    }
    counts = {"total": _MAX_ARRAY_SLOTS, "used": len(disks), "free": _MAX_ARRAY_SLOTS - len(disks)}
    return {
        "state": machine.array_state,
        "capacity": {"kilobytes": _as_text(kilobytes), "disks": _as_text(counts)},
        "parityCheckStatus": _parity_check_status(machine, now),
        "parities": _of_type(slots, "PARITY"),
        "disks": disks,
        "caches": _of_type(slots, "CACHE"),
        "boot": boot_devices[0] if boot_devices else None,
        "bootDevices": boot_devices,
    }


def parity_history(machine: Machine) -> list[Row]:
    """Return the root field `parityHistory`."""
    if machine.parity_history is None:
        raise GraphQLError("Parity history file not found: /boot/config/parity-checks.log")
    if not machine.parity_history:
        # The API reads an empty file as one failed check.
        return [{"speed": "Unavailable", "status": "FAILED", "errors": 0}]
    return machine.parity_history


def shares(machine: Machine, now: datetime) -> list[Row]:
    """Return the root field `shares`, which is empty unless the array's filesystems are mounted."""
    if not machine.is_loaded or not machine.is_serving:
        return []
    slots = _slot_rows(machine, now)
    rows = []
    for share in machine.shares:
        # A share's figures are those of the pool or disks under it.
        share_slots = _slots_of_share(share, slots)
        # A share is a folder, which cannot be seen while all that holds it is unmounted.
        if share_slots and all(slot["name"] in machine.unmountable for slot in share_slots):
            continue
        sizes = {"size": 0, "used": _sum_of_field(share_slots, "fsUsed"), "free": _sum_of_field(share_slots, "fsFree")}
        rows.append({"id": f"share/{share['name']}", **sizes, **share})
    # An exported disk is listed as a share that has no id.
    for slot in _of_type(slots, "DATA"):
        if slot["exportable"]:
            rows.append({"name": slot["name"], "size": slot["fsSize"], "free": slot["fsFree"]})
    return rows


def _slots_of_share(share: Row, slots: list[Row]) -> list[Row]:
    """Return the slots that hold a share: its pool, or else the data disks that it may use.

    An empty `include` allows every disk that is not in `exclude`.
    """
    if pool := share.get("pool"):
        return [slot for slot in slots if slot["name"] == pool]
    disks = [slot for slot in _of_type(slots, "DATA") if slot["name"] not in share["exclude"]]
    if share["include"]:
        return [slot for slot in disks if slot["name"] in share["include"]]
    return disks


def physical_disk(drive: Row, now: datetime) -> Row:
    """Return a drive as the root field `disks` shows it.

    `drive` is a slot or an unassigned drive. Its id is `<model>_<serial>`, and its size is in KiB.
    """
    model, _, serial = drive["id"].rpartition("_")
    size = drive["size"] * 1024
    is_nvme = drive["transport"] == "nvme"
    if drive["rotational"]:
        drive_type = "HD"
    elif is_nvme:
        drive_type = "NVMe"
    else:
        drive_type = "SSD"
    partitions = []
    if drive.get("fsType"):
        suffix = "p1" if is_nvme else "1"
        partitions.append({"name": drive["device"] + suffix, "size": size, "fsType": drive["fsType"].upper()})
    return {
        "id": serial,
        "serialNum": serial,
        "device": f"/dev/{drive['device']}",
        "name": model.replace("_", " "),
        "vendor": drive["vendor"],
        "type": drive_type,
        "size": size + _UNPARTITIONED_BYTES,
        "firmwareRevision": drive["firmwareRevision"],
        "interfaceType": _INTERFACE_BY_TRANSPORT.get(drive["transport"], "UNKNOWN"),
        "smartStatus": drive["smartStatus"],
        "temperature": temperature(drive, now),
        # Always false, as in the real API, which looks for the drive among the slots by the wrong sort of id.
        "isSpinning": False,
        "partitions": partitions,
    }


def temperature(drive: Row, now: datetime) -> int | None:
    """Return a drive's temperature in degrees Celsius, or None if it is asleep or has no sensor."""
    if drive["temp"] is None or not drive["isSpinning"]:
        return None
    return int(drive["temp"]) + round(3 * wave(drive["id"], now))


def _slot_rows(machine: Machine, now: datetime) -> list[Row]:
    """Return the slots with their readings. One whose drive is missing is left out, unless it is a boot slot."""
    rows = []
    for slot in machine.slots:
        if slot["device"] or slot["type"] == "BOOT":
            readings = {"temp": temperature(slot, now), "numReads": 0, "numWrites": 0}
            rows.append(slot | _filesystem_sizes(machine, slot, now) | readings)
    return rows


def _of_type(slots: list[Row], *types: str) -> list[Row]:
    """Return the slots of any of these types."""
    return [slot for slot in slots if slot["type"] in types]


def _filesystem_sizes(machine: Machine, slot: Row, now: datetime) -> Row:
    """Return the sizes in kB of a slot's filesystem, which fills over time. A pool's use also wanders.

    The result is laid over the slot's row, so a field that it omits keeps its stored value. The sizes are None if there
    is no filesystem or the array is stopped, and 0 if the array is started but the filesystem is not mounted. The flash
    drive's sizes do not depend on the array.
    """
    if slot["fsSize"] is None or not (machine.is_started or slot["type"] == "FLASH"):
        return {"fsSize": None, "fsUsed": None, "fsFree": None}
    if slot["type"] in ("DATA", "CACHE") and not machine.is_mounted(slot):
        return {"fsSize": 0, "fsUsed": 0, "fsFree": 0}
    hours = (now - machine.filling_since) / timedelta(hours=1)
    used = slot["fsUsed"] + machine.fill_kb_per_hour.get(slot["name"], 0) * hours
    if slot["type"] == "CACHE":
        used *= 1 + 0.1 * wave(slot["name"], now)
    used = min(max(round(used), 0), slot["fsSize"])
    return {"fsUsed": used, "fsFree": slot["fsSize"] - used}


def _parity_check_status(machine: Machine, now: datetime) -> Row:
    """Return the status of the latest parity check, with its progress if it is running."""
    check = machine.parity_check
    if check["status"] != "RUNNING":
        return check
    elapsed = max(now - datetime.fromisoformat(check["date"]), timedelta())
    mib_per_second = machine.parity_kib / 1024 / PARITY_CHECK_DURATION.total_seconds() * (1 + 0.1 * wave("parity", now))
    return check | {
        "duration": int(elapsed.total_seconds()),
        "progress": min(99, int(100 * elapsed / PARITY_CHECK_DURATION)),
        "speed": str(round(mib_per_second)),
    }


def _sum_of_field(slots: list[Row], name: str) -> int:
    """Return the sum of a field over slots, some of which may have None there."""
    return sum(slot[name] or 0 for slot in slots)


def _as_text(numbers: dict[str, int]) -> dict[str, str]:
    """Return the numbers as strings, which is how the API gives capacities."""
    return {name: str(number) for name, number in numbers.items()}
