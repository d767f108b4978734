"""Sets of whole numbers as sorted runs. Addresses, services, zones and states are all put on such lines."""

from bisect import bisect_left
from collections.abc import Iterable
from operator import itemgetter

# Inclusive, in order, and neither overlapping nor touching.
Spans = tuple[tuple[int, int], ...]

NOTHING: Spans = ()


def point(number: int) -> Spans:
    return ((number, number),)


def merged(runs: Iterable[tuple[int, int]]) -> Spans:
    result: list[tuple[int, int]] = []
    for low, high in sorted(runs):
        if result and low <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(high, result[-1][1])
        else:
            result.append((low, high))
    return tuple(result)


def union(sets: Iterable[Spans]) -> Spans:
    return merged(run for spans in sets for run in spans)


def intersect(first: Spans, second: Spans) -> Spans:
    if first is second:
        return first
    few, many = (first, second) if len(first) <= len(second) else (second, first)
    result = []
    for low, high in few:
        index = bisect_left(many, low, key=itemgetter(1))
        while index < len(many) and many[index][0] <= high:
            result.append((max(low, many[index][0]), min(high, many[index][1])))
            index += 1
    return tuple(result)


def subtract(spans: Spans, taken: Spans) -> Spans:
    if not (spans and taken):
        return spans
    starts = (min(spans[0][0], taken[0][0]), *(high + 1 for _, high in taken))
    ends = (*(low - 1 for low, _ in taken), max(spans[-1][1], taken[-1][1]))
    return intersect(spans, tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high))


def is_point(spans: Spans) -> bool:
    return len(spans) == 1 and spans[0][0] == spans[0][1]
