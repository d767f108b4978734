"""Finds the edits in a controller's log that could explain a change, and picks who made it.

An "edit" is an entry in that log, such as "sam saved the WLAN Guest". A "change" is a difference that two polls show,
and its "window" is the time between them. An edit is "explained" if it lies in the window of a change to the entity
that it names. It is then no longer offered as a vague match for other changes.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from store.kinds.events import OTHER_KIND

# Log entries are stamped by the controller's clock, and polls by ours.
CLOCK_SKEW = timedelta(minutes=2)


class Window(NamedTuple):
    """A stretch of time, with both its ends."""

    start: datetime
    end: datetime


class Attribution(NamedTuple):
    """Who made a change, and when."""

    # Several names are joined with "or".
    actor: str | None
    # "certain" or "likely".
    certainty: str | None
    window: Window


class ConfigChange(NamedTuple):
    """A stored change of configuration, with all that a log may call its entity."""

    row_id: int
    site: str
    kind: str
    key: str
    name: str
    # The entity's name before this poll, if the poll saw it renamed.
    former_name: str | None
    # The policies that a rule stands in. A log may name only the policy that a rule was saved in.
    policies: list[str]
    # The time between the two polls.
    window: Window
    came_with_upgrade: bool
    stored_attribution: Attribution


class Edit(NamedTuple):
    """A log entry that says that somebody saved something. What it does not say about that is None."""

    at: datetime
    actor: str
    kind: str | None
    key: str | None
    name: str | None
    # Whether it is from the controller's own list of what a save touched.
    is_certain: bool


class _Subject(NamedTuple):
    """What an edit says that it touched. Edits are looked up by it."""

    # How it says so. "other_name" stands for any name that no changed entity bears, so it has no text.
    by: Literal["key", "name", "other_name", "unnamed"]
    kind: str | None = None
    # The key or the name.
    text: str | None = None


class _Fit(NamedTuple):
    """How well an edit explains a change. Fits compare field by field, and the greater one is the better."""

    has_key_or_name: bool
    is_inside_window: bool
    has_kind: bool


class _Candidate(NamedTuple):
    """One actor's edits of one subject that fit a change equally well."""

    actor: str
    fit: _Fit
    is_certain: bool
    # Whether the controller has listed what this save touched. The list then speaks for it.
    is_detailed: bool
    # From the first of these edits to the last.
    times: Window


class EditLog:
    """One site's edits, indexed so that the work grows with the changes and the edits, and not with their product."""

    def __init__(self, edits: list[Edit], changes: list[ConfigChange]) -> None:
        """Index the edits, which are in order of time. The changes are all those of the same stretch of time."""
        # A save is known by its actor and time. It is detailed if the controller has listed what it touched; the edits
        # from that list are the certain ones.
        self._detailed_saves = {(edit.actor, edit.at) for edit in edits if edit.is_certain}
        self._explained_edits = _explained_edits(edits, changes)
        self._edits_by_subject: dict[_Subject, list[Edit]] = {}
        for edit in edits:
            for subject in self._subjects_of(edit):
                self._edits_by_subject.setdefault(subject, []).append(edit)
        # The changes of one poll share a window, and those of one policy a subject.
        self._cached_candidates: dict[tuple[_Subject, Window], list[_Candidate]] = {}

    def attribute(self, change: ConfigChange) -> Attribution:
        """Return who made a change. That is certain only if the log gives the entity's key, and nobody else fits."""
        by_key = self._candidates([_Subject("key", text=change.key)], change.window)
        by_name = self._candidates(_name_subjects(change.kind, [change.name, change.former_name]), change.window)
        by_wider_subject = self._candidates(_wider_subjects(change), change.window)
        candidates = by_key + by_name + by_wider_subject
        # A certain edit is one from the controller's own list of what a save touched.
        certain = [candidate for candidate in by_key if candidate.is_certain]
        # Another save in the window may have touched the entity too, unless the controller has listed what it touched.
        rivals = [candidate for candidate in candidates if not candidate.is_detailed]

        # The actors are all who certainly or possibly touched it. Failing any certain one, those who fit best.
        if certain:
            actors = {candidate.actor for candidate in certain + rivals}
        else:
            best_fit = max((candidate.fit for candidate in candidates), default=None)
            actors = {candidate.actor for candidate in candidates if candidate.fit == best_fit}
        certainty = "certain" if certain and len(actors) == 1 else "likely"

        window = change.window
        # Narrow the window only if the log names this very entity. A save of its policy, or of nothing in particular,
        # may not be what changed it: some edits are never logged.
        if by_key or any(not candidate.is_detailed for candidate in by_name):
            window = _logged_window(by_key + rivals) or change.window
        return Attribution(" or ".join(sorted(actors)) or None, certainty, window)

    def _subjects_of(self, edit: Edit) -> list[_Subject]:
        """Return the entries of the index under which a change can find this edit.

        They are the key and the name of what it touched, where the log gives them, and perhaps its kind alone.
        """
        subjects = []
        if edit.key is not None:
            subjects.append(_Subject("key", text=edit.key))
        if edit.name is not None:
            subjects.append(_Subject("name", edit.kind, edit.name))
        # A match by kind alone is vague, so it is only for an edit that fits no change by key or name.
        if edit not in self._explained_edits:
            subjects.append(_Subject("unnamed" if edit.name is None else "other_name", edit.kind))
        return subjects

    def _candidates(self, subjects: list[_Subject], window: Window) -> list[_Candidate]:
        """Return the edits of any of these subjects that could explain a change in that window."""
        candidates = []
        for subject in subjects:
            if subject not in self._edits_by_subject:
                continue
            if (subject, window) not in self._cached_candidates:
                self._cached_candidates[subject, window] = self._find_candidates(subject, window)
            candidates += self._cached_candidates[subject, window]
        return candidates

    def _find_candidates(self, subject: _Subject, window: Window) -> list[_Candidate]:
        """Return the edits of one subject that could explain a change in that window.

        Edits by one actor that fit equally well are merged into one candidate, which spans their times.
        """
        has_key_or_name = subject.by in ("key", "name")
        # An edit that names its entity may lie a little outside the window, unless another change explains it.
        margin = CLOCK_SKEW if has_key_or_name else timedelta()
        times_by_candidate = defaultdict(list)
        for edit in _edits_between(self._edits_by_subject[subject], window.start - margin, window.end + margin):
            is_inside_window = window.start <= edit.at <= window.end
            if not is_inside_window and edit in self._explained_edits:
                continue
            fit = _Fit(has_key_or_name, is_inside_window, has_kind=edit.kind is not None)
            # Whether the controller has listed what this save touched. `is_certain` marks the entries of that list.
            is_detailed = (edit.actor, edit.at) in self._detailed_saves
            times_by_candidate[edit.actor, fit, edit.is_certain, is_detailed].append(edit.at)
        return [
            _Candidate(actor, fit, is_certain, is_detailed, Window(min(times), max(times)))
            for (actor, fit, is_certain, is_detailed), times in times_by_candidate.items()
        ]


def _name_subjects(kind: str, names: Iterable[str | None]) -> list[_Subject]:
    """Return the index entries under which to look for a logged edit of an entity with one of these names.

    Each name gives three, because the log may give no kind, a kind that is none of ours (OTHER_KIND), or this `kind`.
    """
    subjects = []
    for name in names:
        if name:
            subjects += [_Subject("name", logged_kind, name) for logged_kind in (None, OTHER_KIND, kind)]
    return subjects


def _wider_subjects(change: ConfigChange) -> list[_Subject]:
    """Return the subjects that take in the changed entity without naming it, such as a rule's policy."""
    subjects = _name_subjects(change.kind, change.policies)
    # Edits that give no name: those that give no kind either, and those that give this kind.
    subjects += [_Subject("unnamed"), _Subject("unnamed", change.kind)]
    # A save of a firewall's "interfaces" names only the firewall, and an interface is called "<firewall> <port>".
    # So try each run of leading words, with the kind in the plural.
    words = change.name.split(" ")
    for count in range(1, len(words)):
        subjects.append(_Subject("name", f"{change.kind}s", " ".join(words[:count])))
    if change.kind == "setting":
        # A log calls sections of settings by titles that we do not have. So any edit will do whose name fits no change,
        # which is what "other_name" stands for.
        subjects += [_Subject("other_name"), _Subject("other_name", change.kind)]
    return subjects


def _explained_edits(edits: list[Edit], changes: list[ConfigChange]) -> set[Edit]:
    """Return the edits that fall inside the window of some change to the entity that they name."""
    edits_by_mention: dict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        for mention in (edit.key, edit.name):
            if mention:
                edits_by_mention[mention].append(edit)
    # A set, because many changes share an entity and a window.
    mentions_and_windows = set()
    for change in changes:
        for mention in (change.key, change.name, change.former_name):
            if mention and mention in edits_by_mention:
                mentions_and_windows.add((mention, change.window))
    explained: set[Edit] = set()
    for mention, window in mentions_and_windows:
        explained.update(_edits_between(edits_by_mention[mention], window.start, window.end))
    return explained


def _edits_between(edits: list[Edit], start: datetime, end: datetime) -> list[Edit]:
    """Return the edits from one time to another, out of a list that is in order of time."""
    first = bisect_left(edits, start, key=lambda edit: edit.at)
    after_last = bisect_right(edits, end, key=lambda edit: edit.at)
    return edits[first:after_last]


def _logged_window(candidates: list[_Candidate]) -> Window | None:
    """Return the time from the first of these edits to the last; None if any lies outside the change's window."""
    if not all(candidate.fit.is_inside_window for candidate in candidates):
        return None
    start = min(candidate.times.start for candidate in candidates)
    end = max(candidate.times.end for candidate in candidates)
    return Window(start, end)
