"""The part of the store that a question is about, as SQL and as feeds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from store.catalogue import SITE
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


def among(column: str, values: Sequence[str | int], sql_type: str) -> Sql:
    # A short list is a plain filter; a long one is quicker to load as JSON and join.
    if len(values) < 200:
        return Sql(f"{column} IN ?", [values])
    return Sql(f"{column} IN (SELECT unnest(?::JSON::{sql_type}[]))", [json.dumps(values)])


@dataclass(frozen=True)
class Selection:
    # For tables of things and changes.
    where: Sql
    # For tables of polls and gaps.
    feed_where: Sql
    feeds: list[Feed]
    kind: str | None = None


def select(context: Context, controller: str = "", site: str = "", kind: str = "") -> Selection:
    snapshot = context.snapshot
    where, feeds = EVERYTHING, snapshot.feeds
    if kind:
        kind = choose("kind", kind, snapshot.kinds)
        where = where.also("kind = ?", kind)
    if not feeds:
        raise NothingKnownError("Not collected: no poll has been stored yet. Run `yesternet collect --once`.")
    if controller:
        controller = choose("controller", controller, {feed.controller for feed in feeds})
        where = where.also("controller = ?", controller)
    if controller or kind:
        feeds = [feed for feed in feeds if controller in ("", feed.controller) and kind in ("", feed.kind)]
    if not site:
        return Selection(where, where, feeds, kind or None)
    places = _sites_called(snapshot, site, controller)
    parameters = [part for place in places for part in place]
    inside = " OR ".join(["controller = ? AND site = ?"] * len(places))
    # A site's own row belongs to its controller, and has the site as its key.
    itself = " OR ".join([f"controller = ? AND kind = '{SITE}' AND key = ?"] * len(places))
    owners = {owner for owner, _ in places}
    feeds = [feed for feed in feeds if feed[:2] in places or (kind == SITE and feed.controller in owners)]
    things = where.also(f"{inside} OR {itself}", *parameters, *parameters)
    return Selection(things, where.also(inside, *parameters), feeds, kind or None)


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
