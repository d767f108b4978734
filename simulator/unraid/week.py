"""Seven scripted days of the home's server: drives that sleep and wake, and a few incidents."""

from collections import deque
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random

from simulator.unraid.home import tower
from simulator.unraid.machine import PARITY_CHECK_TIME, Machine, digest

Action = Callable[[Machine], None]


class Week:
    def __init__(self, end: datetime) -> None:
        # In UTC, so that a change of daylight saving time moves no offset.
        self.end = end.astimezone(UTC)
        self.start = self.end - timedelta(days=7)
        # A day's head start leaves each drive as the routine has it when the week begins.
        eve = self.start - timedelta(days=1)
        self.machine = tower(eve)
        incidents = [(self.end - before, action) for before, action in _INCIDENTS]
        self._script = deque(sorted([*_routine(eve, self.end), *incidents], key=lambda step: step[0]))
        self.advance(self.start)

    def advance(self, to: datetime) -> None:
        """Apply every step up to and including `to` that has not happened yet."""
        while self._script and self._script[0][0] <= to:
            self.machine.now, action = self._script.popleft()
            action(self.machine)
        self.machine.now = max(self.machine.now, to)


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
    (timedelta(days=3), _start_check),
    (timedelta(days=3) - PARITY_CHECK_TIME, _finish_check),
    (timedelta(hours=16), _update_plex),
    (timedelta(hours=5), _fail_reads),
)
