"""Traffic by application for each client. Only a client's larger applications get a series of their own.

A series is one entity with its samples: one client's traffic with one application, or with all its others together.
"""

from collections import defaultdict
from typing import NamedTuple

from collector.base.mapping import nested_row, read_key, rows_in
from collector.unifi.api import SiteApi, mac_of
from collector.unifi.application_names import ApplicationNames
from collector.unifi.application_usage import HOUR, WEEK, Period, application_key_of, bytes_of, fetch_usage
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.clients import ClientApplication

# Each client's largest applications have a series of their own, as do a few more if they are big. The rest share one.
_ALWAYS_KEPT = 5
_MAX_KEPT = 20
_BIG_BYTES = 1_000_000
_OTHERS = "other"
# For a whole controller in one period, shared evenly among its sites.
_MAX_SERIES = 20_000

# A series is idle if it is not in this period's listing.
_REMOVE_IDLE = ComparisonRules(believes_any_loss=True)
_KEEP_IDLE = ComparisonRules(believes_any_loss=True, if_absent=lambda fields: {})


class _Use(NamedTuple):
    """What one client moved with one application."""

    mac: str
    # The application's key, or _OTHERS.
    application: str
    rx_bytes: float
    tx_bytes: float

    @property
    def total_bytes(self) -> float:
        return self.rx_bytes + self.tx_bytes


def read_client_applications(api: SiteApi, names: ApplicationNames, period: Period, site_count: int) -> Listing:
    """Return each client's applications, with what they moved in a period."""
    client_names: dict[str, str] = {}
    uses_by_client: dict[str, dict[str, _Use]] = defaultdict(dict)
    for row in rows_in(fetch_usage(api, period).get("client_usage_by_app")):
        client = nested_row(row, "client")
        mac = read_key(client, mac_of)
        # A VPN session has no MAC, and counts only for its site.
        if not mac:
            continue
        client_names[mac] = str(client.get("name") or client.get("hostname") or mac)
        for usage in rows_in(row.get("usage_by_app")):
            application = read_key(usage, application_key_of) or _OTHERS
            rx_bytes, tx_bytes = bytes_of(usage)
            # Rows that name no application share one key, and are added up.
            if application == _OTHERS and (earlier := uses_by_client[mac].get(_OTHERS)):
                rx_bytes += earlier.rx_bytes
                tx_bytes += earlier.tx_bytes
            uses_by_client[mac][application] = _Use(mac, application, rx_bytes, tx_bytes)

    # The limit is for the whole controller, and is shared evenly among its sites.
    max_series = max(_MAX_SERIES // site_count, 1)
    series = _choose_series({mac: list(uses.values()) for mac, uses in uses_by_client.items()}, max_series)
    listing = Listing(comparison=_comparison_rules(period, is_at_limit=len(series) >= max_series))
    for use in series:
        entity = _to_client_application(use, client_names[use.mac], names)
        listing.entities.append(entity)
        listing.past_samples.append(period.sample(entity.key, use.rx_bytes, use.tx_bytes))
    return listing


def _comparison_rules(period: Period, *, is_at_limit: bool) -> ComparisonRules:
    """Return rules that remove idle series only now and then: once a week, or more often in a very large site.

    Each removal leaves old versions behind, but every poll pays for the series that stay.

    A series is idle if this period's listing leaves it out. `is_at_limit` is whether the site has as many as it may.
    """
    clear_every = 6 * HOUR if is_at_limit else WEEK
    # This is so when the period crosses a multiple of `clear_every`, so nothing needs to be remembered.
    is_time_to_clear = period.start // clear_every != period.end // clear_every
    return _REMOVE_IDLE if is_time_to_clear else _KEEP_IDLE


def _choose_series(uses_by_client: dict[str, list[_Use]], max_series: int) -> list[_Use]:
    """Return the uses that get a series of their own, and for each client the sum of its others.

    A use is one client's traffic with one application. Each client's `_ALWAYS_KEPT` largest are candidates, and so are
    the next ones, up to `_MAX_KEPT` in all, if they are big. Across all clients, the largest `max_series` of the
    candidates win. The sums come on top of that limit.
    """
    candidates = []
    for uses in uses_by_client.values():
        identified = [use for use in uses if use.application != _OTHERS and use.total_bytes]
        identified.sort(key=_largest_first)
        candidates += identified[:_ALWAYS_KEPT]
        candidates += [use for use in identified[_ALWAYS_KEPT:_MAX_KEPT] if use.total_bytes >= _BIG_BYTES]
    series = sorted(candidates, key=_largest_first)[:max_series]

    chosen = set(series)
    for mac, uses in uses_by_client.items():
        others = [use for use in uses if use.total_bytes and use not in chosen]
        if others:
            rx_bytes = sum(use.rx_bytes for use in others)
            tx_bytes = sum(use.tx_bytes for use in others)
            series.append(_Use(mac, _OTHERS, rx_bytes, tx_bytes))
    return series


def _largest_first(use: _Use) -> tuple[float, str, str]:
    """Return a sort key that does not depend on the order of the list."""
    return -use.total_bytes, use.mac, use.application


def _to_client_application(use: _Use, client_name: str, names: ApplicationNames) -> ClientApplication:
    """Return the entity for a series, with a name such as "TV: Netflix"."""
    if use.application == _OTHERS:
        application = None
        title = "other applications"
    else:
        application = use.application
        title = names.name_of(application) or application
    return ClientApplication(
        key=f"{use.mac}/{use.application}", name=f"{client_name}: {title}", client=use.mac, application=application
    )
