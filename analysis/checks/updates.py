"""Software that is behind."""

from collections.abc import Iterator

from analysis.checks.findings import Finding, found
from analysis.query.network_state import NetworkState
from analysis.query.sql import Sql


def firmware_behind(state: NetworkState) -> Iterator[Finding]:
    for device in state.select(["device"], Sql("(fields->>'firmware_available') IS NOT NULL")):
        yield found(
            "low", device, f"Runs {device['firmware']}; {device['firmware_available']} is on offer.", "Upgrade it."
        )
    for item in (*state.all("system"), *state.all("container")):
        if item["update_available"]:
            yield found(
                "low",
                item,
                f"Runs {item.get('version') or item.get('image') or item.get('image_id')}; an update is on offer.",
                "Update it.",
            )
