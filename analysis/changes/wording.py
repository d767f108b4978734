"""Puts single changes into words, for tables, notifications and the report."""

import json
from datetime import datetime
from typing import NamedTuple

from analysis.changes.change import Change
from analysis.text.times import format_time, format_window
from store.secrets.fingerprints import is_fingerprint

_MAX_VALUE_IN_A_LINE = 80
# Two lists that are longer than this together are shown by their differences.
_MAX_WHOLE_LISTS = 160


class ShownEdit(NamedTuple):
    """What a person reads of a change. The names are the headings of its columns."""

    # The field that changed; or added, removed or moved.
    change: str | None
    before: str | None
    after: str | None
    actor: str | None
    policy: str | None
    conditions: str | None


def shown_edit(change: Change) -> ShownEdit:
    """Return what a table shows of a change, beside its time and its entity."""
    before, after = _differences_of_long_lists(change.old_value, change.new_value)
    actor = change.actor
    if actor and change.actor_certainty == "likely":
        actor += " (likely)"
    # The summary of a rule that came or went may have the policy already.
    has_policy_already = (after or before or "").startswith("policy=")
    return ShownEdit(
        change=change.field if change.op in ("changed", "event") else change.op,
        before=before,
        after=after,
        actor=actor,
        policy=None if has_policy_already else change.policy,
        conditions=change.conditions,
    )


def describe_change(change: Change) -> str:
    """Return a change in a few words, such as "added" or "vlan 10 → 20". A rule comes with its conditions."""
    edit = shown_edit(change)
    line = edit.change or change.op
    if change.op in ("changed", "moved"):
        before, after = shorten_pair(edit.before, edit.after, _MAX_VALUE_IN_A_LINE)
        line += f" {before or 'none'} → {after or 'none'}"
    if edit.actor:
        line += f", by {edit.actor}"
    rule = _rule_in_full(change)
    if rule:
        line += f" ({rule})"
    return line


def format_between(earliest: datetime, latest: datetime, now: datetime) -> str:
    """Return the time of a change where it is known exactly, and otherwise the two times that it lies between."""
    if earliest == latest:
        return format_time(latest, now)
    return format_window(earliest, latest, now)


def shorten_pair(before: str | None, after: str | None, length: int) -> tuple[str | None, str | None]:
    """Return both values cut to a length, from just before where they differ, so that a cut never hides the edit."""
    start = 0
    if len(before or "") > length or len(after or "") > length:
        lead_in = length // 4
        start = max(_count_same_start(before or "", after or "") - lead_in, 0)
    return _excerpt(before, start, length), _excerpt(after, start, length)


def hidden_value_notes(changes: list[Change]) -> list[str]:
    """Return a note that explains fingerprints, if one of these changes shows any."""
    if any(is_fingerprint(change.old_value) or is_fingerprint(change.new_value) for change in changes):
        return ["hidden:... is a fingerprint: it shows that a value changed, but the value is never stored."]
    return []


def _rule_in_full(change: Change) -> str | None:
    """Return all the conditions of the rule that a change is about; None if it is not about a rule."""
    if not change.is_rule:
        return None
    if change.op == "added":
        return change.new_value
    if change.op == "removed":
        return change.old_value
    return change.conditions


def _count_same_start(first: str, second: str) -> int:
    """Return how many characters at the start of two texts are the same."""
    for position, (left, right) in enumerate(zip(first, second, strict=False)):
        if left != right:
            return position
    return min(len(first), len(second))


def _excerpt(text: str | None, start: int, length: int) -> str | None:
    """Return part of a text, with an ellipsis on each side on which some is left out."""
    if not text:
        return text
    excerpt = text[start : start + length]
    if start > 0:
        excerpt = "…" + excerpt
    if len(text) > start + length:
        excerpt += "…"
    return excerpt


def _differences_of_long_lists(before: str | None, after: str | None) -> tuple[str | None, str | None]:
    """Return only the members that differ, if both values are long JSON lists; otherwise the values as they are.

    A long value is cut when it is shown, and the cut could hide the edit.
    """
    if not before or not after or len(before) + len(after) <= _MAX_WHOLE_LISTS:
        return before, after
    if not (before.startswith("[") and after.startswith("[")):
        return before, after
    try:
        old_members = _members_of(before)
        new_members = _members_of(after)
    except ValueError:
        return before, after
    kept = set(old_members) & set(new_members)
    if not kept or set(old_members) == set(new_members):
        return before, after
    return _list_without(old_members, kept), _list_without(new_members, kept)


def _members_of(json_list: str) -> list[str]:
    """Return each member of a JSON list as JSON of its own."""
    return [json.dumps(member, ensure_ascii=False) for member in json.loads(json_list)]


def _list_without(members: list[str], kept: set[str]) -> str:
    """Return a list in which the kept members are only counted, such as ["a", 12 unchanged]."""
    parts = [member for member in members if member not in kept]
    parts.append(f"{len(kept)} unchanged")
    return f"[{', '.join(parts)}]"
