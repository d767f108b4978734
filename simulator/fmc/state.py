"""The state of a simulated FMC, and the edits and deployments that administrators make on it."""

from datetime import datetime
from typing import Any

from simulator.fmc.audit import AuditLog
from simulator.fmc.row_store import RULE_COLLECTIONS, Inventory
from simulator.fmc.rows import OBJECT_TYPES, POLICY_TYPES, Row, domain_of, is_wildcard, iso_time, milliseconds, ref

_ADDRESS_COLLECTIONS = ("hosts", "networks", "ranges", "fqdns", "networkgroups")
# The subsystem under which the audit log files an edit, by the type of the policy.
_POLICY_EDITORS = {
    "AccessPolicy": "Policies > Access Control > Access Control > Firewall Policy Editor",
    "PrefilterPolicy": "Policies > Access Control > Prefilter > Prefilter Policy Editor",
    "FTDNatPolicy": "Policies > Network policies > NAT > NAT Policy Editor",
    "FTDS2SVpn": "Devices > VPN > Site To Site",
}


class FmcState(Inventory):
    """An FMC's rows, audit log, undeployed changes and deployment jobs.

    Each edit leaves the traces that a real one does. `by` names the administrator who makes it, and a rule's `position`
    counts from 1.

    A save is one edit. Its `subject` is the row that the FMC reports as saved: the parent of the edited row, such as a
    rule's policy, or else that row itself. A `target` is a failover pair, or a firewall that is not in one.
    """

    def __init__(self, now: datetime) -> None:
        super().__init__(now)
        self.audit = AuditLog()
        # The changes that are not deployed yet, by the id of the pair or standalone firewall that awaits them.
        self.pending: dict[str, list[Row]] = {}
        # The deployments, oldest first.
        self.jobs: list[Row] = []
        self._save_count = 0

    def add_host(self, name: str, value: str, by: str) -> Row:
        """Create a host object and return it."""
        host = self.put("hosts", name, value=value)
        self._record_save(host, None, "ADD", by, valueAdded=[{"fieldName": "value", "newValue": value}])
        return host

    def edit(self, collection: str, name: str, by: str, /, **fields: Any) -> Row:
        """Set fields of the named row, its name included, and return the row. A value of None removes a field."""
        parent_id, row = self.locate(collection, name)
        return self._update(row, self.by_id.get(parent_id), by, fields)

    def delete(self, collection: str, name: str, by: str) -> None:
        """Delete the named row, and its assignment if it is a policy."""
        parent_id, row = self.locate(collection, name)
        self._record_save(row, self.by_id.get(parent_id), "DELETE", by)
        self.lists[collection, parent_id].remove(row)
        del self.by_id[row["id"]]
        assignments = self.rows("policyassignments")
        # An assignment has its policy's id.
        assignments[:] = [assignment for assignment in assignments if assignment["id"] != row["id"]]

    def add_member(self, group: str, member: str, by: str) -> None:
        """Add the named address object to the named network group."""
        row = self.named("networkgroups", group)
        added = self.first_named(member, *_ADDRESS_COLLECTIONS)
        row.setdefault("objects", []).append(ref(added))
        reference = {"fieldName": "objects", "entityName": member, "entityUUID": added["id"]}
        self._record_save(row, None, "UPDATE", by, referencesAdded=[reference])

    def insert_rule(self, policy: str, position: int, name: str, by: str, **fields: Any) -> Row:
        """Create a rule at a position in the named access or prefilter policy, and return it."""
        parent, rules = self._policy_and_rules(policy)
        self.put_rule(parent, name, **fields)
        # `put_rule` has appended the rule to `rules`. Take it off the end, to insert it where it belongs.
        rule = rules.pop()
        _insert_at_position(rules, rule, position)
        self._record_save(rule, parent, "ADD", by)
        return rule

    def edit_rule(self, policy: str, name: str, by: str, /, **fields: Any) -> Row:
        """Set fields of the named rule, and return it."""
        parent, rules = self._policy_and_rules(policy)
        return self._update(rules[_index_of_rule(rules, name)], parent, by, fields)

    def move_rule(self, policy: str, name: str, position: int, by: str, new_id: bool = False) -> Row:
        """Move the named rule to a position, and return it. With `new_id`, it also gets another id."""
        parent, rules = self._policy_and_rules(policy)
        rule = rules.pop(_index_of_rule(rules, name))
        if new_id:
            del self.by_id[rule["id"]]
            rule["id"] = self.new_id()
            self.by_id[rule["id"]] = rule
        _insert_at_position(rules, rule, position)
        self._record_save(
            rule, parent, "UPDATE", by, valueUpdated=[{"fieldName": "Rule Index", "newValue": str(position)}]
        )
        return rule

    def delete_rule(self, policy: str, name: str, by: str) -> None:
        """Delete the named rule."""
        parent, rules = self._policy_and_rules(policy)
        rule = rules.pop(_index_of_rule(rules, name))
        del self.by_id[rule["id"]]
        self._record_save(rule, parent, "DELETE", by)

    def add_nat_rule(self, policy: str, section: str, by: str, **fields: Any) -> Row:
        """Create a rule at the end of a section of the named NAT policy, and return it."""
        parent = self.named("ftdnatpolicies", policy)
        rule = self.put_nat_rule(parent, section, **fields)
        self._record_save(rule, parent, "ADD", by)
        return rule

    def edit_nat_rule(self, policy: str, position: int, by: str, /, **fields: Any) -> Row:
        """Set fields of the NAT rule at a position, and return it."""
        parent = self.named("ftdnatpolicies", policy)
        return self._update(self.rows("natrules", parent)[position - 1], parent, by, fields)

    def deploy(self, by: str) -> Row:
        """Deploy to every target that has changes pending, or to all if none has, and return the job."""
        targets = [target for target in self.deployment_targets() if target["id"] in self.pending]
        if not targets:
            targets = self.deployment_targets()
        devices = [*self.devices_of(target) for target in targets]
        number = len(self.jobs) + 1
        job = {
            "id": self.new_id(),
            "type": "JobHistory",
            "jobName": f"Deploy_Job_{number}",
            "jobType": "DEPLOYMENT",
            "jobStatus": "DEPLOYED",
            "startTime": iso_time(self.now),
            "endTime": iso_time(self.now),
            "user": by,
            "deploymentNote": "",
            "deviceList": [_deployed_device(device) for device in devices],
        }
        self.jobs.append(job)
        self.pending.clear()
        for device in devices:
            device["deploymentStatus"] = "DEPLOYED"
        for target in targets:
            message = f"Successful task completion : Policy Deployment to {target['name']}"
            self.audit.write(self.now, domain_of(target), by, "Task Queue", message)
        return job

    def _policy_and_rules(self, name: str) -> tuple[Row, list[Row]]:
        """Return the named access or prefilter policy, and its own rules: the stored list itself, not a copy."""
        policy = self.first_named(name, "accesspolicies", "prefilterpolicies")
        return policy, self.rows(RULE_COLLECTIONS[policy["type"]], policy)

    def _update(self, row: Row, parent: Row | None, by: str, fields: Row) -> Row:
        """Set or remove fields of a row, record the save with old and new values, and return the row."""
        values = []
        for key, value in fields.items():
            new_value = "" if value is None else str(value)
            values.append({"fieldName": key, "oldValue": str(row.get(key, "")), "newValue": new_value})
            if value is None:
                row.pop(key, None)
            else:
                row[key] = value
        # Hosts, networks and ranges have this flag, which must follow the new value.
        if "wildcard" in row["metadata"]:
            row["metadata"]["wildcard"] = is_wildcard(row["value"])
        self._record_save(row, parent, "UPDATE", by, valueUpdated=values)
        return row

    def _record_save(self, row: Row, parent: Row | None, action: str, by: str, **details: list[Row]) -> None:
        """Leave the traces of a save: timestamps, an audit record and pending changes.

        `action` is ADD, UPDATE or DELETE. A row under a parent is saved as an update of that parent. `details` are the
        FMC's lists of what changed, such as valueUpdated=[{"fieldName": "value", "oldValue": ..., "newValue": ...}].
        """
        self.revision += 1
        self._save_count += 1
        subject = parent or row
        self._stamp(row, subject, by)
        change = {
            "entityType": row["type"],
            "entityName": row.get("name", ""),
            "entityUUID": row["id"],
            "action": action,
            "lastUpdatedByUsers": [by],
        }
        if parent:
            change["parentUUID"] = parent["id"]
        change |= details
        self._write_audit_record(subject, "UPDATE" if parent else action, by, change)
        self._add_pending_change(subject, change)

    def _stamp(self, row: Row, subject: Row, by: str) -> None:
        """Set the timestamp of a saved row and of its subject (its parent, or itself), and the subject's last user."""
        stamped_rows = [row, subject]
        if subject["type"] in RULE_COLLECTIONS:
            # Saving a policy stamps all of its rules, so a rule's timestamp says nothing about that rule.
            stamped_rows += self.rows(RULE_COLLECTIONS[subject["type"]], subject)
        for stamped in stamped_rows:
            if "timestamp" in stamped["metadata"]:
                stamped["metadata"]["timestamp"] = milliseconds(self.now)
        if "lastUser" in subject["metadata"]:
            subject["metadata"]["lastUser"] = {"name": by}

    def _write_audit_record(self, subject: Row, action: str, by: str, change: Row) -> None:
        """Write the audit record of a save. Only that of an update comes with the details of the change."""
        subsystem, verb = _audit_wording(subject, action)
        message = f"{verb} {subject['name']}:{self._save_count}"
        change_details = None
        # The verb of an update is "save" or "Save Policy".
        if verb.lower().startswith("save"):
            change_details = change | {"type": "entityupdate"}
        self.audit.write(self.now, domain_of(subject), by, subsystem, message, change_details)

    def _add_pending_change(self, subject: Row, change: Row) -> None:
        """Mark a change as undeployed on each target that it affects."""
        for target in self.deployment_targets():
            if self._is_affected(target, subject):
                self.pending.setdefault(target["id"], []).append(change | {"type": "PendingChanges"})
                for device in self.devices_of(target):
                    device["deploymentStatus"] = "DEPLOYMENT_PENDING"

    def _is_affected(self, target: Row, subject: Row) -> bool:
        """Return whether a save of `subject` has to be deployed to a target. A saved object affects every target."""
        if subject["type"] in ("AccessPolicy", "FTDNatPolicy"):
            policies = [*self.policy_and_ancestors(policy) for policy in self.policies_of(target)]
            return any(policy is subject for policy in policies)
        if subject["type"] in ("Device", "DeviceHAPair"):
            return any(row is subject for row in (target, *self.devices_of(target)))
        return True


def _deployed_device(device: Row) -> Row:
    """Return a device as a successful deployment job lists it."""
    return {"deviceName": device["name"], "deviceUUID": device["id"], "deploymentStatus": "SUCCEEDED"}


def _audit_wording(subject: Row, action: str) -> tuple[str, str]:
    """Return the subsystem of a save's audit record, and the words before the name in its message.

    For example: ("Objects > Object Management > NetworkObject", "create").
    """
    row_type = subject["type"]
    if row_type in POLICY_TYPES.values():
        verb = "Delete Policy" if action == "DELETE" else "Save Policy"
        return _POLICY_EDITORS[row_type], verb
    verb = {"ADD": "create", "UPDATE": "save", "DELETE": "delete"}[action]
    if row_type not in OBJECT_TYPES.values():
        return "Devices > Device Management", verb
    page = "NetworkObject" if row_type in ("Host", "Network", "Range", "FQDN") else row_type
    return f"Objects > Object Management > {page}", verb


def _index_of_rule(rules: list[Row], name: str) -> int:
    """Return the index of the named rule in a list."""
    return [rule["name"] for rule in rules].index(name)


def _insert_at_position(rules: list[Row], rule: Row, position: int) -> None:
    """Insert a rule at a position that counts from 1."""
    if not 1 <= position <= len(rules) + 1:
        raise IndexError(f"No position {position} among {len(rules)} rules")
    # All Mandatory rules come before all Default ones. So a rule that lands below a Default rule becomes Default, and
    # one that lands above a Mandatory rule becomes Mandatory.
    index = position - 1
    if index > 0 and rules[index - 1]["metadata"].get("section") == "Default":
        rule["metadata"]["section"] = "Default"
    elif index < len(rules) and rules[index]["metadata"].get("section") == "Mandatory":
        rule["metadata"]["section"] = "Mandatory"
    rules.insert(index, rule)
