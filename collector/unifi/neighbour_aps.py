"""Other people's access points that the site's own can hear."""

from datetime import datetime

from collector.base.mapping import Row, as_number, is_true, map_rows, read_key, rows_in
from collector.unifi.api import SiteApi
from collector.unifi.radios import BANDS
from store.addresses import parse_mac
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.events import Event
from store.kinds.wireless import NeighbourAp

_COMPARISON = ComparisonRules(believes_any_loss=True)


def read_neighbours(api: SiteApi) -> Listing:
    """Return the neighbouring access points, and an event for each that announces one of the site's WLANs."""
    rows = sorted(rows_in(api.classic("stat/rogueap")), key=_oldest_first)
    # Each of our access points reports each neighbour; the latest report stands for them all.
    latest_rows = {read_key(row, _bssid_of): row for row in rows}
    rogue_bssids = {read_key(row, _bssid_of) for row in rows if is_true(row.get("is_rogue"))}

    def to_neighbour(bssid: str, row: Row) -> NeighbourAp:
        return NeighbourAp(
            key=bssid,
            mac=bssid,
            name=row.get("essid"),
            band=BANDS.get(str(row.get("radio") or row.get("band"))),
            channel=row.get("channel"),
            security=row.get("security"),
            rogue=bssid in rogue_bssids,
        )

    listing = map_rows(latest_rows.values(), _bssid_of, to_neighbour, Listing(comparison=_COMPARISON))
    # Arrivals are not logged, but a rogue's must not pass unseen.
    for neighbour in listing.entities:
        if neighbour.key in rogue_bssids:
            listing.events.append(_rogue_event(neighbour.key, api.poll.batch.started_at))
    return listing


def _bssid_of(row: Row) -> str | None:
    return parse_mac(row["bssid"])


def _oldest_first(row: Row) -> tuple[float, str]:
    """Return a sort key for reports. The row's text breaks ties, so that the order of the list does not matter."""
    return as_number(row.get("last_seen")) or 0, str(row)


def _rogue_event(bssid: str, seen_at: datetime) -> Event:
    """Return a warning about a rogue access point. Its key has the date, so one is stored for each day."""
    return Event(
        key=f"rogue/{bssid}/{seen_at.date()}",
        occurred_at=seen_at,
        type="rogue_ap",
        severity="warning",
        message="An access point that is not ours is announcing one of our WLANs.",
        subject_key=bssid,
    )
