"""What a poll of a UniFi controller reads."""

from collections.abc import Callable
from functools import partial

from collector.clock import Clock
from collector.errors import ControllerError, ReadError, TransientError
from collector.mapping import Row, map_rows
from collector.poll import Poll
from collector.scrubbing import Scrubber
from collector.settings import ControllerSettings, Credentials
from collector.unifi.api import SiteApi
from collector.unifi.clients import read_clients
from collector.unifi.devices import read_devices
from collector.unifi.envelopes import classic_rows
from collector.unifi.networks import read_networks, read_port_forwards, read_wlans
from collector.unifi.session import Session
from collector.unifi.vocabulary import VOCABULARY
from store.fingerprints import Fingerprinter
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.clients import Client
from store.kinds.devices import Device
from store.kinds.networks import Network, PortForward, Wlan
from store.kinds.systems import Site, System
from store.writing.batch import NO_SITE, Listing

_FEEDS: dict[type[Entity], Callable[[SiteApi], Listing]] = {
    Device: read_devices,
    Network: read_networks,
    Wlan: read_wlans,
    PortForward: read_port_forwards,
    Client: read_clients,
}


class UnifiSource:
    def __init__(
        self, settings: ControllerSettings, credentials: Credentials, clock: Clock, fingerprint: Fingerprinter
    ) -> None:
        self._session = Session(settings, credentials, clock)
        self._scrubber = Scrubber(VOCABULARY, fingerprint)

    def read_all(self, poll: Poll) -> None:
        self._session.begin_poll()
        listing = poll.read(Site.kind_name(), NO_SITE, self._read_sites)
        sites = {site.key for site in listing.entities} if listing else set()
        # Without a whole list, the sites that were there before are still worth asking about.
        if not listing or not sites or listing.unread:
            sites |= set(poll.recollection.sites)
        apis = [SiteApi(self._session, self._scrubber, site) for site in sorted(sites, key=_default_first)]
        if apis and (listing := poll.read(System.kind_name(), NO_SITE, partial(_read_system, apis[0]))):
            poll.batch.version = next((getattr(system, "version", None) for system in listing.entities), None)
        for api in apis:
            for kind, read in _FEEDS.items():
                poll.read(kind.kind_name(), api.site, partial(read, api))

    def interrupt(self) -> None:
        self._session.transport.interrupt()

    def close(self) -> None:
        self._session.close()

    def _read_sites(self) -> Listing:
        try:
            rows = classic_rows(self._session.get("/api/self/sites"))
        except (ControllerError, TransientError):
            raise
        except ReadError as error:
            # Every version serves this list, so here "unsupported" can only be a mistake in the config.
            raise ReadError("; ".join(filter(None, (str(error), self._session.key_advice())))) from None
        return map_rows(rows, lambda row: row["name"], lambda key, row: Site(key=key, name=row.get("desc")), Listing())


def _default_first(site: str) -> tuple[bool, str]:
    return site != "default", site


def _read_system(api: SiteApi) -> Listing:
    def to_system(key: str, row: Row) -> System:
        return System(
            key=key,
            name=row.get("name") or "UniFi Network",
            version=row["version"],
            os_version=row.get("console_display_version") or UNOBSERVED,
            update_available=row.get("update_available", UNOBSERVED),
            timezone=row.get("timezone") or UNOBSERVED,
        )

    return map_rows(api.classic("stat/sysinfo"), lambda row: "network", to_system, Listing())
