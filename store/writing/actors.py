"""Says who made each change, by matching it with the edits in the controller's log."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.kinds.events import OTHER_KIND
from store.writing.rows import as_json

# Log entries are stamped by the controller's clock, and windows by ours.
_CLOCK_SKEW = timedelta(minutes=2)


class _Edit(NamedTuple):
    at: datetime
    actor: str
    kind: str | None
    key: str | None
    name: str | None
    is_certain: bool
    # Whether it falls inside the window of some change to the thing that it names.
    is_accounted_for: bool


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
    certainty: str | None
    # A log may name only the policy that a rule was saved in.
    policies: tuple[str, ...]

    def is_named_by(self, edit: _Edit) -> bool:
        by_name = edit.name is not None and edit.name in (self.name, self.former_name, *self.policies)
        # A save of a firewall's "interfaces" names the firewall, with which their names begin.
        by_firewall = edit.kind == f"{self.kind}s" and self.name.startswith(f"{edit.name} ")
        return edit.key == self.key or by_firewall or (by_name and edit.kind in (None, OTHER_KIND, self.kind))

    def weigh(self, edit: _Edit) -> tuple[bool, bool, bool] | None:
        """How well the edit explains it; None if it does not."""
        is_named, is_inside = self.is_named_by(edit), self.earliest_at <= edit.at <= self.latest_at
        if is_named:
            is_near = self.earliest_at - _CLOCK_SKEW <= edit.at <= self.latest_at + _CLOCK_SKEW
            fits = is_inside or (is_near and not edit.is_accounted_for)
        else:
            # It must name no other thing. A log calls sections of settings by titles that we do not have.
            names_another = edit.name is not None and (self.kind != "setting" or edit.is_accounted_for)
            fits = is_inside and edit.kind in (None, self.kind) and not names_another
        return (is_named, is_inside, edit.kind is not None) if fits else None


def name_actors(connection: DuckDBPyConnection, controller: str, since: datetime) -> None:
    """Covers changes already stored too, because a log entry can be read after the change that it explains."""
    changes = [
        _Change._make((*row, tuple(policies or ())))
        for *row, policies in connection.execute(
            "SELECT rowid, site, earliest_at, latest_at, kind, key, name, "
            "max(old_value) FILTER (field = 'name') OVER (PARTITION BY entity_id, observed_at), "
            "actor, actor_certainty, "
            "(SELECT list(DISTINCT policy) FROM internal.placement p WHERE p.entity_id = change.entity_id "
            "AND coalesce(p.valid_to >= $2, true)) "
            "FROM internal.change WHERE controller = $1 AND category = 'config' AND significance <> 'upgrade' "
            "AND latest_at >= $2",
            [controller, since - _CLOCK_SKEW],
        ).fetchall()
    ]
    if not changes:
        return
    edits: dict[str, list[_Edit]] = defaultdict(list)
    for site, *edit in connection.execute(
        "SELECT site, occurred_at, actor, subject_kind, subject_key, subject_name, is_certain, EXISTS ("
        "FROM internal.change c WHERE c.controller = $1 AND c.latest_at >= $2 AND c.category = 'config' "
        "AND c.site = e.site AND e.occurred_at BETWEEN c.earliest_at AND c.latest_at "
        "AND (c.key = subject_key OR subject_name IN (c.name, if(c.field = 'name', c.old_value, c.name)))"
        ") FROM internal.event e WHERE controller = $1 AND is_edit AND actor IS NOT NULL AND occurred_at >= $2",
        [controller, min(change.earliest_at for change in changes) - _CLOCK_SKEW],
    ).fetchall():
        edits[site].append(_Edit(*edit))
    verdicts = {change: _verdict(change, edits[change.site]) for change in changes}
    news = [
        {"id": change.row_id, "actor": actor, "certainty": certainty}
        for change, (actor, certainty) in verdicts.items()
        if actor and (actor, certainty) != (change.actor, change.certainty)
    ]
    if news:
        connection.execute(
            "UPDATE internal.change SET actor = news.actor, actor_certainty = news.certainty "
            "FROM (SELECT unnest(?::JSON::STRUCT(id BIGINT, actor VARCHAR, certainty VARCHAR)[], "
            "recursive := true)) news "
            "WHERE change.rowid = news.id",
            [as_json(news)],
        )


def _verdict(change: _Change, edits: list[_Edit]) -> tuple[str | None, str]:
    """Certain only if the log gives the thing's id, and nobody else touched it in that window."""
    own = [edit for edit in edits if edit.is_certain and edit.key == change.key and change.weigh(edit)]
    if own:
        detailed = {(edit.actor, edit.at) for edit in edits if edit.is_certain}
        rivals = {edit.actor for edit in edits if (edit.actor, edit.at) not in detailed and change.weigh(edit)}
        actors = sorted(rivals | {edit.actor for edit in own})
        return " or ".join(actors), "certain" if len(actors) == 1 else "likely"
    return _likeliest(change, edits), "likely"


def _likeliest(change: _Change, edits: list[_Edit]) -> str | None:
    weights = [(weight, edit.actor) for edit in edits if (weight := change.weigh(edit))]
    return " or ".join(sorted({actor for weight, actor in weights if weight == max(weights)[0]})) or None
