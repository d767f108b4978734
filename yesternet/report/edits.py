"""Configuration changes, gathered into one entry for each thing in each poll."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from analysis.answers.question import Row
from analysis.changes.rows import brief_edit, made_at, when
from yesternet.report.scope import Scope


class Edit(NamedTuple):
    kind: str
    name: str
    place: str
    policy: str | None
    made_at: datetime
    # One time, or two with ".." between them.
    between: str
    actor: str
    # Each with change, before and after.
    fields: list[Row]
    # Of a rule that was edited or moved: all that it matches afterwards.
    conditions: str | None
    # The rules whose meaning it changed.
    affects: list[str]


def edits_of(scope: Scope, rows: list[Row]) -> list[Edit]:
    """Return the entries for these changes, newest first."""
    by_thing = defaultdict(list)
    for row in rows:
        by_thing[row["controller"], row["site"] or "", row["kind"], row["key"], row["observed_at"]].append(row)
    edits = [_edit(scope, by_thing[thing]) for thing in sorted(by_thing)]
    return sorted(edits, key=lambda edit: edit.made_at, reverse=True)


def _edit(scope: Scope, rows: list[Row]) -> Edit:
    first = rows[0]
    fields = list(map(brief_edit, rows))
    # A log can give each field a time of its own.
    span = {"earliest_at": min(row["earliest_at"] for row in rows), "latest_at": max(row["latest_at"] for row in rows)}
    return Edit(
        kind=first["kind"],
        name=first["name"],
        place=scope.context.place_name(first),
        policy=first["policy"],
        made_at=max(map(made_at, rows)),
        between=when(scope.context, span),
        actor=", ".join(dict.fromkeys(field["actor"] for field in fields if field["actor"])),
        fields=fields,
        conditions=first["conditions"],
        affects=first["affects"] or [],
    )
