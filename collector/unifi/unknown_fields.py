"""Finds edits among the fields of a device or client that are known neither as settings nor as live state.

Such a field is stored as an attribute, and its last value is remembered. When it moves, the evidence decides whether
that was an edit. If it was not, the field is live, and is left out for the whole site from then on.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import Enum, auto
from typing import Any, NamedTuple

from pydantic import BaseModel

from collector.base.mapping import Row, rows_in
from collector.unifi.api import SiteApi
from collector.unifi.field_guesses import Likeness, is_number, is_reading, likeness_of
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.events import Event
from store.secrets.fingerprints import canonical

Path = tuple[str, ...]

# Log entries are stamped by the controller's clock, and polls by ours.
_CLOCK_SKEW = timedelta(minutes=2)
# How often a field may move, with nothing but its name or kind of value to say that it was edited.
_MAX_UNCONFIRMED_EDITS = 3
_MAX_DEPTH = 8
# A radio's field has a path such as radio_table.na.channel.
_RADIO_PLACES = ("radio_table", "radios")
_RADIO_FIELD_DEPTH = 3


class Evidence(Enum):
    """What the rest of a row says about whether someone has edited it."""

    EDITED = auto()
    NOT_EDITED = auto()
    NONE = auto()


class Observation(NamedTuple):
    """The unknown fields of one device or client."""

    # By the place among its attributes where they belong: () is the top.
    fields: Mapping[Path, Row]
    # The value that `evidence_of` compares between polls.
    stamp: str | None
    firmware: str | None = None


class _Verdict(Enum):
    EDIT = auto()
    # Stored without a change, like anything that is seen for the first time.
    BASELINE = auto()
    LIVE = auto()
    # A counter cannot be told from a number that was edited until the next poll.
    WAIT = auto()


class _Value(BaseModel):
    path: Path
    stored: Any
    has_held_still: bool = False
    # What it has moved to, while the verdict is WAIT.
    waiting: Any = None


class _Thing(BaseModel):
    software: str | None = None
    stamp: str | None = None
    values: list[_Value] = []
    # For a device that has only ever been seen away or busy: the attributes that its row had then.
    seen_while_away: list[str] | None = None


class _Learned(BaseModel):
    """What earlier polls found out about one kind in one site. Fields are named by their dotted paths."""

    version: str | None = None
    things: dict[str, _Thing] = {}
    live: list[str] = []
    unconfirmed_edits: dict[str, int] = {}
    # Names of unknown fields that the admin log has shown to be settings.
    logged: list[str] = []


class _Leaf(NamedTuple):
    value: Any
    # The part of its path below the place where it belongs.
    names: Path
    is_number: bool


@dataclass(frozen=True)
class Subject:
    """What differs between devices and clients."""

    kind: str
    # Given the stamps of the previous poll and of this one.
    evidence_of: Callable[[str | None, str | None], Evidence]
    # Whether to remember every thing for good. Otherwise only listed things that have unknown fields are remembered.
    remembers_all: bool


def add_unknown_fields(api: SiteApi, listing: Listing, subject: Subject, seen: Mapping[str, Observation]) -> None:
    """Add unknown fields to the listing's attributes, and keep all but their edits out of the change log.

    `seen` is by MAC. A thing that is not in it keeps the unknown fields that it had.
    """
    _Review(api, listing, subject).run(seen)


class _Review:
    """One poll's judgement of the unknown fields of one kind in one site."""

    def __init__(self, api: SiteApi, listing: Listing, subject: Subject) -> None:
        self._api = api
        self._listing = listing
        self._subject = subject
        remembered = api.poll.previous.learned.get((api.site, subject.kind))
        self._is_first = remembered is None
        self._before = _Learned.model_validate_json(remembered or "{}")
        self._version = str(api.console.sysinfo.get("version") or self._before.version)
        self._live = set(self._before.live)
        self._unconfirmed: set[str] = set()
        self._logged = set(self._before.logged)
        self._edited: set[str | None] = set()
        self._read_admin_log()

    def run(self, seen: Mapping[str, Observation]) -> None:
        before = self._before
        things = {}
        quiet: dict[str, set[Path]] = {}
        for entity in self._listing.entities:
            observation = seen.get(entity.key)
            if observation is None:
                things[entity.key] = before.things.get(entity.key) or _only_seen_away(entity)
            elif self._subject.remembers_all or entity.key in before.things or any(observation.fields.values()):
                things[entity.key], quiet[entity.key] = self._review(entity, observation)

        # Only now is it known which fields have moved by themselves on any of the things.
        for entity in self._listing.entities:
            if thing := things.get(entity.key):
                live = {value.path for value in thing.values if self._is_live(value.path)}
                quiet[entity.key] = quiet.get(entity.key, set()) | live
                thing.values = [value for value in thing.values if value.path not in live]
                _add_attributes(entity, thing.values)
        self._silence(quiet)
        self._remember(things)

    def _read_admin_log(self) -> None:
        poll = self._api.poll
        previous_poll = poll.previous.last_good_at.get((self._api.site, self._subject.kind), poll.batch.started_at)
        for event in _edits_of(self._api, self._subject.kind):
            if event.occurred_at >= previous_poll - _CLOCK_SKEW:
                self._edited |= {event.subject_key, event.subject_name} - {None}
            paths = (str(update.get("name")) for update in rows_in(event.attributes.get("updates")))
            self._logged |= {path.rpartition(".")[2] for path in paths} - self._listing.comparison.named_attributes

    def _review(self, entity: Entity, observation: Observation) -> tuple[_Thing, set[Path]]:
        """Return what to remember of the thing, and the paths whose differences are no edit."""
        software = f"{self._version}/{observation.firmware}"
        old = self._before.things.get(entity.key)
        if old is None:
            is_first = self._is_first or self._subject.remembers_all
            old = _Thing(software=None if is_first else f"{self._before.version}/{observation.firmware}")
        new = _Thing(software=software, stamp=observation.stamp)
        quiet = _unseen_while_away(entity, old)
        is_in_log = not self._edited.isdisjoint({entity.key, entity.name})
        evidence = Evidence.EDITED if is_in_log else self._subject.evidence_of(old.stamp, new.stamp)

        old_values = {value.path: value for value in old.values}
        leaves = self._leaves(observation)
        for path in sorted(old_values.keys() | leaves.keys()):
            previous = old_values.get(path)
            leaf = leaves.get(path)
            if previous and leaf and previous.waiting is None and _is_same(previous.stored, leaf.value):
                new.values.append(_Value(path=path, stored=leaf.value, has_held_still=True))
                continue
            if old.software is None:
                verdict = _Verdict.BASELINE
            elif self._is_logged(path):
                verdict = _Verdict.EDIT if previous or is_in_log else _Verdict.BASELINE
            elif old.software != software:
                verdict = _Verdict.BASELINE
            else:
                verdict = self._judge(path, previous, leaf, evidence)

            if verdict is _Verdict.WAIT and previous and leaf:
                new.values.append(_Value(path=path, stored=previous.stored, waiting=leaf.value))
            elif leaf:
                new.values.append(_Value(path=path, stored=leaf.value))
            if verdict is _Verdict.LIVE:
                self._live.add(".".join(_live_part(path, leaf)))
            if verdict is not _Verdict.EDIT or self._is_live(path):
                quiet.add(path)
        return new, quiet

    def _judge(self, path: Path, previous: _Value | None, leaf: _Leaf | None, evidence: Evidence) -> _Verdict:
        """Decide about a field that came, went or moved while the software stayed the same."""
        if previous and previous.waiting is not None:
            return _Verdict.EDIT if leaf and _is_same(previous.waiting, leaf.value) else _Verdict.LIVE
        likenesses = [likeness_of(name) for name in (leaf.names if leaf else path[-1:])]
        is_named_like_setting = likenesses[-1] is Likeness.SETTING and Likeness.STATE not in likenesses
        if evidence is not Evidence.EDITED:
            is_plausible = is_named_like_setting or (evidence is Evidence.NONE and Likeness.STATE not in likenesses)
            dotted = ".".join(path)
            if not is_plausible or self._before.unconfirmed_edits.get(dotted, 0) >= _MAX_UNCONFIRMED_EDITS:
                return _Verdict.LIVE if previous else _Verdict.BASELINE
            if previous:
                self._unconfirmed.add(dotted)
        if leaf and leaf.is_number and not is_named_like_setting:
            if previous is None:
                return _Verdict.EDIT if evidence is Evidence.EDITED else _Verdict.BASELINE
            if evidence is not Evidence.EDITED or not previous.has_held_still:
                return _Verdict.WAIT
        return _Verdict.EDIT

    def _leaves(self, observation: Observation) -> dict[Path, _Leaf]:
        """Return the fields that may be settings, scrubbed, by their paths among the attributes."""
        leaves = {}
        for place, fields in observation.fields.items():
            watched = {name: value for name, value in fields.items() if not self._is_live((*place, name))}
            raw = self._without_readings(watched, _MAX_DEPTH)
            for names, value in _flattened(self._api.scrubber.attributes(raw)):
                if not self._is_live(place + names):
                    leaves[place + names] = _Leaf(value, names, is_number(_value_at(raw, names)))
        return leaves

    def _without_readings(self, value: Any, depth: int) -> Any:
        if depth == 0:
            return None
        if isinstance(value, list):
            return [self._without_readings(item, depth - 1) for item in value]
        if isinstance(value, dict):
            return {
                name: self._without_readings(item, depth - 1)
                for name, item in value.items()
                if (depth == _MAX_DEPTH and name in self._logged) or not is_reading(name, item)
            }
        return value

    def _is_logged(self, path: Path) -> bool:
        """Return whether the log has named this field. One of the same name inside an object is another field."""
        is_in_radio = len(path) == _RADIO_FIELD_DEPTH and path[0] in _RADIO_PLACES
        return path[-1] in self._logged and (len(path) == 1 or is_in_radio)

    def _is_live(self, path: Path) -> bool:
        if self._is_logged(path):
            return False
        return any(".".join(path[:length]) in self._live for length in range(1, len(path) + 1))

    def _silence(self, quiet: Mapping[str, set[Path]]) -> None:
        fields_by_mac = {mac: {".".join(("attributes", *path)) for path in paths} for mac, paths in quiet.items()}
        others = self._listing.comparison.unlogged_fields
        self._listing.comparison = replace(
            self._listing.comparison,
            unlogged_fields=lambda fields: {*others(fields), *fields_by_mac.get(fields["mac"], ())},
        )

    def _remember(self, things: dict[str, _Thing]) -> None:
        before = self._before
        if self._subject.remembers_all:
            things = before.things | things
        else:
            unlisted = before.things if self._listing.problems.unread_keys else {}
            things = {key: thing for key, thing in (unlisted | things).items() if thing.values}
        counts = {path: before.unconfirmed_edits.get(path, 0) + 1 for path in sorted(self._unconfirmed)}
        learned = _Learned(
            version=self._version,
            things=things,
            live=sorted(self._live),
            unconfirmed_edits=before.unconfirmed_edits | counts,
            logged=sorted(self._logged),
        )
        self._listing.learned = learned.model_dump_json(exclude_defaults=True)


def _edits_of(api: SiteApi, kind: str) -> Iterator[Event]:
    """Yield the edits of this kind that the site's logs have shown in this poll."""
    for reading in api.poll.batch.readings:
        if reading.site == api.site and isinstance(reading.result, Listing):
            yield from (event for event in reading.result.events if event.is_edit and event.subject_kind == kind)


def _only_seen_away(entity: Entity) -> _Thing:
    attributes = entity.attributes or {}
    return _Thing(seen_while_away=[name for name, value in attributes.items() if value is not UNOBSERVED])


def _unseen_while_away(entity: Entity, old: _Thing) -> set[Path]:
    """Return the paths of known settings that are in sight for the first time, because the device has come back."""
    if old.seen_while_away is None:
        return set()
    return {path for path, _ in _flattened(entity.attributes or {}) if path[0] not in old.seen_while_away}


def _live_part(path: Path, leaf: _Leaf | None) -> Path:
    """Return the path to give up on. An object that loses members by itself is a table, with ever new names in it."""
    is_in_object = len(path) > (_RADIO_FIELD_DEPTH if path[0] in _RADIO_PLACES else 1)
    return path[:-1] if leaf is None and is_in_object else path


def _add_attributes(entity: Entity, values: list[_Value]) -> None:
    for value in values:
        holder: Any = entity.attributes
        for name in value.path[:-1]:
            holder = holder.setdefault(name, {}) if isinstance(holder, dict) else None
        # What was not observed stays as it is stored, with everything in it.
        if isinstance(holder, dict):
            holder[value.path[-1]] = value.stored


def _flattened(fields: Row) -> Iterator[tuple[Path, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            for path, inner in _flattened(value):
                yield (name, *path), inner
        else:
            yield (name,), value


def _value_at(value: Any, path: Path) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _is_same(old: Any, new: Any) -> bool:
    return canonical(old) == canonical(new)
