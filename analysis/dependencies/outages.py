"""What goes down with a switch, an access point, a port, a server or a client."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from analysis.dependencies.inward_paths import paths
from analysis.dependencies.relation import Relation
from analysis.query.address_spaces import may_join
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql, has_fields, in_

MACHINES = ("device", "client", "container")


def own_site(item: EntityVersion) -> Sql:
    """Return a condition for the things in the same site."""
    return Sql("controller = ? AND site = ?", [item.controller, item.site])


def same_space(state: NetworkState, item: EntityVersion) -> Sql:
    """Where its address means this thing: its own site, and whatever else in its group is not another site."""
    snapshot = state.context.snapshot
    group = [name for name in snapshot.controller_types if may_join(snapshot, item.controller, name)]
    sites = [f"{item.controller}/{item.site}"] if item.site else _sites_of(state, item)
    sites = [site for site in sites if site.partition("/")[0] not in snapshot.same_as.keys() - {item.controller}]
    whole = [name for name in group if not state.context.vendor(name).sites_are_networks or not sites]
    return Sql(
        "(list_contains(?::VARCHAR[], controller) OR list_contains(?::VARCHAR[], controller || '/' || site))",
        [whole, sites],
    )


def _sites_of(state: NetworkState, server: EntityVersion) -> list[str]:
    """Return each controller/site that has seen the server's MAC."""
    seen = state.view("address_holder", "seen_in", Sql("controller = ? AND kind = 'device'", [server.controller]))
    return (seen[0][0] if seen else None) or []


def outage(state: NetworkState, item: EntityVersion) -> list[Relation]:
    """Return what goes down with a machine or a VM."""
    attached = list(_attached(state, item, None)) if item.kind == "device" and item.site else []
    found = attached + _hosted_and_published(state, item, [item, *(one.item for one in attached)])
    if item.kind == "device" and item.site and not attached:
        found += _last_attached(state, item, None)
    return found


def port_outage(state: NetworkState, device: EntityVersion, ports: Collection[int]) -> list[Relation]:
    """Return what hangs on some of a device's ports."""
    attached = list(_attached(state, device, ports))
    if not attached:
        return _last_attached(state, device, ports)
    return attached + _hosted_and_published(state, device, [one.item for one in attached])


def _attached(state: NetworkState, root: EntityVersion, ports: Collection[int] | None) -> Iterator[Relation]:
    """Yield the devices below one, and the clients on any of them. None is every port, and Wi-Fi too."""
    children = defaultdict(list)
    for device in state.select(["device"], own_site(root)):
        if device["online"] is not False:
            children[device["uplink"]].append(device)
    names = {root.key: root.name}
    parents = [root]
    for parent in parents:
        for device in children[parent.key]:
            is_on_another_port = parent is root and ports is not None and device["uplink_port"] not in ports
            if device.key not in names and not is_on_another_port:
                names[device.key] = device.name
                parents.append(device)
                detail = f"port {device['uplink_port']}" if device["uplink_port"] else None
                yield Relation(device, "goes down", parent.name, detail)
    where = own_site(root).and_("online").and_(in_("(fields->>'connected_to')", list(names)))
    for client in state.select(["client"], where):
        if ports is None or client["connected_to"] != root.key or client["port"] in ports:
            yield Relation(client, "goes down", names[client["connected_to"]], _attachment(client))


def _last_attached(state: NetworkState, root: EntityVersion, ports: Collection[int] | None) -> list[Relation]:
    """Return the offline devices and clients that were on it last."""
    where = own_site(root).and_("NOT online").and_("coalesce(fields->>'uplink', fields->>'connected_to') = ?", root.key)
    return [
        Relation(machine, "last used", root.name, "offline")
        for machine in state.select(["device", "client"], where)
        if ports is None or (machine["uplink_port"] or machine["port"]) in ports
    ]


def _attachment(client: EntityVersion) -> str | None:
    if client["port"]:
        return f"port {client['port']}"
    return None if client["wired"] else "on Wi-Fi"


def _hosted_and_published(state: NetworkState, origin: EntityVersion, down: list[EntityVersion]) -> list[Relation]:
    """Return the servers among the machines that are down, what they run, and the forwards that lead to any of it."""
    state.preload(["container", "vm"])
    space = same_space(state, origin)
    hosted = list(_hosted(state, space, down))
    return hosted + published_by(state, space, [*down, *(one.item for one in hosted)])


def _hosted(state: NetworkState, space: Sql, down: list[EntityVersion]) -> Iterator[Relation]:
    for server in state.select(["device"], space.and_(has_fields(type="server"))):
        twins = [one for one in down if one.kind != "container" and one["mac"] and one["mac"] == server["mac"]]
        doubt = None if twins else "by its address alone"
        if not twins and (namesakes := [one for one in down if one["ip"] and one["ip"] == server["ip"]]):
            twins = [] if _sites_of(state, server) else namesakes
        if twins:
            yield Relation(server, "goes down", twins[0].name, doubt)
            for workload in running_on(state, server.controller):
                yield Relation(workload, "goes down", server.name, doubt)


def running_on(state: NetworkState, controller: str) -> list[EntityVersion]:
    """Return a server's running containers and VMs."""
    state.preload(["container", "vm"])
    workloads = (*state.all("container"), *state.all("vm"))
    return [one for one in workloads if one.controller == controller and one["state"] == "running"]


def published_by(state: NetworkState, space: Sql, down: list[EntityVersion]) -> list[Relation]:
    """Return the forwards and NAT rules that lead to any of these machines, or through a gateway among them."""
    keys = {(one.controller, one.key) for one in down}
    gateways = {(one.controller, one.site): one.name for one in down if one.get("type") == "gateway"}
    lost = {}
    for path in paths(state, space.and_("enabled")):
        opening = path.opening
        causes = [host.name for host in path.hosts if (host.controller, host.key) in keys]
        causes += [one.item.name for one in path.workloads if (one.item.controller, one.item.key) in keys]
        if gateway := gateways.get((opening.controller, opening.site)):
            causes.append(gateway)
        if causes:
            detail = f"public port {opening.public_ports or 'any'}"
            if path.is_ambiguous:
                detail += ", ambiguous"
            lost[opening.controller, opening.site, opening.key] = causes[-1], detail
    rules = state.select(["port_forward", "nat_rule"], in_("key", {key for _, _, key in lost}))
    return [
        Relation(rule, "goes down", *cause)
        for rule in rules
        if (cause := lost.get((rule.controller, rule.site, rule.key)))
    ]
