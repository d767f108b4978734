"""The check for software that has an update on offer."""

from collections.abc import Iterator

from analysis.checks.declaration import check
from analysis.checks.findings import SEVERITIES, Finding, finding_about
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql


@check(
    "Devices, controllers and containers with an update on offer.",
    in_overview=SEVERITIES,
    overview_rank=1,
    preload=("system", "container"),
)
def firmware_behind(state: NetworkState) -> Iterator[Finding]:
    """Find devices, controllers and containers that have an update on offer."""
    for device in state.entities_where(["device"], Sql("(fields->>'firmware_available') IS NOT NULL")):
        evidence = f"Runs {device['firmware']}; {device['firmware_available']} is on offer."
        yield finding_about(device, "low", evidence, "Upgrade it.")
    for entity in (*state.entities_of("system"), *state.entities_of("container")):
        if entity["update_available"]:
            release = entity.get("version") or entity.get("image") or entity.get("image_id")
            yield finding_about(entity, "low", f"Runs {release}; an update is on offer.", "Update it.")
