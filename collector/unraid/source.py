"""One poll of an Unraid server."""

import re
from collections.abc import Callable
from functools import partial

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.poll import Poll
from collector.base.scrubbing import Scrubber, Vocabulary
from collector.base.settings import SourceSettings
from collector.transport.transport import Transport
from collector.unraid import array, disks, logs, parity, queries, storage, system, ups, workloads
from collector.unraid.api import DAY, PATH, UnraidApi
from store.ingest.batch import NO_SITE
from store.ingest.listing import Listing
from store.secrets.fingerprints import Fingerprinter

_FEEDS: dict[str, Callable[[UnraidApi], Listing]] = {
    "system": system.read_system,
    "device": system.read_device,
    "disk_array": array.read_array,
    "disk": disks.read_disks,
    "setting": system.read_settings,
    "share": storage.read_shares,
    "container": workloads.read_containers,
    "docker_network": workloads.read_docker_networks,
    "vm": workloads.read_vms,
    "plugin": system.read_plugins,
    "ups": ups.read_ups,
    "licence": system.read_licence,
    "caller": system.read_caller,
    logs.NOTIFICATIONS: logs.read_notifications,
    "parity_check": parity.read_checks,
    parity.EVENTS: parity.read_events,
}

# Only named fields are ever asked for, so there is little to tell apart.
_NO_NAME = re.compile("(?!)")
_VOCABULARY = Vocabulary(
    harmless=frozenset({*queries.SETTING_NAMES, "format", "allocator", "splitLevel", "floor", "cow"}),
    secret=_NO_NAME,
    id_name=_NO_NAME,
    id_text=_NO_NAME,
    ordered=frozenset(),
    keyed_by={},
)


class UnraidSource:
    def __init__(
        self, settings: SourceSettings, credentials: Credentials, clock: Clock, fingerprint: Fingerprinter
    ) -> None:
        # A VIEWER key does not stop every mutation, so this does.
        self._transport = Transport(
            settings, clock, lambda path, body: path == PATH and queries.is_query(body["query"])
        )
        self._settings, self._api_key = settings, credentials.api_key or ""
        self._scrubber = Scrubber(_VOCABULARY, fingerprint)
        self._clock = clock

    def read_identity(self, poll: Poll) -> None:
        """Read only the kinds that tell which server this is."""
        server = self._server(poll)
        for kind in ("system", "device", "disk"):
            poll.read(kind, NO_SITE, partial(_FEEDS[kind], server))

    def read_all(self, poll: Poll) -> None:
        server = self._server(poll)
        listings = {kind: poll.read(kind, NO_SITE, partial(read, server)) for kind, read in _FEEDS.items()}
        if self._settings.list_api_keys:
            poll.read("api_key", NO_SITE, partial(system.read_api_keys, server))
        if self._settings.physical_disks and (whole := listings["disk_array"]) and storage.is_scan_due(server):
            poll.read("physical_disk", NO_SITE, partial(storage.read_physical_disks, server, whole), DAY)

    def interrupt(self) -> None:
        self._transport.interrupt()

    def close(self) -> None:
        self._transport.close()

    def _server(self, poll: Poll) -> UnraidApi:
        return UnraidApi(
            self._transport, self._api_key, self._scrubber, poll, self._clock, self._settings.retired_slots
        )
