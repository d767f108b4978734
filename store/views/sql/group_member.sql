-- One row for each member of each group of addresses, ports or URLs, at any depth.
WITH RECURSIVE
-- The objects, and the groups of them.
object AS (
    FROM {entities} WHERE kind IN {object_kinds}
),
-- What each group lists itself. A member is the key of an object, or a literal such as 10.0.0.0/8.
direct AS (
    SELECT controller, site, kind, key, name, unnest((fields->'members')::VARCHAR[]) AS member
    FROM object
    WHERE coalesce(fields->>'type', 'group') = 'group'
),
-- Add the members of members. The path holds the groups passed on the way, so that a cycle ends.
nested AS (
    SELECT *, [key] AS path FROM direct
    UNION ALL
    SELECT
        parent.controller, parent.site, parent.kind, parent.key, parent.name,
        child.member, list_append(parent.path, child.key)
    FROM nested parent
    JOIN direct child ON (child.controller, child.key) = (parent.controller, parent.member)
    WHERE NOT list_contains(parent.path, child.key)
)
-- Look up each member's name and value. One that is reached by several paths gets the depth of the shortest.
SELECT
    nested.controller, nested.site, nested.kind, nested.key, nested.name,
    coalesce(object.name, member) AS member,
    object.key AS member_key,
    CASE
        -- A literal is its own value.
        WHEN object.key IS NULL THEN nested.member
        -- Such as tcp/80,443, or only the protocol if there are no ports.
        WHEN object.kind = 'port_object' THEN
            (object.fields->>'protocol')
            || coalesce('/' || nullif(array_to_string((object.fields->'ports')::VARCHAR[], ','), ''), '')
        -- An object of one URL keeps it as its only member.
        ELSE coalesce(
            object.fields->>'value',
            if((object.fields->>'type') = 'url', object.fields->>'$.members[0]', NULL)
        )
    END AS value,
    min(len(path)) AS depth
FROM nested
LEFT JOIN object ON (object.controller, object.key) = (nested.controller, nested.member)
GROUP BY ALL
