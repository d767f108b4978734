"""Stores one batch, inside the caller's transaction."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection

from store.catalogue import SITE, Kind, outage_steps
from store.errors import StoreError
from store.freshness import OVERDUE_AFTER_INTERVALS
from store.ingest.attribution import attribute_changes
from store.ingest.batch import Batch, Failure, FeedRead
from store.ingest.change_builder import ChangeBuilder
from store.ingest.change_log import Change, write_changes
from store.ingest.events import SiteEvent, write_events
from store.ingest.feed_state import FeedRecord, LastRead
from store.ingest.listing import Listing
from store.ingest.outage_times import date_outages
from store.ingest.reconcile import Reconciler
from store.ingest.rule_order import OrderWriter
from store.ingest.samples import SampleWriter
from store.ingest.sudden_loss import has_shrunk, unconfirmed_losses
from store.ingest.versions import EntityWriter
from store.kinds.events import Event
from store.outage_events import OUTAGE
from store.secrets.fingerprints import Fingerprinter
from store.table_rows import GapRow, PollRow, append

_DOUBTED_LOSS = "a list came back empty or much shorter; nothing is removed unless the next poll confirms it"
_JUNK_ROW_WITH_CONTENT = "a row that has content but no identifier was passed over"
_MAX_NAMES_IN_ERROR = 3
# An event may be logged after the start of the poll that saw what it tells of.
_MAX_POLL_DURATION = timedelta(hours=1)


@dataclass(frozen=True)
class StoredBatch:
    """What storing a batch came to: a row for each of its reads, and the number of changes."""

    polls: list[PollRow]
    changes: int


class BatchWriter:
    """Stores one batch. Its rows are staged in memory, and written table by table at the end."""

    def __init__(
        self, connection: DuckDBPyConnection, kinds: dict[str, Kind], fingerprint: Fingerprinter, batch: Batch
    ) -> None:
        self._connection = connection
        self._kinds = kinds
        self._fingerprint = fingerprint
        self._batch = batch
        self._controller = batch.controller
        self._feeds = FeedRecord.load(connection, batch.controller)
        # Stored time never runs backwards, even if the clock does.
        after_earlier_polls = [feed.last_attempt_at + timedelta(microseconds=1) for feed in self._feeds.values()]
        self._polled_at = max([batch.started_at, *after_earlier_polls])
        self._entities = EntityWriter(connection, batch.controller, self._polled_at)
        self._orders = OrderWriter(connection, batch.controller, self._polled_at)
        self._samples = SampleWriter(connection, self._polled_at)
        self._changes: list[Change] = []
        self._events: list[SiteEvent] = []
        self._gaps: list[GapRow] = []
        # The sites in which some list has suddenly shrunk. Smaller losses are then doubted there too.
        self._shrunk_sites = {read.site for read in batch.reads if self._has_shrunk(read)}

    def run(self) -> StoredBatch:
        """Store the batch."""
        polls = [self._stage_read(read) for read in self._reads_in_declared_order()]
        self._retire_removed_sites()

        self._entities.flush()
        self._orders.flush()
        self._samples.flush()
        write_changes(self._connection, self._controller, self._polled_at, self._changes)
        new_events = write_events(self._connection, self._controller, self._events)
        self._attribute_changes(new_events)
        self._date_outages(new_events)
        append(self._connection, "poll", PollRow._fields, polls)
        append(self._connection, "gap", GapRow._fields, self._gaps)
        FeedRecord.save(self._connection, self._controller, list(self._feeds.values()))
        self._register_controller()
        return StoredBatch(polls, len(self._changes))

    def _reads_in_declared_order(self) -> list[FeedRead]:
        """Return the reads in the order of the kinds, which puts what is referred to before what refers to it."""
        ranks = {name: rank for rank, name in enumerate(self._kinds)}
        return sorted(self._batch.reads, key=lambda read: ranks.get(read.kind, len(ranks)))

    def _has_shrunk(self, read: FeedRead) -> bool:
        """Return whether a read gave a list that is suddenly much shorter."""
        feed = self._feeds.get((read.site, read.kind))
        return feed is not None and isinstance(read.result, Listing) and has_shrunk(read.result, feed.memory)

    def _stage_read(self, read: FeedRead) -> PollRow:
        """Stage what one read gave, update its feed, and return its row for the log of polls."""
        feed = self._open_feed(read)
        result = read.result
        # Counted from `_polled_at`, which is later than the batch's own start if the clock has been set back.
        finished_at = self._polled_at + max(read.finished_at - self._batch.started_at, timedelta())
        # `doubted_sizes` holds the lists that have suddenly shrunk. Only the very next read can confirm them.
        if isinstance(result, Failure):
            feed.memory.doubted_sizes = {}
        else:
            has_site_shrunk = read.site in self._shrunk_sites
            feed.memory.doubted_sizes = unconfirmed_losses(result, feed.memory, has_site_shrunk=has_site_shrunk)
            if feed.memory.doubted_sizes:
                result = Failure("partial", _DOUBTED_LOSS)
            else:
                self._stage_listing(feed, result, finished_at)

        feed.status = result.status
        feed.error = result.error
        feed.last_attempt_at = self._polled_at
        feed.interval_seconds = read.interval.total_seconds()
        error = feed.error
        # A junk row (one without a key) is the set of its texts, so `any` asks for one that is not blank.
        if isinstance(result, Listing) and result.status == "ok" and any(result.problems.junk_rows):
            error = _JUNK_ROW_WITH_CONTENT
        return PollRow(self._polled_at, finished_at, feed.controller, feed.site, feed.kind, feed.status, error)

    def _open_feed(self, read: FeedRead) -> FeedRecord:
        """Return the feed of a read. It is created if it is new, and restored if its site has come back."""
        if (read.site, read.kind) not in self._feeds:
            self._feeds[read.site, read.kind] = FeedRecord(
                controller=self._controller,
                site=read.site,
                kind=read.kind,
                interval_seconds=read.interval.total_seconds(),
                last_attempt_at=self._polled_at,
            )
        feed = self._feeds[read.site, read.kind]
        if feed.retired_at:
            self._entities.restore(feed.site, feed.kind, feed.retired_at)
            feed.retired_at = None
        return feed

    def _stage_listing(self, feed: FeedRecord, listing: Listing, finished_at: datetime) -> None:
        """Stage a listing that is believed: it has not suddenly shrunk, or a second poll has confirmed that."""
        self._note_gap(feed)
        if feed.kind in self._kinds:
            kind = self._kinds[feed.kind]
            self._stage_entities(kind, feed, listing, finished_at)
            self._stage_samples(kind, feed, listing)
        else:
            # This feed is a log, which has only events.
            feed.memory.cursor = listing.cursor or feed.memory.cursor
        self._events += [SiteEvent(feed.site, event) for event in listing.events]
        feed.first_good_at = feed.first_good_at or self._polled_at
        feed.last_good_at = self._polled_at

    def _stage_entities(self, kind: Kind, feed: FeedRecord, listing: Listing, finished_at: datetime) -> None:
        """Stage a listing's entities and the order of its rules, with the changes in both."""
        # A rule that has moved did so after this time: that of the last poll that would have shown the move. Read it
        # now, because the reconciler updates `feed.memory`.
        moved_after = feed.memory.last_seen_whole_at(listing, is_in_unread_part=listing.problems.is_cut)
        change_builder = ChangeBuilder(kind, feed, listing, finished_at)
        this_read = self._circumstances(feed, listing)
        reconciler = Reconciler(self._entities, self._fingerprint, kind, feed, listing, this_read, change_builder)
        # The argument is the stored rules of the policies that could not be read. They must not count as removed.
        self._changes += reconciler.run(self._orders.rule_ids(feed.site, kind.name, listing.problems.unread_policies))
        # These entities are not listed, but are kept because a row without a key may be theirs.
        if reconciler.unconfirmed_names and listing.problems.junk_rows:
            listing.problems.add(_describe_junk_row(reconciler.unconfirmed_names))

        known = self._entities.known(feed.site, feed.kind)
        feed.things = len(known)
        if kind.is_ordered:
            moves = self._orders.update(feed.site, kind.name, listing.orders, known, self._entities.ids_by_key)
            self._changes += change_builder.moves(moves, moved_after or self._polled_at)

    def _circumstances(self, feed: FeedRecord, listing: Listing) -> LastRead:
        """Return when this listing was read, from which version of the controller, and with which attributes kept."""
        version = self._batch.version or None
        if version is None and feed.memory.last_read:
            # A poll that could not read the version has no reason to think that it changed.
            version = feed.memory.last_read.version
        return LastRead(at=self._polled_at, version=version, named_attributes=listing.comparison.named_attributes)

    def _stage_samples(self, kind: Kind, feed: FeedRecord, listing: Listing) -> None:
        """Stage a listing's samples, and an event for each reboot that they reveal."""
        known = self._entities.known(feed.site, feed.kind)
        self._samples.add_past(kind, listing.past_samples, known)
        reboots = self._samples.add(kind, feed, listing.samples, known)
        self._events += [SiteEvent(feed.site, event) for event in reboots]

    def _note_gap(self, feed: FeedRecord) -> None:
        """Stage a gap if this feed has failed, or was not polled for long, since its last good read.

        It is called for a good read, before that is recorded, so `feed` still describes the attempts before it.
        """
        if feed.last_good_at is None:
            return
        waited_seconds = (self._polled_at - feed.last_good_at).total_seconds()
        if feed.last_attempt_at > feed.last_good_at:
            reason = f"{feed.status}: {feed.error}"
        elif waited_seconds > OVERDUE_AFTER_INTERVALS * feed.interval_seconds:
            reason = "not polled"
        else:
            return
        self._gaps.append(GapRow(feed.last_good_at, self._polled_at, feed.controller, feed.site, feed.kind, reason))

    def _retire_removed_sites(self) -> None:
        """End all that was in a site that has been removed. Only the site's own removal is logged."""
        removed_sites = {
            change.identity.key
            for change in self._changes
            if change.kind.name == SITE and change.operation == "removed"
        }
        for feed in self._feeds.values():
            if feed.site in removed_sites:
                feed.retired_at = self._polled_at
                for key in list(self._entities.known(feed.site, feed.kind)):
                    self._entities.remove(feed.site, feed.kind, key)

    def _attribute_changes(self, new_events: list[Event]) -> None:
        """Match changes of configuration with the edits in the log, if this batch has brought either."""
        edit_times = [event.occurred_at for event in new_events if event.is_edit]
        if edit_times or any(change.tracking == "config" for change in self._changes):
            attribute_changes(self._connection, self._controller, since=min([self._polled_at, *edit_times]))

    def _date_outages(self, new_events: list[Event]) -> None:
        """Match the outages that polls have seen with those in the log, if this batch has brought either."""
        outage_times = [event.occurred_at for event in new_events if OUTAGE in event.attributes]
        if outage_times or any(change.field in change.kind.outage_columns for change in self._changes):
            since = min([self._polled_at, *outage_times]) - _MAX_POLL_DURATION
            date_outages(self._connection, self._controller, since, outage_steps(self._kinds))

    def _register_controller(self) -> None:
        """Add the controller to the store's list, or bring its row up to date."""
        batch = self._batch
        rows = self._connection.execute(
            "SELECT type, address_group, retired_at, instance_id FROM internal.controller WHERE controller = ?",
            [batch.controller],
        ).fetchall()
        if not rows:
            self._connection.execute(
                "INSERT INTO internal.controller (controller, type, address_group, instance_id) VALUES (?, ?, ?, ?)",
                [batch.controller, batch.type, batch.group, batch.instance_id or None],
            )
            return
        [(stored_type, stored_group, retired_at, stored_instance_id)] = rows
        if stored_type != batch.type:
            raise StoreError(
                f"The store knows {batch.controller} as type {stored_type}. Give this controller another name."
            )
        # The controller's own id for itself. A poll that could not read it leaves the stored one.
        instance_id = batch.instance_id or stored_instance_id
        if retired_at or batch.group != stored_group or instance_id != stored_instance_id:
            self._connection.execute(
                "UPDATE internal.controller SET address_group = ?, retired_at = NULL, instance_id = ? "
                "WHERE controller = ?",
                [batch.group, instance_id, batch.controller],
            )


def _describe_junk_row(names: list[str]) -> str:
    """Return the message that names the entities whose row a junk row may be."""
    candidates = ", ".join(names[:_MAX_NAMES_IN_ERROR])
    if len(names) > _MAX_NAMES_IN_ERROR:
        candidates += " or another"
    return f"a row has no usable identifier, and may be {candidates}"
