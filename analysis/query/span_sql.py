"""SQL over the stored `spans` of a thing, each of which is called `s`."""

from store.addresses import Span

# How many addresses or ports `s` has, less one. A span with a wildcard mask has gaps, so its free bits are counted.
SPAN_SIZE = "if(s.mask = 0, s.high - s.low, ((1::BIGINT << (32 - bit_count(s.mask::BIGINT))) - 1)::UHUGEINT)"


def huge(number: int) -> str:
    return f"'{number:d}'::UHUGEINT"


def contains(span: Span) -> str:
    return f"s.low <= {huge(span.low)} AND s.high >= {huge(span.high)}"


def overlapping(span: Span) -> str:
    near = f"s.family = {span.family:d} AND s.low <= {huge(span.high)} AND s.high >= {huge(span.low)}"
    if span.family == 4:
        differing = f"xor(TRY_CAST(s.low AS UINTEGER), {span.low:d}::UINTEGER)"
        near += f" AND (s.mask = 0 OR ({differing} & s.mask & {span.fixed_bits:d}) = 0)"
    return f"list_filter(spans, lambda s: {near})"


def containing(span: Span) -> str:
    return f"list_filter({overlapping(span)}, lambda s: {contains(span)})"
