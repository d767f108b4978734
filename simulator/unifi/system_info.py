"""What a console says about itself and its list of sites."""

from dataclasses import dataclass
from datetime import datetime

from simulator.unifi.fake_ids import external_id, secret
from simulator.unifi.site import Row, Site
from simulator.unifi.versions import Release, parse_release

_RETENTION_HOURS = {
    "5minutes_scale": 24,
    "hourly_scale": 7 * 24,
    "daily_scale": 90 * 24,
    "monthly_scale": 365 * 24,
    "others": 90 * 24,
}

CONTROLLER_ID = external_id("controller")


@dataclass(frozen=True)
class SystemInfo:
    """The state of the whole console at the time of one request.

    `uptime` is in seconds. `old_events_end` is the time at which the old event feed stopped gaining rows, on the
    releases where it has.
    """

    version: str
    standalone: bool
    uptime: int
    sites: list[Site]
    pending_devices: list[Row]
    old_events_end: datetime

    @property
    def release(self) -> Release:
        """The version as numbers that can be compared."""
        return parse_release(self.version)


def retention_start(scale: str, site: Site) -> int:
    """Return the Unix millisecond before which the console has dropped data of that scale.

    `scale` is a key of `_RETENTION_HOURS`: a size of report bucket, such as "hourly_scale", or "others" for the logs.
    """
    return site.milliseconds - _RETENTION_HOURS[scale] * 3_600_000


def site_list(system: SystemInfo) -> list[Row]:
    """Return the rows of /api/self/sites."""
    return [_site_row(site) for site in system.sites]


def _site_row(site: Site) -> Row:
    """Return one site as the list of sites shows it."""
    row = {
        "_id": site.id,
        "external_id": site.external_id,
        "anonymous_id": external_id(site.seed, "anonymous"),
        "name": site.name,
        "desc": site.desc,
        "role": "admin",
        "device_count": len(site.devices),
    }
    if site.name == "default":
        row |= {"attr_hidden_id": "default", "attr_no_delete": True}
    return row


def sysinfo(system: SystemInfo) -> Row:
    """Return the one row of stat/sysinfo."""
    row = {
        "name": "UniFi Network",
        "hostname": "unifi",
        "version": system.version,
        "build": f"atag_{system.version}_30000",
        "update_available": False,
        "update_downloaded": False,
        "uptime": system.uptime,
        "timezone": "UTC",
        "ip_addrs": ["192.168.1.1"],
        "https_port": 8443,
        "inform_port": 8080,
        "autobackup": True,
        "anonymous_controller_id": CONTROLLER_ID,
        "sso_app_id": secret("sso_app_id"),
        "sso_app_sec": secret("sso_app_sec"),
        "unsupported_device_count": 0,
        "unsupported_device_list": [],
        "data_retention_days": 90,
        **{f"data_retention_time_in_hours_for_{scale}": hours for scale, hours in _RETENTION_HOURS.items()},
    }
    if not system.standalone:
        row |= {"console_display_version": "5.1.19", "ubnt_device_type": "UDRULT", "is_cloud_console": False}
    return row
