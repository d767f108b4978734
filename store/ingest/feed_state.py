"""The standing of one kind in one site: how fresh it is, and what the next poll must remember."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Self

from duckdb import DuckDBPyConnection
from pydantic import BaseModel, Field

from store.ingest.listing import UNIDENTIFIED, Listing, Status
from store.tables import append

# A list has lost much if half of it has gone, or a fifth of it and at least this many rows.
_MANY_ROWS = 10


class LastRead(BaseModel):
    """The circumstances in which a thing was last read."""

    at: datetime
    version: str | None
    selection: frozenset[str]


class FeedState(BaseModel):
    latest: LastRead | None = None
    # Things that partial listings have left out, and so were last read earlier than `latest`.
    overdue: dict[str, LastRead] = {}
    # The last poll that could not have overlooked anything.
    complete_at: datetime | None = None
    # Rows that the baseline could not read. They are not new when they become readable.
    unread_at_baseline: list[str] = []
    # What was wrong with the last listing, the rows that it could not read, and how many it passed over.
    error: str | None = None
    unread: set[str] = set()
    passed_over: int = 0
    # Keys that the last listing left out, and that one of those rows may have stood for.
    behind_junk: set[str] = set()
    # Whether it was the first to leave out something whose removal waits for another listing.
    awaits_confirmation: bool = False
    # When the controller's version, or the attributes that are kept, last changed.
    steady_since: datetime | None = None
    sizes: dict[str, int] = {}
    # Which of those are of lists that come and go.
    inner_lists: set[str] = set()
    # The sizes that the last poll gave for lists that had suddenly shrunk.
    doubted_sizes: dict[str, int] = {}
    # By key: the time and the running totals of the previous sample.
    totals: dict[str, dict[str, float | int]] = {}
    cursor: str | None = None
    learned: str | None = None

    def shrunk_lists(self, listing: Listing, least_loss: int = 2) -> dict[str, int]:
        """Return the sizes of the lists that are empty, or have lost much, since they were last believed."""
        if listing.comparison.believes_any_loss:
            return {}
        least_loss = max(least_loss, listing.comparison.max_ordinary_loss + 1)
        return {
            part: size
            for part, size in self._sizes_in(listing).items()
            if _has_lost_much(self.sizes.get(part, 0), size, least_loss)
        }

    def doubts(self, listing: Listing, *, is_wary: bool) -> bool:
        """Return whether a list has shrunk suddenly, and the previous poll does not agree.

        A controller that is restarting answers with a part of a list, or with none of it. One row of two is an
        ordinary deletion, unless another list of the same poll has shrunk too: `is_wary` says so.
        """
        shrunk = self.shrunk_lists(listing, least_loss=1 if is_wary else 2)

        def is_confirmed(part: str, size: int) -> bool:
            if (before := self.doubted_sizes.get(part)) is None:
                return False
            return not _has_lost_much(max(before, size), min(before, size), listing.comparison.max_ordinary_loss + 1)

        is_doubted = not all(is_confirmed(part, size) for part, size in shrunk.items())
        self.doubted_sizes = shrunk if is_doubted else {}
        return is_doubted

    def _sizes_in(self, listing: Listing) -> dict[str, int]:
        """Return the size of each list. One that has gone along with its owner, such as a policy's, is empty."""
        gone = {} if listing.problems.messages else dict.fromkeys(self.inner_lists, 0)
        identified = len(listing.entities) + len(set(listing.problems.unread_keys) - {UNIDENTIFIED})
        return gone | (listing.sizes or {"rows": identified}) | listing.inner_sizes

    def sees_new_damage(self, listing: Listing) -> bool:
        """Return whether the listing has a bad row that the last one lacked."""
        newly_unread = set(listing.problems.unread_keys) - {UNIDENTIFIED} - self.unread
        return bool(newly_unread) or len(listing.problems.junk_rows) > self.passed_over

    def is_first_of_a_part(self, listing: Listing) -> bool:
        return not listing.sizes.keys() <= self.sizes.keys()

    def was_there_at_baseline(self, key: str, listing: Listing) -> bool:
        """Whether a thing that is new to the store may only have been out of sight until now."""
        owed = self.unread_at_baseline
        return (
            self.is_first_of_a_part(listing)
            or key in owed
            or owed.count(UNIDENTIFIED) > _unread_rows(listing)[UNIDENTIFIED]
        )

    def advance(self, listing: Listing, sighting: LastRead, left_out: set[str]) -> None:
        """Remember a listing that has been believed. `left_out` are the things that it may have overlooked."""
        if self.latest is None:
            self.unread_at_baseline = list(_unread_rows(listing).elements())
        else:
            self.unread_at_baseline = list((Counter(self.unread_at_baseline) & _unread_rows(listing)).elements())
            self.overdue = {key: self.overdue.get(key, self.latest) for key in left_out}
            if (self.latest.version, self.latest.selection) != (sighting.version, sighting.selection):
                self.steady_since = sighting.at
        if self.latest is None or not (listing.error or listing.problems.junk_rows or left_out):
            self.complete_at = sighting.at
        self.latest = sighting
        self.error = listing.error
        self.unread = set(listing.problems.unread_keys)
        self.passed_over = len(listing.problems.junk_rows)
        self.sizes |= self._sizes_in(listing)
        self.inner_lists = {part for part in self.inner_lists | listing.inner_sizes.keys() if self.sizes[part]}
        self.cursor = listing.cursor or self.cursor
        self.learned = listing.learned or self.learned

    def seen_whole_at(self, listing: Listing, *, is_hideable: bool = False) -> datetime | None:
        """Return the last poll that would have shown what is new in this listing, had it been there.

        `is_hideable` is whether the new thing belongs to a part of the list that could not be read.
        """
        # A cut or a junk row that is still there cannot be where something new came from.
        had_flaws = self.error or self.passed_over
        has_same_flaws = self.error == listing.error and self.passed_over <= len(listing.problems.junk_rows)
        if self.latest and had_flaws and has_same_flaws and not is_hideable:
            return self.latest.at
        return self.complete_at

    def move_back(self, later_than: datetime, by: timedelta) -> None:
        for sighting in (self.latest, *self.overdue.values()):
            if sighting and sighting.at > later_than:
                sighting.at -= by
        if self.complete_at and self.complete_at > later_than:
            self.complete_at -= by
        # Rates over a misdated stretch would be wrong, so counting starts afresh.
        self.totals = {}


def _has_lost_much(before: int, after: int, least_loss: int) -> bool:
    lost = before - after
    if after == 0:
        return lost > 0
    is_much = lost * 2 >= before or (lost * 5 >= before and lost >= _MANY_ROWS)
    return is_much and lost >= least_loss


def _unread_rows(listing: Listing) -> Counter[str]:
    return Counter(listing.problems.unread_keys + [UNIDENTIFIED] * len(listing.problems.junk_rows))


class FeedRecord(BaseModel):
    controller: str
    site: str
    kind: str
    interval_seconds: float
    status: Status = "failed"
    error: str | None = None
    things: int = 0
    last_attempt_at: datetime
    first_good_at: datetime | None = None
    last_good_at: datetime | None = None
    retired_at: datetime | None = None
    memory: FeedState = Field(default_factory=FeedState)

    @classmethod
    def load(cls, connection: DuckDBPyConnection, controller: str) -> dict[tuple[str, str], Self]:
        """A controller's feeds, by site and kind."""
        columns = list(cls.model_fields)
        rows = connection.execute(
            f"SELECT {', '.join(columns)} FROM internal.feed WHERE controller = ?", [controller]
        ).fetchall()
        stored = (dict(zip(columns, row, strict=True)) for row in rows)
        feeds = (cls.model_validate(row | {"memory": FeedState.model_validate_json(row["memory"])}) for row in stored)
        return {(feed.site, feed.kind): feed for feed in feeds}

    @classmethod
    def save(cls, connection: DuckDBPyConnection, controller: str, feeds: list[Self]) -> None:
        rows = [[*(dict(feed) | {"memory": feed.memory.model_dump_json()}).values()] for feed in feeds]
        connection.execute("DELETE FROM internal.feed WHERE controller = ?", [controller])
        append(connection, "feed", cls.model_fields, rows)
