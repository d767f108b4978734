"""Checks for devices that are down or in poor health, and for what waits for an admin to act."""

from collections.abc import Iterator

from analysis.checks.declaration import check
from analysis.checks.duration_phrases import describe_durations
from analysis.checks.findings import SEVERITIES, Finding, Severity, finding_about
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, has_fields
from analysis.text.phrases import listed

_IS_DOWN_HOT_OR_UNHEALTHY = Sql(
    f"NOT online OR {has_fields(overheating=True)} OR (fields->>'health') NOT IN ('green', 'recovered')"
)
# The statuses of an offline device that say why it is offline.
_STATUSES_WITH_A_CAUSE = ("adoption_failed", "inform_error", "isolated")


@check("Devices that are offline, too hot or in poor health.", in_audit=False, in_overview=SEVERITIES)
def devices_down(state: NetworkState) -> Iterator[Finding]:
    """Find devices that are offline, too hot or in poor health, unless an admin has switched them off."""
    devices = [
        device
        for device in state.entities_where(["device"], _IS_DOWN_HOT_OR_UNHEALTHY)
        if device["enabled"] is not False
    ]
    durations = describe_durations(state, devices, "online")
    for device in devices:
        if device["status"] == "pending_adoption":
            yield _awaiting_adoption(device)
        elif device["online"] is False:
            yield _offline(device, durations[device])
        elif device["overheating"]:
            yield finding_about(device, "high", "It is overheating.", "Check its fans and the air around it.")
        else:
            # The query picked it, so its health is neither green nor recovered.
            severity: Severity = "high" if device["health"] == "red" else "medium"
            yield finding_about(device, severity, f"Its health is {device['health']}.", "See its health modules.")


@check(
    "Undeployed changes, devices to adopt, and rogue access points.",
    in_audit=False,
    in_overview=SEVERITIES,
    preload=("undeployed", "pending_device"),
)
def awaiting_action(state: NetworkState) -> Iterator[Finding]:
    """Find changes that are saved but not deployed, devices that wait to be adopted, and rogue access points."""
    for undeployed in state.entities_of("undeployed"):
        changes = listed(undeployed["changes"] or undeployed["policies"] or ["no detail"], 3)
        yield finding_about(undeployed, "medium", f"Saved but not deployed: {changes}.", "Review and deploy them.")
    for device in state.entities_of("pending_device"):
        yield _awaiting_adoption(device)
    for rogue in state.entities_where(["neighbour_ap"], Sql("(fields->>'rogue') = 'true'")):
        yield finding_about(rogue, "high", f"{rogue['mac']} poses as one of our WLANs.", "Find it and remove it.")


def _offline(device: EntityVersion, duration: str) -> Finding:
    """Return the finding for an offline device, which is critical if a whole site's traffic passes it."""
    severity: Severity = "critical" if device["type"] in ("gateway", "firewall") else "high"
    evidence = f"Offline {duration}"
    if device["status"] in _STATUSES_WITH_A_CAUSE:
        evidence += f" ({device['status'].replace('_', ' ')})"
    return finding_about(device, severity, f"{evidence}.", "Check its power and uplink.")


def _awaiting_adoption(device: EntityVersion) -> Finding:
    """Return the finding for a device that its controller has seen but does not manage yet."""
    return finding_about(device, "low", "Waiting to be adopted.", "Adopt it, or find out whose it is.")
