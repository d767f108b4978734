"""An authenticated request to the UniFi API, and the reading of its arguments."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from random import Random

from simulator.server import Request
from simulator.unifi.site import Row
from simulator.unifi.system_info import SystemInfo


class BadRequestError(Exception):
    """A request has a malformed body or argument. The classic, V2 and Integration APIs each word it differently."""


@dataclass(frozen=True)
class ApiCall:
    """One authenticated request, with what a route needs to answer it.

    `rng` gives the same random numbers for the same path and time, so that answers repeat.
    """

    request: Request
    system: SystemInfo
    now: datetime
    rng: Random

    @cached_property
    def body(self) -> Row:
        """Return the request's JSON object, which is empty if there is no body."""
        try:
            body = json.loads(self.request.body or b"{}")
        except ValueError:
            raise BadRequestError("The body is not JSON.") from None
        if not isinstance(body, dict):
            raise BadRequestError("The body is not an object.")
        return body

    def integer(self, name: str, default: int, *, minimum: int = 0) -> int:
        """Return the named whole number from the body, or else from the query string."""
        try:
            value = int(self.body.get(name, self.request.query.get(name, default)))
        except TypeError, ValueError, OverflowError:
            raise BadRequestError(f"{name} is not a number.") from None
        if value < minimum:
            raise BadRequestError(f"{name} is below {minimum}.")
        return value

    def strings(self, name: str) -> list[str]:
        """Return the named list of strings from the body."""
        value = self.body.get(name, [])
        if not isinstance(value, list) or not all(isinstance(member, str) for member in value):
            raise BadRequestError(f"{name} is not a list of strings.")
        return value
