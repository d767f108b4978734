"""The addresses that forwards, NAT rules and host objects point at, and which machines have held them.

Such an address is a target, and the time for which one machine held it is a tenancy. stale_targets.py has the checks
that use them.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from analysis.checks.networks_with_known_clients import networks_containing, watched_networks
from analysis.dependencies.kind_lists import machine_kinds
from analysis.firewall.engine.addresses import addresses_in
from analysis.firewall.engine.openings import load_openings
from analysis.firewall.engine.spans import intersect, union
from analysis.query.address_spaces import may_join
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import fetch, in_
from store.addresses import parse_ip


class Target(NamedTuple):
    """An address that an entity points at."""

    # The forward, NAT rule or host object.
    entity: EntityVersion
    ip: str
    # The one network whose clients can tell who holds the address.
    network: EntityVersion


class Tenancy(NamedTuple):
    """The time for which one machine held an address."""

    controller: str
    site: str
    name: str
    # Its key, if it has no MAC.
    mac: str
    began_at: datetime
    # None while it lasts.
    ended_at: datetime | None


class _AddressHistory(NamedTuple):
    """A summary of all the versions of one machine that have one address."""

    entity_id: int
    ip: str
    controller: str
    site: str
    name: str
    mac: str
    # Both are None if the machine was never seen online with the address.
    first_held_at: datetime | None
    last_held_at: datetime | None
    is_still_held: bool


def targets_with_tenancies(state: NetworkState) -> list[tuple[Target, list[Tenancy]]]:
    """Return each address that something points at, with the machines that have held it in its network."""
    targets = list(_find_targets(state))
    tenancies_by_ip = _read_tenancies(state, {target.ip for target in targets})
    pairs = []
    for target in targets:
        in_network = [
            tenancy for tenancy in tenancies_by_ip[target.ip] if _is_in_network(state, tenancy, target.network)
        ]
        pairs.append((target, in_network))
    return pairs


def _find_targets(state: NetworkState) -> Iterator[Target]:
    """Yield each address that a forward, a NAT rule or a host object points at, with that entity and its network.

    Only addresses that lie in exactly one watched network count, since nothing can be said of any other. A watched
    network is one whose clients are collected. The gateway's own address in it is left out.
    """
    networks = watched_networks(state)
    pointed_at = list(_inside_addresses(state))
    if networks:
        pointed_at += [(host, host["value"]) for host in state.entities_of("address_object") if host["type"] == "host"]
    watched_addresses = union(watched.subnet for watched in networks)
    for entity, text in pointed_at:
        ip = parse_ip(text or "")
        if not ip:
            continue
        address = addresses_in([ip])
        if not intersect(address, watched_addresses):
            continue
        containing = networks_containing(state, networks, entity.controller, address)
        # On UniFi each site is a network of its own, so an address can only mean one in the entity's own site.
        if state.context.vendor(entity.controller).sites_are_networks:
            containing = [
                network
                for network in containing
                if (network.controller, network.site) == (entity.controller, entity.site)
            ]
        if len(containing) == 1 and ip != containing[0]["gateway_ip"]:
            yield Target(entity, ip, containing[0])


def _inside_addresses(state: NetworkState) -> Iterator[tuple[EntityVersion, str | None]]:
    """Yield each enabled forward and NAT rule that lets traffic in, with the address that it sends it to."""
    rules_by_key = {
        (rule.controller, rule.key): rule
        for rule in (*state.entities_of("port_forward"), *state.entities_of("nat_rule"))
    }
    for opening in load_openings(state, state.where.and_("enabled")):
        yield rules_by_key[opening.controller, opening.key], opening.inside_ip


def _is_in_network(state: NetworkState, tenancy: Tenancy, network: EntityVersion) -> bool:
    """Return whether a machine is in a network's site, or is a server or container that may be in any site."""
    if (tenancy.controller, tenancy.site) == (network.controller, network.site):
        return True
    return not tenancy.site and may_join(state.context.snapshot, network.controller, tenancy.controller)


def _read_tenancies(state: NetworkState, ips: set[str]) -> defaultdict[str, list[Tenancy]]:
    """Return, by address, the machines of every controller that have held it."""
    # The queries below bypass `state`, so it is told that the answer rests on the clients' data too.
    state.kinds_read.add("client")
    histories = _read_address_histories(state, ips)
    # A client that left before collection began has only the controller's word for when.
    last_seen = _read_last_seen(state, {history.entity_id for history in histories if not history.first_held_at})
    # An answer for one customer is confined to some controllers, and must not name the others' machines.
    confined_to = state.context.confined_to
    tenancies = defaultdict(list)
    for history in histories:
        began_at = history.first_held_at or last_seen.get((history.entity_id, history.ip))
        if not began_at:
            continue
        ended_at = None
        if not history.is_still_held:
            ended_at = history.last_held_at or began_at
        name = history.name
        if confined_to and history.controller not in confined_to:
            name = "a machine of another controller"
        tenancies[history.ip].append(Tenancy(history.controller, history.site, name, history.mac, began_at, ended_at))
    return tenancies


def _read_address_histories(state: NetworkState, ips: set[str]) -> list[_AddressHistory]:
    """Return a summary for each machine that has had one of these addresses, up to the time asked about.

    The query's columns are the fields of `_AddressHistory`, in order. The name is the latest one.
    """
    where = in_("ip", ips).and_in("kind", machine_kinds(state.context)).and_(t"valid_from <= {state.time_or_now}")
    # An offline client keeps its last address without holding it. A container has no column `online`.
    query = t"""
        SELECT entity_id, ip, controller, site, arg_max(name, valid_from), coalesce(any_value(mac), any_value(key)),
            min(valid_from) FILTER (holds), max(valid_to) FILTER (holds),
            bool_or(holds AND coalesce(valid_to > {state.time_or_now}, true))
        FROM (SELECT *, online IS TRUE OR kind = 'container' AS holds FROM internal.version WHERE {where})
        GROUP BY ALL"""
    return [_AddressHistory(*row) for row in fetch(state.context.snapshot, query)]


def _read_last_seen(state: NetworkState, entity_ids: set[int]) -> dict[tuple[int, str], datetime | None]:
    """Return, by entity id and address, when the controller says that it last saw each of these machines."""
    where = in_("entity_id", entity_ids).and_(t"valid_from <= {state.time_or_now}")
    query = t"""
        SELECT entity_id, ip, max((fields->>'last_seen')::TIMESTAMPTZ)
        FROM internal.version WHERE {where} GROUP BY entity_id, ip"""
    return {(entity_id, ip): seen_at for entity_id, ip, seen_at in fetch(state.context.snapshot, query)}
