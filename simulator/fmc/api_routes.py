"""The routes of the FMC API: which list a path names, and which of its rows a domain sees."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from simulator.fmc import status_rows
from simulator.fmc.errors import RefusalError, not_found, whole_number
from simulator.fmc.paging import ApiList
from simulator.fmc.row_store import RULE_COLLECTIONS
from simulator.fmc.rows import INTERFACE_TYPES, OBJECT_TYPES, POLICY_TYPES, Row, domain_of
from simulator.fmc.state import FmcState

type Query = dict[str, str]

# The last two segments of each path that lists firewalls or groups of them. The second is the collection.
_DEVICE_LISTS = {
    ("devices", "devicerecords"),
    ("devicehapairs", "ftddevicehapairs"),
    ("deviceclusters", "ftddevicecluster"),
    ("devicegroups", "devicegrouprecords"),
}
# The collections that object/networkaddresses joins, and the `type` by which its filter asks for each.
_ADDRESS_TYPES = {"hosts": "HOST", "networks": "NETWORK", "ranges": "RANGE"}
# The end of a period that has none, as text because it stands in for a query parameter.
_MAX_TIME_TEXT = str(2**63)


class Routes:
    """Finds the list that a path names. In its methods, `rest` is the part of the path that is not matched yet."""

    def __init__(self, fmc: FmcState) -> None:
        self._fmc = fmc
        self._cache: dict[tuple[object, ...], list[Row]] = {}
        self._revision = fmc.revision

    def find(self, segments: list[str], query: Query) -> ApiList | None:
        """Return the list that a path's segments name, or None if they name no list."""
        match segments:
            case ["api", "fmc_platform", "v1", "info", "serverversion"]:
                return ApiList([status_rows.server_version(self._fmc)], brief_fields=None)
            case ["api", "fmc_platform", "v1", "info", "domain"]:
                domains = self._fmc.domains.items()
                return ApiList(
                    [{"uuid": uuid, "name": name, "type": "Domain"} for uuid, name in domains], brief_fields=None
                )
            case ["api", "fmc_platform" | "fmc_config", "v1", "domain", domain, *_] if domain not in self._fmc.domains:
                raise not_found()
            case ["api", "fmc_platform", "v1", "domain", domain, "audit", "auditrecords"]:
                return self._audit_records(domain, query)
            case ["api", "fmc_platform", "v1", "domain", _, "audit", "configchanges"]:
                return self._config_changes(query)
            case ["api", "fmc_config", "v1", "domain", domain, "object", *rest]:
                return self._objects(domain, rest, query)
            case ["api", "fmc_config", "v1", "domain", domain, "policy", *rest]:
                return self._policies(domain, rest, query)
            case ["api", "fmc_config", "v1", "domain", domain, *rest]:
                return self._devices(domain, rest) or self._operations(domain, rest, query)
        return None

    def _cached(self, key: tuple[object, ...], build: Callable[[], list[Row]]) -> list[Row]:
        """Return the rows that `build` makes, building them again only after the FMC has changed.

        They are kept between pages, so that a page does not cost as much as the whole list.

        `key` is any tuple that tells this list from the others that are cached.
        """
        if self._revision != self._fmc.revision:
            self._cache.clear()
            self._revision = self._fmc.revision
        if key not in self._cache:
            self._cache[key] = build()
        return self._cache[key]

    def _rows_in_domains(self, domains: set[str], *collections: str) -> list[Row]:
        """Return the rows of top-level collections that belong to any of these domains."""

        def build() -> list[Row]:
            rows = [*self._fmc.rows(collection) for collection in collections]
            return [row for row in rows if domain_of(row) in domains]

        return self._cached((frozenset(domains), collections), build)

    def _visible_row(self, domains: set[str], row_type: str, row_id: str) -> Row:
        """Return the row with that id and type in one of these domains, or refuse the request with 404."""
        row = self._fmc.by_id.get(row_id)
        if row is None or row["type"] != row_type or domain_of(row) not in domains:
            raise not_found()
        return row

    def _objects(self, domain: str, rest: list[str], query: Query) -> ApiList | None:
        """Return a list under object/. A domain sees its own objects and those of its ancestors."""
        visible_domains = self._fmc.domain_and_ancestors(domain)
        match rest:
            case ["networkaddresses"]:
                return _object_list(domain, self._network_addresses(domain, _filter_terms(query)))
            case [name] if name in OBJECT_TYPES:
                return _object_list(domain, self._rows_in_domains(visible_domains, name))
            case ["dynamicobjects", row_id, "mappings"]:
                parent = self._visible_row(visible_domains, "DynamicObject", row_id)
                return ApiList(self._fmc.rows("mappings", parent), brief_fields=None, is_paged=False)
            case [name, row_id, "overrides"] if name in OBJECT_TYPES:
                parent = self._visible_row(visible_domains, OBJECT_TYPES[name], row_id)
                # An override is the object's value on one firewall. It is served under the object's current name.
                return ApiList(self._fmc.rows("overrides", parent), lambda row, _: row | {"name": parent["name"]})
        return None

    def _network_addresses(self, domain: str, terms: Query) -> list[Row]:
        """Return the hosts, networks and ranges that a domain sees. Those with wildcard masks must be asked for.

        `terms` is the parsed filter, such as {"type": "Host,Range", "includeWildcard": "true"}. With no "type", all
        three are listed.
        """
        asked_types = terms.get("type", "").upper()
        collections = [name for name, row_type in _ADDRESS_TYPES.items() if not asked_types or row_type in asked_types]
        rows = self._rows_in_domains(self._fmc.domain_and_ancestors(domain), *collections)
        if terms.get("includeWildcard") == "true":
            return rows
        return self._cached((domain, asked_types), lambda: [row for row in rows if not row["metadata"]["wildcard"]])

    def _policies(self, domain: str, rest: list[str], query: Query) -> ApiList | None:
        """Return a list under policy/. A domain sees its own policies and those of its ancestors."""
        visible_domains = self._fmc.domain_and_ancestors(domain)
        match rest:
            case [collection] if collection in POLICY_TYPES:
                return ApiList(self._rows_in_domains(visible_domains, collection), partial(_as_seen_from, domain))
            case [collection, policy_id, *inner_path] if collection in POLICY_TYPES:
                policy = self._visible_row(visible_domains, POLICY_TYPES[collection], policy_id)
                return self._policy_contents(domain, policy, inner_path, query)
        return None

    def _policy_contents(self, domain: str, policy: Row, rest: list[str], query: Query) -> ApiList | None:
        """Return a list under one policy, such as its rules or their hit counts."""
        fmc = self._fmc
        match rest:
            case ["natrules"] if policy["type"] == "FTDNatPolicy":
                return ApiList(fmc.rows("natrules", policy), _numbered_nat_rule, parameters=("filter",))
            case [name] if name == RULE_COLLECTIONS.get(policy["type"]):
                rules = self._cached((policy["id"],), lambda: fmc.effective_rules(policy))
                return ApiList(rules, partial(_numbered_rule, domain), parameters=("filter",))
            case ["endpoints" | "ikesettings" as name] if policy["type"] == "FTDS2SVpn":
                return ApiList(fmc.rows(name, policy))
            # Only access and prefilter policies have a default action, and only they have hit counts.
            case ["defaultactions"] if "defaultAction" in policy:
                return ApiList([policy["defaultAction"]])
            case ["operational", "hitcounts"] if "defaultAction" in policy:
                if not self._applies_to_device(policy, _filter_terms(query).get("deviceId", "")):
                    raise RefusalError(
                        400, "The filter must name, as deviceId, a device that the policy is assigned to."
                    )
                rules = self._cached(
                    (policy["id"], "hits"), lambda: [*fmc.effective_rules(policy), policy["defaultAction"]]
                )
                return ApiList(rules, partial(status_rows.hit_count, fmc, policy), parameters=("filter",))
        return None

    def _applies_to_device(self, policy: Row, device_id: str) -> bool:
        """Return whether a policy is assigned to a firewall or pair, or is the prefilter of a policy that is.

        `device_id` may be the id of a pair or of either of its members.
        """
        for target in self._fmc.deployment_targets():
            ids = [row["id"] for row in (target, *self._fmc.devices_of(target))]
            if device_id not in ids:
                continue
            for assigned in self._fmc.policies_of(target):
                prefilter_id = assigned.get("prefilterPolicySetting", {}).get("id")
                if policy["id"] in (assigned["id"], prefilter_id):
                    return True
        return False

    def _devices(self, domain: str, rest: list[str]) -> ApiList | None:
        """Return a list of devices, or of one device's interfaces or routes. A domain sees those below it too."""
        visible_domains = self._fmc.domain_and_descendants(domain)
        match rest:
            case [area, name] if (area, name) in _DEVICE_LISTS:
                return ApiList(self._rows_in_domains(visible_domains, name))
            case ["devices", "devicerecords", row_id, name] if name in INTERFACE_TYPES:
                return self._rows_of_device(visible_domains, row_id, name)
            case ["devices", "devicerecords", row_id, "routing", "ipv4staticroutes" | "ipv6staticroutes" as name]:
                return self._rows_of_device(visible_domains, row_id, name)
        return None

    def _rows_of_device(self, domains: set[str], row_id: str, name: str) -> ApiList:
        """Return one device's rows of a collection, or refuse the request if its model lacks them."""
        device = self._visible_row(domains, "Device", row_id)
        if status := self._fmc.unsupported.get((row_id, name)):
            raise RefusalError(status, "This model does not support that kind of interface.")
        return ApiList(self._fmc.rows(name, device))

    def _operations(self, domain: str, rest: list[str], query: Query) -> ApiList | None:
        """Return a list about assignments, deployment or health."""
        fmc = self._fmc
        visible_domains = fmc.domain_and_descendants(domain)
        devices = self._rows_in_domains(visible_domains, "devicerecords")
        match rest:
            case ["assignment", "policyassignments"]:
                return ApiList(self._rows_in_domains({domain}, "policyassignments"), self._assignment)
            case ["deployment", "deployabledevices"]:
                return ApiList([status_rows.deployable(fmc, target) for target in self._undeployed(visible_domains)])
            case ["deployment", "deployabledevices", device_id, "pendingchanges"]:
                return ApiList(self._pending_changes(visible_domains, device_id), parameters=("filter",))
            case ["deployment", "jobhistories"]:
                return ApiList(self._jobs(devices, _filter_terms(query)), parameters=("filter",))
            case ["health", "alerts"]:
                return ApiList(self._alerts(devices, _filter_terms(query)), parameters=("filter",))
        return None

    def _undeployed(self, domains: set[str]) -> list[Row]:
        """Return the failover pairs and standalone firewalls in these domains that have changes pending."""
        targets = self._fmc.deployment_targets()
        return [target for target in targets if target["id"] in self._fmc.pending and domain_of(target) in domains]

    def _pending_changes(self, domains: set[str], device_id: str) -> list[Row]:
        """Return a device's undeployed changes. Those of a pair are listed under its primary."""
        device = self._visible_row(domains, "Device", device_id)
        changes = []
        for target in self._undeployed(domains):
            primary, *_ = self._fmc.devices_of(target)
            if primary["id"] == device["id"]:
                changes += self._fmc.pending[target["id"]]
        return changes

    def _jobs(self, devices: list[Row], terms: Query) -> list[Row]:
        """Return the deployments to any of these devices that started in the filter's period, newest first."""
        period = _time_range(terms, "startTime", "endTime")
        device_ids = {device["id"] for device in devices}
        jobs = []
        for job in reversed(self._fmc.jobs):
            started = int(datetime.fromisoformat(job["startTime"]).timestamp())
            if started in period and any(device["deviceUUID"] in device_ids for device in job["deviceList"]):
                jobs.append(job)
        return jobs

    def _alerts(self, devices: list[Row], terms: Query) -> list[Row]:
        """Return the health alerts that match the filter's devices, statuses and period."""
        rows = status_rows.alerts(self._fmc, devices)
        for term, field in (("deviceUUIDs", "deviceUUID"), ("status", "status")):
            if term in terms:
                wanted = terms[term].lower().split(",")
                rows = [row for row in rows if row[field].lower() in wanted]
        period = _time_range(terms, "startTime", "endTime")
        return [row for row in rows if row["timestamp"] in period]

    def _assignment(self, row: Row, position: int) -> Row:
        """Return a policy assignment as it is served: without metadata, and under its policy's current name.

        `position` is unused, but `ApiList.finish` is always called with it.
        """
        served = {key: value for key, value in row.items() if key != "metadata"}
        served["name"] = self._fmc.by_id[row["id"]]["name"]
        return served

    def _config_changes(self, query: Query) -> ApiList:
        """Return the details of the save that one audit record reports."""
        changes = self._fmc.audit.changes.get((query.get("auditLogId", ""), query.get("snapshotId", "")))
        if changes is None:
            raise RefusalError(400, "Invalid auditLogId or snapshotId.")
        return ApiList(changes, brief_fields=None, parameters=("auditLogId", "snapshotId"))

    def _audit_records(self, domain: str, query: Query) -> ApiList:
        """Return the newest audit records of a domain and its descendants that match the query."""
        period = _time_range(query, "starttime", "endtime")
        end = period.stop - 1
        if "endtime" in query and end > self._fmc.now.timestamp():
            raise RefusalError(400, "The end time cannot be in the future.")
        domains = self._fmc.domain_and_descendants(domain)
        return ApiList(
            # The subsystem is a pattern, in which "%" matches any.
            self._fmc.audit.newest(domains, period.start, end, query.get("subsystem", "%")),
            brief_fields=("time", "auditId", "subSystem", "message"),
            parameters=("starttime", "endtime", "subsystem", "username", "source"),
        )


def _filter_terms(query: Query) -> Query:
    """Return the terms of a query's `filter`, which is written as "name:value;name:value"."""
    terms = {}
    for term in query.get("filter", "").strip('"').split(";"):
        name, _, value = term.partition(":")
        terms[name] = value.strip('"')
    return terms


def _time_range(terms: Query, start_name: str, end_name: str) -> range:
    """Return the Unix seconds from `terms[start_name]` to `terms[end_name]`, both included. Either may be missing."""
    start = whole_number(start_name, terms.get(start_name, "0"))
    end = whole_number(end_name, terms.get(end_name, _MAX_TIME_TEXT))
    return range(start, end + 1)


def _object_list(domain: str, rows: list[Row]) -> ApiList:
    """Return a list of objects as a domain sees them."""
    return ApiList(rows, partial(_as_seen_from, domain), parameters=("filter",))


def _with_metadata(row: Row, **metadata: object) -> Row:
    """Return a copy of a row with more metadata."""
    return row | {"metadata": row["metadata"] | metadata}


def _as_seen_from(domain: str, row: Row, position: int) -> Row:
    """Return a row as a domain sees it: read-only if it belongs to another domain.

    `position` is unused, but `ApiList.finish` is always called with it.
    """
    if domain_of(row) == domain:
        return row
    return _with_metadata(row, readOnly={"state": True, "reason": "DOMAIN"})


def _numbered_rule(domain: str, rule: Row, position: int) -> Row:
    """Return an access or prefilter rule as a domain sees it, with its position."""
    return _with_metadata(_as_seen_from(domain, rule, position), ruleIndex=position)


def _numbered_nat_rule(rule: Row, position: int) -> Row:
    """Return a NAT rule with its position, unless it is an auto NAT rule, which has none."""
    if rule["type"] == "FTDAutoNatRule":
        return rule
    return _with_metadata(rule, index=position)
