"""Reads when an entity was there and when it was not: from its versions, and from the controller's log.

The versions become spells: stretches of time in which the polls found it working, absent or in an unknown state. The
kind's trait `well_when` says what working is, such as `online` for a device. The log's entries become marks.
"""

from bisect import bisect_left
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.outage_matching import Edge, Mark, Spell, State
from analysis.query.entity_identities import EntityIdentity
from analysis.query.sql_builder import fetch
from store.outage_events import OUTAGE, OUTAGE_SECONDS, RESTART_TYPES
from store.traits import WellWhen
from store.validity import in_force_during


class _Version(NamedTuple):
    """What one version says about whether its entity worked."""

    valid_from: datetime
    valid_to: datetime | None
    # Whether it was online, up or running. None if the controller did not say.
    is_working: bool | None
    # Whether `well_when` has a second column, such as a WAN's `internet` beside `up`, that has no value here.
    lacks_second_column: bool


class PresenceRecord:
    """All that the store has of one entity's presence."""

    def __init__(self, context: Context, entity: EntityIdentity, keys: list[str], well_when: WellWhen) -> None:
        """`keys` are the entity's present and former keys, since the log may name it by any of them."""
        self._snapshot = context.snapshot
        self._entity = entity

        versions = self._read_versions(well_when)
        # When the polls' account begins.
        self.known_from: datetime = versions[0].valid_from if versions else context.now
        if self._snapshot.kept_from:
            self.known_from = max(self.known_from, self._snapshot.kept_from)
        # What the polls saw, oldest first.
        self.spells: list[Spell] = []
        self._add_spells(versions)

        # What the log says, oldest first.
        self.marks: list[Mark] = []
        self.restarts: list[datetime] = []
        self._add_events(keys)

    @cached_property
    def polls(self) -> list[datetime]:
        """The times at which the entity's kind was read, in order."""
        entity = self._entity
        rows = fetch(
            self._snapshot,
            t"SELECT started_at FROM internal.poll WHERE controller = {entity.controller} AND site = {entity.site} "
            t"AND kind = {entity.kind} AND status IN ('ok', 'partial') ORDER BY started_at",
        )
        return [started_at for (started_at,) in rows]

    def was_device_offline(self, start: datetime, end: datetime) -> bool:
        """Return whether the entity is part of a device that was offline in this time.

        Older stores kept the ports and WANs of an offline device as up, so their own versions do not show it.
        """
        entity = self._entity
        if "device" not in self._snapshot.kinds[entity.kind].columns:
            return False
        in_the_time = in_force_during("device", "asked.start_at", "asked.end_at")
        overlaps = fetch(
            self._snapshot,
            t"""SELECT 1 FROM (SELECT {start} AS start_at, {end} AS end_at) asked, internal.version part
            JOIN internal.version device ON device.key = (part.fields->>'device')
                AND device.valid_from < coalesce(part.valid_to, 'infinity')
                AND part.valid_from < coalesce(device.valid_to, 'infinity')
            WHERE part.entity_id = {entity.entity_id} AND device.kind = 'device' AND NOT device.online
                AND device.controller = {entity.controller} AND device.site = {entity.site} AND {in_the_time:sql}
            LIMIT 1""",
        )
        return bool(overlaps)

    def _read_versions(self, well_when: WellWhen) -> list[_Version]:
        """Return the entity's versions that reach into the kept history, oldest first.

        Each has its times, whether the entity was well, and whether it lacks a value for `well_when.unless_false`. That
        is a second column which can overrule the first, as a WAN's `internet` does its `up`.
        """
        lacks_second_column_sql = "false"
        if well_when.unless_false:
            lacks_second_column_sql = f"(fields->>'{well_when.unless_false}') IS NULL"
        rows = fetch(
            self._snapshot,
            t"SELECT valid_from, valid_to, {well_when.sql:sql}, {lacks_second_column_sql:sql} FROM internal.version "
            t"WHERE entity_id = {self._entity.entity_id} AND coalesce(valid_to > {self._snapshot.kept_from}, true) "
            t"ORDER BY valid_from",
        )
        return [_Version(*row) for row in rows]

    def _add_spells(self, versions: list[_Version]) -> None:
        """Fill `self.spells` from the versions, which are oldest first. Consecutive ones in one state share a spell.

        A spell is "working", "unknown" or "absent". The last covers both an entity that is down and one that is
        removed.
        """
        previous_end = None
        for version in versions:
            if previous_end and previous_end < version.valid_from:
                # The entity was removed, and came back with this version.
                self._enter_state(previous_end, "absent")
            if version.is_working is None:
                self._enter_state(version.valid_from, "unknown")
            elif version.is_working:
                # A second column, such as a WAN's `internet` beside `up`, can show an outage that the first does not.
                # Where it has no value, the WAN may have been cut off further out.
                self._enter_state(version.valid_from, "working", may_hide_outage=version.lacks_second_column)
            else:
                self._enter_state(version.valid_from, "absent")
            previous_end = version.valid_to
        if previous_end:
            # The last version has ended, so the entity is still removed.
            self._enter_state(previous_end, "absent")

    def _enter_state(self, seen_at: datetime, state: State, *, may_hide_outage: bool = False) -> None:
        """End the current spell and begin another, unless the poll at `seen_at` found the same state.

        `may_hide_outage` marks a working spell in which the polls could not have seen every outage. A change in that
        mark begins a new spell too. An `Edge` is the earliest and the latest time at which the state can have changed.
        """
        if not self.spells:
            self.spells.append(Spell(state, began=None, ended=None, may_hide_outage=may_hide_outage))
            return
        current = self.spells[-1]
        if current.state == state and current.may_hide_outage == may_hide_outage:
            return
        # The change log may know when it happened. Otherwise, it was at some time since the poll before.
        edge = self._edges_in_change_log.get(seen_at) or Edge(self._poll_before(seen_at), seen_at)
        self.spells[-1] = current._replace(ended=edge)
        self.spells.append(Spell(state, began=edge, ended=None, may_hide_outage=may_hide_outage))

    @cached_property
    def _edges_in_change_log(self) -> dict[datetime, Edge]:
        """The times between which the entity's changes were made, by the poll that saw them."""
        rows = fetch(
            self._snapshot,
            t"SELECT observed_at, min(earliest_at), max(latest_at) FROM internal.change "
            t"WHERE entity_id = {self._entity.entity_id} GROUP BY observed_at",
        )
        return {observed_at: Edge(earliest, latest) for observed_at, earliest, latest in rows}

    def _poll_before(self, moment: datetime) -> datetime:
        """Return the time of the last poll before a moment; the moment itself if there was none."""
        earlier_polls = bisect_left(self.polls, moment)
        return self.polls[earlier_polls - 1] if earlier_polls else moment

    def _add_events(self, keys: list[str]) -> None:
        """Fill `self.marks` and `self.restarts` from the controller's log.

        An event about an outage has attributes such as {"outage": "began"} or {"outage": "ended", "outage_seconds": 9}.

        `keys` are the entity's present and former keys, since the log may name it by any of them.
        """
        entity = self._entity
        edge_sql = f"(attributes->>'{OUTAGE}')"
        seconds_sql = f"TRY_CAST(attributes->>'{OUTAGE_SECONDS}' AS DOUBLE)"
        # A machine can be both a device and a client, so the kind must match. An event that gives none, as a restart
        # may, is taken to be about a device.
        is_of_its_kind = t"coalesce(subject_kind, 'device') = {entity.kind}"
        rows = fetch(
            self._snapshot,
            t"SELECT occurred_at, {edge_sql:sql} AS edge, {seconds_sql:sql} FROM internal.event "
            t"WHERE controller = {entity.controller} AND site = {entity.site} AND subject_key IN {keys} "
            t"AND {is_of_its_kind} AND (type IN {list(RESTART_TYPES)} OR {edge_sql:sql} IS NOT NULL) "
            t"ORDER BY occurred_at, edge",
        )
        for occurred_at, edge, outage_seconds in rows:
            if edge:
                self.marks.append(Mark(occurred_at, edge == "began", outage_seconds))
            else:
                self.restarts.append(occurred_at)
