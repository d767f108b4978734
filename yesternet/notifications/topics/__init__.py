"""The topics that a destination can be told about, each in a file of its own."""

from collections.abc import Callable

from yesternet.notifications.message import Message
from yesternet.notifications.scope import Scope
from yesternet.notifications.settings import Topic
from yesternet.notifications.state import NotificationState
from yesternet.notifications.topics.changes import changes_message
from yesternet.notifications.topics.digest import digest_message
from yesternet.notifications.topics.failing import failing_message
from yesternet.notifications.topics.findings import findings_message
from yesternet.notifications.topics.new_devices import new_devices_message

# Each returns its topic's message, or None if there is nothing new, and records in the state what it has seen.
MESSAGE_MAKERS: dict[Topic, Callable[[Scope, NotificationState], Message | None]] = {
    "change": changes_message,
    "new_device": new_devices_message,
    "finding": findings_message,
    "failing": failing_message,
    "digest": digest_message,
}
