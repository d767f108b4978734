"""Which list a path names, and which of its rows a domain sees."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from simulator.fmc import operations
from simulator.fmc.errors import RefusalError, not_found, whole_number
from simulator.fmc.estate import Estate
from simulator.fmc.inventory import RULES_OF
from simulator.fmc.paging import Listing
from simulator.fmc.rows import INTERFACE_TYPES, OBJECT_TYPES, POLICY_TYPES, Row, owner

Query = dict[str, str]

_DEVICE_LISTS = {
    ("devices", "devicerecords"),
    ("devicehapairs", "ftddevicehapairs"),
    ("deviceclusters", "ftddevicecluster"),
    ("devicegroups", "devicegrouprecords"),
}
_FOREVER = str(2**63)


class Routes:
    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._views: dict[tuple[object, ...], list[Row]] = {}
        self._revision = estate.revision

    def find(self, segments: list[str], query: Query) -> Listing | None:
        match segments:
            case ["api", "fmc_platform", "v1", "info", "serverversion"]:
                return Listing([operations.server_version(self._estate)], brief=None)
            case ["api", "fmc_platform", "v1", "info", "domain"]:
                domains = self._estate.domains.items()
                return Listing([{"uuid": uuid, "name": name, "type": "Domain"} for uuid, name in domains], brief=None)
            case ["api", "fmc_platform" | "fmc_config", "v1", "domain", domain, *_] if (
                domain not in self._estate.domains
            ):
                raise not_found()
            case ["api", "fmc_platform", "v1", "domain", domain, "audit", name]:
                return self._audit(domain, name, query)
            case ["api", "fmc_config", "v1", "domain", domain, "object", *rest]:
                return self._objects(domain, rest, query)
            case ["api", "fmc_config", "v1", "domain", domain, "policy", *rest]:
                return self._policies(domain, rest, query)
            case ["api", "fmc_config", "v1", "domain", domain, *rest]:
                return self._devices(domain, rest) or self._operations(domain, rest, query)
        return None

    def _view(self, key: tuple[object, ...], build: Callable[[], list[Row]]) -> list[Row]:
        """Kept between pages, so that a page does not cost the whole list."""
        if self._revision != self._estate.revision:
            self._views.clear()
            self._revision = self._estate.revision
        if key not in self._views:
            self._views[key] = build()
        return self._views[key]

    def _owned(self, domains: set[str], *collections: str) -> list[Row]:
        return self._view(
            (frozenset(domains), collections),
            lambda: [row for name in collections for row in self._estate.rows(name) if owner(row) in domains],
        )

    def _parent(self, domains: set[str], kind: str, identifier: str) -> Row:
        row = self._estate.by_id.get(identifier)
        if row is None or row["type"] != kind or owner(row) not in domains:
            raise not_found()
        return row

    def _objects(self, domain: str, rest: list[str], query: Query) -> Listing | None:
        above = self._estate.domains_over(domain)
        listing = partial(Listing, finish=partial(_seen_from, domain), parameters=("filter",))
        match rest:
            case ["networkaddresses"]:
                terms = _filter(query)
                kinds, wildcards = terms.get("type", "").upper(), terms.get("includeWildcard") == "true"
                names = [name for name in ("hosts", "networks", "ranges") if not kinds or name[:-1].upper() in kinds]
                rows = self._owned(above, *names)
                if wildcards:
                    return listing(rows)
                return listing(self._view((domain, kinds), lambda: [r for r in rows if not r["metadata"]["wildcard"]]))
            case [name] if name in OBJECT_TYPES:
                return listing(self._owned(above, name))
            case ["dynamicobjects", identifier, "mappings"]:
                parent = self._parent(above, "DynamicObject", identifier)
                return Listing(self._estate.rows("mappings", parent), brief=None, is_paged=False)
            case [name, identifier, "overrides"] if name in OBJECT_TYPES:
                parent = self._parent(above, OBJECT_TYPES[name], identifier)
                return Listing(self._estate.rows("overrides", parent), lambda row, _: row | {"name": parent["name"]})
        return None

    def _policies(self, domain: str, rest: list[str], query: Query) -> Listing | None:
        if not rest or rest[0] not in POLICY_TYPES:
            return None
        estate, above = self._estate, self._estate.domains_over(domain)
        if len(rest) == 1:
            return Listing(self._owned(above, rest[0]), partial(_seen_from, domain))
        policy = self._parent(above, POLICY_TYPES[rest[0]], rest[1])
        match rest[2:]:
            case ["natrules"] if policy["type"] == "FTDNatPolicy":
                return Listing(estate.rows("natrules", policy), _numbered_nat, parameters=("filter",))
            case [name] if name == RULES_OF.get(policy["type"]):
                rules = self._view((policy["id"],), lambda: estate.effective_rules(policy))
                return Listing(rules, partial(_numbered, domain), parameters=("filter",))
            case ["endpoints" | "ikesettings" as name] if policy["type"] == "FTDS2SVpn":
                return Listing(estate.rows(name, policy))
            case ["defaultactions"] if "defaultAction" in policy:
                return Listing([policy["defaultAction"]])
            case ["operational", "hitcounts"] if "defaultAction" in policy:
                self._require_device(policy, _filter(query).get("deviceId", ""))
                rules = self._view(
                    (policy["id"], "hits"), lambda: [*estate.effective_rules(policy), policy["defaultAction"]]
                )
                return Listing(rules, partial(operations.hit_count, estate, policy), parameters=("filter",))
        return None

    def _require_device(self, policy: Row, identifier: str) -> None:
        estate = self._estate
        for unit in estate.units():
            if identifier in [row["id"] for row in (unit, *estate.members(unit))]:
                for assigned in estate.policies_of(unit):
                    if policy["id"] in (assigned["id"], assigned.get("prefilterPolicySetting", {}).get("id")):
                        return
        raise RefusalError(400, "The filter must name, as deviceId, a device that the policy is assigned to.")

    def _devices(self, domain: str, rest: list[str]) -> Listing | None:
        below = self._estate.domains_under(domain)
        match rest:
            case [area, name] if (area, name) in _DEVICE_LISTS:
                return Listing(self._owned(below, name))
            case ["devices", "devicerecords", identifier, name] if name in INTERFACE_TYPES:
                return self._of_device(below, identifier, name)
            case ["devices", "devicerecords", identifier, "routing", "ipv4staticroutes" | "ipv6staticroutes" as name]:
                return self._of_device(below, identifier, name)
        return None

    def _of_device(self, domains: set[str], identifier: str, name: str) -> Listing:
        device = self._parent(domains, "Device", identifier)
        if status := self._estate.unsupported.get((identifier, name)):
            raise RefusalError(status, "This model does not support that kind of interface.")
        return Listing(self._estate.rows(name, device))

    def _operations(self, domain: str, rest: list[str], query: Query) -> Listing | None:
        estate, below = self._estate, self._estate.domains_under(domain)
        devices = self._owned(below, "devicerecords")
        waiting = [unit for unit in estate.units() if unit["id"] in estate.pending and owner(unit) in below]
        match rest:
            case ["assignment", "policyassignments"]:
                return Listing(self._owned({domain}, "policyassignments"), self._assignment)
            case ["deployment", "deployabledevices"]:
                return Listing([operations.deployable(estate, unit) for unit in waiting])
            case ["deployment", "deployabledevices", identifier, "pendingchanges"]:
                self._parent(below, "Device", identifier)
                units = [unit for unit in waiting if estate.members(unit)[0]["id"] == identifier]
                return Listing([row for unit in units for row in estate.pending[unit["id"]]], parameters=("filter",))
            case ["deployment", "jobhistories"]:
                span, seen = _span(_filter(query), "startTime", "endTime"), {device["id"] for device in devices}
                jobs = [
                    job
                    for job in reversed(estate.jobs)
                    if int(datetime.fromisoformat(job["startTime"]).timestamp()) in span
                    and any(device["deviceUUID"] in seen for device in job["deviceList"])
                ]
                return Listing(jobs, parameters=("filter",))
            case ["health", "alerts"]:
                terms, rows = _filter(query), operations.alerts(estate, devices)
                for term, key in (("deviceUUIDs", "deviceUUID"), ("status", "status")):
                    if term in terms:
                        rows = [row for row in rows if row[key].lower() in terms[term].lower().split(",")]
                span = _span(terms, "startTime", "endTime")
                return Listing([row for row in rows if row["timestamp"] in span], parameters=("filter",))
        return None

    def _assignment(self, row: Row, position: int) -> Row:
        name = self._estate.by_id[row["id"]]["name"]
        return {key: value for key, value in row.items() if key != "metadata"} | {"name": name}

    def _audit(self, domain: str, name: str, query: Query) -> Listing | None:
        estate = self._estate
        if name == "configchanges":
            changes = estate.audit.changes.get((query.get("auditLogId", ""), query.get("snapshotId", "")))
            if changes is None:
                raise RefusalError(400, "Invalid auditLogId or snapshotId.")
            return Listing(changes, brief=None, parameters=("auditLogId", "snapshotId"))
        if name != "auditrecords":
            return None
        span = _span(query, "starttime", "endtime")
        if "endtime" in query and span.stop - 1 > estate.now.timestamp():
            raise RefusalError(400, "The end time cannot be in the future.")
        records = estate.audit.newest(
            estate.domains_under(domain), span.start, span.stop - 1, query.get("subsystem", "%")
        )
        parameters = ("starttime", "endtime", "subsystem", "username", "source")
        return Listing(records, brief=("time", "auditId", "subSystem", "message"), parameters=parameters)


def _filter(query: Query) -> Query:
    terms = (term.partition(":") for term in query.get("filter", "").strip('"').split(";"))
    return {key: value.strip('"') for key, _, value in terms}


def _span(terms: Query, start: str, end: str) -> range:
    return range(whole_number(start, terms.get(start, "0")), whole_number(end, terms.get(end, _FOREVER)) + 1)


def _with_metadata(row: Row, **metadata: object) -> Row:
    return row | {"metadata": row["metadata"] | metadata}


def _seen_from(domain: str, row: Row, position: int) -> Row:
    return row if owner(row) == domain else _with_metadata(row, readOnly={"state": True, "reason": "DOMAIN"})


def _numbered(domain: str, rule: Row, position: int) -> Row:
    return _with_metadata(_seen_from(domain, rule, position), ruleIndex=position)


def _numbered_nat(rule: Row, position: int) -> Row:
    return rule if rule["type"] == "FTDAutoNatRule" else _with_metadata(rule, index=position)
