"""Reads a list to its end, and proves that it is whole. `next` links are never followed: they can be wrong."""

import re
from typing import Any, NamedTuple

from collector.base.errors import ForbiddenError, ReadError, UnsupportedError
from collector.base.mapping import Row, nested_row
from collector.fmc.session import Session

_BUSY_MESSAGE = re.compile(rb"try again|retry the operation", re.IGNORECASE)


class Page(NamedTuple):
    """One page of a list."""

    rows: list[Row]
    # The length of the whole list.
    total: int


class _ListChangedError(ReadError):
    """A list was edited between two of its pages, so a row may have been missed."""

    def __init__(self) -> None:
        super().__init__("a list kept changing while it was read")


def read_body(session: Session, path: str, query: dict[str, Any]) -> Row:
    """Return the JSON object that a GET is answered with. Raise the error that any other answer stands for."""
    reply = session.get(path, query)
    if reply.status == 403:
        raise ForbiddenError("HTTP 403: the account's role or domain does not allow it")
    if reply.status == 400 and _BUSY_MESSAGE.search(reply.body):
        raise ReadError("HTTP 400: the FMC is busy, and asks to try again")
    if reply.status in (400, 404, 405, 422):
        raise UnsupportedError(f"HTTP {reply.status}: this FMC or firewall does not offer it")
    body = reply.json()
    if not isinstance(body, dict):
        raise ReadError("the answer is not an object")
    return body


def read_page(session: Session, path: str, query: dict[str, Any]) -> Page:
    """Return one page of a list, with every field of its rows.

    The answer is like {"items": [...], "paging": {"count": 120}}, where the count is that of the whole list.
    """
    body = read_body(session, path, {"expanded": "true"} | query)
    items = body.get("items", [])
    total = nested_row(body, "paging").get("count")
    # An empty list has no items, but it does have a count.
    if not isinstance(items, list) or (type(total) is not int and "items" not in body):
        raise ReadError("the answer is not a list")
    rows = [_as_row(item) for item in items]
    return Page(rows, total if type(total) is int else len(rows))


def read_list(session: Session, path: str, query: dict[str, Any]) -> list[Row]:
    """Return every row of a list. If it is edited while it is being read, start again once."""
    try:
        return _read_all_pages(session, path, query)
    except _ListChangedError:
        return _read_all_pages(session, path, query)


def _as_row(item: Any) -> Row:
    """Return a member of a list as a row, without its links. An id that is not text is dropped."""
    if not isinstance(item, dict):
        # Junk keeps its place, so that the pages still add up, and is passed over when the rows are mapped.
        return {}
    # A poll holds every row in memory, and nothing reads the links.
    item.pop("links", None)
    if "id" in item and not isinstance(item["id"], str):
        del item["id"]
    return item


def _read_all_pages(session: Session, path: str, query: dict[str, Any]) -> list[Row]:
    """Return the rows of all of a list's pages. Raise if the pages do not fit together."""
    rows, total = read_page(session, path, query | {"offset": 0})
    # Pages overlap by a row. That shows a shift which leaves the count as it was: one row added, one deleted.
    overlap = 1 if len(rows) > 1 else 0
    while len(rows) < total:
        page = read_page(session, path, query | {"offset": len(rows) - overlap})
        if page.total != total or len(page.rows) <= overlap:
            raise _ListChangedError
        if overlap and page.rows[0].get("id") != rows[-1].get("id"):
            raise _ListChangedError
        rows += page.rows[overlap:]
    # No id may come twice, except that the overrides of an object all have its id.
    ids = [str(row["id"]) for row in rows if "id" in row and "overrides" not in row]
    if len(set(ids)) < len(ids):
        raise _ListChangedError
    return rows
