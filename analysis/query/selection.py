"""The part of the store that a question is about, as SQL and as feeds."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from analysis.answers.question import Context
from analysis.query.sql import EVERYTHING, Source, Sql
from analysis.text.letter_case import fold
from analysis.text.phrases import choose, commas, unknown
from store.catalogue import SITE
from store.errors import NothingKnownError
from store.reading.snapshot import FeedStatus, Snapshot


@dataclass(frozen=True)
class Selection:
    # For tables of things and changes.
    where: Sql
    # For tables of polls and gaps.
    feed_where: Sql
    feeds: list[FeedStatus]
    kinds: tuple[str, ...] = ()

    def about(self, kinds: Collection[str]) -> Selection:
        """With only the feeds that an answer rests on, so that its notes are about no others."""
        return replace(
            self,
            feed_where=self.feed_where.and_in("kind", kinds),
            feeds=[feed for feed in self.feeds if feed.kind in kinds],
        )


def select(context: Context, controller: str = "", site: str = "", kind: str = "") -> Selection:
    """`controller` and `kind` may be several, with commas."""
    snapshot = context.snapshot
    where, feeds = EVERYTHING, snapshot.feeds
    kinds = tuple(dict.fromkeys(choose("kind", name, snapshot.kinds) for name in commas(kind)))
    if kinds:
        where = where.and_in("kind", kinds)
    if not feeds:
        raise NothingKnownError("Not collected: no poll has been stored yet. Run `yesternet collect --once`.")
    names = []
    if controller:
        known = {feed.controller for feed in feeds}
        names = [choose("controller", name, known) for name in commas(controller) or [controller]]
        where = where.and_in("controller", names)
        feeds = [feed for feed in feeds if feed.controller in names]
    elif snapshot.same_as:
        # A second history of a controller would count everything twice, so it has to be asked for by name.
        where = where.and_("controller NOT IN ?", list(snapshot.same_as))
        feeds = [feed for feed in feeds if feed.controller not in snapshot.same_as]
    if kinds:
        others, feeds = feeds, [feed for feed in feeds if feed.kind in kinds]
        if not feeds:
            offered = sorted({feed.kind for feed in others if feed.things and feed.kind in snapshot.kinds})
            raise NothingKnownError(
                f"Not collected: {', '.join(names) or 'this store'} has no kind {' or '.join(kinds)}. "
                f"It has: {', '.join(offered) or 'none yet'}."
            )
    if not site:
        return Selection(where, where, feeds, kinds)
    places = _sites_called(snapshot, site, names or list(snapshot.controller_types.keys() - snapshot.same_as.keys()))
    parameters = [part for place in places for part in place]
    inside = " OR ".join(["controller = ? AND site = ?"] * len(places))
    # A site's own row belongs to its controller, and has the site as its key.
    itself = " OR ".join([f"controller = ? AND kind = '{SITE}' AND key = ?"] * len(places))
    owners = {owner for owner, _ in places}
    feeds = [
        feed
        for feed in feeds
        if feed[:2] in places or (feed.kind == SITE and SITE in kinds and feed.controller in owners)
    ]
    things = where.and_(f"{inside} OR {itself}", *parameters, *parameters)
    return Selection(things, where.and_(inside, *parameters), feeds, kinds)


def select_collected(context: Context, controller: str, site: str, at: datetime | None) -> Selection:
    """For advice, which is no use on a controller that had left the config by then, unless it is asked for by name."""
    selection = select(context, controller, site)
    gone = [name for name, since in context.snapshot.retired.items() if since < (at or context.now)]
    feeds = [feed for feed in selection.feeds if feed.controller not in gone]
    if controller or not (gone and feeds):
        return selection
    return Selection(
        selection.where.and_("controller NOT IN ?", gone), selection.feed_where.and_("controller NOT IN ?", gone), feeds
    )


def _sites_called(snapshot: Snapshot, site: str, controllers: list[str]) -> set[tuple[str, str]]:
    every = {(feed.controller, feed.site): feed.site for feed in snapshot.feeds if feed.site} | snapshot.site_names
    names = {place: name for place, name in every.items() if not controllers or place[0] in controllers}
    # The key comes first, so that it can tell apart sites whose names are alike.
    places = {place for place in names if place[1] == site} or {
        place for place, name in names.items() if fold(site) in (fold(name), fold(place[1]))
    }
    if not places:
        raise unknown("site", site, names.values())
    return places


def page(
    snapshot: Snapshot, columns: str, source: Source, order: Sql, limit: int, offset: int, *, is_costly: bool = False
) -> tuple[list[tuple[Any, ...]], int]:
    """Some rows of a FROM and WHERE clause, and how many there are in all. A costly one is counted in the same pass."""
    rows = snapshot.rows(
        f"SELECT {columns}{', count(*) OVER ()' * is_costly} FROM {source.text} "
        f"ORDER BY {order.text} LIMIT {limit:d} OFFSET {offset:d}",
        [*source.parameters, *order.parameters],
    )
    if is_costly and rows:
        return [row[:-1] for row in rows], rows[0][-1]
    if len(rows) < limit and (rows or not offset):
        return rows, offset + len(rows)
    [(total,)] = snapshot.rows(f"SELECT count(*) FROM {source.text}", source.parameters)
    return rows, total
