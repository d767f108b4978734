"""Policies, their assignment to firewalls, and site-to-site VPNs."""

from functools import partial

from collector.base.mapping import Row, lowered, map_rows, nested_row
from collector.fmc.api import FmcApi
from collector.fmc.references import id_of, metadata
from collector.fmc.rules import ACTIONS
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.policies import FirewallPolicy, PolicyAssignment, Vpn

ASSIGNMENTS = "assignment/policyassignments"

_LISTS = {"access": "accesspolicies", "prefilter": "prefilterpolicies", "nat": "ftdnatpolicies"}
_TYPES = {"AccessPolicy": "access", "PrefilterPolicy": "prefilter", "FTDNatPolicy": "nat"}
_VPNS = "policy/ftds2svpns"


def read_policies(api: FmcApi, domain: str) -> Listing:
    references = api.references
    listing = Listing()
    lists = {name: partial(api.own, domain, f"policy/{name}") for name in _LISTS.values()}
    rows = api.merged(listing, dict(lists), lambda fields: _LISTS[fields["type"]])
    for row in rows:
        if row.get("type") == "AccessPolicy" and "action" not in nested_row(row, "defaultAction"):
            found = api.inside(listing, domain, "policy/accesspolicies", row, "defaultactions")
            row["defaultAction"] = found[0] if found else {"action": UNOBSERVED}

    def to_policy(key: str, row: Row) -> FirewallPolicy:
        default = dict(nested_row(row, "defaultAction"))
        action = default.pop("action", None)
        default.pop("id", None)
        return FirewallPolicy(
            key=key,
            name=row["name"],
            type=_TYPES[row["type"]],
            default_action=ACTIONS.get(action) or lowered(action),
            parent=nested_row(metadata(row), "parentPolicy").get("id"),
            prefilter=nested_row(row, "prefilterPolicySetting").get("id"),
            attributes=UNOBSERVED
            if action is UNOBSERVED
            else references.attributes(row | {"defaultAction": default}, {"rules", "prefilterPolicySetting"}),
        )

    return map_rows(rows, id_of, to_policy, listing)


def read_assignments(api: FmcApi, domain: str) -> Listing:
    def to_assignment(key: str, row: Row) -> PolicyAssignment:
        policy = row["policy"]
        targets = [target["id"] for target in row.get("targets") or ()]
        return PolicyAssignment(
            key=key,
            name=f"assignment of {policy['name']}",
            policy=policy["id"],
            type=_TYPES.get(policy["type"], policy["type"]),
            targets=targets,
        )

    return map_rows(api.own(domain, ASSIGNMENTS), lambda row: "assignment/" + row["id"], to_assignment, Listing())


def read_vpns(api: FmcApi, domain: str) -> Listing:
    references = api.references
    listing = Listing()
    rows = api.own(domain, _VPNS)
    details = {
        (str(row.get("id")), part): api.inside(listing, domain, _VPNS, row, part)
        for row in rows
        for part in ("endpoints", "ikesettings")
    }

    def to_vpn(key: str, row: Row) -> Vpn:
        endpoints, ike = details[key, "endpoints"], details[key, "ikesettings"]
        attributes = references.attributes(row, {"topologyType", "endpoints", "ikeSettings"})
        attributes["ike"] = UNOBSERVED if ike is None else references.attributes(ike[0] if ike else {})
        attributes["endpoints"] = UNOBSERVED
        if endpoints is not None:
            attributes["endpoints"] = {end["id"]: references.attributes(end, {"device"}) for end in endpoints}
        devices = UNOBSERVED if endpoints is None else [nested_row(end, "device").get("id", "") for end in endpoints]
        return Vpn(
            key=key, name=row["name"], topology=lowered(row.get("topologyType")), devices=devices, attributes=attributes
        )

    return map_rows(rows, id_of, to_vpn, listing)
