"""What is down, failing or waiting."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from analysis.checks.findings import Finding, Severity, found
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql, has_fields, in_
from analysis.text.phrases import counted, listed
from analysis.text.times import Window, format_time
from store.freshness import OVERDUE_AFTER_INTERVALS
from store.periods import format_period

_ALERTS_FOR = timedelta(hours=24)
# Those of an offline device that say more than that it is offline.
_TELLING_STATUSES = ("adoption_failed", "inform_error", "isolated")


def devices_down(state: NetworkState) -> Iterator[Finding]:
    """Find devices that are offline, too hot or in poor health, unless an admin has switched them off."""
    unwell = f"NOT online OR {has_fields(overheating=True)} OR (fields->>'health') NOT IN ('green', 'recovered')"
    devices = [device for device in state.select(["device"], Sql(unwell)) if device["enabled"] is not False]
    for device, how_long in zip(devices, since_last_change(state, devices, "online"), strict=True):
        if device["status"] == "pending_adoption":
            yield found("low", device, "Waiting to be adopted.", "Adopt it, or find out whose it is.")
        elif device["online"] is False:
            severity: Severity = "critical" if device["type"] in ("gateway", "firewall") else "high"
            cause = f" ({device['status'].replace('_', ' ')})" if device["status"] in _TELLING_STATUSES else ""
            yield found(severity, device, f"Offline {how_long}{cause}.", "Check its power and uplink.")
        elif device["overheating"]:
            yield found("high", device, "It is overheating.", "Check its fans and the air around it.")
        else:
            severity = "high" if device["health"] == "red" else "medium"
            yield found(severity, device, f"Its health is {device['health']}.", "See its health modules.")


def links_down(state: NetworkState) -> Iterator[Finding]:
    """Find WANs that do not work, sites that run on a backup line, and parts of a site that its controller faults."""
    for controller, site in dict.fromkeys((wan.controller, wan.site) for wan in state.all("wan")):
        yield from _wan_faults(state, state.in_site("wan", controller, site))
    for part in state.all("health"):
        # Where devices are offline, they are findings already.
        if part["status"] not in ("ok", "unknown", None) and not part["devices_offline"]:
            evidence = f"The controller rates it {part['status']}."
            yield found("medium" if part["status"] == "warning" else "high", part, evidence, "See events.")


def _wan_faults(state: NetworkState, wans: list[EntityVersion]) -> Iterator[Finding]:
    """Find what is wrong with one site's WANs. Those of a gateway that is out of contact are unknown, not faulty."""
    working = [wan for wan in wans if wan["up"] and wan["internet"] is not False]
    is_cut_off = not working and not any(wan["up"] is None and wan["active"] is not False for wan in wans)
    preferred = min(wans, key=lambda wan: _failover_rank(state, wan)) if len(wans) > 1 else wans[0]
    backups = [] if preferred["active"] else [wan for wan in working if wan["active"] and _is_backup(state, wan)]
    for wan in wans:
        # A port that has never had an address is a spare, unless the site is meant to run on it.
        has_been_used = wan["ip"] not in (None, "0.0.0.0")
        is_missed = wan is preferred and (bool(backups) or (is_cut_off and wan["up"] is not None))
        fix = "Check the modem and the provider."
        if wan["up"] is False and (has_been_used or is_missed):
            evidence = f"Down {since_last_change(state, [wan], 'up')[0]}."
        elif wan["up"] and wan["internet"] is False:
            evidence = f"It has a link, but no internet {since_last_change(state, [wan], 'internet', 'up')[0]}."
        elif is_missed and backups and wan["up"]:
            evidence = f"Not in use {since_last_change(state, [wan], 'active')[0]}."
        else:
            continue
        severity: Severity = "critical" if is_cut_off else "medium"
        if is_missed and backups:
            evidence += f" The site is running on its backup line, {backups[0].name}."
            if has_been_used:
                severity = "high"
            else:
                fix = "Check the modem and the provider or, if this port is not meant to be used, the failover order."
        yield found(severity, wan, evidence, fix)


def _settings_of(state: NetworkState, wan: EntityVersion) -> dict[str, Any]:
    networks = state.in_site("network", wan.controller, wan.site)
    own = (one for one in networks if one["purpose"] == "wan" and one.attribute("wan_networkgroup") == wan.key)
    return next((network.attributes | {"enabled": network["enabled"]} for network in own), {})


def _failover_rank(state: NetworkState, wan: EntityVersion) -> tuple[bool, float, str]:
    """Return a WAN's place in the order of use: by its settings and, where they do not say, by its number."""
    settings = _settings_of(state, wan)
    priority = str(settings.get("wan_failover_priority"))
    return settings.get("enabled") is False, int(priority) if priority.isdecimal() else math.inf, wan.key


def _is_backup(state: NetworkState, wan: EntityVersion) -> bool:
    """Return whether a WAN that is not the first is kept for failures. One that shares the load is not."""
    return _settings_of(state, wan).get("wan_load_balance_type") != "weighted"


def waiting(state: NetworkState) -> Iterator[Finding]:
    for pending in state.all("undeployed"):
        what = listed(pending["changes"] or pending["policies"] or ["no detail"], 3)
        yield found("medium", pending, f"Saved but not deployed: {what}.", "Review and deploy them.")
    for device in state.all("pending_device"):
        yield found("low", device, "Waiting to be adopted.", "Adopt it, or find out whose it is.")
    for neighbour in state.select(["neighbour_ap"], Sql("(fields->>'rogue') = 'true'")):
        yield found("high", neighbour, f"{neighbour['mac']} poses as one of our WLANs.", "Find it and remove it.")


def alerts(state: NetworkState) -> Iterator[Finding]:
    where = state.where.and_within("occurred_at", Window(state.time - _ALERTS_FOR, state.at))
    for controller, site, severity, event_type, count, at, message in state.context.snapshot.rows(
        "SELECT controller, site, severity, type, count(*), max(occurred_at), arg_max(message, occurred_at) "
        f"FROM (SELECT *, 'event' AS kind FROM internal.event) WHERE severity IN ('error', 'critical') "
        f"AND {where.text} GROUP BY ALL ORDER BY 6 DESC",
        where.parameters,
    ):
        evidence = (
            f"{counted(count, f'{severity} event')} in 24 h, last at {format_time(at, state.context.now)}: {message}"
        )
        rank: Severity = "high" if severity == "critical" else "low"
        yield Finding(rank, controller, site, "event", None, event_type, evidence, "See events.")


def since_last_change(state: NetworkState, items: list[EntityVersion], *fields: str) -> list[str]:
    """Return, for each item, how long these fields have been as they are, such as "for 3 h"."""
    if not items:
        return []
    which = in_("entity_id", [item.entity_id for item in items]).and_("field IN ? OR op = 'added'", list(fields))
    which = which.and_within("observed_at", Window(None, state.at))
    query = f"SELECT entity_id, max(observed_at) FROM internal.change WHERE {which.text} GROUP BY 1"
    seen = dict(state.context.snapshot.rows(query, which.parameters))
    stale_reads = state.cached(_stale_reads)
    return [
        _how_long(seen.get(item.entity_id), stale_reads.get((item.controller, item.site, item.kind)), state.time)
        for item in items
    ]


def _how_long(changed_at: datetime | None, stale_read_at: datetime | None, now: datetime) -> str:
    if not stale_read_at:
        return f"for {format_period(now - changed_at)}" if changed_at else "since collection began"
    as_of = f"as of the last read {format_period(now - stale_read_at)} ago"
    if not changed_at:
        return f"since collection began, {as_of}"
    lasted = stale_read_at - changed_at
    # A change that the last read was the first to see has no known length.
    return f"for {format_period(lasted)}, {as_of}" if lasted >= timedelta(minutes=1) else as_of


def _stale_reads(state: NetworkState) -> dict[tuple[str, str, str], datetime]:
    """Return, by controller, site and kind, the last good read where it is too old to speak for the time asked."""
    return {
        (feed.controller, feed.site, feed.kind): feed.last_good_at
        for feed in state.context.snapshot.feeds
        if feed.last_good_at
        and (state.time - feed.last_good_at).total_seconds() > OVERDUE_AFTER_INTERVALS * feed.interval_seconds
    }
