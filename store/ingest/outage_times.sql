-- Gives a change that began or ended an outage the time of the event that tells of the same.
UPDATE internal.change SET
    earliest_at = logged.occurred_at,
    latest_at = logged.occurred_at,
    polled_after = change.earliest_at,
    polled_before = change.latest_at
FROM (
    -- Each change, with the events about its entity between the two polls.
    SELECT step.rowid AS row_id, min(entry.occurred_at) AS occurred_at
    FROM internal.change step JOIN internal.event entry
        ON (entry.controller, entry.site) = (step.controller, step.site)
        AND (entry.subject_kind, entry.subject_key) = (step.kind, step.key)
        AND entry.occurred_at > step.earliest_at AND entry.occurred_at <= step.latest_at
    -- Only changes between up and down that have not been dated yet, and only events about an outage.
    WHERE step.controller = $controller AND step.observed_at >= $since AND step.polled_after IS NULL
        AND list_contains($outage_columns, step.kind || '.' || step.field)
        AND (step.old_value, step.new_value) IN (('true', 'false'), ('false', 'true'))
        AND (entry.attributes->>$outage_attribute) IS NOT NULL
    GROUP BY step.rowid
    -- Only where there is one such event, and it agrees. With more, it is not known which the poll saw.
    HAVING count(*) = 1
        AND bool_and((entry.attributes->>$outage_attribute) = if(step.new_value = 'false', 'began', 'ended'))
) logged
WHERE change.rowid = logged.row_id
