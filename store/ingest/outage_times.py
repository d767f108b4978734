"""Dates the beginning and the end of an outage by the controller's log, which is more exact than the polls."""

from datetime import datetime

from duckdb import DuckDBPyConnection

from store.ingest.sql_files import read_sql
from store.outage_events import OUTAGE


def date_outages(
    connection: DuckDBPyConnection, controller: str, since: datetime, outage_columns: list[tuple[str, str]]
) -> None:
    """Give each stored change between up and down the exact time that the controller's log has for it.

    `outage_columns` are the (kind, column) pairs that say whether an entity is up, such as ("device", "online"). Only
    changes that a poll saw at `since` or later are dated, and only if a single outage entry lies between their two
    polls and agrees with them.
    """
    parameters = {
        "controller": controller,
        "since": since,
        "outage_columns": [f"{kind}.{column}" for kind, column in outage_columns],
        "outage_attribute": OUTAGE,
    }
    connection.execute(read_sql("outage_times.sql"), parameters)
