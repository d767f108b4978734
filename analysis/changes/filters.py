"""Conditions on the change log: by time, by field and by actor.

A change was made between its `earliest_at` and `latest_at`, and was seen by the poll at `observed_at`. So one that a
controller's log dates can be made before a window, and yet be first seen in it.
"""

from collections.abc import Collection, Sequence

from analysis.answers.context import Context
from analysis.query.sql_builder import Sql, compose, fetch, or_
from analysis.text.choices import choose, unknown_choice_error
from analysis.text.letter_case import fold
from analysis.text.times import Window
from store.catalogue import outage_steps

# When a change was made at the latest, as SQL. It is the same as `Change.made_at`.
MADE_AT = "least(latest_at, observed_at)"

CATEGORIES = ("config", "state")
_OPS = ("added", "removed", "moved", "changed")


def made_within(where: Sql, window: Window) -> Sql:
    """Return the condition, narrowed to the changes that were made in the window."""
    # MADE_AT is the latest time at which a change can have been made, and the last line alone decides. These two tests
    # exclude nothing more, but they are of plain columns, which lets DuckDB skip whole blocks.
    if window.start:
        where = where.and_(t"observed_at > {window.start}")
    if window.end:
        where = where.and_(t"earliest_at <= {window.end}")
    return where.and_within(MADE_AT, window)


def made_or_seen_within(where: Sql, window: Window) -> Sql:
    """Return the condition, narrowed to what was made in the window, or made earlier and first seen after its start."""
    seen_since = where.and_within("observed_at", Window(window.start, None))
    return made_within(seen_since, Window(None, window.end))


def of_field(context: Context, field: str, kinds: Collection[str], event_types: Sequence[str] = ("reboot",)) -> Sql:
    """Return the condition for a `field` argument: a column, a path under attributes, an op, a category or an event.

    Those are such as firmware, attributes.vlan, added, config and reboot. `event_types` are the events that may be
    named. The columns are those of `kinds`, or of every kind if it is empty. Raise for an unknown field.
    """
    if not field.startswith("attributes."):
        declared = [kind for kind in context.snapshot.kinds.values() if not kinds or kind.name in kinds]
        choices = ["attributes", *_OPS, *CATEGORIES, *event_types]
        for kind in declared:
            # A quiet column only restates another, and its edits are never logged.
            choices += [column.name for column in kind.columns.values() if column.tracking != "quiet"]
            if kind.is_ordered:
                choices.append("position")
        field = choose("field", field, choices)
        # "state" is both a category and a column of containers. It means the column only if every kind has that.
        if field in CATEGORIES and not all(field in kind.columns for kind in declared):
            return compose(t"category = {field}")
    path_prefix = f"{field}."
    return compose(t"(field = {field} OR op = {field} OR starts_with(field, {path_prefix}))")


def by_actor(context: Context, actor: str) -> Sql:
    """Return the condition for the changes that an admin made, or may have made. Raise if no log has that name."""
    rows = fetch(
        context.snapshot,
        t"SELECT actor FROM internal.change WHERE actor IS NOT NULL "
        t"UNION SELECT actor FROM internal.event WHERE actor IS NOT NULL",
    )
    known = [name for (name,) in rows]
    # Where the log cannot tell which of two admins it was, the stored actor is "alex or sam".
    meant = [name for name in known if fold(actor) in fold(name).split(" or ")]
    if not meant:
        raise unknown_choice_error("actor", actor, [*name.split(" or ") for name in known])
    # A net change combines several edits, and lists all their actors, as in "alex, sam".
    return compose(t"list_has_any([actor] || string_split(actor, ', '), {meant})")


def of_outage_steps(context: Context) -> Sql:
    """Return the condition for the changes that begin or end an outage."""
    steps = outage_steps(context.snapshot.kinds)
    return or_(compose(t"kind = {kind} AND field = {column}") for kind, column in steps)
