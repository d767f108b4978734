"""Checks for firewall rules that do nothing, allow too much, or leave no trace."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from analysis.checks import fmc
from analysis.checks.declaration import check
from analysis.checks.findings import Finding, Severity, finding_about
from analysis.firewall.engine.evaluation import Rule
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.rules import EFFECTS, Zones, compile_policy, policies
from analysis.firewall.engine.shadowing import unreachable
from analysis.firewall.engine.spans import intersect, subtract
from analysis.firewall.engine.traffic import ANY_ZONE, IPV4, IPV6, NEW, TCP, Traffic, whole
from analysis.firewall.unifi.outside_zones import RULE_SETS_FROM_OUTSIDE, outside_zones
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql, compose, has_fields
from analysis.text.phrases import listed

# Rules that name no service, found as text so that overview need not read them all.
_NAMES_NO_SERVICE = Sql(has_fields(destination_ports=[], other_conditions=[]))


class _CompiledPolicy(NamedTuple):
    """A policy's enabled rules in order, as the packets that they match."""

    rules: list[Rule]
    # A rule that the policy only inherits is judged in the policy that it belongs to.
    inherited_positions: set[int]


class _UnreachableRule(NamedTuple):
    """A rule that no packet reaches, with the earlier rules that take all that it matches."""

    rule: Rule
    entity: EntityVersion
    earlier_rules: list[Rule]


class _OpenEnds(NamedTuple):
    """Which ends of a rule match every address."""

    source: bool
    destination: bool


@check("Rules that are never reached, because earlier ones do something else.")
def shadowed_rules(state: NetworkState) -> Iterator[Finding]:
    """Find rules that are never reached, where an earlier rule treats their traffic differently."""
    for rule, entity, earlier_rules in state.cached(_unreachable_rules):
        rivals = [earlier for earlier in earlier_rules if _treatment(earlier) != _treatment(rule)]
        if rivals:
            severity: Severity = "high" if rule.effect == "block" else "medium"
            evidence = f"{_place(rule)} ({entity['action']}) is never reached: {_names(rivals)} comes first."
            yield finding_about(entity, severity, evidence, "Move it up, or delete it.")


@check("Rules that are never reached, because earlier ones do the same.")
def redundant_rules(state: NetworkState) -> Iterator[Finding]:
    """Find rules that are never reached, where the earlier rules treat their traffic in the same way."""
    for rule, entity, earlier_rules in state.cached(_unreachable_rules):
        if all(_treatment(earlier) == _treatment(rule) for earlier in earlier_rules):
            evidence = f"{_place(rule)} is never reached: {_names(earlier_rules)} does the same first."
            yield finding_about(entity, "low", evidence, "Delete it.")


@check("Rules that are switched off.")
def disabled_rules(state: NetworkState) -> Iterator[Finding]:
    """Find rules that are switched off."""
    for rule in custom_rules(state):
        if rule["enabled"] is False:
            yield finding_about(rule, "low", "It is disabled.", "Delete it if it is not coming back.")


@check("Rules that allow traffic without logging it.")
def unlogged_rules(state: NetworkState) -> Iterator[Finding]:
    """Find enabled rules that allow traffic without logging it."""
    for rule in custom_rules(state):
        if rule["enabled"] and rule["logged"] is False and _allows(rule):
            yield finding_about(rule, "low", "It allows traffic without logging it.", "Switch logging on.")


@check("Rules that allow every port from or to any address.", in_overview=("high",), overview_rank=2, preload=("zone",))
def broad_rules(state: NetworkState) -> Iterator[Finding]:
    """Find rules that allow new connections to every TCP port, from any address or to any address."""
    candidates = state.select(["firewall_rule"], _NAMES_NO_SERVICE.and_(f"NOT {has_fields(generated=True)}"))
    outside = outside_zones(state)
    for policy in _compile_policies(state, [entity for entity in candidates if _allows(entity)]):
        for rule in policy.rules:
            entity = rule.item
            if not entity or rule.position in policy.inherited_positions:
                continue
            is_inward = bool(outside.intersection(entity["source_zones"] or ()))
            is_inward = is_inward or entity.attribute("ruleset") in RULE_SETS_FROM_OUTSIDE
            yield from _judge_breadth(rule, entity, is_inward)


def custom_rules(state: NetworkState) -> list[EntityVersion]:
    """Return the firewall rules that an admin wrote, as opposed to those that the controller generated."""
    return [rule for rule in state.all("firewall_rule") if not rule["generated"]]


def _judge_breadth(rule: Rule, entity: EntityVersion, is_inward: bool) -> Iterator[Finding]:
    """Yield a finding if an allow rule is too broad. `is_inward` says that it is for traffic from the internet."""
    traffic = rule.certain
    if not traffic or subtract(whole(TCP), traffic.service) or not intersect(traffic.state, NEW):
        return
    is_open = _open_ends(traffic)
    if not (is_open.source or is_open.destination):
        return

    # A legacy rule is confined by the rule set that it is in.
    has_zones = entity["model"] == "legacy" or ANY_ZONE not in (traffic.source_zone, traffic.destination_zone)
    severity: Severity
    if is_inward and is_open.source:
        severity = "high"
    elif has_zones:
        # Between two inside zones, allowing everything is the usual way to join them.
        severity = "low"
    elif is_open.source and is_open.destination:
        severity = "high"
    else:
        severity = "medium"

    evidence = f"{_place(rule)} allows every port"
    if is_open.source:
        evidence += " from any address"
    if is_open.destination:
        evidence += " to any address"
    yield finding_about(entity, severity, f"{evidence}.", "Name the hosts and ports that need it.")


def _open_ends(traffic: Traffic) -> _OpenEnds:
    """Return which ends match every address, in the IP version in which more of them do."""
    by_version = [
        _OpenEnds(
            source=not subtract(addresses, traffic.source), destination=not subtract(addresses, traffic.destination)
        )
        for addresses in (IPV4, IPV6)
    ]
    return max(by_version, key=lambda ends: ends.count(True))


def _compile_policies(state: NetworkState, rules: list[EntityVersion]) -> Iterator[_CompiledPolicy]:
    """Yield each policy that has any of these rules, with only these rules in it."""
    if not rules:
        return
    rules_by_id = {rule.entity_id: rule for rule in rules}
    has_any_rule = compose(t"list_has_any(members, {json.dumps(list(rules_by_id))}::JSON::INTEGER[])")
    # A rule may use objects of a site that was not asked about.
    everywhere = NetworkState(state.context, state.at)
    objects_by_site: dict[tuple[str, str], Objects] = {}
    for policy in policies(state, has_any_rule):
        controller = policy.controller
        site = "" if state.context.vendor(controller).sites_inherit else policy.site
        if (controller, site) not in objects_by_site:
            objects_by_site[controller, site] = Objects(everywhere, controller, None, site)
        compiled = compile_policy(policy, rules_by_id, objects_by_site[controller, site], Zones())
        inherited = {position for position, is_passive in enumerate(policy.are_passive, 1) if is_passive}
        yield _CompiledPolicy(compiled, inherited)


def _unreachable_rules(state: NetworkState) -> list[_UnreachableRule]:
    """Return the admins' rules that no packet reaches. Those too hard to work out are added to `state.unjudged`."""
    unreachable_rules = []
    passed_over: list[Rule] = []
    for policy in _compile_policies(state, state.all("firewall_rule")):
        for rule, earlier_rules in unreachable(policy.rules, passed_over.append):
            entity = rule.item
            if entity and not entity["generated"] and rule.position not in policy.inherited_positions:
                unreachable_rules.append(_UnreachableRule(rule, entity, earlier_rules))
    if passed_over:
        state.unjudged.append(
            f"whether these are ever reached, since hundreds of earlier rules each take a part: {_names(passed_over)}. "
            "check_flow can try any one flow."
        )
    return unreachable_rules


def _allows(rule: EntityVersion) -> bool:
    """Return whether a rule's action lets traffic through."""
    return EFFECTS.get(rule["action"]) == "allow"


def _treatment(rule: Rule) -> object:
    """Return a value that is equal for rules that do the same to their traffic.

    Trusting traffic, or allowing it without inspection, is not the same as inspecting it.
    """
    if rule.item is None:
        return None
    return rule.item["action"], fmc.inspection_policies(rule.item)


def _place(rule: Rule) -> str:
    """Return a phrase for where a rule is, such as "Rule 3 of Corporate"."""
    return f"Rule {rule.position} of {rule.policy}"


def _names(rules: list[Rule]) -> str:
    """Return the names of the first few rules, each with its position and effect."""
    return listed((f"{rule.name} ({rule.position}, {rule.effect})" for rule in rules), 3)
