"""Says who probably made each change, by matching it with the edits in the controller's log."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.writing.rows import as_json

# Log entries are stamped by the controller's clock, and windows by ours.
_CLOCK_SKEW = timedelta(minutes=2)


class _Edit(NamedTuple):
    at: datetime
    actor: str
    kind: str | None
    key: str | None
    name: str | None


class _Change(NamedTuple):
    row_id: int
    site: str
    earliest_at: datetime
    latest_at: datetime
    kind: str
    key: str
    name: str
    former_name: str | None
    actor: str | None

    def allows(self, edit: _Edit) -> bool:
        in_time = self.earliest_at - _CLOCK_SKEW <= edit.at <= self.latest_at + _CLOCK_SKEW
        return in_time and (edit.kind in (None, self.kind) or edit.key == self.key)

    def is_named_by(self, edit: _Edit) -> bool:
        return edit.key == self.key or (edit.name is not None and edit.name in (self.name, self.former_name))


def name_actors(connection: DuckDBPyConnection, controller: str, since: datetime) -> None:
    """Covers changes already stored too, because a log entry can be read after the change that it explains."""
    changes = [
        _Change(*row)
        for row in connection.execute(
            "SELECT rowid, site, earliest_at, latest_at, kind, key, name, "
            "max(old_value) FILTER (field = 'name') OVER (PARTITION BY entity_id, observed_at), actor "
            "FROM internal.change WHERE controller = ? AND category = 'config' AND significance <> 'upgrade' "
            "AND latest_at >= ?",
            [controller, since - _CLOCK_SKEW],
        ).fetchall()
    ]
    if not changes:
        return
    edits: dict[str, list[_Edit]] = defaultdict(list)
    for site, *edit in connection.execute(
        "SELECT site, occurred_at, actor, subject_kind, subject_key, subject_name FROM internal.event "
        "WHERE controller = ? AND is_edit AND actor IS NOT NULL AND occurred_at >= ?",
        [controller, min(change.earliest_at for change in changes) - _CLOCK_SKEW],
    ).fetchall():
        edits[site].append(_Edit(*edit))
    possible = {change: list(filter(change.allows, edits[change.site])) for change in changes}
    # An entry that names one changed thing says nothing about any other.
    spoken_for = {edit for change in changes for edit in possible[change] if change.is_named_by(edit)}
    actors = {change: _likeliest(change, possible[change], spoken_for) for change in changes}
    news = [
        {"id": change.row_id, "actor": actor} for change, actor in actors.items() if actor and actor != change.actor
    ]
    if news:
        connection.execute(
            "UPDATE internal.change SET actor = news.actor, actor_certainty = 'likely' "
            "FROM (SELECT unnest(?::JSON::STRUCT(id BIGINT, actor VARCHAR)[], recursive := true)) news "
            "WHERE change.rowid = news.id",
            [as_json(news)],
        )


def _likeliest(change: _Change, edits: list[_Edit], spoken_for: set[_Edit]) -> str | None:
    def weight(edit: _Edit) -> tuple[bool, bool, bool]:
        return change.is_named_by(edit), change.earliest_at <= edit.at <= change.latest_at, edit.kind is not None

    # One that does not name the thing counts only if it falls inside the window and names no other.
    edits = [edit for edit in edits if weight(edit)[0] or (weight(edit)[1] and edit not in spoken_for)]
    best = max(map(weight, edits), default=None)
    return " or ".join(sorted({edit.actor for edit in edits if weight(edit) == best})) or None
