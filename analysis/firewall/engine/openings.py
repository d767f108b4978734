"""Openings: the public addresses and ports that lead to inside ones."""

from typing import NamedTuple

from analysis.firewall.engine.addresses import addresses_in
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.services import ANY_SERVICE, parse_protocol, parse_services, widen_to_protocols
from analysis.firewall.engine.spans import Spans, intersect, is_point
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql


class Opening(NamedTuple):
    """A port forward or an inward NAT rule, as a row of the view `opening`.

    A VPN server, or a firewall rule that lets the internet in without translation, is put into the same form.
    Addresses and ports are texts, which may be lists with commas. None is any, or is not known.
    """

    # The entity that makes the opening.
    controller: str
    site: str
    kind: str
    key: str
    name: str
    enabled: bool = True
    protocol: str | None = None
    # Where a stranger connects to.
    public_ip: str | None = None
    public_ports: str | None = None
    # The sources to which it is limited.
    allowed_from: str | None = None
    # Where the connection is sent. Without inside ports, it keeps its port.
    inside_ip: str | None = None
    inside_ports: str | None = None
    # The WAN or zone on which it listens.
    interface_key: str | None = None
    # The objects that hold its addresses, if they are given by objects.
    public_key: str | None = None
    inside_key: str | None = None

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """The controller, site, kind and key of the entity that makes it."""
        return self.controller, self.site, self.kind, self.key

    @property
    def public_service(self) -> Spans:
        """The services on which it listens."""
        return self._services_at(self.public_ports)

    @property
    def inside_service(self) -> Spans:
        """The services that it reaches inside."""
        return self._services_at(self.inside_ports or self.public_ports)

    def translate(self, flow: Flow) -> Flow | None:
        """Return a flow to the public address as it goes on inside, with the inside address and ports.

        Return None unless both the flow's destination and the inside address are single addresses.
        """
        inside_address = addresses_in([self.inside_ip])
        if not (is_point(inside_address) and is_point(flow.destination)):
            return None
        service = intersect(flow.service, self.public_service)
        if self.inside_service != self.public_service:
            # The ports are translated, but a set has lost which public port is paired with which inside one. So take
            # every inside port of the flow's protocols: `widen_to_protocols` turns tcp/443 into all of TCP.
            service = intersect(self.inside_service, widen_to_protocols(service))
        return flow._replace(destination=inside_address, service=service)

    def _services_at(self, ports: str | None) -> Spans:
        """Return the services of its protocol at these ports. What cannot be read is taken for any."""
        protocols = parse_protocol(self.protocol) or ANY_SERVICE
        if not ports:
            return protocols
        return intersect(protocols, parse_services(ports) or ANY_SERVICE)


def load_openings(state: NetworkState, where: Sql) -> list[Opening]:
    """Return the rows of the view `opening` that meet a condition."""
    return [Opening(*row) for row in state.view_rows("opening", ", ".join(Opening._fields), where)]
