"""Containers, VMs, power and licences."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from analysis.checks.equipment import since_last_change
from analysis.checks.findings import Finding, Severity, found
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql
from analysis.text.times import Window, format_time

# A nightly backup restarts a container once, and its owner perhaps again.
_CRASH_LOOP_RESTARTS = 3
_CRASH_LOOP_PERIOD = timedelta(hours=24)

# A UPS's status is a list of flags, in the words of apcupsd or of NUT.
_UPS_ON_BATTERY = {"onbatt", "lowbatt", "shutting", "ob", "lb", "fsd"}
_UPS_ON_MAINS = {"online", "ol", "trim", "boost", "cal"}
_UPS_HARMLESS = {*_UPS_ON_MAINS, "slave", "chrg", "selftest"}


def workloads_down(state: NetworkState) -> Iterator[Finding]:
    """Find containers that should run and do not, keep restarting or are unhealthy, and VMs that have crashed."""
    looping = _crash_loops(state)
    for container, evidence in looping.items():
        yield found("high", container, evidence, "Read its log to see why it exits.")
    containers = [container for container in state.all("container") if container not in looping]
    stopped = [one for one in containers if one["auto_start"] and one["state"] not in ("running", None)]
    for container, how_long in zip(stopped, since_last_change(state, stopped, "state"), strict=True):
        code = f" with code {container['exit_code']}" if container["exit_code"] else ""
        evidence = f"Set to start by itself, but {container['state']}{code} {how_long}."
        yield found("medium", container, evidence, "Read its log and start it.")
    for container in containers:
        if container["state"] == "running" and container["health"] == "unhealthy":
            yield found("medium", container, "Running, but failing its health check.", "Read its log.")
    for vm in state.all("vm"):
        if vm["state"] == "crashed":
            yield found("high", vm, "It has crashed.", "Read its log and start it.")


def _crash_loops(state: NetworkState) -> dict[EntityVersion, str]:
    """Return the containers that keep restarting, each with the evidence."""
    containers = state.all("container")
    loops = {
        one: "It keeps exiting, and Docker is restarting it." for one in containers if one["state"] == "restarting"
    }
    running = {(one.controller, one.key): one for one in containers if one["state"] == "running"}
    if not running:
        return loops
    where = Sql("type = 'restart' AND subject_kind = 'container'")
    where = where.and_within("occurred_at", Window(state.time - _CRASH_LOOP_PERIOD, state.at))
    for controller, key, times in state.context.snapshot.rows(
        f"SELECT controller, subject_key, list(occurred_at) FROM internal.event WHERE {where.text} "
        "GROUP BY ALL ORDER BY ALL",
        where.parameters,
    ):
        container = running.get((controller, key))
        if container is None:
            continue
        # Restarts from before an update or an edit were another container's.
        created_at = container["created_at"]
        restarts = [time for time in times if not created_at or time >= datetime.fromisoformat(created_at)]
        if len(restarts) >= _CRASH_LOOP_RESTARTS:
            latest = format_time(max(restarts), state.context.now)
            loops[container] = f"Restarted at least {len(restarts)} times in 24 h, last at {latest}."
    return loops


def power_and_licence(state: NetworkState) -> Iterator[Finding]:
    """Find a UPS that is on battery, out of touch or faulty, and a licence that is not valid."""
    for ups in state.all("ups"):
        yield from _ups_faults(state, ups)
    for licence in state.all("licence"):
        if (licence["state"] or "").startswith("e"):
            yield found("high", licence, f"Its state is {licence['state']}.", "Renew or replace the key.")


def _ups_faults(state: NetworkState, ups: EntityVersion) -> Iterator[Finding]:
    flags = set(re.findall("[a-z]+", ups["status"] or ""))
    if not flags or (flags & _UPS_ON_MAINS and flags <= _UPS_HARMLESS):
        return
    evidence = f"It reports {ups['status']}."
    if not was_just_read(state, ups):
        evidence = f"It reported {ups['status']} when it was last read."
    severity: Severity = "critical" if flags & _UPS_ON_BATTERY else "medium"
    fix = "Check its data cable." if "commlost" in flags else "Check the mains and the battery."
    yield found(severity, ups, evidence, fix)


def was_just_read(state: NetworkState, item: EntityVersion) -> bool:
    """Return whether the latest poll read a thing's kind. For a time in the past that is not known."""
    return state.at is None and any(
        (feed.controller, feed.site, feed.kind) == (item.controller, item.site, item.kind)
        and feed.last_good_at == feed.last_attempt_at
        for feed in state.context.snapshot.feeds
    )
