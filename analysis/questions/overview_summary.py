"""How large each controller's system is and how much of it works, for the notes of `overview`."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from analysis.checks.free_space import SpaceUsage, space_usage
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.selection import Selection
from analysis.query.sql_builder import fetch
from store.catalogue import Kind
from store.traits import WellWhen


class KindCount(NamedTuple):
    """How many entities of one kind a controller has."""

    kind: str
    total: int
    # What they are while all is well, such as online or running. None for a kind that has no such state.
    healthy_state: str | None
    healthy: int
    # Whether the latest poll failed to read them, so that the numbers are those of an earlier one.
    is_stale: bool


@dataclass(frozen=True)
class SystemSummary:
    """The size and health of all that one controller manages."""

    controller: str
    # The controller's own software, if that is collected.
    system: EntityVersion | None
    site_count: int
    counts: list[KindCount]
    # Of each array and disk.
    space: dict[EntityVersion, SpaceUsage]
    # Notable changes of configuration that were seen in the last 24 hours.
    recent_changes: int


def summarize_systems(state: NetworkState, selection: Selection) -> list[SystemSummary]:
    """Return a summary for each selected controller, in the order of their names."""
    # Both are by controller and kind. `stale` has those whose latest poll failed in some site.
    totals: Counter[tuple[str, str]] = Counter()
    stale = set()
    for feed in selection.feeds:
        if feed.retired_at:
            continue
        totals[feed.controller, feed.kind] += feed.things
        if feed.last_good_at and feed.last_good_at < feed.last_attempt_at:
            stale.add((feed.controller, feed.kind))
    kinds = _counted_kinds(state)
    healthy = _count_healthy(state, selection, kinds)
    recent_changes = _count_recent_changes(state, selection)
    systems = {system.controller: system for system in state.entities_of("system")}
    space = state.compute_once(space_usage)

    summaries = []
    for controller in sorted({feed.controller for feed in selection.feeds}):
        counts = []
        for kind in kinds:
            key = (controller, kind.name)
            if totals[key]:
                healthy_state = kind.well_when.word if kind.well_when else None
                counts.append(KindCount(kind.name, totals[key], healthy_state, healthy[key], key in stale))
        summary = SystemSummary(
            controller=controller,
            system=systems.get(controller),
            site_count=totals[controller, "site"],
            counts=counts,
            space={volume: usage for volume, usage in space.items() if volume.controller == controller},
            recent_changes=recent_changes.get(controller, 0),
        )
        summaries.append(summary)
    return summaries


def _counted_kinds(state: NetworkState) -> list[Kind]:
    """Return the kinds whose number says how large a system is, in the order in which they are told."""
    kinds = [kind for kind in state.context.snapshot.kinds.values() if kind.overview_position is not None]
    return sorted(kinds, key=lambda kind: kind.overview_position or 0)


def _count_healthy(state: NetworkState, selection: Selection, kinds: list[Kind]) -> Counter[tuple[str, str]]:
    """Return, by controller and kind, how many entities are known to work.

    A kind's `well_when` says what working means for it, such as being online or running.

    `state` must already be narrowed to `selection`, which is needed again only for the query that bypasses it.
    """
    healthy: Counter[tuple[str, str]] = Counter()
    online_kinds = []
    for kind in kinds:
        if kind.well_when == WellWhen("online"):
            online_kinds.append(kind.name)
        elif kind.well_when:
            for entity in state.entities_of(kind.name):
                if kind.well_when.holds_for(entity):
                    healthy[entity.controller, kind.name] += 1
    # Clients can be very many, so what is online is counted without being loaded.
    where = selection.where.and_in("kind", online_kinds).and_("online")
    query = t"SELECT controller, kind, count(*) FROM internal.entity WHERE {where} GROUP BY controller, kind"
    for controller, kind_name, count in fetch(state.context.snapshot, query):
        healthy[controller, kind_name] = count
    return healthy


def _count_recent_changes(state: NetworkState, selection: Selection) -> dict[str, int]:
    """Return, by controller, how many notable changes of configuration were seen in the last 24 hours."""
    since = state.time_or_now - timedelta(days=1)
    where = selection.where.and_(t"observed_at > {since} AND category = 'config' AND significance = 'notable'")
    query = t"SELECT controller, count(*) FROM internal.change WHERE {where} GROUP BY controller"
    return dict(fetch(state.context.snapshot, query))
