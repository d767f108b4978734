"""The network at one time, loaded a kind at a time, for questions that reason across kinds."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from analysis.answers.question import Context
from analysis.query.entities import versions_at
from analysis.query.rule_conditions import RULE_KINDS, RuleVersion, describe_rules
from analysis.query.sql import EVERYTHING, Sql
from analysis.text.times import Window
from store.catalogue import Kind

_LONGEST_SILENCE = timedelta(days=7)


@dataclass(eq=False)
class EntityVersion:
    """One stored version of an entity. Its columns are read by name, and references among them are keys."""

    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    valid_from: datetime
    fields: dict[str, Any]
    attributes_json: str
    declaration: Kind

    def __getitem__(self, column: str) -> Any:
        """Return a column's value, which is None where it is unknown. A column that the kind lacks is an error."""
        if column not in self.declaration.columns:
            raise KeyError(f"{self.kind} has no column {column}")
        return self.fields.get(column)

    def get(self, column: str) -> Any:
        """Return a column's value, or None if the kind has no such column. It is for code that meets several kinds."""
        return self.fields.get(column)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        attributes: dict[str, Any] = json.loads(self.attributes_json)
        return attributes

    def attribute(self, *path: str) -> Any:
        """None unless there is one. Nothing has checked that attributes have the shape that they should."""
        value: Any = self.attributes
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def texts(self, *path: str) -> list[str]:
        """An attribute that should be a list of them."""
        value = self.attribute(*path)
        return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def conditions_of(context: Context, items: Iterable[EntityVersion], at: datetime | None) -> dict[int, str]:
    """Return, by entity id, a line with every condition of each rule among the items."""
    rules = {
        item.entity_id: RuleVersion(item.controller, item.kind, item.fields, item.attributes, at)
        for item in items
        if item.kind in RULE_KINDS
    }
    return dict(zip(rules, describe_rules(context, list(rules.values())), strict=True))


class NetworkState:
    def __init__(self, context: Context, at: datetime | None, where: Sql = EVERYTHING) -> None:
        self.context, self.at = context, at
        self.where = where.and_in("controller", context.confined_to) if context.confined_to else where
        self.time = at or context.now
        # So that an answer can say how fresh the kinds are that it rests on.
        self.kinds_read: set[str] = set()
        # What a check could not judge, each to follow "Not judged:", so that
        # finding nothing is not taken for all being well.
        self.unjudged: list[str] = []
        # How long "for a long time" is, where the asker says.
        self.threshold: timedelta | None = None
        self._worked_out: dict[Callable[[NetworkState], Any], Any] = {}
        self._by_site: dict[str, dict[tuple[str, str], list[EntityVersion]]] = {}
        self._loaded: dict[str, list[EntityVersion]] = {}

    def all(self, kind: str) -> list[EntityVersion]:
        self.preload([kind])
        return self._loaded[kind]

    def cached[Result](self, work: Callable[[NetworkState], Result]) -> Result:
        """For what several checks or firewalls need alike."""
        if work not in self._worked_out:
            self._worked_out[work] = work(self)
        result: Result = self._worked_out[work]
        return result

    def in_site(self, kind: str, controller: str, site: str) -> list[EntityVersion]:
        if kind not in self._by_site:
            self._by_site[kind] = defaultdict(list)
            for item in self.all(kind):
                self._by_site[kind][item.controller, item.site].append(item)
        return self._by_site[kind][controller, site]

    def preload(self, kinds: Iterable[str]) -> None:
        """Small kinds cost little more than the query itself, so they share one."""
        if missing := [kind for kind in kinds if kind not in self._loaded]:
            self._loaded |= {kind: [] for kind in missing}
            for item in self.select(missing, EVERYTHING):
                self._loaded[item.kind].append(item)

    def view(self, name: str, columns: str, where: Sql) -> list[tuple[Any, ...]]:
        """One of the views that join across kinds."""
        source, at = (f"{name}_at(?)", [self.at]) if self.at else (name, [])
        return self.context.snapshot.rows(
            f"SELECT {columns} FROM (SELECT * REPLACE (coalesce(site, '') AS site) FROM {source}) WHERE {where.text}",
            [*at, *where.parameters],
        )

    def was_read_whole(self, controller: str, kind: str, site: str = "") -> bool:
        """Whether what is stored of it can lack nothing that was there when it was last read."""
        feeds = [
            feed
            for feed in self.context.snapshot.feeds
            if feed.kind == kind
            and feed.controller == controller
            and site in ("", feed.site)
            and not (feed.retired_at and feed.retired_at <= self.time)
            # What a controller has never offered, it does not have.
            and (feed.first_good_at or feed.status != "unsupported")
        ]
        if not all(feed.first_good_at and feed.first_good_at <= (self.at or feed.first_good_at) for feed in feeds):
            return False
        # Nothing can refer to a row without an identifier, but a rule is enforced all the same.
        minds_junk = kind in RULE_KINDS
        if self.at is None and all(feed.status == "ok" and not (minds_junk and feed.passed_over) for feed in feeds):
            return True
        where = Sql("controller = ? AND kind = ? AND site IN ?", [controller, kind, [feed.site for feed in feeds]])
        since = min([self.time, *(feed.last_good_at for feed in feeds if feed.last_good_at)]) - _LONGEST_SILENCE
        where = where.and_("status <> 'failed'").and_within("started_at", Window(since, self.at))
        last_polls = self.context.snapshot.rows(
            "SELECT arg_max(status, started_at), arg_max(error IS NOT NULL, started_at) "
            f"FROM internal.poll WHERE {where.text} GROUP BY site",
            where.parameters,
        )
        return not feeds or all(
            status == "unsupported" or (status == "ok" and not (minds_junk and has_junk))
            for status, has_junk in last_polls
        )

    def select(self, kinds: list[str], where: Sql) -> list[EntityVersion]:
        self.kinds_read.update(kinds)
        if where.text == "false" or not (kinds := [kind for kind in kinds if kind in self._collected]):
            return []
        where = self.where.and_in("kind", kinds).and_(where)
        source = versions_at(where, self.at)
        rows = self.context.snapshot.rows(
            "SELECT entity_id, controller, site, kind, key, name, valid_from, fields, attributes "
            f"FROM {source.text} ORDER BY entity_id",
            source.parameters,
        )
        documents = json.loads(f"[{','.join([row[7] for row in rows])}]")
        declarations = self.context.snapshot.kinds
        return [
            EntityVersion(*row[:7], fields, row[8], declarations[row[3]])  # type: ignore[call-arg]
            for row, fields in zip(rows, documents, strict=True)
        ]

    @cached_property
    def _collected(self) -> set[str]:
        return {kind for kind, size in self.context.snapshot.sizes.items() if size or self.at}
