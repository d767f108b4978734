"""What goes down with a switch, an access point, a server or a client."""

from collections.abc import Iterator

from store.asking.moment import Item, Moment
from store.asking.question import Row
from store.asking.selection import Sql, among, has
from store.relations.exposed import paths

MACHINES = ("device", "client", "container")


def relation_row(item: Item, relation: str, through: str | None, detail: str | None = None) -> Row:
    identity = {name: getattr(item, name) or None for name in ("controller", "site", "kind", "key", "name")}
    details = filter(None, [detail, "disabled" if item["enabled"] is False else None])
    return identity | {"relation": relation, "through": through or None, "detail": ", ".join(details) or None}


def same_space(moment: Moment, item: Item) -> Sql:
    """Where its address means this thing: its own site, and whatever else in its group is not another site."""
    snapshot = moment.context.snapshot
    group = [name for name, own in snapshot.address_groups.items() if own == snapshot.address_groups[item.controller]]
    sites = [f"{item.controller}/{item.site}"] if item.site else _sites_of(moment, item)
    whole = [name for name in group if snapshot.products[name] != "unifi" or not sites]
    return Sql(
        "(list_contains(?::VARCHAR[], controller) OR list_contains(?::VARCHAR[], controller || '/' || site))",
        [whole, sites],
    )


def _sites_of(moment: Moment, server: Item) -> list[str]:
    """Those that have seen its MAC."""
    seen = moment.view("address_holder", "seen_in", Sql("controller = ? AND kind = 'device'", [server.controller]))
    return (seen[0][0] if seen else None) or []


def outage(moment: Moment, item: Item) -> Iterator[Row]:
    if item.kind not in MACHINES:
        return
    down = [item]
    if item.kind == "device" and item.site:
        site = Sql("controller = ? AND site = ?", [item.controller, item.site])
        devices = moment.some(["device"], site)
        for parent in down:
            for device in devices:
                if (
                    device["uplink"] == parent.key
                    and device.key not in {one.key for one in down}
                    and device["online"] is not False
                ):
                    down.append(device)
                    yield relation_row(
                        device, "goes down", parent.name, device["uplink_port"] and f"port {device['uplink_port']}"
                    )
        names = {device.key: device.name for device in down}
        attached = site.also("online").meeting(among("(fields->>'connected_to')", list(names)))
        for client in moment.some(["client"], attached):
            down.append(client)
            yield relation_row(
                client,
                "goes down",
                names[client["connected_to"]],
                f"port {client['port']}" if client["port"] else None if client["wired"] else "on Wi-Fi",
            )
    moment.preload(["container", "vm"])
    space = same_space(moment, item)
    servers = moment.some(["device"], space.also(has(type="server")))
    for server in servers:
        twins = [one for one in down if one.kind != "container" and one["mac"] and one["mac"] == server["mac"]]
        doubt = None if twins else "by its address alone"
        if not twins and (namesakes := [one for one in down if one["ip"] and one["ip"] == server["ip"]]):
            twins = [] if _sites_of(moment, server) else namesakes
        if twins:
            down.append(server)
            yield relation_row(server, "goes down", twins[0].name, doubt)
            for workload in (*moment.all("container"), *moment.all("vm")):
                if workload.controller == server.controller and workload["state"] == "running":
                    down.append(workload)
                    yield relation_row(workload, "goes down", server.name, doubt)
    keys = {(one.controller, one.key) for one in down}
    for path in paths(moment, space.also("enabled")):
        opening = path.opening
        hit = [host.name for host in path.hosts if (host.controller, host.key) in keys]
        hit += [one.item.name for one in path.workloads if (one.item.controller, one.item.key) in keys]
        hit += [item.name] * (item["type"] == "gateway" and opening[:2] == (item.controller, item.site))
        if hit:
            detail = f"public port {opening.public_ports or 'any'}" + ", ambiguous" * path.is_ambiguous
            identity = {name: getattr(opening, name) for name in ("controller", "site", "kind", "key", "name")}
            yield identity | {"relation": "goes down", "through": hit[-1], "detail": detail}
