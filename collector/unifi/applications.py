"""Traffic by application for each site.

Current gateways report what passed in a period, and are asked for each whole hour once. Older ones keep running totals
for the site, which are read at every poll for as long as there is nothing better.

The first is the "newer route" below (V2 traffic), and the second the "older route" (stat/sitedpi). The cursor is what
one poll leaves for the next. It keeps the two from counting the same traffic.
"""

import math
from datetime import timedelta

from collector.base.errors import ControllerError, ReadError, TransientError, UnsupportedError
from collector.base.mapping import Row, as_number, map_rows, read_key, rows_in
from collector.unifi.api import SiteApi
from collector.unifi.application_names import ApplicationNames
from collector.unifi.application_usage import DAY, HOUR, WEEK, Period, application_key_of, bytes_of, fetch_usage
from collector.unifi.client_applications import read_client_applications
from collector.unifi.cursors import load_cursor, update_cursor
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.clients import Application, ClientApplication

# The gateway reports an hour's last minutes some time after them.
_SETTLING_SECONDS = 600
_HOURLY = timedelta(hours=1)

# In the cursor: the second up to which periods have been read, and whether the site is read that way.
_READ_UNTIL = "read_until"
_IS_HOURLY = "is_hourly"
# In the cursor: the second up to which the running totals have counted the site's traffic.
_TOTALS_UNTIL = "totals_until"

# A list has only what has had traffic lately, and an application's name must outlast that. So one that is
# no longer listed is kept as it is.
_COMPARISON = ComparisonRules(believes_any_loss=True, if_absent=lambda fields: {})


def read_due_applications(api: SiteApi, names: ApplicationNames, site_count: int) -> None:
    """Read the site's applications and its clients' into the poll's batch, if they are due.

    A site that is read by the hour is due when another hour has ended. Any other is read each time, and has no traffic
    by client. `site_count` is the number of sites that share the limit on clients' applications.
    """
    poll = api.poll
    was_hourly = load_cursor(api, Application).get(_IS_HOURLY)
    period = _next_period(api)
    if was_hourly and not period:
        return
    listing = poll.read(Application.kind_name(), api.site, lambda: _read_applications(api, names, period))
    # Running totals come with samples of now. A period has only samples of the past.
    has_turned_hourly = listing is not None and bool(listing.entities) and not listing.samples
    if period and (was_hourly or has_turned_hourly):
        # This is the read just above. Only now is it known to be hourly, which decides when it counts as overdue.
        site_read = poll.batch.reads[-1]
        site_read.interval = _HOURLY
        poll.read(
            ClientApplication.kind_name(),
            api.site,
            lambda: read_client_applications(api, names, period, site_count),
            _HOURLY,
        )


def _read_applications(api: SiteApi, names: ApplicationNames, period: Period | None) -> Listing:
    """Return the site's applications: from the period if the gateway reports those, and else from running totals.

    `period` is None if no new hour has ended. Once a site is read by the hour, it never falls back to running totals.
    """
    listing = Listing(comparison=_COMPARISON)
    was_hourly = load_cursor(api, Application).get(_IS_HOURLY)
    period_error = None
    if period:
        try:
            rows = rows_in(fetch_usage(api, period)["total_usage_by_app"])
        except ReadError as error:
            # After a ControllerError, such as a refused login, no other request can work either.
            if was_hourly or isinstance(error, ControllerError):
                raise
            period_error = error
        else:
            update_cursor(api, Application, listing, {_READ_UNTIL: period.end})
            # An empty answer does not show that the gateway reports periods, so a site that is not yet read by the hour
            # goes on to the running totals.
            if rows or was_hourly:
                _add_period(api, names, listing, period, rows)
                return listing
    _add_running_totals(api, names, listing, period_error)
    return listing


def _add_period(api: SiteApi, names: ApplicationNames, listing: Listing, period: Period, rows: list[Row]) -> None:
    """Fill in the listing from what each application moved in a period. From now on the site is read by the hour."""
    totals_until = _totals_until(api)
    update_cursor(api, Application, listing, {_IS_HOURLY: 1, _TOTALS_UNTIL: totals_until})
    names.refresh(api.console)
    map_rows(rows, application_key_of, lambda key, row: _to_application(key, names), listing)
    # The running totals have counted some of this period. It cannot be split, so it gets no samples.
    if period.start < totals_until:
        return
    rows_by_key = {read_key(row, application_key_of): row for row in rows}
    for application in listing.entities:
        rx_bytes, tx_bytes = bytes_of(rows_by_key[application.key])
        listing.past_samples.append(period.sample(application.key, rx_bytes, tx_bytes))


def _add_running_totals(
    api: SiteApi, names: ApplicationNames, listing: Listing, period_error: ReadError | None
) -> None:
    """Fill in the listing from the running totals that older gateways keep (the older route).

    The newer route reports traffic by period. `period_error` is its error, if it was asked in this poll and failed.
    """
    rows = _fetch_running_totals(api)
    if not rows:
        # Where the older route is retired it answers with nothing, which proves nothing unless the newer one agrees.
        if period_error and not _was_always_empty(api, period_error):
            raise period_error
        update_cursor(api, Application, listing, {_TOTALS_UNTIL: _totals_until(api)})
        return
    names.refresh(api.console)
    cursor_values = {_TOTALS_UNTIL: int(api.poll.batch.started_at.timestamp())}
    if period_error and not isinstance(period_error, TransientError):
        # The newer route is not asked again until another hour has ended.
        cursor_values[_READ_UNTIL] = _last_whole_hour(api)
    update_cursor(api, Application, listing, cursor_values)

    def to_application(key: str, row: Row) -> Application:
        listing.samples[key] = {"rx_bytes": as_number(row.get("rx_bytes")), "tx_bytes": as_number(row.get("tx_bytes"))}
        return _to_application(key, names)

    # An application's key is its category and its number in that category, such as "4/112".
    map_rows(rows, lambda row: f"{int(row['cat'])}/{int(row['app'])}", to_application, listing)


def _fetch_running_totals(api: SiteApi) -> list[Row]:
    """Return a row for each application from the older route, or none if the controller does not serve it.

    A row is like {"cat": 4, "app": 112, "rx_bytes": 900, "tx_bytes": 80}.
    """
    try:
        reports = rows_in(api.classic_query("stat/sitedpi", {"type": "by_app"}))
    except UnsupportedError:
        return []
    return [*rows_in(report.get("by_app")) for report in reports]


def _to_application(key: str, names: ApplicationNames) -> Application:
    """Return an application. Names that the catalogue lacks stay as they are stored."""
    return Application(key=key, name=names.name_of(key) or UNOBSERVED, category=names.category_of(key, UNOBSERVED))


def _last_whole_hour(api: SiteApi) -> int:
    """Return the end of the latest hour that the gateway has had time to report, in Unix seconds."""
    settled_until = int(api.poll.batch.started_at.timestamp()) - _SETTLING_SECONDS
    return settled_until - settled_until % HOUR


def _next_period(api: SiteApi) -> Period | None:
    """Return the hours that have ended since the last that were read, or None if there are none.

    All times are Unix seconds. The first read of a site asks for only the last hour.
    """
    end = _last_whole_hour(api)
    start = load_cursor(api, Application).get(_READ_UNTIL)
    # A cursor far in the future was left by a wrong clock.
    if start is None or start > end + DAY:
        start = end - HOUR
    # Skip the hours that the running totals have counted all or some of.
    first_uncounted_hour = math.ceil(_totals_until(api) / HOUR) * HOUR
    if start < first_uncounted_hour < end:
        start = first_uncounted_hour
    if start >= end:
        return None
    # By default the controller keeps hours for a week. Beyond that it may answer with whole days,
    # so older hours are given up.
    return Period(max(start, end - WEEK + HOUR), end)


def _totals_until(api: SiteApi) -> int:
    """Return the second up to which the running totals have counted the site's traffic; zero if they never have."""
    totals_until: int | None = load_cursor(api, Application).get(_TOTALS_UNTIL)
    # A size above zero means that an earlier poll listed applications.
    if totals_until is None and any(api.previous_sizes(Application).values()):
        # An earlier release of Yesternet read the totals at each poll, and did not note when.
        return int(api.previous_poll_time(Application).timestamp())
    return totals_until or 0


def _was_always_empty(api: SiteApi, period_error: ReadError) -> bool:
    """Return whether a site that can give only running totals is on record as having no applications.

    `period_error` is the error from asking for traffic by period. It must say that this is not supported. Besides, an
    earlier read must have succeeded, and no running totals may ever have been counted.
    """
    has_been_read = api.feed(Application) in api.poll.previous.last_good_at
    return isinstance(period_error, UnsupportedError) and has_been_read and not _totals_until(api)
