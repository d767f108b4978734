"""Follows each opening to the machine that holds its inside address, and on to the container or VM that listens.

An opening is a port forward or an inward NAT rule. A workload is a container or a VM.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.services import parse_services
from analysis.firewall.engine.spans import intersect
from analysis.query.address_spaces import may_join
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql
from analysis.text.letter_case import fold

# A port that a container publishes, such as 8080->80/tcp or 10.0.0.2:8080->80/tcp.
_PUBLISHED_PORT = re.compile(r"(?:.*:)?(?P<host_ports>[0-9-]+)->[0-9-]+/(?P<protocol>\w+)")
_KVM_MAC_PREFIX = "52:54:00"
# The columns of the view `exposure` that fill a `Host`, in the order of its fields.
_HOST_COLUMNS = ("host_controller", "host_kind", "host_key", "host", "host_online", "link")


class Host(NamedTuple):
    """A machine that holds the inside address of an opening."""

    controller: str
    kind: str
    key: str
    name: str
    online: bool
    # How the view matched it to the address. It is "ambiguous" if another machine could be meant.
    link: str


class Workload(NamedTuple):
    """A container or VM at the end of a path."""

    entity: EntityVersion
    # Why it is thought to be the one.
    basis: str


@dataclass
class InwardPath:
    """An opening, with the machines and the containers or VMs that it leads to."""

    opening: Opening
    hosts: list[Host] = field(default_factory=list)
    workloads: list[Workload] = field(default_factory=list)

    @property
    def is_ambiguous(self) -> bool:
        """Whether the inside address could be that of more than one machine."""
        return any(host.link == "ambiguous" for host in self.hosts)


def find_inward_paths(state: NetworkState, where: Sql) -> list[InwardPath]:
    """Return a path for each opening that meets `where`: the opening, its hosts, and the containers or VMs on those.

    A host is a machine that holds the opening's inside address. `where` is a condition on the view `exposure`, which
    has a row for each opening and host.
    """
    columns = [*Opening._fields, *_HOST_COLUMNS]
    paths_by_opening: dict[Opening, InwardPath] = {}
    for values in state.view_rows("exposure", ", ".join(columns), where):
        row = dict(zip(columns, values, strict=True))
        opening = Opening._make(row[column] for column in Opening._fields)
        path = paths_by_opening.setdefault(opening, InwardPath(opening))
        # `link` says how the host was matched to the inside address. If no machine holds that address, the opening
        # still has one row, with no link.
        if row["link"]:
            path.hosts.append(Host._make(row[column] for column in _HOST_COLUMNS))
    # The view is made from these kinds. Noting them lets the answer say how fresh its data is.
    state.kinds_read.update(("port_forward", "nat_rule", "client", "device"))
    state.preload(["container", "vm"])
    for path in paths_by_opening.values():
        for host in path.hosts:
            path.workloads += _workloads_on(state, host, path.opening)
    return list(paths_by_opening.values())


def _workloads_on(state: NetworkState, host: Host, opening: Opening) -> list[Workload]:
    """Return the containers or VMs that an opening reaches at one host, which is a container, a client or a server."""
    if host.kind == "client":
        return [Workload(vm, "likely, by name") for vm in _vms_seen_as(state, host)]
    containers = [container for container in state.entities_of("container") if container.controller == host.controller]
    if host.kind == "container":
        return [Workload(container, "its own address") for container in containers if container.key == host.key]
    return _containers_listening(containers, opening)


def _vms_seen_as(state: NetworkState, client: Host) -> list[EntityVersion]:
    """Return the VMs that a client may be.

    A server tells nothing of a VM's addresses, so all that can be matched is its name and KVM's MAC prefix.
    """
    if not client.key.startswith(_KVM_MAC_PREFIX):
        return []
    namesakes = [vm for vm in state.entities_of("vm") if _comparable(vm.name) == _comparable(client.name)]
    return [vm for vm in namesakes if may_join(state.context.snapshot, client.controller, vm.controller)]


def _containers_listening(containers: list[EntityVersion], opening: Opening) -> list[Workload]:
    """Return those of a server's containers that listen on an opening's inside port or, failing that, may do so.

    The first of three groups that is not empty is returned: those known to listen on the port; those on the host's
    network that declare no ports and whose name is part of the opening's; and all running ones on the host's network
    that declare no ports.
    """
    publishing = [container for container in containers if _listens_for(container, opening)]
    if publishing:
        return [Workload(container, "publishes the port") for container in publishing]

    # On the host's network, a container can listen on any port without declaring it.
    on_host_network = [container for container in containers if container["network"] == "host"]
    undeclared = [container for container in on_host_network if not container["exposed_ports"]]
    namesakes = [container for container in undeclared if _comparable(container.name) in _comparable(opening.name)]
    if namesakes:
        return [Workload(container, "likely, by name: on the host's network") for container in namesakes]
    running = [container for container in undeclared if container["state"] == "running"]
    return [Workload(container, "possibly: on the host's network") for container in running]


def _listens_for(container: EntityVersion, opening: Opening) -> bool:
    """Return whether a container is known to listen, at its server's address, on an opening's inside port."""
    services = []
    # A published port is like 8080->80/tcp, where 8080 is the port at the server's address.
    for port in container["ports"] or ():
        if published := _PUBLISHED_PORT.fullmatch(port):
            services.append(f"{published['protocol']}/{published['host_ports']}")
    # On the host's network nothing is mapped: the ports that the container declares are the server's own.
    if container["network"] == "host":
        services += container["exposed_ports"] or []
    return any(intersect(parse_services(service) or (), opening.inside_service) for service in services)


def _comparable(name: str) -> str:
    """Return a name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", fold(name))
