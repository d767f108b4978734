"""One poll of a UniFi controller: every site's state and logs, then configuration while there is time."""

import math
from datetime import UTC, datetime, timedelta
from functools import partial

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.errors import ControllerError, ReadError, TransientError
from collector.base.mapping import Row, map_rows
from collector.base.poll import Poll
from collector.base.scrubbing import Scrubber
from collector.base.settings import SourceSettings
from collector.unifi.api import ConsoleApi, SiteApi
from collector.unifi.applications import Applications
from collector.unifi.device_groups import read_pending_devices
from collector.unifi.envelopes import classic_rows
from collector.unifi.feeds import CONFIGURATION, STATE
from collector.unifi.logs import ADMIN_EVENTS, EVENTS, read_admin_events, read_events
from collector.unifi.session import Session
from collector.unifi.surroundings import read_neighbours
from collector.unifi.ups import has_ups, read_ups
from collector.unifi.vocabulary import VOCABULARY
from store.ingest.batch import NO_SITE
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.systems import Site, System
from store.secrets.fingerprints import Fingerprinter

_NEIGHBOURS_INTERVAL = timedelta(hours=1)
_NEVER = datetime.min.replace(tzinfo=UTC)


class UnifiSource:
    def __init__(
        self, settings: SourceSettings, credentials: Credentials, clock: Clock, fingerprint: Fingerprinter
    ) -> None:
        self._session = Session(settings, credentials, clock)
        self._scrubber = Scrubber(VOCABULARY, fingerprint)
        self._applications = Applications()

    def read_all(self, poll: Poll) -> None:
        apis = self._begin(poll)
        if not apis:
            return
        poll.read("pending_device", NO_SITE, partial(read_pending_devices, apis[0].console))
        urgency = {api.site: self._read_state(api) for api in apis}
        self._read_configuration(poll, sorted(apis, key=lambda api: urgency[api.site]))

    def read_identity(self, poll: Poll) -> None:
        """Read only what tells this controller from another: its sites, its software and its devices."""
        for api in self._begin(poll):
            poll.read("device", api.site, partial(STATE["device"], api))
            api.clear_cache()

    def interrupt(self) -> None:
        self._session.transport.interrupt()

    def close(self) -> None:
        self._session.close()

    def _begin(self, poll: Poll) -> list[SiteApi]:
        """Read the sites and the controller's own software, and return each site's API."""
        self._session.begin_poll()
        console = ConsoleApi(self._session, self._scrubber, poll)
        apis = [SiteApi(console, site) for site in self._sites(poll)]
        if apis and (listing := poll.read("system", NO_SITE, partial(_read_system, apis[0]))):
            poll.batch.version = next((getattr(system, "version", None) for system in listing.entities), None)
            instance_id = console.sysinfo.get("anonymous_controller_id")
            poll.batch.instance_id = instance_id if instance_id and isinstance(instance_id, str) else None
        return apis

    def _sites(self, poll: Poll) -> list[str]:
        listing = poll.read("site", NO_SITE, self._read_sites)
        sites = {site.key for site in listing.entities} if listing else set()
        # Without a whole list, the sites that were there before are still worth asking about.
        if not listing or not sites or listing.problems.unread_keys or listing.problems.junk_rows:
            sites |= set(poll.previous.sites)
        return sorted(sites, key=lambda site: (site != "default", site))

    def _read_sites(self) -> Listing:
        try:
            rows = classic_rows(self._session.get("/api/self/sites"))
        except ControllerError, TransientError:
            raise
        except ReadError as error:
            # Every version serves this list, so here "unsupported" can only be a mistake in the config.
            raise ReadError("; ".join(filter(None, (str(error), self._session.key_advice())))) from None
        return map_rows(rows, lambda row: row["name"], lambda key, row: Site(key=key, name=row.get("desc")), Listing())

    def _read_state(self, api: SiteApi) -> tuple[bool, datetime]:
        """Returns the site's place in the queue for configuration: edited ones first, then the stalest."""
        poll = api.poll
        # The logs come first, so that an edit that they tell of is in the lists that are read after them.
        logs = [
            poll.read(kind, api.site, partial(read, api))
            for kind, read in ((EVENTS, read_events), (ADMIN_EVENTS, read_admin_events))
        ]
        listings = {kind: poll.read(kind, api.site, partial(read, api)) for kind, read in STATE.items()}
        if has_ups(api, listings["device"]):
            poll.read("ups", api.site, partial(read_ups, api))
        api.clear_cache()
        edits = [event.occurred_at for log in logs if log for event in log.events if event.is_edit]
        read_at = poll.previous.last_good_at.get((api.site, "network"), _NEVER)
        attempted_at = poll.previous.last_attempt_at.get((api.site, "network"), _NEVER)
        return max(edits, default=_NEVER) <= read_at or read_at == _NEVER, attempted_at

    def _read_configuration(self, poll: Poll, queue: list[SiteApi]) -> None:
        first_reading, done = len(poll.batch.readings), 0
        for api in queue:
            if done and not poll.has_time():
                break
            done += 1
            for kind, read in CONFIGURATION.items():
                poll.read(kind, api.site, partial(read, api))
            self._applications.read(api, len(queue))
            if poll.is_due("neighbour_ap", api.site, _NEIGHBOURS_INTERVAL):
                poll.read("neighbour_ap", api.site, partial(read_neighbours, api), _NEIGHBOURS_INTERVAL)
            api.clear_cache()
        # This is how long it takes to get round, and so when these kinds should count as overdue.
        round_trip = poll.interval * math.ceil(len(queue) / done)
        for reading in poll.batch.readings[first_reading:]:
            reading.interval = max(reading.interval, round_trip)


def _read_system(api: SiteApi) -> Listing:
    def to_system(key: str, row: Row) -> System:
        api.console.sysinfo = dict(row)
        return System(
            key=key,
            name=row.get("name") or "UniFi Network",
            version=row["version"],
            os_version=row.get("console_display_version") or UNOBSERVED,
            update_available=row.get("update_available", UNOBSERVED),
            timezone=row.get("timezone") or UNOBSERVED,
        )

    return map_rows(api.classic("stat/sysinfo"), lambda row: "network", to_system, Listing())
