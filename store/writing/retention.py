"""Rolls up old samples, thins old polls and, if asked, forgets old history."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.catalogue import COUNTER_SLOTS, GAUGE_SLOTS, Kind

_DAY = timedelta(days=1)
_BEFORE_ALL_DATA = datetime(1970, 1, 1, tzinfo=UTC)
# The tables that a limit on history applies to, each with the column that says how old a row is.
_AGE_COLUMNS = frozendict(
    change="observed_at",
    event="occurred_at",
    gap="ended_at",
    poll="started_at",
    sample="sampled_at",
    rule_order="valid_to",
)


class Retention(NamedTuple):
    """How long data is kept."""

    # After this, samples are merged into one an hour.
    raw_samples: timedelta = timedelta(days=30)
    # After this, history is deleted. None is for ever.
    history: timedelta | None = None


def tidy(connection: DuckDBPyConnection, kinds: Iterable[Kind], retention: Retention) -> bool:
    """Do one step inside the caller's transaction, and return whether there was one to do.

    A step either deletes the history that is too old, or rolls up one day of samples and polls.
    """
    polled_days = _polled_days(connection)
    # By job, "history" or "rollup": the time up to which it has been done.
    done_to = dict(connection.execute("SELECT job, done_to FROM internal.upkeep").fetchall())

    history_cutoff = _cutoff(polled_days, retention.history)
    if history_cutoff > done_to.get("history", _BEFORE_ALL_DATA):
        _delete_history_before(connection, history_cutoff)
        _record_progress(connection, "history", history_cutoff)
        return True

    rollup_cutoff = _cutoff(polled_days, retention.raw_samples)
    start = done_to.get("rollup", _BEFORE_ALL_DATA)
    if start >= rollup_cutoff:
        return False
    end = _end_of_next_day_with_data(connection, start, rollup_cutoff)
    _roll_up_samples(connection, kinds, start, end)
    _thin_polls(connection, start, end)
    _record_progress(connection, "rollup", end)
    return True


def _polled_days(connection: DuckDBPyConnection) -> list[datetime]:
    """Return the start of each day on which there was a poll, newest first."""
    query = "SELECT DISTINCT date_trunc('day', started_at) FROM internal.poll ORDER BY 1 DESC"
    return [day for (day,) in connection.execute(query).fetchall()]


def _cutoff(polled_days: list[datetime], period: timedelta | None) -> datetime:
    """Return the midnight before which data is older than the period, or _BEFORE_ALL_DATA if all of it stays.

    `polled_days` is newest first, so the day at index n is n polled days old. A period of None keeps everything.
    Only days with a poll count towards age, so that a clock that leaps ahead erases nothing.
    """
    if not period:
        return _BEFORE_ALL_DATA
    days_to_keep = math.ceil(period / _DAY)
    return polled_days[days_to_keep] if days_to_keep < len(polled_days) else _BEFORE_ALL_DATA


def _end_of_next_day_with_data(connection: DuckDBPyConnection, start: datetime, cutoff: datetime) -> datetime:
    """Return the midnight (UTC) after the first sample or poll that follows `start`, or the cutoff if it is earlier."""
    [(first,)] = connection.execute(
        "SELECT least((SELECT min(sampled_at) FROM internal.sample WHERE sampled_at > $1), "
        "(SELECT min(started_at) FROM internal.poll WHERE started_at > $1), $2)",
        [start, cutoff],
    ).fetchall()
    midnight: datetime = first.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return min(midnight + _DAY, cutoff)


def _roll_up_samples(connection: DuckDBPyConnection, kinds: Iterable[Kind], start: datetime, end: datetime) -> None:
    """Replace each entity's samples between two times with one an hour."""
    # `merged` is the number of samples that a rollup stands for, and NULL in a sample that is no rollup.
    due_condition = "sampled_at > $1 AND sampled_at <= $2 AND merged IS NULL"
    connection.execute(
        f"""
        INSERT INTO internal.sample BY NAME
        SELECT max(sampled_at) AS sampled_at, entity_id, sum(seconds) AS seconds, count(*) AS merged,
            {", ".join(_hourly_values(list(kinds)))}
        FROM internal.sample JOIN internal.identity USING (entity_id)
        WHERE {due_condition}
        GROUP BY entity_id, kind, ceil(epoch(sampled_at) / 3600)
        ORDER BY kind, entity_id, 1
        """,
        [start, end],
    )
    connection.execute(f"DELETE FROM internal.sample WHERE {due_condition}", [start, end])


def _hourly_values(kinds: list[Kind]) -> list[str]:
    """Return the SQL that merges an hour's samples, for each slot (value column) of the sample table.

    Counters are summed, so totals stay exact. A gauge keeps its mean or, where that makes no sense, its last value.
    """
    values = [f"sum({slot}) AS {slot}" for slot in COUNTER_SLOTS]
    for slot in GAUGE_SLOTS:
        # A slot holds a different metric for each kind, so the choice between mean and last value is by kind.
        kinds_keeping_latest = [kind.name for kind in kinds if _keeps_latest(kind, slot)]
        latest = f"arg_max({slot}, sampled_at)"
        # Two decimals compress far better than all of a mean's.
        mean = f"round(avg({slot}), 2)"
        values.append(f"if(list_contains({kinds_keeping_latest}::VARCHAR[], kind), {latest}, {mean}) AS {slot}")
    return values


def _keeps_latest(kind: Kind, slot: str) -> bool:
    """Return whether the kind has a metric in this slot whose mean would be a value that it never had."""
    return any(metric.slot == slot and metric.keeps_latest for metric in kind.metrics)


def _thin_polls(connection: DuckDBPyConnection, start: datetime, end: datetime) -> None:
    """Keep only one poll an hour of each feed. Every failure stays, and so does the poll that followed it."""
    # A poll goes if the feed's previous one had the same status and was in the same hour. "unsupported" and
    # "unavailable" are no failures: the controller does not offer the feed.
    connection.execute(
        """
        DELETE FROM internal.poll WHERE rowid IN (
            SELECT rowid FROM internal.poll
            WHERE started_at > ? AND started_at <= ?
            WINDOW feed AS (PARTITION BY controller, site, kind ORDER BY started_at)
            QUALIFY status IN ('ok', 'unsupported', 'unavailable')
                AND status = lag(status) OVER feed
                AND floor(epoch(started_at) / 3600) = lag(floor(epoch(started_at) / 3600)) OVER feed
        )
        """,
        [start, end],
    )


def _delete_history_before(connection: DuckDBPyConnection, cutoff: datetime) -> None:
    """Delete all that is older than the cutoff, except each entity's first version and a removed entity's last."""
    for table, column in _AGE_COLUMNS.items():
        connection.execute(f"DELETE FROM internal.{table} WHERE {column} < ?", [cutoff])
    connection.execute(
        """
        DELETE FROM internal.closed_version WHERE rowid IN (
            SELECT rowid FROM internal.closed_version
            WINDOW versions AS (PARTITION BY entity_id)
            QUALIFY valid_to < ?
                AND valid_from > min(valid_from) OVER versions
                -- The last version of a removed entity says how and when it ended.
                AND (valid_from < max(valid_from) OVER versions OR entity_id IN (SELECT entity_id FROM internal.entity))
        )
        """,
        [cutoff],
    )


def _record_progress(connection: DuckDBPyConnection, job: str, done_to: datetime) -> None:
    """Store the time up to which a job, "history" or "rollup", has been done."""
    connection.execute("DELETE FROM internal.upkeep WHERE job = ?", [job])
    connection.execute("INSERT INTO internal.upkeep VALUES (?, ?)", [job, done_to])
