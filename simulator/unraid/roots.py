"""What each root field answers. A value that is a function runs only if a query selects it."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from graphql import GraphQLError

from simulator.unraid import notifications, storage
from simulator.unraid.docker import docker
from simulator.unraid.machine import Machine, Row, iso
from simulator.unraid.noise import wave
from simulator.unraid.schema import Release, release_of

# What the API fills in for a UPS that says nothing.
_MADE_UP_UPS = {
    "id": "ups1",
    "name": "My UPS",
    "model": "APC Back-UPS Pro 1500",
    "status": "COMMLOST",
    "battery": {"chargeLevel": 100, "estimatedRuntime": 3_600, "health": "Good"},
    "power": {"loadPercentage": 25, "inputVoltage": 120.5, "outputVoltage": 120.5},
}


@dataclass(frozen=True)
class Roots:
    machine: Machine
    now: datetime
    version: str
    scan_drives: Callable[[], None]

    @property
    def release(self) -> Release:
        return release_of(self.version)

    def fields(self) -> Row:
        machine, now = self.machine, self.now
        return {
            "info": self._info,
            "metrics": self._metrics,
            "vars": self._vars,
            "registration": machine.registration,
            # Its guid is declared non-null and never filled.
            "flash": {},
            "array": lambda: storage.array(machine, now),
            "parityHistory": lambda: storage.parity_history(machine),
            "shares": lambda: storage.shares(machine, now),
            "disks": self._disks,
            "disk": self._disk,
            "assignableDisks": self._assignable_disks,
            "internalBootContext": self._boot_context,
            "docker": lambda: docker(machine, now, self.release),
            "vms": {"domains": self._domains, "domain": self._domains},
            "notifications": lambda: notifications.notifications(machine),
            "installedUnraidPlugins": machine.plugins,
            "upsDevices": self._ups_devices,
            "me": lambda: machine.api_keys[0],
            "apiKeys": machine.api_keys,
            "archiveNotification": lambda id: notifications.archive(machine, _local(id)),
        }

    def _info(self) -> Row:
        machine = self.machine
        core = {"unraid": machine.os_version if machine.is_loaded else "unknown", "api": self.version}
        os = {
            "hostname": machine.hostname,
            "release": f"{machine.os_version.rpartition('.')[0]} x86_64",
            "uptime": iso(machine.booted),
        }
        return machine.info | {
            "time": iso(self.now),
            "versions": {"id": "info/versions", "core": core},
            "os": machine.info.get("os", {}) | os,
            "networkInterfaces": machine.interfaces,
            "primaryNetwork": next(iter(machine.interfaces), None),
        }

    def _metrics(self) -> Row:
        total = self.machine.memory_bytes
        percent = 41 + 6 * wave("memory", self.now)
        checking = self.machine.parity_check["status"] == "RUNNING"
        memory = {
            "total": total,
            # Counts the page cache, which takes nearly all that is left.
            "used": total * 96 // 100,
            "available": round(total * (100 - percent) / 100),
            "percentTotal": percent,
            "swapTotal": 0,
            "swapUsed": 0,
        }
        cpu = {"percentTotal": (24 if checking else 12) + 9 * wave("cpu", self.now)}
        return {"cpu": cpu, "memory": memory, "temperature": self._temperatures}

    def _temperatures(self) -> Row:
        readings = [(disk["name"], disk["temperature"]) for disk in self._disks()]
        return {"sensors": [{"name": name, "current": {"value": value}} for name, value in readings if value]}

    def _vars(self) -> Row:
        machine = self.machine
        if self.release in ((4, 30, 0), (4, 30, 1)):
            self.scan_drives()
        if not machine.is_loaded:
            return {}
        derived = {
            "name": machine.hostname,
            "version": machine.os_version,
            "flashGuid": machine.flash_guid,
            "regGuid": machine.flash_guid,
            # Declared as Int, which holds neither so many KiB nor NaN.
            "mdResyncSize": machine.parity_kib,
            "mdResync": machine.parity_kib if machine.parity_check["status"] == "RUNNING" else 0,
            "cacheNumDevices": math.nan,
            "mdNumDisks": sum(bool(slot["device"]) for slot in machine.protected_slots),
            "fsNumMounted": sum(machine.is_mounted(slot) for slot in machine.filesystem_slots),
            "fsNumUnmountable": len(machine.unmountable) if machine.is_serving else 0,
        }
        return derived | machine.vars

    def _disks(self) -> list[Row]:
        self.scan_drives()
        return [storage.physical_disk(drive, self.now) for drive in self.machine.drives]

    def _disk(self, id: str) -> Row:
        for disk in self._disks():
            if disk["id"] == _local(id):
                return disk
        raise GraphQLError(f"Disk with id {_local(id)} not found")

    def _assignable_disks(self) -> list[Row]:
        drives = self.machine.unassigned
        if drives:
            self.scan_drives()
        return [storage.physical_disk(drive, self.now) | {"serialNum": drive["id"]} for drive in drives]

    def _boot_context(self) -> Row:
        return {"arrayStopped": not self.machine.is_started, "assignableDisks": self._assignable_disks()}

    def _domains(self) -> list[Row]:
        if not self.machine.vms_on or not self.machine.is_serving:
            raise GraphQLError("Failed to retrieve VM domains: VMs are not available")
        return self.machine.vms

    def _ups_devices(self) -> list[Row]:
        ups = self.machine.ups
        if ups is None:
            raise GraphQLError("Failed to get UPS data: No UPS data returned from apcaccess")
        if ups["status"] == "COMMLOST":
            return [_MADE_UP_UPS]
        seconds = ups["battery"]["estimatedRuntime"]
        battery = ups["battery"] | {"estimatedRuntime": seconds // 60 if self.release < (4, 28) else seconds}
        load = ups["power"]["loadPercentage"] + round(3 * wave("cpu", self.now))
        return [ups | {"battery": battery, "power": ups["power"] | {"loadPercentage": load}}]


def _local(prefixed_id: str) -> str:
    return re.sub(r"^[0-9a-f]{64}:", "", prefixed_id)
