"""Fills in samples from before collection began, from the reports that the controller still holds.

The controller keeps each report in three scales: daily, hourly and every five minutes. A step is one such day, hour or
five minutes. The finer the scale, the less far back it reaches.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import zip_longest
from typing import NamedTuple

import structlog

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, as_number, rows_in
from collector.base.poll import Backlog
from collector.unifi.api import SiteApi
from collector.unifi.cursors import load_cursor, update_cursor
from collector.unifi.missing_values import measurement
from store.addresses import parse_mac
from store.ingest.listing import Listing, PastSample
from store.kinds.base import Entity

log = structlog.get_logger()

_HOUR = 3600
_DAY = 24 * _HOUR
# Reports are heavy work for a small console, so each request asks for a window of about this many rows.
_ROWS_PER_REQUEST = 20_000
_MAX_TRIES = 3

# A report's metrics, by the Unix second at which each step starts and then by the entity's key:
# {1700000000: {"WAN": {"rx_bytes": 900, "tx_bytes": 80}}}
type _Steps = dict[int, dict[str, Row]]


class Report(NamedTuple):
    """One of the controller's reports of past traffic or load."""

    # What it is about, as in its path: "site", "ap", "gw" or "user".
    scope: str
    # Our metrics, with the attributes that give them.
    metrics: Mapping[str, str]
    # The key of the entity that a row is about if it has no MAC.
    key: str | None = None


class _Scale(NamedTuple):
    """A resolution in which reports are kept."""

    name: str
    step_seconds: int
    # How far back to ask.
    reach_seconds: int


def backfill(api: SiteApi, kind: type[Entity], listing: Listing, reports: list[Report]) -> None:
    """Have the poll add these reports to the listing's past samples, when it has time.

    Each report is read only once. The cursor holds the tries that each has left, by its scope: 0 once it has been read.
    """
    cursor = load_cursor(api, kind)
    # Up to the first poll and no further, so that nothing is counted twice.
    first_poll = api.poll.previous.first_good_at.get(api.feed(kind), api.poll.batch.started_at)
    until = int(first_poll.timestamp())

    def add_report(report: Report, tries_left: int) -> Backlog:
        # The try is counted first, so that it still counts if the reading raises.
        update_cursor(api, kind, listing, {report.scope: tries_left - 1})
        # A report with a key of its own is about that one entity, such as the gateway.
        entity_count = 1 if report.key else len(listing.entities)
        samples = _join_scales(_read_scales(api, report, entity_count, until, is_last_try=tries_left == 1), until)
        listing.past_samples += samples
        update_cursor(api, kind, listing, {report.scope: 0})
        # As a generator, this runs only when the poll gets to its backlog.
        yield len(samples)

    for report in reports:
        tries_left = cursor.get(report.scope, _MAX_TRIES)
        if listing.entities and tries_left:
            api.poll.add_backlog(add_report(report, tries_left))


def _read_scales(
    api: SiteApi, report: Report, entity_count: int, until: int, *, is_last_try: bool
) -> dict[_Scale, _Steps]:
    """Return a report in each scale that the controller gives, the coarsest first.

    A scale that fails raises ReadError, so that a later poll tries again. On the last try it is left out.

    `entity_count` is how many entities the report is expected to cover, and `until` is its end in Unix seconds.
    """
    # Each has its name in the API, the seconds in one step, and how many seconds back to ask.
    scales = (
        _Scale("daily", _DAY, _retention_seconds(api, "daily", default=90 * _DAY)),
        _Scale("hourly", _HOUR, _retention_seconds(api, "hourly", default=7 * _DAY)),
        _Scale("5minutes", 300, 3 * _HOUR),
    )
    steps_by_scale = {}
    for scale in scales:
        try:
            steps_by_scale[scale] = _read_steps(api, report, scale, entity_count, until)
        except ControllerError:
            raise
        except ReadError as error:
            # A scale that is not served, or is forbidden, would be no better at another try.
            if error.status != "failed":
                continue
            if not is_last_try:
                raise
            log.warning("gave up on a report", site=api.site, report=f"{scale.name}.{report.scope}", error=str(error))
    return steps_by_scale


def _read_steps(api: SiteApi, report: Report, scale: _Scale, entity_count: int, until: int) -> _Steps:
    """Return a report in one scale, asking for it a window at a time.

    `until` is in Unix seconds. `entity_count` is how many rows to expect for each step, and so sets a window's length.
    The result is by a step's start, then by the entity's key: {1700000000: {<a MAC>: {"rx_bytes": 900}}}.
    """
    steps: _Steps = {}
    since = until - scale.reach_seconds
    window_seconds = max(_ROWS_PER_REQUEST // entity_count, 1) * scale.step_seconds
    for window_start in range(since, until, window_seconds):
        query = {
            "attrs": ["time", *report.metrics.values()],
            "start": window_start * 1000,
            "end": min(window_start + window_seconds, until) * 1000,
        }
        for row in rows_in(api.classic_query(f"stat/report/{scale.name}.{report.scope}", query)):
            # A row is like {"time": 1700000000000, "ap": <a MAC>, "oid": <the same>, "rx_bytes": 900}, where "ap" is
            # the report's scope. A row with no MAC, as in a whole site's report, goes under the report's own key.
            key = parse_mac(str(row.get(report.scope) or row.get("oid"))) or report.key
            start = int((as_number(row.get("time")) or 0) // 1000)
            values = {metric: measurement(row.get(attribute)) for metric, attribute in report.metrics.items()}
            if key and since <= start < until and any(value is not None for value in values.values()):
                steps.setdefault(start, {})[key] = values
    return steps


def _join_scales(steps_by_scale: dict[_Scale, _Steps], until: int) -> list[PastSample]:
    """Return days as far back as they go, then hours, then the last minutes. No stretch is covered twice.

    `steps_by_scale` must have the coarsest scale first. Each scale is used up to where a finer one begins. A step that
    would end after `until` is left out.
    """
    samples: list[PastSample] = []
    covered_until = 0
    for scale, steps in steps_by_scale.items():
        finer_starts = [*finer for other, finer in steps_by_scale.items() if other.step_seconds < scale.step_seconds]
        finer_scale_begins = min(finer_starts, default=until)
        starts = sorted(steps)
        for start, next_start in zip_longest(starts, starts[1:]):
            end = _end_of_step(scale, start, next_start)
            if covered_until <= start < finer_scale_begins and end <= until:
                covered_until = end
                ended_at = datetime.fromtimestamp(end, UTC)
                samples += [PastSample(key, ended_at, end - start, values) for key, values in steps[start].items()]
    return samples


def _end_of_step(scale: _Scale, start: int, next_start: int | None) -> int:
    """Return when a step ends. A day is an hour longer or shorter when the clocks change."""
    if scale.step_seconds == _DAY and next_start and next_start - start <= _DAY + _HOUR:
        return next_start
    return start + scale.step_seconds


def _retention_seconds(api: SiteApi, scale_name: str, default: int) -> int:
    """Return how long the controller keeps reports in a scale, up to five times the default."""
    hours = as_number(api.console.sysinfo.get(f"data_retention_time_in_hours_for_{scale_name}_scale"))
    if hours is None or hours <= 0:
        return default
    return min(int(hours * _HOUR), 5 * default)
