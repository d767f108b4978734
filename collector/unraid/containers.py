"""The server's Docker containers. Each is known by its name, because an update gives it a new id.

The cursor, which one poll leaves for the next, holds the names that were listed. A running container has its `Run`, by
which restarts.py finds a restart: {"plex": ["<end of its id>", 1799400000.0], "stopped-one": null}.
"""

import json
import re
from datetime import datetime
from typing import Any

from collector.base.errors import ReadError
from collector.base.mapping import Row, map_rows, nested_row, read_key, rows_in
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.container_columns import container_columns
from collector.unraid.mounts import fetch_rows_kept_on_array
from collector.unraid.restarts import Run, ServerTime, follow_runs
from collector.unraid.rows import local_id, observed_attributes
from store.ingest.listing import UNIDENTIFIED, ComparisonRules, Fields, Listing
from store.kinds.workloads import Container

_ATTRIBUTES = ("autoStartWait",)
# How long an update is given to create a container again.
_RECREATION_SECONDS = 10
# Unraid names a network that is on the LAN after its interface.
_LAN_NETWORK = re.compile("(br|eth|bond|wlan)[0-9]")


def read_containers(api: UnraidApi) -> Listing:
    """Return the listing of containers, with an event for each that has restarted since the previous poll."""
    stored = api.stored_entities(Container)
    untrusted_columns = _untrusted_columns(api)
    listing = Listing(comparison=_comparison_rules(stored, untrusted_columns))
    # This row has the server's time. It is fetched first, because finding restarts needs a time from before the list.
    # Its problems go to a spare listing, so that they do not mark the containers as partly read.
    info = api.optional_row(queries.INFO, Listing())
    rows = _fetch_rows_waiting_for_updates(api, stored, listing)
    rows_by_name = _rows_by_name(rows)
    names_by_id = {local_id(str(row.get("id"))): name for name, row in rows_by_name.items()}

    def to_container(name: str, row: Row) -> Container:
        columns = container_columns(row, stored.get(name, {}), names_by_id, untrusted_columns)
        return Container(key=name, name=name, attributes=observed_attributes(row, _ATTRIBUTES, api.scrubber), **columns)

    map_rows(rows, _name_of, to_container, listing)

    # A run is a running container's id and the latest time at which it can have started. The cursor carries them on.
    runs: dict[str, Run] = {}
    if server_time := _server_time(api, info):
        previous_runs = {name: Run(*run) for name, run in _previously_listed(api).items() if run}
        runs, listing.events = follow_runs(rows_by_name, previous_runs, server_time, api.poll.batch.started_at)
    listing.cursor = json.dumps({name: runs.get(name) for name in sorted(rows_by_name)})
    return listing


def _untrusted_columns(api: UnraidApi) -> set[str]:
    """Return the columns whose stored values may be wrong, and are to be replaced without logging a change."""
    # A store whose cursor is only a list of names may have carried `update_available` over from another image.
    cursor = api.stored_cursor(Container.kind_name()) or ""
    return {"update_available"} if cursor.startswith("[") else set()


def _comparison_rules(stored: dict[str, Fields], untrusted_columns: set[str]) -> ComparisonRules:
    """Return how the store is to compare this poll's containers with those that it holds.

    `stored` has the fields of those, by name. `untrusted_columns` may have been stored wrongly, so their new values are
    not logged as changes.
    """

    def unlogged_columns(fields: Fields) -> set[str]:
        columns = set(untrusted_columns)
        # Docker deals out addresses on its own bridges afresh at every start.
        if not _LAN_NETWORK.match(fields.get("network") or ""):
            columns.add("ip")
        # A new container's health is unknown until its first check, so only a change to or from "unhealthy" is news.
        stored_health = stored.get(fields["name"], {}).get("health")
        if "unhealthy" not in (fields.get("health"), stored_health):
            columns.add("health")
        return columns

    return ComparisonRules(
        named_attributes=frozenset(_ATTRIBUTES),
        # An edit of the first column is logged only if the second has not changed too. So an update is one change,
        # though it brings a new image and a new container.
        covered_by={"image_id": "image", "created_at": "image_id", "ip": "network"},
        unlogged_fields=unlogged_columns,
    )


def _previously_listed(api: UnraidApi) -> dict[str, Any]:
    """Return the containers that the previous poll listed, each with its run if it was running."""
    cursor = json.loads(api.stored_cursor(Container.kind_name()) or "{}")
    # An older store holds just their names.
    return dict.fromkeys(cursor) if isinstance(cursor, list) else dict(cursor)


def _fetch_rows_waiting_for_updates(api: UnraidApi, stored: dict[str, Fields], listing: Listing) -> list[Any]:
    """Return the containers' rows. If one has just gone, wait and ask again: an update removes it for a moment.

    `stored` has the stored containers by name. Problems in reading are noted in `listing`.
    """
    rows = fetch_rows_kept_on_array(api, queries.CONTAINERS, listing)
    expected_names = _previously_listed(api).keys() & stored.keys()
    listed_names = {read_key(row, _name_of) for row in rows}
    if expected_names <= listed_names:
        return rows
    api.forget_replies(wait_seconds=_RECREATION_SECONDS)
    return fetch_rows_kept_on_array(api, queries.CONTAINERS, listing)


def _rows_by_name(rows: list[Any]) -> dict[str, Row]:
    """Return the rows of the containers that have a name. Raise if the server has left out every name."""
    rows_by_name = {read_key(row, _name_of): row for row in rows_in(rows)}
    rows_by_name.pop(UNIDENTIFIED, None)
    # A row without a name is usually a dead container's, and is passed over. A running one always has a name.
    if not rows_by_name and any(row.get("state") == "RUNNING" for row in rows_in(rows)):
        raise ReadError("the server gives no container's name")
    return rows_by_name


def _name_of(row: Row) -> str:
    """Return a container's own name. Its further names, with a slash inside, are links from other containers.

    Of ["/db", "/web/database"], that is "db".
    """
    names = row["names"]
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise ValueError("not a list of Docker's names")
    own_name: str = min(names, key=lambda name: (name.count("/"), name))
    return own_name.removeprefix("/")


def _server_time(api: UnraidApi, info: Row) -> ServerTime | None:
    """Return two times by the server's clock, before and after the containers were listed, and its time of booting.

    `info` was fetched in this poll, ahead of that list. The result is None if it lacks a readable time.
    """
    try:
        time = datetime.fromisoformat(info["time"]).timestamp()
        # The API's "uptime" is the time of booting.
        booted = datetime.fromisoformat(nested_row(info, "os")["uptime"]).timestamp()
    except LookupError, OverflowError, TypeError, ValueError:
        return None
    # No more than the poll's length so far can have passed since `time` was read.
    return ServerTime(before=time, after=time + api.seconds_into_poll(), booted=booted)
