"""Finds the changes of a window, for `what_changed`, the report and notifications.

A step is one row of the change log. A net change combines all the steps of one field, from first value to last.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.changes.counts import Bulk, Tally, count_by_category, find_bulks, tally_changes, without_bulks
from analysis.changes.filters import MADE_AT, made_or_seen_within, made_within, of_outage_steps
from analysis.changes.loading import load_changes
from analysis.changes.net_difference import net_changes, restate_summaries, window_until_seen
from analysis.changes.still_down import StillDown, find_still_down
from analysis.query.selection import Selection
from analysis.query.sql_builder import Source, Sql, compose, fetch, in_
from analysis.text.times import Window

# The change log, and beside it each reboot of a device, which is stored as an event.
_WITH_REBOOTS = """(
    FROM internal.change UNION ALL BY NAME
    SELECT occurred_at AS observed_at, occurred_at AS earliest_at, occurred_at AS latest_at, entity_id, controller,
        site, kind, i.key, name, 'event' AS op, 'state' AS category, 'notable' AS significance, 'reboot' AS field
    FROM internal.event e JOIN internal.identity i USING (controller, site)
    WHERE type = 'reboot' AND kind = 'device' AND i.key = subject_key
)"""


@dataclass(frozen=True)
class ChangeSearch:
    """Which changes are wanted, and which page of them."""

    window: Window
    # A condition on whose changes they are: controllers, sites, kinds or single entities.
    of_entities: Sql
    # A condition on the field and the actor. For net changes it is tested after the steps have been combined.
    matching: Sql
    # Which of notable, routine and upgrade are listed. The others are only counted.
    significances: list[str]
    is_net: bool = False
    # Whether a sort of state change that would fill the screen is counted instead of listed.
    counts_bulks: bool = False
    # Whether it includes what was made before the window but first seen in it.
    has_late_sightings: bool = False
    limit: int = 0
    offset: int = 0

    def in_window(self, where: Sql) -> Sql:
        """Return a condition on the change log, narrowed to the window."""
        if self.has_late_sightings:
            return made_or_seen_within(where, self.window)
        return made_within(where, self.window)

    @property
    def at_any_time(self) -> Sql:
        """The condition for the changes that would be listed if they were in the window."""
        return self.of_entities.and_(self.matching).and_(t"significance IN {self.significances}")


class FoundChanges(NamedTuple):
    """What a search found."""

    # The page that was asked for.
    changes: list[Change]
    # How many there are on all pages and in the bulks, as in {"config": 3, "state": 12}.
    totals: Counter[str]
    # The sorts of state change that are too common to list, and are summed up instead.
    bulks: list[Bulk]
    # Every matching step, whatever its significance, and before any are combined into net changes.
    step_tallies: list[Tally]
    still_down: list[StillDown]


class CriticalEvents(NamedTuple):
    """How many critical events a window has, and the controller and message of the latest."""

    total: int
    latest: str


def find_changes(context: Context, search: ChangeSearch) -> FoundChanges:
    """Return a page of the changes that a search asks for, the most important first, and counts of them all."""
    # A step is one row of the change log. Choose either the steps themselves or their net effect, and count them by
    # kind and field. `condition.over(table)` is the rows of that table which meet the condition.
    steps = search.in_window(search.of_entities)
    matching_steps = steps.and_(search.matching)
    source = matching_steps.over(_WITH_REBOOTS)
    step_tallies = tally_changes(context, source)
    tallies = step_tallies
    net_window = search.window
    if search.is_net:
        net_window = window_until_seen(context, steps, search.window)
        # Steps that came with an upgrade are combined too, since they may undo one that is listed.
        combined_steps = steps.and_(t"significance IN {[*search.significances, 'upgrade']}")
        source = search.matching.over(net_changes(context, combined_steps, net_window))
        tallies = tally_changes(context, source)
    source = source.and_(t"significance IN {search.significances}")

    # Sum up all the pages. A bulk is a sort of state change that is too common to list, and is summed up instead.
    still_down = []
    if any(tally.is_of_outages for tally in tallies):
        still_down = find_still_down(context, source if search.is_net else matching_steps.over("internal.change"))
    bulks = find_bulks(context, source, tallies, search.significances) if search.counts_bulks else []
    totals = count_by_category(tallies, search.significances)
    found = FoundChanges([], totals, bulks, step_tallies, still_down)
    if not count_listed(found):
        return found

    # Load the one page.
    order = _most_important_first(context, still_down)
    changes = load_changes(context, without_bulks(source, bulks), order, search.limit, search.offset)
    if search.is_net:
        restate_summaries(context, changes, net_window)
    return found._replace(changes=changes)


def count_listed(found: FoundChanges) -> int:
    """Return how many changes there are on all pages. Those in bulks are on none."""
    return found.totals.total() - sum(bulk.tally.changes for bulk in found.bulks)


def find_seen_after_window(context: Context, search: ChangeSearch) -> list[str]:
    """Return the kind and name for each change that was first seen after the window, but may have been made in it."""
    end = search.window.end
    if not end:
        return []
    # A change was made between `earliest_at` and `MADE_AT`, and a poll saw it at `observed_at`.
    where = search.at_any_time.and_(t"observed_at > {end} AND {MADE_AT:sql} > {end} AND earliest_at < {end}")
    return _entities_changed(context, where.over("internal.change"))


def find_made_before_window(context: Context, search: ChangeSearch) -> list[str]:
    """Return the kind and name for each change that was made before the window, but first seen in it.

    Such changes are not listed. With `has_late_sightings` they are, so none are returned here.
    """
    start = search.window.start
    if not start or search.has_late_sightings:
        return []
    where = search.at_any_time.and_within("observed_at", search.window).and_(t"latest_at <= {start}")
    return _entities_changed(context, where.over("internal.change"))


def find_critical_events(context: Context, selection: Selection, window: Window) -> CriticalEvents | None:
    """Return the number of the selection's critical events in the window, and the latest; None if there are none."""
    where = selection.feed_where.and_("severity = 'critical'").and_within("occurred_at", window)
    [(total, latest)] = fetch(
        context.snapshot,
        t"SELECT count(*), arg_max(controller || ': ' || message, occurred_at) "
        t"FROM (SELECT *, subject_kind AS kind FROM internal.event) WHERE {where}",
    )
    return CriticalEvents(total, latest) if total else None


def _entities_changed(context: Context, source: Source) -> list[str]:
    """Return the entity of each change in a source, as in "device Garage AP"."""
    return [f"{kind} {name}" for kind, name in fetch(context.snapshot, t"SELECT kind, name FROM {source}")]


def _most_important_first(context: Context, still_down: list[StillDown]) -> Sql:
    """Return an ORDER BY clause: configuration, what stayed down, other outages, other state, and last clients.

    All notable changes come before any others, and within a rank the newest is first.
    """
    is_outage_step = of_outage_steps(context)
    stayed_down = in_("entity_id", [entity.entity_id for entity in still_down])
    rank = t"""CASE
        WHEN category = 'config' THEN 0
        WHEN {is_outage_step} AND {stayed_down} THEN 1
        WHEN {is_outage_step} THEN 2
        WHEN kind = 'client' THEN 4
        ELSE 3
    END"""
    # An addition has no field, and so comes before the rows that compare a returning entity with what it was.
    ties = "controller, site, kind, name, entity_id, field NULLS FIRST"
    return compose(t"significance <> 'notable', {rank}, {MADE_AT:sql} DESC, {ties:sql}")
