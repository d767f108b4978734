"""The kinds for the machines that use the network, and for their applications."""

from datetime import datetime

from store.catalogue import UPTIME, Metric
from store.kinds.base import Entity, Ip, Mac, config, quiet, routine
from store.traits import Presence, WellWhen


class Client(Entity):
    """A machine that is or was connected. One that leaves is offline and keeps its last address and place."""

    brief = ("mac", "ip", "online", "network", "connected_to")
    named_by = ("name", "hostname")
    membership = "state"
    is_machine = True
    in_rules_as = "addresses"
    unknown_users = "what other machines ask of it is not collected"
    well_when = WellWhen("online")
    presence = Presence("Online", "Offline")
    overview_position = 20
    announces_arrivals = True
    metrics = (
        Metric(
            "rx_bytes",
            "counter_1",
            "Bytes that the network received from it since the previous sample.",
            part_of="bytes",
        ),
        Metric(
            "tx_bytes", "counter_2", "Bytes that the network sent to it since the previous sample.", part_of="bytes"
        ),
        Metric(UPTIME, "gauge_1", "Time since it connected.", is_minor=True, keeps_latest=True),
        Metric("signal_dbm", "gauge_2", "Wi-Fi signal at the access point."),
        Metric("satisfaction_percent", "gauge_3", "The controller's score for the connection, 0 to 100."),
    )

    name: str | None = config("The name that an admin gave it; else its host name, else its MAC.", role="text")
    mac: Mac | None = quiet("Hardware address, lower case with colons.", role="text")
    ip: Ip | None = routine("The address that it holds or, if offline, last held.", role="address")
    online: bool | None = routine("Whether it is connected.")
    hostname: str | None = routine("The name that it announces for itself.", role="text")
    vendor: str | None = quiet("Maker of its network interface, going by its MAC.", role="text")
    randomized: bool | None = quiet("Whether its MAC is made up, as phones' are; such a MAC may change.")
    wired: bool | None = quiet("True on a cable, false on Wi-Fi.")
    guest: bool | None = quiet("Whether it is treated as a guest.")
    network: str | None = routine("The network that it is on.", refers_to="network")
    ssid: str | None = routine("The Wi-Fi network that it joined; NULL if wired.")
    connected_to: str | None = routine("The access point or switch that it is on.", refers_to="device")
    port: int | None = routine("Port number on that switch; NULL on Wi-Fi.")
    fixed_ip: str | None = config("Its DHCP reservation, if one is in force.", role="address")
    blocked: bool | None = config("Whether an admin has barred it from the network.")
    note: str | None = config("An admin's note.", role="text")
    first_seen: datetime | None = quiet("When the controller first saw it, perhaps before collection began.")
    last_seen: datetime | None = quiet("When it was last known to be connected.", role="last_seen")
    remembered: bool | None = quiet("Whether the controller keeps a record of it while it is offline.")


class Application(Entity):
    """An application that traffic inspection has seen in a site. Its traffic is in application_sample."""

    brief = ("category",)
    membership = "quiet"
    skips_idle_samples = True
    can_use = "nothing"
    metrics = (
        Metric(
            "rx_bytes",
            "counter_1",
            "Bytes received since the previous sample, as the gateway counts them.",
            part_of="bytes",
        ),
        Metric(
            "tx_bytes",
            "counter_2",
            "Bytes sent since the previous sample, as the gateway counts them.",
            part_of="bytes",
        ),
    )

    name: str | None = quiet("From the vendor's catalogue; else its key, which is category/application.", role="text")
    category: str | None = quiet("From the vendor's catalogue.")


class ClientApplication(Entity):
    """One client's use of one application. Its traffic, by the hour, is in client_application_sample.

    Its key is the client's MAC, a slash and the application's key. A client's lesser applications share one row.
    """

    brief = ("client", "application")
    membership = "quiet"
    can_use = "nothing"
    is_suggested = False
    metrics = (
        Metric("rx_bytes", "counter_1", "Bytes that the client downloaded with it.", part_of="bytes"),
        Metric("tx_bytes", "counter_2", "Bytes that the client uploaded with it.", part_of="bytes"),
    )

    name: str | None = quiet("The client's name, then the application's.")
    client: str | None = quiet("The client.", refers_to="client")
    application: str | None = quiet("The application; NULL for the lesser ones together.", refers_to="application")
