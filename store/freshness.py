"""When data counts as late. The writer logs gaps by this, and readers warn by it."""

# One skipped or slow poll is no gap; two are.
OVERDUE_AFTER_INTERVALS = 2.5
