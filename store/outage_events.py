"""The types and attributes by which an event says that its subject restarted or had an outage.

Each vendor's mapping sets them, so that the store and the questions need not know any vendor's wording.
"""

from typing import Literal

# The types of event for a device that rebooted and a container that restarted.
RESTART_TYPES = ("reboot", "restart")

# The attribute that says which edge of an outage an event is. `subject_kind` and `subject_key` name what was down.
OUTAGE = "outage"
OutageEdge = Literal["began", "ended"]
# The attribute, beside "ended", for how long the outage lasted, where the log says so.
OUTAGE_SECONDS = "outage_seconds"
