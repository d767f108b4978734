"""What every question is given: the store, the time, and how much its front end can show."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from analysis.answers.answer import Row
from store.reading.reader import Reader
from store.reading.snapshot import SiteKey, Snapshot
from store.reading.sql_worker import SqlWorker

if TYPE_CHECKING:
    from analysis.vendors import Vendor

# A limit on rows that means no limit.
ALL_ROWS = 10**9


@dataclass(frozen=True)
class Context:
    """The surroundings in which one question is answered."""

    reader: Reader
    sql_worker: SqlWorker
    now: datetime
    # Returns the vendor of a controller type. It is passed in because the vendors' own code is built on this module.
    find_vendor: Callable[[str], Vendor]
    # How many rows suit the front end when the user names no limit.
    default_rows: int = ALL_ROWS
    # The most that the front end (the command line or the MCP server) can show.
    max_rows: int = ALL_ROWS
    max_characters: int = 200_000_000
    # The only controllers that reasoning across controllers may look at, so that a report or a notification for one
    # customer tells nothing of another's. Empty is all.
    confined_to: tuple[str, ...] = ()

    @cached_property
    def snapshot(self) -> Snapshot:
        """The snapshot that answers the whole question, even if a newer one is published meanwhile."""
        return self.reader.snapshot()

    @property
    def is_for_display(self) -> bool:
        """Whether a person or a model will read the answer, and not a script, which wants every row."""
        return self.default_rows < ALL_ROWS

    def vendor(self, controller: str) -> Vendor:
        """Return what is known of a stored controller's type."""
        return self.find_vendor(self.snapshot.controller_types[controller])

    def row_limit(self, limit: int) -> int:
        """Return how many rows a page may have, given the user's `limit`, which is 0 if there was none."""
        return min(limit or self.default_rows, self.max_rows)

    def place(self, row: Row) -> Row:
        """Return a row's controller and site for people, who know a site by its name and not its key.

        For example: {"controller": "home", "site": "Default"}.
        """
        site = self.snapshot.site_names.get(SiteKey(row["controller"], row["site"]), row["site"])
        return {"controller": row["controller"], "site": site}

    def place_name(self, row: Row) -> str:
        """Return a row's controller and site as one text, such as "home / Default"."""
        return " / ".join(name for name in self.place(row).values() if name)
