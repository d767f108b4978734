"""What one destination has been told so far. It is kept in a file, so that a restart repeats nothing."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel, ValidationError

from store.folders import write_through


class Arrival(NamedTuple):
    controller: str
    site: str
    key: str
    at: datetime
    details: str


class Told(BaseModel):
    # By topic and controller: the latest poll whose changes have been looked at.
    polls: dict[str, dict[str, datetime]] = {}
    # By the question that gave them: the serious findings that stand, the feeds that it rested on, and when.
    findings: dict[str, set[str]] = {}
    feeds: dict[str, set[tuple[str, str, str]]] = {}
    audited_at: datetime | None = None
    # Controllers and kinds.
    failing: set[tuple[str, str]] = set()
    # Made-up MACs that have yet to say their host name.
    nameless: list[Arrival] = []
    digest_at: datetime | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        """With nothing to go on, the present becomes the baseline."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError, ValidationError:
            return cls()

    def only_of(self, topics: Collection[str]) -> Self:
        """A topic that is switched on again starts from a new baseline."""
        polls = {topic: seen for topic, seen in self.polls.items() if topic in topics}
        feeds = self.feeds if "finding" in topics else {}
        digest_at = self.digest_at if "digest" in topics else None
        return self.model_copy(update={"polls": polls, "feeds": feeds, "digest_at": digest_at})

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        write_through(work := path.with_suffix(".tmp"), self.model_dump_json().encode())
        work.replace(path)
