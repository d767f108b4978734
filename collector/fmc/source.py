"""One poll of an FMC. Every request lands in its audit log, so configuration is read only when there is cause."""

from collections.abc import Callable
from functools import partial

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.poll import Poll
from collector.base.settings import SourceSettings
from collector.fmc import devices, logs, objects, operations, policies, rules
from collector.fmc.api import FmcApi
from collector.fmc.references import References
from collector.fmc.schedule import HOUR, Schedule
from collector.fmc.session import Session
from store.ingest.batch import NO_SITE
from store.ingest.listing import Listing
from store.secrets.fingerprints import Fingerprinter

_Reader = Callable[[FmcApi, str], Listing]

_STATE: dict[str, _Reader] = {
    "device": devices.read_devices,
    "device_group": devices.read_groups,
    "health": operations.read_health,
    logs.DEPLOYMENTS: logs.read_deployments,
}
_OF_POLICIES: dict[str, _Reader] = {
    "zone": objects.read_zones,
    "address_object": objects.read_addresses,
    "port_object": objects.read_ports,
    "url_object": objects.read_urls,
    "override": objects.read_overrides,
    "firewall_policy": policies.read_policies,
    "firewall_rule": rules.read_rules,
    "nat_rule": rules.read_nat_rules,
    "policy_assignment": policies.read_assignments,
    "vpn": policies.read_vpns,
}
_OF_DEVICES: dict[str, _Reader] = {"interface": devices.read_interfaces, "route": devices.read_routes}
_HOURLY: dict[str, _Reader] = {"hit_count": operations.read_hit_counts}
# A save under these leaves interfaces and routes, which cost eleven requests a firewall, as they were.
_MENUS_OF_POLICIES = ("Objects >", "Policies >")


class FmcSource:
    def __init__(
        self, settings: SourceSettings, credentials: Credentials, clock: Clock, fingerprint: Fingerprinter
    ) -> None:
        self._session = Session(settings, credentials, clock)
        self._settings, self._fingerprint = settings, fingerprint
        self._schedule = Schedule()

    def read_all(self, poll: Poll) -> None:
        api = self._begin(poll)
        # First, so that a save made during this poll is seen by the next.
        menus: set[str] = set()
        for domain in api.domains:
            poll.read(logs.AUDIT, domain, partial(logs.read_audit, api, domain, menus))
        if menus:
            self._schedule.outdate(_OF_POLICIES)
        if not all(menu.startswith(_MENUS_OF_POLICIES) for menu in menus):
            self._schedule.outdate(_OF_DEVICES)

        for kind, reader in _STATE.items():
            for domain in api.domains:
                api.read(kind, domain, reader)
        configuration = _OF_POLICIES | _OF_DEVICES | _HOURLY
        feeds = [(domain, kind) for kind in configuration for domain in api.domains]
        due = [feed for feed in feeds if self._schedule.is_due(poll, feed)]
        for domain in api.domains:
            api.read("undeployed", domain, partial(operations.read_undeployed, with_details=bool(due)))
        interval = max(poll.interval, HOUR)
        for domain, kind in due:
            self._schedule.note(poll, (domain, kind), api.read(kind, domain, configuration[kind], interval))
        if due and poll.has_succeeded:
            poll.read("mention", NO_SITE, api.references.read_mentions, interval)

    def read_identity(self, poll: Poll) -> None:
        # A poll that was refused was not stored, so whatever it read is due again.
        self._schedule = Schedule()
        api = self._begin(poll)
        for domain in api.domains:
            api.read("device", domain, devices.read_devices)

    def _begin(self, poll: Poll) -> FmcApi:
        api = FmcApi(self._session, References(self._fingerprint), poll, self._settings.page_size)
        poll.read("system", NO_SITE, partial(devices.read_system, api))
        poll.read("site", NO_SITE, api.read_domains)
        return api

    def interrupt(self) -> None:
        self._session.transport.interrupt()

    def close(self) -> None:
        self._session.close()
