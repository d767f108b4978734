"""The topic "digest": one message a day, of all that changed since the last one and of what needs attention."""

from datetime import UTC, datetime, time, timedelta

from analysis.checks.findings import Finding
from analysis.query.freshness import window_notes
from analysis.questions import QUESTIONS
from analysis.questions.what_changed import unseen_changes
from analysis.text.times import Window
from yesternet.notifications.lines import change_line, finding_line
from yesternet.notifications.message import Message, build_message, first_lines
from yesternet.notifications.scope import Scope
from yesternet.notifications.state import NotificationState
from yesternet.notifications.topics.findings import SERIOUS_SEVERITIES

_MAX_FINDINGS = 8
_DAY = timedelta(days=1)


def digest_message(scope: Scope, state: NotificationState) -> Message | None:
    """Return the digest, if its time of day has come since the last one was sent.

    `state.digest_at` is the moment up to which the last digest went, and is moved on here. `scope.digest_at` is the
    time of day at which a digest is due.
    """
    now = scope.context.now
    last_digest_at = state.digest_at
    if not last_digest_at or last_digest_at > now + _DAY:
        # This is the first poll, or the clock has been set back a long way. The next digest starts from here.
        state.digest_at = now
        return None
    time_of_day = scope.digest_at
    if last_digest_at >= _latest_due_time(now, time_of_day):
        return None
    state.digest_at = now
    return _digest_since(scope, last_digest_at)


def _latest_due_time(now: datetime, time_of_day: time) -> datetime:
    """Return the latest moment, up to now, at which this machine's wall clock showed the time of day."""
    wall_clock = now.astimezone().replace(tzinfo=None)
    due = datetime.combine(wall_clock.date(), time_of_day)
    if due > wall_clock:
        due -= _DAY
    return due.astimezone(UTC)


def _digest_since(scope: Scope, since: datetime) -> Message:
    """Return a message of the changes after a time, then the present health, then the blind spots."""
    context = scope.context
    unseen = unseen_changes(context, Window(since, None), scope.controllers)
    change_lines = [change_line(context, change) for change in unseen.changes]

    # The question itself is asked, because the digest quotes its headline.
    overview = QUESTIONS["overview"].ask_or_explain(context, {"controller": scope.controllers})
    findings = [Finding(**row) for row in overview.rows]
    serious_findings = [finding for finding in findings if finding.severity in SERIOUS_SEVERITIES]
    finding_lines = [finding_line(context, finding) for finding in serious_findings]
    # "overview" here and "what-changed" below are the commands that the message points to if lines are left out.
    notes = [
        overview.headline,
        *first_lines(finding_lines, _MAX_FINDINGS, "overview"),
        *window_notes(context, scope.selection, since, None),
    ]
    return build_message("daily digest", [unseen.headline, *change_lines], "what-changed", notes=notes)
