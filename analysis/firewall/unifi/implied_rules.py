"""What a UniFi site does to traffic without a firewall rule to show for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from analysis.firewall.engine.evaluation import Rule, built_in
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.rules import EFFECTS
from analysis.firewall.engine.spans import Spans, intersect, subtract, union
from analysis.firewall.engine.traffic import (
    ANY_SERVICE,
    ANYWHERE,
    NEW,
    REPLY,
    Traffic,
    all_addresses,
    protocols_of,
    services_of,
)
from analysis.query.network_state import EntityVersion

_DNS = services_of("53") or ()
_FOR_GUESTS = union(services_of(service) or () for service in ("53", "udp/67", "icmp"))
_ACL_LISTS = ("specific_mac_addresses", "ips_or_subnets", "network_ids")


class Segment(NamedTuple):
    addresses: Spans
    zone: Spans
    # LAN, GUEST, WAN or GATEWAY, as legacy rule sets have it; None for a VPN or an address that lies nowhere known.
    role: str | None = None
    network: EntityVersion | None = None


@dataclass
class Implied:
    items: dict[str, list[EntityVersion]]
    objects: Objects
    port_forwards: list[Opening]
    networks: list[EntityVersion]

    def within(self, network: EntityVersion) -> list[Rule]:
        """Between two machines of one network."""
        rules = [*self._blocked_clients(), *self._acls(network)]
        for wlan in self._enabled("wlan"):
            if wlan["network"] == network.key and (wlan.attributes.get("l2_isolation") or wlan["guest"]):
                rules.append(
                    built_in(f"client isolation on {wlan.name}", "block", doubt="whether an end is on that Wi-Fi")
                )
        switching = (setting for setting in self.items["setting"] if setting.name == "global_switch")
        isolated = (key for setting in switching for key in setting.texts("acl_device_isolation"))
        if network["purpose"] == "guest" or network.key in isolated:
            rules.append(built_in(f"device isolation on {network.name}", "block", doubt="which switches it crosses"))
        return [*rules, built_in(f"both ends being in {network.name}, where the gateway does not see it", "allow")]

    def before_the_firewall(self, near: Segment, far: Segment) -> list[Rule]:
        rules = [*self._blocked_clients(), *self._acls(None), *self._redirections(near), *self._traffic_rules(far)]
        if near.network and far.network and self._setting("global_switch").get("acl_l3_isolation"):
            rules.append(built_in("layer 3 isolation on the switches", "block", doubt="which switches it crosses"))
        return rules

    def isolation(self, near: Segment, far: Segment) -> list[Rule]:
        if not near.network or far.role == "GATEWAY":
            return []
        settings = near.network.attributes
        if far.role == "WAN" and settings.get("internet_access_enabled") is False:
            return [built_in(f"internet access being off for {near.network.name}", "block")]
        if far.role != "WAN" and settings.get("network_isolation_enabled"):
            doubt = "" if far.role and far.network else "whether isolation covers that destination"
            return [built_in(f"the network isolation of {near.network.name}", "block", doubt=doubt)]
        return []

    def forwards(self, near: Segment, far: Segment) -> list[Rule]:
        if near.role != "WAN" or far.role in ("WAN", "GATEWAY"):
            return []
        rules, stored = [], {item.key: item for item in self.items["port_forward"]}
        for forward in self.port_forwards:
            item = stored[forward.key]
            allowed = self.objects.addresses([item["allowed_from"] or "0.0.0.0/0"])
            traffic = Traffic(destination=all_addresses([forward.inside_ip]), service=forward.inside_service)
            certain, possible = traffic._replace(source=allowed.certain), traffic._replace(source=allowed.possible)
            rules.append(Rule(f"the port forward {forward.name}", "allow", certain, possible, allowed.doubts))
        return rules

    def predefined(self, near: Segment, far: Segment) -> list[Rule]:
        """The legacy firewall's own rules, which its API does not list."""
        rules = [*self.isolation(near, far), *self.forwards(near, far)]
        portal = self._setting("guest_access")
        if near.role == "WAN":
            rules.append(built_in("the predefined rule for replies", "allow", Traffic(state=REPLY)))
            if far.role == "GATEWAY" and any(network["vpn_type"] for network in self.networks):
                rules.append(built_in("the predefined rules for VPNs", "allow", doubt="whether it is that VPN's port"))
        elif near.role == "GUEST" and far.role == "GATEWAY":
            rules.append(built_in("the predefined rules for guests", "allow", Traffic(service=_FOR_GUESTS)))
            if portal.get("portal_enabled"):
                rules.append(built_in("the guest portal", "allow", doubt="whether it is the portal's port"))
        elif near.role == "GUEST" and far.role != "WAN":
            rules.append(built_in("the predefined rule for guests' DNS", "allow", Traffic(service=_DNS), "the version"))
            if allowed := all_addresses(
                str(value) for name, value in portal.items() if name.startswith("allowed_subnet")
            ):
                rules.append(built_in("guests' pre-authorization access", "allow", Traffic(destination=allowed)))
            rules.append(built_in("the predefined isolation of guests", "block"))
        elif near.role == "GUEST" and portal.get("portal_enabled"):
            rules.append(built_in("the guest portal", "block", doubt="whether the guest is authorized"))
        return rules

    def drops(self, near: Segment, far: Segment) -> bool:
        """What a legacy rule set does at its end."""
        return near.role == "WAN" or (near.role, far.role) == ("GUEST", "GATEWAY")

    def _blocked_clients(self) -> Iterator[Rule]:
        for client in self.items["client"]:
            if held := all_addresses([client["ip"], client["fixed_ip"]]):
                for traffic in (Traffic(source=held), Traffic(destination=held)):
                    yield built_in(f"the block on {client.name}", "block", traffic, f"whether this is {client.name}")

    def _acls(self, network: EntityVersion | None) -> Iterator[Rule]:
        for acl in self._enabled("acl_rule"):
            if acl["action"] != "allow" and (
                acl["type"] != "mac" or (network and acl["network"] in (None, network.key))
            ):
                ends = (self._acl_end(acl, side) for side in ("source", "destination"))
                traffic = Traffic(source=next(ends), destination=next(ends))
                yield built_in(f"the switch ACL {acl.name}", "block", traffic, "which switches it crosses")

    def _acl_end(self, acl: EntityVersion, side: str) -> Spans:
        members = [member for name in _ACL_LISTS for member in acl.texts(f"traffic_{side}", name)]
        return self.objects.addresses(members).possible if members else ANYWHERE

    def _redirections(self, near: Segment) -> Iterator[Rule]:
        for rule in self._enabled("nat_rule"):
            is_elsewhere = rule["in_interface"] and near.network and rule["in_interface"] != near.network.key
            is_inside = rule["in_interface"] in {one.key for one in self.networks if one["purpose"] != "wan"}
            if rule["type"] != "dnat" or is_elsewhere or (is_inside and near.role == "WAN"):
                continue
            service = intersect(
                protocols_of(rule["protocol"]) or ANY_SERVICE,
                services_of(rule["destination_ports"] or "all") or ANY_SERVICE,
            )
            source, destination = (all_addresses([rule[side]]) or ANYWHERE for side in ("source", "destination"))
            elsewhere = subtract(destination, all_addresses([rule["translated_ip"]]))
            traffic = Traffic(source=source, destination=elsewhere, service=service, state=NEW)
            yield built_in(
                f"the NAT rule {rule.name}", "unknown", traffic, f"its redirection to {rule['translated_ip']}"
            )

    def _traffic_rules(self, far: Segment) -> Iterator[Rule]:
        for rule in self._enabled("traffic_rule"):
            is_for_here = rule["matches"] == "ip" or (rule["matches"] == "local_network") == (far.role != "WAN")
            is_limit = rule.attribute("bandwidth_limit", "enabled") is True
            if is_for_here and not is_limit and far.role != "GATEWAY":
                members = rule["applies_to"] or ["all_clients"]
                sources = ANYWHERE if "all_clients" in members else self.objects.addresses(members).possible
                is_timed = rule.attribute("schedule", "mode") not in (None, "ALWAYS")
                doubt = "the time of day (a schedule)" if is_timed else f"its match on {rule['matches']}"
                traffic = Traffic(source=sources, destination=self._aim_of(rule), state=NEW)
                yield built_in(f"the traffic rule {rule.name}", EFFECTS.get(rule["action"], "unknown"), traffic, doubt)

    def _aim_of(self, rule: EntityVersion) -> Spans:
        def rows(name: str) -> list[dict[str, Any]]:
            found = rule.attribute(name)
            return [row for row in found if isinstance(row, dict)] if isinstance(found, list) else []

        if rule["matches"] == "ip":
            members = [str(row.get("ip_or_subnet")) for row in rows("ip_addresses")]
            members += [f"{row.get('ip_start')}-{row.get('ip_stop')}" for row in rows("ip_ranges")]
        else:
            members = rule.texts("network_ids") if rule["matches"] == "local_network" else []
        return self.objects.addresses(members).possible if members else ANYWHERE

    def _enabled(self, kind: str) -> list[EntityVersion]:
        return [item for item in self.items[kind] if item["enabled"] is not False]

    def _setting(self, name: str) -> dict[str, Any]:
        return next((setting.attributes for setting in self.items["setting"] if setting.name == name), {})
