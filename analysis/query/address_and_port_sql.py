"""SQL over an entity's `spans` column, which lists the ranges of addresses and ports that it has.

A span is a struct like `store.addresses.Span`: `family` (4, 6 or that of ports), `low`, `high` and `mask`. In the
SQL here, `s` is the lambda variable for one span. `mask` is 0 unless the span came from a wildcard mask; it then has
the bits that an address must share with `low`.
"""

from analysis.query.sql_builder import Sql
from store.addresses import Span

# How many addresses or ports `s` has, less one. A span with a wildcard mask has gaps, so its free bits are counted.
SPAN_SIZE = "if(s.mask = 0, s.high - s.low, ((1::BIGINT << (32 - bit_count(s.mask::BIGINT))) - 1)::UHUGEINT)"


def unsigned_128(number: int) -> str:
    """Return SQL for a number in the type that the ends of spans have, which is wide enough for an IPv6 address."""
    return f"'{number:d}'::UHUGEINT"


def covers(span: Span) -> str:
    """Return a condition that `s` reaches from the start of this span to its end."""
    return f"s.low <= {unsigned_128(span.low)} AND s.high >= {unsigned_128(span.high)}"


def overlapping_spans(span: Span) -> str:
    """Return SQL for the list of an entity's spans that share an address or a port with this one."""
    # `s` is one stored span. `family` is 4 or 6 for addresses of that IP version, and has another value for ports.
    overlaps = (
        f"s.family = {span.family:d} AND s.low <= {unsigned_128(span.high)} AND s.high >= {unsigned_128(span.low)}"
    )
    if span.family == 4:
        # A span with a wildcard mask has gaps, so the two must also agree on every bit that both of them fix.
        differing_bits = f"xor(TRY_CAST(s.low AS UINTEGER), {span.low:d}::UINTEGER)"
        overlaps += f" AND (s.mask = 0 OR ({differing_bits} & s.mask & {span.fixed_bits:d}) = 0)"
    return f"list_filter(spans, lambda s: {overlaps})"


def containing_spans(span: Span) -> str:
    """Return SQL for the list of an entity's spans that contain all of this one."""
    return f"list_filter({overlapping_spans(span)}, lambda s: {covers(span)})"


def has_overlap(span: Span) -> Sql:
    """Return a condition that an entity has any of these addresses or ports."""
    return Sql(f"len({overlapping_spans(span)}) > 0")


def has_exactly(span: Span) -> Sql:
    """Return a condition that an entity has just this span, and not only a wider or a narrower one."""
    has_same_ends = f"s.low = {unsigned_128(span.low)} AND s.high = {unsigned_128(span.high)}"
    return Sql(f"len(list_filter({containing_spans(span)}, lambda s: {has_same_ends})) > 0")
