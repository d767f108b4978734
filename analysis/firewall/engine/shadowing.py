"""Finds rules that no packet can reach, because earlier ones take all that they match."""

from bisect import bisect_right
from collections.abc import Callable, Iterator

from analysis.firewall.engine.evaluation import Rule
from analysis.firewall.engine.spans import Spans, lowest
from analysis.firewall.engine.traffic import Traffic

# A rule that takes more steps than this to cover is passed over, and the caller is told.
_MAX_STEPS = 500
_EDGES_PER_CHECKPOINT = 32
# The service and the addresses rule out the most rules, so they are tested first.
_FIELDS_IN_TEST_ORDER = ("service", "destination", "source", "source_port", "destination_zone", "source_zone", "state")


def find_unreachable_rules(
    rules: list[Rule], on_too_complex: Callable[[Rule], None] = lambda rule: None
) -> Iterator[tuple[Rule, list[Rule]]]:
    """Yield each unreachable rule of a list, with the earlier ones that cover it.

    A rule is unreachable if all that it may match is matched for certain by earlier rules. `on_too_complex` is called
    with each rule that could not be settled in `_MAX_STEPS` steps.
    """
    # By a rule's index in the list, the packets that it certainly keeps from the later rules.
    taken_by_index = {}
    for index, rule in enumerate(rules):
        # A rule that only monitors passes its packets on to the later rules.
        if rule.certain and rule.effect != "monitor":
            taken_by_index[index] = rule.certain
    lookup = _RuleIndex(taken_by_index)

    for index, rule in enumerate(rules):
        if not rule.possible:
            continue
        # Take a piece of what the rule matches, and cut from it the first earlier rule that matches one of its
        # packets. Repeat until nothing is left, or a packet is found that reaches the rule.
        uncovered = [rule.possible]
        covering = set()
        for _ in range(_MAX_STEPS):
            piece = uncovered.pop()
            earlier_index = lookup.first_to_match_lowest_packet(piece, before=index)
            if earlier_index is None:
                break
            covering.add(earlier_index)
            uncovered += piece.subtract(taken_by_index[earlier_index])
            if not uncovered:
                yield rule, [rules[covering_index] for covering_index in sorted(covering)]
                break
        else:
            on_too_complex(rule)


class _RuleIndex:
    """Finds the first rule that matches a packet. Comparing each pair of 23,000 rules would take minutes.

    A set of rules is one integer here, in which bit n stands for the rule at index n of the list.
    """

    def __init__(self, traffic_by_index: dict[int, Traffic]) -> None:
        self._fields = {
            name: _FieldIndex({index: getattr(traffic, name) for index, traffic in traffic_by_index.items()})
            for name in _FIELDS_IN_TEST_ORDER
        }

    def first_to_match_lowest_packet(self, traffic: Traffic, before: int) -> int | None:
        """Return the index of the first rule that matches the packet with the traffic's lowest value in each field.

        Return None if no rule with an index below `before` does.
        """
        # Start with the bits of all the rules before that index, and keep those that match in every field.
        candidates = (1 << before) - 1
        for name, field_index in self._fields.items():
            candidates &= field_index.rules_matching(lowest(getattr(traffic, name)))
            if not candidates:
                return None
        # This leaves only the lowest bit that is set, which is the earliest rule.
        lowest_bit = candidates & -candidates
        return lowest_bit.bit_length() - 1


class _FieldIndex:
    """Tells which rules match a value in one field of a packet.

    Going up through the values, a rule's bit flips at each edge of its spans: on where one begins, and off after it
    ends. The bits are saved at regular checkpoints, so that a look-up replays only a few flips.
    """

    def __init__(self, values_by_index: dict[int, Spans]) -> None:
        """`values_by_index` has the values that each rule matches in this field, by the rule's index in its list."""
        # Each is (the value at which a bit flips, the index of its rule).
        flips = []
        for index, spans in values_by_index.items():
            for low, high in spans:
                flips += [(low, index), (high + 1, index)]
        flips.sort()
        self._edges = [edge for edge, _ in flips]
        self._flipped_rules = [index for _, index in flips]

        # Checkpoint n has the bits after the first n * _EDGES_PER_CHECKPOINT flips.
        self._checkpoints = [0]
        rule_bits = 0
        for count, index in enumerate(self._flipped_rules, 1):
            rule_bits ^= 1 << index
            if count % _EDGES_PER_CHECKPOINT == 0:
                self._checkpoints.append(rule_bits)

    def rules_matching(self, value: int) -> int:
        """Return the rules that match the value, as a number in which bit n is set if the rule at index n does.

        A rule's bit flips at each edge of its spans. So start from the last saved bits (a checkpoint) before the value,
        and replay the flips from there up to the value.
        """
        edges_passed = bisect_right(self._edges, value)
        checkpoint = edges_passed // _EDGES_PER_CHECKPOINT
        rule_bits = self._checkpoints[checkpoint]
        for index in self._flipped_rules[checkpoint * _EDGES_PER_CHECKPOINT : edges_passed]:
            rule_bits ^= 1 << index
        return rule_bits
