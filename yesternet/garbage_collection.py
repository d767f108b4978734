"""Python's cycle collector, tuned for work that holds a great many objects and makes few cycles."""

import gc

_ALLOCATIONS = 50_000


def collect_garbage_rarely() -> None:
    """At its usual pace of 700, it scans the rows of a large poll or audit over and over."""
    gc.set_threshold(_ALLOCATIONS)
