"""What a poll of an FMC reads, and in which order.

Every request lands in the FMC's audit log, so configuration is read only when there is cause.
"""

from functools import partial

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.poll import Poll
from collector.base.settings import SourceSettings
from collector.fmc import (
    audit_log,
    deployments,
    device_groups,
    devices,
    firewall_rules,
    health,
    hit_counts,
    interfaces,
    nat_rules,
    objects,
    overrides,
    policies,
    routes,
    undeployed,
    vpns,
    zones,
)
from collector.fmc.api import FeedReader, FmcApi
from collector.fmc.references import References
from collector.fmc.schedule import MAX_WAIT, Feed, Schedule
from collector.fmc.session import Session
from collector.fmc.system import read_system
from store.ingest.batch import NO_SITE
from store.secrets.fingerprints import Fingerprinter

# Read at every poll.
_STATE_READERS: dict[str, FeedReader] = {
    "device": devices.read_devices,
    "device_group": device_groups.read_device_groups,
    "health": health.read_health,
    deployments.FEED_KIND: deployments.read_deployments,
}
# Read hourly, and after any save.
_POLICY_READERS: dict[str, FeedReader] = {
    "zone": zones.read_zones,
    "address_object": objects.read_address_objects,
    "port_object": objects.read_port_objects,
    "url_object": objects.read_url_objects,
    "override": overrides.read_overrides,
    "firewall_policy": policies.read_policies,
    "firewall_rule": firewall_rules.read_firewall_rules,
    "nat_rule": nat_rules.read_nat_rules,
    "policy_assignment": policies.read_assignments,
    "vpn": vpns.read_vpns,
}
# Read hourly, and after a save outside `_POLICY_MENUS`. They cost eleven requests for each firewall.
_DEVICE_READERS: dict[str, FeedReader] = {"interface": interfaces.read_interfaces, "route": routes.read_routes}
# Read only hourly.
_HOURLY_READERS: dict[str, FeedReader] = {"hit_count": hit_counts.read_hit_counts}
_SCHEDULED_READERS = _POLICY_READERS | _DEVICE_READERS | _HOURLY_READERS

# The menus of the web UI under which a save leaves interfaces and routes as they were.
_POLICY_MENUS = ("Objects >", "Policies >")


class FmcSource:
    """Polls one FMC. It keeps the session and the schedule from one poll to the next."""

    def __init__(
        self, settings: SourceSettings, credentials: Credentials, clock: Clock, fingerprint: Fingerprinter
    ) -> None:
        self._session = Session(settings, credentials, clock)
        self._settings = settings
        self._fingerprint = fingerprint
        self._schedule = Schedule()

    def read_all(self, poll: Poll) -> None:
        """Read the audit log, the state of the firewalls, and whatever configuration is due."""
        api = self._start_poll(poll)
        # The log comes first, so that a save made during this poll is seen by the next.
        self._read_audit_logs(api)
        for kind, reader in _STATE_READERS.items():
            for domain in api.domains:
                api.read_feed(kind, domain, reader)

        due_feeds = self._due_feeds(api)
        # What is undeployed in detail costs a request for each firewall, so it is read only along with configuration.
        read_undeployed = partial(undeployed.read_undeployed, with_details=bool(due_feeds))
        for domain in api.domains:
            api.read_feed("undeployed", domain, read_undeployed)

        # The store is told this interval, so that it does not take the polls between two reads for a gap.
        interval = max(poll.interval, MAX_WAIT)
        for feed in due_feeds:
            outcome = api.read_feed(feed.kind, feed.domain, _SCHEDULED_READERS[feed.kind], interval)
            self._schedule.record_read(poll, feed, outcome)
        # Mentions are the names of uncollected things that the rows above refer to, so they come last.
        if due_feeds and poll.has_succeeded:
            poll.read("mention", NO_SITE, api.references.read_mentions, interval)

    def read_identity(self, poll: Poll) -> None:
        """Read only the kinds that tell which FMC this is."""
        # This may follow a poll that the store refused, whose reads were lost. A new schedule makes them all due again.
        self._schedule = Schedule()
        api = self._start_poll(poll)
        for domain in api.domains:
            api.read_feed("device", domain, devices.read_devices)

    def interrupt(self) -> None:
        """Stop the running poll, from another thread."""
        self._session.transport.interrupt()

    def close(self) -> None:
        """Sign out."""
        self._session.close()

    def _start_poll(self, poll: Poll) -> FmcApi:
        """Read the FMC's version and its domains, and return the API for the rest of the poll."""
        api = FmcApi(self._session, References(self._fingerprint), poll, self._settings.page_size)
        poll.read("system", NO_SITE, partial(read_system, api))
        poll.read("site", NO_SITE, api.read_domains)
        return api

    def _read_audit_logs(self, api: FmcApi) -> None:
        """Read each domain's audit log, and make due the kinds that its new saves may have changed."""
        # `read_saves` adds the menu of the web UI under which each new save was made, such as "Objects > ...".
        saved_menus: set[str] = set()
        for domain in api.domains:
            api.poll.read(audit_log.FEED_KIND, domain, partial(audit_log.read_saves, api, domain, saved_menus))
        if saved_menus:
            self._schedule.make_due(_POLICY_READERS)
        # Interfaces and routes cost many requests, and a save under Objects or Policies cannot have changed them.
        if any(not menu.startswith(_POLICY_MENUS) for menu in saved_menus):
            self._schedule.make_due(_DEVICE_READERS)

    def _due_feeds(self, api: FmcApi) -> list[Feed]:
        """Return the scheduled feeds that this poll should read, in the order in which to read them."""
        feeds = [Feed(domain, kind) for kind in _SCHEDULED_READERS for domain in api.domains]
        return [feed for feed in feeds if self._schedule.is_due(api.poll, feed)]
