"""What is stored of one UniFi site that bears on its firewall."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.openings import Opening, load_openings
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, compose, has_fields

# These are read in one query.
_KINDS = [
    "firewall",
    "firewall_rule",
    "zone",
    "route",
    "wlan",
    "setting",
    "traffic_rule",
    "acl_rule",
    "nat_rule",
    "port_forward",
]


def built_in_name(zone: EntityVersion) -> str:
    """Return what UniFi itself calls a zone, such as external or gateway. Not every version gives its key."""
    return str(zone.attributes.get("zone_key", zone.name.lower()))


def has_delegated_prefix(network: EntityVersion) -> bool:
    """Return whether a network gets its IPv6 prefix from the provider."""
    return network.attributes.get("ipv6_interface_type") == "pd"


class UnifiSite:
    """One site's entities. They are read when first used, because of most sites a question needs only the networks."""

    def __init__(self, state: NetworkState, controller: str, key: str, networks: list[EntityVersion]) -> None:
        self.state = state
        self.controller = controller
        self.key = key
        # Those that are enabled.
        self.networks = [network for network in networks if network["enabled"] is not False]
        # A condition that an entity is in this site.
        self.where = compose(t"controller = {controller} AND site = {key}")

    def entities(self, kind: str) -> list[EntityVersion]:
        """Return the site's entities of a kind, which must be in `_KINDS`."""
        return self._entities_by_kind[kind]

    def enabled(self, kind: str) -> list[EntityVersion]:
        """Return those of the site's entities of a kind that are not switched off."""
        return [entity for entity in self.entities(kind) if entity["enabled"] is not False]

    def setting(self, name: str) -> EntityVersion | None:
        """Return one section of the site's settings, such as guest_access."""
        for setting in self.entities("setting"):
            if setting.name == name:
                return setting
        return None

    def setting_values(self, name: str) -> dict[str, Any]:
        """Return the attributes of one section of the site's settings, which are none if it is missing."""
        setting = self.setting(name)
        return setting.attributes if setting else {}

    @cached_property
    def objects(self) -> Objects:
        """The site's objects. UniFi has no overrides, and so no targets for them."""
        return Objects(self.state, self.controller, targets=[], site=self.key)

    @cached_property
    def wans(self) -> list[EntityVersion]:
        return self.state.entities_in_site("wan", self.controller, self.key)

    @cached_property
    def gateways(self) -> list[EntityVersion]:
        return self.state.entities_where(["device"], self.where.and_(has_fields(type="gateway")))

    @cached_property
    def blocked_clients(self) -> list[EntityVersion]:
        return self.state.entities_where(["client"], self.where.and_(has_fields(blocked=True)))

    @cached_property
    def forwards(self) -> list[Opening]:
        """The openings of the site's enabled port forwards."""
        if not self.entities("port_forward"):
            return []
        # Those of every site are loaded once, and shared among the sites.
        all_forwards = self.state.compute_once(_enabled_forwards)
        return [
            forward for forward in all_forwards if forward.controller == self.controller and forward.site == self.key
        ]

    @cached_property
    def is_zone_based(self) -> bool:
        """Whether the site has the zone-based firewall, and not the legacy one."""
        return any(firewall["model"] == "zone" for firewall in self.entities("firewall"))

    @cached_property
    def lacks_gateway(self) -> bool:
        """Whether the site has no UniFi gateway to apply its rules."""
        if self.gateways:
            return False
        if not self.entities("firewall_rule"):
            return True
        # A site keeps its rules when its gateway goes. So if it has devices and none is a gateway, it lacks one. Only
        # if no device at all is known are its rules taken as a sign of a gateway.
        return bool(self.state.entities_where(["device"], self.where))

    @cached_property
    def _entities_by_kind(self) -> dict[str, list[EntityVersion]]:
        entities_by_kind = defaultdict(list)
        for entity in self.state.entities_where(_KINDS, self.where):
            entities_by_kind[entity.kind].append(entity)
        return {kind: entities_by_kind[kind] for kind in _KINDS}


def _enabled_forwards(state: NetworkState) -> list[Opening]:
    """Return the enabled port forwards of every site, which cost no more to read than those of one."""
    return load_openings(state, Sql("enabled AND kind = 'port_forward'"))
