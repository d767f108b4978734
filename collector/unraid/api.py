"""An Unraid server's API for the length of one poll, in which each query is sent once.

The methods that fetch take a listing, to which they add whatever was wrong with a part of the reply.
A caller that does not want that recorded passes an empty listing and throws it away.
"""

import re
from collections.abc import Callable
from typing import Any

from collector.base.clock import Clock
from collector.base.errors import ControllerError, ReadError, UnavailableError, UnsupportedError
from collector.base.mapping import Row, rows_in
from collector.base.poll import Poll
from collector.base.response_cache import ResponseCache
from collector.base.scrubbing import Scrubber
from collector.transport.transport import Transport
from collector.unraid import queries
from collector.unraid.queries import ApiVersion, Query
from collector.unraid.replies import QueryResult, UnknownFieldsError, parse_reply
from collector.unraid.rows import SERVER_PREFIX
from store.ingest.batch import NO_SITE
from store.ingest.listing import Fields, Listing
from store.kinds.base import Entity

GRAPHQL_PATH = "/graphql"

_VERSIONS_WHERE_VARS_WAKES_DRIVES = ((4, 30, 0), (4, 30, 1))


class UnraidApi(ResponseCache):
    """Sends one poll's queries, and gives the mappings what earlier polls have stored."""

    def __init__(
        self, transport: Transport, api_key: str, scrubber: Scrubber, poll: Poll, clock: Clock, retired_slots: list[str]
    ) -> None:
        super().__init__()
        self.scrubber = scrubber
        self.poll = poll
        # Such as (4, 30, 1), once `read_system` has set it. While it is empty, only what every supported server accepts
        # is asked for.
        self.version: ApiVersion = ()
        # From the config: the names of slots, such as "disk3", that the owner has given up on purpose.
        self.retired_slots = retired_slots
        self._transport = transport
        self._headers = {"x-api-key": api_key}
        self._clock = clock
        self._started_at = clock.monotonic()

    def fetch(self, query: Query, listing: Listing) -> Any:
        """Return a query's data, whatever its shape. Problems that did not fail the query are added to `listing`."""
        # `since` is the first API version that accepts the query. A server whose version is unknown (empty) counts as
        # the oldest, and `_require_version` then raises an error that says so.
        if query.since > max(self.version, queries.OLDEST_VERSION):
            self._require_version()
            needed_version = ".".join(str(number) for number in query.since)
            raise UnsupportedError(f"this needs API {needed_version} or later")
        text = query.text(self.version)
        result = self._cached(text, lambda: self._send_known_fields(text, query.path))
        for problem in result.problems:
            listing.problems.add_once(problem)
        return result.data

    def fetch_row(self, query: Query, listing: Listing) -> Row:
        """Return the data of a query that gives one object."""
        row = self.fetch(query, listing)
        if not isinstance(row, dict):
            raise ReadError("the answer is not an object")
        return row

    def fetch_rows(self, query: Query, listing: Listing) -> list[Any]:
        """Return the data of a query that gives a list."""
        rows = self.fetch(query, listing)
        if not isinstance(rows, list):
            raise ReadError("the answer is not a list")
        return rows

    def fetch_array(self, listing: Listing) -> Row:
        """Return the array's row, which holds its state and its lists of slots.

        It is like {"state": "STARTED", "parities": [...], "disks": [...], "caches": [...], ...}. `queries.ARRAY` names
        every field, and slots.py describes the slots.
        """
        array = self.fetch_row(queries.ARRAY, listing)
        if not isinstance(array.get("state"), str):
            raise ReadError("the answer does not give the array's state")
        return array

    def fetch_variables(self, listing: Listing) -> Row:
        """Return the row that the API calls `vars`, which holds the server's settings and its counts of drives."""
        self._require_version()
        if self.version in _VERSIONS_WHERE_VARS_WAKES_DRIVES:
            raise UnsupportedError("on API 4.30.0 and 4.30.1 this wakes the drives")
        variables = self.fetch_row(queries.VARS, listing)
        # An API that is starting answers with nulls and no error.
        if variables.get("name") is None:
            raise UnavailableError("the API is still starting")
        return variables

    def optional_row(self, query: Query, listing: Listing) -> Row:
        """Return a query's object, or an empty one if it cannot be had. This is for what a kind can do without."""
        return _row_or_empty(lambda: self.fetch_row(query, listing), listing)

    def optional_variables(self, listing: Listing) -> Row:
        """Return the row of `fetch_variables`, or an empty one if it cannot be had."""
        return _row_or_empty(lambda: self.fetch_variables(listing), listing)

    def forget_replies(self, wait_seconds: float = 0) -> None:
        """Have every query sent again the next time that it is needed, after waiting this long."""
        self.clear_cache()
        self._transport.pause(wait_seconds)

    def stored_entities(self, kind: type[Entity]) -> dict[str, Fields]:
        """Return the fields of the entities of a kind that the store held before this poll, by key."""
        name = kind.kind_name()
        return self._cached(f"stored {name}", lambda: self.poll.previous.stored_fields(name))

    def stored_cursor(self, kind_name: str) -> str | None:
        """Return the cursor that an earlier listing of a kind has left."""
        return self.poll.previous.cursors.get((NO_SITE, kind_name))

    def record_server_id(self, slots: list[Any]) -> None:
        """Put the server's own id in the poll's batch, taking it from the prefix of a slot's id.

        Only the array's slots will do: while the API is starting, other rows have a made-up prefix.
        """
        for slot in rows_in(slots):
            if prefix := SERVER_PREFIX.match(str(slot.get("id"))):
                self.poll.batch.instance_id = prefix["server_id"]
                return

    def seconds_into_poll(self) -> float:
        """Return how long ago this poll started."""
        return self._clock.monotonic() - self._started_at

    def _require_version(self) -> None:
        """Raise unless the API's version is known."""
        if not self.version:
            raise UnavailableError("what may be asked depends on the API's version, which could not be read")

    def _send_known_fields(self, text: str, path: tuple[str, ...]) -> QueryResult:
        """Send a query. If the server does not know some of its fields, send it again without them.

        `path` is the fields that lead from the root to the data, such as ("vms", "domains").
        """
        try:
            return self._send(text, path)
        except UnknownFieldsError as error:
            # A second try is no use if the fields are not named, or if one of them leads to all the data.
            if not error.names or error.names & set(path):
                raise
            # An upgrade that drops one field must not cost the others.
            result = self._send(_without_fields(text, error.names), path)
            return QueryResult(result.data, [str(error), *result.problems])

    def _send(self, text: str, path: tuple[str, ...]) -> QueryResult:
        """Send a query, and return the part of its data that the path leads to."""
        return parse_reply(self._transport.post(GRAPHQL_PATH, self._headers, {"query": text}), path)


def _without_fields(query_text: str, names: set[str]) -> str:
    """Return a query without some fields, each taken out along with the braces that follow it.

    Without "cpu", "time cpu { brand }" leaves "time ".
    """
    any_name = "|".join(names)
    return re.sub(rf"\b({any_name})\b( \{{[^{{}}]*\}})?", "", query_text)


def _row_or_empty(fetch: Callable[[], Row], listing: Listing) -> Row:
    """Return the row that is fetched, or an empty one if it cannot be read.

    A failed read is added to the listing's problems; one that is forbidden, unsupported or unavailable is not. A
    ControllerError, such as a wrong certificate, is raised, because nothing else can work in this poll either.
    """
    try:
        return fetch()
    except ControllerError:
        raise
    except ReadError as error:
        if error.status == "failed":
            listing.problems.add(str(error))
        return {}
