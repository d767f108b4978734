"""What one site holds, and the things that can happen to it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from simulator.unifi.invented import object_id

Row = dict[str, Any]

OFFLINE = 0
ONLINE = 1


@dataclass
class Link:
    """Where a client attaches when it is connected: a port, or else a WLAN on one radio."""

    device_mac: str
    network_id: str
    ip: str
    port: int | None = None
    wlan_id: str | None = None
    radio: str = "na"
    bytes_per_second: int = 2_000


@dataclass
class Connection:
    """One unbroken stay of a client. Times are Unix seconds."""

    since: int
    associated_at: int
    roams: int = 0


@dataclass
class Site:
    """Rows in the vendor's shape, free to edit; the console adds whatever ticks.

    The methods act at `now`, which a console moves to its own time whenever it answers for the site.
    `links` and `connections` are keyed by client MAC.
    """

    name: str
    desc: str
    now: datetime
    id: str = ""
    devices: list[Row] = field(default_factory=list)
    users: list[Row] = field(default_factory=list)
    networks: list[Row] = field(default_factory=list)
    wlans: list[Row] = field(default_factory=list)
    port_forwards: list[Row] = field(default_factory=list)
    links: dict[str, Link] = field(default_factory=dict)
    connections: dict[str, Connection] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.id = self.id or object_id("site", self.name)

    @property
    def timestamp(self) -> int:
        return int(self.now.timestamp())

    @staticmethod
    def named(rows: list[Row], name: str) -> Row:
        """The row with that name or host name."""
        for row in rows:
            if name in (row.get("name"), row.get("hostname")):
                return row
        raise LookupError(f"No row is named {name!r}.")

    def clients_of(self, device_mac: str) -> list[str]:
        return [mac for mac in self.connections if self.links[mac].device_mac == device_mac]

    def connect(self, mac: str) -> None:
        """Start a stay, with counters at zero. A connected client stays as it is."""
        if mac not in self.links:
            raise LookupError(f"Client {mac} has no entry in links to say where it attaches.")
        self.connections.setdefault(mac, Connection(self.timestamp, self.timestamp))

    def disconnect(self, mac: str) -> None:
        if self.connections.pop(mac, None):
            _with_mac(self.users, mac).update(last_seen=self.timestamp, disconnect_timestamp=self.timestamp)

    def roam(self, mac: str, access_point_mac: str) -> None:
        link, connection = self.links[mac], self.connections.get(mac)
        if connection and link.device_mac != access_point_mac:
            connection.associated_at = self.timestamp
            connection.roams += 1
        link.device_mac = access_point_mac

    def power_off(self, device_mac: str) -> list[str]:
        """Take a device offline, and return the clients that dropped with it."""
        dropped = self.clients_of(device_mac)
        for mac in dropped:
            self.disconnect(mac)
        device = _with_mac(self.devices, device_mac)
        device.update(state=OFFLINE, last_seen=self.timestamp, disconnected_at=self.timestamp)
        return dropped

    def power_on(self, device_mac: str) -> None:
        device = _with_mac(self.devices, device_mac)
        device.update(state=ONLINE, startup_timestamp=self.timestamp, connected_at=self.timestamp)

    def reboot(self, device_mac: str) -> None:
        """Restart a device in no time, which resets its counters and its clients'."""
        dropped = self.power_off(device_mac)
        self.power_on(device_mac)
        for mac in dropped:
            self.connect(mac)


def _with_mac(rows: list[Row], mac: str) -> Row:
    for row in rows:
        if row.get("mac") == mac:
            return row
    raise LookupError(f"No row has the MAC {mac}.")
