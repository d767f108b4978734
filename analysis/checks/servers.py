"""Checks for a server's containers and VMs, its UPS and its licence."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from analysis.checks.declaration import check
from analysis.checks.duration_phrases import describe_durations, was_just_read
from analysis.checks.findings import SEVERITIES, Finding, Severity, finding_about
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, fetch
from analysis.text.times import Window, format_time

# A nightly backup restarts a container once, and its owner perhaps again.
_CRASH_LOOP_RESTARTS = 3
_CRASH_LOOP_PERIOD = timedelta(hours=24)

# A UPS's status is a list of flags, in the words of apcupsd ("onbatt lowbatt") or of NUT ("ob lb"). In NUT, ol is on
# line, ob on battery, lb low battery, and fsd a forced shutdown.
_UPS_ON_BATTERY = {"onbatt", "lowbatt", "shutting", "ob", "lb", "fsd"}
_UPS_ON_MAINS = {"online", "ol", "trim", "boost", "cal"}
_UPS_HARMLESS = {*_UPS_ON_MAINS, "slave", "chrg", "selftest"}


@check(
    "Containers and VMs that are stopped, unhealthy or crashing.",
    in_audit=False,
    in_overview=SEVERITIES,
    preload=("container", "vm"),
)
def workloads_down(state: NetworkState) -> Iterator[Finding]:
    """Find containers that should run and do not, keep restarting or are unhealthy, and VMs that have crashed."""
    crash_loops = _crash_loops(state)
    for container, evidence in crash_loops.items():
        yield finding_about(container, "high", evidence, "Read its log to see why it exits.")
    other_containers = [container for container in state.entities_of("container") if container not in crash_loops]
    yield from _stopped_containers(state, other_containers)
    for container in other_containers:
        if container["state"] == "running" and container["health"] == "unhealthy":
            yield finding_about(container, "medium", "Running, but failing its health check.", "Read its log.")
    for vm in state.entities_of("vm"):
        if vm["state"] == "crashed":
            yield finding_about(vm, "high", "It has crashed.", "Read its log and start it.")


def _stopped_containers(state: NetworkState, containers: list[EntityVersion]) -> Iterator[Finding]:
    """Yield a finding for each container that is set to start by itself and is not running."""
    set_to_start = [container for container in containers if container["auto_start"]]
    stopped = [container for container in set_to_start if container["state"] not in ("running", None)]
    for container, duration in describe_durations(state, stopped, "state").items():
        status = container["state"]
        if container["exit_code"]:
            status += f" with code {container['exit_code']}"
        evidence = f"Set to start by itself, but {status} {duration}."
        yield finding_about(container, "medium", evidence, "Read its log and start it.")


def _crash_loops(state: NetworkState) -> dict[EntityVersion, str]:
    """Return the containers that keep restarting, each with the evidence."""
    crash_loops = {}
    running = []
    for container in state.entities_of("container"):
        if container["state"] == "restarting":
            crash_loops[container] = "It keeps exiting, and Docker is restarting it."
        elif container["state"] == "running":
            running.append(container)
    for container, restarts in _recent_restarts(state, running).items():
        if len(restarts) >= _CRASH_LOOP_RESTARTS:
            latest = format_time(max(restarts), state.context.now)
            crash_loops[container] = f"Restarted at least {len(restarts)} times in 24 h, last at {latest}."
    return crash_loops


def _recent_restarts(state: NetworkState, containers: list[EntityVersion]) -> dict[EntityVersion, list[datetime]]:
    """Return the times at which these containers restarted in the last 24 hours."""
    if not containers:
        return {}
    containers_by_key = {(container.controller, container.key): container for container in containers}
    where = Sql("type = 'restart' AND subject_kind = 'container'")
    where = where.and_within("occurred_at", Window(state.time_or_now - _CRASH_LOOP_PERIOD, state.at))
    query = t"""
        SELECT controller, subject_key, list(occurred_at) FROM internal.event
        WHERE {where} GROUP BY ALL ORDER BY ALL"""
    restarts = {}
    for controller, key, times in fetch(state.context.snapshot, query):
        container = containers_by_key.get((controller, key))
        if container is None:
            continue
        if container["created_at"]:
            # Restarts from before an update or an edit were another container's.
            created_at = datetime.fromisoformat(container["created_at"])
            times = [time for time in times if time >= created_at]
        restarts[container] = times
    return restarts


@check(
    "A UPS that is on battery or faulty, and a licence that is not valid.",
    in_audit=False,
    in_overview=SEVERITIES,
    preload=("ups", "licence"),
)
def power_and_licence(state: NetworkState) -> Iterator[Finding]:
    """Find a UPS that is on battery, out of touch or faulty, and a licence that is not valid."""
    for ups in state.entities_of("ups"):
        yield from _ups_faults(state, ups)
    for licence in state.entities_of("licence"):
        # Every state that is an error starts with e, such as eexpired or eguid.
        if (licence["state"] or "").startswith("e"):
            yield finding_about(licence, "high", f"Its state is {licence['state']}.", "Renew or replace the key.")


def _ups_faults(state: NetworkState, ups: EntityVersion) -> Iterator[Finding]:
    """Yield a finding unless a UPS has no status, or is on the mains with only harmless flags."""
    flags = set(re.findall("[a-z]+", ups["status"] or ""))
    is_healthy = bool(flags & _UPS_ON_MAINS) and flags <= _UPS_HARMLESS
    if not flags or is_healthy:
        return
    if was_just_read(state, ups):
        evidence = f"It reports {ups['status']}."
    else:
        evidence = f"It reported {ups['status']} when it was last read."
    severity: Severity = "critical" if flags & _UPS_ON_BATTERY else "medium"
    fix = "Check its data cable." if "commlost" in flags else "Check the mains and the battery."
    yield finding_about(ups, severity, evidence, fix)
