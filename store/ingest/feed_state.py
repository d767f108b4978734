"""The standing of a feed, which is one kind in one site: how fresh it is, and what the next poll must remember."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Self

from duckdb import DuckDBPyConnection
from pydantic import BaseModel, ConfigDict, Field

from store.ingest.batch import SiteAndKind
from store.ingest.listing import UNIDENTIFIED, Listing, Status
from store.table_rows import append

# A feed's state is stored as JSON in the column `memory`, and its keys are part of the store's format.
# These fields are stored under another key than their name.
_STORED_KEYS = {
    "named_attributes": "selection",
    "last_read": "latest",
    "unread_keys": "unread",
    "junk_row_count": "passed_over",
    "keys_behind_junk": "behind_junk",
}
_STORED_AS_JSON = ConfigDict(
    alias_generator=lambda name: _STORED_KEYS.get(name, name), validate_by_name=True, serialize_by_alias=True
)


class LastRead(BaseModel):
    """The circumstances in which an entity was last read."""

    model_config = _STORED_AS_JSON

    at: datetime
    # The version of the controller's software.
    version: str | None
    # As in `ComparisonRules`.
    named_attributes: frozenset[str]


class FeedState(BaseModel):
    """What the store remembers of a feed's earlier listings, in order to judge the next one.

    A listing is "believed" when it is stored. One that has suddenly shrunk is "doubted" until the next poll agrees.
    An "unread" row has a key but could not be read, and a "junk" row has no usable key.
    """

    model_config = _STORED_AS_JSON

    # The last listing that was believed. The first such listing is the baseline.
    last_read: LastRead | None = None
    # By key: the entities that partial listings have left out, and that were therefore last read earlier.
    overdue: dict[str, LastRead] = {}
    # The last poll that could not have overlooked anything.
    complete_at: datetime | None = None
    # The keys of the rows that the baseline could not read. They are not new when they become readable.
    unread_at_baseline: list[str] = []
    # What was wrong with the last listing, the rows that it could not read, and how many had no usable key.
    error: str | None = None
    unread_keys: set[str] = set()
    junk_row_count: int = 0
    # The keys that the last listing left out, and that one of its junk rows may have stood for.
    keys_behind_junk: set[str] = set()
    # Whether the last listing was the first to leave out an entity whose removal waits for another listing.
    awaits_confirmation: bool = False
    # When the controller's version, or the attributes that are kept, last changed.
    steady_since: datetime | None = None
    # The number of rows that each list had when it was last believed, by the list's name.
    sizes: dict[str, int] = {}
    # The names of those lists that come and go, as in `Listing.inner_sizes`.
    inner_lists: set[str] = set()
    # The sizes that the last poll gave for lists that had suddenly shrunk.
    doubted_sizes: dict[str, int] = {}
    # By key: the time ("@") and the running totals of an entity's previous sample, as in {"@": 1.8e9, "rx_bytes": 512}.
    totals: dict[str, dict[str, float | int]] = {}
    # As in `Listing`.
    cursor: str | None = None
    learned: str | None = None

    def sizes_in(self, listing: Listing) -> dict[str, int]:
        """Return the size of each of a listing's lists, by name.

        A listing may be merged from several of the controller's lists, each with its own size. A plain one has only
        {"rows": 12}.
        """
        sizes = {}
        if not listing.problems.messages:
            # Inner lists come and go with an owner, as a policy's rules do. If a listing without problems no longer has
            # one, it counts as empty.
            sizes = dict.fromkeys(self.inner_lists, 0)
        if listing.sizes:
            sizes |= listing.sizes
        else:
            sizes["rows"] = len(listing.entities) + len(_identified_unread_keys(listing))
        return sizes | listing.inner_sizes

    def has_new_damage(self, listing: Listing) -> bool:
        """Return whether the listing has a bad row that the last one lacked."""
        newly_unread = _identified_unread_keys(listing) - self.unread_keys
        return bool(newly_unread) or len(listing.problems.junk_rows) > self.junk_row_count

    def has_first_read_of_a_list(self, listing: Listing) -> bool:
        """Return whether the listing was merged from a list that has never been read before."""
        return any(name not in self.sizes for name in listing.sizes)

    def was_there_at_baseline(self, key: str, listing: Listing) -> bool:
        """Return whether an entity that is new to the store may only have been out of sight until now."""
        if self.has_first_read_of_a_list(listing) or key in self.unread_at_baseline:
            return True
        # If fewer rows lack a key now than at the baseline (the feed's first listing), this may be one of those.
        return self.unread_at_baseline.count(UNIDENTIFIED) > _count_unread_rows(listing)[UNIDENTIFIED]

    def last_seen_whole_at(self, listing: Listing, *, is_in_unread_part: bool) -> datetime | None:
        """Return the time of the last poll that would have shown an entity that is new in this listing.

        `is_in_unread_part` is whether the new entity belongs to a part of the list that could not be read.
        """
        # If the last listing had just the same problems, they still hide whatever they hid. So the new entity was not
        # behind them, and that listing would have shown it. Otherwise only a poll without problems counts.
        had_problems = bool(self.error or self.junk_row_count)
        has_same_problems = self.error == listing.error and self.junk_row_count <= len(listing.problems.junk_rows)
        if self.last_read and had_problems and has_same_problems and not is_in_unread_part:
            return self.last_read.at
        return self.complete_at

    def remember(self, listing: Listing, this_read: LastRead, overlooked_keys: set[str]) -> None:
        """Take note of a listing that has been believed, and of the stored entities that it may have overlooked."""
        previous = self.last_read
        unread_rows = _count_unread_rows(listing)
        # Rows that the first listing could not read are tracked until they can be, so that they are not then new.
        if previous is None:
            self.unread_at_baseline = list(unread_rows.elements())
        else:
            still_unread = Counter(self.unread_at_baseline) & unread_rows
            self.unread_at_baseline = list(still_unread.elements())
            # Each overlooked entity keeps the last read that did show it.
            self.overdue = {key: self.overdue.get(key, previous) for key in overlooked_keys}
            if previous.version != this_read.version or previous.named_attributes != this_read.named_attributes:
                self.steady_since = this_read.at
        is_complete = not (listing.error or listing.problems.junk_rows or overlooked_keys)
        if previous is None or is_complete:
            self.complete_at = this_read.at

        self.last_read = this_read
        self.error = listing.error
        self.unread_keys = set(listing.problems.unread_keys)
        self.junk_row_count = len(listing.problems.junk_rows)
        self.sizes |= self.sizes_in(listing)
        # Inner lists come and go with an owner, as a policy's rules do. An empty one is no longer watched.
        self.inner_lists = {name for name in self.inner_lists | listing.inner_sizes.keys() if self.sizes[name] > 0}
        self.cursor = listing.cursor or self.cursor
        self.learned = listing.learned or self.learned

    def move_back(self, later_than: datetime, by: timedelta) -> None:
        """Correct for a clock that was ahead: the times of reads after `later_than` move back by `by`."""
        for read in (self.last_read, *self.overdue.values()):
            if read and read.at > later_than:
                read.at -= by
        if self.complete_at and self.complete_at > later_than:
            self.complete_at -= by
        if self.steady_since and self.steady_since > later_than:
            self.steady_since -= by
        # Rates over a misdated stretch would be wrong, so counting starts afresh.
        self.totals = {}


def _identified_unread_keys(listing: Listing) -> set[str]:
    """Return the keys of the rows that could be identified, but not read."""
    return set(listing.problems.unread_keys) - {UNIDENTIFIED}


def _count_unread_rows(listing: Listing) -> Counter[str]:
    """Return how many rows of each key could not be read. Junk rows count under `UNIDENTIFIED`."""
    counts = Counter(listing.problems.unread_keys)
    counts[UNIDENTIFIED] += len(listing.problems.junk_rows)
    return counts


class FeedRecord(BaseModel):
    """A row of the table internal.feed. Its fields are the table's columns."""

    controller: str
    site: str
    kind: str
    interval_seconds: float
    # Of the last attempt.
    status: Status = "failed"
    error: str | None = None
    # The number of current entities.
    things: int = 0
    last_attempt_at: datetime
    first_good_at: datetime | None = None
    last_good_at: datetime | None = None
    # When its site was removed.
    retired_at: datetime | None = None
    memory: FeedState = Field(default_factory=FeedState)

    @classmethod
    def load(cls, connection: DuckDBPyConnection, controller: str) -> dict[SiteAndKind, Self]:
        """Return a controller's feeds, by site and kind."""
        columns = list(cls.model_fields)
        rows = connection.execute(
            f"SELECT {', '.join(columns)} FROM internal.feed WHERE controller = ?", [controller]
        ).fetchall()
        feeds = {}
        for row in rows:
            values = dict(zip(columns, row, strict=True))
            # `memory` is what the next poll must know of earlier ones, and is stored as JSON.
            values["memory"] = FeedState.model_validate_json(values["memory"])
            feed = cls.model_validate(values)
            feeds[feed.site, feed.kind] = feed
        return feeds

    @classmethod
    def save(cls, connection: DuckDBPyConnection, controller: str, feeds: list[Self]) -> None:
        """Replace all of a controller's feeds with these."""
        rows = []
        for feed in feeds:
            values = dict(feed)
            values["memory"] = feed.memory.model_dump_json()
            rows.append(list(values.values()))
        connection.execute("DELETE FROM internal.feed WHERE controller = ?", [controller])
        append(connection, "feed", cls.model_fields, rows)
