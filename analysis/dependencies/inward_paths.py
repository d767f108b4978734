"""Rows of the view `exposure`, gathered into one path for each opening and carried on to containers and VMs."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.spans import intersect
from analysis.firewall.engine.traffic import services_of
from analysis.query.address_spaces import may_join
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql
from analysis.text.letter_case import fold

_PUBLISHED = re.compile(r"(?:.*:)?([0-9-]+)->[0-9-]+/(\w+)")
_KVM = "52:54:00"


class Host(NamedTuple):
    controller: str
    kind: str
    key: str
    name: str
    online: bool
    link: str


class Workload(NamedTuple):
    item: EntityVersion
    # Why it is thought to be the one.
    basis: str


@dataclass
class InwardPath:
    opening: Opening
    hosts: list[Host] = field(default_factory=list)
    workloads: list[Workload] = field(default_factory=list)

    @property
    def is_ambiguous(self) -> bool:
        return any(host.link == "ambiguous" for host in self.hosts)


def paths(state: NetworkState, where: Sql) -> list[InwardPath]:
    columns = ", ".join([*Opening._fields, "host_controller, host_kind, host_key, host, host_online, link"])
    found: dict[Opening, InwardPath] = {}
    for row in state.view("exposure", columns, where):
        opening = Opening(*row[: len(Opening._fields)])
        path = found.setdefault(opening, InwardPath(opening))
        if row[-1]:
            path.hosts.append(Host(*row[len(Opening._fields) :]))
    state.kinds_read.update(("port_forward", "nat_rule", "client", "device"))
    state.preload(["container", "vm"])
    for path in found.values():
        path.workloads = [workload for host in path.hosts for workload in _workloads(state, path.opening, host)]
    return list(found.values())


def vms_behind(state: NetworkState, client_key: str, client_name: str, controller: str) -> list[EntityVersion]:
    """The API tells nothing of a VM's addresses, so all that can be matched is its name and KVM's MAC prefix."""
    return [
        vm
        for vm in state.all("vm")
        if client_key.startswith(_KVM)
        and may_join(state.context.snapshot, controller, vm.controller)
        and _plain(vm.name) == _plain(client_name)
    ]


def _workloads(state: NetworkState, opening: Opening, host: Host) -> list[Workload]:
    containers = [container for container in state.all("container") if container.controller == host.controller]
    if host.kind == "container":
        return [Workload(container, "its own address") for container in containers if container.key == host.key]
    if host.kind == "client":
        return [Workload(vm, "likely, by name") for vm in vms_behind(state, host.key, host.name, host.controller)]

    def listens(services: list[str]) -> bool:
        return any(intersect(services_of(service) or (), opening.inside_service) for service in services)

    published = [
        Workload(container, "publishes the port")
        for container in containers
        if listens(
            [f"{found[2]}/{found[1]}" for port in container["ports"] or () if (found := _PUBLISHED.fullmatch(port))]
        )
        or (container["network"] == "host" and listens(container["exposed_ports"] or []))
    ]
    # On the host's network a container lists no ports.
    silent = [one for one in containers if one["network"] == "host" and not one["exposed_ports"]]
    namesakes = [
        Workload(one, "likely, by name: on the host's network")
        for one in silent
        if _plain(one.name) in _plain(opening.name)
    ]
    return (
        published
        or namesakes
        or [Workload(one, "possibly: on the host's network") for one in silent if one["state"] == "running"]
    )


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))
