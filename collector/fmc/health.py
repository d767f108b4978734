"""The health of the FMC and its firewalls, with one entity for each module that the FMC monitors."""

from collector.base.mapping import Row, as_number, map_rows
from collector.fmc.api import DEVICES_PATH, FmcApi
from collector.fmc.rows import id_of
from store.ingest.listing import Listing
from store.kinds.systems_and_sites import Health

# The device id in alerts about the FMC itself.
_FMC_ID = "0"
# Our name for each status of an alert. The order, from best to worst, gives `_STATUS_RANKS`.
_STATUSES = {"GREEN": "ok", "RECOVERED": "ok", "YELLOW": "warning", "RED": "error", "ERROR": "error"}
_STATUS_RANKS = {status: rank for rank, status in enumerate(_STATUSES)}


def read_health(api: FmcApi, domain: str) -> Listing:
    """Return the listing of the health of a domain's firewalls. The top domain has that of the FMC too.

    An alert is like {"deviceUUID": "...", "moduleID": "DISK_USAGE", "status": "GREEN", "timestamp": 1799400000}.
    """
    device_names = {str(device.get("id")): device.get("name") for device in api.owned_rows(domain, DEVICES_PATH)}
    if domain == api.domains[0]:
        device_names[_FMC_ID] = "FMC"

    # Each module gets its latest alert, or the worst of several that share that time.
    latest_alerts = {}
    for alert in sorted(api.visible_rows(domain, "health/alerts"), key=_time_and_rank):
        key = f"{alert.get('deviceUUID')}/{alert.get('moduleID')}"
        latest_alerts[key] = alert | {"id": key}

    def to_health(key: str, alert: Row) -> Health:
        name = f"{device_names[alert['deviceUUID']]} {alert['moduleID'].lower()}"
        return Health(key=key, name=name, status=_STATUSES.get(alert["status"], "unknown"))

    # Keep only the alerts about this domain's own devices.
    rows = [alert for alert in latest_alerts.values() if str(alert.get("deviceUUID")) in device_names]
    return map_rows(rows, id_of, to_health, Listing())


def _time_and_rank(alert: Row) -> tuple[float, int]:
    """Return the key that sorts alerts from the oldest to the newest, and then from the best to the worst."""
    return as_number(alert.get("timestamp")) or 0, _STATUS_RANKS.get(str(alert.get("status")), -1)
