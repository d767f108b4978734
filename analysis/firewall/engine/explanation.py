"""Puts a judgement into words: a sentence for the verdict, and a row for each rule that has a say."""

import math
from collections import defaultdict
from datetime import datetime

from analysis.answers.answer import Row
from analysis.answers.context import Context
from analysis.firewall.engine.addresses import describe_addresses
from analysis.firewall.engine.evaluation import Judgement, Match, Rule, distinct_rules
from analysis.firewall.engine.services import TCP_AND_UDP, describe_services
from analysis.firewall.engine.spans import Spans, intersect, union
from analysis.firewall.engine.traffic import ALL_TRAFFIC, Traffic
from analysis.query.entity_version import conditions_of
from analysis.text.phrases import listed

# For each field of a packet, what the user can give to narrow a flow in that field.
_ARGUMENTS_BY_FIELD = {
    "source_zone": "source_zone",
    "destination_zone": "destination_zone",
    "source": "one source address",
    "destination": "one destination address",
    "source_port": "source_port",
    "service": "protocol and port",
}
# The fields of which a user means every value. A zone or a source port that is not given is merely not known.
_ASKED_FIELDS = {"source", "destination", "service"}


def explain_verdict(judgement: Judgement) -> str:
    """Return the verdict with its reason: the deciding rule, or the candidates and what would settle it."""
    if judgement.verdict != "UNDECIDED":
        first, *others = judgement.deciding_rules
        sentence = f"{judgement.verdict} by {_name_with_place(first)}"
        if others:
            sentence += f"; {listed((rule.name for rule in others), 3)} may take some of it, to the same end"
        return f"{sentence}."
    if judgement.obstacles:
        return f"UNDECIDED: {'; '.join(judgement.obstacles)}."
    return _explain_candidates([match for match in judgement.matches if match.rule.is_final])


def summarize_verdict(judgement: Judgement) -> str:
    """Return the verdict with the names of its rules, short enough for a cell of a table."""
    if judgement.verdict != "UNDECIDED":
        return f"{judgement.verdict} by {judgement.deciding_rules[0].name}"
    rules = distinct_rules(judgement.matches)
    allowing = [rule.name for rule in rules if rule.effect == "allow"]
    opposing = [rule.name for rule in rules if rule.effect in ("block", "unknown")]
    if judgement.obstacles or not allowing:
        return "UNDECIDED"
    return f"UNDECIDED: allowed by {listed(allowing, 2)}, but for {listed(opposing, 2)}"


def rule_rows(context: Context, judgement: Judgement, at: datetime | None) -> list[Row]:
    """Return a row for each rule that has a say, in the order of evaluation.

    A row's `matches` says how much of the flow the rule takes: "maybe" if that depends on something that is not stored,
    "in part" if it takes only what `only` says, "the rest" after such a rule, and otherwise "yes".
    """
    verdict = judgement.verdict
    asked_services = union(match.flow.service for match in judgement.matches)
    conditions = conditions_of(context, [match.rule.entity for match in judgement.matches if match.rule.entity], at)
    rows = []
    is_partly_taken = False
    for matches in _group_by_rule(judgement.matches):
        rule = matches[0].rule
        stored = rule.entity
        limits = _describe_limits(matches, asked_services)
        if not any(match.is_certain for match in matches):
            extent = "maybe"
        elif limits:
            extent = "in part"
            is_partly_taken = True
        else:
            extent = "the rest" if is_partly_taken else "yes"
        doubts = rule.doubts if extent in ("maybe", "in part") else ()
        rows.append(
            {
                "verdict": verdict,
                "policy": rule.policy,
                "position": rule.position,
                "rule": rule.name,
                "key": stored.key if stored else None,
                "action": stored["action"] if stored else rule.effect,
                "matches": extent,
                "only": "; ".join(limits) or None,
                "depends_on": ", ".join(doubts) or None,
                "conditions": conditions.get(stored.entity_id) if stored else None,
            }
        )
    return rows


def _explain_candidates(matches: list[Match]) -> str:
    """Return why rules that disagree leave a flow undecided, and what would settle it.

    `matches` are those of the rules that could decide the flow. A rule's doubts are what its match depends on and is
    not stored, such as "the application".
    """
    candidates = listed((f"{rule.name} ({rule.effect})" for rule in distinct_rules(matches)), 4)
    doubts = dict.fromkeys(*match.rule.doubts for match in matches)
    # The fields, such as "destination", in which some rule matches only a part of the flow.
    narrowed_fields = dict.fromkeys(*_narrowed_fields(match) for match in matches)
    effects_of_certain_matches = {match.rule.effect for match in matches if match.is_certain}

    # Some packets are certainly allowed and others certainly blocked, and they differ in an address or a service.
    if effects_of_certain_matches >= {"allow", "block"} and _ASKED_FIELDS.intersection(narrowed_fields):
        sentences = [f"UNDECIDED, since part is allowed and part blocked: {candidates}."]
    else:
        sentences = [f"UNDECIDED: {candidates}."]
    if doubts:
        sentences.append(f"It depends on {listed(doubts, 4)}.")
    if narrowed_fields:
        arguments = [_ARGUMENTS_BY_FIELD[name] for name in narrowed_fields]
        sentences.append(f"To narrow it, give {', '.join(arguments)}.")
    return " ".join(sentences)


def _name_with_place(rule: Rule) -> str:
    """Return a text such as "no mail (rule 2 of WAN_OUT)"."""
    if rule.position:
        return f"{rule.name} (rule {rule.position} of {rule.policy})"
    if rule.policy:
        return f"{rule.name} ({rule.policy})"
    return rule.name


def _group_by_rule(matches: list[Match]) -> list[list[Match]]:
    """Return the matches of each rule: policies in the order in which they were met, and in each the rules by place."""
    matches_by_rule = defaultdict(list)
    for match in matches:
        matches_by_rule[match.rule.identity].append(match)
    policies = list(dict.fromkeys(match.rule.policy for match in matches))
    # A default action has no position, and comes last.
    identities_in_order = sorted(
        matches_by_rule, key=lambda identity: (policies.index(identity.policy), identity.position or math.inf)
    )
    return [matches_by_rule[identity] for identity in identities_in_order]


def _matched_packets(match: Match) -> Traffic:
    """Return the packets of the flow that the rule may match.

    The fallbacks only satisfy the types: a rule is in a match only if it may match some of the flow.
    """
    return match.flow.intersect(match.rule.possible or ALL_TRAFFIC) or match.flow


def _narrowed_fields(match: Match) -> list[str]:
    """Return the names of the fields in which the rule matches only some of the flow's values."""
    matched = _matched_packets(match)
    return [name for name in _ARGUMENTS_BY_FIELD if getattr(matched, name) != getattr(match.flow, name)]


def _describe_limits(matches: list[Match], asked_services: Spans) -> list[str]:
    """Return a phrase, such as "to 10.0.0.5", for each field in which one rule matches only part of the flow.

    `matches` are all of that one rule. `asked_services` are the services of the whole flow.
    """
    narrowed_fields = {*_narrowed_fields(match) for match in matches}
    matched = [_matched_packets(match) for match in matches]
    phrases = []
    for name in _ARGUMENTS_BY_FIELD:
        values = union(getattr(packets, name) for packets in matched)
        # TCP, UDP and the rest are evaluated apart, so a rule may match all of one part and still miss services.
        misses_a_protocol = name == "service" and values != asked_services
        if name in narrowed_fields or misses_a_protocol:
            phrases.append(_describe_field(name, values))
    return phrases


def _describe_field(name: str, values: Spans) -> str:
    """Return a phrase for some values of one field of a packet."""
    match name:
        case "source_zone":
            return "some source zones"
        case "destination_zone":
            return "some destination zones"
        case "source":
            return f"from {describe_addresses(values)}"
        case "destination":
            return f"to {describe_addresses(values)}"
        case "source_port":
            # A source port is held as a service, which is a protocol with a port. Only TCP's and UDP's are ports.
            return f"from port {describe_services(intersect(values, TCP_AND_UDP))}"
        # The one field left to describe is "service".
        case _:
            return describe_services(values)
