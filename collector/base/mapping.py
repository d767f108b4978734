"""Applies a vendor's mapping to a list of rows, so that one bad row costs only itself."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from store.ingest.batch import UNIDENTIFIED, Listing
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
        key = identify(row, key_of)
        if key == UNIDENTIFIED:
            pass_over(listing, row)
            continue
        try:
            entity = to_entity(key, row)
        except _BAD_ROW as error:
            leave_unread(listing, key, f"row {key}: {_describe(error)}")
            continue
        if entities.setdefault(key, entity) is not entity and entities[key] != entity:
            # Picking one would depend on the order of the list, and so could flip between polls.
            leave_unread(listing, key, f"row {key}: listed twice, with different values")
    unread = set(listing.unread)
    listing.entities = [entity for key, entity in entities.items() if key not in unread]
    listing.samples = {key: sample for key, sample in listing.samples.items() if key not in unread}
    identified = len(listing.entities) + len(unread)
    has_only_blank_rows = listing.passed_over and not identified and not any(listing.passed_over)
    if has_only_blank_rows or len(listing.passed_over) > max(identified, _MAX_JUNK_ROWS):
        leave_unread(listing, UNIDENTIFIED, "most rows have no usable identifier")
        listing.is_unseen = None
    listing.problems.sort()
    return listing


def map_events(rows: Iterable[Any], to_event: Callable[[Row], Event | None], listing: Listing) -> list[Event]:
    """Adds the rows' events to the listing, and returns them."""
    events: list[Event] = []
    for row in rows:
        try:
            events += filter(None, [to_event(row)])
        except (*_BAD_ROW, OSError):
            listing.problems += [] if _BAD_ENTRY in listing.problems else [_BAD_ENTRY]
    listing.events += events
    return events


def identify(row: Any, key_of: Callable[[Row], Any]) -> str:
    try:
        key = key_of(row)
    except _BAD_ROW:
        return UNIDENTIFIED
    is_usable = type(key) in (str, int) and len(str(key)) <= _LONGEST_KEY and str(key).isprintable()
    return str(key) if is_usable else UNIDENTIFIED


def leave_unread(listing: Listing, key: str, problem: str) -> None:
    listing.unread.append(key)
    listing.problems.append(problem)


def pass_over(listing: Listing, row: Any) -> None:
    """Count a row that has no identity. Its texts tell the store whether it is a known thing's row, damaged."""
    listing.passed_over.append(frozenset(_texts_in(row)) if isinstance(row, dict) else frozenset())


def _texts_in(value: Any, depth: int = 3) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, dict | list) and depth:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item, depth - 1)


def number(value: Any) -> float | None:
    """A measurement, which may arrive as text. Whole numbers stay exact."""
    try:
        parsed = value if type(value) is int else float(value)
        return parsed if math.isfinite(parsed) else None
    except TypeError, ValueError, OverflowError:
        return None


def flag(value: Any) -> bool:
    """True, however it is spelt; for deciding, where a column would be validated."""
    return value in (True, "true", "True", "1")


def objects(value: Any) -> list[Row]:
    """The rows of a table inside a row, which some versions send in another shape."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def nested(row: Row, name: str) -> Row:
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
