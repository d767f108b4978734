"""The views that follow from a kind's declaration: `<kind>`, `<kind>_history`, `<kind>_at` and `<kind>_sample`."""

from store.catalogue import Column, Kind
from store.views.declaration import CONTROLLER, SITE, Output, View, macro_statements, sql_string, view_statements
from store.views.time_frames import HISTORY, NOW, PAST_MOMENT, TimeFrame

_KEY = Output("key", "The controller's identifier for it; unique within controller, site and kind.")
_ATTRIBUTES = Output(
    "attributes",
    "The rest of its configuration, in the vendor's words. Text that could be secret reads `hidden:...`.",
)
_VALIDITY = (
    Output("valid_from", "Start of the poll that first saw this version."),
    Output("valid_to", "Start of the poll that found it changed or gone; NULL for the current version."),
)
_PLACEMENT = (
    Output("policy", "The ordered list that it stands in, such as a pair of zones.", "p.policy"),
    Output("position", "Its place there, from 1. In a history view: when this version began.", "p.position"),
)
# The tables of versions have these as real columns. All others are inside the JSON document `fields`.
_TABLE_COLUMNS = ("name", "mac", "ip", "online")


def kind_statements(kind: Kind) -> list[str]:
    """Return the statements that create all of a kind's views and its macro."""
    current = View(kind.name, kind.description, _outputs(kind, NOW), _source(kind, NOW))
    history = View(
        f"{kind.name}_history",
        f"Every version of every {kind.name}, with the time for which it held.",
        _outputs(kind, HISTORY) + _VALIDITY,
        _source(kind, HISTORY),
    )
    at_past_moment = View(
        kind.name,
        f"Every {kind.name} as the last good poll up to that time saw it. "
        "A time before collection began gives no rows: see feed.first_good_at.",
        _outputs(kind, PAST_MOMENT),
        _source(kind, PAST_MOMENT),
    )
    statements = view_statements(current) + view_statements(history) + macro_statements(at_past_moment)
    if kind.metrics:
        statements += view_statements(_sample_view(kind))
    return statements


def _outputs(kind: Kind, frame: TimeFrame) -> tuple[Output, ...]:
    """Return the columns of a kind's view, in order. Every kind declares its name first."""
    name, *other_columns = [*_column_outputs(column, frame) for column in kind.columns.values()]
    outputs = [CONTROLLER, SITE, _KEY, name]
    if kind.is_ordered:
        outputs += _PLACEMENT
    return (*outputs, *other_columns, _ATTRIBUTES)


def _column_outputs(column: Column, frame: TimeFrame) -> list[Output]:
    """Return what a view shows of a declared column: its value or, for a reference, both names and keys."""
    # These few are real columns of the table. All others must be taken out of the JSON in `fields`.
    if column.name in _TABLE_COLUMNS:
        return [Output(column.name, column.description)]
    value = _stored_value(column)
    if column.role == "last_seen":
        # What is online was seen by the latest good poll of its feed, `f`, but no later than the moment asked about.
        while_online = f"least(f.last_good_at, {frame.moment})"
        value = f"CASE WHEN t.online THEN {while_online} ELSE {value} END"
    if not column.refers_to:
        return [Output(column.name, column.description, value)]
    name_column = "name" if column.sql_type == "VARCHAR" else "names"
    targets = " or ".join(f"{kind}.key" for kind in column.refers_to)
    return [
        Output(column.name, column.description, f"coalesce({_names_alias(column)}.{name_column}, {value})"),
        Output(column.key_name, f"The same by key, to join with {targets}.", value),
    ]


def _stored_value(column: Column) -> str:
    """Return the SQL that takes a column's value out of the JSON document `fields`."""
    if column.sql_type == "VARCHAR":
        return f"(t.fields->>'{column.name}')"
    operator = "->" if column.sql_type.endswith("[]") else "->>"
    return f"TRY_CAST(t.fields{operator}'{column.name}' AS {column.sql_type})"


def _source(kind: Kind, frame: TimeFrame) -> str:
    """Return the SQL that follows FROM: the kind's entities `t`, with their positions `p` and feeds `f` if needed.

    `frame` has the pieces of SQL that differ between the present, the whole history and one past moment.
    """
    joins = []
    if kind.is_ordered:
        joins.append(f"LEFT JOIN internal.placement p ON p.entity_id = t.entity_id AND {frame.placement_condition}")
    if any(column.role == "last_seen" for column in kind.times):
        joins.append("JOIN internal.feed f ON (f.controller, f.site, f.kind) = (t.controller, t.site, t.kind)")
    for column in kind.references:
        joins.append(_names_join(kind, column, frame))
    return f"{frame.entities} t {' '.join(joins)} WHERE t.kind = '{kind.name}'"


def _names_alias(column: Column) -> str:
    """Return the alias of the relation that `_names_join` adds for a column."""
    return f'"{column.name}_names"'


def _names_join(kind: Kind, column: Column, frame: TimeFrame) -> str:
    """Return the join that finds the names of the entities that a column refers to.

    It adds `name` for a column of one key, and `names` for a list of keys.
    """
    target_kinds = ", ".join(sql_string(target) for target in column.refers_to)
    # Grouped, because one key can stand in two sites and a join must not repeat rows. The arg_min prefers a name that
    # is not just the key.
    names_query = (
        f"SELECT controller, key, arg_min(name, name = key) AS name FROM {frame.names} "
        f"WHERE kind IN ({target_kinds}) GROUP BY ALL"
    )
    alias = _names_alias(column)
    if column.sql_type == "VARCHAR":
        has_same_key = f"{alias}.key = {_stored_value(column)}"
    else:
        names_query = _named_lists(kind, column, frame, names_query)
        has_same_key = f"{alias}.keys = (t.fields->>'{column.name}')"
    return f"LEFT JOIN ({names_query}) {alias} ON {alias}.controller = t.controller AND {has_same_key}"


def _named_lists(kind: Kind, column: Column, frame: TimeFrame, names_query: str) -> str:
    """Return a query that turns each distinct list of keys in a column into a list of names.

    A row has the controller, the keys as JSON text, and the names, such as ('home', '["id1","id2"]', ['LAN', 'IoT']).
    `names_query` gives each controller, key and name.

    The simpler way, a map of all names, would be copied into every row: gigabytes for thousands of rules and objects.
    """
    lists = (
        f"SELECT DISTINCT controller, fields->>'{column.name}' AS keys FROM {frame.entities} WHERE kind = '{kind.name}'"
    )
    keys = "TRY_CAST(keys::JSON AS VARCHAR[])"
    members = f"SELECT *, unnest({keys}) AS key, generate_subscripts({keys}, 1) AS place FROM ({lists})"
    return (
        "SELECT controller, keys, list(coalesce(name, key) ORDER BY place) AS names "
        f"FROM ({members}) LEFT JOIN ({names_query}) USING (controller, key) GROUP BY controller, keys"
    )


def _sample_view(kind: Kind) -> View:
    """Return the view of a kind's samples, in which each slot of the sample table has its metric's name."""
    outputs = [
        Output("sampled_at", "The end of the time that the sample covers.", "s.sampled_at"),
        CONTROLLER,
        SITE,
        _KEY,
        Output("name", f"The {kind.name}'s latest name."),
        Output("seconds", "Time that the counters cover; NULL for a first sample.", "s.seconds"),
        Output("samples", "1; or, in an hourly rollup, how many its sums and means are of.", "coalesce(s.merged, 1)"),
    ]
    outputs += [Output(metric.name, metric.description, f"s.{metric.slot}") for metric in kind.metrics]
    return View(
        f"{kind.name}_sample",
        f"Measurements of each {kind.name} at each poll. Counters are already differences, so sum() them.",
        tuple(outputs),
        f"internal.sample s JOIN internal.identity t USING (entity_id) WHERE t.kind = '{kind.name}'",
    )
