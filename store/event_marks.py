"""How an event tells, in any vendor's log, that its subject restarted or had an outage."""

from typing import Literal

RESTART_TYPES = ("reboot", "restart")

# Attributes of an event whose `subject_kind` and `subject_key` name what was down.
OUTAGE = "outage"
OutageEdge = Literal["began", "ended"]
# Beside "ended", where the log says how long it lasted.
OUTAGE_SECONDS = "outage_seconds"

# The kinds and fields whose changes tell of the same outages.
OUTAGE_STEPS = (("device", "online"), ("wan", "up"), ("wan", "internet"))
