"""The topic "new_device": machines that are new to the network, but not a known client that has rotated its MAC."""

from datetime import timedelta
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.wording import shown_edit
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import fetch, in_
from analysis.text.phrases import counted
from store.catalogue import kinds_with
from yesternet.notifications.lines import entity_label
from yesternet.notifications.message import Message, build_message
from yesternet.notifications.scope import Scope
from yesternet.notifications.state import Arrival, NotificationState

# A controller can learn a host name some polls after the client joins.
_MAX_WAIT_FOR_HOSTNAME = timedelta(hours=1)


class _NewClient(NamedTuple):
    """A client that has not been on the network before, under any MAC."""

    client: EntityVersion
    details: str


def new_devices_message(scope: Scope, state: NotificationState) -> Message | None:
    """Return a message of the devices and clients that have appeared since the last run, if there are any."""
    context = scope.context
    announced_kinds = kinds_with(context.snapshot.kinds, lambda kind: kind.announces_arrivals)
    seen_polls = state.polls.setdefault("new_device", {})

    lines = []
    # Clients that were waiting for a host name at the last run are looked at again.
    arrivals = list(state.nameless)
    for change in scope.take_unseen_changes(seen_polls, field="added"):
        # For an addition, "after" is a summary of the new entity.
        details = shown_edit(context, change).after or ""
        if change.kind == "client":
            # Only a client can be a known machine with a new MAC, so clients get a closer look below.
            arrivals.append(Arrival(change.controller, change.site or "", change.key, context.now, details))
        elif change.kind in announced_kinds:
            lines.append(f"{entity_label(context, change.place, change.kind, change.name)}: {details}")

    new_clients, state.nameless = _classify_arrivals(context, arrivals)
    for client, details in new_clients:
        place = {"controller": client.controller, "site": client.site}
        lines.append(f"{entity_label(context, place, client.kind, client.name)}: {details}")

    if not lines:
        return None
    return build_message(counted(len(lines), "new device"), lines, "what-changed")


def _classify_arrivals(context: Context, arrivals: list[Arrival]) -> tuple[list[_NewClient], list[Arrival]]:
    """Return the clients that are really new, and the arrivals that cannot be judged until they have a host name.

    A client with a randomised MAC is new only if its host name is. One that never gives a host name is not told.
    """
    keys = {arrival.key for arrival in arrivals}
    stored_clients = NetworkState(context, None).entities_where(["client"], in_("key", keys))
    clients = {(client.controller, client.site, client.key): client for client in stored_clients}
    new_clients = []
    nameless = []
    for arrival in arrivals:
        client = clients.get((arrival.controller, arrival.site, arrival.key))
        if not client:
            continue
        if client["randomized"] and not client["hostname"]:
            # After this wait it is dropped, and never announced.
            if context.now - arrival.noticed_at < _MAX_WAIT_FOR_HOSTNAME:
                nameless.append(arrival)
        elif not client["randomized"] or not _has_known_hostname(context, client):
            new_clients.append(_NewClient(client, arrival.details))
    return new_clients, nameless


def _has_known_hostname(context: Context, client: EntityVersion) -> bool:
    """Return whether an older client of the same site has this client's host name, or once had it."""
    hostname = client["hostname"].lower()
    # Entity ids count up, so a lower one was stored earlier.
    older_in_site_sql = t"controller = {client.controller} AND site = {client.site} AND entity_id < {client.entity_id}"
    # The first part finds clients that have the name or were removed with it, and the second those that changed it.
    query = t"""
        SELECT 1 FROM internal.version WHERE kind = 'client' AND {older_in_site_sql}
            AND (valid_to IS NULL OR entity_id NOT IN (SELECT entity_id FROM internal.entity))
            AND lower(fields->>'hostname') = {hostname}
        UNION ALL
        SELECT 1 FROM internal.change WHERE field = 'hostname' AND {older_in_site_sql} AND lower(old_value) = {hostname}
        LIMIT 1"""
    return bool(fetch(context.snapshot, query))
