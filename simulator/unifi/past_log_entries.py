"""Three weeks of log entries from before a site is first polled. They change nothing but the log."""

from datetime import datetime, timedelta
from random import Random

from simulator.unifi.event_log import EventType
from simulator.unifi.site import Site

_DAYS_AGO = range(22, 2, -1)
_COMMUTER_COUNT = 7


def add_past_log_entries(site: Site, now: datetime) -> None:
    """Log three weeks before `now`: wireless clients that leave and return daily, an edit and a threat."""
    rng = Random(0)
    commuters = [mac for mac in site.connections if site.links[mac].wlan_id][:_COMMUTER_COUNT]
    for days in _DAYS_AGO:
        for mac in commuters:
            site.now = now - timedelta(days=days, seconds=rng.randrange(6 * 3_600))
            site.record_client(EventType.WIRELESS_DISCONNECTED, mac)
            site.now += timedelta(seconds=rng.randrange(3_600, 9 * 3_600))
            site.record_client(EventType.WIRELESS_CONNECTED, mac)

    site.now = now - timedelta(days=15, hours=3)
    site.record_sign_in("alex")
    site.now += timedelta(minutes=2)
    site.record_edit("alex", "portforward", "Minecraft", {"enabled": (True, False)})
    site.now = now - timedelta(days=5, hours=7)
    site.record_threat("198.51.100.77", site.named(site.port_forwards, "Plex")["fwd"], 32_400)
    site.now = now
