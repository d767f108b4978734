"""Python's cycle collector, tuned for work that holds a great many objects and makes few cycles."""

import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def collect_garbage_rarely() -> None:
    """Make the cycle collector run less often.

    At its usual pace, it scans the rows of a large poll or audit over and over.
    """
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
