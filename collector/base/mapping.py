"""Applies a vendor's mapping to a list of rows, so that one bad row costs only itself."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import ValidationError

from store.ingest.listing import UNIDENTIFIED, Listing
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.events import Event

# One object of a vendor's JSON.
Row = dict[str, Any]

# What a mapping raises when a row has not the shape that it expects.
_BAD_ROW_ERRORS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_MAX_KEY_LENGTH = 300
# More rows than this without a usable key, if they are most of a list, mean that the list is not understood.
_MAX_JUNK_ROWS = 3


def map_rows(
    rows: Iterable[Any],
    key_of: Callable[[Row], Any],
    to_entity: Callable[[str, Row], Entity],
    listing: Listing,
) -> Listing:
    """Fill the listing with an entity for each row, record the rows that cannot be read, and return the listing.

    `key_of` may raise or return None for a row that cannot be identified. `to_entity` is given the key and the row.
    A row without a key is junk, and is only counted. One with a key whose content cannot be read is unread: its entity
    is left out of the listing, and stays as it is stored.
    """
    problems = listing.problems
    entities: dict[str, Entity] = {}
    for row in rows:
        key = read_key(row, key_of)
        if key == UNIDENTIFIED:
            problems.add_junk_row(row)
            continue
        try:
            entity = to_entity(key, row)
        except _BAD_ROW_ERRORS as error:
            problems.add_unread_row(key, f"row {key}: {_describe(error)}")
            continue
        if key not in entities:
            entities[key] = entity
        elif entities[key] != entity:
            # Picking one would depend on the order of the list, and so could flip between polls.
            problems.add_unread_row(key, f"row {key}: listed twice, with different values")

    unread_keys = set(problems.unread_keys)
    listing.entities = [entity for key, entity in entities.items() if key not in unread_keys]
    listing.samples = {key: sample for key, sample in listing.samples.items() if key not in unread_keys}
    if _is_mostly_junk(problems.junk_rows, identified_count=len(listing.entities) + len(unread_keys)):
        problems.add_unread_row(UNIDENTIFIED, "most rows have no usable identifier")
        # An unread row without a key makes this a cut list. None says that any stored entity may be among the missing
        # rows, and not only those of one part of the list.
        problems.is_in_unread_part = None
    problems.messages.sort()
    return listing


def _is_mostly_junk(junk_rows: list[frozenset[str]], identified_count: int) -> bool:
    """Return whether so many rows have no usable key that the list cannot be trusted to be whole.

    That is so if it has nothing but blank rows, or if the junk rows are more than a few and outnumber the rows that
    have a key. Each junk row is given as the set of texts in it, so a blank row such as {} is an empty set.
    """
    has_only_blank_rows = bool(junk_rows) and identified_count == 0 and not any(junk_rows)
    return has_only_blank_rows or len(junk_rows) > max(identified_count, _MAX_JUNK_ROWS)


def map_events(rows: Iterable[Any], to_event: Callable[[Row], Event | None], listing: Listing) -> list[Event]:
    """Add the rows' events to the listing, and return them. `to_event` returns None for a row that is not wanted."""
    events = []
    for row in rows:
        try:
            event = to_event(row)
        # A timestamp that is far out of range raises OSError.
        except (*_BAD_ROW_ERRORS, OSError):
            listing.problems.add_once("an entry could not be read")
            continue
        if event is not None:
            events.append(event)
    listing.events += events
    return events


def read_key(row: Any, key_of: Callable[[Row], Any]) -> str:
    """Return a row's key as text, or `UNIDENTIFIED` if it has none that can be stored.

    `UNIDENTIFIED` is "", so callers may test the result for truth.
    """
    try:
        key = key_of(row)
    except _BAD_ROW_ERRORS:
        return UNIDENTIFIED
    if type(key) not in (str, int):
        return UNIDENTIFIED
    text = str(key)
    return text if len(text) <= _MAX_KEY_LENGTH and text.isprintable() else UNIDENTIFIED


def as_number(value: Any) -> float | None:
    """Return a measurement, which may arrive as text, or None if it is no number. Whole numbers stay exact."""
    try:
        parsed = value if type(value) is int else float(value)
        return parsed if math.isfinite(parsed) else None
    except TypeError, ValueError, OverflowError:
        return None


def is_true(value: Any) -> bool:
    """Return whether a value means true, however it is spelt. A column needs none of this: it is validated."""
    return value in (True, "true", "True", "1")


def rows_in(value: Any) -> list[Row]:
    """Return the objects in a list inside a row; none if it is no list, as some versions send it."""
    return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []


def nested_row(row: Row, name: str) -> Row:
    """Return the object in one of a row's fields, or an empty one if the field holds anything else."""
    value = row.get(name)
    return value if isinstance(value, dict) else {}


def lowered(value: Any) -> Any:
    """Return a text in lower case, and any other value as it is.

    UNOBSERVED, the marker for "keep the stored value", is a text too, and is passed through.
    """
    return value.lower() if isinstance(value, str) and value is not UNOBSERVED else value


def _describe(error: Exception) -> str:
    """Return what is wrong with a row. This names the field but never its value, which may be a secret."""
    if isinstance(error, ValidationError):
        fields = {str(problem["loc"][0]) for problem in error.errors(include_input=False)}
        return f"unexpected value for {', '.join(sorted(fields))}"
    if type(error) is KeyError:
        return f"{error.args[0]} is missing"
    return "unexpected shape"
