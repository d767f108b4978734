"""What is not yet deployed, health, and hit counts."""

import contextlib
from datetime import UTC, datetime
from functools import partial
from typing import Any

from collector.base.errors import ForbiddenError, ReadError, UnsupportedError
from collector.base.mapping import Row, as_number, lowered, map_rows, nested_row, rows_in
from collector.fmc.api import DEVICES, FmcApi
from collector.fmc.devices import GROUP_TYPES, GROUPS, members_of
from collector.fmc.policies import ASSIGNMENTS
from collector.fmc.references import id_of
from store.ingest.listing import UNIDENTIFIED, ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.policies import HitCount, Undeployed
from store.kinds.systems import Health

_DEPLOYABLE = "deployment/deployabledevices"
_THE_FMC = "0"
# From best to worst.
_HEALTH = {"GREEN": "ok", "RECOVERED": "ok", "YELLOW": "warning", "RED": "error", "ERROR": "error"}


def read_undeployed(api: FmcApi, domain: str, *, with_details: bool) -> Listing:
    """Old and new values are left out: the FMC puts secrets among them."""
    listing = Listing(comparison=ComparisonRules(believes_any_loss=_are_all_deployed(api, domain)))
    stale_rows = (row for row in api.own(domain, _DEPLOYABLE) if row.get("upToDate") is not True)
    # 7.2 gives these rows no id of their own.
    rows = [{"id": nested_row(row, "device").get("id")} | row for row in stale_rows]
    pending = {}
    for row in [row for row in rows if row["id"]] if with_details else ():
        with contextlib.suppress(ForbiddenError, UnsupportedError):
            pending[str(row.get("id"))] = api.listed(domain, _DEPLOYABLE, row.get("id"), "pendingchanges")

    def to_undeployed(key: str, row: Row) -> Undeployed:
        stale = [
            nested_row(status, "policy")
            for status in rows_in(row.get("policyStatusList"))
            if not status.get("upToDate")
        ]
        return Undeployed(
            key=key,
            name=f"changes for {row['name']}",
            devices=[member["id"] for member in rows_in(row.get("deviceMembers"))] or [row["id"]],
            policies=[str(policy.get("name", "")).strip() for policy in stale],
            changes=[_pending_change(change) for change in pending[row["id"]]] if row["id"] in pending else UNOBSERVED,
            deploying=row.get("isDeploying"),
        )

    return map_rows(rows, lambda row: "undeployed/" + row["id"], to_undeployed, listing)


def _are_all_deployed(api: FmcApi, domain: str) -> bool:
    """By the firewalls' own records, which this poll has already asked for."""
    try:
        return {str(device.get("deploymentStatus")) for device in api.own(domain, DEVICES)} == {"DEPLOYED"}
    except ReadError:
        return False


def _pending_change(change: Row) -> str:
    """Empty for a row that is only a heading."""
    users = ", ".join(sorted(change.get("lastUpdatedByUsers") or ()))
    what = " ".join(filter(None, (lowered(change.get("action")), change.get("entityType"), change.get("entityName"))))
    return f"{what}{f' by {users}' if users else ''}" if change.get("action") else ""


def read_health(api: FmcApi, domain: str) -> Listing:
    names = {str(device.get("id")): device.get("name") for device in api.own(domain, DEVICES)}
    names |= {_THE_FMC: "FMC"} if domain == api.domains[0] else {}
    # Of each module, the worst of its latest.
    ranks = {status: rank for rank, status in enumerate(_HEALTH)}
    alerts = sorted(
        api.listed(domain, "health/alerts"),
        key=lambda alert: (as_number(alert.get("timestamp")) or 0, ranks.get(str(alert.get("status")), -1)),
    )
    latest = {f"{alert.get('deviceUUID')}/{alert.get('moduleID')}": alert for alert in alerts}

    def to_health(key: str, alert: Row) -> Health:
        name = f"{names[alert['deviceUUID']]} {alert['moduleID'].lower()}"
        return Health(key=key, name=name, status=_HEALTH.get(alert["status"], "unknown"))

    own = [alert | {"id": key} for key, alert in latest.items() if str(alert.get("deviceUUID")) in names]
    return map_rows(own, id_of, to_health, Listing())


def read_hit_counts(api: FmcApi, domain: str) -> Listing:
    """As the FMC last fetched them. Making it fetch them again would be a write."""
    names = {str(device.get("id")): str(device.get("name"))[:60] for device in api.own(domain, DEVICES)}
    listing = Listing(sizes={"firewalls": len(names)})
    if not names:
        return listing

    def counts(policy: Any, device: str) -> list[Row]:
        path, only = "policy/accesspolicies", f'"deviceId:{device}"'
        return [
            row | {"device": device} if row else row
            for row in api.listed(domain, path, policy, "operational/hitcounts", filter=only)
        ]

    lists = {
        device: partial(counts, assignment.get("id"), device)
        for assignment in api.everywhere(ASSIGNMENTS)
        if nested_row(assignment, "policy").get("type") == "AccessPolicy"
        for target in rows_in(assignment.get("targets"))
        for device in _counting_units(api, domain, target, listing)
        if device in names
    }
    if not listing.problems.unread_keys:
        # A firewall that is no longer asked about has an empty list, which is doubted like any other.
        listing.sizes |= dict.fromkeys(names.keys() - lists.keys(), 0)
    rows = api.merged(listing, dict(lists), lambda fields: str(fields["device"]), names.__getitem__)
    return map_rows(rows, lambda row: f"{row['device']}/{row['rule']['id']}", _to_count, listing)


def _counting_units(api: FmcApi, domain: str, target: Row, listing: Listing) -> list[str]:
    """Every firewall of a group has counts of its own; a pair or cluster is asked through its leader."""
    if (kind := GROUP_TYPES.get(str(target.get("type")))) is None:
        return [str(target.get("id"))]
    try:
        groups = [row for row in api.own(domain, GROUPS[kind]) if row.get("id") == target.get("id")]
    except (ForbiddenError, UnsupportedError) as error:
        listing.problems.add_unread_row(UNIDENTIFIED, f"the members of {str(target.get('name'))[:60]}: {error}")
        listing.problems.add_unread_part(lambda fields: True)
        return []
    return [unit for group in groups for unit in members_of(group)[: None if kind == "group" else 1]]


def _to_count(key: str, row: Row) -> HitCount:
    return HitCount(
        key=key,
        name=f"hits of {row['rule']['name']}",
        rule=row["rule"]["id"],
        device=row["device"],
        hits=row["hitCount"],
        last_hit_at=_local_time(row.get("lastHitTimeStamp")),
        fetched_at=_local_time(row.get("lastFetchTimeStamp")),
    )


def _local_time(value: Any) -> datetime | None:
    """Never is a single space. The "Z" is false, but the FMC does not tell its zone, so there is nothing better."""
    if not (text := str(value or "").strip()):
        return None
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
