"""Generates the public SQL surface: views, `_at` macros and their comments."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.catalogue import Column, Kind
from store.tables import append
from store.views.declaration import PLACE, Output, View
from store.views.joins import JOIN_VIEWS
from store.views.logs import LOG_VIEWS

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


class _Source(NamedTuple):
    """What a view is drawn from, as SQL in which `t` is the thing."""

    rows: str
    # The things that it may refer to, under each key that they have had.
    names: str
    # Which placement `p` applies.
    placed: str
    # The time that its rows are true of.
    moment: str


def _held_at(alias: str, moment: str) -> str:
    return f"{alias}.valid_from <= {moment} AND ({alias}.valid_to IS NULL OR {alias}.valid_to > {moment})"


_MOMENT = "moment::TIMESTAMPTZ"
# Before a limit on history only first versions are left, and they are not the whole of any moment.
_IS_KEPT = f"NOT EXISTS (FROM internal.upkeep WHERE job = 'history' AND done_to > {_MOMENT})"
_VERSIONS_THEN = f"(SELECT * FROM internal.version v WHERE {_held_at('v', _MOMENT)} AND {_IS_KEPT})"
_NAMES_THEN = (
    "(SELECT k.controller, k.kind, k.key, coalesce(v.name, k.name) AS name FROM internal.any_key k "
    f"LEFT JOIN {_VERSIONS_THEN} v ON v.entity_id = k.entity_id AND v.kind = k.kind)"
)
_NOW = _Source("internal.entity", "internal.any_key", "p.valid_to IS NULL", "NULL")
_HISTORY = _Source("internal.version", "internal.any_key", _held_at("p", "t.valid_from"), "t.valid_to")
_THEN = _Source(_VERSIONS_THEN, _NAMES_THEN, _held_at("p", _MOMENT), _MOMENT)


def refresh_views(connection: DuckDBPyConnection, kinds: list[Kind]) -> None:
    """Rebuild the catalogue and the views, unless they are already what these kinds give."""
    statements = [statement for kind in kinds for statement in _kind_statements(kind)]
    statements += [statement for view in LOG_VIEWS for statement in _view_statements(view)]
    statements += [statement for view in JOIN_VIEWS for statement in _join_statements(view)]
    declarations = [(kind.name, kind.to_json()) for kind in kinds]
    digest = hashlib.sha256(repr((statements, declarations)).encode()).hexdigest()
    if connection.execute("FROM internal.generated").fetchall() == [(digest,)]:
        return
    connection.begin()
    connection.execute(";".join(statements))
    connection.execute("DELETE FROM internal.catalogue; DELETE FROM internal.generated")
    append(connection, "catalogue", ("kind", "declaration"), declarations)
    append(connection, "generated", ("digest",), [(digest,)])
    connection.commit()


def _kind_statements(kind: Kind) -> Iterator[str]:
    def outputs(source: _Source) -> tuple[Output, ...]:
        name, *others = (output for column in kind.columns.values() for output in _outputs(column, source))
        return (*PLACE, _KEY, name, *(_PLACEMENT if kind.is_ordered else ()), *others, _ATTRIBUTES)

    yield from _view_statements(View(kind.name, kind.description, outputs(_NOW), _from(kind, _NOW)))
    yield from _view_statements(
        View(
            f"{kind.name}_history",
            f"Every version of every {kind.name}, with the time for which it held.",
            outputs(_HISTORY) + _VALIDITY,
            _from(kind, _HISTORY),
        )
    )
    yield f'CREATE OR REPLACE MACRO "{kind.name}_at"(moment) AS TABLE {_select(outputs(_THEN), _from(kind, _THEN))}'
    yield f'COMMENT ON MACRO TABLE "{kind.name}_at" IS ' + _literal(
        f"Every {kind.name} as the last good poll up to that time saw it. "
        "A time before collection began gives no rows: see feed.first_good_at."
    )
    if kind.metrics:
        yield from _view_statements(_sample_view(kind))


def _join_statements(view: View) -> Iterator[str]:
    yield from _view_statements(view._replace(source=view.source.format(things=_NOW.rows, moment="'infinity'")))
    then = _select(view.outputs, view.source.format(things=_THEN.rows, moment=_MOMENT))
    yield f'CREATE OR REPLACE MACRO "{view.name}_at"(moment) AS TABLE {then}'
    yield f'COMMENT ON MACRO TABLE "{view.name}_at" IS {_literal(f"The view {view.name} at a past time.")}'


def _outputs(column: Column, source: _Source) -> Iterator[Output]:
    name, description = column.name, column.description
    if name in ("name", "mac", "ip", "online"):
        yield Output(name, description)
        return
    value = _extracted(column)
    if column.role == "last_seen":
        while_online = f"least(f.last_good_at, {source.moment})"
        value = f"CASE WHEN t.online THEN {while_online} ELSE {value} END"
    if not column.refers_to:
        yield Output(name, description, value)
        return
    if column.sql_type == "VARCHAR":
        yield Output(name, description, f'coalesce("{name}_names".name, {value})')
    else:
        yield Output(name, description, f'coalesce("{name}_names".names, {value})')
    targets = " or ".join(f"{kind}.key" for kind in column.refers_to)
    yield Output(column.key_name, f"The same by key, to join with {targets}.", value)


def _extracted(column: Column) -> str:
    if column.sql_type == "VARCHAR":
        return f"(t.fields->>'{column.name}')"
    operator = "->" if column.sql_type.endswith("[]") else "->>"
    return f"TRY_CAST(t.fields{operator}'{column.name}' AS {column.sql_type})"


def _from(kind: Kind, source: _Source) -> str:
    joins = []
    if kind.is_ordered:
        joins.append(f"LEFT JOIN internal.placement p ON p.entity_id = t.entity_id AND {source.placed}")
    if any(column.role == "last_seen" for column in kind.times):
        joins.append("JOIN internal.feed f ON (f.controller, f.site, f.kind) = (t.controller, t.site, t.kind)")
    for column in kind.references:
        # Grouped, because one key can stand in two sites and a join must not repeat rows.
        names = (
            f"SELECT controller, key, arg_min(name, name = key) AS name FROM {source.names} "
            f"WHERE kind IN ({', '.join(map(_literal, column.refers_to))}) GROUP BY ALL"
        )
        alias = f'"{column.name}_names"'
        if column.sql_type == "VARCHAR":
            match = f"{alias}.controller = t.controller AND {alias}.key = {_extracted(column)}"
        else:
            names = _named_lists(kind, column, source, names)
            match = f"{alias}.controller = t.controller AND {alias}.keys = (t.fields->>'{column.name}')"
        joins.append(f"LEFT JOIN ({names}) {alias} ON {match}")
    return f"{source.rows} t {' '.join(joins)} WHERE t.kind = '{kind.name}'"


def _named_lists(kind: Kind, column: Column, source: _Source, names: str) -> str:
    """Return a query for each list of keys that the column holds, as JSON text, with the same list by name.

    A map of all names would be copied into every row, which takes gigabytes for thousands of rules and objects.
    """
    lists = (
        f"SELECT DISTINCT controller, fields->>'{column.name}' AS keys FROM {source.rows} WHERE kind = '{kind.name}'"
    )
    members = "TRY_CAST(keys::JSON AS VARCHAR[])"
    items = f"SELECT *, unnest({members}) AS key, generate_subscripts({members}, 1) AS place FROM ({lists})"
    return (
        "SELECT controller, keys, list(coalesce(name, key) ORDER BY place) AS names "
        f"FROM ({items}) LEFT JOIN ({names}) USING (controller, key) GROUP BY controller, keys"
    )


def _sample_view(kind: Kind) -> View:
    outputs = (
        Output("sampled_at", "The end of the time that the sample covers.", "s.sampled_at"),
        *PLACE,
        _KEY,
        Output("name", f"The {kind.name}'s latest name."),
        Output("seconds", "Time that the counters cover; NULL for a first sample.", "s.seconds"),
        Output("samples", "1; or, in an hourly rollup, how many its sums and means are of.", "coalesce(s.merged, 1)"),
        *(Output(metric.name, metric.description, f"s.{metric.slot}") for metric in kind.metrics),
    )
    return View(
        f"{kind.name}_sample",
        f"Measurements of each {kind.name} at each poll. Counters are already differences, so sum() them.",
        outputs,
        f"internal.sample s JOIN internal.identity t USING (entity_id) WHERE t.kind = '{kind.name}'",
    )


def _view_statements(view: View) -> Iterator[str]:
    yield f'CREATE OR REPLACE VIEW "{view.name}" AS {_select(view.outputs, view.source)}'
    yield f'COMMENT ON VIEW "{view.name}" IS {_literal(view.description)}'
    for output in view.outputs:
        yield f'COMMENT ON COLUMN "{view.name}"."{output.name}" IS {_literal(output.description)}'


def _select(outputs: tuple[Output, ...], source: str) -> str:
    selected = (f'{output.expression or f"t.{output.name}"} AS "{output.name}"' for output in outputs)
    return f"SELECT {', '.join(selected)} FROM {source}"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
