"""The kinds of rule beside the firewall's, which translate, filter, shape or steer traffic."""

from functools import partial

from store.kinds.base import Entity, Rule, Texts, config, quiet

_TARGETS = ("network", "client")

_address = partial(config, role="address", refers_to="address_object")
_ports = partial(config, role="ports", refers_to="port_object")
_domains = partial(quiet, role="text")


class NatRule(Rule):
    """A rule that rewrites addresses. Plain port forwards are a kind of their own."""

    brief = (
        "type",
        "enabled",
        "protocol",
        "in_interface",
        "out_interface",
        "source",
        "source_ports",
        "destination",
        "destination_ports",
        "translated_source",
        "translated_source_ports",
        "translated_ip",
        "translated_ports",
    )
    is_ordered = True

    type: str | None = config("dnat, snat or masquerade; on an FMC, static (which works both ways) or dynamic.")
    section: str | None = config("On an FMC: before_auto, auto or after_auto. The firewall orders auto rules itself.")
    enabled: bool | None = config("Whether it is applied.")
    protocol: str | None = config("all, tcp, udp or tcp_udp.")
    in_interface: str | None = config("Where the traffic arrives.", refers_to=("network", "zone"))
    out_interface: str | None = config("Where the traffic leaves.", refers_to=("network", "zone"))
    source: str | None = _address("Source address to match; a leading ! inverts it.")
    source_ports: str | None = _ports("Source ports to match.")
    destination: str | None = _address("Destination address to match; a leading ! inverts it.")
    destination_ports: str | None = _ports("Destination ports to match; a leading ! inverts them.")
    translated_ip: str | None = _address("The address that is written in; on an FMC, for the destination.")
    translated_ports: str | None = _ports("The ports that are written in; on an FMC, for the destination.")
    translated_source: str | None = _address("On an FMC: the address that is written in for the source.")
    translated_source_ports: str | None = _ports("On an FMC: the ports that are written in for the source.")


class AclRule(Rule):
    """A rule that switches apply, also inside one network. What it matches is in its attributes."""

    brief = ("action", "enabled", "type", "network")
    is_ordered = True

    action: str | None = config("allow or block.")
    enabled: bool | None = config("Whether it is applied.")
    type: str | None = config("ipv4 or mac.")
    network: str | None = config("For a MAC rule, the network that it applies in.", refers_to="network")


class TrafficRule(Rule):
    """A rule that allows, blocks or slows chosen clients' traffic by application, domain, address or region."""

    brief = ("action", "enabled", "matches", "applies_to")

    action: str | None = config("allow or block; a speed limit is in attributes.")
    enabled: bool | None = config("Whether it is applied.")
    matches: str | None = config("What it looks at, such as internet, app, domain, ip or region.")
    applies_to: Texts | None = config("Networks, clients, or all_clients.", refers_to=_TARGETS)
    domains: Texts | None = _domains("The domains that it matches.")


class QosRule(Rule):
    """A rule that gives traffic priority or a speed limit. What it matches is in its attributes."""

    brief = ("enabled", "objective")
    is_ordered = True

    enabled: bool | None = config("Whether it is applied.")
    objective: str | None = config("Such as limit or prioritize.")


class ContentFilter(Rule):
    """A set of blocked categories and domains."""

    brief = ("enabled", "applies_to")

    enabled: bool | None = config("Whether it is applied.")
    applies_to: Texts | None = quiet("Networks and clients.", refers_to=_TARGETS)
    domains: Texts | None = _domains("The domains that it allows or blocks; its attributes say which.")


class ObjectPolicy(Entity):
    """A bundle of blocking, routing and speed limits for chosen clients. What it does is in its attributes."""

    brief = ("enabled", "applies_to")

    enabled: bool | None = config("Whether it is applied.")
    applies_to: Texts | None = config("Networks, clients, or the ids of client groups.", refers_to=_TARGETS)


class PolicyRoute(Rule):
    """A rule that sends chosen traffic out by a chosen WAN or VPN."""

    brief = ("enabled", "matches", "applies_to", "interface")

    enabled: bool | None = config("Whether it is applied.")
    matches: str | None = config("What it looks at, such as internet, domain, ip or region.")
    applies_to: Texts | None = config("Networks, clients, or all_clients.", refers_to=_TARGETS)
    interface: str | None = config("The WAN or VPN that the traffic leaves by.", refers_to="network")
    domains: Texts | None = _domains("The domains that it matches.")
