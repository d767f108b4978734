"""Each site's devices, laid out as trees of uplinks that grow from left to right."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from analysis.answers.question import Row
from analysis.query.network_state import NetworkState
from analysis.query.sql import Sql
from yesternet.report.scope import Scope

_MOST_DEVICES = 1500


class Node(NamedTuple):
    device: Row
    column: int
    line: int
    # The line of its uplink, which is one column to the left.
    parent_line: int | None
    clients: int
    has_changed: bool


@dataclass
class Picture:
    place: str
    nodes: list[Node] = field(default_factory=list)

    @property
    def offline(self) -> int:
        return sum(node.device["online"] is False for node in self.nodes)


class Topology(NamedTuple):
    pictures: list[Picture]
    sites_left_out: int


def topology_of(scope: Scope, changes: list[Row]) -> Topology:
    """Sites where something is offline or has changed come first."""
    sites = defaultdict(list)
    for device in scope.at_end("inventory", kind="device").rows:
        sites[device["controller"], device["site"]].append(device)
    moment = NetworkState(scope.context, scope.window.end)
    clients = Counter(moment.view("client", "controller, site, connected_to_key", Sql("online")))
    changed = {(row["controller"], row["site"], row["key"]) for row in changes if row["kind"] == "device"}
    pictures = [
        Picture(
            scope.context.place_name(devices[0]),
            [
                Node(
                    device, column, line, parent_line, clients[*site, device["key"]], (*site, device["key"]) in changed
                )
                for device, column, line, parent_line in _laid_out(devices)
            ],
        )
        for site, devices in sites.items()
    ]
    pictures.sort(key=lambda one: (not one.offline, not any(node.has_changed for node in one.nodes), one.place))
    kept, room = [], _MOST_DEVICES
    for picture in pictures:
        if room > 0:
            kept.append(picture)
            room -= len(picture.nodes)
    return Topology(kept, len(pictures) - len(kept))


def _laid_out(devices: list[Row]) -> list[tuple[Row, int, int, int | None]]:
    """A device shares a line with its first child. Uplinks can form a loop, which is cut where it is entered."""
    keys, children = {device["key"] for device in devices}, defaultdict(list)
    for device in devices:
        children[device["uplink_key"]].append(device)
    roots = sorted(devices, key=lambda device: (device["uplink_key"] in keys, device["type"] != "gateway"))
    waiting: list[tuple[Row, int, int | None]] = [(device, 0, None) for device in reversed(roots)]
    placed: dict[str, tuple[Row, int, int, int | None]] = {}
    line = 0
    while waiting:
        device, column, parent_line = waiting.pop()
        if device["key"] not in placed:
            placed[device["key"]] = device, column, line, parent_line
            below = [child for child in children[device["key"]] if child["key"] not in placed]
            waiting += [(child, column + 1, line) for child in reversed(below)]
            line += not below
    return list(placed.values())
