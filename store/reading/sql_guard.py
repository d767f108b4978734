"""Lets through one SELECT that calls nothing with an effect. Locked settings bar files and extensions."""

import json
from collections.abc import Iterator
from typing import Any

from store.errors import BadArgumentError
from store.reading.snapshot import Snapshot

_ALLOWED_TABLE_FUNCTIONS = {
    "range",
    "generate_series",
    "unnest",
    "json_each",
    "json_tree",
    "duckdb_tables",
    "duckdb_views",
    "duckdb_columns",
    "duckdb_functions",
}
# These plan a statement given as text, write to the log, sleep, or alter the connection.
_REFUSED_FUNCTIONS = {"json_serialize_plan", "write_log", "sleep_ms", "setseed", "nextval", "setval"}
_ONLY_SELECT = "The store is read-only: send exactly one SELECT statement."


def check_query(snapshot: Snapshot, query: str) -> set[str]:
    """Raise BadArgumentError unless the query may run. Return the views whose `_at` macro it calls.

    Such a macro shows a view at a past time. For a query that calls device_at(...), the result is {"device"}.
    """
    past_views = set()
    for node in _nodes(_parse_one_select(snapshot, query)):
        node_type = str(node.get("type"))
        # An INSERT or COPY inside WITH.
        if node_type.endswith("_QUERY_NODE"):
            raise BadArgumentError(_ONLY_SELECT)
        if node_type == "TABLE_FUNCTION":
            table_function = node["function"].get("function_name", "").lower()
            if _is_at_macro(snapshot, table_function):
                past_views.add(table_function.removesuffix("_at"))
            elif table_function not in _ALLOWED_TABLE_FUNCTIONS:
                raise BadArgumentError(
                    f"The table function {table_function} is not allowed. Use the store's views, <kind>_at(time), "
                    f"or one of: {', '.join(sorted(_ALLOWED_TABLE_FUNCTIONS))}."
                )
        function = str(node.get("function_name")).lower()
        if function in _REFUSED_FUNCTIONS:
            raise BadArgumentError(f"The function {function} is not allowed.")
    return past_views


def _parse_one_select(snapshot: Snapshot, query: str) -> Any:
    """Return DuckDB's syntax tree of a query. Raises BadArgumentError unless it is exactly one SELECT.

    The tree is nested dicts and lists, such as {"error": False, "statements": [{"node": {"type": "SELECT_NODE"}}]}.
    """
    [(serialized,)] = snapshot.rows("SELECT json_serialize_sql(?)", [query])
    tree = json.loads(serialized)
    if tree["error"] and tree["error_type"] == "parser":
        raise BadArgumentError(f"Parser Error: {tree['error_message']}")
    if tree["error"] or len(tree["statements"]) != 1:
        raise BadArgumentError(_ONLY_SELECT)
    return tree


def _is_at_macro(snapshot: Snapshot, name: str) -> bool:
    """Return whether this is the name of one of the store's own macros, such as client_at."""
    return name.endswith("_at") and (name.removesuffix("_at") in snapshot.kinds or name in snapshot.macros)


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Yield every node of a syntax tree, at any depth."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += node.values()
        elif isinstance(node, list):
            pending += node
