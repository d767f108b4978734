"""What a poll of an Unraid server reads, and in which order."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.poll import Poll
from collector.base.scrubbing import Scrubber, Vocabulary
from collector.base.settings import SourceSettings
from collector.transport.transport import Transport
from collector.unraid import (
    api_keys,
    array,
    containers,
    disks,
    docker_networks,
    licence,
    notifications,
    parity_history,
    physical_disks,
    queries,
    shares,
    system,
    ups,
    vms,
)
from collector.unraid.api import GRAPHQL_PATH, UnraidApi
from store.ingest.batch import NO_SITE
from store.ingest.listing import Listing
from store.secrets.fingerprints import Fingerprinter

# Read at every poll, in this order.
_READERS: dict[str, Callable[[UnraidApi], Listing]] = {
    "system": system.read_system,
    "device": system.read_device,
    "disk_array": array.read_array,
    "disk": disks.read_disks,
    "setting": system.read_settings,
    "share": shares.read_shares,
    "container": containers.read_containers,
    "docker_network": docker_networks.read_docker_networks,
    "vm": vms.read_vms,
    "plugin": system.read_plugins,
    "ups": ups.read_ups,
    "licence": licence.read_licence,
    "caller": api_keys.read_caller,
    notifications.FEED_KIND: notifications.read_notifications,
    "parity_check": parity_history.read_checks,
    parity_history.EVENT_FEED_KIND: parity_history.read_events,
}

# Only named fields are ever asked for, so no patterns are needed to tell secrets and ids from the rest.
_MATCHES_NOTHING = re.compile("(?!)")
_VOCABULARY = Vocabulary(
    harmless=frozenset({*queries.SETTING_NAMES, "format", "allocator", "splitLevel", "floor", "cow"}),
    secret=_MATCHES_NOTHING,
    id_name=_MATCHES_NOTHING,
    id_text=_MATCHES_NOTHING,
    ordered=frozenset(),
    keyed_by={},
)


class UnraidSource:
    """Polls one Unraid server."""

    def __init__(
        self, settings: SourceSettings, credentials: Credentials, clock: Clock, fingerprint: Fingerprinter
    ) -> None:
        self._transport = Transport(settings, clock, _is_allowed_post)
        self._settings = settings
        self._api_key = credentials.api_key or ""
        self._scrubber = Scrubber(_VOCABULARY, fingerprint)
        self._clock = clock

    def read_identity(self, poll: Poll) -> None:
        """Read only the kinds that tell which server this is."""
        api = self._api_for(poll)
        for kind in ("system", "device", "disk"):
            poll.read(kind, NO_SITE, partial(_READERS[kind], api))

    def read_all(self, poll: Poll) -> None:
        """Read every kind, and then those that the config has switched on."""
        api = self._api_for(poll)
        listings = {}
        for kind, reader in _READERS.items():
            listings[kind] = poll.read(kind, NO_SITE, partial(reader, api))
        if self._settings.list_api_keys:
            poll.read("api_key", NO_SITE, partial(api_keys.read_api_keys, api))
        array_listing = listings["disk_array"]
        if self._settings.physical_disks and array_listing and physical_disks.is_scan_due(api):
            scan = partial(physical_disks.read_physical_disks, api, array_listing)
            poll.read("physical_disk", NO_SITE, scan, physical_disks.SCAN_INTERVAL)

    def interrupt(self) -> None:
        """Stop the running poll, from another thread."""
        self._transport.interrupt()

    def close(self) -> None:
        """Close the connection."""
        self._transport.close()

    def _api_for(self, poll: Poll) -> UnraidApi:
        """Return the API for one poll."""
        return UnraidApi(
            self._transport, self._api_key, self._scrubber, poll, self._clock, self._settings.retired_slots
        )


def _is_allowed_post(path: str, body: Any) -> bool:
    """Return whether the transport may send a POST. A VIEWER key does not stop every mutation, so this does."""
    return path == GRAPHQL_PATH and queries.is_query(body["query"])
