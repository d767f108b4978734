-- The entity ids of the rules whose sources may touch a flow's source, and whose destinations its destination.
-- narrowing.py fills in the names in braces.
--
-- The column `side` is 0 for the source and 1 for the destination. Something is "near" a side unless it is known to
-- lie apart from it. So a DNS name, a dynamic object, an override or a missing member keeps its groups and rules in.
WITH RECURSIVE

-- Each address object, and whether its own addresses are near each side. An open object is one whose addresses are
-- not known. Testing `fields` as text spares parsing the document of every host.
object AS MATERIALIZED (
    SELECT
        key,
        if(contains(fields, '"type":"group"'), fields, NULL) AS group_fields,
        (group_fields IS NULL AND (len(spans) = 0 OR contains(fields, '"type":"dynamic"')))
            OR {is_overridden} AS is_open,
        is_open OR {object_touches_source} AS near_source,
        is_open OR {object_touches_destination} AS near_destination
    FROM {objects}
),

-- Each member of each group.
member AS MATERIALIZED (
    SELECT key, unnest((group_fields->'members')::VARCHAR[]) AS member
    FROM object
    WHERE group_fields IS NOT NULL
),

-- The objects that are near a side: by their own addresses, by a member that is missing, or by a member that is near.
near(key, side) AS (
    SELECT key, 0 FROM object WHERE near_source
    UNION
    SELECT key, 1 FROM object WHERE near_destination
    UNION
    SELECT key, unnest([0, 1]) FROM member WHERE member NOT IN (SELECT key FROM object) AND NOT {member_is_literal}
    UNION
    SELECT member.key, side FROM near JOIN member ON member.member = near.key
),

-- Each rule, with its sources and destinations. Its `spans` are those of its literal addresses.
rule AS MATERIALIZED (
    SELECT entity_id, spans, from_json(fields, '{"sources": ["VARCHAR"], "destinations": ["VARCHAR"]}') AS ends
    FROM {rules}
),

-- Each member of each side of each rule.
rule_member AS (
    SELECT entity_id, 0 AS side, unnest(ends.sources) AS member FROM rule
    UNION ALL
    SELECT entity_id, 1, unnest(ends.destinations) FROM rule
),

-- The sides on which each rule is near: by an object that is near or missing, by being "any", or by a literal.
near_rule AS (
    SELECT entity_id, side
    FROM rule_member
    WHERE (member, side) IN (SELECT (key, side) FROM near)
        OR (member NOT IN (SELECT key FROM object) AND NOT {member_is_literal})
    UNION ALL
    SELECT entity_id, 0 FROM rule WHERE coalesce(len(ends.sources), 0) = 0 OR {literal_touches_source}
    UNION ALL
    SELECT entity_id, 1 FROM rule WHERE coalesce(len(ends.destinations), 0) = 0 OR {literal_touches_destination}
)

-- The rules that are near on both sides.
SELECT entity_id FROM near_rule GROUP BY entity_id HAVING min(side) < max(side)
