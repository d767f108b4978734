"""The firewalls that have changes which are saved on the FMC, but not yet deployed."""

import contextlib

from collector.base.errors import ForbiddenError, ReadError, UnsupportedError
from collector.base.mapping import Row, lowered, map_rows, nested_row, rows_in
from collector.fmc.api import DEVICES_PATH, FmcApi, row_path
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.policies import Undeployed

_DEPLOYABLE_PATH = "deployment/deployabledevices"


def read_undeployed(api: FmcApi, domain: str, *, with_details: bool) -> Listing:
    """Return the listing of a domain's undeployed changes, with one entity for each firewall or pair that has any.

    With details, each costs a request that tells what was changed. Without, the stored details stay.
    """
    # A deployment empties this list at once. If the firewalls' records agree, no second poll need confirm that.
    listing = Listing(comparison=ComparisonRules(believes_any_loss=_are_all_deployed(api, domain)))
    rows = []
    for row in api.owned_rows(domain, _DEPLOYABLE_PATH):
        if row.get("upToDate") is not True:
            # 7.2 gives these rows no id of their own.
            rows.append({"id": nested_row(row, "device").get("id")} | row)
    changes_by_id = _fetch_pending_changes(api, domain, rows) if with_details else {}

    def to_undeployed(key: str, row: Row) -> Undeployed:
        name = f"changes for {row['name']}"
        member_ids = [member["id"] for member in rows_in(row.get("deviceMembers"))]
        changes = UNOBSERVED
        if row["id"] in changes_by_id:
            # A row that is only a heading gives a blank text, which the column drops.
            changes = [_describe_change(change) for change in changes_by_id[row["id"]]]
        return Undeployed(
            key=key,
            name=name,
            # A pair's row lists its firewalls as members. A single firewall's row has none, and has that firewall's id.
            devices=member_ids or [row["id"]],
            policies=_outdated_policy_names(row),
            changes=changes,
            deploying=row.get("isDeploying"),
        )

    return map_rows(rows, lambda row: "undeployed/" + row["id"], to_undeployed, listing)


def _are_all_deployed(api: FmcApi, domain: str) -> bool:
    """Return whether every firewall's own record says that it is deployed. This poll has already asked for those."""
    try:
        devices = api.owned_rows(domain, DEVICES_PATH)
    except ReadError:
        return False
    return bool(devices) and all(device.get("deploymentStatus") == "DEPLOYED" for device in devices)


def _fetch_pending_changes(api: FmcApi, domain: str, deployables: list[Row]) -> dict[str, list[Row]]:
    """Return the pending changes of each firewall or pair by its id, as far as the FMC and the role allow."""
    changes_by_id = {}
    for row in deployables:
        if not row["id"]:
            continue
        path = f"{row_path(domain, _DEPLOYABLE_PATH, row['id'])}/pendingchanges"
        with contextlib.suppress(ForbiddenError, UnsupportedError):
            changes_by_id[str(row["id"])] = api.fetch_list(path)
    return changes_by_id


def _outdated_policy_names(deployable: Row) -> list[str]:
    """Return the names of the policies that a firewall has an older version of.

    `deployable` is the firewall's row in the FMC's list deployabledevices.
    """
    names = []
    for status in rows_in(deployable.get("policyStatusList")):
        if not status.get("upToDate"):
            names.append(str(nested_row(status, "policy").get("name", "")).strip())
    return names


def _describe_change(change: Row) -> str:
    """Return a pending change in words, or nothing for a row that is only a heading.

    Its old and new values are left out: the FMC puts secrets among them.

    The words are such as "update Host web-1 by sam".
    """
    users = ", ".join(sorted(change.get("lastUpdatedByUsers") or ()))
    words = (lowered(change.get("action")), change.get("entityType"), change.get("entityName"))
    description = " ".join(word for word in words if word)
    if users:
        description += f" by {users}"
    return description if change.get("action") else ""
