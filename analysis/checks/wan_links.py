"""The check for internet lines that are down, and for parts of a site that its controller rates as faulty."""

from collections.abc import Iterator

from analysis.checks import unifi
from analysis.checks.declaration import check
from analysis.checks.duration_phrases import describe_duration
from analysis.checks.findings import SEVERITIES, Finding, Severity, finding_about
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState

_CHECK_THE_LINE = "Check the modem and the provider."
_CHECK_THE_LINE_OR_ORDER = (
    "Check the modem and the provider or, if this port is not meant to be used, the failover order."
)


@check(
    "WANs that do not work, and sites that run on a backup line.",
    in_audit=False,
    in_overview=SEVERITIES,
    preload=("wan", "health", "network"),
)
def links_down(state: NetworkState) -> Iterator[Finding]:
    """Find WANs that do not work, sites that run on a backup line, and parts of a site that its controller faults."""
    sites = dict.fromkeys((wan.controller, wan.site) for wan in state.entities_of("wan"))
    for controller, site in sites:
        yield from _wan_faults(state, state.entities_in_site("wan", controller, site))
    # Each is the controller's own rating of one part of a site, such as its Wi-Fi or its LAN.
    for subsystem in state.entities_of("health"):
        # Where devices are offline, they are findings already.
        if subsystem["status"] in ("ok", "unknown", None) or subsystem["devices_offline"]:
            continue
        severity: Severity = "medium" if subsystem["status"] == "warning" else "high"
        yield finding_about(subsystem, severity, f"The controller rates it {subsystem['status']}.", "See events.")


def _wan_faults(state: NetworkState, wans: list[EntityVersion]) -> Iterator[Finding]:
    """Yield what is wrong with one site's WANs."""
    is_cut_off = _is_cut_off(wans)
    primary = unifi.primary_wan(state, wans)
    backup = _backup_in_use(state, wans, primary)
    for wan in wans:
        if backup and wan is primary:
            yield from _failed_over(state, primary, backup)
            continue
        # A port that has never had an address is a spare, unless the site is meant to run on it.
        is_needed = _has_been_used(wan) or (is_cut_off and wan is primary)
        if wan["up"] is False and not is_needed:
            continue
        if evidence := _describe_fault(state, wan):
            yield finding_about(wan, "critical" if is_cut_off else "medium", evidence, _CHECK_THE_LINE)


def _failed_over(state: NetworkState, primary: EntityVersion, backup: EntityVersion) -> Iterator[Finding]:
    """Yield the finding for a primary WAN whose traffic a backup carries. Yield none if its link's state is unknown."""
    if primary["up"] is None:
        return
    fault = _describe_fault(state, primary) or f"Not in use {describe_duration(state, primary, 'active')}."
    evidence = f"{fault} The site is running on its backup line, {backup.name}."
    # A primary that has no address may be an unused port that is first in the failover order by mistake.
    if _has_been_used(primary):
        yield finding_about(primary, "high", evidence, _CHECK_THE_LINE)
    else:
        yield finding_about(primary, "medium", evidence, _CHECK_THE_LINE_OR_ORDER)


def _describe_fault(state: NetworkState, wan: EntityVersion) -> str | None:
    """Return a sentence that says how a WAN is broken and for how long, or None if it is not known to be."""
    if wan["up"] is False:
        return f"Down {describe_duration(state, wan, 'up')}."
    if wan["up"] and wan["internet"] is False:
        return f"It has a link, but no internet {describe_duration(state, wan, 'internet', 'up')}."
    return None


def _is_cut_off(wans: list[EntityVersion]) -> bool:
    """Return whether a site is known to have no working WAN.

    A WAN's `up` says whether it has a link, and `active` whether it carries traffic. Each is None if unknown.
    While the gateway is out of contact, the state of its WANs is unknown.
    """
    may_be_working = any(wan["up"] is None and wan["active"] is not False for wan in wans)
    return not may_be_working and not any(_is_working(wan) for wan in wans)


def _backup_in_use(state: NetworkState, wans: list[EntityVersion], primary: EntityVersion) -> EntityVersion | None:
    """Return the backup WAN that carries a site's traffic in place of the primary one, if any does.

    A WAN that is set to share the load is not a backup, since it carries traffic in normal times too.
    """
    if primary["active"]:
        return None
    for wan in wans:
        if _is_working(wan) and wan["active"] and not unifi.shares_load(state, wan):
            return wan
    return None


def _is_working(wan: EntityVersion) -> bool:
    """Return whether a WAN has a link, and is not known to lack internet."""
    return bool(wan["up"]) and wan["internet"] is not False


def _has_been_used(wan: EntityVersion) -> bool:
    """Return whether a WAN has an address, which it keeps while it is down."""
    return wan["ip"] not in (None, "0.0.0.0")
