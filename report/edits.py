"""Configuration changes, gathered into one entry for each thing in each poll."""

from itertools import groupby
from typing import NamedTuple

from report.scope import Scope
from store.asking.change_rows import brief_edit, when
from store.asking.question import Row


class Edit(NamedTuple):
    kind: str
    name: str
    place: str
    policy: str | None
    between: str
    actor: str
    # Each with change, before and after.
    fields: list[Row]
    # The rules whose meaning it changed.
    affects: list[str]


def edits_of(scope: Scope, rows: list[Row]) -> list[Edit]:
    def identity(row: Row) -> tuple[float, str, str, str, str]:
        return -row["observed_at"].timestamp(), row["controller"], row["site"] or "", row["kind"], row["key"]

    edits = []
    for _, group in groupby(sorted(rows, key=identity), identity):
        own = list(group)
        first, fields = own[0], list(map(brief_edit, own))
        actors = ", ".join(dict.fromkeys(field["actor"] for field in fields if field["actor"]))
        edits.append(
            Edit(
                *(first["kind"], first["name"], scope.context.place_name(first), first["policy"]),
                *(when(scope.context, first), actors, fields, first.get("affects") or []),
            )
        )
    return edits
