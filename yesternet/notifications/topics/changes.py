"""The topic "change": each change of configuration, told once."""

from analysis.text.phrases import counted
from yesternet.notifications.lines import change_line
from yesternet.notifications.message import Message, build_message
from yesternet.notifications.scope import Scope
from yesternet.notifications.state import NotificationState


def changes_message(scope: Scope, state: NotificationState) -> Message | None:
    """Return a message of the configuration changes that were found since the last run, if there are any."""
    # By controller, the time of the last poll that this topic has looked at. Taking the changes moves it on.
    seen_polls = state.polls.setdefault("change", {})
    changes = scope.take_unseen_changes(seen_polls, field="config")
    if not changes:
        return None
    lines = [change_line(scope.context, change) for change in changes]
    # "what-changed" is the command to which the message points.
    return build_message(counted(len(changes), "configuration change"), lines, "what-changed")
