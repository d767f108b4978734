"""Stores one batch, inside the caller's transaction."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection

from store.catalogue import SITE, Kind
from store.errors import StoreError
from store.event_marks import OUTAGE, OUTAGE_STEPS
from store.freshness import OVERDUE_AFTER_INTERVALS
from store.ingest.attribution import name_actors
from store.ingest.batch import Batch, Failure, Reading
from store.ingest.change_log import Change, write_changes
from store.ingest.events import write_events
from store.ingest.feed_state import FeedRecord, LastRead
from store.ingest.listing import Listing, Status
from store.ingest.outage_times import date_outages
from store.ingest.reconcile import Comparison
from store.ingest.rule_order import Orders
from store.ingest.samples import Samples
from store.ingest.versions import Entities
from store.kinds.events import Event
from store.secrets.fingerprints import Fingerprinter
from store.tables import GapRow, PollRow, append

_DOUBT = "a list came back empty or much shorter; nothing is removed unless the next poll confirms it"
_MAX_NAMES_IN_ERROR = 3
# An entry may be logged after the start of the poll that saw what it tells of.
_LONGEST_POLL = timedelta(hours=1)
_PASSED_OVER = "a row that has content but no identifier was passed over"


@dataclass(frozen=True)
class Outcome:
    polls: list[PollRow]
    changes: int


class Ingest:
    def __init__(
        self, connection: DuckDBPyConnection, kinds: dict[str, Kind], fingerprint: Fingerprinter, batch: Batch
    ) -> None:
        self._connection, self._kinds, self._fingerprint, self._batch = connection, kinds, fingerprint, batch
        self._feeds = FeedRecord.load(connection, batch.controller)
        # Stored time never runs backwards, even if the clock does.
        earlier = (feed.last_attempt_at + timedelta(microseconds=1) for feed in self._feeds.values())
        self._at = max([batch.started_at, *earlier])
        self._entities = Entities(connection, batch.controller, self._at)
        self._orders = Orders(connection, batch.controller, self._at)
        self._samples = Samples(self._at)
        self._changes: list[Change] = []
        self._events: list[tuple[str, Event]] = []
        self._gaps: list[GapRow] = []
        self._shrinking_sites = {reading.site for reading in batch.readings if self._has_shrunk(reading)}

    def run(self) -> Outcome:
        # In the order declared, which puts what is referred to before what refers to it.
        rank = {name: number for number, name in enumerate(self._kinds)}
        readings = sorted(self._batch.readings, key=lambda reading: rank.get(reading.kind, len(rank)))
        polls = [self._store(reading) for reading in readings]
        self._retire_removed_sites()
        connection, controller = self._connection, self._batch.controller
        self._entities.flush()
        self._orders.flush()
        self._samples.flush(connection)
        write_changes(connection, controller, self._at, self._changes)
        new_events = write_events(connection, controller, self._events)
        edit_times = [event.occurred_at for event in new_events if event.is_edit]
        if edit_times or any(change.tracking == "config" for change in self._changes):
            name_actors(connection, controller, min([self._at, *edit_times]))
        outage_times = [event.occurred_at for event in new_events if OUTAGE in event.attributes]
        if outage_times or any((change.kind.name, change.field) in OUTAGE_STEPS for change in self._changes):
            date_outages(connection, controller, min([self._at, *outage_times]) - _LONGEST_POLL)
        append(connection, "poll", PollRow._fields, polls)
        append(connection, "gap", GapRow._fields, self._gaps)
        FeedRecord.save(connection, controller, list(self._feeds.values()))
        self._register_controller()
        return Outcome(polls, len(self._changes))

    def _has_shrunk(self, reading: Reading) -> bool:
        feed = self._feeds.get((reading.site, reading.kind))
        return bool(feed and isinstance(reading.result, Listing) and feed.memory.shrunk_lists(reading.result))

    def _store(self, reading: Reading) -> PollRow:
        feed = self._feed(reading)
        result = reading.result
        finished_at = self._at + max(reading.finished_at - self._batch.started_at, timedelta())
        status: Status
        error: str | None
        if isinstance(result, Failure):
            status, error = result.status, result.error
            feed.memory.doubted_sizes = {}
        elif feed.memory.doubts(result, is_wary=reading.site in self._shrinking_sites):
            status, error = "partial", _DOUBT
        else:
            self._note_gap(feed)
            if reading.kind in self._kinds:
                self._compare(self._kinds[reading.kind], feed, result, finished_at)
            else:
                feed.memory.cursor = result.cursor or feed.memory.cursor
            status, error = result.status, result.error
            self._events += [(feed.site, event) for event in result.events]
            feed.first_good_at, feed.last_good_at = feed.first_good_at or self._at, self._at
        feed.status, feed.error, feed.last_attempt_at = status, error, self._at
        feed.interval_seconds = reading.interval.total_seconds()
        if status == "ok" and isinstance(result, Listing) and any(result.problems.junk_rows):
            error = _PASSED_OVER
        return PollRow(self._at, finished_at, feed.controller, feed.site, feed.kind, status, error)

    def _feed(self, reading: Reading) -> FeedRecord:
        if (reading.site, reading.kind) not in self._feeds:
            self._feeds[reading.site, reading.kind] = FeedRecord(
                controller=self._batch.controller,
                site=reading.site,
                kind=reading.kind,
                interval_seconds=reading.interval.total_seconds(),
                last_attempt_at=self._at,
            )
        feed = self._feeds[reading.site, reading.kind]
        if feed.retired_at:
            self._entities.restore(feed.site, feed.kind, feed.retired_at)
            feed.retired_at = None
        return feed

    def _compare(self, kind: Kind, feed: FeedRecord, listing: Listing, finished_at: datetime) -> None:
        # A poll that could not read the version has no reason to think that it changed.
        version = self._batch.version or (feed.memory.latest.version if feed.memory.latest else None)
        sighting = LastRead(at=self._at, version=version, selection=listing.comparison.named_attributes)
        earliest_at = feed.memory.seen_whole_at(listing, is_hideable=listing.problems.is_cut) or self._at
        unread_rules = self._orders.members(feed.site, kind.name, listing.problems.unread_policies)
        comparison = Comparison(
            self._entities, self._fingerprint, kind, feed, listing, sighting, finished_at, unread_rules
        )
        self._changes += comparison.run()
        if comparison.unconfirmed and listing.problems.junk_rows:
            candidates = ", ".join(comparison.unconfirmed[:_MAX_NAMES_IN_ERROR])
            if len(comparison.unconfirmed) > _MAX_NAMES_IN_ERROR:
                candidates += " or another"
            listing.problems.add(f"a row has no usable identifier, and may be {candidates}")
        known = self._entities.known(feed.site, feed.kind)
        if kind.is_ordered:
            moves = self._orders.update(feed.site, kind.name, listing.orders, known, self._entities.ids_by_key)
            self._changes += comparison.moves(moves, earliest_at)
        self._samples.take_past(kind, listing.past_samples, known)
        feed.things = len(known)
        self._events += [(feed.site, event) for event in self._samples.take(kind, feed, listing.samples, known)]

    def _note_gap(self, feed: FeedRecord) -> None:
        if feed.last_good_at is None:
            return
        failed_since = feed.last_attempt_at > feed.last_good_at
        waited = (self._at - feed.last_good_at).total_seconds()
        if failed_since or waited > OVERDUE_AFTER_INTERVALS * feed.interval_seconds:
            reason = f"{feed.status}: {feed.error}" if failed_since else "not polled"
            self._gaps.append(GapRow(feed.last_good_at, self._at, feed.controller, feed.site, feed.kind, reason))

    def _retire_removed_sites(self) -> None:
        """A site's removal is one change. What was in it ends with it, and is not logged thing by thing."""
        gone = {change.thing.key for change in self._changes if (change.kind.name, change.op) == (SITE, "removed")}
        for feed in self._feeds.values():
            if feed.site in gone:
                feed.retired_at = self._at
                for key in list(self._entities.known(feed.site, feed.kind)):
                    self._entities.remove(feed.site, feed.kind, key)

    def _register_controller(self) -> None:
        batch = self._batch
        stored = self._connection.execute(
            "SELECT type, address_group, retired_at, instance_id FROM internal.controller WHERE controller = ?",
            [batch.controller],
        ).fetchall()
        product, group, retired_at, instance_id = stored[0] if stored else (batch.type, None, None, None)
        if product != batch.type:
            raise StoreError(
                f"The store knows {batch.controller} as type {product}. Give this controller another name."
            )
        if not stored:
            self._connection.execute(
                "INSERT INTO internal.controller (controller, type) VALUES (?, ?)", [batch.controller, batch.type]
            )
        if retired_at or (group, instance_id) != (batch.group, batch.instance_id or instance_id):
            self._connection.execute(
                "UPDATE internal.controller SET address_group = ?, retired_at = NULL, instance_id = ? "
                "WHERE controller = ?",
                [batch.group, batch.instance_id or instance_id, batch.controller],
            )
