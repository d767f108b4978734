"""Checks for addresses that two machines claim, and for DHCP pools that are running out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from analysis.checks.declaration import check
from analysis.checks.findings import Finding, Severity, finding_about
from analysis.checks.networks_with_known_clients import WatchedNetwork, networks_containing, watched_networks
from analysis.firewall.engine.addresses import addresses_in
from analysis.firewall.engine.spans import intersect
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, compose, has_fields, in_

_NEARLY_FULL_PERCENT = 90
_HAS_RESERVATION = Sql("""contains(fields, '"fixed_ip":"')""")
_CLAIM_PHRASES = {"container": "is the address of container", "reservation": "is reserved for", "use": "is held by"}


class _Claim(NamedTuple):
    """One machine's claim to an address in a network."""

    network: EntityVersion
    ip: str
    machine: EntityVersion
    # Why it claims the address: it is a container that has it, it has a DHCP reservation, or it is online with it.
    basis: Literal["container", "reservation", "use"]


@check("Addresses that two machines claim, and containers inside a DHCP pool.")
def address_conflicts(state: NetworkState) -> Iterator[Finding]:
    """Find addresses that are claimed by two of a container, a reservation and a connected machine.

    The claims of every controller count, but a conflict is reported only if its network or its container is among
    those asked about.
    """
    networks = watched_networks(state)
    # `state` holds only the controllers and sites that were asked about, and `everywhere` is not narrowed to them.
    asked_ids = {entity.entity_id for entity in (*state.entities_of("network"), *state.entities_of("container"))}
    everywhere = NetworkState(state.context, state.at)

    container_claims = list(_container_claims(everywhere, networks, asked_ids))
    claims_by_address = defaultdict(list)
    for claim in (*container_claims, *_client_claims(everywhere, networks, container_claims)):
        claims_by_address[claim.network, claim.ip].append(claim)

    server_macs = set()
    if container_claims:
        server_macs = {
            server["mac"] for server in everywhere.entities_where(["device"], Sql(has_fields(type="server")))
        }
    for (network, _), claims in claims_by_address.items():
        # If a container claims the address, its claim is the first.
        if network.entity_id in asked_ids or claims[0].machine.entity_id in asked_ids:
            yield from _conflict_among(claims, server_macs)


def _container_claims(
    everywhere: NetworkState, networks: list[WatchedNetwork], asked_ids: set[int]
) -> Iterator[_Claim]:
    """Yield the claim of each container that has an address of its own in exactly one of the networks.

    `everywhere` covers all controllers. `asked_ids` are the entity ids of the networks and containers in the sites that
    were asked about.
    """
    # The view lists only the containers that have an address of their own on the LAN.
    on_lan = set(everywhere.view_rows("address_holder", "controller, key", Sql("kind = 'container'")))
    if not on_lan:
        return
    for container in everywhere.entities_of("container"):
        if (container.controller, container.key) not in on_lan:
            continue
        # A server that is stored under a second name too would conflict with itself, so that copy counts only when it
        # is asked about.
        if container.controller in everywhere.context.snapshot.same_as and container.entity_id not in asked_ids:
            continue
        containing = networks_containing(everywhere, networks, container.controller, addresses_in([container["ip"]]))
        # If several networks hold the address, it is not known which of them the container is on.
        if len(containing) == 1:
            yield _Claim(containing[0], container["ip"], container, "container")


def _client_claims(
    everywhere: NetworkState, networks: list[WatchedNetwork], container_claims: list[_Claim]
) -> Iterator[_Claim]:
    """Yield a claim for each DHCP reservation, then for each online machine that uses an address claimed already.

    `everywhere` covers all controllers, not only those asked about. An address counts only if it lies in one of the
    `networks` of the machine's own site.
    """
    networks_by_site = defaultdict(list)
    for watched in networks:
        networks_by_site[watched.network.controller, watched.network.site].append(watched)

    def networks_of(machine: EntityVersion, ip: str) -> list[EntityVersion]:
        address = addresses_in([ip])
        in_its_site = networks_by_site[machine.controller, machine.site]
        return [network for network, subnet in in_its_site if intersect(address, subnet)]

    claimed_ips = {claim.ip for claim in container_claims}
    for client in everywhere.entities_where(["client"], _HAS_RESERVATION):
        claimed_ips.add(client["fixed_ip"])
        for network in networks_of(client, client["fixed_ip"]):
            yield _Claim(network, client["fixed_ip"], client, "reservation")
    for machine in everywhere.entities_where(["client", "device"], in_("ip", sorted(claimed_ips)).and_("online")):
        for network in networks_of(machine, machine["ip"]):
            yield _Claim(network, machine["ip"], machine, "use")


def _conflict_among(claims: list[_Claim], server_macs: set[str]) -> Iterator[Finding]:
    """Yield the finding, if there is one, about all the claims to one address.

    Claims by two machines are a conflict. Failing that, a container's address is a risk if it lies in the DHCP pool and
    is not reserved.

    If a container claims the address, its claim must be the first in `claims`. `server_macs` are the MACs of the
    servers that run containers.
    """
    first_claim = claims[0]
    is_of_container = first_claim.basis == "container"
    # By MAC or key, one phrase for each machine, such as "is reserved for Printer". A machine that claims the address
    # again keeps its first phrase, which moves to the end.
    phrases: dict[str, str] = {}
    for claim in claims:
        machine = claim.machine
        # An ipvlan container is seen as a client under its server's MAC.
        if is_of_container and machine.kind == "client" and machine["mac"] in server_macs:
            continue
        identity = machine["mac"] or machine.key
        phrases[identity] = phrases.pop(identity, f"{_CLAIM_PHRASES[claim.basis]} {machine.name}")
    if len(phrases) > 1:
        evidence = f"{first_claim.ip} {' and '.join(phrases.values())}."
        yield finding_about(first_claim.machine, "high", evidence, "Give one of them another address.")
        return

    pool = first_claim.network["dhcp_pool"]
    is_reserved = any(claim.basis == "reservation" for claim in claims)
    if is_of_container and not is_reserved and intersect(addresses_in([first_claim.ip]), addresses_in([pool])):
        evidence = f"Its address {first_claim.ip} is inside the DHCP pool of {first_claim.network.name} ({pool})."
        yield finding_about(first_claim.machine, "medium", evidence, "Move it out of the pool, or reserve the address.")


@check("DHCP pools that are at least 90% full.", in_overview=("high",), overview_rank=2, preload=("network",))
def full_pools(state: NetworkState) -> Iterator[Finding]:
    """Find networks whose DHCP pool has few addresses left, or none."""
    # The view dhcp_pool is made of these kinds, so the answer's notes on freshness must cover them.
    state.kinds_read.update(("network", "client"))
    nearly_full_condition = compose(t"used_percent >= {_NEARLY_FULL_PERCENT}")
    rows = state.view_rows("dhcp_pool", "controller, site, network, used, size", nearly_full_condition)
    pools = {(controller, site, name): (used, size) for controller, site, name, used, size in rows}
    for network in state.entities_of("network"):
        if pool := pools.get((network.controller, network.site, network.name)):
            used, size = pool
            severity: Severity = "high" if used == size else "medium"
            evidence = f"{used} of the {size} addresses in its DHCP pool are in use or reserved."
            yield finding_about(network, severity, evidence, "Widen the pool, or shorten the leases.")
