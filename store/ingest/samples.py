"""Turns running totals into what was counted since the previous sample, across restarts."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from duckdb import DuckDBPyConnection

from store.catalogue import UPTIME, Kind
from store.ingest.feed_state import FeedRecord
from store.ingest.listing import PastSample
from store.ingest.versions import KnownEntity
from store.kinds.events import Event
from store.tables import append

# In a sample whose counters are kept by something other than the thing itself, such as its switch port: a number that
# stands for that keeper. Such counters need not start again when the thing does. Zero means the thing's own.
COUNTED_BY = "counted_by"

_SAMPLED_AT = "@"
# A client that misses a poll or two may come back with its counters still running.
_KEEP_TOTALS_SECONDS = 3600
_USUAL_LAG_SECONDS = 60
_LONGEST_LAG_SECONDS = 600
# A total that falls, but stays above this share, has been corrected and has not started again.
_DIP = 0.9
_LARGEST_COUNTER = 2**63 - 1


class Samples:
    def __init__(self, at: datetime) -> None:
        self._at = at
        self._rows: dict[tuple[str, ...], list[list[Any]]] = defaultdict(list)

    def take(
        self,
        kind: Kind,
        feed: FeedRecord,
        samples: dict[str, Mapping[str, float | None]],
        known: dict[str, KnownEntity],
    ) -> list[Event]:
        """Stage a listing's samples, and return the reboots that they reveal."""
        now = self._at.timestamp()
        totals = feed.memory.totals
        # A thing that has just appeared is measured from the previous poll, if it started after that.
        newcomer = {_SAMPLED_AT: (feed.last_good_at or self._at).timestamp()}
        rows = self._rows[tuple(metric.slot for metric in kind.metrics)]
        counter_columns = [column for column, metric in enumerate(kind.metrics, 3) if metric.is_counter]
        reboots = []
        for key, sample in samples.items():
            previous = totals.get(key, newcomer)
            seconds = now - previous[_SAMPLED_AT]
            uptime = sample.get(UPTIME)
            was_up = previous.get(UPTIME, 0)
            restarted = uptime is not None and _has_restarted(kind, uptime, was_up, seconds)
            if restarted and kind.reboots and previous is not newcomer:
                reboots.append(self._reboot(key, min(uptime or 0, seconds)))
            keeper = sample.get(COUNTED_BY)
            has_moved = keeper is not None and previous.get(COUNTED_BY, keeper) != keeper
            # A counter that this sample lacks goes on from its last total.
            latest = {} if has_moved or (restarted and not keeper) else dict(previous)
            latest[_SAMPLED_AT] = now
            latest[UPTIME] = uptime or (0 if restarted else was_up)
            if keeper is not None:
                latest[COUNTED_BY] = keeper
            totals[key] = latest
            is_first = previous is newcomer and (not restarted or bool(keeper))
            count = _counted_elsewhere if keeper else _counted
            row: list[Any] = [self._at, known[key].entity_id, None if is_first else round(seconds)]
            for metric in kind.metrics:
                value = sample.get(metric.name)
                if value is not None and metric.is_counter:
                    if 0 <= value <= _LARGEST_COUNTER:
                        latest[metric.name] = total = int(value)
                        value = count(total, None if has_moved else previous.get(metric.name), restarted)
                    else:
                        value = None
                row.append(value)
            if is_first or not kind.skips_idle_samples or any(row[column] for column in counter_columns):
                rows.append(row)
        oldest = 0 if kind.reboots else now - _KEEP_TOTALS_SECONDS
        feed.memory.totals = {
            key: total for key, total in totals.items() if key in known and total[_SAMPLED_AT] >= oldest
        }
        return reboots

    def take_past(self, kind: Kind, samples: list[PastSample], known: dict[str, KnownEntity]) -> None:
        rows = self._rows[tuple(metric.slot for metric in kind.metrics)]
        for key, ended_at, seconds, values in samples:
            if key in known:
                row: list[Any] = [ended_at, known[key].entity_id, seconds]
                for metric in kind.metrics:
                    value = values.get(metric.name)
                    if value is not None and metric.is_counter:
                        value = round(value) if 0 <= value < _LARGEST_COUNTER else None
                    row.append(value)
                rows.append(row)

    def flush(self, connection: DuckDBPyConnection) -> None:
        for slots, rows in self._rows.items():
            append(connection, "sample", ("sampled_at", "entity_id", "seconds", *slots), rows)

    def _reboot(self, key: str, seconds_ago: float) -> Event:
        return Event(
            key=f"reboot:{key}:{self._at.isoformat()}",
            occurred_at=self._at - timedelta(seconds=seconds_ago),
            type="reboot",
            severity="warning",
            message="Restarted, going by its uptime.",
            subject_key=key,
        )


def _has_restarted(kind: Kind, uptime: float, was_up: float, seconds: float) -> bool:
    """Return whether a thing has started again in the seconds since its uptime was `was_up`."""
    # Uptime is reported with some lag, so neither a small step back nor a step that is a little short is a restart.
    if not kind.reboots:
        return 0 <= uptime < max(seconds, was_up / 2)
    if was_up and uptime >= was_up + max(seconds - _USUAL_LAG_SECONDS, 0):
        return False
    return 0 <= uptime < max(seconds, was_up / 2, was_up - _LONGEST_LAG_SECONDS)


def _counted(total: int, before: float | None, restarted: bool) -> float | None:
    """Return what a thing's own counter has counted since it stood at `before`, or None if that is not known."""
    if before is None:
        return total if restarted else None
    if total < before:
        return None if total > _DIP * before else total
    # Some counters outlive a restart. One that is back at its old total so soon is taken to be such a one.
    if restarted and total >= 2 * before:
        return total
    return total - before


def _counted_elsewhere(total: int, before: float | None, restarted: bool) -> float | None:
    """Return the same for a counter that something else keeps, and that may hold any amount from earlier."""
    if before is None:
        return None
    if total >= before:
        return total - before
    return total if restarted and total <= (1 - _DIP) * before else None
