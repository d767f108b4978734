"""Finds what goes down with a switch, an access point, a port, a server or a client.

An outage spreads in three steps: to the machines that are attached, to the containers and VMs of the servers among
them, and to the forwards and NAT rules that lead to any of those.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from analysis.dependencies.downstream_devices import attached_to, last_attached_to
from analysis.dependencies.exposed_hosts import InwardPath, find_inward_paths
from analysis.dependencies.relation import Relation
from analysis.dependencies.scope import in_address_space_of, sites_that_have_seen
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, has_fields, in_


class _ServerMatch(NamedTuple):
    """A machine that is down and is taken to be a server, as when a switch lists the server as a client."""

    machine: EntityVersion
    # Why it may be another machine after all.
    doubt: str | None


def machine_outage(state: NetworkState, machine: EntityVersion) -> list[Relation]:
    """Return what goes down with a machine or a VM.

    For a network device that has nothing attached now, add the offline devices and clients that last were.
    """
    # A server is of the kind device too, but it has no site.
    is_network_device = machine.kind == "device" and machine.site != ""
    if not is_network_device:
        return _hosted_and_published(state, machine, down=[machine])
    attached = attached_to(state, machine)
    down = [machine] + [relation.entity for relation in attached]
    relations = attached + _hosted_and_published(state, machine, down)
    if not attached:
        relations += last_attached_to(state, machine)
    return relations


def port_outage(state: NetworkState, device: EntityVersion, ports: Collection[int]) -> list[Relation]:
    """Return what goes down with some of a device's ports.

    If nothing is attached to them now, return instead the offline devices and clients that last were.
    """
    attached = attached_to(state, device, ports)
    if not attached:
        return last_attached_to(state, device, ports)
    down = [relation.entity for relation in attached]
    return attached + _hosted_and_published(state, device, down)


def running_workloads(state: NetworkState, controller: str) -> list[EntityVersion]:
    """Return a server's running containers and VMs."""
    state.preload(["container", "vm"])
    workloads = [*state.entities_of("container"), *state.entities_of("vm")]
    return [workload for workload in workloads if workload.controller == controller and workload["state"] == "running"]


def published_services(state: NetworkState, address_space: Sql, down: list[EntityVersion]) -> list[Relation]:
    """Return the forwards and NAT rules that lead to a machine that is down, or through a gateway that is.

    `address_space` is a condition for the sites whose rules can mean these machines by their addresses.
    """
    down_keys = {(machine.controller, machine.key) for machine in down}
    gateways = [machine for machine in down if machine.get("type") == "gateway"]
    gateway_names = {(gateway.controller, gateway.site): gateway.name for gateway in gateways}

    # By the controller, site and key of the rule: the name of what takes it down, and its public port.
    lost = {}
    for path in find_inward_paths(state, address_space.and_("enabled")):
        opening = path.opening
        cause = gateway_names.get((opening.controller, opening.site)) or _down_destination(path, down_keys)
        if cause:
            lost[opening.controller, opening.site, opening.key] = (cause, _describe_public_port(path))

    relations = []
    for rule in state.entities_where(["port_forward", "nat_rule"], in_("key", {key for _, _, key in lost})):
        if (rule.controller, rule.site, rule.key) in lost:
            cause, public_port = lost[rule.controller, rule.site, rule.key]
            relations.append(Relation(rule, "goes down", cause, public_port))
    return relations


def _hosted_and_published(state: NetworkState, origin: EntityVersion, down: list[EntityVersion]) -> list[Relation]:
    """Return the servers among the machines that are down, what they run, and the forwards that lead to any of it.

    `origin` is the machine that was asked about. It only decides in which sites to look.
    """
    address_space = in_address_space_of(state, origin)
    hosted = list(_servers_and_workloads(state, address_space, down))
    all_down = down + [relation.entity for relation in hosted]
    return hosted + published_services(state, address_space, all_down)


def _servers_and_workloads(state: NetworkState, address_space: Sql, down: list[EntityVersion]) -> Iterator[Relation]:
    """Yield each server that is one of the machines that are down, followed by its running containers and VMs.

    `address_space` is a condition for the sites in which to look. `down` may hold a server as the network client that
    it appears as. A match's `doubt` is set if it rests on the IP address alone.
    """
    for server in state.entities_where(["device"], address_space.and_(has_fields(type="server"))):
        if server_match := _find_server_among(state, server, down):
            yield Relation(server, "goes down", server_match.machine.name, server_match.doubt)
            for workload in running_workloads(state, server.controller):
                yield Relation(workload, "goes down", server.name, server_match.doubt)


def _find_server_among(state: NetworkState, server: EntityVersion, down: list[EntityVersion]) -> _ServerMatch | None:
    """Return the machine that is this server: by its MAC or, if no site has ever seen that MAC, by its address."""
    for machine in down:
        # A container can share its server's MAC, and the server does not go down with it.
        if machine.kind != "container" and server["mac"] and machine.get("mac") == server["mac"]:
            return _ServerMatch(machine, doubt=None)
    same_address = [machine for machine in down if server["ip"] and machine.get("ip") == server["ip"]]
    if same_address and not sites_that_have_seen(state, server):
        return _ServerMatch(same_address[0], doubt="by its address alone")
    return None


def _down_destination(path: InwardPath, down_keys: set[tuple[str, str]]) -> str | None:
    """Return the name of the container or VM at a path's end that is down, or else that of its host if that is.

    `down_keys` has the (controller, key) of everything that is down. Return None if the path leads to none of it.
    """
    names = [host.name for host in path.hosts if (host.controller, host.key) in down_keys]
    for workload in path.workloads:
        if (workload.entity.controller, workload.entity.key) in down_keys:
            names.append(workload.entity.name)
    # Workloads were added last, so one of them is named in preference to its host.
    return names[-1] if names else None


def _describe_public_port(path: InwardPath) -> str:
    """Return the detail of a forward or NAT rule that goes down."""
    detail = f"public port {path.opening.public_ports or 'any'}"
    if path.is_ambiguous:
        detail += ", ambiguous"
    return detail
