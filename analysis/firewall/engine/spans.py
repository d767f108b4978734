"""Sets of whole numbers, kept as sorted ranges.

Addresses, services, zones and connection states are all numbered, so that one algebra of sets serves for them all.
The ports 22 and 80 to 90, for example, are `((22, 22), (80, 90))`.
"""

from bisect import bisect_left
from collections.abc import Iterable
from operator import itemgetter

# A range of numbers as (low, high). Both belong to it.
Span = tuple[int, int]
# A set of numbers. Its spans are in order and neither overlap nor touch, so equal sets are equal tuples.
Spans = tuple[Span, ...]

NOTHING: Spans = ()

_high_end = itemgetter(1)


def point(number: int) -> Spans:
    """Return the set that holds only this number."""
    return ((number, number),)


def merge(spans: Iterable[Span]) -> Spans:
    """Return the set of the numbers in some spans, which may overlap and come in any order."""
    merged: list[Span] = []
    for low, high in sorted(spans):
        if merged:
            previous_low, previous_high = merged[-1]
            if low <= previous_high + 1:
                merged[-1] = (previous_low, max(high, previous_high))
                continue
        merged.append((low, high))
    return tuple(merged)


def union(sets: Iterable[Spans]) -> Spans:
    """Return the numbers that are in any of the sets."""
    return merge(span for spans in sets for span in spans)


def intersect(first: Spans, second: Spans) -> Spans:
    """Return the numbers that are in both sets."""
    if first is second:
        return first
    # A group may have thousands of spans, so the longer set is searched and not walked.
    shorter, longer = first, second
    if len(shorter) > len(longer):
        shorter, longer = longer, shorter
    shared = []
    for low, high in shorter:
        index = bisect_left(longer, low, key=_high_end)
        while index < len(longer):
            other_low, other_high = longer[index]
            if other_low > high:
                break
            shared.append((max(low, other_low), min(high, other_high)))
            index += 1
    return tuple(shared)


def subtract(spans: Spans, removed: Spans) -> Spans:
    """Return the numbers of the first set that are not in the second."""
    if not (spans and removed):
        return spans
    # Collect the gaps around the removed spans, and keep what lies in them.
    gaps = []
    gap_start = lowest(spans)
    for low, high in removed:
        if gap_start < low:
            gaps.append((gap_start, low - 1))
        gap_start = high + 1
    end = highest(spans)
    if gap_start <= end:
        gaps.append((gap_start, end))
    return intersect(spans, tuple(gaps))


def is_within(inner: Spans, outer: Spans) -> bool:
    """Return whether every number of the first set is in the second."""
    return not subtract(inner, outer)


def is_point(spans: Spans) -> bool:
    """Return whether a set holds exactly one number."""
    return len(spans) == 1 and lowest(spans) == highest(spans)


def lowest(spans: Spans) -> int:
    """Return the lowest number of a set that is not empty."""
    low, _ = spans[0]
    return low


def highest(spans: Spans) -> int:
    """Return the highest number of a set that is not empty."""
    _, high = spans[-1]
    return high
