"""What one destination has been told so far. It is kept in a file, so that a restart repeats nothing."""

import os
from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError


class Told(BaseModel):
    # By topic and controller: the latest poll whose changes have been looked at.
    polls: dict[str, dict[str, datetime]] = {}
    # By the question that gave them: the serious findings that stand, the feeds that it rested on, and when.
    findings: dict[str, set[str]] = {}
    feeds: dict[str, set[tuple[str, str, str]]] = {}
    audited_at: datetime | None = None
    failing: set[str] = set()
    digest_at: datetime | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        """With nothing to go on, the present becomes the baseline."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        with (work := path.with_suffix(".tmp")).open("w", encoding="utf-8") as file:
            file.write(self.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        work.replace(path)
