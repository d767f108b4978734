"""How long an entity has been in its state, and how recently that state was read, for the evidence of a finding."""

from datetime import datetime, timedelta

from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import fetch, in_
from analysis.text.times import Window
from store.durations import format_duration
from store.freshness import OVERDUE_AFTER_INTERVALS


def describe_durations(state: NetworkState, entities: list[EntityVersion], *columns: str) -> dict[EntityVersion, str]:
    """Return, for each entity, a phrase for how long these columns have been as they are, such as "for 3 h"."""
    if not entities:
        return {}
    where = in_("entity_id", [entity.entity_id for entity in entities])
    where = where.and_(t"field IN {list(columns)} OR op = 'added'").and_within("observed_at", Window(None, state.at))
    query = t"SELECT entity_id, max(observed_at) FROM internal.change WHERE {where} GROUP BY entity_id"
    # By entity id. An entity that has been like this since the first poll has no row.
    changed_at = dict(fetch(state.context.snapshot, query))
    stale_reads = state.compute_once(_stale_reads)
    phrases = {}
    for entity in entities:
        stale_read_at = stale_reads.get((entity.controller, entity.site, entity.kind))
        phrases[entity] = _duration_phrase(changed_at.get(entity.entity_id), stale_read_at, state.time_or_now)
    return phrases


def describe_duration(state: NetworkState, entity: EntityVersion, *columns: str) -> str:
    """Return a phrase for how long these columns of one entity have been as they are."""
    return describe_durations(state, [entity], *columns)[entity]


def was_just_read(state: NetworkState, entity: EntityVersion) -> bool:
    """Return whether the latest poll of an entity's feed succeeded. It is False when a past time is asked about."""
    if state.at is not None:
        return False
    for feed in state.context.snapshot.feeds:
        if feed.key == (entity.controller, entity.site, entity.kind):
            return feed.last_good_at == feed.last_attempt_at
    return False


def _duration_phrase(changed_at: datetime | None, stale_read_at: datetime | None, now: datetime) -> str:
    """Return the time since a change in words. If the last read is stale, count only up to that read, and say so.

    `changed_at` is None if no change was ever seen. `stale_read_at` is the time of the last good read if that is too
    old to speak for `now`, and otherwise None.
    """
    if not stale_read_at:
        return f"for {format_duration(now - changed_at)}" if changed_at else "since collection began"
    as_of = f"as of the last read {format_duration(now - stale_read_at)} ago"
    if not changed_at:
        return f"since collection began, {as_of}"
    lasted = stale_read_at - changed_at
    # A change that the last read was the first to see has no known length.
    if lasted < timedelta(minutes=1):
        return as_of
    return f"for {format_duration(lasted)}, {as_of}"


def _stale_reads(state: NetworkState) -> dict[tuple[str, str, str], datetime]:
    """Return the time of the last good read of each feed that was overdue at the time asked about.

    The keys are (controller, site, kind).
    """
    stale_reads: dict[tuple[str, str, str], datetime] = {}
    for feed in state.context.snapshot.feeds:
        if not feed.last_good_at:
            continue
        age = state.time_or_now - feed.last_good_at
        if age.total_seconds() > OVERDUE_AFTER_INTERVALS * feed.interval_seconds:
            stale_reads[feed.key] = feed.last_good_at
    return stale_reads
