"""Moves polls that were made under a clock far in the future back to when they happened."""

from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection

from store.ingest.feed_state import FeedRecord

# A smaller error is outlived soon enough, and may as well be the clock's now.
_FAR = timedelta(days=1)


def redate_future_polls(connection: DuckDBPyConnection, now: datetime) -> None:
    """Stored time never runs backwards, so they would otherwise pin every later poll to their date."""
    [(last,)] = connection.execute("SELECT max(last_attempt_at) FROM internal.feed").fetchall()
    if not last or last - now <= _FAR:
        return
    [(before, first)] = connection.execute(
        "SELECT max(started_at) FILTER (started_at <= $1), min(started_at) FILTER (started_at > $1) FROM internal.poll",
        [now],
    ).fetchall()
    # Unless they leapt over the present, and fit into the time that has really passed, it is the clock that is wrong.
    if not before or first - now <= _FAR or (slack := (now - before) - (last - first)) <= timedelta():
        return
    error, future = last - now + slack / 2, now + _FAR / 2
    for table, column in connection.execute(
        "SELECT table_name, column_name FROM duckdb_columns() JOIN duckdb_tables() USING (schema_name, table_name) "
        "WHERE schema_name = 'internal' AND data_type = 'TIMESTAMP WITH TIME ZONE'"
    ).fetchall():
        connection.execute(f"UPDATE internal.{table} SET {column} = {column} - ? WHERE {column} > ?", [error, future])
    for (controller,) in connection.execute("SELECT controller FROM internal.controller").fetchall():
        feeds = list(FeedRecord.load(connection, controller).values())
        for feed in feeds:
            feed.memory.move_back(future, error)
        FeedRecord.save(connection, controller, feeds)
