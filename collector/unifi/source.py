"""One poll of a UniFi controller: every site's state and logs, then configuration while there is time."""

import math
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.poll import Poll
from collector.base.scrubbing import Scrubber
from collector.base.settings import SourceSettings
from collector.unifi.api import ConsoleApi, SiteApi
from collector.unifi.application_names import ApplicationNames
from collector.unifi.applications import read_due_applications
from collector.unifi.feeds import CONFIGURATION, LOGS, STATE
from collector.unifi.neighbour_aps import read_neighbours
from collector.unifi.pending_devices import read_pending_devices
from collector.unifi.session import Session
from collector.unifi.system_and_sites import read_sites, read_system
from collector.unifi.ups import has_ups, read_ups
from collector.unifi.vocabulary import VOCABULARY
from store.ingest.batch import NO_SITE
from store.ingest.listing import Listing
from store.secrets.fingerprints import Fingerprinter

_NEIGHBOURS_INTERVAL = timedelta(hours=1)
_NEVER = datetime.min.replace(tzinfo=UTC)


class _QueuePlace(NamedTuple):
    """A site's place in the queue for configuration. In sorted order, edited sites come first, then the stalest."""

    is_unedited: bool
    last_attempt_at: datetime


class UnifiSource:
    """Reads one UniFi controller. It lasts from poll to poll, and so does its session."""

    def __init__(
        self, settings: SourceSettings, credentials: Credentials, clock: Clock, fingerprint: Fingerprinter
    ) -> None:
        self._session = Session(settings, credentials, clock)
        self._scrubber = Scrubber(VOCABULARY, fingerprint)
        self._application_names = ApplicationNames()

    def read_all(self, poll: Poll) -> None:
        """Read everything that is due, into the poll's batch."""
        apis = self._begin_poll(poll)
        if not apis:
            return
        console = apis[0].console
        poll.read("pending_device", NO_SITE, lambda: read_pending_devices(console))
        # By site: its place in the queue for having its configuration read.
        places = {}
        for api in apis:
            # The logs come first, so that an edit that they tell of is in the lists that are read after them.
            last_edit_at = _read_logs(api)
            _read_state(api)
            places[api.site] = _queue_place(api, last_edit_at)
        self._read_configuration(poll, sorted(apis, key=lambda api: places[api.site]))

    def read_identity(self, poll: Poll) -> None:
        """Read only what tells this controller from another: its sites, its software and its devices."""
        for api in self._begin_poll(poll):
            _read_feed(api, "device", STATE["device"])
            api.clear_cache()

    def interrupt(self) -> None:
        """Make a poll that another thread is running stop at once."""
        self._session.transport.interrupt()

    def close(self) -> None:
        """Sign out."""
        self._session.close()

    def _begin_poll(self, poll: Poll) -> list[SiteApi]:
        """Read the sites and the controller's own software, and return each site's API."""
        self._session.begin_poll()
        console = ConsoleApi(self._session, self._scrubber, poll)
        apis = [SiteApi(console, site) for site in self._read_site_keys(poll)]
        if not apis:
            return []
        # The software is the same for every site, so the first site is asked.
        if listing := poll.read("system", NO_SITE, lambda: read_system(apis[0])):
            poll.batch.version = next((getattr(system, "version", None) for system in listing.entities), None)
            instance_id = console.sysinfo.get("anonymous_controller_id")
            poll.batch.instance_id = instance_id if instance_id and isinstance(instance_id, str) else None
        return apis

    def _read_site_keys(self, poll: Poll) -> list[str]:
        """Return the sites to poll, with the default one first."""
        listing = poll.read("site", NO_SITE, lambda: read_sites(self._session))
        sites = {site.key for site in listing.entities} if listing else set()
        # Without a whole list, the sites that were there before are still worth asking about.
        if not listing or not sites or listing.problems.unread_keys or listing.problems.junk_rows:
            sites |= set(poll.previous.sites)
        return sorted(sites, key=lambda site: (site != "default", site))

    def _read_configuration(self, poll: Poll, queue: list[SiteApi]) -> None:
        """Read the configuration of the first site in the queue, and of as many more as there is time for."""
        earlier_read_count = len(poll.batch.reads)
        sites_read = 0
        for api in queue:
            if sites_read and not poll.has_time():
                break
            sites_read += 1
            for kind, read in CONFIGURATION.items():
                _read_feed(api, kind, read)
            read_due_applications(api, self._application_names, site_count=len(queue))
            if poll.is_due("neighbour_ap", api.site, _NEIGHBOURS_INTERVAL):
                _read_feed(api, "neighbour_ap", read_neighbours, _NEIGHBOURS_INTERVAL)
            api.clear_cache()
        # This is how long it takes to get round all the sites, and so when these kinds should count as overdue.
        round_interval = poll.interval * math.ceil(len(queue) / sites_read)
        for feed_read in poll.batch.reads[earlier_read_count:]:
            feed_read.interval = max(feed_read.interval, round_interval)


def _read_feed(
    api: SiteApi, kind: str, read: Callable[[SiteApi], Listing], interval: timedelta | None = None
) -> Listing | None:
    """Read one kind of a site into the poll's batch. Return its listing, or None if that failed."""
    return api.poll.read(kind, api.site, lambda: read(api), interval)


def _read_logs(api: SiteApi) -> datetime:
    """Read a site's logs, and return the time of the latest edit that they tell of."""
    edit_times = []
    for kind, read in LOGS.items():
        if listing := _read_feed(api, kind, read):
            edit_times += [event.occurred_at for event in listing.events if event.is_edit]
    return max(edit_times, default=_NEVER)


def _read_state(api: SiteApi) -> None:
    """Read the kinds that are read at every poll."""
    listings = {kind: _read_feed(api, kind, read) for kind, read in STATE.items()}
    if has_ups(api, listings["device"]):
        _read_feed(api, "ups", read_ups)
    api.clear_cache()


def _queue_place(api: SiteApi, last_edit_at: datetime) -> _QueuePlace:
    """Return a site's place in the queue for having its configuration read.

    The feed "network" is read whenever the configuration is, so its times tell when that last was. The site counts as
    edited if its log has an edit after the last good read.
    """
    feed = (api.site, "network")
    last_read_at = api.poll.previous.last_good_at.get(feed)
    is_edited = last_read_at is not None and last_edit_at > last_read_at
    return _QueuePlace(not is_edited, api.poll.previous.last_attempt_at.get(feed, _NEVER))
