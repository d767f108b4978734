"""Software that is behind."""

from collections.abc import Iterator

from analysis.checks.findings import Finding, found
from analysis.query.network_state import Moment
from analysis.query.selection import Sql


def firmware_behind(moment: Moment) -> Iterator[Finding]:
    for device in moment.some(["device"], Sql("(fields->>'firmware_available') IS NOT NULL")):
        yield found(
            "low", device, f"Runs {device['firmware']}; {device['firmware_available']} is on offer.", "Upgrade it."
        )
    for item in (*moment.all("system"), *moment.all("container")):
        if item["update_available"]:
            yield found(
                "low",
                item,
                f"Runs {item['version'] or item['image'] or item['image_id']}; an update is on offer.",
                "Update it.",
            )
