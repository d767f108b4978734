"""Seven scripted days of the home's server: drives that sleep, wake and fill, and a few incidents."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from random import Random

from simulator.scripted_week import ScriptedWeek, Step
from simulator.unraid.example_server import tower
from simulator.unraid.machine import PARITY_CHECK_DURATION, Machine, digest
from simulator.unraid.rows import container_row, port_row, vm_row


class Week(ScriptedWeek[Machine]):
    """The example server through seven scripted days. `advance` moves `machine` through them."""

    def __init__(self, end: datetime) -> None:
        super().__init__(end)
        # A day's head start leaves each drive as the routine has it when the week begins.
        day_before = self.start - timedelta(days=1)
        self.machine = tower(day_before)
        _add_workloads(self.machine)
        _set_fill(self.machine, self.end)
        _add_slowing_checks(self.machine, self.end)
        incidents = [Step(self.end - before_end, action) for before_end, action in _INCIDENTS]
        self.load_script(self.machine, [*_routine(day_before, self.end), *incidents])


def _add_workloads(machine: Machine) -> None:
    """Add three containers and a virtual machine to those that the server always has."""
    started = machine.booted + timedelta(hours=2)
    # The gateway's DHCP pool starts at .6, so unbound's fixed address is safe, but pihole-2's could be leased out.
    unbound = container_row("unbound", "mvance/unbound:latest", "br0", started, "192.168.1.5")
    unbound.update(autoStartOrder=4)
    pihole = container_row("pihole-2", "pihole/pihole:latest", "br0", started, "192.168.1.150")
    pihole.update(autoStartOrder=3, health="healthy")
    syncthing = container_row("syncthing", "lscr.io/linuxserver/syncthing:latest", "bridge", started, "172.17.0.4")
    syncthing.update(autoStart=False, autoStartWait=None, ports=[port_row(8384, 8384)])
    machine.containers += [unbound, pihole, syncthing]
    machine.vms.append(vm_row("Ubuntu Dev", "RUNNING"))


# By slot: (GB written each hour, GB free when the week ends). At these rates disk1 is full 21 days after the week, and
# the whole array 100 days after it.
_FILL = {"disk1": (2, 1_008), "disk2": (0, 1_104), "disk3": (1, 5_088)}


def _set_fill(machine: Machine, end: datetime) -> None:
    """Set how full each data disk is and how fast it fills, so that it ends the week as `_FILL` says."""
    hours = (end - machine.filling_since) // timedelta(hours=1)
    # `free_gb` is what is left at `end`. Slots count in kB, of which a GB has 10**6.
    for name, (gb_per_hour, free_gb) in _FILL.items():
        slot = machine.named(machine.slots, name)
        slot["fsUsed"] = slot["fsSize"] - (free_gb + gb_per_hour * hours) * 10**6
        machine.fill_kb_per_hour[name] = gb_per_hour * 10**6


def _add_slowing_checks(machine: Machine, end: datetime) -> None:
    """Replace the parity history with monthly checks, each slower than the last, before the week's own."""
    machine.parity_history = []
    for days_before_end, hours_quicker, errors in ((123, 4, 0), (93, 3, 0), (63, 2, 3), (33, 1, 0)):
        machine.add_past_check(
            end - timedelta(days=days_before_end), PARITY_CHECK_DURATION - timedelta(hours=hours_quicker), errors
        )


# Hours of the UTC day between which a drive spins: the mover at night, backups at noon, films in the evening.
_BUSY_HOURS = {
    "parity": ((4, 5.5), (12, 13.5)),
    "disk1": ((19, 23),),
    "disk2": ((12, 13.5), (20, 22)),
    "disk3": ((4, 5.5), (17, 23.5)),
}


def _routine(start: datetime, end: datetime) -> Iterator[Step[Machine]]:
    """Yield the steps that spin drives up and down between two times, each up to 15 minutes early or late."""
    rng = Random(0)
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    while midnight <= end:
        for hour, action in _daily_actions():
            moment = midnight + timedelta(hours=hour, minutes=rng.randint(-15, 15))
            if start <= moment <= end:
                yield Step(moment, action)
        midnight += timedelta(days=1)


def _daily_actions() -> Iterator[tuple[float, Callable[[Machine], None]]]:
    """Yield (hour of the UTC day, action) for each spin-up and spin-down of a day."""
    for slot, periods in _BUSY_HOURS.items():
        for start_hour, end_hour in periods:
            yield start_hour, partial(_spin_up, slot)
            yield end_hour, partial(_spin_down, slot)


def _spin_up(slot: str, machine: Machine) -> None:
    """Wake the drive in the named slot."""
    machine.spin_up(slot)


def _spin_down(slot: str, machine: Machine) -> None:
    """Put the drive in the named slot to sleep, unless a parity check keeps it busy."""
    if machine.parity_check["status"] != "RUNNING":
        machine.spin_down(slot)


def _reboot(machine: Machine) -> None:
    """Restart the server, after which one container and one virtual machine stay down."""
    machine.reboot()
    # Both were started by hand, and nobody does so again.
    machine.stop_container("syncthing")
    machine.named(machine.vms, "Ubuntu Dev")["state"] = "SHUTOFF"


def _warm_disk3(machine: Machine) -> None:
    """Raise disk3's usual temperature by a degree."""
    machine.named(machine.slots, "disk3")["temp"] += 1


def _start_check(machine: Machine) -> None:
    """Start a parity check, with its notification."""
    machine.start_parity_check()
    machine.notify("Unraid Parity-Check", "INFO", "Notice [TOWER] - Parity-Check started")


def _finish_check(machine: Machine) -> None:
    """Finish the parity check, with its notification."""
    machine.finish_parity_check()
    machine.notify("Unraid Parity-Check", "INFO", "Notice [TOWER] - Parity-Check finished (0 errors)")


def _update_plex(machine: Machine) -> None:
    """Update the Plex container to a newer image."""
    machine.update_container("plex", f"sha256:{digest('plex', 'updated')}")


def _fail_reads(machine: Machine) -> None:
    """Give disk2 read errors, with a warning about them."""
    machine.spin_up("disk2")
    disk = machine.named(machine.slots, "disk2")
    disk["numErrors"] += 14
    description = f"Disk 2 - {disk['id']} ({disk['device']}) (errors {disk['numErrors']})"
    machine.notify("Unraid array errors", "WARNING", "Warning [TOWER] - array has errors", description)


# Each entry is (how long before the end of the week it happens, the incident).
_INCIDENTS: tuple[tuple[timedelta, Callable[[Machine], None]], ...] = (
    # Once every day.
    *[(timedelta(days=days, hours=12), _warm_disk3) for days in range(7)],
    (timedelta(days=5, minutes=20), _reboot),
    (timedelta(days=3), _start_check),
    (timedelta(days=3) - PARITY_CHECK_DURATION, _finish_check),
    (timedelta(hours=16), _update_plex),
    (timedelta(hours=5), _fail_reads),
)
