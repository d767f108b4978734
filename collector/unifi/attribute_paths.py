"""Reads and writes values inside nested attributes, by their paths."""

from collections.abc import Iterator
from typing import Any

from collector.base.mapping import Row
from collector.unifi.unknown_field_records import Path


def flatten(attributes: Row) -> Iterator[tuple[Path, Any]]:
    """Yield each value that is not itself an object, with its path.

    For {"a": {"b": 1}}, it yields (("a", "b"), 1). A list counts as one value.
    """
    for name, value in attributes.items():
        if isinstance(value, dict):
            for inner_path, inner_value in flatten(value):
                yield (name, *inner_path), inner_value
        else:
            yield (name,), value


def value_at(attributes: Any, path: Path) -> Any:
    """Return the value at a path, or None if there is none."""
    value = attributes
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def set_value_at(attributes: Any, path: Path, value: Any) -> None:
    """Put a value at a path, making the objects on the way.

    If something on the way is not an object, nothing is put. That leaves alone the marker UNOBSERVED, which tells the
    store to keep the whole attribute as it is.
    """
    *parent_names, name = path
    parent = attributes
    for parent_name in parent_names:
        if not isinstance(parent, dict):
            return
        parent = parent.setdefault(parent_name, {})
    if isinstance(parent, dict):
        parent[name] = value
