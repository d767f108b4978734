"""Rows of the view `opening`: a public address and port that lead to an inside one."""

from typing import NamedTuple

from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.spans import Spans, intersect, is_point
from analysis.firewall.engine.traffic import ANY_SERVICE, all_addresses, protocols_in, protocols_of, services_of
from analysis.query.network_state import NetworkState
from analysis.query.sql import Sql


class Opening(NamedTuple):
    controller: str
    site: str
    kind: str
    key: str
    name: str
    enabled: bool = True
    protocol: str | None = None
    public_ip: str | None = None
    public_ports: str | None = None
    allowed_from: str | None = None
    inside_ip: str | None = None
    inside_ports: str | None = None
    interface_key: str | None = None
    public_key: str | None = None
    inside_key: str | None = None

    @property
    def public_service(self) -> Spans:
        return self._service(self.public_ports)

    @property
    def inside_service(self) -> Spans:
        return self._service(self.inside_ports or self.public_ports)

    def translate(self, flow: Flow) -> Flow | None:
        """The flow as it goes on inside. None if that is not one address."""
        inside = all_addresses([self.inside_ip])
        if not (is_point(inside) and is_point(flow.destination)):
            return None
        outer, inner = self.public_service, self.inside_service
        wanted = intersect(flow.service, outer)
        # Lists and ranges are paired port by port, in an order that sets have lost.
        service = wanted if outer == inner else intersect(inner, protocols_in(wanted))
        return flow._replace(destination=inside, service=service)

    def _service(self, ports: str | None) -> Spans:
        protocols = protocols_of(self.protocol) or ANY_SERVICE
        return intersect(protocols, (services_of(ports) or ANY_SERVICE) if ports else ANY_SERVICE)


def openings(state: NetworkState, where: Sql) -> list[Opening]:
    return [Opening(*row) for row in state.view("opening", ", ".join(Opening._fields), where)]
