"""Decides whose history a poll belongs to, so that a name in the config cannot split, double or mix histories."""

import json
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.errors import StoreError
from store.ingest.batch import Batch
from store.ingest.controller_ids import HARDWARE_FIELDS, Marks, hardware_id, marks_in
from store.ingest.feed_state import FeedRecord


class AnotherControllerError(StoreError):
    """An entry's address leads to another controller than the one whose history has that name."""


class SecondEntryError(StoreError):
    """An entry leads to a controller that is collected under another name."""

    def __init__(self, name: str, first_name: str) -> None:
        super().__init__(
            f"{name} is the same controller as {first_name}, so it is not polled. Remove one of the two from the "
            "config; the history carries on under the name that stays."
        )
        self.first_name = first_name


class History(NamedTuple):
    """A controller that has had a good poll."""

    name: str
    marks: Marks
    began_at: datetime
    last_good_at: datetime
    is_in_config: bool
    same_as: str | None


class Recognition(NamedTuple):
    # The name under which this controller's history has been kept until now, if that is another.
    former_name: str | None
    # Further histories of the same controller.
    twins: list[str]
    # Whether the config accepts that this is new hardware.
    is_replacement: bool
    # Whether a history that was set aside is collected again.
    is_primary_again: bool


def histories(connection: DuckDBPyConnection, product: str) -> dict[str, History]:
    """Return the histories of one type of controller, by name."""
    hardware: dict[str, set[str | None]] = defaultdict(set)
    for controller, kind, key, fields in connection.execute(
        "SELECT controller, kind, key, fields FROM internal.entity WHERE (kind IN ?) IS TRUE "
        "AND controller IN (SELECT controller FROM internal.controller WHERE type = ?)",
        [list(HARDWARE_FIELDS), product],
    ).fetchall():
        hardware[controller].add(hardware_id(kind, key, json.loads(fields)))
    rows = connection.execute(
        "SELECT controller, instance_id, min(first_good_at), max(last_good_at), c.retired_at IS NULL, same_as "
        "FROM internal.controller c JOIN internal.feed USING (controller) "
        "WHERE type = ? AND first_good_at IS NOT NULL GROUP BY ALL",
        [product],
    ).fetchall()
    return {
        name: History(name, Marks(instance_id, frozenset(filter(None, hardware[name]))), *standing)
        for name, instance_id, *standing in rows
    }


def recognise(batch: Batch, stored: dict[str, History]) -> Recognition:
    """Return how a poll relates to the stored histories. Raises if it must not be stored."""
    marks, own = marks_in(batch), stored.get(batch.controller)
    others = [history for history in stored.values() if history is not own]
    if own and own.same_as in stored and stored[own.same_as].is_in_config and marks.is_blank:
        raise SecondEntryError(batch.controller, own.same_as)
    is_another = own is not None and marks.contradicts(own.marks)
    if is_another and batch.replacement != marks.code:
        raise AnotherControllerError(_advice(batch, marks, others))
    twins = [other for other in others if _is_twin(marks, other, is_new=own is None)]
    for twin in sorted(twins, key=lambda twin: twin.began_at):
        if twin.is_in_config and (own is None or is_another or twin.began_at < own.began_at):
            raise SecondEntryError(batch.controller, twin.name)
    former = None if own else max(twins, key=lambda twin: twin.last_good_at, default=None)
    continued = own or former
    return Recognition(
        former_name=former.name if former else None,
        twins=[twin.name for twin in twins if twin is not former],
        is_replacement=is_another,
        is_primary_again=bool(continued and continued.same_as) and not marks.is_blank,
    )


def _is_twin(marks: Marks, other: History, *, is_new: bool) -> bool:
    if not other.is_in_config:
        return marks.matches(other.marks)
    # After a move to a new console both list the same devices. Two histories wait until both have told their ids.
    return marks.duplicates(other.marks) and (is_new or marks.instance_id == other.marks.instance_id)


def _advice(batch: Batch, marks: Marks, others: list[History]) -> str:
    problem = f"url leads to another controller than the one stored as {batch.controller}, so nothing of it is stored"
    if known := next((other.name for other in others if marks.matches(other.marks)), None):
        return f"{problem}. It is the one stored as {known}: correct url, or the name of this entry"
    return (
        f"{problem}. If the address is wrong, correct url. If this is another network, give the entry another name. "
        f'If the hardware was replaced, add replacement = "{marks.code}" to the entry. Then restart the collector'
    )


def apply(connection: DuckDBPyConnection, batch: Batch, recognition: Recognition) -> None:
    """Bring the stored names and marks into line with what has been recognised."""
    name = batch.controller
    if recognition.former_name:
        _rename(connection, recognition.former_name, name)
    if recognition.is_replacement:
        _expect_new_ids(connection, name)
    if recognition.is_primary_again:
        connection.execute("UPDATE internal.controller SET same_as = NULL WHERE controller = ?", [name])
    for twin in recognition.twins:
        set_aside(connection, twin, name, batch.started_at)


def set_aside(connection: DuckDBPyConnection, name: str, first_name: str, now: datetime) -> None:
    """Mark a history as a second one of the controller that is collected under `first_name`."""
    connection.execute(
        "UPDATE internal.controller SET same_as = $2, retired_at = coalesce(retired_at, $3) "
        "WHERE controller = $1 AND (same_as IS DISTINCT FROM $2 OR retired_at IS NULL)",
        [name, first_name, now],
    )


def _rename(connection: DuckDBPyConnection, old_name: str, new_name: str) -> None:
    tables = connection.execute(
        "SELECT table_name FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, schema_name, table_name) "
        "WHERE schema_name = 'internal' AND column_name = 'controller'"
    ).fetchall()
    for (table,) in tables:
        # Polls that failed under the new name stay in the log; the standing that they left gives way.
        if table in ("controller", "feed"):
            connection.execute(f"DELETE FROM internal.{table} WHERE controller = ?", [new_name])
        connection.execute(f"UPDATE internal.{table} SET controller = ? WHERE controller = ?", [new_name, old_name])
    connection.execute("UPDATE internal.controller SET same_as = ? WHERE same_as = ?", [new_name, old_name])
    connection.execute("UPDATE internal.controller SET retired_at = NULL WHERE controller = ?", [new_name])


def _expect_new_ids(connection: DuckDBPyConnection, name: str) -> None:
    """Have the next listings compared as after an upgrade, so that things are found again under their new ids."""
    feeds = list(FeedRecord.load(connection, name).values())
    for feed in feeds:
        if feed.memory.latest:
            feed.memory.latest.version = "replaced"
    FeedRecord.save(connection, name, feeds)
