"""Generates the public SQL surface: views, `_at` macros and their comments."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.catalogue import Column, Kind
from store.writing.rows import append
from store.writing.view_parts import LOG_VIEWS, PLACE, Output, View

_KEY = Output("key", "The controller's identifier for it; unique within controller, site and kind.")
_ATTRIBUTES = Output(
    "attributes",
    "The rest of its configuration, in the vendor's words. Text that could be secret reads `hidden:...`.",
)
_VALIDITY = (
    Output("valid_from", "Start of the poll that first saw this version."),
    Output("valid_to", "Start of the poll that found it changed or gone; NULL for the current version."),
)


class _Source(NamedTuple):
    """Where a view takes its rows from, and the names of the things that they refer to."""

    rows: str
    names: str


_AT = "(SELECT * FROM internal.version WHERE valid_from <= moment::TIMESTAMPTZ AND {})".format(
    "(valid_to IS NULL OR valid_to > moment::TIMESTAMPTZ)"
)
_NOW = _Source("internal.entity", "internal.entity")
_HISTORY = _Source("internal.version", "internal.identity")
_THEN = _Source(_AT, _AT)


def refresh_views(connection: DuckDBPyConnection, kinds: list[Kind]) -> None:
    """Rebuild the catalogue and the views, unless they are already what these kinds give."""
    statements = [statement for kind in kinds for statement in _kind_statements(kind)]
    statements += [statement for view in LOG_VIEWS for statement in _view_statements(view)]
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
    outputs = (*PLACE, _KEY, *(output for column in kind.columns.values() for output in _outputs(column)))
    outputs += (_ATTRIBUTES,)
    yield from _view_statements(View(kind.name, kind.description, outputs, _from(kind, _NOW)))
    yield from _view_statements(
        View(
            f"{kind.name}_history",
            f"Every version of every {kind.name}, with the time for which it held.",
            outputs + _VALIDITY,
            _from(kind, _HISTORY),
        )
    )
    then = _select(outputs, _from(kind, _THEN))
    yield f'CREATE OR REPLACE MACRO "{kind.name}_at"(moment) AS TABLE {then}'
    yield f'COMMENT ON MACRO TABLE "{kind.name}_at" IS ' + _literal(
        f"Every {kind.name} as the last good poll up to that time saw it. "
        "A time before collection began gives no rows: see feed.first_good_at."
    )
    if kind.metrics:
        yield from _view_statements(_sample_view(kind))


def _outputs(column: Column) -> Iterator[Output]:
    name, description = column.name, column.description
    if name in ("name", "mac", "ip"):
        yield Output(name, description)
        return
    value = _extracted(column)
    if not column.refers_to:
        yield Output(name, description, value)
    elif column.sql_type == "VARCHAR":
        yield Output(name, description, f'coalesce("{name}_names".name, {value})')
        yield Output(f"{name}_key", f"The same by key, to join with {column.refers_to}.key.", value)
    else:
        named = f'list_transform({value}, lambda item: coalesce("{name}_names".names[item], item))'
        yield Output(name, description, named)
        yield Output(f"{name}_keys", f"The same by key, to join with {column.refers_to}.key.", value)


def _extracted(column: Column) -> str:
    if column.sql_type == "VARCHAR":
        return f"(t.fields->>'{column.name}')"
    operator = "->" if column.sql_type.endswith("[]") else "->>"
    return f"TRY_CAST(t.fields{operator}'{column.name}' AS {column.sql_type})"


def _from(kind: Kind, source: _Source) -> str:
    joins = []
    for column in kind.references:
        # Grouped, because one key can stand in two sites and a join must not repeat rows.
        names = (
            f"SELECT controller, key, arg_min(name, name = key) AS name FROM {source.names} "
            f"WHERE kind = '{column.refers_to}' GROUP BY ALL"
        )
        alias = f'"{column.name}_names"'
        match = f"{alias}.controller = t.controller"
        if column.sql_type == "VARCHAR":
            match += f" AND {alias}.key = {_extracted(column)}"
        else:
            names = f"SELECT controller, map(list(key), list(name)) AS names FROM ({names}) GROUP BY ALL"
        joins.append(f"LEFT JOIN ({names}) {alias} ON {match}")
    return f"{source.rows} t {' '.join(joins)} WHERE t.kind = '{kind.name}'"


def _sample_view(kind: Kind) -> View:
    outputs = (
        Output("sampled_at", "Start of the poll that took the sample.", "s.sampled_at"),
        *PLACE,
        _KEY,
        Output("name", f"The {kind.name}'s latest name."),
        Output("seconds", "Time that the counters cover; NULL for a first sample.", "s.seconds"),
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
