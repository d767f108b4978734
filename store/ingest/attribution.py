"""Says who made each change and when, by matching it with the edits in the controller's log."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.kinds.events import OTHER_KIND
from store.tables import as_json

# Log entries are stamped by the controller's clock, and windows by ours.
_CLOCK_SKEW = timedelta(minutes=2)
# No poll takes this long. Saying so lets DuckDB skip the older part of the change log.
_LONGEST_POLL = timedelta(days=1)

_CHANGES = """
    WITH recent AS (
        SELECT rowid AS row_id, * FROM internal.change
        WHERE controller = $1 AND category = 'config' AND observed_at >= $3 AND coalesce(polled_before, latest_at) >= $2
    ), placed AS (
        SELECT entity_id, list(DISTINCT policy) AS policies FROM (
            SELECT unnest(members) AS entity_id, policy FROM internal.rule_order
            WHERE controller = $1 AND coalesce(valid_to >= $2, true)
        ) WHERE entity_id IN (SELECT entity_id FROM recent) GROUP BY 1
    )
    SELECT row_id, site, kind, key, name,
        max(old_value) FILTER (field = 'name') OVER (PARTITION BY entity_id, observed_at), coalesce(policies, []),
        coalesce(polled_after, earliest_at), coalesce(polled_before, latest_at), significance = 'upgrade',
        actor, actor_certainty, earliest_at, latest_at
    FROM recent LEFT JOIN placed USING (entity_id)
"""
_EDITS = """
    SELECT site, occurred_at, actor, subject_kind, subject_key, subject_name, is_certain FROM internal.event
    WHERE controller = ? AND is_edit AND actor IS NOT NULL AND occurred_at >= ? ORDER BY occurred_at
"""
_UPDATE = """
    UPDATE internal.change SET actor = news.actor, actor_certainty = news.certainty,
        earliest_at = news.earliest_at, latest_at = news.latest_at,
        polled_after = coalesce(polled_after, change.earliest_at),
        polled_before = coalesce(polled_before, change.latest_at)
    FROM (SELECT unnest(?::JSON::STRUCT(
        id BIGINT, actor VARCHAR, certainty VARCHAR, earliest_at TIMESTAMPTZ, latest_at TIMESTAMPTZ
    )[], recursive := true)) news
    WHERE change.rowid = news.id
"""


class _Window(NamedTuple):
    start: datetime
    end: datetime


class _Attribution(NamedTuple):
    actor: str | None
    certainty: str | None
    window: _Window


class _Change(NamedTuple):
    row_id: int
    site: str
    kind: str
    key: str
    name: str
    former_name: str | None
    # A log may name only the policy that a rule was saved in.
    policies: list[str]
    # Between the two polls.
    window: _Window
    came_with_upgrade: bool
    stored: _Attribution


class _Edit(NamedTuple):
    at: datetime
    actor: str
    kind: str | None
    key: str | None
    name: str | None
    is_certain: bool


class _Subject(NamedTuple):
    """What an edit says that it touched. Edits are looked up by it."""

    # "key", "name", "unnamed", or "title" for a name that no change bears.
    by: str
    kind: str | None = None
    text: str | None = None


class _Fit(NamedTuple):
    """How well an edit explains a change. The greater one is the better."""

    is_named: bool
    is_inside: bool
    has_kind: bool


class _Saves(NamedTuple):
    """What one actor's edits of one subject have in common."""

    actor: str
    fit: _Fit
    is_certain: bool
    # Whether the controller has listed what this save touched. The list then speaks for it.
    is_detailed: bool


def name_actors(connection: DuckDBPyConnection, controller: str, since: datetime) -> None:
    """Set the actor and the time of each change since then that the log explains.

    That covers changes already stored, because a log entry can be read after the change that it explains.
    """
    changes = _changes(connection, controller, since - _CLOCK_SKEW)
    if not changes:
        return
    first = min(change.window.start for change in changes) - _CLOCK_SKEW
    edits_by_site: dict[str, list[_Edit]] = defaultdict(list)
    for site, *edit in connection.execute(_EDITS, [controller, first]).fetchall():
        edits_by_site[site].append(_Edit(*edit))
    if not edits_by_site:
        return
    changes_by_site: dict[str, list[_Change]] = defaultdict(list)
    for change in _changes(connection, controller, first):
        changes_by_site[change.site].append(change)
    logs = {site: _EditLog(edits, changes_by_site[site]) for site, edits in edits_by_site.items()}
    news = []
    for change in changes:
        if change.site not in logs or change.came_with_upgrade:
            continue
        found = logs[change.site].attribute(change)
        if found.actor and found != change.stored:
            times = {"earliest_at": found.window.start.isoformat(), "latest_at": found.window.end.isoformat()}
            news.append({"id": change.row_id, "actor": found.actor, "certainty": found.certainty, **times})
    if news:
        connection.execute(_UPDATE, [as_json(news)])


def _changes(connection: DuckDBPyConnection, controller: str, since: datetime) -> list[_Change]:
    """Return the changes of configuration whose polls ended at that time or later."""
    rows = connection.execute(_CHANGES, [controller, since, since - _LONGEST_POLL]).fetchall()
    return [
        _Change._make((*thing, _Window(after, before), is_upgrade, _Attribution(actor, certainty, _Window(start, end))))
        for *thing, after, before, is_upgrade, actor, certainty, start, end in rows
    ]


class _EditLog:
    """One site's edits, indexed so that the work grows with the changes and the edits, and not with their product."""

    def __init__(self, edits: list[_Edit], changes: list[_Change]) -> None:
        """The edits are in order of time."""
        self._detailed = {(edit.actor, edit.at) for edit in edits if edit.is_certain}
        self._accounted_for = _accounted_for(edits, changes)
        self._edits: dict[_Subject, list[_Edit]] = defaultdict(list)
        for edit in edits:
            for subject in self._subjects_of(edit):
                self._edits[subject].append(edit)
        # The changes of one poll share a window, and those of one policy a subject.
        self._saves = cache(self._saves_of)

    def attribute(self, change: _Change) -> _Attribution:
        """Return who made a change. That is certain only if the log gives the thing's id, and nobody else fits."""
        by_key = self._fitting([_Subject("key", None, change.key)], change.window)
        by_name = self._fitting(_names_of(change), change.window)
        every = by_key + by_name + self._fitting(_wider_subjects_of(change), change.window)
        certain = [(saves, times) for saves, times in by_key if saves.is_certain]
        # Another save in the window may have touched the thing too, unless the controller has listed what it touched.
        rivals = [(saves, times) for saves, times in every if not saves.is_detailed]
        if certain:
            actors = {saves.actor for saves, _ in certain + rivals}
        else:
            best = max((saves.fit for saves, _ in every), default=None)
            actors = {saves.actor for saves, _ in every if saves.fit == best}
        certainty = "certain" if certain and len(actors) == 1 else "likely"
        # A save of its policy, or of nothing in particular, does not date it: some edits are never logged.
        is_dated = by_key or any(not saves.is_detailed for saves, _ in by_name)
        window = _logged_window(by_key + rivals) if is_dated else None
        return _Attribution(" or ".join(sorted(actors)) or None, certainty, window or change.window)

    def _subjects_of(self, edit: _Edit) -> Iterator[_Subject]:
        if edit.key is not None:
            yield _Subject("key", None, edit.key)
        if edit.name is not None:
            yield _Subject("name", edit.kind, edit.name)
        if edit not in self._accounted_for:
            yield _Subject("unnamed" if edit.name is None else "title", edit.kind)

    def _fitting(self, subjects: list[_Subject], window: _Window) -> list[tuple[_Saves, _Window]]:
        return [
            found for subject in subjects if subject in self._edits for found in self._saves(subject, window).items()
        ]

    def _saves_of(self, subject: _Subject, window: _Window) -> dict[_Saves, _Window]:
        """Return the edits of a subject that could explain a change in that window, with their first and last time."""
        is_named = subject.by in ("key", "name")
        margin = _CLOCK_SKEW if is_named else timedelta()
        found: dict[_Saves, _Window] = {}
        for edit in _between(self._edits[subject], window.start - margin, window.end + margin):
            is_inside = window.start <= edit.at <= window.end
            if is_inside or edit not in self._accounted_for:
                fit = _Fit(is_named, is_inside, edit.kind is not None)
                saves = _Saves(edit.actor, fit, edit.is_certain, (edit.actor, edit.at) in self._detailed)
                found[saves] = _Window(found[saves].start if saves in found else edit.at, edit.at)
        return found


def _names_of(change: _Change) -> list[_Subject]:
    """Return the subjects that name the thing itself."""
    return _named(change.kind, [change.name, change.former_name])


def _wider_subjects_of(change: _Change) -> list[_Subject]:
    """Return the subjects that take in the thing without naming it."""
    subjects = [*_named(change.kind, change.policies), _Subject("unnamed"), _Subject("unnamed", change.kind)]
    # A save of a firewall's "interfaces" names the firewall, with which their names begin.
    words = change.name.split(" ")
    subjects += [_Subject("name", f"{change.kind}s", " ".join(words[:count])) for count in range(1, len(words))]
    if change.kind == "setting":
        # A log calls sections of settings by titles that we do not have.
        subjects += [_Subject("title"), _Subject("title", change.kind)]
    return subjects


def _named(kind: str, names: Iterable[str | None]) -> list[_Subject]:
    return [_Subject("name", logged_kind, name) for name in names if name for logged_kind in (None, OTHER_KIND, kind)]


def _accounted_for(edits: list[_Edit], changes: list[_Change]) -> set[_Edit]:
    """Return the edits that fall inside the window of some change to the thing that they name."""
    by_mention: dict[str, list[_Edit]] = defaultdict(list)
    for edit in edits:
        for mention in filter(None, (edit.key, edit.name)):
            by_mention[mention].append(edit)
    mentions = {
        (mention, change.window)
        for change in changes
        for mention in (change.key, change.name, change.former_name)
        if mention in by_mention
    }
    return {edit for mention, window in mentions for edit in _between(by_mention[str(mention)], *window)}


def _between(edits: list[_Edit], start: datetime, end: datetime) -> list[_Edit]:
    first = bisect_left(edits, start, key=lambda edit: edit.at)
    return edits[first : bisect_right(edits, end, key=lambda edit: edit.at)]


def _logged_window(fitting: list[tuple[_Saves, _Window]]) -> _Window | None:
    """Return the time from the first of these saves to the last; None if the two clocks disagree about any."""
    if not all(saves.fit.is_inside for saves, _ in fitting):
        return None
    return _Window(min(times.start for _, times in fitting), max(times.end for _, times in fitting))
