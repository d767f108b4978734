"""Things that happened, as opposed to things that are."""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BeforeValidator
from sqlmodel import SQLModel

from store.kinds.base import storable

Text = Annotated[str, BeforeValidator(lambda value: storable(value) if isinstance(value, str) else value)]


class Event(SQLModel):
    """One entry of a controller's log. A later entry with the same key replaces it."""

    key: Text
    occurred_at: AwareDatetime
    type: Text
    severity: Literal["info", "warning", "error", "critical"]
    message: Text
    subject_key: Text | None = None
    actor: Text | None = None
    attributes: dict[str, Any] = {}
