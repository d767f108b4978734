"""Keeps each policy's order as one versioned list, and finds the fewest moves that explain a new one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.ingest.batch import SiteAndKind
from store.ingest.listing import Order
from store.ingest.versions import KnownEntity
from store.table_rows import append


class Move(NamedTuple):
    """A rule that has changed places within its policy. Positions start at 1."""

    key: str
    entity_id: int
    old_position: int
    new_position: int


class _StoredOrder(NamedTuple):
    """The current version of a policy's order."""

    row_id: int
    name: str
    # The rules' entity ids.
    members: list[int]


class _OrderRow(NamedTuple):
    """A new row of the table internal.rule_order."""

    controller: str
    site: str
    kind: str
    policy_key: str
    policy: str
    members: list[int]
    are_passive: list[bool]
    valid_from: datetime


class OrderWriter:
    """Stages the new orders of one controller's policies during one batch, and writes them at `flush`."""

    def __init__(self, connection: DuckDBPyConnection, controller: str, polled_at: datetime) -> None:
        self._connection = connection
        self._controller = controller
        self._polled_at = polled_at
        self._closed_row_ids: list[int] = []
        self._rows: list[_OrderRow] = []

    def update(
        self,
        site: str,
        kind: str,
        orders: dict[str, Order],
        known: dict[str, KnownEntity],
        ids_by_key: Callable[[], dict[str, int]],
    ) -> list[Move]:
        """Stage a listing's orders, which are by the policy's key, and return the rules that have moved.

        `known` are this feed's rules, by key. `ids_by_key` is for passive rules: those that another policy hands down,
        which may belong to another site and never count as moved.
        """
        stored = self._stored[site, kind]
        keys_by_id = {entity.entity_id: key for key, entity in known.items()}
        partly_read = _partly_read_policies(stored, orders, known)
        # A policy is partly read if one of its rules is still stored but in no listed order. Its order then stays. A
        # stored order that has ended, or is replaced, is closed: `flush` gives it its end time.
        vanished = [order for key, order in stored.items() if key not in orders and key not in partly_read]
        self._closed_row_ids += [order.row_id for order in vanished]
        vanished_by_name = {order.name: order for order in vanished}

        moves = []
        for policy_key, order in orders.items():
            if policy_key in partly_read:
                continue
            passive_ids = {key: ids_by_key()[key] for key in order.passive if key in ids_by_key()}
            members = _member_ids(order, known, passive_ids)
            current = stored.get(policy_key)
            # A renumbered policy has a new key but the same name.
            old = current or vanished_by_name.get(order.name or "")
            name = order.name or (old.name if old else policy_key)
            if current and current.name == name and current.members == members:
                continue

            passive = set(passive_ids.values())
            are_passive = [member in passive for member in members]
            self._rows.append(
                _OrderRow(self._controller, site, kind, policy_key, name, members, are_passive, self._polled_at)
            )
            if current:
                self._closed_row_ids.append(current.row_id)
            if old:
                moves += _fewest_moves(old.members, members, passive, keys_by_id)
        return moves

    def rule_ids(self, site: str, kind: str, policy_keys: Collection[str]) -> set[int]:
        """Return the ids of the rules that are stored in these policies."""
        if not policy_keys:
            return set()
        stored = self._stored[site, kind]
        return {*stored[key].members for key in policy_keys if key in stored}

    def flush(self) -> None:
        """Write what has been staged."""
        if self._closed_row_ids:
            self._connection.execute(
                "UPDATE internal.rule_order SET valid_to = ? WHERE rowid IN ?", [self._polled_at, self._closed_row_ids]
            )
        append(self._connection, "rule_order", _OrderRow._fields, self._rows)

    @cached_property
    def _stored(self) -> dict[SiteAndKind, dict[str, _StoredOrder]]:
        """The controller's current orders, by feed and then by the policy's key."""
        rows = self._connection.execute(
            "SELECT site, kind, policy_key, rowid, policy, members FROM internal.rule_order "
            "WHERE controller = ? AND valid_to IS NULL",
            [self._controller],
        ).fetchall()
        stored: dict[SiteAndKind, dict[str, _StoredOrder]] = defaultdict(dict)
        for site, kind, policy_key, row_id, name, members in rows:
            stored[site, kind][policy_key] = _StoredOrder(row_id, name, members)
        return stored


def _partly_read_policies(
    stored: dict[str, _StoredOrder], orders: dict[str, Order], known: dict[str, KnownEntity]
) -> set[str]:
    """Return the keys of the policies with a rule that is still there but was not read. Their order must stay.

    `stored` has the orders so far and `orders` those of the listing, both by the policy's key. `known` has the rules
    that are still stored, by key: one that is in none of the listed orders was not read.
    """
    placed_keys = {*order.keys for order in orders.values()}
    unplaced_ids = {entity.entity_id for key, entity in known.items() if key not in placed_keys}
    return {key for key, order in stored.items() if not unplaced_ids.isdisjoint(order.members)}


def _member_ids(order: Order, known: dict[str, KnownEntity], passive_ids: dict[str, int]) -> list[int]:
    """Return the entity ids of a policy's rules, each once. A rule that is not stored is left out.

    `known` has this feed's rules by key. `passive_ids` has the ids of inherited ones, which may be another site's.
    """
    members = []
    for key in dict.fromkeys(order.keys):
        if key in known:
            members.append(known[key].entity_id)
        elif key in passive_ids:
            members.append(passive_ids[key])
    return members


def _fewest_moves(old: list[int], new: list[int], passive: set[int], keys_by_id: dict[int, str]) -> list[Move]:
    """Return a move for each rule outside the longest run of rules that have kept their relative order.

    `old` and `new` are a policy's rules as entity ids, in order. From [1, 2, 3] to [3, 1, 2], only rule 3 has moved.

    A rule that was added or removed is no move. Nor is one in `passive`, whose place is decided elsewhere.
    """
    old_positions = {member: position for position, member in enumerate(old, 1) if member not in passive}
    unmoved_positions = _longest_rising_run([old_positions[member] for member in new if member in old_positions])
    moves = {}
    for new_position, member in enumerate(new, 1):
        if member in old_positions and old_positions[member] not in unmoved_positions:
            moves[member] = Move(keys_by_id[member], member, old_positions[member], new_position)
    return list(moves.values())


def _longest_rising_run(numbers: list[int]) -> set[int]:
    """Return the numbers of a longest increasing subsequence: {1, 2, 4} for [3, 1, 2, 4]. They must all differ."""
    # At index n: the lowest number that ends a rising run of n + 1 numbers.
    run_ends: list[int] = []
    predecessors: dict[int, int | None] = {}
    for number in numbers:
        index = bisect_left(run_ends, number)
        predecessors[number] = run_ends[index - 1] if index > 0 else None
        if index == len(run_ends):
            run_ends.append(number)
        else:
            run_ends[index] = number

    run = set()
    current = run_ends[-1] if run_ends else None
    while current is not None:
        run.add(current)
        current = predecessors[current]
    return run
