"""The record for an entry of a controller's log. An event happens once, so it is no kind and has no versions."""

from typing import Any, Literal

from pydantic import AwareDatetime
from sqlmodel import SQLModel

# For a subject that is known to be of some kind, but not which of ours.
OTHER_KIND = "other"

Severity = Literal["info", "warning", "error", "critical"]


class Event(SQLModel):
    """One entry of a controller's log. A later entry with the same key replaces it."""

    key: str
    occurred_at: AwareDatetime
    type: str
    severity: Severity
    message: str
    subject_kind: str | None = None
    subject_key: str | None = None
    subject_name: str | None = None
    actor: str | None = None
    # Whether it records that the actor edited the configuration, and so may explain a change.
    is_edit: bool = False
    # Whether the controller itself says that this edit touched the thing with `subject_key`.
    is_certain: bool = False
    attributes: dict[str, Any] = {}
