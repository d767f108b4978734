"""The question `schema`: the views that `sql` can read, and their columns."""

from typing import Annotated

from analysis.answers.answer import Answer
from analysis.answers.context import Context
from analysis.query.freshness import age_note
from analysis.query.sql_builder import fetch
from analysis.questions.declaration import question
from analysis.text.choices import choose

_GUIDE = (
    "The SQL is DuckDB's. Each kind also has a view <kind>_history (with valid_from and valid_to) and a macro "
    "<kind>_at(time). All have controller, site, key, name and attributes (JSON). MACs are lower case with "
    "colons, sizes are bytes, times are TIMESTAMPTZ, and unknown is NULL. Give `table` for a view's columns."
)
EXAMPLES = (
    "SELECT name, ip, firmware FROM device WHERE NOT online",
    "SELECT connected_to, count(*) FROM client WHERE online GROUP BY ALL",
    "SELECT name, enabled, outside_ports FROM port_forward_at(now() - INTERVAL 3 DAY)",
    "SELECT observed_at, name, old_value, new_value FROM change WHERE kind = 'device' AND field = 'firmware'",
    "SELECT day, vlan, count(DISTINCT c.key) AS clients "
    "FROM range(current_date - 90, current_date + 1, INTERVAL 1 DAY) days(day) "
    "JOIN client_history c ON online AND valid_from < day + INTERVAL 1 DAY AND coalesce(valid_to > day, true) "
    "JOIN network n ON (n.controller, n.key) = (c.controller, network_key) GROUP BY ALL ORDER BY ALL",
    "SELECT name, sum(rx_bytes + tx_bytes) AS bytes FROM client_sample "
    "WHERE sampled_at > now() - INTERVAL 1 DAY GROUP BY key, name ORDER BY bytes DESC LIMIT 10",
)


@question(summary="List the kinds and SQL views, or the columns of one.", examples=["schema", "schema client"])
def schema(
    context: Context,
    table: Annotated[
        str,
        "A view or kind; omit to list them.",
        "Show the columns of this view or kind. Without it, all the views are listed.",
    ] = "",
) -> Answer:
    """The kinds and SQL views, with example queries; or the columns of one."""
    query = t"SELECT view_name, comment FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
    descriptions: dict[str, str] = dict(fetch(context.snapshot, query))
    if not table:
        return _list_views(context, descriptions)
    # The macros, such as client_at, may be asked for too. Listing them is slow, so a view's exact name skips that.
    choices = list(descriptions) if table in descriptions else [*descriptions, *context.snapshot.macros]
    # A macro such as client_at is answered with the view that it is named for.
    view = choose("table", table, choices).removesuffix("_at")
    return _list_columns(context, view, descriptions)


def _list_views(context: Context, descriptions: dict[str, str]) -> Answer:
    """Return the answer that lists the kinds and then the other views, each with its description's first sentence."""
    kinds = context.snapshot.kinds
    # A kind's view of its history, such as client_history, is not listed.
    other_views = sorted(name for name in descriptions if name.removesuffix("_history") not in kinds)
    rows = []
    for name in (*kinds, *other_views):
        first_sentence, _, _ = descriptions[name].partition(". ")
        rows.append({"view": name, "meaning": first_sentence.removesuffix(".")})
    examples = [f"Example: {query}" for query in EXAMPLES]
    notes = [_GUIDE, *examples, age_note(context, context.snapshot.feeds)]
    return Answer(f"{len(rows)} views.", rows, notes, total=len(rows), how_to_get_more="Run SHOW TABLES.")


def _list_columns(context: Context, view: str, descriptions: dict[str, str]) -> Answer:
    """Return the answer that lists one view's columns."""
    columns = fetch(
        context.snapshot,
        t"SELECT column_name, data_type, comment FROM duckdb_columns() "
        t"WHERE schema_name = 'main' AND table_name = {view} ORDER BY column_index",
    )
    rows = [
        {"column": name, "type": sql_type.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"), "meaning": comment}
        for name, sql_type, comment in columns
    ]
    notes = []
    if related_views := [name for name in (f"{view}_history", f"{view}_sample") if name in descriptions]:
        notes.append(f"See also: {', '.join(related_views)}, {view}_at(time).")
    notes.append(age_note(context, context.snapshot.feeds))
    return Answer(f"{view}: {descriptions[view]}", rows, notes, total=len(rows), how_to_get_more="Use DESCRIBE.")
