-- A controller's changes of configuration whose poll ended at $since or later, with all that a log may call them by.
WITH recent AS (
    -- $observed_since only lets DuckDB skip the older part of the change log.
    SELECT rowid AS row_id, * FROM internal.change
    WHERE controller = $controller AND category = 'config' AND observed_at >= $observed_since
        AND coalesce(polled_before, latest_at) >= $since
), placed AS (
    -- The policies that each changed rule has stood in since then.
    SELECT entity_id, list(DISTINCT policy) AS policies FROM (
        SELECT unnest(members) AS entity_id, policy FROM internal.rule_order
        WHERE controller = $controller AND coalesce(valid_to >= $since, true)
    ) WHERE entity_id IN (SELECT entity_id FROM recent) GROUP BY 1
)
SELECT row_id, site, kind, key, name,
    max(old_value) FILTER (field = 'name') OVER (PARTITION BY entity_id, observed_at) AS former_name,
    coalesce(policies, []) AS policies,
    -- The two polls that it happened between. Those columns are null until a log has been matched with the change.
    coalesce(polled_after, earliest_at) AS polled_after,
    coalesce(polled_before, latest_at) AS polled_before,
    significance = 'upgrade' AS came_with_upgrade,
    actor, actor_certainty, earliest_at, latest_at
FROM recent LEFT JOIN placed USING (entity_id)
