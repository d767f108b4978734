"""The kinds for ports and internet connections, and for bundles of links and of switches."""

from store.catalogue import Metric
from store.kinds.base import Entity, Ip, Texts, config, fact, quiet, routine
from store.traits import Presence, WellWhen

_BYTES = (
    Metric("rx_bytes", "counter_1", "Bytes received since the previous sample.", part_of="bytes"),
    Metric("tx_bytes", "counter_2", "Bytes sent since the previous sample.", part_of="bytes"),
)


class Port(Entity):
    """What one Ethernet port is doing. Edits to its settings are logged under its device."""

    brief = ("label", "up", "speed_mbps", "is_uplink", "network")
    membership = "quiet"
    unknown_users = None
    well_when = WellWhen("up")
    presence = Presence("Up", "Down")
    metrics = (
        *_BYTES,
        Metric("rx_errors", "counter_3", "Damaged frames received since the previous sample.", part_of="errors"),
        Metric("tx_errors", "counter_4", "Failed transmissions since the previous sample.", part_of="errors"),
        Metric("dropped", "counter_5", "Frames dropped in either direction since the previous sample."),
        Metric("poe_watts", "gauge_2", "Power that it supplies."),
    )

    name: str | None = quiet("Its device and number.")
    device: str | None = quiet("The device that it is on.", refers_to="device")
    number: int | None = quiet("As printed on the device; NULL on old gateways.")
    label: str | None = quiet("The name that an admin gave it.", role="text")
    enabled: bool | None = quiet("Whether it is switched on.")
    network: str | None = quiet("Its untagged network, where one is set.", refers_to="network")
    poe_mode: str | None = quiet("auto, off or the vendor's word; NULL if it cannot supply power.")
    up: bool | None = routine("Whether it has a link; NULL while its device is out of contact.")
    speed_mbps: int | None = fact("Speed of the link, or of the last one.")
    full_duplex: bool | None = fact("Whether that link is full duplex.")
    is_uplink: bool | None = quiet("Whether the device reaches the gateway through it.")
    stp_state: str | None = routine("Spanning tree state of that link, such as forwarding or blocking.")


class Wan(Entity):
    """What one internet connection is doing. Its settings are the network with the purpose wan."""

    brief = ("up", "internet", "active", "ip", "speed_mbps")
    membership = "quiet"
    unknown_users = "the traffic that takes it is in metrics"
    well_when = WellWhen("up", unless_false="internet")
    presence = Presence("Up", "Down", is_outage=True, noun="WAN")
    metrics = (
        *_BYTES,
        Metric("latency_ms", "gauge_2", "Average round trip of the gateway's monitors."),
        Metric("availability_percent", "gauge_3", "Share of the last day for which its monitors answered."),
    )

    name: str | None = quiet("Its network's name; else its key, such as WAN or WAN2.", role="text")
    device: str | None = quiet("The gateway.", refers_to="device")
    up: bool | None = fact("Whether it has a link; NULL while its gateway is out of contact.")
    internet: bool | None = fact("Whether it reaches the internet; NULL if its gateway does not say.")
    active: bool | None = fact("Whether it carries traffic; false for a standby. This changes at a failover.")
    ip: Ip | None = fact("Its address, or the last that it had.", role="address")
    speed_mbps: int | None = fact("Speed of the link to the modem.")


class Lag(Entity):
    """Ports that are bundled into one link."""

    brief = ("type", "devices")
    can_use = "devices"

    name: str | None = quiet("Its devices and ports.", role="text")
    type: str | None = config("local, switch_stack or multi_chassis.")
    devices: Texts | None = quiet("The switches that it spans; their ports are in attributes.", refers_to="device")


class SwitchStack(Entity):
    """Switches that act as one."""

    brief = ("devices",)
    can_use = "devices"

    devices: Texts | None = quiet("Its members.", refers_to="device")


class McLagDomain(Entity):
    """A pair of switches that can share a bundled link."""

    brief = ("devices",)
    can_use = "devices"

    devices: Texts | None = quiet("The peers.", refers_to="device")
