"""Lets through one SELECT that calls nothing with an effect. Locked settings bar files and extensions."""

import json
from collections.abc import Iterator
from typing import Any

from store.errors import BadArgumentError
from store.reading.snapshot import Snapshot

_TABLE_FUNCTIONS = {
    *("range", "generate_series", "unnest", "json_each", "json_tree"),
    *("duckdb_tables", "duckdb_views", "duckdb_columns", "duckdb_functions"),
}
# These plan a statement given as text, write to the log, sleep, or alter the connection.
_REFUSED_FUNCTIONS = {"json_serialize_plan", "write_log", "sleep_ms", "setseed", "nextval", "setval"}
_ONLY_SELECT = "The store is read-only: send exactly one SELECT statement."


def check(snapshot: Snapshot, query: str) -> set[str]:
    """Raises unless the query may run. Returns the views whose `_at` macro it calls."""
    [(serialized,)] = snapshot.rows("SELECT json_serialize_sql(?)", [query])
    tree = json.loads(serialized)
    if tree["error"] and tree["error_type"] == "parser":
        raise BadArgumentError(f"Parser Error: {tree['error_message']}")
    if tree["error"] or len(tree["statements"]) != 1:
        raise BadArgumentError(_ONLY_SELECT)
    called = set()
    for node in _nodes(tree):
        node_type = str(node.get("type"))
        # An INSERT or COPY inside WITH.
        if node_type.endswith("_QUERY_NODE"):
            raise BadArgumentError(_ONLY_SELECT)
        if node_type == "TABLE_FUNCTION":
            name = node["function"].get("function_name", "").lower()
            if name.endswith("_at") and (name.removesuffix("_at") in snapshot.kinds or name in snapshot.macros):
                called.add(name.removesuffix("_at"))
            elif name not in _TABLE_FUNCTIONS:
                raise BadArgumentError(
                    f"The table function {name} is not allowed. Use the store's views, <kind>_at(time), "
                    f"or one of: {', '.join(sorted(_TABLE_FUNCTIONS))}."
                )
        if (name := str(node.get("function_name")).lower()) in _REFUSED_FUNCTIONS:
            raise BadArgumentError(f"The function {name} is not allowed.")
    return called


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += node.values()
        elif isinstance(node, list):
            pending += node
