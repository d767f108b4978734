"""Lists as people read them: alone, inside a `name=value` summary, and as an edit.

The store and the rows of an answer keep a list as JSON. These functions are only for what is displayed.
"""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

from store.catalogue import Kind

_EMPTY_LIST = "(empty)"
# A member is quoted if it is empty, has space at an end, starts like JSON or like the empty list, or has a character
# that separates members or the parts of a summary.
_NEEDS_QUOTES = re.compile(r'^$|^[\s({]|\s$|[,;="\[\]]')
# A summary has `name=[...]` for a column, and `path: [...]` for a condition that has no column.
_LIST_IN_A_SUMMARY = re.compile(r"(?:(?<![\w.])(?P<column>\w++)=|: )(?=\[)")
# The ending that `format_list_edit` gives to its `after` text, such as ", 2 unchanged".
_COUNT_OF_KEPT = re.compile(r"(^|, )[0-9]+ (unchanged|kept in another order)$")


class ListEdit(NamedTuple):
    """The two sides of an edit of a list, such as `-db-old` and `+db-new, 2 unchanged`."""

    before: str | None
    after: str | None


def format_list(members: list[Any]) -> str:
    """Return a list as `db-primary, db-replica`. A member that could be misread is in double quotes."""
    return ", ".join(_format_member(member) for member in members) or _EMPTY_LIST


def format_list_in_summary(members: list[Any]) -> str:
    """Return a list for use among other values. Brackets keep several members apart from the values around them."""
    if len(members) > 1:
        return f"[{format_list(members)}]"
    return format_list(members)


def readable_summary(summary: str, kind: Kind | None = None) -> str:
    """Return a summary such as `type=group, members=["a","b"]` with its lists readable: `type=group, members=[a, b]`.

    If the entity's kind is given, a column of text is left alone even where it looks like a list.
    """
    pieces = []
    # How much of the summary is in `pieces` so far.
    position = 0
    for found in _LIST_IN_A_SUMMARY.finditer(summary):
        is_inside_previous_list = found.end() < position
        if is_inside_previous_list or (kind and not may_hold_list(kind, found["column"])):
            continue
        try:
            members, end = json.JSONDecoder().raw_decode(summary, found.end())
        except ValueError, RecursionError:
            continue
        pieces += [summary[position : found.end()], format_list_in_summary(members)]
        position = end
    return "".join(pieces) + summary[position:]


def may_hold_list(kind: Kind, field: str | None) -> bool:
    """Return whether a field can be a list: it is declared as one, or is an attribute, which may hold anything."""
    return field not in kind.columns or kind.columns[field].sql_type.endswith("[]")


def parse_list(text: str | None) -> list[Any] | None:
    """Return the members of a list that the change log holds as JSON, or None if the text is not one."""
    if not text or not text.startswith("["):
        return None
    try:
        members: list[Any] = json.loads(text)
    except ValueError, RecursionError:
        return None
    return members


def format_list_edit(old: list[Any], new: list[Any]) -> ListEdit:
    """Return the members that were removed and those that were added, with a count of the rest.

    If no member stayed, both lists are given whole. That also keeps a rule's first address from reading as one
    more, when the empty list before it meant any.

    For example, [a, b, c] to [a, b, d] gives `-c` and `+d, 2 unchanged`.
    """
    old_members = [_format_member(member) for member in old]
    new_members = [_format_member(member) for member in new]
    kept = Counter(old_members) & Counter(new_members)
    if not kept or old_members == new_members:
        return ListEdit(format_list(old), format_list(new))

    old_order, removed = _split_off_kept(old_members, kept)
    new_order, added = _split_off_kept(new_members, kept)
    if not removed and not added:
        return _reordering(old_order, new_order)
    fate = "unchanged" if old_order == new_order else "kept in another order"
    before = [f"-{member}" for member in removed]
    after = [f"+{member}" for member in added] + [f"{kept.total()} {fate}"]
    return ListEdit(", ".join(before) or None, ", ".join(after))


def is_marked_edit(before: str | None, after: str | None) -> bool:
    """Return whether two texts are the removed and added members from `format_list_edit`, and not whole values."""
    has_only_removals_before = not before or before.startswith("-")
    return has_only_removals_before and bool(_COUNT_OF_KEPT.search(after or ""))


def _format_member(member: Any) -> str:
    """Return a plain text as it is, and any other member as JSON."""
    if isinstance(member, str) and not _NEEDS_QUOTES.search(member):
        return member
    return json.dumps(member, ensure_ascii=False, separators=(",", ":"), default=str)


def _split_off_kept(members: list[str], kept: Counter[str]) -> tuple[list[str], list[str]]:
    """Return the members that are among the kept ones, and the others. A member may occur more than once."""
    unmatched = kept.copy()
    stayed = []
    others = []
    for member in members:
        if unmatched[member]:
            unmatched[member] -= 1
            stayed.append(member)
        else:
            others.append(member)
    return stayed, others


def _reordering(old: list[str], new: list[str]) -> ListEdit:
    """Return the edit between two different orders of the same members.

    Only the stretch that changed is shown, because a long cell is cut for display, which could hide the edit.
    """
    moved = [position for position, member in enumerate(old) if member != new[position]]
    stretch = slice(moved[0], moved[-1] + 1)
    outside = len(old) - len(old[stretch])
    remark = f"reordered; {outside} more in place" if outside else "reordered"
    return ListEdit(", ".join(old[stretch]), f"{', '.join(new[stretch])} ({remark})")
