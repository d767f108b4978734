"""Disks, the array and its parity."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from store.asking.moment import Item, Moment
from store.asking.selection import among
from store.asking.times import Window
from store.asking.units import rounded
from store.checks.findings import Finding, Severity, found
from store.periods import format_period
from store.wording import counted

_NEARLY_FULL = 0.9
# Monthly is usual, and quarterly is the longest schedule in common use.
_PARITY_CHECK_DUE = timedelta(days=100)


def disk_errors(moment: Moment) -> Iterator[Finding]:
    for disk in moment.all("disk"):
        if disk["status"] not in ("ok", None):
            yield found(
                "critical", disk, f"Its status is {disk['status']}.", "Check its cable; replace and rebuild it."
            )
        elif disk["errors"]:
            evidence = f"{counted(disk['errors'], 'read or write error')} on {disk['drive']}."
            yield found("high", disk, evidence, "Read its SMART report and check its cable.")
    for array in moment.all("disk_array"):
        if array["state"] not in ("started", None):
            yield found("high", array, f"It is {array['state']}.", "Start it.")
        if array["sync_errors"]:
            evidence = f"The latest parity check found {counted(array['sync_errors'], 'error')}."
            yield found("high", array, evidence, "Find the cause, then run a correcting check.")


def parity_overdue(moment: Moment) -> Iterator[Finding]:
    protected = {disk.controller for disk in moment.all("disk") if disk["role"] == "parity"}
    read = {
        feed.controller for feed in moment.context.snapshot.feeds if feed.kind == "parity_check" and feed.last_good_at
    }
    for array in moment.all("disk_array"):
        if array.controller not in protected & read or array["parity_check"] in ("running", "paused"):
            continue
        finished = [
            datetime.fromisoformat(check["finished_at"])
            for check in moment.all("parity_check")
            if check.controller == array.controller and check["status"] == "completed" and check["finished_at"]
        ]
        if not finished:
            yield found("medium", array, "No completed parity check is on record.", "Run one, and schedule them.")
        elif (age := moment.time - max(finished)) > _PARITY_CHECK_DUE:
            yield found("medium", array, f"The last full parity check was {format_period(age)} ago.", "Run one.")


def nearly_full(moment: Moment) -> Iterator[Finding]:
    for item, (used, free) in moment.once(fills).items():
        if (share := used / (used + free)) >= _NEARLY_FULL:
            # Unraid fills one data disk after another, so a full one is no trouble while the array has room.
            severity: Severity = "low" if item["role"] == "data" else "high"
            evidence = f"{share:.0%} full, with {rounded('bytes', free)} free."
            yield found(severity, item, evidence, "Free or add space; metrics used_bytes forecasts it.")


def fills(moment: Moment) -> dict[Item, tuple[float, float]]:
    """Bytes used and free of each array and disk, when they were last measured. A stopped array is not."""
    snapshot = moment.context.snapshot
    slots = snapshot.kinds["disk"].slots
    used, free = slots["used_bytes"], slots["free_bytes"]
    wanted = {item.entity_id: item for kind in ("disk_array", "disk") for item in moment.all(kind)}
    measured: dict[Item, tuple[float, float]] = {}
    for reach in (timedelta(seconds=1), timedelta(days=1)):
        if wanted:
            polled = min(snapshot.last_good_at[item.controller, item.site, item.kind] for item in wanted.values())
            window = Window(min(polled, moment.time) - reach, moment.at)
            where = among("entity_id", wanted).within("sampled_at", window)
            rows = snapshot.rows(
                f"SELECT entity_id, arg_max(({used}, {free}), sampled_at) FROM internal.sample "
                f"WHERE {where.text} AND {used} + {free} > 0 GROUP BY 1 ORDER BY 1",
                where.parameters,
            )
            measured |= {wanted[entity_id]: fill for entity_id, fill in rows}
            running = {item.controller for item in measured if item.kind == "disk_array"}
            wanted = {entity_id: item for entity_id, item in wanted.items() if item.controller not in running}
    return measured
