"""The controller itself: its sites, and the version of its software."""

from collector.base.errors import ControllerError, ReadError, TransientError
from collector.base.mapping import Row, map_rows
from collector.unifi.api import SiteApi
from collector.unifi.envelopes import classic_rows
from collector.unifi.session import Session
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.systems_and_sites import Site, System


def read_sites(session: Session) -> Listing:
    """Return the sites that the account can see. A site's key is its short name in the API's paths."""
    try:
        rows = classic_rows(session.get("/api/self/sites"))
    # These two are ReadErrors too, but must keep their types: a refused login, say, or no answer.
    except ControllerError, TransientError:
        raise
    except ReadError as error:
        # Every version serves this list, so "unsupported" can only be a mistake in the config. It is raised again as a
        # plain ReadError, which counts as a failure.
        advice = session.api_key_advice()
        raise ReadError(f"{error}; {advice}" if advice else str(error)) from None
    return map_rows(rows, lambda row: row["name"], lambda key, row: Site(key=key, name=row.get("desc")), Listing())


def read_system(api: SiteApi) -> Listing:
    """Return the Network application, as any site describes it. Its row is left in `api.console.sysinfo`."""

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

    # There is one application, and its key is always "network".
    return map_rows(api.classic("stat/sysinfo"), lambda row: "network", to_system, Listing())
