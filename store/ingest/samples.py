"""Stores metrics, and turns running totals into what was counted since the previous sample, across restarts."""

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
from store.table_rows import append

# In a sample whose counters are kept by something other than the entity itself, such as its switch port: a number that
# stands for that keeper. Such counters need not start again when the entity does. Zero means the entity's own.
COUNTED_BY = "counted_by"

# Among an entity's stored totals: the time of the sample that they are from, in seconds since 1970.
_SAMPLED_AT = "@"
# A client that misses a poll or two may come back with its counters still running.
_KEEP_TOTALS_SECONDS = 3600
# How far a reported uptime lags behind the real one.
_USUAL_LAG_SECONDS = 60
_MAX_LAG_SECONDS = 600
# A total that falls, but stays above this share, has been corrected and has not started again.
_CORRECTION_SHARE = 0.9
_MAX_COUNTER = 2**63 - 1

# One entity's metrics, by name.
type _Sample = Mapping[str, float | None]


class SampleWriter:
    """Stages the samples of one batch, and writes them at `flush`."""

    def __init__(self, connection: DuckDBPyConnection, polled_at: datetime) -> None:
        self._connection = connection
        self._polled_at = polled_at
        # Rows of the time, the entity's id, the seconds covered and the metrics, by the columns that the metrics go in.
        self._rows_by_slots: dict[tuple[str, ...], list[list[Any]]] = defaultdict(list)

    def add(
        self, kind: Kind, feed: FeedRecord, samples: dict[str, _Sample], known: dict[str, KnownEntity]
    ) -> list[Event]:
        """Stage a listing's samples, update the feed's running totals, and return the reboots that they reveal.

        `samples` and `known` are by the entity's key. A sample is such as {"rx_bytes": 512, "uptime_seconds": 60}.
        """
        now = self._polled_at.timestamp()
        previous_poll = (feed.last_good_at or self._polled_at).timestamp()
        totals = feed.memory.totals
        rows = self._rows_of(kind)
        reboots = []
        for key, sample in samples.items():
            is_newcomer = key not in totals
            # An entity that has just appeared is measured from the previous poll, if it started after that.
            step = _Step(kind, sample, totals.get(key) or {_SAMPLED_AT: previous_poll}, now)
            totals[key] = step.totals
            if step.has_restarted and kind.reboots and not is_newcomer:
                reboots.append(self._reboot_event(key, min(step.uptime or 0, step.seconds)))
            # It is not known over what time a newcomer's counters have run, unless they are its own and began just now.
            if is_newcomer and (not step.has_restarted or step.is_counted_elsewhere):
                rows.append([self._polled_at, known[key].entity_id, None, *step.values])
            elif step.has_counted or not kind.skips_idle_samples:
                rows.append([self._polled_at, known[key].entity_id, round(step.seconds), *step.values])

        # A device's totals stay however long it is silent, so that a reboot meanwhile still shows. Others' expire.
        oldest_kept = 0 if kind.reboots else now - _KEEP_TOTALS_SECONDS
        feed.memory.totals = {
            key: last for key, last in totals.items() if key in known and last[_SAMPLED_AT] >= oldest_kept
        }
        return reboots

    def add_past(self, kind: Kind, samples: list[PastSample], known: dict[str, KnownEntity]) -> None:
        """Stage samples from before the first poll, which come from the controller's own reports.

        `known` has the stored entities by key, and samples of any others are dropped. A counter's value here is already
        what was counted in the sample's time, and not a running total.
        """
        rows = self._rows_of(kind)
        for sample in samples:
            if sample.key not in known:
                continue
            row: list[Any] = [sample.ended_at, known[sample.key].entity_id, sample.seconds]
            for metric in kind.metrics:
                value = sample.values.get(metric.name)
                if value is not None and metric.is_counter:
                    value = round(value) if 0 <= value < _MAX_COUNTER else None
                row.append(value)
            rows.append(row)

    def flush(self) -> None:
        """Write what has been staged."""
        for slots, rows in self._rows_by_slots.items():
            append(self._connection, "sample", ("sampled_at", "entity_id", "seconds", *slots), rows)

    def _rows_of(self, kind: Kind) -> list[list[Any]]:
        """Return the list to which a kind's rows are added."""
        return self._rows_by_slots[tuple(metric.slot for metric in kind.metrics)]

    def _reboot_event(self, key: str, seconds_ago: float) -> Event:
        return Event(
            key=f"reboot:{key}:{self._polled_at.isoformat()}",
            occurred_at=self._polled_at - timedelta(seconds=seconds_ago),
            type="reboot",
            severity="warning",
            message="Restarted, going by its uptime.",
            subject_key=key,
        )


class _Step:
    """What one entity has done from its previous sample to this one.

    Totals are by metric, with the sample's time under `_SAMPLED_AT`: {"@": 1.8e9, "rx_bytes": 512}. A "keeper" is
    whatever does the counting in the entity's place, such as a wired client's switch port.
    """

    def __init__(self, kind: Kind, sample: _Sample, previous_totals: dict[str, float], now: float) -> None:
        self.seconds = now - previous_totals[_SAMPLED_AT]
        self.uptime = sample.get(UPTIME)
        previous_uptime = previous_totals.get(UPTIME, 0)
        self.has_restarted = _has_restarted(kind, self.uptime, previous_uptime, self.seconds)

        # A number for whatever counts in the entity's place, such as a wired client's switch port. It is 0 if the
        # entity counts for itself, and None if the sample does not say.
        keeper = sample.get(COUNTED_BY)
        self.is_counted_elsewhere = bool(keeper)
        if keeper is not None and previous_totals.get(COUNTED_BY, keeper) != keeper:
            # Another keeper's totals have nothing to do with the last one's.
            previous_totals = {}

        # The running totals to remember. A counter that this sample lacks goes on from its last total.
        have_counters_restarted = self.has_restarted and not self.is_counted_elsewhere
        self.totals = {} if have_counters_restarted else dict(previous_totals)
        self.totals[_SAMPLED_AT] = now
        self.totals[UPTIME] = self.uptime or (0 if self.has_restarted else previous_uptime)
        if keeper is not None:
            self.totals[COUNTED_BY] = keeper

        # The value to store for each of the kind's metrics: a gauge's reading, or a counter's increase.
        self.values: list[float | None] = []
        self.has_counted = False
        for metric in kind.metrics:
            value = sample.get(metric.name)
            if value is not None and metric.is_counter:
                value = self._count(metric.name, value, previous_totals.get(metric.name))
            self.values.append(value)

    def _count(self, name: str, reported_total: float, previous_total: float | None) -> float | None:
        """Remember a counter's new total and return its increase, or None if that is not known."""
        if not 0 <= reported_total <= _MAX_COUNTER:
            return None
        total = int(reported_total)
        self.totals[name] = total
        if self.is_counted_elsewhere:
            increase = _increase_counted_elsewhere(total, previous_total, self.has_restarted)
        else:
            increase = _own_increase(total, previous_total, self.has_restarted)
        if increase:
            self.has_counted = True
        return increase


def _has_restarted(kind: Kind, uptime: float | None, previous_uptime: float, seconds: float) -> bool:
    """Return whether an entity has started again in the `seconds` since its previous sample.

    `previous_uptime` is 0 if it is not known. `kind.reboots` is true of devices, whose restarts are stored as events.
    """
    if uptime is None or uptime < 0:
        return False
    # Uptime is reported with some lag, so neither a small step back nor a step that is a little short is a restart.
    if not kind.reboots:
        # Such as a client: its uptime is shorter than the time since the last sample, or has fallen by over half.
        return uptime < max(seconds, previous_uptime / 2)
    # A device whose uptime has grown by about the time that has passed has kept running.
    if previous_uptime and uptime >= previous_uptime + max(seconds - _USUAL_LAG_SECONDS, 0):
        return False
    # The same test as for a client, but a fall by more than any lag explains counts too.
    return uptime < max(seconds, previous_uptime / 2, previous_uptime - _MAX_LAG_SECONDS)


def _own_increase(total: int, previous_total: float | None, has_restarted: bool) -> float | None:
    """Return what an entity's own counter has counted since its previous total, or None if that is not known."""
    if previous_total is None:
        return total if has_restarted else None
    if total < previous_total:
        # A slight fall is a correction. After a larger one, the counter has started again from zero.
        return None if total > _CORRECTION_SHARE * previous_total else total
    # Some counters outlive a restart, so one that has not fallen is taken to have run on. But if it has doubled across
    # a restart, it is taken to have started from zero, and all of it is new.
    if has_restarted and total >= 2 * previous_total:
        return total
    return total - previous_total


def _increase_counted_elsewhere(total: int, previous_total: float | None, has_restarted: bool) -> float | None:
    """Return the increase of a counter that is kept for the entity, as by a client's switch port; None if unknown.

    Such a counter need not start again when the entity does, so its first total may hold any amount from earlier.
    """
    if previous_total is None:
        return None
    if total >= previous_total:
        return total - previous_total
    # It has fallen. It is taken to have started from zero only if the entity restarted and at most a tenth is left.
    is_near_zero = total <= (1 - _CORRECTION_SHARE) * previous_total
    return total if has_restarted and is_near_zero else None
