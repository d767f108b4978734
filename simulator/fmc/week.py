"""Seven scripted days of the office: two changes that are deployed, and one that is not."""

from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from simulator.fmc.estate import Estate
from simulator.fmc.office import office
from simulator.fmc.rows import address, condition, port


class Week:
    def __init__(self, end: datetime) -> None:
        # In UTC, so that a change of daylight saving time moves no offset.
        self.end = end.astimezone(UTC)
        self.start = self.end - timedelta(days=7)
        self.estate = office(self.start)
        self._script = deque((self.end - before, action) for before, action in _STEPS)

    def advance(self, to: datetime) -> None:
        """Apply every step up to and including `to` that has not happened yet."""
        while self._script and self._script[0][0] <= to:
            self.estate.now, action = self._script.popleft()
            action(self.estate)
        self.estate.now = max(self.estate.now, to)


def _admit_vendor(estate: Estate) -> None:
    estate.insert_rule(
        "Corporate",
        4,
        "vendor-to-db",
        "alice",
        sourceNetworks=condition(address("198.51.100.0/24")),
        destinationNetworks=condition(estate.named("networkgroups", "db-servers")),
        destinationPorts=condition(port(6, "5432")),
    )


def _add_database(estate: Estate) -> None:
    estate.add_host("db-reporting", "10.10.10.7", "bob")
    estate.add_member("db-servers", "db-reporting", "bob")


_STEPS: tuple[tuple[timedelta, Callable[[Estate], object]], ...] = (
    (timedelta(days=4), lambda estate: estate.edit("hosts", "web-1", "bob", value="10.10.20.11")),
    (timedelta(days=4, minutes=-20), lambda estate: estate.deploy("bob")),
    (timedelta(hours=18), _admit_vendor),
    (timedelta(hours=17, minutes=40), lambda estate: estate.deploy("alice")),
    (timedelta(hours=6), _add_database),
)
