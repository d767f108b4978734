"""The part of the store that one destination is told about, and the ways in which the topics read it."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from functools import cached_property

from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.query.selection import Selection, select
from analysis.questions.what_changed import unseen_changes
from analysis.text.times import Window
from store.reading.snapshot import FeedStatus

_INSTANT = timedelta(microseconds=1)


@dataclass
class Scope:
    """One destination's controllers, at the time of one run."""

    # It is confined to the destination's controllers.
    context: Context
    # The time of day at which the destination's digest is due.
    digest_at: time

    @property
    def controllers(self) -> str:
        """The names of the controllers, with commas, as questions take them."""
        return ",".join(self.context.confined_to)

    @cached_property
    def selection(self) -> Selection:
        """All that is stored of the controllers."""
        return select(self.context, self.controllers)

    @cached_property
    def feeds(self) -> list[FeedStatus]:
        """The feeds of those of the controllers that are still collected."""
        retired_controllers = self.context.snapshot.retired_controllers
        return [feed for feed in self.selection.feeds if feed.controller not in retired_controllers]

    def take_unseen_changes(self, seen_polls: dict[str, datetime], field: str) -> list[Change]:
        """Return the changes found after each controller's poll in `seen_polls`, and move that on to its latest poll.

        `seen_polls` has the time of the last poll that was looked at, by controller, and is updated in place. A
        controller that is not in it yet has no changes. `field` narrows them as it does in what_changed, such as to
        "config" or "added".
        """
        changes = []
        for controller, polled_at in self._latest_polls().items():
            seen_at = seen_polls.get(controller, polled_at)
            seen_polls[controller] = polled_at
            if seen_at == polled_at:
                continue
            # Normally this is `seen_at`. But if a wrong clock put that in the future, and the store has since corrected
            # its times, start just before the latest poll.
            since = min(seen_at, polled_at - _INSTANT)
            # If the clock has been set back, the poll is in the future. Take its time as now, so that it is included.
            context = replace(self.context, now=max(polled_at, self.context.now))
            changes += unseen_changes(context, Window(since, None), controller, field=field).changes
        return changes

    def _latest_polls(self) -> dict[str, datetime]:
        """Return the stored time of each controller's latest poll.

        One time for all would not do. Polls of different controllers end in any order, but each controller's own stored
        time never runs backwards.
        """
        oldest_first = sorted(self.feeds, key=lambda feed: feed.last_attempt_at)
        return {feed.controller: feed.last_attempt_at for feed in oldest_first}
