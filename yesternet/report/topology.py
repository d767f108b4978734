"""The section Topology: each site's devices, laid out as trees of uplinks that grow from left to right."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from analysis.answers.answer import Row
from analysis.changes.change import Change
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql
from analysis.questions import QUESTIONS
from yesternet.report.scope import Scope

# No further site is drawn once the page has this many devices.
_MAX_DEVICES = 1500


class Position(NamedTuple):
    """Where a device is drawn, on a grid whose first column and first line are 0."""

    column: int
    line: int
    # The line of its uplink, which is one column to the left. None at the root of a tree.
    parent_line: int | None


class Node(NamedTuple):
    """One device in a picture."""

    device: Row
    position: Position
    # How many clients are online through it.
    client_count: int
    has_changed: bool


@dataclass
class Picture:
    """The devices of one site."""

    place: str
    nodes: list[Node]

    @property
    def offline_count(self) -> int:
        """How many of the devices are known to be offline."""
        return sum(1 for node in self.nodes if node.device["online"] is False)

    @property
    def has_changes(self) -> bool:
        """Whether any of the devices changed in the report's window."""
        return any(node.has_changed for node in self.nodes)


class Topology(NamedTuple):
    """What the section shows."""

    pictures: list[Picture]
    sites_left_out: int


class _PendingDevice(NamedTuple):
    """A device that is yet to be given its line."""

    device: Row
    column: int
    parent_line: int | None


def topology_of(scope: Scope, changes: list[Change]) -> Topology:
    """Return a picture of each site at the end of the window. Those with an offline or a changed device come first."""
    devices_by_site = defaultdict(list)
    for device in _devices_at_end(scope):
        devices_by_site[device["controller"], device["site"]].append(device)

    # The counts and the set below both know a device as (controller, site, key).
    state = NetworkState(scope.context, scope.window.end)
    client_counts = Counter(state.view_rows("client", "controller, site, connected_to_key", Sql("online")))
    changed_devices = {(change.controller, change.site, change.key) for change in changes if change.kind == "device"}

    pictures = []
    for (controller, site), devices in devices_by_site.items():
        nodes = []
        for device, position in _lay_out(devices):
            identity = (controller, site, device["key"])
            nodes.append(Node(device, position, client_counts[identity], has_changed=identity in changed_devices))
        pictures.append(Picture(scope.context.place_name({"controller": controller, "site": site}), nodes))
    pictures.sort(key=lambda picture: (picture.offline_count == 0, not picture.has_changes, picture.place))

    shown = _pictures_that_fit(pictures)
    return Topology(shown, sites_left_out=len(pictures) - len(shown))


def _devices_at_end(scope: Scope) -> list[Row]:
    """Return the devices as they were at the end of the window, in the order in which inventory lists them."""
    arguments = {"kind": "device", "controller": scope.controller, "site": scope.site}
    if scope.window.end:
        arguments["at"] = scope.window.end.isoformat()
    return QUESTIONS["inventory"].ask_or_explain(scope.context, arguments).rows


def _pictures_that_fit(pictures: list[Picture]) -> list[Picture]:
    """Return the first pictures, up to and including the one with which the page has enough devices."""
    shown = []
    device_count = 0
    for picture in pictures:
        shown.append(picture)
        device_count += len(picture.nodes)
        if device_count >= _MAX_DEVICES:
            break
    return shown


def _lay_out(devices: list[Row]) -> list[tuple[Row, Position]]:
    """Return each of a site's devices with its position, depth first. A device shares a line with its first child.

    A device's children are those whose `uplink_key` is its `key`. Each is one column to the right of it.
    """
    keys = {device["key"] for device in devices}
    children = defaultdict(list)
    for device in devices:
        children[device["uplink_key"]].append(device)

    # Trees start at the devices that have no uplink here, and at a gateway first. But uplinks can form a loop, which
    # no such tree reaches. So every other device is tried as a root too, and a loop is cut where it is entered.
    roots = sorted(devices, key=lambda device: (device["uplink_key"] in keys, device["type"] != "gateway"))
    stack = [_PendingDevice(device, column=0, parent_line=None) for device in reversed(roots)]
    placed = []
    placed_keys = set()
    line = 0
    while stack:
        device, column, parent_line = stack.pop()
        if device["key"] in placed_keys:
            continue
        placed.append((device, Position(column, line, parent_line)))
        placed_keys.add(device["key"])
        unplaced_children = [child for child in children[device["key"]] if child["key"] not in placed_keys]
        stack += [_PendingDevice(child, column + 1, line) for child in reversed(unplaced_children)]
        if not unplaced_children:
            line += 1
    return placed
