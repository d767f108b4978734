"""Reads a list to its end, and proves that it is whole. `next` links are never followed: they can be wrong."""

import re
from typing import Any

from collector.base.errors import ForbiddenError, ReadError, UnsupportedError
from collector.base.mapping import Row, nested_row
from collector.fmc.session import Session

_PASSING = re.compile(rb"try again|retry the operation", re.IGNORECASE)


class _EditedError(ReadError):
    def __init__(self) -> None:
        super().__init__("a list kept changing while it was read")


def read_body(session: Session, path: str, query: dict[str, Any]) -> Row:
    reply = session.get(path, query)
    if reply.status == 403:
        raise ForbiddenError("HTTP 403: the account's role or domain does not allow it")
    if reply.status == 400 and _PASSING.search(reply.body):
        raise ReadError("HTTP 400: the FMC is busy, and asks to try again")
    if reply.status in (400, 404, 405, 422):
        raise UnsupportedError(f"HTTP {reply.status}: this FMC or firewall does not offer it")
    body = reply.json()
    if not isinstance(body, dict):
        raise ReadError("the answer is not an object")
    return body


def read_page(session: Session, path: str, query: dict[str, Any]) -> tuple[list[Row], int]:
    """The rows, and the length of the whole list."""
    body = read_body(session, path, {"expanded": "true"} | query)
    items, count = body.get("items", []), nested_row(body, "paging").get("count")
    # An empty list has no items, but it does have a count.
    if not isinstance(items, list) or (type(count) is not int and "items" not in body):
        raise ReadError("the answer is not a list")
    # Junk keeps its place, so that the pages still add up, and is passed over when the rows are mapped.
    items = [item if isinstance(item, dict) else {} for item in items]
    for item in items:
        # A poll holds every row, and nothing reads these.
        item.pop("links", None)
        if not isinstance(item.get("id", ""), str):
            del item["id"]
    return items, count if type(count) is int else len(items)


def read_list(session: Session, path: str, query: dict[str, Any]) -> list[Row]:
    try:
        return _read_pages(session, path, query)
    except _EditedError:
        return _read_pages(session, path, query)


def _read_pages(session: Session, path: str, query: dict[str, Any]) -> list[Row]:
    rows, count = read_page(session, path, query | {"offset": 0})
    # Pages overlap by a row. That shows a shift which leaves the count as it was: one row added, one deleted.
    overlap = 1 if len(rows) > 1 else 0
    while len(rows) < count:
        page, count_now = read_page(session, path, query | {"offset": len(rows) - overlap})
        if count_now != count or len(page) <= overlap or (overlap and page[0].get("id") != rows[-1].get("id")):
            raise _EditedError
        rows += page[overlap:]
    # The overrides of an object all have its id.
    ids = [str(row["id"]) for row in rows if "id" in row and "overrides" not in row]
    if len(set(ids)) < len(ids):
        raise _EditedError
    return rows
