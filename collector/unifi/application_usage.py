"""Asks a gateway what each application moved in a period of whole hours."""

from datetime import UTC, datetime
from typing import NamedTuple

from collector.base.errors import ReadError, UnsupportedError
from collector.base.mapping import Row
from collector.unifi.api import SiteApi
from collector.unifi.missing_values import measurement
from store.ingest.listing import PastSample

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY


class Period(NamedTuple):
    """Whole hours, in Unix seconds."""

    start: int
    end: int

    def sample(self, key: str, rx_bytes: float, tx_bytes: float) -> PastSample:
        """Return a sample of what an entity moved in this period."""
        ended_at = datetime.fromtimestamp(self.end, UTC)
        return PastSample(key, ended_at, self.end - self.start, {"rx_bytes": rx_bytes, "tx_bytes": tx_bytes})


def fetch_usage(api: SiteApi, period: Period) -> Row:
    """Return the controller's answer for a period, which has the site's totals and each client's.

    Its shape is:
        {"total_usage_by_app": [usage, ...],
         "client_usage_by_app": [{"client": {"mac": ..., "name": ...}, "usage_by_app": [usage, ...]}, ...]}
    Each usage is like {"category": 4, "application": 112, "bytes_received": 900, "bytes_transmitted": 80}.
    """
    # It ends a millisecond early, because the traffic that starts at `end` belongs to the next period.
    query = {"start": period.start * 1000, "end": period.end * 1000 - 1, "includeUnidentified": "true"}
    answer = api.v2_object("traffic", query)
    if not answer:
        raise UnsupportedError("this controller answers with nothing")
    if not isinstance(answer, dict) or not isinstance(answer.get("total_usage_by_app"), list):
        raise ReadError("the answer is JSON, but not traffic by application")
    return answer


def application_key_of(row: Row) -> str:
    """Return the key, such as "4/112", of the application that a usage row of `fetch_usage` is about."""
    return f"{int(row['category'])}/{int(row['application'])}"


def bytes_of(row: Row) -> tuple[float, float]:
    """Return the bytes received and the bytes sent, from a usage row of `fetch_usage`."""
    return measurement(row.get("bytes_received")) or 0, measurement(row.get("bytes_transmitted")) or 0
