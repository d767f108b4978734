"""The state of one simulated UniFi site, and the methods that change it and log the change."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from simulator.unifi.event_log import Event, EventLog, EventType
from simulator.unifi.fake_ids import external_id, object_id, renumbered

type Row = dict[str, Any]

# Values of a device's `state`.
OFFLINE = 0
ONLINE = 1
# For each WAN's key in the gateway's row, the name that its network goes by.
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
    # "na" is 5 GHz, and "ng" is 2.4 GHz.
    radio: str = "na"
    bytes_per_second: int = 2_000


@dataclass
class Connection:
    """One unbroken connection of a client. Times are Unix seconds; `associated_at` moves when it roams."""

    since: int
    associated_at: int
    roams: int = 0


@dataclass
class Site:
    """One site's rows, in the vendor's shape. Tests may edit them freely.

    Counters and other readings are not stored: the console adds them when it answers. The methods act at `now`, which
    the console moves to its own time whenever it answers for the site.
    """

    # `name` is the site's name in paths, such as "default". `desc` is the one that people see.
    name: str
    desc: str
    now: datetime
    id: str = ""
    devices: list[Row] = field(default_factory=list)
    # Every known client, connected or not.
    users: list[Row] = field(default_factory=list)
    networks: list[Row] = field(default_factory=list)
    wlans: list[Row] = field(default_factory=list)
    port_forwards: list[Row] = field(default_factory=list)
    # Both by client MAC. Only a connected client has a connection.
    links: dict[str, Link] = field(default_factory=dict)
    connections: dict[str, Connection] = field(default_factory=dict)
    # All other rows, by the part of their route that follows the site's name, such as "rest/routing" or "nat".
    collections: defaultdict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    log: EventLog = field(default_factory=EventLog)
    # When the first WAN went down, in Unix seconds, for as long as it is down.
    failed_over_at: int | None = None
    # After the upgrade to Network 11, the old id of each new one.
    former_ids: dict[str, str] = field(default_factory=dict)
    # The airtime in percent that others use, by access point MAC and channel.
    interference: dict[tuple[str, int], int] = field(default_factory=dict)
    # For each device that has restarted, by MAC: the Unix second of its first start.
    first_boots: dict[str, int] = field(default_factory=dict)
    # A version that the console installs before its next answer.
    pending_version: str | None = None
    # The id that the site began with. Its other ids and its secrets are derived from it.
    seed: str = field(init=False)
    # The site's id in the Integration API.
    external_id: str = field(init=False)

    def __post_init__(self) -> None:
        if not self.id:
            self.id = object_id("site", self.name)
        self.seed = self.id
        self.external_id = _DEFAULT_SITE_UUID if self.name == "default" else external_id(self.id)

    @property
    def timestamp(self) -> int:
        """The site's `now` in Unix seconds."""
        return int(self.now.timestamp())

    @property
    def milliseconds(self) -> int:
        """The site's `now` in Unix milliseconds."""
        return int(self.now.timestamp() * 1_000)

    @property
    def gateway(self) -> Row:
        """The gateway's row, or an empty row if the site has none."""
        return next((device for device in self.devices if "wan1" in device), {})

    @property
    def active_wan(self) -> str | None:
        """The WAN in use, "wan1" or "wan2", or None if the site has no internet."""
        gateway = self.gateway
        if gateway.get("state") == OFFLINE:
            return None
        return next((key for key in WAN_GROUPS if self.has_internet(key)), None)

    def has_internet(self, wan: str) -> bool:
        """Return whether wan1 or wan2 has a link and reaches the internet."""
        gateway = self.gateway
        is_offline = gateway.get("last_wan_status", {}).get(WAN_GROUPS[wan]) == "offline"
        return bool(gateway.get(wan, {}).get("up")) and not is_offline

    def new_id(self, *words: object) -> str:
        """Return an `_id` in the form that the site's database uses. The same words give the same id."""
        plain = object_id(self.seed, *words)
        # A site has `former_ids` only after the upgrade to Network 11, whose ids are UUIDs.
        return renumbered(plain) if self.former_ids else plain

    @staticmethod
    def named(rows: list[Row], name: str) -> Row:
        """Return the row with that name or host name."""
        for row in rows:
            if name in (row.get("name"), row.get("hostname")):
                return row
        raise LookupError(f"No row is named {name!r}.")

    def clients_of(self, device_mac: str) -> list[str]:
        """Return the MACs of the clients that are connected to a device."""
        return [mac for mac in self.connections if self.links[mac].device_mac == device_mac]

    def connect(self, mac: str) -> None:
        """Connect a client, with its counters at zero. A client that is connected stays as it is."""
        if mac not in self.links:
            raise LookupError(f"Client {mac} has no entry in links to say where it attaches.")
        if mac in self.connections:
            return
        self.connections[mac] = Connection(since=self.timestamp, associated_at=self.timestamp)
        event_type = EventType.WIRELESS_CONNECTED if self.links[mac].wlan_id else EventType.WIRED_CONNECTED
        self.record_client(event_type, mac)

    def disconnect(self, mac: str) -> None:
        """Disconnect a client, if it is connected."""
        connection = self.connections.pop(mac, None)
        if connection is None:
            return
        _find_by_mac(self.users, mac).update(last_seen=self.timestamp, disconnect_timestamp=self.timestamp)
        link = self.links[mac]
        duration = max(0, self.timestamp - connection.since)
        event_type = EventType.WIRELESS_DISCONNECTED if link.wlan_id else EventType.WIRED_DISCONNECTED
        self.record_client(event_type, mac, duration=duration, bytes=duration * link.bytes_per_second)

    def roam(self, mac: str, access_point_mac: str) -> None:
        """Move a client to an access point. A client that is not connected will attach there next time."""
        link = self.links[mac]
        previous_mac = link.device_mac
        link.device_mac = access_point_mac
        connection = self.connections.get(mac)
        if connection is None or previous_mac == access_point_mac:
            return
        connection.associated_at = self.timestamp
        connection.roams += 1
        self.record_client(
            EventType.ROAMED,
            mac,
            device_from=self._device_reference(previous_mac),
            device_to=self._device_reference(access_point_mac),
        )

    def power_off(self, device_mac: str) -> list[str]:
        """Take a device offline, and return the clients that dropped with it."""
        dropped = self.clients_of(device_mac)
        for mac in dropped:
            self.disconnect(mac)
        device = _find_by_mac(self.devices, device_mac)
        if device.get("state") != OFFLINE:
            self.record_device(EventType.DEVICE_LOST, device_mac)
        device.update(state=OFFLINE, last_seen=self.timestamp, disconnected_at=self.timestamp)
        return dropped

    def power_on(self, device_mac: str) -> None:
        """Start a device. Its clients do not reconnect by themselves."""
        device = _find_by_mac(self.devices, device_mac)
        if device.get("state") == OFFLINE:
            self.record_device(EventType.DEVICE_BACK, device_mac)
        self.first_boots.setdefault(device_mac, device.get("startup_timestamp", self.timestamp))
        device.update(state=ONLINE, startup_timestamp=self.timestamp, connected_at=self.timestamp)

    def reboot(self, device_mac: str) -> None:
        """Restart a device in no time, and reconnect its clients.

        That resets its counters and its clients', except for an access point's byte totals: `device_rows` counts those
        from its first start.
        """
        dropped = self.power_off(device_mac)
        self.power_on(device_mac)
        for mac in dropped:
            self.connect(mac)

    def fail_over(self) -> None:
        """Take the first WAN down, so that the second takes over."""
        self._set_first_wan(up=False)

    def fail_back(self) -> None:
        """Bring the first WAN back into use."""
        self._set_first_wan(up=True)

    def set_internet(self, wan: str, *, works: bool) -> None:
        """Make the provider behind wan1 or wan2 fail or recover, while the link to its modem stays up."""
        self.gateway["last_wan_status"][WAN_GROUPS[wan]] = "online" if works else "offline"
        self._record_wan(wan, works=works)

    def change_wan_address(self, ip: str) -> None:
        """Give the first WAN, which must be the one in use, another address."""
        gateway = self.gateway
        gateway.update(ip=ip, last_wan_ip=ip)
        gateway["wan1"]["ip"] = ip
        gateway["uplink"]["ip"] = ip

    def update_controller(self, version: str) -> None:
        """Log an update of UniFi Network, which the console installs before its next answer."""
        self.pending_version = version
        self.record(EventType.CONTROLLER_UPDATED, version=version)

    def record(self, event_type: EventType, **details: Any) -> None:
        """Add an event to the log, at the site's `now`."""
        entry_id = self.new_id("log", self.milliseconds, len(self.log.events))
        self.log.add(Event(entry_id, self.milliseconds, event_type, details))

    def record_device(self, event_type: EventType, mac: str, **details: Any) -> None:
        """Log an event about a device."""
        self.record(event_type, device=self._device_reference(mac), **details)

    def record_client(self, event_type: EventType, mac: str, **details: Any) -> None:
        """Log an event about a client, naming the device, network and WLAN that it uses."""
        link = self.links[mac]
        client = _log_reference(self.users, "mac", mac, "hostname") | {"ip": link.ip}
        details["network"] = _log_reference(self.networks, "_id", link.network_id)
        if link.wlan_id:
            details |= {"wlan": _log_reference(self.wlans, "_id", link.wlan_id), "radio": link.radio}
        self.record_device(event_type, link.device_mac, client=client, **details)

    def record_threat(
        self, source_ip: str, target_ip: str, port: int, signature: str = "ET SCAN Service probe"
    ) -> None:
        """Log that the gateway blocked an intrusion attempt."""
        attempt = {"src_ip": source_ip, "dst_ip": target_ip, "dst_port": port, "signature": signature}
        self.record_device(EventType.THREAT_BLOCKED, self.gateway["mac"], **attempt)

    def record_sign_in(self, admin: str) -> None:
        """Log that an administrator signed in."""
        self.record(EventType.SIGNED_IN, admin=self._admin_reference(admin), ip=_ADMIN_IP)

    def record_edit(
        self, admin: str, collection: str, name: str, updates: dict[str, tuple[Any, Any]], *, created: bool = False
    ) -> None:
        """Log an edit without making it. `updates` gives each property's old and new value, secret or not.

        For example: record_edit("alex", "portforward", "Minecraft", {"enabled": (True, False)}). Here `collection` is
        the log's word for the sort of row, not a key of `collections`.
        """
        change_type = "CREATE" if created else "UPDATE"
        changes = []
        for key, (old, new) in deepcopy(updates).items():
            changes.append({"property": key, "type": change_type, "previous_value": old, "new_value": new})
        if created:
            event_type = EventType.CREATED
        elif len(changes) == 1:
            event_type = EventType.EDITED
        else:
            event_type = EventType.EDITED_SEVERAL
        self._record_audit(event_type, admin, collection, name, changes)

    def record_removal(self, admin: str, collection: str, name: str) -> None:
        """Log that an administrator removed a row, without removing it."""
        self._record_audit(EventType.DELETED, admin, collection, name, [])

    def _record_audit(self, event_type: EventType, admin: str, collection: str, name: str, changes: list[Row]) -> None:
        """Log what an administrator did to the named row of a collection."""
        admin_reference = self._admin_reference(admin)
        self.record(
            event_type, admin=admin_reference, ip=_ADMIN_IP, collection=collection, object=name, updates=changes
        )

    def _set_first_wan(self, *, up: bool) -> None:
        """Bring the first WAN's link up or down, and move the gateway's uplink to the WAN in use."""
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
        """Log that wan1 or wan2 has failed or recovered."""
        self.record_device(
            EventType.WAN_RESTORED if works else EventType.WAN_FAILED,
            self.gateway["mac"],
            wan_id=WAN_GROUPS[wan],
            interface=self.gateway[wan].get("ifname"),
            state="active" if works else "inactive",
        )

    def _device_reference(self, mac: str) -> Row:
        """Return how the log refers to a device."""
        return _log_reference(self.devices, "mac", mac, "ip", "model", "type")

    def _admin_reference(self, name: str) -> Row:
        """Return how the log refers to an administrator."""
        return {"id": self.new_id("admin", name), "name": name}


def _log_reference(rows: list[Row], key: str, value: str, *extra_fields: str) -> Row:
    """Return how the log refers to the row whose `key` is `value`, even if that row has been removed.

    The result is {"id": value, "name": ...}, with those of `extra_fields` that the row has.
    """
    row = next((row for row in rows if row.get(key) == value), {})
    reference = {"id": value, "name": row.get("name") or row.get("hostname") or value}
    for name in extra_fields:
        if name in row:
            reference[name] = row[name]
    return reference


def _find_by_mac(rows: list[Row], mac: str) -> Row:
    """Return the row with that MAC."""
    for row in rows:
        if row.get("mac") == mac:
            return row
    raise LookupError(f"No row has the MAC {mac}.")
