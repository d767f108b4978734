"""The kinds for the equipment that a controller manages."""

from store.catalogue import UPTIME, Metric
from store.kinds.base import Entity, Ip, Mac, Texts, config, fact, quiet, routine
from store.traits import Presence, WellWhen


class Device(Entity):
    """A managed gateway, switch, access point, server or other appliance."""

    brief = ("type", "model", "mac", "ip", "firmware", "online")
    membership = "state"
    reboots = True
    is_machine = True
    hardware_ids = ("mac", "serial")
    in_rules_as = "other"
    unknown_users = None
    well_when = WellWhen("online")
    presence = Presence("Online", "Offline", is_outage=True)
    overview_position = 10
    announces_arrivals = True
    metrics = (
        Metric("rx_bytes", "counter_1", "Bytes received since the previous sample.", part_of="bytes"),
        Metric("tx_bytes", "counter_2", "Bytes sent since the previous sample.", part_of="bytes"),
        Metric(
            "bytes",
            "counter_3",
            "Both together. Samples from before collection may have only this.",
            # These also find the bytes of every other kind, which are the sum of its rx_bytes and tx_bytes.
            synonyms=("traffic", "data", "usage", "bandwidth", "total_bytes"),
        ),
        Metric(UPTIME, "gauge_1", "Time since it started.", is_minor=True, keeps_latest=True),
        Metric("cpu_percent", "gauge_2", "Processor load, 0 to 100."),
        Metric("memory_percent", "gauge_3", "Memory in use, 0 to 100.", synonyms=("memory",)),
        Metric("clients", "gauge_4", "Clients connected through it."),
        Metric("memory_used_bytes", "gauge_5", "Memory in use, not counting caches."),
        Metric("swap_used_bytes", "gauge_6", "Swap in use."),
    )

    mac: Mac | None = quiet("Hardware address, lower case with colons.", role="text")
    ip: Ip | None = fact("Its address; for a gateway, usually the public one.", role="address")
    type: str | None = fact(
        "Its role: gateway, standby_gateway, switch, access_point, bridge, modem, ups, power, console, firewall, "
        "server, or the vendor's word for anything else."
    )
    model: str | None = fact("The vendor's model code.", role="text")
    serial: str | None = fact("Serial number.", role="text")
    cpu: str | None = fact("A server's processor.")
    firmware: str | None = fact("Version of the software that it runs.")
    firmware_available: str | None = routine("Newer version on offer; NULL if there is none.")
    online: bool | None = fact("Whether the controller is in contact with it.")
    health: str | None = fact("A firewall's health by its manager: green, yellow, red and so on.")
    overheating: bool | None = fact("Whether it said that it was too hot when it last reported.")
    status: str | None = quiet("The detail behind `online`, such as connected, upgrading or isolated.")
    enabled: bool | None = config("False if an admin has switched it off.")
    uplink: str | None = fact("The device that it is connected through.", refers_to="device")
    uplink_port: int | None = fact("Port number on the uplink device; NULL for a wireless uplink.", is_minor=True)


class PendingDevice(Entity):
    """A device that the controller has discovered and nobody has adopted."""

    brief = ("mac", "ip", "model", "firmware")
    membership = "state"
    announces_arrivals = True

    mac: Mac | None = quiet("Hardware address, lower case with colons.", role="text")
    ip: Ip | None = routine("Its address.", role="address")
    model: str | None = routine("The vendor's name for the model.", role="text")
    firmware: str | None = routine("Version of the software that it runs.")
    status: str | None = routine("Such as pending_adoption or adopting.")


class DeviceTag(Entity):
    """A label on a set of devices."""

    brief = ("devices",)
    can_use = "devices"

    devices: Texts | None = config("The devices that have it.", refers_to="device")


class DeviceGroup(Entity):
    """Firewalls that are managed as one."""

    brief = ("type", "members", "active", "status")

    type: str | None = config("ha_pair, cluster or group.")
    members: Texts | None = config("Its units.", refers_to="device")
    active: Texts | None = fact("A pair's active unit, or a cluster's control unit.", refers_to="device")
    status: str | None = fact("The state of a pair's configuration.")


class Interface(Entity):
    """A firewall's interface, as it is configured. Whether its link is up is not known."""

    brief = ("type", "logical_name", "enabled", "zone", "addresses")

    name: str | None = quiet("The firewall and its port.", role="text")
    device: str | None = quiet("The firewall.", refers_to="device")
    type: str | None = quiet("physical, sub, etherchannel, vlan, bridgegroup, redundant, loopback or virtualtunnel.")
    logical_name: str | None = config("What routes call it, such as outside.", role="text")
    enabled: bool | None = config("False if an admin has shut it down.")
    zone: str | None = config("Its security zone.", refers_to="zone")
    vlan: int | None = config("Its VLAN.")
    addresses: Texts | None = config("Its fixed addresses, each with the length of its prefix.", role="address")
