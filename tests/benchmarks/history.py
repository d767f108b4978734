"""Makes a long history of a short one, by repeating it."""

from datetime import timedelta

import duckdb

from store.layout import Layout
from store.writing.retention import Retention
from store.writing.writer import Writer

_TIMES = {
    "closed_version": ("valid_to", "valid_from"),
    "change": ("observed_at", "earliest_at", "latest_at", "polled_after", "polled_before"),
    "poll": ("started_at", "finished_at"),
    "event": ("occurred_at",),
    "sample": ("sampled_at",),
}


def _keep_originals(master, controllers):
    """Returns when they began, and the time that they cover."""
    [(start, period)] = master.execute(
        "SELECT min(started_at), max(started_at) - min(started_at) + INTERVAL 5 MINUTE FROM internal.poll WHERE "
        "controller IN ?",
        [controllers],
    ).fetchall()
    for table, (column, *_) in _TIMES.items():
        own = (
            "entity_id IN (SELECT entity_id FROM internal.identity WHERE controller IN $1)"
            if table == "sample"
            else "controller IN $1"
        )
        master.execute(
            f"CREATE TEMP TABLE {table} AS FROM internal.{table} WHERE {own} AND {column} >= $2 ORDER BY {column}",
            [controllers, start],
        )
    return start, period


def _shifted(table):
    return ", ".join(f"{column} + copy.range * $period AS {column}" for column in _TIMES[table])


def lengthen(folder, controllers, days, sample_days):
    """Back in time, oldest first as a collector would have written it."""
    with duckdb.connect(Layout(folder).master, config={"memory_limit": "8GB"}) as master:
        start, period = _keep_originals(master, controllers)
        for table, (column, *_) in _TIMES.items():
            copies = timedelta(days=sample_days if table == "sample" else days) // period
            master.execute(
                f"CREATE OR REPLACE TABLE internal.{table} AS (FROM internal.{table} UNION ALL "
                f"SELECT t.* REPLACE ({_shifted(table)}) FROM temp.{table} t, range(-{copies}, 0) copy) ORDER BY "
                f"{column}" + ", entity_id" * (table == "sample"),
                {"period": period},
            )
        first = start - timedelta(days=days) // period * period
        master.execute("UPDATE internal.feed SET first_good_at = ? WHERE controller IN ?", [first, controllers])
    Writer(folder).close()


def grow(folder, days):
    """Forward in time, with the real retention after each copy. Returns the size of the snapshot."""
    layout, originals = Layout(folder), folder / "originals.duckdb"
    with duckdb.connect(layout.master) as master:
        _, period = _keep_originals(
            master, [name for (name,) in master.execute("SELECT controller FROM controller").fetchall()]
        )
        master.execute(f"ATTACH '{originals}' AS originals")
        for table in _TIMES:
            master.execute(f"CREATE TABLE originals.{table} AS FROM temp.{table}")
    with Writer(folder) as writer:
        for copy in range(1, timedelta(days=days) // period + 1):
            master = writer._connection()
            master.execute(f"ATTACH '{originals}' AS originals (READ_ONLY)")
            for table in _TIMES:
                rows = (
                    f"SELECT t.* REPLACE ({_shifted(table)}) FROM originals.{table} t, range({copy}, {copy + 1}) copy"
                )
                master.execute(f"INSERT INTO internal.{table} {rows}", {"period": period})
            master.execute("UPDATE internal.feed SET last_attempt_at = last_attempt_at + ?", [period])
            while writer.tidy(Retention()):
                pass
            writer.publish()
    return layout.link.stat().st_size
