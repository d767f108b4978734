"""Finds rules that no packet can reach, because earlier ones take all that they match."""

from bisect import bisect_right
from collections.abc import Callable, Iterator

from analysis.firewall.engine.evaluation import Rule
from analysis.firewall.engine.spans import Spans
from analysis.firewall.engine.traffic import Traffic

_CHECKPOINT_EVERY = 32
# A rule that takes more pieces than this to cover is passed over, and the caller is told.
_MOST_STEPS = 500


class _Index:
    """Which sets hold a number, as the bits of one integer. Comparing each pair of 23,000 rules would take minutes."""

    def __init__(self, sets: dict[int, Spans]) -> None:
        edges = sorted(
            (edge, number) for number, spans in sets.items() for low, high in spans for edge in (low, high + 1)
        )
        self._edges, self._owners = [edge for edge, _ in edges], [number for _, number in edges]
        self._checkpoints, holders = [], 0
        for count, number in enumerate([*self._owners, 0]):
            if not count % _CHECKPOINT_EVERY:
                self._checkpoints.append(holders)
            holders ^= 1 << number

    def holders(self, value: int) -> int:
        passed = bisect_right(self._edges, value)
        holders = self._checkpoints[passed // _CHECKPOINT_EVERY]
        for number in self._owners[passed - passed % _CHECKPOINT_EVERY : passed]:
            holders ^= 1 << number
        return holders


def unreachable(
    rules: list[Rule], pass_over: Callable[[Rule], None] = lambda rule: None
) -> Iterator[tuple[Rule, list[Rule]]]:
    """Yield each unreachable rule with the earlier ones that cover it. Only what those match for certain counts."""
    takers = {number: rule.certain for number, rule in enumerate(rules) if rule.certain and rule.effect != "monitor"}
    indexes = [
        _Index({number: taken[part] for number, taken in takers.items()}) for part in range(len(Traffic._fields))
    ]

    def first_taker(piece: Traffic, before: int) -> int | None:
        """Of the piece's lowest packet."""
        holders = (1 << before) - 1
        # The service and the addresses rule out the most.
        for part in (5, 3, 2, 4, 1, 0, 6):
            if not (holders := holders & indexes[part].holders(piece[part][0][0])):
                return None
        return (holders & -holders).bit_length() - 1

    for number, rule in enumerate(rules):
        left, covering = [rule.possible] if rule.possible else [], set()
        for _ in range(_MOST_STEPS):
            if not left or (taker := first_taker(left[-1], number)) is None:
                break
            covering.add(taker)
            left += left.pop().subtract(takers[taker])
        else:
            if left:
                pass_over(rule)
        if covering and not left:
            yield rule, [rules[taker] for taker in sorted(covering)]
