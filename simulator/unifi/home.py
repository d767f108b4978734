"""A small home: one gateway, two switches, three access points and a family's clients."""

from datetime import datetime, timedelta
from typing import NamedTuple

from simulator.unifi.configuration import add_client, add_network, add_port_forward, add_wan, add_wlan
from simulator.unifi.fake_ids import mac_address
from simulator.unifi.hardware import add_access_point, add_gateway, add_switch
from simulator.unifi.past import add_past
from simulator.unifi.seed_config import furnish
from simulator.unifi.site import Link, Site

CORE, OFFICE = "Core Switch", "Office Switch"
LIVING_ROOM, UPSTAIRS, GARAGE = "Living Room AP", "Upstairs AP", "Garage AP"
MAIN, IOT, GUEST = "Maple", "Maple IoT", "Maple Guest"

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


class Resident(NamedTuple):
    name: str | None
    hostname: str
    maker: str
    ip: str
    device: str
    port_or_wlan: int | str
    bytes_per_second: int
    days_offline: int = 0


_CLIENTS = (
    Resident("Tower", "tower", "Supermicro", "192.168.1.10", CORE, 4, 420_000),
    Resident("Pi-hole", "pihole", "Raspberry Pi", "192.168.1.11", CORE, 5, 6_000),
    Resident("Living room TV", "Apple-TV", "Apple", "192.168.1.101", CORE, 6, 260_000),
    Resident("Hue bridge", "hue-bridge", "Philips", "192.168.20.101", CORE, 7, 400),
    Resident("Office printer", "BRN-OFFICE", "Brother", "192.168.1.12", OFFICE, 1, 60),
    Resident("Gaming PC", "DESKTOP-4KQ7M2", "Intel", "192.168.1.13", OFFICE, 2, 180_000),
    Resident("Alex's iPhone", "iPhone", _RANDOMIZED, "192.168.1.110", LIVING_ROOM, MAIN, 35_000),
    Resident("Sam's Pixel", "Pixel-9", _RANDOMIZED, "192.168.1.111", LIVING_ROOM, MAIN, 28_000),
    Resident("Robin's phone", "Galaxy-A55", _RANDOMIZED, "192.168.1.112", UPSTAIRS, MAIN, 70_000),
    Resident("Alex's MacBook", "Alexs-MacBook-Air", "Apple", "192.168.1.113", UPSTAIRS, MAIN, 110_000),
    Resident("Sam's ThinkPad", "sam-thinkpad", "Intel", "192.168.1.114", UPSTAIRS, MAIN, 90_000),
    Resident(None, "iPad", _RANDOMIZED, "192.168.1.115", LIVING_ROOM, MAIN, 45_000),
    Resident("Kitchen speaker", "Sonos-Kitchen", "Sonos", "192.168.1.116", LIVING_ROOM, MAIN, 12_000),
    Resident("Bedroom speaker", "Sonos-Bedroom", "Sonos", "192.168.1.117", UPSTAIRS, MAIN, 3_000),
    Resident("Driveway camera", "driveway-cam", "Reolink", "192.168.20.10", GARAGE, IOT, 240_000),
    Resident("Garage door", "garage-door", "Espressif", "192.168.20.102", GARAGE, IOT, 90),
    Resident("Sprinklers", "sprinklers", "Espressif", "192.168.20.103", GARAGE, IOT, 70),
    Resident("Doorbell", "doorbell", "Reolink", "192.168.20.104", LIVING_ROOM, IOT, 50_000),
    Resident("Thermostat", "thermostat", "Espressif", "192.168.20.105", LIVING_ROOM, IOT, 120),
    Resident("Robot vacuum", "vacuum", "Espressif", "192.168.20.106", LIVING_ROOM, IOT, 300),
    Resident(None, "smartplug-desk", "Espressif", "192.168.20.107", UPSTAIRS, IOT, 50),
    Resident("Game console", "nintendo", "Nintendo", "192.168.1.118", LIVING_ROOM, MAIN, 60_000, 9),
    Resident("Old laptop", "LAPTOP-9XB31T", "Intel", "192.168.1.119", UPSTAIRS, MAIN, 20_000, 75),
    Resident("Holiday lights", "wled-porch", "Espressif", "192.168.20.108", GARAGE, IOT, 50, 140),
    Resident(None, "Jordans-iPhone", _RANDOMIZED, "192.168.30.101", LIVING_ROOM, GUEST, 25_000, 16),
)
_RESERVED = ("Tower", "Pi-hole", "Office printer", "Gaming PC", "Driveway camera")


def home_site(now: datetime) -> Site:
    site = Site("default", "Default", now - timedelta(days=23, hours=5))
    _add_networks(site)
    _add_devices(site)
    for index, client in enumerate(_CLIENTS):
        site.now = now - timedelta(days=client.days_offline, minutes=200 + 97 * index)
        add_resident(site, client, first_seen=now - timedelta(days=400 - 9 * index))
    add_port_forward(site, "Plex", 32_400, site.named(site.users, "Tower")["fixed_ip"])
    add_port_forward(site, "WireGuard", 51_820, site.named(site.users, "Pi-hole")["fixed_ip"], proto="udp")
    gaming_pc = site.named(site.users, "Gaming PC")
    add_port_forward(site, "Minecraft", 25_565, gaming_pc["fixed_ip"], proto="tcp_udp", enabled=False)
    site.now = now - timedelta(days=23)
    furnish(site)
    add_past(site, now)
    site.now = now
    return site


def _add_networks(site: Site) -> None:
    add_wan(site, "Internet")
    default = add_network(site, "Default", "192.168.1.1/24")
    iot = add_network(site, "IoT", "192.168.20.1/24", vlan=20)
    guest = add_network(site, "Guest", "192.168.30.1/24", vlan=30, guest=True)
    add_wlan(site, MAIN, default, wpa3_support=True, wpa3_transition=True, pmf_mode="optional")
    add_wlan(site, IOT, iot, wlan_band="2g", wlan_bands=["2g"])
    add_wlan(site, GUEST, guest)


def _add_devices(site: Site) -> None:
    def mac(name: str) -> str:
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


def add_resident(site: Site, client: Resident, first_seen: datetime) -> None:
    subnet = client.ip.rpartition(".")[0] + ".1/24"
    network = next(row for row in site.networks if row.get("ip_subnet") == subnet)
    device = site.named(site.devices, client.device)
    link = Link(device["mac"], network["_id"], client.ip, bytes_per_second=client.bytes_per_second)
    if isinstance(client.port_or_wlan, int):
        link.port = client.port_or_wlan
    else:
        link.wlan_id = site.named(site.wlans, client.port_or_wlan)["_id"]
        link.radio = "ng" if client.port_or_wlan == IOT else "na"
    mac = mac_address(_MAC_PREFIXES[client.maker], client.hostname)
    add_client(
        site,
        mac,
        link,
        reserved=client.name in _RESERVED,
        hostname=client.hostname,
        oui=client.maker,
        first_seen=int(first_seen.timestamp()),
        **({"name": client.name} if client.name else {}),
    )
    if not client.days_offline:
        site.connect(mac)
