"""First match wins, over whole sets of packets, where a rule's match may be in doubt."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from analysis.firewall.engine.traffic import ALL_TRAFFIC, Traffic
from analysis.query.network_state import EntityVersion

# "pass" leaves this list for the next; "monitor" logs and goes on; "unknown" may end either way.
Effect = Literal["allow", "block", "pass", "monitor", "unknown"]
Verdict = Literal["ALLOW", "BLOCK", "UNDECIDED"]

# Past this, what is left stops being cut up. That can only add candidates, and so never makes a verdict wrong.
_MOST_PIECES = 2000


@dataclass(eq=False)
class Rule:
    name: str
    effect: Effect
    # What it matches for sure, and the most that it can match. The doubts say what lies between.
    certain: Traffic | None
    possible: Traffic | None
    doubts: tuple[str, ...] = ()
    policy: str | None = None
    position: int | None = None
    # None for what a firewall does without a rule to show for it.
    item: EntityVersion | None = None

    @property
    def identity(self) -> tuple[str, str | None, int | None]:
        return self.name, self.policy, self.position


def built_in(
    name: str, effect: Effect, traffic: Traffic = ALL_TRAFFIC, doubt: str = "", policy: str | None = None
) -> Rule:
    return Rule(name, effect, None if doubt else traffic, traffic, (doubt,) if doubt else (), policy)


class Match(NamedTuple):
    rule: Rule
    # Whether some of the flow matches whatever the doubts.
    is_certain: bool
    flow: Traffic


@dataclass
class Judgement:
    matches: list[Match] = field(default_factory=list)
    # Why no verdict can be trusted, such as a rule that could not be read.
    obstacles: list[str] = field(default_factory=list)
    # These belong beside the verdict; the notes can follow.
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_all(cls, parts: list[Judgement]) -> Judgement:
        """Return the judgement of several flows taken together."""
        return cls(
            matches=[match for part in parts for match in part.matches],
            obstacles=list(dict.fromkeys(obstacle for part in parts for obstacle in part.obstacles)),
            warnings=list(dict.fromkeys(warning for part in parts for warning in part.warnings)),
            notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    @property
    def verdict(self) -> Verdict:
        effects = {match.rule.effect for match in self.matches} - {"pass", "monitor"}
        if self.obstacles or effects not in ({"allow"}, {"block"}):
            return "UNDECIDED"
        return "ALLOW" if effects == {"allow"} else "BLOCK"

    @property
    def deciding(self) -> list[Rule]:
        """The rules behind an ALLOW or a BLOCK; those that match for certain come first."""
        effect = self.verdict.lower()
        matches = sorted(
            (match for match in self.matches if match.rule.effect == effect), key=lambda m: not m.is_certain
        )
        return distinct(matches)


def distinct(matches: list[Match]) -> list[Rule]:
    """A rule comes up again for each part of a flow."""
    return list({match.rule.identity: match.rule for match in matches}.values())


def evaluate(flow: Traffic, lists: list[list[Rule]]) -> list[Match]:
    """The rules that can see some of the flow, in order. What runs off the end of one list enters the next."""
    matches, left = [], [flow]
    for rules in lists:
        passed: list[Traffic] = []
        for rule in rules:
            if not (left and rule.possible and flow.intersect(rule.possible)):
                continue
            if not (seen := [part for piece in left if (part := piece.intersect(rule.possible))]):
                continue
            certain = rule.certain
            matches.append(Match(rule, any(certain and piece.intersect(certain) for piece in seen), flow))
            if rule.effect == "pass":
                passed += seen
            if certain and rule.effect != "monitor":
                rest = [part for piece in left for part in piece.subtract(certain)]
                left = rest if len(rest) <= _MOST_PIECES else left
        left += passed
    if left:
        matches.append(Match(built_in("the end of the rules, which has no known default", "unknown"), True, flow))
    return matches
