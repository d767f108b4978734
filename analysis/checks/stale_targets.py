"""Checks for forwards, NAT rules and objects whose address nothing holds, or has passed to another machine.

A target is the address that one of them points at. A tenancy is the time for which one machine held it.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from analysis.checks.address_holder_history import Target, Tenancy, targets_with_tenancies
from analysis.checks.declaration import check
from analysis.checks.findings import Finding, Severity, finding_about
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import fetch, in_
from analysis.text.times import Window, format_time
from store.durations import format_duration

_STALE_AFTER = timedelta(days=30)
_CAVEAT = "An address is judged only if it lies in exactly one network whose clients are collected."


@check("Forwards, NAT rules and hosts whose address nothing has held for 30 days.", caveat=_CAVEAT)
def stale_addresses(state: NetworkState) -> Iterator[Finding]:
    """Find what points at an address that has no known holder, or has had none for a long time."""
    for target, tenancies in state.compute_once(targets_with_tenancies):
        if evidence := _describe_vacancy(state, target, tenancies):
            severity: Severity = "low" if target.entity.kind == "address_object" else "medium"
            fix = "Remove it, before another machine gets that address."
            yield finding_about(target.entity, severity, evidence, fix)


@check("Forwards, NAT rules and hosts whose address has passed to another machine.", caveat=_CAVEAT)
def reassigned_addresses(state: NetworkState) -> Iterator[Finding]:
    """Find what points at an address that has passed to another machine since it was last aimed there."""
    targets = state.compute_once(targets_with_tenancies)
    aimed_at = _last_aimed_at(state, [target.entity for target, _ in targets])
    for target, tenancies in targets:
        # Holders that left before the entity was pointed at this address do not count. If it was never edited, it has
        # pointed there since collection began, and all count.
        if since := aimed_at.get(target.entity.entity_id):
            tenancies = [tenancy for tenancy in tenancies if not tenancy.ended_at or tenancy.ended_at > since]
        if evidence := _describe_handover(target, tenancies, state.context.now):
            severity: Severity = "medium" if target.entity.kind == "address_object" else "high"
            fix = "Point it at the right machine, and reserve that address."
            yield finding_about(target.entity, severity, evidence, fix)


def _describe_vacancy(state: NetworkState, target: Target, tenancies: list[Tenancy]) -> str | None:
    """Return a sentence that says how long an address has had no holder, or None if that is not long.

    Each tenancy is the time for which one machine held the address. One that has not ended makes the result None.
    """
    if not tenancies:
        since = format_time(_watched_since(state, target.network), state.context.now)
        return f"Nothing is known to have held {target.ip} in {target.network.name}, watched since {since}."
    # A tenancy that has not ended counts as the latest.
    latest = max(tenancies, key=lambda tenancy: tenancy.ended_at or state.time_or_now)
    if latest.ended_at is None:
        return None
    vacant_for = state.time_or_now - latest.ended_at
    if vacant_for < (state.threshold or _STALE_AFTER):
        return None
    return f"{target.ip} was last held by {latest.name}, {format_duration(vacant_for)} ago."


def _describe_handover(target: Target, tenancies: list[Tenancy], now: datetime) -> str | None:
    """Return a sentence that says how an address passed from its first holder to another, or None if it has not.

    Each tenancy is the time for which one machine held the address.
    """
    tenancies = sorted(tenancies, key=lambda tenancy: tenancy.began_at)
    current_holders = [tenancy for tenancy in tenancies if tenancy.ended_at is None]
    if not current_holders:
        return None
    original = tenancies[0]
    if original.ended_at is None:
        return None
    # The same name or the same MAC is taken for the same machine.
    if any(holder.name == original.name or holder.mac == original.mac for holder in current_holders):
        return None
    return (
        f"{target.ip} was {original.name}'s until {format_time(original.ended_at, now)}, and has been "
        f"{current_holders[0].name}'s since {format_time(current_holders[0].began_at, now)}."
    )


def _watched_since(state: NetworkState, network: EntityVersion) -> datetime:
    """Return when the clients of a network's site were first collected."""
    for feed in state.context.snapshot.feeds:
        if feed.key == (network.controller, network.site, "client") and feed.first_good_at:
            return feed.first_good_at
    return state.context.now


def _last_aimed_at(state: NetworkState, entities: list[EntityVersion]) -> dict[int, datetime]:
    """Return, by entity id, when each was added or last had its address edited."""
    where = in_("entity_id", [entity.entity_id for entity in entities])
    where = where.and_within("observed_at", Window(None, state.at))
    # The columns that can hold the address: a host object's, a forward's, and two of a NAT rule.
    where = where.and_("op = 'added' OR field IN ('value', 'inside_ip', 'source', 'translated_ip')")
    query = t"SELECT entity_id, max(observed_at) FROM internal.change WHERE {where} GROUP BY entity_id"
    return dict(fetch(state.context.snapshot, query))
