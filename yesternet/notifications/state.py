"""What one destination has been told so far. It is kept in a file, so that a restart repeats nothing."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel, ValidationError

from store.reading.snapshot import FeedKey
from store.safe_files import write_and_sync


class Arrival(NamedTuple):
    """A client that a poll has seen for the first time."""

    controller: str
    site: str
    key: str
    noticed_at: datetime
    # What a message says of it, such as its address and its network.
    details: str


class FailingKind(NamedTuple):
    """A kind that a controller keeps failing to give, in one site or more."""

    controller: str
    kind: str


class NotificationState(BaseModel):
    """What each topic remembers from one run to the next.

    It is saved as JSON, in which these fields are the keys and each named tuple is an array. So renaming a field or
    reordering a tuple would lose what existing files hold.
    """

    # Topics "change" and "new_device": by topic and controller, the latest poll whose changes have been looked at.
    polls: dict[str, dict[str, datetime]] = {}
    # Topic "finding": by question ("overview" or "audit"), the identities of the serious findings at its last run.
    findings: dict[str, set[str]] = {}
    # By the same questions: the feeds that had been read by then. A finding in any other feed is not news.
    feeds: dict[str, set[FeedKey]] = {}
    # When the audit last ran.
    audited_at: datetime | None = None
    # Topic "failing": what has been reported as failing, and has not recovered.
    failing: set[FailingKind] = set()
    # Topic "new_device": clients with a randomised MAC whose host name is not known yet.
    nameless: list[Arrival] = []
    # Topic "digest": the time up to which the last digest went.
    digest_at: datetime | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the state in a file, or an empty one if that is missing or damaged. Then the past is not announced."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError, ValidationError:
            return cls()

    def limited_to(self, topics: Collection[str]) -> Self:
        """Return a copy that forgets how far any other topic had got, so that one switched on again starts afresh."""
        polls = {topic: latest_polls for topic, latest_polls in self.polls.items() if topic in topics}
        feeds = self.feeds if "finding" in topics else {}
        digest_at = self.digest_at if "digest" in topics else None
        return self.model_copy(update={"polls": polls, "feeds": feeds, "digest_at": digest_at})

    def save(self, path: Path) -> None:
        """Replace the file in one step, so that a crash leaves either the old state or the new."""
        path.parent.mkdir(exist_ok=True)
        temporary_path = path.with_suffix(".tmp")
        write_and_sync(temporary_path, self.model_dump_json().encode())
        temporary_path.replace(path)
