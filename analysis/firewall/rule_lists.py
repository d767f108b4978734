"""Compiles stored rules policy by policy, for checks that read the rules apart from any one firewall or flow."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from analysis.firewall.engine.evaluation import Rule
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.policies import load_policies
from analysis.firewall.engine.rules import compile_policy
from analysis.firewall.engine.zones import Zones
from analysis.firewall.firewalls import note_unmodelled
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import compose


class RuleList(NamedTuple):
    """The enabled rules of one policy, in the order of evaluation."""

    rules: list[Rule]
    # The positions of the rules that the policy only inherits from a parent, in whose list they come up too.
    inherited_positions: set[int]


def compile_rule_lists(state: NetworkState, stored_rules: list[EntityVersion]) -> Iterator[RuleList]:
    """Yield a list for each policy that has some of these firewall rules, with just those rules.

    The rules of a vendor whose firewall is not modelled are left out, and `state.unjudged` says so.
    """
    context = state.context
    controllers = {rule.controller for rule in stored_rules}
    note_unmodelled(state, controllers)
    modelled = {name for name in controllers if context.vendor(name).firewall.is_modelled}
    rules_by_id = {rule.entity_id: rule for rule in stored_rules if rule.controller in modelled}
    if not rules_by_id:
        return

    # A rule may use objects of a site that `state` does not cover.
    whole_state = NetworkState(context, state.at)
    objects_by_scope: dict[tuple[str, str], Objects] = {}
    # A policy's `members` are the entity ids of its rules.
    has_a_rule = compose(t"list_has_any(members, {json.dumps(list(rules_by_id))}::JSON::INTEGER[])")
    for policy in load_policies(state, has_a_rule):
        # An FMC's domains share their objects, so there one `Objects` serves the whole controller.
        site = "" if context.vendor(policy.controller).sites_inherit else policy.site
        scope = (policy.controller, site)
        if scope not in objects_by_scope:
            # `targets=None` means no firewall in particular, so overrides and dynamic objects are not relied on.
            objects_by_scope[scope] = Objects(whole_state, policy.controller, targets=None, site=site)
        rules = compile_policy(policy, rules_by_id, objects_by_scope[scope], Zones())
        inherited = {position for position, is_passive in enumerate(policy.are_passive, 1) if is_passive}
        yield RuleList(rules, inherited)
