"""Containers, VMs, power and licences."""

from collections.abc import Iterator

from store.asking.moment import Moment
from store.checks.equipment import since_last_change
from store.checks.findings import Finding, found


def workloads_down(moment: Moment) -> Iterator[Finding]:
    stopped = [one for one in moment.all("container") if one["auto_start"] and one["state"] not in ("running", None)]
    for container, how_long in zip(stopped, since_last_change(moment, stopped, "state"), strict=True):
        code = f" with code {container['exit_code']}" if container["exit_code"] else ""
        evidence = f"Set to start by itself, but {container['state']}{code} {how_long}."
        yield found("medium", container, evidence, "Read its log and start it.")
    for container in moment.all("container"):
        if container["state"] == "running" and container["health"] == "unhealthy":
            yield found("medium", container, "Running, but failing its health check.", "Read its log.")
    for vm in moment.all("vm"):
        if vm["state"] == "crashed":
            yield found("high", vm, "It has crashed.", "Read its log and start it.")


def power_and_licence(moment: Moment) -> Iterator[Finding]:
    for ups in moment.all("ups"):
        if ups["status"] not in ("online", None):
            is_on_battery = "onbatt" in ups["status"] or "lowbatt" in ups["status"]
            yield found(
                "critical" if is_on_battery else "medium",
                ups,
                f"It reports {ups['status']}.",
                "Check the mains and the battery.",
            )
    for licence in moment.all("licence"):
        if (licence["state"] or "").startswith("e"):
            yield found("high", licence, f"Its state is {licence['state']}.", "Renew or replace the key.")
