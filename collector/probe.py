"""Reads a controller without storing anything, to tell a person what works and what to do about the rest."""

import contextlib
import secrets
from collections.abc import Callable

from collector.base.clock import Clock
from collector.base.errors import StoppingError
from collector.base.poll import Poll
from collector.base.settings import ControllerSettings, Credentials
from collector.poller import SOURCES
from store.ingest.batch import Batch, PollState, Reading
from store.secrets.fingerprints import Fingerprinter

_PORTS = {
    "unifi": "A console listens on 443, UniFi OS Server on 11443 and a stand-alone controller on 8443.",
    "unraid": "Use the address and port of the web UI; with strict SSL, its myunraid.net name.",
    "fmc": "Use the address and port of the web UI, usually 443.",
}
_RIGHTS = {
    "unifi": "Give the account or key view-only access to the Network application, on every site.",
    "unraid": "Make a key with the VIEWER role.",
    "fmc": "Add the missing menu to the account's role. Deployments and undeployed changes need the right to "
    "deploy; the audit log and health each have a permission of their own.",
}
_WRONG_PLACE = (
    "cannot reach",
    "HTTPS port",
    "broke off",
    "web page",
    "not valid JSON",
    "HTTP 404",
    "HTTP 405",
    "HTTP 400",
)


def survey(
    settings: ControllerSettings, credentials: Credentials, clock: Clock, on_read: Callable[[Reading], bool]
) -> Batch:
    """Return one poll, which is not stored. `on_read` says whether to go on."""

    def after(reading: Reading) -> None:
        if not on_read(reading):
            raise StoppingError

    batch = Batch("", settings.type, clock.now())
    poll = Poll(batch, PollState(), settings.interval, clock, is_full=True, after_read=after)
    source = SOURCES[settings.type](settings, credentials, clock, Fingerprinter(secrets.token_bytes(32)))
    with contextlib.closing(source), contextlib.suppress(StoppingError):
        source.read_all(poll)
    return batch


def advice(product: str, status: str, error: str, *, is_all: bool) -> str | None:
    """Beyond what the error says itself. `is_all` is whether nothing at all could be read."""
    if status == "forbidden" or "HTTP 403" in error:
        return _RIGHTS[product]
    if "redirect" in error:
        return f"Set url to where the redirect leads, unless that is a sign-on page. {_PORTS[product]}"
    if is_all and (status == "unsupported" or any(sign in error for sign in _WRONG_PLACE)):
        return f"Check url and type. {_PORTS[product]}"
    if "cannot find the host" in error:
        return "Check the spelling of url, and this machine's DNS."
    return None
