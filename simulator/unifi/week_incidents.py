"""The incidents of the home's scripted week: edits, outages, updates and new clients.

Each action takes the site as its last positional argument, so that `partial` can fill in those before it.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from simulator.scripted_week import Step
from simulator.unifi import firewall
from simulator.unifi.event_log import EventType
from simulator.unifi.example_home import CORE, GARAGE, GUEST, IOT, LIVING_ROOM, OFFICE
from simulator.unifi.fake_ids import secret
from simulator.unifi.row_builders import add_client, add_port_forward, add_setting, find_setting
from simulator.unifi.site import Link, Row, Site
from simulator.unifi.week_setup import LABEL_PRINTER, REUSED_IP

_TEMP_SSH = "Temp SSH"
_VISITOR_MAC = "6e:3b:91:0c:57:d4"


def arrive(client: str, site: Site) -> None:
    """Connect the named client."""
    site.connect(site.named(site.users, client)["mac"])


def leave(client: str, site: Site) -> None:
    """Disconnect the named client."""
    site.disconnect(site.named(site.users, client)["mac"])


def move(access_point: str, client: str, site: Site) -> None:
    """Move the named client to the named access point."""
    site.roam(site.named(site.users, client)["mac"], site.named(site.devices, access_point)["mac"])


def _edit(site: Site, admin: str, collection: str, row: Row, **values: object) -> None:
    """Set fields of a row, and log the administrator's sign-in and edit."""
    site.record_sign_in(admin)
    site.record_edit(admin, collection, row["name"], {key: (row.get(key), new) for key, new in values.items()})
    row.update(values)


def _record_creation(site: Site, admin: str, collection: str, name: str) -> None:
    """Log that an administrator signed in and created a row."""
    site.record_sign_in(admin)
    site.record_edit(admin, collection, name, {"name": (None, name)}, created=True)


def _edit_forward(admin: str, name: str, site: Site, **values: object) -> None:
    """Set fields of the named port forward, as an administrator."""
    _edit(site, admin, "portforward", site.named(site.port_forwards, name), **values)


def _open_ssh(site: Site) -> None:
    """Add a temporary port forward to the server's SSH port."""
    add_port_forward(site, _TEMP_SSH, 2_222, site.named(site.users, "Tower")["fixed_ip"], fwd_port="22")
    _record_creation(site, "alex", "portforward", _TEMP_SSH)


def _close_ssh(site: Site) -> None:
    """Remove the temporary port forward for SSH."""
    site.port_forwards.remove(site.named(site.port_forwards, _TEMP_SSH))
    site.record_sign_in("alex")
    site.record_removal("alex", "portforward", _TEMP_SSH)


def _leave_crowded_channel(site: Site) -> None:
    """Move the living room's 2.4 GHz radio away from the neighbour's channel."""
    access_point = site.named(site.devices, LIVING_ROOM)
    radios = [radio | {"channel": 1} if radio["radio"] == "ng" else radio for radio in access_point["radio_table"]]
    _edit(site, "alex", "device", access_point, radio_table=radios)


def _change_lease(client: str, ip: str, site: Site) -> None:
    """Reconnect the named client with another address."""
    leave(client, site)
    site.links[site.named(site.users, client)["mac"]].ip = ip
    arrive(client, site)


def _connect_visitor(site: Site) -> None:
    """Connect a phone that has been here before, under another randomized MAC."""
    earlier = site.named(site.users, "Jordans-iPhone")
    link = replace(site.links[earlier["mac"]], ip="192.168.30.102")
    add_client(site, _VISITOR_MAC, link, hostname=earlier["hostname"])
    site.connect(_VISITOR_MAC)


def _update_controller(site: Site) -> None:
    """Update UniFi Network. The release adds a settings section and a field, and alters one value."""
    site.update_controller("10.6.106")
    add_setting(site, "doh", state="off", server_names=["cloudflare", "google"])
    find_setting(site, "ips")["endpoint_scanning"] = False
    find_setting(site, "usg")["sip_module"] = True


def _damage_cable(errors: int, site: Site) -> None:
    """Slow the TV's switch port to 100 Mbps, and add to its receive errors."""
    port = site.links[site.named(site.users, "Living room TV")["mac"]].port
    row = next(row for row in site.named(site.devices, CORE)["port_table"] if row["port_idx"] == port)
    row.update(speed=100, rx_errors=row.get("rx_errors", 0) + errors)


def _insert_policy(site: Site) -> None:
    """Add a firewall policy above an existing one, which renumbers that one."""
    name = "Allow IoT to Plex"
    plex = firewall.match_host(site.named(site.users, "Tower")["fixed_ip"], "32400")
    firewall.add_policy(
        site,
        name,
        "ALLOW",
        firewall.IOT,
        firewall.INTERNAL,
        before="Block IoT to LAN",
        destination=plex,
        protocol="tcp",
    )
    _record_creation(site, "alex", "firewall_policy", name)


def _upgrade_office_switch(site: Site) -> None:
    """Install the office switch's firmware update, which restarts it."""
    switch = site.named(site.devices, OFFICE)
    switch["previous_firmware_version"] = switch["version"]
    switch.update(version=switch.pop("upgrade_to_firmware"), upgradable=False, provisioned_at=site.timestamp)
    site.reboot(switch["mac"])
    versions = {"previous_version": switch["previous_firmware_version"], "version": switch["version"]}
    site.record_device(EventType.DEVICE_UPDATED, switch["mac"], **versions)


def _power_off_garage(site: Site) -> None:
    """Take the garage's access point offline. Only the sprinklers find another one."""
    move(LIVING_ROOM, "Sprinklers", site)
    site.power_off(site.named(site.devices, GARAGE)["mac"])


def _power_on_garage(site: Site) -> None:
    """Bring the garage's access point back, with all its clients."""
    site.power_on(site.named(site.devices, GARAGE)["mac"])
    move(GARAGE, "Sprinklers", site)
    arrive("Driveway camera", site)
    arrive("Garage door", site)


def _change_guest_passphrase(site: Site) -> None:
    """Change the guest WLAN's passphrase, as an administrator."""
    _edit(site, "sam", "wlanconf", site.named(site.wlans, GUEST), x_passphrase=secret("x_passphrase", "changed"))


def _connect_stranger(site: Site) -> None:
    """Connect a client that the site has never seen to the IoT WLAN."""
    wlan = site.named(site.wlans, IOT)
    access_point = site.named(site.devices, LIVING_ROOM)
    link = Link(access_point["mac"], wlan["networkconf_id"], "192.168.20.147", wlan_id=wlan["_id"], radio="ng")
    stranger = add_client(site, "24:6f:28:7c:41:a2", link, hostname="ESP-7C41A2", oui="Espressif")
    site.connect(stranger["mac"])


# Each entry is (how many hours before the end of the week it happens, the incident).
_SCRIPT: tuple[tuple[int, Callable[[Site], None]], ...] = (
    (156, partial(Site.change_wan_address, ip="203.0.113.87")),
    (150, _open_ssh),
    (138, _close_ssh),
    (128, partial(_edit_forward, "sam", "Valheim", enabled=True)),
    (122, partial(_edit_forward, "sam", "Valheim", enabled=False)),
    (116, partial(_edit_forward, "alex", "Camera viewer", fwd="192.168.20.10")),
    (108, partial(Site.change_wan_address, ip="203.0.113.140")),
    (102, _leave_crowded_channel),
    (96, partial(_edit_forward, "sam", "Minecraft", enabled=True)),
    (96, partial(_change_lease, LABEL_PRINTER, "192.168.1.58")),
    (92, _connect_visitor),
    (88, partial(Site.disconnect, mac=_VISITOR_MAC)),
    (84, _update_controller),
    # Every hour from then on.
    *[(hours, partial(_damage_cable, 40)) for hours in range(78, -1, -1)],
    (74, partial(leave, "Thermostat")),
    (72, _insert_policy),
    (72, partial(_change_lease, "Bedroom speaker", REUSED_IP)),
    (60, partial(Site.change_wan_address, ip="203.0.113.201")),
    (20, _upgrade_office_switch),
    (14, _power_off_garage),
    (12, _power_on_garage),
    (9, partial(_edit_forward, "alex", "Plex", dst_port="32401")),
    (6, _change_guest_passphrase),
    (3, _connect_stranger),
)


def incident_steps(end: datetime) -> list[Step[Site]]:
    """Return the incidents as steps of the week that ends at `end`."""
    return [Step(end - timedelta(hours=hours), action) for hours, action in _SCRIPT]
