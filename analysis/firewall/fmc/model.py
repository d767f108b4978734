"""How an FMC's firewalls are found, and how its rules and objects are read."""

from collections.abc import Collection, Hashable
from typing import override

from analysis.firewall.engine.model import FirewallModel, RuleDetails
from analysis.firewall.fmc.firewall import FmcFirewall
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, has_fields

# What each condition that cannot be evaluated depends on.
_DOUBTS = {
    "applications": "the application",
    "urls": "the URL",
    "users": "the user",
    "vlanTags": "the VLAN tag",
    "timeRangeObjects": "the time of day (a schedule)",
    "tunnel": "whether it is a tunnel",
    "encapsulationPorts": "whether it is a tunnel",
}
_SOURCE_OBJECTS = "sourceDynamicObjects"
_DESTINATION_OBJECTS = "destinationDynamicObjects"


class FmcModel(FirewallModel):
    """The model of the firewalls that a Cisco FMC manages."""

    is_modelled = True
    preloaded_kinds = (
        "device_group",
        "policy_assignment",
        "firewall_policy",
        "interface",
        "route",
        "zone",
        "override",
        "undeployed",
    )

    @override
    def find_firewalls(self, state: NetworkState, controllers: Collection[str]) -> list[FmcFirewall]:
        """Return a firewall for each high-availability pair, each cluster, and each appliance that is in neither."""
        groups = [group for group in state.entities_of("device_group") if group.controller in controllers]
        # The types are ha_pair, cluster and group. The members of a plain group remain separate firewalls.
        pairs_and_clusters = [group for group in groups if group["type"] != "group"]
        members = {(group.controller, key) for group in pairs_and_clusters for key in group["members"] or ()}
        devices = state.entities_where(["device"], Sql(has_fields(type="firewall")).and_in("controller", controllers))
        standalone = [device for device in devices if (device.controller, device.key) not in members]
        return [FmcFirewall(state, entity) for entity in pairs_and_clusters + standalone]

    @override
    def read_details(self, rule: EntityVersion) -> RuleDetails:
        """Return a rule's dynamic objects, and whether it is a tunnel rule for both directions."""
        conditions = rule["other_conditions"] or ()
        if not conditions:
            return RuleDetails()
        return RuleDetails(
            source_objects=_dynamic_objects(rule, _SOURCE_OBJECTS),
            destination_objects=_dynamic_objects(rule, _DESTINATION_OBJECTS),
            is_bidirectional="tunnel" in conditions and bool(rule.attributes.get("bidirectional")),
            # The entries of `other_conditions` that the fields above account for.
            understood_conditions=(_SOURCE_OBJECTS, _DESTINATION_OBJECTS),
        )

    @override
    def describe_condition(self, name: str) -> str:
        return _DOUBTS.get(name) or super().describe_condition(name)

    @override
    def treatment_of(self, rule: EntityVersion) -> Hashable:
        """Return a rule's action with its inspection: to allow traffic uninspected is not the same as to inspect it."""
        return rule["action"], str(rule.attributes.get("ipsPolicy")), str(rule.attributes.get("filePolicy"))

    @override
    def can_be_overridden(self, address_or_port_object: EntityVersion) -> bool:
        return bool(address_or_port_object.attributes.get("overridable"))


def _dynamic_objects(rule: EntityVersion, condition: str) -> list[str]:
    """Return the keys of the dynamic objects at one end of a rule."""
    if condition not in rule["other_conditions"]:
        return []
    # If they cannot be read, the condition's name stands in. It resolves to no object, and so becomes a doubt.
    return rule.attribute_texts(condition, "objects") or [condition]
