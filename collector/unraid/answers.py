"""Reads a GraphQL answer. Most errors come as HTTP 200, and some come with data."""

import re
from typing import Any, NamedTuple

from collector.base.errors import ControllerError, ForbiddenError, ReadError, UnavailableError, UnsupportedError
from collector.base.mapping import Row, nested_row, rows_in
from collector.transport.reply import Reply

# These share one error code, so only their text tells them from a fault.
_ABSENCES = {
    "Docker socket unavailable": "Docker is off",
    "docker.sock": "Docker is not answering",
    "Failed to retrieve VM domains": "VMs are off, or the API has lost touch with them",
    "Failed to get UPS data": "no UPS is reporting",
    "Parity history file not found": "no parity check has been logged",
    "state was not loaded": "the API is still starting",
}
_RESOURCES = {
    "apiKeys": "API_KEY",
    "disks": "DISK",
    "installedUnraidPlugins": "CONFIG",
    "metrics": "INFO",
    "parityHistory": "ARRAY",
    "shares": "SHARE",
}
_UNKNOWN_FIELD = re.compile(r'Cannot query field "(\w{1,60})"')


class UnknownFieldsError(UnsupportedError):
    def __init__(self, names: set[str]) -> None:
        super().__init__(f"this server's API has no field {', '.join(sorted(names))}")
        self.names = names


class Answer(NamedTuple):
    """Fields that failed are left out of the data, so that they are not taken for unset."""

    data: Any
    problems: list[str]


def read_answer(reply: Reply, path: tuple[str, ...]) -> Answer:
    body: Row = reply.payload if isinstance(reply.payload, dict) else {}
    errors = rows_in(body.get("errors"))
    _raise_if_refused(reply, errors, path)
    data = nested_row(reply.json() if isinstance(reply.json(), dict) else {}, "data")
    problems = {f"the server could not give {name}" for error in errors if (name := _drop(data, error.get("path")))}
    found: Any = data
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    if found is not None:
        return Answer(found, sorted(problems))
    messages = " ".join(str(error.get("message")) for error in errors)
    if reason := next((reason for text, reason in _ABSENCES.items() if text in messages), None):
        raise UnavailableError(reason)
    if errors or not data:
        raise ReadError(f"the server could not give {'.'.join(path)}; its API log says why")
    raise UnavailableError(f"the server has no {'.'.join(path)}")


def _raise_if_refused(reply: Reply, errors: list[Row], path: tuple[str, ...]) -> None:
    codes = {str(nested_row(error, "extensions").get("code")) for error in errors}
    if any("offline" in str(nested_row(error, "error").get("message")) for error in errors):
        raise ControllerError("the server is up, but its API is offline; run `unraid-api start` on it")
    if "UNAUTHENTICATED" in codes or reply.status == 401:
        raise ControllerError("the API key was refused; make one with the VIEWER role under Management Access")
    if "FORBIDDEN" in codes:
        resource = _RESOURCES.get(path[0], path[0].upper())
        raise ForbiddenError(f"the API key lacks the permission {resource}:READ_ANY")
    if "GRAPHQL_VALIDATION_FAILED" in codes:
        raise UnknownFieldsError(
            {name for error in errors for name in _UNKNOWN_FIELD.findall(str(error.get("message")))}
        )
    if reply.status == 404:
        raise ControllerError("HTTP 404: no API here. It needs Unraid 7.2, and with strict SSL its myunraid.net name")
    if 300 <= reply.status < 400:
        try:
            reply.json()
        except ReadError as error:
            raise ControllerError(str(error)) from None


def _drop(data: Any, path: Any) -> str | None:
    """Removes the null that an error left, which may have climbed from the field to a parent."""
    for step in path if isinstance(path, list) else ():
        if isinstance(data, list) and isinstance(step, int) and 0 <= step < len(data):
            data = data[step]
        elif isinstance(data, dict) and isinstance(step, str) and step in data:
            if data[step] is None:
                del data[step]
                return step[:60]
            data = data[step]
        else:
            break
    return None
