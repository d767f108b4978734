from typing import Annotated

from analysis.answers.question import Answer, Context
from analysis.query.freshness import age_note
from analysis.questions.declaration import question
from analysis.text.phrases import choose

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


@question(examples=["schema", "schema client"])
def schema(context: Context, table: Annotated[str, "A view or kind; omit to list them."] = "") -> Answer:
    """The kinds and SQL views, with example queries; or the columns of one."""
    snapshot = context.snapshot
    views: dict[str, str] = dict(
        snapshot.rows("SELECT view_name, comment FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal")
    )
    age = age_note(context, snapshot.feeds)
    if not table:
        others = sorted(name for name in views if name.removesuffix("_history") not in snapshot.kinds)
        rows = [
            {"view": name, "meaning": views[name].split(". ")[0].removesuffix(".")}
            for name in (*snapshot.kinds, *others)
        ]
        notes = [_GUIDE, *(f"Example: {query}" for query in EXAMPLES), age]
        return Answer(f"{len(rows)} views.", rows, notes, total=len(rows), how_to_get_more="Run SHOW TABLES.")

    view = choose("table", table, views if table in views else [*views, *snapshot.macros]).removesuffix("_at")
    columns = snapshot.rows(
        "SELECT column_name, data_type, comment FROM duckdb_columns() "
        "WHERE schema_name = 'main' AND table_name = ? ORDER BY column_index",
        [view],
    )
    rows = [
        {
            "column": name,
            "type": sql_type.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"),
            "meaning": comment,
        }
        for name, sql_type, comment in columns
    ]
    related = [name for name in (f"{view}_history", f"{view}_sample") if name in views]
    notes = [f"See also: {', '.join(related)}, {view}_at(time)."] if related else []
    return Answer(f"{view}: {views[view]}", rows, [*notes, age], total=len(rows), how_to_get_more="Use DESCRIBE.")
