"""Finds one entity's timeline: its changes, those of its parts, and the events that name it.

A device's parts are its ports, radios and the like, and a policy's are its rules.
"""

from datetime import timedelta
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.changes.filters import MADE_AT, made_within, of_field
from analysis.changes.loading import load_changes
from analysis.query.entity_identities import EntityIdentity, is_any_of, keys_ever_held
from analysis.query.entity_parts import with_parts
from analysis.query.sql_builder import EVERYTHING, Source, Sql, compose, fetch, join
from analysis.text.times import Window

# For how many fields a timeline says how often they changed.
_MAX_PACES = 3


class Pace(NamedTuple):
    """How often one field of an entity changed."""

    entity_id: int
    field: str
    changes: int
    mean_interval: timedelta


class Timeline(NamedTuple):
    """A page of an entity's timeline, newest first."""

    changes: list[Change]
    # Of all pages.
    total: int
    # The entities whose changes it has: the entity itself, and perhaps its parts.
    parts: list[EntityIdentity]
    # By entity id, every key that the entity itself has had.
    keys: dict[int, list[str]]
    # Only for a timeline of one field: the fields that changed most often.
    paces: list[Pace]


def find_timeline(
    context: Context, entities: list[EntityIdentity], window: Window, field: str, limit: int, offset: int
) -> Timeline:
    """Return a page of the timeline of one entity, or of several that are one machine.

    If a field is given, only that field's part of the timeline is returned.
    """
    parts = []
    keys = {}
    all_subject_keys = []
    queries = []
    for entity in entities:
        # A field that the entity has itself is not also looked for in its parts.
        is_own_column = field in context.snapshot.kinds[entity.kind].columns
        own_parts = [entity] if is_own_column else with_parts(context, [entity])
        parts += own_parts
        keys[entity.entity_id] = keys_ever_held(context, entity)
        # The log's entries about a gateway's WANs belong to its timeline too.
        subject_keys = keys[entity.entity_id] + [part.key for part in own_parts if part.kind == "wan"]
        all_subject_keys += subject_keys
        queries.append(_changes_query(entity, own_parts, keeps_routine_of_parts=bool(field)))
        queries.append(_events_query(entity, subject_keys))

    source = made_within(EVERYTHING, window).over(compose(t"({join(' UNION ALL BY NAME ', queries)})"))
    if field:
        # `field` may also be one type of event, or the word "event" for all of them.
        event_types = ["event", *_event_types(context, all_subject_keys)]
        source = source.and_(of_field(context, field, {part.kind for part in parts}, event_types))

    newest_first = Sql(f"{MADE_AT} DESC, field, name, controller, site, kind, key, new_value")
    changes = load_changes(context, source, newest_first, limit, offset, more_columns=("lasted_seconds",))
    # A page that is partly filled is the last, and so gives the total without another query.
    total = offset + len(changes)
    is_page_full = len(changes) == context.row_limit(limit)
    is_past_the_end = offset > 0 and not changes
    if is_page_full or is_past_the_end:
        [(total,)] = fetch(context.snapshot, t"SELECT count(*) FROM {source}")
    paces = _paces(context, entities, source) if field else []
    return Timeline(changes, total, parts, keys, paces)


def _changes_query(entity: EntityIdentity, parts: list[EntityIdentity], *, keeps_routine_of_parts: bool) -> Sql:
    """Return a query for the changes of an entity and its parts, each with how long its new value lasted.

    `parts` must include the entity itself.
    """
    where = is_any_of(parts)
    if not keeps_routine_of_parts:
        # Routine changes of a device's ports and radios would hide the device's own. Of those, only changes of `up` are
        # kept: a link going down or coming up.
        where = where.and_(t"entity_id = {entity.entity_id} OR significance <> 'routine' OR field = 'up'")
    return compose(t"""
        SELECT *, round(epoch(lead({MADE_AT:sql}) OVER same_field - {MADE_AT:sql}))::BIGINT AS lasted_seconds
        FROM internal.change WHERE {where}
        WINDOW same_field AS (PARTITION BY entity_id, field ORDER BY observed_at)""")


def _events_query(entity: EntityIdentity, subject_keys: list[str]) -> Sql:
    """Return a query for the events about these keys, shaped as rows of the change log.

    Each row bears the entity's kind and name, even if its key is a former one of the entity's, or that of one of its
    WANs.
    """
    return compose(t"""
        SELECT occurred_at AS observed_at, occurred_at AS earliest_at, occurred_at AS latest_at, controller, site,
            {entity.kind} AS kind, subject_key AS key, {entity.name} AS name, 'event' AS op, 'event' AS category,
            'notable' AS significance, type AS field, message AS new_value, actor
        FROM internal.event
        WHERE controller = {entity.controller} AND site = {entity.site} AND subject_key IN {subject_keys}""")


def _event_types(context: Context, subject_keys: list[str]) -> list[str]:
    """Return the types of the events that are about any of these keys."""
    rows = fetch(context.snapshot, t"SELECT DISTINCT type FROM internal.event WHERE subject_key IN {subject_keys}")
    return [name for (name,) in rows]


def _paces(context: Context, entities: list[EntityIdentity], source: Source) -> list[Pace]:
    """Return how often the entities' own fields changed: for the few that changed most, and more than once.

    `source` is the changes to count. A `Pace` has the number of changes and the mean time between them.
    """
    edits = source.and_(is_any_of(entities)).and_("op = 'changed'")
    rows = fetch(
        context.snapshot,
        t"SELECT entity_id, field, count(*) AS changes, max(observed_at) - min(observed_at) FROM {edits} "
        t"GROUP BY entity_id, field HAVING changes > 1 ORDER BY changes DESC, field, entity_id LIMIT {_MAX_PACES:sql}",
    )
    return [Pace(entity_id, field, changes, span / (changes - 1)) for entity_id, field, changes, span in rows]
