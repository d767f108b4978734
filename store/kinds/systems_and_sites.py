"""The kinds for a controller's own software, and for its sites with their settings and health."""

from store.catalogue import Metric
from store.kinds.base import Entity, config, fact, quiet, routine


class Site(Entity):
    """A part of a controller with its own configuration. Its key is the `site` of everything in it."""

    can_use = "nothing"
    unknown_users = "what is in a site is listed by inventory"


class System(Entity):
    """The controller's own software."""

    brief = ("version", "update_available")
    can_use = "nothing"

    version: str | None = fact("Version of the management application.")
    os_version: str | None = fact("Version of the system that it runs on.")
    update_available: bool | None = routine("Whether a newer version is on offer.")
    timezone: str | None = config("Time zone that its schedules use.")


class Setting(Entity):
    """One section of a site's settings, such as ips or mgmt. The values are in its attributes."""

    name: str | None = quiet("The vendor's name for the section.", role="text")


class Health(Entity):
    """The controller's verdict on one part of a site: wan, www (the internet), lan, wlan or vpn."""

    brief = ("status", "devices", "devices_offline", "isp")
    membership = "quiet"
    can_use = "nothing"
    metrics = (
        Metric("clients", "gauge_1", "Clients connected, guests included."),
        Metric("latency_ms", "gauge_2", "Round trip to the internet."),
        Metric("download_mbps", "gauge_3", "Result of the latest speed test."),
        Metric("upload_mbps", "gauge_4", "Result of the latest speed test."),
    )

    name: str | None = quiet("The part.")
    status: str | None = fact("ok, warning, error, or unknown if the site has no such part.")
    devices: int | None = quiet("Devices that belong to it.")
    devices_offline: int | None = quiet("How many of them are out of contact.")
    isp: str | None = routine("The internet provider in use, or the last that was.")
