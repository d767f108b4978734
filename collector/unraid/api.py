"""A server's API, for the length of one poll."""

import re
from datetime import timedelta
from typing import Any

from collector.base.clock import Clock
from collector.base.errors import ControllerError, ReadError, UnavailableError, UnsupportedError
from collector.base.mapping import Row, rows_in
from collector.base.poll import Poll
from collector.base.response_cache import ResponseCache
from collector.base.scrubbing import Scrubber
from collector.transport.transport import Transport
from collector.unraid import queries
from collector.unraid.answers import Answer, UnknownFieldsError, read_answer
from collector.unraid.queries import Query, Version
from store.ingest.batch import NO_SITE
from store.ingest.listing import Fields, Listing
from store.kinds.base import UNOBSERVED, Entity

PATH = "/graphql"
DAY = timedelta(days=1)

_VARS_WAKES_DRIVES = ((4, 30, 0), (4, 30, 1))
_SERVER_PREFIX = re.compile("^[0-9a-f]{64}:")


class UnraidApi(ResponseCache):
    def __init__(
        self, transport: Transport, api_key: str, scrubber: Scrubber, poll: Poll, clock: Clock, retired_slots: list[str]
    ) -> None:
        super().__init__()
        self.scrubber, self.poll = scrubber, poll
        # Empty until it is known; then only what every supported server accepts is asked for.
        self.version: Version = ()
        self._transport, self._headers = transport, {"x-api-key": api_key}
        # Slots that the owner says were given up on purpose.
        self.retired_slots = retired_slots
        self._clock = clock
        self._started = clock.monotonic()

    def ask(self, query: Query, listing: Listing) -> Any:
        """The data. Whatever was wrong with part of it is noted in the listing."""
        if query.since > max(self.version, queries.OLDEST):
            self._require_version()
            raise UnsupportedError(f"this needs API {'.'.join(map(str, query.since))} or later")
        text = query.text(self.version)
        answer = self._cached(text, lambda: self._send(text, query.path))
        for problem in answer.problems:
            listing.problems.add_once(problem)
        return answer.data

    def record(self, query: Query, listing: Listing) -> Row:
        record = self.ask(query, listing)
        if not isinstance(record, dict):
            raise ReadError("the answer is not an object")
        return record

    def array(self, listing: Listing) -> Row:
        array = self.record(queries.ARRAY, listing)
        if not isinstance(array.get("state"), str):
            raise ReadError("the answer does not give the array's state")
        return array

    def rows(self, query: Query, listing: Listing) -> list[Any]:
        rows = self.ask(query, listing)
        if not isinstance(rows, list):
            raise ReadError("the answer is not a list")
        return rows

    def optional(self, query: Query, listing: Listing) -> Row:
        """For detail that a kind can do without."""
        try:
            return self.settings(listing) if query is queries.VARS else self.record(query, listing)
        except ControllerError:
            raise
        except ReadError as error:
            if error.status == "failed":
                listing.problems.add(str(error))
            return {}

    def settings(self, listing: Listing) -> Row:
        self._require_version()
        if self.version in _VARS_WAKES_DRIVES:
            raise UnsupportedError("on API 4.30.0 and 4.30.1 this wakes the drives")
        settings = self.record(queries.VARS, listing)
        # An API that is starting answers with nulls and no error.
        if settings.get("name") is None:
            raise UnavailableError("the API is still starting")
        return settings

    def stored(self, kind: type[Entity]) -> dict[str, Fields]:
        """Return what the store held of a kind before this poll, by key."""
        name = kind.kind_name()
        return self._cached(f"stored {name}", lambda: self.poll.previous.stored(name))

    def note_instance(self, rows: list[Any]) -> None:
        """Take the server's own id from the prefix of these rows' ids.

        Only the array's rows will do: while the API is starting, other answers have a made-up prefix.
        """
        for row in rows_in(rows):
            if prefix := _SERVER_PREFIX.match(str(row.get("id"))):
                self.poll.batch.instance_id = prefix[0].removesuffix(":")
                return

    def seconds_into_poll(self) -> float:
        """Return how long ago this poll started."""
        return self._clock.monotonic() - self._started

    def cursor(self, kind: str) -> str | None:
        return self.poll.previous.cursors.get((NO_SITE, kind))

    def look_again(self, after_seconds: float = 0) -> None:
        self.clear_cache()
        self._transport.pause(after_seconds)

    def _require_version(self) -> None:
        if not self.version:
            raise UnavailableError("what may be asked depends on the API's version, which could not be read")

    def _send(self, text: str, path: tuple[str, ...]) -> Answer:
        try:
            return self._post(text, path)
        except UnknownFieldsError as error:
            if not error.names or error.names & set(path):
                raise
            # An upgrade that drops one field must not cost the others.
            remainder = re.sub(rf"\b({'|'.join(error.names)})\b( \{{[^{{}}]*\}})?", "", text)
            data, problems = self._post(remainder, path)
            return Answer(data, [str(error), *problems])

    def _post(self, text: str, path: tuple[str, ...]) -> Answer:
        return read_answer(self._transport.post(PATH, self._headers, {"query": text}), path)


def local_id(prefixed: str) -> str:
    """The prefix is made from the host name and the flash drive, so it changes with either."""
    return _SERVER_PREFIX.sub("", prefixed)


def seen(row: Row, *path: str) -> Any:
    """A value in the answer; UNOBSERVED if it was not given, or failed."""
    value: Any = row
    for name in path:
        if not isinstance(value, dict) or name not in value:
            return UNOBSERVED
        value = value[name]
    return value


def seen_attributes(row: Row, names: tuple[str, ...], scrubber: Scrubber) -> Row:
    attributes = scrubber.attributes({name: row[name] for name in names if name in row})
    return attributes | {name: UNOBSERVED for name in names if name not in row}
