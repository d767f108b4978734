"""What is added to the example home before the scripted week: more clients, and faults for the checks to find."""

from datetime import datetime, timedelta

from simulator.unifi import firewall
from simulator.unifi.example_home import CORE, LIVING_ROOM, MAIN, OFFICE, UPSTAIRS, HomeClient, add_home_client
from simulator.unifi.row_builders import add_network, add_port_forward, add_setting, add_wlan, find_setting
from simulator.unifi.site import Site

LABEL_PRINTER = "Label printer"
# The label printer's address, which passes to another client during the week.
REUSED_IP = "192.168.1.57"

_OLD_NAS = HomeClient("Old NAS", "diskstation", "Synology", "192.168.1.44", CORE, 9, 30_000, days_offline=45)
_NEW_CLIENTS = (
    HomeClient(LABEL_PRINTER, "BRW-LABELS", "Brother", REUSED_IP, UPSTAIRS, MAIN, 30),
    HomeClient("Desk phone", "SIP-T54W", "Yealink", "192.168.40.100", OFFICE, 3, 900),
    HomeClient("Scanner", "BRN-SCANNER", "Brother", "192.168.40.101", OFFICE, 4, 40),
    HomeClient("Build box", "buildbox", "Intel", "192.168.40.102", OFFICE, 5, 20_000),
)


def add_initial_state(site: Site, end: datetime) -> None:
    """Prepare a `home_site` for the scripted week that ends at `end`."""
    _add_office_network(site)
    _add_clients(site, end)
    _add_port_forwards(site)
    _add_weak_spots(site)
    _add_interference(site)
    site.links[site.named(site.users, "Tower")["mac"]].bytes_per_second = 1_500_000
    site.named(site.devices, UPSTAIRS).update(upgradable=True, upgrade_to_firmware="6.8.2.15592")


def _add_office_network(site: Site) -> None:
    """Add a network whose DHCP pool has no address to spare.

    The printer moves into it, with a reservation outside the pool.
    """
    network = add_network(site, "Office", "192.168.40.1/24", vlan=40)
    network.update(dhcpd_start="192.168.40.100", dhcpd_stop="192.168.40.102")
    site.named(site.collections["firewall/zone"], firewall.INTERNAL)["network_ids"].append(network["_id"])
    overrides = [{"port_idx": port, "native_networkconf_id": network["_id"]} for port in (1, 3, 4, 5)]
    site.named(site.devices, OFFICE)["port_overrides"] = overrides
    printer = site.named(site.users, "Office printer")
    printer.update(fixed_ip="192.168.40.12", network_id=network["_id"])
    link = site.links[printer["mac"]]
    link.ip = printer["fixed_ip"]
    link.network_id = network["_id"]


def _add_clients(site: Site, end: datetime) -> None:
    """Add four connected clients, and a NAS that has been offline for weeks."""
    now = site.now
    first_seen = end - timedelta(days=300)
    for client in _NEW_CLIENTS:
        add_home_client(site, client, first_seen)
    # A client is last seen when it is added, so the clock is set back while the NAS is.
    site.now = end - timedelta(days=_OLD_NAS.days_offline)
    add_home_client(site, _OLD_NAS, first_seen)
    site.now = now


def _add_port_forwards(site: Site) -> None:
    """Add port forwards, among them a risky one and some whose targets have no fixed address or are gone."""
    gaming_pc = site.named(site.users, "Gaming PC")["fixed_ip"]
    doorbell = site.links[site.named(site.users, "Doorbell")["mac"]].ip
    add_port_forward(site, "Valheim", 2_456, gaming_pc, proto="udp", enabled=False)
    add_port_forward(site, "Remote Desktop", 3_389, gaming_pc)
    add_port_forward(site, "Camera viewer", 8_554, doorbell, fwd_port="554")
    add_port_forward(site, "Synology Drive", 6_690, _OLD_NAS.ip)
    # A container on the Tower that has an address of its own.
    add_port_forward(site, "DNS over TLS", 853, "192.168.1.150")


def _add_weak_spots(site: Site) -> None:
    """Turn on UPnP, let the IPS only detect, and add an open WLAN and a policy that never matches."""
    add_setting(site, "usg", upnp_enabled=True, upnp_nat_pmp_enabled=True, upnp_secure_mode=False, sip_module=False)
    site.named(site.networks, "Default")["upnp_lan_enabled"] = True
    find_setting(site, "ips")["ips_mode"] = "ids"
    open_wlan = add_wlan(site, "Maple Open", site.named(site.networks, "Guest"), security="open")
    del open_wlan["x_passphrase"]
    # It comes after "Allow LAN to IoT", and so never matches.
    source = firewall.match_host(site.named(site.users, "Gaming PC")["fixed_ip"])
    destination = firewall.match_host(site.named(site.users, "Driveway camera")["fixed_ip"])
    policy = firewall.add_policy(
        site, "Block PC from camera", "BLOCK", firewall.INTERNAL, firewall.IOT, source=source, destination=destination
    )
    del policy["last_hit"]


def _add_interference(site: Site) -> None:
    """Put the living room's access point on the same channel as the loudest neighbour."""
    access_point = site.named(site.devices, LIVING_ROOM)
    next(radio for radio in access_point["radio_table"] if radio["radio"] == "ng")["channel"] = 6
    site.interference[access_point["mac"], 6] = 45
