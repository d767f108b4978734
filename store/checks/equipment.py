"""What is down, failing or waiting."""

from collections.abc import Iterator
from datetime import timedelta

from store.asking.moment import Item, Moment
from store.asking.selection import Sql, among
from store.asking.times import Window, format_time
from store.checks.findings import Finding, Severity, found
from store.periods import format_period
from store.wording import counted, listed

_ALERTS_FOR = timedelta(hours=24)


def devices_down(moment: Moment) -> Iterator[Finding]:
    unwell = "NOT online OR (fields->>'health') NOT IN ('green', 'recovered')"
    devices = [device for device in moment.some(["device"], Sql(unwell)) if device["enabled"] is not False]
    for device, how_long in zip(devices, since_last_change(moment, devices, "online"), strict=True):
        if device["online"] is False:
            severity: Severity = "critical" if device["type"] in ("gateway", "firewall") else "high"
            yield found(severity, device, f"Offline {how_long}.", "Check its power and uplink.")
        else:
            severity = "high" if device["health"] == "red" else "medium"
            yield found(severity, device, f"Its health is {device['health']}.", "See its health modules.")


def links_down(moment: Moment) -> Iterator[Finding]:
    wans = moment.all("wan")
    working = {(wan.controller, wan.site) for wan in wans if wan["up"]}
    # A port that has never had an address is a spare.
    down = [wan for wan in wans if wan["up"] is False and wan["ip"] not in (None, "0.0.0.0")]
    for wan, how_long in zip(down, since_last_change(moment, down, "up"), strict=True):
        is_last = (wan.controller, wan.site) not in working
        yield found("critical" if is_last else "medium", wan, f"Down {how_long}.", "Check the modem and the provider.")
    for part in moment.all("health"):
        # Where devices are offline, they are findings already.
        if part["status"] not in ("ok", "unknown", None) and not part["devices_offline"]:
            evidence = f"The controller rates it {part['status']}."
            yield found("medium" if part["status"] == "warning" else "high", part, evidence, "See events.")


def waiting(moment: Moment) -> Iterator[Finding]:
    for pending in moment.all("undeployed"):
        what = listed(pending["changes"] or pending["policies"] or ["no detail"], 3)
        yield found("medium", pending, f"Saved but not deployed: {what}.", "Review and deploy them.")
    for device in moment.all("pending_device"):
        yield found("low", device, "Waiting to be adopted.", "Adopt it, or find out whose it is.")
    for neighbour in moment.some(["neighbour_ap"], Sql("(fields->>'rogue') = 'true'")):
        yield found("high", neighbour, f"{neighbour['mac']} poses as one of our WLANs.", "Find it and remove it.")


def alerts(moment: Moment) -> Iterator[Finding]:
    where = moment.where.within("occurred_at", Window(moment.time - _ALERTS_FOR, moment.at))
    for controller, site, severity, event_type, count, at, message in moment.context.snapshot.rows(
        "SELECT controller, site, severity, type, count(*), max(occurred_at), arg_max(message, occurred_at) "
        f"FROM (SELECT *, 'event' AS kind FROM internal.event) WHERE severity IN ('error', 'critical') "
        f"AND {where.text} GROUP BY ALL ORDER BY 6 DESC",
        where.parameters,
    ):
        evidence = (
            f"{counted(count, f'{severity} event')} in 24 h, last at {format_time(at, moment.context.now)}: {message}"
        )
        rank: Severity = "high" if severity == "critical" else "low"
        yield Finding(rank, controller, site, "event", None, event_type, evidence, "See events.")


def since_last_change(moment: Moment, items: list[Item], field: str) -> list[str]:
    """For each, such as "for 3 h"."""
    if not items:
        return []
    which = among("entity_id", [item.entity_id for item in items]).also("field = ? OR op = 'added'", field)
    which = which.within("observed_at", Window(None, moment.at))
    query = f"SELECT entity_id, max(observed_at) FROM internal.change WHERE {which.text} GROUP BY 1"
    seen = dict(moment.context.snapshot.rows(query, which.parameters))
    return [
        f"for {format_period(moment.time - seen[item.entity_id])}"
        if item.entity_id in seen
        else "since collection began"
        for item in items
    ]
