"""Runs a set of packets through lists of rules, in which the first match wins but a match may be in doubt."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from analysis.firewall.engine.traffic import ALL_TRAFFIC, Traffic
from analysis.query.entity_version import EntityVersion

# What a rule does to a packet. "pass" sends it on to the next list of rules, "monitor" logs it and goes on to the
# next rule, and "unknown" may end either way.
Effect = Literal["allow", "block", "pass", "monitor", "unknown"]
Verdict = Literal["ALLOW", "BLOCK", "UNDECIDED"]

# Past this, the packets that are left stop being cut into more pieces. That can only add candidates, and so never
# makes a verdict wrong.
_MAX_PIECES = 2000


class RuleIdentity(NamedTuple):
    """What tells one rule from another. A built-in rule is made anew for each part of a flow, and is still one rule."""

    name: str
    policy: str | None
    position: int | None


@dataclass(eq=False)
class Rule:
    """A compiled rule: the packets that it matches, and what it does to them."""

    name: str
    effect: Effect
    # The packets that it matches for certain, and the most that it can match. None is no packet.
    certain: Traffic | None
    possible: Traffic | None
    # What decides about the packets between those two, each in words that can follow "It depends on".
    doubts: tuple[str, ...] = ()
    # The name of its policy, and its place there from 1.
    policy: str | None = None
    position: int | None = None
    # The stored rule. None for a built-in one.
    entity: EntityVersion | None = None

    @property
    def identity(self) -> RuleIdentity:
        return RuleIdentity(self.name, self.policy, self.position)

    @property
    def is_final(self) -> bool:
        """Whether no later rule sees a packet that this one matches."""
        return self.effect not in ("pass", "monitor")


def built_in_rule(
    name: str, effect: Effect, traffic: Traffic = ALL_TRAFFIC, doubt: str = "", policy: str | None = None
) -> Rule:
    """Return a rule for what a firewall does without a stored rule to show for it, such as its default action.

    With a doubt, the rule may match any of the traffic, and matches none of it for certain.
    """
    if doubt:
        return Rule(name, effect, certain=None, possible=traffic, doubts=(doubt,), policy=policy)
    return Rule(name, effect, certain=traffic, possible=traffic, policy=policy)


class Match(NamedTuple):
    """A rule that some packets of a flow reach, and that may match them."""

    rule: Rule
    # Whether it matches some of them whatever the doubts.
    is_certain: bool
    # All the packets that were evaluated together, including those that this rule does not match.
    flow: Traffic


@dataclass
class Judgement:
    """What one firewall does with a flow: the rules that have a say, and what else the user must know."""

    matches: list[Match] = field(default_factory=list)
    # Reasons why no verdict can be trusted, such as a rule that could not be read.
    obstacles: list[str] = field(default_factory=list)
    # Sentences that belong beside the verdict.
    warnings: list[str] = field(default_factory=list)
    # Sentences that can follow the answer.
    notes: list[str] = field(default_factory=list)

    @classmethod
    def combine(cls, judgements: list[Judgement]) -> Judgement:
        """Return the judgement of several flows taken together."""
        return cls(
            matches=[*judgement.matches for judgement in judgements],
            obstacles=list(dict.fromkeys(*judgement.obstacles for judgement in judgements)),
            warnings=list(dict.fromkeys(*judgement.warnings for judgement in judgements)),
            notes=list(dict.fromkeys(*judgement.notes for judgement in judgements)),
        )

    @property
    def verdict(self) -> Verdict:
        """ALLOW or BLOCK if there is no obstacle and every rule that may decide agrees, and otherwise UNDECIDED."""
        if self.obstacles:
            return "UNDECIDED"
        effects = {match.rule.effect for match in self.matches if match.rule.is_final}
        if effects == {"allow"}:
            return "ALLOW"
        if effects == {"block"}:
            return "BLOCK"
        return "UNDECIDED"

    @property
    def deciding_rules(self) -> list[Rule]:
        """The rules behind an ALLOW or a BLOCK. Those that match for certain come first."""
        effect = self.verdict.lower()
        matches = [match for match in self.matches if match.rule.effect == effect]
        matches.sort(key=lambda match: not match.is_certain)
        return distinct_rules(matches)


def distinct_rules(matches: list[Match]) -> list[Rule]:
    """Return the rules of some matches, each once. A rule has a match for each part of a flow that reaches it."""
    return list({match.rule.identity: match.rule for match in matches}.values())


def evaluate(flow: Traffic, rule_lists: list[list[Rule]]) -> list[Match]:
    """Return a match for each rule that some of the packets can reach and meet, in the order of evaluation.

    Packets that a rule passes, or that run off the end of one list, enter the next list.
    """
    matches: list[Match] = []
    remaining = [flow]
    for rules in rule_lists:
        remaining = _run_through(rules, remaining, flow, matches)
    if remaining:
        end = built_in_rule("the end of the rules, which has no known default", "unknown")
        matches.append(Match(end, is_certain=True, flow=flow))
    return matches


def _run_through(rules: list[Rule], remaining: list[Traffic], flow: Traffic, matches: list[Match]) -> list[Traffic]:
    """Run the remaining pieces of a flow through one list, and return the pieces that go on to the next list.

    `flow` is all the packets asked about, and `remaining` those that no rule has decided yet. Each rule that is certain
    to match some of them cuts those out, which leaves several pieces. Each rule that may match is added to `matches`.
    """
    passed: list[Traffic] = []
    for rule in rules:
        if not remaining:
            break
        # Most rules miss the whole flow, which is quicker to test than each piece.
        if not (rule.possible and flow.intersect(rule.possible)):
            continue
        maybe_matched = _overlaps(remaining, rule.possible)
        if not maybe_matched:
            continue
        is_certain = rule.certain is not None and any(piece.intersect(rule.certain) for piece in maybe_matched)
        matches.append(Match(rule, is_certain, flow))
        # "pass" skips the rest of this list. "monitor" only logs, so its packets go on to the next rule.
        if rule.effect == "pass":
            passed += maybe_matched
        # Packets that the rule only may match go on to the later rules too.
        if rule.certain and rule.effect != "monitor":
            unmatched = [*piece.subtract(rule.certain) for piece in remaining]
            # With too many pieces the cut is not made, and later rules see these packets too.
            if len(unmatched) <= _MAX_PIECES:
                remaining = unmatched
    return remaining + passed


def _overlaps(pieces: list[Traffic], traffic: Traffic) -> list[Traffic]:
    """Return those parts of the pieces that lie in the traffic."""
    overlaps = (piece.intersect(traffic) for piece in pieces)
    return [overlap for overlap in overlaps if overlap]
