"""What a console says about itself and its list of sites."""

from dataclasses import dataclass

from simulator.unifi.invented import external_id, secret
from simulator.unifi.site import Row, Site

# Unrelated consoles really do share this id.
_DEFAULT_SITE_UUID = "88f7af54-98f8-306a-a1c7-c9349722b1f6"
_RETENTION_HOURS = {
    "5minutes_scale": 24,
    "hourly_scale": 7 * 24,
    "daily_scale": 90 * 24,
    "monthly_scale": 365 * 24,
    "others": 90 * 24,
}

CONTROLLER_ID = external_id("controller")


@dataclass(frozen=True)
class System:
    version: str
    standalone: bool
    uptime: int
    sites: list[Site]


def site_list(system: System) -> list[Row]:
    return [_site(site) for site in system.sites]


def _site(site: Site) -> Row:
    row = {
        "_id": site.id,
        "external_id": external_id(site.id),
        "anonymous_id": external_id(site.id, "anonymous"),
        "name": site.name,
        "desc": site.desc,
        "role": "admin",
        "device_count": len(site.devices),
    }
    if site.name == "default":
        row |= {"external_id": _DEFAULT_SITE_UUID, "attr_hidden_id": "default", "attr_no_delete": True}
    return row


def sysinfo(system: System) -> Row:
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
