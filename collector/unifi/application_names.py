"""The names of the applications that traffic inspection knows, from the Integration API's catalogue."""

from typing import Any

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import rows_in
from collector.unifi.api import ConsoleApi

_REFRESH_SECONDS = 24 * 3600
_RETRY_SECONDS = 3600
# The catalogue's id for an application is its category times this, plus its number.
_APPLICATIONS_PER_CATEGORY = 65536


class ApplicationNames:
    """The catalogue. It takes a dozen requests and hardly changes, so it is kept between polls."""

    def __init__(self) -> None:
        self._applications: dict[object, Any] = {}
        self._categories: dict[object, Any] = {}
        self._tried_at: float | None = None

    def name_of(self, key: str) -> Any:
        """Return the name of the application whose key is "category/number", or None if it is not known."""
        category, number = key.split("/")
        return self._applications.get(int(category) * _APPLICATIONS_PER_CATEGORY + int(number))

    def category_of(self, key: str, default: Any) -> Any:
        """Return the name of that application's category, or the default if it is not known."""
        category, _ = key.split("/")
        return self._categories.get(int(category), default)

    def refresh(self, console: ConsoleApi) -> None:
        """Read the catalogue again if it is a day old. While it has never been read, try once an hour."""
        now = console.poll.batch.started_at.timestamp()
        max_age = _REFRESH_SECONDS if self._applications and self._categories else _RETRY_SECONDS
        if self._tried_at is not None and abs(now - self._tried_at) < max_age:
            return
        self._tried_at = now
        try:
            self._applications = _read_names(console, "dpi/applications")
            self._categories = _read_names(console, "dpi/categories")
        except ControllerError:
            raise
        except ReadError:
            # The traffic is worth keeping without names, and names once stored stay.
            return


def _read_names(console: ConsoleApi, path: str) -> dict[object, Any]:
    """Return the names in one of the catalogue's lists, by id."""
    return {row.get("id"): row.get("name") for row in rows_in(console.integration(path))}
