"""Fills in samples from before collection began, from the reports that the controller still holds."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import structlog

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, as_number, rows_in
from collector.base.poll import Backlog
from collector.unifi.api import SiteApi
from collector.unifi.cursors import load_cursor, update_cursor
from collector.unifi.placeholders import measurement
from store.addresses import parse_mac
from store.ingest.listing import Listing, PastSample
from store.kinds.base import Entity

log = structlog.get_logger()

_HOUR = 3600
_DAY = 24 * _HOUR
# Reports are heavy work for a small console, so each asks for a window of about this many rows.
_ROWS_A_REQUEST = 20_000
_TRIES = 3


class Report(NamedTuple):
    scope: str
    # Metrics, with the attributes that give them.
    metrics: Mapping[str, str]
    # The thing that a row is about if it has no MAC.
    key: str | None = None


def backfill(api: SiteApi, kind: type[Entity], listing: Listing, reports: list[Report]) -> None:
    """Once for each report. The cursor counts the tries that each has left."""
    feed = api.site, kind.kind_name()
    previous = api.poll.previous
    tries_left = load_cursor(api, kind)
    # Up to the first poll and no further, so that nothing is counted twice.
    until = int(previous.first_good_at.get(feed, api.poll.batch.started_at).timestamp())

    def fill(report: Report) -> Backlog:
        left = tries_left.get(report.scope, _TRIES) - 1
        update_cursor(api, kind, listing, {report.scope: left})
        samples = _read(api, report, 1 if report.key else len(listing.entities), until, is_last_try=left == 0)
        listing.past_samples += samples
        update_cursor(api, kind, listing, {report.scope: 0})
        yield len(samples)

    for report in reports:
        if listing.entities and tries_left.get(report.scope, _TRIES):
            api.poll.add_backlog(fill(report))


def _read(api: SiteApi, report: Report, things: int, until: int, is_last_try: bool) -> list[PastSample]:
    """Days as far back as they go, then hours, then the last minutes. No stretch is covered twice."""
    tiers = []
    for scale, seconds, reach in (
        ("daily", _DAY, _retention(api, "daily", 90 * _DAY)),
        ("hourly", _HOUR, _retention(api, "hourly", 7 * _DAY)),
        ("5minutes", 300, 3 * _HOUR),
    ):
        try:
            tiers.append((seconds, _buckets(api, report, scale, seconds, things, range(until - reach, until))))
        except ReadError as error:
            if isinstance(error, ControllerError) or (error.status == "failed" and not is_last_try):
                raise
            if error.status == "failed":
                log.warning("gave up on a report", site=api.site, report=f"{scale}.{report.scope}", error=str(error))
    samples: list[PastSample] = []
    covered = 0
    for tier, (seconds, buckets) in enumerate(tiers):
        finer_from = min((start for _, finer in tiers[tier + 1 :] for start in finer), default=until)
        starts = sorted(buckets)
        for start, following in zip(starts, [*starts[1:], None], strict=False):
            # A day is an hour longer or shorter when the clocks change.
            is_adjacent = following and seconds == _DAY and following - start <= _DAY + _HOUR
            end = following if following and is_adjacent else start + seconds
            if covered <= start < finer_from and end <= until:
                covered, ended_at = end, datetime.fromtimestamp(end, UTC)
                samples += [PastSample(key, ended_at, end - start, values) for key, values in buckets[start].items()]
    return samples


def _buckets(
    api: SiteApi, report: Report, scale: str, seconds: int, things: int, period: range
) -> dict[int, dict[str, Row]]:
    """By the second at which each starts, then by key."""
    buckets: dict[int, dict[str, Row]] = {}
    step = max(_ROWS_A_REQUEST // things, 1) * seconds
    for start in period[::step]:
        query = {"attrs": ["time", *report.metrics.values()], "start": start * 1000}
        query["end"] = min(start + step, period.stop) * 1000
        for row in rows_in(api.classic_query(f"stat/report/{scale}.{report.scope}", query)):
            key = parse_mac(str(row.get(report.scope) or row.get("oid"))) or report.key
            began = int((as_number(row.get("time")) or 0) // 1000)
            values = {metric: measurement(row.get(attribute)) for metric, attribute in report.metrics.items()}
            if key and began in period and any(value is not None for value in values.values()):
                buckets.setdefault(began, {})[key] = values
    return buckets


def _retention(api: SiteApi, scale: str, usual: int) -> int:
    hours = as_number(api.console.sysinfo.get(f"data_retention_time_in_hours_for_{scale}_scale"))
    return min(int(hours * _HOUR), 5 * usual) if hours and hours > 0 else usual
