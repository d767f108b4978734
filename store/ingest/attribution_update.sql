-- Gives changes the actor and the time that the log has for them. The parameter is a JSON list with an object for each.
UPDATE internal.change SET
    actor = logged.actor,
    actor_certainty = logged.certainty,
    earliest_at = logged.earliest_at,
    latest_at = logged.latest_at,
    -- The times of the two polls are kept, so that the change can be matched again when more of the log is read.
    polled_after = coalesce(polled_after, change.earliest_at),
    polled_before = coalesce(polled_before, change.latest_at)
FROM (
    SELECT unnest(?::JSON::STRUCT(
        row_id BIGINT, actor VARCHAR, certainty VARCHAR, earliest_at TIMESTAMPTZ, latest_at TIMESTAMPTZ
    )[], recursive := true)
) logged
WHERE change.rowid = logged.row_id
