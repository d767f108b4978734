"""The checks that read UniFi's own attributes, and what other checks need to know from those attributes."""

import math
from collections.abc import Iterator

from analysis.checks.declaration import check
from analysis.checks.findings import Finding, finding_about
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState

_USE_WPA2 = "Use WPA2 with AES, or WPA3."


@check(
    "Wi-Fi networks that are open, or accept WEP, WPA1 or TKIP.",
    in_overview=("high",),
    overview_rank=1,
    preload=("wlan", "network"),
)
def weak_wifi(state: NetworkState) -> Iterator[Finding]:
    """Find enabled WLANs that have no encryption, or one that is broken."""
    networks = state.entities_of("network")
    guest_networks = {(network.controller, network.key) for network in networks if network["purpose"] == "guest"}
    for wlan in state.entities_of("wlan"):
        if wlan["enabled"] is False:
            continue
        if wlan["security"] == "open":
            # With WPA3, an open network is encrypted all the same.
            if wlan.attribute("wpa3_support"):
                continue
            if wlan["guest"] or (wlan.controller, wlan["network"]) in guest_networks:
                yield finding_about(wlan, "medium", "It is open, and leads to a guest network.", _USE_WPA2)
            else:
                yield finding_about(wlan, "high", "It is open, and leads to an ordinary network.", _USE_WPA2)
        elif wlan["security"] == "wep":
            yield finding_about(wlan, "high", "It uses WEP.", _USE_WPA2)
        elif wlan.attribute("wpa_mode") in ("wpa1", "auto") or wlan.attribute("wpa_enc") in ("tkip", "auto"):
            yield finding_about(wlan, "medium", "It accepts WPA1 or TKIP.", _USE_WPA2)


@check("Intrusion prevention that is off, or only detects.")
def ips_off(state: NetworkState) -> Iterator[Finding]:
    """Find sites whose intrusion prevention blocks nothing."""
    for setting in state.entities_of("setting"):
        if setting.name != "ips":
            continue
        mode = setting.attribute("ips_mode")
        if mode == "disabled":
            yield finding_about(setting, "medium", "Intrusion prevention is off.", "Set it to block.")
        elif mode == "ids":
            yield finding_about(setting, "low", "Intrusion prevention only detects.", "Set it to block.")


@check("Gateways on which UPnP is on.")
def upnp_on(state: NetworkState) -> Iterator[Finding]:
    """Find sites whose gateway opens ports for any program that asks."""
    for setting in state.entities_of("setting"):
        if setting.attribute("upnp_enabled"):
            evidence = "UPnP is on, so any program inside can open ports."
            yield finding_about(setting, "medium", evidence, "Switch it off.")


def primary_wan(state: NetworkState, wans: list[EntityVersion]) -> EntityVersion:
    """Return the WAN that a site is meant to run on: by its settings and, where they do not say, by its number."""

    # The lowest wins: enabled before disabled, then by failover priority, then by key (WAN before WAN2).
    def failover_order(wan: EntityVersion) -> tuple[bool, float, str]:
        settings = _wan_settings(state, wan)
        if settings is None:
            return False, math.inf, wan.key
        is_disabled = settings["enabled"] is False
        priority = str(settings.attribute("wan_failover_priority"))
        return is_disabled, int(priority) if priority.isdecimal() else math.inf, wan.key

    return min(wans, key=failover_order)


def shares_load(state: NetworkState, wan: EntityVersion) -> bool:
    """Return whether a WAN is set to take a share of the traffic, as opposed to being kept for failures."""
    settings = _wan_settings(state, wan)
    return settings is not None and settings.attribute("wan_load_balance_type") == "weighted"


def _wan_settings(state: NetworkState, wan: EntityVersion) -> EntityVersion | None:
    """Return the network in which UniFi keeps a WAN's settings."""
    for network in state.entities_in_site("network", wan.controller, wan.site):
        if network["purpose"] == "wan" and network.attribute("wan_networkgroup") == wan.key:
            return network
    return None
