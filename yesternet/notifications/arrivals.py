"""Tells a new client from a known one that has rotated its MAC."""

from datetime import timedelta

from analysis.answers.question import Context, Row
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import in_
from yesternet.notifications.state import Arrival

# A controller can learn a host name some polls after the client joins.
_PATIENCE = timedelta(hours=1)
_OTHERS_CALLED = """
    SELECT 1 FROM internal.version WHERE kind = 'client' AND controller = $1 AND site = $2 AND entity_id < $3
        AND (valid_to IS NULL OR entity_id NOT IN (SELECT entity_id FROM internal.entity))
        AND lower(fields->>'hostname') = $4
    UNION ALL
    SELECT 1 FROM internal.change WHERE field = 'hostname' AND controller = $1 AND site = $2 AND entity_id < $3
        AND lower(old_value) = $4
    LIMIT 1"""


def tell_apart(context: Context, arrivals: list[Arrival]) -> tuple[list[Row], list[Arrival]]:
    """The strangers, and those that cannot be told yet. A made-up MAC is a stranger if its host name is new."""
    stored = NetworkState(context, None).select(["client"], in_("key", {arrival.key for arrival in arrivals}))
    clients = {(client.controller, client.site, client.key): client for client in stored}
    strangers, nameless = [], []
    for arrival in arrivals:
        client = clients.get(arrival[:3])
        if client and client["randomized"] and not client["hostname"]:
            nameless += [arrival] * (context.now - arrival.at < _PATIENCE)
        elif client and not (client["randomized"] and _was_here(context, client)):
            place = {"controller": client.controller, "site": client.site}
            strangers.append(place | {"kind": client.kind, "name": client.name, "new_value": arrival.details})
    return strangers, nameless


def _was_here(context: Context, client: EntityVersion) -> bool:
    identity = [client.controller, client.site, client.entity_id, client["hostname"].lower()]
    return bool(context.snapshot.rows(_OTHERS_CALLED, identity))
