"""Addresses that are contested or running out, and clients that have gone."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from analysis.checks.findings import Finding, found
from analysis.firewall.engine.spans import Spans, intersect
from analysis.firewall.engine.traffic import all_addresses
from analysis.query.address_spaces import may_join
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql, has_fields, in_
from store.periods import format_period

_NEARLY_FULL_PERCENT = 90
# Always on: connected for this share of its last week, of which this much was observed; and now gone this long.
_ALWAYS, _SHORTEST_RECORD, _GONE_AFTER = 0.95, timedelta(days=2), timedelta(days=1)


def address_conflicts(state: NetworkState) -> Iterator[Finding]:
    snapshot = state.context.snapshot
    networks = watched_networks(state)
    asked = {item.entity_id for kind in ("network", "container") for item in state.all(kind)}
    claims: dict[tuple[EntityVersion, str], list[tuple[EntityVersion, str]]] = defaultdict(list)
    on_lan = set(state.view("address_holder", "controller, key", Sql("kind = 'container'")))
    everywhere = NetworkState(state.context, state.at)
    for container in everywhere.all("container") if on_lan else ():
        if container.controller in snapshot.same_as and container.entity_id not in asked:
            continue
        address = all_addresses([container["ip"]])
        homes = [
            network
            for network, subnet in networks
            if may_join(snapshot, container.controller, network.controller) and intersect(address, subnet)
        ]
        if (container.controller, container.key) in on_lan and len(homes) == 1:
            claims[homes[0], container["ip"]].append((container, "is the address of container"))
            if intersect(address, all_addresses([homes[0]["dhcp_pool"]])):
                claims[homes[0], container["ip"]].append((homes[0], "pool"))
    reserving = everywhere.select(["client"], Sql("""contains(fields, '"fixed_ip":"')"""))
    ips = sorted({*(ip for _, ip in claims), *(client["fixed_ip"] for client in reserving)})
    holding = everywhere.select(["client", "device"], in_("ip", ips).and_("online"))
    by_site = defaultdict(list)
    for network, subnet in networks:
        by_site[network.controller, network.site].append((network, subnet))
    for items, column, verb in ((reserving, "fixed_ip", "is reserved for"), (holding, "ip", "is held by")):
        for item in items:
            for network, subnet in by_site[item.controller, item.site]:
                if intersect(all_addresses([item[column]]), subnet):
                    claims[network, item[column]].append((item, verb))
    servers = (
        {server["mac"] for server in everywhere.select(["device"], Sql(has_fields(type="server")))} if on_lan else set()
    )
    for (network, ip), claimants in claims.items():
        first = claimants[0][0]
        # An ipvlan container is seen under its server's MAC.
        machines = {
            item["mac"] or item.key: f"{verb} {item.name}"
            for item, verb in reversed(claimants)
            if verb != "pool" and not (first.kind == "container" and item.kind == "client" and item["mac"] in servers)
        }
        is_reserved = any(verb == "is reserved for" for _, verb in claimants)
        if asked.isdisjoint((first.entity_id, network.entity_id)):
            continue
        if len(machines) > 1:
            yield found(
                "high", first, f"{ip} {' and '.join(reversed(machines.values()))}.", "Give one of them another address."
            )
        elif (network, "pool") in claimants and not is_reserved:
            evidence = f"Its address {ip} is inside the DHCP pool of {network.name} ({network['dhcp_pool']})."
            yield found("medium", first, evidence, "Move it out of the pool, or reserve the address.")


def full_pools(state: NetworkState) -> Iterator[Finding]:
    state.kinds_read.update(("network", "client"))
    where = Sql("used_percent >= ?", [_NEARLY_FULL_PERCENT])
    full = {row[:3]: row[3:] for row in state.view("dhcp_pool", "controller, site, network, used, size", where)}
    for network in state.all("network"):
        if use := full.get((network.controller, network.site, network.name)):
            evidence = f"{use[0]} of the {use[1]} addresses in its DHCP pool are in use or reserved."
            yield found(
                "high" if use[0] == use[1] else "medium", network, evidence, "Widen the pool, or shorten the leases."
            )


def vanished_devices(state: NetworkState) -> Iterator[Finding]:
    offline = state.select(["client"], Sql(f"NOT online AND NOT {has_fields(randomized=True)}"))
    by_id = {client.entity_id: client for client in offline}
    where = in_("entity_id", list(by_id)).and_("valid_to <= ?", state.time)
    spells = f"""SELECT entity_id, valid_from, valid_to, online,
        max(valid_to) FILTER (online) OVER (PARTITION BY entity_id) AS left_at FROM internal.closed_version WHERE
            {where.text}"""
    for entity_id, left_at, observed, online in state.context.snapshot.rows(
        "SELECT entity_id, left_at, sum(seconds), sum(seconds) FILTER (online) FROM ("
        f"SELECT *, epoch(valid_to - greatest(valid_from, left_at - INTERVAL 7 DAY)) AS seconds FROM ({spells}) "
        "WHERE valid_to <= left_at AND valid_to > left_at - INTERVAL 7 DAY) GROUP BY ALL ORDER BY 2 DESC",
        where.parameters,
    ):
        gone = state.time - left_at
        if (
            gone >= (state.threshold or _GONE_AFTER)
            and observed >= _SHORTEST_RECORD.total_seconds()
            and online >= _ALWAYS * observed
        ):
            evidence = (
                f"Online for {online / observed:.0%} of the {format_period(timedelta(seconds=observed))} "
                f"before it left, {format_period(gone)} ago."
            )
            yield found("medium", by_id[entity_id], evidence, "Check its power and signal.")


def watched_networks(state: NetworkState) -> list[tuple[EntityVersion, Spans]]:
    """Networks whose clients are collected."""
    sites = {feed[:2] for feed in state.context.snapshot.feeds if feed.kind == "client" and feed.first_good_at}
    networks = NetworkState(state.context, state.at).all("network")
    return [
        (one, all_addresses([one["subnet"]]))
        for one in networks
        if (one.controller, one.site) in sites and one["purpose"] in ("lan", "guest")
    ]
