"""Renders a page of a list as an FMC sends it.

References show current names, and whatever has no promised order is reordered, so that a client cannot rely on it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from simulator.fmc.rows import Row

DEFAULT_LIMIT = 25
_MAX_NEXT_LINKS = 4
# A reference repeats these fields of its target, with the values that they have now.
_REPEATED_IN_REFERENCES = ("name", "port", "protocol", "overridable")
# Fields whose lists come in no dependable order.
_UNORDERED_LISTS = {
    "dataDevices",
    "deviceMembers",
    "interfaces",
    "license_caps",
    "literals",
    "members",
    "networks",
    "objects",
    "selectedInterfaces",
    "selectedNetworks",
    "targets",
}


@dataclass(frozen=True)
class ApiList:
    """The rows that a path lists, and how they are served."""

    rows: Sequence[Row]
    # Returns a row as it is served, given the row and its position from 1. Applied only to the rows on the page.
    finish: Callable[[Row, int], Row] = lambda row, position: row
    # The fields that are served without `expanded=true`. None for a list whose rows are always whole.
    brief_fields: tuple[str, ...] | None = ("id", "name", "type")
    # The query parameters that it accepts besides offset, limit and expanded.
    parameters: tuple[str, ...] = ()
    is_paged: bool = True


class Renderer:
    """Turns stored rows into what a client receives. `by_id` holds the rows that references point to."""

    def __init__(self, by_id: Mapping[str, Row]) -> None:
        self._by_id = by_id
        self._random = Random(0)

    def item(self, api_list: ApiList, index: int, url: str, expanded: bool) -> Row:
        """Return one row of the list at `url`, with a link to itself. Unless `expanded`, it has only `brief_fields`."""
        row = api_list.finish(api_list.rows[index], index + 1)
        if not expanded and api_list.brief_fields is not None:
            row = {key: row[key] for key in api_list.brief_fields if key in row}
        item = self._copy_row(row)
        if "id" in row:
            item["links"] = {"self": f"{url}/{row['id']}"}
        return item

    def page(self, api_list: ApiList, url: str, offset: int, limit: int, expanded: bool, link_suffix: str) -> Row:
        """Return one page of a list, with links to the next pages. An empty page has no `items` at all.

        The shape is {"links": {...}, "items": [...], "paging": {"offset", "limit", "count", "pages", "next"}}.
        `link_suffix` ends each link in "next", and is "" or further parameters such as "&expanded=true".
        """
        count = len(api_list.rows)
        if not api_list.is_paged:
            offset = 0
            limit = count
        items = [self.item(api_list, index, url, expanded) for index in range(offset, min(offset + limit, count))]
        if not items:
            return {"links": {}, "paging": {"offset": 0, "limit": 0, "count": 0, "pages": 0}}
        if not api_list.is_paged:
            return {"links": {"self": url}, "items": items}
        paging: Row = {"offset": offset, "limit": limit, "count": count, "pages": math.ceil(count / limit)}
        next_offsets = range(offset + limit, count, limit)[:_MAX_NEXT_LINKS]
        if next_offsets:
            paging["next"] = [
                f"{url}?offset={start}&limit={min(limit, count - start)}{link_suffix}" for start in next_offsets
            ]
        return {"links": {"self": f"{url}?offset={offset}&limit={limit}"}, "items": items, "paging": paging}

    def _copy_row(self, row: Row) -> Row:
        """Return a deep copy of a row, with its fields in another order."""
        copy = {}
        for key, value in self._rotated(list(row.items())):
            copy[key] = self._copy_value(key, value) if isinstance(value, (dict, list)) else value
        return copy

    def _copy_value(self, key: str, value: Any) -> Any:
        """Return a deep copy of a field's value, with unordered lists reordered and references brought up to date.

        `key` is the field's name, or "" for a member of a list.
        """
        if isinstance(value, list):
            copies = [self._copy_value("", member) for member in value]
            return self._rotated(copies) if key in _UNORDERED_LISTS else copies
        if not isinstance(value, dict):
            return value
        copy = self._copy_row(value)
        target = self._by_id.get(copy.get("id", ""))
        # A dict with a known id is a reference. One of type NGFW_HA is left alone: it has a failover pair's name but a
        # member's id, so it would be given the member's name.
        if target and copy.get("type") != "NGFW_HA":
            for field in _REPEATED_IN_REFERENCES:
                if field in copy and field in target:
                    copy[field] = target[field]
        return copy

    def _rotated(self, values: list[Any]) -> list[Any]:
        """Return the values in the same circular order, from a random start."""
        # Rotate instead of shuffling: a shuffle would take most of the time spent on a large page.
        cut = int(self._random.random() * len(values))
        return values[cut:] + values[:cut]
