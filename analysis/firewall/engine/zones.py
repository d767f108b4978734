"""Sets of zones and interfaces as spans."""

from collections.abc import Mapping

from analysis.firewall.engine.spans import Spans, point, union
from analysis.firewall.engine.traffic import ANY_ZONE


class Zones:
    """Gives each zone and interface of one firewall a number, when it is first met."""

    def __init__(self, interfaces_by_zone: Mapping[str, list[str]] = {}) -> None:
        self._numbers: dict[str, int] = {}
        self._interfaces_by_zone = interfaces_by_zone

    def only(self, key: str) -> Spans:
        """Return the set that holds just this zone or interface."""
        return point(self._numbers.setdefault(key, len(self._numbers)))

    def any_of(self, keys: list[str] | None) -> Spans:
        """Return the set of these zones and of the interfaces in them. No keys mean any zone, as in a rule."""
        if not keys:
            return ANY_ZONE
        interfaces = [*self._interfaces_by_zone.get(key, ()) for key in keys]
        return union(self.only(key) for key in keys + interfaces)
