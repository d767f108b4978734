"""How large each controller's system is and how much of it is well, for the notes of `overview`."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from analysis.checks.free_space import SpaceUsage, space_usage
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.selection import Selection
from analysis.query.sql import fetch

# Kinds whose number says how large a system is, each with what its things are while all is well.
_SIZES = {
    "device": "online",
    "client": "online",
    "network": None,
    "firewall_rule": None,
    "address_object": None,
    "disk": "ok",
    "container": "running",
    "vm": "running",
}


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
    totals: Counter[tuple[str, str]] = Counter()
    stale = set()
    for feed in selection.feeds:
        if feed.retired_at:
            continue
        totals[feed.controller, feed.kind] += feed.things
        if feed.last_good_at and feed.last_good_at < feed.last_attempt_at:
            stale.add((feed.controller, feed.kind))
    healthy = _count_healthy(state, selection)
    recent_changes = _count_recent_changes(state, selection)
    systems = {system.controller: system for system in state.all("system")}
    space = state.cached(space_usage)

    summaries = []
    for controller in sorted({feed.controller for feed in selection.feeds}):
        counts = []
        for kind, healthy_state in _SIZES.items():
            if total := totals[controller, kind]:
                is_stale = (controller, kind) in stale
                counts.append(KindCount(kind, total, healthy_state, healthy[controller, kind], is_stale))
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


def _count_healthy(state: NetworkState, selection: Selection) -> Counter[tuple[str, str]]:
    """Return, by controller and kind, how many entities are in their kind's healthy state."""
    healthy: Counter[tuple[str, str]] = Counter()
    # Clients can be very many, so what is online is counted without being loaded.
    online_kinds = [kind for kind, healthy_state in _SIZES.items() if healthy_state == "online"]
    where = selection.where.and_in("kind", online_kinds).and_("online")
    query = t"SELECT controller, kind, count(*) FROM internal.entity WHERE {where} GROUP BY controller, kind"
    for controller, kind, count in fetch(state.context.snapshot, query):
        healthy[controller, kind] = count
    for kind, healthy_state in _SIZES.items():
        if healthy_state in (None, "online"):
            continue
        for entity in state.all(kind):
            if healthy_state in (entity.get("status"), entity.get("state")) and entity.get("mounted") is not False:
                healthy[entity.controller, kind] += 1
    return healthy


def _count_recent_changes(state: NetworkState, selection: Selection) -> dict[str, int]:
    """Return, by controller, how many notable changes of configuration were seen in the last 24 hours."""
    since = state.time - timedelta(days=1)
    where = selection.where.and_(t"observed_at > {since} AND category = 'config' AND significance = 'notable'")
    query = t"SELECT controller, count(*) FROM internal.change WHERE {where} GROUP BY controller"
    return dict(fetch(state.context.snapshot, query))
