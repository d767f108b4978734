"""One published state of the store. It never changes, so what is learnt about it can be kept."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from store.catalogue import SITE, Kind
from store.errors import StoreError, is_damage

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class FeedStatus(NamedTuple):
    controller: str
    site: str
    kind: str
    status: str
    error: str | None
    things: int
    interval_seconds: float
    last_attempt_at: datetime
    first_good_at: datetime | None
    last_good_at: datetime | None
    retired_at: datetime | None
    # Rows of the last good poll that had no identifier.
    passed_over: int = 0


class Snapshot:
    """Safe to share between threads. Its file is released when the last reference to it goes."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._connection = connection
        self._names: dict[frozenset[str], dict[tuple[str, str], str]] = {}

    def cursor(self) -> DuckDBPyConnection:
        return self._connection.cursor()

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        # It is loaded by now.
        import duckdb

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
        """By controller and any key that a thing has had. Where two things have had one key, the present one's."""
        if kinds not in self._names:
            query = (
                "SELECT controller, key, name FROM internal.any_key WHERE kind IN ? AND name <> key "
                "ORDER BY entity_id IN (SELECT entity_id FROM internal.entity)"
            )
            self._names[kinds] = {(controller, key): name for controller, key, name in self.rows(query, [list(kinds)])}
        return self._names[kinds]

    @cached_property
    def sizes(self) -> Counter[str]:
        """How many things there are of each kind."""
        sizes = Counter[str]()
        for feed in self.feeds:
            sizes[feed.kind] += feed.things
        return sizes

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """In the order declared, which is the order in which answers list them."""
        declarations = self.rows("SELECT kind, declaration FROM internal.catalogue")
        return {name: Kind.from_json(declaration) for name, declaration in declarations}

    @cached_property
    def macros(self) -> set[str]:
        """Every `<view>_at`. Listing them takes longer than most questions, so try what is at hand first."""
        query = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'table_macro' AND NOT internal"
        return {name for (name,) in self.rows(query)}

    @cached_property
    def feeds(self) -> list[FeedStatus]:
        """Where history is limited, it begins no earlier than what is kept."""
        feed_table = "(SELECT *, coalesce((memory->>'passed_over')::BIGINT, 0) AS passed_over FROM internal.feed)"
        query = f"SELECT {', '.join(FeedStatus._fields)} FROM {feed_table}"
        feeds = [FeedStatus(*row) for row in self.rows(query)]
        if kept := self.kept_from:
            return [feed._replace(first_good_at=feed.first_good_at and max(feed.first_good_at, kept)) for feed in feeds]
        return feeds

    @cached_property
    def kept_from(self) -> datetime | None:
        return next((at for (at,) in self.rows("SELECT done_to FROM internal.upkeep WHERE job = 'history'")), None)

    @cached_property
    def last_gap_ended_at(self) -> datetime | None:
        latest: datetime | None = self.rows("SELECT max(ended_at) FROM internal.gap")[0][0]
        return latest

    @cached_property
    def last_good_at(self) -> dict[tuple[str, ...], datetime]:
        """By controller, site and kind."""
        return {feed[:3]: feed.last_good_at for feed in self.feeds if feed.last_good_at}

    @cached_property
    def site_names(self) -> dict[tuple[str, str], str]:
        """By controller and site key."""
        sites = self.rows("SELECT controller, key, name FROM internal.identity WHERE kind = ?", [SITE])
        return {(controller, key): name for controller, key, name in sites}

    @cached_property
    def controller_types(self) -> dict[str, str]:
        """Each controller's type."""
        return {row[0]: row[1] for row in self._controllers}

    @cached_property
    def address_groups(self) -> dict[str, str | None]:
        """By controller. Addresses mean the same only within a group; None is a group too."""
        return {row[0]: row[2] for row in self._controllers}

    @cached_property
    def retired(self) -> dict[str, datetime]:
        """The controllers that are no longer collected, and since when."""
        return {row[0]: row[3] for row in self._controllers if row[3]}

    @cached_property
    def same_as(self) -> dict[str, str]:
        """The second histories of controllers, each with the name under which its controller is counted."""
        return {row[0]: row[4] for row in self._controllers if row[4]}

    @cached_property
    def _controllers(self) -> list[tuple[Any, ...]]:
        return self.rows("SELECT controller, type, address_group, retired_at, same_as FROM internal.controller")
