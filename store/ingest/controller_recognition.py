"""Decides whose history a poll belongs to, so that a name in the config cannot split, double or mix histories.

An "entry" is a controller in the config, and a "history" is all that is stored under one name. "Twins" are histories
of the same controller. Only one of them is collected, and the others are "set aside": their `same_as` names that one.
"""

import json
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.errors import StoreError
from store.ingest.batch import Batch
from store.ingest.controller_identity import HARDWARE_COLUMNS, ControllerIds, controller_ids_in, hardware_id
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
    """What is stored under one name, of a controller that has had a good poll."""

    name: str
    ids: ControllerIds
    began_at: datetime
    last_good_at: datetime
    is_in_config: bool
    # If this is a second history of one controller: the name under which that controller is collected.
    same_as: str | None


class Recognition(NamedTuple):
    """How a poll relates to the stored histories."""

    # The name under which this controller's history has been kept until now, if that is another.
    former_name: str | None
    # The names of further histories of the same controller.
    twins: list[str]
    # Whether the config accepts that this is new hardware.
    is_replacement: bool
    # Whether a history that was set aside is collected again.
    is_primary_again: bool


def load_histories(connection: DuckDBPyConnection, controller_type: str) -> dict[str, History]:
    """Return the histories of one type of controller, by name."""
    hardware = _stored_hardware(connection, controller_type)
    rows = connection.execute(
        "SELECT controller, instance_id, min(first_good_at), max(last_good_at), c.retired_at IS NULL, same_as "
        "FROM internal.controller c JOIN internal.feed USING (controller) "
        "WHERE type = ? AND first_good_at IS NOT NULL GROUP BY ALL",
        [controller_type],
    ).fetchall()
    stored = {}
    for name, instance_id, began_at, last_good_at, is_in_config, same_as in rows:
        ids = ControllerIds(instance_id, frozenset(hardware[name]))
        stored[name] = History(name, ids, began_at, last_good_at, is_in_config, same_as)
    return stored


def _stored_hardware(connection: DuckDBPyConnection, controller_type: str) -> dict[str, set[str]]:
    """Return the ids of the hardware that each controller of this type manages, by the controller's name."""
    rows = connection.execute(
        # DuckDB applies IN sooner, and so faster, when it is wrapped in IS TRUE.
        "SELECT controller, kind, key, fields FROM internal.entity WHERE (kind IN ?) IS TRUE "
        "AND controller IN (SELECT controller FROM internal.controller WHERE type = ?)",
        [list(HARDWARE_COLUMNS), controller_type],
    ).fetchall()
    hardware = defaultdict(set)
    for controller, kind, key, fields in rows:
        if found_id := hardware_id(kind, key, json.loads(fields)):
            hardware[controller].add(found_id)
    return hardware


def recognise(batch: Batch, stored: dict[str, History]) -> Recognition:
    """Return how a poll relates to the stored histories.

    Raise AnotherControllerError or SecondEntryError if it must not be stored.

    `stored` has the histories of this type of controller by name. A history is all that is stored under one name, and
    "twins" are histories of the same controller. Only one twin is collected. The others are "set aside", and their
    `same_as` names that one.
    """
    ids = controller_ids_in(batch)
    own_history = stored.get(batch.controller)
    other_histories = [history for history in stored.values() if history is not own_history]

    # A history that was set aside stays so, unless this poll has told which controller it is.
    if own_history and own_history.same_as in stored and ids.is_blank and stored[own_history.same_as].is_in_config:
        raise SecondEntryError(batch.controller, own_history.same_as)

    is_other_hardware = own_history is not None and ids.contradicts(own_history.ids)
    # The owner accepts new hardware by copying its code into the config, as `replacement`.
    if is_other_hardware and batch.replacement != ids.replacement_code:
        raise AnotherControllerError(_explain_other_controller(batch.controller, ids, other_histories))

    # Of two entries for one controller, the one with the older history is collected.
    twins = [history for history in other_histories if _is_twin(ids, history, is_new_entry=own_history is None)]
    for twin in sorted(twins, key=lambda twin: twin.began_at):
        has_precedence = own_history is None or is_other_hardware or twin.began_at < own_history.began_at
        if twin.is_in_config and has_precedence:
            raise SecondEntryError(batch.controller, twin.name)

    # A new name carries on the history that was collected last.
    former_history = None
    if own_history is None and twins:
        former_history = max(twins, key=lambda twin: twin.last_good_at)
    continued_history = own_history or former_history
    was_set_aside = continued_history is not None and continued_history.same_as is not None
    return Recognition(
        former_name=former_history.name if former_history else None,
        twins=[twin.name for twin in twins if twin is not former_history],
        is_replacement=is_other_hardware,
        is_primary_again=was_set_aside and not ids.is_blank,
    )


def _is_twin(ids: ControllerIds, history: History, *, is_new_entry: bool) -> bool:
    """Return whether a history under another name is of the controller that has these ids.

    `is_new_entry` is whether the config's entry that reached this controller has no history of its own yet.
    """
    # `matches` goes mainly by shared hardware. `duplicates` also requires that the instance ids, which the controllers'
    # software gives itself, do not differ where both are known.
    if not history.is_in_config:
        return ids.matches(history.ids)
    # After a move to a new console, the old and the new one list the same devices. So two entries that each have a
    # history are twins only if their instance ids are equal too.
    return ids.duplicates(history.ids) and (is_new_entry or ids.instance_id == history.ids.instance_id)


def _explain_other_controller(name: str, ids: ControllerIds, other_histories: list[History]) -> str:
    """Return the message for an entry whose address now leads to the controller that has these ids."""
    problem = f"url leads to another controller than the one stored as {name}, so nothing of it is stored"
    for history in other_histories:
        if ids.matches(history.ids):
            return f"{problem}. It is the one stored as {history.name}: correct url, or the name of this entry"
    return (
        f"{problem}. If the address is wrong, correct url. If this is another network, give the entry another name. "
        f'If the hardware was replaced, add replacement = "{ids.replacement_code}" to the entry. '
        "Then restart the collector"
    )


def apply_recognition(connection: DuckDBPyConnection, batch: Batch, recognition: Recognition) -> None:
    """Bring the stored histories into line with what has been recognised."""
    name = batch.controller
    if recognition.former_name:
        _rename(connection, recognition.former_name, name)
    # Replaced hardware may give its things new ids.
    if recognition.is_replacement:
        _expect_new_ids(connection, name)
    if recognition.is_primary_again:
        connection.execute("UPDATE internal.controller SET same_as = NULL WHERE controller = ?", [name])
    # These are the names of further histories of the same controller.
    for twin in recognition.twins:
        set_aside(connection, twin, name, batch.started_at)


def set_aside(connection: DuckDBPyConnection, name: str, first_name: str, now: datetime) -> None:
    """Retire the history under `name`, as a second history of the controller that is collected as `first_name`."""
    connection.execute(
        "UPDATE internal.controller SET same_as = $2, retired_at = coalesce(retired_at, $3) "
        "WHERE controller = $1 AND (same_as IS DISTINCT FROM $2 OR retired_at IS NULL)",
        [name, first_name, now],
    )


def _rename(connection: DuckDBPyConnection, old_name: str, new_name: str) -> None:
    """Move a history to a new name, in every table that names controllers.

    Its second histories then point to the new name, and it is no longer retired.
    """
    tables = connection.execute(
        "SELECT table_name FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, schema_name, table_name) "
        "WHERE schema_name = 'internal' AND column_name = 'controller'"
    ).fetchall()
    for (table,) in tables:
        # Failed polls may have made rows under the new name already. Those in `controller` and `feed` would clash
        # with the renamed ones, so they go. Those in `poll` stay.
        if table in ("controller", "feed"):
            connection.execute(f"DELETE FROM internal.{table} WHERE controller = ?", [new_name])
        connection.execute(f"UPDATE internal.{table} SET controller = ? WHERE controller = ?", [new_name, old_name])
    connection.execute("UPDATE internal.controller SET same_as = ? WHERE same_as = ?", [new_name, old_name])
    connection.execute("UPDATE internal.controller SET retired_at = NULL WHERE controller = ?", [new_name])


def _expect_new_ids(connection: DuckDBPyConnection, name: str) -> None:
    """Have the next listings compared as after an upgrade, so that entities are found again under new keys."""
    feeds = list(FeedRecord.load(connection, name).values())
    for feed in feeds:
        if feed.memory.last_read:
            # Any text that is not the controller's real version makes the next poll see an upgrade.
            feed.memory.last_read.version = "replaced"
    FeedRecord.save(connection, name, feeds)
