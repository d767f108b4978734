"""The server's UPS. The API makes up whatever the UPS does not report, and those values are left out."""

import json
from typing import Any

from collector.base.errors import UnavailableError
from collector.base.mapping import Row, as_number, lowered, map_rows, nested_row, rows_in
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.queries import ApiVersion
from collector.unraid.rows import observed
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.servers import Ups

_MADE_UP_NAME = "My UPS"
# A real status is in capitals.
_MADE_UP_STATUS = "Online"
_MADE_UP_VALUES = {"charge_percent": 100, "load_percent": 25, "runtime_seconds": 3600}
# The runtime was in minutes up to the first of these versions, and in seconds from the second.
_LAST_IN_MINUTES = (4, 27, 2)
_FIRST_IN_SECONDS = (4, 28, 2)


def read_ups(api: UnraidApi) -> Listing:
    """Return the listing of the UPS. The API knows one at most.

    The API names the UPS after its model. When it does not know the model, it gives a made-up name instead.
    """
    listing = Listing()
    rows = api.fetch_rows(queries.UPS, listing)
    stored = api.stored_entities(Ups)
    if _is_all_made_up(rows):
        raise UnavailableError("no UPS is reporting")
    # Whether an earlier poll stored a real model. If so, it is kept when the API falls back to its made-up name.
    had_model = any(ups.get("model") and ups.get("name") != _MADE_UP_NAME for ups in stored.values())
    # The name only repeats the model, and learning the model is no change.
    unlogged_columns = {"name"} if had_model else {"name", "model"}
    listing.comparison = ComparisonRules(unlogged_fields=lambda fields: unlogged_columns)

    def key_of(row: Row) -> str:
        # Should the API ever list several, their names tell them apart.
        if len(rows) > 1:
            return str(row["name"])
        # It keeps the key that it was first stored under.
        return next(iter(stored), "ups")

    def to_ups(key: str, row: Row) -> Ups:
        status = None if row["status"] == _MADE_UP_STATUS else lowered(row["status"])
        # With its link lost, the daemon repeats its last readings or has none.
        if "commlost" not in (status or ""):
            listing.samples[key] = _real_sample(api, row, listing)
        if row["name"] != _MADE_UP_NAME:
            return Ups(key=key, name=row["name"], model=observed(row, "model"), status=status)
        if had_model:
            return Ups(key=key, name=UNOBSERVED, model=UNOBSERVED, status=status)
        return Ups(key=key, name="UPS", model=None, status=status)

    return map_rows(rows, key_of, to_ups, listing)


def _is_all_made_up(rows: list[Any]) -> bool:
    """Return whether the list is the one that the API makes up when no UPS is reporting."""
    devices = rows_in(rows)
    if len(devices) != 1:
        return False
    return devices[0].get("name") == _MADE_UP_NAME and devices[0].get("status") == _MADE_UP_STATUS


def _real_sample(api: UnraidApi, row: Row, listing: Listing) -> dict[str, float | None]:
    """Return the metrics that a UPS really reports.

    A value that equals the made-up one counts only once this UPS has given another for that metric. The listing's
    cursor remembers those metrics by the UPS's model: {"Back-UPS 700": ["charge_percent", "load_percent"]}.
    """
    sample = {
        "charge_percent": as_number(nested_row(row, "battery").get("chargeLevel")),
        "load_percent": as_number(nested_row(row, "power").get("loadPercentage")),
        "runtime_seconds": as_number(nested_row(row, "battery").get("estimatedRuntime")),
    }
    # The API fills in a fixed value, such as a charge of 100, for a metric that the UPS does not report. A row's `name`
    # is the UPS's model.
    reported_by_model = json.loads(listing.cursor or api.stored_cursor(Ups.kind_name()) or "{}")
    reported = set(reported_by_model.get(row["name"], ()))
    reported |= {name for name, value in sample.items() if value not in (None, _MADE_UP_VALUES[name])}
    # A battery can stay full for months, and a UPS that estimates its runtime knows its charge.
    if "runtime_seconds" in reported:
        reported.add("charge_percent")
    listing.cursor = json.dumps(reported_by_model | {row["name"]: sorted(reported)})
    sample["runtime_seconds"] = _in_seconds(sample["runtime_seconds"], api.version)
    return {name: value for name, value in sample.items() if name in reported}


def _in_seconds(runtime: float | None, version: ApiVersion) -> float | None:
    """Return a runtime in seconds, or None if it is not known which unit this version gives it in."""
    if runtime is None or runtime < 0:
        return None
    if version >= _FIRST_IN_SECONDS:
        return runtime
    # An unknown version is empty, and would compare as older than any.
    if version and version <= _LAST_IN_MINUTES:
        return runtime * 60
    return None
