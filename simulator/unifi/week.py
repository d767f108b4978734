"""Seven scripted days in the home: a daily routine and a few incidents."""

from collections import deque
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random

from simulator.unifi import firewall
from simulator.unifi.configuration import add_client
from simulator.unifi.happenings import What
from simulator.unifi.home import GARAGE, GUEST, IOT, LIVING_ROOM, OFFICE, UPSTAIRS, home_site
from simulator.unifi.invented import secret
from simulator.unifi.site import Link, Row, Site

Action = Callable[[Site], None]


class Week:
    def __init__(self, end: datetime) -> None:
        # In UTC, so that a change of daylight saving time moves no offset.
        self.end = end.astimezone(UTC)
        self.start = self.end - timedelta(days=7)
        # A day's head start puts everyone where the routine has them when the week begins.
        eve = self.start - timedelta(days=1)
        self.site = home_site(eve)
        incidents = [(self.end - before, action) for before, action in _INCIDENTS]
        self._script = deque(sorted([*_routine(eve, self.end), *incidents], key=lambda step: step[0]))
        self.advance(self.start)

    def advance(self, to: datetime) -> None:
        """Apply every step up to and including `to` that has not happened yet."""
        while self._script and self._script[0][0] <= to:
            self.site.now, action = self._script.popleft()
            action(self.site)
        self.site.now = max(self.site.now, to)


def _arrive(client: str, site: Site) -> None:
    site.connect(site.named(site.users, client)["mac"])


def _leave(client: str, site: Site) -> None:
    site.disconnect(site.named(site.users, client)["mac"])


def _move(access_point: str, client: str, site: Site) -> None:
    site.roam(site.named(site.users, client)["mac"], site.named(site.devices, access_point)["mac"])


_go_down = partial(_move, LIVING_ROOM)
_go_up = partial(_move, UPSTAIRS)

# Hours of the UTC day. Nobody walks to the garage, so its outage needs no exception here.
_ROUTINE: dict[str, dict[float, Callable[[str, Site], None]]] = {
    "Alex's iPhone": {7: _go_down, 8.25: _leave, 17.75: _arrive, 22.5: _go_up},
    "Sam's Pixel": {6.5: _go_down, 12: _leave, 13.25: _arrive, 23: _go_up},
    "Robin's phone": {7.75: _leave, 15.75: _arrive, 18.5: _go_down, 20: _go_up},
    "Alex's MacBook": {8: _leave, 18.5: _arrive},
    "Sam's ThinkPad": {8.75: _arrive, 14: _go_down, 16: _go_up, 17.5: _leave},
    "iPad": {16.5: _arrive, 21.5: _leave},
}


def _routine(start: datetime, end: datetime) -> Iterator[tuple[datetime, Action]]:
    rng = Random(0)
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    while midnight <= end:
        for client, steps in _ROUTINE.items():
            for hour, step in steps.items():
                moment = midnight + timedelta(hours=hour, minutes=rng.randint(-25, 25))
                if start <= moment <= end:
                    yield moment, partial(step, client)
        midnight += timedelta(days=1)


def _edit(site: Site, admin: str, collection: str, row: Row, **values: object) -> None:
    site.record_sign_in(admin)
    site.record_edit(admin, collection, row["name"], {key: (row.get(key), new) for key, new in values.items()})
    row.update(values)


def _enable_minecraft(site: Site) -> None:
    _edit(site, "sam", "portforward", site.named(site.port_forwards, "Minecraft"), enabled=True)


def _insert_policy(site: Site) -> None:
    name, plex = "Allow IoT to Plex", firewall.host(site.named(site.users, "Tower")["fixed_ip"], "32400")
    zones = firewall.IOT, firewall.INTERNAL
    firewall.add_policy(site, name, "ALLOW", *zones, before="Block IoT to LAN", destination=plex, protocol="tcp")
    site.record_sign_in("alex")
    site.record_edit("alex", "firewall_policy", name, {"name": (None, name)}, created=True)


def _upgrade_office_switch(site: Site) -> None:
    switch = site.named(site.devices, OFFICE)
    switch["previous_firmware_version"] = switch["version"]
    switch.update(version=switch.pop("upgrade_to_firmware"), upgradable=False, provisioned_at=site.timestamp)
    site.reboot(switch["mac"])
    versions = {"previous_version": switch["previous_firmware_version"], "version": switch["version"]}
    site.record_device(What.DEVICE_UPDATED, switch["mac"], **versions)


def _lose_garage(site: Site) -> None:
    _move(LIVING_ROOM, "Sprinklers", site)
    site.power_off(site.named(site.devices, GARAGE)["mac"])


def _regain_garage(site: Site) -> None:
    site.power_on(site.named(site.devices, GARAGE)["mac"])
    _move(GARAGE, "Sprinklers", site)
    _arrive("Driveway camera", site)
    _arrive("Garage door", site)


def _move_plex_port(site: Site) -> None:
    _edit(site, "alex", "portforward", site.named(site.port_forwards, "Plex"), dst_port="32401")


def _change_guest_passphrase(site: Site) -> None:
    _edit(site, "sam", "wlanconf", site.named(site.wlans, GUEST), x_passphrase=secret("x_passphrase", "changed"))


def _admit_stranger(site: Site) -> None:
    wlan = site.named(site.wlans, IOT)
    access_point = site.named(site.devices, LIVING_ROOM)
    link = Link(access_point["mac"], wlan["networkconf_id"], "192.168.20.147", wlan_id=wlan["_id"], radio="ng")
    stranger = add_client(site, "24:6f:28:7c:41:a2", link, hostname="ESP-7C41A2", oui="Espressif")
    site.connect(stranger["mac"])


_INCIDENTS: tuple[tuple[timedelta, Action], ...] = (
    (timedelta(days=4), _enable_minecraft),
    (timedelta(days=3), _insert_policy),
    (timedelta(hours=20), _upgrade_office_switch),
    (timedelta(hours=14), _lose_garage),
    (timedelta(hours=12), _regain_garage),
    (timedelta(hours=9), _move_plex_port),
    (timedelta(hours=6), _change_guest_passphrase),
    (timedelta(hours=3), _admit_stranger),
)
