"""A snapshot is one published state of the store. It never changes, so what is read from it can be cached."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

# Importing DuckDB takes as long as the rest of a server's start, and listing tools needs none of it.
lazy import duckdb

from store.catalogue import SITE, Kind
from store.errors import StoreError, is_damage


class SiteKey(NamedTuple):
    """Identifies one site of one controller. A site of "" stands for the whole controller."""

    controller: str
    site: str


class FeedKey(NamedTuple):
    """Identifies a feed: one kind, in one site of one controller."""

    controller: str
    site: str
    kind: str


class FeedStatus(NamedTuple):
    """How the polling of one feed stands. The view `feed` describes each field."""

    controller: str
    site: str
    kind: str
    status: str
    error: str | None
    # How many entities the last good poll listed.
    things: int
    interval_seconds: float
    last_attempt_at: datetime
    first_good_at: datetime | None
    last_good_at: datetime | None
    retired_at: datetime | None
    # How many rows of the last good poll had no identifier.
    passed_over: int = 0

    @property
    def site_key(self) -> SiteKey:
        """The feed's controller and site."""
        return SiteKey(self.controller, self.site)

    @property
    def key(self) -> FeedKey:
        """The feed's controller, site and kind."""
        return FeedKey(self.controller, self.site, self.kind)


class StoredController(NamedTuple):
    """What the store knows about a controller that has been polled."""

    name: str
    # The vendor's product, such as "unifi".
    type: str
    # IP addresses mean the same only among controllers of one group. None is a group too.
    address_group: str | None
    # When it was found missing from the config; None while it is collected.
    retired_at: datetime | None
    # If the same controller is also stored under another name, and is counted there: that name.
    same_as: str | None


class Snapshot:
    """A read-only connection to one published file, with the facts that most questions need.

    It is safe to share between threads. Its file is released when the last reference to it goes.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._names_by_kinds: dict[frozenset[str], dict[tuple[str, str], str]] = {}

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """Return a new cursor, for use by one thread."""
        return self._connection.cursor()

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        """Run a query and return all its rows. A lack of memory or a damaged file raises StoreError."""
        try:
            with self.cursor() as cursor:
                return cursor.execute(query, parameters).fetchall()
        except duckdb.OutOfMemoryException:
            raise StoreError("That needs too much memory. Ask about a shorter time, or fewer things.") from None
        except duckdb.Error as error:
            if not is_damage(error):
                raise
            raise StoreError("The snapshot is damaged. The collector's next publish replaces it.") from None

    def names(self, kinds: frozenset[str]) -> dict[tuple[str, str], str]:
        """Return the names of the entities of these kinds, by controller and by any key that they have had.

        Where two entities have had the same key, the name is that of the one that still exists.

        For example: {("home", "00:1a:2b:3c:4d:5e"): "Office Switch"}. An entity whose name is its key is left out.
        """
        if kinds not in self._names_by_kinds:
            # Entities that still exist come last, so they overwrite the others.
            rows = self.rows(
                "SELECT controller, key, name FROM internal.any_key WHERE kind IN ? AND name <> key "
                "ORDER BY entity_id IN (SELECT entity_id FROM internal.entity)",
                [list(kinds)],
            )
            self._names_by_kinds[kinds] = {(controller, key): name for controller, key, name in rows}
        return self._names_by_kinds[kinds]

    @cached_property
    def entity_counts(self) -> Counter[str]:
        """How many entities there are of each kind."""
        sizes = Counter[str]()
        for feed in self.feeds:
            sizes[feed.kind] += feed.things
        return sizes

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Every kind by its name, in the order declared, which is the order in which answers list them."""
        declarations = self.rows("SELECT kind, declaration FROM internal.catalogue")
        return {name: Kind.from_json(declaration) for name, declaration in declarations}

    @cached_property
    def macros(self) -> set[str]:
        """The name of every `<view>_at` macro. Listing them takes longer than most questions, so try `kinds` first."""
        query = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'table_macro' AND NOT internal"
        return {name for (name,) in self.rows(query)}

    @cached_property
    def feeds(self) -> list[FeedStatus]:
        """The status of every feed. Where old history has been deleted, `first_good_at` is when the rest begins."""
        # `passed_over` counts the junk rows of the last good poll. It has no column, but is in the JSON `memory`.
        feed_table = "(SELECT *, coalesce((memory->>'passed_over')::BIGINT, 0) AS passed_over FROM internal.feed)"
        feeds = []
        for row in self.rows(f"SELECT {', '.join(FeedStatus._fields)} FROM {feed_table}"):
            feed = FeedStatus(*row)
            if self.kept_from and feed.first_good_at:
                feed = feed._replace(first_good_at=max(feed.first_good_at, self.kept_from))
            feeds.append(feed)
        return feeds

    @cached_property
    def kept_from(self) -> datetime | None:
        """The time before which history has been deleted, or None if all of it is kept."""
        return self._latest_time("SELECT max(done_to) FROM internal.upkeep WHERE job = 'history'")

    @cached_property
    def last_gap_ended_at(self) -> datetime | None:
        """When the most recent gap in polling ended, or None if there has been no gap."""
        return self._latest_time("SELECT max(ended_at) FROM internal.gap")

    @cached_property
    def last_good_at(self) -> dict[tuple[str, ...], datetime]:
        """The time of each feed's last good poll, by controller, site and kind."""
        return {feed.key: feed.last_good_at for feed in self.feeds if feed.last_good_at}

    @cached_property
    def site_names(self) -> dict[tuple[str, str], str]:
        """The name of each site, by controller and site key."""
        sites = self.rows("SELECT controller, key, name FROM internal.identity WHERE kind = ?", [SITE])
        return {SiteKey(controller, key): name for controller, key, name in sites}

    @cached_property
    def controllers(self) -> list[StoredController]:
        """Every controller that has been polled."""
        rows = self.rows("SELECT controller, type, address_group, retired_at, same_as FROM internal.controller")
        return [StoredController(*row) for row in rows]

    @cached_property
    def controller_types(self) -> dict[str, str]:
        """Each controller's type, by its name."""
        return {controller.name: controller.type for controller in self.controllers}

    @cached_property
    def address_groups(self) -> dict[str, str | None]:
        """Each controller's address group, by its name."""
        return {controller.name: controller.address_group for controller in self.controllers}

    @cached_property
    def retired_controllers(self) -> dict[str, datetime]:
        """The controllers that are no longer collected, and since when."""
        return {controller.name: controller.retired_at for controller in self.controllers if controller.retired_at}

    @cached_property
    def same_as(self) -> dict[str, str]:
        """The controllers that are stored twice: each second name, with the name under which it is counted."""
        return {controller.name: controller.same_as for controller in self.controllers if controller.same_as}

    def _latest_time(self, query: str) -> datetime | None:
        """Return the one value of a `SELECT max(<time>)` query."""
        rows: list[tuple[datetime | None]] = self.rows(query)
        [(latest,)] = rows
        return latest
