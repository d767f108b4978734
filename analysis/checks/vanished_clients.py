"""The check for clients that used to be always online and have gone."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from analysis.checks.declaration import check
from analysis.checks.findings import Finding, finding_about
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, fetch, has_fields, in_
from store.durations import format_duration

# A client was always on if it was connected for this share of its last week, of which this much was observed.
_MIN_ONLINE_SHARE = 0.95
_MIN_OBSERVED = timedelta(days=2)
_GONE_AFTER = timedelta(days=1)


class _LastWeek(NamedTuple):
    """How a client spent the seven days before it went offline."""

    entity_id: int
    left_at: datetime
    observed_seconds: float
    online_seconds: float


@check("Clients that were always online and have been gone for a day.")
def vanished_devices(state: NetworkState) -> Iterator[Finding]:
    """Find clients that were always online and have gone. One with a random MAC may have come back under another."""
    # A client with a random MAC is left out, since it may not have gone at all.
    offline = state.entities_where(["client"], Sql(f"NOT online AND NOT {has_fields(randomized=True)}"))
    clients = {client.entity_id: client for client in offline}
    # How long a client must have been gone: audit's `days`, or else the default.
    threshold = state.threshold or _GONE_AFTER
    for week in _last_weeks(state, list(clients)):
        gone_for = state.time_or_now - week.left_at
        # The part of its last week that the store has a record of. Too little cannot show "always online".
        observed = timedelta(seconds=week.observed_seconds)
        if gone_for < threshold or observed < _MIN_OBSERVED:
            continue
        if week.online_seconds >= _MIN_ONLINE_SHARE * week.observed_seconds:
            evidence = (
                f"Online for {week.online_seconds / week.observed_seconds:.0%} of the {format_duration(observed)} "
                f"before it left, {format_duration(gone_for)} ago."
            )
            yield finding_about(clients[week.entity_id], "medium", evidence, "Check its power and signal.")


def _last_weeks(state: NetworkState, entity_ids: Collection[int]) -> list[_LastWeek]:
    """Return the last week of each of these clients that has ever been seen online, the latest to leave first.

    That is the seven days before `left_at`, the end of the client's last online version. The seconds of its versions in
    that week are added up: first all of them, and then those in which it was online.
    """
    where = in_("entity_id", entity_ids).and_(t"valid_to <= {state.time_or_now}")
    past_versions = t"""
        SELECT entity_id, valid_from, valid_to, online,
            max(valid_to) FILTER (online) OVER (PARTITION BY entity_id) AS left_at
        FROM internal.closed_version WHERE {where}"""
    versions_of_last_week = t"""
        SELECT *, epoch(valid_to - greatest(valid_from, left_at - INTERVAL 7 DAY)) AS seconds
        FROM ({past_versions})
        WHERE valid_to <= left_at AND valid_to > left_at - INTERVAL 7 DAY"""
    totals = t"""
        SELECT entity_id, left_at, sum(seconds), sum(seconds) FILTER (online)
        FROM ({versions_of_last_week}) GROUP BY ALL ORDER BY left_at DESC"""
    return [_LastWeek(*row) for row in fetch(state.context.snapshot, totals)]
