"""Reads a controller without storing anything, to tell a person what works and what to do about the rest."""

import contextlib
import secrets
from collections.abc import Callable

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.errors import StoppingError
from collector.base.poll import Poll
from collector.settings import ControllerSettings
from collector.vendors import VENDORS
from store.ingest.batch import Batch, FeedRead, PollState
from store.secrets.fingerprints import Fingerprinter

# Parts of the errors that come of a wrong address or a wrong type.
_SIGNS_OF_WRONG_ADDRESS = (
    "cannot reach",
    "HTTPS port",
    "broke off",
    "web page",
    "not valid JSON",
    "HTTP 404",
    "HTTP 405",
    "HTTP 400",
)


def poll_without_storing(
    settings: ControllerSettings, credentials: Credentials, clock: Clock, on_read: Callable[[FeedRead], bool]
) -> Batch:
    """Return one poll, which is not stored. `on_read` is given each read, and returns whether to go on."""

    def stop_unless_wanted(read: FeedRead) -> None:
        if not on_read(read):
            raise StoppingError

    batch = Batch("", settings.type, clock.now())
    poll = Poll(batch, PollState(), settings.interval, clock, is_full=True, after_read=stop_unless_wanted)
    source_class = settings.vendor.source_class()
    # Nothing is stored, so secrets are hidden with a key that is thrown away.
    source = source_class(settings, credentials, clock, Fingerprinter(secrets.token_bytes(32)))
    with contextlib.closing(source), contextlib.suppress(StoppingError):
        source.read_all(poll)
    return batch


def advice_for(controller_type: str, status: str, error: str, *, nothing_was_read: bool) -> str | None:
    """Return what to do about a failed read, beyond what its error says; None if there is nothing to add.

    `nothing_was_read` is whether every other read of the poll failed too, which points to a wrong address.
    """
    vendor = VENDORS[controller_type]
    if status == "forbidden" or "HTTP 403" in error:
        return vendor.rights_advice
    if "redirect" in error:
        return f"Set url to where the redirect leads, unless that is a sign-on page. {vendor.address_advice}"
    if nothing_was_read and (status == "unsupported" or any(sign in error for sign in _SIGNS_OF_WRONG_ADDRESS)):
        return f"Check url and type. {vendor.address_advice}"
    if "cannot find the host" in error:
        return "Check the spelling of url, and this machine's DNS."
    return None
