"""Finds the devices and clients that reach the network through a device, or through some of its ports."""

from collections import defaultdict, deque
from collections.abc import Collection

from analysis.dependencies.relation import Relation
from analysis.dependencies.scope import in_site_of
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState

# The detail of a client that is connected by radio.
ON_WIFI = "on Wi-Fi"


def attached_to(state: NetworkState, device: EntityVersion, ports: Collection[int] | None = None) -> list[Relation]:
    """Return the online devices below a device, and the online clients on it or on any of them.

    With `ports`, only what hangs on those ports of the device counts. Without, every port does, and Wi-Fi too.
    """
    devices_below = _devices_below(state, device, ports)
    device_names = {device.key: device.name} | {below.entity.key: below.entity.name for below in devices_below}
    where = in_site_of(device).and_("online").and_in("(fields->>'connected_to')", list(device_names))
    clients = []
    for client in state.entities_where(["client"], where):
        # `ports` narrows only the clients of the device itself. The devices below have been narrowed already.
        if client["connected_to"] != device.key or _is_among(client["port"], ports):
            clients.append(Relation(client, "goes down", device_names[client["connected_to"]], _connection(client)))
    return devices_below + clients


def last_attached_to(
    state: NetworkState, device: EntityVersion, ports: Collection[int] | None = None
) -> list[Relation]:
    """Return the offline devices and clients that were last connected to a device, or to these ports of it."""
    where = in_site_of(device).and_("NOT online")
    # A device has the key of what it hangs on in `uplink`, and a client in `connected_to`.
    where = where.and_(t"coalesce(fields->>'uplink', fields->>'connected_to') = {device.key}")
    relations = []
    for machine in state.entities_where(["device", "client"], where):
        port = machine["uplink_port"] if machine.kind == "device" else machine["port"]
        if _is_among(port, ports):
            relations.append(Relation(machine, "last used", device.name, "offline"))
    return relations


def _devices_below(state: NetworkState, root: EntityVersion, ports: Collection[int] | None) -> list[Relation]:
    """Return the devices whose chain of uplinks leads to these ports of `root`, nearest first.

    None for `ports` stands for all. A device that is known to be offline is left out, with all that is below it.
    """
    children_by_key = defaultdict(list)
    for device in state.entities_where(["device"], in_site_of(root)):
        if device["online"] is not False:
            children_by_key[device["uplink"]].append(device)

    relations = []
    # Uplinks can be reported in a circle, so each device is visited only once.
    visited_keys = {root.key}
    parents = deque([root])
    while parents:
        parent = parents.popleft()
        for child in children_by_key[parent.key]:
            port = child["uplink_port"]
            if child.key in visited_keys or (parent is root and not _is_among(port, ports)):
                continue
            visited_keys.add(child.key)
            parents.append(child)
            relations.append(Relation(child, "goes down", parent.name, f"port {port}" if port else None))
    return relations


def _is_among(port: int | None, ports: Collection[int] | None) -> bool:
    """Return whether a port is one of those asked about. None for `ports` stands for all."""
    return ports is None or port in ports


def _connection(client: EntityVersion) -> str | None:
    """Return how a client is connected to its device, if that is known."""
    if client["port"]:
        return f"port {client['port']}"
    return None if client["wired"] else ON_WIFI
