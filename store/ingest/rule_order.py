"""Keeps each policy's order as one versioned list, and finds the fewest moves that explain a new one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from store.ingest.listing import Order
from store.ingest.versions import KnownEntity
from store.tables import append


class Move(NamedTuple):
    key: str
    entity_id: int
    old_position: int
    new_position: int


class _Stored(NamedTuple):
    row_id: int
    name: str
    members: list[int]


class Orders:
    def __init__(self, connection: DuckDBPyConnection, controller: str, at: datetime) -> None:
        self._connection, self._controller, self._at = connection, controller, at
        self._closed: list[int] = []
        self._rows: list[tuple[Any, ...]] = []

    def update(
        self,
        site: str,
        kind: str,
        orders: dict[str, Order],
        known: dict[str, KnownEntity],
        ids_by_key: Callable[[], dict[str, int]],
    ) -> list[Move]:
        """`ids_by_key` is for passive rules, which may belong to another site."""
        stored = self._stored[site, kind]
        keys = {thing.entity_id: key for key, thing in known.items()}
        unplaced = known.keys() - {key for order in orders.values() for key in order.keys}
        # A list with a rule that is still there but was not read this time cannot be rewritten.
        frozen = {
            policy for policy, old in stored.items() if any(keys.get(member) in unplaced for member in old.members)
        }
        dropped = {old.name: old for policy, old in stored.items() if policy not in orders and policy not in frozen}
        moves = []
        for policy, order in orders.items():
            passive = {key: ids_by_key()[key] for key in order.passive if key in ids_by_key()}
            members = [
                known[key].entity_id if key in known else passive[key]
                for key in dict.fromkeys(order.keys)
                if key in known or key in passive
            ]
            # A renumbered policy has a new key but the same name.
            old = stored.get(policy) or dropped.get(order.name or "")
            name = order.name or (old.name if old else policy)
            if policy in frozen or (policy in stored and stored[policy][1:] == (name, members)):
                continue
            passive_ids = set(passive.values())
            are_passive = [member in passive_ids for member in members]
            self._rows.append((self._controller, site, kind, policy, name, members, are_passive, self._at))
            self._closed += [stored[policy].row_id] if policy in stored else []
            if old:
                moved = _moved(old.members, members, passive_ids)
                moves += [Move(keys[member], member, *places) for member, places in moved.items()]
        self._closed += [old.row_id for policy, old in stored.items() if policy not in orders and policy not in frozen]
        return moves

    def members(self, site: str, kind: str, policies: Collection[str]) -> set[int]:
        """Return the ids of the rules that are stored in these policies."""
        if not policies:
            return set()
        stored = self._stored[site, kind]
        return {member for policy in policies if policy in stored for member in stored[policy].members}

    def flush(self) -> None:
        if self._closed:
            self._connection.execute(
                "UPDATE internal.rule_order SET valid_to = ? WHERE rowid IN ?", [self._at, self._closed]
            )
        columns = ("controller", "site", "kind", "policy_key", "policy", "members", "are_passive", "valid_from")
        append(self._connection, "rule_order", columns, self._rows)

    @cached_property
    def _stored(self) -> dict[tuple[str, str], dict[str, _Stored]]:
        stored: dict[tuple[str, str], dict[str, _Stored]] = defaultdict(dict)
        for site, kind, policy, *rest in self._connection.execute(
            "SELECT site, kind, policy_key, rowid, policy, members FROM internal.rule_order "
            "WHERE controller = ? AND valid_to IS NULL",
            [self._controller],
        ).fetchall():
            stored[site, kind][policy] = _Stored(*rest)
        return stored


def _moved(old: list[int], new: list[int], passive: set[int]) -> dict[int, tuple[int, int]]:
    """Old and new positions of the members outside the longest run that kept its relative order."""
    old_positions = {member: position for position, member in enumerate(old, 1) if member not in passive}
    common = [(old_positions[member], position) for position, member in enumerate(new, 1) if member in old_positions]
    # For each length, the lowest old position that ends a rising run of it; and what precedes each.
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for old_position, _ in common:
        length = bisect_left(ends, old_position)
        before[old_position] = ends[length - 1] if length else None
        ends[length : length + 1] = [old_position]
    stayed = set()
    last = ends[-1] if ends else None
    while last is not None:
        stayed.add(last)
        last = before[last]
    return {old[positions[0] - 1]: positions for positions in common if positions[0] not in stayed}
