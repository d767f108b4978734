"""Says who made each change and when, by matching the stored changes with the edits in the controller's log."""

from collections import defaultdict
from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection

from store.ingest.edit_log import CLOCK_SKEW, Attribution, ConfigChange, Edit, EditLog, Window
from store.ingest.sql_files import read_sql
from store.table_rows import as_json

# No poll takes this long. Saying so lets DuckDB skip the older part of the change log.
_MAX_POLL_DURATION = timedelta(days=1)


def attribute_changes(connection: DuckDBPyConnection, controller: str, since: datetime) -> None:
    """Set the actor and the time of each change of configuration since then that the controller's log explains.

    That covers changes already stored, because a log entry can be read after the change that it explains. Changes that
    came with an upgrade are left alone.
    """
    changes = _load_changes(connection, controller, since - CLOCK_SKEW)
    if not changes:
        return
    logs = _load_edit_logs(connection, controller, min(change.window.start for change in changes) - CLOCK_SKEW)
    attributions = {}
    for change in changes:
        if change.site not in logs or change.came_with_upgrade:
            continue
        attribution = logs[change.site].attribute(change)
        if attribution.actor and attribution != change.stored_attribution:
            attributions[change.row_id] = attribution
    if attributions:
        _save(connection, attributions)


def _load_changes(connection: DuckDBPyConnection, controller: str, since: datetime) -> list[ConfigChange]:
    """Return the changes of configuration whose polls ended at that time or later."""
    # `observed_since` is only for speed: it lets DuckDB skip the older part of the change log.
    parameters = {"controller": controller, "since": since, "observed_since": since - _MAX_POLL_DURATION}
    result = connection.execute(read_sql("attribution_changes.sql"), parameters)
    columns = [name for name, *_ in result.description]
    changes = []
    for values in result.fetchall():
        row = dict(zip(columns, values, strict=True))
        # When it was made, as stored so far. A log entry may have narrowed this from the two polls around it
        # (`window`).
        stored_window = Window(row["earliest_at"], row["latest_at"])
        changes.append(
            ConfigChange(
                row_id=row["row_id"],
                site=row["site"],
                kind=row["kind"],
                key=row["key"],
                name=row["name"],
                former_name=row["former_name"],
                policies=row["policies"],
                window=Window(row["polled_after"], row["polled_before"]),
                came_with_upgrade=row["came_with_upgrade"],
                stored_attribution=Attribution(row["actor"], row["actor_certainty"], stored_window),
            )
        )
    return changes


def _load_edit_logs(connection: DuckDBPyConnection, controller: str, since: datetime) -> dict[str, EditLog]:
    """Return, by site, the edits that were logged at that time or later. A site without any is left out.

    Each log also gets its site's changes since then, to tell which of its edits are already accounted for.
    """
    rows = connection.execute(
        "SELECT site, occurred_at, actor, subject_kind, subject_key, subject_name, is_certain FROM internal.event "
        "WHERE controller = ? AND is_edit AND actor IS NOT NULL AND occurred_at >= ? ORDER BY occurred_at",
        [controller, since],
    ).fetchall()
    if not rows:
        return {}
    edits_by_site: dict[str, list[Edit]] = defaultdict(list)
    for site, occurred_at, actor, kind, key, name, is_certain in rows:
        edits_by_site[site].append(Edit(occurred_at, actor, kind, key, name, is_certain))
    changes_by_site: dict[str, list[ConfigChange]] = defaultdict(list)
    for change in _load_changes(connection, controller, since):
        changes_by_site[change.site].append(change)
    return {site: EditLog(edits, changes_by_site[site]) for site, edits in edits_by_site.items()}


def _save(connection: DuckDBPyConnection, attributions: dict[int, Attribution]) -> None:
    """Write attributions, which are given by the row id of their change."""
    updates = []
    for row_id, attribution in attributions.items():
        updates.append(
            {
                "row_id": row_id,
                "actor": attribution.actor,
                "certainty": attribution.certainty,
                "earliest_at": attribution.window.start.isoformat(),
                "latest_at": attribution.window.end.isoformat(),
            }
        )
    connection.execute(read_sql("attribution_update.sql"), [as_json(updates)])
