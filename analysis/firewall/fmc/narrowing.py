"""Rules out, in SQL, the rules whose addresses lie apart from a flow's. Python then judges the few that are left."""

from analysis.firewall.engine.spans import Spans, intersect
from analysis.firewall.engine.traffic import IPV4, IPV6, V6_START
from analysis.query.entities import versions_at
from analysis.query.network_state import NetworkState
from analysis.query.sql import Sql

_MOST_RUNS = 20
_LITERAL = r"regexp_full_match(member, '[0-9.]+([/-][0-9.]+)?|[0-9a-f]*:[0-9a-f:.]*([/-][0-9a-f:.]+)?')"

# An object is `near` an end (0 the source, 1 the destination) unless it is known to lie apart from it. So a name, a
# dynamic object, an override or a member that is missing keeps its groups and rules in. The tests of `fields` as text
# spare parsing every host.
_QUERY = """
WITH RECURSIVE object AS MATERIALIZED (
    SELECT key, if(contains(fields, '"type":"group"'), fields, NULL) AS group_fields,
        group_fields IS NULL AND (len(spans) = 0 OR contains(fields, '"type":"dynamic"')) OR {is_overridden} AS is_open,
        is_open OR {near_source} AS near_source, is_open OR {near_destination} AS near_destination
    FROM {objects}
), member AS MATERIALIZED (
    SELECT key, unnest((group_fields->'members')::VARCHAR[]) AS member FROM object WHERE group_fields IS NOT NULL
), near(key, side) AS (
    SELECT key, 0 FROM object WHERE near_source UNION SELECT key, 1 FROM object WHERE near_destination
    UNION SELECT key, unnest([0, 1]) FROM member WHERE member NOT IN (SELECT key FROM object) AND NOT {literal}
    UNION SELECT member.key, side FROM near JOIN member ON member.member = near.key
), rule AS MATERIALIZED (
    SELECT entity_id, spans, from_json(fields, '{{"sources": ["VARCHAR"], "destinations": ["VARCHAR"]}}') AS ends
    FROM {rules}
), used AS (
    SELECT entity_id, 0 AS side, unnest(ends.sources) AS member FROM rule
    UNION ALL SELECT entity_id, 1, unnest(ends.destinations) FROM rule
), kept AS (
    SELECT entity_id, side FROM used
    WHERE (member, side) IN (SELECT (key, side) FROM near) OR member NOT IN (SELECT key FROM object) AND NOT {literal}
    UNION ALL SELECT entity_id, 0 FROM rule WHERE coalesce(len(ends.sources), 0) = 0 OR {own_source}
    UNION ALL SELECT entity_id, 1 FROM rule WHERE coalesce(len(ends.destinations), 0) = 0 OR {own_destination}
)
SELECT entity_id FROM kept GROUP BY 1 HAVING min(side) < max(side)"""


def rules_near(state: NetworkState, controller: str, source: Spans, destination: Spans) -> list[int]:
    """For rules that neither invert nor mirror their addresses."""
    objects = versions_at(Sql("controller = ? AND kind = 'address_object'", [controller]), state.at)
    rules = versions_at(Sql("controller = ? AND kind = 'firewall_rule'", [controller]), state.at)
    overridden = [override["object"] for override in state.all("override")]
    is_overridden = "key IN ?" if overridden else "false"
    if not state.was_read_whole(controller, "override"):
        is_overridden += """ OR contains(attributes, '"overridable":true')"""
    query = _QUERY.format(
        objects=objects.text,
        rules=rules.text,
        is_overridden=is_overridden,
        literal=_LITERAL,
        near_source=_touches(source),
        near_destination=_touches(destination),
        own_source=_touches(source, "s.field = 'sources' AND "),
        own_destination=_touches(destination, "s.field = 'destinations' AND "),
    )
    parameters = [*([overridden] if overridden else []), *objects.parameters, *rules.parameters]
    return [entity_id for (entity_id,) in state.context.snapshot.rows(query, parameters)]


def _touches(addresses: Spans, condition: str = "") -> str:
    tests = []
    for family, spans, start in ((4, intersect(addresses, IPV4), 0), (6, intersect(addresses, IPV6), V6_START)):
        for low, high in spans if len(spans) <= _MOST_RUNS else [(spans[0][0], spans[-1][1])]:
            tests.append(f"s.family = {family} AND s.low <= '{high - start:d}' AND s.high >= '{low - start:d}'")
    return f"len(list_filter(spans, lambda s: {condition}({' OR '.join(tests) or 'false'}))) > 0"
