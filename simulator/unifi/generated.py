"""Sites of any size, for benchmarks."""

from collections import deque
from datetime import datetime, timedelta
from ipaddress import IPv4Interface
from itertools import cycle
from random import Random

from simulator.unifi.configuration import add_client, add_network, add_port_forward, add_wan, add_wlan
from simulator.unifi.fake_ids import object_id
from simulator.unifi.hardware import Socket, add_access_point, add_gateway, add_switch
from simulator.unifi.seed_config import furnish
from simulator.unifi.site import Connection, Link, Row, Site

_MAX_HOSTS = 65_000
_DEVICE_OCTET, _CLIENT_OCTET, _RANDOMIZED_OCTET = 0x74, 0x3C, 0xDA
_SWITCH_PORTS = 24


def generated_site(name: str, *, devices: int, clients: int, seed: int, now: datetime) -> Site:
    """A gateway, a switch for every two access points, and every client connected, a fifth by wire. No log yet."""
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
    wlans = [add_wlan(site, f"{site.desc} {network['name']}", network) for network in networks]
    free_ports = cycle(_add_devices(site, devices, seed, networks[0]))
    access_points = _access_points(site)
    first_seen = site.timestamp

    for index in range(devices, devices + clients):
        if index % 5 == 0 or not access_points:
            device, port = next(free_ports)
            link = Link(device["mac"], networks[0]["_id"], _address(networks[0], index), port=port)
        else:
            network, wlan = rng.choices(list(zip(networks, wlans, strict=True)), weights=(6, 3, 1))[0]
            link = Link(rng.choice(access_points), network["_id"], _address(network, index))
            link.wlan_id, link.radio = wlan["_id"], rng.choice(("ng", "na", "na"))
        link.bytes_per_second = int(rng.lognormvariate(9, 1.5))
        randomized = link.wlan_id is not None and rng.random() < 0.4
        mac = _mac(_RANDOMIZED_OCTET if randomized else _CLIENT_OCTET, seed, index)
        site.now = now - timedelta(seconds=rng.randrange(60, 3 * 86_400))
        user = add_client(site, mac, link, hostname=f"host-{seed}-{index}", first_seen=first_seen)
        user |= {"hostname_source": "uap", "disconnect_timestamp": site.timestamp - 600}
        if index % 3 == 0:
            user |= {"name": f"Client {index}", "noted": True}
        site.connections[mac] = Connection(site.timestamp, site.timestamp)

    for index in range(3):
        add_port_forward(site, f"Service {index + 1}", 8_000 + index, _address(networks[0], devices + index))
    site.now = now - timedelta(days=30)
    furnish(site)
    site.now = now
    return site


def churn(site: Site, fraction: float, rng: Random) -> None:
    """Make that share of the known clients leave, return or roam."""
    access_points = _access_points(site)
    for mac in rng.sample(list(site.links), round(len(site.links) * fraction)):
        link = site.links[mac]
        if mac not in site.connections:
            site.connect(mac)
        elif link.wlan_id and len(access_points) > 1 and rng.random() < 0.7:
            site.roam(mac, rng.choice([other for other in access_points if other != link.device_mac]))
        else:
            site.disconnect(mac)


def _add_devices(site: Site, count: int, seed: int, network: Row) -> deque[Socket]:
    """Returns the ports left for clients."""
    gateway = add_gateway(site, "Gateway", _mac(_DEVICE_OCTET, seed, 0), f"203.0.113.{1 + seed % 254}")
    free_ports = deque((gateway, port) for port in range(1, 5))
    for index in range(1, count):
        mac, ip, uplink = _mac(_DEVICE_OCTET, seed, index), _address(network, index), free_ports.popleft()
        if index <= (count - 1) // 3:
            switch = add_switch(site, f"Switch {index}", mac, ip, uplink, ports=_SWITCH_PORTS)
            free_ports.extend((switch, port) for port in range(1, _SWITCH_PORTS))
        else:
            add_access_point(site, f"AP {index}", mac, ip, uplink)
    return free_ports


def _access_points(site: Site) -> list[str]:
    return [device["mac"] for device in site.devices if device["type"] == "uap"]


def _mac(first_octet: int, seed: int, index: int) -> str:
    return (bytes([first_octet]) + seed.to_bytes(3) + index.to_bytes(2)).hex(":")


def _address(network: Row, index: int) -> str:
    return str(IPv4Interface(network["ip_subnet"]).ip + 10 + index)
