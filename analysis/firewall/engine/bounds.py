"""Sets of addresses or services that are only partly known."""

from typing import NamedTuple

from analysis.firewall.engine.spans import NOTHING, Spans, intersect, subtract, union


class Bounds(NamedTuple):
    """What is in a set for certain, and what may be in it.

    A group with 10.0.0.1 and a DNS name holds that address for certain, and possibly any other. Verdicts rest only on
    what is certain; what is possible makes a rule a candidate.
    """

    certain: Spans
    # It includes what is certain.
    possible: Spans
    # What would settle the difference, each in words that can follow "It depends on".
    doubts: tuple[str, ...] = ()

    def intersect(self, other: Bounds) -> Bounds:
        """Return the bounds of what is in both sets."""
        certain = intersect(self.certain, other.certain)
        possible = intersect(self.possible, other.possible)
        return Bounds(certain, possible, self.doubts + other.doubts)

    def inverted(self, within: Spans) -> Bounds:
        """Return the bounds of what is in `within` and not in this set."""
        # What cannot be in the set is certainly outside it, so the two bounds change places.
        return Bounds(subtract(within, self.possible), subtract(within, self.certain), self.doubts)


def exactly(spans: Spans) -> Bounds:
    """Return the bounds of a set that is fully known."""
    return Bounds(spans, spans)


def at_most(possible: Spans, doubt: str) -> Bounds:
    """Return the bounds of a set of which nothing is certain."""
    return Bounds(NOTHING, possible, (doubt,))


def unite(members: list[Bounds]) -> Bounds:
    """Return the bounds of what is in any of the sets."""
    if len(members) == 1:
        return members[0]
    certain = union(member.certain for member in members)
    doubts = [doubt for member in members for doubt in member.doubts]
    if not doubts:
        return exactly(certain)
    possible = union(member.possible for member in members)
    return Bounds(certain, possible, tuple(dict.fromkeys(doubts)))
