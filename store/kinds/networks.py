"""The kinds for networks, static routes and port forwards."""

from store.kinds.base import Entity, Rule, Texts, config, quiet


class Network(Entity):
    """A LAN, VLAN, internet connection or VPN."""

    brief = ("purpose", "vlan", "subnet", "enabled")
    in_rules_as = "addresses"
    defined_by = ("subnet", "ipv6_subnet")
    unknown_users = None
    overview_position = 30

    purpose: str | None = config("lan, guest, vlan_only, wan, vpn_server, vpn_client or site_vpn.")
    vpn_type: str | None = config("For a VPN, its protocol and side, such as wireguard-server.")
    enabled: bool | None = config("Whether it is in use.")
    vlan: int | None = config("VLAN id; NULL if untagged.")
    subnet: str | None = config("Its IPv4 network, such as 192.168.1.0/24.", role="address")
    gateway_ip: str | None = quiet("The router's address on it.", role="address")
    ipv6_subnet: str | None = config("Its static IPv6 network.", role="address")
    dhcp_enabled: bool | None = config("Whether the gateway hands out addresses on it.")
    dhcp_start: str | None = config("First address of the DHCP pool.", holds="addresses")
    dhcp_end: str | None = config("Last address of the DHCP pool.", holds="addresses")
    dhcp_pool: str | None = quiet("The pool as a range, while DHCP is on.", role="address")
    remote_subnets: Texts | None = quiet("For a site-to-site VPN, the networks at its far end.", role="address")


class Route(Entity):
    """A static route."""

    brief = ("enabled", "destination", "networks", "next_hop", "interface", "distance")

    enabled: bool | None = config("Whether it is installed.")
    type: str | None = config("nexthop-route, interface-route or blackhole; on an FMC, ipv4 or ipv6.")
    device: str | None = quiet("On an FMC: the firewall that has it.", refers_to="device")
    networks: Texts | None = config("On an FMC: the objects that it leads to.", refers_to="address_object")
    destination: str | None = config("The network that it leads to.", role="address")
    next_hop: str | None = config("The router that gets the traffic.", role="address", refers_to="address_object")
    interface: str | None = config("The WAN or network that the traffic leaves by.", refers_to="network")
    distance: int | None = config("Administrative distance; the lowest wins.")


class PortForward(Rule):
    """A gateway rule that opens an inside host to the internet."""

    brief = ("enabled", "protocol", "wan", "outside_ports", "inside_ip", "inside_ports", "allowed_from")

    enabled: bool | None = config("Whether the gateway applies the rule.")
    protocol: str | None = config("tcp, udp or tcp_udp.")
    wan: str | None = config("The internet connection that it listens on, such as wan, wan2 or all.")
    outside_ports: str | None = config("Ports on the WAN, such as 443 or 8000-8010.", role="ports")
    inside_ip: str | None = config("Host that gets the traffic.", role="address")
    inside_ports: str | None = config("Ports on that host.", role="ports")
    allowed_from: str | None = config(
        "Permitted source: addresses, or the name of a group of them. NULL is anyone.",
        role="address",
        refers_to="address_object",
    )
