"""Why a read gave nothing. Messages are stored and logged, so they never quote a request or a body."""

from store.ingest.listing import Status


class ReadError(Exception):
    """Costs the one kind that was being read."""

    status: Status = "failed"


class UnsupportedError(ReadError):
    status = "unsupported"


class UnavailableError(ReadError):
    """The service behind it is off or not ready. That says nothing about what it holds."""

    status = "unavailable"


class ForbiddenError(ReadError):
    status = "forbidden"


class TransientError(ReadError):
    """No answer, or "not now". Several in a row mean that the controller is down."""


class RateLimitedError(TransientError):
    pass


class ControllerError(ReadError):
    """Nothing else can work in this poll either: a refused login, a wrong certificate, an order to wait."""


class StoppingError(Exception):
    """The collector is shutting down."""


class SettingError(Exception):
    """A config key whose value cannot be used."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
