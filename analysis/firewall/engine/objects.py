"""Resolves the members of a rule to addresses and services, however deeply their objects are nested.

A member is a literal, such as 10.0.0.0/8 or tcp/443, or the key of an object, a network or a client.

Results are `Bounds`: what a member certainly stands for, what it may stand for, and the doubts that say in words why
the two differ. An override is an FMC's other content for an object, on one firewall or domain.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from analysis.firewall.engine.addresses import ANYWHERE, INTERNET, IPV6, addresses_in, parse_addresses
from analysis.firewall.engine.bounds import Bounds, at_most, exactly, unite
from analysis.firewall.engine.services import ANY_SERVICE, parse_services
from analysis.firewall.engine.spans import NOTHING, Spans, union
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import compose
from store.addresses import parse_mac
from store.catalogue import texts_of

# A mention is something of which only the name is stored, such as a country.
_MEMBER_KINDS = ["address_object", "port_object", "network", "client", "mention"]
# An id as controllers make them. Some would pass for a range of ports.
_ID = re.compile(r"[0-9a-f-]{24,36}", re.IGNORECASE)
_LOOKS_LIKE_A_LITERAL = re.compile(r"[.:/]|^[\d,-]+$")
_MAX_DEPTH = 100


class Objects:
    """One controller's address and port objects, as one firewall sees them."""

    def __init__(
        self,
        state: NetworkState,
        controller: str,
        targets: Sequence[str] | None,
        site: str = "",
        near: Spans = ANYWHERE,
    ) -> None:
        """Prepare to read objects; none is loaded yet.

        `targets` are the keys of the firewall and of what it belongs to, nearest first. An object's override for the
        first of them counts. None stands for any firewall at any moment: then nothing that varies is relied on, be it
        an override, a dynamic object or a client's address.

        `site` is empty where all sites share their objects. `near` is the addresses that matter to the caller. A
        wildcard mask can stand for very many ranges, so it is worked out only within those.
        """
        self.model = state.context.vendor(controller).firewall
        self._state = state
        self._controller = controller
        self._site = site
        self._targets = targets or ()
        self._is_for_one_firewall = targets is not None
        self._near = near
        # By key. None records that there is no such entity.
        self._entities: dict[str, EntityVersion | None] = {}
        # By an object's key, and by whether addresses or services were wanted (ANYWHERE or ANY_SERVICE).
        self._resolved: dict[tuple[str, Spans], Bounds] = {}
        self._keys_being_resolved: set[str] = set()
        self._overrides_by_object: dict[str, list[EntityVersion]] = defaultdict(list)
        for override in state.entities_of("override"):
            if override.controller == controller:
                self._overrides_by_object[override["object"]].append(override)
        self._knows_overrides = state.is_fully_collected(controller, "override")

    def load(self, members: Iterable[str]) -> None:
        """Read the entities that the members name and all that those contain, with one query a level of nesting.

        Calling this with the members of many rules spares a query for each rule.
        """
        keys = self._unread_keys(members)
        while keys:
            # A client has the same key in every site that it visits, so the site must be part of the condition. An
            # empty `_site` matches every site.
            where = compose(t"controller = {self._controller} AND {self._site} IN ('', site)")
            entities = self._state.entities_where(_MEMBER_KINDS, where.and_in("key", sorted(keys)))
            # Record every key as missing first, so that one that was not found is not looked up again.
            self._entities |= dict.fromkeys(keys)
            self._entities |= {entity.key: entity for entity in entities}
            overrides = [*self._overrides_by_object.get(key, ()) for key in keys]
            keys = self._unread_keys(key for group in entities + overrides for key in texts_of(group.get("members")))

    def addresses(self, members: Sequence[str], *, has_countries: bool = False) -> Bounds:
        """Return the addresses of all the members together. A member is an entity's key or a literal address.

        `has_countries` is for a rule that matches by region, where a member that is a plain name stands for a country.
        """
        self.load(members)
        resolved = []
        for member in members:
            if has_countries and self._is_country(member):
                resolved.append(self._country_addresses(member))
            else:
                resolved.append(self._member_addresses(member))
        return unite(resolved)

    def services(self, members: Sequence[str]) -> Bounds:
        """Return the services of any of the members."""
        self.load(members)
        return unite([self._member_services(member) for member in members])

    def _unread_keys(self, members: Iterable[str]) -> set[str]:
        """Return those of the members that may be keys and have not been looked up."""
        return {member for member in members if member not in self._entities and _may_be_key(member)}

    def _member_addresses(self, member: str) -> Bounds:
        """Return the addresses that one member stands for."""
        entity = self._entities.get(member)
        if entity is None:
            return self._literal_addresses(member)
        if entity.kind == "network":
            return self._network_addresses(entity)
        # Without a chosen firewall the result must hold at any moment, so addresses that vary are not relied on.
        if entity.kind == "client" and self._is_for_one_firewall:
            return _client_addresses(entity)
        if entity.kind == "address_object":
            # A dynamic object's addresses, its `mappings`, are fed to the controller and change without an edit.
            if entity["type"] == "dynamic":
                if entity["mappings"] is not None and self._is_for_one_firewall:
                    return unite([self._member_addresses(mapping) for mapping in entity["mappings"]])
            elif entity["members"] is not None:
                return self._resolve_object(entity, entity["members"], self._member_addresses, ANYWHERE)
        # Its addresses are not known, or cannot be relied on, so it may be any address.
        return at_most(ANYWHERE, f"what {entity.name} stands for")

    def _literal_addresses(self, member: str) -> Bounds:
        """Return the addresses of a member that is no stored entity's key."""
        # `_near` only limits the addresses within which a wildcard mask is worked out.
        addresses = parse_addresses(member, self._near)
        if addresses is not None:
            return exactly(addresses)
        is_client = self._is_for_one_firewall and parse_mac(member)
        if is_client and self._state.is_fully_collected(self._controller, "client", self._site):
            # The controller knows no client with this MAC, so it has no address.
            return exactly(NOTHING)
        return at_most(ANYWHERE, f"what {member} resolves to")

    def _network_addresses(self, network: EntityVersion) -> Bounds:
        """Return a network's addresses, which are certainly those of its stored subnets.

        If it has no subnet stored, it may have any address. If its IPv6 prefix is delegated, it may have any IPv6
        address too.
        """
        subnets = addresses_in([network["subnet"], network["ipv6_subnet"]])
        if not subnets:
            possible = ANYWHERE
        elif self.model.has_delegated_prefix(network):
            possible = union([subnets, IPV6])
        else:
            possible = subnets
        if possible == subnets:
            return exactly(subnets)
        return Bounds(subnets, possible, (f"the addresses of {network.name}",))

    def _is_country(self, member: str) -> bool:
        """Return whether a member of a rule that matches by region is a country or a group of countries.

        A stored country has the kind `mention`, which is for things of which only the name is known. A member that is
        not stored is taken for a country unless it looks like an id or an address.
        """
        if entity := self._entities.get(member):
            return entity.kind == "mention"
        return not (_ID.fullmatch(member) or "." in member or ":" in member)

    def _country_addresses(self, member: str) -> Bounds:
        """Return the bounds of a country, which may hold any public address."""
        entity = self._entities.get(member)
        name = entity.name if entity else member
        return at_most(INTERNET, f"whether the address is in {name}")

    def _member_services(self, member: str) -> Bounds:
        """Return the services that one member stands for."""
        entity = self._entities.get(member)
        if entity and entity.kind == "port_object":
            return self._resolve_object(entity, _port_object_members(entity), self._member_services, ANY_SERVICE)
        # An id of an object that is not stored must not be parsed: some would pass for a range of ports.
        services = None if _ID.fullmatch(member) else parse_services(member)
        if services is None:
            return at_most(ANY_SERVICE, f"what {member} resolves to")
        return exactly(services)

    def _resolve_object(
        self, entity: EntityVersion, members: list[str], resolve_member: Callable[[str], Bounds], everything: Spans
    ) -> Bounds:
        """Return what an object stands for, working it out only once.

        It serves addresses and services alike. `resolve_member` resolves one of the object's `members`, and
        `everything` is ANYWHERE or ANY_SERVICE: what the object may be if it cannot be worked out.
        """
        known = self._resolved.get((entity.key, everything))
        if known is not None:
            return known
        if entity.key in self._keys_being_resolved or len(self._keys_being_resolved) > _MAX_DEPTH:
            return at_most(everything, f"what {entity.name} holds, since it contains itself or is nested too deeply")
        if not self._knows_overrides and self.model.can_be_overridden(entity):
            return at_most(everything, f"the overrides of {entity.name}, which could not be read")

        self._keys_being_resolved.add(entity.key)
        bounds = self._resolve_with_overrides(entity, members, resolve_member)
        self._keys_being_resolved.remove(entity.key)
        self._resolved[entity.key, everything] = bounds
        return bounds

    def _resolve_with_overrides(
        self, entity: EntityVersion, members: list[str], resolve_member: Callable[[str], Bounds]
    ) -> Bounds:
        """Return what an object's members stand for, or those that replace them on this firewall."""
        overrides = self._overrides_by_object.get(entity.key, ())
        members_by_target = {override["target"]: override["members"] or [] for override in overrides}
        # No firewall is chosen, so the object may have its own members or those of any override.
        if members_by_target and not self._is_for_one_firewall:
            candidates = members + [*replacement for replacement in members_by_target.values()]
            possible = unite([resolve_member(member) for member in candidates]).possible
            return at_most(possible, f"the overrides of {entity.name}")
        # The override for the nearest target wins: the firewall's own before its group's or its domain's.
        for target in self._targets:
            if target in members_by_target:
                members = members_by_target[target]
                break
        return unite([resolve_member(member) for member in members])


def _client_addresses(client: EntityVersion) -> Bounds:
    """Return a client's addresses. Its IPv6 addresses are not known, and one that it has left may be another's now."""
    held = client["ip"] if client["online"] else client["fixed_ip"]
    possible = union([addresses_in([client["ip"], client["fixed_ip"]]), IPV6])
    return Bounds(addresses_in([held]), possible, (f"whether this is {client.name}",))


def _port_object_members(port_object: EntityVersion) -> list[str]:
    """Return a port object's own services as literals, such as tcp/443, followed by the keys of its members."""
    ports_or_icmp_types = [port_object["icmp"]] if port_object["icmp"] else port_object["ports"] or []
    protocol = port_object["protocol"]
    if not protocol:
        literals = ports_or_icmp_types
    elif ports_or_icmp_types:
        literals = [f"{protocol}/{port_or_type}" for port_or_type in ports_or_icmp_types]
    else:
        # The slash keeps a protocol's number from being read as a port.
        literals = [f"{protocol}/"]
    return [*literals, *texts_of(port_object["members"])]


def _may_be_key(member: str) -> bool:
    """Return whether a member is worth looking up. Leaving out literals saves most rules a query."""
    return bool(_ID.fullmatch(member) or parse_mac(member) or not _LOOKS_LIKE_A_LITERAL.search(member))
