"""Rules beside the firewall that translate, filter, shape or steer traffic."""

from store.kinds.base import Entity, Texts, config, quiet

_TARGETS = ("network", "client")


class NatRule(Entity):
    """A rule that rewrites addresses. Plain port forwards are a kind of their own."""

    brief = ("type", "enabled", "protocol", "destination", "destination_ports", "translated_ip", "translated_ports")
    is_ordered = True

    type: str | None = config("dnat, snat or masquerade.")
    enabled: bool | None = config("Whether it is applied.")
    protocol: str | None = config("all, tcp, udp or tcp_udp.")
    in_interface: str | None = config("The network that the traffic arrives on.", refers_to="network")
    out_interface: str | None = config("The network that the traffic leaves by.", refers_to="network")
    source: str | None = config("Source address to match; a leading ! inverts it.", role="address")
    destination: str | None = config("Destination address to match; a leading ! inverts it.", role="address")
    destination_ports: str | None = config("Destination ports to match; a leading ! inverts them.", role="ports")
    translated_ip: str | None = config("The address that is written in.", role="address")
    translated_ports: str | None = config("The ports that are written in.", role="ports")


class AclRule(Entity):
    """A rule that switches apply, also inside one network. What it matches is in its attributes."""

    brief = ("action", "enabled", "type", "network")
    is_ordered = True

    action: str | None = config("allow or block.")
    enabled: bool | None = config("Whether it is applied.")
    type: str | None = config("ipv4 or mac.")
    network: str | None = config("For a MAC rule, the network that it applies in.", refers_to="network")


class TrafficRule(Entity):
    """A rule that allows, blocks or slows chosen clients' traffic by application, domain, address or region."""

    brief = ("action", "enabled", "matches", "applies_to")

    action: str | None = config("allow or block; a speed limit is in attributes.")
    enabled: bool | None = config("Whether it is applied.")
    matches: str | None = config("What it looks at, such as internet, app, domain, ip or region.")
    applies_to: Texts | None = config("Networks, clients, or all_clients.", refers_to=_TARGETS)


class QosRule(Entity):
    """A rule that gives traffic priority or a speed limit. What it matches is in its attributes."""

    brief = ("enabled", "objective")
    is_ordered = True

    enabled: bool | None = config("Whether it is applied.")
    objective: str | None = config("Such as limit or prioritize.")


class ContentFilter(Entity):
    """A set of blocked categories and domains."""

    brief = ("enabled", "applies_to")

    enabled: bool | None = config("Whether it is applied.")
    applies_to: Texts | None = quiet("Networks and clients.", refers_to=_TARGETS)


class PolicyRoute(Entity):
    """A rule that sends chosen traffic out by a chosen WAN or VPN."""

    brief = ("enabled", "matches", "applies_to", "interface")

    enabled: bool | None = config("Whether it is applied.")
    matches: str | None = config("What it looks at, such as internet, domain, ip or region.")
    applies_to: Texts | None = config("Networks, clients, or all_clients.", refers_to=_TARGETS)
    interface: str | None = config("The WAN or VPN that the traffic leaves by.", refers_to="network")
