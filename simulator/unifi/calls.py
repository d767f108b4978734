"""One request that got past the door, with what a route needs to answer it."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from random import Random

from simulator.server import Request
from simulator.unifi.site import Row
from simulator.unifi.system import System


class BadRequestError(Exception):
    """Each API family reports it in its own envelope."""


@dataclass(frozen=True)
class Call:
    request: Request
    system: System
    now: datetime
    rng: Random

    @cached_property
    def body(self) -> Row:
        try:
            body = json.loads(self.request.body or b"{}")
        except ValueError:
            raise BadRequestError("The body is not JSON.") from None
        if not isinstance(body, dict):
            raise BadRequestError("The body is not an object.")
        return body

    def number(self, name: str, default: int, *, minimum: int = 0) -> int:
        """A whole number from the body or the query."""
        try:
            value = int(self.body.get(name, self.request.query.get(name, default)))
        except TypeError, ValueError, OverflowError:
            raise BadRequestError(f"{name} is not a number.") from None
        if value < minimum:
            raise BadRequestError(f"{name} is below {minimum}.")
        return value

    def words(self, name: str) -> list[str]:
        """A list of strings from the body."""
        value = self.body.get(name, [])
        if not isinstance(value, list) or not all(isinstance(word, str) for word in value):
            raise BadRequestError(f"{name} is not a list of strings.")
        return value
