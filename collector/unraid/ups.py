"""The server's UPS. The API makes up whatever the UPS does not report, and those values are left out."""

import json
from dataclasses import replace

from collector.base.errors import UnavailableError
from collector.base.mapping import Row, as_number, lowered, map_rows, nested_row
from collector.unraid import queries
from collector.unraid.api import UnraidApi, seen
from collector.unraid.queries import Version
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.servers import Ups

_MADE_UP_NAME = "My UPS"
# A real status is in capitals.
_MADE_UP_STATUS = "Online"
_MADE_UP_READINGS = {"charge_percent": 100, "load_percent": 25, "runtime_seconds": 3600}
# The runtime was in minutes up to the first of these versions, and in seconds from the second.
_LAST_IN_MINUTES = (4, 27, 2)
_FIRST_IN_SECONDS = (4, 28, 2)


def read_ups(server: UnraidApi) -> Listing:
    """Return the listing of the UPS. The API knows one at most, and names it after its model, which can be lost."""
    listing = Listing()
    rows = server.rows(queries.UPS, listing)
    stored = server.stored(Ups)
    if [(row.get("name"), row.get("status")) for row in rows if isinstance(row, dict)] == [
        (_MADE_UP_NAME, _MADE_UP_STATUS)
    ]:
        raise UnavailableError("no UPS is reporting")
    had_model = any(ups.get("model") and ups.get("name") != _MADE_UP_NAME for ups in stored.values())
    # The name only repeats the model, and learning the model is no change.
    listing.comparison = replace(
        listing.comparison, unlogged_fields=lambda fields: {"name"} if had_model else {"name", "model"}
    )

    def key_of(row: Row) -> str:
        if len(rows) > 1:
            return str(row["name"])
        # It keeps the key that it was first stored under.
        return next(iter(stored), "ups")

    def to_ups(key: str, row: Row) -> Ups:
        status = None if row["status"] == _MADE_UP_STATUS else lowered(row["status"])
        # With its link lost, the daemon repeats its last readings or has none.
        if "commlost" not in (status or ""):
            listing.samples[key] = _real_readings(server, row, listing)
        if row["name"] != _MADE_UP_NAME:
            return Ups(key=key, name=row["name"], model=seen(row, "model"), status=status)
        if had_model:
            return Ups(key=key, name=UNOBSERVED, model=UNOBSERVED, status=status)
        return Ups(key=key, name="UPS", model=None, status=status)

    return map_rows(rows, key_of, to_ups, listing)


def _real_readings(server: UnraidApi, row: Row, listing: Listing) -> dict[str, float | None]:
    """Return a UPS's readings. One that equals the made-up value counts only once this UPS has given another."""
    readings = {
        "charge_percent": as_number(nested_row(row, "battery").get("chargeLevel")),
        "load_percent": as_number(nested_row(row, "power").get("loadPercentage")),
        "runtime_seconds": as_number(nested_row(row, "battery").get("estimatedRuntime")),
    }
    reported_by_model = json.loads(listing.cursor or server.cursor(Ups.kind_name()) or "{}")
    reported = set(reported_by_model.get(row["name"], ()))
    reported |= {name for name, value in readings.items() if value not in (None, _MADE_UP_READINGS[name])}
    # A battery can stay full for months, and a UPS that estimates its runtime knows its charge.
    if "runtime_seconds" in reported:
        reported.add("charge_percent")
    listing.cursor = json.dumps(reported_by_model | {row["name"]: sorted(reported)})
    readings["runtime_seconds"] = _in_seconds(readings["runtime_seconds"], server.version)
    return {name: value for name, value in readings.items() if name in reported}


def _in_seconds(runtime: float | None, version: Version) -> float | None:
    if runtime is None or runtime < 0:
        return None
    if version >= _FIRST_IN_SECONDS:
        return runtime
    return runtime * 60 if () < version <= _LAST_IN_MINUTES else None
