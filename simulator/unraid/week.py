"""Seven scripted days of the home's server: drives that sleep, wake and fill, and a few incidents."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from random import Random

from simulator.script import ScriptedWeek
from simulator.unraid.home import container, port, tower, vm
from simulator.unraid.machine import PARITY_CHECK_TIME, Machine, digest

Action = Callable[[Machine], None]


class Week(ScriptedWeek[Machine]):
    def __init__(self, end: datetime) -> None:
        super().__init__(end)
        # A day's head start leaves each drive as the routine has it when the week begins.
        eve = self.start - timedelta(days=1)
        self.machine = tower(eve)
        _add_workloads(self.machine)
        _set_fill(self.machine, self.end)
        _slow_the_checks(self.machine, self.end)
        incidents = [(self.end - before, action) for before, action in _INCIDENTS]
        self.load_script(self.machine, [*_routine(eve, self.end), *incidents])


def _add_workloads(machine: Machine) -> None:
    started = machine.booted + timedelta(hours=2)
    syncthing = container("syncthing", "lscr.io/linuxserver/syncthing:latest", "bridge", started, "172.17.0.4")
    machine.containers += [
        # The gateway's DHCP pool starts at .6, so the first of these fixed addresses is safe and the second is not.
        container("unbound", "mvance/unbound:latest", "br0", started, "192.168.1.5") | {"autoStartOrder": 4},
        container("pihole-2", "pihole/pihole:latest", "br0", started, "192.168.1.150")
        | {"autoStartOrder": 3, "health": "healthy"},
        syncthing | {"autoStart": False, "autoStartWait": None, "ports": [port(8384, 8384)]},
    ]
    machine.vms.append(vm("Ubuntu Dev", "RUNNING"))


# Gigabytes written each hour, and free when the week ends: disk1 is full 21 days later, and the array 100.
_FILL = {"disk1": (2, 1_008), "disk2": (0, 1_104), "disk3": (1, 5_088)}


def _set_fill(machine: Machine, end: datetime) -> None:
    hours = (end - machine.filling_since) // timedelta(hours=1)
    for name, (hourly, free) in _FILL.items():
        slot = machine.named(machine.slots, name)
        slot["fsUsed"] = slot["fsSize"] - (free + hourly * hours) * 10**6
        machine.fill_kb_per_hour[name] = hourly * 10**6


def _slow_the_checks(machine: Machine, end: datetime) -> None:
    """Monthly checks, each slower than the last, which lead up to the week's own."""
    machine.parity_history = []
    for days, hours_less, errors in ((123, 4, 0), (93, 3, 0), (63, 2, 3), (33, 1, 0)):
        machine.add_past_check(end - timedelta(days=days), PARITY_CHECK_TIME - timedelta(hours=hours_less), errors)


# Hours of the UTC day between which a drive spins: the mover at night, backups at noon, films in the evening.
_BUSY_HOURS = {
    "parity": ((4, 5.5), (12, 13.5)),
    "disk1": ((19, 23),),
    "disk2": ((12, 13.5), (20, 22)),
    "disk3": ((4, 5.5), (17, 23.5)),
}


def _routine(start: datetime, end: datetime) -> Iterator[tuple[datetime, Action]]:
    rng = Random(0)
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    while midnight <= end:
        for slot, periods in _BUSY_HOURS.items():
            for period in periods:
                for hour, step in zip(period, (_wake, _rest), strict=True):
                    moment = midnight + timedelta(hours=hour, minutes=rng.randint(-15, 15))
                    if start <= moment <= end:
                        yield moment, partial(step, slot)
        midnight += timedelta(days=1)


def _wake(slot: str, machine: Machine) -> None:
    machine.spin_up(slot)


def _rest(slot: str, machine: Machine) -> None:
    if machine.parity_check["status"] != "RUNNING":
        machine.spin_down(slot)


def _reboot(machine: Machine) -> None:
    machine.reboot()
    # Both were started by hand, and nobody does so again.
    machine.stop_container("syncthing")
    machine.named(machine.vms, "Ubuntu Dev")["state"] = "SHUTOFF"


def _warm_up(machine: Machine) -> None:
    machine.named(machine.slots, "disk3")["temp"] += 1


def _start_check(machine: Machine) -> None:
    machine.start_parity_check()
    machine.notify("Unraid Parity-Check", "INFO", "Notice [TOWER] - Parity-Check started")


def _finish_check(machine: Machine) -> None:
    machine.finish_parity_check()
    machine.notify("Unraid Parity-Check", "INFO", "Notice [TOWER] - Parity-Check finished (0 errors)")


def _update_plex(machine: Machine) -> None:
    machine.update_container("plex", f"sha256:{digest('plex', 'updated')}")


def _fail_reads(machine: Machine) -> None:
    machine.spin_up("disk2")
    disk = machine.named(machine.slots, "disk2")
    disk["numErrors"] += 14
    description = f"Disk 2 - {disk['id']} ({disk['device']}) (errors {disk['numErrors']})"
    machine.notify("Unraid array errors", "WARNING", "Warning [TOWER] - array has errors", description)


_INCIDENTS: tuple[tuple[timedelta, Action], ...] = (
    *((timedelta(days=days, hours=12), _warm_up) for days in range(7)),
    (timedelta(days=5, minutes=20), _reboot),
    (timedelta(days=3), _start_check),
    (timedelta(days=3) - PARITY_CHECK_TIME, _finish_check),
    (timedelta(hours=16), _update_plex),
    (timedelta(hours=5), _fail_reads),
)
