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
    is_wildcard,
    milliseconds,
    owner,
    ref,
    rule_defaults,
)

RULES_OF = {"AccessPolicy": "accessrules", "PrefilterPolicy": "prefilterrules", "FTDNatPolicy": "natrules"}
_NAT_SECTIONS = ("BEFORE_AUTO", "AUTO", "AFTER_AUTO")
_NOT_OVERRIDABLE = {"dynamicobjects", "securityzones", "interfacegroups", "timeranges"}


class Inventory:
    def __init__(self, now: datetime) -> None:
        self.now = now
        self.started = now
        self.version = "7.6.2 (build 329)"
        self.domains = {GLOBAL: "Global"}
        # By collection and the id of the row that it hangs under, which is empty at the top.
        self.lists: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        self.by_id: dict[str, Row] = {}
        # By device id and collection, the status with which a model refuses what it lacks.
        self.unsupported: dict[tuple[str, str], int] = {}
        # By name, the rules that no longer match: when they last did, or None for never.
        self.last_hits: dict[str, datetime | None] = {}
        # Rises when a list gains, loses or reorders rows, so that readers can keep their views until then.
        self.revision = 0
        self._ids = 0

    def new_id(self) -> str:
        self._ids += 1
        return f"00000000-0000-0ed3-0000-{21474830000 + self._ids:012}"

    def rows(self, collection: str, parent: Row | None = None) -> list[Row]:
        return self.lists[collection, parent["id"] if parent else ""]

    def named(self, collection: str, name: str) -> Row:
        return self.locate(collection, name)[1]

    def locate(self, collection: str, name: str) -> tuple[str, Row]:
        """The first row of that name or logical name, after the id of the row that it hangs under."""
        for (kind, parent), rows in list(self.lists.items()):
            if kind == collection:
                for row in rows:
                    if name in (row.get("name"), row.get("ifname")):
                        return parent, row
        raise KeyError(f"No {name!r} in {collection}")

    def first_named(self, name: str, *collections: str) -> Row:
        for collection in collections:
            for row in self.rows(collection):
                if row["name"] == name:
                    return row
        raise KeyError(f"No {name!r} in {', '.join(collections)}")

    def domains_under(self, domain: str) -> set[str]:
        """The domain and its descendants."""
        return {uuid for uuid, name in self.domains.items() if f"{name}/".startswith(f"{self.domains[domain]}/")}

    def domains_over(self, domain: str) -> set[str]:
        """The domain and its ancestors."""
        return {uuid for uuid in self.domains if domain in self.domains_under(uuid)}

    def domain_ref(self, domain: str) -> Row:
        return {"name": self.domains[domain].replace("/", " \\ "), "id": domain, "type": "Domain"}

    def put(
        self, collection: str, name: str | None, parent: Row | None = None, /, domain: str = GLOBAL, **fields: Any
    ) -> Row:
        metadata = {"timestamp": milliseconds(self.now), "domain": self.domain_ref(owner(parent) if parent else domain)}
        row: Row = {"type": TYPES[collection], "id": self.new_id()} | ({"name": name} if name else {})
        if collection in OBJECT_TYPES or collection in POLICY_TYPES:
            metadata["lastUser"] = {"name": "admin"}
        if collection in OBJECT_TYPES and collection not in _NOT_OVERRIDABLE:
            row["overridable"] = False
        if collection in ("hosts", "networks", "ranges"):
            metadata["parentType"] = "NetworkAddress"
            metadata["ipType"] = "V_6" if ":" in fields["value"] else "V_4"
            metadata["wildcard"] = is_wildcard(fields["value"])
        row |= fields | {"metadata": metadata | fields.get("metadata", {})}
        self.rows(collection, parent).append(row)
        # An assignment has its policy's id.
        self.by_id.setdefault(row["id"], row)
        self.revision += 1
        return row

    def put_access_policy(self, name: str, action: str, parent: Row | None = None, **fields: Any) -> Row:
        return self.put(
            "accesspolicies",
            name,
            defaultAction={"type": "AccessPolicyDefaultAction", "id": self.new_id(), "action": action, "logEnd": False},
            rules={"refType": "list", "type": "AccessRule"},
            securityIntelligence={"id": self.new_id(), "type": "SecurityIntelligencePolicy"},
            metadata={"inherit": bool(parent), "lockingStatus": {"status": "UNLOCKED"}}
            | ({"parentPolicy": ref(parent)} if parent else {}),
            **fields,
        )

    def put_rule(
        self, policy: Row, name: str, section: str = "Default", category: str = "--Undefined--", **fields: Any
    ) -> Row:
        collection = RULES_OF[policy["type"]]
        place = {"section": section, "category": category, "accessPolicy": ref(policy)}
        metadata = place if collection == "accessrules" else {"prefilterPolicy": ref(policy)}
        return self.put(collection, name, policy, **rule_defaults(collection) | fields, metadata=metadata)

    def put_nat_rule(self, policy: Row, section: str, **fields: Any) -> Row:
        """At the end of its section."""
        defaults: Row = {"dns": False, "noProxyArp": False, "routeLookup": False, "metadata": {"section": section}}
        rule = self.put("natrules", None, policy, **defaults | fields)
        self.rows("natrules", policy).sort(key=lambda row: _NAT_SECTIONS.index(row["metadata"]["section"]))
        return rule

    def assign(self, policy: Row, *targets: Row) -> None:
        fields = {"id": policy["id"], "policy": ref(policy), "targets": [ref(target) for target in targets]}
        self.put("policyassignments", policy["name"], domain=owner(policy), **fields)

    def lineage(self, policy: Row) -> list[Row]:
        """The policy, then each one that it inherits from."""
        parent = policy["metadata"].get("parentPolicy")
        return [policy, *(self.lineage(self.by_id[parent["id"]]) if parent else ())]

    def effective_rules(self, policy: Row) -> list[Row]:
        """A policy's rules between its ancestors' mandatory and default ones."""
        rules: list[Row] = []
        for level in self.lineage(policy):
            own = self.rows(RULES_OF[level["type"]], level)
            first = [rule for rule in own if rule["metadata"].get("section") == "Mandatory"]
            rules = first + rules + [rule for rule in own if rule["metadata"].get("section") != "Mandatory"]
        return rules

    def units(self) -> list[Row]:
        """What can be deployed to: each pair, and each firewall outside one."""
        lone = [device for device in self.rows("devicerecords") if "containerDetails" not in device["metadata"]]
        return [*self.rows("ftddevicehapairs"), *lone]

    def members(self, unit: Row) -> list[Row]:
        return [self.by_id[unit[role]["id"]] for role in ("primary", "secondary") if role in unit] or [unit]

    def policies_of(self, unit: Row) -> list[Row]:
        return [
            self.by_id[assignment["id"]]
            for assignment in self.rows("policyassignments")
            if any(target["id"] == unit["id"] for target in assignment["targets"])
        ]
