"""The notification folders, their counts and their pages."""

from graphql import GraphQLError

from simulator.unraid import errors
from simulator.unraid.machine import Machine, Row


def notifications(machine: Machine) -> Row:
    def page(filter: Row) -> list[Row]:
        offset, limit = filter["offset"], filter["limit"]
        if limit < 1:
            raise errors.bad_argument("limit must not be less than 1")
        if offset < 0:
            raise errors.bad_argument("offset must not be less than 0")
        # Rows are dropped after the page is cut, so a short page need not be the last.
        rows = _of_type(machine, filter["type"])[offset : offset + limit]
        readable = [row for row in rows if not row.get("unreadable")]
        return [row for row in readable if filter.get("importance") in (None, row["importance"])]

    # A new notification is written to both folders; only the list hides the overlap.
    overview = {"unread": _counts(_of_type(machine, "UNREAD")), "archive": _counts(machine.notifications)}
    return {"overview": overview, "list": page}


def archive(machine: Machine, notification_id: str) -> Row:
    for row in _of_type(machine, "UNREAD"):
        if row["id"] == notification_id:
            row["type"] = "ARCHIVE"
            return row
    raise GraphQLError(f"Could not find notification in unreads: {notification_id}")


def _of_type(machine: Machine, folder: str) -> list[Row]:
    return [row for row in machine.notifications if row["type"] == folder]


def _counts(rows: list[Row]) -> Row:
    levels = [row["importance"].lower() for row in rows]
    return {"total": len(rows)} | {level: levels.count(level) for level in ("info", "warning", "alert")}
