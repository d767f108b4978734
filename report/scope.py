"""The time and the controllers that a report is about."""

from dataclasses import dataclass
from typing import Any

from store.asking.question import Answer, Context, Row
from store.asking.selection import Selection, select
from store.asking.times import Window
from store.errors import NothingKnownError
from store.questions import QUESTIONS


@dataclass(frozen=True)
class Scope:
    context: Context
    window: Window
    controller: str
    site: str

    @property
    def selection(self) -> Selection:
        return select(self.context, self.controller, self.site)

    def over_window(self, question: str, **arguments: Any) -> Answer:
        since, until = (edge and edge.isoformat() for edge in self.window)
        return self.ask(question, since=since, until=until, **arguments)

    def at_end(self, question: str, **arguments: Any) -> Answer:
        return self.ask(question, at=self.window.end and self.window.end.isoformat(), **arguments)

    def ask(self, question: str, **arguments: Any) -> Answer:
        """What is not collected leaves one part of the page empty, with the reason as its headline."""
        try:
            return QUESTIONS[question].ask(self.context, {"controller": self.controller, "site": self.site} | arguments)
        except NothingKnownError as error:
            return Answer(str(error))

    def place(self, row: Row) -> str:
        return " / ".join(filter(None, self.context.place(row).values()))
