"""Turns what was found to differ in one listing into entries of the change log, and says how much each matters."""

from datetime import datetime
from functools import cached_property
from typing import Literal

from store.catalogue import Kind
from store.ingest.change_log import Change, Significance
from store.ingest.diff import Difference, Document
from store.ingest.feed_state import FeedRecord
from store.ingest.listing import Fields, Listing
from store.ingest.rule_order import Move
from store.table_rows import IdentityRow


class ChangeBuilder:
    """Makes the changes of one listing. Each happened between its `earliest_at` and the end of this read.

    `was_upgraded` says that the controller's software has changed since the entity was last read. Built-in entities
    and attributes that came or went just then are put down to the upgrade, and not to an admin.
    """

    def __init__(self, kind: Kind, feed: FeedRecord, listing: Listing, finished_at: datetime) -> None:
        self._kind = kind
        self._feed = feed
        self._listing = listing
        self._comparison = listing.comparison
        self._finished_at = finished_at

    def added_or_removed(
        self,
        operation: Literal["added", "removed"],
        identity: IdentityRow,
        document: Document,
        earliest_at: datetime,
        *,
        was_upgraded: bool,
    ) -> Change:
        """Return the change that tells of an entity's coming or going, with a summary of the entity.

        `was_upgraded` is whether the controller's software has changed since the entity was last read.
        """
        brief_fields = {name: document.fields.get(name) for name in self._kind.brief}
        # A rule's policy and position, then the columns that lists show. A kind without those has its attributes.
        summary = self._placements.get(identity.key, {}) | (brief_fields or document.attributes)
        significance: Significance | None
        if was_upgraded and self._comparison.is_built_in(document.fields):
            significance = "upgrade"
        else:
            significance = self._usual_significance(document.fields)
        return Change(
            kind=self._kind,
            identity=identity,
            earliest_at=earliest_at,
            latest_at=self._finished_at,
            operation=operation,
            # How this kind's additions and removals are logged, such as config or state.
            tracking=self._kind.membership,
            field=None,
            old=summary if operation == "removed" else None,
            new=summary if operation == "added" else None,
            significance=significance,
        )

    def edits(
        self,
        identity: IdentityRow,
        document: Document,
        differences: list[Difference],
        earliest_at: datetime,
        *,
        was_upgraded: bool,
    ) -> list[Change]:
        """Return a change for each of an entity's differences, except those that the mapping leaves unlogged."""
        if not differences:
            return []
        unlogged_fields = self._comparison.unlogged_fields(document.fields)
        usual_significance = self._usual_significance(document.fields)
        changes = []
        for difference in differences:
            if difference.field in unlogged_fields:
                continue
            is_attribute = difference.field not in self._kind.columns
            came_or_went = difference.old is None or difference.new is None
            # An upgrade of the controller adds and drops attributes by itself, so those are not taken for edits.
            is_from_upgrade = was_upgraded and is_attribute and came_or_went
            changes.append(
                Change(
                    kind=self._kind,
                    identity=identity,
                    earliest_at=earliest_at,
                    latest_at=self._finished_at,
                    operation="changed",
                    tracking=difference.tracking,
                    field=difference.field,
                    old=difference.old,
                    new=difference.new,
                    significance="upgrade" if is_from_upgrade else usual_significance,
                )
            )
        return changes

    def moves(self, moves: list[Move], earliest_at: datetime) -> list[Change]:
        """Return a change for each rule that has moved within its policy."""
        if not moves:
            return []
        feed = self._feed
        entities = {entity.key: entity for entity in self._listing.entities}
        changes = []
        for move in moves:
            fields = dict(entities.get(move.key, {}))
            name = self._kind.label(move.key, fields)
            changes.append(
                Change(
                    kind=self._kind,
                    identity=IdentityRow(move.entity_id, feed.controller, feed.site, self._kind.name, move.key, name),
                    earliest_at=earliest_at,
                    latest_at=self._finished_at,
                    operation="moved",
                    tracking="config",
                    field="position",
                    old=move.old_position,
                    new=move.new_position,
                    significance=self._usual_significance(fields),
                )
            )
        return changes

    def _usual_significance(self, fields: Fields) -> Significance | None:
        """Return "routine" if the mapping says that all of this entity's changes are, or else None."""
        return "routine" if self._comparison.is_routine(fields) else None

    @cached_property
    def _placements(self) -> dict[str, dict[str, object]]:
        """Where each listed rule stands in its own policy: {rule key: {"policy": "LAN to WAN", "position": 3}}."""
        placements: dict[str, dict[str, object]] = {}
        for policy_key, order in self._listing.orders.items():
            for position, key in enumerate(order.keys, 1):
                # A passive rule is listed here but placed by another policy, as an inherited one is.
                if key not in order.passive:
                    placements[key] = {"policy": order.name or policy_key, "position": position}
        return placements
