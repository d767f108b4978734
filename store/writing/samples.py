"""Turns running totals into what was counted since the previous sample, across restarts."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from duckdb import DuckDBPyConnection

from store.catalogue import UPTIME, Kind
from store.kinds.events import Event
from store.writing.batch import PastSample
from store.writing.entities import Known
from store.writing.feeds import Feed
from store.writing.rows import append

_SAMPLED_AT = "@"
# A client that misses a poll or two may come back with its counters still running.
_KEEP_TOTALS_SECONDS = 3600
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
        feed: Feed,
        samples: dict[str, Mapping[str, float | None]],
        known: dict[str, Known],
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
            # Uptime is reported with some lag, so a small step back is no restart.
            was_up = previous.get(UPTIME, 0)
            least = max(seconds, was_up / 2, was_up - _LONGEST_LAG_SECONDS if kind.reboots else 0)
            restarted = uptime is not None and 0 <= uptime < least
            if restarted and kind.reboots and previous is not newcomer:
                reboots.append(self._reboot(key, min(uptime or 0, seconds)))
            # A counter that this sample lacks goes on from its last total.
            totals[key] = latest = ({} if restarted else previous) | {
                _SAMPLED_AT: now,
                UPTIME: uptime or was_up * (not restarted),
            }
            is_first = previous is newcomer and not restarted
            row: list[Any] = [self._at, known[key].entity_id, None if is_first else round(seconds)]
            for metric in kind.metrics:
                value = sample.get(metric.name)
                if value is not None and metric.is_counter:
                    value = _counted(metric.name, int(value), previous, latest, restarted)
                row.append(value)
            if is_first or not kind.skips_idle_samples or any(row[column] for column in counter_columns):
                rows.append(row)
        oldest = 0 if kind.reboots else now - _KEEP_TOTALS_SECONDS
        feed.memory.totals = {
            key: total for key, total in totals.items() if key in known and total[_SAMPLED_AT] >= oldest
        }
        return reboots

    def take_past(self, kind: Kind, samples: list[PastSample], known: dict[str, Known]) -> None:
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


def _counted(
    name: str, total: int, previous: dict[str, float], latest: dict[str, float], restarted: bool
) -> float | None:
    if not 0 <= total <= _LARGEST_COUNTER:
        return None
    latest[name] = total
    if restarted:
        return total
    if name not in previous or _DIP * previous[name] < total < previous[name]:
        return None
    return total - previous[name] if total >= previous[name] else total
