"""Which of an FMC's policies apply to one firewall."""

from functools import cached_property

from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState


def controller_entities(state: NetworkState, controller: str, kind: str) -> list[EntityVersion]:
    """Return one controller's entities of a kind, from all its domains."""
    return [entity for entity in state.entities_of(kind) if entity.controller == controller]


class Assignments:
    """The policies of one firewall, which may be assigned to itself or to anything that it belongs to."""

    def __init__(self, state: NetworkState, firewall: EntityVersion) -> None:
        """`firewall` is a device, or the device group of a pair or a cluster."""
        self._state = state
        self._controller = firewall.controller
        # The keys of the appliances that make up the firewall.
        self.units: list[str] = firewall.get("members") or [firewall.key]
        # The keys of everything that a policy or an override may be assigned to and then applies here, nearest first.
        own_keys = [firewall.key, *self.units]
        self.targets = list(
            dict.fromkeys(own_keys + self._groups_holding(own_keys) + self._domains_from(firewall.site))
        )

    def assigned_policy(self, policy_type: str) -> EntityVersion | None:
        """Return the firewall's policy of a type, such as access or nat.

        A policy is assigned to a target: the firewall, one of its units, a group that holds it or a domain.
        `self.targets` has them in that order, and the first that has such a policy decides.
        """
        assignments = controller_entities(self._state, self._controller, "policy_assignment")
        for target in self.targets:
            for assignment in assignments:
                if assignment["type"] == policy_type and target in (assignment["targets"] or ()):
                    return self._policies_by_key.get(assignment["policy"])
        return None

    def prefilter_of(self, access_policy: EntityVersion) -> EntityVersion | None:
        """Return the prefilter policy that traffic meets before an access policy."""
        return self._policies_by_key.get(access_policy["prefilter"])

    def owner_of_default_action(self, policy: EntityVersion) -> EntityVersion:
        """Return the policy whose default action applies: this one, or the ancestor from which it inherits it."""
        # The limit ends the search if parents form a loop.
        for _ in range(len(self._policies_by_key)):
            parent = self._policies_by_key.get(policy["parent"])
            if policy["default_action"] != "inherit_from_parent" or parent is None:
                break
            policy = parent
        return policy

    @cached_property
    def _policies_by_key(self) -> dict[str, EntityVersion]:
        policies = controller_entities(self._state, self._controller, "firewall_policy")
        return {policy.key: policy for policy in policies}

    def _groups_holding(self, keys: list[str]) -> list[str]:
        """Return the keys of the device groups that have any of these as a member."""
        groups = controller_entities(self._state, self._controller, "device_group")
        return [group.key for group in groups if set(keys).intersection(group["members"] or ())]

    def _domains_from(self, domain_key: str) -> list[str]:
        """Return the key of a domain, then those of the domains above it. Their names are paths, as in Global/East."""
        names_by_key = {
            key: name
            for (controller, key), name in self._state.context.snapshot.site_names.items()
            if controller == self._controller
        }
        keys_by_name = {name: key for key, name in names_by_key.items()}
        keys = [domain_key]
        name = names_by_key.get(domain_key, "")
        while "/" in name:
            name, _, _ = name.rpartition("/")
            if name in keys_by_name:
                keys.append(keys_by_name[name])
        return keys
