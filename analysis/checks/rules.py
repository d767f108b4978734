"""Checks for firewall rules that do nothing, allow too much, or leave no trace."""

from collections.abc import Iterator
from typing import NamedTuple

from analysis.checks.declaration import check
from analysis.checks.findings import Finding, Severity, finding_about
from analysis.firewall.engine.addresses import IPV4, IPV6
from analysis.firewall.engine.evaluation import Rule
from analysis.firewall.engine.rules import EFFECTS
from analysis.firewall.engine.services import TCP, services_of_protocols
from analysis.firewall.engine.shadowing import find_unreachable_rules
from analysis.firewall.engine.spans import intersect, is_within
from analysis.firewall.engine.traffic import ANY_ZONE, NEW, Traffic
from analysis.firewall.firewalls import note_unmodelled
from analysis.firewall.rule_lists import compile_rule_lists
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, has_fields
from analysis.text.phrases import listed

# Rules with no destination port and no other condition, found as text so that overview need not read them all.
_NAMES_NO_SERVICE = Sql(has_fields(destination_ports=[], other_conditions=[]))


class _UnreachableRule(NamedTuple):
    """A rule that no packet reaches, with the earlier rules that take all that it matches."""

    rule: Rule
    entity: EntityVersion
    earlier_rules: list[Rule]


class _AnyAddressEnds(NamedTuple):
    """Which ends of a rule match every address."""

    source: bool
    destination: bool


@check("Rules that are never reached, because earlier ones do something else.")
def shadowed_rules(state: NetworkState) -> Iterator[Finding]:
    """Find rules that are never reached, where an earlier rule treats their traffic differently."""
    for rule, entity, earlier_rules in state.compute_once(_unreachable_rules):
        conflicting = [earlier for earlier in earlier_rules if not _do_the_same(state, earlier, entity)]
        if conflicting:
            # A block that is never reached may let in what it was meant to stop.
            severity: Severity = "high" if rule.effect == "block" else "medium"
            evidence = f"{_place(rule)} ({entity['action']}) is never reached: {_names(conflicting)} comes first."
            yield finding_about(entity, severity, evidence, "Move it up, or delete it.")


@check("Rules that are never reached, because earlier ones do the same.")
def redundant_rules(state: NetworkState) -> Iterator[Finding]:
    """Find rules that are never reached, where the earlier rules treat their traffic in the same way."""
    for rule, entity, earlier_rules in state.compute_once(_unreachable_rules):
        if all(_do_the_same(state, earlier, entity) for earlier in earlier_rules):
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
    # Generated rules are left out. Of the rest, only those with no destination port and no other condition count.
    candidates = state.entities_where(["firewall_rule"], _NAMES_NO_SERVICE.and_(f"NOT {has_fields(generated=True)}"))
    note_unmodelled(state, {entity.controller for entity in candidates})
    for rule_list in compile_rule_lists(state, [entity for entity in candidates if _allows(entity)]):
        for rule in rule_list.rules:
            entity = rule.entity
            # An inherited rule is reported once, with the parent policy that owns it.
            if not entity or rule.position in rule_list.inherited_positions:
                continue
            is_inward = state.context.vendor(entity.controller).firewall.faces_internet(state, entity)
            yield from _finding_if_too_broad(rule, entity, is_inward)


def custom_rules(state: NetworkState) -> list[EntityVersion]:
    """Return the firewall rules that an admin wrote, as opposed to those that the controller generated."""
    return [rule for rule in state.entities_of("firewall_rule") if not rule["generated"]]


def _finding_if_too_broad(rule: Rule, entity: EntityVersion, is_inward: bool) -> Iterator[Finding]:
    """Yield a finding if an allow rule is certain to admit new connections to every TCP port, from or to any address.

    `rule` is the compiled form of the stored `entity`. `is_inward` says that it is for traffic from the internet.
    """
    traffic = rule.certain
    if not traffic:
        return
    has_every_tcp_port = is_within(services_of_protocols(TCP), traffic.service)
    if not has_every_tcp_port or not intersect(traffic.state, NEW):
        return
    is_any = _ends_with_any_address(traffic)
    if not (is_any.source or is_any.destination):
        return

    # Whether the rule names a zone at both ends. A legacy rule has no zones, but its rule set confines it as well.
    has_zones = entity["model"] == "legacy" or ANY_ZONE not in (traffic.source_zone, traffic.destination_zone)
    severity: Severity
    if is_inward and is_any.source:
        severity = "high"
    elif has_zones:
        # Between two inside zones, allowing everything is the usual way to join them.
        severity = "low"
    elif is_any.source and is_any.destination:
        severity = "high"
    else:
        severity = "medium"

    evidence = f"{_place(rule)} allows every port"
    if is_any.source:
        evidence += " from any address"
    if is_any.destination:
        evidence += " to any address"
    yield finding_about(entity, severity, f"{evidence}.", "Name the hosts and ports that need it.")


def _ends_with_any_address(traffic: Traffic) -> _AnyAddressEnds:
    """Return which ends match every address, in the IP version in which more of them do."""
    by_version = [
        _AnyAddressEnds(
            source=is_within(every_address, traffic.source), destination=is_within(every_address, traffic.destination)
        )
        for every_address in (IPV4, IPV6)
    ]
    return max(by_version, key=lambda ends: ends.count(True))


def _unreachable_rules(state: NetworkState) -> list[_UnreachableRule]:
    """Return the admins' rules that no packet reaches. Those too hard to work out are added to `state.unjudged`."""
    unreachable_rules = []
    too_complex: list[Rule] = []
    for rule_list in compile_rule_lists(state, state.entities_of("firewall_rule")):
        for rule, earlier_rules in find_unreachable_rules(rule_list.rules, too_complex.append):
            entity = rule.entity
            # An inherited rule is reported once, with the parent policy that owns it.
            if entity and not entity["generated"] and rule.position not in rule_list.inherited_positions:
                unreachable_rules.append(_UnreachableRule(rule, entity, earlier_rules))
    if too_complex:
        state.unjudged.append(
            f"whether these are ever reached, since hundreds of earlier rules each take a part: {_names(too_complex)}. "
            "check_flow can try any one flow."
        )
    return unreachable_rules


def _allows(rule: EntityVersion) -> bool:
    """Return whether a rule's action lets traffic through."""
    return EFFECTS.get(rule["action"]) == "allow"


def _do_the_same(state: NetworkState, earlier: Rule, entity: EntityVersion) -> bool:
    """Return whether an earlier rule treats traffic as the rule `entity` would.

    Two rules that both allow it can still differ: on an FMC, one may trust it and the other inspect it.
    """
    model = state.context.vendor(entity.controller).firewall
    return earlier.entity is not None and model.treatment_of(earlier.entity) == model.treatment_of(entity)


def _place(rule: Rule) -> str:
    """Return a phrase for where a rule is, such as "Rule 3 of Corporate"."""
    return f"Rule {rule.position} of {rule.policy}"


def _names(rules: list[Rule]) -> str:
    """Return the names of the first few rules, each with its position and effect."""
    return listed((f"{rule.name} ({rule.position}, {rule.effect})" for rule in rules), 3)
