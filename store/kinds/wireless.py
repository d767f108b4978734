"""The kinds for Wi-Fi: what is offered, by which radios, and what else is on the air."""

from store.catalogue import Metric
from store.kinds.base import Entity, Fingerprint, Mac, Texts, config, fact, quiet, routine


class Wlan(Entity):
    """A Wi-Fi network; its name is the SSID."""

    brief = ("enabled", "security", "network", "guest", "hidden")
    unknown_users = None

    enabled: bool | None = config("Whether access points offer it.")
    security: str | None = config("open, wep, wpa_personal or wpa_enterprise.")
    passphrase: Fingerprint | None = config("A fingerprint that changes with the password, which is not kept.")
    network: str | None = config("The network that its clients join.", refers_to="network")
    guest: bool | None = config("Whether guest rules apply to it.")
    hidden: bool | None = config("Whether the SSID is left out of beacons.")


class Radio(Entity):
    """What one radio of an access point is doing. Its settings are in its device's attributes."""

    brief = ("band", "channel", "width_mhz", "tx_power_dbm", "status")
    membership = "quiet"
    can_use = "nothing"
    unknown_users = "the band that each client is on is not collected"
    often_has_unknown_users = True
    metrics = (
        Metric("airtime_percent", "gauge_1", "Share of the time for which the channel was busy, with anyone."),
        Metric("own_airtime_percent", "gauge_2", "Share of the time that this radio's own traffic took."),
        Metric("retries_percent", "gauge_3", "Share of its transmissions that had to be repeated."),
        Metric("clients", "gauge_4", "Clients on it."),
        Metric("satisfaction_percent", "gauge_5", "The controller's score for it, 0 to 100."),
    )

    name: str | None = quiet("Its device and band.")
    device: str | None = quiet("The access point.", refers_to="device")
    band: str | None = quiet("2.4 GHz, 5 GHz, 6 GHz or 60 GHz.")
    channel: int | None = fact("The channel in use, or the last, which radar or automatic choice can move.")
    width_mhz: int | None = routine("The channel width in use.")
    tx_power_dbm: int | None = routine("The transmit power in use.")
    status: str | None = routine("run while on the air, or the vendor's word; NULL if its device is out of contact.")


class ApGroup(Entity):
    """A set of access points that a WLAN can be limited to."""

    brief = ("devices",)
    can_use = "devices"
    passes_use_on = True
    unknown_users = None

    devices: Texts | None = config("Its members.", refers_to="device")


class NeighbourAp(Entity):
    """Someone else's access point that ours heard recently. Their coming and going is not logged."""

    brief = ("mac", "band", "channel", "security", "rogue")
    membership = "quiet"
    can_use = "nothing"

    name: str | None = quiet("Its SSID, chosen by a stranger; its BSSID if that is hidden.", role="text")
    mac: Mac | None = quiet("Its BSSID.", role="text")
    band: str | None = quiet("2.4 GHz, 5 GHz or 6 GHz.")
    channel: int | None = quiet("The channel that it was last heard on.")
    security: str | None = quiet("As it announces.")
    rogue: bool | None = fact("Whether the controller takes it for an impostor of one of our WLANs.")
