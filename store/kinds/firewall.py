"""The kinds for firewall rules, and for the zones and objects that they are written in."""

from store.catalogue import Metric
from store.kinds.base import Entity, Rule, RuleObject, Texts, config, quiet, routine

_ADDRESSES = ("address_object", "network", "client", "mention")


class Firewall(Entity):
    """Which model of firewall rules a site enforces."""

    brief = ("model",)
    can_use = "nothing"

    model: str | None = config("zone (policies between zones) or legacy (rule sets on interfaces).")


class Zone(Entity):
    """A group of networks that firewall rules treat alike."""

    brief = ("networks", "built_in", "type", "mode")
    in_rules_as = "addresses"
    defined_by = ("networks",)
    passes_use_on = True
    unknown_users = None

    networks: Texts | None = config("Its members.", refers_to="network")
    type: str | None = quiet("On an FMC: zone or interface_group. Its members are the interfaces that name it.")
    mode: str | None = config("On an FMC: routed, switched, inline and so on.")
    built_in: bool | None = config("Whether it comes with the controller.")


class AddressObject(RuleObject):
    """A named host, network, range, or group of them."""

    brief = ("type", "members")
    in_rules_as = "addresses"
    defined_by = ("value", "members")
    overview_position = 50

    type: str | None = config("host, network, range, wildcard, fqdn, group or dynamic.")
    value: str | None = config(
        "Its addresses as one text, separated by commas; NULL for an FMC's groups.", holds="addresses"
    )
    members: Texts | None = config(
        "Addresses, networks, ranges or other objects.", role="address", refers_to="address_object"
    )
    mappings: Texts | None = routine("What a dynamic object stands for at present.", role="address")
    built_in: bool | None = quiet("On an FMC: whether it comes with the system.")


class PortObject(RuleObject):
    """A named set of ports, another protocol, or a group of them."""

    brief = ("protocol", "ports", "icmp", "members")
    in_rules_as = "ports"
    defined_by = ("protocol", "ports", "icmp", "members")

    protocol: str | None = config("Such as tcp, udp, icmp or esp; NULL where the rule decides.")
    ports: Texts | None = config("Ports and ranges; empty is all.", role="ports")
    icmp: str | None = config("An ICMP type, and after a slash its code; NULL is any.")
    members: Texts | None = config("A group's objects.", refers_to="port_object")
    built_in: bool | None = quiet("On an FMC: whether it comes with the system.")


class FirewallRule(Rule):
    """A rule that allows or blocks routed traffic. In a policy the first match decides; an empty list is any."""

    brief = (
        "action",
        "enabled",
        "protocol",
        "ip_version",
        "source_zones",
        "sources",
        "source_ports",
        "destination_zones",
        "destinations",
        "destination_ports",
        "other_conditions",
    )
    is_ordered = True
    skips_idle_samples = True
    overview_position = 40
    metrics = (
        Metric("hits", "counter_1", "Matches since the previous sample. There is no sample when there are none."),
        Metric("total_hits", "gauge_2", "The controller's running total.", is_minor=True, keeps_latest=True),
        Metric("last_hit_epoch", "gauge_3", "When it last matched, in Unix seconds.", is_minor=True, keeps_latest=True),
    )

    model: str | None = quiet("zone or legacy, of which the view firewall says which is enforced; access or prefilter.")
    action: str | None = config("allow or block; on an FMC also trust, monitor, fastpath and others.")
    enabled: bool | None = config("Whether it is applied.")
    logged: bool | None = config("Whether matches are logged.")
    protocol: str | None = config("all, tcp, udp, tcp_udp, icmp, another name or a number.")
    ip_version: str | None = config("ipv4, ipv6 or both.")
    source_zones: Texts | None = config("Where the traffic comes from.", refers_to="zone")
    sources: Texts | None = config("Addresses, objects, networks or clients.", role="address", refers_to=_ADDRESSES)
    source_ports: Texts | None = config(
        "Ports, ranges, port objects, or such as tcp/22.", role="ports", refers_to="port_object"
    )
    destination_zones: Texts | None = config("Where the traffic goes.", refers_to="zone")
    destinations: Texts | None = config("Addresses, objects or networks.", role="address", refers_to=_ADDRESSES)
    destination_ports: Texts | None = config(
        "Ports, ranges, port objects, or such as tcp/22.", role="ports", refers_to="port_object"
    )
    other_conditions: Texts | None = quiet(
        "What else narrows it, with the detail in attributes: schedule, state, app, region and the like, or "
        "not_<column> where a column's match is inverted."
    )
    domains: Texts | None = quiet("On UniFi: the domains that it lists.", role="text")
    section: str | None = config("On an FMC: mandatory or default.")
    category: str | None = config("On an FMC: the heading that it stands under.")
    comments: Texts | None = quiet("On an FMC: each with its date and author.")
    generated: bool | None = quiet("Whether the controller made it.")
    derived_from: str | None = quiet("The rule whose replies it allows.", refers_to="firewall_rule")
