"""What administrators do to an FMC, with the traces that it leaves: editors, audit records and undeployed changes."""

from datetime import datetime
from typing import Any

from simulator.fmc.audit import AuditLog
from simulator.fmc.inventory import RULES_OF, Inventory
from simulator.fmc.rows import OBJECT_TYPES, POLICY_TYPES, Row, is_wildcard, iso, milliseconds, owner, ref

_ADDRESSES = ("hosts", "networks", "ranges", "fqdns", "networkgroups")
_POLICY_EDITORS = {
    "AccessPolicy": "Policies > Access Control > Access Control > Firewall Policy Editor",
    "PrefilterPolicy": "Policies > Access Control > Prefilter > Prefilter Policy Editor",
    "FTDNatPolicy": "Policies > Network policies > NAT > NAT Policy Editor",
    "FTDS2SVpn": "Devices > VPN > Site To Site",
}


class Estate(Inventory):
    def __init__(self, now: datetime) -> None:
        super().__init__(now)
        self.audit = AuditLog()
        # By the id of the pair or lone firewall that awaits them.
        self.pending: dict[str, list[Row]] = {}
        self.jobs: list[Row] = []
        self._saves = 0

    def add_host(self, name: str, value: str, by: str) -> Row:
        host = self.put("hosts", name, value=value)
        self._saved(host, None, "ADD", by, valueAdded=[{"fieldName": "value", "newValue": value}])
        return host

    def edit(self, collection: str, name: str, by: str, /, **fields: Any) -> Row:
        """Set fields, `name` among them. None unsets one."""
        parent, row = self.locate(collection, name)
        return self._update(row, self.by_id.get(parent), by, fields)

    def delete(self, collection: str, name: str, by: str) -> None:
        parent, row = self.locate(collection, name)
        self._saved(row, self.by_id.get(parent), "DELETE", by)
        self.lists[collection, parent].remove(row)
        del self.by_id[row["id"]]
        assignments = self.rows("policyassignments")
        assignments[:] = [assignment for assignment in assignments if assignment["id"] != row["id"]]

    def add_member(self, group: str, member: str, by: str) -> None:
        row, added = self.named("networkgroups", group), self.first_named(member, *_ADDRESSES)
        row.setdefault("objects", []).append(ref(added))
        reference = {"fieldName": "objects", "entityName": member, "entityUUID": added["id"]}
        self._saved(row, None, "UPDATE", by, referencesAdded=[reference])

    def insert_rule(self, policy: str, position: int, name: str, by: str, **fields: Any) -> Row:
        parent, rules = self._policy(policy)
        self.put_rule(parent, name, **fields)
        rule = rules.pop()
        _place(rules, rule, position)
        self._saved(rule, parent, "ADD", by)
        return rule

    def edit_rule(self, policy: str, name: str, by: str, /, **fields: Any) -> Row:
        parent, rules = self._policy(policy)
        return self._update(rules[_index(rules, name)], parent, by, fields)

    def move_rule(self, policy: str, name: str, position: int, by: str, new_id: bool = False) -> Row:
        parent, rules = self._policy(policy)
        rule = rules.pop(_index(rules, name))
        if new_id:
            del self.by_id[rule["id"]]
            rule["id"] = self.new_id()
            self.by_id[rule["id"]] = rule
        _place(rules, rule, position)
        self._saved(rule, parent, "UPDATE", by, valueUpdated=[{"fieldName": "Rule Index", "newValue": str(position)}])
        return rule

    def delete_rule(self, policy: str, name: str, by: str) -> None:
        parent, rules = self._policy(policy)
        rule = rules.pop(_index(rules, name))
        del self.by_id[rule["id"]]
        self._saved(rule, parent, "DELETE", by)

    def add_nat_rule(self, policy: str, section: str, by: str, **fields: Any) -> Row:
        parent = self.named("ftdnatpolicies", policy)
        rule = self.put_nat_rule(parent, section, **fields)
        self._saved(rule, parent, "ADD", by)
        return rule

    def edit_nat_rule(self, policy: str, position: int, by: str, /, **fields: Any) -> Row:
        parent = self.named("ftdnatpolicies", policy)
        return self._update(self.rows("natrules", parent)[position - 1], parent, by, fields)

    def deploy(self, by: str) -> Row:
        """Deploy to whatever has changes pending, or to everything if nothing has."""
        units = [unit for unit in self.units() if unit["id"] in self.pending] or self.units()
        devices = [device for unit in units for device in self.members(unit)]
        number = len(self.jobs) + 1
        job = {
            "id": self.new_id(),
            "type": "JobHistory",
            "jobName": f"Deploy_Job_{number}",
            "jobType": "DEPLOYMENT",
            "jobStatus": "DEPLOYED",
            "startTime": iso(self.now),
            "endTime": iso(self.now),
            "user": by,
            "deploymentNote": "",
            "deviceList": [
                {"deviceName": device["name"], "deviceUUID": device["id"], "deploymentStatus": "SUCCEEDED"}
                for device in devices
            ],
        }
        self.jobs.append(job)
        self.pending.clear()
        for device in devices:
            device["deploymentStatus"] = "DEPLOYED"
        for unit in units:
            message = f"Successful task completion : Policy Deployment to {unit['name']}"
            self.audit.write(self.now, owner(unit), by, "Task Queue", message)
        return job

    def _policy(self, name: str) -> tuple[Row, list[Row]]:
        policy = self.first_named(name, "accesspolicies", "prefilterpolicies")
        return policy, self.rows(RULES_OF[policy["type"]], policy)

    def _update(self, row: Row, parent: Row | None, by: str, fields: Row) -> Row:
        values = [
            {"fieldName": key, "oldValue": str(row.get(key, "")), "newValue": "" if value is None else str(value)}
            for key, value in fields.items()
        ]
        row.update(fields)
        for key in [key for key, value in fields.items() if value is None]:
            del row[key]
        if "wildcard" in row["metadata"]:
            row["metadata"]["wildcard"] = is_wildcard(row["value"])
        self._saved(row, parent, "UPDATE", by, valueUpdated=values)
        return row

    def _saved(self, row: Row, parent: Row | None, action: str, by: str, **details: list[Row]) -> None:
        self.revision += 1
        self._saves += 1
        subject = parent or row
        # Saving a policy stamps all of its rules, so a rule's timestamp says nothing about that rule.
        siblings = self.rows(RULES_OF[subject["type"]], subject) if subject["type"] in RULES_OF else []
        for stamped in (row, subject, *siblings):
            if "timestamp" in stamped["metadata"]:
                stamped["metadata"]["timestamp"] = milliseconds(self.now)
        if "lastUser" in subject["metadata"]:
            subject["metadata"]["lastUser"] = {"name": by}
        change = {
            "entityType": row["type"],
            "entityName": row.get("name", ""),
            "entityUUID": row["id"],
            "action": action,
            "lastUpdatedByUsers": [by],
            **({"parentUUID": parent["id"]} if parent else {}),
            **details,
        }
        subsystem, verb = _wording(subject, "UPDATE" if parent else action)
        message = f"{verb} {subject['name']}:{self._saves}"
        snapshot = change | {"type": "entityupdate"} if verb.lower().startswith("save") else None
        self.audit.write(self.now, owner(subject), by, subsystem, message, snapshot)
        for unit in self.units():
            if self._concerns(unit, subject):
                self.pending.setdefault(unit["id"], []).append(change | {"type": "PendingChanges"})
                for device in self.members(unit):
                    device["deploymentStatus"] = "DEPLOYMENT_PENDING"

    def _concerns(self, unit: Row, subject: Row) -> bool:
        if subject["type"] in ("AccessPolicy", "FTDNatPolicy"):
            return any(level is subject for policy in self.policies_of(unit) for level in self.lineage(policy))
        if subject["type"] in ("Device", "DeviceHAPair"):
            return any(row is subject for row in (unit, *self.members(unit)))
        return True


def _wording(subject: Row, action: str) -> tuple[str, str]:
    """The audit record's subsystem, and the words before the name in its message."""
    kind = subject["type"]
    if kind in POLICY_TYPES.values():
        return _POLICY_EDITORS[kind], "Delete Policy" if action == "DELETE" else "Save Policy"
    verb = {"ADD": "create", "UPDATE": "save", "DELETE": "delete"}[action]
    if kind not in OBJECT_TYPES.values():
        return "Devices > Device Management", verb
    page = "NetworkObject" if kind in ("Host", "Network", "Range", "FQDN") else kind
    return f"Objects > Object Management > {page}", verb


def _index(rules: list[Row], name: str) -> int:
    return [rule["name"] for rule in rules].index(name)


def _place(rules: list[Row], rule: Row, position: int) -> None:
    if not 1 <= position <= len(rules) + 1:
        raise IndexError(f"No position {position} among {len(rules)} rules")
    # Mandatory rules come first, so the neighbours can force a rule into the other section.
    if position > 1 and rules[position - 2]["metadata"].get("section") == "Default":
        rule["metadata"]["section"] = "Default"
    elif position <= len(rules) and rules[position - 1]["metadata"].get("section") == "Mandatory":
        rule["metadata"]["section"] = "Mandatory"
    rules.insert(position - 1, rule)
