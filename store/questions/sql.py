from typing import Annotated

from store.asking.coverage import freshness_notes, shown_baseline
from store.asking.question import Answer, Context, Limit
from store.asking.selection import EVERYTHING, Selection
from store.wording import counted


def sql(context: Context, query: Annotated[str, "One SELECT statement."], limit: Limit = 0) -> Answer:
    """One read-only DuckDB SELECT, for what the other tools do not answer. Read schema first. Stopped after 10 s."""
    feeds = context.snapshot.feeds
    result = context.sql_worker.run(query, context.rows_for(limit), context.most_characters)
    names = _distinct(result.columns)
    rows = [dict(zip(names, row, strict=True)) for row in result.rows]
    notes = []
    for kind in sorted(result.past_kinds):
        baselines = [feed.first_good_at for feed in feeds if feed.kind == kind and feed.first_good_at]
        began = f" before {shown_baseline(context, min(baselines))}" if baselines else ""
        notes.append(f"{kind} was not collected{began}; {kind}_at gives no rows for such times.")
    return Answer(
        "More rows than fit." if result.is_cut else f"{counted(len(rows), 'row')}.",
        rows,
        notes + freshness_notes(context, Selection(EVERYTHING, EVERYTHING, feeds)),
        total=None if result.is_cut else len(rows),
        how_to_get_more="Aggregate, raise limit, or add ORDER BY with OFFSET {next}.",
    )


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
