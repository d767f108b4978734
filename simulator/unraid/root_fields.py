"""The values of the root fields of Unraid's GraphQL API, such as `info`, `array` and `docker`."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from graphql import GraphQLError

from simulator.unraid import notifications, storage
from simulator.unraid.docker import docker
from simulator.unraid.machine import Machine, Row, iso_time
from simulator.unraid.noise import wave
from simulator.unraid.schema import Release, parse_release

# What the API fills in for a UPS that says nothing.
_PLACEHOLDER_UPS = {
    "id": "ups1",
    "name": "My UPS",
    "model": "APC Back-UPS Pro 1500",
    "status": "COMMLOST",
    "battery": {"chargeLevel": 100, "estimatedRuntime": 3_600, "health": "Good"},
    "power": {"loadPercentage": 25, "inputVoltage": 120.5, "outputVoltage": 120.5},
}


@dataclass(frozen=True)
class RootFields:
    """The root fields of one server at one moment.

    `scan_drives` is called wherever the real API would scan the drives, which wakes those that are asleep.
    """

    machine: Machine
    now: datetime
    version: str
    scan_drives: Callable[[], None]

    @property
    def release(self) -> Release:
        """The API's version as numbers that can be compared."""
        return parse_release(self.version)

    def fields(self) -> Row:
        """Return each root field's value by name. A value that is a function runs only if a query selects it."""
        machine = self.machine
        now = self.now
        return {
            "info": self._info,
            "metrics": self._metrics,
            "vars": self._vars,
            "registration": machine.registration,
            # Its guid is declared non-null and never filled, so a query that selects it gets an error.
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
            # The only mutation among these.
            "archiveNotification": lambda id: notifications.archive(machine, _without_prefix(id)),
        }

    def _info(self) -> Row:
        """Return `info`: hardware, versions and network interfaces."""
        machine = self.machine
        core = {"unraid": machine.os_version if machine.is_loaded else "unknown", "api": self.version}
        minor_version, _, _ = machine.os_version.rpartition(".")
        os = {
            "hostname": machine.hostname,
            "release": f"{minor_version} x86_64",
            # Despite its name, this is the time of the boot.
            "uptime": iso_time(machine.booted),
        }
        return machine.info | {
            "time": iso_time(self.now),
            "versions": {"id": "info/versions", "core": core},
            "os": machine.info.get("os", {}) | os,
            "networkInterfaces": machine.interfaces,
            "primaryNetwork": machine.interfaces[0] if machine.interfaces else None,
        }

    def _metrics(self) -> Row:
        """Return `metrics`: the use of CPU and memory, and temperatures."""
        total = self.machine.memory_bytes
        percent = 41 + 6 * wave("memory", self.now)
        is_checking = self.machine.parity_check["status"] == "RUNNING"
        memory = {
            "total": total,
            # Counts the page cache, which takes nearly all that is left.
            "used": total * 96 // 100,
            "available": round(total * (100 - percent) / 100),
            "percentTotal": percent,
            "swapTotal": 0,
            "swapUsed": 0,
        }
        usual_cpu_percent = 24 if is_checking else 12
        cpu = {"percentTotal": usual_cpu_percent + 9 * wave("cpu", self.now)}
        return {"cpu": cpu, "memory": memory, "temperature": self._temperatures}

    def _temperatures(self) -> Row:
        """Return the drives' temperatures. Reading them wakes every drive."""
        disks = [disk for disk in self._disks() if disk["temperature"]]
        return {"sensors": [{"name": disk["name"], "current": {"value": disk["temperature"]}} for disk in disks]}

    def _vars(self) -> Row:
        """Return `vars`: the server's settings and counts. On 4.30.0 and 4.30.1, reading it wakes every drive."""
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
            # The next three are declared as a 32-bit Int, which holds neither a large drive's KiB nor NaN.
            # They are left that way, so that a query that selects them gets the real API's errors.
            "mdResyncSize": machine.parity_kib,
            "mdResync": machine.parity_kib if machine.parity_check["status"] == "RUNNING" else 0,
            "cacheNumDevices": math.nan,
            "mdNumDisks": sum(1 for slot in machine.protected_slots if slot["device"]),
            "fsNumMounted": sum(1 for slot in machine.filesystem_slots if machine.is_mounted(slot)),
            "fsNumUnmountable": len(machine.unmountable) if machine.is_serving else 0,
        }
        return derived | machine.vars

    def _disks(self) -> list[Row]:
        """Return `disks`: every physical drive. Reading it wakes them all."""
        self.scan_drives()
        return [storage.physical_disk(drive, self.now) for drive in self.machine.drives]

    def _disk(self, id: str) -> Row:
        """Return `disk`: the drive with that id. Reading it wakes every drive."""
        for disk in self._disks():
            if disk["id"] == _without_prefix(id):
                return disk
        raise GraphQLError(f"Disk with id {_without_prefix(id)} not found")

    def _assignable_disks(self) -> list[Row]:
        """Return `assignableDisks`: the unassigned drives. If there are any, reading it wakes every drive."""
        drives = self.machine.unassigned
        if drives:
            self.scan_drives()
        return [storage.physical_disk(drive, self.now) | {"serialNum": drive["id"]} for drive in drives]

    def _boot_context(self) -> Row:
        """Return `internalBootContext`, which includes the assignable disks."""
        return {"arrayStopped": not self.machine.is_started, "assignableDisks": self._assignable_disks()}

    def _domains(self) -> list[Row]:
        """Return the virtual machines, or raise the API's error if they are not available."""
        if not self.machine.vms_on or not self.machine.is_serving:
            raise GraphQLError("Failed to retrieve VM domains: VMs are not available")
        return self.machine.vms

    def _ups_devices(self) -> list[Row]:
        """Return `upsDevices`: the one UPS, or made-up values if contact with it is lost."""
        ups = self.machine.ups
        if ups is None:
            raise GraphQLError("Failed to get UPS data: No UPS data returned from apcaccess")
        if ups["status"] == "COMMLOST":
            return [_PLACEHOLDER_UPS]
        battery = dict(ups["battery"])
        if self.release < (4, 28):
            # Older releases count in minutes, newer ones in seconds.
            battery["estimatedRuntime"] //= 60
        # The load follows the same curve as the CPU's use.
        load = ups["power"]["loadPercentage"] + round(3 * wave("cpu", self.now))
        return [ups | {"battery": battery, "power": ups["power"] | {"loadPercentage": load}}]


def _without_prefix(prefixed_id: str) -> str:
    """Return an id without the server's prefix, which the API puts before every id."""
    return re.sub(r"^[0-9a-f]{64}:", "", prefixed_id)
