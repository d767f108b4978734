"""The check for errors in the controllers' own logs."""

from collections.abc import Iterator
from datetime import timedelta

from analysis.checks.declaration import check
from analysis.checks.findings import SEVERITIES, Finding, Severity
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import fetch
from analysis.text.phrases import counted
from analysis.text.times import Window, format_time

_RECENT = timedelta(hours=24)


@check("Errors that a controller logged in the last 24 hours.", in_audit=False, in_overview=SEVERITIES)
def recent_errors(state: NetworkState) -> Iterator[Finding]:
    """Find the errors and critical events of the last 24 hours: one finding for each type of event in a site."""
    where = state.where.and_within("occurred_at", Window(state.time_or_now - _RECENT, state.at))
    # The state's condition may test `kind`, which events lack.
    query = t"""
        SELECT controller, site, severity, type, count(*), max(occurred_at) AS last_at, arg_max(message, occurred_at)
        FROM (SELECT *, 'event' AS kind FROM internal.event)
        WHERE severity IN ('error', 'critical') AND {where}
        GROUP BY ALL ORDER BY last_at DESC"""
    for controller, site, level, event_type, count, last_at, message in fetch(state.context.snapshot, query):
        events = counted(count, f"{level} event")
        evidence = f"{events} in 24 h, last at {format_time(last_at, state.context.now)}: {message}"
        severity: Severity = "high" if level == "critical" else "low"
        # An event is no entity, so the finding has no key. The fix points to the question `events`.
        yield Finding(severity, controller, site, "event", None, event_type, evidence, "See events.")
