"""The example home that the demo and most tests use: a gateway, two switches, three access points and clients."""

from datetime import datetime, timedelta
from typing import NamedTuple

from simulator.unifi.fake_ids import mac_address
from simulator.unifi.hardware import add_access_point, add_gateway, add_switch
from simulator.unifi.past_log_entries import add_past_log_entries
from simulator.unifi.row_builders import add_client, add_network, add_port_forward, add_wan, add_wlan
from simulator.unifi.seed_config import add_seed_config
from simulator.unifi.site import Link, Site

# The names of the switches and access points.
CORE = "Core Switch"
OFFICE = "Office Switch"
LIVING_ROOM = "Living Room AP"
UPSTAIRS = "Upstairs AP"
GARAGE = "Garage AP"

# The names of the WLANs.
MAIN = "Maple"
IOT = "Maple IoT"
GUEST = "Maple Guest"

# A client with a randomized MAC has no known maker.
_RANDOMIZED = ""
_MAC_PREFIXES = {
    "Apple": "f0:18:98",
    "Brother": "00:80:77",
    "Espressif": "24:6f:28",
    "Intel": "3c:a9:f4",
    "Nintendo": "98:b6:e9",
    "Philips": "00:17:88",
    "Raspberry Pi": "dc:a6:32",
    "Reolink": "ec:71:db",
    "Sonos": "5c:aa:fd",
    "Supermicro": "ac:1f:6b",
    "Synology": "00:11:32",
    "Ubiquiti": "74:ac:b9",
    "Yealink": "80:5e:c0",
    _RANDOMIZED: "da",
}


class HomeClient(NamedTuple):
    """A client of the home, and the device and port or WLAN by which it connects.

    `name` is what the owner calls it, if anything. With `days_offline`, it was last seen that many days ago.
    """

    name: str | None
    hostname: str
    maker: str
    ip: str
    device: str
    port_or_wlan: int | str
    bytes_per_second: int
    days_offline: int = 0


_CLIENTS = (
    HomeClient("Tower", "tower", "Supermicro", "192.168.1.10", CORE, 4, 420_000),
    HomeClient("Pi-hole", "pihole", "Raspberry Pi", "192.168.1.11", CORE, 5, 6_000),
    HomeClient("Living room TV", "Apple-TV", "Apple", "192.168.1.101", CORE, 6, 260_000),
    HomeClient("Hue bridge", "hue-bridge", "Philips", "192.168.20.101", CORE, 7, 400),
    HomeClient("Office printer", "BRN-OFFICE", "Brother", "192.168.1.12", OFFICE, 1, 60),
    HomeClient("Gaming PC", "DESKTOP-4KQ7M2", "Intel", "192.168.1.13", OFFICE, 2, 180_000),
    HomeClient("Alex's iPhone", "iPhone", _RANDOMIZED, "192.168.1.110", LIVING_ROOM, MAIN, 35_000),
    HomeClient("Sam's Pixel", "Pixel-9", _RANDOMIZED, "192.168.1.111", LIVING_ROOM, MAIN, 28_000),
    HomeClient("Robin's phone", "Galaxy-A55", _RANDOMIZED, "192.168.1.112", UPSTAIRS, MAIN, 70_000),
    HomeClient("Alex's MacBook", "Alexs-MacBook-Air", "Apple", "192.168.1.113", UPSTAIRS, MAIN, 110_000),
    HomeClient("Sam's ThinkPad", "sam-thinkpad", "Intel", "192.168.1.114", UPSTAIRS, MAIN, 90_000),
    HomeClient(None, "iPad", _RANDOMIZED, "192.168.1.115", LIVING_ROOM, MAIN, 45_000),
    HomeClient("Kitchen speaker", "Sonos-Kitchen", "Sonos", "192.168.1.116", LIVING_ROOM, MAIN, 12_000),
    HomeClient("Bedroom speaker", "Sonos-Bedroom", "Sonos", "192.168.1.117", UPSTAIRS, MAIN, 3_000),
    HomeClient("Driveway camera", "driveway-cam", "Reolink", "192.168.20.10", GARAGE, IOT, 240_000),
    HomeClient("Garage door", "garage-door", "Espressif", "192.168.20.102", GARAGE, IOT, 90),
    HomeClient("Sprinklers", "sprinklers", "Espressif", "192.168.20.103", GARAGE, IOT, 70),
    HomeClient("Doorbell", "doorbell", "Reolink", "192.168.20.104", LIVING_ROOM, IOT, 50_000),
    HomeClient("Thermostat", "thermostat", "Espressif", "192.168.20.105", LIVING_ROOM, IOT, 120),
    HomeClient("Robot vacuum", "vacuum", "Espressif", "192.168.20.106", LIVING_ROOM, IOT, 300),
    HomeClient(None, "smartplug-desk", "Espressif", "192.168.20.107", UPSTAIRS, IOT, 50),
    HomeClient("Game console", "nintendo", "Nintendo", "192.168.1.118", LIVING_ROOM, MAIN, 60_000, 9),
    HomeClient("Old laptop", "LAPTOP-9XB31T", "Intel", "192.168.1.119", UPSTAIRS, MAIN, 20_000, 75),
    HomeClient("Holiday lights", "wled-porch", "Espressif", "192.168.20.108", GARAGE, IOT, 50, 140),
    HomeClient(None, "Jordans-iPhone", _RANDOMIZED, "192.168.30.101", LIVING_ROOM, GUEST, 25_000, 16),
)
# The clients that have a fixed address.
_RESERVED = ("Tower", "Pi-hole", "Office printer", "Gaming PC", "Driveway camera")


def home_site(now: datetime) -> Site:
    """Return the example home as it is at `now`, with three weeks of log behind it."""
    site = Site("default", "Default", now - timedelta(days=23, hours=5))
    _add_networks(site)
    _add_devices(site)
    for index, client in enumerate(_CLIENTS):
        # The offsets by `index` only make sure that no two clients connected, or were first seen, at the same time.
        site.now = now - timedelta(days=client.days_offline, minutes=200 + 97 * index)
        add_home_client(site, client, first_seen=now - timedelta(days=400 - 9 * index))
    _add_port_forwards(site)
    site.now = now - timedelta(days=23)
    add_seed_config(site)
    add_past_log_entries(site, now)
    site.now = now
    return site


def _add_networks(site: Site) -> None:
    """Add the WAN, three LANs and a WLAN for each LAN."""
    add_wan(site, "Internet")
    default = add_network(site, "Default", "192.168.1.1/24")
    iot = add_network(site, "IoT", "192.168.20.1/24", vlan=20)
    guest = add_network(site, "Guest", "192.168.30.1/24", vlan=30, guest=True)
    add_wlan(site, MAIN, default, wpa3_support=True, wpa3_transition=True, pmf_mode="optional")
    add_wlan(site, IOT, iot, wlan_band="2g", wlan_bands=["2g"])
    add_wlan(site, GUEST, guest)


def _add_devices(site: Site) -> None:
    """Add the gateway, the switches and the access points. The office switch has an update waiting."""

    def mac(name: str) -> str:
        """Return the MAC of the named device."""
        return mac_address(_MAC_PREFIXES["Ubiquiti"], name)

    gateway = add_gateway(site, "Gateway", mac("Gateway"), "203.0.113.42")
    core = add_switch(site, CORE, mac(CORE), "192.168.1.20", (gateway, 1), ports=16)
    office = add_switch(site, OFFICE, mac(OFFICE), "192.168.1.21", (core, 8))
    add_access_point(site, LIVING_ROOM, mac(LIVING_ROOM), "192.168.1.22", (core, 1))
    add_access_point(site, UPSTAIRS, mac(UPSTAIRS), "192.168.1.23", (core, 2))
    add_access_point(site, GARAGE, mac(GARAGE), "192.168.1.24", (core, 3), model="UAL6")
    core["port_overrides"] = [
        {"port_idx": 4, "name": "NAS", "poe_mode": "off"},
        {"port_idx": 7, "name": "Hue", "native_networkconf_id": site.named(site.networks, "IoT")["_id"]},
    ]
    office.update(upgradable=True, upgrade_to_firmware="7.4.1.16850")


def _add_port_forwards(site: Site) -> None:
    """Add two forwards that are in use and one that is disabled."""
    add_port_forward(site, "Plex", 32_400, site.named(site.users, "Tower")["fixed_ip"])
    add_port_forward(site, "WireGuard", 51_820, site.named(site.users, "Pi-hole")["fixed_ip"], proto="udp")
    gaming_pc = site.named(site.users, "Gaming PC")
    add_port_forward(site, "Minecraft", 25_565, gaming_pc["fixed_ip"], proto="tcp_udp", enabled=False)


def add_home_client(site: Site, client: HomeClient, first_seen: datetime) -> None:
    """Make a client known to the site, and connect it unless it is offline."""
    # Each LAN of the home is a /24 whose gateway is .1, so the address tells the network.
    first_three_octets, _, _ = client.ip.rpartition(".")
    subnet = f"{first_three_octets}.1/24"
    network = next(row for row in site.networks if row.get("ip_subnet") == subnet)
    device = site.named(site.devices, client.device)
    link = Link(device["mac"], network["_id"], client.ip, bytes_per_second=client.bytes_per_second)
    if isinstance(client.port_or_wlan, int):
        link.port = client.port_or_wlan
    else:
        link.wlan_id = site.named(site.wlans, client.port_or_wlan)["_id"]
        # The IoT WLAN is only on 2.4 GHz (ng). Other clients use 5 GHz (na).
        link.radio = "ng" if client.port_or_wlan == IOT else "na"
    mac = mac_address(_MAC_PREFIXES[client.maker], client.hostname)
    fields = {"hostname": client.hostname, "oui": client.maker, "first_seen": int(first_seen.timestamp())}
    if client.name:
        fields["name"] = client.name
    add_client(site, mac, link, reserved=client.name in _RESERVED, **fields)
    if not client.days_offline:
        site.connect(mac)
