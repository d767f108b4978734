"""Reads back what earlier polls of a controller left behind, so that the next poll can carry on from there."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.catalogue import SITE
from store.ingest.batch import PollState
from store.ingest.listing import Fields

_FEEDS = """
    SELECT site, kind, first_good_at, last_good_at, last_attempt_at, memory->>'cursor', memory->>'learned',
        (memory->'sizes')::MAP(VARCHAR, BIGINT), (memory->'awaits_confirmation')::BOOLEAN
    FROM internal.feed WHERE controller = ?
"""


class _FeedRow(NamedTuple):
    """One row of the query _FEEDS."""

    site: str
    kind: str
    first_good_at: datetime | None
    last_good_at: datetime | None
    last_attempt_at: datetime
    cursor: str | None
    learned: str | None
    sizes: dict[str, int] | None
    awaits_confirmation: bool | None


def read_poll_state(
    connection: DuckDBPyConnection, controller: str, read_fields: Callable[[str], dict[str, Fields]]
) -> PollState:
    """Return a controller's sites and the state of its feeds.

    `read_fields` returns the stored fields of one kind's entities, by key. It is only passed on, for the poll to call
    if it needs them.
    """
    sites = connection.execute(
        "SELECT key FROM internal.entity WHERE controller = ? AND kind = ? ORDER BY key", [controller, SITE]
    ).fetchall()
    feeds = {}
    for row in connection.execute(_FEEDS, [controller]).fetchall():
        feed = _FeedRow(*row)
        feeds[feed.site, feed.kind] = feed
    return PollState(
        sites=[key for (key,) in sites],
        first_good_at={key: feed.first_good_at for key, feed in feeds.items() if feed.first_good_at},
        last_good_at={key: feed.last_good_at for key, feed in feeds.items() if feed.last_good_at},
        last_attempt_at={key: feed.last_attempt_at for key, feed in feeds.items()},
        cursors={key: feed.cursor for key, feed in feeds.items() if feed.cursor},
        learned={key: feed.learned for key, feed in feeds.items() if feed.learned},
        sizes={key: feed.sizes for key, feed in feeds.items() if feed.sizes},
        awaits_confirmation={key: True for key, feed in feeds.items() if feed.awaits_confirmation},
        stored_fields=read_fields,
    )


def read_current_fields(connection: DuckDBPyConnection, controller: str, kind: str) -> dict[str, Fields]:
    """Return the declared columns of a controller's current entities of one kind, by key."""
    query = "SELECT key, fields FROM internal.entity WHERE controller = ? AND kind = ? ORDER BY entity_id"
    rows = connection.execute(query, [controller, kind]).fetchall()
    return {key: json.loads(fields) for key, fields in rows}
