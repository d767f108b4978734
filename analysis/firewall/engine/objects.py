"""What the objects in a rule stand for, however deeply they are nested."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from analysis.firewall.engine.spans import NOTHING, Spans, intersect, subtract, union
from analysis.firewall.engine.traffic import (
    ANY_SERVICE,
    ANYWHERE,
    INTERNET,
    IPV6,
    addresses_of,
    all_addresses,
    services_of,
)
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql
from store.addresses import parse_mac
from store.catalogue import texts_of

_KINDS = ["address_object", "port_object", "network", "client", "mention"]
_ID = re.compile(r"[0-9a-f-]{24,36}", re.IGNORECASE)
_DEEPEST = 100


class Bounds(NamedTuple):
    certain: Spans
    possible: Spans
    # What would settle the difference.
    doubts: tuple[str, ...] = ()

    def intersect(self, other: Bounds) -> Bounds:
        return Bounds(
            intersect(self.certain, other.certain), intersect(self.possible, other.possible), self.doubts + other.doubts
        )

    def inverted(self, within: Spans) -> Bounds:
        return Bounds(subtract(within, self.possible), subtract(within, self.certain), self.doubts)


def exactly(spans: Spans) -> Bounds:
    return Bounds(spans, spans)


def _either(parts: list[Bounds]) -> Bounds:
    if len(parts) == 1:
        return parts[0]
    certain, doubts = union(part.certain for part in parts), tuple(doubt for part in parts for doubt in part.doubts)
    return Bounds(certain, union(part.possible for part in parts) if doubts else certain, tuple(dict.fromkeys(doubts)))


class Objects:
    """One controller's, as one firewall sees them.

    `targets` are that firewall and what it belongs to, nearest first. None is any firewall at any moment: then an
    override, a dynamic object or a client's address is not relied on.
    """

    def __init__(
        self,
        state: NetworkState,
        controller: str,
        targets: Sequence[str] | None,
        site: str = "",
        near: Spans = ANYWHERE,
    ) -> None:
        self.model = state.context.vendor(controller).firewall
        self._state, self._targets, self._near = state, targets, near
        # A client has one key in every site that it visits, while an FMC's domains share their objects.
        self._own = Sql("controller = ? AND ? IN ('', site)", [controller, site])
        self._items: dict[str, EntityVersion | None] = {}
        self._resolved: dict[tuple[str, Spans], Bounds] = {}
        self._entered: set[str] = set()
        self._overrides: dict[str, list[EntityVersion]] = defaultdict(list)
        for override in state.all("override"):
            if override.controller == controller:
                self._overrides[override["object"]].append(override)
        self._knows_clients = partial(state.was_read_whole, controller, "client", site)
        self._knows_overrides = state.was_read_whole(controller, "override")

    def load(self, keys: Iterable[str]) -> None:
        """Ahead of their use, a level of nesting to a query."""
        wanted = set(keys)
        while wanted := {key for key in wanted if key not in self._items and _may_be_key(key)}:
            found = self._state.select(_KINDS, self._own.and_in("key", sorted(wanted)))
            self._items |= dict.fromkeys(wanted) | {item.key: item for item in found}
            holders = [*found, *(override for key in wanted for override in self._overrides.get(key, ()))]
            wanted = {key for holder in holders for key in texts_of(holder.get("members"))}

    def addresses(self, members: Sequence[str], *, has_countries: bool = False) -> Bounds:
        """With `has_countries`, a name that is no object's is that of a country."""
        self.load(members)
        return _either(
            [
                self._place(member) if has_countries and self._is_place(member) else self._address(member)
                for member in members
            ]
        )

    def services(self, members: Sequence[str]) -> Bounds:
        self.load(members)
        return _either([self._service(member) for member in members])

    def _address(self, member: str) -> Bounds:
        item = self._items.get(member)
        if item is None:
            if (spans := addresses_of(member, self._near)) is not None:
                return exactly(spans)
            if parse_mac(member) and self._targets is not None and self._knows_clients():
                return exactly(NOTHING)
            return Bounds(NOTHING, ANYWHERE, (f"what {member} resolves to",))
        if item.kind == "network":
            subnets = all_addresses([item["subnet"], item["ipv6_subnet"]])
            is_delegated = self.model.has_delegated_prefix(item)
            possible = union([subnets, IPV6 if is_delegated else NOTHING]) if subnets else ANYWHERE
            return Bounds(subnets, possible, (f"the addresses of {item.name}",) * (possible != subnets))
        if item.kind == "client" and self._targets is not None:
            held = all_addresses([item["ip"] if item["online"] else item["fixed_ip"]])
            possible = union([all_addresses([item["ip"], item["fixed_ip"]]), IPV6])
            return Bounds(held, possible, (f"whether this is {item.name}",))
        if item.get("type") == "dynamic" and item.get("mappings") is not None and self._targets is not None:
            return _either([self._address(mapping) for mapping in item["mappings"]])
        if item.kind != "address_object" or item["type"] == "dynamic" or item["members"] is None:
            return Bounds(NOTHING, ANYWHERE, (f"what {item.name} stands for",))
        return self._through(item, item["members"], self._address, ANYWHERE)

    def _service(self, member: str) -> Bounds:
        item = self._items.get(member)
        if item is None or item.kind != "port_object":
            spans = None if _ID.fullmatch(member) else services_of(member)
            return Bounds(NOTHING, ANY_SERVICE, (f"what {member} resolves to",)) if spans is None else exactly(spans)
        details = [item["icmp"]] if item["icmp"] else item["ports"] or []
        if protocol := item["protocol"]:
            details = [f"{protocol}/{detail}" for detail in details] or [f"{protocol}/"]
        return self._through(item, [*details, *texts_of(item["members"])], self._service, ANY_SERVICE)

    def _through(
        self, item: EntityVersion, members: list[str], resolve: Callable[[str], Bounds], everything: Spans
    ) -> Bounds:
        if (known := self._resolved.get((item.key, everything))) is not None:
            return known
        if item.key in self._entered or len(self._entered) > _DEEPEST:
            return Bounds(NOTHING, everything, (f"what {item.name} holds, since it contains itself",))
        overrides = {override["target"]: override["members"] or [] for override in self._overrides.get(item.key, ())}
        self._entered.add(item.key)
        if not self._knows_overrides and self.model.can_be_overridden(item):
            bounds = Bounds(NOTHING, everything, (f"the overrides of {item.name}, which could not be read",))
        elif overrides and self._targets is None:
            values = [*members, *(member for value in overrides.values() for member in value)]
            bounds = Bounds(NOTHING, _either(list(map(resolve, values))).possible, (f"the overrides of {item.name}",))
        else:
            members = next((overrides[target] for target in self._targets or () if target in overrides), members)
            bounds = _either(list(map(resolve, members)))
        self._entered.remove(item.key)
        self._resolved[item.key, everything] = bounds
        return bounds

    def _is_place(self, member: str) -> bool:
        if item := self._items.get(member):
            return item.kind == "mention"
        return not _ID.fullmatch(member) and not any(mark in member for mark in ".:")

    def _place(self, member: str) -> Bounds:
        item = self._items.get(member)
        return Bounds(NOTHING, INTERNET, (f"whether the address is in {item.name if item else member}",))


def _may_be_key(text: str) -> bool:
    """Literals are not looked up, which saves most rules a query."""
    return bool(_ID.fullmatch(text) or parse_mac(text) or not re.search(r"[.:/]|^[\d,-]+$", text))
