"""The network at one time, loaded a kind at a time, for questions that reason across kinds."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from analysis.answers.context import Context
from analysis.query.entity_version import EntityVersion, parse_documents
from analysis.query.point_in_time import versions_at
from analysis.query.sql_builder import EVERYTHING, NOTHING, Sql, compose, fetch
from analysis.text.times import Window
from store.catalogue import kinds_with
from store.reading.snapshot import FeedStatus

# How far back to look for the poll that a feed's stored entities came from.
_MAX_TIME_BETWEEN_POLLS = timedelta(days=7)


class NetworkState:
    """The entities that existed at one time and meet a condition. An `at` of None is now."""

    def __init__(self, context: Context, at: datetime | None, where: Sql = EVERYTHING) -> None:
        self.context = context
        self.at = at
        self.time_or_now = at or context.now
        self.where = where
        if context.confined_to:
            self.where = where.and_in("controller", context.confined_to)
        # The kinds that have been read, so that an answer can say how fresh the data is that it rests on.
        self.kinds_read: set[str] = set()
        # What the audit's checks could not decide, each as a phrase to follow "Not judged:", so that finding nothing
        # is not taken for all being well. The checks append to it.
        self.unjudged: list[str] = []
        # How long a thing must be unused or gone before a check reports it. None leaves each check its default.
        self.threshold: timedelta | None = None
        # What `compute_once` has computed, by function.
        self._results: dict[Callable[[NetworkState], Any], Any] = {}
        self._by_kind: dict[str, list[EntityVersion]] = {}
        # By kind, and then by (controller, site).
        self._by_kind_and_site: dict[str, dict[tuple[str, str], list[EntityVersion]]] = {}

    def entities_of(self, kind: str) -> list[EntityVersion]:
        """Return every entity of a kind. They are loaded once, and kept."""
        self.preload([kind])
        return self._by_kind[kind]

    def entities_in_site(self, kind: str, controller: str, site: str) -> list[EntityVersion]:
        """Return the entities of a kind in one site. The whole kind is loaded once, and kept."""
        if kind not in self._by_kind_and_site:
            by_site = defaultdict(list)
            for entity in self.entities_of(kind):
                by_site[entity.controller, entity.site].append(entity)
            self._by_kind_and_site[kind] = by_site
        return self._by_kind_and_site[kind][controller, site]

    def preload(self, kinds: Iterable[str]) -> None:
        """Load several kinds with one query, ahead of their use. A small kind costs little more than the query."""
        missing_kinds = [kind for kind in kinds if kind not in self._by_kind]
        if not missing_kinds:
            return
        self._by_kind |= {kind: [] for kind in missing_kinds}
        for entity in self.entities_where(missing_kinds, EVERYTHING):
            self._by_kind[entity.kind].append(entity)

    def entities_where(self, kinds: list[str], where: Sql) -> list[EntityVersion]:
        """Return the entities of these kinds that meet a condition, in the order in which they were first seen.

        Each call is a query, and its result is not kept.
        """
        self.kinds_read.update(kinds)
        # A kind that has no entities is spared the query.
        kinds = [kind for kind in kinds if kind in self._kinds_worth_reading]
        if not kinds or where.text == NOTHING.text:
            return []
        source = versions_at(self.where.and_in("kind", kinds).and_(where), self.at)
        rows = fetch(
            self.context.snapshot,
            t"SELECT entity_id, controller, site, kind, key, name, valid_from, attributes, fields "
            t"FROM {source} ORDER BY entity_id",
        )
        documents = parse_documents([fields_json for *_, fields_json in rows])
        declarations = self.context.snapshot.kinds
        entities = []
        for row, fields in zip(rows, documents, strict=True):
            entity_id, controller, site, kind, key, name, valid_from, attributes, _ = row
            entities.append(
                EntityVersion(
                    entity_id, controller, site, kind, key, name, valid_from, fields, attributes, declarations[kind]
                )
            )
        return entities

    def view_rows(self, name: str, columns: str, where: Sql) -> list[tuple[Any, ...]]:
        """Return rows of one of the public views, such as `exposure`, at this time. A missing site is empty text.

        `columns` is SQL, such as "controller, key", and each row is a tuple of those. Only `where` narrows the rows:
        the state's own condition is not applied.
        """
        table = t"{name:sql}_at({self.at})" if self.at else t"{name:sql}"
        rows = t"SELECT * REPLACE (coalesce(site, '') AS site) FROM {table}"
        return fetch(self.context.snapshot, t"SELECT {columns:sql} FROM ({rows}) WHERE {where}")

    def compute_once[Result](self, compute: Callable[[NetworkState], Result]) -> Result:
        """Return `compute(self)`, which is called only the first time. It is for what several checks need alike."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        result: Result = self._results[compute]
        return result

    def is_fully_collected(self, controller: str, kind: str, site: str = "") -> bool:
        """Return whether the store has every entity of a kind that the controller had when it was last read.

        Without a site, this is asked of all the controller's sites.
        """
        feeds = self._feeds_of(controller, kind, site)
        # With no feed of that kind, there is nothing that could be missing.
        if not feeds:
            return True
        for feed in feeds:
            if not feed.first_good_at or (self.at and feed.first_good_at > self.at):
                return False
        # A row without an identifier is passed over, and not stored. That matters only for rules: nothing can refer to
        # such a row, but a rule is enforced all the same.
        needs_every_row = kind in kinds_with(self.context.snapshot.kinds, lambda declared: declared.is_rule)
        lacks_rows = needs_every_row and any(feed.passed_over for feed in feeds)
        if self.at is None and not lacks_rows and all(feed.status == "ok" for feed in feeds):
            return True
        # A failed poll leaves the stored entities as they were, so the last poll that got an answer decides.
        for status, has_error in self._last_answered_polls(controller, kind, feeds):
            if status not in ("ok", "unsupported"):
                return False
            # An error on a poll that was ok says that it passed over a row that had content.
            if status == "ok" and needs_every_row and has_error:
                return False
        return True

    def _feeds_of(self, controller: str, kind: str, site: str) -> list[FeedStatus]:
        """Return the controller's feeds of a kind that could have had entities at this time."""
        feeds = []
        for feed in self.context.snapshot.feeds:
            if feed.kind != kind or feed.controller != controller or (site and feed.site != site):
                continue
            had_ended = feed.retired_at is not None and feed.retired_at <= self.time_or_now
            # What a controller has never offered, it does not have.
            was_never_offered = feed.status == "unsupported" and not feed.first_good_at
            if not had_ended and not was_never_offered:
                feeds.append(feed)
        return feeds

    def _last_answered_polls(self, controller: str, kind: str, feeds: list[FeedStatus]) -> list[tuple[str, bool]]:
        """Return the status of each feed's last poll that did not fail, and whether that poll reported an error."""
        last_good_times = [feed.last_good_at for feed in feeds if feed.last_good_at]
        # This only bounds the search, so that it need not read every poll ever made.
        since = min([self.time_or_now, *last_good_times]) - _MAX_TIME_BETWEEN_POLLS
        sites = [feed.site for feed in feeds]
        where = compose(t"controller = {controller} AND kind = {kind} AND site IN {sites} AND status <> 'failed'")
        where = where.and_within("started_at", Window(since, self.at))
        return fetch(
            self.context.snapshot,
            t"SELECT arg_max(status, started_at), arg_max(error IS NOT NULL, started_at) "
            t"FROM internal.poll WHERE {where} GROUP BY site",
        )

    @cached_property
    def _kinds_worth_reading(self) -> set[str]:
        """The kinds that have entities now or, for a past time, all that have ever been collected."""
        return {kind for kind, size in self.context.snapshot.entity_counts.items() if size or self.at}
