"""Applies a vendor's mapping to a list of rows, so that one bad row costs only itself."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import ValidationError

from store.ingest.listing import UNIDENTIFIED, Listing
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.events import Event

Row = dict[str, Any]

_BAD_ROW = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_BAD_ENTRY = "an entry could not be read"
_LONGEST_KEY = 300
# More rows than this without an identity, if they are most of a list, mean that the list is not understood.
_MAX_JUNK_ROWS = 3


def map_rows(
    rows: Iterable[Any],
    key_of: Callable[[Row], Any],
    to_entity: Callable[[str, Row], Entity],
    listing: Listing,
) -> Listing:
    """Fills in the listing. `key_of` may raise or return None for a row that cannot be identified."""
    entities: dict[str, Entity] = {}
    for row in rows:
        key = read_key(row, key_of)
        if key == UNIDENTIFIED:
            listing.problems.add_junk_row(row)
            continue
        try:
            entity = to_entity(key, row)
        except _BAD_ROW as error:
            listing.problems.add_unread_row(key, f"row {key}: {_describe(error)}")
            continue
        if entities.setdefault(key, entity) is not entity and entities[key] != entity:
            # Picking one would depend on the order of the list, and so could flip between polls.
            listing.problems.add_unread_row(key, f"row {key}: listed twice, with different values")
    unread = set(listing.problems.unread_keys)
    listing.entities = [entity for key, entity in entities.items() if key not in unread]
    listing.samples = {key: sample for key, sample in listing.samples.items() if key not in unread}
    identified = len(listing.entities) + len(unread)
    has_only_blank_rows = listing.problems.junk_rows and not identified and not any(listing.problems.junk_rows)
    if has_only_blank_rows or len(listing.problems.junk_rows) > max(identified, _MAX_JUNK_ROWS):
        listing.problems.add_unread_row(UNIDENTIFIED, "most rows have no usable identifier")
        listing.problems.is_in_unread_part = None
    listing.problems.messages.sort()
    return listing


def map_events(rows: Iterable[Any], to_event: Callable[[Row], Event | None], listing: Listing) -> list[Event]:
    """Adds the rows' events to the listing, and returns them."""
    events: list[Event] = []
    for row in rows:
        try:
            events += filter(None, [to_event(row)])
        except (*_BAD_ROW, OSError):
            listing.problems.add_once(_BAD_ENTRY)
    listing.events += events
    return events


def read_key(row: Any, key_of: Callable[[Row], Any]) -> str:
    try:
        key = key_of(row)
    except _BAD_ROW:
        return UNIDENTIFIED
    is_usable = type(key) in (str, int) and len(str(key)) <= _LONGEST_KEY and str(key).isprintable()
    return str(key) if is_usable else UNIDENTIFIED


def as_number(value: Any) -> float | None:
    """A measurement, which may arrive as text. Whole numbers stay exact."""
    try:
        parsed = value if type(value) is int else float(value)
        return parsed if math.isfinite(parsed) else None
    except TypeError, ValueError, OverflowError:
        return None


def is_true(value: Any) -> bool:
    """True, however it is spelt; for deciding, where a column would be validated."""
    return value in (True, "true", "True", "1")


def rows_in(value: Any) -> list[Row]:
    """The rows of a table inside a row, which some versions send in another shape."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def nested_row(row: Row, name: str) -> Row:
    value = row.get(name)
    return value if isinstance(value, dict) else {}


def lowered(value: Any) -> Any:
    return value.lower() if isinstance(value, str) and value is not UNOBSERVED else value


def _describe(error: Exception) -> str:
    """Names the field but never its value, which may be a secret."""
    if isinstance(error, ValidationError):
        fields = {str(problem["loc"][0]) for problem in error.errors(include_input=False)}
        return f"unexpected value for {', '.join(sorted(fields))}"
    if type(error) is KeyError:
        return f"{error.args[0]} is missing"
    return "unexpected shape"
