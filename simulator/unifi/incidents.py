"""What happens once in the scripted week."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from simulator.unifi import firewall
from simulator.unifi.configuration import add_client, add_port_forward, add_setting, setting
from simulator.unifi.event_log import What
from simulator.unifi.fake_ids import secret
from simulator.unifi.home import CORE, GARAGE, GUEST, IOT, LIVING_ROOM, OFFICE
from simulator.unifi.initial_state import LABEL_PRINTER, REUSED_IP
from simulator.unifi.site import Link, Row, Site

Action = Callable[[Site], None]

_TEMP_SSH = "Temp SSH"
_VISITOR_MAC = "6e:3b:91:0c:57:d4"


def arrive(client: str, site: Site) -> None:
    site.connect(site.named(site.users, client)["mac"])


def leave(client: str, site: Site) -> None:
    site.disconnect(site.named(site.users, client)["mac"])


def move(access_point: str, client: str, site: Site) -> None:
    site.roam(site.named(site.users, client)["mac"], site.named(site.devices, access_point)["mac"])


def _edit(site: Site, admin: str, collection: str, row: Row, **values: object) -> None:
    site.record_sign_in(admin)
    site.record_edit(admin, collection, row["name"], {key: (row.get(key), new) for key, new in values.items()})
    row.update(values)


def _record_creation(site: Site, admin: str, collection: str, name: str) -> None:
    site.record_sign_in(admin)
    site.record_edit(admin, collection, name, {"name": (None, name)}, created=True)


def _edit_forward(admin: str, name: str, site: Site, **values: object) -> None:
    _edit(site, admin, "portforward", site.named(site.port_forwards, name), **values)


def _open_ssh(site: Site) -> None:
    add_port_forward(site, _TEMP_SSH, 2_222, site.named(site.users, "Tower")["fixed_ip"], fwd_port="22")
    _record_creation(site, "alex", "portforward", _TEMP_SSH)


def _close_ssh(site: Site) -> None:
    site.port_forwards.remove(site.named(site.port_forwards, _TEMP_SSH))
    site.record_sign_in("alex")
    site.record_removal("alex", "portforward", _TEMP_SSH)


def _leave_crowded_channel(site: Site) -> None:
    access_point = site.named(site.devices, LIVING_ROOM)
    radios = [radio | {"channel": 1} if radio["radio"] == "ng" else radio for radio in access_point["radio_table"]]
    _edit(site, "alex", "device", access_point, radio_table=radios)


def _lease(client: str, ip: str, site: Site) -> None:
    leave(client, site)
    site.links[site.named(site.users, client)["mac"]].ip = ip
    arrive(client, site)


def _admit_visitor(site: Site) -> None:
    """A phone that has been here before, under another private address."""
    earlier = site.named(site.users, "Jordans-iPhone")
    link = replace(site.links[earlier["mac"]], ip="192.168.30.102")
    add_client(site, _VISITOR_MAC, link, hostname=earlier["hostname"])
    site.connect(_VISITOR_MAC)


def _update_controller(site: Site) -> None:
    """The release brings a section and a field, and alters one value that was there."""
    site.update_controller("10.6.106")
    add_setting(site, "doh", state="off", server_names=["cloudflare", "google"])
    setting(site, "ips")["endpoint_scanning"] = False
    setting(site, "usg")["sip_module"] = True


def _damage_cable(errors: int, site: Site) -> None:
    port = site.links[site.named(site.users, "Living room TV")["mac"]].port
    row = next(row for row in site.named(site.devices, CORE)["port_table"] if row["port_idx"] == port)
    row.update(speed=100, rx_errors=row.get("rx_errors", 0) + errors)


def _insert_policy(site: Site) -> None:
    name, plex = "Allow IoT to Plex", firewall.host(site.named(site.users, "Tower")["fixed_ip"], "32400")
    zones = firewall.IOT, firewall.INTERNAL
    firewall.add_policy(site, name, "ALLOW", *zones, before="Block IoT to LAN", destination=plex, protocol="tcp")
    _record_creation(site, "alex", "firewall_policy", name)


def _upgrade_office_switch(site: Site) -> None:
    switch = site.named(site.devices, OFFICE)
    switch["previous_firmware_version"] = switch["version"]
    switch.update(version=switch.pop("upgrade_to_firmware"), upgradable=False, provisioned_at=site.timestamp)
    site.reboot(switch["mac"])
    versions = {"previous_version": switch["previous_firmware_version"], "version": switch["version"]}
    site.record_device(What.DEVICE_UPDATED, switch["mac"], **versions)


def _lose_garage(site: Site) -> None:
    move(LIVING_ROOM, "Sprinklers", site)
    site.power_off(site.named(site.devices, GARAGE)["mac"])


def _regain_garage(site: Site) -> None:
    site.power_on(site.named(site.devices, GARAGE)["mac"])
    move(GARAGE, "Sprinklers", site)
    arrive("Driveway camera", site)
    arrive("Garage door", site)


def _change_guest_passphrase(site: Site) -> None:
    _edit(site, "sam", "wlanconf", site.named(site.wlans, GUEST), x_passphrase=secret("x_passphrase", "changed"))


def _admit_stranger(site: Site) -> None:
    wlan = site.named(site.wlans, IOT)
    access_point = site.named(site.devices, LIVING_ROOM)
    link = Link(access_point["mac"], wlan["networkconf_id"], "192.168.20.147", wlan_id=wlan["_id"], radio="ng")
    stranger = add_client(site, "24:6f:28:7c:41:a2", link, hostname="ESP-7C41A2", oui="Espressif")
    site.connect(stranger["mac"])


# By hours before the end.
_SCRIPT: tuple[tuple[int, Action], ...] = (
    (156, partial(Site.change_wan_address, ip="203.0.113.87")),
    (150, _open_ssh),
    (138, _close_ssh),
    (128, partial(_edit_forward, "sam", "Valheim", enabled=True)),
    (122, partial(_edit_forward, "sam", "Valheim", enabled=False)),
    (116, partial(_edit_forward, "alex", "Camera viewer", fwd="192.168.20.10")),
    (108, partial(Site.change_wan_address, ip="203.0.113.140")),
    (102, _leave_crowded_channel),
    (96, partial(_edit_forward, "sam", "Minecraft", enabled=True)),
    (96, partial(_lease, LABEL_PRINTER, "192.168.1.58")),
    (92, _admit_visitor),
    (88, partial(Site.disconnect, mac=_VISITOR_MAC)),
    (84, _update_controller),
    *((hours, partial(_damage_cable, 40)) for hours in range(78, -1, -1)),
    (74, partial(leave, "Thermostat")),
    (72, _insert_policy),
    (72, partial(_lease, "Bedroom speaker", REUSED_IP)),
    (60, partial(Site.change_wan_address, ip="203.0.113.201")),
    (20, _upgrade_office_switch),
    (14, _lose_garage),
    (12, _regain_garage),
    (9, partial(_edit_forward, "alex", "Plex", dst_port="32401")),
    (6, _change_guest_passphrase),
    (3, _admit_stranger),
)
INCIDENTS = tuple((timedelta(hours=hours), action) for hours, action in _SCRIPT)
