"""The fields that rows of every type have on an FMC."""

from typing import Any

from collector.base.mapping import Row, nested_row

_MAX_NAME_LENGTH = 60


def id_of(row: Row) -> Any:
    """Return a row's id, which is the key of most entities. Raise if it has none."""
    return row["id"]


def metadata(row: Row) -> Row:
    """Return what the FMC says about a row: its domain, its last editor, its place in a policy and the like."""
    return nested_row(row, "metadata")


def with_metadata(row: Row, **values: Any) -> Row:
    """Return a copy of a row with values of our own among its metadata, which never becomes an attribute."""
    return row | {"metadata": metadata(row) | values}


def is_junk(row: Row) -> bool:
    """Return whether a row has neither an id nor a name."""
    return "id" not in row and "name" not in row


def short_name(row: Row) -> str:
    """Return a row's name, cut to a length that suits an error message."""
    return str(row.get("name"))[:_MAX_NAME_LENGTH]
