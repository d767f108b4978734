"""What is not yet deployed, health, and hit counts."""

import contextlib

from collector.errors import ForbiddenError, UnsupportedError
from collector.fmc.center import DEVICES, Center
from collector.fmc.devices import GROUPS, members_of
from collector.fmc.policies import ASSIGNMENTS
from collector.fmc.references import id_of
from collector.mapping import Row, lowered, map_rows, nested, number, objects
from store.kinds.base import UNOBSERVED
from store.kinds.policies import HitCount, Undeployed
from store.kinds.systems import Health
from store.writing.batch import Listing

_DEPLOYABLE = "deployment/deployabledevices"
_THE_FMC = "0"
# From best to worst.
_HEALTH = {"GREEN": "ok", "RECOVERED": "ok", "YELLOW": "warning", "RED": "error", "ERROR": "error"}
# For a list that is often empty, and so is not doubted when it is.
_NEVER_DOUBTED = {"lists": 1}


def read_undeployed(center: Center, domain: str, *, with_details: bool) -> Listing:
    """Old and new values are left out: the FMC puts secrets among them."""
    listing = Listing(sizes=_NEVER_DOUBTED)
    rows = [row for row in center.own(domain, _DEPLOYABLE) if row.get("upToDate") is not True]
    pending = {}
    for row in rows if with_details else ():
        with contextlib.suppress(ForbiddenError, UnsupportedError):
            pending[str(row.get("id"))] = center.listed(domain, _DEPLOYABLE, row.get("id"), "pendingchanges")

    def to_undeployed(key: str, row: Row) -> Undeployed:
        stale = [
            nested(status, "policy") for status in objects(row.get("policyStatusList")) if not status.get("upToDate")
        ]
        return Undeployed(
            key=key,
            name=f"changes for {row['name']}",
            devices=[member["id"] for member in objects(row.get("deviceMembers"))] or [row["id"]],
            policies=[str(policy.get("name", "")).strip() for policy in stale],
            changes=[_pending_change(change) for change in pending[row["id"]]] if row["id"] in pending else UNOBSERVED,
            deploying=row.get("isDeploying"),
        )

    return map_rows(rows, lambda row: "undeployed/" + row["id"], to_undeployed, listing)


def _pending_change(change: Row) -> str:
    """Empty for a row that is only a heading."""
    users = ", ".join(sorted(change.get("lastUpdatedByUsers") or ()))
    what = " ".join(filter(None, (lowered(change.get("action")), change.get("entityType"), change.get("entityName"))))
    return f"{what}{f' by {users}' if users else ''}" if change.get("action") else ""


def read_health(center: Center, domain: str) -> Listing:
    names = {str(device.get("id")): device.get("name") for device in center.own(domain, DEVICES)}
    names |= {_THE_FMC: "FMC"} if domain == center.domains[0] else {}
    # Of each module, the worst of its latest.
    ranks = {status: rank for rank, status in enumerate(_HEALTH)}
    alerts = sorted(
        center.listed(domain, "health/alerts"),
        key=lambda alert: (number(alert.get("timestamp")) or 0, ranks.get(str(alert.get("status")), -1)),
    )
    latest = {f"{alert.get('deviceUUID')}/{alert.get('moduleID')}": alert for alert in alerts}

    def to_health(key: str, alert: Row) -> Health:
        name = f"{names[alert['deviceUUID']]} {alert['moduleID'].lower()}"
        return Health(key=key, name=name, status=_HEALTH.get(alert["status"], "unknown"))

    own = [alert | {"id": key} for key, alert in latest.items() if str(alert.get("deviceUUID")) in names]
    return map_rows(own, id_of, to_health, Listing(sizes=_NEVER_DOUBTED))


def read_hit_counts(center: Center, domain: str) -> Listing:
    """As the FMC last fetched them. Making it fetch them again would be a write."""
    units = {str(device.get("id")): [str(device.get("id"))] for device in center.own(domain, DEVICES)}
    for kind, path in GROUPS.items():
        with contextlib.suppress(ForbiddenError, UnsupportedError):
            units |= {
                str(row.get("id")): members_of(row)[: None if kind == "group" else 1]
                for row in center.own(domain, path)
            }
    rows = []
    for assignment in center.everywhere(ASSIGNMENTS):
        if nested(assignment, "policy").get("type") == "AccessPolicy":
            for device in (
                unit for target in objects(assignment.get("targets")) for unit in units.get(str(target.get("id")), ())
            ):
                with contextlib.suppress(UnsupportedError):
                    counts = center.listed(
                        domain,
                        "policy/accesspolicies",
                        assignment.get("id"),
                        "operational/hitcounts",
                        filter=f'"deviceId:{device}"',
                    )
                    rows += [count | {"device": device} for count in counts]

    def to_count(key: str, row: Row) -> HitCount:
        # These are in the FMC's own zone, whatever their "Z" says.
        last_hit, fetched = (
            str(row.get(name) or "").strip("Z ") for name in ("lastHitTimeStamp", "lastFetchTimeStamp")
        )
        rule = row["rule"]
        return HitCount(
            key=key,
            name=f"hits of {rule['name']}",
            rule=rule["id"],
            device=row["device"],
            hits=row["hitCount"],
            last_hit=last_hit,
            fetched=fetched,
        )

    return map_rows(rows, lambda row: f"{row['device']}/{row['rule']['id']}", to_count, Listing(sizes=_NEVER_DOUBTED))
