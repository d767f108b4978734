"""Rolls up old samples, thins old polls and, if asked, forgets old history."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.catalogue import Kind

_DAY = timedelta(days=1)
_NEVER = datetime(1970, 1, 1, tzinfo=UTC)
_SLOTS = range(1, 7)
# A mean of these would be a value that they never had.
_ONLY_LATEST = ("uptime_seconds", "total_hits", "last_hit_epoch")
# Each table with the time after which a row is no longer needed.
_HISTORY = {
    "change": "observed_at",
    "event": "occurred_at",
    "gap": "ended_at",
    "poll": "started_at",
    "sample": "sampled_at",
    "rule_order": "valid_to",
}


class Retention(NamedTuple):
    raw_samples: timedelta = timedelta(days=30)
    # None is for ever.
    history: timedelta | None = None


def tidy(connection: DuckDBPyConnection, kinds: Iterable[Kind], retention: Retention) -> bool:
    """Does one step, inside the caller's transaction. False if there was nothing to do."""
    # Only days with a poll count towards age, so that a clock that leaps ahead erases nothing.
    days = [
        day
        for (day,) in connection.execute(
            "SELECT DISTINCT date_trunc('day', started_at) FROM internal.poll ORDER BY 1 DESC"
        ).fetchall()
    ]

    def days_back(period: timedelta | None) -> datetime:
        return days[count] if period and (count := math.ceil(period / _DAY)) < len(days) else _NEVER

    done = dict(connection.execute("FROM internal.upkeep").fetchall())
    if (cutoff := days_back(retention.history)) > done.get("history", _NEVER):
        _forget_before(connection, cutoff)
        return _note(connection, "history", cutoff)
    cutoff, start = days_back(retention.raw_samples), done.get("rollup", _NEVER)
    if start >= cutoff:
        return False
    [(first,)] = connection.execute(
        "SELECT least((SELECT min(sampled_at) FROM internal.sample WHERE sampled_at > $1), "
        "(SELECT min(started_at) FROM internal.poll WHERE started_at > $1), $2)",
        [start, cutoff],
    ).fetchall()
    end = min(_midnight(first) + _DAY, cutoff)
    _roll_up(connection, kinds, start, end)
    _thin_polls(connection, start, end)
    return _note(connection, "rollup", end)


def _roll_up(connection: DuckDBPyConnection, kinds: Iterable[Kind], start: datetime, end: datetime) -> None:
    """Counters are summed, so totals stay exact."""
    latest = [(kind.name, metric.slot) for kind in kinds for metric in kind.metrics if metric.name in _ONLY_LATEST]
    counters = [f"sum(counter_{slot}) AS counter_{slot}" for slot in _SLOTS]
    gauges = []
    for slot in (f"gauge_{number}" for number in _SLOTS):
        owners = [kind for kind, own in latest if own == slot]
        # Two decimals compress far better than all of a mean's.
        mean = f"round(avg({slot}), 2)"
        gauges.append(f"if(list_contains({owners}::VARCHAR[], kind), arg_max({slot}, sampled_at), {mean}) AS {slot}")
    within = "sampled_at > $1 AND sampled_at <= $2 AND merged IS NULL"
    connection.execute(
        "INSERT INTO internal.sample BY NAME SELECT max(sampled_at) AS sampled_at, entity_id, sum(seconds) AS seconds, "
        f"count(*) AS merged, {', '.join(counters + gauges)} "
        f"FROM internal.sample JOIN internal.identity USING (entity_id) WHERE {within} "
        "GROUP BY entity_id, kind, ceil(epoch(sampled_at) / 3600) ORDER BY kind, entity_id, 1",
        [start, end],
    )
    connection.execute(f"DELETE FROM internal.sample WHERE {within}", [start, end])


def _thin_polls(connection: DuckDBPyConnection, start: datetime, end: datetime) -> None:
    """To one an hour. Every failure stays, and so does the poll that followed it."""
    connection.execute(
        "DELETE FROM internal.poll WHERE rowid IN (SELECT rowid FROM internal.poll "
        "WHERE started_at > ? AND started_at <= ? "
        "WINDOW feed AS (PARTITION BY controller, site, kind ORDER BY started_at) "
        "QUALIFY status IN ('ok', 'unsupported', 'unavailable') AND status = lag(status) OVER feed "
        "AND floor(epoch(started_at) / 3600) = lag(floor(epoch(started_at) / 3600)) OVER feed)",
        [start, end],
    )


def _forget_before(connection: DuckDBPyConnection, cutoff: datetime) -> None:
    for table, column in _HISTORY.items():
        connection.execute(f"DELETE FROM internal.{table} WHERE {column} < ?", [cutoff])
    connection.execute(
        "DELETE FROM internal.closed_version WHERE rowid IN (SELECT rowid FROM internal.closed_version "
        "WINDOW thing AS (PARTITION BY entity_id) "
        "QUALIFY valid_to < ? AND valid_from > min(valid_from) OVER thing "
        # The last version of a removed thing says how and when it ended.
        "AND (valid_from < max(valid_from) OVER thing OR entity_id IN (SELECT entity_id FROM internal.entity)))",
        [cutoff],
    )


def _note(connection: DuckDBPyConnection, job: str, done_to: datetime) -> bool:
    connection.execute("DELETE FROM internal.upkeep WHERE job = ?", [job])
    connection.execute("INSERT INTO internal.upkeep VALUES (?, ?)", [job, done_to])
    return True


def _midnight(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
