"""Asking about one moment: reading the `at` argument, and SQL for what held then. An `at` of None means now."""

from datetime import datetime, timedelta

from analysis.answers.context import Context
from analysis.query.sql_builder import Source, Sql
from analysis.text.times import format_time, parse_time, zone_note
from store.errors import BadArgumentError
from store.validity import in_force_at

# The asker's clock may be a little ahead of ours.
_CLOCK_TOLERANCE = timedelta(minutes=5)


def parse_at(context: Context, at: str) -> datetime | None:
    """Return the moment that an `at` argument means, or None for now. One in the future is an error."""
    if not at or at.lower() == "now":
        return None
    moment = parse_time("at", at, context.now)
    if moment > context.now + _CLOCK_TOLERANCE:
        raise BadArgumentError(f"at={format_time(moment, context.now)} is in the future. {zone_note(context.now)}")
    return moment


def as_of(context: Context, at: datetime | None) -> str:
    """Return " at" and the time, to end a phrase with. For now it is empty."""
    return f" at {format_time(at, context.now)}" if at else ""


def versions_at(where: Sql, at: datetime | None) -> Source:
    """Return the versions that held at a time and meet a condition. The table's alias is `thing`."""
    if at is None:
        return where.over("internal.entity thing")
    return valid_at(where, at, "thing").over("internal.version thing")


def valid_at(where: Sql, at: datetime | None, alias: str) -> Sql:
    """Return a condition, narrowed to the rows of the table called `alias` that held at a time."""
    if at is None:
        return where.and_(t"{alias:sql}.valid_to IS NULL")
    return where.and_(Sql(in_force_at(alias, "?"), [at, at]))
