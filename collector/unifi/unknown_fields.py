"""Finds edits among the fields of a device or client that are known neither as settings nor as live state.

Such a field is stored as an attribute, and its last value is remembered. When it moves, the evidence decides whether
that was an edit. If it was not, the field is live, and is left out for the whole site from then on.
docs/unifi-settings.md has the rules as a table.

These words are used throughout:
  move      To have another value than at the last poll.
  path      The names that lead to a field, such as ("radio_table", "na", "channel"). Dotted, it is one text.
  memory    What one poll leaves for the next about an entity or a field: see unknown_field_records.py.
  stamp     A value whose change is evidence for or against an edit: a device's cfgversion, a client's last_seen.
  unlogged  Stored, but left out of our change log. This has nothing to do with the controller's admin log.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from enum import Enum, auto
from typing import Any, NamedTuple

from collector.base.mapping import rows_in
from collector.unifi.api import SiteApi
from collector.unifi.attribute_paths import flatten, set_value_at, value_at
from collector.unifi.field_guesses import Guess, guess_from_name, is_number, is_reading
from collector.unifi.unknown_field_records import (
    EntityMemory,
    Evidence,
    FeedMemory,
    FieldMemory,
    Observation,
    Path,
    WatchedKind,
)
from store.ingest.listing import Fields, Listing
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.events import Event
from store.secrets.fingerprints import canonical_text

# Log entries are stamped by the controller's clock, and polls by ours.
_CLOCK_SKEW = timedelta(minutes=2)
# How often a field may move, with nothing but its name or kind of value to say that it was edited.
_MAX_UNCONFIRMED_EDITS = 3
_MAX_DEPTH = 8
# A radio's field has a path such as radio_table.na.channel.
_RADIO_PLACES = ("radio_table", "radios")
_RADIO_FIELD_DEPTH = 3


class _Verdict(Enum):
    """What it means that a field has come, gone or moved."""

    EDIT = auto()
    # Stored without a change, like anything that is seen for the first time.
    BASELINE = auto()
    LIVE = auto()
    # A counter cannot be told from a number that was edited until the next poll.
    WAIT = auto()


class _Field(NamedTuple):
    """An unknown field as this poll sees it."""

    # After scrubbing.
    value: Any
    # The part of its path that is unknown, without the place where it belongs, such as a radio.
    names: Path
    is_number: bool


def add_unknown_fields(
    api: SiteApi, listing: Listing, watched: WatchedKind, observations: Mapping[str, Observation]
) -> None:
    """Add unknown fields to each listed entity's attributes. Only what is judged an edit is logged as a change.

    `watched` says whether the listing is of devices or of clients. `observations` has each one's unknown fields, by
    MAC. An entity that is not in it keeps the unknown fields that it had.
    """
    _Review(api, listing, watched).run(observations)


class _Review:
    """One poll's judgement of the unknown fields of one kind in one site."""

    def __init__(self, api: SiteApi, listing: Listing, watched: WatchedKind) -> None:
        self._api = api
        self._listing = listing
        self._watched = watched
        stored_memory = api.poll.previous.learned.get(api.feed(watched.kind))
        self._is_first_poll = stored_memory is None
        self._previous = FeedMemory.model_validate_json(stored_memory or "{}")
        self._version = str(api.console.sysinfo.get("version") or self._previous.version)
        # Dotted paths: of the live fields, and of those that this poll takes as edited without firm evidence.
        self._live_paths = set(self._previous.live)
        self._unconfirmed_paths: set[str] = set()
        # The names of fields, and the keys and names of entities, that the admin log shows to have been edited.
        self._fields_in_admin_log = set(self._previous.logged)
        self._entities_in_admin_log: set[str | None] = set()
        # By MAC: the paths whose differences are no edit.
        self._unlogged_paths: dict[str, set[Path]] = defaultdict(set)

    def run(self, observations: Mapping[str, Observation]) -> None:
        """Judge every entity's unknown fields, and put those that may be settings in its attributes.

        `observations` has the unknown fields that this poll saw, by MAC. An entity's memory is what is kept of those
        fields from one poll to the next.
        """
        self._read_admin_log()
        memories = {}
        for entity in self._listing.entities:
            observation = observations.get(entity.key)
            old = self._previous.things.get(entity.key)
            if observation is None:
                # It is listed, but its unknown fields are out of sight, so what is remembered of them stands.
                memories[entity.key] = old or _memory_of_entity_away(entity)
            elif old or self._watched.remembers_all or any(observation.fields.values()):
                memories[entity.key] = self._review_entity(entity, observation, old or self._blank_memory(observation))

        # Only now is it known which fields have moved by themselves on any of the entities.
        for entity in self._listing.entities:
            if memory := memories.get(entity.key):
                self._drop_live_fields(entity, memory)
                for field in memory.values:
                    set_value_at(entity.attributes, field.path, field.stored)
        self._keep_out_of_change_log()
        self._save(memories)

    def _read_admin_log(self) -> None:
        """Note which entities and which fields this poll's log entries show to have been edited.

        An entity counts only if its entry is from since the last poll. A field's name counts for good, unless the
        mapping already knows that field.
        """
        since = self._api.previous_poll_time(self._watched.kind) - _CLOCK_SKEW
        for event in _admin_edits(self._api, self._watched.kind):
            if event.occurred_at >= since:
                self._entities_in_admin_log |= {event.subject_key, event.subject_name} - {None}
            for update in rows_in(event.attributes.get("updates")):
                *_, name = str(update.get("name")).split(".")
                if name not in self._listing.comparison.named_attributes:
                    self._fields_in_admin_log.add(name)

    def _blank_memory(self, observation: Observation) -> EntityMemory:
        """Return what stands for the last poll's memory of an entity that has none."""
        if self._is_first_poll or self._watched.remembers_all:
            return EntityMemory()
        # It may have been listed, and only had no unknown fields. So one that comes now can be an edit.
        return EntityMemory(software=f"{self._previous.version}/{observation.firmware}")

    def _review_entity(self, entity: Entity, observation: Observation, old: EntityMemory) -> EntityMemory:
        """Judge each unknown field of an entity, and return what to remember of it.

        `old` is the last poll's memory of it. On the way, this notes which paths are live, and which are no edit.
        """
        new = EntityMemory(software=f"{self._version}/{observation.firmware}", stamp=observation.stamp)
        unlogged_paths = self._unlogged_paths[entity.key]
        # Settings that come into sight only because a device is back online are no edit.
        unlogged_paths |= _paths_hidden_while_away(entity, old)
        is_in_admin_log = entity.key in self._entities_in_admin_log or entity.name in self._entities_in_admin_log
        # A stamp is a value of the row that speaks for or against an edit, such as a device's cfgversion.
        evidence = Evidence.EDITED if is_in_admin_log else self._watched.evidence_of(old.stamp, new.stamp)

        old_fields = {field.path: field for field in old.values}
        fields = self._possible_settings(observation)
        for path in sorted(old_fields.keys() | fields.keys()):
            previous = old_fields.get(path)
            field = fields.get(path)
            if previous and field and previous.waiting is None and _is_same(previous.stored, field.value):
                new.values.append(FieldMemory(path=path, stored=field.value, has_held_still=True))
                continue

            # Nothing is an edit when the entity is first observed. After an upgrade, only what the admin log names is.
            if old.software is None:
                verdict = _Verdict.BASELINE
            elif self._is_named_in_admin_log(path):
                verdict = _Verdict.EDIT if previous or is_in_admin_log else _Verdict.BASELINE
            elif old.software != new.software:
                verdict = _Verdict.BASELINE
            else:
                verdict = self._judge(path, previous, field, evidence)

            # A number that could be a counter keeps its old value until the next poll shows whether the new one stays.
            if verdict is _Verdict.WAIT and previous and field:
                new.values.append(FieldMemory(path=path, stored=previous.stored, waiting=field.value))
            elif field:
                new.values.append(FieldMemory(path=path, stored=field.value))
            if verdict is _Verdict.LIVE:
                self._live_paths.add(".".join(_path_to_mark_live(path, has_gone=field is None)))
            if verdict is not _Verdict.EDIT or self._is_live(path):
                unlogged_paths.add(path)
        return new

    def _judge(self, path: Path, previous: FieldMemory | None, field: _Field | None, evidence: Evidence) -> _Verdict:
        """Return the verdict on a field that came, went or moved while the software stayed the same.

        `previous` is None for a field that came, and `field` is None for one that went. EDIT is logged as a change.
        BASELINE is stored without one. LIVE is never watched again. WAIT leaves the decision to the next poll.
        """
        if previous and previous.waiting is not None:
            # `waiting` is the number that the last poll saw and put off. A counter would have moved again by now.
            has_stayed = field is not None and _is_same(previous.waiting, field.value)
            return _Verdict.EDIT if has_stayed else _Verdict.LIVE

        # A guess for each name in a nested field's path. The last is for the field's own name.
        guesses = [guess_from_name(name) for name in (field.names if field else path[-1:])]
        is_named_like_setting = guesses[-1] is Guess.SETTING and Guess.STATE not in guesses
        if evidence is not Evidence.EDITED:
            if not self._may_be_unconfirmed_edit(path, guesses, evidence):
                return _Verdict.LIVE if previous else _Verdict.BASELINE
            if previous:
                # It is counted, so that a field which keeps moving without evidence is given up.
                self._unconfirmed_paths.add(".".join(path))

        may_be_counter = field is not None and field.is_number and not is_named_like_setting
        if not may_be_counter:
            return _Verdict.EDIT
        if previous is None:
            return _Verdict.EDIT if evidence is Evidence.EDITED else _Verdict.BASELINE
        # A number that the last poll found unchanged is no counter.
        return _Verdict.EDIT if evidence is Evidence.EDITED and previous.has_held_still else _Verdict.WAIT

    def _may_be_unconfirmed_edit(self, path: Path, guesses: list[Guess], evidence: Evidence) -> bool:
        """Return whether a field's move may be an edit, although nothing else in its row shows that one was made.

        `guesses` are what the names in its path suggest, with the field's own name last.
        """
        if self._previous.unconfirmed_edits.get(".".join(path), 0) >= _MAX_UNCONFIRMED_EDITS:
            return False
        if Guess.STATE in guesses:
            return False
        # Where the row says nothing either way, any other name will do. Where it denies an edit, only a setting's does.
        return evidence is Evidence.NONE or guesses[-1] is Guess.SETTING

    def _possible_settings(self, observation: Observation) -> dict[Path, _Field]:
        """Return the observed fields that are neither live nor plainly readings, by their paths.

        A place is where fields belong among the attributes: () for the entity's own, or else the path of a radio.
        """
        fields = {}
        for place, values in observation.fields.items():
            not_live = {name: value for name, value in values.items() if not self._is_live((*place, name))}
            unscrubbed = self._without_readings(not_live)
            for names, value in flatten(self._api.scrubber.attributes(unscrubbed)):
                # `names` is the path within the place. The test above saw only whole fields, and this sees nested ones.
                if not self._is_live(place + names):
                    # Scrubbing can turn a number into a text, so the original says whether it is a number.
                    fields[place + names] = _Field(value, names, is_number(value_at(unscrubbed, names)))
        return fields

    def _without_readings(self, value: Any, depth: int = 0) -> Any:
        """Return a JSON value without the fields that are plainly readings, unless the admin log has named them.

        A reading is a value that the controller measures, as opposed to a setting. The log gives only bare names, so it
        exempts only top-level fields.
        """
        if depth == _MAX_DEPTH:
            return None
        if isinstance(value, list):
            return [self._without_readings(member, depth + 1) for member in value]
        if not isinstance(value, dict):
            return value
        kept = {}
        for name, member in value.items():
            if (depth == 0 and name in self._fields_in_admin_log) or not is_reading(name, member):
                kept[name] = self._without_readings(member, depth + 1)
        return kept

    def _is_named_in_admin_log(self, path: Path) -> bool:
        """Return whether the admin log has named this field in an edit.

        The log gives only a bare name, so it counts only for a direct field of the entity or of one of its radios.
        """
        return path[-1] in self._fields_in_admin_log and len(path) in (1, _depth_of_own_fields(path))

    def _is_live(self, path: Path) -> bool:
        """Return whether this field, or an object that holds it, has been found to move by itself."""
        if self._is_named_in_admin_log(path):
            return False
        return any(".".join(path[:length]) in self._live_paths for length in range(1, len(path) + 1))

    def _drop_live_fields(self, entity: Entity, memory: EntityMemory) -> None:
        """Forget the entity's fields that are live. Their going is no edit."""
        live_paths = {field.path for field in memory.values if self._is_live(field.path)}
        self._unlogged_paths[entity.key] |= live_paths
        memory.values = [field for field in memory.values if field.path not in live_paths]

    def _keep_out_of_change_log(self) -> None:
        """Add the paths that are no edit to those that the listing already leaves unlogged."""
        other_unlogged_fields = self._listing.comparison.unlogged_fields
        paths_by_mac = self._unlogged_paths

        def unlogged_fields(fields: Fields) -> set[str]:
            dotted_paths = {".".join(("attributes", *path)) for path in paths_by_mac.get(fields["mac"], ())}
            return dotted_paths.union(other_unlogged_fields(fields))

        self._listing.comparison = replace(self._listing.comparison, unlogged_fields=unlogged_fields)

    def _save(self, memories: dict[str, EntityMemory]) -> None:
        """Leave in the listing what the next poll needs to know."""
        # An entity that is missing may only be in a row that could not be read.
        if self._watched.remembers_all or self._listing.problems.unread_keys:
            memories = self._previous.things | memories
        # `values` are an entity's unknown fields. One that has none is not worth remembering.
        if not self._watched.remembers_all:
            memories = {key: memory for key, memory in memories.items() if memory.values}
        # By path: in how many polls it was taken as edited without firm evidence. Too many make it a live field.
        unconfirmed_edits = dict(self._previous.unconfirmed_edits)
        for path in sorted(self._unconfirmed_paths):
            unconfirmed_edits[path] = unconfirmed_edits.get(path, 0) + 1
        feed_memory = FeedMemory(
            version=self._version,
            things=memories,
            live=sorted(self._live_paths),
            unconfirmed_edits=unconfirmed_edits,
            logged=sorted(self._fields_in_admin_log),
        )
        self._listing.learned = feed_memory.model_dump_json(exclude_defaults=True)


def _admin_edits(api: SiteApi, kind: type[Entity]) -> Iterator[Event]:
    """Yield the edits of this kind that the site's logs have shown in this poll."""
    kind_name = kind.kind_name()
    for feed_read in api.poll.batch.reads:
        if feed_read.site == api.site and isinstance(feed_read.result, Listing):
            yield from (event for event in feed_read.result.events if event.is_edit and event.subject_kind == kind_name)


def _memory_of_entity_away(entity: Entity) -> EntityMemory:
    """Return what to remember of an entity that is listed, but whose unknown fields have never been observed."""
    attributes = entity.attributes or {}
    return EntityMemory(seen_while_away=[name for name, value in attributes.items() if value is not UNOBSERVED])


def _paths_hidden_while_away(entity: Entity, old: EntityMemory) -> set[Path]:
    """Return the paths of known settings that are in sight for the first time, because the device has come back."""
    if old.seen_while_away is None:
        return set()
    return {path for path, _ in flatten(entity.attributes or {}) if path[0] not in old.seen_while_away}


def _depth_of_own_fields(path: Path) -> int:
    """Return how long the path of a direct field is, for the entity or the radio that this path is in."""
    return _RADIO_FIELD_DEPTH if path[0] in _RADIO_PLACES else 1


def _path_to_mark_live(path: Path, *, has_gone: bool) -> Path:
    """Return the path to treat as live, given that of a field which has moved or gone by itself.

    That is the field's own path, unless it has gone from an object. An object that loses members by itself is taken for
    a table with ever new names, so when ("peers", "a1") goes, all of ("peers",) is live.
    """
    is_in_object = len(path) > _depth_of_own_fields(path)
    return path[:-1] if has_gone and is_in_object else path


def _is_same(old: Any, new: Any) -> bool:
    """Return whether two values are equal, however they are spelt."""
    return canonical_text(old) == canonical_text(new)
