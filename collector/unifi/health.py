"""The controller's own rating of each of a site's subsystems, such as wan, lan and wlan."""

from collector.base.mapping import Row, as_number, map_rows
from collector.unifi.api import SiteApi
from collector.unifi.missing_values import positive_measurement
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.systems_and_sites import Health

# A change in these two subsystems only restates that some device is offline.
_COMPARISON = ComparisonRules(is_routine=lambda fields: fields["name"] in ("lan", "wlan"))


def read_health(api: SiteApi) -> Listing:
    """Return the health of each subsystem of the site, with its totals."""
    listing = Listing(comparison=_COMPARISON)

    def to_health(subsystem: str, row: Row) -> Health:
        health = Health(
            key=subsystem,
            name=subsystem,
            status=row["status"],
            devices=row.get("num_adopted"),
            devices_offline=row.get("num_disconnected"),
            isp=row.get("isp_name") or UNOBSERVED,
        )
        sample = _sample(row)
        if any(value is not None for value in sample.values()):
            listing.samples[subsystem] = sample
        return health

    return map_rows(api.classic("stat/health"), lambda row: row["subsystem"], to_health, listing)


def _sample(row: Row) -> dict[str, float | None]:
    """Return the metrics of a subsystem. Each subsystem has only some of them."""
    users = as_number(row.get("num_user"))
    guests = as_number(row.get("num_guest")) or 0
    return {
        "clients": None if users is None else users + guests,
        "latency_ms": positive_measurement(row.get("latency")),
        "download_mbps": positive_measurement(row.get("xput_down")),
        "upload_mbps": positive_measurement(row.get("xput_up")),
    }
