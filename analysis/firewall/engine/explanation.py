"""A judgement in words, and as a row for each rule that has a say."""

from datetime import datetime

from analysis.answers.question import Context, Row
from analysis.firewall.engine.evaluation import Judgement, Match, Rule, distinct
from analysis.firewall.engine.spans import Spans, intersect, union
from analysis.firewall.engine.traffic import (
    WITH_PORTS,
    Traffic,
    describe_addresses,
    describe_services,
)
from analysis.query.network_state import conditions_of
from analysis.text.phrases import listed

# What would narrow a flow in each of its parts.
_ARGUMENTS = {
    "source_zone": "source_zone",
    "destination_zone": "destination_zone",
    "source": "one source address",
    "destination": "one destination address",
    "source_port": "source_port",
    "service": "protocol and port",
}


def reason(judgement: Judgement) -> str:
    if judgement.verdict != "UNDECIDED":
        first, *others = judgement.deciding
        alike = f"; {listed((rule.name for rule in others), 3)} may take some of it, to the same end" if others else ""
        return f"{judgement.verdict} by {_named(first)}{alike}."
    if judgement.obstacles:
        return f"UNDECIDED: {'; '.join(judgement.obstacles)}."
    matches = [match for match in judgement.matches if match.rule.effect not in ("monitor", "pass")]
    candidates = listed((f"{rule.name} ({rule.effect})" for rule in distinct(matches)), 4)
    doubts = dict.fromkeys(doubt for match in matches for doubt in match.rule.doubts)
    parts = dict.fromkeys(_ARGUMENTS[name] for match in matches for name in _narrower(match))
    is_split = len({match.rule.effect for match in matches if match.is_certain} & {"allow", "block"}) > 1
    # A zone or source port that is not known is a doubt, not a part of what was asked.
    is_split &= any(name in ("source", "destination", "service") for match in matches for name in _narrower(match))
    settled = [f"It depends on {listed(doubts, 4)}."] * bool(doubts) + [
        f"To narrow it, give {', '.join(parts)}."
    ] * bool(parts)
    return " ".join([f"UNDECIDED{', since part is allowed and part blocked' * is_split}: {candidates}.", *settled])


def _named(rule: Rule) -> str:
    place = f"rule {rule.position} of {rule.policy}" if rule.position else rule.policy
    return f"{rule.name} ({place})" if place else rule.name


def _narrower(match: Match) -> dict[str, Spans]:
    """The parts of the flow of which the rule takes only some, with what it takes."""
    taken = match.flow.intersect(match.rule.possible or Traffic()) or match.flow
    return {name: getattr(taken, name) for name in _ARGUMENTS if getattr(taken, name) != getattr(match.flow, name)}


def rule_rows(context: Context, judgement: Judgement, at: datetime | None) -> list[Row]:
    """Return a row for each rule that has a say, in the order of evaluation."""
    by_rule: dict[tuple[str, str | None, int | None], list[Match]] = {}
    for match in judgement.matches:
        by_rule.setdefault(match.rule.identity, []).append(match)
    services = union(match.flow.service for match in judgement.matches)
    conditions = conditions_of(context, [match.rule.item for match in judgement.matches if match.rule.item], at)
    rows: list[Row] = []
    for matches in sorted(by_rule.values(), key=lambda matches: _place_in(judgement, matches[0])):
        rule = matches[0].rule
        limits = {
            name: union(_narrower(match).get(name, getattr(match.flow, name)) for match in matches)
            for name in _ARGUMENTS
        }
        narrowed = {name for match in matches for name in _narrower(match)} | (
            {"service"} if limits["service"] != services else set()
        )
        only = [_describe(name, limits[name]) for name in _ARGUMENTS if name in narrowed]
        is_certain = any(match.is_certain for match in matches)
        all_of_it = "the rest" if any(row["matches"] == "in part" for row in rows) else "yes"
        rows.append(
            {"verdict": judgement.verdict, "policy": rule.policy, "position": rule.position, "rule": rule.name}
            | {"key": rule.item and rule.item.key, "action": rule.item["action"] if rule.item else rule.effect}
            | {
                "matches": "maybe" if not is_certain else "in part" if only else all_of_it,
                "only": "; ".join(only) or None,
            }
            | {"depends_on": None if is_certain and not only else ", ".join(rule.doubts) or None}
            | {"conditions": conditions.get(rule.item.entity_id) if rule.item else None}
        )
    return rows


def _place_in(judgement: Judgement, match: Match) -> tuple[int, float]:
    policies = [one.rule.policy for one in judgement.matches]
    return policies.index(match.rule.policy), match.rule.position or float("inf")


def _describe(part: str, spans: Spans) -> str:
    if part.endswith("zone"):
        return f"some {part.replace('_', ' ')}s"
    if part in ("source", "destination"):
        return f"{'from' if part == 'source' else 'to'} {describe_addresses(spans)}"
    return "from port " * (part == "source_port") + describe_services(
        intersect(spans, WITH_PORTS) if part == "source_port" else spans
    )
