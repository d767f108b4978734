"""The notification folders, their counts and their pages."""

from graphql import GraphQLError

from simulator.unraid import errors
from simulator.unraid.machine import Machine, Row


def notifications(machine: Machine) -> Row:
    """Return the root field `notifications`: the counts, and a function that lists one page of a folder."""

    def page(filter: Row) -> list[Row]:
        """Return one page of a folder. The argument has the name that the GraphQL schema gives it.

        For example: {"type": "UNREAD", "offset": 0, "limit": 50}, with an optional "importance".
        """
        offset = filter["offset"]
        limit = filter["limit"]
        if limit < 1:
            raise errors.bad_argument("limit must not be less than 1")
        if offset < 0:
            raise errors.bad_argument("offset must not be less than 0")
        # Rows are dropped after the page is cut, so a short page need not be the last. A row marked `unreadable` stands
        # for a file that the API cannot read.
        rows = _in_folder(machine, filter["type"])[offset : offset + limit]
        readable = [row for row in rows if not row.get("unreadable")]
        return [row for row in readable if filter.get("importance") in (None, row["importance"])]

    # Unraid writes a new notification to both folders, so the archive's counts include the unread ones. Its list does
    # not.
    overview = {"unread": _counts(_in_folder(machine, "UNREAD")), "archive": _counts(machine.notifications)}
    return {"overview": overview, "list": page}


def archive(machine: Machine, notification_id: str) -> Row:
    """Move an unread notification to the archive, and return it."""
    for row in _in_folder(machine, "UNREAD"):
        if row["id"] == notification_id:
            row["type"] = "ARCHIVE"
            return row
    raise GraphQLError(f"Could not find notification in unreads: {notification_id}")


def _in_folder(machine: Machine, folder: str) -> list[Row]:
    """Return the notifications in the folder UNREAD or ARCHIVE, newest first."""
    return [row for row in machine.notifications if row["type"] == folder]


def _counts(rows: list[Row]) -> Row:
    """Return how many notifications there are, in all and of each importance."""
    levels = [row["importance"].lower() for row in rows]
    return {"total": len(rows)} | {level: levels.count(level) for level in ("info", "warning", "alert")}
