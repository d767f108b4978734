"""One page of a list, as it goes over the wire: current names in references, and no order that is not promised."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from simulator.fmc.rows import Row

DEFAULT_LIMIT = 25
_REPEATED_IN_REFERENCES = ("name", "port", "protocol", "overridable")
_UNORDERED = {
    *("objects", "literals", "targets", "license_caps", "interfaces", "selectedInterfaces", "selectedNetworks"),
    *("deviceMembers", "dataDevices", "members", "networks"),
}


@dataclass(frozen=True)
class Listing:
    rows: Sequence[Row]
    # Given a row and its position from 1. Applied only to the rows on the page.
    finish: Callable[[Row, int], Row] = lambda row, position: row
    # What is left without `expanded`; None for a list that is always whole.
    brief: tuple[str, ...] | None = ("id", "name", "type")
    parameters: tuple[str, ...] = ()
    is_paged: bool = True


class Renderer:
    def __init__(self, by_id: Mapping[str, Row]) -> None:
        self._by_id = by_id
        self._random = Random(0)

    def item(self, listing: Listing, index: int, url: str, expanded: bool) -> Row:
        row = listing.finish(listing.rows[index], index + 1)
        if not expanded and listing.brief is not None:
            row = {key: row[key] for key in listing.brief if key in row}
        return self._copy(row) | ({"links": {"self": f"{url}/{row['id']}"}} if "id" in row else {})

    def page(self, listing: Listing, url: str, offset: int, limit: int, expanded: bool, link_suffix: str) -> Row:
        count = len(listing.rows)
        if not listing.is_paged:
            offset, limit = 0, count
        items = [self.item(listing, index, url, expanded) for index in range(offset, min(offset + limit, count))]
        if not items:
            return {"links": {}, "paging": {"offset": 0, "limit": 0, "count": 0, "pages": 0}}
        if not listing.is_paged:
            return {"links": {"self": url}, "items": items}
        paging: Row = {"offset": offset, "limit": limit, "count": count, "pages": -(-count // limit)}
        if starts := range(offset + limit, count, limit)[:4]:
            paging["next"] = [f"{url}?offset={at}&limit={min(limit, count - at)}{link_suffix}" for at in starts]
        return {"links": {"self": f"{url}?offset={offset}&limit={limit}"}, "items": items, "paging": paging}

    def _copy(self, row: Row) -> Row:
        return {
            key: self._nested(key, value) if isinstance(value, dict | list) else value
            for key, value in self._rotated(list(row.items()))
        }

    def _nested(self, key: str, value: Any) -> Any:
        if isinstance(value, list):
            copies = [self._nested("", member) for member in value]
            return self._rotated(copies) if key in _UNORDERED else copies
        if not isinstance(value, dict):
            return value
        copy = self._copy(value)
        # A deployable pair carries its own name under the id of a member.
        if copy.get("type") != "NGFW_HA" and (target := self._by_id.get(copy.get("id", ""))):
            copy.update(
                {field: target[field] for field in _REPEATED_IN_REFERENCES if field in copy and field in target}
            )
        return copy

    def _rotated(self, values: list[Any]) -> list[Any]:
        # A shuffle would take most of the time spent on a large page.
        cut = int(self._random.random() * len(values))
        return values[cut:] + values[:cut]
