"""The rows that an FMC holds, and ways to put them there that leave no trace in its logs."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from simulator.fmc.rows import (
    GLOBAL,
    OBJECT_TYPES,
    POLICY_TYPES,
    TYPES,
    Row,
    domain_of,
    is_wildcard,
    milliseconds,
    ref,
    rule_defaults,
)

# The collection that holds a policy's rules, by the policy's type.
RULE_COLLECTIONS = {"AccessPolicy": "accessrules", "PrefilterPolicy": "prefilterrules", "FTDNatPolicy": "natrules"}
_NAT_SECTIONS = ("BEFORE_AUTO", "AUTO", "AFTER_AUTO")
_NOT_OVERRIDABLE = {"dynamicobjects", "securityzones", "interfacegroups", "timeranges"}


class Inventory:
    """The rows of one FMC, by collection.

    A collection is one of the API's lists, named as in its path, such as "hosts" or "accessrules". A row's parent is
    the row that it is listed under: a rule's policy, or an interface's firewall.

    The `put` methods add rows as if they had always been there. `FmcState` adds the edits that leave a trace.
    """

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.started = now
        self.version = "7.6.2 (build 329)"
        # Each domain's full name, such as "Global/Branch", by its UUID.
        self.domains = {GLOBAL: "Global"}
        # The rows of each collection, by its name and its parent's id. A top-level collection has "" for a parent.
        self.lists: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        self.by_id: dict[str, Row] = {}
        # The HTTP status with which a device refuses a collection that its model lacks, by device id and collection.
        self.unsupported: dict[tuple[str, str], int] = {}
        # By name, the rules that no longer match: when they last did, or None for never.
        self.last_hits: dict[str, datetime | None] = {}
        # Rises with each `put` and each save. `Routes` caches its lists until it does.
        self.revision = 0
        self._id_count = 0

    def new_id(self) -> str:
        """Return an id that no row has had."""
        self._id_count += 1
        return f"00000000-0000-0ed3-0000-{21474830000 + self._id_count:012}"

    def rows(self, collection: str, parent: Row | None = None) -> list[Row]:
        """Return a collection's rows, at the top level or under a parent: the stored list itself, not a copy."""
        return self.lists[collection, parent["id"] if parent else ""]

    def named(self, collection: str, name: str) -> Row:
        """Return the first row in a collection with that name or logical name, under any parent."""
        _, row = self.locate(collection, name)
        return row

    def locate(self, collection: str, name: str) -> tuple[str, Row]:
        """Return (the parent's id, the row) for the row that `named` finds. The id is "" if it has no parent."""
        # A copy, because a request in another thread may add a list.
        for (list_name, parent_id), rows in list(self.lists.items()):
            if list_name == collection:
                for row in rows:
                    if name in (row.get("name"), row.get("ifname")):
                        return parent_id, row
        raise KeyError(f"No {name!r} in {collection}")

    def first_named(self, name: str, *collections: str) -> Row:
        """Return the first row with that name in any of these collections. Unlike `named`, it looks under no parent."""
        for collection in collections:
            for row in self.rows(collection):
                if row["name"] == name:
                    return row
        raise KeyError(f"No {name!r} in {', '.join(collections)}")

    def domain_and_descendants(self, domain: str) -> set[str]:
        """Return the UUIDs of a domain and of every domain below it."""
        prefix = f"{self.domains[domain]}/"
        return {uuid for uuid, name in self.domains.items() if f"{name}/".startswith(prefix)}

    def domain_and_ancestors(self, domain: str) -> set[str]:
        """Return the UUIDs of a domain and of every domain above it."""
        return {uuid for uuid in self.domains if domain in self.domain_and_descendants(uuid)}

    def domain_ref(self, domain: str) -> Row:
        """Return the reference to a domain that a row's metadata holds."""
        # Here an FMC separates the parts of the name with a spaced backslash, not with a slash.
        return {"name": self.domains[domain].replace("/", " \\ "), "id": domain, "type": "Domain"}

    def put(
        self, collection: str, name: str | None, parent: Row | None = None, /, domain: str = GLOBAL, **fields: Any
    ) -> Row:
        """Add a row to a collection and return it. A row under a parent is in the parent's domain.

        `name` is None for a row that has none, such as a NAT rule. `fields` are set over the defaults, and a `metadata`
        among them is merged with the default metadata.
        """
        if parent:
            domain = domain_of(parent)
        metadata = {"timestamp": milliseconds(self.now), "domain": self.domain_ref(domain)}
        row: Row = {"type": TYPES[collection], "id": self.new_id()}
        if name:
            row["name"] = name
        if collection in OBJECT_TYPES or collection in POLICY_TYPES:
            metadata["lastUser"] = {"name": "admin"}
        if collection in OBJECT_TYPES and collection not in _NOT_OVERRIDABLE:
            row["overridable"] = False
        if collection in ("hosts", "networks", "ranges"):
            metadata["parentType"] = "NetworkAddress"
            metadata["ipType"] = "V_6" if ":" in fields["value"] else "V_4"
            metadata["wildcard"] = is_wildcard(fields["value"])
        row |= fields
        row["metadata"] = metadata | fields.get("metadata", {})
        self.rows(collection, parent).append(row)
        # An assignment has its policy's id, and must not take the policy's place here.
        self.by_id.setdefault(row["id"], row)
        self.revision += 1
        return row

    def put_access_policy(self, name: str, action: str, parent: Row | None = None, **fields: Any) -> Row:
        """Add an access policy and return it. `action` is its default action; it inherits from `parent`."""
        metadata: Row = {"inherit": bool(parent), "lockingStatus": {"status": "UNLOCKED"}}
        if parent:
            metadata["parentPolicy"] = ref(parent)
        return self.put(
            "accesspolicies",
            name,
            defaultAction={"type": "AccessPolicyDefaultAction", "id": self.new_id(), "action": action, "logEnd": False},
            rules={"refType": "list", "type": "AccessRule"},
            securityIntelligence={"id": self.new_id(), "type": "SecurityIntelligencePolicy"},
            metadata=metadata,
            **fields,
        )

    def put_rule(
        self, policy: Row, name: str, section: str = "Default", category: str = "--Undefined--", **fields: Any
    ) -> Row:
        """Add a rule at the end of an access or prefilter policy, and return it.

        `section` is "Mandatory" or "Default". Only an access rule has a section and a category.
        """
        collection = RULE_COLLECTIONS[policy["type"]]
        metadata: Row
        if collection == "accessrules":
            metadata = {"section": section, "category": category, "accessPolicy": ref(policy)}
        else:
            metadata = {"prefilterPolicy": ref(policy)}
        fields = rule_defaults(collection) | fields
        return self.put(collection, name, policy, **fields, metadata=metadata)

    def put_nat_rule(self, policy: Row, section: str, **fields: Any) -> Row:
        """Add a NAT rule at the end of its section (BEFORE_AUTO, AUTO or AFTER_AUTO), and return it."""
        defaults: Row = {"dns": False, "noProxyArp": False, "routeLookup": False, "metadata": {"section": section}}
        rule = self.put("natrules", None, policy, **(defaults | fields))
        self.rows("natrules", policy).sort(key=lambda row: _NAT_SECTIONS.index(row["metadata"]["section"]))
        return rule

    def assign(self, policy: Row, *targets: Row) -> None:
        """Assign a policy to firewalls or pairs."""
        fields = {"id": policy["id"], "policy": ref(policy), "targets": [ref(target) for target in targets]}
        self.put("policyassignments", policy["name"], domain=domain_of(policy), **fields)

    def policy_and_ancestors(self, policy: Row) -> list[Row]:
        """Return a policy and each one that it inherits from, nearest first."""
        parent = policy["metadata"].get("parentPolicy")
        if not parent:
            return [policy]
        return [policy, *self.policy_and_ancestors(self.by_id[parent["id"]])]

    def effective_rules(self, policy: Row) -> list[Row]:
        """Return a policy's own rules, in order, between its ancestors' mandatory and default ones.

        For a policy with one parent: the parent's mandatory rules, its own mandatory rules, its own default rules, and
        then the parent's default rules.
        """
        rules: list[Row] = []
        for level in self.policy_and_ancestors(policy):
            level_rules = self.rows(RULE_COLLECTIONS[level["type"]], level)
            mandatory = [rule for rule in level_rules if rule["metadata"].get("section") == "Mandatory"]
            default = [rule for rule in level_rules if rule["metadata"].get("section") != "Mandatory"]
            rules = mandatory + rules + default
        return rules

    def deployment_targets(self) -> list[Row]:
        """Return what can be deployed to: each failover pair, and each firewall that is not in one."""
        # Only a firewall in a pair has `containerDetails`.
        standalone = [device for device in self.rows("devicerecords") if "containerDetails" not in device["metadata"]]
        return [*self.rows("ftddevicehapairs"), *standalone]

    def devices_of(self, target: Row) -> list[Row]:
        """Return the firewalls of a deployment target: both of a pair, or else the firewall itself."""
        members = [self.by_id[target[role]["id"]] for role in ("primary", "secondary") if role in target]
        return members or [target]

    def policies_of(self, target: Row) -> list[Row]:
        """Return the policies that are assigned to a deployment target."""
        policies = []
        for assignment in self.rows("policyassignments"):
            if any(assigned["id"] == target["id"] for assigned in assignment["targets"]):
                # An assignment has its policy's id.
                policies.append(self.by_id[assignment["id"]])
        return policies
