"""Takes the data out of a GraphQL reply, or raises its error. Most errors come as HTTP 200, and some come with data."""

import re
from typing import Any, NamedTuple

from collector.base.errors import ControllerError, ForbiddenError, ReadError, UnavailableError, UnsupportedError
from collector.base.mapping import Row, nested_row, rows_in
from collector.transport.reply import Reply

# Error messages which mean that a service is off, with our words for each. They have the same code as a real fault.
_UNAVAILABLE_REASONS = {
    "Docker socket unavailable": "Docker is off",
    "docker.sock": "Docker is not answering",
    "Failed to retrieve VM domains": "VMs are off, or the API has lost touch with them",
    "Failed to get UPS data": "no UPS is reporting",
    "Parity history file not found": "no parity check has been logged",
    "state was not loaded": "the API is still starting",
}
# The permission that a query's root needs, where that is not just the root's name in capitals.
_PERMISSIONS_BY_ROOT = {
    "apiKeys": "API_KEY",
    "disks": "DISK",
    "installedUnraidPlugins": "CONFIG",
    "metrics": "INFO",
    "parityHistory": "ARRAY",
    "shares": "SHARE",
}
_UNKNOWN_FIELD = re.compile(r'Cannot query field "(\w{1,60})"')
_MAX_FIELD_NAME_LENGTH = 60


class UnknownFieldsError(UnsupportedError):
    """The server has refused a query because its schema lacks some of the fields."""

    def __init__(self, names: set[str]) -> None:
        super().__init__(f"this server's API has no field {', '.join(sorted(names))}")
        self.names = names


class QueryResult(NamedTuple):
    """What a query gave. Fields that failed are left out of the data, so that they are not taken for unset."""

    data: Any
    # What was wrong with parts of it, in words for the user.
    problems: list[str]


def parse_reply(reply: Reply, path: tuple[str, ...]) -> QueryResult:
    """Return the part of a reply's data that a path leads to. Raise if there is none.

    A reply is like {"data": {"vms": {"domains": [...]}}, "errors": [{"message": "...", "path": [...]}]}. The path
    ("vms", "domains") leads to that list.
    """
    errors = rows_in(reply.payload.get("errors")) if isinstance(reply.payload, dict) else []
    _raise_if_refused(reply, errors, root=path[0])
    body = reply.json()
    data = nested_row(body, "data") if isinstance(body, dict) else {}

    problems = set()
    for error in errors:
        failed_field = _remove_failed_field(data, error.get("path"))
        if failed_field:
            problems.add(f"the server could not give {failed_field}")

    wanted: Any = data
    for name in path:
        wanted = wanted.get(name) if isinstance(wanted, dict) else None
    if wanted is None:
        raise _missing_data_error(data, errors, path)
    return QueryResult(wanted, sorted(problems))


def _missing_data_error(data: Row, errors: list[Row], path: tuple[str, ...]) -> ReadError:
    """Return the error for a reply that lacks what was asked for: either a service is off, or something has failed."""
    messages = " ".join(str(error.get("message")) for error in errors)
    for text, reason in _UNAVAILABLE_REASONS.items():
        if text in messages:
            return UnavailableError(reason)
    if errors or not data:
        return ReadError(f"the server could not give {'.'.join(path)}; its API log says why")
    # The query ran without an error and gave data, in which this part is null or absent.
    return UnavailableError(f"the server has no {'.'.join(path)}")


def _raise_if_refused(reply: Reply, errors: list[Row], root: str) -> None:
    """Raise if the query was not run at all, because of the API's state, the key or the query's fields.

    `errors` are the reply's. `root` is the query's top field, such as "vms", which tells the permission that it needs.
    """
    codes = {str(nested_row(error, "extensions").get("code")) for error in errors}
    if any("offline" in str(nested_row(error, "error").get("message")) for error in errors):
        raise ControllerError("the server is up, but its API is offline; run `unraid-api start` on it")
    if "UNAUTHENTICATED" in codes or reply.status == 401:
        raise ControllerError("the API key was refused; make one with the VIEWER role under Management Access")
    if "FORBIDDEN" in codes:
        permission = _PERMISSIONS_BY_ROOT.get(root, root.upper())
        raise ForbiddenError(f"the API key lacks the permission {permission}:READ_ANY")
    if "GRAPHQL_VALIDATION_FAILED" in codes:
        raise UnknownFieldsError({*_UNKNOWN_FIELD.findall(str(error.get("message"))) for error in errors})
    if reply.status == 404:
        raise ControllerError("HTTP 404: no API here. It needs Unraid 7.2, and with strict SSL its myunraid.net name")
    if 300 <= reply.status < 400:
        # Every other query would be redirected too. Parsing the reply raises the error that describes a redirect.
        try:
            reply.json()
        except ReadError as error:
            raise ControllerError(str(error)) from None


def _remove_failed_field(data: Any, error_path: Any) -> str | None:
    """Remove the null that an error has left in the data, and return that field's name.

    The null can be anywhere on the error's path, because GraphQL moves it up to the first field that may be null.

    A path is such as ["array", "disks", 0, "temp"]. The result is None if no null is found on it.
    """
    if not isinstance(error_path, list):
        return None
    for step in error_path:
        if isinstance(data, list) and isinstance(step, int) and 0 <= step < len(data):
            data = data[step]
        elif isinstance(data, dict) and isinstance(step, str) and step in data:
            if data[step] is None:
                del data[step]
                return step[:_MAX_FIELD_NAME_LENGTH]
            data = data[step]
        else:
            break
    return None
