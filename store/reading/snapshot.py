"""One published state of the store. It never changes, so what is learnt about it can be kept."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from store.catalogue import SITE, Kind

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Feed(NamedTuple):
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


class Snapshot:
    """Safe to share between threads. Its file is released when the last reference to it goes."""

    def __init__(self, connection: "DuckDBPyConnection") -> None:
        self._connection = connection

    def cursor(self) -> "DuckDBPyConnection":
        return self._connection.cursor()

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        with self.cursor() as cursor:
            return cursor.execute(query, parameters).fetchall()

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """In the order declared, which is the order in which answers list them."""
        declarations = self.rows("SELECT kind, declaration FROM internal.catalogue")
        return {name: Kind.from_json(declaration) for name, declaration in declarations}

    @cached_property
    def feeds(self) -> list[Feed]:
        return [Feed(*row) for row in self.rows(f"SELECT {', '.join(Feed._fields)} FROM internal.feed")]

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
    def products(self) -> dict[str, str]:
        """Each controller's type."""
        return dict(self.rows("SELECT controller, type FROM internal.controller"))

    @cached_property
    def address_groups(self) -> dict[str, str | None]:
        """By controller. Addresses mean the same only within a group; None is a group too."""
        return dict(self.rows("SELECT controller, address_group FROM internal.controller"))
