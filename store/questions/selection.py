"""The part of the store that a question is about, as SQL and as feeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from store.errors import NothingKnownError
from store.questions.asking import Context, choose, unknown
from store.reading.snapshot import Feed, Snapshot


class Sql(NamedTuple):
    """A piece of a query, with its parameters."""

    text: str
    parameters: Sequence[Any] = ()

    def also(self, text: str, *parameters: Any) -> "Sql":
        return Sql(f"{self.text} AND ({text})", [*self.parameters, *parameters])

    def over(self, table: str) -> "Sql":
        """This condition as a FROM and WHERE clause."""
        return Sql(f"{table} WHERE {self.text}", self.parameters)


EVERYTHING = Sql("true")


@dataclass(frozen=True)
class Selection:
    where: Sql
    feeds: list[Feed]
    kind: str | None = None


def select(context: Context, controller: str = "", site: str = "", kind: str = "") -> Selection:
    snapshot = context.snapshot
    where, feeds = EVERYTHING, snapshot.feeds
    if kind:
        kind = choose("kind", kind, snapshot.kinds)
    if not feeds:
        raise NothingKnownError("Not collected: no poll has been stored yet. Run `yesternet collect --once`.")
    if controller:
        controller = choose("controller", controller, {feed.controller for feed in feeds})
        where = where.also("controller = ?", controller)
        feeds = [feed for feed in feeds if feed.controller == controller]
    if site:
        places = _sites_called(snapshot, site, controller)
        matches = " OR ".join(["controller = ? AND site = ?"] * len(places))
        where = where.also(matches, *(part for place in places for part in place))
        feeds = [feed for feed in feeds if (feed.controller, feed.site) in places]
    if kind:
        where = where.also("kind = ?", kind)
        feeds = [feed for feed in feeds if feed.kind == kind]
    return Selection(where, feeds, kind or None)


def _sites_called(snapshot: Snapshot, site: str, controller: str) -> set[tuple[str, str]]:
    names = {place: name for place, name in snapshot.site_names.items() if controller in ("", place[0])}
    # The key comes first, so that it can tell apart sites whose names are alike.
    places = {place for place in names if place[1] == site} or {
        place for place, name in names.items() if site.casefold() in (name.casefold(), place[1].casefold())
    }
    if not places:
        raise unknown("site", site, names.values())
    return places


def page(
    snapshot: Snapshot, columns: str, source: Sql, order: Sql, limit: int, offset: int
) -> tuple[list[tuple[Any, ...]], int]:
    """Some rows of a FROM and WHERE clause, and how many there are in all."""
    rows = snapshot.rows(
        f"SELECT {columns} FROM {source.text} ORDER BY {order.text} LIMIT {limit:d} OFFSET {offset:d}",
        [*source.parameters, *order.parameters],
    )
    if len(rows) < limit and (rows or not offset):
        return rows, offset + len(rows)
    [(total,)] = snapshot.rows(f"SELECT count(*) FROM {source.text}", source.parameters)
    return rows, total
