"""How full arrays, disks and pools are, and the check for those that are nearly full."""

import math
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from analysis.checks import unraid
from analysis.checks.declaration import check
from analysis.checks.findings import SEVERITIES, Finding, Severity, finding_about
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import fetch, in_
from analysis.text.times import Window
from analysis.text.units import format_measurement

_NEARLY_FULL = 0.9


class SpaceUsage(NamedTuple):
    """How much of an array or a disk is used, and how much is free."""

    used_bytes: float
    free_bytes: float

    @property
    def total_bytes(self) -> float:
        return self.used_bytes + self.free_bytes

    @property
    def used_share(self) -> float:
        """How full it is, from 0 to 1."""
        return self.used_bytes / self.total_bytes


@check(
    "Arrays, disks and pools that are nearly full.",
    in_audit=False,
    in_overview=SEVERITIES,
    preload=("disk", "disk_array"),
)
def nearly_full(state: NetworkState) -> Iterator[Finding]:
    """Find arrays, disks and pools that are fuller than their owner's threshold, or than 90% where none is set."""
    for volume, usage in state.compute_once(space_usage).items():
        threshold = _array_threshold(state, volume) if volume.kind == "disk_array" else _disk_threshold(volume)
        if usage.used_share < threshold:
            continue
        evidence = f"{usage.used_share:.0%} full, with {format_measurement('bytes', usage.free_bytes)} free."
        fix = "Free or add space; metrics used_bytes forecasts it."
        yield finding_about(volume, _severity(volume, usage), evidence, fix)


def space_usage(state: NetworkState) -> dict[EntityVersion, SpaceUsage]:
    """Return the space used and free on each array and disk, when it was last measured."""
    volumes = [*state.entities_of("disk_array"), *state.entities_of("disk")]
    # First only the samples from the last poll on are searched.
    usage = _latest_usage(state, volumes, look_back=timedelta(seconds=1))
    # A stopped array is not measured, so for its server the day before the last poll is searched too.
    measured_servers = {volume.controller for volume in usage if volume.kind == "disk_array"}
    unmeasured = [volume for volume in volumes if volume.controller not in measured_servers]
    return usage | _latest_usage(state, unmeasured, look_back=timedelta(days=1))


def _latest_usage(
    state: NetworkState, volumes: list[EntityVersion], look_back: timedelta
) -> dict[EntityVersion, SpaceUsage]:
    """Return the usage in the latest sample of each volume (an array or a disk) that has a recent one.

    The search starts `look_back` before the volumes' last good poll (the earliest, if they differ), or before the
    state's time if that is earlier. A sample of zero size is passed over.
    """
    if not volumes:
        return {}
    snapshot = state.context.snapshot
    volumes_by_id = {volume.entity_id: volume for volume in volumes}
    polled_at = min(snapshot.last_good_at[volume.controller, volume.site, volume.kind] for volume in volumes)
    window = Window(min(polled_at, state.time_or_now) - look_back, state.at)
    where = in_("entity_id", volumes_by_id).and_within("sampled_at", window)
    # These are names of columns in the sample table. Arrays and disks keep the two metrics in the same ones.
    used_column = snapshot.kinds["disk"].slots["used_bytes"]
    free_column = snapshot.kinds["disk"].slots["free_bytes"]
    query = t"""
        SELECT entity_id, arg_max(({used_column:sql}, {free_column:sql}), sampled_at) FROM internal.sample
        WHERE {where} AND {used_column:sql} + {free_column:sql} > 0 GROUP BY entity_id ORDER BY entity_id"""
    return {volumes_by_id[entity_id]: SpaceUsage(*sample) for entity_id, sample in fetch(snapshot, query)}


def _severity(volume: EntityVersion, usage: SpaceUsage) -> Severity:
    """Return how serious it is that an array or a disk is past its threshold."""
    # Unraid fills one data disk after another, so a full one is no trouble while the array has room.
    if volume.get("role") == "data":
        return "low"
    # The owner can set two levels, warning and critical. If the critical one is unset or zero, 90% stands for it.
    critical_share = unraid.fill_threshold(volume, "critical") or _NEARLY_FULL
    return "medium" if usage.used_share < critical_share else "high"


def _disk_threshold(disk: EntityVersion) -> float:
    """Return how full a disk may be without a warning, from 0 to 1. It is infinite if warnings are off."""
    warning = unraid.fill_threshold(disk, "warning")
    critical = unraid.fill_threshold(disk, "critical")
    # A threshold of zero turns that warning off.
    if warning == 0 and critical == 0:
        return math.inf
    return warning or critical or _NEARLY_FULL


def _array_threshold(state: NetworkState, array: EntityVersion) -> float:
    """Return how full an array may be without a warning: as full as its data disks may be, taken together."""
    allowed_bytes = 0.0
    total_bytes = 0
    for disk in state.entities_in_site("disk", array.controller, array.site):
        if disk["role"] == "data" and disk["filesystem_bytes"]:
            # A disk whose warnings are off has an infinite threshold, and may be 100% full.
            allowed_bytes += disk["filesystem_bytes"] * min(_disk_threshold(disk), 1)
            total_bytes += disk["filesystem_bytes"]
    return allowed_bytes / total_bytes if total_bytes else _NEARLY_FULL
