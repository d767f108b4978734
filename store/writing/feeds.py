"""The standing of one kind in one site: how fresh it is, and what the next poll must remember."""

from datetime import datetime, timedelta
from typing import Self

from duckdb import DuckDBPyConnection
from pydantic import BaseModel, Field

from store.writing.batch import UNIDENTIFIED, Listing, Status
from store.writing.rows import append


class Sighting(BaseModel):
    """The circumstances in which a thing was last read."""

    at: datetime
    version: str | None
    selection: frozenset[str]


class Memory(BaseModel):
    latest: Sighting | None = None
    # Things that partial listings have left out, and so were last read earlier than `latest`.
    overdue: dict[str, Sighting] = {}
    # The last poll that could not have overlooked anything.
    complete_at: datetime | None = None
    # Rows that the baseline could not read. They are not new when they become readable.
    unread_at_baseline: list[str] = []
    sizes: dict[str, int] = {}
    doubted: set[str] = set()
    # By key: the time and the running totals of the previous sample.
    totals: dict[str, dict[str, float | int]] = {}
    cursor: str | None = None

    def doubts(self, listing: Listing) -> bool:
        """Whether a list that had rows has just come back empty, as from a controller that is restarting."""
        emptied = {part for part, size in _sizes(listing).items() if size == 0 and self.sizes.get(part)}
        is_doubted = bool(emptied - self.doubted) and not listing.trusts_empty
        self.doubted = emptied if is_doubted else set()
        return is_doubted

    def is_first_of_a_part(self, listing: Listing) -> bool:
        return not listing.sizes.keys() <= self.sizes.keys()

    def was_there_at_baseline(self, key: str, listing: Listing) -> bool:
        """Whether a thing that is new to the store may only have been out of sight until now."""
        owed = self.unread_at_baseline
        return (
            self.is_first_of_a_part(listing)
            or key in owed
            or owed.count(UNIDENTIFIED) > listing.unread.count(UNIDENTIFIED)
        )

    def advance(self, listing: Listing, sighting: Sighting, left_out: set[str]) -> None:
        if self.latest is None:
            self.unread_at_baseline = listing.unread
        else:
            still_unread = set(self.unread_at_baseline)
            self.unread_at_baseline = [key for key in listing.unread if key in still_unread]
            self.overdue = {key: self.overdue.get(key, self.latest) for key in left_out}
        if self.latest is None or not (listing.unread or left_out):
            self.complete_at = sighting.at
        self.latest = sighting
        self.sizes |= _sizes(listing)
        self.cursor = listing.cursor or self.cursor

    def move_back(self, later_than: datetime, by: timedelta) -> None:
        for sighting in (self.latest, *self.overdue.values()):
            if sighting and sighting.at > later_than:
                sighting.at -= by
        if self.complete_at and self.complete_at > later_than:
            self.complete_at -= by
        # Rates over a misdated stretch would be wrong, so counting starts afresh.
        self.totals = {}


def _sizes(listing: Listing) -> dict[str, int]:
    return (listing.sizes or {"rows": len(listing.entities) + len(listing.unread)}) | listing.inner_sizes


class Feed(BaseModel):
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
    memory: Memory = Field(default_factory=Memory)

    @classmethod
    def load(cls, connection: DuckDBPyConnection, controller: str) -> dict[tuple[str, str], Self]:
        """A controller's feeds, by site and kind."""
        columns = list(cls.model_fields)
        rows = connection.execute(
            f"SELECT {', '.join(columns)} FROM internal.feed WHERE controller = ?", [controller]
        ).fetchall()
        stored = (dict(zip(columns, row, strict=True)) for row in rows)
        feeds = (cls.model_validate(row | {"memory": Memory.model_validate_json(row["memory"])}) for row in stored)
        return {(feed.site, feed.kind): feed for feed in feeds}

    @classmethod
    def save(cls, connection: DuckDBPyConnection, controller: str, feeds: list[Self]) -> None:
        rows = [[*(dict(feed) | {"memory": feed.memory.model_dump_json()}).values()] for feed in feeds]
        connection.execute("DELETE FROM internal.feed WHERE controller = ?", [controller])
        append(connection, "feed", cls.model_fields, rows)
