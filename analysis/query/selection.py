"""The part of the store that the `controller`, `site` and `kind` arguments select, as SQL and as feeds."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from analysis.answers.context import Context
from analysis.query.sql_builder import EVERYTHING, Sql, or_
from analysis.text.choices import choose, split_commas, split_names, unknown_choice_error
from analysis.text.letter_case import fold
from store.catalogue import SITE
from store.errors import NothingKnownError
from store.reading.snapshot import FeedStatus, SiteKey, Snapshot


@dataclass(frozen=True)
class Selection:
    """The controllers, sites and kinds that a question is about."""

    # A condition for the tables of entities and changes.
    where: Sql
    # A condition for the tables of polls, gaps and events. `where` also matches the entity that is a selected site
    # itself, by its key, which this does not.
    feed_where: Sql
    # The status of each selected feed, which is one kind in one site of one controller.
    feeds: list[FeedStatus]
    # The kinds that were asked for by name. Empty is all.
    kinds: tuple[str, ...] = ()

    def with_feeds_of(self, kinds: Collection[str]) -> Selection:
        """Return this selection with the feeds of only these kinds, so that an answer's notes are about no others."""
        return replace(
            self,
            feed_where=self.feed_where.and_in("kind", kinds),
            feeds=[feed for feed in self.feeds if feed.kind in kinds],
        )


def select(context: Context, controller: str = "", site: str = "", kind: str = "") -> Selection:
    """Return what these arguments select. A blank one is all, and each may be a list with commas.

    Raises an error for a name that the store does not have, or if none of it has been collected.
    """
    snapshot = context.snapshot
    kinds = tuple(dict.fromkeys(choose("kind", name, snapshot.kinds) for name in split_commas(kind)))
    if not snapshot.feeds:
        raise NothingKnownError("Not collected: no poll has been stored yet. Run `yesternet collect --once`.")
    controllers = _controllers_called(snapshot, controller)

    selection = _select_controllers(snapshot, controllers)
    if kinds:
        selection = _narrow_to_kinds(snapshot, selection, kinds, controllers)
    if site:
        # One name may mean a site in each of several controllers.
        sites = {*named for named in sites_by_name(context, controller, site).values()}
        selection = _narrow_to_sites(selection, sites)
    return selection


def select_without_retired(context: Context, controller: str, site: str, at: datetime | None) -> Selection:
    """Return what `select` does, without the controllers that had left the config by that time.

    Advice about those is of no use. They stay if controllers are asked for by name, or if there are no others.
    """
    selection = select(context, controller, site)
    retired = [name for name, since in context.snapshot.retired_controllers.items() if since < (at or context.now)]
    feeds = [feed for feed in selection.feeds if feed.controller not in retired]
    if controller or not retired or not feeds:
        return selection
    is_not_retired = t"controller NOT IN {retired}"
    return Selection(selection.where.and_(is_not_retired), selection.feed_where.and_(is_not_retired), feeds)


def _controllers_called(snapshot: Snapshot, argument: str) -> list[str]:
    """Return the stored names of the controllers that the argument lists."""
    if not argument:
        return []
    known = {feed.controller for feed in snapshot.feeds}
    # An argument of nothing but commas is reported as an unknown name.
    names = split_commas(argument) or [argument]
    return [choose("controller", name, known) for name in names]


def _select_controllers(snapshot: Snapshot, controllers: list[str]) -> Selection:
    """Return all that these controllers have or, if none is named, all that every controller has."""
    where = EVERYTHING
    feeds = snapshot.feeds
    if controllers:
        where = where.and_in("controller", controllers)
        feeds = [feed for feed in feeds if feed.controller in controllers]
    elif snapshot.same_as:
        # `same_as` is keyed by the second names of controllers that are stored twice. Those would count everything
        # twice, so they have to be asked for by name.
        where = where.and_(t"controller NOT IN {list(snapshot.same_as)}")
        feeds = [feed for feed in feeds if feed.controller not in snapshot.same_as]
    # One condition serves both for entities and changes, and for polls, gaps and events.
    return Selection(where, where, feeds)


def _narrow_to_kinds(
    snapshot: Snapshot, selection: Selection, kinds: tuple[str, ...], controllers: list[str]
) -> Selection:
    """Return the part of a selection that is of these kinds. If it has none, raise an error that says what it has.

    `controllers` are those that were named, for the error message only.
    """
    feeds = [feed for feed in selection.feeds if feed.kind in kinds]
    if not feeds:
        offered = sorted({feed.kind for feed in selection.feeds if feed.things and feed.kind in snapshot.kinds})
        raise NothingKnownError(
            f"Not collected: {', '.join(controllers) or 'this store'} has no kind {' or '.join(kinds)}. "
            f"It has: {', '.join(offered) or 'none yet'}."
        )
    where = selection.where.and_in("kind", kinds)
    return Selection(where, where, feeds, kinds)


def _narrow_to_sites(selection: Selection, sites: set[SiteKey]) -> Selection:
    """Return the part of a selection that is in these sites, or is one of them."""
    is_inside = or_(t"controller = {controller} AND site = {site}" for controller, site in sites)
    # A site is itself an entity, which belongs to its controller and has the site as its key.
    is_the_site = or_(t"controller = {controller} AND kind = {SITE} AND key = {site}" for controller, site in sites)
    controllers = {site.controller for site in sites}

    def is_selected(feed: FeedStatus) -> bool:
        if feed.site_key in sites:
            return True
        # The feed that lists a controller's sites is in no site. It stays only if the kind `site` was asked for.
        return feed.kind == SITE and SITE in selection.kinds and feed.controller in controllers

    return replace(
        selection,
        where=selection.where.and_(or_([is_inside, is_the_site])),
        # This condition is for polls, gaps and events, and `where` is for entities and changes.
        feed_where=selection.feed_where.and_(is_inside),
        feeds=[feed for feed in selection.feeds if is_selected(feed)],
    )


def sites_by_name(context: Context, controller: str, site: str) -> dict[str, set[SiteKey]]:
    """Return the sites that each name in a `site` argument means. Several controllers may have a site of one name."""
    known = _known_sites(context.snapshot, _controllers_called(context.snapshot, controller))
    spellings = {fold(spelling) for site_key, name in known.items() for spelling in (name, site_key.site)}
    return {name: _sites_called(known, name) for name in split_names(site, spellings) or [site]}


def _known_sites(snapshot: Snapshot, controllers: list[str]) -> dict[SiteKey, str]:
    """Return the name of each site of these controllers or, if none is given, of all but the second histories."""
    searched = set(controllers) or snapshot.controller_types.keys() - snapshot.same_as.keys()
    # A site's key serves as its name unless the store has a name for it.
    names = {feed.site_key: feed.site for feed in snapshot.feeds if feed.site}
    for (controller, site), name in snapshot.site_names.items():
        names[SiteKey(controller, site)] = name
    if searched:
        names = {site_key: name for site_key, name in names.items() if site_key.controller in searched}
    return names


def _sites_called(known: dict[SiteKey, str], given: str) -> set[SiteKey]:
    """Return the sites whose key or name is `given`, or raise if there is none. `known` has each site's name."""
    # The key comes first, so that it can tell apart sites whose names are alike.
    sites = {site_key for site_key in known if site_key.site == given}
    if not sites:
        sites = {site_key for site_key, name in known.items() if fold(given) in (fold(name), fold(site_key.site))}
    if not sites:
        raise unknown_choice_error("site", given, known.values())
    return sites
