"""Traffic by application, for each site and each client.

Current gateways report what passed in a period, and are asked for each whole hour once. Older ones keep running totals
for the site, which are read at every poll for as long as there is nothing better.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from collector.base.errors import ControllerError, ReadError, TransientError, UnsupportedError
from collector.base.mapping import Row, as_number, map_rows, nested_row, read_key, rows_in
from collector.unifi.api import ConsoleApi, SiteApi, mac_of
from collector.unifi.cursors import load_cursor, update_cursor
from collector.unifi.placeholders import measurement
from store.ingest.listing import ComparisonRules, Listing, PastSample
from store.kinds.base import UNOBSERVED
from store.kinds.clients import Application, ClientApplication

_HOUR = 3600
_DAY = 24 * _HOUR
_WEEK = 7 * _DAY
# The gateway reports an hour's last minutes some time after them.
_SETTLING_SECONDS = 600

# Each client's largest applications have a series of their own, as do a few more if they are big. The rest share one.
_ALWAYS_KEPT = 5
_MOST_KEPT = 20
_BIG_BYTES = 1_000_000
# For a whole controller in one period, shared evenly among its sites.
_MOST_SERIES = 20_000
_OTHERS = "other"

# In the cursor: the second up to which periods have been read, and whether the site is read that way.
_READ_UNTIL = "read_until"
_IS_HOURLY = "is_hourly"
# The second up to which the running totals have counted the site's traffic.
_TOTALS_UNTIL = "totals_until"


class _Period(NamedTuple):
    """Whole hours, in Unix seconds."""

    start: int
    end: int

    def sample(self, key: str, received: float, sent: float) -> PastSample:
        ended_at = datetime.fromtimestamp(self.end, UTC)
        return PastSample(key, ended_at, self.end - self.start, {"rx_bytes": received, "tx_bytes": sent})


class _Use(NamedTuple):
    """What one client moved with one application."""

    mac: str
    application: str
    received: float
    sent: float

    @property
    def total(self) -> float:
        return self.received + self.sent


class Applications:
    """Reads applications. Their catalogue takes a dozen requests and hardly changes, so it is kept between polls."""

    def __init__(self) -> None:
        self._names: dict[str, dict[object, Any]] = {"applications": {}, "categories": {}}
        self._tried_at: float | None = None

    def read(self, api: SiteApi, sites: int) -> None:
        """Read whichever of a site's two feeds are due. `sites` is the number that its controller has."""
        poll, cursor = api.poll, load_cursor(api, Application)
        period = _next_period(api, cursor)
        if cursor.get(_IS_HOURLY) and not period:
            return
        listing = poll.read(Application.kind_name(), api.site, partial(self._read_site, api, period))
        if period and (cursor.get(_IS_HOURLY) or (listing and listing.entities and not listing.samples)):
            poll.batch.readings[-1].interval = interval = timedelta(seconds=_HOUR)
            read_clients = partial(self._read_clients, api, period, max(_MOST_SERIES // sites, 1))
            poll.read(ClientApplication.kind_name(), api.site, read_clients, interval)

    def _read_site(self, api: SiteApi, period: _Period | None) -> Listing:
        # A list is of what has had traffic lately, and a name must outlast that.
        listing = Listing(comparison=ComparisonRules(believes_any_loss=True, if_absent=lambda fields: {}))
        cursor = load_cursor(api, Application)
        failure = None
        if period:
            try:
                rows = rows_in(_usage(api, period)["total_usage_by_app"])
            except ReadError as error:
                if cursor.get(_IS_HOURLY) or isinstance(error, ControllerError):
                    raise
                failure = error
            else:
                update_cursor(api, Application, listing, {_READ_UNTIL: period.end})
                if rows or cursor.get(_IS_HOURLY):
                    return self._from_period(api, period, rows, listing)
        return self._from_totals(api, listing, failure)

    def _from_period(self, api: SiteApi, period: _Period, rows: list[Row], listing: Listing) -> Listing:
        totals_until = _totals_until(api)
        update_cursor(api, Application, listing, {_IS_HOURLY: 1, _TOTALS_UNTIL: totals_until})
        self._refresh(api.console)
        map_rows(rows, _application_of, lambda key, row: self._application(key), listing)
        # An hour that the running totals have counted some of cannot be split.
        if period.start >= totals_until:
            by_key = {read_key(row, _application_of): row for row in rows}
            listing.past_samples = [period.sample(one.key, *_bytes(by_key[one.key])) for one in listing.entities]
        return listing

    def _from_totals(self, api: SiteApi, listing: Listing, failure: ReadError | None) -> Listing:
        """Fill in the listing from the older route. `failure` is the newer one's, if it was asked and failed."""
        try:
            reports = rows_in(api.classic_query("stat/sitedpi", {"type": "by_app"}))
        except UnsupportedError:
            reports = []
        rows = [row for report in reports for row in rows_in(report.get("by_app"))]
        if not rows:
            # Where it is retired it answers with nothing, which proves nothing unless the newer route agrees.
            if failure and not _was_always_empty(api, failure):
                raise failure
            update_cursor(api, Application, listing, {_TOTALS_UNTIL: _totals_until(api)})
            return listing
        self._refresh(api.console)
        values = {_TOTALS_UNTIL: int(api.poll.batch.started_at.timestamp())}
        if failure and not isinstance(failure, TransientError):
            values[_READ_UNTIL] = _last_whole_hour(api)
        update_cursor(api, Application, listing, values)

        def to_application(key: str, row: Row) -> Application:
            listing.samples[key] = {name: as_number(row.get(name)) for name in ("rx_bytes", "tx_bytes")}
            return self._application(key)

        return map_rows(rows, lambda row: f"{int(row['cat'])}/{int(row['app'])}", to_application, listing)

    def _read_clients(self, api: SiteApi, period: _Period, most_series: int) -> Listing:
        names: dict[str, str] = {}
        uses: dict[str, dict[str, _Use]] = defaultdict(dict)
        for row in rows_in(_usage(api, period).get("client_usage_by_app")):
            client = nested_row(row, "client")
            # A VPN session has no MAC, and counts only for its site.
            if mac := read_key(client, mac_of):
                names[mac] = str(client.get("name") or client.get("hostname") or mac)
                for usage in rows_in(row.get("usage_by_app")):
                    application = read_key(usage, _application_of) or _OTHERS
                    uses[mac][application] = _Use(mac, application, *_bytes(usage))
        listing = Listing(comparison=ComparisonRules(believes_any_loss=True))
        kept = _condensed([list(own.values()) for own in uses.values()], most_series)
        # Idle series are cleared out now and then. Each time leaves old versions, but every poll pays for the rest.
        clear_every = _WEEK if len(kept) < most_series else 6 * _HOUR
        if period.start // clear_every == period.end // clear_every:
            listing.comparison = replace(listing.comparison, if_absent=lambda fields: {})
        for use in kept:
            key = f"{use.mac}/{use.application}"
            is_named = use.application != _OTHERS
            title = self._name_of(use.application) or use.application if is_named else "other applications"
            listing.entities.append(
                ClientApplication(
                    key=key,
                    name=f"{names[use.mac]}: {title}",
                    client=use.mac,
                    application=use.application if is_named else None,
                )
            )
            listing.past_samples.append(period.sample(key, use.received, use.sent))
        return listing

    def _application(self, key: str) -> Application:
        category = self._names["categories"].get(int(key.partition("/")[0]), UNOBSERVED)
        return Application(key=key, name=self._name_of(key) or UNOBSERVED, category=category)

    def _name_of(self, key: str) -> Any:
        category, application = map(int, key.split("/"))
        return self._names["applications"].get(category * 65536 + application)

    def _refresh(self, console: ConsoleApi) -> None:
        now = console.poll.batch.started_at.timestamp()
        is_known = all(self._names.values())
        if self._tried_at is not None and abs(now - self._tried_at) < (_DAY if is_known else _HOUR):
            return
        self._tried_at = now
        try:
            for name in self._names:
                self._names[name] = {
                    row.get("id"): row.get("name") for row in rows_in(console.integration(f"dpi/{name}"))
                }
        except ControllerError:
            raise
        except ReadError:
            # The traffic is worth keeping without names, and names once stored stay.
            return


def _last_whole_hour(api: SiteApi) -> int:
    return (int(api.poll.batch.started_at.timestamp()) - _SETTLING_SECONDS) // _HOUR * _HOUR


def _next_period(api: SiteApi, cursor: dict[str, int]) -> _Period | None:
    """Return the hours that have ended since the last that were read, or None if there are none."""
    end = _last_whole_hour(api)
    start = cursor.get(_READ_UNTIL)
    # A cursor far in the future was left by a wrong clock.
    if start is None or start > end + _DAY:
        start = end - _HOUR
    first_uncounted = -(-_totals_until(api) // _HOUR) * _HOUR
    if start < first_uncounted < end:
        start = first_uncounted
    # By default the controller keeps hours for a week. Beyond that it may answer with whole days.
    return _Period(max(start, end - _WEEK + _HOUR), end) if start < end else None


def _totals_until(api: SiteApi) -> int:
    """Return the second up to which the running totals have counted the site's traffic; zero if they never have."""
    feed, previous = (api.site, Application.kind_name()), api.poll.previous
    noted = load_cursor(api, Application).get(_TOTALS_UNTIL)
    if noted is None and any(previous.sizes.get(feed, {}).values()):
        return int(previous.last_good_at[feed].timestamp())
    return noted or 0


def _was_always_empty(api: SiteApi, failure: ReadError) -> bool:
    """Return whether a site that has only the older route is on record as having no applications."""
    has_been_read = (api.site, Application.kind_name()) in api.poll.previous.last_good_at
    return isinstance(failure, UnsupportedError) and has_been_read and not _totals_until(api)


def _usage(api: SiteApi, period: _Period) -> Row:
    # It ends a millisecond early, because the step that starts at `end` belongs to the next period.
    query = {"start": period.start * 1000, "end": period.end * 1000 - 1, "includeUnidentified": "true"}
    answer = api.v2_object("traffic", query)
    if not answer:
        raise UnsupportedError("this controller answers with nothing")
    if not isinstance(answer, dict) or not isinstance(answer.get("total_usage_by_app"), list):
        raise ReadError("the answer is JSON, but not traffic by application")
    return answer


def _application_of(row: Row) -> str:
    return f"{int(row['category'])}/{int(row['application'])}"


def _bytes(row: Row) -> tuple[float, float]:
    return measurement(row.get("bytes_received")) or 0, measurement(row.get("bytes_transmitted")) or 0


def _condensed(by_client: list[list[_Use]], most_series: int) -> list[_Use]:
    """Return the uses that get a series of their own, and for each client the sum of its others."""
    candidates = []
    for uses in by_client:
        named = sorted((use for use in uses if use.application != _OTHERS and use.total), key=_largest_first)
        candidates += named[:_ALWAYS_KEPT]
        candidates += [use for use in named[_ALWAYS_KEPT:_MOST_KEPT] if use.total >= _BIG_BYTES]
    kept = sorted(candidates, key=_largest_first)[:most_series]
    has_series = set(kept)
    for uses in by_client:
        if rest := [use for use in uses if use.total and use not in has_series]:
            kept.append(_Use(rest[0].mac, _OTHERS, sum(use.received for use in rest), sum(use.sent for use in rest)))
    return kept


def _largest_first(use: _Use) -> tuple[float, str, str]:
    return -use.total, use.mac, use.application
