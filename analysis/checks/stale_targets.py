"""Forwards, NAT rules and objects whose address is dead, or has passed to another machine."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from analysis.checks.addressing import watched_networks
from analysis.checks.findings import Finding, Severity, found
from analysis.dependencies.outages import MACHINES
from analysis.firewall.engine.openings import openings
from analysis.firewall.engine.spans import intersect, union
from analysis.firewall.engine.traffic import all_addresses
from analysis.query.address_spaces import may_join
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import in_
from analysis.text.times import Window, format_time
from store.addresses import parse_ip
from store.periods import format_period

_STALE_AFTER = timedelta(days=30)


class _Pointer(NamedTuple):
    """A forward, NAT rule or host object, with the one network whose clients can tell who holds its address."""

    item: EntityVersion
    ip: str
    network: EntityVersion


class _Tenancy(NamedTuple):
    name: str
    mac: str
    first: datetime
    # None while it lasts.
    last: datetime | None


def stale_addresses(state: NetworkState) -> Iterator[Finding]:
    threshold, now = state.threshold or _STALE_AFTER, state.context.now
    for pointer, tenancies in state.cached(_pointers):
        latest = max(tenancies, key=lambda tenancy: tenancy.last or state.time, default=None)
        severity: Severity = "low" if pointer.item.kind == "address_object" else "medium"
        fix = "Remove it, before another machine gets that address."
        if not latest:
            network = pointer.network
            feed = next(
                feed
                for feed in state.context.snapshot.feeds
                if feed[:3] == (network.controller, network.site, "client")
            )
            evidence = (
                f"Nothing is known to have held {pointer.ip} in {network.name}, watched since "
                f"{format_time(feed.first_good_at or now, now)}."
            )
            yield found(severity, pointer.item, evidence, fix)
        elif latest.last and state.time - latest.last >= threshold:
            evidence = f"{pointer.ip} was last held by {latest.name}, {format_period(state.time - latest.last)} ago."
            yield found(severity, pointer.item, evidence, fix)


def reassigned_addresses(state: NetworkState) -> Iterator[Finding]:
    pointers, now = state.cached(_pointers), state.context.now
    edits = in_("entity_id", [pointer.item.entity_id for pointer, _ in pointers]).and_within(
        "observed_at", Window(None, state.at)
    )
    edits = edits.and_("op = 'added' OR field IN ('value', 'inside_ip', 'source', 'translated_ip')")
    query = f"SELECT entity_id, max(observed_at) FROM internal.change WHERE {edits.text} GROUP BY 1"
    aimed = dict(state.context.snapshot.rows(query, edits.parameters))
    for pointer, tenancies in pointers:
        # Who held it from when the pointer was last aimed there, or from the start of collection.
        since = aimed.get(pointer.item.entity_id)
        own = sorted(
            (one for one in tenancies if not (since and one.last and one.last <= since)), key=lambda one: one.first
        )
        holders = [one for one in own if one.last is None]
        if (
            holders
            and all(holder.name != own[0].name and holder.mac != own[0].mac for holder in holders)
            and own[0].last
        ):
            evidence = (
                f"{pointer.ip} was {own[0].name}'s until {format_time(own[0].last, now)}, and has been "
                f"{holders[0].name}'s since {format_time(holders[0].first, now)}."
            )
            severity: Severity = "medium" if pointer.item.kind == "address_object" else "high"
            yield found(severity, pointer.item, evidence, "Point it at the right machine, and reserve that address.")


def _pointers(state: NetworkState) -> list[tuple[_Pointer, list[_Tenancy]]]:
    return _with_tenancies(state, list(_find_pointers(state)))


def _find_pointers(state: NetworkState) -> Iterator[_Pointer]:
    """Where no network, or more than one, could have the address, nothing can be said of it."""
    networks = watched_networks(state)
    watched = union(subnet for _, subnet in networks)
    rules = {(rule.controller, rule.key): rule for kind in ("port_forward", "nat_rule") for rule in state.all(kind)}
    aims = [(rules[one.controller, one.key], one.inside_ip) for one in openings(state, state.where.and_("enabled"))]
    aims += [
        (host, host["value"]) for host in (state.all("address_object") if networks else ()) if host["type"] == "host"
    ]
    for item, text in aims:
        if not (ip := parse_ip(text or "")) or not intersect(address := all_addresses([ip]), watched):
            continue
        homes = [
            network
            for network, subnet in networks
            if may_join(state.context.snapshot, item.controller, network.controller) and intersect(address, subnet)
        ]
        if state.context.vendor(item.controller).sites_are_networks:
            homes = [network for network in homes if (network.controller, network.site) == (item.controller, item.site)]
        if len(homes) == 1 and ip != homes[0]["gateway_ip"]:
            yield _Pointer(item, ip, homes[0])


def _with_tenancies(state: NetworkState, pointers: list[_Pointer]) -> list[tuple[_Pointer, list[_Tenancy]]]:
    state.kinds_read.add("client")
    snapshot, tenancies = state.context.snapshot, defaultdict(list)
    where = in_("ip", {pointer.ip for pointer in pointers}).and_in("kind", MACHINES).and_("valid_from <= ?", state.time)
    spells = snapshot.rows(
        "SELECT entity_id, ip, controller, site, arg_max(name, valid_from), coalesce(any_value(mac), any_value(key)), "
        "min(valid_from) FILTER (holds), max(valid_to) FILTER (holds), bool_or(holds AND coalesce(valid_to > ?, true)) "
        f"FROM (SELECT *, online IS TRUE OR kind = 'container' AS holds FROM internal.version WHERE {where.text}) "
        "GROUP BY ALL",
        [state.time, *where.parameters],
    )
    # A client that left before collection began has only the controller's word for when.
    unseen = in_("entity_id", {spell[0] for spell in spells if not spell[6]}).and_("valid_from <= ?", state.time)
    query = (
        f"SELECT (entity_id, ip), max((fields->>'last_seen')::TIMESTAMPTZ) FROM internal.version WHERE {unseen.text}"
    )
    seen = dict(snapshot.rows(f"{query} GROUP BY 1", unseen.parameters))
    for entity_id, ip, controller, site, name, mac, first, last, is_current in spells:
        if controller not in (state.context.confined_to or [controller]):
            name = "a machine of another controller"
        if began := first or seen.get((entity_id, ip)):
            tenancies[ip].append((controller, site, _Tenancy(name, mac, began, None if is_current else last or began)))
    return [
        (
            pointer,
            [
                tenancy
                for controller, site, tenancy in tenancies[pointer.ip]
                if (controller, site) == (pointer.network.controller, pointer.network.site)
                or (not site and may_join(snapshot, pointer.network.controller, controller))
            ],
        )
        for pointer in pointers
    ]
