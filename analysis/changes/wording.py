"""Puts single changes into words, for tables, notifications and the report."""

from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.text.lists import (
    ListEdit,
    format_list,
    format_list_edit,
    is_marked_edit,
    may_hold_list,
    parse_list,
    readable_summary,
)
from analysis.text.times import format_time, format_window
from store.catalogue import Kind
from store.secrets.fingerprints import is_fingerprint

_MAX_VALUE_IN_A_LINE = 80


class ShownEdit(NamedTuple):
    """What a person reads of a change. The names are the headings of its columns."""

    # The field that changed; or added, removed or moved.
    change: str | None
    before: str | None
    after: str | None
    actor: str | None
    policy: str | None
    conditions: str | None


def shown_edit(context: Context, change: Change) -> ShownEdit:
    """Return what a table shows of a change, beside its time and its entity."""
    kind = context.snapshot.kinds[change.kind]
    before, after = _readable_values(kind, change)
    actor = change.actor
    if actor and change.actor_certainty == "likely":
        actor += " (likely)"
    # For a rule that was added or removed, the value is a summary of its fields, which may start with its policy.
    has_policy_already = (after or before or "").startswith("policy=")
    return ShownEdit(
        # An event has its type in `field`.
        change=change.field if change.op in ("changed", "event") else change.op,
        before=before,
        after=after,
        actor=actor,
        policy=None if has_policy_already else change.policy,
        conditions=_readable_summary_or_none(kind, change.conditions),
    )


def describe_change(context: Context, change: Change) -> str:
    """Return a change in a few words, such as "added" or "vlan 10 → 20". A rule comes with its conditions."""
    edit = shown_edit(context, change)
    line = edit.change or change.op
    if change.op in ("changed", "moved"):
        before, after = shorten_pair(edit.before, edit.after, _MAX_VALUE_IN_A_LINE)
        if is_marked_edit(edit.before, edit.after):
            # The two sides are the members that a list lost (-a) and gained (+b), so an arrow would mislead.
            line += " " + ", ".join(side for side in (before, after) if side)
        else:
            line += f" {before or 'none'} → {after or 'none'}"
    if edit.actor:
        line += f", by {edit.actor}"
    rule = _rule_in_full(change, edit)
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


def _rule_in_full(change: Change, edit: ShownEdit) -> str | None:
    """Return all the conditions of the rule that a change is about; None if it is not about a rule."""
    if not change.is_rule:
        return None
    if change.op == "added":
        return edit.after
    if change.op == "removed":
        return edit.before
    # The rule was edited or moved, so `before` and `after` hold only what changed.
    return edit.conditions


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


def _readable_values(kind: Kind, change: Change) -> tuple[str | None, str | None]:
    """Return the values before and after a change, with their lists as people read them."""
    before = change.old_value
    after = change.new_value
    if change.op in ("added", "removed"):
        return _readable_summary_or_none(kind, before), _readable_summary_or_none(kind, after)
    if change.op != "changed" or not may_hold_list(kind, change.field):
        return before, after

    # A side that is not a list has None for its members, and is shown as it is.
    old_members = parse_list(before)
    new_members = parse_list(after)
    if old_members is not None and new_members is not None:
        readable = format_list_edit(old_members, new_members)
    else:
        readable = ListEdit(
            before if old_members is None else format_list(old_members),
            after if new_members is None else format_list(new_members),
        )
    # An attribute that turns from a text into a list of that text would read as no edit at all.
    if readable.before == readable.after:
        return before, after
    return readable


def _readable_summary_or_none(kind: Kind, summary: str | None) -> str | None:
    return readable_summary(summary, kind) if summary else None
