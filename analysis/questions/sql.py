"""The question `sql`: the user's own SELECT, run in the sandbox of store/reading."""

from datetime import datetime
from typing import Annotated

from analysis.answers.answer import Answer
from analysis.answers.arguments import Limit
from analysis.answers.context import Context
from analysis.query.freshness import format_baseline, freshness_notes
from analysis.query.selection import Selection
from analysis.query.sql_builder import EVERYTHING
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from store.catalogue import kinds_with

# For each view that joins certain kinds, those that its rows come from.
_KINDS_OF_JOINS = {
    "dhcp_pool": ("network",),
    "address_holder": ("client", "device", "container"),
    "opening": ("port_forward", "nat_rule"),
    "exposure": ("port_forward", "nat_rule"),
}


@question(
    summary="Run your own read-only SQL query.",
    examples=["sql 'SELECT name, ip FROM client WHERE online' --format csv"],
)
def sql(
    context: Context,
    query: Annotated[
        str,
        "One SELECT statement.",
        "Run this SELECT statement, in DuckDB's SQL. The schema command lists the views that it can read.",
    ],
    limit: Limit = 0,
) -> Answer:
    """One read-only DuckDB SELECT, for what the other tools do not answer. Read schema first. Stopped after 10 s."""
    # A query may read anything, so the notes on freshness cover every feed.
    whole_store = Selection(EVERYTHING, EVERYTHING, context.snapshot.feeds)
    result = context.sql_worker.run(query, context.row_limit(limit), context.max_characters)
    names = _distinct_names(result.columns)
    rows = [dict(zip(names, row, strict=True)) for row in result.rows]
    # `past_views` are those that the query read at a past time, as client_at(...) does for client.
    notes = [_baseline_note(context, view) for view in sorted(result.past_views)]
    return Answer(
        "More rows than fit." if result.is_cut else f"{counted(len(rows), 'row')}.",
        rows,
        notes + freshness_notes(context, whole_store),
        total=None if result.is_cut else len(rows),
        how_to_get_more="Aggregate, raise limit, or add ORDER BY with OFFSET {next}.",
        shows_exact_values=True,
    )


def _baseline_note(context: Context, view: str) -> str:
    """Return a note that a macro such as client_at(time) has no rows from before the first good poll (the baseline).

    It gives the earliest controller's baseline, and those of the controllers that began later.
    """
    baselines = _baselines_by_controller(context, _kinds_behind(context, view))
    when_text = ""
    if baselines:
        first = min(baselines.values())
        when_text = f" before {format_baseline(context, first)}"
        later = [f"on {name} {format_baseline(context, at)}" for name, at in sorted(baselines.items()) if at != first]
        if later:
            when_text += f" ({listed(later, 5)}; see the view feed)"
    return f"{view} was not collected{when_text}; {view}_at gives no rows for such times."


def _kinds_behind(context: Context, view: str) -> tuple[str, ...]:
    """Return the kinds that a view's rows come from. Most views are named for their one kind."""
    if view == "group_member":
        return kinds_with(context.snapshot.kinds, lambda kind: kind.is_object)
    return _KINDS_OF_JOINS.get(view, (view,))


def _baselines_by_controller(context: Context, kinds: tuple[str, ...]) -> dict[str, datetime]:
    """Return the time of each controller's first good poll of any of these kinds."""
    baselines: dict[str, datetime] = {}
    for feed in context.snapshot.feeds:
        if feed.kind in kinds and feed.first_good_at:
            baselines[feed.controller] = min(feed.first_good_at, baselines.get(feed.controller, feed.first_good_at))
    return baselines


def _distinct_names(columns: list[str]) -> list[str]:
    """Return the columns' names with repeats numbered, as in name_2, since a row must keep every column."""
    # A dictionary keeps their order, and is quick to search.
    names: dict[str, None] = {}
    for column in columns:
        name = column
        number = 1
        while name in names:
            number += 1
            name = f"{column}_{number}"
        names[name] = None
    return list(names)
