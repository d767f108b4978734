"""Gives the changes by which polls saw an outage begin or end the time that the controller's log has for it."""

from datetime import datetime

from duckdb import DuckDBPyConnection

from store.event_marks import OUTAGE, OUTAGE_STEPS

# Only where the log has one entry of the thing between the two polls. With more, it is not known which the poll saw.
_UPDATE = f"""
    UPDATE internal.change SET earliest_at = logged.occurred_at, latest_at = logged.occurred_at,
        polled_after = change.earliest_at, polled_before = change.latest_at
    FROM (
        SELECT step.rowid AS row_id, min(entry.occurred_at) AS occurred_at
        FROM internal.change step JOIN internal.event entry
            ON (entry.controller, entry.site) = (step.controller, step.site)
            AND (entry.subject_kind, entry.subject_key) = (step.kind, step.key)
            AND entry.occurred_at > step.earliest_at AND entry.occurred_at <= step.latest_at
        WHERE step.controller = $1 AND step.observed_at >= $2 AND step.polled_after IS NULL
            AND list_contains($3, step.kind || '.' || step.field)
            AND (step.old_value, step.new_value) IN (('true', 'false'), ('false', 'true'))
            AND (entry.attributes->>'{OUTAGE}') IS NOT NULL
        GROUP BY step.rowid
        HAVING count(*) = 1
            AND bool_and((entry.attributes->>'{OUTAGE}') = if(step.new_value = 'false', 'began', 'ended'))
    ) logged
    WHERE change.rowid = logged.row_id
"""


def date_outages(connection: DuckDBPyConnection, controller: str, since: datetime) -> None:
    """Narrow the windows of the outages' changes that were seen from this time on."""
    steps = [f"{kind}.{field}" for kind, field in OUTAGE_STEPS]
    connection.execute(_UPDATE, [controller, since, steps])
