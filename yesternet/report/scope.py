"""The time and the controllers that a report is about."""

from dataclasses import dataclass, replace
from typing import Any

from analysis.answers.question import Answer, Context, Row
from analysis.query.selection import Selection, select
from analysis.questions import QUESTIONS
from analysis.questions.what_changed import changes_to_tell
from analysis.text.times import Window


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

    def changes(self) -> list[Row]:
        """Return what was made or first seen in the window, so that no change falls between two reports."""
        since, until = (edge and edge.isoformat() for edge in self.window)
        given = {"controller": self.controller, "site": self.site, "since": since, "until": until}
        return changes_to_tell.ask_or_explain(self.context, given).rows

    def at_end(self, question: str, **arguments: Any) -> Answer:
        return self.ask(question, at=self.window.end and self.window.end.isoformat(), **arguments)

    def ask(self, question: str, **arguments: Any) -> Answer:
        given = {"controller": self.controller, "site": self.site} | arguments
        return QUESTIONS[question].ask_or_explain(self.context, given)

    def with_parents(self) -> list[Scope]:
        """An FMC's domain inherits rules and objects from those above it, so their edits and findings are its own."""
        snapshot, scopes = self.context.snapshot, [self]
        for controller, site in {feed[:2] for feed in self.selection.feeds} if self.site else ():
            path = (
                snapshot.site_names.get((controller, site), "") if self.context.vendor(controller).sites_inherit else ""
            )
            scopes += [
                replace(self, controller=controller, site=key)
                for (owner, key), name in snapshot.site_names.items()
                if owner == controller and path.startswith(f"{name}/")
            ]
        return scopes
