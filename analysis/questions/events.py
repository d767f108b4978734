"""The question `events`: what the controllers' logs say about a window."""

from datetime import datetime, timedelta
from typing import Annotated

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import Controller, Limit, Offset, Since, Site, Until
from analysis.answers.context import Context
from analysis.changes.events import SEVERITIES, FoundEvents, event_types, find_events, oldest_event_times
from analysis.query.freshness import freshness_notes, require_collected
from analysis.query.selection import Selection, select
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from analysis.text.times import Window, format_time, parse_window


@question(
    summary="List the controllers' logs and alerts, newest first.",
    examples=["events --severity warning", "events 7d --text reboot"],
)
def events(
    context: Context,
    since: Since = "",
    until: Until = "",
    text: Annotated[
        str,
        "Words in the type, subject, actor or message, such as reboot, upgrade or deployment.",
        "List only events that have all these words in their type, subject, actor or message. "
        "Try reboot, upgrade or deployment.",
    ] = "",
    severity: Annotated[
        str,
        "At least: info (lists everything), warning, error or critical.",
        "List only events that are at least this severe: info, warning, error or critical. "
        "With info, clients joining, leaving and roaming are listed too.",
    ] = "",
    controller: Controller = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """All controllers' logs, alerts, admin activity, deployments, upgrades and reboots on one clock, newest first."""
    window = parse_window(since, until, context.now, timedelta(days=1))
    selection = select(context, controller, site)
    require_collected(context, selection, None)

    found = find_events(context, selection, window, text=text, severity=severity, limit=limit, offset=offset)
    total = found.by_severity.total()

    notes = []
    if found.routine_count:
        notes.append(
            f"{found.routine_count} more are of clients joining, leaving and roaming (severity=info lists them)."
        )
    if text and not total:
        types = event_types(context, selection, window)
        if types:
            notes.append(f"Types in this window: {listed(types, 20)}.")
    # A feed reads either a kind of entity or a log, so the logs are the feeds that are not named for a kind.
    logs = selection.with_feeds_of({feed.kind for feed in selection.feeds} - context.snapshot.kinds.keys())
    notes += _no_log_notes(selection, logs)
    notes += _late_start_notes(context, logs, window)
    notes += freshness_notes(context, logs)

    def brief(row: Row) -> Row:
        return row | context.place(row)

    rows = [event._asdict() for event in found.events]
    return Answer(_headline(context, found, window, text), rows, notes, brief, total, offset)


def _headline(context: Context, found: FoundEvents, window: Window, text: str) -> str:
    """Return how many events there are, and how many of each severity."""
    counts = found.by_severity
    headline = counted(counts.total(), "event")
    if text:
        headline += f" with {text[:80]!r}"
    headline += f" {window.describe(context.now)}"
    parts = [f"{counts[severity]} {severity}" for severity in reversed(SEVERITIES) if severity in counts]
    if parts:
        headline += f": {', '.join(parts)}"
    return f"{headline}."


def _no_log_notes(selection: Selection, logs: Selection) -> list[str]:
    """Return a note on the controllers of which no log is read, if there are any. Their silence proves nothing."""
    without_log = {feed.controller for feed in selection.feeds} - {feed.controller for feed in logs.feeds}
    if not without_log:
        return []
    return [f"Not collected: no log is read from {listed(sorted(without_log), 5)}."]


def _late_start_notes(context: Context, logs: Selection, window: Window) -> list[str]:
    """Return a note on the controllers whose logs were first read after the window's start, if there are any.

    The first poll reads a log back only as far as its controller has kept it. `logs` selects the feeds of logs.
    """
    first_polls: dict[str, datetime] = {}
    for feed in logs.feeds:
        if window.start and feed.first_good_at and feed.first_good_at > window.start:
            # Of a controller's several logs, the one that began last counts.
            latest = first_polls.get(feed.controller, feed.first_good_at)
            first_polls[feed.controller] = max(latest, feed.first_good_at)
    if not first_polls:
        return []
    oldest_events = oldest_event_times(context)
    parts = []
    for controller, first_poll in sorted(first_polls.items()):
        oldest = format_time(oldest_events[controller], context.now) if controller in oldest_events else "none"
        parts.append(f"{controller} began {format_time(first_poll, context.now)}, oldest entry {oldest}")
    return [f"Not collected before the first poll, but for what each log still held: {listed(parts, 5)}."]
