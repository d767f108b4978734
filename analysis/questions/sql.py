from datetime import datetime
from typing import Annotated

from analysis.answers.question import Answer, Context, Limit
from analysis.query.freshness import freshness_notes, shown_baseline
from analysis.query.selection import Selection
from analysis.query.sql import EVERYTHING
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from store.catalogue import OBJECT_KINDS

# For each view that joins kinds, those that its rows come from.
_KINDS_OF_JOINS = {
    "dhcp_pool": ("network",),
    "group_member": OBJECT_KINDS,
    "address_holder": ("client", "device", "container"),
    "opening": ("port_forward", "nat_rule"),
    "exposure": ("port_forward", "nat_rule"),
}


@question(examples=["sql 'SELECT name, ip FROM client WHERE online' --format csv"])
def sql(context: Context, query: Annotated[str, "One SELECT statement."], limit: Limit = 0) -> Answer:
    """One read-only DuckDB SELECT, for what the other tools do not answer. Read schema first. Stopped after 10 s."""
    feeds = context.snapshot.feeds
    result = context.sql_worker.run(query, context.rows_for(limit), context.most_characters)
    names = _distinct(result.columns)
    rows = [dict(zip(names, row, strict=True)) for row in result.rows]
    notes = [_baseline_note(context, view) for view in sorted(result.past_views)]
    return Answer(
        "More rows than fit." if result.is_cut else f"{counted(len(rows), 'row')}.",
        rows,
        notes + freshness_notes(context, Selection(EVERYTHING, EVERYTHING, feeds)),
        total=None if result.is_cut else len(rows),
        how_to_get_more="Aggregate, raise limit, or add ORDER BY with OFFSET {next}.",
    )


def _baseline_note(context: Context, view: str) -> str:
    """Say from when a view's `_at` macro has rows, and which controllers joined later."""
    kinds = _KINDS_OF_JOINS.get(view, (view,))
    baselines: dict[str, datetime] = {}
    for feed in context.snapshot.feeds:
        if feed.kind in kinds and feed.first_good_at:
            baselines[feed.controller] = min(feed.first_good_at, baselines.get(feed.controller, feed.first_good_at))
    began = ""
    if baselines:
        first = min(baselines.values())
        began = f" before {shown_baseline(context, first)}"
        later = [f"on {name} {shown_baseline(context, at)}" for name, at in sorted(baselines.items()) if at != first]
        if later:
            began += f" ({listed(later, 5)}; see the view feed)"
    return f"{view} was not collected{began}; {view}_at gives no rows for such times."


def _distinct(columns: list[str]) -> list[str]:
    """A join can give two columns one name, and a row must lose neither."""
    names: dict[str, None] = {}
    for column in columns:
        name, copy = column, 1
        while name in names:
            copy += 1
            name = f"{column}_{copy}"
        names[name] = None
    return list(names)
