"""What checks need to know from Unraid's own attributes."""

from typing import Literal

from analysis.query.entity_version import EntityVersion


def fill_threshold(disk: EntityVersion, level: Literal["warning", "critical"]) -> float | None:
    """Return how full a disk must be, from 0 to 1, for its owner to want this level of warning. None if not set."""
    percent = str(disk.attribute(level))
    return int(percent) / 100 if percent.isdecimal() else None
