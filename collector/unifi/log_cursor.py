"""How far a log has been read. Times are in milliseconds by the controller's clock, which need not agree with ours."""

from typing import NamedTuple

from pydantic import BaseModel


class Window(NamedTuple):
    """A stretch of a log, including both its ends."""

    since: int
    until: int


class Burst(BaseModel):
    """A stretch with so many entries at its end that the next polls do not overlap it.

    Each poll normally reads the last minutes of the log again, for entries that were written late. For a burst that
    would be costly, so its entries are counted once more later instead.
    """

    since: int
    until: int
    # How many entries it had, if the controller said.
    entries: int | None
    # By our clock.
    read_at: int


class LogCursor(BaseModel):
    """What one poll of a log leaves for the next. It is stored as JSON, so its fields must keep their names."""

    # The time of the newest entry that has been read.
    newest: int | None = None
    # The form of the entries' ids: "short", "uuid", or "old" for the lists that came before the system log.
    id_form: str | None = None
    # An upgrade can give old entries new ids. Those up to this time were stored under their former ones,
    # and must not be stored again. It is 0 if the ids have never changed.
    handover: int = 0
    # Stretches not yet read, newest first.
    owed: list[Window] = []
    # The end of the latest burst, and the bursts that are yet to be checked for entries written late.
    burst_end: int = 0
    unchecked: list[Burst] = []
