"""The collector's errors, mostly why a read gave nothing.

Messages are stored and logged, so they never quote a request or a body.
"""

from store.ingest.listing import Status


class ReadError(Exception):
    """A read failed. That costs the one kind that was being read, whose feed gets this status."""

    status: Status = "failed"


class UnsupportedError(ReadError):
    """This model or version of controller has no such list."""

    status = "unsupported"


class UnavailableError(ReadError):
    """The service behind it is off or not ready. That says nothing about what it holds."""

    status = "unavailable"


class ForbiddenError(ReadError):
    """The account may not read this."""

    status = "forbidden"


class TransientError(ReadError):
    """The controller gave no answer, or said "not now". Several in a row mean that the controller is down."""


class RateLimitedError(TransientError):
    """The controller is refusing requests because there have been too many."""


class ControllerError(ReadError):
    """Nothing else can work in this poll either: a refused login, a wrong certificate, an order to wait."""


class StoppingError(Exception):
    """The collector is shutting down."""


class SettingError(Exception):
    """A config key whose value cannot be used."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
