-- The net changes of a window, with the columns of internal.change.
-- The caller defines `step`, the changes in the window, with `is_moved_back` true for a rule that ends where it began.
-- What came and went leaves nothing, and what only came or only went is that one row. What went and came back keeps
-- both rows, beside whatever is different about it.
SELECT
    max(observed_at) AS observed_at, min(earliest_at) AS earliest_at, max(latest_at) AS latest_at,
    entity_id, controller, site, kind, arg_max(key, observed_at) AS key, arg_max(name, observed_at) AS name,
    op, category, min(significance) AS significance, field,
    -- From the value before the first step to the value after the last.
    arg_min_null(old_value, observed_at) AS old_value, arg_max_null(new_value, observed_at) AS new_value,
    string_agg(DISTINCT actor, ', ' ORDER BY actor) AS actor, max(actor_certainty) AS actor_certainty
FROM (
    -- Beside each step: whether its entity came (1), went (-1) or neither (0) on balance, and what it did first.
    SELECT *,
        count(*) FILTER (op = 'added') OVER entity - count(*) FILTER (op = 'removed') OVER entity AS growth,
        arg_min(op, observed_at) FILTER (field IS NULL) OVER entity AS first_op
    FROM step WINDOW entity AS (PARTITION BY entity_id)
) counted
WHERE CASE sign(growth)
        WHEN 1 THEN op = 'added'
        WHEN -1 THEN op = 'removed'
        ELSE first_op IS DISTINCT FROM 'added'
    END
    AND NOT (op = 'moved' AND is_moved_back)
GROUP BY entity_id, controller, site, kind, op, category, field
-- An edit that was undone is no change. A reference is compared by its key, because its name may have changed.
HAVING op <> 'changed'
    OR arg_min_null(coalesce(counted.old_reference, counted.old_value), counted.observed_at)
    IS DISTINCT FROM arg_max_null(coalesce(counted.new_reference, counted.new_value), counted.observed_at)
