"""What one site holds, and the things that can happen to it."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from simulator.unifi.event_log import Happening, Log, What
from simulator.unifi.fake_ids import external_id, object_id, renumbered

Row = dict[str, Any]

OFFLINE = 0
ONLINE = 1
WAN_GROUPS = {"wan1": "WAN", "wan2": "WAN2"}

# Unrelated consoles really do share this id.
_DEFAULT_SITE_UUID = "88f7af54-98f8-306a-a1c7-c9349722b1f6"
_ADMIN_IP = "192.168.1.113"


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
    `links` and `connections` are keyed by client MAC, and `collections` by the path after the site's prefix.
    `seed` is the id the site began with, and `former_ids` leads from a renumbered id to the old one.
    `interference` is the airtime in percent that others use, by access point MAC and channel.
    `first_boots` has the time at which each device that has restarted first started.
    `pending_version` is a release that the console installs before its next answer.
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
    collections: defaultdict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    log: Log = field(default_factory=Log)
    failed_over_at: int | None = None
    former_ids: dict[str, str] = field(default_factory=dict)
    interference: dict[tuple[str, int], int] = field(default_factory=dict)
    first_boots: dict[str, int] = field(default_factory=dict)
    pending_version: str | None = None
    seed: str = field(init=False)
    external_id: str = field(init=False)

    def __post_init__(self) -> None:
        self.id = self.seed = self.id or object_id("site", self.name)
        self.external_id = _DEFAULT_SITE_UUID if self.name == "default" else external_id(self.id)

    @property
    def timestamp(self) -> int:
        return int(self.now.timestamp())

    @property
    def milliseconds(self) -> int:
        return int(self.now.timestamp() * 1_000)

    @property
    def gateway(self) -> Row:
        """Empty if the site has none."""
        return next((device for device in self.devices if "wan1" in device), {})

    @property
    def active_wan(self) -> str | None:
        """The key of the gateway's row for the WAN in use."""
        gateway = self.gateway
        if gateway.get("state") == OFFLINE:
            return None
        return next((key for key in WAN_GROUPS if self.has_internet(key)), None)

    def has_internet(self, wan: str) -> bool:
        """Whether the line with this key in the gateway's row has a link and gets through."""
        gateway = self.gateway
        is_offline = gateway.get("last_wan_status", {}).get(WAN_GROUPS[wan]) == "offline"
        return bool(gateway.get(wan, {}).get("up")) and not is_offline

    def new_id(self, *words: object) -> str:
        """An `_id` in the form that the site's database uses."""
        plain = object_id(self.seed, *words)
        return renumbered(plain) if self.former_ids else plain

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
        if mac not in self.connections:
            self.connections[mac] = Connection(self.timestamp, self.timestamp)
            self.record_client(What.WIRELESS_CONNECTED if self.links[mac].wlan_id else What.WIRED_CONNECTED, mac)

    def disconnect(self, mac: str) -> None:
        if connection := self.connections.pop(mac, None):
            _with_mac(self.users, mac).update(last_seen=self.timestamp, disconnect_timestamp=self.timestamp)
            link, duration = self.links[mac], max(0, self.timestamp - connection.since)
            what = What.WIRELESS_DISCONNECTED if link.wlan_id else What.WIRED_DISCONNECTED
            self.record_client(what, mac, duration=duration, bytes=duration * link.bytes_per_second)

    def roam(self, mac: str, access_point_mac: str) -> None:
        link, connection = self.links[mac], self.connections.get(mac)
        left, link.device_mac = link.device_mac, access_point_mac
        if connection and left != access_point_mac:
            connection.associated_at = self.timestamp
            connection.roams += 1
            self.record_client(
                What.ROAMED, mac, device_from=self._device(left), device_to=self._device(access_point_mac)
            )

    def power_off(self, device_mac: str) -> list[str]:
        """Take a device offline, and return the clients that dropped with it."""
        dropped = self.clients_of(device_mac)
        for mac in dropped:
            self.disconnect(mac)
        device = _with_mac(self.devices, device_mac)
        if device.get("state") != OFFLINE:
            self.record_device(What.DEVICE_LOST, device_mac)
        device.update(state=OFFLINE, last_seen=self.timestamp, disconnected_at=self.timestamp)
        return dropped

    def power_on(self, device_mac: str) -> None:
        device = _with_mac(self.devices, device_mac)
        if device.get("state") == OFFLINE:
            self.record_device(What.DEVICE_BACK, device_mac)
        self.first_boots.setdefault(device_mac, device.get("startup_timestamp", self.timestamp))
        device.update(state=ONLINE, startup_timestamp=self.timestamp, connected_at=self.timestamp)

    def reboot(self, device_mac: str) -> None:
        """Restart a device in no time, which resets its counters and its clients', but not an access point's totals."""
        dropped = self.power_off(device_mac)
        self.power_on(device_mac)
        for mac in dropped:
            self.connect(mac)

    def fail_over(self) -> None:
        """The first WAN goes down and the second takes over."""
        self._set_first_wan(up=False)

    def fail_back(self) -> None:
        self._set_first_wan(up=True)

    def set_internet(self, wan: str, *, works: bool) -> None:
        """The provider behind wan1 or wan2 fails or recovers, while the link to its modem stays up."""
        self.gateway["last_wan_status"][WAN_GROUPS[wan]] = "online" if works else "offline"
        self._record_wan(wan, works=works)

    def change_wan_address(self, ip: str) -> None:
        """The first WAN, which must be the one in use, gets another lease."""
        gateway = self.gateway
        gateway.update(ip=ip, last_wan_ip=ip)
        gateway["wan1"]["ip"] = gateway["uplink"]["ip"] = ip

    def update_controller(self, version: str) -> None:
        self.pending_version = version
        self.record(What.CONTROLLER_UPDATED, version=version)

    def record(self, what: What, **details: Any) -> None:
        entry_id = self.new_id("log", self.milliseconds, len(self.log.happenings))
        self.log.add(Happening(entry_id, self.milliseconds, what, details))

    def record_device(self, what: What, mac: str, **details: Any) -> None:
        self.record(what, device=self._device(mac), **details)

    def record_client(self, what: What, mac: str, **details: Any) -> None:
        link = self.links[mac]
        client = _mention(self.users, "mac", mac, "hostname") | {"ip": link.ip}
        details["network"] = _mention(self.networks, "_id", link.network_id)
        if link.wlan_id:
            details |= {"wlan": _mention(self.wlans, "_id", link.wlan_id), "radio": link.radio}
        self.record_device(what, link.device_mac, client=client, **details)

    def record_threat(
        self, source_ip: str, target_ip: str, port: int, signature: str = "ET SCAN Service probe"
    ) -> None:
        attempt = {"src_ip": source_ip, "dst_ip": target_ip, "dst_port": port, "signature": signature}
        self.record_device(What.THREAT_BLOCKED, self.gateway["mac"], **attempt)

    def record_sign_in(self, admin: str) -> None:
        self.record(What.SIGNED_IN, admin=self._admin(admin), ip=_ADMIN_IP)

    def record_edit(
        self, admin: str, collection: str, name: str, updates: dict[str, tuple[Any, Any]], *, created: bool = False
    ) -> None:
        """Log an edit without making it. `updates` gives each property's old and new value, secret or not."""
        changes = [
            {"property": key, "type": "CREATE" if created else "UPDATE", "previous_value": old, "new_value": new}
            for key, (old, new) in deepcopy(updates).items()
        ]
        what = What.CREATED if created else What.EDITED if len(changes) == 1 else What.EDITED_SEVERAL
        self.record(what, admin=self._admin(admin), ip=_ADMIN_IP, collection=collection, object=name, updates=changes)

    def record_removal(self, admin: str, collection: str, name: str) -> None:
        self.record(
            What.DELETED, admin=self._admin(admin), ip=_ADMIN_IP, collection=collection, object=name, updates=[]
        )

    def _set_first_wan(self, *, up: bool) -> None:
        gateway = self.gateway
        if "wan2" not in gateway:
            raise LookupError("The site has no second WAN; add_second_wan gives it one.")
        if gateway["wan1"]["up"] == up:
            return
        gateway["wan1"]["up"] = up
        gateway["last_wan_status"]["WAN"] = "online" if up else "offline"
        active = gateway["wan1" if up else "wan2"]
        gateway.update(ip=active["ip"], last_wan_ip=active["ip"])
        gateway["uplink"].update(ip=active["ip"], name=active["name"])
        self.failed_over_at = None if up else self.timestamp
        self._record_wan("wan1", works=up)

    def _record_wan(self, wan: str, *, works: bool) -> None:
        what, interface = What.WAN_RESTORED if works else What.WAN_FAILED, self.gateway[wan].get("ifname")
        details = {"wan_id": WAN_GROUPS[wan], "interface": interface, "state": "active" if works else "inactive"}
        self.record_device(what, self.gateway["mac"], **details)

    def _device(self, mac: str) -> Row:
        return _mention(self.devices, "mac", mac, "ip", "model", "type")

    def _admin(self, name: str) -> Row:
        return {"id": self.new_id("admin", name), "name": name}


def _mention(rows: list[Row], key: str, value: str, *fields: str) -> Row:
    """How the log refers to a row, which may have been edited away."""
    row = next((row for row in rows if row.get(key) == value), {})
    name = row.get("name") or row.get("hostname") or value
    return {"id": value, "name": name, **{field: row[field] for field in fields if field in row}}


def _with_mac(rows: list[Row], mac: str) -> Row:
    for row in rows:
        if row.get("mac") == mac:
            return row
    raise LookupError(f"No row has the MAC {mac}.")
