"""The array, its drives and its shares as the API shows them at one moment."""

from datetime import datetime, timedelta

from graphql import GraphQLError

from simulator.unraid.machine import PARITY_CHECK_TIME, Machine, Row
from simulator.unraid.noise import wave

# A slot's size is that of its partition, which is this much smaller than the drive.
_UNPARTITIONED_BYTES = 53_248
_SLOT_COUNT = 30
_INTERFACES = {"ata": "SATA", "nvme": "PCIE", "usb": "USB"}


def array(machine: Machine, now: datetime) -> Row:
    if not machine.is_loaded:
        raise GraphQLError("Attempt to get Array Data, but state was not loaded")
    slots = _slots(machine, now)
    parities, disks, caches, boots = (
        [slot for slot in slots if slot["type"] in types]
        for types in (("PARITY",), ("DATA",), ("CACHE",), ("FLASH", "BOOT"))
    )
    kilobytes = {"total": _sum(disks, "fsSize"), "used": _sum(disks, "fsUsed"), "free": _sum(disks, "fsFree")}
    counts = {"total": _SLOT_COUNT, "used": len(disks), "free": _SLOT_COUNT - len(disks)}
    return {
        "state": machine.array_state,
        "capacity": {"kilobytes": _as_text(kilobytes), "disks": _as_text(counts)},
        "parityCheckStatus": _parity_check(machine, now),
        "parities": parities,
        "disks": disks,
        "caches": caches,
        "boot": next(iter(boots), None),
        "bootDevices": boots,
    }


def parity_history(machine: Machine) -> list[Row]:
    if machine.parity_history is None:
        raise GraphQLError("Parity history file not found: /boot/config/parity-checks.log")
    return machine.parity_history or [{"speed": "Unavailable", "status": "FAILED", "errors": 0}]


def shares(machine: Machine, now: datetime) -> list[Row]:
    if not machine.is_loaded or not machine.is_serving:
        return []
    slots = _slots(machine, now)
    rows = []
    for share in machine.shares:
        # A share's figures are those of the pool or disks under it.
        if pool := share.get("pool"):
            under = [slot for slot in slots if slot["name"] == pool]
        else:
            allowed = [slot for slot in slots if slot["type"] == "DATA" and slot["name"] not in share["exclude"]]
            under = [slot for slot in allowed if not share["include"] or slot["name"] in share["include"]]
        # A share is a folder, which cannot be seen while all that holds it is unmounted.
        if under and all(slot["name"] in machine.unmountable for slot in under):
            continue
        sizes = {"size": 0, "used": _sum(under, "fsUsed"), "free": _sum(under, "fsFree")}
        rows.append({"id": f"share/{share['name']}", **sizes, **share})
    exported = [slot for slot in slots if slot["exportable"] and slot["type"] == "DATA"]
    return rows + [{"name": slot["name"], "size": slot["fsSize"], "free": slot["fsFree"]} for slot in exported]


def physical_disk(drive: Row, now: datetime) -> Row:
    model, _, serial = drive["id"].rpartition("_")
    size = drive["size"] * 1024
    is_nvme = drive["transport"] == "nvme"
    partition = {"name": drive["device"] + ("p1" if is_nvme else "1"), "size": size}
    return {
        "id": serial,
        "serialNum": serial,
        "device": f"/dev/{drive['device']}",
        "name": model.replace("_", " "),
        "vendor": drive["vendor"],
        "type": "HD" if drive["rotational"] else "NVMe" if is_nvme else "SSD",
        "size": size + _UNPARTITIONED_BYTES,
        "firmwareRevision": drive["firmwareRevision"],
        "interfaceType": _INTERFACES.get(drive["transport"], "UNKNOWN"),
        "smartStatus": drive["smartStatus"],
        "temperature": temperature(drive, now),
        # The API compares unlike ids, and so never finds a drive spinning.
        "isSpinning": False,
        "partitions": [partition | {"fsType": drive["fsType"].upper()}] if drive.get("fsType") else [],
    }


def temperature(drive: Row, now: datetime) -> int | None:
    if drive["temp"] is None or not drive["isSpinning"]:
        return None
    return int(drive["temp"]) + round(3 * wave(drive["id"], now))


def _slots(machine: Machine, now: datetime) -> list[Row]:
    return [
        slot | _filesystem(machine, slot, now) | {"temp": temperature(slot, now), "numReads": 0, "numWrites": 0}
        for slot in machine.slots
        if slot["device"] or slot["type"] == "BOOT"
    ]


def _filesystem(machine: Machine, slot: Row, now: datetime) -> Row:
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


def _parity_check(machine: Machine, now: datetime) -> Row:
    check = machine.parity_check
    if check["status"] != "RUNNING":
        return check
    elapsed = max(now - datetime.fromisoformat(check["date"]), timedelta())
    mib_per_second = machine.parity_kib / 1024 / PARITY_CHECK_TIME.total_seconds() * (1 + 0.1 * wave("parity", now))
    return check | {
        "duration": int(elapsed.total_seconds()),
        "progress": min(99, int(100 * elapsed / PARITY_CHECK_TIME)),
        "speed": str(round(mib_per_second)),
    }


def _sum(slots: list[Row], name: str) -> int:
    return sum(slot[name] or 0 for slot in slots)


def _as_text(numbers: dict[str, int]) -> dict[str, str]:
    return {name: str(number) for name, number in numbers.items()}
