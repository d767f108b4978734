"""What the home has gathered by the time the scripted week begins: more things, and some neglect."""

from datetime import datetime, timedelta

from simulator.unifi import firewall
from simulator.unifi.configuration import add_network, add_port_forward, add_setting, add_wlan, setting
from simulator.unifi.home import CORE, LIVING_ROOM, MAIN, OFFICE, UPSTAIRS, Resident, add_resident
from simulator.unifi.site import Site

LABEL_PRINTER, REUSED_IP = "Label printer", "192.168.1.57"

_OLD_NAS = Resident("Old NAS", "diskstation", "Synology", "192.168.1.44", CORE, 9, 30_000, days_offline=45)
_RESIDENTS = (
    Resident(LABEL_PRINTER, "BRW-LABELS", "Brother", REUSED_IP, UPSTAIRS, MAIN, 30),
    Resident("Desk phone", "SIP-T54W", "Yealink", "192.168.40.100", OFFICE, 3, 900),
    Resident("Scanner", "BRN-SCANNER", "Brother", "192.168.40.101", OFFICE, 4, 40),
    Resident("Build box", "buildbox", "Intel", "192.168.40.102", OFFICE, 5, 20_000),
)


def add_backstory(site: Site, end: datetime) -> None:
    """Takes a `home_site`. `end` is the end of the week."""
    _add_office_network(site)
    _add_residents(site, end)
    _add_forwards(site)
    _add_weak_spots(site)
    _crowd_the_air(site)
    site.links[site.named(site.users, "Tower")["mac"]].bytes_per_second = 1_500_000
    site.named(site.devices, UPSTAIRS).update(upgradable=True, upgrade_to_firmware="6.8.2.15592")


def _add_office_network(site: Site) -> None:
    """Its pool has no address to spare. The printer moves in with a reservation outside it."""
    network = add_network(site, "Office", "192.168.40.1/24", vlan=40)
    network.update(dhcpd_start="192.168.40.100", dhcpd_stop="192.168.40.102")
    site.named(site.collections["firewall/zone"], firewall.INTERNAL)["network_ids"].append(network["_id"])
    overrides = [{"port_idx": port, "native_networkconf_id": network["_id"]} for port in (1, 3, 4, 5)]
    site.named(site.devices, OFFICE)["port_overrides"] = overrides
    printer = site.named(site.users, "Office printer")
    printer.update(fixed_ip="192.168.40.12", network_id=network["_id"])
    link = site.links[printer["mac"]]
    link.ip, link.network_id = printer["fixed_ip"], network["_id"]


def _add_residents(site: Site, end: datetime) -> None:
    now, first_seen = site.now, end - timedelta(days=300)
    for resident in _RESIDENTS:
        add_resident(site, resident, first_seen)
    site.now = end - timedelta(days=_OLD_NAS.days_offline)
    add_resident(site, _OLD_NAS, first_seen)
    site.now = now


def _add_forwards(site: Site) -> None:
    gaming_pc = site.named(site.users, "Gaming PC")["fixed_ip"]
    doorbell = site.links[site.named(site.users, "Doorbell")["mac"]].ip
    add_port_forward(site, "Valheim", 2_456, gaming_pc, proto="udp", enabled=False)
    add_port_forward(site, "Remote Desktop", 3_389, gaming_pc)
    add_port_forward(site, "Camera viewer", 8_554, doorbell, fwd_port="554")
    add_port_forward(site, "Synology Drive", 6_690, _OLD_NAS.ip)
    # A container on the Tower that has an address of its own.
    add_port_forward(site, "DNS over TLS", 853, "192.168.1.150")


def _add_weak_spots(site: Site) -> None:
    add_setting(site, "usg", upnp_enabled=True, upnp_nat_pmp_enabled=True, upnp_secure_mode=False, sip_module=False)
    site.named(site.networks, "Default")["upnp_lan_enabled"] = True
    setting(site, "ips")["ips_mode"] = "ids"
    del add_wlan(site, "Maple Open", site.named(site.networks, "Guest"), security="open")["x_passphrase"]
    # It comes after "Allow LAN to IoT", and so never matches.
    source = firewall.host(site.named(site.users, "Gaming PC")["fixed_ip"])
    destination = firewall.host(site.named(site.users, "Driveway camera")["fixed_ip"])
    zones = firewall.INTERNAL, firewall.IOT
    policy = firewall.add_policy(site, "Block PC from camera", "BLOCK", *zones, source=source, destination=destination)
    del policy["last_hit"]


def _crowd_the_air(site: Site) -> None:
    """The living room shares a channel with the loudest neighbour."""
    access_point = site.named(site.devices, LIVING_ROOM)
    next(radio for radio in access_point["radio_table"] if radio["radio"] == "ng")["channel"] = 6
    site.interference[access_point["mac"], 6] = 45
