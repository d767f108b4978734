-- The last version of each of these entities, which have been removed, and when each was last seen.
-- $entity_ids is a JSON list.
SELECT entity_id, arg_max(fields, valid_to), arg_max(attributes, valid_to),
    greatest(max(valid_from), any_value(removal.earliest_at)) AS last_seen_at
FROM internal.closed_version LEFT JOIN (
    -- The last poll before the entity's last removal. A removal along with its site is not logged.
    SELECT entity_id, max(coalesce(polled_after, earliest_at)) AS earliest_at FROM internal.change
    WHERE op = 'removed' AND entity_id IN (SELECT unnest($entity_ids::JSON::INTEGER[]))
    GROUP BY 1
) removal USING (entity_id)
WHERE entity_id IN (SELECT unnest($entity_ids::JSON::INTEGER[]))
GROUP BY 1
