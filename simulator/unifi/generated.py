"""Generates UniFi sites of any size, for benchmarks and tests."""

from collections import deque
from datetime import datetime, timedelta
from ipaddress import IPv4Interface
from itertools import cycle
from random import Random

from simulator.unifi.fake_ids import object_id
from simulator.unifi.hardware import DevicePort, add_access_point, add_gateway, add_switch
from simulator.unifi.row_builders import add_client, add_network, add_port_forward, add_wan, add_wlan
from simulator.unifi.seed_config import add_seed_config
from simulator.unifi.site import Connection, Link, Row, Site

_MAX_HOSTS = 65_000
# The first octet of each sort of MAC.
_DEVICE_OCTET = 0x74
_CLIENT_OCTET = 0x3C
_RANDOMIZED_OCTET = 0xDA
_SWITCH_PORTS = 24


def generated_site(name: str, *, devices: int, clients: int, seed: int, now: datetime) -> Site:
    """Return a site with that many devices and clients, which is the same for the same seed.

    It has a gateway, and a switch for every two access points. Every client is connected, a fifth of them by wire. The
    log is empty.
    """
    if devices < 1 or clients < 0 or devices + clients > _MAX_HOSTS:
        raise ValueError(f"A site needs a gateway and holds at most {_MAX_HOSTS} devices and clients.")
    if not 0 <= seed < 2**24:
        raise ValueError("The seed becomes three bytes of every MAC, so it must be from 0 to 2**24 - 1.")
    rng = Random(seed)
    site = Site(name, name.title(), now - timedelta(days=30), id=object_id("generated site", seed))
    add_wan(site, "Internet")
    networks = [
        add_network(site, "Default", "10.0.0.1/16"),
        add_network(site, "IoT", "10.20.0.1/16", vlan=20),
        add_network(site, "Guest", "10.30.0.1/16", vlan=30, guest=True),
    ]
    lan = site.named(networks, "Default")
    wlans = [add_wlan(site, f"{site.desc} {network['name']}", network) for network in networks]
    # If there are more wired clients than free ports, they share ports.
    free_ports = cycle(_add_devices(site, devices, seed, lan))
    access_point_macs = _access_point_macs(site)
    first_seen = site.timestamp

    # Devices and clients are numbered in one series. The index gives each host its MAC and its address.
    for index in range(devices, devices + clients):
        if index % 5 == 0 or not access_point_macs:
            device, port = next(free_ports)
            link = Link(device["mac"], lan["_id"], _address(lan, index), port=port)
        else:
            link = _wireless_link(networks, wlans, access_point_macs, index, rng)
        link.bytes_per_second = int(rng.lognormvariate(9, 1.5))
        is_randomized = link.wlan_id is not None and rng.random() < 0.4
        mac = _mac(_RANDOMIZED_OCTET if is_randomized else _CLIENT_OCTET, seed, index)
        # The site's clock is set back, so that the client has been connected for between a minute and three days.
        site.now = now - timedelta(seconds=rng.randrange(60, 3 * 86_400))
        user = add_client(site, mac, link, hostname=f"host-{seed}-{index}", first_seen=first_seen)
        user |= {"hostname_source": "uap", "disconnect_timestamp": site.timestamp - 600}
        if index % 3 == 0:
            user |= {"name": f"Client {index}", "noted": True}
        site.connections[mac] = Connection(since=site.timestamp, associated_at=site.timestamp)

    for index in range(3):
        add_port_forward(site, f"Service {index + 1}", 8_000 + index, _address(lan, devices + index))
    site.now = now - timedelta(days=30)
    add_seed_config(site)
    site.now = now
    return site


def churn(site: Site, fraction: float, rng: Random) -> None:
    """Make that share of the known clients (0 to 1) leave, return or roam."""
    access_point_macs = _access_point_macs(site)
    for mac in rng.sample(list(site.links), round(len(site.links) * fraction)):
        link = site.links[mac]
        if mac not in site.connections:
            site.connect(mac)
        elif link.wlan_id and len(access_point_macs) > 1 and rng.random() < 0.7:
            site.roam(mac, rng.choice([other for other in access_point_macs if other != link.device_mac]))
        else:
            site.disconnect(mac)


def _wireless_link(
    networks: list[Row], wlans: list[Row], access_point_macs: list[str], index: int, rng: Random
) -> Link:
    """Return a link to a random access point, most often on the main WLAN and on 5 GHz.

    `networks` and `wlans` are both in the order Default, IoT, Guest. The radio "ng" is 2.4 GHz, and "na" is 5 GHz.
    """
    [(network, wlan)] = rng.choices(list(zip(networks, wlans, strict=True)), weights=(6, 3, 1))
    access_point_mac = rng.choice(access_point_macs)
    radio = rng.choice(("ng", "na", "na"))
    return Link(access_point_mac, network["_id"], _address(network, index), wlan_id=wlan["_id"], radio=radio)


def _add_devices(site: Site, count: int, seed: int, network: Row) -> deque[DevicePort]:
    """Add a gateway, then switches, then access points, and return the ports that are left for clients."""
    gateway = add_gateway(site, "Gateway", _mac(_DEVICE_OCTET, seed, 0), f"203.0.113.{1 + seed % 254}")
    free_ports = deque((gateway, port) for port in range(1, 5))
    for index in range(1, count):
        mac = _mac(_DEVICE_OCTET, seed, index)
        ip = _address(network, index)
        uplink = free_ports.popleft()
        # The first third are switches. A switch's last port is its own uplink, so it is not free.
        if index <= (count - 1) // 3:
            switch = add_switch(site, f"Switch {index}", mac, ip, uplink, ports=_SWITCH_PORTS)
            free_ports.extend((switch, port) for port in range(1, _SWITCH_PORTS))
        else:
            add_access_point(site, f"AP {index}", mac, ip, uplink)
    return free_ports


def _access_point_macs(site: Site) -> list[str]:
    """Return the MACs of the site's access points."""
    return [device["mac"] for device in site.devices if device["type"] == "uap"]


def _mac(first_octet: int, seed: int, index: int) -> str:
    """Return the MAC of the host with that index. Sites with different seeds share none."""
    return (bytes([first_octet]) + seed.to_bytes(3) + index.to_bytes(2)).hex(":")


def _address(network: Row, index: int) -> str:
    """Return the address in a network of the host with that index."""
    return str(IPv4Interface(network["ip_subnet"]).ip + 10 + index)
