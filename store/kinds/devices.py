"""The equipment that a controller manages."""

from store.catalogue import UPTIME, Metric
from store.kinds.base import Entity, Ip, Mac, Texts, config, fact, quiet, routine


class Device(Entity):
    """A managed gateway, switch, access point, server or other appliance."""

    brief = ("type", "model", "mac", "ip", "firmware", "online")
    membership = "state"
    reboots = True
    metrics = (
        Metric("rx_bytes", "counter_1", "Bytes received since the previous sample."),
        Metric("tx_bytes", "counter_2", "Bytes sent since the previous sample."),
        Metric("bytes", "counter_3", "Both together. Samples from before collection may have only this."),
        Metric(UPTIME, "gauge_1", "Time since it started."),
        Metric("cpu_percent", "gauge_2", "Processor load, 0 to 100."),
        Metric("memory_percent", "gauge_3", "Memory in use, 0 to 100."),
        Metric("clients", "gauge_4", "Clients connected through it."),
        Metric("memory_used_bytes", "gauge_5", "Memory in use, not counting caches."),
        Metric("swap_used_bytes", "gauge_6", "Swap in use."),
    )

    mac: Mac | None = quiet("Hardware address, lower case with colons.", role="text")
    ip: Ip | None = fact("Its address; for a gateway, usually the public one.", role="address")
    type: str | None = fact("gateway, switch, access_point, server, or the vendor's word for anything else.")
    model: str | None = fact("The vendor's model code.", role="text")
    serial: str | None = fact("Serial number.", role="text")
    cpu: str | None = fact("A server's processor.")
    firmware: str | None = fact("Version of the software that it runs.")
    firmware_available: str | None = routine("Newer version on offer; NULL if there is none.")
    online: bool | None = fact("Whether the controller is in contact with it.")
    status: str | None = quiet("The detail behind `online`, such as connected, upgrading or isolated.")
    enabled: bool | None = config("False if an admin has switched it off.")
    uplink: str | None = fact("The device that it is connected through.", refers_to="device")
    uplink_port: int | None = fact("Port number on the uplink device; NULL for a wireless uplink.")


class PendingDevice(Entity):
    """A device that the controller has discovered and nobody has adopted."""

    brief = ("mac", "ip", "model", "firmware")
    membership = "state"

    mac: Mac | None = quiet("Hardware address, lower case with colons.", role="text")
    ip: Ip | None = routine("Its address.", role="address")
    model: str | None = routine("The vendor's name for the model.", role="text")
    firmware: str | None = routine("Version of the software that it runs.")
    status: str | None = routine("Such as pending_adoption or adopting.")


class DeviceTag(Entity):
    """A label on a set of devices."""

    brief = ("devices",)

    devices: Texts | None = config("The devices that have it.", refers_to="device")
